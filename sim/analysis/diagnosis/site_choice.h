/* The sites that a user's --at flags name. `patterns` ends in NULL, and may itself be NULL. */
#pragma once

#include "analysis/profile.h"

bool site_is_named(const SiteProfile *site, char *const *patterns);

/* Refuses a pattern that names no site, and lists some that exist. */
gboolean check_sites_named(const Profile *profile, char *const *patterns, GError **error);
