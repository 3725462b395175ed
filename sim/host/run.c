/* Starts the user's program with our runtime in it, and answers that runtime until the program ends. */
#include "host/private.h"

#include "base/cancel.h"
#include "base/error.h"
#include "base/tools.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define RUNTIME_LIBRARY "libbanksim-runtime.so"

HostRun *
host_run_new(const HostOptions *options, GError **error)
{
    g_autoptr(HostRun) run = g_new(HostRun, 1);

    *run = (HostRun){
        .options = *options,
        .arch = options->compiled.arch != NULL ? options->compiled.arch : arch_default(),
        .modules = g_ptr_array_new_with_free_func(module_free),
        .kernels = g_array_new(FALSE, FALSE, sizeof(LoadedKernel)),
        .launches = g_array_new(FALSE, FALSE, sizeof(PricedLaunch)),
        .arrays = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_ptr_array_unref),
        .repeats = repeats_new(),
        .distinct_launches = g_ptr_array_new(),
        .time_samples = g_array_new(FALSE, FALSE, sizeof(TimeSample)),
        .missing = g_ptr_array_new_with_free_func(g_free),
        .skipped = g_ptr_array_new_with_free_func(g_free),
        .refused = g_ptr_array_new_with_free_func(g_free),
        .remarks = g_ptr_array_new_with_free_func(g_free),
        .budget_left = options->compute.is_given ? options->compute.instructions : DEFAULT_COMPUTE_BUDGET,
        .pricing_budget_left = DEFAULT_PRICING_BUDGET,
    };
    run->gpu = options->compiled.gpu != NULL ? options->compiled.gpu : gpu_of_arch(run->arch, error);
    if (run->gpu == NULL || (run->scratch = scratch_new(error)) == NULL ||
        (run->memory = device_memory_new(error)) == NULL)
        return NULL;

    g_autofree char *path = g_build_filename(run->scratch->path, "launches", NULL);

    run->traces = fopen(path, "w+e");
    if (run->traces != NULL)
        return g_steal_pointer(&run);
    (void) fail_input(error, "cannot write %s: %s", path, g_strerror(errno));
    return NULL;
}

void
host_run_free(HostRun *run)
{
    for (guint i = 0; i < run->time_samples->len; i++)
        launch_sample_free(g_array_index(run->time_samples, TimeSample, i).sample);
    g_array_unref(run->time_samples);
    g_array_unref(run->kernels);
    g_ptr_array_unref(run->modules);
    g_array_unref(run->launches);
    g_hash_table_unref(run->arrays);
    g_clear_pointer(&run->debug_cubin, cubin_free);
    repeats_free(run->repeats);
    g_ptr_array_unref(run->distinct_launches);
    g_ptr_array_unref(run->missing);
    g_ptr_array_unref(run->skipped);
    g_ptr_array_unref(run->refused);
    g_ptr_array_unref(run->remarks);
    g_clear_pointer(&run->traces, fclose);
    g_clear_pointer(&run->memory, device_memory_free);
    g_clear_pointer(&run->scratch, scratch_free);
    g_free(run);
}

bool
program_has_ended(const HostRun *run)
{
    siginfo_t ended = { 0 };

    return run->pid != 0 &&
           (waitid(P_PID, run->pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid != 0);
}

/* A child that the program forked may keep the socket open after the program has ended. */
static bool
wait_for_question(const HostRun *run, int connection)
{
    while (poll(&(struct pollfd){ .fd = connection, .events = POLLIN }, 1, CANCEL_POLL_MS) <= 0) {
        if (program_has_ended(run) || is_cancelled(cancel_current()))
            return false;
    }
    return true;
}

static gboolean
serve(HostRun *run, int connection, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) answer_text = g_string_new(NULL);
    Exchange exchange = { .answer_text = answer_text };
    HostMessage *message = &exchange.message;

    while (!is_cancelled(cancel_current()) && wait_for_question(run, connection) &&
           host_transfer(connection, false, message, sizeof *message)) {
        if (message->text_bytes > HOST_MAX_TEXT_BYTES)
            return fail_input(error, "the program sent a damaged message");
        if (!host_transfer(connection, false, g_string_set_size(text, message->text_bytes)->str,
                           message->text_bytes))
            break;
        exchange.text = text->str;
        exchange.status = HOST_SUCCESS;
        g_string_truncate(answer_text, 0);
        if (!host_answer(run, &exchange, error))
            return FALSE;
        message->code = exchange.status;
        message->text_bytes = answer_text->len;
        if (!host_transfer(connection, true, message, sizeof *message) ||
            !host_transfer(connection, true, answer_text->str, answer_text->len))
            break;
    }
    return cancel_check(cancel_current(), error);
}

static char **
environment_with_first(char **environment, const char *name, const char *entry)
{
    const char *others = g_environ_getenv(environment, name);
    g_autofree char *list = g_strjoin(":", entry, others != NULL && *others != '\0' ? others : NULL, NULL);

    return g_environ_setenv(environment, name, list, TRUE);
}

/* $LD_PRELOAD splits at spaces, so the library's folder goes on the search path instead. */
static char **
program_environment(const char *runtime, const int descriptors[2])
{
    g_autofree char *folder = g_path_get_dirname(runtime);
    g_autofree char *setting = g_strdup_printf("%d %d %d", getpid(), descriptors[0], descriptors[1]);
    char **environment = g_environ_setenv(g_get_environ(), HOST_ENV, setting, TRUE);

    environment = environment_with_first(environment, "LD_LIBRARY_PATH", folder);
    return environment_with_first(environment, "LD_PRELOAD", RUNTIME_LIBRARY);
}

static char **
program_argv(const char *executable, char **arguments)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    g_autofree char *path = g_strconcat(strchr(executable, '/') != NULL ? "" : "./", executable, NULL);

    g_strv_builder_add(argv, path);
    for (; arguments != NULL && *arguments != NULL; arguments++)
        g_strv_builder_add(argv, *arguments);
    return g_strv_builder_end(argv);
}

static gboolean
run_program(HostRun *run, const char *executable, const char *runtime, GError **error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_input(error, "cannot open a socket to the program: %s", g_strerror(errno));

    const int inherited[] = { ends[1], run->memory->file };
    g_auto(GStrv) argv = program_argv(executable, run->options.arguments);
    g_auto(GStrv) environment = program_environment(runtime, inherited);
    gboolean started = process_start(argv, environment, 0, inherited, G_N_ELEMENTS(inherited),
                                     &run->options.process, &run->pid, error);

    close(ends[1]);

    gboolean served = started && serve(run, ends[0], error);

    if (started && !served)
        kill(run->pid, SIGKILL);
    close(ends[0]);
    if (started)
        run->exit_status = process_wait(run->pid, &run->options.process);
    return served &&
           (run->memory->base != 0 ||
            fail_input(error,
                       "it ended with status %d before our runtime started in it. --run needs a program "
                       "that is linked dynamically, and whose libraries are installed",
                       run->exit_status));
}

HostRun *
host_run(const HostOptions *options, GError **error)
{
    g_autofree char *runtime = gpu_part_find(RUNTIME_LIBRARY, NULL);

    if (runtime == NULL) {
        (void) fail_missing(error, "--run needs " RUNTIME_LIBRARY
                                   ", which is built on x86-64 where the CUDA Toolkit is installed");
        return NULL;
    }

    g_autoptr(HostRun) run = host_run_new(options, error);

    if (run == NULL)
        return NULL;

    g_autofree char *executable = options->compiled.from == COMPILED_FROM_CUDA
                                      ? build_program(run, runtime, error)
                                      : g_strdup(options->compiled.path);

    if (executable != NULL && run_program(run, executable, runtime, error))
        return g_steal_pointer(&run);
    g_prefix_error(error, "%s: ", options->compiled.name);
    return NULL;
}
