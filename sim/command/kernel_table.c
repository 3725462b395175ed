#include "command/kernel_table.h"

#include "analysis/kernel_groups.h"
#include "command/table.h"
#include "sass/binary/names.h"
#include "timing/time_report.h"

enum {
    SHOWN_KERNELS = 20,
};

char *
kernel_short_name(const char *symbol)
{
    g_autoptr(GRegex) scopes = g_regex_new("(\\(anonymous namespace\\)|<unnamed>|\\b\\w+)::", 0, 0, NULL);
    g_autofree char *signature = name_demangle(symbol);
    g_autofree char *name = name_without_types(signature);
    char *plain = g_regex_replace_literal(scopes, name, -1, 0, "", 0, NULL);

    return plain != NULL ? plain : g_steal_pointer(&name);
}

/* Of all its launches, or 0 if that of any is not known. */
static double
group_time_us(const KernelGroup *group, GHashTable *times)
{
    double sum = 0;

    for (guint i = 0; i < group->shapes->len; i++) {
        const KernelProfile *shape = group->shapes->pdata[i];
        const TimePrediction *time = known_time(times, shape);

        if (time == NULL)
            return 0;
        sum += time->as_is.us * (double) shape->n_launches;
    }
    return sum;
}

static void
add_row(Table *table, const KernelGroup *kernel, const Profile *profile, const ReportOptions *options)
{
    g_autofree char *name = kernel_short_name(kernel->name);
    const char *caveat = kernel->basis >= BASIS_ESTIMATE ? basis_name(kernel->basis) : "";
    double time_us = group_time_us(kernel, options->times);

    table_add(table, STYLE_DIM, options->is_filtered ? "" : "%u", kernel->number);
    table_add(table, STYLE_PLAIN, "%s", name);
    table_add(table, STYLE_PLAIN, "%s", grouped(kernel->n_launches).text);
    table_add(table, STYLE_PLAIN, "%s", grouped(kernel->total.wavefronts).text);
    table_add(table, conflict_style(&kernel->total, kernel->complete), "%s",
              grouped(kernel->total.conflicts).text);
    table_add(table, STYLE_PLAIN, "%.0f%%",
              100.0 * kernel->total.conflicts / MAX(profile->total.conflicts, 1));
    table_add(table, STYLE_PLAIN, "%s", time_us > 0 ? microseconds(time_us).text : "");
    table_add(table, STYLE_PLAIN, "%s",
              kernel->time_lost_us > 0 ? microseconds(kernel->time_lost_us).text : "");
    table_add(table, STYLE_WARNING, "%s", kernel->complete ? caveat : "incomplete");
}

void
kernel_table_print(const Profile *profile, const GPtrArray *ranked, const ReportOptions *options)
{
    static const char *const headings[] = { "#",     "^kernel", "launches",  "wavefronts", "conflicts",
                                            "share", "time",    "time lost", "<",          NULL };
    g_autoptr(Table) table = table_new(headings);
    guint n_shown = options->show_all ? ranked->len : MIN(ranked->len, SHOWN_KERNELS);
    Totals hidden = { 0 };
    unsigned n_untimed = 0;

    for (guint i = 0; i < ranked->len; i++) {
        const KernelGroup *kernel = ranked->pdata[i];

        n_untimed += kernel->total.requests > 0 && group_time_us(kernel, options->times) <= 0;
        if (i < n_shown)
            add_row(table, kernel, profile, options);
        else
            totals_add(&hidden, &kernel->total);
    }
    print("\n");
    table_print(table, 2);
    if (n_shown < ranked->len)
        print("  and %s with %s and %s\n", counted(ranked->len - n_shown, "more kernel").text,
              counted(hidden.wavefronts, "wavefront").text, counted(hidden.conflicts, "conflict").text);
    if (options->times != NULL && n_untimed > 0)
        print("  No time is predicted for %s; --kernel says why.\n", counted(n_untimed, "kernel").text);
}
