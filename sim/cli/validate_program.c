#include "cli/validate_program.h"

#include "base/error.h"
#include "command/terminal.h"
#include "report/validation_json.h"

#include <stdio.h>

static const Style verdict_styles[] = {
    [COUNTS_EQUAL] = STYLE_GOOD,           [COUNTS_OTHER_TRAFFIC] = STYLE_GOOD,
    [COUNTS_ESTIMATE_OFF] = STYLE_WARNING, [COUNTS_MISMATCH] = STYLE_BAD,
    [COUNTS_NOT_MEASURED] = STYLE_WARNING,
};

static char *
explanation(const KernelCounts *kernel)
{
    uint64_t conflicts = counts_sum(kernel->predicted.conflicts);
    Figure measured = grouped(counts_sum(kernel->counted.conflicts));

    switch (kernel->verdict) {
    case COUNTS_EQUAL:
    case COUNTS_OTHER_TRAFFIC:
        if (counts_other_traffic(kernel) == 0)
            return conflicts > 0
                       ? g_strdup_printf("All %s counted conflicts are true conflicts.", measured.text)
                       : g_strdup("No conflicts, predicted or counted.");
        return g_strdup_printf("Of %s counted conflicts, %s are true conflicts and %s are other traffic: "
                               "wavefronts that the L1's other work made it repeat, whatever the layout.",
                               measured.text, conflicts > 0 ? grouped(conflicts).text : "none",
                               grouped(counts_other_traffic(kernel)).text);
    case COUNTS_ESTIMATE_OFF:
        return g_strdup(kernel->complete
                            ? "The prediction is an estimate, or depends on timing."
                            : "The kernel has traffic that is not modelled; `predict` lists it.");
    case COUNTS_MISMATCH:
        return g_strdup("Other traffic cannot explain this. Either the two runs had different data, or the "
                        "model is wrong here.");
    default:
        return g_strdup(
            "Counters are read for one process at a time, and only for launches outside graphs that "
            "recur in the second run.");
    }
}

static void
print_rows(const KernelCounts *kernel)
{
    for (unsigned i = 0; i < N_COUNTED; i++) {
        bool measured = kernel->n_counted > 0;

        if (kernel->predicted.wavefronts[i] > 0 || kernel->counted.wavefronts[i] > 0)
            printf("  %-8s %18s %18s %18s %18s\n", counted_name(i),
                   grouped(kernel->predicted.wavefronts[i]).text,
                   measured ? grouped(kernel->counted.wavefronts[i]).text : "-",
                   grouped(kernel->predicted.conflicts[i]).text,
                   measured ? grouped(kernel->counted.conflicts[i]).text : "-");
    }
    if (kernel->copy_wavefronts > 0)
        printf("  %-8s %18s %18s\n", "cp.async", grouped(kernel->copy_wavefronts).text, "no counter");
}

static void
print_kernel(const KernelCounts *kernel)
{
    g_autofree char *name = fitted(kernel->launch->name, 60);
    g_autofree char *words = explanation(kernel);

    printf("\n%s%s%s, ", style(STYLE_BOLD), g_strchomp(name), style(STYLE_PLAIN));
    if (kernel->n_counted > 0 && kernel->n_counted < kernel->n_launches)
        printf("%s of ", grouped(kernel->n_counted).text);
    printf("%s launch%s: %s%s%s\n", grouped(kernel->n_launches).text, kernel->n_launches == 1 ? "" : "es",
           style(verdict_styles[kernel->verdict]), counts_verdict_name(kernel->verdict), style(STYLE_PLAIN));
    print_rows(kernel);
    print_wrapped(2, words);
    if (kernel->verdict == COUNTS_OTHER_TRAFFIC && counts_global_atomics(kernel) > 0)
        printf("  The counter also took in %s that landed in global memory or in another block.\n",
               counted(counts_global_atomics(kernel), "generic atomic").text);
    if (kernel->verdict == COUNTS_OTHER_TRAFFIC && counts_repeats_beside_wgmma(kernel) > 0)
        printf("  Beside wgmma, the counters also took in %s with no conflict.\n",
               counted(counts_repeats_beside_wgmma(kernel), "more wavefront").text);
}

static void
print_report(const Capture *capture, const GArray *kernels)
{
    g_autofree char *device = printable(capture->device_name != NULL ? capture->device_name : "the GPU");

    printf("Predicted against the counters of %s\n\n", device);
    printf("  %-8s %37s %37s\n", "", "wavefronts", "conflicts");
    printf("  %-8s %18s %18s %18s %18s\n", "", "predicted", "measured", "predicted", "measured");
    for (guint i = 0; i < kernels->len; i++)
        print_kernel(&g_array_index(kernels, KernelCounts, i));

    printf("\n%s", counted(kernels->len, "kernel").text);
    const char *separator = ": ";
    for (CountsVerdict verdict = 0; verdict < G_N_ELEMENTS(verdict_styles); verdict++) {
        if (counts_with_verdict(kernels, verdict) > 0) {
            printf("%s%s %s", separator, grouped(counts_with_verdict(kernels, verdict)).text,
                   counts_verdict_name(verdict));
            separator = ", ";
        }
    }
    putchar('\n');
}

int
validate_program(CaptureOptions *options, const Arch *arch, bool as_json)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Capture) capture = capture_for_command(options, &error);
    g_autoptr(GArray) kernels = capture != NULL ? capture_measure_counts(capture, arch, &error) : NULL;

    if (kernels == NULL)
        return command_fail(error);
    if (as_json)
        print_json(capture_counts_json(capture, kernels));
    else
        print_report(capture, kernels);
    if (counts_with_verdict(kernels, COUNTS_NOT_MEASURED) == kernels->len) {
        (void) fail_input(&error, "no launch that uses shared memory was measured");
        return command_fail(error);
    }
    return counts_with_verdict(kernels, COUNTS_MISMATCH) > 0 ? EXIT_CHECK_FAILED : EXIT_DONE;
}
