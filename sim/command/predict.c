#include "base/error.h"
#include "command/baseline_text.h"
#include "command/command.h"
#include "command/report_table.h"
#include "command/sweep.h"
#include "command/terminal.h"
#include "command/warnings.h"
#include "report/csv.h"
#include "report/profile_json.h"
#include "source/more_seeds.h"
#include "timing/time_report.h"

typedef struct {
    gboolean json, csv, warnings, all, allow_incomplete;
    char *by, *max_conflicts_text, *max_lost_cycles_text, *baseline_path;
    char **sweeps;
    bool by_pc;
    uint64_t max_conflicts, max_lost_cycles;
} Flags;

static void
flags_clear(Flags *flags)
{
    g_free(flags->by);
    g_free(flags->max_conflicts_text);
    g_free(flags->max_lost_cycles_text);
    g_free(flags->baseline_path);
    g_strfreev(flags->sweeps);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flags, flags_clear)

static gboolean
check_flags(Flags *flags, GError **error)
{
    flags->by_pc = flags->by != NULL && g_ascii_strcasecmp(flags->by, "pc") == 0;
    if (flags->by != NULL && !flags->by_pc && g_ascii_strcasecmp(flags->by, "line") != 0)
        return fail_input(error, "--by takes line or pc, not '%s'", flags->by);
    if (flags->json + flags->csv + flags->warnings > 1)
        return fail_input(error, "choose one of --json, --csv and --warnings");
    if (flags->sweeps != NULL && (flags->csv || flags->warnings || flags->baseline_path != NULL ||
                                  flags->max_lost_cycles_text != NULL))
        return fail_input(error,
                          "--sweep does not go with --csv, --warnings, --baseline or --max-lost-cycles");
    return flag_count("--max-conflicts", flags->max_conflicts_text, 0, INT64_MAX, &flags->max_conflicts,
                      error) &&
           flag_count("--max-lost-cycles", flags->max_lost_cycles_text, 0, INT64_MAX, &flags->max_lost_cycles,
                      error);
}

static bool
is_gate(const Flags *flags)
{
    return flags->max_conflicts_text != NULL || flags->max_lost_cycles_text != NULL ||
           flags->baseline_path != NULL;
}

static int
check_gate(const Flags *flags, const Totals *total, uint64_t lost_cycles, bool complete)
{
    fflush(caller()->out);
    if (flags->max_conflicts_text != NULL && total->conflicts > flags->max_conflicts) {
        fprintf(caller()->err, "banksim: %s, over the limit of %s\n",
                counted(total->conflicts, "conflict").text, grouped(flags->max_conflicts).text);
        return EXIT_CHECK_FAILED;
    }
    if (flags->max_lost_cycles_text != NULL && lost_cycles > flags->max_lost_cycles) {
        fprintf(caller()->err, "banksim: %s lost to conflicts, over the limit of %s\n",
                counted(lost_cycles, "cycle").text, grouped(flags->max_lost_cycles).text);
        return EXIT_CHECK_FAILED;
    }
    if (is_gate(flags) && !complete && !flags->allow_incomplete) {
        fputs("banksim: the prediction is incomplete, so the check fails; --allow-incomplete accepts that\n",
              caller()->err);
        return EXIT_CHECK_FAILED;
    }
    return EXIT_DONE;
}

static void
print_gaps_aside(const Profile *profile)
{
    g_auto(GStrv) gaps = describe_gaps(profile);

    for (char **gap = gaps; *gap != NULL; gap++) {
        g_autofree char *shown = printable(*gap);

        fprintf(caller()->err, "banksim: incomplete: %s\n", shown);
    }
}

static void
print_profile(Source *source, Profile *profile, const Flags *flags, const Baseline *baseline)
{
    g_autoptr(GHashTable) times = profile_times(source, profile, NULL);
    const ReportOptions options = {
        .source_name = source_name(source),
        .layout_text = source_text(source),
        .gpu = source_options(source)->gpu,
        .times = times,
        .by_pc = flags->by_pc,
        .is_filtered = source_options(source)->kernel != NULL,
        .show_all = flags->all,
    };

    if (wants_json(flags->json))
        print_json(profile_json(profile, options.gpu, times, flags->by_pc, baseline));
    if (flags->json)
        return;
    if (flags->csv) {
        g_autofree char *csv = profile_csv(profile, times, flags->by_pc);

        print("%s", csv);
        print_gaps_aside(profile);
    } else if (flags->warnings) {
        warnings_print(profile, options.source_name);
    } else {
        report_print_table(profile, &options);
    }
    if (baseline != NULL)
        baseline_print(baseline, flags->csv || flags->warnings ? caller()->err : caller()->out);
}

static void
add_lost_cycles(const KernelProfile *kernel, const SiteProfile *site, const Request *request, void *sum)
{
    *(uint64_t *) sum += request->count * cycles_lost(kernel->launch->arch, &site->site->op, &request->lanes);
}

static int
predict(Source *source, const Flags *flags)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Baseline) baseline = NULL;
    uint64_t lost_cycles = 0;
    const ProfileOptions options = {
        .by_pc = flags->by_pc,
        .by_caller = true,
        .with_worst = source_options(source)->run || source_compiled_kernel(source) != NULL,
        .with_global = wants_json(flags->json) || source_options(source)->gpu != NULL,
        .observe = flags->max_lost_cycles_text != NULL ? add_lost_cycles : NULL,
        .observe_data = &lost_cycles,
    };
    SweepPoint best;

    if (flags->sweeps != NULL)
        return sweep_print(source, flags->sweeps, flags->json, &best, &error)
                   ? check_gate(flags, &best.total, 0, best.complete)
                   : command_fail(error);
    if (flags->baseline_path != NULL && (baseline = baseline_open(flags->baseline_path, &error)) == NULL)
        return command_fail(error);

    g_autoptr(Profile) profile = source_profile(source, &options, &error);

    if (profile == NULL)
        return command_fail(error);
    /* A failed program leaves an empty trace, which must not pass for a clean one. */
    if (profile->kernels->len == 0) {
        fprintf(caller()->err, "banksim: %s is empty: it has no kernel and no request\n",
                source_name(source));
        if (is_gate(flags))
            return EXIT_BAD_INPUT;
    }
    average_over_more_seeds(source, profile);
    bool got_worse = baseline != NULL && !baseline_compare(baseline, profile);

    print_profile(source, profile, flags, baseline);

    int status = check_gate(flags, &profile->total, lost_cycles, profile->complete);

    return got_worse ? EXIT_CHECK_FAILED : status;
}

int
command_predict(int argc, char **argv)
{
    g_auto(Flags) flags = { 0 };
    const GOptionEntry entries[] = {
        { "json", 0, 0, G_OPTION_ARG_NONE, &flags.json, "Print JSON", NULL },
        { "csv", 0, 0, G_OPTION_ARG_NONE, &flags.csv, "Print one CSV row for each site", NULL },
        { "warnings", 0, 0, G_OPTION_ARG_NONE, &flags.warnings, "Print findings as file:line: warning: ...",
          NULL },
        { "all", 0, 0, G_OPTION_ARG_NONE, &flags.all, "List every kernel and site, not only the costliest",
          NULL },
        { "by", 0, 0, G_OPTION_ARG_FILENAME, &flags.by, "A row for each line (default) or each instruction",
          "line|pc" },
        { "max-conflicts", 0, 0, G_OPTION_ARG_FILENAME, &flags.max_conflicts_text, "Exit 1 if there are more",
          "N" },
        { "max-lost-cycles", 0, 0, G_OPTION_ARG_FILENAME, &flags.max_lost_cycles_text,
          "Exit 1 if conflicts cost more cycles of the pipe", "N" },
        { "baseline", 0, 0, G_OPTION_ARG_FILENAME, &flags.baseline_path,
          "Exit 1 if a kernel is worse than in this report", "OLD.json" },
        { "allow-incomplete", 0, 0, G_OPTION_ARG_NONE, &flags.allow_incomplete,
          "Let a check pass when some traffic is not counted", NULL },
        { "sweep", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.sweeps,
          "Try each value of a macro (once or twice)", "NAME=A..B" },
        { NULL },
    };
    const Usage usage = {
        .operands = "SOURCE",
        .summary = "Counts wavefronts and conflicts: totals, then sites ranked by conflicts. With --gpu it "
                   "also\npredicts a compiled kernel's time, with its conflicts and without, and ranks by "
                   "time lost.",
        .example =
            "banksim predict -e '__shared__ float tile[32][32]; load(tile[lane][0]);'\n"
            "banksim predict run.bst --json --max-conflicts 0\n"
            "banksim predict gemm.cu --kernel sgemm --grid 16,16 --block 256 --args _,_,_,2048 --gpu h100",
        .entries = entries,
        .takes_source = true,
    };
    g_auto(Arguments) arguments = { .source.read_once = true };
    g_autoptr(GError) error = NULL;

    if (!command_parse(&usage, argc, argv, &arguments, &error) || !check_flags(&flags, &error))
        return command_fail(error);
    arguments.source.is_swept = flags.sweeps != NULL;

    g_autoptr(Source) source = source_open(&arguments.source, &error);

    return source != NULL ? predict(source, &flags) : command_fail(error);
}
