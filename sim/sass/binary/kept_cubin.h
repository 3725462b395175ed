/* A cubin as a trace keeps it: compressed, and without the code that was never launched. */
#pragma once

#include "base/scratch.h"
#include "sass/binary/cubin.h"

/* Keeps the code of these Functions and of all that they call. NULL if that is too large. */
GBytes *cubin_keep(const Cubin *cubin, const GPtrArray *functions);
/* Writes it to the folder, and returns its path. */
char *cubin_restore(GBytes *kept, const Scratch *scratch, GError **error);
