/* A fix: another place for every element of one region. */
#pragma once

#include "analysis/regions.h"
#include "model/sm.h"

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
    char *wgmma; /* what its matrix descriptors then hold */
    char *triton;
} FixCode;

typedef struct {
    FixKind kind;
    Array *array;           /* the region's array afterwards: same base; new shape, mapping and size */
    const Mapping *mapping; /* of that array; borrowed from the report */
    char *as_part;          /* its spelling as one part of a larger buffer's layout; NULL when it has none */
    unsigned box_bytes;     /* 32, 64 or 128 for a hardware swizzle, 16 for unswizzled boxes, else 0 */
    bool adds_to_swizzle;   /* it goes on top of what looks like a swizzle in the code */
    int32_t bytes_added;
    unsigned index_operations; /* integer instructions that it adds to an address, roughly */
    FixCode code;
    Totals after;            /* of the requests that touch the region, from a replay */
    uint64_t charged_cycles; /* their sum of charge_of() */
    double expected_cycles;  /* with random indices: the mean over seeds that the search did not see */
} Fix;

typedef enum {
    CHANGE_WIDEN,
    CHANGE_NARROW,
    CHANGE_REDUCTION,
    CHANGE_THREAD_ORDER,
} ChangeKind;

/* A change to the accesses themselves, which a layout alone cannot make. */
typedef struct {
    ChangeKind kind;
    unsigned width_bytes; /* of the widened or narrowed accesses */
    unsigned columns;     /* of a thread order; see thread_in_column_order() */
    char *text;           /* what to do, and what it gains */
    Fix *fix;             /* the layout that goes with it; NULL for the present one */
    Totals after;
    uint64_t charged_cycles;
} AccessChange;

/* How wgmma, tcgen05 and TMA use a region. */
typedef struct {
    bool by_tensor_map, by_descriptor, by_plain_copy;
    bool is_unknown;   /* some may touch it, at an address or in a mode that the source does not tell */
    bool is_reused;    /* some use the same bytes for other data */
    Swizzle stored_in; /* the mode in which TMA stores it, if threads only write it */
} HardwareUse;

static inline bool
only_plain_copies(const HardwareUse *hardware)
{
    return hardware->by_plain_copy && !hardware->by_tensor_map && !hardware->by_descriptor &&
           !hardware->is_unknown;
}

/* How wmma, which takes only a pointer and a pitch, uses a region. */
typedef struct {
    bool is_operand;
    unsigned element_sizes; /* these two are as in Array, and 0 when the source does not tell */
    uint32_t pitch_bytes;
} WmmaConstraint;

/* What is known of the ranges that memcpy_async copies to or from a region. Each must stay contiguous. */
typedef enum {
    COPIED_RANGES_NONE, /* or none is longer than a vector */
    COPIED_RANGES_KNOWN,
    COPIED_RANGES_UNKNOWN,
} CopiedRanges;

/* An array or region that has conflicts. Its figures count the requests that touch it. */
typedef struct {
    const Region *region;
    Totals before;
    uint64_t charged_cycles;
    Basis basis;
    uint64_t least_cycles, least_conflicts; /* no layout that keeps its vectors whole goes below these */
    unsigned vector_bytes;                  /* the size of those vectors */
    bool random;                            /* its indices are drawn at random, or look so */
    double expected_cycles;                 /* with random indices: as in Fix, for the present layout */
    bool descriptor;                        /* wgmma or TMA may touch it */
    HardwareUse hardware;
    WmmaConstraint wmma;
    CopiedRanges copied_ranges;
    char *advice;       /* what another order of its cp.async would gain; or NULL */
    GPtrArray *changes; /* AccessChange */
    bool unpad;         /* a fix that only frees memory counts too */
    GPtrArray *fixes;   /* Fix, best first; empty when nothing helps */
    char *remainder;    /* why conflicts remain after the best fix; NULL when none do */
} RegionFixes;

typedef struct {
    const KernelProfile *profile; /* before, by pc, with a sample of its requests */
    GPtrArray *regions;           /* Region: all of the kernel's */
    GPtrArray *tiles; /* Region: those that are fixed in place of one of them, or of a part of one */
    GPtrArray *fixed; /* RegionFixes, most conflicts first */
    const KernelProfile *after; /* with the best fix of each; by pc, totals only */
    int32_t bytes_added;        /* per block, by those fixes */
    AccessChange *thread_order; /* or NULL */
    char *padding_hint;         /* what giving back padding would gain, if it is a block per SM; else NULL */
} KernelFixes;

/* What fixes are ranked by: a request's cycles, except that a cp.async is charged at least its wavefronts.
 * The extra wavefronts of .cg take no cycle of the pipe, but each is more work for the caches. */
static inline unsigned
charge_of(Cost cost)
{
    return MAX(cost.cycles, cost.wavefronts);
}

/* "padding", "swizzle", ... */
const char *fix_kind_name(FixKind kind);
void fix_free(Fix *fix);
/* "widen", "narrow", ... */
const char *change_kind_name(ChangeKind kind);
void access_change_free(AccessChange *change);

void totals_add_cost(Totals *totals, Cost cost, uint64_t count);

#define NOWHERE UINT32_MAX

/* Where the byte at an address of the region lies afterwards, from the region's base. NOWHERE for a byte in
 * a gap, or in padding that the fix drops. */
uint32_t fix_place(const Fix *fix, const Region *region, uint32_t address_bytes, unsigned copy);

/* A fix applied to a region. */
typedef struct {
    const Region *region;
    const Fix *fix;
    const HardwareUse *hardware; /* set by best_moves() */
} Move;

/* What must hold if the fix drops columns that looked like padding, in sentences; else NULL. */
char *shortening_condition(Move move);

/* A Move for the best fix of each region that has one, in address order. */
GArray *best_moves(const KernelFixes *kernel);

/* Sets the addresses of the lanes `inside` the region, as if it began at `base_bytes`. A store to copies
 * takes one `pass` for each. False if an access would be split or misaligned. */
bool move_lanes(Move move, const Op *op, const Lanes *lanes, uint32_t inside, uint32_t base_bytes,
                unsigned pass, Lanes *moved);

static inline unsigned
move_passes(Move move, const Op *op)
{
    return op_only_reads(op) ? 1 : mapping_copies(move.fix->mapping);
}

/* The best fix of a region; NULL when nothing helps. */
static inline const Fix *
best_fix_of(const RegionFixes *fixes)
{
    return fixes->fixes->len > 0 ? fixes->fixes->pdata[0] : NULL;
}
