/* The barriers at which the warps of a block, or of a cluster, wait for each other. */
#include "sass/run/control.h"
#include "sass/run/observer.h"

static void
give_reduction(Warp *warp, const BlockBarrier *barrier, const Step *step)
{
    uint32_t results[] = { barrier->n_true, barrier->n_false == 0, barrier->n_true != 0 };

    value_fill(&warp->reduction, results[step->barrier.reduction]);
    if (barrier->unknown)
        value_forget(&warp->reduction, ALL_LANES, barrier->cause);
}

void
open_barrier(Block *block, unsigned number)
{
    for (Warp *warp = block->warps; warp < block->warps + block->n_warps; warp++) {
        if (warp->divergence.n_groups == 0 || warp->divergence.groups[0].wait != WAIT_BLOCK ||
            warp->divergence.groups[0].awaited != number)
            continue;

        const Step *step = block->cluster->program->steps[warp->divergence.groups[0].next - 1];

        if (step->inputs_used & 1 << IN_P)
            give_reduction(warp, &block->barriers[number], step);
        divergence_release(&warp->divergence, warp->divergence.groups[0], ALL_LANES);
    }
    OBSERVE(block->cluster, complete, block, FIRST_BARRIER_KEY + number);
    block->barriers[number] = (BlockBarrier){ 0 };
    memory_pass_barrier(&block->memory);
}

static void
open_barrier_if_full(Block *block, unsigned number)
{
    const BlockBarrier *barrier = &block->barriers[number];
    unsigned n_expected = barrier->n_expected ? barrier->n_expected : block->n_warps_alive;

    if (barrier->n_arrived > 0 && barrier->n_arrived >= n_expected)
        open_barrier(block, number);
}

static void
barrier_arrive(const Warp *warp, unsigned number)
{
    Block *block = warp->block;

    OBSERVE(block->cluster, signal, warp, block, FIRST_BARRIER_KEY + number);
    block->barriers[number].n_arrived++;
    open_barrier_if_full(block, number);
}

void
release_waits(const Issue *issue)
{
    if (divergence_end_waits(&issue->warp->divergence))
        barrier_arrive(issue->warp, issue->warp->divergence.groups[0].awaited);
}

void
order_shared_memory(Cluster *cluster)
{
    for (unsigned i = 0; i < cluster->n_blocks; i++)
        memory_pass_barrier(&cluster->blocks[i].memory);
}

void
open_cluster_barrier(Cluster *cluster)
{
    for (Warp *warp = cluster->warps; warp < cluster->warps + cluster->n_warps; warp++) {
        warp->is_at_cluster_barrier = false;
        divergence_release(&warp->divergence, (LaneGroup){ .wait = WAIT_CLUSTER }, ALL_LANES);
    }
    OBSERVE(cluster, complete, cluster->blocks, CLUSTER_BARRIER_KEY);
    order_shared_memory(cluster);
}

/* Warps that have exited count as arrived. */
static void
open_cluster_barrier_if_full(Cluster *cluster)
{
    bool is_awaited = false;

    for (const Warp *warp = cluster->warps; warp < cluster->warps + cluster->n_warps; warp++) {
        if (warp->divergence.alive && !warp->is_at_cluster_barrier)
            return;
        is_awaited |= warp->divergence.alive != 0;
    }
    if (is_awaited)
        open_cluster_barrier(cluster);
}

void
warp_exit(Warp *warp, uint32_t lanes)
{
    Block *block = warp->block;

    if (lanes == 0)
        return;
    warp->divergence.alive &= ~lanes;
    if (warp->divergence.alive)
        return;
    block->n_warps_alive--;
    block->cluster->n_timeouts = 0;
    for (unsigned number = 0; number < N_BLOCK_BARRIERS; number++)
        open_barrier_if_full(block, number);
    open_cluster_barrier_if_full(block->cluster);
}

static void
add_votes(const Issue *issue, BlockBarrier *barrier)
{
    Value room;
    const Value *votes = issue_input(issue, &issue->step->in[IN_P], &room);

    barrier->unknown |= issue_depend_on(issue, votes, issue->lanes, &barrier->cause) != 0;
    barrier->n_true += __builtin_popcount(issue->lanes & votes->truth);
    barrier->n_false += __builtin_popcount(issue->lanes & ~votes->truth);
}

/* Sets up the barrier that a BAR names and returns its number, or -1 if the lanes are to pass it by. */
static int
find_barrier(const Issue *issue)
{
    Value rooms[2];
    const Value *number = issue_input(issue, &issue->step->in[IN_A], &rooms[0]);
    const Value *n_threads = issue_input(issue, &issue->step->in[IN_B], &rooms[1]);
    Cause cause;

    if (issue->undecided || issue_depend_on(issue, number, issue->lanes, &cause) ||
        issue_depend_on(issue, n_threads, issue->lanes, &cause)) {
        issue->cluster->has_skipped = true;
        return -1;
    }
    if (issue->lanes == 0)
        return -1;

    unsigned lane = first_lane(issue->lanes), found = number->lanes[lane] % N_BLOCK_BARRIERS;
    uint32_t count =
        issue->step->barrier.shares_register ? number->lanes[lane] >> 16 : n_threads->lanes[lane];

    issue->block->barriers[found].n_expected =
        (count % (2 * MAX_BLOCK_THREADS) + WARP_LANES - 1) / WARP_LANES;
    return (int) found;
}

static void
run_barrier(const Issue *issue)
{
    int number = find_barrier(issue);

    go_on(issue, number < 0 ? issue->group : issue->group & ~issue->lanes);
    if (number < 0)
        return;
    if (issue->step->inputs_used & 1 << IN_P)
        add_votes(issue, &issue->block->barriers[number]);
    OBSERVE(issue->cluster, wait, issue, FIRST_BARRIER_KEY + number);
    wait_here(issue, issue->lanes, WAIT_WARP, number);
    release_waits(issue);
}

void
wait_for_warpgroup(const Issue *issue)
{
    unsigned number = N_BLOCK_BARRIERS + issue->warp->number / WARPGROUP_WARPS;

    go_on(issue, issue->group & ~issue->lanes);
    if (issue->lanes == 0)
        return;
    issue->block->barriers[number].n_expected = WARPGROUP_WARPS;
    OBSERVE(issue->cluster, wait, issue, FIRST_BARRIER_KEY + number);
    wait_here(issue, issue->lanes, WAIT_WARP, number);
    release_waits(issue);
}

static void
run_arrive(const Issue *issue)
{
    int number = find_barrier(issue);

    go_on(issue, issue->group);
    if (number >= 0 && lane_is_in(issue->lanes, first_lane(issue->warp->divergence.alive)))
        barrier_arrive(issue->warp, number);
}

static void
run_cluster_arrive(const Issue *issue)
{
    go_on(issue, issue->group);
    issue->cluster->has_skipped |= issue->undecided != 0;
    if (issue->lanes) {
        OBSERVE(issue->cluster, signal, issue->warp, issue->block, CLUSTER_BARRIER_KEY);
        issue->warp->is_at_cluster_barrier = true;
        open_cluster_barrier_if_full(issue->cluster);
    }
}

static void
run_cluster_wait(const Issue *issue)
{
    OBSERVE(issue->cluster, wait, issue, CLUSTER_BARRIER_KEY);
    wait_here(issue, issue->group,
              issue->lanes && issue->warp->is_at_cluster_barrier ? WAIT_CLUSTER : WAIT_NONE, 0);
}

static bool
decode_barrier(G_GNUC_UNUSED Program *program, Step *step)
{
    const Instruction *instruction = step->instruction;

    step->barrier.shares_register = instruction->n_operands > 1 &&
                                    instruction->operands[0].kind == OPERAND_REGISTER &&
                                    strcmp(instruction->operands[0].text, instruction->operands[1].text) == 0;
    step->barrier.reduction = instruction_has_modifier(instruction, "AND")  ? BARRIER_ANDS
                              : instruction_has_modifier(instruction, "OR") ? BARRIER_ORS
                                                                            : BARRIER_COUNTS;
    if (instruction_has_modifier(instruction, "ARV"))
        step->run = run_arrive;
    return true;
}

const ControlDefinition barrier_definitions[] = {
    { ACTION_BARRIER, "SYNC ARV RED POPC AND OR DEFER_BLOCKING", run_barrier, decode_barrier },
    { ACTION_CLUSTER_ARRIVE, "", run_cluster_arrive },
    { ACTION_CLUSTER_WAIT, "", run_cluster_wait },
    { .run = NULL },
};
