/* Turns the addresses of a request into what it takes of the pipe and the lines that it touches. A kernel has
 * few patterns of addresses, so each is priced once. */
#include "sass/sample/private.h"

#include "base/mix_bits.h"
#include "model/sectors.h"
#include "sass/run/request.h"
#include "sass/run/tensor_cores.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    LOCAL_WARP_BITS = 24, /* of the addresses that one warp's local memory is given */
};

/* Stand-ins for addresses, far from any that a GPU hands out. */
#define FIRST_LOCAL_ADDRESS (UINT64_C(1) << 61)
#define FIRST_GUESSED_ADDRESS (UINT64_C(1) << 62)

struct RequestTable {
    const Arch *arch;
    LaunchSample *sample;
    uint64_t next_guessed_address;
    GHashTable *indices; /* a request's hash -> its index in the sample + 1 */
};

/* The addresses count from the start of the first lane's row or line. */
typedef struct {
    const Step *step;
    const Op *op; /* NULL unless it uses shared memory */
    Lanes lanes;
    uint32_t global_lanes;
    bool is_local, is_guessed;
} Pattern;

RequestTable *
request_table_new(const Arch *arch, LaunchSample *sample)
{
    RequestTable *table = g_new0(RequestTable, 1);

    table->arch = arch;
    table->sample = sample;
    table->indices = g_hash_table_new(NULL, NULL);
    table->next_guessed_address = FIRST_GUESSED_ADDRESS;
    return table;
}

void
request_table_free(RequestTable *table)
{
    g_hash_table_unref(table->indices);
    g_free(table);
}

/* True if the request is known already. Otherwise the caller appends it to the sample. */
static bool
look_up(RequestTable *table, uint64_t hash, WarpEvent *event)
{
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(table->indices, GSIZE_TO_POINTER(hash)));

    event->index = known ? known - 1 : table->sample->requests->len;
    if (!known)
        g_hash_table_insert(table->indices, GSIZE_TO_POINTER(hash), GUINT_TO_POINTER(event->index + 1));
    return known != 0;
}

static void
price_shared(const Arch *arch, const Pattern *pattern, SampledRequest *request)
{
    request->path = path_of(pattern->op);
    request->n_tries = spin_tries(pattern->op, &pattern->lanes);
    request->as_is = shared_pipe_cost(arch, pattern->op, &pattern->lanes, &request->without_conflicts);
}

static void
price_global(LaunchSample *sample, const Pattern *pattern, SampledRequest *request)
{
    OpcodeAction action = pattern->step->instruction->opcode->action;
    unsigned width_bytes = pattern->step->access->size_bytes;
    Footprint footprint;

    global_footprint(pattern->lanes.global, pattern->global_lanes, width_bytes, &footprint);
    request->traffic = action == ACTION_STORE    ? TRAFFIC_STORE
                       : action == ACTION_ATOMIC ? TRAFFIC_ATOMIC
                                                 : TRAFFIC_LOAD;
    request->is_local = pattern->is_local;
    request->lane_bytes = __builtin_popcount(pattern->global_lanes) * width_bytes;
    request->fills_sectors = footprint.sectors == footprint.ideal_sectors &&
                             request->lane_bytes >= footprint.sectors * SECTOR_BYTES;
    request->repeats =
        action == ACTION_ATOMIC ? global_atomic_passes(pattern->lanes.global, pattern->global_lanes) : 1;
    request->first_line = sample->lines->len;
    request->n_lines = footprint.n_lines;
    for (unsigned i = 0; i < footprint.n_lines; i++) {
        RequestLine line = { (int64_t) (footprint.lines[i] * LINE_BYTES) / LINE_BYTES,
                             footprint.sector_masks[i] };

        g_array_append_val(sample->lines, line);
    }
    if (pattern->op) {
        unsigned ideal_sectors, sectors = copy_sectors(pattern->op, &pattern->lanes, &ideal_sectors);

        request->as_is.extra_sectors = MAX(sectors, footprint.sectors) - footprint.sectors;
        return;
    }
    request->path = request->traffic == TRAFFIC_LOAD ? STAGE_LOADS : STAGE_STORES;
    request->as_is = request->without_conflicts =
        l1_pipe_cost(pattern->lanes.global, pattern->global_lanes, width_bytes, footprint.n_lines,
                     request->traffic != TRAFFIC_LOAD);
}

/* Makes the addresses relative, and returns their hash. */
VECTORISED static uint64_t
normalise(Pattern *pattern, uint64_t *base_line)
{
    Lanes *lanes = &pattern->lanes;
    uint64_t hash =
        mix_bits(mix_bits(pattern->step->index, (uint64_t) lanes->active << 32 | pattern->global_lanes),
                 pattern->is_local | pattern->is_guessed << 1 | (pattern->op && pattern->op->remote) << 2);

    if (lanes->active) {
        uint32_t lowest = UINT32_MAX;

        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            lowest = MIN(lowest, lanes->shared[lane] | ~lane_filter(lanes->active, lane));
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            lanes->shared[lane] =
                (lanes->shared[lane] - (lowest & -BANK_ROW_BYTES)) & lane_filter(lanes->active, lane);
        hash = mix_bits(hash, XXH3_64bits(lanes->shared, sizeof lanes->shared));
    }
    *base_line = pattern->global_lanes ? lanes->global[first_lane(pattern->global_lanes)] / LINE_BYTES : 0;
    FOR_EACH_LANE (lane, pattern->global_lanes)
        lanes->global[lane] -= *base_line * LINE_BYTES;
    return pattern->global_lanes ? mix_bits(hash, XXH3_64bits(lanes->global, sizeof lanes->global)) : hash;
}

static bool
add_pattern(RequestTable *table, Pattern *pattern, WarpEvent *event)
{
    SampledRequest request = { .is_guessed = pattern->is_guessed };

    if (!pattern->lanes.active && !pattern->global_lanes)
        return false;
    if (look_up(table, normalise(pattern, &event->base_line), event))
        return true;
    if (pattern->op && op_check_lanes(pattern->op, &pattern->lanes, NULL))
        price_shared(table->arch, pattern, &request);
    if (pattern->global_lanes)
        price_global(table->sample, pattern, &request);
    g_array_append_val(table->sample->requests, request);
    return true;
}

/* Lanes whose addresses are not known are taken to lie side by side. `at` may be NULL. */
static void
set_shared_side(RequestTable *table, Pattern *pattern, const Op *op, const Addresses *at, uint32_t lanes)
{
    pattern->op = op;
    pattern->lanes.active = op_used_lanes(op, lanes);
    pattern->is_guessed = op->kind != OP_SHUFFLE && (!at || at->unknown & pattern->lanes.active);
    table->sample->has_unknown_shared |= pattern->is_guessed;
    if (at && !pattern->is_guessed)
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            pattern->lanes.shared[lane] = at->low[lane] & OFFSET_BITS;
    else
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            pattern->lanes.shared[lane] = lane * op->width_bytes;
}

/* The lanes' words of local memory are interleaved, so that equal local addresses share a line. */
static void
set_global_side(RequestTable *table, Pattern *pattern, const Issue *issue, const Addresses *at,
                uint32_t lanes)
{
    uint64_t width_bytes = issue->step->access->size_bytes, *addresses = pattern->lanes.global;
    bool is_known = at && !(at->unknown & lanes);

    pattern->global_lanes = lanes;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        if (pattern->is_local)
            addresses[lane] = FIRST_LOCAL_ADDRESS + ((uint64_t) issue->warp->number << LOCAL_WARP_BITS) +
                              (is_known ? at->low[lane] % STACK_TOP_BYTES & -width_bytes : 0) * WARP_LANES +
                              lane * width_bytes;
        else if (is_known)
            addresses[lane] = wide_address(at, lane) & -width_bytes;
        else
            addresses[lane] = table->next_guessed_address + lane * width_bytes;
        if (!lane_is_in(lanes, lane))
            addresses[lane] = NO_SOURCE;
    }
    if (!is_known && !pattern->is_local) {
        table->next_guessed_address += MAX(WARP_LANES * width_bytes, LINE_BYTES);
        table->sample->has_unknown_global = true;
    }
}

static bool
find_copy_request(RequestTable *table, const Issue *issue, WarpEvent *event)
{
    const Access *access = issue->step->access;
    uint32_t lanes = issue->lanes | issue->undecided;
    Value room;
    const Value *reads = issue_input(issue, &issue->step->in[IN_P], &room);
    Pattern pattern = { .step = issue->step };
    Addresses at;

    find_addresses(issue, &access->address, &at);
    set_shared_side(table, &pattern, &access->op, &at, lanes);
    find_addresses(issue, &access->source, &at);
    set_global_side(table, &pattern, issue, &at, lanes & (reads->truth | reads->unknown));
    return add_pattern(table, &pattern, event);
}

static bool
find_constant_request(RequestTable *table, const Issue *issue, const Addresses *at, WarpEvent *event)
{
    SampledRequest request = { .repeats = constant_load_passes(at->low, issue->lanes & ~at->unknown) };

    if (request.repeats > 1 && !look_up(table, mix_bits(issue->step->index, request.repeats), event))
        g_array_append_val(table->sample->requests, request);
    return request.repeats > 1;
}

bool
find_tile_request(RequestTable *table, const Issue *issue, const TileOperands *tiles, WarpEvent *event)
{
    const Op *op = &issue->step->access->op;
    TileCost price = tile_cost_of(table->arch, op, tiles);
    unsigned cycles = price.cost.cycles / (op->block_pair ? 2 : 1);
    SampledRequest request = {
        .as_is = { .bank_cycles = cycles, .path_cycles = cycles },
        .path = STAGE_TILES,
        .tensor_cycles = price.tensor_cycles,
    };

    request.without_conflicts = request.as_is;
    if (op_is_tma(op)) {
        request.bulk_bytes = tiles->a.bytes;
        request.traffic = tiles->b.present           ? TRAFFIC_NONE
                          : op->kind == OP_BULK_LOAD ? TRAFFIC_LOAD
                                                     : TRAFFIC_STORE;
    }
    if (!look_up(table, mix_bits(mix_bits(issue->step->index, tiles->a.bytes), cycles), event))
        g_array_append_val(table->sample->requests, request);
    return !price.size_is_unknown;
}

static bool
find_wgmma_request(RequestTable *table, const Issue *issue, WarpEvent *event)
{
    TileOperands tiles = mma_read_descriptors(issue);

    return issue->step->n_written > 0 && tile_operands_complete(&issue->step->access->op, &tiles, NULL) &&
           find_tile_request(table, issue, &tiles, event);
}

static bool
has_lane_addresses(const Step *step)
{
    return opcode_has_lane_addresses(step->instruction->opcode) &&
           (step->access->priced || step->access->space != SPACE_SHARED);
}

/* `at` is NULL if no address is known. */
static bool
add_access(RequestTable *table, const Issue *issue, Space space, const Addresses *at, WarpEvent *event)
{
    const Access *access = issue->step->access;
    uint32_t lanes = issue->lanes | issue->undecided;
    bool is_remote =
        at && access->op.generic && at->low[first_lane(lanes)] >> RANK_SHIFT != issue->block->rank;
    Pattern pattern;

    pattern.step = issue->step;
    pattern.op = NULL;
    pattern.lanes.active = pattern.global_lanes = 0;
    pattern.is_local = space == SPACE_LOCAL;
    pattern.is_guessed = false;
    if (space == SPACE_SHARED && access->priced)
        set_shared_side(table, &pattern, is_remote ? &access->remote_op : &access->op, at, lanes);
    if (space == SPACE_LOCAL || space == SPACE_GLOBAL ||
        instruction_does(issue->step->instruction, ACTION_COPY))
        set_global_side(table, &pattern, issue, at, lanes);
    return add_pattern(table, &pattern, event);
}

bool
find_lane_request(RequestTable *table, const Issue *issue, WarpEvent *event)
{
    const Step *step = issue->step;
    Space space = step->access->space;
    unsigned lane = first_lane(issue->lanes | issue->undecided);
    Addresses at;

    if (instruction_does(step->instruction, ACTION_WGMMA))
        return find_wgmma_request(table, issue, event);
    if (instruction_does(step->instruction, ACTION_SHUFFLE))
        return add_access(table, issue, SPACE_SHARED, NULL, event);
    if (!has_lane_addresses(step))
        return false;
    if (instruction_does(step->instruction, ACTION_COPY))
        return find_copy_request(table, issue, event);
    find_addresses(issue, &step->access->address, &at);
    if (space == SPACE_CONSTANT)
        return find_constant_request(table, issue, &at, event);
    if (space == SPACE_GENERIC)
        space = lane_is_in(at.unknown, lane) ? SPACE_GLOBAL : window_space(at.high[lane]);
    return add_access(table, issue, space, &at, event);
}

bool
guess_request(RequestTable *table, const Issue *issue, WarpEvent *event)
{
    Space space = issue->step->access->space;
    Issue all = *issue;

    all.lanes = issue->group;
    if (instruction_does(issue->step->instruction, ACTION_SHUFFLE))
        return add_access(table, &all, SPACE_SHARED, NULL, event);
    return has_lane_addresses(issue->step) &&
           add_access(table, &all, space == SPACE_GENERIC ? SPACE_GLOBAL : space, NULL, event);
}
