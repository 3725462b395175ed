/* What the commands share. A command returns its exit status; argv[0] is the command's name. */
#pragma once

#include "command/caller.h"
#include "source/options.h"

enum {
    EXIT_DONE = 0,
    EXIT_CHECK_FAILED = 1,
    EXIT_BAD_INPUT = 2,
    EXIT_MISSING = 3,
};

int command_predict(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_fix(int argc, char **argv);
int command_plot(int argc, char **argv);

typedef struct {
    const char *operands; /* "SOURCE -o FILE" */
    const char *summary;
    const char *example; /* one or more command lines */
    const GOptionEntry
        *entries;       /* its own flags; use G_OPTION_ARG_FILENAME for text, which keeps the bytes */
    bool takes_source;  /* adds SOURCE, -e, --arch, --gpu, -D, --kernel and the rest */
    bool takes_program; /* what follows "--" is a program to run */
} Usage;

typedef struct ArgumentStore ArgumentStore;

typedef struct {
    SourceOptions source; /* `path` and `text` are both NULL when none was given */
    char **program;       /* NULL when none was given */
    ArgumentStore *store;
} Arguments;

/* On --help it prints the help, and fails with an error that command_fail() takes for success. Declare the
 * result `g_auto(Arguments) arguments = { 0 }`. */
gboolean command_parse(const Usage *usage, int argc, char **argv, Arguments *arguments, GError **error);
void arguments_clear(Arguments *arguments);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

/* Hands the error to the caller, and returns the exit status that it calls for. */
int command_fail(const GError *error);
