/* banksim validate: checks predictions against a GPU, or against what one measured earlier. */
#include "base/error.h"
#include "cli/cli.h"
#include "cli/validate_ncu.h"
#include "cli/validate_program.h"
#include "cli/validate_report.h"
#include "cli/validate_time.h"
#include "command/output.h"
#include "command/terminal.h"
#include "report/validation_json.h"

#include <string.h>

typedef struct {
    gboolean json, recorded, suite, timing_only, time;
    char *output, *max_requests, *only, *ncu, *ncu_kernel, *launches;
} Flags;

static void
flags_clear(Flags *flags)
{
    g_free(flags->output);
    g_free(flags->max_requests);
    g_free(flags->only);
    g_free(flags->ncu);
    g_free(flags->ncu_kernel);
    g_free(flags->launches);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flags, flags_clear)

/* Where the measurements come from. */
typedef enum {
    MODE_REPLAY = 1 << 0,
    MODE_SUITE = 1 << 1,
    MODE_RECORDED = 1 << 2,
    MODE_NCU = 1 << 3,
    MODE_PROGRAM = 1 << 4,
    MODE_TIME = 1 << 5,
} Mode;

static Mode
mode_of(const Flags *flags, const Arguments *arguments)
{
    if (flags->time)
        return MODE_TIME;
    if (arguments->program != NULL)
        return MODE_PROGRAM;
    if (flags->suite)
        return MODE_SUITE;
    if (flags->ncu != NULL)
        return MODE_NCU;
    return flags->recorded ? MODE_RECORDED : MODE_REPLAY;
}

static const char *
mode_name(Mode mode)
{
    switch (mode) {
    case MODE_SUITE:
        return "--suite";
    case MODE_RECORDED:
        return "--recorded";
    case MODE_NCU:
        return "--ncu";
    case MODE_PROGRAM:
        return "-- PROGRAM";
    case MODE_TIME:
        return "--time";
    default:
        return "replaying a SOURCE";
    }
}

/* A flag that would be ignored is refused. */
static gboolean
check_flags(const Flags *flags, const Arguments *arguments, Mode mode, GError **error)
{
    const SourceOptions *source = &arguments->source;
    const unsigned with_source = MODE_REPLAY | MODE_RECORDED | MODE_NCU;
    const struct {
        const char *name;
        bool given;
        unsigned modes;
    } uses[] = {
        { "a SOURCE", source->path != NULL || source->text != NULL, with_source },
        { "-D", source->defines != NULL, with_source },
        { "--grid", source->grid.x != 0, with_source },
        { "--block", source->block.x != 0, with_source },
        { "--cluster", source->cluster.x != 0, with_source },
        { "--smem", source->dynamic_shared_bytes != 0, with_source },
        { "--args", source->arguments != NULL, with_source },
        { "--kernel", source->kernel != NULL, ~MODE_SUITE },
        { "--suite", flags->suite, MODE_SUITE },
        { "--ncu", flags->ncu != NULL, MODE_NCU },
        { "--ncu-kernel", flags->ncu_kernel != NULL, MODE_NCU },
        { "--launches", flags->launches != NULL, MODE_PROGRAM | MODE_TIME },
        { "--recorded", flags->recorded, MODE_RECORDED },
        { "-o", flags->output != NULL, MODE_REPLAY | MODE_SUITE | MODE_TIME },
        { "--timing-only", flags->timing_only, MODE_REPLAY | MODE_SUITE },
        { "--max-requests", flags->max_requests != NULL, MODE_REPLAY | MODE_SUITE },
        { "--only", flags->only != NULL, MODE_SUITE },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(uses); i++)
        if (uses[i].given && (uses[i].modes & mode) == 0)
            return fail_input(error, "%s does not go with %s", uses[i].name, mode_name(mode));
    if (mode == MODE_TIME && arguments->program == NULL)
        return fail_input(error, "--time needs a program to run: banksim validate --time -- ./app");
    if (flags->output != NULL && strcmp(flags->output, "-") == 0)
        return fail_input(error, "-o needs a file's name, since the report goes to standard output");
    return TRUE;
}

static int
report(const Validation *validation, const GpuRun *run, const Flags *flags)
{
    if (flags->json)
        print_json(validation_json(validation, run));
    else
        validation_print_text(validation, run);
    return validation_count(validation, VERDICT_MISMATCH) > 0 ? EXIT_CHECK_FAILED : EXIT_DONE;
}

static int
validate_recorded(Source *source, const Flags *flags)
{
    g_autoptr(Validation) validation = validation_new();
    g_autoptr(GError) error = NULL;

    if (!source_read(source, &validation->sink, &error))
        return command_fail(error);
    if (validation->requests->len == 0 && validation->launches->len == 0) {
        (void) fail_input(
            &error,
            "%s records no wavefronts=, conflicts= or cycles= to check; on a machine with a GPU, "
            "banksim validate SOURCE -o FILE.trace saves them",
            source_name(source));
        return command_fail(error);
    }
    return report(validation, NULL, flags);
}

/* `source` is NULL for the suite. */
static GpuRun *
run_on_gpu(Source *source, const Flags *flags, uint64_t seed, GError **error)
{
    uint64_t max_requests = 0;
    g_autoptr(Output) output = NULL;

    if (!flag_count("--max-requests", flags->max_requests, 1, MAX_RUN_REQUESTS, &max_requests, error))
        return NULL;
    /* A bad path should fail before the GPU has worked for a minute. */
    if (flags->output != NULL)
        output = output_open_trace(flags->output, error);
    if (flags->output != NULL && output == NULL)
        return NULL;

    GpuRunOptions options = { max_requests, seed, flags->timing_only, flags->only, progress_show };
    g_autoptr(GpuRun) run =
        source != NULL ? gpu_run_of_source(source, &options, error) : gpu_run_of_suite(&options, error);
    if (run != NULL && output != NULL &&
        (!gpu_run_save(run, output_file(output), output_trace_format(flags->output), error) ||
         !output_commit(output, error)))
        return NULL;
    return g_steal_pointer(&run);
}

static int
validate_on_gpu(Source *source, const Flags *flags, uint64_t seed)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GpuRun) run = run_on_gpu(source, flags, seed, &error);
    g_autoptr(Validation) validation = validation_new();

    if (run == NULL || !gpu_run_play(run, &validation->sink, &error))
        return command_fail(error);
    return report(validation, run, flags);
}

static int
run_program(const Flags *flags, const Arguments *arguments)
{
    CaptureOptions options = {
        .program = arguments->program,
        .kernel = arguments->source.kernel,
        .sample_blocks = MIN(arguments->source.sample_blocks, UINT32_MAX),
        .process.spare_standard_output = flags->json,
    };
    g_autoptr(GError) error = NULL;

    if (!capture_parse_launches(flags->launches, &options, &error))
        return command_fail(error);
    return flags->time ? validate_time(&options, flags->json, flags->output)
                       : validate_program(&options, arguments->source.arch, flags->json);
}

static int
dispatch(const Flags *flags, Arguments *arguments)
{
    g_autoptr(GError) error = NULL;
    Mode mode = mode_of(flags, arguments);

    if (!check_flags(flags, arguments, mode, &error))
        return command_fail(error);
    if (mode == MODE_TIME || mode == MODE_PROGRAM)
        return run_program(flags, arguments);
    if (mode == MODE_SUITE)
        return validate_on_gpu(NULL, flags, arguments->source.seed);

    arguments->source.read_once = mode != MODE_NCU;
    g_autoptr(Source) source = source_open(&arguments->source, &error);
    if (source == NULL)
        return command_fail(error);
    if (mode == MODE_NCU)
        return validate_ncu(source, flags->ncu, flags->ncu_kernel, flags->json);
    if (mode == MODE_RECORDED)
        return validate_recorded(source, flags);
    return validate_on_gpu(source, flags, arguments->source.seed);
}

int
command_validate(int argc, char **argv)
{
    g_auto(Flags) flags = { 0 };
    const GOptionEntry entries[] = {
        { "json", 0, 0, G_OPTION_ARG_NONE, &flags.json, "Print JSON", NULL },
        { "recorded", 0, 0, G_OPTION_ARG_NONE, &flags.recorded,
          "Check the measurements in a trace; needs no GPU", NULL },
        { "suite", 0, 0, G_OPTION_ARG_NONE, &flags.suite, "Check this GPU on requests of every kind", NULL },
        { "only", 0, 0, G_OPTION_ARG_FILENAME, &flags.only,
          "Keep the suite to instructions that begin so, or have such a .MODIFIER", "MNEMONIC,..." },
        { "output", 'o', 0, G_OPTION_ARG_FILENAME, &flags.output,
          "Save the measurements as a trace; with --time, a picture", "FILE" },
        { "max-requests", 0, 0, G_OPTION_ARG_FILENAME, &flags.max_requests,
          "Replay at most this many (default 2000; 12000 for --suite)", "N" },
        { "timing-only", 0, 0, G_OPTION_ARG_NONE, &flags.timing_only,
          "Check cycles alone, with no counters or CUPTI", NULL },
        { "ncu", 0, 0, G_OPTION_ARG_FILENAME, &flags.ncu,
          "Compare with an Nsight Compute source-page export; needs no GPU", "FILE.csv" },
        { "ncu-kernel", 0, 0, G_OPTION_ARG_FILENAME, &flags.ncu_kernel,
          "The kernel of that export, if not named as the source's", "NAME" },
        { "time", 0, 0, G_OPTION_ARG_NONE, &flags.time,
          "Compare a program's kernel times with the predicted ones", NULL },
        { "launches", 0, 0, G_OPTION_ARG_FILENAME, &flags.launches, LAUNCHES_HELP, "A..B" },
        { NULL },
    };
    const Usage usage = {
        .operands = "SOURCE | --suite | -- PROGRAM ARGS...",
        .summary =
            "Print predicted against measured: for each distinct request of a source, replayed on this "
            "machine's GPU, or for each kernel of a program.",
        .example = "banksim validate transpose.layout -o measured.trace\n"
                   "banksim validate measured.trace --recorded\n"
                   "banksim validate --suite\n"
                   "banksim validate -- ./app\n"
                   "banksim validate --time -- ./app",
        .entries = entries,
        .takes_source = true,
        .takes_program = true,
    };
    g_auto(Arguments) arguments = { 0 };
    g_autoptr(GError) error = NULL;

    return command_parse(&usage, argc, argv, &arguments, &error) ? dispatch(&flags, &arguments)
                                                                 : command_fail(error);
}
