/* What a kernel's TTGIR says about shared memory: its swizzled tiles, and the operations of each source line.
 */
#pragma once

#include "array/array.h"

/* The column, in vectors of `vec` elements, is XORed with row / per_phase % max_phase. */
typedef struct {
    uint32_t vec, per_phase, max_phase;
} TritonSwizzle;

/* An allocation with a SwizzledSharedLayout, or several that one loop variable or function takes, and that so
 * must have the same. */
typedef struct {
    GString *names;     /* "a, b" */
    const char *at;     /* of the first allocation, as "file.py:line"; or NULL */
    char *element_type; /* "f32" */
    unsigned element_bytes, rank;
    uint32_t shape[MAX_ARRAY_RANK];
    uint32_t rows, columns; /* that the swizzle acts on */
    TritonSwizzle swizzle;
    char *order;        /* "[1, 0]" */
    GHashTable *places; /* the set of source lines that use it */
} TritonTile;

typedef struct Ttgir Ttgir;

/* What it does not understand is left out. */
Ttgir *ttgir_read(const char *text);
void ttgir_free(Ttgir *ttgir);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ttgir, ttgir_free)

/* TritonTile, in the order of their allocations. */
const GPtrArray *ttgir_tiles(const Ttgir *ttgir);
/* The text with a swizzle for each of the tiles. */
char *ttgir_with_swizzles(const Ttgir *ttgir, const TritonSwizzle *swizzles);

/* These take the `at` of a site. */
bool triton_tile_is_used_at(const TritonTile *tile, const char *at);
/* An operation of that line that uses shared memory, such as "ttg.convert_layout"; or NULL. */
const char *ttgir_operation_at(const Ttgir *ttgir, const char *at);
