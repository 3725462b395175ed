#include "sass/run/request.h"

#include "sass/run/observer.h"

enum {
    MAX_EXAMPLES = 64, /* of one instruction */
};

static inline void
note_term(const Issue *issue, Addresses *at, const Value *term, uint32_t scale, bool is_high)
{
    uint32_t lanes = issue->lanes | issue->undecided;

    if (term->unknown & lanes) {
        at->unknown |= term->unknown & lanes;
        at->cause = term->cause;
    }
    if (!value_varies(term, lanes))
        return;

    BlockSet *set = &issue->cluster->box;
    Trend trend = value_trend(term, lanes, set);

    if (!is_high)
        at->trend = trend_add(set, at->trend, trend, scale);
    else if (trend.table)
        box_pin_trend(set, trend, 0); /* an upper word has few values */
    else
        at->high_taint |= trend_taint(trend);
}

VECTORISED void
find_addresses(const Issue *issue, const Address *address, Addresses *restrict at)
{
    const Value *base = issue_input(issue, &address->base[0], NULL);
    const Value *uniform = issue_input(issue, &address->uniform[0], NULL);
    uint64_t offset = address->offset + uniform->lanes[0];
    unsigned shift = __builtin_ctz(address->scale);

    at->unknown = at->high_taint = 0;
    at->cause = (Cause){ 0 };
    at->trend = (Trend){ .taint = 0 };
    note_term(issue, at, base, address->scale, false);
    note_term(issue, at, uniform, 1, false);
    if (!address->wide) {
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            at->low[lane] = (base->lanes[lane] << shift) + (uint32_t) offset;
        return;
    }

    const Value *base_high = issue_input(issue, &address->base[1], NULL);
    const Value *uniform_high = issue_input(issue, &address->uniform[1], NULL);

    note_term(issue, at, base_high, 1, true);
    note_term(issue, at, uniform_high, 1, true);
    offset += (uint64_t) uniform_high->lanes[0] << 32;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        uint64_t sum = ((uint64_t) base_high->lanes[lane] << 32 | base->lanes[lane]) + offset;

        at->low[lane] = sum;
        at->high[lane] = sum >> 32;
    }
}

static void
price(const Issue *issue, const Op *op, TallyEntry *entry)
{
    Cluster *cluster = issue->cluster;
    g_autoptr(GError) error = NULL;
    Lanes lanes;

    tally_entry_lanes(entry, &lanes);
    if (!op_check_lanes(op, &lanes, &error)) {
        issue_fail(issue, "%s; check the launch shape and --args", error->message);
        return;
    }
    entry->cycles = cost_of(cluster->arch, op, &lanes).cycles;
    FOR_EACH_LANE (lane, op->kind == OP_SHUFFLE ? 0 : lanes.active)
        cluster->counts->shared_end_bytes =
            MAX(cluster->counts->shared_end_bytes, lanes.shared[lane] + op->width_bytes);
}

static inline void
count_entry(const Issue *issue, TallyEntry *entry)
{
    Cluster *cluster = issue->cluster;

    counts_add_request(cluster->counts, entry);
    issue->warp->latest[issue->step->access->number] = entry;
    if (cluster->counts->requests->entries->len > cluster->max_entries) {
        cluster->spill(cluster, cluster->spill_data);
        cluster_check_tally(cluster);
    }
}

static void
count_request(const Issue *issue, RequestKey *key, bool is_remote)
{
    Cluster *cluster = issue->cluster;
    const Access *access = issue->step->access;
    const Op *op = is_remote ? &access->remote_op : &access->op;

    if (!access->priced) {
        counts_add_gap(cluster->counts, GAP_UNMODELLED, issue->step->index,
                       issue_cause(issue, CAUSE_UNDEFINED));
        return;
    }
    if (key->active == 0 || cluster->ignores_requests)
        return;
    if (issue_is_scheduled(issue) && (op_has_wavefronts(op) || op->kind == OP_SHUFFLE))
        counts_add_gap(cluster->counts, GAP_SCHEDULED, issue->step->index, issue->cause);
    key->site = issue->step->index + (is_remote ? cluster->counts->n_instructions : 0);

    TallyEntry *entry = tally_entry(cluster->counts->requests, key, op_is_copy(op));

    if (entry->cycles == 0)
        price(issue, op, entry);
    count_entry(issue, entry);
}

void
issue_request(const Issue *issue, RequestKey *key)
{
    count_request(issue, key, false);
}

bool
issue_tile(const Issue *issue, TileOperands *tiles)
{
    Cluster *cluster = issue->cluster;
    const Op *op = &issue->step->access->op;
    g_autoptr(GError) error = NULL;
    RequestKey key;

    if (!tile_operands_complete(op, tiles, &error)) {
        issue_fail(issue, "%s; check the launch shape and --args", error->message);
        return false;
    }
    OBSERVE(cluster, tile, issue, tiles);
    if (issue->undecided)
        counts_add_gap(cluster->counts, GAP_UNKNOWN, issue->step->index, issue->cause);
    if (issue->undecided || cluster->ignores_requests || tiles->a.bytes + tiles->b.bytes == 0)
        return true;
    request_key_of_tile(&key, issue->step->index, tiles);

    TallyEntry *entry = tally_entry(cluster->counts->requests, &key, false);

    if (entry->open[0] == 0) {
        entry->cycles = tile_cost_of(cluster->arch, op, tiles).cost.cycles;
        cluster->counts->shared_end_bytes =
            MAX(cluster->counts->shared_end_bytes,
                MAX(tiles->a.address + tiles->a.bytes, tiles->b.address + tiles->b.bytes));
    }
    count_entry(issue, entry);
    return true;
}

/* The quick way for a plain shared access whose data does not matter: true if it asks for the same as last
 * time. */
VECTORISED static bool
repeat_request(const Issue *issue)
{
    const Access *access = issue->step->access;
    TallyEntry *latest = issue->warp->latest[access->number];

    if (!latest || access->moves || access->space != SPACE_SHARED || issue->undecided ||
        issue_is_scheduled(issue))
        return false;

    const Value *base = issue_input(issue, &access->address.base[0], NULL);
    const Value *uniform = issue_input(issue, &access->address.uniform[0], NULL);
    uint32_t active = op_used_lanes(&access->op, issue->lanes), differs = active ^ latest->key.active;
    uint32_t offset = access->address.offset + uniform->lanes[0],
             shift = __builtin_ctz(access->address.scale);

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        differs |= (((base->lanes[lane] << shift) + offset) & OFFSET_BITS & lane_filter(active, lane)) ^
                   latest->key.shared[lane];
    if (differs || ((base->unknown | uniform->unknown) & active) || value_varies(base, active) ||
        value_varies(uniform, active))
        return false;
    counts_add_request(issue->cluster->counts, latest);
    return true;
}

/* Fills in the shared side of a request, leaving out the lanes that are not known. */
VECTORISED static void
start_request(const Issue *issue, const Addresses *at, uint32_t lanes, RequestKey *restrict key)
{
    const Access *access = issue->step->access;
    Taint taint = address_taint(at);
    uint32_t used = access->priced ? op_used_lanes(&access->op, lanes) : lanes;

    uint32_t active = key->active = used & issue->lanes & ~at->unknown;

    if (active != used)
        counts_add_gap(issue->cluster->counts, GAP_UNKNOWN, issue->step->index,
                       used & at->unknown ? at->cause : issue->cause);
    else if (taint & TAINT_ORDER)
        counts_add_gap(issue->cluster->counts, GAP_UNKNOWN, issue->step->index, SOME_ORDER);
    if (taint) {
        box_pin_trend(&issue->cluster->box, at->trend, 0);
        box_pin(&issue->cluster->box, at->high_taint);
    }
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        key->shared[lane] = at->low[lane] & OFFSET_BITS & lane_filter(active, lane);
}

/* Counts the lanes whose generic address lies in another block, and returns those in this block's own shared
 * memory. */
static uint32_t
take_remote_lanes(const Issue *issue, const Addresses *at)
{
    uint32_t own = 0, remote = 0;
    RequestKey key;

    box_pin(&issue->cluster->box, at->high_taint);
    FOR_EACH_LANE (lane, (issue->lanes | issue->undecided) & ~at->unknown)
        if (at->high[lane] == WINDOW_SHARED)
            *(issue_block_at(issue, at->low[lane] >> RANK_SHIFT) == issue->block ? &own : &remote) |=
                lane_bit(lane);
    if (remote) {
        start_request(issue, at, remote, &key);
        count_request(issue, &key, true);
    }
    return own;
}

/* The upper word is left aside: it can differ from block to block, but not so that lanes part or meet. */
static void
count_sectors(const Issue *issue, const Addresses *at)
{
    RunCounts *counts = issue->cluster->counts;
    uint32_t index = issue->step->index, lanes = issue->lanes & ~at->unknown;
    uint64_t addresses[WARP_LANES];

    if (at->unknown || issue->undecided || at->trend.taint & TAINT_ORDER)
        counts_add_gap(counts, GAP_UNKNOWN_SECTORS, index, at->cause);
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        addresses[lane] = wide_address(at, lane);
        lanes &= window_space(at->high[lane]) == SPACE_GLOBAL ? ALL_LANES : ~lane_bit(lane);
    }
    if (lanes && issue_is_scheduled(issue))
        counts_add_gap(counts, GAP_SCHEDULED, index, issue->cause);
    if (lanes)
        sector_counts_add(counts->sectors, index, addresses, lanes, issue->step->access->size_bytes,
                          at->trend, &issue->cluster->box);
}

static bool
counts_sectors(const Issue *issue)
{
    return issue->cluster->counts->sectors && opcode_has_sectors(issue->step->instruction->opcode);
}

bool
begin_access(const Issue *issue, Addresses *at)
{
    const Access *access = issue->step->access;
    uint32_t lanes = issue->lanes | issue->undecided;
    RequestKey key;

    if (repeat_request(issue))
        return false;
    if (issue->undecided)
        add_example(issue);
    find_addresses(issue, &access->address, at);
    if (access->space == SPACE_GENERIC)
        lanes = take_remote_lanes(issue, at) |
                (issue->cluster->program->pointer_spaces & SPACE_SHARED ? at->unknown : 0);
    if (lanes && (access->space & SPACE_SHARED)) {
        start_request(issue, at, lanes, &key);
        issue_request(issue, &key);
    }
    if (counts_sectors(issue))
        count_sectors(issue, at);
    return access->moves;
}

static void
add_sources(const Issue *issue, const Addresses *from, uint32_t reading, RequestKey *key)
{
    uint64_t base = UINT64_MAX, size_bits = issue->step->access->size_bytes - 1;

    memset(key->global, 0, sizeof key->global);
    FOR_EACH_LANE (lane, key->active & ~reading)
        key->global[lane] = NO_SOURCE;
    FOR_EACH_LANE (lane, key->active & reading) {
        /* With .ZFILL the low bits say how many bytes to fill with zeros. */
        key->global[lane] = wide_address(from, lane) & ~size_bits;
        base = MIN(base, key->global[lane]);
    }
    FOR_EACH_LANE (lane, key->active & reading)
        key->global[lane] -= base - base % GLOBAL_BASE_ALIGNMENT_BYTES;
}

static void
count_copy_sectors(const Issue *issue, const Addresses *to, const RequestKey *key)
{
    RunCounts *counts = issue->cluster->counts;
    Lanes lanes = { .active = key->active };
    unsigned ideal_sectors;

    if (key->active != (issue->lanes | issue->undecided) || address_taint(to) & TAINT_ORDER)
        counts_add_gap(counts, GAP_UNKNOWN_SECTORS, issue->step->index, to->cause);
    memcpy(lanes.shared, key->shared, sizeof lanes.shared);
    memcpy(lanes.global, key->global, sizeof lanes.global);

    unsigned sectors = copy_sectors(&issue->step->access->op, &lanes, &ideal_sectors);

    sector_counts_add_steady(counts->sectors, issue->step->index, sectors, ideal_sectors);
}

/* A lane whose last operand is false reads nothing, and fills in zeros. */
bool
begin_copy(const Issue *issue, Addresses *to, Addresses *from, uint32_t *reading)
{
    const Access *access = issue->step->access;
    RequestKey key;
    Value room;
    const Value *reads = issue_input(issue, &issue->step->in[IN_P], &room);
    BlockSet *box = &issue->cluster->box;

    if (issue->undecided)
        add_example(issue);
    find_addresses(issue, &access->address, to);
    find_addresses(issue, &access->source, from);
    *reading = reads->truth;
    if (from->unknown & *reading) {
        to->unknown |= from->unknown & *reading;
        to->cause = from->cause;
    }
    to->unknown |= issue_depend_on(issue, reads, issue->lanes, &to->cause);
    to->trend.taint |= address_taint(from) & TAINT_ORDER;
    start_request(issue, to, issue->lanes | issue->undecided, &key);
    add_sources(issue, from, *reading, &key);
    /* Only the alignment of the source within a line affects the cost, so other blocks may read whole lines
     * further on. */
    box_pin(box, from->high_taint);
    box_pin_trend(box, from->trend, BANK_ROW_BYTES);
    counts_set_source_trend(&key, trend_within(box, from->trend));
    if (counts_sectors(issue))
        count_copy_sectors(issue, to, &key);
    issue_request(issue, &key);
    return access->moves;
}

/* False if a source is not known. A lane that may only fill in zeros is taken to read. */
static bool
add_example_sources(const Issue *issue, RequestKey *key)
{
    Value room;
    const Value *reads = issue_input(issue, &issue->step->in[IN_P], &room);
    uint32_t reading = reads->truth | reads->unknown;
    Addresses from;

    find_addresses(issue, &issue->step->access->source, &from);
    add_sources(issue, &from, reading, key);
    return !(from.unknown & reading & key->active);
}

void
add_example(const Issue *issue)
{
    const Access *access = issue->step->access;
    RunCounts *counts = issue->cluster->counts;
    RequestKey key = { .site = issue->step->index };
    Addresses at;

    if (!access || !access->priced || !op_addresses_arrays(&access->op) ||
        counts->n_examples[key.site] == MAX_EXAMPLES)
        return;
    find_addresses(issue, &access->address, &at);

    uint32_t used = op_used_lanes(&access->op, issue->lanes | issue->undecided);

    FOR_EACH_LANE (lane, used) {
        if (access->space != SPACE_GENERIC ||
            (at.high[lane] == WINDOW_SHARED && at.low[lane] >> RANK_SHIFT == issue->block->rank)) {
            key.active |= lane_bit(lane);
            key.shared[lane] = at.low[lane] & OFFSET_BITS;
        }
    }
    if (!key.active || at.unknown & used || address_taint(&at) & TAINT_ORDER ||
        (op_is_copy(&access->op) && !add_example_sources(issue, &key)))
        return;

    TallyEntry *entry = tally_entry(counts->examples, &key, op_is_copy(&access->op));

    counts->n_examples[key.site] += entry->total == 0;
    entry->total = 1;
}
