/* Runs a launch and sends what it does to a stream. */
#pragma once

#include "sass/run/counts.h"
#include "sass/run/program.h"
#include "trace/stream.h"

enum {
    DEFAULT_MAX_STEPS = 1 << 27,
    MAX_SAMPLE_BLOCKS = 1 << 20,
};

/* Zero is the default of every field. */
typedef struct {
    uint64_t sample_blocks, seed, max_steps;
    bool every_block;        /* the plain way: no block stands for another */
    uint64_t max_grid_steps; /* a grid that would take more is refused */
    uint64_t *executed;      /* gets how often each instruction ran */
    RunCounts *sector_run;   /* takes the counts, with their sectors, and then the stream gets no notes */
} GridOptions;

typedef struct {
    uint64_t blocks_run;
    uint64_t steps; /* warp instructions interpreted, without those skipped */
    uint64_t work;  /* the steps, and all overhead in the same unit */
    bool is_sampled;
} GridEffort;

/* `effort` may be NULL. */
gboolean grid_interpret(const Program *program, const GridOptions *options, Stream *stream,
                        GridEffort *effort, GError **error);
