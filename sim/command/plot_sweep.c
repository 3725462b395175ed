#include "base/wording.h"
#include "command/plot_kinds.h"
#include "source/sweep.h"
#include "timing/time_report.h"

#include <inttypes.h>

enum {
    NAME_COLUMNS = 24,
};

static void
add_axis(Chart *chart, const char *name_variable, const char *values_variable, const SweepAxis *axis)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < axis->n_values; i++)
        g_ptr_array_add(values, g_strdup_printf("%" PRId64, axis->values[i]));
    chart_set_text(chart, name_variable, axis->name, NAME_COLUMNS);
    chart_set_texts(chart, values_variable, values, NAME_COLUMNS);
}

static void
add_point(Chart *chart, const Sweep *sweep, const SweepPoint *point)
{
    size_t per_x = sweep->n_axes == 2 ? sweep->axes[1].n_values : 1;
    size_t x = (point - sweep->points) / per_x, y = (point - sweep->points) % per_x;

    chart_add_row(chart, x, y, point->values[0], point->values[1], point->total.cycles,
                  point->total.conflicts, point->total.wavefronts);
}

static void
add_points(Chart *chart, const Sweep *sweep)
{
    static const char columns[] = "x y x_value y_value cycles conflicts wavefronts";
    uint64_t least_cycles = UINT64_MAX, most_cycles = 0, n_invalid = 0;
    Basis weakest = BASIS_MEASURED;
    bool complete = true;

    chart_begin_table(chart, "points", columns);
    for (const SweepPoint *point = sweep->points; point < sweep->points + sweep->n_points; point++) {
        if (point->problem != NULL)
            continue;
        add_point(chart, sweep, point);
        least_cycles = MIN(least_cycles, point->total.cycles);
        most_cycles = MAX(most_cycles, point->total.cycles);
        weakest = MAX(weakest, point->basis);
        complete &= point->complete;
    }
    chart_begin_table(chart, "invalid", columns);
    for (const SweepPoint *point = sweep->points; point < sweep->points + sweep->n_points; point++) {
        if (point->problem != NULL) {
            add_point(chart, sweep, point);
            n_invalid++;
        }
    }
    chart_begin_table(chart, "best", columns);
    add_point(chart, sweep, sweep->best);
    chart_set_number(chart, "least_cycles", least_cycles);
    chart_set_number(chart, "most_cycles", most_cycles);
    chart_set_number(chart, "n_invalid", n_invalid);
    chart_add_caveats(chart, weakest, complete);
}

static char *
describe_best(const Sweep *sweep)
{
    GString *text = g_string_new(NULL);
    Figure cycles = counted(sweep->best->total.cycles, "cycle");
    Figure conflicts = counted(sweep->best->total.conflicts, "conflict");

    g_string_printf(text, "Best on %s:", sweep->arch->name);
    for (unsigned i = 0; i < sweep->n_axes; i++)
        g_string_append_printf(text, " %s = %" PRId64 ",", sweep->axes[i].name, sweep->best->values[i]);
    g_string_append_printf(text, " with %s and %s", cycles.text, conflicts.text);
    if (sweep->best->time_us > 0)
        g_string_append_printf(text, ", in an estimated %s", microseconds(sweep->best->time_us).text);
    if (!sweep->best->complete)
        g_string_prepend(text, "Incomplete. ");
    return g_string_free(text, FALSE);
}

Chart *
plot_sweep(Source *source, const PlotOptions *options, GError **error)
{
    g_autoptr(Sweep) sweep = sweep_run(source, options->sweeps, total_time_us, error);

    if (sweep == NULL)
        return NULL;

    bool is_map = sweep->n_axes == 2;
    g_autofree char *subject = g_path_get_basename(source_name(source));
    g_autofree char *title = g_strdup_printf("Cost of %s against %s%s%s", subject, sweep->axes[0].name,
                                             is_map ? " and " : "", is_map ? sweep->axes[1].name : "");
    g_autofree char *best = describe_best(sweep);
    Chart *chart = chart_new(is_map ? "sweep_map.gp" : "sweep.gp", title, best);

    add_axis(chart, "x_name", "x_value", &sweep->axes[0]);
    if (is_map)
        add_axis(chart, "y_name", "y_value", &sweep->axes[1]);
    add_points(chart, sweep);
    return chart;
}
