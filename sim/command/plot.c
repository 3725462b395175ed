#include "base/error.h"
#include "command/command.h"
#include "command/output.h"
#include "command/plot_kinds.h"
#include "command/plot_output.h"
#include "command/terminal.h"
#include "plots/tile_chart.h"

#include <string.h>

enum {
    DEFAULT_NAMED_SITES = 20,
    MAX_NAMED_SITES = 500,
    DEFAULT_TIMELINE_CYCLES = 10000,
    MAX_TIMELINE_CYCLES = 1000000,
};

typedef struct {
    const char *name;
    Chart *(*draw)(Source *source, const PlotOptions *options, GError **error); /* NULL for the page */
    const char *const *flags; /* those that it has a use for */
} Kind;

#define FLAGS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const Kind kinds[] = {
    { "banks", plot_banks, FLAGS("--keep-script", "--at", "--by", "--top") },
    { "lanes", plot_lanes, FLAGS("--keep-script", "--at", "--by", "--request") },
    { "tile", plot_tile, FLAGS("--keep-script", "--at", "--request", "--color") },
    { "fix", plot_fix, FLAGS("--keep-script", "--at", "--request", "--color") },
    { "sweep", plot_sweep, FLAGS("--keep-script", "--sweep") },
    { "timeline", plot_timeline, FLAGS("--keep-script", "--cycles") },
    { "validation", plot_validation, FLAGS("--keep-script") },
};

static const Kind page_kind = { "page", NULL, FLAGS("--at", "--by", "--no-fix") };

/* As typed. */
typedef struct {
    char *output, *kind, *by, *top, *request, *colour, *cycles;
    char **at, **sweeps;
    gboolean keep_script, no_fix;
} Flags;

static void
flags_clear(Flags *flags)
{
    char *texts[] = { flags->output,  flags->kind,   flags->by,    flags->top,
                      flags->request, flags->colour, flags->cycles };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_strfreev(flags->at);
    g_strfreev(flags->sweeps);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flags, flags_clear)

static gboolean
choose_kind(const Flags *flags, const Kind **kind, GError **error)
{
    const char *name = flags->kind != NULL ? flags->kind : flags->sweeps != NULL ? "sweep" : "banks";

    if (flags->output == NULL)
        return fail_input(error, "name the file to write with -o: a .png, .svg, .pdf or .html");
    if (plot_path_ends_in(flags->output, "html") || plot_path_ends_in(flags->output, "htm")) {
        *kind = &page_kind;
        return flags->kind == NULL ||
               fail_input(error,
                          "--kind chooses a picture (.png, .svg or .pdf); the .html page has no kinds");
    }
    for (*kind = kinds; *kind < kinds + G_N_ELEMENTS(kinds); ++*kind)
        if (g_ascii_strcasecmp((*kind)->name, name) == 0)
            return TRUE;
    return fail_input(
        error, "unknown --kind '%s'; the kinds are banks, lanes, tile, fix, sweep, timeline and validation",
        name);
}

static gboolean
check_flags_apply(const Flags *flags, const Kind *kind, GError **error)
{
    const struct {
        const char *name;
        bool given;
    } all[] = {
        { "--at", flags->at != NULL },           { "--by", flags->by != NULL },
        { "--top", flags->top != NULL },         { "--request", flags->request != NULL },
        { "--color", flags->colour != NULL },    { "--sweep", flags->sweeps != NULL },
        { "--keep-script", flags->keep_script }, { "--no-fix", flags->no_fix },
        { "--cycles", flags->cycles != NULL },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i].given && !g_strv_contains(kind->flags, all[i].name))
            return fail_input(error, "%s does not apply to %s %s", all[i].name,
                              kind == &page_kind ? "the" : "--kind", kind->name);
    if (kind->draw == plot_sweep && flags->sweeps == NULL)
        return fail_input(error, "--kind sweep needs a range, such as --sweep PAD=0..8");
    return TRUE;
}

static bool
is_word(const char *typed, const char *word)
{
    return typed != NULL && g_ascii_strcasecmp(typed, word) == 0;
}

/* "N" or "A..B". */
static gboolean
read_cycles(const char *text, PlotOptions *options, GError **error)
{
    const char *dots = text != NULL ? strstr(text, "..") : NULL;
    g_autofree char *first = dots != NULL ? g_strndup(text, dots - text) : NULL;

    options->end_cycle = DEFAULT_TIMELINE_CYCLES;
    return flag_count("--cycles", first, 0, MAX_TIMELINE_CYCLES - 1, &options->first_cycle, error) &&
           flag_count("--cycles", dots != NULL ? dots + 2 : text, options->first_cycle + 1,
                      MAX_TIMELINE_CYCLES, &options->end_cycle, error);
}

static gboolean
read_options(const Flags *flags, PlotOptions *options, GError **error)
{
    *options = (PlotOptions){
        .at = flags->at,
        .sweeps = flags->sweeps,
        .by_pc = is_word(flags->by, "pc"),
        .n_named_sites = DEFAULT_NAMED_SITES,
        .request = 1,
        .colourings = flags->colour == NULL                 ? COLOUR_BY_BANK | COLOUR_BY_CONFLICTS
                      : is_word(flags->colour, "bank")      ? COLOUR_BY_BANK
                      : is_word(flags->colour, "conflicts") ? COLOUR_BY_CONFLICTS
                                                            : 0,
        .with_fixes = !flags->no_fix,
    };
    if (flags->by != NULL && !options->by_pc && !is_word(flags->by, "line"))
        return fail_input(error, "--by takes 'line' or 'pc', not '%s'", flags->by);
    if (options->colourings == 0)
        return fail_input(error, "--color takes 'bank' or 'conflicts', not '%s'", flags->colour);
    return flag_count("--top", flags->top, 1, MAX_NAMED_SITES, &options->n_named_sites, error) &&
           flag_count("--request", flags->request, 1, G_MAXINT, &options->request, error) &&
           read_cycles(flags->cycles, options, error);
}

static gboolean
write_plot(Source *source, const Kind *kind, const Flags *flags, const PlotOptions *options, GError **error)
{
    if (kind == &page_kind) {
        g_autofree char *html = plot_page(source, options, error);

        return html != NULL && output_write(flags->output, OUTPUT_PAGE, html, strlen(html), error);
    }

    g_autoptr(Chart) chart = kind->draw(source, options, error);

    return chart != NULL && plot_write_picture(chart, flags->output, flags->keep_script, error);
}

static gboolean
plot(const SourceOptions *source_options, const Flags *flags, GError **error)
{
    const Kind *kind = NULL;
    PlotOptions options;

    if (!choose_kind(flags, &kind, error) || !check_flags_apply(flags, kind, error) ||
        !read_options(flags, &options, error) ||
        (kind != &page_kind && !plot_check_picture(flags->output, error)))
        return FALSE;

    SourceOptions to_open = *source_options;

    to_open.is_swept = flags->sweeps != NULL;

    g_autoptr(Source) source = source_open(&to_open, error);

    if (source != NULL)
        source_want_array_types(source);
    return source != NULL && write_plot(source, kind, flags, &options, error);
}

int
command_plot(int argc, char **argv)
{
    g_auto(Flags) flags = { 0 };
    const GOptionEntry entries[] = {
        { "output", 'o', 0, G_OPTION_ARG_FILENAME, &flags.output,
          "A .png, .svg or .pdf picture, or an .html page", "FILE" },
        { "kind", 0, 0, G_OPTION_ARG_FILENAME, &flags.kind,
          "banks (the default), lanes, tile, fix, sweep, timeline or validation", "KIND" },
        { "at", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.at,
          "Only these sites; lanes, tile and fix draw the worst", "SITE" },
        { "by", 0, 0, G_OPTION_ARG_FILENAME, &flags.by, "One site per instruction, not per line", "pc" },
        { "top", 0, 0, G_OPTION_ARG_FILENAME, &flags.top, "banks: give N sites a row of their own (20)",
          "N" },
        { "request", 0, 0, G_OPTION_ARG_FILENAME, &flags.request,
          "lanes, tile, fix: the site's N-th costliest (1)", "N" },
        { "color", 0, 0, G_OPTION_ARG_FILENAME, &flags.colour, "tile, fix: only by 'bank' or by 'conflicts'",
          "BY" },
        { "sweep", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.sweeps,
          "Draw a layout's cost against one or two macros", "NAME=A..B" },
        { "cycles", 0, 0, G_OPTION_ARG_FILENAME, &flags.cycles, "timeline: the cycles to draw (0..10000)",
          "[A..]B" },
        { "keep-script", 0, 0, G_OPTION_ARG_NONE, &flags.keep_script,
          "Also write FILE.gp and FILE.dat, to restyle" },
        { "no-fix", 0, 0, G_OPTION_ARG_NONE, &flags.no_fix, "Make the page without searching for fixes" },
        { NULL },
    };
    const Usage usage = {
        .operands = "SOURCE -o FILE",
        .summary = "Draws bank conflicts with gnuplot, or writes a page to explore them.",
        .example = "banksim plot traces/h100-kernels.trace -o banks.png\n"
                   "banksim plot transpose.layout --kind fix -o fix.pdf\n"
                   "banksim plot transpose.layout -o report.html",
        .entries = entries,
        .takes_source = true,
    };
    g_auto(Arguments) arguments = { 0 };
    g_autoptr(GError) error = NULL;
    gboolean done =
        command_parse(&usage, argc, argv, &arguments, &error) && plot(&arguments.source, &flags, &error);

    return done ? EXIT_DONE : command_fail(error);
}
