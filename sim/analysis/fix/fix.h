/* A fix: another place for every element of one region. */
#pragma once

#include "analysis/regions.h"

typedef enum {
    FIX_PLAIN, /* drops the present swizzle or padding */
    FIX_PADDING,
    FIX_SKEW,
    FIX_SWIZZLE,
    FIX_XOR,
    FIX_INTERLEAVE,
    FIX_COPIES,
    N_FIX_KINDS,
} FixKind;

/* What to paste. Each but the first two is NULL where it does not apply. */
typedef struct {
    char *title; /* "pad each row by 1 element" */
    char *c;     /* lines of CUDA C++ */
    char *cute;
    char *tma;
    char *triton;
} FixCode;

typedef struct {
    FixKind kind;
    Array *array;     /* the region's array afterwards: same base; new shape, mapping and size */
    Mapping *mapping; /* of that array */
    int32_t bytes_added;
    unsigned index_operations; /* integer instructions that it adds to an address, roughly */
    FixCode code;
    Totals after;           /* of the requests that touch the region, from a replay */
    double expected_cycles; /* with random indices: the mean over draws that the search did not see */
} Fix;

/* "padding", "swizzle", ... */
const char *fix_kind_name(FixKind kind);
void fix_free(Fix *fix);

/* Where the byte at an address of the region lies afterwards, from the region's base. */
uint32_t fix_place(const Fix *fix, const Region *region, uint32_t address_bytes, unsigned copy);
