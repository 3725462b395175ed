#include "base/tools.h"

#include "base/cancel.h"
#include "base/error.h"
#include "base/installation.h"
#include "base/process.h"
#include "base/scratch.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *name, *advice;
} tools[] = {
    { "gnuplot", "install it with 'sudo apt install gnuplot-nox'" },
    { "nvcc", "install the CUDA Toolkit, the wheel's [nvcc] extra, or conda-forge's cuda-nvcc" },
    { "ptxas", "install the CUDA Toolkit, the wheel's [nvcc] extra, or conda-forge's cuda-nvcc" },
    { "nvdisasm", "install the CUDA Toolkit, or conda-forge's cuda-nvdisasm" },
    { "cuobjdump", "install the CUDA Toolkit, or conda-forge's cuda-cuobjdump" },
    { "compute-sanitizer",
      "install the CUDA Toolkit, the wheel's [capture] extra, or conda-forge's cuda-sanitizer-api" },
    { "ncu", "install Nsight Compute, which comes with the CUDA Toolkit" },
};

static char *
find_in_toolkits(const char *name)
{
    g_autofree char *own = g_build_filename(g_get_user_data_dir(), "banksim", "toolkit", NULL);
    const char *prefixes[] = { g_getenv("CUDA_HOME"), g_getenv("CUDA_PATH"), "/usr/local/cuda", own };

    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        g_autofree char *path = prefixes[i] != NULL ? g_build_filename(prefixes[i], "bin", name, NULL) : NULL;

        if (path != NULL && g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
            return g_steal_pointer(&path);
    }
    return NULL;
}

char *
tool_find(const char *name, GError **error)
{
    g_autofree char *upper = g_strdelimit(g_ascii_strup(name, -1), "-", '_');
    g_autofree char *variable = g_strconcat("BANKSIM_", upper, NULL);
    const char *chosen = g_getenv(variable);
    const char *advice = "install it";
    char *path = chosen != NULL ? g_find_program_in_path(chosen) : wheel_find(name);

    if (path == NULL && chosen == NULL)
        path = g_find_program_in_path(name);
    if (path == NULL && chosen == NULL)
        path = find_in_toolkits(name);
    if (path != NULL)
        return path;
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++)
        advice = g_str_equal(name, tools[i].name) ? tools[i].advice : advice;
    g_set_error(error, SIM_ERROR, SIM_ERROR_MISSING, "%s was not found; %s, or set %s to its path", name,
                advice, variable);
    return NULL;
}

char *
gpu_part_find(const char *file_name, GError **error)
{
    const char *chosen = g_getenv("BANKSIM_GPU_PARTS");
    g_autofree char *home = own_folder();
    const char *folders[] = {
        ".",          "cuda/probe", "cuda/capture", "cuda/runtime", "../cuda/runtime", "../libexec/banksim",
        GPU_PARTS_DIR
    };

    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *folder = chosen != NULL ? g_canonicalize_filename(chosen, NULL)
                                                 : g_canonicalize_filename(folders[i], home);
        g_autofree char *path = g_build_filename(folder, file_name, NULL);

        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&path);
    }
    g_set_error(error, SIM_ERROR, SIM_ERROR_MISSING,
                "%s is missing: this needs an NVIDIA GPU, and a banksim that was built with the CUDA Toolkit",
                file_name);
    return NULL;
}

static void
start_own_group(G_GNUC_UNUSED void *data)
{
    setpgid(0, 0);
}

/* Reads both pipes to their ends and closes them. False if it was cancelled first. */
static bool
read_outputs(struct pollfd pipes[2], GString *texts[2], const Cancel *cancel)
{
    char buffer[1 << 16];

    while ((pipes[0].fd >= 0 || pipes[1].fd >= 0) && !is_cancelled(cancel)) {
        if (poll(pipes, 2, CANCEL_POLL_MS) <= 0)
            continue;
        for (unsigned i = 0; i < 2; i++) {
            ssize_t size = pipes[i].revents != 0 ? read(pipes[i].fd, buffer, sizeof buffer) : 0;

            if (size > 0) {
                g_string_append_len(texts[i], buffer, size);
            } else if (pipes[i].revents != 0 && (size == 0 || errno != EINTR)) {
                close(pipes[i].fd);
                pipes[i].fd = -1;
            }
        }
    }
    for (unsigned i = 0; i < 2; i++) {
        if (pipes[i].fd >= 0)
            close(pipes[i].fd);
    }
    return !is_cancelled(cancel);
}

/* GSubprocess would wait on a thread of GLib's, which a forked process lacks. A tool that may be cancelled
 * gets its own process group and temporary folder, so that nvcc leaves neither compilers nor files behind. */
static GString *
run_tool(const char *const *argv, const char *directory, bool wants_messages, GError **error)
{
    const Cancel *cancel = cancel_current();
    g_autofree char *path = g_path_is_absolute(argv[0]) ? g_strdup(argv[0]) : tool_find(argv[0], error);
    g_autofree const char **command = g_memdup2(argv, (g_strv_length((char **) argv) + 1) * sizeof *argv);
    struct pollfd pipes[2] = { { .events = POLLIN }, { .events = POLLIN } };
    GPid pid;

    if (path == NULL || !cancel_check(cancel, error))
        return NULL;

    g_autoptr(Scratch) own_files = cancel != NULL ? scratch_new(NULL) : NULL;
    g_auto(GStrv) environment =
        own_files != NULL ? g_environ_setenv(g_get_environ(), "TMPDIR", own_files->path, TRUE) : NULL;

    command[0] = path;
    if (!g_spawn_async_with_pipes(
            directory, (char **) command, environment, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES,
            cancel != NULL ? start_own_group : NULL, NULL, &pid, NULL, &pipes[0].fd, &pipes[1].fd, error))
        return NULL;

    g_autoptr(GString) out = g_string_new(NULL), err = g_string_new(NULL);

    if (!read_outputs(pipes, (GString *[]){ out, err }, cancel))
        kill(-pid, SIGKILL);

    int status = process_wait(pid, &(ProcessOptions){ 0 });

    if (!cancel_check(cancel, error))
        return NULL;
    if (status == 0)
        return wants_messages ? g_steal_pointer(&err) : g_steal_pointer(&out);

    const GString *printed = err->len > 0 ? err : out;
    g_autofree char *message = g_strstrip(g_utf8_make_valid(printed->str, MIN(printed->len, 1 << 16)));

    (void) fail_input(error, "%s failed%s%s", argv[0], *message != '\0' ? ":\n" : "", message);
    return NULL;
}

GBytes *
tool_run(const char *const *argv, const char *directory, GError **error)
{
    GString *output = run_tool(argv, directory, false, error);

    return output != NULL ? g_string_free_to_bytes(output) : NULL;
}

char *
tool_messages(const char *const *argv, GError **error)
{
    GString *messages = run_tool(argv, NULL, true, error);

    return messages != NULL ? g_string_free(messages, FALSE) : NULL;
}
