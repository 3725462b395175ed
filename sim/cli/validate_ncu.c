#include "cli/validate_ncu.h"

#include "cli/cli.h"
#include "command/table.h"
#include "report/validation_json.h"
#include "trace/import/ncu_export.h"
#include "validate/ncu_comparison.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *meaning;
    Style style;
} verdicts[N_NCU_VERDICTS] = {
    [NCU_MATCH] = { NULL, STYLE_GOOD },
    [NCU_MISMATCH] = { "check that the build, the launch shape and the arguments are those that were "
                       "profiled",
                       STYLE_BAD },
    [NCU_ESTIMATE] = { "the prediction is an estimate or depends on data, so these do not fail",
                       STYLE_WARNING },
    [NCU_UNMODELLED] = { "the prediction is incomplete, so these do not fail", STYLE_WARNING },
    [NCU_MISCOUNTED] = { "Nsight Compute pairs the lanes of wide generic loads and counts the wgmma of an "
                         "empty commit, which the hardware does not, so these do not fail",
                         STYLE_WARNING },
};

static Figure
mean_figure(double mean)
{
    Figure figure = grouped((uint64_t) MIN(mean, (double) INT64_MAX));

    if (mean != floor(mean))
        snprintf(figure.text + strlen(figure.text), sizeof ".00", ".%02d",
                 (int) (100 * (mean - floor(mean))));
    return figure;
}

static void
add_row(Table *table, const NcuRow *row)
{
    if (row->pc != NO_PC)
        table_add(table, STYLE_PLAIN, "0x%04" PRIx64, row->pc);
    else
        table_add(table, STYLE_PLAIN, "%s", "");
    table_add(table, STYLE_PLAIN, "%s", row->op);
    table_add(table, STYLE_PLAIN, "%s", row->at);
    table_add(table, STYLE_PLAIN, "%s", mean_figure(row->predicted).text);
    table_add(table, STYLE_PLAIN, "%s", mean_figure(row->measured).text);
    table_add(table, verdicts[row->verdict].style, "%s", ncu_verdict_name(row->verdict));
}

static void
print_kernel(const NcuKernel *kernel)
{
    g_autofree char *name = printable(kernel->name);
    g_autofree char *exported_name = printable(kernel->exported_name);
    g_autoptr(Table) table =
        table_new((const char *[]){ "<pc", "<op", "<at", "predicted", "ncu", "<verdict", NULL });

    printf("%s%s%s", style(STYLE_BOLD), name, style(STYLE_PLAIN));
    if (exported_name[0] != '\0' && strcmp(name, exported_name) != 0)
        printf(", exported as %s", exported_name);
    puts(": wavefronts per launch");
    if (!kernel->by_pc)
        print_wrapped(
            2, "The source has no pcs that line up with the export's, so a row sums one kind of access.");
    if (kernel->launches_differ)
        print_wrapped(
            2, "The exported launches differ, and this is their mean. To export one, add --launch-skip N "
               "--launch-count 1 to the ncu command.");
    for (unsigned i = 0; i < kernel->rows->len; i++)
        add_row(table, &g_array_index(kernel->rows, NcuRow, i));
    table_print(table, 2);
    putchar('\n');
}

static void
print_names(const char *label, const GPtrArray *names)
{
    const unsigned most_shown = 8;

    for (unsigned i = 0; i < MIN(names->len, most_shown); i++) {
        g_autofree char *name =
            g_strchomp(fitted(names->pdata[i], REPORT_COLUMNS - strlen(label) - strlen(": ")));

        printf("%s: %s\n", label, name);
    }
    if (names->len > most_shown)
        printf("%s: %s (--json lists them)\n", label, counted(names->len - most_shown, "more kernel").text);
}

static void
print_text(const NcuComparison *comparison)
{
    for (unsigned i = 0; i < comparison->kernels->len; i++)
        print_kernel(&g_array_index(comparison->kernels, NcuKernel, i));
    print_names("Only in the source", comparison->only_predicted);
    print_names("Only in the export", comparison->only_exported);
    printf("%u of %u rows match.\n", comparison->n_rows[NCU_MATCH], ncu_count_rows(comparison));
    for (NcuVerdict verdict = NCU_MISMATCH; verdict < N_NCU_VERDICTS; verdict++) {
        g_autofree char *line = g_strdup_printf("%u marked %s: %s.", comparison->n_rows[verdict],
                                                ncu_verdict_name(verdict), verdicts[verdict].meaning);

        if (comparison->n_rows[verdict] > 0)
            print_wrapped(0, line);
    }
}

int
validate_ncu(Source *source, const char *csv_path, const char *exported_kernel, bool as_json)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Input) input = input_open(csv_path, &error);
    g_autoptr(GPtrArray) tables = input != NULL ? ncu_export_read(input, &error) : NULL;
    g_autoptr(Profile) profile =
        tables != NULL ? source_profile(source, &(ProfileOptions){ .by_pc = true }, &error) : NULL;

    if (profile == NULL)
        return command_fail(error);

    g_autoptr(NcuComparison) comparison = ncu_compare(profile, tables, exported_kernel, &error);
    if (comparison == NULL)
        return command_fail(error);
    if (as_json)
        print_json(ncu_comparison_json(comparison, profile));
    else
        print_text(comparison);
    return comparison->n_rows[NCU_MISMATCH] == 0 ? EXIT_DONE : EXIT_CHECK_FAILED;
}
