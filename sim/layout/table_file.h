/* The integers of a file("...") table. */
#pragma once

#include "layout/types.h"

enum {
    MAX_TABLE_BYTES = 64 << 20,
};

/* Returns an array of int64_t, each of which fits in `type`. */
GArray *table_file_read(const char *path, const Type *type, GError **error);
