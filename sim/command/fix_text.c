#include "command/fix.h"
#include "command/table.h"
#include "fix/bound.h"
#include "fix/declared.h"
#include "fix/proof/conclusion.h"
#include "fix/warning.h"
#include "timing/floors.h"

#include <string.h>

enum {
    SHOWN_KERNELS = 10,
    SHOWN_REGIONS = 8,
    SHOWN_SITES = 3,
};

static void
print_change(const char *label, const Totals *total)
{
    print("  %-7s %s, %s%s%s, %s\n", label, counted(total->wavefronts, "wavefront").text,
          style(total->conflicts == 0 ? STYLE_GOOD : STYLE_BAD), counted(total->conflicts, "conflict").text,
          style(STYLE_PLAIN), counted(total->cycles, "cycle").text);
}

static void
print_warning(unsigned indent, const char *warning)
{
    g_autofree char *text = g_strconcat("Warning: ", warning, NULL);

    print_wrapped_in(STYLE_WARNING, indent, g_strchomp(text));
}

static void
print_region_heading(const Region *region)
{
    const Array *array = region->array;
    g_autofree char *declaration = region_declaration(region);
    g_autoptr(GString) heading = g_string_new(declaration);
    g_autoptr(GPtrArray) places = g_ptr_array_new();

    if (!region->named && array->rank > 1)
        g_string_append_printf(heading, ", %s of %u B%s",
                               counted(array->size_bytes / region_row_bytes(region), "row").text,
                               region_row_bytes(region), array->mapping != NULL ? " in" : "");
    if (array->mapping != NULL)
        g_string_append_printf(heading, " layout(\"%s\")", array->mapping);
    for (unsigned i = 0; i < region->sites->len && places->len <= SHOWN_SITES; i++) {
        const SiteProfile *site = region->sites->pdata[i];
        const char *at = *site->site->at != '\0' ? site->site->at : site->site->op.mnemonic;

        if (site->total.conflicts == 0 || g_ptr_array_find_with_equal_func(places, at, g_str_equal, NULL))
            continue;
        g_string_append_printf(heading, "%s %s", places->len == 0 ? ", with conflicts at" : ",",
                               places->len < SHOWN_SITES ? at : "...");
        g_ptr_array_add(places, (void *) at);
    }
    print("\n");
    print_wrapped_in(STYLE_BOLD, 2, heading->str);
}

static bool
is_charged_more(const RegionFixes *fixes)
{
    return fixes->charged_cycles != fixes->before.cycles;
}

static void
add_figures(Table *table, const RegionFixes *fixes, const Totals *total, uint64_t charged_cycles,
            double expected_cycles)
{
    table_add(table, STYLE_PLAIN, "%s", grouped(total->cycles).text);
    table_add(table, STYLE_PLAIN, "%s", is_charged_more(fixes) ? grouped(charged_cycles).text : "");
    if (fixes->random && expected_cycles >= 1000)
        table_add(table, STYLE_PLAIN, "%s", grouped((uint64_t) (expected_cycles + 0.5)).text);
    else if (fixes->random && expected_cycles > 0)
        table_add(table, STYLE_PLAIN, "%.2f", expected_cycles);
    else
        table_add(table, STYLE_PLAIN, "%s", "");
    table_add(table, total->conflicts == 0 ? STYLE_GOOD : STYLE_PLAIN, "%s", grouped(total->conflicts).text);
}

static void
print_ranking(const RegionFixes *fixes)
{
    static const char *const headings[] = { "<layout",   "cycles", "charged",   "expected",
                                            "conflicts", "bytes",  "index ops", NULL };
    g_autoptr(Table) table = table_new(headings);

    table_add(table, STYLE_PLAIN, "now");
    add_figures(table, fixes, &fixes->before, fixes->charged_cycles, fixes->expected_cycles);
    table_add(table, STYLE_PLAIN, "%s", grouped(fixes->region->array->size_bytes).text);
    table_add(table, STYLE_PLAIN, "%s", "");
    for (unsigned i = 0; i < fixes->fixes->len; i++) {
        const Fix *fix = fixes->fixes->pdata[i];

        table_add(table, STYLE_PLAIN, "%u. %s", i + 1, fix_kind_name(fix->kind));
        add_figures(table, fixes, &fix->after, fix->charged_cycles, fix->expected_cycles);
        table_add(table, STYLE_PLAIN, "%c%s", fix->bytes_added < 0 ? '-' : '+',
                  grouped(ABS(fix->bytes_added)).text);
        table_add(table, STYLE_PLAIN, "+%u", fix->index_operations);
    }
    table_print(table, 4);
}

static void
print_code(const char *label, const char *code)
{
    g_auto(GStrv) lines = code != NULL ? g_strsplit(code, "\n", -1) : NULL;

    for (char **line = lines; line != NULL && *line != NULL; line++) {
        g_autofree char *shown = printable(*line);

        print("       %s%s%s%s\n", style(STYLE_DIM), label, style(STYLE_PLAIN), shown);
    }
}

static void
print_fix(const KernelFixes *kernel, const RegionFixes *fixes, unsigned rank)
{
    const Fix *fix = fixes->fixes->pdata[rank];
    g_autofree char *warning = fix_warning(kernel, fixes, fix);

    print("\n    %u. %c%s\n", rank + 1, g_ascii_toupper(fix->code.title[0]), fix->code.title + 1);
    print_code("", fix->code.c);
    print_code("// CuTe: ", fix->code.cute);
    print_code("// TMA: ", fix->code.tma);
    print_code("// wgmma: ", fix->code.wgmma);
    print_code("// Triton: ", fix->code.triton);
    if (warning != NULL)
        print_warning(7, warning);
}

static void
print_access_change(unsigned indent, const AccessChange *change)
{
    print_line("");
    print_wrapped(indent, change->text);
    if (change->fix != NULL)
        print_code("", change->fix->code.c);
}

static void
print_remainder(const RegionFixes *fixes)
{
    const Fix *best = best_fix_of(fixes);
    uint64_t conflicts = best != NULL ? best->after.conflicts : fixes->before.conflicts;
    g_autofree char *assumptions = bound_assumptions(fixes);
    g_autofree char *text = g_strdup_printf(
        "%s%s remain%s. %s The lower bound is %s and %s%s. It assumes that %s. Wider or narrower accesses, "
        "or other elements for each lane, may do better.",
        best == NULL ? "No layout that was tried helps, so " : "", counted(conflicts, "conflict").text,
        conflicts == 1 ? "s" : "", fixes->remainder, counted(fixes->least_conflicts, "conflict").text,
        counted(fixes->least_cycles, "cycle").text,
        conflicts == fixes->least_conflicts ? ", which this reaches" : "", assumptions);

    print("\n");
    print_wrapped(4, text);
}

static void
print_hardware_use(const HardwareUse *hardware)
{
    bool by_tma = hardware->by_tensor_map || hardware->by_plain_copy;
    g_autofree char *known =
        g_strdup_printf("%s this array, so only layouts that the hardware can follow are offered.",
                        !hardware->by_descriptor ? "TMA copies"
                        : by_tma                 ? "TMA and wgmma use"
                                                 : "wgmma reads");

    print_wrapped(4, !hardware->is_unknown && (by_tma || hardware->by_descriptor)
                         ? known
                         : "wgmma or TMA may touch this array, so only the hardware's swizzles are offered "
                           "(--no-descriptor if they do not).");
}

static void
print_advice(const KernelFixes *kernel, const RegionFixes *fixes)
{
    print_ranking(fixes);
    if (is_charged_more(fixes))
        print_wrapped(4, "charged: cycles, with each cp.async counted at no less than its wavefronts");
    if (fixes->random)
        print_wrapped(4, "expected: cycles on random or scattered indices that the search did not see");
    else if (fixes->basis != BASIS_MEASURED)
        print("    basis: %s\n", basis_name(fixes->basis));
    if (!fixes->random && fixes->before.conflicts > 0 && best_fix_of(fixes) != NULL &&
        best_fix_of(fixes)->charged_cycles == fixes->charged_cycles)
        print_wrapped(4, "These conflicts cost no cycle: the requests take as long without them.");
    if (fixes->descriptor)
        print_hardware_use(&fixes->hardware);
    if (fixes->copied_ranges == COPIED_RANGES_KNOWN)
        print_wrapped(
            4, "memcpy_async copies this array, so only layouts that keep each copy contiguous are offered.");
    if (fixes->wmma.is_operand)
        print_wrapped(4, "wmma takes only a pointer and a pitch, so only padding is offered.");
    for (unsigned i = 0; i < fixes->fixes->len; i++)
        print_fix(kernel, fixes, i);
    if (fixes->remainder != NULL)
        print_remainder(fixes);
}

/* A patch shows its own code. Without one, the code for a .cu file is only advice. */
static void
print_region(const Proof *proof, const KernelFixes *kernel, const RegionFixes *fixes)
{
    const Choice *choice = proof_choice(proof, kernel, fixes);
    const char *refusal = proof_refusal(proof, fixes);

    print_region_heading(fixes->region);
    if (proof_choice(proof, kernel, NULL) != NULL)
        return;
    if (choice != NULL) {
        g_autofree char *condition = shortening_condition((Move){ choice->array->region, choice->fix });
        const char *title = choice->fix->code.title;

        print("    %c%s\n", g_ascii_toupper(*title), title + 1);
        if (condition != NULL)
            print_warning(4, condition);
        if (fixes->remainder != NULL)
            print_remainder(fixes);
    } else if (proof_rejects(proof, kernel, fixes)) {
        print_wrapped(4, "It stays as it is: once compiled, its other layouts are no better.");
    } else {
        if (refusal != NULL && proof->chosen != NULL)
            print_wrapped(4, refusal);
        if (proof != NULL && fixes->fixes->len > 0)
            print_wrapped(
                4,
                "These fixes are not checked. The compiler may make other accesses once they are written.");
        print_advice(kernel, fixes);
    }
    if (fixes->advice != NULL) {
        print("\n");
        print_wrapped(4, fixes->advice);
    }
    for (unsigned i = 0; i < fixes->changes->len; i++)
        print_access_change(4, fixes->changes->pdata[i]);
}

static void
print_floors(const KernelFixes *kernel, const Gpu *gpu)
{
    Floors before;
    Floors after;

    if (!kernel_floors(kernel->profile, gpu, &before) || !kernel_floors(kernel->after, gpu, &after))
        return;

    g_autofree char *verdict = floors_verdict(kernel->profile, &before, gpu);
    g_autofree char *text =
        g_strdup_printf("Shared-memory floor on the %s: %s (%s) before, %s (%s) after.", gpu->name,
                        counted(before.cycles[FLOOR_SHARED], "cycle").text,
                        microseconds(cycles_to_microseconds(gpu, before.cycles[FLOOR_SHARED])).text,
                        counted(after.cycles[FLOOR_SHARED], "cycle").text,
                        microseconds(cycles_to_microseconds(gpu, after.cycles[FLOOR_SHARED])).text);

    print_wrapped(2, text);
    if (verdict != NULL && before.has_instructions)
        print_wrapped(2, verdict);
}

static void
print_kernel(const Proof *proof, const KernelFixes *kernel, const Gpu *gpu, bool is_alone, bool show_all)
{
    unsigned n_shown = show_all ? kernel->fixed->len : MIN(kernel->fixed->len, SHOWN_REGIONS);
    g_autofree char *name = g_strchomp(fitted(kernel->profile->launch->name, REPORT_COLUMNS));
    g_autoptr(GString) warning = g_string_new(NULL);

    if (!is_alone) {
        print("\n%s%s%s\n", style(STYLE_BOLD), name, style(STYLE_PLAIN));
        print_change("before", &kernel->profile->total);
        print_change("after", &kernel->after->total);
    }
    if (!fix_print_times(proof, kernel))
        print_floors(kernel, gpu);
    if (kernel->fixed->len > 1 && (proof == NULL || proof->chosen == NULL))
        warn_of_growth(warning, kernel->profile->launch, kernel->bytes_added, "Together, the best fixes'");
    if (warning->len > 0)
        print_warning(2, warning->str);
    for (unsigned i = 0; i < n_shown; i++)
        print_region(proof, kernel, kernel->fixed->pdata[i]);
    if (n_shown < kernel->fixed->len)
        print("\n  and %s (--all lists them)\n", counted(kernel->fixed->len - n_shown, "more array").text);
    if (kernel->thread_order != NULL)
        print_access_change(2, kernel->thread_order);
}

static void
print_declaration_hint(const KernelFixes *kernel)
{
    for (unsigned i = 0; i < kernel->fixed->len; i++) {
        const RegionFixes *fixes = kernel->fixed->pdata[i];

        if (fixes->region->array->element_type == NULL && fixes->region->array->rank == 1) {
            g_autofree char *declaration = suggest_declaration(fixes->region);

            print("\n%sFor code in rows and columns, declare the tile. Its accesses fit --array '%s'%s\n",
                  style(STYLE_DIM), declaration, style(STYLE_PLAIN));
            return;
        }
    }
}

static void
print_padding_hint(const KernelFixes *kernel, bool is_alone)
{
    if (kernel->padding_hint == NULL)
        return;

    g_autofree char *name = g_strchomp(fitted(kernel->profile->launch->name, REPORT_COLUMNS));
    g_autofree char *text =
        g_strconcat(is_alone ? "" : name, is_alone ? "" : ": ", kernel->padding_hint, NULL);

    print_line("");
    print_wrapped(2, text);
}

static void
print_examples(Totals before, Totals after)
{
    if (before.requests == 0)
        return;

    g_autofree char *text = g_strdup_printf(
        "Those totals leave out %s that may run any number of times, at %.2f wavefronts each before and %.2f "
        "after. The figures below count %s once.",
        counted(before.requests, "request").text, (double) before.wavefronts / before.requests,
        (double) after.wavefronts / MAX(after.requests, 1), before.requests == 1 ? "it" : "each");

    print_wrapped(2, text);
}

/* The warnings come first, so that nobody takes a part of the traffic for all of it. */
void
fix_print_summary(const Source *source, const Profile *before, const Totals *after, const GPtrArray *warnings)
{
    g_autofree char *name = g_strchomp(fitted(source_name(source), REPORT_COLUMNS - 24));
    bool complete = before->complete;

    print("%s%s%s on %s%s\n", style(STYLE_BOLD), name, style(STYLE_PLAIN), before->arch->name,
          complete ? "" : ", incomplete");
    if (!complete)
        print_warning(2, "some traffic is not in these figures (`banksim predict` lists it), and may have "
                         "conflicts. A fix must be applied to that too, and may change its cost.");
    for (unsigned i = 0; i < warnings->len; i++)
        print_warning(2, warnings->pdata[i]);
    print_change(after != NULL ? "before" : "now", &before->total);
    if (after != NULL)
        print_change("after", after);
    else if (!complete)
        print_line("  The rest of the traffic gives nothing to fix.");
    else if (before->total.conflicts == 0)
        print_line(
            "  There is no conflict to fix. If Nsight Compute shows some, `banksim explain` says why.");
    else
        print_line("  The conflicts are outside the arrays that were picked.");
}

static int
compare_kernels(const void *a, const void *b)
{
    return totals_compare_rank(&(*(KernelFixes *const *) a)->profile->total,
                               &(*(KernelFixes *const *) b)->profile->total);
}

void
fix_print_text(const Source *source, const FixReport *report, bool show_all)
{
    g_autoptr(GPtrArray) ranked = g_ptr_array_new();

    for (unsigned i = 0; i < report->kernels->len; i++) {
        if (((const KernelFixes *) report->kernels->pdata[i])->fixed->len > 0)
            g_ptr_array_add(ranked, report->kernels->pdata[i]);
    }
    g_ptr_array_sort(ranked, compare_kernels);
    fix_print_summary(source, report->before, ranked->len > 0 ? &report->after->total : NULL,
                      report->warnings);
    if (ranked->len > 0)
        print_examples(profile_examples(report->before), profile_examples(report->after));

    unsigned n_shown = show_all ? ranked->len : MIN(ranked->len, SHOWN_KERNELS);

    for (unsigned i = 0; i < n_shown; i++)
        print_kernel(report->proof, ranked->pdata[i], source_options(source)->gpu, report->kernels->len == 1,
                     show_all);
    if (n_shown < ranked->len)
        print("\nand %s (--all lists them)\n", counted(ranked->len - n_shown, "more kernel").text);
    for (unsigned i = 0; i < report->kernels->len; i++)
        print_padding_hint(report->kernels->pdata[i], report->kernels->len == 1);
    if (n_shown > 0 && (report->proof == NULL || report->proof->chosen == NULL))
        print_declaration_hint(ranked->pdata[0]);
}
