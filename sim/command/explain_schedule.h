/* `explain --schedule`. */
#pragma once

#include "source/source.h"

/* `at`, which may be NULL, keeps only the loads that it names. `global_latency` is the flag's text, or NULL.
 */
gboolean explain_schedule(Source *source, char **at, const char *global_latency, bool as_json,
                          GError **error);
