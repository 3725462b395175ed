/* Repeats part of a block's counts, for the trips of a loop that are not run. */
#include "sass/run/counts.h"

struct CountsMark {
    guint n_requests;
    uint64_t *requests; /* of the tally's open entries, which keep their order */
    int64_t *edges;
    Gap *gaps[N_GAP_KINDS];
    GArray *sectors; /* InstructionSectors, likewise in order; NULL unless they are counted */
};

CountsMark *
counts_mark(const RunCounts *counts)
{
    const GPtrArray *open = counts->requests->open[0];
    CountsMark *mark = g_new(CountsMark, 1);

    *mark = (CountsMark){
        .n_requests = open->len,
        .requests = g_new(uint64_t, open->len),
        .edges = g_memdup2(counts->pending_edges, (counts->n_instructions + 1) * sizeof(int64_t)),
        .sectors = counts->sectors ? g_array_copy(counts->sectors->instructions) : NULL,
    };
    for (guint i = 0; i < open->len; i++)
        mark->requests[i] = ((const TallyEntry *) open->pdata[i])->open[0];
    for (unsigned kind = 0; kind < N_GAP_KINDS && counts->has_pending_gaps; kind++)
        mark->gaps[kind] = g_memdup2(counts->gaps[kind], counts->n_instructions * sizeof(Gap));
    return mark;
}

void
counts_mark_free(CountsMark *mark)
{
    g_free(mark->requests);
    g_free(mark->edges);
    for (unsigned kind = 0; kind < N_GAP_KINDS; kind++)
        g_free(mark->gaps[kind]);
    g_clear_pointer(&mark->sectors, g_array_unref);
    g_free(mark);
}

static void
repeat(uint64_t *count, uint64_t at_mark, uint64_t times)
{
    *count += (*count - at_mark) * times;
}

static void
repeat_sectors(GArray *now, const GArray *at_mark, uint64_t times)
{
    static const PendingSectors none;

    for (guint i = 0; i < now->len; i++) {
        PendingSectors *pending = &g_array_index(now, InstructionSectors, i).pending;
        const PendingSectors *before =
            i < at_mark->len ? &g_array_index(at_mark, InstructionSectors, i).pending : &none;

        repeat(&pending->steady.requests, before->steady.requests, times);
        repeat(&pending->steady.sectors, before->steady.sectors, times);
        repeat(&pending->steady.ideal_sectors, before->steady.ideal_sectors, times);
        for (unsigned shift = 0; shift < SECTOR_BYTES; shift++)
            repeat(&pending->sectors_by_shift[shift], before->sectors_by_shift[shift], times);
    }
}

void
counts_repeat(RunCounts *counts, const CountsMark *mark, uint64_t times)
{
    const GPtrArray *open = counts->requests->open[0];

    for (guint i = 0; i < open->len; i++)
        repeat(&((TallyEntry *) open->pdata[i])->open[0], i < mark->n_requests ? mark->requests[i] : 0,
               times);
    for (uint32_t i = 0; i <= counts->n_instructions; i++)
        counts->pending_edges[i] += (counts->pending_edges[i] - mark->edges[i]) * (int64_t) times;
    for (unsigned kind = 0; kind < N_GAP_KINDS && counts->has_pending_gaps; kind++)
        for (uint32_t i = 0; i < counts->n_instructions; i++)
            repeat(&counts->gaps[kind][i].pending, mark->gaps[kind] ? mark->gaps[kind][i].pending : 0, times);
    if (counts->sectors)
        repeat_sectors(counts->sectors->instructions, mark->sectors, times);
}
