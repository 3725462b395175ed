#include "trace/blocks.h"

BlockBox
box_of_grid(Dim3 grid)
{
    return (BlockBox){ { { 0, 1, grid.x }, { 0, 1, grid.y }, { 0, 1, grid.z } } };
}

WeightedBox
sample_block(Dim3 grid, uint64_t n_samples, uint64_t index, uint64_t random_bits)
{
    uint64_t shortest = dim3_volume(grid) / n_samples, n_longer = dim3_volume(grid) % n_samples;
    uint64_t length = shortest + (index < n_longer);
    uint64_t block = index * shortest + MIN(index, n_longer) + random_bits % length;

    return (WeightedBox){ box_of_block(index_of_number(grid, block)), length };
}

/* Walks through a box in runs of consecutive blocks. */
typedef struct {
    gint64 block; /* the first of the next run; the key of a hash table */
    const PricedBox *priced;
    uint64_t run_blocks, n_passed;
} Walk;

static Walk
start_walk(const PricedBox *priced, const BlockBox *whole)
{
    Walk walk = { .priced = priced, .run_blocks = 1 };

    for (unsigned axis = 0; axis < N_BLOCK_AXES && priced->box.ranges[axis].stride == 1; axis++) {
        walk.run_blocks *= priced->box.ranges[axis].count;
        if (priced->box.ranges[axis].count < whole->ranges[axis].count)
            break;
    }
    return walk;
}

/* Files the walk under the first block of its next run, unless it has ended. */
static void
queue_walk(GHashTable *by_block, Walk *walk, const BlockBox *whole)
{
    uint64_t rest = walk->n_passed, step = 1;

    walk->block = 0;
    for (unsigned axis = 0; axis < N_BLOCK_AXES; axis++) {
        const IndexRange *range = &walk->priced->box.ranges[axis];

        walk->block += (gint64) ((range->first + rest % range->count * range->stride) * step);
        rest /= range->count;
        step *= whole->ranges[axis].count;
    }
    if (rest == 0)
        g_hash_table_add(by_block, walk);
}

gboolean
send_block_runs(const GArray *boxes, Dim3 grid, unsigned cluster_blocks, uint64_t max_runs, Stream *stream,
                GError **error)
{
    const PricedBox *priced = (const PricedBox *) boxes->data;
    BlockBox whole = box_of_grid(grid);
    uint64_t n_runs = 0;
    bool differ = false;

    for (unsigned i = 0; i < boxes->len; i++) {
        n_runs += box_volume(&priced[i].box) / start_walk(&priced[i], &whole).run_blocks;
        differ |= priced[i].cycles_each != priced[0].cycles_each;
    }
    if (!differ || n_runs > max_runs)
        return TRUE;

    g_autofree Walk *walks = g_new(Walk, boxes->len);
    g_autoptr(GHashTable) by_block = g_hash_table_new(g_int64_hash, g_int64_equal);

    for (unsigned i = 0; i < boxes->len; i++) {
        walks[i] = start_walk(&priced[i], &whole);
        queue_walk(by_block, &walks[i], &whole);
    }
    for (gint64 block = 0; (uint64_t) block < dim3_volume(grid);) {
        Walk *walk = g_hash_table_lookup(by_block, &block);

        if (!stream_add_blocks(
                stream, (BlockRun){ walk->run_blocks * cluster_blocks, walk->priced->cycles_each }, error))
            return FALSE;
        g_hash_table_remove(by_block, &block);
        block += (gint64) walk->run_blocks;
        walk->n_passed += walk->run_blocks;
        queue_walk(by_block, walk, &whole);
    }
    return TRUE;
}
