#include "command/baseline_text.h"

#include "base/wording.h"

#include <string.h>

static void
print_count(FILE *file, const char *label, uint64_t before, uint64_t after, Change change)
{
    if (change == CHANGE_NEW || change == CHANGE_GONE || before == after)
        fprintf(file, "%s %s", label, grouped(MAX(before, after)).text);
    else
        fprintf(file, "%s %s -> %s", label, grouped(before).text, grouped(after).text);
}

/* `was` is the old name or place, or NULL. */
static void
print_change(FILE *file, int indent, const char *name, const char *was, const Totals *before,
             const Totals *after)
{
    Change change = change_of(before, after);
    Totals old = before != NULL ? *before : (Totals){ 0 }, new = after != NULL ? *after : (Totals){ 0 };
    g_autofree char *title = was != NULL ? g_strdup_printf("%s (was %s)", name, was) : g_strdup(name);
    g_autofree char *visible = printable(title);

    fprintf(file, "%*s%-6s  %s\n%*s", indent, "", change_name(change), visible, indent + 8, "");
    print_count(file, "cycles", old.cycles, new.cycles, change);
    print_count(file, ", wavefronts", old.wavefronts, new.wavefronts, change);
    print_count(file, ", conflicts", old.conflicts, new.conflicts, change);
    if (old.bulk_bytes > 0 || new.bulk_bytes > 0)
        print_count(file, ", bulk bytes", old.bulk_bytes, new.bulk_bytes, change);
    fputc('\n', file);
}

static void
print_kernel(FILE *file, const KernelChange *kernel)
{
    print_change(file, 2, LATEST(kernel)->name, former_name(kernel), TOTAL_OF(kernel->before),
                 TOTAL_OF(kernel->after));
    for (unsigned i = 0; i < kernel->sites->len; i++) {
        const SiteChange *site = &g_array_index(kernel->sites, SiteChange, i);
        const char *at = LATEST(site)->at;
        g_autofree char *name = g_strconcat(LATEST(site)->op, at[0] != '\0' ? " at " : "", at, NULL);

        print_change(file, 10, name, former_place(site), TOTAL_OF(site->before), TOTAL_OF(site->after));
    }
}

void
baseline_print(const Baseline *baseline, FILE *file)
{
    g_autofree char *path = printable(baseline->path);
    g_autofree char *old_arch =
        printable(baseline->before->arch != NULL ? baseline->before->arch : baseline->after->arch);
    bool changed = false;

    fprintf(file, "Against %s:\n", path);
    if (strcmp(old_arch, baseline->after->arch) != 0)
        fprintf(file, "  The baseline is for %s, and this prediction for %s.\n", old_arch,
                baseline->after->arch);
    if (baseline->after->lacks_tile_operations)
        fputs("  The baseline does not count wgmma, TMA, mbarriers or clusters, so they are not compared.\n"
              "  Write a new one to include them.\n",
              file);
    if (!baseline->before->complete)
        fputs("  The baseline is incomplete, so its totals are lower bounds.\n", file);
    for (unsigned i = 0; i < baseline->kernels->len; i++) {
        const KernelChange *kernel = &g_array_index(baseline->kernels, KernelChange, i);

        if (kernel->sites->len > 0 ||
            change_of(TOTAL_OF(kernel->before), TOTAL_OF(kernel->after)) != CHANGE_SAME) {
            print_kernel(file, kernel);
            changed = true;
        }
    }
    if (baseline->n_failed > 0)
        fprintf(file, "  %u kernel%s got worse.\n", baseline->n_failed, baseline->n_failed == 1 ? "" : "s");
    else
        fputs(changed ? "  No kernel got worse.\n" : "  No cost changed.\n", file);
}
