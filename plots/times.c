#include "plots/times.h"

enum {
    MAX_ROWS = 60,
    MAX_NAME_COLUMNS = 48,
};

static int
compare_longest_first(gconstpointer a, gconstpointer b)
{
    const KernelTime *first = a, *second = b;

    return (first->measured_us < second->measured_us) - (first->measured_us > second->measured_us);
}

Chart *
times_chart(const KernelTime *kernels, size_t n_kernels, const char *gpu_name)
{
    Chart *chart = chart_new("times.gp", "Predicted and measured kernel times", gpu_name);
    g_autoptr(GArray) shown = g_array_new(FALSE, FALSE, sizeof(KernelTime));
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GPtrArray) times = g_ptr_array_new_with_free_func(g_free);
    double largest_share = 0;

    g_array_append_vals(shown, kernels, n_kernels);
    if (n_kernels > MAX_ROWS) {
        g_autofree char *note = g_strdup_printf("The %d longest of %zu kernels.", MAX_ROWS, n_kernels);

        g_array_sort(shown, compare_longest_first);
        g_array_set_size(shown, MAX_ROWS);
        chart_add_note(chart, note);
    }
    chart_begin_table(chart, "times", "row measured_us predicted_us floor_us");
    for (unsigned i = 0; i < shown->len; i++) {
        const KernelTime *time = &g_array_index(shown, KernelTime, i);

        chart_add_row(chart, i + 1, time->measured_us, time->predicted_us, time->floor_us);
        g_ptr_array_add(names, (char *) time->name);
        g_ptr_array_add(times, g_strdup_printf("%.1f", time->measured_us));
        if (time->measured_us > 0)
            largest_share =
                MAX(largest_share, 100 * MAX(time->predicted_us, time->floor_us) / time->measured_us);
    }
    chart_set_texts(chart, "kernel", names, MAX_NAME_COLUMNS);
    chart_set_texts(chart, "measured", times, MAX_NAME_COLUMNS);
    chart_set_number(chart, "largest_share", largest_share);
    return chart;
}
