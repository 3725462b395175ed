/* Loads, stores, atomics and cp.async: the requests that they make, and the values that they move. */
#include "sass/run/access.h"

enum {
    OFFSET_BITS = 0xffffff, /* of a shared or local address; above them is the block's rank in its cluster */
};

typedef struct {
    uint32_t low[WARP_LANES], high[WARP_LANES]; /* the second only of wide addresses */
    uint32_t unknown;
    Cause cause;
    Trend trend; /* of the lower word */
    Taint high_taint;
} Addresses;

static Trend
add_trends(Trend sum, Trend term, uint32_t scale)
{
    for (unsigned axis = 0; axis < N_AXES; axis++)
        sum.slope[axis] = (int32_t) ((uint32_t) sum.slope[axis] + (uint32_t) term.slope[axis] * scale);
    sum.taint |= term.taint;
    return sum;
}

static inline void
note_term(const Issue *issue, Addresses *at, const Value *term, uint32_t scale, bool is_high)
{
    uint32_t lanes = issue->lanes | issue->doubt;

    if (term->unknown & lanes) {
        at->unknown |= term->unknown & lanes;
        at->cause = term->cause;
    }
    if (!value_varies(term, lanes))
        return;
    if (is_high)
        at->high_taint |= value_taint(term, lanes, &issue->block->box);
    else
        at->trend = add_trends(at->trend, value_trend(term, lanes, &issue->block->box), scale);
}

VECTORISED static void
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

static Taint
address_taint(const Addresses *at)
{
    return trend_taint(at->trend) | at->high_taint;
}

static Space
window_space(uint32_t high)
{
    switch (high) {
    case WINDOW_SHARED:
        return SPACE_SHARED;
    case WINDOW_LOCAL:
        return SPACE_LOCAL;
    case WINDOW_CONSTANT:
        return SPACE_CONSTANT;
    default:
        return SPACE_GLOBAL;
    }
}

static Place
place_of(const Issue *issue, Space space, const Addresses *at, unsigned lane)
{
    const Access *access = issue->step->access;
    Place place = {
        .space = space == SPACE_GENERIC ? window_space(at->high[lane]) : space,
        .bank = space == SPACE_GENERIC ? USER_CONSTANT_BANK : access->bank,
        .address = at->low[lane] & OFFSET_BITS,
        .warp = issue->warp->number,
        .lane = lane,
        .instruction = issue->step->index,
        .read_only = access->read_only,
    };

    if (place.space == SPACE_GLOBAL)
        place.address = (uint64_t) at->high[lane] << 32 | at->low[lane];
    return place;
}

static void
price(const Issue *issue, Entry *entry)
{
    Block *block = issue->block;
    const Op *op = &issue->step->access->op;
    g_autoptr(GError) error = NULL;
    Lanes lanes;

    entry_lanes(entry, &lanes);
    if (!op_check_lanes(op, &lanes, &error)) {
        issue_fail(issue, "%s; check the launch shape and --args", error->message);
        return;
    }
    entry->cycles = cost_of(block->arch, op, &lanes).cycles;
    FOR_EACH_LANE (lane, op->kind == OP_SHUFFLE ? 0 : lanes.active)
        block->ledger->shared_end_bytes =
            MAX(block->ledger->shared_end_bytes, lanes.shared[lane] + op->width_bytes);
}

void
issue_request(const Issue *issue, RequestKey *key)
{
    Block *block = issue->block;
    const Access *access = issue->step->access;

    if (!access->priced) {
        ledger_gap(block->ledger, GAP_UNMODELLED, issue->step->index, issue_cause(issue, CAUSE_UNDEFINED));
        return;
    }
    if (key->active == 0 || block->ignores_requests)
        return;
    if (issue->warp->split_by_yield && issue->group != ALL_LANES)
        ledger_gap(block->ledger, GAP_SCHEDULED, issue->step->index, issue->cause);
    key->instruction = issue->step->index;

    Entry *entry = ledger_entry(block->ledger, key, op_is_copy(&access->op));

    if (entry->cycles == 0)
        price(issue, entry);
    ledger_request(block->ledger, entry);
    issue->warp->latest[access->number] = entry;
    if (block->ledger->entries->len > block->max_entries) {
        block->spill(block, block->spill_data);
        block_check_ledger(block);
    }
}

/* The quick way for a plain shared access whose data does not matter: true if it asks for the same as last
 * time. */
VECTORISED static bool
repeat_request(const Issue *issue)
{
    const Access *access = issue->step->access;
    Entry *latest = issue->warp->latest[access->number];

    if (!latest || access->moves || access->space != SPACE_SHARED || issue->doubt ||
        issue->warp->split_by_yield)
        return false;

    const Value *base = issue_input(issue, &access->address.base[0], NULL);
    const Value *uniform = issue_input(issue, &access->address.uniform[0], NULL);
    uint32_t active = op_used_lanes(&access->op, issue->lanes), differs = active ^ latest->key.active;
    uint32_t offset = access->address.offset + uniform->lanes[0],
             shift = __builtin_ctz(access->address.scale);

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        differs |=
            (((base->lanes[lane] << shift) + offset) & lane_select(active, lane)) ^ latest->key.shared[lane];
    if (differs || ((base->unknown | uniform->unknown) & active) || value_varies(base, active) ||
        value_varies(uniform, active))
        return false;
    ledger_request(issue->block->ledger, latest);
    return true;
}

/* Of the lanes with a known generic address, those in this block's own shared memory. */
static uint32_t
generic_shared_lanes(const Issue *issue, const Addresses *at)
{
    uint32_t own = 0, remote = 0;

    box_pin(&issue->block->box, at->high_taint);
    FOR_EACH_LANE (lane, (issue->lanes | issue->doubt) & ~at->unknown)
        if (at->high[lane] == WINDOW_SHARED)
            *(at->low[lane] >> 24 == issue->block->cluster_rank ? &own : &remote) |= lane_bit(lane);
    if (remote)
        ledger_gap(issue->block->ledger, GAP_UNMODELLED, issue->step->index,
                   issue_cause(issue, CAUSE_ASYNCHRONOUS));
    return own;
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
        ledger_gap(issue->block->ledger, GAP_UNKNOWN, issue->step->index,
                   used & at->unknown ? at->cause : issue->cause);
    else if (taint & TAINT_ORDER)
        ledger_gap(issue->block->ledger, GAP_UNKNOWN, issue->step->index, SOME_ATOMIC);
    if (taint)
        box_pin(&issue->block->box, taint);
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        key->shared[lane] = at->low[lane] & OFFSET_BITS & lane_select(active, lane);
}

/* Counts the instruction's request if it makes one. If its data matters, it finds the addresses and is true.
 */
static bool
begin_access(const Issue *issue, Addresses *at)
{
    const Access *access = issue->step->access;
    uint32_t lanes = issue->lanes | issue->doubt;
    RequestKey key;

    if (repeat_request(issue))
        return false;
    find_addresses(issue, &access->address, at);
    if (access->space == SPACE_GENERIC)
        lanes = generic_shared_lanes(issue, at) | at->unknown;
    if (lanes && (access->space & SPACE_SHARED)) {
        start_request(issue, at, lanes, &key);
        issue_request(issue, &key);
    }
    return access->moves;
}

static Cell
read_cell(const Issue *issue, const Place *place, unsigned size_bytes)
{
    if (place->space == SPACE_SHARED && issue->block->shared_is_foreign)
        return unknown_cell(issue->block->foreign_cause);
    return memory_read(&issue->block->memory, place, size_bytes);
}

/* A register's worth of cells, gathered lane by lane. */
typedef struct {
    uint32_t numbers[WARP_LANES];
    uint32_t unknown;
    Cause cause;
    Taint taint;
} Gathered;

static void
gather(Gathered *word, unsigned lane, Cell cell)
{
    word->numbers[lane] = cell.number;
    word->taint |= cell.taint;
    if (cell.unknown_bytes) {
        word->unknown |= lane_bit(lane);
        word->cause = cell.cause;
    }
}

static Gathered
start_gathering(const Addresses *at)
{
    return (Gathered){ .unknown = at->unknown, .cause = at->cause, .taint = address_taint(at) };
}

static void
deliver(const Issue *issue, int id, const Gathered *word)
{
    issue_write(issue, id, word->numbers, word->unknown, word->cause, (Trend){ .taint = word->taint });
}

static uint8_t
unknown_bytes(const Value *value)
{
    uint8_t bytes = 0;

    for (unsigned byte = 0; byte < 4; byte++)
        bytes |= (~value->known_bits >> 8 * byte & 0xff ? 1 : 0) << byte;
    return bytes;
}

static Cell
register_cell(const Issue *issue, int first_id, unsigned word, unsigned lane)
{
    if (lane_is_in(issue->doubt, lane))
        return unknown_cell(issue->cause);
    if (first_id < 0)
        return (Cell){ 0 };

    const Value *value = &issue->warp->registers[first_id + word];

    return (Cell){
        .number = value->lanes[lane],
        .unknown_bytes = lane_is_in(value->unknown, lane) ? unknown_bytes(value) : 0,
        .taint = value_taint(value, lane_bit(lane), &issue->block->box),
        .cause = value->cause,
    };
}

static unsigned
n_words(const Access *access)
{
    return (access->size_bytes + 3) / 4;
}

static void
run_load(const Issue *issue)
{
    const Access *access = issue->step->access;
    unsigned size_bytes = MIN(access->size_bytes, 4), unused_bits = 32 - 8 * size_bytes;
    Addresses at;

    if (!begin_access(issue, &at))
        return;
    for (unsigned i = 0; access->data[0] >= 0 && i < n_words(access); i++) {
        Gathered word = start_gathering(&at);

        FOR_EACH_LANE (lane, issue->lanes & ~at.unknown) {
            Place place = place_of(issue, access->space, &at, lane);

            place.address += 4 * i;

            Cell cell = read_cell(issue, &place, size_bytes);

            if (access->is_signed)
                cell.number = (int32_t) (cell.number << unused_bits) >> unused_bits;
            gather(&word, lane, cell);
        }
        deliver(issue, access->data[0] + i, &word);
    }
}

/* Deals with the lanes that write who knows where, and returns the others. */
static uint32_t
begin_writing(const Issue *issue, const Addresses *at)
{
    Block *block = issue->block;
    Space space = issue->step->access->space;

    if (at->unknown)
        memory_forget(&block->memory, space, issue->warp->number, at->cause);
    if (space == SPACE_LOCAL ||
        (space == SPACE_GENERIC && at->high[first_lane(issue->lanes | issue->doubt)] == WINDOW_LOCAL))
        box_pin(&block->box, address_taint(at));
    return (issue->lanes | issue->doubt) & ~at->unknown;
}

static void
run_store(const Issue *issue)
{
    const Access *access = issue->step->access;
    Addresses at;

    if (!begin_access(issue, &at))
        return;
    FOR_EACH_LANE (lane, begin_writing(issue, &at)) {
        Place place = place_of(issue, access->space, &at, lane);

        for (unsigned i = 0; i < n_words(access); i++, place.address += 4) {
            Cell cell = register_cell(issue, access->data[0], i, lane);

            cell.taint |= address_taint(&at) & TAINT_ORDER;
            memory_write(&issue->block->memory, &place, MIN(access->size_bytes, 4), cell);
        }
    }
}

/* Lane t holds elements 2 (t % 4) and the next of row t / 4; transposed, of column t / 4. */
static Place
matrix_place(const Issue *issue, const Addresses *at, unsigned matrix, unsigned lane, unsigned half)
{
    unsigned across = 2 * (lane % 4) + half, down = lane / 4;
    bool transposed = issue->step->access->op.transposed;
    Place place = place_of(issue, SPACE_SHARED, at, MATRIX_ROWS * matrix + (transposed ? across : down));

    place.address += 2 * (transposed ? down : across);
    return place;
}

static bool
rows_are_known(const Issue *issue, const Addresses *at)
{
    const Op *op = &issue->step->access->op;

    return issue->lanes == ALL_LANES && op_used_lanes(op, at->unknown) == 0 &&
           !(address_taint(at) & TAINT_ORDER);
}

static void
run_load_matrix(const Issue *issue)
{
    const Access *access = issue->step->access;
    Addresses at;

    if (!begin_access(issue, &at) || access->data[0] < 0)
        return;
    if (!rows_are_known(issue, &at)) {
        issue_forget(issue, issue->lanes, at.unknown ? at.cause : issue_cause(issue, CAUSE_ABSENT_LANE));
        return;
    }
    for (unsigned matrix = 0; matrix < n_words(access); matrix++) {
        Gathered word = { .unknown = 0 };

        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            Place first = matrix_place(issue, &at, matrix, lane, 0),
                  second = matrix_place(issue, &at, matrix, lane, 1);
            Cell low = read_cell(issue, &first, 2), high = read_cell(issue, &second, 2);

            gather(&word, lane, low);
            high.number = high.number << 16 | low.number;
            gather(&word, lane, high);
        }
        deliver(issue, access->data[0] + matrix, &word);
    }
}

static void
run_store_matrix(const Issue *issue)
{
    const Access *access = issue->step->access;
    Addresses at;

    if (!begin_access(issue, &at))
        return;
    if (!rows_are_known(issue, &at)) {
        memory_forget(&issue->block->memory, SPACE_SHARED, 0,
                      at.unknown ? at.cause : issue_cause(issue, CAUSE_ABSENT_LANE));
        return;
    }
    for (unsigned i = 0; i < n_words(access) * WARP_LANES * 2; i++) {
        unsigned matrix = i / (2 * WARP_LANES), lane = i / 2 % WARP_LANES, half = i % 2;
        Place place = matrix_place(issue, &at, matrix, lane, half);
        Cell cell = register_cell(issue, access->data[0], matrix, lane);

        cell.number >>= 16 * half;
        cell.unknown_bytes >>= 2 * half;
        memory_write(&issue->block->memory, &place, 2, cell);
    }
}

static Cell
combine_cells(const Issue *issue, Cell old, unsigned lane)
{
    const Access *access = issue->step->access;
    Cell operand = register_cell(issue, access->data[0], 0, lane);
    Cell replacement = register_cell(issue, access->data[1], 0, lane);

    if (old.unknown_bytes || operand.unknown_bytes || replacement.unknown_bytes)
        return unknown_cell(old.unknown_bytes       ? old.cause
                            : operand.unknown_bytes ? operand.cause
                                                    : replacement.cause);
    return (Cell){
        .number = access->combine(old.number, operand.number, replacement.number),
        .taint = old.taint | operand.taint | replacement.taint | (access->order_matters ? TAINT_ORDER : 0),
    };
}

/* What an atomic returns depends on who came first. In shared memory it is followed for one possible order,
 * and marked; in global memory other blocks take part, so it is unknown. */
static void
run_atomic(const Issue *issue)
{
    const Access *access = issue->step->access;
    Cell unordered = unknown_cell(issue_cause(issue, CAUSE_ORDER));
    Addresses at;

    if (!begin_access(issue, &at))
        return;

    Gathered result = { .unknown = ALL_LANES,
                        .cause = at.unknown ? at.cause : unordered.cause,
                        .taint = TAINT_ORDER };

    FOR_EACH_LANE (lane, begin_writing(issue, &at)) {
        Place place = place_of(issue, access->space, &at, lane);

        if (place.space == SPACE_SHARED && access->combine) {
            Cell old = read_cell(issue, &place, 4);

            result.unknown &= ~lane_bit(lane);
            gather(&result, lane, old);
            old.taint |= address_taint(&at) & TAINT_ORDER;
            memory_write(&issue->block->memory, &place, 4, combine_cells(issue, old, lane));
            continue;
        }
        for (unsigned i = 0; i < n_words(access); i++, place.address += 4)
            memory_write(&issue->block->memory, &place, 4, unordered);
    }
    issue_forget(issue, issue->lanes, result.cause);
    if (access->combine)
        deliver(issue, issue->step->out[OUT_LOW], &result);
}

/* Only the alignment of the source within a line affects the cost, so other blocks may read whole lines
 * further on. */
static void
add_sources(const Issue *issue, const Addresses *from, RequestKey *key)
{
    Box *box = &issue->block->box;
    uint64_t base = UINT64_MAX, size_bits = issue->step->access->size_bytes - 1;

    box_pin(box, from->trend.taint | from->high_taint);
    for (unsigned axis = 0; axis < N_AXES; axis++) {
        if (from->trend.slope[axis] % BANK_ROW_BYTES != 0)
            box_pin(box, 1 << axis);
        key->global_slope[axis] =
            box->extent[axis] > 1 ? (uint32_t) from->trend.slope[axis] % GLOBAL_BASE_ALIGNMENT_BYTES : 0;
    }
    memset(key->global, 0, sizeof key->global);
    FOR_EACH_LANE (lane, key->active) {
        /* With .ZFILL the low bits say how many bytes to fill with zeros. */
        key->global[lane] = ((uint64_t) from->high[lane] << 32 | from->low[lane]) & ~size_bits;
        base = MIN(base, key->global[lane]);
    }
    FOR_EACH_LANE (lane, key->active)
        key->global[lane] -= base - base % GLOBAL_BASE_ALIGNMENT_BYTES;
}

static void
copy_lane(const Issue *issue, const Addresses *to, const Addresses *from, const Value *reads, unsigned lane)
{
    unsigned size_bytes = issue->step->access->size_bytes, n_zeros = from->low[lane] % size_bytes;
    Place target = place_of(issue, SPACE_SHARED, to, lane),
          source = place_of(issue, SPACE_GLOBAL, from, lane);
    Taint taint = address_taint(from) | (address_taint(to) & TAINT_ORDER) |
                  value_taint(reads, lane_bit(lane), &issue->block->box);

    source.address -= n_zeros;
    for (unsigned done = 0; done < size_bytes; done += 4, source.address += 4, target.address += 4) {
        unsigned n_read = lane_is_in(reads->truth, lane) ? MIN(4, MAX(size_bytes - n_zeros, done) - done) : 0;
        Cell cell = n_read ? memory_read(&issue->block->memory, &source, n_read) : (Cell){ 0 };

        if (lane_is_in(issue->doubt | reads->unknown, lane))
            cell = unknown_cell(issue->doubt ? issue->cause : reads->cause);
        cell.taint |= taint;
        memory_write(&issue->block->memory, &target, 4, cell);
    }
}

static void
run_copy(const Issue *issue)
{
    const Access *access = issue->step->access;
    Addresses to, from;
    RequestKey key;
    Value room;

    find_addresses(issue, &access->address, &to);
    find_addresses(issue, &access->source, &from);
    if (from.unknown) {
        to.unknown |= from.unknown;
        to.cause = from.cause;
    }
    to.trend.taint |= address_taint(&from) & TAINT_ORDER;
    start_request(issue, &to, issue->lanes | issue->doubt, &key);
    add_sources(issue, &from, &key);
    issue_request(issue, &key);
    if (access->moves)
        FOR_EACH_LANE (lane, begin_writing(issue, &to))
            copy_lane(issue, &to, &from, issue_input(issue, &issue->step->in[IN_P], &room), lane);
}

/* QSPC: whether a generic address lies in a space. */
static void
run_query_space(const Issue *issue)
{
    uint32_t answers[WARP_LANES];
    Addresses at;

    find_addresses(issue, &issue->step->access->address, &at);
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        answers[lane] = window_space(at.high[lane]) == issue->step->access->space;
    issue_forget(issue, issue->lanes, issue_cause(issue, CAUSE_UNDEFINED));
    issue_write(issue, issue->step->out[OUT_P], answers, at.unknown, at.cause,
                (Trend){ .taint = at.high_taint });
}

void
access_set_runner(Step *step, AccessKind kind)
{
    static void (*const runners[])(const Issue *) = {
        [ACCESS_LOAD] = run_load,
        [ACCESS_STORE] = run_store,
        [ACCESS_LOAD_MATRIX] = run_load_matrix,
        [ACCESS_STORE_MATRIX] = run_store_matrix,
        [ACCESS_ATOMIC] = run_atomic,
        [ACCESS_COPY] = run_copy,
        [ACCESS_QUERY] = run_query_space,
    };

    step->run = runners[kind];
}
