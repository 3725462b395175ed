#include "command/global_table.h"

#include "command/table.h"

static void
add_line(Table *table, const GlobalAccess *line)
{
    const SectorTotals *total = &line->total;
    bool is_wasteful = total->sectors > total->ideal_sectors;

    table_add(table, STYLE_PLAIN, "%s", line->at);
    table_add(table, STYLE_PLAIN, "%s", line->mnemonic);
    table_add(table, STYLE_PLAIN, "%s", total->requests > 0 ? grouped(total->requests).text : "?");
    if (total->requests > 0)
        table_add(table, is_wasteful ? STYLE_WARNING : STYLE_PLAIN, "%.2f / %.3g",
                  (double) total->sectors / total->requests, (double) total->ideal_sectors / total->requests);
    else
        table_add(table, STYLE_DIM, "-");
    table_add(table, STYLE_PLAIN, "%s", total->requests > 0 ? grouped(total->sectors).text : "?");
    table_add(table, STYLE_WARNING, "%s", line->has_gap ? "incomplete" : line->is_estimate ? "estimate" : "");
}

void
global_table_print(const KernelProfile *kernel, guint most_lines, bool only_wasteful)
{
    static const char *const headings[] = {
        "<site", "<instruction", "requests", "sectors each / ideal", "in all", "<", NULL
    };
    const GlobalProfile *global = kernel->global;
    guint n_shown = 0;

    if (global == NULL || global->lines->len == 0)
        return;

    g_autoptr(Table) table = table_new(headings);

    for (; n_shown < MIN(global->lines->len, most_lines); n_shown++) {
        const GlobalAccess *line = global->lines->pdata[n_shown];

        if (only_wasteful && line->total.sectors == line->total.ideal_sectors)
            break;
        add_line(table, line);
    }

    g_autofree char *sectors = describe_global(global),
                    *summary = g_strconcat("global sectors: ", sectors, NULL);

    print_wrapped(2, summary);
    if (n_shown > 0)
        table_print(table, 4);
    if (n_shown < global->lines->len && !only_wasteful)
        print("    and %s (--all lists them)\n", counted(global->lines->len - n_shown, "more line").text);
}
