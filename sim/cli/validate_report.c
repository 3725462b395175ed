#include "cli/validate_report.h"

#include "command/table.h"
#include "validate/summary.h"

#include <stdio.h>

enum {
    MAX_ROWS_SHOWN = 160,
    MAX_DIFFERENCES_SHOWN = 10,
};

static Style
style_of(Verdict verdict)
{
    return verdict == VERDICT_AGREES ? STYLE_GOOD : verdict == VERDICT_MISMATCH ? STYLE_BAD : STYLE_WARNING;
}

/* With two decimals, unless it is whole or too large for them to matter. */
static Figure
measured_figure(double value)
{
    Figure figure;

    if (value >= 0 && value < 1e19 && (value >= 1e4 || value == (double) (uint64_t) value))
        return grouped((uint64_t) (value + 0.5));
    g_snprintf(figure.text, sizeof figure.text, "%.2f", value);
    return figure;
}

static void
add_pair(Table *table, bool was_measured, uint64_t predicted, double measured)
{
    table_add(table, STYLE_PLAIN, "%s", was_measured ? grouped(predicted).text : "");
    table_add(table, STYLE_PLAIN, "%s", was_measured ? measured_figure(measured).text : "");
}

static void
add_row(Table *table, const CheckedSite *row, bool names_kernel)
{
    Verdict worst = row->n_with[VERDICT_MISMATCH] > 0       ? VERDICT_MISMATCH
                    : row->n_with[VERDICT_ESTIMATE_OFF] > 0 ? VERDICT_ESTIMATE_OFF
                                                            : VERDICT_AGREES;

    table_add(table, STYLE_PLAIN, "%s", names_kernel ? row->first->kernel : "");
    table_add(table, STYLE_PLAIN, "%s", row->first->at);
    table_add(table, STYLE_PLAIN, "%s", row->first->op.mnemonic);
    table_add(table, STYLE_PLAIN, "%s", grouped(row->n_requests).text);
    table_add(table, style_of(worst), "%s", grouped(row->n_with[VERDICT_AGREES]).text);
    add_pair(table, row->measured.has_wavefronts, row->predicted.wavefronts, row->measured.wavefronts);
    add_pair(table, row->measured.has_cycles, row->predicted.cycles, row->measured.cycles);
    add_pair(table, row->measured.has_bulk_bytes, row->predicted.bulk_bytes, row->measured.bulk_bytes);
}

static void
print_rows(const Validation *validation)
{
    g_autoptr(GPtrArray) rows = validation_sites(validation);
    g_autoptr(Table) table =
        table_new((const char *[]){ "<kernel", "<at", "<op", "requests", "agree", "wavefronts", "measured",
                                    "cycles", "measured", "bulk bytes", "measured", NULL });
    bool several_kernels = false;

    for (unsigned i = 1; i < rows->len; i++)
        several_kernels |= ((CheckedSite *) rows->pdata[i])->first->kernel !=
                           ((CheckedSite *) rows->pdata[0])->first->kernel;
    for (unsigned i = 0; i < MIN(rows->len, MAX_ROWS_SHOWN); i++)
        add_row(table, rows->pdata[i], several_kernels);
    printf("\n");
    table_print(table, 2);
    if (rows->len > MAX_ROWS_SHOWN)
        printf("  and %s, which --json lists\n", counted(rows->len - MAX_ROWS_SHOWN, "more site").text);
}

static void
print_difference(const Prediction *predicted, const Measurement *measured)
{
    printf("    predicted / measured:");
    if (measured->has_wavefronts)
        printf("  wavefronts %s / %s", grouped(predicted->wavefronts).text,
               measured_figure(measured->wavefronts).text);
    if (measured->has_conflicts)
        printf("  conflicts %s / %s", grouped(predicted->conflicts).text,
               measured_figure(measured->conflicts).text);
    if (measured->has_cycles)
        printf("  cycles %s / %s", grouped(predicted->cycles).text, measured_figure(measured->cycles).text);
    if (measured->has_bulk_bytes)
        printf("  bulk bytes %s / %s", grouped(predicted->bulk_bytes).text,
               measured_figure(measured->bulk_bytes).text);
    printf("\n");
}

/* A launch that differs is shown even past the limit of rows. */
static void
print_launches(const Validation *validation)
{
    g_autoptr(Table) table = table_new((const char *[]){ "<launch", "wavefronts", "measured", "conflicts",
                                                         "measured", "cycles", "measured", "<", NULL });
    unsigned n_hidden = 0;

    for (unsigned i = 0; i < validation->launches->len; i++) {
        const CheckedLaunch *launch = &g_array_index(validation->launches, CheckedLaunch, i);
        const Measurement *measured = &launch->measured;

        if (i >= MAX_ROWS_SHOWN && launch->verdict == VERDICT_AGREES) {
            n_hidden++;
            continue;
        }
        table_add(table, STYLE_PLAIN, "%s", launch->name);
        add_pair(table, measured->has_wavefronts, launch->predicted.wavefronts, measured->wavefronts);
        add_pair(table, measured->has_conflicts, launch->predicted.conflicts, measured->conflicts);
        add_pair(table, measured->has_cycles, launch->predicted.cycles, measured->cycles);
        table_add(table, style_of(launch->verdict), "%s", verdict_name(launch->verdict));
    }
    printf("\n");
    table_print(table, 2);
    if (n_hidden > 0)
        printf("  and %s more in agreement\n", grouped(n_hidden).text);
}

static void
print_mismatch(const CheckedRequest *request)
{
    g_autofree char *kernel = printable(request->kernel), *at = printable(request->at);
    g_autofree char *line = checked_request_line(request);

    printf("\n%smismatch%s in %s", style(STYLE_BAD), style(STYLE_PLAIN), kernel);
    if (*at != '\0')
        printf(" at %s", at);
    if (request->line != 0)
        printf(", line %" G_GUINT64_FORMAT " of the trace", request->line);
    printf(" (the rule is %s)\n", basis_name(request->predicted.basis));
    print_difference(&request->predicted, &request->measured);
    printf("    %s\n", line);
}

static void
print_mismatches(const Validation *validation)
{
    unsigned n = 0;

    for (unsigned i = 0; i < validation->requests->len; i++) {
        const CheckedRequest *request = &g_array_index(validation->requests, CheckedRequest, i);

        if (request->verdict == VERDICT_MISMATCH && n++ < MAX_DIFFERENCES_SHOWN)
            print_mismatch(request);
    }
    if (n > MAX_DIFFERENCES_SHOWN)
        printf("\nand %u more mismatches, which --json lists\n", n - MAX_DIFFERENCES_SHOWN);
}

static bool
has_least_cycles(const Validation *validation, bool of_copies)
{
    for (unsigned i = 0; i < validation->requests->len; i++) {
        const CheckedRequest *request = &g_array_index(validation->requests, CheckedRequest, i);

        if (request->predicted.cycles_are_least && request->measured.has_cycles &&
            op_is_copy(&request->op) == of_copies)
            return true;
    }
    return false;
}

static void
print_caveats(const Validation *validation, const GpuRun *run)
{
    g_autoptr(GArray) skipped = gpu_run_skipped(run);

    for (unsigned i = 0; i < skipped->len; i++) {
        const SkippedRequests *some = &g_array_index(skipped, SkippedRequests, i);

        printf("Not replayed: %s %s: %s.\n", grouped(some->n_requests).text, some->mnemonic, some->obstacle);
    }
    if (has_least_cycles(validation, true))
        print_wrapped(
            0, "For cp.async the measured wavefronts are NVIDIA's profiler's figure, not a hardware count, "
               "and the time includes global memory, so it need only be at least the predicted cycles.");
    if (has_least_cycles(validation, false))
        print_wrapped(
            0, "The predicted cycles are a floor for mbarriers, for accesses to another block, and for a "
               "wgmma whose A is in registers.");
    if (validation->n_unmeasured > 0)
        printf("Not checked, for want of a measurement: %s of the requests.\n",
               grouped(validation->n_unmeasured).text);
    for (unsigned i = 0; run != NULL && i < run->notes->len; i++)
        print_wrapped(0, run->notes->pdata[i]);
}

static void
print_summary(const Validation *validation)
{
    uint64_t n_requests = validation->requests->len, n_launches = validation->launches->len;
    uint64_t n_estimates = validation_count(validation, VERDICT_ESTIMATE_OFF);
    uint64_t n_mismatches = validation_count(validation, VERDICT_MISMATCH);

    printf("%s%s%s: %s of", style(n_mismatches > 0 ? STYLE_BAD : STYLE_GOOD),
           n_mismatches > 0 ? "Failed" : "Passed", style(STYLE_PLAIN),
           grouped(validation_count(validation, VERDICT_AGREES)).text);
    if (n_requests > 0)
        printf(" %s%s", counted(n_requests, "request").text, n_launches > 0 ? " and" : "");
    if (n_launches > 0)
        printf(" %s launch%s", grouped(n_launches).text, n_launches == 1 ? "" : "es");
    printf(" in agreement");
    if (n_mismatches > 0)
        printf("; %s mismatch%s", grouped(n_mismatches).text, n_mismatches == 1 ? "" : "es");
    if (n_estimates > 0)
        printf("; %s (an estimate never fails)", counted(n_estimates, "inexact estimate").text);
    printf(".\n");
}

void
validation_print_text(const Validation *validation, const GpuRun *run)
{
    printf("%sPredictions for %s against ", style(STYLE_BOLD), validation->arch->name);
    if (run == NULL)
        printf("recorded measurements");
    else
        printf("the %s, %s", run->gpu.name, run->counted ? "with counters and timing" : "by timing alone");
    printf("%s\n", style(STYLE_PLAIN));
    if (validation->requests->len > 0)
        print_rows(validation);
    if (validation->launches->len > 0)
        print_launches(validation);
    print_mismatches(validation);
    printf("\n");
    print_caveats(validation, run);
    print_summary(validation);
}
