/* Runs a launch for its results: every instruction of every block, on the program's device memory. */
#pragma once

#include "model/gpu.h"
#include "sass/run/counts.h"
#include "sass/run/program.h"

enum {
    HEAP_BYTES = 1 << 28,
};

typedef struct {
    const Arch *arch;
    unsigned n_sms;
    uint64_t heap;      /* the address of HEAP_BYTES that began as zeros, for malloc; 0 if there are none */
    uint64_t max_work;  /* for the launch, in the unit of work_to_compute() */
    uint64_t max_steps; /* for a block; 0 for no limit */
    uint64_t max_resident;       /* blocks that the GPU holds at once, and which may wait for each other */
    uint64_t n_sampled_clusters; /* the first, the last and some evenly between; 0 for all */
    GString *printed;            /* gets what the kernel prints */
    /* If it is given, the stream gets the launch and its requests. What pricing could not tell in `tried` may
     * differ on a GPU, and is marked. */
    Stream *stream;
    const RunCounts *tried;
    /* Each may be NULL. The first is asked now and then, by one thread at a time. The second is called before
     * the kernel uses device memory, perhaps with more bytes than that, and the launch then has one thread.
     */
    bool (*goes_on)(double fraction, void *data);
    void (*before_use)(const Allocation *allocation, uint64_t address, uint64_t size_bytes, bool writes,
                       void *data);
    void *data;
} ComputeOptions;

typedef enum {
    COMPUTE_DONE,
    COMPUTE_PAST_BUDGET,
    COMPUTE_INTERRUPTED,
    COMPUTE_LACKS_INPUT,
    COMPUTE_UNDEFINED,
} ComputeEnd;

typedef struct {
    ComputeEnd end;
    const Instruction *undefined; /* for COMPUTE_UNDEFINED; NULL if no one instruction is to blame */
    uint64_t steps;               /* warp instructions */
    uint64_t work;                /* those, and what tensor cores and counting add */
    bool approximates;            /* it has run a special function */
} Computed;

bool may_use_heap(const Listing *listing);
/* What it takes to run each instruction this often, in plain warp instructions. */
uint64_t work_to_compute(const Listing *listing, const uint64_t *executed);
/* Whether the quick path has left out requests, since their addresses or branches were not known. */
bool leaves_out_requests(const Program *program, const RunCounts *tried);
/* An error is the kernel's fault. Unless it ends with COMPUTE_DONE, its outputs may be written in part, and
 * so may the stream. Each Allocation's `uses` tell which were touched. */
gboolean compute_launch(const LaunchSetup *setup, const ComputeOptions *options, Computed *computed,
                        GError **error);
