#include "sass/compiled.h"

#include "base/error.h"
#include "sass/arguments/arguments.h"
#include "sass/binary/choose.h"
#include "sass/binary/shared_arrays.h"
#include "sass/binary/toolchain.h"
#include "sass/compiled_setup.h"
#include "sass/launch_shape.h"
#include "sass/run/global_run.h"
#include "sass/run/placement.h"

struct CompiledKernel {
    CompiledOptions options;
    Scratch *scratch;
    GPtrArray *cubins;
    Listing *listing;
    const Arch *arch;
    bool is_instantiated; /* by a second compilation, for --kernel */
    GArray *notes;        /* Note: for every reading */
    GPtrArray *arrays;    /* Array */
    bool wants_array_types;
    Scratch *debug_scratch;
    Cubin *debug_cubin; /* the source built again with -G, for the types of its structs and arrays */
    /* Made by the first read. */
    LaunchSetup *setup;
    Program *program;
};

static const Cubin *
add_cubin(CompiledKernel *kernel, const char *path, GError **error)
{
    Cubin *cubin = cubin_open(path, error);

    if (cubin)
        g_ptr_array_add(kernel->cubins, cubin);
    return cubin;
}

static const Cubin *
cubin_holding(const CompiledKernel *kernel, const Function *function)
{
    guint i = 0;

    while (cubin_function(kernel->cubins->pdata[i], function->symbol) != function)
        i++;
    return kernel->cubins->pdata[i];
}

/* Whether there is other code under the kernel's symbol, as static kernels of two files have. */
static bool
has_namesake(const CompiledKernel *kernel, const Function *function)
{
    const ElfSection *code = &cubin_image(cubin_holding(kernel, function))->sections[function->section_index];

    for (guint i = 0; i < kernel->cubins->len && code->bytes; i++) {
        const Cubin *cubin = kernel->cubins->pdata[i];
        const Function *other = cubin_function(cubin, function->symbol);
        const ElfSection *its = other ? &cubin_image(cubin)->sections[other->section_index] : code;

        if (its->bytes &&
            (its->size_bytes != code->size_bytes || memcmp(its->bytes, code->bytes, code->size_bytes) != 0))
            return true;
    }
    return false;
}

/* The cubin that holds the function, linked if it has to be. */
static const Cubin *
runnable_cubin(CompiledKernel *kernel, const Function *function, GError **error)
{
    const Cubin *cubin = cubin_holding(kernel, function);

    if (cubin_image(cubin)->header.e_type != ET_REL)
        return cubin;

    g_autofree char *linked = toolchain_link(cubin, kernel->scratch, error);

    return linked ? add_cubin(kernel, linked, error) : NULL;
}

/* The symbols of static functions differ from one compilation to the next. */
static const Function *
find_by_signature(const Cubin *cubin, const char *signature)
{
    for (guint i = 0; i < cubin_functions(cubin)->len; i++)
        if (strcmp(((const Function *) cubin_functions(cubin)->pdata[i])->signature, signature) == 0)
            return cubin_functions(cubin)->pdata[i];
    return NULL;
}

static const Function *
choose(const CompiledKernel *kernel, KernelMatch loosest, GError **error)
{
    const CompiledOptions *options = &kernel->options;

    return choose_kernel(kernel->cubins, options->kernel, loosest,
                         options->from == COMPILED_FROM_CUDA ? options->path : NULL, error);
}

/* It is the kernel that the first compilation lacked, or else one that the name spelled in another way. */
static const Function *
instantiate(CompiledKernel *kernel, GError **error)
{
    g_autofree char *path = toolchain_instantiate(&kernel->options, kernel->scratch, error);
    const Cubin *cubin = path ? add_cubin(kernel, path, error) : NULL;

    if (!cubin)
        return NULL;
    kernel->is_instantiated = true;
    for (guint i = 0; i < cubin_functions(cubin)->len; i++) {
        const Function *function = cubin_functions(cubin)->pdata[i];

        if (function->is_kernel && !find_by_signature(kernel->cubins->pdata[0], function->signature))
            return function;
    }
    return choose(kernel, LOOSEST_WHOLE_MATCH, error);
}

static const Function *
find_function(CompiledKernel *kernel, GError **error)
{
    const char *name = kernel->options.kernel;
    bool may_instantiate = kernel->options.from == COMPILED_FROM_CUDA && name && g_str_has_suffix(name, ">");

    if (!may_instantiate)
        return choose(kernel, MATCH_PART_OF_ARGUMENTS, error);

    const Function *function = choose(kernel, LOOSEST_WHOLE_MATCH, NULL);

    return function ? function : instantiate(kernel, error);
}

static void
add_remark(CompiledKernel *kernel, char *text)
{
    Note note = { .kind = NOTE_REMARK, .text = text };

    g_array_append_val(kernel->notes, note);
}

/* Code for another architecture has other accesses, so its figures say little about the chosen GPU. --arch
 * alone may ask what the same requests would cost elsewhere. */
static gboolean
check_architecture(CompiledKernel *kernel, unsigned sm, GError **error)
{
    const Arch *wanted = kernel->options.arch;
    const Gpu *gpu = kernel->options.gpu;

    if (sm < OLDEST_INTERPRETED_SM)
        return fail_input(error,
                          "banksim runs machine code from sm_%d on, and this is for sm_%u; build it for a "
                          "later GPU, or with PTX",
                          OLDEST_INTERPRETED_SM, sm);
    if (!wanted || machine_code_runs_on(sm, wanted))
        return TRUE;
    if (gpu)
        return fail_input(
            error,
            "its code is for sm_%u, which the %s (%s) cannot run; build it for %s, or choose another --gpu",
            sm, gpu->name, wanted->name, wanted->name);
    add_remark(
        kernel,
        g_strdup_printf(
            "this code is for sm_%u and cannot run on %s, for which the compiler may make other accesses", sm,
            wanted->name));
    return TRUE;
}

static gboolean
open_kernel(CompiledKernel *kernel, GError **error)
{
    kernel->scratch = scratch_new(error);

    g_autoptr(GPtrArray) paths =
        kernel->scratch ? toolchain_cubins(&kernel->options, kernel->scratch, error) : NULL;

    if (!paths)
        return FALSE;
    for (guint i = 0; i < paths->len; i++)
        if (!add_cubin(kernel, paths->pdata[i], error))
            return FALSE;

    const Function *function = find_function(kernel, error);
    bool is_extracted =
        kernel->options.from == COMPILED_FROM_BINARY && strcmp(paths->pdata[0], kernel->options.path) != 0;

    if (!function && is_extracted)
        g_prefix_error(error, "in its code for sm_%u (see --arch), ", cubin_sm(kernel->cubins->pdata[0]));
    if (!function)
        return FALSE;
    if (is_extracted && has_namesake(kernel, function))
        add_remark(kernel, g_strdup("the file has several builds of this kernel, which differ; to choose "
                                    "one, give its object file"));
    if (!check_architecture(kernel, cubin_sm(cubin_holding(kernel, function)), error))
        return FALSE;

    const Cubin *cubin = runnable_cubin(kernel, function, error);

    if (!cubin)
        return FALSE;

    g_autofree char *arch_name = g_strdup_printf("sm_%u", cubin_sm(cubin));

    kernel->arch = arch_find(arch_name, error);
    kernel->listing = kernel->arch ? listing_read(cubin, function->symbol, error) : NULL;
    if (kernel->listing)
        kernel->arrays =
            shared_arrays_named(cubin, kernel->listing->function, kernel->options.dynamic_shared_bytes);
    return kernel->listing != NULL;
}

static void
blame(const CompiledKernel *kernel, GError **error)
{
    g_prefix_error(error, "%s: ", kernel->options.name ? kernel->options.name : kernel->options.path);
}

CompiledKernel *
compiled_kernel_open(const CompiledOptions *options, GError **error)
{
    g_autoptr(CompiledKernel) kernel = g_new0(CompiledKernel, 1);

    kernel->options = *options;
    kernel->cubins = g_ptr_array_new_with_free_func((GDestroyNotify) cubin_free);
    kernel->notes = argument_notes_new();
    if (open_kernel(kernel, error))
        return g_steal_pointer(&kernel);
    blame(kernel, error);
    return NULL;
}

static Cubin *
build_for_debugging(const CompiledKernel *kernel)
{
    CompiledOptions options = kernel->options;

    options.with_debug_info = true;
    if (kernel->is_instantiated) {
        g_autofree char *path = toolchain_instantiate(&options, kernel->debug_scratch, NULL);

        return path ? cubin_open(path, NULL) : NULL;
    }
    g_autoptr(GPtrArray) paths = toolchain_cubins(&options, kernel->debug_scratch, NULL);

    return paths ? cubin_open(paths->pdata[0], NULL) : NULL;
}

static const Function *
find_debug_build(void *data, const Cubin **cubin)
{
    CompiledKernel *kernel = data;

    *cubin = kernel->listing->cubin;
    if (cubin_is_debug(*cubin))
        return kernel->listing->function;
    if (kernel->options.from == COMPILED_FROM_CUDA && !kernel->debug_scratch &&
        (kernel->debug_scratch = scratch_new(NULL)))
        kernel->debug_cubin = build_for_debugging(kernel);
    *cubin = kernel->debug_cubin;
    return *cubin ? find_by_signature(*cubin, kernel->listing->function->signature) : NULL;
}

/* Its buffers lie in the device, unless that is NULL. */
static LaunchSetup *
new_setup(CompiledKernel *kernel, DeviceMemory *device, GArray *notes, GError **error)
{
    const CompiledOptions *options = &kernel->options;
    const Function *function = kernel->listing->function;
    Dim3 grid = options->grid.x ? options->grid : (Dim3){ 1, 1, 1 };
    const LaunchShape shape = {
        /* A launch that comes with its bytes was captured, and its grid counts blocks already. */
        .grid = options->parameter_bytes ? grid : launch_grid_in_blocks(function, grid),
        .block = options->block.x ? options->block : function->required_block,
        .cluster = options->cluster,
        .dynamic_shared_bytes = options->dynamic_shared_bytes,
    };

    if (!launch_shape_check(kernel->listing, &shape, error))
        return NULL;

    g_autoptr(LaunchSetup) setup = launch_shape_setup(kernel->listing, &shape);
    ArgumentOptions arguments = {
        .text = options->arguments,
        .buffers = options->buffers,
        .triton = options->triton,
        .seed = options->seed,
        .source_is_current = options->from == COMPILED_FROM_CUDA,
        .find_debug_build = find_debug_build,
        .data = kernel,
    };

    setup->device = device;
    if (options->parameter_bytes)
        setup_set_parameter_bytes(setup, 0, options->parameter_bytes, options->n_parameter_bytes);
    else if (!arguments_apply(&arguments, setup, notes, error))
        return NULL;
    return g_steal_pointer(&setup);
}

static gboolean
prepare_launch(CompiledKernel *kernel, GError **error)
{
    kernel->setup = new_setup(kernel, NULL, kernel->notes, error);
    kernel->program = kernel->setup ? program_decode(kernel->setup) : NULL;
    return kernel->setup != NULL;
}

LaunchSetup *
compiled_kernel_new_setup(CompiledKernel *kernel, DeviceMemory *device, GError **error)
{
    g_autoptr(GArray) notes = argument_notes_new();

    return new_setup(kernel, device, notes, error);
}

static bool
read_integer_parameter(void *data, unsigned index, int64_t *number)
{
    const LaunchSetup *setup = data;
    const Function *function = setup->listing->function;

    if (index >= function->parameters->len)
        return false;

    Parameter parameter = g_array_index(function->parameters, Parameter, index);
    Cell low_word = setup_constant(setup, 0, function->first_parameter + parameter.offset_bytes, 0);

    *number = (int32_t) low_word.number;
    return parameter.size_bytes >= sizeof(int32_t) && low_word.unknown_bits == 0;
}

GPtrArray *
typed_arrays_of_launch(LaunchSetup *setup, const Cubin *debug_cubin)
{
    const Listing *listing = setup->listing;
    DebugBuild debug = { debug_cubin, debug_cubin == listing->cubin
                                          ? listing->function
                                          : find_by_signature(debug_cubin, listing->function->signature) };
    PtxLaunch launch = { setup->block, .read_parameter = read_integer_parameter, .data = setup };

    return debug.function ? shared_arrays_typed(listing->cubin, listing->function,
                                                setup->dynamic_shared_bytes, debug, launch)
                          : NULL;
}

/* The arrays keep their bare names if the source cannot be built with -G. */
static void
find_array_types(CompiledKernel *kernel)
{
    const Cubin *debug_cubin = NULL;
    GPtrArray *typed = kernel->arrays->len > 0 && find_debug_build(kernel, &debug_cubin)
                           ? typed_arrays_of_launch(kernel->setup, debug_cubin)
                           : NULL;

    kernel->wants_array_types = false;
    if (typed) {
        g_ptr_array_unref(kernel->arrays);
        kernel->arrays = typed;
    }
}

static gboolean
add_arrays(CompiledKernel *kernel, Stream *stream, GError **error)
{
    if (kernel->wants_array_types)
        find_array_types(kernel);
    for (guint i = 0; i < kernel->arrays->len; i++)
        if (!stream_add_array(stream, kernel->arrays->pdata[i], error))
            return FALSE;
    return TRUE;
}

static gboolean
add_notes(const CompiledKernel *kernel, Stream *stream, GError **error)
{
    for (guint i = 0; i < kernel->notes->len; i++)
        if (!stream_add_note(stream, &g_array_index(kernel->notes, Note, i), error))
            return FALSE;
    return TRUE;
}

gboolean
compiled_kernel_read(CompiledKernel *kernel, Stream *stream, GError **error)
{
    const CompiledOptions *options = &kernel->options;
    GridOptions how = { .sample_blocks = options->sample_blocks,
                        .seed = options->seed,
                        .max_steps = options->max_steps };
    GridEffort effort;

    stream_set_arch(stream, kernel->arch);
    if ((kernel->program || prepare_launch(kernel, error)) &&
        grid_interpret(kernel->program, &how, stream, &effort, error) &&
        global_run(kernel->setup, &how, effort, stream, error) &&
        placement_check(kernel->program, &how, stream, error) && add_arrays(kernel, stream, error) &&
        add_notes(kernel, stream, error))
        return TRUE;
    blame(kernel, error);
    return FALSE;
}

void
compiled_kernel_want_array_types(CompiledKernel *kernel)
{
    if (kernel)
        kernel->wants_array_types = true;
}

void
compiled_kernel_set_thread_columns(CompiledKernel *kernel, unsigned columns)
{
    kernel->setup->thread_columns = columns;
}

const Listing *
compiled_kernel_listing(const CompiledKernel *kernel)
{
    return kernel->listing;
}

void
compiled_kernel_free(CompiledKernel *kernel)
{
    if (!kernel)
        return;
    program_release(kernel->program);
    setup_free(kernel->setup);
    listing_free(kernel->listing);
    g_ptr_array_unref(kernel->cubins);
    g_array_unref(kernel->notes);
    g_clear_pointer(&kernel->arrays, g_ptr_array_unref);
    g_clear_pointer(&kernel->debug_cubin, cubin_free);
    g_clear_pointer(&kernel->debug_scratch, scratch_free);
    g_clear_pointer(&kernel->scratch, scratch_free);
    g_free(kernel);
}
