#include "command/command.h"

#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define HELP_WAS_SHOWN (g_quark_from_static_string("banksim-help"))

/* The source's flags that take one value, in the order of the help. */
static const struct {
    const char *name, *description, *placeholder;
} single_flags[] = {
    { "arch", "Architecture (default: the source's own, else sm_90)", "sm_XX" },
    { "gpu", "A GPU, which also gives SMs and clock: h100, a100, ...", "NAME" },
    { "kernel", "The kernel to run or to keep of a trace: a name, a part of one, or a number", "NAME" },
    { "grid", "Blocks of the launch", "X[,Y,Z]" },
    { "block", "Threads per block", "X[,Y,Z]" },
    { "cluster", "Blocks per cluster, where the kernel does not fix them", "X[,Y,Z]" },
    { "smem", "Dynamic shared memory per block", "BYTES" },
    { "args", "Kernel arguments: a number, _, ?, @FILE, random(N,LO..HI), {...} or =FILE each", "A,B,..." },
    { "sample-blocks", "Run only N blocks, for an estimate (default: 0, all)", "N" },
    { "max-steps", "Instructions that a block may run before it counts as endless", "N" },
    { "compute", "Instructions computed by --run (default: 2000000000) and to check a patch", "N|all|none" },
    { "seed", "Seed of random indices, buffers and samples (default: 0)", "N" },
};

struct ArgumentStore {
    char *text, *values[G_N_ELEMENTS(single_flags)];
    char **operands;
    gboolean run;
};

static GOptionGroup *
source_group(ArgumentStore *store, SourceOptions *source)
{
    const GOptionArg one = G_OPTION_ARG_FILENAME, many = G_OPTION_ARG_FILENAME_ARRAY;
    const GOptionEntry entries[] = {
        { "expression", 'e', 0, one, &store->text, "A layout, in place of a file", "TEXT" },
        { "run", 0, 0, G_OPTION_ARG_NONE, &store->run, "Run the whole program, with the arguments after --",
          NULL },
        { "define", 'D', 0, many, &source->defines, "Set a macro of a layout or a .cu file", "NAME=VALUE" },
        { "include", 'I', 0, many, &source->include_dirs, "Where nvcc looks for headers", "DIR" },
        { "nvcc-flag", 0, 0, many, &source->compiler_flags, "One more flag for nvcc", "FLAG" },
        { "array", 0, 0, many, &source->arrays, "Name an array: 'half a[128][64]@1024'", "ARRAY" },
        { NULL },
    };
    GOptionGroup *group = g_option_group_new("source", "Source options:", "", NULL, NULL);

    g_option_group_add_entries(group, entries);
    for (size_t i = 0; i < G_N_ELEMENTS(single_flags); i++) {
        const GOptionEntry entry[] = {
            { single_flags[i].name, 0, 0, one, &store->values[i], single_flags[i].description,
              single_flags[i].placeholder },
            { NULL },
        };

        g_option_group_add_entries(group, entry);
    }
    return group;
}

static gboolean
read_source_flags(const ArgumentStore *store, SourceOptions *source, GError **error)
{
    source->path = store->operands != NULL ? store->operands[0] : NULL;
    source->text = store->text;
    for (size_t i = 0; i < G_N_ELEMENTS(single_flags); i++) {
        if (store->values[i] != NULL &&
            !source_option_set(source, single_flags[i].name, store->values[i], error))
            return FALSE;
    }
    return TRUE;
}

/* Whether the flag's value may well begin with -D or -I, as "-Inf" does. */
static bool
takes_dashed_value(const char *flag)
{
    return g_str_equal(flag, "--nvcc-flag") || g_str_equal(flag, "--args");
}

/* Without --run, "--" only ends the flags, as before a source whose name begins with a dash. */
static bool
asks_to_run(int argc, char **argv)
{
    for (int i = 1; i < argc && !g_str_equal(argv[i], "--"); i++) {
        if (g_str_equal(argv[i], "--run"))
            return true;
    }
    return false;
}

/* Whether the command's output is for another program to read. */
static bool
prints_data(const GOptionEntry *entries)
{
    for (const GOptionEntry *entry = entries; entry != NULL && entry->long_name != NULL; entry++) {
        if (g_strv_contains((const char *[]){ "json", "csv", "warnings", "diff", NULL }, entry->long_name) &&
            *(gboolean *) entry->arg_data)
            return true;
        if (g_str_equal(entry->long_name, "output") && g_strcmp0(*(char **) entry->arg_data, "-") == 0)
            return true;
    }
    return false;
}

/* Sets the program aside, and splits "-DX=1" and "-Idir", which compilers take and GOption does not. */
static char **
separate_words(const Usage *usage, int argc, char **argv, Arguments *arguments)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    /* GOption takes the first word for the name of the process, if GLib has none yet. */
    g_strv_builder_add(words, program_invocation_short_name);
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];

        if (g_str_equal(word, "--") && (usage->takes_program || asks_to_run(argc, argv))) {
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

    print_line(g_strchomp(help));
}

gboolean
command_parse(const Usage *usage, int argc, char **argv, Arguments *arguments, GError **error)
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
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_set_summary(context, usage->summary);
    g_option_context_set_description(context, examples->str);
    if (usage->entries != NULL)
        g_option_group_add_entries(own, usage->entries);
    g_option_group_add_entries(own, help);
    g_option_context_add_group(context, own);
    g_option_context_add_main_entries(context, operands, NULL);
    if (usage->takes_source)
        g_option_context_add_group(context, source_group(store, &arguments->source));
    if (!g_option_context_parse_strv(context, &words, error))
        return FALSE;
    if (wants_help) {
        print_help(context);
        g_set_error_literal(error, HELP_WAS_SHOWN, 0, "");
        return FALSE;
    }
    guint n_operands = store->operands != NULL ? g_strv_length(store->operands) : 0;

    if (n_operands > usage->takes_source)
        return fail_input(error, "unexpected '%s'; usage: %s %s%s", store->operands[usage->takes_source],
                          name, usage->operands,
                          usage->takes_source && !usage->takes_program ? " [--run [-- ARG...]]" : "");
    if (store->run) {
        arguments->source.run = true;
        arguments->source.program_arguments = g_steal_pointer(&arguments->program);
        arguments->source.process.spare_standard_output = prints_data(usage->entries);
    }
    if (!read_source_flags(store, &arguments->source, error))
        return FALSE;
    caller()->complete_source(&arguments->source, caller()->data);
    return TRUE;
}

void
arguments_clear(Arguments *arguments)
{
    g_autofree ArgumentStore *store = g_steal_pointer(&arguments->store);

    if (store == NULL)
        return;
    const SourceOptions *source = &arguments->source;
    char **lists[] = { source->defines, source->arrays, source->include_dirs, source->compiler_flags,
                       store->operands };

    g_free(store->text);
    for (size_t i = 0; i < G_N_ELEMENTS(store->values); i++)
        g_free(store->values[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_strfreev(lists[i]);
}

int
command_fail(const GError *error)
{
    if (error->domain == HELP_WAS_SHOWN)
        return EXIT_DONE;
    caller()->fail(error, caller()->data);
    return g_error_matches(error, SIM_ERROR, SIM_ERROR_MISSING) ? EXIT_MISSING : EXIT_BAD_INPUT;
}
