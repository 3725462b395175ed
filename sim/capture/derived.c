/* A capture has no tensor copy (TMA), which Compute Sanitizer does not show, and no global access, which
 * would make it far slower. The interpreter finds them instead, from the launch's shape and parameters,
 * unless they depend on what global memory held. */
#include "capture/private.h"

#include "sass/launch_shape.h"
#include "sass/run/global_run.h"

/* Warp instructions. The first two keep one launch to a fraction of a second, and the last a whole capture to
 * a few seconds. */
enum {
    MAX_BLOCK_STEPS = 1 << 20,
    MAX_LAUNCH_STEPS = 1 << 22,
    MAX_CAPTURE_STEPS = 1 << 25,
};

typedef struct {
    Sink sink;
    TensorCopies *found;
} Collector;

typedef struct {
    Sink sink;
    GArray *accesses; /* GlobalAccess; NULL until the first call */
} GlobalCollector;

static void
tensor_copies_free(void *data)
{
    TensorCopies *found = data;

    g_array_unref(found->copies);
    g_free(found);
}

static gboolean
collect_tile(Sink *sink, const Site *site, const TileRequest *request, G_GNUC_UNUSED GError **error)
{
    TensorCopies *found = ((Collector *) sink)->found;

    if (site->op.kind == OP_WARPGROUP_MMA) {
        found->n_wgmmas += request->count;
    } else if (opcode_takes_tensor_map(opcode_find(site->op.mnemonic))) {
        g_array_append_val(found->copies, ((TensorCopy){ site->pc, *request }));
        found->is_exact &= request->operands.a.bytes > 0;
    }
    return TRUE;
}

/* Only doubt about a site with lanes leaves the copies exact. */
static gboolean
collect_note(Sink *sink, const Note *note, G_GNUC_UNUSED GError **error)
{
    ((Collector *) sink)->found->is_exact &= note->site != NULL && !op_is_tile(&note->site->op);
    return TRUE;
}

/* NULL if the shape is one that the interpreter refuses. */
static LaunchSetup *
launch_setup_of(const CapturedLaunch *launch, const Listing *listing)
{
    const LaunchShape shape = { .grid = launch->launch.grid,
                                .block = launch->launch.block,
                                .cluster = dim3_volume(launch->cluster) > 1 ? launch->cluster : (Dim3){ 0 },
                                .dynamic_shared_bytes = launch->dynamic_shared_bytes };
    LaunchSetup *setup =
        launch_shape_check(listing, &shape, NULL) ? launch_shape_setup(listing, &shape) : NULL;

    if (setup != NULL)
        setup_set_parameter_bytes(setup, 0, g_bytes_get_data(launch->parameters, NULL),
                                  g_bytes_get_size(launch->parameters));
    return setup;
}

static TensorCopies *
interpret(const LoggedLaunch *logged, const Listing *listing, uint64_t *n_steps)
{
    const CapturedLaunch *launch = &logged->public;
    const GridOptions options = { .max_steps = MAX_BLOCK_STEPS, .max_grid_steps = MAX_LAUNCH_STEPS };
    g_autoptr(LaunchSetup) setup = launch_setup_of(launch, listing);
    TensorCopies *found = g_new(TensorCopies, 1);

    *found =
        (TensorCopies){ .copies = g_array_new(FALSE, FALSE, sizeof(TensorCopy)), .is_exact = setup != NULL };
    if (setup == NULL)
        return found;

    g_autoptr(Program) program = program_decode(setup);
    Collector collector = { { .tile = collect_tile, .note = collect_note }, found };
    g_autoptr(Stream) stream = stream_new(&collector.sink, launch->launch.arch);
    g_autoptr(GError) error = NULL;
    GridEffort effort = { 0 };

    if (!grid_interpret(program, &options, stream, &effort, &error) || !stream_finish(stream, &error))
        found->is_exact = false;
    /* A block that gives up may have used all its steps, and is not in the count. */
    *n_steps += effort.steps + listing->n_instructions + (error != NULL ? MAX_BLOCK_STEPS : 0);
    return found;
}

static bool
has_tensor_copy(const Listing *listing)
{
    for (size_t i = 0; listing != NULL && i < listing->n_instructions; i++)
        if (opcode_takes_tensor_map(listing->instructions[i].opcode))
            return true;
    return false;
}

static guint
hash_inputs(const void *launch)
{
    return g_bytes_hash(((const LoggedLaunch *) launch)->public.parameters);
}

static gboolean
have_same_inputs(const void *a, const void *b)
{
    const CapturedLaunch *first = a, *second = b;

    return first->symbol == second->symbol && launch_equal(&first->launch, &second->launch) &&
           memcmp(&first->cluster, &second->cluster, sizeof(Dim3)) == 0 &&
           first->dynamic_shared_bytes == second->dynamic_shared_bytes &&
           g_bytes_equal(first->parameters, second->parameters);
}

void
derive_tensor_copies(CaptureState *state)
{
    /* A kernel that is not exact once, such as one that takes its tiles from an atomic counter, seldom is
     * later. */
    g_autoptr(GHashTable) inexact_kernels = g_hash_table_new(NULL, NULL);
    uint64_t n_steps = 0;

    state->tensor_copies = g_hash_table_new_full(hash_inputs, have_same_inputs, NULL, tensor_copies_free);
    for (guint i = 0; i < state->public.launches->len; i++) {
        LoggedLaunch *launch = state->public.launches->pdata[i];
        const Listing *listing = g_hash_table_lookup(launch->kernel->cubin->listings, launch->public.symbol);

        if (!launch->public.finished || launch->public.parameters == NULL || launch->public.launch.sampled)
            continue;

        TensorCopies *found = g_hash_table_lookup(state->tensor_copies, launch);
        if (found == NULL && n_steps < MAX_CAPTURE_STEPS &&
            !g_hash_table_contains(inexact_kernels, listing) && has_tensor_copy(listing)) {
            found = interpret(launch, listing, &n_steps);
            g_hash_table_insert(state->tensor_copies, launch, found);
            if (!found->is_exact)
                g_hash_table_add(inexact_kernels, (void *) listing);
        }
        launch->tensor_copies = found;
    }
}

static gboolean
collect_global(Sink *sink, const GlobalAccess *access, G_GNUC_UNUSED GError **error)
{
    GlobalCollector *collector = (GlobalCollector *) sink;

    if (collector->accesses == NULL)
        collector->accesses = g_array_new(FALSE, FALSE, sizeof(GlobalAccess));
    if (access != NULL) {
        GlobalAccess copy = *access;

        copy.mnemonic = g_intern_string(access->mnemonic);
        copy.at = g_intern_string(access->at);
        g_array_append_val(collector->accesses, copy);
    }
    return TRUE;
}

/* NULL if the run fails. */
static GArray *
interpret_global(CaptureState *state, const LoggedLaunch *logged)
{
    const Listing *listing = g_hash_table_lookup(logged->kernel->cubin->listings, logged->public.symbol);
    g_autoptr(LaunchSetup) setup = listing != NULL ? launch_setup_of(&logged->public, listing) : NULL;
    GlobalCollector collector = { .sink.global = collect_global };
    g_autoptr(Stream) stream = stream_new(&collector.sink, logged->public.launch.arch);
    const GridOptions options = { .max_steps = MAX_LAUNCH_STEPS,
                                  .max_grid_steps = MAX_LAUNCH_STEPS,
                                  .work = &state->global_work };

    if (setup == NULL)
        return NULL;
    global_run(setup, &options, (GridEffort){ 0 }, stream, NULL);
    /* A block that gives up may have used all its steps, and is not in the count. */
    state->global_work += listing->n_instructions + (collector.accesses == NULL ? MAX_LAUNCH_STEPS : 0);
    return collector.accesses;
}

static void
accesses_free(void *accesses)
{
    if (accesses != NULL)
        g_array_unref(accesses);
}

gboolean
derive_global_sectors(CaptureState *state, const LoggedLaunch *launch, Stream *stream, GError **error)
{
    if (!stream_takes_global(stream) || launch->public.parameters == NULL)
        return TRUE;
    if (state->global_accesses == NULL)
        state->global_accesses = g_hash_table_new_full(hash_inputs, have_same_inputs, NULL, accesses_free);
    if (!g_hash_table_contains(state->global_accesses, launch) && state->global_work < MAX_CAPTURE_STEPS)
        g_hash_table_insert(state->global_accesses, (void *) launch, interpret_global(state, launch));

    const GArray *accesses = g_hash_table_lookup(state->global_accesses, launch);

    for (guint i = 0; accesses != NULL && i < accesses->len; i++)
        if (!stream_add_global(stream, &g_array_index(accesses, GlobalAccess, i), error))
            return FALSE;
    return accesses == NULL || stream_add_global(stream, NULL, error);
}
