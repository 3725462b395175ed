/* How long a launch takes, with its conflicts and without them. It is always an estimate: one SM is simulated
 * with a sample of the blocks, and the rest of the grid follows from that. A time is that of one launch among
 * repeats, from its start on the GPU to its end. */
#pragma once

#include "source/source.h"

/* A smaller speed-up is within the noise of a measurement, so the two times count as equal. */
#define LEAST_SPEED_UP 1.01

typedef enum {
    BOUND_SHARED, /* the shared-memory pipe, mostly with shared accesses */
    BOUND_L1,     /* the same pipe, mostly with global and local accesses */
    BOUND_ISSUE,
    BOUND_ARITHMETIC,
    BOUND_TENSOR,
    BOUND_L2,
    BOUND_DRAM,
    BOUND_LATENCY, /* no unit is busy most of the time: warps wait for results or for each other */
    BOUND_LAUNCH,  /* starting the launch and its blocks */
    N_BOUNDS,
} Bottleneck;

typedef struct {
    double us;
    Bottleneck bound;
    double busy[N_BOUNDS]; /* the fraction of the time for which each unit works; 0 for BOUND_LATENCY */
} TimeEstimate;

/* Each can be left out, to show what it contributes. */
typedef enum {
    PART_DEPENDENCIES,  /* stall counts and scoreboards */
    PART_ARITHMETIC,    /* the rates of the arithmetic pipes, tensor cores and register banks */
    PART_BARRIERS,      /* and mbarriers */
    PART_CONFLICTS,     /* the exact cost of shared requests */
    PART_GLOBAL_MEMORY, /* without it, global accesses take nothing but an issue slot */
    PART_L1_HITS,
    PART_L2_HITS,
    PART_LAUNCH, /* of the kernel and of each block */
    PART_WAVES,  /* without it, an SM gets its fraction of the blocks, and there is no tail */
    N_MODEL_PARTS,
} ModelPart;

typedef enum {
    WARP_ISSUING,       /* or waiting for its turn, or for arithmetic */
    WARP_WAITS_SHARED,  /* for the shared-memory pipe to take a request, or to answer it */
    WARP_WAITS_GLOBAL,  /* for a global load or a copy */
    WARP_WAITS_TENSOR,  /* for wgmma */
    WARP_WAITS_BARRIER, /* or an mbarrier */
    N_WARP_STATES,
} WarpState;

/* What one warp of the simulated SM does from cycle `start` up to `end`. */
typedef struct {
    uint32_t start, end;
    uint16_t warp; /* its slot in the SM: resident block * warps_per_block + warp */
    uint8_t state; /* WarpState */
} WarpSpan;

typedef struct {
    GArray *spans; /* WarpSpan, in order for each warp; NULL unless asked for */
    unsigned n_warps, warps_per_block;
    uint32_t n_cycles; /* from the first block's start; at most TimeOptions.timeline_cycles */
} Timeline;

/* Zero is the default of every field. */
typedef struct {
    unsigned left_out;        /* a bit for each ModelPart */
    uint32_t timeline_cycles; /* how many to keep the warps' states for */
} TimeOptions;

typedef struct {
    char *why_unknown; /* NULL when there is a time. Otherwise a phrase, and all else is zero */
    char *assumption;  /* NULL, or a phrase on what was not known and what stood in for it */
    TimeEstimate as_is, without_conflicts;
    double l2_bytes, dram_bytes; /* moved by one launch */
    Timeline timeline, timeline_without_conflicts;
    uint64_t conflicts; /* that the difference between the times is shared out over */
} TimePrediction;

/* A TimePrediction for each of the profile's kernels, in its order. The profile must be the source's, and the
 * source must have been opened with a GPU. `options` may be NULL. Merged launches give their mean. */
GPtrArray *time_kernels(Source *source, const Profile *profile, const TimeOptions *options);

/* Likewise for a kernel that has been read. `profile` is its own, or that of a capture of the same launch. */
TimePrediction *time_compiled_kernel(CompiledKernel *kernel, const KernelProfile *profile, const Gpu *gpu,
                                     const TimeOptions *options);

TimePrediction *unknown_time(const char *why);
/* Takes over both. `mean` is that of `n_before` launches, or NULL. It keeps its timelines. */
TimePrediction *time_prediction_merge(TimePrediction *mean, uint64_t n_before, TimePrediction *added,
                                      uint64_t n_added);

void time_prediction_free(TimePrediction *time);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TimePrediction, time_prediction_free)

/* The site's share of the difference between the two times. It may also be one of SiteProfile.calls. */
double site_time_lost_us(const TimePrediction *time, const SiteProfile *site);

/* "shared memory", "DRAM", ... */
const char *bound_name(Bottleneck bound);
/* "dependencies", "L1 hits", ... */
const char *model_part_name(ModelPart part);
