/* The grid starts as one task. Running its first block shrinks it to the blocks that do the same, and the
 * rest become new tasks. Tasks are dealt to a fixed number of jobs, whose results are merged in order, so the
 * stream does not depend on the number of threads. In a launch with clusters, each "block" here is a whole
 * cluster, whose blocks the GPU starts together. */
#include "sass/run/grid.h"

#include "base/error.h"
#include "base/pool.h"
#include "sass/run/results.h"
#include "sass/run/task.h"

#include <inttypes.h>

enum {
    N_JOBS = 16,
    JOB_STEPS = 1 << 20, /* then it hands back what is left */
    JOB_REQUESTS = 1 << 13,
    MAX_JOB_REQUESTS = 1 << 15,  /* distinct ones; a block with more is run again, straight into the stream */
    MAX_HELD_REQUESTS = 1 << 16, /* before they go to the stream */
    RUNS_BEFORE_SPREADING = 8, /* a grid that has taken this many is unlikely to end with a few large boxes */
    GRID_STEPS_PER_BLOCK_STEP = 1 << 10, /* the limit on a grid, as a multiple of that on a block */
    FORECAST_SAMPLES = 16,
};

typedef struct {
    Cluster *cluster;
    bool every_block;
    uint64_t max_runs;
    GArray *tasks;      /* Task, taken from the end */
    GArray *finished;   /* PricedBox */
    GArray *overflowed; /* Task */
    GridEffort progress;
    GError *error;
} Job;

typedef struct {
    const Program *program;
    const GridOptions *options;
    Stream *stream;
    Results *results;
    RunCounts *total;
    GArray *tasks;         /* Task */
    GArray *finished;      /* PricedBox */
    bool has_all_finished; /* else there were too many to keep */
    Job jobs[N_JOBS];
    unsigned n_jobs;
    gint next_job;
    GridEffort progress;
    bool is_forecast;
    uint64_t replay_repeats;
} Grid;

static uint64_t
count_blocks(const Grid *grid)
{
    return dim3_volume(grid->program->setup->clusters);
}

static gboolean
finish_task(Job *job, const Task *task, BlockCost cost, GError **error)
{
    if (cost.instructions > (UINT64_MAX >> 8) / dim3_volume(job->cluster->program->setup->grid))
        return fail_input(error, "the grid is too large: its counts would not fit in 64 bits");
    task_add_priced_boxes(task, cost.cycles / job->cluster->n_blocks, job->finished);
    return TRUE;
}

static void
stop_recording(Cluster *cluster, G_GNUC_UNUSED void *data)
{
    cluster->ignores_requests = true;
}

static void
run_task(Job *job, Task task)
{
    TaskEffort effort;

    job->cluster->ignores_requests = false;
    if (task_run(&task, job->cluster, job->every_block, job->tasks, &effort, &job->error)) {
        job->progress.blocks_run++;
        job->progress.steps += effort.steps;
        job->progress.work += effort.steps + effort.overhead;
        job->progress.blocks_done += task_volume(&task) * task.repeats;
        if (job->cluster->ignores_requests) {
            g_array_append_val(job->overflowed, task);
            return;
        }
        finish_task(job, &task, effort.cost, &job->error);
    }
    task_clear(&task);
}

static void
run_job(Job *job)
{
    while (job->tasks->len > 0 && !job->error && job->progress.blocks_run < job->max_runs &&
           job->progress.work < JOB_STEPS && job->cluster->counts->requests->entries->len < JOB_REQUESTS) {
        Task task = g_array_index(job->tasks, Task, job->tasks->len - 1);

        g_array_set_size(job->tasks, job->tasks->len - 1);
        run_task(job, task);
    }
}

static void
work(void *task, G_GNUC_UNUSED void *data)
{
    Grid *grid = task;

    for (unsigned next; (next = g_atomic_int_add(&grid->next_job, 1)) < grid->n_jobs;)
        run_job(&grid->jobs[next]);
}

static void
run_jobs(Grid *grid)
{
    unsigned n_threads = MIN(grid->n_jobs, g_get_num_processors());
    Pool *pool = pool_new(work, NULL, n_threads - 1);

    grid->next_job = 0;
    for (unsigned i = 1; i < n_threads; i++)
        pool_push(pool, grid);
    work(grid, NULL);
    pool_free(pool);
}

static Job *
prepare_job(Grid *grid, unsigned index)
{
    Job *job = &grid->jobs[index];

    if (!job->cluster) {
        uint64_t max_steps = grid->options->max_steps ? grid->options->max_steps : DEFAULT_MAX_STEPS;

        job->cluster = cluster_new(grid->program, stream_arch(grid->stream), max_steps);
        job->cluster->counts = counts_new(grid->program->flow->n);
        if (grid->total->sectors)
            job->cluster->counts->sectors = sector_counts_new(grid->program->flow->n);
        job->tasks = g_array_new(FALSE, FALSE, sizeof(Task));
        job->finished = g_array_new(FALSE, FALSE, sizeof(PricedBox));
        job->overflowed = g_array_new(FALSE, FALSE, sizeof(Task));
    }
    job->cluster->spill = stop_recording;
    job->cluster->max_entries = MAX_JOB_REQUESTS;
    job->every_block = grid->options->every_block;
    job->max_runs = grid->progress.blocks_run < RUNS_BEFORE_SPREADING ? 1 : UINT64_MAX;
    job->progress = (GridEffort){ .blocks_done = 0 };
    return job;
}

/* Halves the largest box along its longest axis; false if all are single blocks. The box of a list is one
 * block. */
static bool
halve_largest(GArray *tasks)
{
    Task *largest = &g_array_index(tasks, Task, 0);
    unsigned axis = 0;

    for (guint i = 1; i < tasks->len; i++)
        if (box_volume(&g_array_index(tasks, Task, i).box) > box_volume(&largest->box))
            largest = &g_array_index(tasks, Task, i);
    for (unsigned other = 1; other < N_BLOCK_AXES; other++)
        if (largest->box.ranges[other].count > largest->box.ranges[axis].count)
            axis = other;
    if (largest->box.ranges[axis].count == 1)
        return false;

    Task whole = *largest;

    largest->box.ranges[axis].count /= 2;

    BlockBox half = largest->box;

    tasks_add_rest(tasks, whole, &half);
    return true;
}

static void
deal_tasks(Grid *grid)
{
    GArray *tasks = grid->tasks;

    while (grid->progress.blocks_run >= RUNS_BEFORE_SPREADING && tasks->len < N_JOBS && halve_largest(tasks))
        continue;
    grid->n_jobs = MIN(tasks->len, N_JOBS);
    for (unsigned i = 0; i < grid->n_jobs; i++) {
        size_t first = (size_t) tasks->len * i / grid->n_jobs,
               end = (size_t) tasks->len * (i + 1) / grid->n_jobs;

        g_array_append_vals(prepare_job(grid, i)->tasks, &g_array_index(tasks, Task, first), end - first);
    }
    g_array_set_size(tasks, 0);
}

static void
spill_to_stream(Cluster *cluster, void *data)
{
    Grid *grid = data;

    counts_commit_requests(cluster->counts, &cluster->box, grid->replay_repeats);
    if (cluster->error)
        tally_clear(cluster->counts->requests);
    else
        results_add_requests(grid->results, cluster->counts, &cluster->error);
}

/* Runs a block whose weight is now known, so that its requests need not be held. */
static gboolean
replay(Grid *grid, Job *job, const Task *task, GError **error)
{
    Task first = task_first_block(task);
    TaskEffort effort;

    grid->replay_repeats = first.repeats;
    job->cluster->ignores_requests = false;
    job->cluster->spill = spill_to_stream;
    job->cluster->spill_data = grid;
    return task_run(&first, job->cluster, true, job->tasks, &effort, error) &&
           finish_task(job, task, effort.cost, error);
}

static void
move_elements(GArray *to, GArray *from)
{
    g_array_append_vals(to, from->data, from->len);
    g_array_set_size(from, 0);
}

static gboolean
collect(Grid *grid, Job *job, GError **error)
{
    if (job->error) {
        g_propagate_error(error, g_steal_pointer(&job->error));
        return FALSE;
    }
    for (guint i = 0; i < job->overflowed->len; i++) {
        if (!replay(grid, job, &g_array_index(job->overflowed, Task, i), error))
            return FALSE;
        task_clear(&g_array_index(job->overflowed, Task, i));
    }
    g_array_set_size(job->overflowed, 0);
    move_elements(grid->tasks, job->tasks);
    move_elements(grid->finished, job->finished);
    grid->has_all_finished &= grid->finished->len <= MAX_BLOCK_RUNS;
    if (!grid->has_all_finished)
        g_array_set_size(grid->finished, 0);
    counts_merge(grid->total, job->cluster->counts);
    grid->progress.blocks_run += job->progress.blocks_run;
    grid->progress.steps += job->progress.steps;
    grid->progress.work += job->progress.work;
    grid->progress.blocks_done += job->progress.blocks_done;
    return grid->total->requests->entries->len < MAX_HELD_REQUESTS ||
           results_add_requests(grid->results, grid->total, error);
}

/* Runs the first block of a box without counting it, to learn how many blocks it stands for and how long it
 * takes. */
static gboolean
try_box(Grid *grid, BlockBox box, GridEffort *progress, GError **error)
{
    Job *job = prepare_job(grid, 0);
    GArray *rest = g_array_new(FALSE, FALSE, sizeof(Task));
    Task task = { box, NULL, 1 };
    TaskEffort effort;

    job->cluster->ignores_requests = true;

    gboolean done = task_run(&task, job->cluster, job->every_block, rest, &effort, error);

    *progress = (GridEffort){ .work = effort.steps + effort.overhead, .blocks_done = task_volume(&task) };
    task_clear(&task);
    tasks_free(rest);
    return done;
}

/* Sampling is needless if the first block stands for all. */
static gboolean
choose_sampling(Grid *grid, bool *sampled, GError **error)
{
    GridEffort first;

    *sampled = grid->options->sample_blocks != 0 && grid->options->sample_blocks < count_blocks(grid);
    if (!*sampled)
        return TRUE;
    if (!try_box(grid, box_of_grid(grid->program->setup->clusters), &first, error))
        return FALSE;
    *sampled = first.blocks_done < count_blocks(grid);
    return TRUE;
}

static WeightedBox
draw_block(const Grid *grid, GRand *random, uint64_t n_samples, uint64_t index)
{
    uint64_t high_bits = g_rand_int(random);

    return sample_block(grid->program->setup->clusters, n_samples, index,
                        high_bits << 32 | g_rand_int(random));
}

static void
add_samples(Grid *grid)
{
    uint64_t n_samples = MIN(grid->options->sample_blocks, MAX_SAMPLE_BLOCKS);
    guint32 seed[] = { grid->options->seed, grid->options->seed >> 32 };
    g_autoptr(GRand) random = g_rand_new_with_seed_array(seed, G_N_ELEMENTS(seed));

    for (uint64_t i = 0; i < n_samples; i++) {
        WeightedBox sample = draw_block(grid, random, n_samples, i);

        g_array_append_val(grid->tasks, ((Task){ sample.box, NULL, sample.repeats }));
    }
}

/* Estimates the work of the whole grid from blocks all over it. It stops once that is past the limit. */
static gboolean
sample_work(Grid *grid, double limit, double *estimate, GError **error)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(0);
    BlockBox whole = box_of_grid(grid->program->setup->clusters);
    uint64_t n_samples = MIN(FORECAST_SAMPLES, count_blocks(grid));

    *estimate = 0;
    for (uint64_t i = 0; i < n_samples && *estimate <= limit; i++) {
        WeightedBox sample = draw_block(grid, random, n_samples, i);
        GridEffort progress;

        for (unsigned axis = 0; axis < N_BLOCK_AXES; axis++)
            sample.box.ranges[axis].count = whole.ranges[axis].count - sample.box.ranges[axis].first;
        if (!try_box(grid, sample.box, &progress, error))
            return FALSE;
        *estimate += (double) progress.work / (double) progress.blocks_done * (double) sample.repeats;
    }
    return TRUE;
}

/* The first runs may have been the edges of a grid that is otherwise alike. So where they forecast too much
 * work, a sample has the last word. */
static gboolean
check_work(Grid *grid, GError **error)
{
    const GridEffort *so_far = &grid->progress;
    double limit = grid->options->max_grid_steps ? (double) grid->options->max_grid_steps
                                                 : (double) MAX(grid->options->max_steps, DEFAULT_MAX_STEPS) *
                                                       GRID_STEPS_PER_BLOCK_STEP;
    double estimate = (double) so_far->work;

    if (!grid->is_forecast && (so_far->blocks_run >= RUNS_BEFORE_SPREADING || so_far->work >= JOB_STEPS) &&
        estimate / (double) so_far->blocks_done * (double) count_blocks(grid) > limit) {
        grid->is_forecast = true;
        if (!sample_work(grid, limit, &estimate, error))
            return FALSE;
    }
    return estimate <= limit ||
           fail_input(
               error,
               "the %" PRIu64
               " blocks differ too much to run them all within the limit of %.0f instructions; use a smaller "
               "grid, or --sample-blocks 1000 for an estimate",
               dim3_volume(grid->program->setup->grid), limit);
}

static gboolean
run_all(Grid *grid, GError **error)
{
    const LaunchSetup *setup = grid->program->setup;
    bool sampled;

    if (!choose_sampling(grid, &sampled, error) || !results_begin(grid->results, sampled, error))
        return FALSE;
    grid->has_all_finished = !sampled;
    grid->is_forecast = grid->progress.is_sampled = sampled;
    if (sampled)
        add_samples(grid);
    else
        g_array_append_val(grid->tasks, ((Task){ box_of_grid(setup->clusters), NULL, 1 }));
    while (grid->tasks->len > 0) {
        if (grid->options->goes_on && !grid->options->goes_on(&grid->progress, grid->options->data))
            return TRUE;
        if (!check_work(grid, error))
            return FALSE;
        deal_tasks(grid);
        run_jobs(grid);
        for (unsigned i = 0; i < grid->n_jobs; i++)
            if (!collect(grid, &grid->jobs[i], error))
                return FALSE;
        stream_report_progress(grid->stream,
                               (double) grid->progress.blocks_done / (double) count_blocks(grid));
    }
    if (grid->total->sectors)
        return TRUE;
    return results_add_requests(grid->results, grid->total, error) &&
           results_finish(grid->results, grid->total, error) &&
           send_block_runs(grid->finished, setup->clusters, setup_cluster_blocks(setup), MAX_BLOCK_RUNS,
                           grid->stream, error);
}

static void
job_clear(Job *job)
{
    if (!job->cluster)
        return;
    counts_free(job->cluster->counts);
    cluster_free(job->cluster);
    tasks_free(job->tasks);
    tasks_free(job->overflowed);
    g_array_unref(job->finished);
    g_clear_error(&job->error);
}

gboolean
grid_interpret(const Program *program, const GridOptions *options, Stream *stream, GridEffort *effort,
               GError **error)
{
    g_autoptr(Results) results = results_new(program, stream);
    g_autoptr(RunCounts) own_total = options->total ? NULL : counts_new(program->flow->n);
    RunCounts *total = options->total ? options->total : own_total;
    g_autoptr(GArray) finished = g_array_new(FALSE, FALSE, sizeof(PricedBox));
    Grid grid = {
        program, options, stream, results, total, g_array_new(FALSE, FALSE, sizeof(Task)), finished
    };
    gboolean done = run_all(&grid, error);

    for (unsigned i = 0; i < N_JOBS; i++)
        job_clear(&grid.jobs[i]);
    tasks_free(grid.tasks);
    if (options->work)
        *options->work += grid.progress.work;
    if (effort)
        *effort = grid.progress;
    return done;
}
