#include "cli/capture.h"

#include "base/error.h"
#include "cli/signals.h"
#include "command/output.h"
#include "command/terminal.h"

#include <string.h>

Capture *
capture_for_command(CaptureOptions *options, GError **error)
{
    options->process.running_pid = divert_signals();

    Capture *capture = capture_run(options, error);
    restore_signals();
    for (guint i = 0; capture != NULL && i < capture->gaps->len; i++) {
        g_autofree char *gap = printable(capture->gaps->pdata[i]);

        fprintf(stderr, "banksim: not captured: %s\n", gap);
    }
    return capture;
}

gboolean
capture_parse_launches(const char *text, CaptureOptions *options, GError **error)
{
    if (text == NULL)
        return TRUE;

    const char *dots = strstr(text, "..");
    g_autofree char *first = g_strndup(text, dots != NULL ? (size_t) (dots - text) : strlen(text));
    const char *last = dots == NULL ? text : dots[2] != '\0' ? dots + 2 : NULL;

    return (flag_count("", first, 1, INT64_MAX, &options->first_launch, NULL) &&
            flag_count("", last, options->first_launch, INT64_MAX, &options->last_launch, NULL)) ||
           fail_input(error, "--launches takes N, A..B or A.., counted from 1, not '%s'", text);
}

static void
print_summary(const Capture *capture, const char *path)
{
    uint64_t n_written = 0, n_unfinished = 0;
    g_autofree char *name = printable(g_str_equal(path, "-") ? "standard output" : path);

    for (guint i = 0; i < capture->launches->len; i++) {
        const CapturedLaunch *launch = capture->launches->pdata[i];

        n_written += launch->finished && launch->uses_shared_pipe;
        n_unfinished += !launch->finished;
    }
    fprintf(stderr, "banksim: wrote %s launch%s to %s", grouped(n_written).text, n_written == 1 ? "" : "es",
            name);
    if (capture->launches->len > n_written + n_unfinished)
        fprintf(stderr, "; %s more used no shared memory",
                grouped(capture->launches->len - n_written - n_unfinished).text);
    if (n_unfinished > 0)
        fprintf(stderr, "; %s did not finish", grouped(n_unfinished).text);
    fputc('\n', stderr);
}

static gboolean
write_capture(Capture *capture, Output *output, TraceFormat format, GError **error)
{
    g_autoptr(TraceWriter) writer = trace_writer_new(format, output_file(output));
    g_autoptr(Stream) stream = stream_new(&writer->sink, NULL);

    stream_set_progress(stream, progress_show, NULL);
    return capture_read(capture, stream, error) && stream_finish(stream, error) &&
           writer->finish(writer, error) && output_commit(output, error);
}

/* The output is opened first, so that a bad path is found before a long run and not after it. */
static gboolean
capture_to_file(CaptureOptions *options, const char *path, int *exit_status, GError **error)
{
    if (options->program == NULL)
        return fail_input(error, "name the program after --, as in: banksim capture -o run.bst -- ./app");
    if (path == NULL)
        return fail_input(error, "name the output with -o FILE.bst, or -o FILE.trace for text");
    options->process.spare_standard_output = g_str_equal(path, "-");

    g_autoptr(Output) output = output_open_trace(path, error);
    g_autoptr(Capture) capture = output != NULL ? capture_for_command(options, error) : NULL;

    if (capture == NULL || !write_capture(capture, output, output_trace_format(path), error))
        return FALSE;
    progress_clear();
    print_summary(capture, path);
    *exit_status = capture->exit_status;
    return TRUE;
}

int
command_capture(int argc, char **argv)
{
    g_autofree char *path = NULL, *kernel = NULL, *launches = NULL, *sample = NULL;
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        { "output", 'o', 0, text, &path, "A .bst is binary, any other name text; - prints", "FILE" },
        { "kernel", 0, 0, text, &kernel, "Only kernels with this in their name", "REGEX" },
        { "launches", 0, 0, text, &launches, LAUNCHES_HELP, "A..B" },
        { "sample-blocks", 0, 0, text, &sample, "Trace about N blocks of each launch, for an estimate", "N" },
        { NULL },
    };
    const Usage usage = {
        .operands = "-o FILE.bst -- PROGRAM ARGS...",
        .summary = "Runs any CUDA program on the GPU, unchanged, and traces its shared-memory requests.\n"
                   "The program's output and exit status pass through.",
        .example = "banksim capture -o run.bst -- ./app\n"
                   "banksim capture -o run.bst --kernel flash --launches 3..4 -- python train.py",
        .entries = entries,
        .takes_program = true,
    };
    g_auto(Arguments) arguments = { 0 };
    g_autoptr(GError) error = NULL;
    CaptureOptions options = { 0 };
    uint64_t sample_blocks = 0;
    int exit_status;

    if (!command_parse(&usage, argc, argv, &arguments, &error) ||
        !capture_parse_launches(launches, &options, &error) ||
        !flag_count("--sample-blocks", sample, 1, UINT32_MAX, &sample_blocks, &error))
        return command_fail(error);
    options.program = arguments.program;
    options.kernel = kernel;
    options.sample_blocks = sample_blocks;
    return capture_to_file(&options, path, &exit_status, &error) ? exit_status : command_fail(error);
}
