#include "sass/run/mbarriers.h"

#include "sass/run/control.h"
#include "sass/run/observer.h"

static unsigned
sm_of_cluster(const Cluster *cluster)
{
    return cubin_sm(cluster->program->setup->listing->cubin);
}

/* NULL if there is none. The result lasts until the next one is added. */
static LiveMbarrier *
find_live(const Block *block, uint32_t address)
{
    for (guint i = 0; i < block->mbarriers->len; i++)
        if (g_array_index(block->mbarriers, LiveMbarrier, i).address == address)
            return &g_array_index(block->mbarriers, LiveMbarrier, i);
    return NULL;
}

static LiveMbarrier *
add_live(Block *block, uint32_t address, uint64_t bits)
{
    if (!find_live(block, address))
        g_array_append_val(block->mbarriers, (LiveMbarrier){ .address = address });

    LiveMbarrier *live = find_live(block, address);

    *live =
        (LiveMbarrier){ .address = address, .state = mbarrier_decode(sm_of_cluster(block->cluster), bits) };
    return live;
}

/* NULL if the address holds no mbarrier that is known. Plain words can change under any store or atomic, so
 * they are read anew. */
static LiveMbarrier *
find_mbarrier(Block *block, uint32_t address)
{
    if (!block->cluster->program->has_plain_mbarriers)
        return find_live(block, address);

    Cell low = shared_read(&block->memory, address, 0), high = shared_read(&block->memory, address + 4, 0);

    if (low.unknown_bits || high.unknown_bits || !mbarrier_is_plain(low.number) ||
        (low.taint | high.taint) & TAINT_ORDER)
        return NULL;
    box_pin(&block->cluster->box, low.taint | high.taint);
    return add_live(block, address, (uint64_t) high.number << 32 | low.number);
}

/* Lets go the groups that have no lane left among those that wait. */
static void
release_groups(Warp *warp)
{
    for (LaneGroup *group = warp->divergence.groups;
         group < warp->divergence.groups + warp->divergence.n_groups; group++)
        if (group->wait == WAIT_MBARRIER && !(group->lanes & warp->mbarrier_lanes))
            group->wait = WAIT_NONE;
}

static void
apply_signal(Block *block, LiveMbarrier *live, MbarrierSignal signal)
{
    bool completes = mbarrier_apply(&live->state, signal);

    if (block->cluster->program->has_plain_mbarriers) {
        uint64_t bits = mbarrier_encode_plain(live->state);

        shared_write(&block->memory, live->address, 4, (Cell){ .number = bits });
        shared_write(&block->memory, live->address + 4, 4, (Cell){ .number = bits >> 32 });
    }
    if (!completes)
        return;
    OBSERVE(block->cluster, complete, block, live->address);
    block->cluster->n_timeouts = 0;
    block->cluster->steps_at_last_phase = block->cluster->n_steps;
    order_shared_memory(block->cluster);
    for (Warp *warp = block->warps; warp < block->warps + block->n_warps; warp++) {
        FOR_EACH_LANE (lane, warp->mbarrier_lanes)
            if (warp->mbarrier_addresses[lane] == live->address)
                warp->mbarrier_lanes &= ~lane_bit(lane);
        release_groups(warp);
    }
}

void
lose_mbarriers(Cluster *cluster, Cause cause)
{
    if (cluster->has_lost_mbarriers)
        return;
    cluster->has_lost_mbarriers = true;
    for (unsigned i = 0; i < cluster->n_blocks; i++)
        memory_give_up_shared(&cluster->blocks[i].memory, cause);
    for (Warp *warp = cluster->warps; warp < cluster->warps + cluster->n_warps; warp++) {
        warp->mbarrier_lanes = 0;
        release_groups(warp);
    }
}

/* NULL once they are lost, as they are if this one was never initialised. */
static LiveMbarrier *
use_mbarrier(const Issue *issue, Block *block, uint32_t address)
{
    LiveMbarrier *live =
        issue->cluster->has_lost_mbarriers ? NULL : find_mbarrier(block, address & OFFSET_BITS);

    if (!live)
        lose_mbarriers(issue->cluster, issue_cause(issue, CAUSE_NO_MBARRIER));
    return live;
}

bool
signal_mbarrier(const Issue *issue, Block *block, uint32_t address, MbarrierSignal signal)
{
    LiveMbarrier *live = use_mbarrier(issue, block, address);
    bool parity = live && live->state.parity;

    if (live) {
        OBSERVE(issue->cluster, signal, issue->warp, block, live->address);
        apply_signal(block, live, signal);
    }
    return parity;
}

bool
must_wait_for_phase(const Issue *issue, unsigned lane, uint32_t address, bool parity)
{
    const LiveMbarrier *live = use_mbarrier(issue, issue->block, address);

    issue->warp->mbarrier_addresses[lane] = address & OFFSET_BITS;
    OBSERVE(issue->cluster, wait, issue, address & OFFSET_BITS);
    return live && live->state.parity == parity;
}

void
signal_unknown_bytes(const Issue *issue, Block *block, uint32_t address)
{
    LiveMbarrier *live = use_mbarrier(issue, block, address);

    if (live)
        live->has_unknown_bytes = true;
}

bool
complete_unknown_copies(Cluster *cluster)
{
    bool found = false;

    for (Block *block = cluster->blocks; block < cluster->blocks + cluster->n_blocks; block++) {
        for (guint i = 0; i < block->mbarriers->len; i++) {
            LiveMbarrier *live = &g_array_index(block->mbarriers, LiveMbarrier, i);

            if (live->has_unknown_bytes && live->state.pending == 0 && live->state.bytes != 0) {
                live->state.bytes = 0;
                apply_signal(block, live, (MbarrierSignal){ 0 });
                found = true;
            }
        }
    }
    return found;
}

uint32_t
next_mbarrier_address(const Block *block, uint32_t address)
{
    uint32_t next = SHARED_LIMIT_BYTES;

    for (guint i = 0; i < block->mbarriers->len; i++)
        if (g_array_index(block->mbarriers, LiveMbarrier, i).address >= address)
            next = MIN(next, g_array_index(block->mbarriers, LiveMbarrier, i).address);
    return next;
}

/* Turns the result of a test or a poll, in these lanes, into its opposite. */
static void
invert_result(Warp *warp, const Step *step, uint32_t lanes)
{
    int id = step->access->polls ? step->access->data[0] : step->out[OUT_P];
    uint32_t numbers[WARP_LANES];

    if (id < 0 || lanes == 0)
        return;
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        numbers[lane] = warp->registers[id].lanes[lane] ^ (step->access->polls ? PARITY_BIT : 1);
    warp_write(warp, id, lanes, numbers);
}

bool
time_out_waits(Cluster *cluster)
{
    bool found = false;

    for (Warp *warp = cluster->warps; warp < cluster->warps + cluster->n_warps; warp++) {
        for (unsigned i = 0; i < warp->divergence.n_groups; i++) {
            const LaneGroup *group = &warp->divergence.groups[i];

            if (group->wait == WAIT_MBARRIER)
                invert_result(warp, cluster->program->steps[group->next - 1],
                              group->lanes & warp->mbarrier_lanes);
        }
        found |= warp->mbarrier_lanes != 0;
        warp->mbarrier_lanes = 0;
        release_groups(warp);
    }
    cluster->n_timeouts += found;
    return found;
}

char *
describe_mbarrier(Block *block, uint32_t address)
{
    const LiveMbarrier *live = find_live(block, address);
    Mbarrier state = live ? live->state : (Mbarrier){ 0 };
    GString *text = g_string_new(NULL);

    g_string_printf(text, "has had %d of %d arrivals", state.expected - state.pending, state.expected);
    if (state.bytes > 0)
        g_string_append_printf(text, " and expects %d B more", state.bytes);
    if (state.bytes < 0)
        g_string_append_printf(text, " and %u B more than it expects", -(uint32_t) state.bytes);
    return g_string_free(text, FALSE);
}

void
wait_for_phase(const Issue *issue, uint32_t lanes)
{
    issue->warp->mbarrier_lanes |= lanes;
    wait_here(issue, issue->group, lanes ? WAIT_MBARRIER : WAIT_NONE, 0);
}

/* The load does not say which parity it waits for. A lane that reads the same one twice running has failed
 * its test, so it waits for the other. */
void
finish_poll(const Issue *issue, const Addresses *at)
{
    Warp *warp = issue->warp;
    uint32_t polling = 0, waiting = 0, numbers[WARP_LANES] = { 0 };

    FOR_EACH_LANE (lane, issue->lanes & ~at->unknown) {
        uint32_t address = (at->low[lane] & OFFSET_BITS) - 4;
        bool is_shared = issue->step->access->space == SPACE_SHARED || at->high[lane] == WINDOW_SHARED;
        const LiveMbarrier *live =
            is_shared && address % MBARRIER_BYTES == 0 ? find_mbarrier(issue->block, address) : NULL;

        if (!live)
            continue;
        OBSERVE(issue->cluster, wait, issue, address);
        polling |= lane_bit(lane);
        numbers[lane] = mbarrier_encode_plain(live->state) >> 32;
        if (lane_is_in(warp->polled_lanes, lane) && warp->mbarrier_addresses[lane] == address &&
            lane_is_in(warp->polled_parities, lane) == live->state.parity)
            waiting |= lane_bit(lane);
        warp->mbarrier_addresses[lane] = address;
        warp->polled_parities = (warp->polled_parities & ~lane_bit(lane)) | (uint32_t) live->state.parity
                                                                                << lane;
    }
    if (polling) {
        counts_add_gap(issue->cluster->counts, GAP_POLLED, issue->step->index, issue->cause);
        if (issue->step->access->data[0] >= 0)
            warp_write(warp, issue->step->access->data[0], polling, numbers);
        invert_result(warp, issue->step, waiting);
        warp->polled_lanes = (warp->polled_lanes | polling) & ~waiting;
    }
    wait_for_phase(issue, waiting);
}

void
initialise_mbarrier(const Issue *issue, uint32_t address, uint64_t bits)
{
    add_live(issue->block, address, bits);
    if (!issue->cluster->program->computes)
        shared_forget(&issue->block->memory, address, MBARRIER_BYTES, issue_cause(issue, CAUSE_UNDEFINED));
}

void
invalidate_mbarrier(Block *block, uint32_t address)
{
    const LiveMbarrier *live = find_live(block, address & OFFSET_BITS);

    if (live)
        g_array_remove_index_fast(block->mbarriers, live - (const LiveMbarrier *) block->mbarriers->data);
}
