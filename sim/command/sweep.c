#include "command/sweep.h"

#include "command/table.h"
#include "report/profile_json.h"

static void
add_row(Table *table, const Sweep *sweep, const SweepPoint *point)
{
    const uint64_t figures[] = { point->total.wavefronts, point->total.conflicts, point->total.cycles,
                                 point->shared_bytes };
    Style row_style = point == sweep->best ? STYLE_GOOD : STYLE_PLAIN;
    bool is_valid = point->problem == NULL;

    for (unsigned a = 0; a < sweep->n_axes; a++)
        table_add(table, row_style, "%" G_GINT64_FORMAT, point->values[a]);
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        table_add(table, row_style, "%s", is_valid ? grouped(figures[i]).text : "-");
    table_add(table, row_style, "%s", point->time_us > 0 ? microseconds(point->time_us).text : "");
    table_add(table, row_style, "%s%s", is_valid ? basis_name(point->basis) : "invalid",
              is_valid && !point->complete ? ", incomplete" : "");
    table_add(table, row_style, "%s", point == sweep->best ? "<- best" : "");
}

static void
print_first_problem(const Sweep *sweep)
{
    for (size_t i = 0; i < sweep->n_points; i++) {
        if (sweep->points[i].problem != NULL) {
            g_autofree char *text = g_strconcat("The first invalid point: ", sweep->points[i].problem, NULL);
            g_autofree char *shown = printable(text);

            print("\n");
            print_wrapped(0, shown);
            return;
        }
    }
}

static void
print_table(const Sweep *sweep, const Gpu *gpu)
{
    const char *headings[] = { sweep->axes[0].name,
                               sweep->axes[sweep->n_axes - 1].name,
                               "wavefronts",
                               "conflicts",
                               "cycles",
                               "shared B",
                               "time",
                               "<basis",
                               "<",
                               NULL };
    g_autoptr(Table) table = table_new(headings + MAX_SWEEP_AXES - sweep->n_axes);

    for (size_t i = 0; i < sweep->n_points; i++)
        add_row(table, sweep, &sweep->points[i]);
    table_print(table, 2);
    for (char **note = sweep->notes; *note != NULL; note++) {
        g_autofree char *text = g_strconcat("note: ", *note, NULL), *shown = printable(text);

        print_wrapped(2, shown);
    }
    print_first_problem(sweep);
    if (sweep->best->time_us > 0) {
        g_autofree char *error = describe_time_error(gpu);

        print_wrapped(2, error);
    }
    print("\nBest on %s, by %scycles and then shared bytes:", sweep->arch->name,
          sweep->best->time_us > 0 ? "time, " : "");
    for (unsigned a = 0; a < sweep->n_axes; a++)
        print(" -D %s=%" G_GINT64_FORMAT, sweep->axes[a].name, sweep->best->values[a]);
    print("\n");
}

gboolean
sweep_print(const Source *source, char **ranges, bool as_json, SweepPoint *best, GError **error)
{
    g_autoptr(Sweep) sweep = sweep_run(source, ranges, total_time_us, error);

    if (sweep == NULL)
        return FALSE;
    if (wants_json(as_json))
        print_json(sweep_json(sweep));
    if (!as_json)
        print_table(sweep, source_options(source)->gpu);
    *best = *sweep->best;
    return TRUE;
}
