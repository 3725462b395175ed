/* The cubins and listings of the launched kernels: one run of nvdisasm for each cubin, several at a time. */
#include "capture/private.h"

#include "base/pool.h"

#include <inttypes.h>

typedef struct {
    LoggedCubin *cubin;
    GPtrArray *symbols;
    GPtrArray *listings; /* NULL when nvdisasm failed */
} Job;

struct Disassembler {
    GHashTable *cubins;    /* LoggedCubin, by path */
    GHashTable *requested; /* Function */
    GHashTable *unstarted; /* Job, by its cubin */
    GPtrArray *jobs;
    Pool *pool;
    int n_running;
};

static void
logged_cubin_free(void *data)
{
    LoggedCubin *logged = data;

    g_hash_table_unref(logged->listings);
    g_clear_pointer(&logged->kept, g_bytes_unref);
    cubin_free(logged->cubin);
    g_free(logged);
}

LoggedCubin *
logged_cubin_open(CaptureState *state, uint64_t id, GError **error)
{
    g_autofree char *path = g_strdup_printf(CAPTURE_CUBIN_FORMAT, state->folder->path, id);
    LoggedCubin *logged = g_hash_table_lookup(state->disassembler->cubins, path);

    if (logged != NULL)
        return logged;

    Cubin *cubin = cubin_open(path, error);
    if (cubin == NULL)
        return NULL;
    logged = g_new0(LoggedCubin, 1);
    logged->cubin = cubin;
    logged->listings = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify) listing_free);
    g_hash_table_insert(state->disassembler->cubins, g_steal_pointer(&path), logged);
    return logged;
}

static void
job_free(void *data)
{
    Job *job = data;

    g_ptr_array_unref(job->symbols);
    g_clear_pointer(&job->listings, g_ptr_array_unref);
    g_free(job);
}

/* After a failure, logged_listing() tries again and gives the error. */
static void
run_job(void *data, void *disassembler)
{
    Job *job = data;

    g_ptr_array_add(job->symbols, NULL);
    job->listings = listing_read_many(job->cubin->cubin, (const char *const *) job->symbols->pdata, NULL);
    g_atomic_int_add(&((Disassembler *) disassembler)->n_running, -1);
}

Disassembler *
disassembler_new(void)
{
    Disassembler *disassembler = g_new(Disassembler, 1);

    *disassembler = (Disassembler){
        .cubins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, logged_cubin_free),
        .requested = g_hash_table_new(NULL, NULL),
        .unstarted = g_hash_table_new(NULL, NULL),
        .jobs = g_ptr_array_new_with_free_func(job_free),
        .pool = pool_new(run_job, disassembler, g_get_num_processors()),
    };
    return disassembler;
}

void
disassembler_free(Disassembler *disassembler)
{
    g_clear_pointer(&disassembler->pool, pool_free);
    g_ptr_array_unref(disassembler->jobs);
    g_hash_table_unref(disassembler->unstarted);
    g_hash_table_unref(disassembler->requested);
    g_hash_table_unref(disassembler->cubins);
    g_free(disassembler);
}

void
disassembler_request(Disassembler *disassembler, LoggedCubin *cubin, const Function *function)
{
    Job *job = g_hash_table_lookup(disassembler->unstarted, cubin);

    if (!g_hash_table_add(disassembler->requested, (void *) function))
        return;
    if (job == NULL) {
        job = g_new(Job, 1);
        *job = (Job){ cubin, g_ptr_array_new() };
        g_ptr_array_add(disassembler->jobs, job);
        g_hash_table_insert(disassembler->unstarted, cubin, job);
    }
    g_ptr_array_add(job->symbols, (char *) function->symbol);
}

static gboolean
start_job(G_GNUC_UNUSED void *cubin, void *job, void *data)
{
    Disassembler *disassembler = data;

    g_atomic_int_inc(&disassembler->n_running);
    pool_push(disassembler->pool, job);
    return TRUE;
}

void
disassembler_start(Disassembler *disassembler)
{
    g_hash_table_foreach_remove(disassembler->unstarted, start_job, disassembler);
}

bool
disassembler_is_idle(Disassembler *disassembler)
{
    return g_atomic_int_get(&disassembler->n_running) == 0;
}

static void
keep_listings(Job *job)
{
    if (job->listings == NULL)
        return;
    g_ptr_array_set_free_func(job->listings, NULL);
    for (guint i = 0; i < job->listings->len; i++)
        g_hash_table_insert(job->cubin->listings, job->symbols->pdata[i], job->listings->pdata[i]);
}

static bool
needs_listing(const LoggedLaunch *launch)
{
    return launch->public.finished && launch->public.uses_shared_pipe;
}

gboolean
disassemble_launched(CaptureState *state, GError **error)
{
    Disassembler *disassembler = state->disassembler;
    const GPtrArray *launches = state->public.launches;

    for (guint i = 0; i < launches->len; i++) {
        const LoggedLaunch *launch = launches->pdata[i];

        if (needs_listing(launch))
            disassembler_request(disassembler, launch->kernel->cubin, launch->kernel->function);
    }
    disassembler_start(disassembler);
    g_clear_pointer(&disassembler->pool, pool_free);
    for (guint i = 0; i < disassembler->jobs->len; i++)
        keep_listings(disassembler->jobs->pdata[i]);
    for (guint i = 0; i < launches->len; i++) {
        const LoggedLaunch *launch = launches->pdata[i];

        if (needs_listing(launch) &&
            logged_listing(launch->kernel->cubin, launch->kernel->function, error) == NULL)
            return FALSE;
    }
    return TRUE;
}

/* The driver's functions, such as malloc() and printf(), are called through a register. */
static bool
calls_unseen_code(const Instruction *instruction)
{
    return instruction_does(instruction, ACTION_CALL) && instruction_target(instruction) == NO_PC;
}

bool
captured_has_generic_atomics(const CapturedLaunch *launch)
{
    const LoggedKernel *kernel = ((const LoggedLaunch *) launch)->kernel;
    const Listing *listing = g_hash_table_lookup(kernel->cubin->listings, kernel->function->symbol);

    for (size_t i = 0; listing != NULL && i < listing->n_instructions; i++)
        if ((instruction_does(&listing->instructions[i], ACTION_ATOMIC) &&
             opcode_is_generic(listing->instructions[i].opcode)) ||
            calls_unseen_code(&listing->instructions[i]))
            return true;
    return false;
}

const Listing *
logged_listing(LoggedCubin *cubin, const Function *function, GError **error)
{
    Listing *listing = g_hash_table_lookup(cubin->listings, function->symbol);

    if (listing == NULL && (listing = listing_read(cubin->cubin, function->symbol, error)) != NULL)
        g_hash_table_insert(cubin->listings, (char *) function->symbol, listing);
    return listing;
}
