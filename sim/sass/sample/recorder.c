/* Follows the warps of one block through the interpreter, and writes down their events. */
#include "sass/sample/private.h"

#include "sass/run/cluster.h"
#include "sass/run/control.h"
#include "sass/run/grid.h"

enum {
    /* Warps take short turns, so that all have come equally far when a block is cut. */
    TURN_STEPS = 128,
    PRICING_WORK = 8, /* of a new pattern of addresses, and again for each of its lines */
    /* Each undecided loop around a retry loop repeats the retries again, so a nest grows exponentially. */
    MAX_RETRY_EVENTS = 1 << 16,
    NO_PHASE = -1,
};

#define UNKNOWN_WORK "data that was not given decides how much work follows the branch"

typedef struct {
    int running, completed; /* the current phase and the latest one to complete, or NO_PHASE */
} Phases;

typedef struct {
    GArray *events;
    uint32_t next;          /* the first instruction that no event holds yet */
    uint32_t waiting_lanes; /* at the barrier or mbarrier `key` */
    uint32_t key;
} WarpRecord;

struct BlockRecorder {
    Observer observer;
    LaunchSample *sample;
    Program *program;
    Cluster *cluster;
    void (**runs)(const Issue *issue); /* by instruction: what its step did before it was followed */
    GHashTable *guessed_paths;         /* branch -> GArray */
    RequestTable *requests;
    guint n_priced;

    /* Of the block that is running. */
    SampledBlock block;
    WarpRecord warps[MAX_WARPS];
    GHashTable *phases; /* key -> Phases */
    Sharing *sharing;
    uint64_t work;
};

static BlockRecorder *
recorder_of(const Block *block)
{
    return block->rank == 0 ? (BlockRecorder *) block->cluster->observer : NULL;
}

static void
append_event(BlockRecorder *recorder, const Warp *warp, WarpEvent event)
{
    g_array_append_val(recorder->warps[warp->number].events, event);
    recorder->work += MAX(event.end - event.first, 1);
    if (event.kind != EVENT_REQUEST)
        return;

    const GArray *requests = recorder->sample->requests;
    unsigned n_lines = g_array_index(requests, SampledRequest, event.index).n_lines;

    recorder->work += n_lines + (requests->len > recorder->n_priced ? PRICING_WORK * (1 + n_lines) : 0);
    recorder->n_priced = requests->len;
    sharing_add_request(recorder->sharing, recorder->sample, &event);
}

/* The event takes the warp's instructions up to `end`. */
static void
add_event(BlockRecorder *recorder, const Warp *warp, uint32_t end, WarpEvent event)
{
    WarpRecord *record = &recorder->warps[warp->number];

    event.first = record->next;
    event.end = record->next = end;
    recorder->block.n_instructions += event.end - event.first;
    append_event(recorder, warp, event);
}

static void
add_run(BlockRecorder *recorder, const Issue *issue)
{
    if (recorder->warps[issue->warp->number].next != issue->step->index + 1)
        add_event(recorder, issue->warp, issue->step->index + 1, (WarpEvent){ .kind = EVENT_NONE });
}

static Phases *
phases_of(BlockRecorder *recorder, uint32_t key)
{
    Phases *phases = g_hash_table_lookup(recorder->phases, GUINT_TO_POINTER(key));

    if (!phases) {
        phases = g_memdup2(&(Phases){ NO_PHASE, NO_PHASE }, sizeof *phases);
        g_hash_table_insert(recorder->phases, GUINT_TO_POINTER(key), phases);
    }
    return phases;
}

/* A wait is written down when it is over, so it comes after all its signals, and the events cannot deadlock.
 */
static void
on_start_run(const Warp *warp, LaneGroup group)
{
    Cluster *cluster = warp->block->cluster;
    BlockRecorder *recorder = recorder_of(warp->block);

    cluster->turn_end = MIN(cluster->turn_end, cluster->n_steps + TURN_STEPS);
    if (!recorder)
        return;

    WarpRecord *record = &recorder->warps[warp->number];

    record->next = group.next;
    if (!(record->waiting_lanes & group.lanes))
        return;

    int phase = phases_of(recorder, record->key)->completed;

    record->waiting_lanes = 0;
    if (phase != NO_PHASE)
        add_event(recorder, warp, group.next, (WarpEvent){ .kind = EVENT_WAIT, .index = phase });
}

static void
on_wait(const Issue *issue, uint32_t key)
{
    BlockRecorder *recorder = recorder_of(issue->block);

    if (recorder) {
        recorder->warps[issue->warp->number].waiting_lanes = issue->group;
        recorder->warps[issue->warp->number].key = key;
    }
}

/* Signals from other blocks are left out: they are taken to come when this block's own do. */
static void
on_signal(const Warp *from, const Block *to, uint32_t key)
{
    BlockRecorder *recorder = recorder_of(to);

    if (!recorder || from->block != to)
        return;

    Phases *phases = phases_of(recorder, key);
    GArray *n_signals = recorder->block.phase_signals, *events = recorder->warps[from->number].events;
    const WarpEvent *last = events->len ? &g_array_index(events, WarpEvent, events->len - 1) : NULL;

    if (phases->running == NO_PHASE) {
        phases->running = (int) n_signals->len;
        g_array_set_size(n_signals, n_signals->len + 1);
    }
    if (last && last->kind == EVENT_SIGNAL && last->index == (uint32_t) phases->running)
        return; /* another lane of the same instruction */
    g_array_index(n_signals, uint32_t, phases->running)++;
    add_event(recorder, from, recorder->warps[from->number].next,
              (WarpEvent){ .kind = EVENT_SIGNAL, .index = phases->running });
}

static void
on_complete(const Block *block, uint32_t key)
{
    BlockRecorder *recorder = recorder_of(block);
    Phases *phases = recorder ? phases_of(recorder, key) : NULL;

    if (phases)
        *phases = (Phases){ .running = NO_PHASE, .completed = phases->running };
}

static void
give_up(BlockRecorder *recorder, const Issue *issue, const char *problem)
{
    g_autofree char *place = instruction_place(issue->step->instruction);

    if (!recorder->sample->why_unknown)
        recorder->sample->why_unknown = g_strdup_printf("%s at %s", problem, place);
}

/* All four warps of a wgmma make a request, which run_followed() has added. */
static void
on_tile(const Issue *issue, const TileOperands *tiles)
{
    BlockRecorder *recorder = recorder_of(issue->block);
    WarpEvent event = { .kind = EVENT_REQUEST };

    if (!recorder || instruction_does(issue->step->instruction, ACTION_WGMMA))
        return;
    if (!find_tile_request(recorder->requests, issue, tiles, &event)) {
        give_up(recorder, issue, "the arguments do not tell the size of the tile");
        return;
    }
    add_event(recorder, issue->warp, issue->step->index + 1, event);
    if (op_is_tma(&issue->step->access->op))
        recorder->work += sharing_add_bulk_copy(recorder->sharing, issue, &tiles->a);
}

static const GArray *
guessed_path_of(BlockRecorder *recorder, uint32_t branch)
{
    GArray *path = g_hash_table_lookup(recorder->guessed_paths, GUINT_TO_POINTER(branch));

    if (!path) {
        path = guess_path(recorder->program->flow, branch, skipped_code_of(recorder->cluster, branch));
        if (path)
            g_hash_table_insert(recorder->guessed_paths, GUINT_TO_POINTER(branch), path);
    }
    return path;
}

/* A float atomicAdd on shared memory is a loop, in each trip of which one lane of each bank succeeds. The
 * interpreter has run the first trip, which the warp's last events hold. */
static void
add_retries(BlockRecorder *recorder, const Issue *issue)
{
    const GArray *events = recorder->warps[issue->warp->number].events;
    uint64_t start = instruction_target(issue->step->instruction) / INSTRUCTION_BYTES;
    guint end = events->len, first = end - 1, n_trips = 1;

    if (start >= issue->step->index)
        return;
    for (;; first--) {
        const WarpEvent *event = &g_array_index(events, WarpEvent, first);

        if (event->kind == EVENT_SIGNAL || event->kind == EVENT_WAIT || event->end <= start)
            return;
        if (event->kind == EVENT_REQUEST)
            n_trips =
                MAX(n_trips, g_array_index(recorder->sample->requests, SampledRequest, event->index).n_tries);
        if (event->first <= start || first == 0)
            break;
    }

    uint64_t n_events = (uint64_t) (n_trips - 1) * (end - first);

    if (n_events > MAX_RETRY_EVENTS) {
        give_up(recorder, issue, UNKNOWN_WORK);
        return;
    }
    for (guint i = 0; i < n_events; i++) {
        WarpEvent event = g_array_index(events, WarpEvent, first + i % (end - first));

        event.first = MAX(event.first, start);
        append_event(recorder, issue->warp, event);
    }
}

static void
on_skip(const Issue *issue)
{
    BlockRecorder *recorder = recorder_of(issue->block);
    const GArray *path = recorder ? guessed_path_of(recorder, issue->step->index) : NULL;

    if (recorder && !path)
        give_up(recorder, issue, UNKNOWN_WORK);
    if (!path)
        return;
    recorder->sample->has_unknown_branches = true;
    add_retries(recorder, issue);

    WarpEvent event = { 0 };

    for (guint i = 0; i < path->len; i++) {
        uint32_t index = g_array_index(path, uint32_t, i);
        Issue skipped = *issue;

        skipped.step = recorder->program->steps[index];
        if (event.first == event.end)
            event.first = index;
        event.end = index + 1;
        if (skipped.step && skipped.step->access && guess_request(recorder->requests, &skipped, &event))
            event.kind = EVENT_REQUEST;
        if (event.kind == EVENT_REQUEST || i + 1 == path->len ||
            g_array_index(path, uint32_t, i + 1) != event.end) {
            append_event(recorder, issue->warp, event);
            event = (WarpEvent){ 0 };
        }
    }
}

static void
run_followed(const Issue *issue)
{
    BlockRecorder *recorder = (BlockRecorder *) issue->cluster->observer;
    const Step *step = issue->step;
    WarpEvent event = { .kind = EVENT_REQUEST };

    if (issue->block->rank == 0) {
        if (step->access && (issue->lanes | issue->undecided) &&
            find_lane_request(recorder->requests, issue, &event))
            add_event(recorder, issue->warp, step->index + 1, event);
        else if (step->is_control || !step->access || !op_is_tile(&step->access->op))
            add_run(recorder, issue);
    }
    recorder->runs[step->index](issue);
}

BlockRecorder *
block_recorder_new(const LaunchSetup *setup, const Arch *arch, LaunchSample *sample)
{
    BlockRecorder *recorder = g_new0(BlockRecorder, 1);
    Program *program = program_decode_for(setup, SPACE_GENERIC | SPACE_CONSTANT);

    recorder->observer = (Observer){ on_start_run, on_tile, on_skip, on_signal, on_complete, on_wait };
    recorder->sample = sample;
    recorder->program = program;
    recorder->cluster = cluster_new(program, arch, DEFAULT_MAX_STEPS);
    recorder->cluster->counts = counts_new(program->flow->n);
    recorder->cluster->ignores_requests = true;
    recorder->cluster->observer = &recorder->observer;
    recorder->runs = g_malloc0_n(program->flow->n, sizeof *recorder->runs);
    recorder->guessed_paths = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify) g_array_unref);
    recorder->requests = request_table_new(arch, sample);
    recorder->phases = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (uint32_t i = 0; i < program->flow->n; i++) {
        Step *step = program->steps[i];

        if (step && (step->is_control || step->access || step->instruction->opcode->signals)) {
            recorder->runs[i] = step->run;
            step->run = run_followed;
        }
    }
    return recorder;
}

void
block_recorder_free(BlockRecorder *recorder)
{
    g_clear_error(&recorder->cluster->error);
    counts_free(recorder->cluster->counts);
    cluster_free(recorder->cluster);
    program_release(recorder->program);
    g_free(recorder->runs);
    g_hash_table_unref(recorder->guessed_paths);
    g_hash_table_unref(recorder->phases);
    request_table_free(recorder->requests);
    g_free(recorder);
}

static void
start_block(BlockRecorder *recorder, uint64_t number)
{
    recorder->block = (SampledBlock){
        .warps = g_ptr_array_new_with_free_func((GDestroyNotify) g_array_unref),
        .phase_signals = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
    };
    for (unsigned i = 0; i < recorder->sample->warps_per_block; i++) {
        recorder->warps[i] = (WarpRecord){ .events = g_array_new(FALSE, FALSE, sizeof(WarpEvent)) };
        g_ptr_array_add(recorder->block.warps, recorder->warps[i].events);
    }
    g_hash_table_remove_all(recorder->phases);
    recorder->work = 0;
    recorder->cluster->box = box_of_cluster(recorder->program->setup, number);
    cluster_start(recorder->cluster);
}

SampledBlock
record_block(BlockRecorder *recorder, uint64_t number, Sharing *sharing, uint64_t *work)
{
    Cluster *cluster = recorder->cluster;

    recorder->sharing = sharing;
    start_block(recorder, number);
    while (cluster_is_running(cluster) && recorder->work < *work &&
           cluster->n_steps < *work * cluster->n_blocks * 2 && !recorder->sample->why_unknown)
        cluster_run_round(cluster);
    if (cluster->counts->needs_tile_data && !cluster->copies_tile_data && !cluster->error) {
        cluster->copies_tile_data = true; /* as in cluster_run() */
        g_clear_pointer(&recorder->sample->why_unknown, g_free);
        sampled_block_clear(&recorder->block);
        return record_block(recorder, number, sharing, work);
    }
    if (cluster->error && !recorder->sample->why_unknown)
        recorder->sample->why_unknown = g_strdup(cluster->error->message);
    if (cluster->has_lost_mbarriers && !recorder->sample->why_unknown)
        recorder->sample->why_unknown = g_strdup("the arguments do not tell what its mbarriers wait for");
    recorder->block.is_cut = cluster_is_running(cluster);
    *work = recorder->work;
    return recorder->block;
}

void
sampled_block_clear(SampledBlock *block)
{
    g_ptr_array_unref(block->warps);
    g_array_unref(block->phase_signals);
}
