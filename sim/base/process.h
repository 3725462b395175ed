/* A user's program while it runs. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

enum {
    SIGNAL_STATUS_BASE = 128,
};

/* Where its output goes, and how signals find it. */
typedef struct {
    bool spare_standard_output;         /* the program's goes to standard error instead */
    volatile sig_atomic_t *running_pid; /* holds its process id while it runs, else 0; may be NULL */
    bool is_rerun;      /* its standard output is dropped, and its input is read again if that is a file */
    bool is_unattended; /* its standard error is dropped, and a rerun gets no input from a pipe or terminal */
} ProcessOptions;

/* `descriptors` are passed on under their own numbers. The program gets our standard input. */
gboolean process_start(char **argv, char **environment, GSpawnFlags more_flags, const int *descriptors,
                       size_t n_descriptors, const ProcessOptions *options, GPid *pid, GError **error);
/* Its exit status, or 128 + the signal that ended it. */
int process_wait(GPid pid, const ProcessOptions *options);
