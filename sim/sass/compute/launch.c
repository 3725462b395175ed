/* Each thread takes the grid's clusters in order and runs them one at a time. When those that it has all poll
 * global memory, they may be waiting for a later one, so it starts that as well. */
#include "sass/compute/private.h"

#include "base/cancel.h"
#include "base/integers.h"
#include "base/pool.h"
#include "sass/compute/warp_swapper.h"
#include "sass/run/approximate.h"
#include "sass/run/cluster.h"
#include "sass/run/global_run.h"
#include "sass/run/results.h"

enum {
    REPORT_STEPS = 1 << 16, /* a thread runs this many before it looks at the others */
    ASK_MICROSECONDS = 50000,
    IDLE_STEPS = 64, /* what a round of nothing but polls is charged */
    MAX_PRINTED_BYTES = 1 << 26,
    MAX_HELD_REQUESTS = 1 << 14, /* distinct ones, by a thread, before they go to the stream */
    REQUEST_WORK = 24,           /* what a distinct request is charged, to be stored and priced */
};

typedef struct {
    const Program *program;
    const ComputeOptions *options;
    uint64_t n_clusters; /* to run */
    /* Atomic. */
    uint64_t n_started, n_resident;
    bool has_ended;
    GMutex memory_lock;
    /* Under the lock. */
    GMutex lock;
    Computed *computed;
    GError *error;
    int64_t asked_at;
    GArray *printed; /* Printed */
    size_t printed_bytes;
    RunCounts *total;
    Results *results; /* NULL unless requests are counted */
    GArray *finished; /* PricedBox */
} Grid;

typedef struct {
    uint64_t cluster;
    char *text;
} Printed;

typedef struct {
    Grid *grid;
    GPtrArray *residents; /* those that run come first */
    guint n_running;
    uint64_t steps;    /* since its last report */
    RunCounts *counts; /* of all its residents */
    GArray *finished;  /* PricedBox */
    WarpSwapper *swapper;
} Worker;

/* An mma takes about as long as its multiplications, 32 at a time. */
uint64_t
work_to_compute(const Listing *listing, const uint64_t *executed)
{
    double work = 0;

    for (size_t i = 0; i < listing->n_instructions; i++) {
        const Instruction *instruction = &listing->instructions[i];
        unsigned element_bits = instruction->opcode->element_bits;
        RegisterList read, written = { .n = 0 };

        if (element_bits)
            instruction_registers(instruction, &read, &written);
        work += (double) executed[i] * (1 + (element_bits ? written.n * 256.0 / element_bits : 0));
    }
    return work < (double) INT64_MAX ? (uint64_t) work : INT64_MAX;
}

/* Under the lock. The first reason holds. */
static bool
end_launch(Grid *grid, ComputeEnd end)
{
    if (__atomic_exchange_n(&grid->has_ended, true, __ATOMIC_RELAXED))
        return false;
    grid->computed->end = end;
    return true;
}

/* Under the lock. */
static void
send_requests(Grid *grid, RunCounts *counts)
{
    grid->computed->work += (uint64_t) counts->requests->entries->len * REQUEST_WORK;
    if (grid->error || !results_add_requests(grid->results, counts, &grid->error)) {
        tally_clear(counts->requests);
        end_launch(grid, COMPUTE_INTERRUPTED);
    }
}

static void
spill_to_stream(Cluster *cluster, void *data)
{
    Grid *grid = data;

    counts_commit_requests(cluster->counts, &cluster->box, 1);
    g_mutex_lock(&grid->lock);
    send_requests(grid, cluster->counts);
    g_mutex_unlock(&grid->lock);
}

static Resident *
resident_new(const Worker *worker)
{
    Grid *grid = worker->grid;
    const LaunchSetup *setup = grid->program->setup;
    uint64_t max_steps = grid->options->max_steps;
    Cluster *cluster = cluster_new(grid->program, grid->options->arch, max_steps ? max_steps : UINT64_MAX);
    uint32_t end = cubin_shared_start(setup->listing->cubin) + setup->listing->function->shared_bytes +
                   setup->dynamic_shared_bytes;

    cluster->counts = worker->counts;
    cluster->ignores_requests = !grid->results;
    cluster->spill = spill_to_stream;
    cluster->spill_data = grid;
    cluster->max_entries = MAX_HELD_REQUESTS;
    cluster->call_outside = compute_call;
    cluster->resident = g_new(Resident, 1);
    *cluster->resident = (Resident){
        .cluster = cluster,
        .options = grid->options,
        .memory_lock = &grid->memory_lock,
        .shared_end_bytes =
            MIN(round_up(end, shared_granule_bytes(sm_of(grid->options->arch))), SHARED_LIMIT_BYTES),
        .polled = g_new0(uint64_t, (size_t) cluster->n_warps * grid->program->n_accesses),
        .printed = g_string_new(NULL),
    };
    return cluster->resident;
}

static void
resident_free(void *data)
{
    Resident *resident = data;

    g_clear_error(&resident->cluster->error);
    cluster_free(resident->cluster);
    g_string_free(resident->printed, TRUE);
    g_free(resident->stacks);
    g_free(resident->polled);
    g_free(resident);
}

/* False if none is left. */
static bool
start_cluster(Worker *worker)
{
    Grid *grid = worker->grid;
    const LaunchSetup *setup = grid->program->setup;
    uint64_t index = __atomic_fetch_add(&grid->n_started, 1, __ATOMIC_RELAXED);

    if (index >= grid->n_clusters)
        return false;
    if (grid->n_clusters > 1)
        index = __extension__(unsigned __int128) index * (dim3_volume(setup->clusters) - 1) /
                (grid->n_clusters - 1);
    if (worker->n_running == worker->residents->len)
        g_ptr_array_add(worker->residents, resident_new(worker));

    Resident *resident = worker->residents->pdata[worker->n_running++];

    resident->index = index;
    resident->cycles = 0;
    resident->cluster->box = box_of_cluster(setup, index);
    swap_warps_in(worker->swapper, resident->cluster);
    cluster_start(resident->cluster);
    __atomic_fetch_add(&grid->n_resident, 1, __ATOMIC_RELAXED);
    return true;
}

static void
report_steps(Worker *worker)
{
    Grid *grid = worker->grid;
    const ComputeOptions *options = grid->options;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&grid->lock);
    uint64_t n_started = MIN(__atomic_load_n(&grid->n_started, __ATOMIC_RELAXED), grid->n_clusters);

    grid->computed->work += worker->steps;
    worker->steps = 0;
    if (grid->computed->work > options->max_work)
        end_launch(grid, COMPUTE_PAST_BUDGET);
    if (is_cancelled(cancel_current()))
        end_launch(grid, COMPUTE_INTERRUPTED);
    if (!options->goes_on || g_get_monotonic_time() - grid->asked_at < ASK_MICROSECONDS)
        return;
    grid->asked_at = g_get_monotonic_time();
    if (!options->goes_on((double) (n_started - 1) / (double) grid->n_clusters, options->data))
        end_launch(grid, COMPUTE_INTERRUPTED);
}

/* Whatever pricing would report as a gap, but for polls, means that some value was not known. */
static bool
find_loss(const Resident *resident, Cause *cause)
{
    Cluster *cluster = resident->cluster;
    RunCounts *counts = cluster->counts;

    *cause = resident->cause;
    if (resident->is_stopped)
        return true;
    for (unsigned i = 0; i < cluster->n_blocks; i++) {
        *cause = cluster->blocks[i].memory.loss;
        if (cluster->blocks[i].memory.is_lost)
            return true;
    }
    for (GapKind kind = 0; counts->has_pending_gaps && kind < N_GAP_KINDS; kind++) {
        for (uint32_t i = 0; kind != GAP_POLLED && kind != GAP_SCHEDULED && i < counts->n_instructions; i++) {
            *cause = counts->gaps[kind][i].cause;
            if (counts->gaps[kind][i].pending)
                return true;
        }
    }
    counts->has_pending_gaps = false;
    *cause = (Cause){ .instruction = NO_INSTRUCTION, .kind = CAUSE_UNDEFINED };
    return cluster->has_skipped;
}

/* An error that follows an unknown value may not be the kernel's fault. */
static void
check_resident(Grid *grid, const Resident *resident)
{
    const Listing *listing = grid->program->setup->listing;
    Cause cause;
    bool is_lost = find_loss(resident, &cause);

    if (!is_lost && !resident->cluster->error)
        return;

    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&grid->lock);

    if (!end_launch(grid, cause.kind == CAUSE_STRAY || cause.kind == CAUSE_BUFFER ? COMPUTE_LACKS_INPUT
                                                                                  : COMPUTE_UNDEFINED))
        return;
    if (!is_lost)
        grid->error = g_steal_pointer(&resident->cluster->error);
    else if (cause.instruction < listing->n_instructions)
        grid->computed->undefined = &listing->instructions[cause.instruction];
}

static void
keep_printed(Grid *grid, Resident *resident)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&grid->lock);

    grid->printed_bytes += resident->printed->len;
    if (grid->printed_bytes <= MAX_PRINTED_BYTES)
        g_array_append_val(grid->printed, ((Printed){ resident->index, g_strdup(resident->printed->str) }));
    g_string_truncate(resident->printed, 0);
}

/* The residents of a thread share its counts, so each takes its cycles out of them after its round. */
static void
take_cycles(Worker *worker, Resident *resident)
{
    const Cluster *cluster = resident->cluster;
    PricedBox priced;

    counts_commit_requests(worker->counts, &cluster->box, 1);
    resident->cycles += worker->counts->pending_cycles;
    worker->counts->pending_cycles = 0;
    if (cluster_is_running(cluster) || worker->grid->n_clusters > MAX_BLOCK_RUNS)
        return;
    memcpy(priced.box.ranges, cluster->box.ranges, sizeof priced.box.ranges);
    priced.cycles_each = resident->cycles / cluster->n_blocks;
    g_array_append_val(worker->finished, priced);
}

/* Returns whether all that still run are polling. */
static bool
run_round(Worker *worker)
{
    Resident **residents = (Resident **) worker->residents->pdata;
    bool all_poll = true;

    for (guint i = 0; i < worker->n_running; i++) {
        Resident *resident = residents[i];
        uint64_t before = resident->cluster->n_steps;

        swap_warps_in(worker->swapper, resident->cluster);
        resident->is_polling = false;
        if (worker->grid->results)
            cluster_check_tally(resident->cluster);
        cluster_run_round(resident->cluster);
        if (worker->grid->results)
            take_cycles(worker, resident);
        worker->steps += resident->cluster->n_steps - before;
        all_poll &= resident->is_polling;
        check_resident(worker->grid, resident);
        if (resident->printed->len > 0)
            keep_printed(worker->grid, resident);
        if (!cluster_is_running(resident->cluster)) {
            residents[i--] = residents[--worker->n_running];
            residents[worker->n_running] = resident;
            __atomic_fetch_sub(&worker->grid->n_resident, 1, __ATOMIC_RELAXED);
        }
    }
    return all_poll;
}

static bool
has_room(const Grid *grid)
{
    return __atomic_load_n(&grid->n_resident, __ATOMIC_RELAXED) * setup_cluster_blocks(grid->program->setup) <
           grid->options->max_resident;
}

/* Every round visits all that wait, so the more wait, the more are started. False if none can be. */
static bool
start_more(Worker *worker)
{
    guint n_before = worker->n_running;

    while (worker->n_running <= n_before + n_before / 2 && has_room(worker->grid) && start_cluster(worker))
        continue;
    return worker->n_running > n_before;
}

static RunCounts *
new_counts(const Program *program, const ComputeOptions *options)
{
    RunCounts *counts = counts_new(program->flow->n);

    if (options->stream && stream_takes_global(options->stream))
        counts->sectors = sector_counts_new(program->flow->n);
    return counts;
}

static void
work(void *task, G_GNUC_UNUSED void *data)
{
    Grid *grid = task;
    g_autoptr(GPtrArray) residents = g_ptr_array_new_with_free_func(resident_free);
    g_autoptr(RunCounts) counts = new_counts(grid->program, grid->options);
    g_autoptr(GArray) finished = g_array_new(FALSE, FALSE, sizeof(PricedBox));
    g_autoptr(WarpSwapper) swapper = warp_swapper_new();
    Worker worker = { grid, residents, .counts = counts, .finished = finished, .swapper = swapper };

    while (!__atomic_load_n(&grid->has_ended, __ATOMIC_RELAXED) &&
           (worker.n_running > 0 || start_cluster(&worker))) {
        if (run_round(&worker) && worker.n_running > 0 && !start_more(&worker)) {
            worker.steps += IDLE_STEPS;
            g_thread_yield();
        }
        if (worker.steps >= REPORT_STEPS)
            report_steps(&worker);
    }
    counts->has_pending_gaps = true; /* find_loss() has passed over the polls */
    counts_commit(counts, &(BlockSet){ .ranges = { { 0, 1, 1 }, { 0, 1, 1 }, { 0, 1, 1 } } }, 1);

    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&grid->lock);

    grid->computed->work += worker.steps;
    if (grid->results)
        send_requests(grid, counts);
    counts_merge(grid->total, counts);
    g_array_append_vals(grid->finished, finished->data, finished->len);
}

static int
compare_printed(const void *a, const void *b)
{
    uint64_t first = ((const Printed *) a)->cluster, second = ((const Printed *) b)->cluster;

    return (first > second) - (first < second);
}

static void
run_threads(Grid *grid)
{
    unsigned n_threads = grid->options->before_use ? 1 : MIN(grid->n_clusters, g_get_num_processors());
    Pool *pool = pool_new(work, NULL, n_threads - 1);

    g_mutex_init(&grid->lock);
    g_mutex_init(&grid->memory_lock);
    for (unsigned i = 1; i < n_threads; i++)
        pool_push(pool, grid);
    work(grid, NULL);
    pool_free(pool);
    g_mutex_clear(&grid->lock);
    g_mutex_clear(&grid->memory_lock);
}

static void
join_printed(GArray *printed, GString *text)
{
    g_array_sort(printed, compare_printed);
    for (guint i = 0; i < printed->len; i++) {
        g_string_append(text, g_array_index(printed, Printed, i).text);
        g_free(g_array_index(printed, Printed, i).text);
    }
}

/* So far an mma has been charged as one step. */
static void
sum_up(const Grid *grid)
{
    const Program *program = grid->program;
    const uint64_t *executed = grid->total->executed;
    Computed *computed = grid->computed;

    for (uint32_t i = 0; i < program->flow->n; i++) {
        computed->steps += executed[i];
        computed->approximates = computed->approximates || (executed[i] && program->steps[i] &&
                                                            step_approximates(program, program->steps[i]));
    }
    computed->work +=
        MAX(work_to_compute(program->setup->listing, executed), computed->steps) - computed->steps;
}

/* Counting sectors has marked global accesses too, which must not become sites. */
static void
keep_scheduled_sites(RunCounts *counts, const GPtrArray *sites)
{
    g_autofree Gap *all = g_steal_pointer(&counts->gaps[GAP_SCHEDULED]);

    counts->gaps[GAP_SCHEDULED] = g_new0(Gap, counts->n_instructions);
    for (guint i = 0; i < sites->len; i++) {
        uint64_t index = ((const Site *) sites->pdata[i])->pc / INSTRUCTION_BYTES;

        counts->gaps[GAP_SCHEDULED][index] = all[index];
    }
}

static gboolean
finish_counting(const Grid *grid, GError **error)
{
    const LaunchSetup *setup = grid->program->setup;
    Stream *stream = grid->options->stream;

    if (grid->total->sectors && !global_send(grid->program, grid->total, false, stream, error))
        return FALSE;
    keep_scheduled_sites(grid->total, stream_sites(stream));
    return results_finish(grid->results, grid->total, error) &&
           mark_uncertain_sites(grid->program, grid->options->tried, stream, error) &&
           send_block_runs(grid->finished, setup->clusters, setup_cluster_blocks(setup), MAX_BLOCK_RUNS,
                           stream, error);
}

gboolean
compute_launch(const LaunchSetup *setup, const ComputeOptions *options, Computed *computed, GError **error)
{
    g_autoptr(Program) program =
        program_decode_to_compute(setup, options->stream ? counting_compute_decode : compute_decode);
    G_GNUC_UNUSED g_autofree PlainFfma *ffmas = join_ffmas(program);
    g_autoptr(GArray) printed = g_array_new(FALSE, FALSE, sizeof(Printed));
    g_autoptr(GArray) finished = g_array_new(FALSE, FALSE, sizeof(PricedBox));
    g_autoptr(RunCounts) total = new_counts(program, options);
    g_autoptr(Results) results = options->stream ? results_new(program, options->stream) : NULL;
    uint64_t n_clusters = dim3_volume(setup->clusters);
    Grid grid = {
        .program = program,
        .options = options,
        .n_clusters = options->n_sampled_clusters ? MIN(options->n_sampled_clusters, n_clusters) : n_clusters,
        .computed = computed,
        .asked_at = g_get_monotonic_time(),
        .printed = printed,
        .total = total,
        .results = results,
        .finished = finished,
    };

    *computed = (Computed){ .end = COMPUTE_DONE };
    if (results && !results_begin(results, false, error))
        return FALSE;
    run_threads(&grid);
    join_printed(printed, options->printed);
    sum_up(&grid);
    if (grid.error) {
        g_propagate_error(error, grid.error);
        return FALSE;
    }
    return !results || computed->end != COMPUTE_DONE || finish_counting(&grid, error);
}
