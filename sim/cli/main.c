#include "base/error.h"
#include "cli/cli.h"
#include "cli/signals.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    { "predict", command_predict, "count wavefronts and conflicts, site by site" },
    { "explain", command_explain, "show a site's worst request lane by lane, and its cause" },
    { "fix", command_fix, "find a better layout" },
    { "plot", command_plot, "draw a picture, or write a page to explore" },
    { "trace", command_trace, "write any source as a text or binary trace" },
    { "validate", command_validate, "check the prediction against a GPU or its recorded measurements" },
    { "capture", command_capture, "trace an unchanged CUDA program on a GPU" },
    { "doctor", command_doctor, "say which tools were found, and how to get the rest" },
};

static void
print_usage(FILE *file)
{
    fputs("Usage:\n  banksim COMMAND SOURCE [OPTION...]\n\n"
          "Counts the shared-memory wavefronts and bank conflicts of CUDA code, with or without a GPU.\n\n"
          "Commands:\n",
          file);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(file, "  %-9s %s\n", commands[i].name, commands[i].summary);
    fputs(
        "\nSOURCE is a .layout, .trace, .bst, .traceg, .cu, .ptx, cubin, executable or entry of Triton's "
        "cache;\n"
        "- for standard input; or -e 'layout text'. 'banksim COMMAND --help' lists a command's options.\n\n"
        "Exit status: 0 done, 1 a check failed, 2 bad input or usage, 3 a needed GPU or tool is missing.\n\n"
        "Example:\n  banksim predict -e '__shared__ float tile[32][32]; load(tile[lane][0]);'\n",
        file);
}

static int
dispatch(int argc, char **argv)
{
    const char *names[G_N_ELEMENTS(commands) + 1] = { NULL };
    g_autoptr(GError) error = NULL;

    if (argc == 0) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }
    if (argc == 2 && g_str_equal(argv[0], "help"))
        return dispatch(2, (char *[]){ argv[1], "--help", NULL });
    if (g_str_equal(argv[0], "--help") || g_str_equal(argv[0], "-h") || g_str_equal(argv[0], "help")) {
        print_usage(stdout);
        return EXIT_DONE;
    }
    if (g_str_equal(argv[0], "--version")) {
        puts("banksim " BANKSIM_VERSION);
        return EXIT_DONE;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(argv[0], commands[i].name)) {
            g_autofree char *name = g_strconcat("banksim ", argv[0], NULL);

            g_set_prgname(name);
            return commands[i].run(argc, argv);
        }
        names[i] = commands[i].name;
    }
    const char *meant = closest_spelling(argv[0], names);

    g_set_error(&error, SIM_ERROR, SIM_ERROR_INPUT, "unknown command '%s'; try 'banksim %s'", argv[0],
                meant != NULL ? meant : "--help");
    return command_fail(error);
}

static void
complete_source(SourceOptions *source, G_GNUC_UNUSED void *data)
{
    source->progress = progress_show;
    if (source->run)
        source->process.running_pid = divert_signals();
}

static void
print_error(const GError *error, G_GNUC_UNUSED void *data)
{
    g_autofree char *message = g_utf8_make_valid(error->message, -1);

    /* Messages quote their input, which must not steer the terminal. */
    for (char *c = message; *c != '\0'; c++)
        *c = g_ascii_iscntrl(*c) && *c != '\n' && *c != '\t' ? '?' : *c;
    progress_clear();
    fflush(stdout);
    fprintf(stderr, "banksim: %s\n", message);
}

int
main(int argc, char **argv)
{
    const char *no_colour = g_getenv("NO_COLOR");
    const Caller program = {
        .out = stdout,
        .err = stderr,
        .is_coloured = is_capable_terminal(STDOUT_FILENO) && (no_colour == NULL || *no_colour == '\0'),
        .complete_source = complete_source,
        .fail = print_error,
    };

    caller_set(&program);
    /* Numbers stay in the C locale. */
    setlocale(LC_CTYPE, "");
    catch_signals();

    int status = dispatch(argc - 1, argv + 1);

    progress_clear();
    if ((fflush(stdout) != 0 || ferror(stdout)) && status != EXIT_BAD_INPUT) {
        fprintf(stderr, "banksim: cannot write to standard output: %s\n", g_strerror(errno));
        return EXIT_BAD_INPUT;
    }
    return status;
}
