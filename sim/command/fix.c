#include "command/fix.h"

#include "base/error.h"
#include "command/command.h"
#include "command/terminal.h"
#include "report/fix_json.h"

typedef struct {
    char **at;
    char *output_path, *top;
    gboolean json, all, no_descriptor, unpad;
} Flags;

static void
flags_clear(Flags *flags)
{
    g_strfreev(flags->at);
    g_free(flags->output_path);
    g_free(flags->top);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flags, flags_clear)

static gboolean
fix(Source *source, const Flags *flags, GError **error)
{
    const char *path = flags->output_path;
    bool writes_to_stdout = g_strcmp0(path, "-") == 0;
    uint64_t max_fixes = 0;

    if (!flag_count("--top", flags->top, 1, G_MAXINT, &max_fixes, error))
        return FALSE;
    if (writes_to_stdout && flags->json)
        return fail_input(error, "--json and -o - both need standard output");
    if (path != NULL && !fix_check_output(source, path, error))
        return FALSE;

    g_autoptr(FixReport) report =
        fix_search(source, &(FixOptions){ flags->at, max_fixes, flags->no_descriptor, flags->unpad }, error);

    if (report == NULL || (path != NULL && !fix_write_output(source, report, path, error)))
        return FALSE;
    if (wants_json(flags->json))
        print_json(fix_json(report, source_options(source)->gpu));
    if (!flags->json && !writes_to_stdout)
        fix_print_text(source, report, flags->all);
    return TRUE;
}

int
command_fix(int argc, char **argv)
{
    g_auto(Flags) flags = { 0 };
    const GOptionEntry entries[] = {
        { "at", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.at,
          "Fix only the array or tile that this site touches", "SITE" },
        { "output", 'o', 0, G_OPTION_ARG_FILENAME, &flags.output_path,
          "Write the layout, or a .trace or .bst, with the best fixes", "FILE" },
        { "json", 0, 0, G_OPTION_ARG_NONE, &flags.json, "Print JSON", NULL },
        { "top", 0, 0, G_OPTION_ARG_FILENAME, &flags.top,
          "Show up to this many fixes for an array (default 3)", "N" },
        { "all", 0, 0, G_OPTION_ARG_NONE, &flags.all, "List every kernel and array, not only the costliest",
          NULL },
        { "no-descriptor", 0, 0, G_OPTION_ARG_NONE, &flags.no_descriptor,
          "Neither wgmma nor TMA touches these arrays, so any layout will do", NULL },
        { "unpad", 0, 0, G_OPTION_ARG_NONE, &flags.unpad,
          "Also give back padding that a swizzle makes needless", NULL },
        { NULL },
    };
    const Usage usage = {
        .operands = "SOURCE",
        .summary = "Searches for a better layout of each array, and prints the best as code to paste.",
        .example = "banksim fix transpose.layout -o fixed.layout\n"
                   "banksim fix run.bst --array 'half a[128][64]@1024' --gpu h100",
        .entries = entries,
        .takes_source = true,
    };
    g_auto(Arguments) arguments = { 0 };
    g_autoptr(GError) error = NULL;

    if (!command_parse(&usage, argc, argv, &arguments, &error))
        return command_fail(error);

    g_autoptr(Source) source = source_open(&arguments.source, &error);

    return source != NULL && fix(source, &flags, &error) ? EXIT_DONE : command_fail(error);
}
