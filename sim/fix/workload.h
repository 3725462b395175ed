/* What the search knows of one region: the rules that a fix must keep, and a sample of the requests.
 *
 * The search works on flat offsets: those of the plain row-major array, or of its CuTe strides if it has any.
 * So a fix takes the place of the present swizzle, and is not stacked on it. */
#pragma once

#include "fix/bound.h"

typedef struct {
    Op op;
    Lanes lanes; /* those inside the region hold flat offsets */
    uint32_t inside;
    uint64_t weight;
    Cost now;
    Bound bound;
    const SiteProfile *site;
    bool is_random;
    bool fills_extra_copy; /* see fills_extra_copy() */
} Sample;

static inline Sample *
sample_at(const GArray *samples, unsigned index)
{
    return &g_array_index(samples, Sample, index);
}

/* The flat offsets of two bytes, of which the second must stay right after the first. */
typedef struct {
    uint32_t first, second;
} Joint;

typedef struct {
    const Arch *arch;
    const Region *region;
    const char *strides; /* NULL when the flat offsets are row-major */
    Mapping *flat;
    uint32_t row_bytes;    /* 0 unless it has rows and no strides */
    unsigned vector_bytes; /* the widest access, which must stay whole and aligned */
    uint32_t n_threads;    /* per block; 0 when unknown */
    bool descriptor;       /* these four are as in RegionFixes */
    WmmaConstraint wmma;
    CopiedRanges copied_ranges;
    HardwareUse hardware;
    bool is_copied;         /* by memcpy_async */
    bool copy_runs_out;     /* one of those copies goes on outside the region */
    GArray *joints;         /* Joint: where those copies go from one vector to the next */
    GArray *operand_uses;   /* OperandUse: the tile operations that must follow a fix */
    bool read_only;         /* the kernel fills it once and then only reads it */
    bool may_trim;          /* whether columns that no request touches may be dropped */
    bool unpad;             /* a layout that costs the same in less memory is wanted too */
    bool rows_are_fixed;    /* the code finds rows by its own arithmetic, so a new shape would break it */
    bool looks_swizzled;    /* by the code's own index arithmetic */
    bool may_become_extern; /* no other array is, or needs to be, at the start of dynamic shared memory */
    bool random;
    bool cannot_move;
    bool has_outside_conflicts; /* some requests also have conflicts in another region, which the samples
                                   leave out */
    uint32_t room_bytes;        /* how much it may grow */
    GArray *samples;            /* Sample, to search on */
    GArray *held_out;           /* Sample, to judge on when the indices are random */
    unsigned n_held_out_draws;
} Workload;

/* Starts with the kernel's own requests as its samples. `arrays` are those that the source itself declares.
 */
Workload *workload_new(const Arch *arch, const KernelProfile *kernel, const GPtrArray *arrays,
                       const Region *region, bool no_descriptor);
void workload_free(Workload *workload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workload, workload_free)

/* A view of a workload without a mapping, with other requests. It sets their costs, and owns nothing. */
Workload workload_with_samples(const Workload *workload, GArray *samples);

/* Replaces the samples by those of other runs of the kernel: Profiles, alternately to search on and to hold
 * out. */
void workload_use_draws(Workload *workload, const GPtrArray *draws);
/* Where there are no other runs, holds out half of the requests that look random. */
void workload_hold_out_half(Workload *workload);

/* How many bytes at the start of each row are in use, if the rest looks like padding; else 0. */
uint32_t workload_unpadded_row_bytes(const Workload *workload);

/* Whether the request only fills a further copy of a region that is kept in copies now. A fix drops it. */
bool fills_extra_copy(const Region *region, const Op *op, const Lanes *lanes, uint32_t inside);

/* When a region grows, what lies above it moves up. This moves such lanes among those `outside` it. */
void shift_lanes_above(const Region *region, int32_t bytes_added, uint32_t outside, Lanes *lanes);

/* How far what lies above a region moves when the region grows: by a multiple of 128 B, to keep its banks. */
static inline uint32_t
shift_above_bytes(int32_t bytes_added)
{
    return round_up(MAX(bytes_added, 0), BANK_ROW_BYTES);
}
