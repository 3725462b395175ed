#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    const int *descriptors;
    size_t count;
} Inherited;

/* Where standard input stood when the program first ran. A shell's loop may have read what lies before. */
static _Thread_local off_t input_start;

static void
keep_open(void *data)
{
    const Inherited *inherited = data;

    for (size_t i = 0; i < inherited->count; i++)
        fcntl(inherited->descriptors[i], F_SETFD, 0);
}

gboolean
process_start(char **argv, char **environment, GSpawnFlags more_flags, const int *descriptors,
              size_t n_descriptors, const ProcessOptions *options, GPid *pid, GError **error)
{
    if (!options->is_rerun)
        input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);

    bool is_at_start = !options->is_rerun || lseek(STDIN_FILENO, input_start, SEEK_SET) >= 0;
    GSpawnFlags flags = G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN | more_flags |
                        (is_at_start || !options->is_unattended ? G_SPAWN_CHILD_INHERITS_STDIN : 0) |
                        (options->is_rerun ? G_SPAWN_STDOUT_TO_DEV_NULL : 0) |
                        (options->is_unattended ? G_SPAWN_STDERR_TO_DEV_NULL : 0);
    int output = options->spare_standard_output && !(flags & G_SPAWN_STDOUT_TO_DEV_NULL) ? STDERR_FILENO : -1;

    if (!g_spawn_async_with_fds(NULL, argv, environment, flags, n_descriptors > 0 ? keep_open : NULL,
                                &(Inherited){ descriptors, n_descriptors }, pid, -1, output, -1, error))
        return FALSE;
    if (options->running_pid != NULL)
        *options->running_pid = *pid;
    return TRUE;
}

int
process_wait(GPid pid, const ProcessOptions *options)
{
    int status = 0;

    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    if (options->running_pid != NULL)
        *options->running_pid = 0;
    return WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}
