/* Checks a launch as the driver would, then has it priced and computed. */
#include "host/private.h"

#include "base/error.h"
#include "model/occupancy.h"
#include "model/tile.h"
#include "sass/launch_shape.h"

static Dim3
dim3_of(const uint32_t size[3])
{
    return (Dim3){ size[0], size[1], size[2] };
}

static LoadedKernel *
loaded_kernel_of(const HostRun *run, const HostLaunch *launch)
{
    return launch->kernel < run->kernels->len ? &g_array_index(run->kernels, LoadedKernel, launch->kernel)
                                              : NULL;
}

unsigned
blocks_per_sm(const HostRun *run, const Function *function, const HostLaunch *launch)
{
    Dim3 block = dim3_of(launch->block);
    bool fits = MAX(block.x, MAX(block.y, block.z)) <= MAX_BLOCK_THREADS && dim3_volume(block) > 0 &&
                dim3_volume(block) <= MAX_BLOCK_THREADS && launch->dynamic_shared_bytes <= SHARED_LIMIT_BYTES;

    return !fits ? 0
                 : occupancy_of(run->arch, dim3_volume(block), function->registers,
                                function->shared_bytes + launch->dynamic_shared_bytes)
                       .blocks_per_sm;
}

gboolean
answer_count_blocks(HostRun *run, Exchange *exchange, G_GNUC_UNUSED GError **error)
{
    const LoadedKernel *kernel = loaded_kernel_of(run, &exchange->message.launch);

    if (kernel == NULL)
        exchange->status = HOST_INVALID_VALUE;
    else
        exchange->message.id = blocks_per_sm(run, kernel->function, &exchange->message.launch);
    return TRUE;
}

gboolean
answer_count_clusters(HostRun *run, Exchange *exchange, G_GNUC_UNUSED GError **error)
{
    const HostLaunch launch = exchange->message.launch;
    const LoadedKernel *kernel = loaded_kernel_of(run, &launch);
    uint64_t cluster_blocks = kernel != NULL ? dim3_volume(launch.cluster[0] > 0 ? dim3_of(launch.cluster)
                                                                                 : kernel->function->cluster)
                                             : 0;

    if (cluster_blocks == 0 || cluster_blocks > MAX_CLUSTER_BLOCKS) {
        exchange->status = HOST_INVALID_CLUSTER_SIZE;
    } else if (!gpu_count_clusters(run->gpu, blocks_per_sm(run, kernel->function, &launch), cluster_blocks,
                                   &exchange->message.id)) {
        add_name(run->missing, "cudaOccupancyMaxActiveClusters, for more than two blocks on this GPU");
        exchange->status = HOST_NOT_SUPPORTED;
    }
    return TRUE;
}

static size_t
parameter_bytes(const Function *function)
{
    size_t size_bytes = 0;

    for (guint i = 0; i < function->parameters->len; i++) {
        const Parameter *parameter = &g_array_index(function->parameters, Parameter, i);

        size_bytes = MAX(size_bytes, (size_t) parameter->offset_bytes + parameter->size_bytes);
    }
    return size_bytes;
}

static LaunchShape
shape_of(const Function *function, const HostLaunch *launch)
{
    return (LaunchShape){ .grid = launch_grid_in_blocks(function, dim3_of(launch->grid)),
                          .block = dim3_of(launch->block),
                          .cluster = dim3_of(launch->cluster),
                          .dynamic_shared_bytes = launch->dynamic_shared_bytes };
}

/* A launch that the GPU would refuse is the program's to handle, and is named in the report. */
static HostStatus
check_launch(HostRun *run, const LoadedKernel *kernel, const HostLaunch *launch)
{
    LaunchShape shape = shape_of(kernel->function, launch);
    unsigned n_blocks = blocks_per_sm(run, kernel->function, launch);
    bool is_empty = dim3_volume(shape.grid) == 0 || dim3_volume(shape.block) == 0;
    HostStatus status = HOST_SUCCESS;

    if (is_empty || !launch_shape_check(kernel->listing, &shape, NULL))
        status = HOST_INVALID_VALUE;
    else if (n_blocks == 0)
        status = HOST_OUT_OF_RESOURCES;
    else if (launch->is_cooperative && dim3_volume(shape.grid) > (uint64_t) n_blocks * run->gpu->n_sms)
        status = HOST_COOPERATIVE_TOO_LARGE;
    if (status != HOST_SUCCESS)
        add_name(run->refused, kernel->function->name);
    return status;
}

LaunchSetup *
setup_of_launch(const HostRun *run, const Command *launch)
{
    const LoadedKernel *kernel = loaded_kernel_of(run, &launch->message.launch);
    LaunchShape shape = shape_of(kernel->function, &launch->message.launch);
    LaunchSetup *setup = launch_shape_setup(kernel->listing, &shape);

    setup_use_device(setup, run->memory, kernel->loaded->addresses);
    setup_set_parameter_bytes(setup, 0, launch->parameters, launch->message.text_bytes);
    return setup;
}

GPtrArray *
host_run_setups(const HostRun *run)
{
    GPtrArray *setups = g_ptr_array_new_with_free_func((GDestroyNotify) setup_free);

    for (guint i = 0; i < run->distinct_launches->len; i++)
        g_ptr_array_add(setups, setup_of_launch(run, run->distinct_launches->pdata[i]));
    return setups;
}

/* The last price holds unless it rests on data, or the launch can now be counted. */
static gboolean
update_price(HostRun *run, Command *launch, const LaunchSetup *setup, RunCounts **tried, GError **error)
{
    uint64_t constants_digest =
        digest_of_constants(run, loaded_kernel_of(run, &launch->message.launch)->loaded);

    if (launch->quick_trace.size_bytes > 0 && !launch->rests_on_memory &&
        launch->constants_digest == constants_digest &&
        !(launch->needs_counting && can_compute(run, launch->work)))
        return TRUE;
    launch->constants_digest = constants_digest;
    return price_quickly(run, launch, setup, tried, error);
}

static gboolean
execute_launch(HostRun *run, Command *launch, Execution *execution, GError **error)
{
    g_autoptr(LaunchSetup) setup = setup_of_launch(run, launch);
    g_autoptr(RunCounts) tried = NULL;
    bool is_new = launch->work == 0, is_computed;

    if (!execution->is_priced && !update_price(run, launch, setup, &tried, error))
        return FALSE;
    if (is_new) {
        g_ptr_array_add(run->distinct_launches, launch);
        sample_for_time(run, launch, setup);
    }
    if (is_new && run->options.before_launch != NULL)
        run->options.before_launch(setup, run->options.launch_data);
    execution->trace = launch->quick_trace;
    if (!compute_results(run, launch, setup, tried, execution, &is_computed, error))
        return FALSE;
    if (is_computed)
        return TRUE;
    if (!execution->is_priced && launch->quick_trace.size_bytes == 0 &&
        !price_quickly(run, launch, setup, NULL, error))
        return FALSE;
    execution->trace = launch->quick_trace;
    forget_kernel_outputs(run, loaded_kernel_of(run, &launch->message.launch), launch->parameters);
    return TRUE;
}

/* The interpreter's errors are worded for launches that were typed. */
static void
drop_advice_on_flags(GError **error)
{
    if (error == NULL)
        return;

    g_autoptr(GRegex) advice = g_regex_new("; (check|is) [^\n]*--(args|block|cluster)[^\n]*", 0, 0, NULL);
    char *message = g_regex_replace_literal(advice, (*error)->message, -1, 0, "", 0, NULL);

    if (message != NULL) {
        g_free((*error)->message);
        (*error)->message = message;
    }
}

gboolean
answer_launch(HostRun *run, Exchange *exchange, GError **error)
{
    LoadedKernel *kernel = loaded_kernel_of(run, &exchange->message.launch);

    if (kernel == NULL || exchange->message.text_bytes != parameter_bytes(kernel->function))
        return fail_input(error, "the program sent a damaged launch");
    if (!read_listing(kernel, error))
        return FALSE;
    exchange->status = check_launch(run, kernel, &exchange->message.launch);
    if (exchange->status != HOST_SUCCESS)
        return TRUE;

    Command *launch = command_of(run, exchange, sizeof exchange->message.launch, execute_launch);
    Execution execution = { .printed = exchange->answer_text };

    if (!run_command(run, launch, &execution, error)) {
        drop_advice_on_flags(error);
        g_prefix_error(error, "launch %u, of %s: ", run->launches->len + 1, kernel->function->name);
        return FALSE;
    }
    g_array_append_val(run->launches, ((PricedLaunch){ launch, execution.trace }));
    return TRUE;
}
