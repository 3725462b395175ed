/* An array's layout("..."): where each of its elements lies. docs/reference/layouts.md lists the spellings.
 *
 * A logical offset is that of a byte in the plain row-major array of the declared shape. A placed offset is
 * where that byte lies, from the array's base. */
#pragma once

#include "array/array.h"
#include "array/index_map.h"

typedef struct Mapping Mapping;

/* Reads `array->mapping`, which may be NULL, against the array's element size and shape (without a shape,
 * against its size). Refuses a mapping that is not one-to-one or does not fit in shared memory. */
Mapping *mapping_new(const Array *array, GError **error);
void mapping_free(Mapping *mapping);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mapping, mapping_free)

/* The room that the array takes, gaps included: its Array.size_bytes. */
uint32_t mapping_size_bytes(const Mapping *mapping);

/* 1, unless the array is kept in several copies. Then a load is one request in which lane t reads copy t; a
 * store is one request per copy, in the k-th of which lane t writes copy t + k; an atomic is an error. */
unsigned mapping_copies(const Mapping *mapping);

/* `logical_bytes` must lie within the array. `copy` is taken modulo the number of copies. */
uint32_t mapping_place(const Mapping *mapping, uint32_t logical_bytes, unsigned copy);

/* Whether the bytes of an access stay together and in order. Their alignment is the caller's to check. */
bool mapping_keeps_together(const Mapping *mapping, uint32_t logical_bytes, unsigned width_bytes);

/* The inverse of mapping_place(). False in a gap, or outside the array. */
bool mapping_locate(const Mapping *mapping, uint32_t placed_bytes, uint32_t *logical_bytes);

/* The CuTe shape and strides under any swizzle, as "(8,64):(64,1)"; NULL when it has none. */
const char *mapping_strides(const Mapping *mapping);

/* 32, 64 or 128 when it is spelled as one of TMA's swizzles or as boxes() in one, else 0. */
unsigned mapping_tma_bytes(const Mapping *mapping);
