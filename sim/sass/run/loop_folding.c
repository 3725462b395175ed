/* An attempt follows one warp through one loop. It waits until the whole cluster stands as it did before,
 * which gives the period, and then has the next period proved. Attempts that gain nothing become ever rarer.
 */
#include "sass/run/loop_folding.h"

#include "sass/run/loop_proof.h"

enum {
    MAX_ATTEMPT_STEPS = 1 << 20,
    FIRST_LONGEST_PERIOD = 16, /* in trips; it doubles after each failure */
    LONGEST_PERIOD = 1 << 10,
    MAX_FAILURES = 32,
    FORGIVING_COST = 8,
};

/* For one run of a cluster, so that counts fit in 64 bits, and an endless loop still ends at --max-steps. */
#define MAX_SKIPPED_STEPS (UINT64_C(1) << 44)

/* A period can be longer than the requests show, as with `if (k % 4 == 0)`. Each failed proof tries the next
 * of these multiples. */
static const unsigned period_multiples[] = { 1, 1, 2, 4, 12, 64, 60, 256 };

typedef struct {
    uint32_t last; /* the last instruction that branches back to its head; 0 where no loop starts */
    uint8_t n_failures, n_failed_proofs;
    uint64_t n_visits; /* by any warp, since the last attempt */
} Loop;

struct LoopFolder {
    Cluster *cluster;
    Loop *loops;      /* by the instruction at the head */
    LoopProof *proof; /* NULL until the first attempt */
    uint64_t n_skipped_steps;

    /* The attempt. */
    const Warp *warp; /* NULL if there is none */
    uint32_t head;
    unsigned n_trips, period; /* the second is 0 until it is found */
    uint64_t first_step, proof_step;
    GByteArray *first_state, *state;
    CountsMark *counted; /* before the period of the proof */
};

LoopFolder *
loop_folder_new(Cluster *cluster)
{
    const Flow *flow = cluster->program->flow;
    LoopFolder *folder = g_new(LoopFolder, 1);

    *folder = (LoopFolder){ .cluster = cluster,
                            .loops = g_new0(Loop, flow->n + 1),
                            .first_state = g_byte_array_new(),
                            .state = g_byte_array_new() };
    for (uint32_t i = 0; i < flow->n; i++)
        for (uint32_t edge = flow->first_successor[i]; edge < flow->first_successor[i + 1]; edge++)
            if (flow->successors[edge] < i)
                folder->loops[flow->successors[edge]].last = i;
    return folder;
}

static void
end_attempt(LoopFolder *folder)
{
    folder->warp = NULL;
    folder->cluster->loop_proof = NULL;
    g_clear_pointer(&folder->counted, counts_mark_free);
}

void
loop_folder_free(LoopFolder *folder)
{
    end_attempt(folder);
    g_clear_pointer(&folder->proof, loop_proof_free);
    g_byte_array_unref(folder->first_state);
    g_byte_array_unref(folder->state);
    g_free(folder->loops);
    g_free(folder);
}

/* Of the registers, in steps. */
static uint64_t
cost_of_saving(const Cluster *cluster)
{
    return (uint64_t) cluster->n_warps * cluster->program->used_ids->len;
}

void
loop_folder_reset(LoopFolder *folder)
{
    const Cluster *cluster = folder->cluster;

    end_attempt(folder);
    folder->n_skipped_steps = 0;
    /* Failures are remembered only while the runs are too short to afford them again. */
    if (cluster->n_steps > FORGIVING_COST * cost_of_saving(cluster))
        for (uint32_t i = 0; i < cluster->program->flow->n; i++)
            folder->loops[i] = (Loop){ .last = folder->loops[i].last };
}

#define APPEND(state, array, n) g_byte_array_append(state, (const guint8 *) (array), (n) * sizeof *(array))

static void
describe_warp(const Warp *warp, GByteArray *state)
{
    const Divergence *lanes = &warp->divergence;
    uint32_t words[] = { lanes->alive,           lanes->yielded,
                         lanes->contested,       lanes->n_forks,
                         lanes->n_groups,        warp->is_at_cluster_barrier,
                         warp->mbarrier_lanes,   warp->polled_lanes,
                         warp->polled_parities,  warp->reduction.lanes[0],
                         warp->reduction.unknown };

    APPEND(state, words, G_N_ELEMENTS(words));
    APPEND(state, lanes->forks, lanes->n_forks);
    APPEND(state, lanes->groups, lanes->n_groups);
    APPEND(state, lanes->convergence, N_CONVERGENCE_BARRIERS);
    APPEND(state, warp->mbarrier_addresses, warp->mbarrier_lanes | warp->polled_lanes ? WARP_LANES : 0);
}

static void
describe_block(const Block *block, GByteArray *state)
{
    uint32_t words[] = { block->tensor_memory_used, block->mbarriers->len, block->memory.global_forgotten,
                         g_hash_table_size(block->memory.global_pages) };

    APPEND(state, words, G_N_ELEMENTS(words));
    APPEND(state, block->barriers, G_N_ELEMENTS(block->barriers));
    APPEND(state, (const LiveMbarrier *) block->mbarriers->data, block->mbarriers->len);
    for (unsigned i = 0; i < block->n_warps; i++)
        describe_warp(&block->warps[i], state);
}

/* All that decides what the cluster does next, but for registers and memory. The warp's latest requests are
 * there to show the period of a loop that takes turns among buffers. */
static void
describe_cluster(const LoopFolder *folder, LaneGroup group, GByteArray *state)
{
    const Cluster *cluster = folder->cluster;
    uint64_t words[] = {
        group.lanes,         cluster->has_skipped,      cluster->has_lost_mbarriers,
        cluster->n_timeouts, cluster->ignores_requests, cluster->counts->requests->generation
    };

    g_byte_array_set_size(state, 0);
    APPEND(state, words, G_N_ELEMENTS(words));
    g_byte_array_append(state, (const guint8 *) folder->warp->latest,
                        cluster->program->n_accesses * sizeof(TallyEntry *));
    for (unsigned i = 0; i < cluster->n_blocks; i++)
        describe_block(&cluster->blocks[i], state);
}

static bool
stands_as_before(const LoopFolder *folder, LaneGroup group)
{
    describe_cluster(folder, group, folder->state);
    return folder->state->len == folder->first_state->len &&
           memcmp(folder->state->data, folder->first_state->data, folder->state->len) == 0;
}

static void
begin_attempt(LoopFolder *folder, const Warp *warp, LaneGroup group)
{
    if (!folder->proof)
        folder->proof = loop_proof_new(folder->cluster);
    folder->warp = warp;
    folder->head = group.next;
    folder->n_trips = folder->period = 0;
    folder->first_step = folder->cluster->n_steps;
    describe_cluster(folder, group, folder->first_state);
    loop_proof_save_registers(folder->proof);
}

static void
give_up(LoopFolder *folder, bool proof_failed)
{
    Loop *loop = &folder->loops[folder->head];

    loop->n_visits = 0;
    loop->n_failures += loop->n_failures < MAX_FAILURES;
    loop->n_failed_proofs += proof_failed;
    end_attempt(folder);
}

/* Of the periods that are proved, the first has just run, and the last is left to run. */
static void
skip_periods(LoopFolder *folder, uint64_t n_proved)
{
    const Cluster *cluster = folder->cluster;
    uint64_t steps_each = cluster->n_steps - folder->proof_step;
    uint64_t n_skipped = n_proved < 2 || n_proved == ENDLESS_PERIODS
                             ? 0
                             : MIN(n_proved - 2, (MAX_SKIPPED_STEPS - folder->n_skipped_steps) / steps_each);
    uint64_t attempt_cost = 2 * steps_each + cost_of_saving(cluster);

    loop_proof_skip(folder->proof, n_skipped);
    counts_repeat(cluster->counts, folder->counted, n_skipped);
    folder->n_skipped_steps += n_skipped * steps_each;
    if (n_skipped * steps_each <= attempt_cost) {
        give_up(folder, true);
        return;
    }
    folder->loops[folder->head].n_visits = folder->loops[folder->head].n_failures = 0;
    end_attempt(folder);
}

static void
finish_trip(LoopFolder *folder, LaneGroup group)
{
    const Loop *loop = &folder->loops[folder->head];

    folder->n_trips++;
    if (folder->period == 0 && stands_as_before(folder, group))
        folder->period =
            folder->n_trips * period_multiples[loop->n_failed_proofs % G_N_ELEMENTS(period_multiples)];
    if (folder->period == 0) {
        if (folder->n_trips >= MIN((uint64_t) FIRST_LONGEST_PERIOD << loop->n_failures, LONGEST_PERIOD))
            give_up(folder, false);
    } else if (folder->n_trips % folder->period != 0) {
        return;
    } else if (!stands_as_before(folder, group)) {
        give_up(folder, true);
    } else if (folder->counted) {
        skip_periods(folder, loop_proof_end(folder->proof));
    } else {
        folder->counted = counts_mark(folder->cluster->counts);
        folder->proof_step = folder->cluster->n_steps;
        folder->cluster->loop_proof = folder->proof;
        loop_proof_begin(folder->proof);
    }
}

bool
loop_folder_visit(LoopFolder *folder, const Warp *warp, LaneGroup group)
{
    const Cluster *cluster = folder->cluster;
    Loop *loop = &folder->loops[group.next];

    if (loop->last == 0)
        return false;
    if (folder->warp) {
        bool has_left = folder->warp->divergence.alive == 0 ||
                        (warp == folder->warp &&
                         (group.next < folder->head || group.next > folder->loops[folder->head].last));
        bool proof_failed = folder->counted && !cluster->loop_proof;

        if (has_left || proof_failed || cluster->n_steps - folder->first_step > MAX_ATTEMPT_STEPS)
            give_up(folder, !has_left);
    }
    loop->n_visits++;
    if (!folder->warp && loop->n_visits > (uint64_t) 2 * cluster->n_warps << loop->n_failures)
        begin_attempt(folder, warp, group);
    else if (folder->warp && warp == folder->warp && group.next == folder->head)
        finish_trip(folder, group);
    return warp == folder->warp && group.next == folder->head;
}
