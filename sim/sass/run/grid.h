/* Runs a launch and sends what it does to a stream. */
#pragma once

#include "sass/run/counts.h"
#include "sass/run/program.h"
#include "trace/stream.h"

enum {
    DEFAULT_MAX_STEPS = 1 << 27,
    MAX_SAMPLE_BLOCKS = 1 << 20,
    MAX_BLOCK_RUNS = 1 << 22, /* see send_block_runs() */
};

typedef struct {
    uint64_t blocks_run;
    uint64_t blocks_done; /* that those stand for */
    uint64_t steps;       /* warp instructions interpreted, without those skipped */
    uint64_t work;        /* the steps, and all overhead in the same unit */
    bool is_sampled;
} GridEffort;

/* Zero is the default of every field. */
typedef struct {
    uint64_t sample_blocks, seed, max_steps;
    bool every_block;        /* the plain way: no block stands for another */
    uint64_t max_grid_steps; /* a grid that would take more is refused */
    RunCounts *total;        /* takes the counts; if it takes sectors too, the stream gets no notes */
    uint64_t *work;          /* is increased by GridEffort.work */
    /* Asked between rounds of blocks. If it says no, the run ends, and the stream has only part of the
     * launch. */
    bool (*goes_on)(const GridEffort *so_far, void *data);
    void *data;
} GridOptions;

/* `effort` may be NULL. */
gboolean grid_interpret(const Program *program, const GridOptions *options, Stream *stream,
                        GridEffort *effort, GError **error);
