/* `predict --warnings`. */
#pragma once

#include "analysis/profile.h"

/* Prints "file:line: warning: ..." for each site with conflicts and each gap in the prediction. A site with
 * no file and line is charged to `source_name`. */
void warnings_print(const Profile *profile, const char *source_name);
