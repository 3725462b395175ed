/* A layout under consideration, in a form that is cheap to make and to price. */
#pragma once

#include "fix/workload.h"

/* A flat offset goes through three steps: a new row length, TMA's boxes, then the map. */
typedef struct {
    FixKind kind;
    uint32_t row_bytes; /* Workload.row_bytes to keep the rows */
    unsigned tma_bytes; /* as Fix.box_bytes; longer rows are cut into boxes this wide */
    uint32_t unit_bytes;
    IndexMap map;
    /* Where the map amounts to changing a swizzle that the code has: the two, on byte offsets. */
    CuteSwizzle replaced, replacement;
    int32_t bytes_added;
    unsigned index_operations;
    Excess excess;
    double expected_cycles;
} Candidate;

/* One way to cut the array into the units that a map moves. */
typedef struct {
    uint32_t row_bytes;
    IndexSpace space;
    uint32_t step; /* units that stay together: a vector, or at least a word */
} UnitView;

static inline bool
candidate_has_boxes(const Candidate *candidate)
{
    return candidate->tma_bytes != 0 && candidate->row_bytes > candidate->tma_bytes;
}

/* The banks repeat after this many units. */
static inline uint32_t
units_per_bank_row(UnitView view)
{
    return MAX(1, BANK_ROW_BYTES >> __builtin_ctz(view.space.unit_bytes));
}

static inline uint32_t
with_new_rows(const Workload *workload, uint32_t row_bytes, uint32_t flat_bytes)
{
    if (row_bytes == workload->row_bytes)
        return flat_bytes;
    return flat_bytes + divide_index(flat_bytes, workload->row_bytes) * (row_bytes - workload->row_bytes);
}

/* The stride of an axis of the plain row-major array, in elements. */
static inline uint32_t
axis_stride(const Array *array, unsigned axis)
{
    uint32_t stride = 1;

    for (unsigned inner = axis + 1; inner < array->rank; inner++)
        stride *= array->shape[inner];
    return stride;
}

void add_candidate(GArray *candidates, FixKind kind, UnitView view, IndexMap map);

/* As a swizzle if it is one, and not at all if it changes nothing. */
void add_xor_candidate(GArray *candidates, UnitView view, IndexMap map);

/* The map that sends bit b of an index to `columns[b]`, and then applies a swizzle. */
IndexMap xor_map_of_columns(const uint32_t columns[MAX_INDEX_BITS], CuteSwizzle then);

/* The size of the flat array with rows of this length. */
uint32_t flat_size_bytes(const Workload *workload, uint32_t row_bytes);

/* Whether it is a skew that only lengthens the strides of rows and planes, as padding does. */
bool candidate_only_pads_axes(const Workload *workload, const Candidate *candidate);

/* Whether it is a skew that stands for padded rows. A layout file's rows are fixed by the very pitch that it
 * gives wmma, which the user is told to change. */
bool candidate_pads_wmma_rows(const Workload *workload, const Candidate *candidate);

/* The span in bytes of the hardware swizzle that it amounts to, or 0. */
unsigned candidate_tma_mode(const Candidate *candidate);

/* Fills in what it costs in bytes and arithmetic. False when shared memory has no room for it. */
bool candidate_measure(const Workload *workload, Candidate *candidate);

Excess candidate_price(const Workload *workload, const Candidate *candidate, const Sample *sample);

int candidate_compare(const Candidate *a, const Candidate *b);

/* False for a layout that wmma, memcpy_async, wgmma or TMA could not follow. */
bool candidate_is_usable(const Workload *workload, const Candidate *candidate);

GHashTable *mapping_cache_new(void);
/* Makes the Fix, still without its costs. NULL if mapping_new() refuses its layout. `mappings` caches and
 * owns its Mapping. */
Fix *candidate_to_fix(const Workload *workload, const Candidate *candidate, GHashTable *mappings);

/* In code.c. `array` is the array afterwards. */
FixCode candidate_code(const Workload *workload, const Candidate *candidate, const Array *array);

/* In code.c. The C for the new index of unit `i`, which is a name or stands in parentheses. */
void append_index_map(GString *code, const IndexMap *map, const char *i);
void append_xor_term(GString *code, XorTerm term, const char *i);

/* In code.c. The fields of the matrix descriptors after the fix; NULL if none reads the region. */
char *descriptor_code(const Workload *workload, const Fix *fix);

/* The CuteSwizzles that change the banks and keep vectors whole. */
GArray *list_cute_swizzles(UnitView view);

/* In families.c. Each appends Candidates, the most familiar first, and not yet measured. */
void list_paddings(const Workload *workload, uint32_t from_row_bytes, GArray *candidates);
/* Each adds one term to `start`, which may be the plain map. */
void list_skews(const Workload *workload, UnitView view, const IndexMap *start, GArray *candidates);
void list_nested_skews(const Workload *workload, UnitView view, GArray *candidates);
void list_swizzles(UnitView view, GArray *candidates);
void list_hardware_swizzles(const Workload *workload, uint32_t row_bytes, GArray *candidates);
void list_interleavings(const Workload *workload, UnitView view, GArray *candidates);
void list_copies(UnitView view, GArray *candidates);

/* In xor_maps.c. A view whose step is less than a word lets the maps regroup the bytes of words. Returns
 * whether it proved that no XOR map of whole steps is free of conflicts. */
bool list_xor_maps(const Workload *workload, UnitView view, GArray *candidates);

/* In copy_maps.c: the maps that put what cp.async brings in the order that it has in global memory. */
void list_copy_maps(const Workload *workload, UnitView view, GArray *candidates);

/* In present_swizzle.c. Whether the code's own index arithmetic seems to hold a swizzle. */
bool looks_swizzled(const Workload *workload);
/* If the addresses tell which swizzle that is, the changes of it to each other one. */
void list_swizzle_changes(const Workload *workload, UnitView view, GArray *candidates);
