#include "analysis/floors.h"
#include "cli/report.h"
#include "cli/table.h"

enum {
    SHOWN_KERNELS = 10,
    SHOWN_SITES = 12,
    SHOWN_NOTES = 8,
};

static double
ratio(uint64_t part, uint64_t whole)
{
    return whole > 0 ? (double) part / whole : 0;
}

static Style
conflict_style(const Totals *total)
{
    return total->conflicts == 0                       ? STYLE_GOOD
           : total->conflicts >= total->wavefronts / 2 ? STYLE_BAD
                                                       : STYLE_WARNING;
}

static void
print_totals(const Totals *total)
{
    const uint64_t crowds_the_line = 1000000000;

    printf("  %s, %s,", counted(total->requests, "request").text,
           counted(total->wavefronts, "wavefront").text);
    printf("%s%s%s%s", total->cycles >= crowds_the_line ? "\n  " : " ", style(conflict_style(total)),
           counted(total->conflicts, "conflict").text, style(STYLE_PLAIN));
    if (total->conflicts > 0)
        printf(" (%.0f%%)", 100 * ratio(total->conflicts, total->wavefronts));
    printf(", %s\n", counted(total->cycles, "cycle").text);
}

static void
append_size(GString *text, const char *name, Dim3 size)
{
    if (dim3_volume(size) == 0)
        return;
    g_string_append_printf(text, ", %s %u", name, size.x);
    if (size.y > 1 || size.z > 1)
        g_string_append_printf(text, "x%u", size.y);
    if (size.z > 1)
        g_string_append_printf(text, "x%u", size.z);
}

static void
print_launch(const KernelProfile *kernel)
{
    const Launch *launch = kernel->launch;
    g_autoptr(GString) shape = g_string_new(NULL);
    Occupancy occupancy;

    if (kernel->n_launches > 1)
        g_string_append_printf(shape, ", %s launches", grouped(kernel->n_launches).text);
    append_size(shape, "grid", launch->grid);
    append_size(shape, "block", launch->block);
    if (launch->registers > 0)
        g_string_append_printf(shape, ", %u registers", launch->registers);
    if (launch->shared_bytes > 0)
        g_string_append_printf(shape, ", %s B shared", grouped(launch->shared_bytes).text);

    g_autofree char *name = g_strchomp(fitted(launch->name, REPORT_COLUMNS - MIN(shape->len, 70)));

    printf("\n%s%s%s%s\n", style(STYLE_BOLD), name, style(STYLE_PLAIN), shape->str);
    if (!launch_occupancy(launch, &occupancy) || dim3_volume(launch->grid) == 1)
        return;
    printf("  %s per SM (%.0f%% occupancy), limited by %s%s\n",
           counted(occupancy.blocks_per_sm, "block").text, 100 * ratio(occupancy.warps, occupancy.max_warps),
           limit_name(occupancy.limit), launch->registers == 0 ? "; registers are not known" : "");
}

static void
add_site_row(Table *table, const SiteProfile *row, const Profile *profile, const ReportOptions *options,
             bool show_basis)
{
    const Totals *total = &row->total;
    bool has_requests = total->requests > 0;

    table_add(table, STYLE_PLAIN, "%s", row->site->at);
    if (options->by_pc && row->site->pc != NO_PC)
        table_add(table, STYLE_PLAIN, "0x%" G_GINT64_MODIFIER "x", row->site->pc);
    else
        table_add(table, STYLE_PLAIN, "%s", "");
    table_add(table, STYLE_PLAIN, "%s", row->site->op.mnemonic);
    table_add(table, STYLE_PLAIN, "%s",
              grouped(row->site->op.kind == OP_SHUFFLE ? total->cycles : total->requests).text);
    if (has_requests) {
        table_add(table, conflict_style(total), "%.2f / %.3g", ratio(total->wavefronts, total->requests),
                  ratio(total->wavefronts - total->conflicts, total->requests));
        table_add(table, conflict_style(total), "%s", grouped(total->conflicts).text);
        table_add(table, STYLE_PLAIN, "%.0f%%", 100 * ratio(total->conflicts, profile->total.conflicts));
        table_add(table, STYLE_PLAIN, "%.0f B", ratio(total->bytes_used, total->wavefronts));
    }
    for (int i = 0; !has_requests && i < 4; i++)
        table_add(table, STYLE_DIM, "-");
    table_add(table, row->basis >= BASIS_ESTIMATE ? STYLE_WARNING : STYLE_PLAIN, "%s",
              show_basis ? basis_name(row->basis) : "");
}

static void
print_sites(const KernelProfile *kernel, const Profile *profile, const ReportOptions *options)
{
    static const char *const headings[] = { "<site",     "pc",     "<instruction", "requests", "each / ideal",
                                            "conflicts", "?share", "?used",        "<basis",   NULL };
    g_autoptr(Table) table = table_new(headings);
    guint n_shown = options->show_all ? kernel->sites->len : MIN(kernel->sites->len, SHOWN_SITES);
    uint64_t hidden_conflicts = kernel->total.conflicts;
    bool all_measured = true;

    for (guint i = 0; i < kernel->sites->len; i++)
        all_measured &= ((const SiteProfile *) kernel->sites->pdata[i])->basis == BASIS_MEASURED;
    for (guint i = 0; i < n_shown; i++) {
        const SiteProfile *row = kernel->sites->pdata[i];

        add_site_row(table, row, profile, options, !all_measured);
        hidden_conflicts -= row->total.conflicts;
    }
    if (n_shown > 0)
        table_print(table, 2);
    if (n_shown < kernel->sites->len)
        printf("  and %s with %s (--all lists them)\n",
               counted(kernel->sites->len - n_shown, "more site").text,
               counted(hidden_conflicts, "conflict").text);
}

static void
print_floors(const KernelProfile *kernel, const Gpu *gpu)
{
    Floors floors;

    if (!kernel_floors(kernel, gpu, &floors))
        return;
    for (Floor floor = 0; floor < (floors.has_instructions ? N_FLOORS : 1); floor++) {
        printf("  %s floor on the %s: %s, %s", floor == FLOOR_SHARED ? "shared-memory" : floor_name(floor),
               gpu->name, counted(floors.cycles[floor], "cycle").text,
               microseconds(cycles_to_microseconds(gpu, floors.cycles[floor])).text);
        if (floor == FLOOR_ARITHMETIC && floors.cycles[floor] > 0)
            printf(" (%s)", pipe_name(floors.busiest_pipe));
        puts(floors.has_instructions && floor == floors.largest ? "  <- binds" : "");
    }
    g_autofree char *verdict = floors_verdict(kernel, &floors, gpu);

    if (verdict != NULL)
        print_wrapped(2, verdict);
}

static void
print_note(const ProfileNote *note)
{
    g_autofree char *text = describe_note(NULL, note);
    g_autoptr(GString) line = g_string_new(note->kind == NOTE_UNKNOWN    ? "not known: "
                                           : note_leaves_gap(note->kind) ? "not counted: "
                                                                         : "note: ");

    g_string_append(line, text);
    if (note->kind == NOTE_RANDOM && note->site != NULL)
        g_string_append_printf(line, "; wavefronts per request: mean %.2f, spread %.2f, worst %u",
                               ratio(note->site->total.wavefronts, note->site->total.requests),
                               site_spread(note->site), note->site->most_wavefronts);
    fputs(style(note_leaves_gap(note->kind) ? STYLE_WARNING : STYLE_PLAIN), stdout);
    print_wrapped(2, line->str);
    fputs(style(STYLE_PLAIN), stdout);
}

static void
print_notes(const KernelProfile *kernel, bool show_all)
{
    guint n_shown = show_all ? kernel->notes->len : MIN(kernel->notes->len, SHOWN_NOTES);

    if (kernel->launch->sampled)
        print_wrapped(2, "note: only a sample of the blocks was run, so these figures are estimates");
    for (guint i = 0; i < n_shown; i++)
        print_note(kernel->notes->pdata[i]);
    if (n_shown < kernel->notes->len)
        printf("  and %s (--all lists them)\n", counted(kernel->notes->len - n_shown, "more note").text);
}

static int
compare_kernels(gconstpointer a, gconstpointer b)
{
    return totals_compare_rank(&(*(KernelProfile *const *) a)->total, &(*(KernelProfile *const *) b)->total);
}

void
report_print_table(const Profile *profile, const ReportOptions *options)
{
    g_autoptr(GPtrArray) ranked = g_ptr_array_new();
    g_autofree char *name = g_strchomp(fitted(options->source_name, REPORT_COLUMNS - 12));
    guint n_shown = options->show_all ? profile->kernels->len : MIN(profile->kernels->len, SHOWN_KERNELS);

    g_ptr_array_extend(ranked, profile->kernels, NULL, NULL);
    g_ptr_array_sort(ranked, compare_kernels);
    printf("%s%s%s on %s\n", style(STYLE_BOLD), name, style(STYLE_PLAIN), profile->arch->name);
    print_totals(&profile->total);
    if (!profile->complete)
        printf("  %sincomplete: some traffic is not in these figures%s\n", style(STYLE_WARNING),
               style(STYLE_PLAIN));
    for (guint i = 0; i < n_shown; i++) {
        const KernelProfile *kernel = ranked->pdata[i];

        print_launch(kernel);
        if (ranked->len > 1)
            print_totals(&kernel->total);
        print_sites(kernel, profile, options);
        print_floors(kernel, options->gpu);
        print_notes(kernel, options->show_all);
    }
    if (n_shown < ranked->len)
        printf("\nand %s (--all lists them)\n", counted(ranked->len - n_shown, "more kernel").text);
    if (profile->total.requests > 0)
        printf("\n%seach / ideal: wavefronts per request; share: of all conflicts; used: of a wavefront's "
               "128 B%s\n",
               style(STYLE_DIM), style(STYLE_PLAIN));
}
