/* What the time model needs of a launch: in order, all that each warp does in the blocks of one SM, and how
 * the launch as a whole uses global memory. Its size is bounded, whatever the grid and the loops. */
#pragma once

#include "model/gpu.h"
#include "model/pipe_cost.h"
#include "model/pipes.h"
#include "sass/run/setup.h"

typedef enum {
    EVENT_NONE,
    EVENT_REQUEST, /* of the last instruction */
    EVENT_SIGNAL,  /* to a phase, once the last instruction has done its work */
    EVENT_WAIT,    /* for all signals to a phase */
} WarpEventKind;

/* A warp runs the instructions from `first` up to `end`, which may be none, and then something happens. */
typedef struct {
    uint32_t first, end;
    WarpEventKind kind;
    uint32_t index;     /* of the request, or of the block's phase */
    uint64_t base_line; /* that the request's lines count from */
} WarpEvent;

typedef struct {
    int64_t offset; /* in lines */
    uint8_t sector_mask;
} RequestLine;

typedef enum {
    TRAFFIC_NONE,
    TRAFFIC_LOAD,
    TRAFFIC_STORE,
    TRAFFIC_ATOMIC,
} Traffic;

/* Requests that differ only by whole lines share one of these. */
typedef struct {
    PipeCost as_is, without_conflicts;
    Stage path;
    bool is_guessed; /* its shared addresses are not known, and it is priced as if it had no conflict */
    Traffic traffic; /* with global or local memory */
    bool is_local, fills_sectors;
    uint8_t n_lines;
    uint8_t repeats;     /* the most lanes of an atomic on one address, or the addresses of a constant load */
    uint8_t n_tries;     /* of ATOMS.CAST.SPIN, until all its lanes have succeeded */
    uint16_t lane_bytes; /* that all its lanes move */
    uint32_t first_line; /* in LaunchSample.lines */
    uint32_t bulk_bytes; /* of TMA */
    uint16_t tensor_cycles; /* of wgmma or tcgen05 */
} SampledRequest;

typedef struct {
    GPtrArray *warps;        /* a GArray of WarpEvent for each */
    GArray *phase_signals;   /* uint32_t: how many each phase gets */
    uint64_t n_instructions; /* that the interpreter ran */
    bool is_cut;             /* it is too long, and only its start is here */
} SampledBlock;

/* How one instruction uses global memory, over the whole launch. */
typedef struct {
    /* For each byte that it is the first in its block to touch, the bytes that DRAM would move if L2 kept
     * data only for as long as one wave of blocks runs. */
    float dram_share;
    float unshared;      /* the same for L2, among neighbouring blocks */
    uint64_t span_bytes; /* from its lowest address to its highest */
} InstructionTraffic;

typedef struct {
    const Listing *listing;
    char *why_unknown; /* NULL if the launch can be timed */
    bool has_unknown_branches, has_unknown_shared, has_unknown_global;

    uint64_t n_blocks;
    unsigned n_sms; /* that get blocks */
    unsigned warps_per_block, blocks_per_sm, cluster_blocks, shared_bytes;
    double mean_instructions; /* of a block */
    /* Of the longest block that was found, even if it is cut, and its place in `blocks`. */
    uint64_t longest_instructions, longest_block;

    GArray *blocks;    /* SampledBlock, in the order in which the busiest SM starts them */
    uint64_t n_events; /* in all those */
    GArray *requests;  /* SampledRequest */
    GArray *lines;     /* RequestLine */

    InstructionTraffic *traffic; /* by instruction */
    /* The distinct bytes that the launch touches, and those of them that many blocks touch. */
    double footprint_bytes, reused_bytes;
    double write_share; /* of the bytes that DRAM would move */
} LaunchSample;

/* `n_instructions` is the number of warp instructions in the whole launch, or 0 if that is not known. The
 * listing must outlive the sample.
 */
LaunchSample *launch_sample_new(const LaunchSetup *setup, const Gpu *gpu, uint64_t n_instructions);
void launch_sample_free(LaunchSample *sample);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LaunchSample, launch_sample_free)

static inline uint64_t
blocks_on_busiest_sm(const LaunchSample *sample)
{
    return (sample->n_blocks + sample->n_sms - 1) / sample->n_sms;
}
