#include "base/error.h"
#include "cli/cli.h"
#include "command/output.h"

static gboolean
write_trace(SourceOptions *options, const char *path, GError **error)
{
    if (path == NULL)
        return fail_input(error, "name the output with -o FILE.trace, -o FILE.bst, or -o - to print it");
    options->read_once = true;

    g_autoptr(Source) source = source_open(options, error);
    g_autoptr(Output) output = source != NULL ? output_open_trace(path, error) : NULL;

    if (output == NULL)
        return FALSE;
    g_autoptr(TraceWriter) writer = trace_writer_new(output_trace_format(path), output_file(output));

    return source_read(source, &writer->sink, error) && writer->finish(writer, error) &&
           output_commit(output, error);
}

int
command_trace(int argc, char **argv)
{
    g_autofree char *path = NULL;
    const GOptionEntry entries[] = {
        { "output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "A .bst is binary and a .trace text; - prints",
          "FILE" },
        { NULL },
    };
    const Usage usage = {
        .operands = "SOURCE -o FILE",
        .summary = "Writes any source as a text trace or a binary one.",
        .example = "banksim trace run.trace -o run.bst\nbanksim trace tile.layout -o -",
        .entries = entries,
        .takes_source = true,
    };
    g_auto(Arguments) arguments = { 0 };
    g_autoptr(GError) error = NULL;

    if (!command_parse(&usage, argc, argv, &arguments, &error) ||
        !write_trace(&arguments.source, path, &error))
        return command_fail(error);
    return EXIT_DONE;
}
