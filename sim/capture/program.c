/* Checking the machine, and running the user's program. */
#include "capture/private.h"

#include "base/error.h"
#include "base/tools.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <regex.h>
#include <stdlib.h>

#define CAPTURE_LIBRARY "libbanksim-capture.so"
#define CAPTURE_PATCHES "banksim-patches.fatbin"
#define SANITIZER_LIBRARY "libsanitizer-public.so"

enum {
    CUDA_ERROR_STUB_LIBRARY = 34,
    CUDA_ERROR_NO_DEVICE = 100,
};

static gboolean
check_driver(GError **error)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    int (*start)(unsigned flags) = driver != NULL ? dlsym(driver, "cuInit") : NULL;
    int result = start != NULL ? start(0) : CUDA_ERROR_STUB_LIBRARY;

    if (result == CUDA_ERROR_STUB_LIBRARY)
        return fail_missing(error, "no NVIDIA driver: libcuda.so.1 is not installed. Capture needs a GPU; "
                                   "without one, give `banksim predict` the kernel's source or cubin");
    if (result == CUDA_ERROR_NO_DEVICE)
        return fail_missing(error, "no GPU: the NVIDIA driver finds none (see nvidia-smi and "
                                   "$CUDA_VISIBLE_DEVICES)");
    if (result != 0)
        return fail_missing(error, "the NVIDIA driver does not start: cuInit gave error %d (see nvidia-smi)",
                            result);
    return TRUE;
}

char *
capture_find_sanitizer(GError **error)
{
    /* From the folder of compute-sanitizer: NVIDIA's and conda's layouts, then Debian's. */
    static const char *const places[] = { ".", "../compute-sanitizer",
                                          "../lib/nvidia-cuda-toolkit/compute-sanitizer" };
    const char *chosen = g_getenv("BANKSIM_SANITIZER");

    if (chosen != NULL) {
        if (g_file_test(chosen, G_FILE_TEST_IS_REGULAR))
            return g_canonicalize_filename(chosen, NULL);
        (void) fail_missing(
            error, "no Compute Sanitizer library: $BANKSIM_SANITIZER is '%s', which is no file", chosen);
        return NULL;
    }

    g_autofree char *tool = tool_find("compute-sanitizer", NULL);
    g_autofree char *real_tool = tool != NULL ? realpath(tool, NULL) : NULL;
    g_autofree char *folder = real_tool != NULL ? g_path_get_dirname(real_tool) : NULL;
    for (size_t i = 0; folder != NULL && i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_build_filename(folder, places[i], SANITIZER_LIBRARY, NULL);

        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_canonicalize_filename(path, NULL);
    }
    (void) fail_missing(error, "no Compute Sanitizer library: " SANITIZER_LIBRARY " comes with the CUDA "
                               "Toolkit's compute-sanitizer. Put that on PATH, or set $BANKSIM_SANITIZER to "
                               "the library");
    return NULL;
}

/* True if something was found, whose path the caller does not need. */
static bool
is_found(char *path)
{
    bool found = path != NULL;

    g_free(path);
    return found;
}

gboolean
capture_check_machine(GError **error)
{
    return check_driver(error) && is_found(capture_find_sanitizer(error)) &&
           is_found(gpu_part_find(CAPTURE_LIBRARY, error)) &&
           is_found(gpu_part_find(CAPTURE_PATCHES, error)) && is_found(tool_find("nvdisasm", error));
}

char **
environment_with_number(char **environment, const char *name, uint64_t number)
{
    g_autofree char *text = g_strdup_printf("%" PRIu64, number);

    return g_environ_setenv(environment, name, text, TRUE);
}

/* The path is made absolute, since the program may change folder before it starts CUDA. */
static char **
environment_with_path(char **environment, const char *name, const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);

    return g_environ_setenv(environment, name, absolute, TRUE);
}

gboolean
program_run(CaptureState *state, const char *library, const char *folder, char **environment, bool is_rerun,
            int *exit_status, GError **error)
{
    g_auto(GStrv) settings = environment;
    g_autofree char *library_path = gpu_part_find(library, error);
    ProcessOptions process = state->options.process;
    GPid pid;

    if (library_path == NULL)
        return FALSE;
    settings = environment_with_path(settings, "CUDA_INJECTION64_PATH", library_path);
    settings = environment_with_path(settings, CAPTURE_ENV_FOLDER, folder);
    process.is_rerun = is_rerun;
    if (!process_start(state->options.program, settings, G_SPAWN_SEARCH_PATH, NULL, 0, &process, &pid, error))
        return FALSE;
    *exit_status = process_wait(pid, &process);
    return TRUE;
}

static gboolean
check_pattern(const char *text, GError **error)
{
    regex_t pattern;
    char problem[200];
    int result = text != NULL ? regcomp(&pattern, text, REG_EXTENDED | REG_NOSUB) : 0;

    if (result != 0) {
        regerror(result, &pattern, problem, sizeof problem);
        return fail_input(error, "--kernel '%s' is no regular expression: %s", text, problem);
    }
    if (text != NULL)
        regfree(&pattern);
    return TRUE;
}

static char **
capture_environment(const CaptureOptions *options)
{
    g_autofree char *sanitizer = capture_find_sanitizer(NULL);
    g_autofree char *patches = gpu_part_find(CAPTURE_PATCHES, NULL);
    char **settings = g_get_environ();

    settings = environment_with_path(settings, CAPTURE_ENV_SANITIZER, sanitizer);
    settings = environment_with_path(settings, CAPTURE_ENV_PATCHES, patches);
    settings = g_environ_setenv(settings, CAPTURE_ENV_KERNEL, options->kernel ? options->kernel : "", TRUE);
    settings = environment_with_number(settings, CAPTURE_ENV_FIRST_LAUNCH, options->first_launch);
    settings = environment_with_number(settings, CAPTURE_ENV_LAST_LAUNCH, options->last_launch);
    return environment_with_number(settings, CAPTURE_ENV_SAMPLE_BLOCKS, options->sample_blocks);
}

static gboolean
run_captured(CaptureState *state, GError **error)
{
    Prefetcher *prefetcher = prefetcher_start(state);
    gboolean has_run =
        program_run(state, CAPTURE_LIBRARY, state->folder->path, capture_environment(&state->options), false,
                    &state->public.exit_status, error);

    prefetcher_stop(prefetcher);
    return has_run;
}

Capture *
capture_run(const CaptureOptions *options, GError **error)
{
    if (!check_pattern(options->kernel, error) || !capture_check_machine(error))
        return NULL;

    CaptureState *state = g_new0(CaptureState, 1);
    g_autoptr(Capture) capture = &state->public;

    state->options = *options;
    state->folder = scratch_new(error);
    state->disassembler = disassembler_new();
    if (state->folder == NULL || !run_captured(state, error) || !capture_index(state, error) ||
        !disassemble_launched(state, error))
        return NULL;
    derive_tensor_copies(state);
    return g_steal_pointer(&capture);
}

void
capture_free(Capture *capture)
{
    CaptureState *state = (CaptureState *) capture;

    g_clear_pointer(&state->tensor_copies, g_hash_table_unref);
    g_clear_pointer(&state->global_accesses, g_hash_table_unref);
    capture_index_clear(state);
    disassembler_free(state->disassembler);
    g_clear_pointer(&state->folder, scratch_free);
    g_free(capture->device_name);
    g_free(state);
}
