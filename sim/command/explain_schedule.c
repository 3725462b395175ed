#include "command/explain_schedule.h"

#include "base/error.h"
#include "command/command.h"
#include "command/table.h"
#include "model/latency.h"
#include "report/explain_json.h"
#include "timing/schedule.h"

static bool
is_named(const Instruction *instruction, char **at)
{
    Site site = { .pc = instruction->pc, .at = instruction->at };

    g_strlcpy(site.op.mnemonic, instruction->mnemonic, sizeof site.op.mnemonic);
    while (*at != NULL && !site_matches(&site, *at))
        at++;
    return *at != NULL;
}

static void
keep_named(GArray *loads, char **at)
{
    guint n_kept = 0;

    for (guint i = 0; i < loads->len; i++) {
        if (is_named(g_array_index(loads, ScheduledLoad, i).instruction, at))
            g_array_index(loads, ScheduledLoad, n_kept++) = g_array_index(loads, ScheduledLoad, i);
    }
    g_array_set_size(loads, n_kept);
}

static void
add_row(Table *table, const ScheduledLoad *load)
{
    const Instruction *instruction = load->instruction;

    table_add(table, STYLE_PLAIN, "%s", instruction->at != NULL ? instruction->at : "");
    table_add(table, STYLE_PLAIN, "0x%" G_GINT64_MODIFIER "x", instruction->pc);
    table_add(table, STYLE_PLAIN, "%s", instruction->mnemonic);
    table_add(table, STYLE_PLAIN, "%s", load->latency_is_known ? grouped(load->latency_cycles).text : "?");
    if (load->first_use == NULL) {
        for (int i = 0; i < 4; i++)
            table_add(table, STYLE_DIM, "-");
        return;
    }
    table_add(table, STYLE_PLAIN, "0x%" G_GINT64_MODIFIER "x", load->first_use->pc);
    table_add(table, STYLE_PLAIN, "%s", grouped(load->n_between).text);
    table_add(table, STYLE_PLAIN, "%s", grouped(load->work_cycles).text);
    table_add(table, load->exposed_cycles > 0 ? STYLE_WARNING : STYLE_GOOD, "%s",
              load->latency_is_known ? grouped(load->exposed_cycles).text : "?");
}

static void
print_table(const char *kernel, const GArray *loads, unsigned global_cycles)
{
    static const char *const headings[] = { "<site",   "pc",   "<instruction", "latency", "?used at",
                                            "between", "work", "exposed",      NULL };
    g_autoptr(Table) table = table_new(headings);
    g_autofree char *name = g_strchomp(fitted(kernel, REPORT_COLUMNS - 40));
    g_autofree char *legend = g_strdup_printf("between: independent instructions before the first use; work: "
                                              "their cycles; exposed: the cycles that are "
                                              "left to wait. These are estimates for one warp alone, with an "
                                              "H100's latencies; other warps can fill the "
                                              "waits. A global load is taken as %u cycles (--global-latency; "
                                              "%d from L1, %d from L2, %d from DRAM).",
                                              global_cycles, L1_HIT_CYCLES, L2_HIT_CYCLES, DRAM_CYCLES);

    print("%s%s%s: %s in machine order\n", style(STYLE_BOLD), name, style(STYLE_PLAIN),
          counted(loads->len, "load").text);
    if (loads->len == 0)
        return;
    for (guint i = 0; i < loads->len; i++)
        add_row(table, &g_array_index(loads, ScheduledLoad, i));
    table_print(table, 2);
    print("\n");
    print_wrapped(0, legend);
}

gboolean
explain_schedule(Source *source, char **at, const char *global_latency, bool as_json, GError **error)
{
    uint64_t global_cycles = L2_HIT_CYCLES;

    if (!flag_count("--global-latency", global_latency, 1, 1000000, &global_cycles, error))
        return FALSE;
    g_autoptr(GArray) loads = schedule_loads(source, global_cycles, error);

    if (loads == NULL)
        return FALSE;
    const char *kernel = compiled_kernel_listing(source_compiled_kernel(source))->function->name;

    if (at != NULL)
        keep_named(loads, at);
    if (at != NULL && loads->len == 0)
        return fail_input(error, "%s has no load at '%s'", kernel, at[0]);
    if (wants_json(as_json))
        print_json(schedule_json(kernel, loads));
    if (!as_json)
        print_table(kernel, loads, global_cycles);
    return TRUE;
}
