/* Decides whether a launch is computed, and says why not. */
#include "host/private.h"

#include "sass/compute/compute.h"

enum {
    GRID_WORKSPACE_BYTES = 32,
    DECODING_WORK = 100, /* what a launch is charged for each instruction of its kernel */
};

static bool
goes_on(double fraction, void *data)
{
    const HostRun *run = data;

    if (run->options.progress != NULL)
        run->options.progress(fraction, run->options.progress_data);
    return !program_has_ended(run);
}

static uint64_t
clear_grid_workspace(HostRun *run)
{
    if (run->grid_workspace == 0) {
        const Allocation *allocation =
            device_allocate(run->memory, GRID_WORKSPACE_BYTES, HOST_MEMORY_VARIABLE, false);

        if (allocation == NULL)
            return 0;
        run->grid_workspace = allocation->address;
    }
    device_mark(run->memory, run->grid_workspace, GRID_WORKSPACE_BYTES, true);
    memset(device_bytes(run->memory, run->grid_workspace), 0, GRID_WORKSPACE_BYTES);
    return run->grid_workspace;
}

static uint64_t
find_heap(HostRun *run, const Listing *listing)
{
    if (run->heap == 0 && may_use_heap(listing)) {
        const Allocation *allocation = device_allocate(run->memory, HEAP_BYTES, HOST_MEMORY_VARIABLE, false);

        run->heap = allocation != NULL ? allocation->address : 0;
    }
    return run->heap;
}

bool
can_compute(const HostRun *run, uint64_t work)
{
    return run->budget_left > 0 && work <= run->budget_left;
}

/* Returns whether the launch has read none of what it wrote. */
static bool
note_uses(HostRun *run, Command *launch, const Computed *computed)
{
    bool is_idempotent = true, approximates = computed->approximates;

    FOR_EACH_ALLOCATION (allocation, run->memory) {
        launch->uses_host_memory |= allocation->uses && allocation->host_has_access;
        is_idempotent &= allocation->uses != (USE_READ | USE_WRITE);
        approximates |= allocation->uses & USE_READ && allocation->is_approximate;
    }
    FOR_EACH_ALLOCATION (allocation, run->memory) {
        if (!(allocation->uses & USE_WRITE))
            continue;
        device_note_write(allocation);
        allocation->is_approximate |= approximates && allocation->address != run->grid_workspace;
        if (computed->end != COMPUTE_DONE)
            forget_allocation(run, allocation);
    }
    return is_idempotent;
}

static gboolean
compute(HostRun *run, Command *launch, LaunchSetup *setup, const RunCounts *tried, Execution *execution,
        Computed *computed, GError **error)
{
    const HostLaunch *shape = &launch->message.launch;
    g_autoptr(Recording) recording = tried != NULL ? recording_begin(run) : NULL;
    const ComputeOptions options = {
        .arch = run->arch,
        .n_sms = run->gpu->n_sms,
        .heap = find_heap(run, setup->listing),
        .max_work = run->budget_left,
        .max_steps = run->options.compiled.max_steps,
        .max_resident = (uint64_t) blocks_per_sm(run, setup->listing->function, shape) * run->gpu->n_sms,
        .printed = execution->printed,
        .stream = recording != NULL ? recording->stream : NULL,
        .tried = tried,
        .goes_on = goes_on,
        .data = run,
    };

    setup_set_grid_workspace(setup, shape->is_cooperative ? clear_grid_workspace(run) : 0);
    FOR_EACH_ALLOCATION (allocation, run->memory)
        allocation->uses = 0;

    gboolean done = compute_launch(setup, &options, computed, error);
    bool is_computed = computed->end == COMPUTE_DONE;

    if (run->options.progress != NULL)
        run->options.progress(1, run->options.progress_data);
    execution->is_idempotent = note_uses(run, launch, computed) && is_computed;
    launch->work = is_computed ? computed->work : MAX(launch->work, computed->work);
    run->budget_left -=
        MIN(run->budget_left, computed->work + setup->listing->n_instructions * DECODING_WORK);
    return done && (recording == NULL || !is_computed || recording_keep(recording, &execution->trace, error));
}

static char *
describe_end(const HostRun *run, const char *kernel, const Computed *computed)
{
    const Instruction *undefined = computed->undefined;
    const ComputeBudget *budget = &run->options.compute;

    if (computed->end == COMPUTE_PAST_BUDGET)
        return g_strdup_printf("launches past the budget of %" G_GUINT64_FORMAT
                               " instructions were not computed, so the program's own checks may fail; "
                               "--compute all computes everything",
                               budget->is_given ? budget->instructions : DEFAULT_COMPUTE_BUDGET);
    if (computed->end == COMPUTE_LACKS_INPUT)
        return g_strdup("launches that read results which were not computed were not computed either");
    if (computed->end == COMPUTE_INTERRUPTED)
        return g_strdup_printf("the program ended while %.80s was being computed", kernel);
    return g_strdup_printf("%.60s was not computed: banksim cannot compute %.50s%s%.50s", kernel,
                           undefined != NULL ? undefined->mnemonic : "one of its barriers",
                           undefined != NULL && undefined->at != NULL ? " at " : "",
                           undefined != NULL && undefined->at != NULL ? undefined->at : "");
}

gboolean
compute_results(HostRun *run, Command *launch, LaunchSetup *setup, const RunCounts *tried,
                Execution *execution, bool *is_computed, GError **error)
{
    Computed computed = { .end = COMPUTE_PAST_BUDGET };

    if (can_compute(run, launch->work) && !compute(run, launch, setup, tried, execution, &computed, error))
        return FALSE;
    *is_computed = computed.end == COMPUTE_DONE;
    if (*is_computed)
        return TRUE;

    g_autofree char *reason = describe_end(run, setup->listing->function->name, &computed);

    if (!run->options.compute.is_given || run->options.compute.instructions > 0)
        add_name(run->remarks, reason);
    run->n_uncomputed++;
    g_string_truncate(execution->printed, 0);
    return TRUE;
}
