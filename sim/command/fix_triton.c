/* `fix` for an entry of Triton's cache. */
#include "command/fix.h"
#include "command/table.h"
#include "report/triton_fix_json.h"

static void
add_row(Table *table, const char *label, TritonSwizzle swizzle, const Totals *total)
{
    table_add(table, STYLE_PLAIN, "%-3s %u, %u, %u", label, swizzle.vec, swizzle.per_phase,
              swizzle.max_phase);
    table_add(table, STYLE_PLAIN, "%s", grouped(total->cycles).text);
    table_add(table, total->conflicts == 0 ? STYLE_GOOD : STYLE_PLAIN, "%s", grouped(total->conflicts).text);
    table_add(table, STYLE_PLAIN, "%s", grouped(total->requests).text);
}

static void
print_tile(const TritonFixReport *report, const TileFixes *fixes)
{
    static const char *const headings[] = { "<vec, per_phase, max_phase", "cycles", "conflicts", "requests",
                                            NULL };
    const TritonTile *tile = fixes->tile;
    g_autoptr(GString) heading = g_string_new(tile->names->str);
    g_autoptr(Table) table = table_new(headings);

    for (unsigned axis = 0; axis < tile->rank; axis++)
        g_string_append_printf(heading, "%s%u", axis == 0 ? ": " : " x ", tile->shape[axis]);
    g_string_append_printf(heading, " of %s", tile->element_type);
    if (tile->at != NULL)
        g_string_append_printf(heading, ", allocated at %s", tile->at);
    print("\n");
    print_wrapped_in(STYLE_BOLD, 2, heading->str);
    add_row(table, "now", tile->swizzle, &report->before->total);
    for (unsigned i = 0; i < fixes->fixes->len; i++) {
        const SwizzleTrial *fix = &g_array_index(fixes->fixes, SwizzleTrial, i);
        g_autofree char *rank = g_strdup_printf("%u.", i + 1);

        add_row(table, rank, fix->swizzle, &fix->after);
    }
    table_print(table, 4);
    if (fixes->fixes->len == 0) {
        print("\n    None of the swizzles that were tried helps.\n");
        return;
    }

    g_autofree char *best = gluon_layout(tile, g_array_index(fixes->fixes, SwizzleTrial, 0).swizzle);

    print("\n    %s\n", best);
}

static void
print_report(const Source *source, const TritonFixReport *report)
{
    bool has_conflicts = report->tiles->len > 0 || report->others->len > 0;

    fix_print_summary(source, report->before, has_conflicts ? &report->after : NULL, report->warnings);
    if (report->is_recompiled)
        print_line("  Each count is the whole kernel's, as Triton compiles it with that layout.");
    for (unsigned i = 0; i < report->tiles->len; i++)
        print_tile(report, &g_array_index(report->tiles, TileFixes, i));
    if (report->others->len > 0)
        print("\n");
    for (unsigned i = 0; i < report->others->len; i++)
        print_wrapped(2, report->others->pdata[i]);
    if (report->advice != NULL) {
        print("\n");
        print_wrapped(2, report->advice);
    }
}

gboolean
fix_triton(Source *source, const FixOptions *options, bool as_json, GError **error)
{
    g_autoptr(TritonFixReport) report = triton_fix_search(source, options, error);

    if (report == NULL)
        return FALSE;
    if (wants_json(as_json))
        print_json(triton_fix_json(report));
    if (!as_json)
        print_report(source, report);
    return TRUE;
}
