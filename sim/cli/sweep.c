#include "cli/sweep.h"

#include "cli/json.h"
#include "cli/terminal.h"

#include <stdio.h>
#include <string.h>

enum {
    MIN_PARAMETER_COLUMNS = 5,
};

static void
put_point(JsonBuilder *json, const Sweep *sweep, const SweepPoint *point)
{
    json_open_object(json, "values");
    for (unsigned a = 0; a < sweep->n_axes; a++) {
        json_builder_set_member_name(json, sweep->axes[a].name);
        json_builder_add_int_value(json, point->values[a]);
    }
    json_builder_end_object(json);
    json_put_flag(json, "best", point == sweep->best);
    if (point->problem != NULL) {
        json_put_text(json, "error", point->problem);
        return;
    }
    json_open_object(json, "total");
    json_put_totals(json, &point->total);
    json_builder_end_object(json);
    json_put_count(json, "shared_bytes", point->shared_bytes);
    json_put_text(json, "basis", basis_name(point->basis));
    json_put_flag(json, "complete", point->complete);
}

static void
print_json(const Sweep *sweep)
{
    g_autoptr(JsonBuilder) json = json_builder_new();

    json_builder_begin_object(json);
    json_put_text(json, "arch", sweep->arch->name);
    json_open_array(json, "parameters");
    for (unsigned a = 0; a < sweep->n_axes; a++)
        json_builder_add_string_value(json, sweep->axes[a].name);
    json_builder_end_array(json);
    json_open_object(json, "best");
    put_point(json, sweep, sweep->best);
    json_builder_end_object(json);
    json_open_array(json, "points");
    for (size_t i = 0; i < sweep->n_points; i++) {
        json_builder_begin_object(json);
        put_point(json, sweep, &sweep->points[i]);
        json_builder_end_object(json);
    }
    json_builder_end_array(json);
    json_builder_end_object(json);
    json_print(json);
}

static int
parameter_columns(const SweepAxis *axis)
{
    return MAX(MIN_PARAMETER_COLUMNS, (int) strlen(axis->name));
}

static void
print_row(const Sweep *sweep, const SweepPoint *point)
{
    bool is_best = point == sweep->best;

    fputs(is_best ? style(STYLE_GOOD) : "", stdout);
    for (unsigned a = 0; a < sweep->n_axes; a++)
        printf("%*" G_GINT64_FORMAT " ", parameter_columns(&sweep->axes[a]), point->values[a]);
    if (point->problem != NULL) {
        g_autofree char *problem = printable(point->problem);

        printf(" %sinvalid: %s%s\n", style(STYLE_DIM), problem, style(STYLE_PLAIN));
        return;
    }
    printf("%15s %15s %15s %9s", grouped(point->total.wavefronts).text, grouped(point->total.conflicts).text,
           grouped(point->total.cycles).text, grouped(point->shared_bytes).text);
    printf("  %s%s", basis_name(point->basis), point->complete ? "" : ", incomplete");
    printf("%s%s\n", is_best ? "  <- best" : "", is_best ? style(STYLE_PLAIN) : "");
}

static void
print_table(const Sweep *sweep)
{
    fputs(style(STYLE_BOLD), stdout);
    for (unsigned a = 0; a < sweep->n_axes; a++)
        printf("%*s ", parameter_columns(&sweep->axes[a]), sweep->axes[a].name);
    printf("%15s %15s %15s %9s  basis%s\n", "wavefronts", "conflicts", "cycles", "shared B",
           style(STYLE_PLAIN));
    for (size_t i = 0; i < sweep->n_points; i++)
        print_row(sweep, &sweep->points[i]);

    printf("\nBest on %s, by cycles and then shared bytes:", sweep->arch->name);
    for (unsigned a = 0; a < sweep->n_axes; a++)
        printf(" -D %s=%" G_GINT64_FORMAT, sweep->axes[a].name, sweep->best->values[a]);
    putchar('\n');
}

gboolean
sweep_print(const Source *source, char **ranges, bool as_json, SweepPoint *best, GError **error)
{
    g_autoptr(Sweep) sweep = sweep_run(source, ranges, error);

    if (sweep == NULL)
        return FALSE;
    if (as_json)
        print_json(sweep);
    else
        print_table(sweep);
    *best = *sweep->best;
    return TRUE;
}
