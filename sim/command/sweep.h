/* `predict --sweep`. */
#pragma once

#include "source/sweep.h"

/* Runs the sweep and prints its table or JSON. `best` receives the best point, without its `problem`, for a
 * gate to check. */
gboolean sweep_print(const Source *source, char **ranges, bool as_json, SweepPoint *best, GError **error);
