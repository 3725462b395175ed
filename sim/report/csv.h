/* `predict --csv`. */
#pragma once

#include "analysis/profile.h"

/* A header, then one row for each site. The pc column is filled only for a profile that is `by_pc`. */
/* With `times`, from profile_times(), it has columns for time and global sectors too. */
char *profile_csv(const Profile *profile, GHashTable *times, bool by_pc);
