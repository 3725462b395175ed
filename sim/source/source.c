#include "source/source.h"

#include "base/error.h"
#include "base/scratch.h"
#include "sass/binary/toolchain.h"
#include "sass/triton/cache_entry.h"
#include "source/kernel_choice.h"
#include "source/nvcc_fallback.h"
#include "trace/format/formats.h"
#include "trace/import/accelsim.h"

#include <gio/gio.h>
#include <string.h>

enum {
    HEAD_BYTES = 1 << 16,
};

struct Source {
    SourceOptions options;
    SourceKind kind;
    char *name;
    char *directory;
    char *path;        /* where it can be read again, if it can */
    Input *unread;     /* the open file, until the first read takes it */
    Scratch *scratch;  /* holds the copy of a pipe */
    GPtrArray *arrays; /* declared in the options */
    char *text;
    GStrv own_defines;
    TritonEntry *triton;
    CompiledKernel *compiled;
    HostRun *run;
    NvccFallback *fallback;  /* for a layout that the language cannot read; else NULL */
    KernelChoice *choice;    /* of a trace with --kernel, from its first reading on */
    unsigned thread_columns; /* while source_profile_by_columns() reads it */
    const Arch *arch;        /* as of the last reading */
};

static bool
is_compiled(SourceKind kind)
{
    return kind == SOURCE_CUDA || kind == SOURCE_PTX || kind == SOURCE_MACHINE_CODE;
}

static bool
is_trace(SourceKind kind)
{
    return kind != SOURCE_LAYOUT && !is_compiled(kind);
}

static gboolean
copy_to_disk(Source *source, GError **error)
{
    g_autoptr(Input) input = g_steal_pointer(&source->unread);
    g_autofree char *buffer = g_malloc(HEAD_BYTES);
    gssize size;

    source->scratch = scratch_new(error);
    if (source->scratch == NULL)
        return FALSE;
    source->path = g_build_filename(source->scratch->path,
                                    source->kind == SOURCE_CUDA  ? "stdin.cu"
                                    : source->kind == SOURCE_PTX ? "stdin.ptx"
                                                                 : "stdin",
                                    NULL);

    /* The default VFS would load the system's GIO modules into the wheel's own GLib. */
    g_autoptr(GFile) file = g_vfs_get_file_for_path(g_vfs_get_local(), source->path);
    g_autoptr(GFileOutputStream) copy = g_file_create(file, G_FILE_CREATE_PRIVATE, NULL, error);

    if (copy == NULL)
        return FALSE;
    while ((size = input_read(input, buffer, HEAD_BYTES, error)) > 0) {
        if (!g_output_stream_write_all(G_OUTPUT_STREAM(copy), buffer, size, NULL, NULL, error))
            return FALSE;
    }
    return size == 0 && g_output_stream_close(G_OUTPUT_STREAM(copy), NULL, error);
}

CompiledOptions
source_compiled_options(const Source *source)
{
    const SourceOptions *options = &source->options;

    return (CompiledOptions){
        .path = source->path,
        .name = source->name,
        .from = source->kind == SOURCE_CUDA  ? COMPILED_FROM_CUDA
                : source->kind == SOURCE_PTX ? COMPILED_FROM_PTX
                                             : COMPILED_FROM_BINARY,
        .arch = options->arch,
        .gpu = options->gpu,
        .defines = options->defines,
        .include_dirs = options->include_dirs,
        .compiler_flags = options->compiler_flags,
        .kernel = options->kernel,
        .grid = options->grid,
        .block = options->block,
        .cluster = options->cluster,
        .dynamic_shared_bytes = options->dynamic_shared_bytes,
        .arguments = options->arguments,
        .buffers = options->buffers,
        .cache = options->cache,
        .triton = source->triton,
        .sample_blocks = options->sample_blocks,
        .seed = options->seed,
        .max_steps = options->max_steps,
    };
}

/* Adds to an error that asks for the launch of a .cu file, and is false. */
static gboolean
suggest_run(const Source *source, GError **error)
{
    const SourceOptions *options = &source->options;

    if (error == NULL || source->kind != SOURCE_CUDA || options->block.x != 0 || options->grid.x != 0 ||
        options->arguments != NULL ||
        !g_regex_match_simple("--(kernel|block|args)\\b", (*error)->message, G_REGEX_RAW, 0) ||
        !cuda_file_has_main(source->path))
        return FALSE;

    g_autofree char *message = (*error)->message;

    (*error)->message = g_strconcat(
        message, "\nIt has a main(), so --run can take its launches from the program itself", NULL);
    return FALSE;
}

static gboolean
open_compiled(Source *source, GError **error)
{
    CompiledOptions options = source_compiled_options(source);

    if (source->triton != NULL && !triton_entry_complete_launch(source->triton, &options, error))
        return FALSE;
    source->compiled = compiled_kernel_open(&options, error);
    return source->compiled != NULL || suggest_run(source, error);
}

static gboolean
run_program(Source *source, GError **error)
{
    const SourceOptions *options = &source->options;

    if (source->kind != SOURCE_CUDA &&
        (source->kind != SOURCE_MACHINE_CODE || !g_file_test(source->path, G_FILE_TEST_IS_EXECUTABLE)))
        return fail_input(error, "--run takes a .cu file or a program, and %s is neither", source->name);
    if (options->grid.x != 0 || options->block.x != 0 || options->cluster.x != 0 ||
        options->dynamic_shared_bytes != 0 || options->arguments != NULL)
        return fail_input(error, "with --run the program gives each launch, so --grid, --block, --cluster, "
                                 "--smem and --args do not apply");
    source->run = host_run(
        &(HostOptions){
            .compiled = source_compiled_options(source),
            .arguments = options->program_arguments,
            .compute = options->compute,
            .process = options->process,
            .progress = options->progress,
            .progress_data = options->progress_data,
            .before_launch = options->before_launch,
            .launch_data = options->launch_data,
        },
        error);
    return source->run != NULL;
}

static gboolean
open_file(Source *source, GError **error)
{
    const char *path = source->options.path;
    bool is_guess = false;
    size_t size;

    source->unread = input_open(path, error);
    if (source->unread == NULL)
        return FALSE;
    source->name = g_strdup(input_name(source->unread));

    const char *head = input_peek(source->unread, HEAD_BYTES, &size, error);

    if (head == NULL)
        return FALSE;
    source->kind = source_kind_recognise(path, head, size, &is_guess);
    if (source->kind == SOURCE_LAYOUT) {
        g_autoptr(Input) input = g_steal_pointer(&source->unread);

        source->text = input_read_text(input, error);
        return source->text != NULL;
    }
    if (!g_str_equal(path, "-") && g_file_test(path, G_FILE_TEST_IS_REGULAR))
        source->path = g_strdup(path);
    else if ((is_compiled(source->kind) || !source->options.read_once) && !copy_to_disk(source, error))
        return FALSE;
    if (!is_compiled(source->kind) || source->options.is_swept || source->options.run ||
        open_compiled(source, error))
        return TRUE;
    if (is_guess && source->kind == SOURCE_CUDA)
        g_prefix_error(
            error,
            "this has __global__ and no block(...) statement, so it is read as CUDA and not as a layout\n");
    return FALSE;
}

static gboolean
open_path(Source *source, GError **error)
{
    CompiledOptions launch = source_compiled_options(source);

    launch.path = source->options.path;
    if (!triton_entry_open(&launch, &source->triton, error))
        return FALSE;
    if (source->triton == NULL)
        return open_file(source, error);
    source->kind = SOURCE_MACHINE_CODE;
    source->name = g_strdup(launch.path);
    source->path = g_strdup(source->triton->cubin_path);
    return open_compiled(source, error);
}

static gboolean
open_text(Source *source, GError **error)
{
    g_autoptr(Input) input =
        input_new_for_bytes("<layout>", source->options.text, strlen(source->options.text));

    source->kind = SOURCE_LAYOUT;
    source->name = g_strdup(input_name(input));
    source->text = input_read_text(input, error);
    return source->text != NULL;
}

static gboolean
apply_gpu_arch(SourceOptions *options, GError **error)
{
    const Arch *implied = options->gpu != NULL ? arch_find(options->gpu->arch_name, NULL) : options->arch;

    if (options->arch != NULL && options->arch != implied)
        return fail_input(error, "the %s is %s, not %s", options->gpu->name, implied->name,
                          options->arch->name);
    options->arch = implied;
    return TRUE;
}

/* If nvcc fails too, the source stays a layout, and reading it gives both errors. A swept layout is not
 * tried, since it may be whole only with the swept names. */
static void
fall_back_to_nvcc(Source *source)
{
    SourceOptions own = source->options;
    g_autoptr(GError) error = NULL;

    source->fallback = source->kind == SOURCE_LAYOUT && !own.is_swept ? nvcc_fallback_new(source) : NULL;
    if (source->fallback == NULL || source->fallback->failure != NULL)
        return;
    source->kind = SOURCE_CUDA;
    source->options = source->fallback->options;
    source->path = g_strdup(source->fallback->path);
    if (open_compiled(source, &error)) {
        g_clear_pointer(&source->text, g_free);
        return;
    }
    nvcc_fallback_give_up(source->fallback, error);
    source->kind = SOURCE_LAYOUT;
    source->options = own;
}

/* A flag that would be ignored is a mistake that the user should hear of. */
static gboolean
check_options_apply(const Source *source, GError **error)
{
    const SourceOptions *options = &source->options;

    if (!is_compiled(source->kind) &&
        (options->arguments != NULL || options->include_dirs != NULL || options->compiler_flags != NULL ||
         options->max_steps != 0 || options->cluster.x != 0))
        return fail_input(
            error,
            "%s is no compiled kernel, so --args, -I, --nvcc-flag, --cluster and --max-steps do not apply",
            source->name);
    if (options->compute.is_given)
        return fail_input(error, "--compute applies only with --run");
    if (is_trace(source->kind) &&
        (options->grid.x != 0 || options->block.x != 0 || options->dynamic_shared_bytes != 0 ||
         options->defines != NULL || options->sample_blocks != 0))
        return fail_input(error,
                          "%s is a trace, so --grid, --block, --smem, -D and --sample-blocks do not apply",
                          source->name);
    return TRUE;
}

/* To the commands it is a trace: requests, with no text or code of their own. */
static gboolean
open_list(Source *source, GError **error)
{
    const SourceOptions *options = &source->options;

    source->kind = SOURCE_TEXT_TRACE;
    source->name = g_strdup("<launches>");
    if (options->kernel != NULL || options->grid.x != 0 || options->block.x != 0 || options->cluster.x != 0 ||
        options->dynamic_shared_bytes != 0 || options->arguments != NULL || options->defines != NULL ||
        options->include_dirs != NULL || options->compiler_flags != NULL || options->run)
        return fail_input(error, "each source of a list has its own kernel, launch and compiler's options");
    return apply_gpu_arch(&source->options, error);
}

Source *
source_open(const SourceOptions *options, GError **error)
{
    g_autoptr(Source) source = g_new0(Source, 1);

    source->options = *options;
    source->directory = g_path_get_dirname(options->path != NULL ? options->path : "");
    source->arrays = g_ptr_array_new_with_free_func((GDestroyNotify) array_free);
    if ((options->path != NULL) + (options->text != NULL) + (options->parts != NULL) != 1) {
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT,
                    "give one source: a file, - for standard input, or -e 'layout text'");
        return NULL;
    }
    for (char **declaration = options->arrays; declaration != NULL && *declaration != NULL; declaration++) {
        Array *array = array_parse(*declaration, error);

        if (array == NULL)
            return NULL;
        g_ptr_array_add(source->arrays, array);
    }
    if (options->parts != NULL)
        return open_list(source, error) ? g_steal_pointer(&source) : NULL;
    if (!apply_gpu_arch(&source->options, error) ||
        !(options->text != NULL ? open_text : open_path)(source, error))
        return NULL;
    if (options->run)
        return options->is_swept || run_program(source, error) ? g_steal_pointer(&source) : NULL;
    fall_back_to_nvcc(source);
    return source->fallback != NULL || check_options_apply(source, error) ? g_steal_pointer(&source) : NULL;
}

Source *
source_vary_layout(const Source *source, const char *text, char **more_defines, uint64_t seed)
{
    Source *varied = g_new0(Source, 1);
    g_autoptr(GStrvBuilder) defines = g_strv_builder_new();
    char **lists[] = { source->options.defines, more_defines };

    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (char **define = lists[i]; define != NULL && *define != NULL; define++)
            g_strv_builder_add(defines, *define);
    }
    varied->options = source->options;
    varied->options.defines = varied->own_defines = g_strv_builder_end(defines);
    varied->options.seed = seed;
    varied->kind = SOURCE_LAYOUT;
    varied->name = g_strdup(source->name);
    varied->directory = g_strdup(source->directory);
    varied->arrays = g_ptr_array_ref(source->arrays);
    varied->text = g_strdup(text != NULL ? text : source->text);
    return varied;
}

Source *
source_with_defines(const Source *source, char **more_defines, GError **error)
{
    g_autoptr(Source) varied = source_vary_layout(source, NULL, more_defines, source->options.seed);

    varied->kind = source->kind;
    varied->path = g_strdup(source->path);
    return (varied->options.run ? run_program(varied, error)
                                : varied->kind == SOURCE_LAYOUT || open_compiled(varied, error))
               ? g_steal_pointer(&varied)
               : NULL;
}

gboolean
source_check_macros(const Source *source, char **defines, GError **error)
{
    LayoutOptions layout = { .name = source->name, .defines = source->options.defines };
    CompiledOptions compiled = source_compiled_options(source);

    if (source->kind == SOURCE_CUDA)
        return toolchain_check_macros(&compiled, defines, error);
    if (source->kind != SOURCE_LAYOUT)
        return fail_input(error, "--sweep varies the macros of a layout or a .cu file, and %s is neither",
                          source->name);
    for (; *defines != NULL; defines++) {
        g_autofree char *name = g_strndup(*defines, strcspn(*defines, "="));

        if (!layout_check_parameter(source->text, &layout, name, error))
            return FALSE;
    }
    return TRUE;
}

void
source_free(Source *source)
{
    g_clear_pointer(&source->compiled, compiled_kernel_free);
    g_clear_pointer(&source->triton, triton_entry_free);
    g_clear_pointer(&source->run, host_run_free);
    g_clear_pointer(&source->choice, kernel_choice_free);
    g_clear_pointer(&source->fallback, nvcc_fallback_free);
    g_clear_pointer(&source->unread, input_free);
    g_clear_pointer(&source->scratch, scratch_free);
    g_ptr_array_unref(source->arrays);
    g_strfreev(source->own_defines);
    g_free(source->text);
    g_free(source->path);
    g_free(source->name);
    g_free(source->directory);
    g_free(source);
}

SourceKind
source_kind(const Source *source)
{
    return source->kind;
}

const char *
source_name(const Source *source)
{
    return source->name;
}

const SourceOptions *
source_options(const Source *source)
{
    return &source->options;
}

const char *
source_text(const Source *source)
{
    return source->text;
}

HostRun *
source_host_run(const Source *source)
{
    return source->run;
}

CompiledKernel *
source_compiled_kernel(const Source *source)
{
    return source->compiled;
}

void
source_want_array_types(const Source *source)
{
    compiled_kernel_want_array_types(source->compiled);
    if (source->run != NULL)
        host_run_want_array_types(source->run);
}

const TritonEntry *
source_triton_entry(const Source *source)
{
    return source->triton;
}

LayoutOptions
source_layout_options(const Source *source)
{
    return (LayoutOptions){
        .name = source->name,
        .directory = source->directory,
        .defines = source->options.defines,
        .seed = source->options.seed,
        .sample_blocks = source->options.sample_blocks,
        .thread_columns = source->thread_columns,
        .kernel = source->options.kernel,
        .grid = source->options.grid,
        .block = source->options.block,
        .dynamic_shared_bytes = source->options.dynamic_shared_bytes,
    };
}

static Input *
take_input(Source *source, GError **error)
{
    if (source->unread != NULL)
        return g_steal_pointer(&source->unread);
    if (source->path == NULL) {
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "%s is a pipe, and has been read already",
                    source->name);
        return NULL;
    }
    Input *input = input_open(source->path, error);

    if (input != NULL)
        input_set_name(input, source->name);
    return input;
}

static gboolean
read_trace(Source *source, Stream *stream, GError **error)
{
    g_autoptr(Input) input = take_input(source, error);

    if (input == NULL)
        return FALSE;
    if (source->kind == SOURCE_BINARY_TRACE)
        return binary_trace_read(input, stream, error);
    return source->kind == SOURCE_ACCELSIM ? accelsim_read(input, stream, error)
                                           : text_trace_read(input, stream, error);
}

static gboolean
read_into_stream(Source *source, Stream *stream, GError **error)
{
    if (source->run != NULL)
        return host_run_read(source->run, stream, error);
    if (source->compiled != NULL)
        return compiled_kernel_read(source->compiled, stream, error) || suggest_run(source, error);
    if (source->kind != SOURCE_LAYOUT)
        return read_trace(source, stream, error);
    LayoutOptions options = source_layout_options(source);

    return layout_read(source->text, &options, stream, error);
}

static gboolean
stop_reading(G_GNUC_UNUSED Sink *sink, G_GNUC_UNUSED const Launch *launch, GError **error)
{
    return fail_input(error, "the kernel is found");
}

/* A part of a name counts only if no kernel has it for its whole name, so this reads ahead to the first that
 * does. It leaves a fault in the trace for the real reading to report. */
static gboolean
prepare_kernel_choice(Source *source, GError **error)
{
    g_autoptr(Stream) stream = stream_new(&(Sink){ .begin_launch = stop_reading }, source->options.arch);
    g_autoptr(GError) stopped = NULL;

    source->choice = kernel_choice_new(source->options.kernel);
    stream_keep_only(stream, kernel_choice_keeps, source->choice);
    stream_set_progress(stream, source->options.progress, source->options.progress_data);
    if (source->path == NULL || !read_into_stream(source, stream, &stopped))
        return TRUE;
    stream_report_progress(stream, 1);
    kernel_choice_accept_parts(source->choice);
    return kernel_choice_check(source->choice, source->name, error);
}

Source *
source_open_part(const Source *list, unsigned index, GError **error)
{
    const SourceOptions *common = &list->options;
    SourceOptions own = *(const SourceOptions *) common->parts->pdata[index];

    own.arch = own.arch ?: common->arch;
    own.gpu = own.gpu ?: common->gpu;
    own.arrays = own.arrays ?: common->arrays;
    own.seed = own.seed ?: common->seed;
    own.sample_blocks = own.sample_blocks ?: common->sample_blocks;
    own.max_steps = own.max_steps ?: common->max_steps;
    return source_open(&own, error);
}

/* Each part is open only while it is read, since there may be thousands. */
static gboolean
read_list(Source *list, Sink *sink, GError **error)
{
    const SourceOptions *common = &list->options;

    list->arch = common->arch != NULL ? common->arch : arch_default();
    for (guint i = 0; i < common->parts->len; i++) {
        g_autoptr(Source) part = source_open_part(list, i, error);

        if (part == NULL || !source_read(part, sink, error))
            return FALSE;
        list->arch = part->arch;
    }
    return TRUE;
}

gboolean
source_read(Source *source, Sink *sink, GError **error)
{
    const SourceOptions *options = &source->options;

    if (options->parts != NULL)
        return read_list(source, sink, error);
    if ((is_trace(source->kind) || source->run != NULL) && options->kernel != NULL &&
        source->choice == NULL && !prepare_kernel_choice(source, error))
        return FALSE;

    g_autoptr(Stream) stream = stream_new(sink, options->arch);

    stream_set_progress(stream, options->progress, options->progress_data);
    if (source->choice != NULL)
        stream_keep_only(stream, kernel_choice_keeps, source->choice);
    for (guint i = 0; i < source->arrays->len; i++)
        stream_declare_array(stream, source->arrays->pdata[i]);

    gboolean done = read_into_stream(source, stream, error);

    if (source->fallback != NULL)
        done = nvcc_fallback_report(source->fallback, done, stream, error);
    if (done && !stream_finish(stream, error)) {
        g_prefix_error(error, "%s: ", source->name);
        done = FALSE;
    }
    stream_report_progress(stream, 1);
    source->arch = stream_arch(stream);
    return done && (source->choice == NULL || kernel_choice_check(source->choice, source->name, error));
}

Profile *
source_profile(Source *source, const ProfileOptions *options, GError **error)
{
    g_autoptr(Profiler) profiler = profiler_new(options);

    Profile *profile =
        source_read(source, profiler_sink(profiler), error) ? profiler_finish(profiler, source->arch) : NULL;

    if (profile != NULL && source->run != NULL) {
        profile->program.was_run = true;
        profile->program.is_computed = host_run_is_computed(source->run);
        profile->program.exit_status = host_run_exit_status(source->run);
    }
    return profile;
}

static void
set_thread_columns(Source *source, unsigned columns)
{
    source->thread_columns = columns;
    if (source->compiled != NULL)
        compiled_kernel_set_thread_columns(source->compiled, columns);
}

Profile *
source_profile_by_columns(Source *source, unsigned columns, const ProfileOptions *options, GError **error)
{
    set_thread_columns(source, columns);

    Profile *profile = source_profile(source, options, error);

    set_thread_columns(source, 0);
    return profile;
}
