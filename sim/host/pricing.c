/* Prices a launch by the quick path, which gives way where computing the launch prices it better. */
#include "host/private.h"

#include "sass/compute/compute.h"
#include "sass/run/global_run.h"

enum {
    TRIAL_RUNS = 8, /* of blocks; they tell what the launch takes, and which sites to mark */
    TRIAL_WORK = 1 << 20,
    SMALL_LAUNCH_WORK = 1 << 16, /* it is priced first all the same, in case it cannot be computed */
    LEAST_ALLOWANCE = 1 << 21,   /* for pricing one launch, once the budget for that is spent */
    SAMPLE_WORK = 1 << 21,
    FEWEST_SAMPLES = 16,
};

typedef struct {
    HostRun *run;
    const Program *program;
    RunCounts *counts;
    uint64_t sample_blocks;
    bool prefers_counting;
    bool reads_data; /* an address or a branch may rest on global memory */
    GridEffort effort;
    uint64_t work_to_compute;
} Trial;

static uint64_t
count_clusters(const Trial *trial)
{
    return dim3_volume(trial->program->setup->clusters);
}

static uint64_t
scale_to_grid(const Trial *trial, uint64_t part)
{
    double whole =
        (double) part / (double) MAX(trial->effort.blocks_done, 1) * (double) count_clusters(trial);

    return whole < (double) INT64_MAX ? (uint64_t) whole : INT64_MAX;
}

static void
update_trial(Trial *trial, const GridEffort *effort)
{
    trial->effort = *effort;
    trial->work_to_compute =
        scale_to_grid(trial, work_to_compute(trial->program->setup->listing, trial->counts->executed));
}

static bool
gives_way_to_counting(const Trial *trial)
{
    return trial->prefers_counting && trial->work_to_compute > SMALL_LAUNCH_WORK &&
           can_compute(trial->run, trial->work_to_compute);
}

static uint64_t
allowance(const HostRun *run)
{
    return program_has_ended(run)          ? 0
           : run->options.compute.is_given ? UINT64_MAX
                                           : MAX(run->pricing_budget_left / 2, LEAST_ALLOWANCE);
}

/* Blocks that read data all differ. In another grid the first runs may be its edges, and tell little. */
static bool
goes_on(const GridEffort *effort, void *data)
{
    Trial *trial = data;

    update_trial(trial, effort);
    if ((effort->blocks_run >= TRIAL_RUNS || effort->work >= TRIAL_WORK) && gives_way_to_counting(trial))
        return false;
    return effort->blocks_run < TRIAL_RUNS || effort->is_sampled ||
           count_clusters(trial) - effort->blocks_done <= 2 * (uint64_t) FEWEST_SAMPLES ||
           (trial->reads_data ? scale_to_grid(trial, effort->work) : effort->work) <= allowance(trial->run);
}

static gboolean
mark_all_sites(Stream *stream, GError **error)
{
    static const char text[] = "its counts hold only if data that the program copied in does not rest on the "
                               "results, which were not computed, that it had read before";
    const GPtrArray *sites = stream_sites(stream);

    for (guint i = 0; i < MAX(sites->len, 1); i++) {
        if (!stream_add_note(stream, &(Note){ NOTE_UNKNOWN, sites->len > 0 ? sites->pdata[i] : NULL, text },
                             error))
            return FALSE;
    }
    return TRUE;
}

/* Leaves the trace empty if the run has given up. */
static gboolean
run_quick_path(Trial *trial, TraceSpan *trace, GError **error)
{
    HostRun *run = trial->run;
    const GridOptions alone = { .sample_blocks = trial->sample_blocks,
                                .seed = run->options.compiled.seed,
                                .max_steps = run->options.compiled.max_steps };
    GridOptions watched = alone;
    g_autoptr(Recording) recording = recording_begin(run);
    GridEffort effort;

    counts_free(trial->counts);
    watched.total = trial->counts = counts_new(trial->program->flow->n);
    watched.goes_on = goes_on;
    watched.data = trial;
    if (!grid_interpret(trial->program, &watched, recording->stream, &effort, error))
        return FALSE;

    bool rests_on_late_copy = run->memory->late_copy_was_read;

    update_trial(trial, &effort);
    run->pricing_budget_left -= MIN(run->pricing_budget_left, effort.work);
    return effort.blocks_done < count_clusters(trial) || gives_way_to_counting(trial) ||
           (global_run(trial->program->setup, &alone, effort, recording->stream, error) &&
            (!rests_on_late_copy || mark_all_sites(recording->stream, error)) &&
            recording_keep(recording, trace, error));
}

static gboolean
run_sample(Trial *trial, TraceSpan *trace, GError **error)
{
    uint64_t work_per_block = trial->effort.work / trial->effort.blocks_run + 1;
    g_autofree char *remark =
        g_strdup_printf("%.80s was priced from a sample of its blocks, to save time; --compute none or all "
                        "prices every block",
                        trial->program->setup->listing->function->name);

    trial->sample_blocks = CLAMP(SAMPLE_WORK / work_per_block, FEWEST_SAMPLES, count_clusters(trial) / 2);
    trial->prefers_counting = false;
    add_name(trial->run->remarks, remark);
    return run_quick_path(trial, trace, error);
}

static bool
reads_data(const Program *program)
{
    Slice slice = slice_find(program->flow, SPACE_GENERIC, true);

    g_free(slice.needs);
    return slice.spaces_kept & SPACE_GLOBAL;
}

/* Copies of unknown size do not count, since they change no wavefronts. */
static bool
has_unknown_addresses(const Program *program, const RunCounts *counts)
{
    for (uint32_t i = 0; i < counts->n_instructions; i++) {
        if (counts->gaps[GAP_UNKNOWN][i].count > 0)
            return leaves_out_requests(program, counts);
    }
    return false;
}

static gboolean
price_as_memory_is(HostRun *run, Command *launch, const LaunchSetup *setup, RunCounts **tried,
                   bool *has_unknowns, GError **error)
{
    g_autoptr(Program) program = program_decode(setup);
    Trial trial = { run, program, .sample_blocks = run->options.compiled.sample_blocks,
                    .reads_data = reads_data(program) };
    bool may_count = tried != NULL && trial.sample_blocks == 0;

    trial.prefers_counting = may_count && trial.reads_data && count_clusters(&trial) > TRIAL_RUNS;
    run->memory->was_read = run->memory->host_memory_was_read = false;
    run->memory->late_copy_was_read = false;
    launch->quick_trace = (TraceSpan){ 0 };

    gboolean done = run_quick_path(&trial, &launch->quick_trace, error) &&
                    (launch->quick_trace.size_bytes > 0 || gives_way_to_counting(&trial) ||
                     run_sample(&trial, &launch->quick_trace, error));

    launch->work = MAX(launch->work, trial.work_to_compute);
    launch->rests_on_memory = run->memory->was_read;
    launch->uses_host_memory |= run->memory->host_memory_was_read;
    launch->needs_counting =
        may_count && (launch->quick_trace.size_bytes == 0 || leaves_out_requests(program, trial.counts));
    *has_unknowns = done && has_unknown_addresses(program, trial.counts);
    if (done && launch->needs_counting)
        *tried = g_steal_pointer(&trial.counts);
    counts_free(trial.counts);
    return done;
}

static bool
has_late_copies(const HostRun *run)
{
    FOR_EACH_ALLOCATION (allocation, run->memory) {
        if (allocation->holds_late_copy)
            return true;
    }
    return false;
}

/* A benchmark reads its reference's results, and then copies in a table that has nothing to do with them. So
 * a launch that needs such data gets it, and its sites are marked. If that leads to an error, the data did
 * rest on those results. */
gboolean
price_quickly(HostRun *run, Command *launch, const LaunchSetup *setup, RunCounts **tried, GError **error)
{
    bool has_unknowns;

    if (!price_as_memory_is(run, launch, setup, tried, &has_unknowns, error))
        return FALSE;
    if (!has_unknowns || !launch->rests_on_memory || launch->quick_trace.size_bytes == 0 ||
        !has_late_copies(run))
        return TRUE;

    Command trusting = *launch;

    run->memory->trusts_late_copies = true;
    if (price_as_memory_is(run, &trusting, setup, NULL, &has_unknowns, NULL) &&
        run->memory->late_copy_was_read)
        launch->quick_trace = trusting.quick_trace;
    run->memory->trusts_late_copies = false;
    return TRUE;
}
