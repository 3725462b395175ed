#include "cli/cli.h"

#include "cli/terminal.h"
#include "model/error.h"
#include "trace/text_words.h"

#include <stdio.h>
#include <string.h>

/* The source's flags as typed. */
typedef struct {
    char *text, *arch, *gpu, *kernel, *grid, *block, *smem, *arguments, *seed, *sample_blocks, *max_steps;
    char **defines, **arrays, **include_dirs, **compiler_flags;
} SourceFlags;

struct ArgumentStore {
    SourceFlags flags;
    char **operands;
};

static GOptionGroup *
source_group(SourceFlags *flags)
{
    const GOptionArg one = G_OPTION_ARG_FILENAME, many = G_OPTION_ARG_FILENAME_ARRAY;
    const GOptionEntry entries[] = {
        { "expression", 'e', 0, one, &flags->text, "A layout, in place of a file", "TEXT" },
        { "arch", 0, 0, one, &flags->arch, "Architecture (default: the source's own, else sm_90)", "sm_XX" },
        { "gpu", 0, 0, one, &flags->gpu, "A GPU, which also gives SMs and clock: h100, a100, ...", "NAME" },
        { "define", 'D', 0, many, &flags->defines, "Set a macro of a layout or a .cu file", "NAME=VALUE" },
        { "array", 0, 0, many, &flags->arrays, "Name an array: 'half a[128][64]@1024'", "ARRAY" },
        { "kernel", 0, 0, one, &flags->kernel, "The kernel to run, or to keep of a trace", "NAME" },
        { "grid", 0, 0, one, &flags->grid, "Blocks of the launch", "X[,Y,Z]" },
        { "block", 0, 0, one, &flags->block, "Threads per block", "X[,Y,Z]" },
        { "smem", 0, 0, one, &flags->smem, "Dynamic shared memory per block", "BYTES" },
        { "args", 0, 0, one, &flags->arguments, "Kernel arguments: a number, _, ?, @FILE or =FILE each",
          "A,B,..." },
        { "include", 'I', 0, many, &flags->include_dirs, "Where nvcc looks for headers", "DIR" },
        { "nvcc-flag", 0, 0, many, &flags->compiler_flags, "One more flag for nvcc", "FLAG" },
        { "sample-blocks", 0, 0, one, &flags->sample_blocks, "Run only N blocks, for an estimate", "N" },
        { "max-steps", 0, 0, one, &flags->max_steps,
          "Instructions that a block may run before it counts as endless", "N" },
        { "seed", 0, 0, one, &flags->seed, "Seed of random indices and samples (default: 0)", "N" },
        { NULL },
    };
    GOptionGroup *group = g_option_group_new("source", "Source options:", "", NULL, NULL);

    g_option_group_add_entries(group, entries);
    return group;
}

gboolean
cli_count(const char *flag, const char *text, uint64_t least, uint64_t most, uint64_t *count, GError **error)
{
    if (text == NULL || (parse_number(text, text + strlen(text), count) && *count >= least && *count <= most))
        return TRUE;
    if (most >= INT64_MAX)
        return fail_input(error, "%s takes a whole number of at least %s, not '%s'", flag,
                          grouped(least).text, text);
    return fail_input(error, "%s takes a whole number from %s to %s, not '%s'", flag, grouped(least).text,
                      grouped(most).text, text);
}

static gboolean
read_size(const char *flag, const char *text, Dim3 *size, GError **error)
{
    if (text == NULL || dim3_parse(text, size, error))
        return TRUE;
    g_prefix_error(error, "%s: ", flag);
    return FALSE;
}

static gboolean
read_source_flags(const SourceFlags *flags, SourceOptions *source, GError **error)
{
    uint64_t smem = 0;

    source->text = flags->text;
    source->defines = flags->defines;
    source->arrays = flags->arrays;
    source->kernel = flags->kernel;
    source->arguments = flags->arguments;
    source->include_dirs = flags->include_dirs;
    source->compiler_flags = flags->compiler_flags;
    source->progress = progress_show;
    if ((flags->arch != NULL && (source->arch = arch_find(flags->arch, error)) == NULL) ||
        (flags->gpu != NULL && (source->gpu = gpu_find(flags->gpu, error)) == NULL) ||
        !read_size("--grid", flags->grid, &source->grid, error) ||
        !read_size("--block", flags->block, &source->block, error) || !block_check(source->block, error) ||
        !cli_count("--smem", flags->smem, 0, SHARED_LIMIT_BYTES, &smem, error) ||
        !cli_count("--max-steps", flags->max_steps, 1, INT64_MAX, &source->max_steps, error) ||
        !cli_count("--seed", flags->seed, 0, UINT64_MAX, &source->seed, error) ||
        !cli_count("--sample-blocks", flags->sample_blocks, 1, INT64_MAX, &source->sample_blocks, error))
        return FALSE;
    source->dynamic_shared_bytes = smem;
    return TRUE;
}

/* Whether the flag's value may well begin with -D or -I, as "-Inf" does. */
static bool
takes_dashed_value(const char *flag)
{
    return g_str_equal(flag, "--nvcc-flag") || g_str_equal(flag, "--args");
}

/* Sets the program aside, and splits "-DX=1" and "-Idir", which compilers take and GOption does not. */
static char **
separate_words(const Usage *usage, int argc, char **argv, Arguments *arguments)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    for (int i = 0; i < argc; i++) {
        const char *word = argv[i];

        if (usage->takes_program && g_str_equal(word, "--")) {
            arguments->program = i + 1 < argc ? argv + i + 1 : NULL;
            break;
        }
        if ((g_str_has_prefix(word, "-D") || g_str_has_prefix(word, "-I")) && word[2] != '\0' &&
            !takes_dashed_value(argv[i - 1])) {
            g_strv_builder_add(words, word[1] == 'D' ? "-D" : "-I");
            word += 2;
        }
        g_strv_builder_add(words, word);
    }
    return g_strv_builder_end(words);
}

static void
print_help(GOptionContext *context)
{
    g_autofree char *help = g_option_context_get_help(context, FALSE, NULL);

    fputs(g_strchomp(help), stdout);
    putchar('\n');
}

gboolean
cli_parse(const Usage *usage, int argc, char **argv, Arguments *arguments, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(usage->operands);
    g_autofree char *name = g_strconcat("banksim ", argv[0], NULL);
    g_auto(GStrv) example_lines = g_strsplit(usage->example, "\n", -1);
    g_autoptr(GString) examples = g_string_new("Examples:\n");
    g_auto(GStrv) words = separate_words(usage, argc, argv, arguments);
    ArgumentStore *store = arguments->store = g_new0(ArgumentStore, 1);
    gboolean wants_help = FALSE;
    GOptionGroup *own = g_option_group_new("command", "Application Options:", "", NULL, NULL);
    const GOptionEntry help[] = {
        { "help", 'h', 0, G_OPTION_ARG_NONE, &wants_help, "Show this help", NULL },
        { NULL },
    };
    const GOptionEntry operands[] = {
        { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &store->operands, NULL, NULL },
        { NULL },
    };

    for (char **line = example_lines; *line != NULL; line++)
        g_string_append_printf(examples, "  %s\n", g_strstrip(*line));
    g_set_prgname(name);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_set_summary(context, usage->summary);
    g_option_context_set_description(context, examples->str);
    if (usage->entries != NULL)
        g_option_group_add_entries(own, usage->entries);
    g_option_group_add_entries(own, help);
    g_option_context_add_group(context, own);
    g_option_context_add_main_entries(context, operands, NULL);
    if (usage->takes_source)
        g_option_context_add_group(context, source_group(&store->flags));
    if (!g_option_context_parse_strv(context, &words, error))
        return FALSE;
    if (wants_help) {
        print_help(context);
        exit(EXIT_DONE);
    }
    guint n_operands = store->operands != NULL ? g_strv_length(store->operands) : 0;

    if (n_operands > usage->takes_source)
        return fail_input(error, "unexpected '%s'; usage: %s %s", store->operands[usage->takes_source], name,
                          usage->operands);
    arguments->source.path = n_operands > 0 ? store->operands[0] : NULL;
    return read_source_flags(&store->flags, &arguments->source, error);
}

void
arguments_clear(Arguments *arguments)
{
    g_autofree ArgumentStore *store = g_steal_pointer(&arguments->store);

    if (store == NULL)
        return;
    SourceFlags *flags = &store->flags;
    char *texts[] = { flags->text, flags->arch,          flags->gpu,      flags->kernel,
                      flags->grid, flags->block,         flags->smem,     flags->arguments,
                      flags->seed, flags->sample_blocks, flags->max_steps };
    char **lists[] = { flags->defines, flags->arrays, flags->include_dirs, flags->compiler_flags,
                       store->operands };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_strfreev(lists[i]);
}

int
cli_fail(const GError *error)
{
    g_autofree char *message = g_utf8_make_valid(error->message, -1);

    /* Messages quote their input, which must not steer the terminal. */
    for (char *c = message; *c != '\0'; c++)
        *c = g_ascii_iscntrl(*c) && *c != '\n' && *c != '\t' ? '?' : *c;
    progress_clear();
    fflush(stdout);
    fprintf(stderr, "banksim: %s\n", message);
    return g_error_matches(error, SIM_ERROR, SIM_ERROR_MISSING) ? EXIT_MISSING : EXIT_BAD_INPUT;
}
