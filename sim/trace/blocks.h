/* Sets of blocks of a grid. Layouts and compiled kernels both run one block for a whole box of blocks that
 * behave alike, or for a stretch of the grid when they sample it. */
#pragma once

#include "trace/stream.h"

enum {
    N_BLOCK_AXES = 3,
};

typedef struct {
    uint32_t along[N_BLOCK_AXES];
} BlockIndex;

/* The indices first, first + stride, and so on. */
typedef struct {
    uint32_t first, stride, count;
} IndexRange;

/* The blocks whose blockIdx.x, .y and .z lie in three ranges. */
typedef struct {
    IndexRange ranges[N_BLOCK_AXES];
} BlockBox;

/* A box whose blocks each count `repeats` times, which is more than once for a sampled block. */
typedef struct {
    BlockBox box;
    uint64_t repeats;
} WeightedBox;

/* A box whose blocks each keep the shared-memory pipe busy for `cycles_each`. */
typedef struct {
    BlockBox box;
    uint64_t cycles_each;
} PricedBox;

static inline uint64_t
box_volume(const BlockBox *box)
{
    return (uint64_t) box->ranges[0].count * box->ranges[1].count * box->ranges[2].count;
}

/* Blocks are numbered along x first, then y, then z. So are the threads of a block. */
static inline BlockIndex
index_of_number(Dim3 size, uint64_t number)
{
    return (BlockIndex){ { number % size.x, number / size.x % size.y, number / size.x / size.y } };
}

static inline BlockBox
box_of_block(BlockIndex block)
{
    return (BlockBox){ { { block.along[0], 1, 1 }, { block.along[1], 1, 1 }, { block.along[2], 1, 1 } } };
}

BlockBox box_of_grid(Dim3 grid);

/* Cuts the grid into `n_samples` equal stretches, and lets the random bits choose the block that stands for
 * stretch number `index`. There must be no more samples than blocks. */
WeightedBox sample_block(Dim3 grid, uint64_t n_samples, uint64_t index, uint64_t random_bits);

/* Tells the stream the cycles of each block, where they differ. The boxes, PricedBox, must cover the grid or
 * be none. If they make more than `max_runs` runs of consecutive blocks, nothing is sent: blocks that
 * alternate so often even out over the SMs. The boxes and the grid count clusters of `cluster_blocks`. */
gboolean send_block_runs(const GArray *boxes, Dim3 grid, unsigned cluster_blocks, uint64_t max_runs,
                         Stream *stream, GError **error);
