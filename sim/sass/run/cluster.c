#include "sass/run/cluster.h"

#include "sass/run/loop_folding.h"
#include "sass/run/loop_proof.h"
#include "sass/run/observer.h"
#include "sass/run/stall.h"
#include "trace/thread_order.h"

#include <inttypes.h>
#include <sys/mman.h>

enum {
    TURN_STEPS = 1 << 14, /* then others get their turn, in case it spins on something that they will write */
    PATIENCE_STEPS = 1 << 20, /* with no phase of an mbarrier completing */
};

/* Most registers and most of shared memory are never used, and this way they take no memory. */
static void *
map_zeros(size_t size_bytes)
{
    void *zeros = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (zeros == MAP_FAILED)
        g_error("failed to allocate %zu bytes", size_bytes);
    madvise(zeros, size_bytes, MADV_NOHUGEPAGE);
    return zeros;
}

static void
number_threads(Block *block)
{
    const LaunchSetup *setup = block->cluster->program->setup;
    Dim3 size = setup->block;

    for (unsigned thread = 0; thread < block->n_warps * WARP_LANES; thread++) {
        Warp *warp = &block->warps[thread / WARP_LANES];
        BlockIndex index =
            index_of_number(size, thread_in_column_order(thread, dim3_volume(size), setup->thread_columns));

        for (unsigned axis = 0; axis < N_BLOCK_AXES; axis++)
            warp->thread_index[axis][thread % WARP_LANES] = index.along[axis];
    }
}

static void
add_block(Cluster *cluster, uint32_t rank)
{
    const LaunchSetup *setup = cluster->program->setup;
    Block *block = &cluster->blocks[rank];

    *block = (Block){
        .cluster = cluster,
        .rank = rank,
        .place = index_of_number((Dim3){ setup->cluster[0], setup->cluster[1], setup->cluster[2] }, rank),
        .n_warps = cluster->n_warps / cluster->n_blocks,
        .mbarriers = g_array_new(FALSE, FALSE, sizeof(LiveMbarrier)),
    };
    block->warps = &cluster->warps[(size_t) rank * block->n_warps];
    memory_init(&block->memory, setup);
    if (cluster->program->computes)
        block->memory.bytes = map_zeros(SHARED_LIMIT_BYTES);
    number_threads(block);

    for (unsigned number = 0; number < block->n_warps; number++) {
        block->warps[number].block = block;
        block->warps[number].number = number;
        block->warps[number].latest = g_new0(TallyEntry *, cluster->program->n_accesses + 1);
    }
}

Cluster *
cluster_new(const Program *program, const Arch *arch, uint64_t max_steps)
{
    Cluster *cluster = g_new0(Cluster, 1);

    cluster->program = program;
    cluster->arch = arch;
    cluster->cancel = cancel_current();
    cluster->max_steps = max_steps;
    cluster->n_blocks = setup_cluster_blocks(program->setup);
    cluster->n_warps = (dim3_volume(program->setup->block) + WARP_LANES - 1) / WARP_LANES * cluster->n_blocks;
    cluster->blocks = g_new(Block, cluster->n_blocks);
    cluster->warps = map_zeros(cluster->n_warps * sizeof(Warp));
    cluster->skips = g_new0(SkippedCode *, program->flow->n);
    for (uint32_t rank = 0; rank < cluster->n_blocks; rank++)
        add_block(cluster, rank);
    return cluster;
}

void
cluster_free(Cluster *cluster)
{
    g_clear_pointer(&cluster->folder, loop_folder_free);
    for (uint32_t i = 0; i < cluster->program->flow->n; i++)
        skipped_code_free(cluster->skips[i]);
    for (unsigned i = 0; i < cluster->n_warps; i++)
        g_free(cluster->warps[i].latest);
    for (unsigned i = 0; i < cluster->n_blocks; i++) {
        if (cluster->blocks[i].memory.bytes)
            munmap(cluster->blocks[i].memory.bytes, SHARED_LIMIT_BYTES);
        memory_clear(&cluster->blocks[i].memory);
        g_array_unref(cluster->blocks[i].mbarriers);
    }
    g_free(cluster->skips);
    munmap(cluster->warps, cluster->n_warps * sizeof(Warp));
    g_free(cluster->blocks);
    g_free(cluster);
}

BlockSet
box_of_cluster(const LaunchSetup *setup, uint64_t number)
{
    BlockBox box = box_of_block(index_of_number(setup->clusters, number));

    return (BlockSet){ .ranges = { box.ranges[0], box.ranges[1], box.ranges[2] } };
}

/* Runs a group up to and including its next control instruction, which puts its lanes back among the groups.
 */
static void
run_group(Cluster *cluster, Warp *warp, LaneGroup group)
{
    const Program *program = cluster->program;
    Issue issue = { .cluster = cluster, .block = warp->block, .warp = warp, .group = group.lanes };

    for (const Step *step = program->first_step[group.next]; step; step = step->next) {
        issue.step = step;
        issue.lanes = group.lanes;
        issue.undecided = 0;
        cluster->n_steps++;
        if (step->guard >= 0)
            issue_apply_guard(&issue, step->guard);
        if (cluster->loop_proof && !loop_proof_watch(cluster->loop_proof, &issue))
            cluster->loop_proof = NULL;
        if (step->is_control) {
            counts_add_run(cluster->counts, group.next, step->index);
            step->run(&issue);
            return;
        }
        if (issue.lanes | issue.undecided)
            step->run(&issue);
        if (issue.undecided)
            issue_forget(&issue, issue.undecided, issue.cause);
    }
    warp_fail(warp, group.next, "it runs past the end of the code");
}

static void
fail_endless(const Cluster *cluster, const Warp *warp, uint32_t index)
{
    g_autofree char *problem =
        g_strdup_printf("the block has not ended after %" PRIu64 " instructions, so this looks "
                        "like an endless loop; if it is not, raise --max-steps",
                        cluster->max_steps);

    warp_fail(warp, index,
              cluster->program->flow->endless[index] ? "an endless loop: no path from here ends" : problem);
}

static bool
must_stop(const Cluster *cluster)
{
    return cluster->error || cluster->box.wants_list;
}

/* Returns whether anything ran. */
static bool
run_turn(Cluster *cluster, Warp *warp)
{
    const Flow *flow = cluster->program->flow;
    uint64_t start = cluster->n_steps;
    LaneGroup group;

    cluster->turn_end = start + TURN_STEPS;
    while (cluster->n_steps < cluster->turn_end && !must_stop(cluster) &&
           divergence_take_group(&warp->divergence, &group)) {
        if (cluster->folder && loop_folder_visit(cluster->folder, warp, group))
            cluster->turn_end = cluster->n_steps + TURN_STEPS;
        OBSERVE(cluster, start_run, warp, group);
        if (group.next < flow->n &&
            (flow->endless[group.next] || cluster->n_steps / cluster->n_blocks > cluster->max_steps))
            fail_endless(cluster, warp, group.next);
        else
            run_group(cluster, warp, group);
    }
    divergence_rotate(&warp->divergence);
    return cluster->n_steps != start;
}

/* The driver clears the variables that tcgen05.alloc keeps in reserved shared memory. For a pair of blocks,
 * the code that ptxas emits also relies on an mbarrier of one arrival, whose first wait in the even block
 * passes. */
static void
start_reserved_memory(Block *block)
{
    const ReservedShared *reserved = &block->cluster->program->setup->reserved;

    for (uint32_t address = reserved->start; address < reserved->end; address += 4)
        shared_write(&block->memory, address, 4,
                     (Cell){ .number = address == reserved->pair_parity && block->rank % 2 == 0 });
    if (reserved->pair_mbarrier)
        g_array_append_val(block->mbarriers,
                           ((LiveMbarrier){ reserved->pair_mbarrier, { .expected = 1, .pending = 1 } }));
    memory_pass_barrier(&block->memory);
}

static void
reset_block(Block *block)
{
    const Program *program = block->cluster->program;
    const uint16_t *ids = (const uint16_t *) program->used_ids->data;
    unsigned n_threads = dim3_volume(program->setup->block);

    block->n_warps_alive = block->n_warps;
    memset(block->barriers, 0, sizeof block->barriers);
    block->tensor_memory_used = 0;
    g_array_set_size(block->mbarriers, 0);
    memory_reset(&block->memory);
    start_reserved_memory(block);
    for (Warp *warp = block->warps; warp < block->warps + block->n_warps; warp++) {
        divergence_start(&warp->divergence, MIN(n_threads - warp->number * WARP_LANES, WARP_LANES));
        warp->is_at_cluster_barrier = false;
        warp->mbarrier_lanes = warp->polled_lanes = 0;
        /* As on a GPU, registers start with what an earlier block left in them. */
        if (program->computes)
            for (guint i = 0; i < program->used_ids->len; i++)
                warp->registers[ids[i]].unknown = 0;
        else
            warp_forget(warp, ids, program->used_ids->len, ALL_LANES, (Cause){ .kind = CAUSE_UNSET });
    }
}

bool
cluster_is_running(const Cluster *cluster)
{
    for (unsigned i = 0; i < cluster->n_blocks; i++)
        if (cluster->blocks[i].n_warps_alive > 0)
            return !must_stop(cluster);
    return false;
}

void
cluster_start(Cluster *cluster)
{
    if (cluster->folder)
        loop_folder_reset(cluster->folder);
    cluster->n_steps = cluster->steps_at_last_phase = 0;
    cluster->has_skipped = cluster->has_lost_mbarriers = false;
    cluster->n_timeouts = 0;
    cluster_check_tally(cluster);
    for (unsigned i = 0; i < cluster->n_blocks; i++)
        reset_block(&cluster->blocks[i]);
}

void
cluster_run_round(Cluster *cluster)
{
    bool moved = false;

    for (unsigned i = 0; i < cluster->n_warps; i++)
        moved |= run_turn(cluster, &cluster->warps[i]);
    if (is_cancelled(cluster->cancel) && !cluster->error)
        cancel_check(cluster->cancel, &cluster->error);
    if (!moved && !must_stop(cluster))
        end_stall(cluster);
    if (cluster->n_steps - cluster->steps_at_last_phase > PATIENCE_STEPS) {
        cluster->steps_at_last_phase = cluster->n_steps;
        end_long_waits(cluster);
    }
}

static void
run_to_end(Cluster *cluster)
{
    cluster_start(cluster);
    while (cluster_is_running(cluster))
        cluster_run_round(cluster);
}

/* TMA's tiles are large, and their data seldom reaches an address or a branch. So it is left out until a run
 * shows that it is needed, and that run is repeated. */
gboolean
cluster_run(Cluster *cluster, BlockSet *box, GError **error)
{
    if (!cluster->folder && cluster->program->folds_loops)
        cluster->folder = loop_folder_new(cluster);
    cluster->box = *box;
    run_to_end(cluster);
    if (cluster->counts->needs_tile_data && !cluster->copies_tile_data && !must_stop(cluster)) {
        counts_commit(cluster->counts, &cluster->box, 0);
        cluster->copies_tile_data = true;
        run_to_end(cluster);
    }
    *box = cluster->box;
    if (!cluster->error)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&cluster->error));
    return FALSE;
}
