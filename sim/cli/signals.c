#include "cli/signals.h"

#include "base/scratch.h"

#include <stdbool.h>
#include <sys/wait.h>

static void
ignore_signal(G_GNUC_UNUSED int signal_number)
{
}

/* Slots are taken and freed atomically, so that a signal handler can read them. */
static const char *scratch_paths[64];

void
scratch_announce(const char *removed, const char *created)
{
    for (size_t i = 0; i < G_N_ELEMENTS(scratch_paths); i++) {
        if (g_atomic_pointer_compare_and_exchange(&scratch_paths[i], removed, created))
            return;
    }
}

static void
remove_files_and_exit(int signal_number)
{
    for (size_t i = 0; i < G_N_ELEMENTS(scratch_paths); i++) {
        const char *path = g_atomic_pointer_get(&scratch_paths[i]);

        if (path != NULL)
            scratch_remove_folder(path);
    }
    raise(signal_number);
}

void
catch_signals(void)
{
    static const int fatal[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE };
    struct sigaction inherited;

    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++) {
        if (sigaction(fatal[i], NULL, &inherited) == 0 && inherited.sa_handler == SIG_DFL)
            sigaction(fatal[i],
                      &(struct sigaction){ .sa_handler = remove_files_and_exit, .sa_flags = SA_RESETHAND },
                      NULL);
    }
    /* A limit on file size is then an error like a full disk. Unlike SIG_IGN, children do not inherit this.
     */
    sigaction(SIGXFSZ, &(struct sigaction){ .sa_handler = ignore_signal }, NULL);
}

static const int program_signals[] = { SIGINT, SIGQUIT, SIGTERM };
static volatile sig_atomic_t program_pid;
static struct sigaction usual_actions[G_N_ELEMENTS(program_signals)];

void
restore_signals(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(program_signals); i++)
        sigaction(program_signals[i], &usual_actions[i], NULL);
}

/* A second signal after the program's end must not wait for a long launch to be priced. */
static bool
is_for_us(void)
{
    static volatile sig_atomic_t n_signals;
    siginfo_t ended = { 0 };

    return program_pid == 0 ||
           (n_signals++ > 0 && waitid(P_PID, program_pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
            ended.si_pid != 0);
}

static void
leave_to_program(int signal_number, siginfo_t *sent, G_GNUC_UNUSED void *context)
{
    if (is_for_us()) {
        restore_signals();
        raise(signal_number);
    } else if (sent->si_code != SI_KERNEL) { /* a terminal's signals have reached the program already */
        kill(program_pid, signal_number);
    }
}

volatile sig_atomic_t *
divert_signals(void)
{
    const struct sigaction action = { .sa_sigaction = leave_to_program, .sa_flags = SA_SIGINFO | SA_RESTART };

    for (size_t i = 0; i < G_N_ELEMENTS(program_signals); i++) {
        sigaction(program_signals[i], NULL, &usual_actions[i]);
        if (usual_actions[i].sa_handler != SIG_IGN)
            sigaction(program_signals[i], &action, NULL);
    }
    return &program_pid;
}
