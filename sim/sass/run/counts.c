#include "sass/run/counts.h"

enum {
    SHIFT_BYTES = BANK_ROW_BYTES, /* every global slope is a multiple of it */
    N_SHIFTS = GLOBAL_BASE_ALIGNMENT_BYTES / SHIFT_BYTES,
};

RunCounts *
counts_new(uint32_t n_instructions)
{
    RunCounts *counts = g_new0(RunCounts, 1);

    counts->n_instructions = n_instructions;
    counts->executed = g_new0(uint64_t, n_instructions);
    counts->pending_edges = g_new0(int64_t, n_instructions + 1);
    for (unsigned kind = 0; kind < N_GAP_KINDS; kind++)
        counts->gaps[kind] = g_new0(Gap, n_instructions);
    counts->requests = tally_new();
    counts->examples = tally_new();
    counts->n_examples = g_new0(uint8_t, n_instructions);
    counts->tried_warps = g_new0(uint32_t, n_instructions);
    return counts;
}

void
counts_free(RunCounts *counts)
{
    if (!counts)
        return;
    g_free(counts->executed);
    g_free(counts->pending_edges);
    for (unsigned kind = 0; kind < N_GAP_KINDS; kind++)
        g_free(counts->gaps[kind]);
    tally_free(counts->requests);
    tally_free(counts->examples);
    g_free(counts->n_examples);
    g_free(counts->tried_warps);
    g_clear_pointer(&counts->sectors, sector_counts_free);
    g_free(counts);
}

void
counts_add_gap(RunCounts *counts, GapKind kind, uint32_t instruction, Cause cause)
{
    Gap *gap = &counts->gaps[kind][instruction];

    if (gap->count == 0 && gap->pending == 0)
        gap->cause = cause;
    gap->pending++;
    counts->needs_tile_data |= cause.kind == CAUSE_NOT_COPIED;
    counts->has_pending_gaps = true;
}

/* In a list, the key has the factor and then the table. */
void
counts_set_source_trend(RequestKey *key, Trend trend)
{
    for (unsigned axis = 0; axis < N_BLOCK_AXES; axis++)
        key->global_slope[axis] = (uint32_t) trend.slope[axis] % GLOBAL_BASE_ALIGNMENT_BYTES;
    if (trend.table && key->global_slope[0])
        key->global_slope[1] = trend.table;
}

/* A cp.async whose source moves from block to block stands for one request at each alignment. */
static void
commit_moving_copy(RunCounts *counts, const TallyEntry *entry, const BlockSet *box, uint64_t count)
{
    RequestKey key = { entry->key.site, entry->key.active };
    const uint32_t *slope = entry->key.global_slope;
    Trend trend = { { (int32_t) slope[0], (int32_t) slope[1], (int32_t) slope[2] },
                    .table = box->list ? slope[1] : 0 };
    uint64_t blocks[N_SHIFTS];

    memcpy(key.shared, entry->key.shared, sizeof key.shared);
    set_count_shifts(box, trend, SHIFT_BYTES, N_SHIFTS, blocks);
    for (unsigned shift = 0; shift < N_SHIFTS; shift++) {
        if (blocks[shift] == 0)
            continue;
        FOR_EACH_LANE (lane, key.active)
            key.global[lane] =
                entry->key.global[lane] + (entry->key.global[lane] == NO_SOURCE ? 0 : shift * SHIFT_BYTES);
        tally_entry(counts->requests, &key, true)->total += count * blocks[shift];
    }
}

void
counts_commit_requests(RunCounts *counts, const BlockSet *box, uint64_t repeats)
{
    const GPtrArray *open = counts->requests->open[0];

    for (guint i = 0; i < open->len; i++) {
        TallyEntry *entry = open->pdata[i];

        if (entry->is_copy &&
            (entry->key.global_slope[0] | entry->key.global_slope[1] | entry->key.global_slope[2])) {
            commit_moving_copy(counts, entry, box, entry->open[0] * repeats);
            counts->pending_cycles += entry->open[0] * entry->cycles;
            entry->open[0] = 0;
        }
    }
    counts->pending_cycles += tally_close_blocks(counts->requests, repeats * set_volume(box));
}

BlockCost
counts_commit(RunCounts *counts, const BlockSet *box, uint64_t repeats)
{
    uint64_t weight = repeats * set_volume(box);
    int64_t executed = 0;
    BlockCost cost = { 0 };

    counts_commit_requests(counts, box, repeats);
    if (counts->sectors)
        sector_counts_commit(counts->sectors, box, repeats);
    for (uint32_t i = 0; i < counts->n_instructions; i++) {
        executed += counts->pending_edges[i];
        counts->executed[i] += executed * weight;
        cost.instructions += executed;
    }
    memset(counts->pending_edges, 0, (counts->n_instructions + 1) * sizeof *counts->pending_edges);
    for (unsigned kind = 0; kind < N_GAP_KINDS && counts->has_pending_gaps; kind++) {
        for (Gap *gap = counts->gaps[kind]; gap < counts->gaps[kind] + counts->n_instructions; gap++) {
            gap->count += gap->pending * weight;
            gap->pending = 0;
        }
    }
    counts->has_pending_gaps = false;
    cost.cycles = counts->pending_cycles;
    counts->pending_cycles = 0;
    return cost;
}

void
counts_merge(RunCounts *into, RunCounts *from)
{
    tally_move(from->requests, into->requests);
    tally_move(from->examples, into->examples);
    if (from->sectors)
        sector_counts_merge(into->sectors, from->sectors);
    for (uint32_t i = 0; i < from->n_instructions; i++) {
        into->executed[i] += from->executed[i];
        from->executed[i] = 0;
        for (unsigned kind = 0; kind < N_GAP_KINDS; kind++) {
            if (into->gaps[kind][i].count == 0)
                into->gaps[kind][i].cause = from->gaps[kind][i].cause;
            into->gaps[kind][i].count += from->gaps[kind][i].count;
            from->gaps[kind][i].count = 0;
        }
    }
    into->shared_end_bytes = MAX(into->shared_end_bytes, from->shared_end_bytes);
}
