#include "plots/timeline.h"

#include <string.h>

enum {
    N_COLUMNS = 1600, /* one for each pixel of a PNG, so that the data does not grow with the cycles */
    CAPTION_COLUMNS = 100,
};

typedef struct {
    uint32_t first, end; /* cycles */
} Window;

/* The state that the warp has at the middle of each column, or N_WARP_STATES where its slot is empty. */
static uint8_t *
sample_states(const Timeline *timeline, Window window)
{
    size_t size = (size_t) timeline->n_warps * N_COLUMNS;
    uint8_t *states = memset(g_malloc(size), N_WARP_STATES, size);
    double columns_per_cycle = (double) N_COLUMNS / (window.end - window.first);

    for (guint i = 0; i < timeline->spans->len; i++) {
        const WarpSpan *span = &g_array_index(timeline->spans, WarpSpan, i);
        size_t from =
            (size_t) ((CLAMP(span->start, window.first, window.end) - window.first) * columns_per_cycle +
                      0.5);
        size_t to =
            (size_t) ((CLAMP(span->end, window.first, window.end) - window.first) * columns_per_cycle + 0.5);

        memset(states + (size_t) span->warp * N_COLUMNS + from, span->state, to - from);
    }
    return states;
}

static void
add_spans(Chart *chart, unsigned panel, const Timeline *timeline, Window window)
{
    g_autofree uint8_t *states = sample_states(timeline, window);
    double cycles_per_column = (double) (window.end - window.first) / N_COLUMNS;

    for (size_t warp = 0; warp < timeline->n_warps; warp++) {
        const uint8_t *row = states + warp * N_COLUMNS;

        for (unsigned from = 0, to = 1; from < N_COLUMNS; from = to++) {
            while (to < N_COLUMNS && row[to] == row[from])
                to++;
            if (row[from] != N_WARP_STATES)
                chart_add_row(chart, panel, warp, window.first + from * cycles_per_column,
                              window.first + to * cycles_per_column, row[from]);
        }
    }
}

static char *
caption(const char *name, const TimeEstimate *estimate)
{
    g_autofree char *time = describe_time(estimate);

    return g_strconcat(name, ": ", time, NULL);
}

Chart *
timeline_chart(const KernelProfile *kernel, const TimePrediction *time, const Gpu *gpu, uint32_t first_cycle)
{
    bool has_conflicts = kernel->total.conflicts > 0 && time->timeline_without_conflicts.spans != NULL;
    Window window = { first_cycle, time->timeline.n_cycles };
    g_autofree char *title = g_strconcat("What the warps of ", kernel->launch->name, " wait for", NULL);
    g_autofree char *subtitle =
        g_strdup_printf("One SM of the %s, as the time model simulates it", gpu->name);
    g_autofree char *error = describe_time_error(gpu);
    g_autoptr(GPtrArray) captions = g_ptr_array_new_with_free_func(g_free);
    Chart *chart = chart_new("timeline.gp", title, subtitle);

    chart_begin_table(chart, "spans", "panel warp start end state");
    add_spans(chart, 1, &time->timeline, window);
    g_ptr_array_add(captions, caption("As it is", &time->as_is));
    if (has_conflicts) {
        add_spans(chart, 2, &time->timeline_without_conflicts, window);
        g_ptr_array_add(captions, caption("Without its conflicts", &time->without_conflicts));
    }
    chart_set_texts(chart, "caption", captions, CAPTION_COLUMNS);
    chart_set_number(chart, "first_cycle", window.first);
    chart_set_number(chart, "end_cycle", window.end);
    chart_set_number(chart, "n_warps", time->timeline.n_warps);
    chart_set_number(chart, "warps_per_block", time->timeline.warps_per_block);
    chart_add_note(chart, error);
    if (time->assumption != NULL)
        chart_add_note(chart, time->assumption);
    return chart;
}
