/* The values that loads, stores, atomics and cp.async move. */
#include "sass/run/access.h"

#include "model/tensor_map.h"
#include "sass/run/mbarriers.h"

static Locations
locations_in(const Issue *issue, Space space, const Addresses *at)
{
    const Access *access = issue->step->access;

    return (Locations){
        .memory = &issue->block->memory,
        .space = space,
        .bank = access->bank,
        .low = at->low,
        .high = at->high,
        .warp = issue->warp->number,
        .instruction = issue->step->index,
        .read_only = access->read_only,
        .sees_other_blocks = access->sees_other_blocks,
    };
}

/* Generic addresses that agree in this lie in the same memory. */
static uint64_t
memory_key(const Addresses *at, unsigned lane)
{
    if (window_space(at->high[lane]) == SPACE_GLOBAL)
        return 0;
    return (uint64_t) at->high[lane] << 32 |
           (at->high[lane] == WINDOW_SHARED ? at->low[lane] >> RANK_SHIFT : 0);
}

/* Takes out of `left` its first lane and those in the same memory, which only for a generic access is not
 * all. */
static uint32_t
take_locations(const Issue *issue, const Addresses *at, uint32_t *left, Locations *locations)
{
    uint32_t lanes = *left;
    unsigned first = first_lane(lanes);

    *locations = locations_in(issue, issue->step->access->space, at);
    if (locations->space == SPACE_GENERIC) {
        FOR_EACH_LANE (lane, *left)
            lanes &= memory_key(at, lane) == memory_key(at, first) ? ALL_LANES : ~lane_bit(lane);
        locations->space = window_space(at->high[first]);
        locations->bank = at->high[first] == WINDOW_PARAMETERS ? 0 : USER_CONSTANT_BANK;
        if (locations->space == SPACE_SHARED && at->low[first] >> RANK_SHIFT != issue->block->rank) {
            locations->memory = &issue_block_at(issue, at->low[first] >> RANK_SHIFT)->memory;
            locations->warp = FIRST_REMOTE_WRITER + issue->block->rank;
        }
    }
    *left &= ~lanes;
    return lanes;
}

static void
deliver(const Issue *issue, int id, const Words *words)
{
    issue_write(issue, id, words->numbers, words->unknown, words->cause, (Trend){ .taint = words->taint });
    if (!words->unknown || words->unknown_bits == WHOLE_WORD)
        return;

    uint32_t unknown_bits[WARP_LANES];

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        unknown_bits[lane] = words->unknown_bits & lane_filter(words->unknown, lane);
    issue_forget_bits(issue, id, unknown_bits, words->cause, words->taint);
}

void
read_register(const Issue *issue, int first_id, unsigned word, Words *words)
{
    const Value *value = issue_register(issue, first_id, word);

    memcpy(words->numbers, value->lanes, sizeof words->numbers);
    words->unknown = value->unknown | issue->undecided;
    words->unknown_bits = issue->undecided ? WHOLE_WORD : 0;
    FOR_EACH_LANE (lane, value->unknown & issue->lanes)
        words->unknown_bits |= value_unknown_bits(value, lane);
    words->cause = issue->undecided ? issue->cause : value->cause;
    words->taint = value_taint_of_bits(value, issue->lanes, &issue->cluster->box);
}

static unsigned
n_words(const Access *access)
{
    return (access->size_bytes + 3) / 4;
}

static void
extend_signs(Words *words, unsigned size_bytes)
{
    unsigned unused_bits = 32 - 8 * size_bytes;

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        words->numbers[lane] = (int32_t) (words->numbers[lane] << unused_bits) >> unused_bits;
    words->unknown_bits = (int32_t) (words->unknown_bits << unused_bits) >> unused_bits;
}

static void
run_load(const Issue *issue)
{
    const Access *access = issue->step->access;
    unsigned size_bytes = MIN(access->size_bytes, 4);
    Addresses at;
    Locations locations;
    Words words;

    if (!begin_access(issue, &at))
        return;
    memset(words.numbers, 0, sizeof words.numbers);
    for (unsigned i = 0; access->data[0] >= 0 && i < n_words(access); i++) {
        words.unknown = at.unknown;
        words.unknown_bits = at.unknown ? WHOLE_WORD : 0;
        words.cause = at.cause;
        words.taint = address_taint(&at);
        for (uint32_t left = issue->lanes & ~at.unknown; left;) {
            uint32_t lanes = take_locations(issue, &at, &left, &locations);

            memory_gather(&locations, lanes, 4 * i, size_bytes, &words);
        }
        if (access->is_signed)
            extend_signs(&words, size_bytes);
        deliver(issue, access->data[0] + i, &words);
    }
}

static void
run_poll(const Issue *issue)
{
    Addresses at;

    find_addresses(issue, &issue->step->access->address, &at);
    if (issue->lanes | issue->undecided)
        run_load(issue);
    issue_forget(issue, issue->undecided, issue->cause);
    finish_poll(issue, &at);
}

/* Forgets all memory that the lanes with an unknown address may write, and returns the other lanes. */
static uint32_t
begin_writing(const Issue *issue, const Addresses *at)
{
    Space space = issue->step->access->space;

    if (at->unknown)
        memory_forget(&issue->block->memory,
                      space == SPACE_GENERIC ? issue->cluster->program->pointer_spaces : space,
                      issue->warp->number, at->cause);
    if (at->unknown && space == SPACE_GENERIC && issue->cluster->program->pointer_spaces & SPACE_SHARED)
        cluster_forget_shared(issue->cluster, at->cause);
    return (issue->lanes | issue->undecided) & ~at->unknown;
}

static void
run_store(const Issue *issue)
{
    const Access *access = issue->step->access;
    Addresses at;
    Locations locations;
    Words words;

    if (!begin_access(issue, &at))
        return;
    for (uint32_t left = begin_writing(issue, &at); left;) {
        uint32_t lanes = take_locations(issue, &at, &left, &locations);

        /* As the request has done for a shared address. */
        if (locations.space == SPACE_LOCAL)
            box_pin(&issue->cluster->box, address_taint(&at));
        for (unsigned i = 0; i < n_words(access); i++) {
            read_register(issue, access->data[0], i, &words);
            words.taint |= address_taint(&at);
            memory_scatter(&locations, lanes, 4 * i, MIN(access->size_bytes, 4), &words);
        }
    }
}

/* Where the elements of an 8-bit matrix go is not followed. */
static bool
rows_are_known(const Issue *issue, const Addresses *at)
{
    const Op *op = &issue->step->access->op;

    return op->shape.element_bits != 8 && issue->lanes == ALL_LANES && op_used_lanes(op, at->unknown) == 0 &&
           !(address_taint(at) & TAINT_ORDER);
}

static Cause
why_rows_are_unknown(const Issue *issue, const Addresses *at)
{
    if (issue->step->access->op.shape.element_bits == 8)
        return issue_cause(issue, CAUSE_UNDEFINED);
    if (at->unknown)
        return at->cause;
    return address_taint(at) & TAINT_ORDER ? SOME_ORDER : issue_cause(issue, CAUSE_ABSENT_LANE);
}

static void
run_load_matrix(const Issue *issue)
{
    const Access *access = issue->step->access;
    Addresses at;

    if (!begin_access(issue, &at) || access->data[0] < 0)
        return;
    if (!rows_are_known(issue, &at)) {
        issue_forget(issue, issue->lanes, why_rows_are_unknown(issue, &at));
        return;
    }

    Locations rows = locations_in(issue, SPACE_SHARED, &at);

    for (unsigned matrix = 0; matrix < n_words(access); matrix++) {
        Words words = { .unknown = 0 };

        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            Element first = matrix_element(issue, matrix, lane, 0),
                    second = matrix_element(issue, matrix, lane, 1);
            Cell low = memory_read(&rows, first.lane, first.offset_bytes, 2);
            Cell high = memory_read(&rows, second.lane, second.offset_bytes, 2);

            words_set(&words, lane, low);
            high.number = high.number << 16 | low.number;
            high.unknown_bits <<= 16;
            words_set(&words, lane, high);
        }
        deliver(issue, access->data[0] + matrix, &words);
    }
}

static void
run_store_matrix(const Issue *issue)
{
    const Access *access = issue->step->access;
    Addresses at;
    Words words;

    if (!begin_access(issue, &at))
        return;
    if (!rows_are_known(issue, &at)) {
        memory_forget(&issue->block->memory, SPACE_SHARED, 0, why_rows_are_unknown(issue, &at));
        return;
    }

    Locations rows = locations_in(issue, SPACE_SHARED, &at);

    for (unsigned matrix = 0; matrix < n_words(access); matrix++) {
        read_register(issue, access->data[0], matrix, &words);
        for (unsigned i = 0; i < 2 * WARP_LANES; i++) {
            unsigned lane = i / 2, half = i % 2;
            Element element = matrix_element(issue, matrix, lane, half);
            Cell cell = words_get(&words, lane);

            cell.number >>= 16 * half;
            cell.unknown_bits >>= 16 * half;
            memory_write(&rows, element.lane, element.offset_bytes, 2, cell);
        }
    }
}

/* Wide and real atomics, and the CAST of a retry loop, leave unknowns. */
static bool
is_followed(Atomic atomic)
{
    return atomic.operation != ATOMIC_UNDEFINED && atomic.operation != ATOMIC_TRY_SWAP &&
           atomic.type <= ATOMIC_S32;
}

static Cell
combine_cells(const Access *access, Cell old, Cell operand, Cell replacement)
{
    if (old.unknown_bits || operand.unknown_bits || replacement.unknown_bits)
        return unknown_cell(old.unknown_bits       ? old.cause
                            : operand.unknown_bits ? operand.cause
                                                   : replacement.cause);
    return (Cell){
        .number = atomic_apply(access->atomic, old.number, operand.number, replacement.number),
        .taint = old.taint | operand.taint | replacement.taint |
                 (access->atomic.operation >= ATOMIC_EXCHANGE ? TAINT_ORDER : 0),
    };
}

/* One possible order: that of the lanes. */
static void
follow_atomic(const Issue *issue, const Locations *locations, uint32_t lanes, Taint taint, Words *results)
{
    const Access *access = issue->step->access;
    Words operands, replacements;

    read_register(issue, access->data[0], 0, &operands);
    read_register(issue, access->data[1], 0, &replacements);
    results->unknown &= ~lanes;
    FOR_EACH_LANE (lane, lanes) {
        Cell old = memory_read(locations, lane, 0, 4);

        words_set(results, lane, old);
        old.taint |= taint;
        memory_write(locations, lane, 0, 4,
                     combine_cells(access, old, words_get(&operands, lane), words_get(&replacements, lane)));
    }
}

/* tensormap.cp_fenceproxy has a whole warp exchange the words of one map. Unlike other atomics it is
 * followed, so that the block's tensor copies find the map. */
static bool
publish_tensor_map(const Issue *issue, const Addresses *at)
{
    Words words;

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        if (at->low[lane] != at->low[0] - at->low[0] % TENSOR_MAP_BYTES + 4 * lane)
            return false;
    if (issue->lanes != ALL_LANES || at->unknown)
        return false;
    read_register(issue, issue->step->access->data[0], 0, &words);
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        memory_keep_global(&issue->block->memory, wide_address(at, lane), words_get(&words, lane));
    return true;
}

/* What an atomic returns depends on who came first. In shared memory it is followed, and marked; in global
 * memory other blocks take part, so it is unknown. */
static void
run_atomic(const Issue *issue)
{
    const Access *access = issue->step->access;
    Words unordered = { .unknown = ALL_LANES,
                        .unknown_bits = WHOLE_WORD,
                        .cause = issue_cause(issue, CAUSE_ORDER) };
    Addresses at;
    Locations locations;

    if (!begin_access(issue, &at) || (access->may_publish && publish_tensor_map(issue, &at)))
        return;

    Words results = { .unknown = ALL_LANES,
                      .unknown_bits = WHOLE_WORD,
                      .cause = at.unknown ? at.cause : unordered.cause,
                      .taint = TAINT_ORDER };

    for (uint32_t left = begin_writing(issue, &at); left;) {
        uint32_t lanes = take_locations(issue, &at, &left, &locations);

        if (locations.space == SPACE_SHARED && is_followed(access->atomic))
            follow_atomic(issue, &locations, lanes, address_taint(&at) & TAINT_ORDER, &results);
        else
            for (unsigned i = 0; i < n_words(access); i++)
                memory_scatter(&locations, lanes, 4 * i, 4, &unordered);
    }
    issue_forget(issue, issue->lanes, results.cause);
    if (is_followed(access->atomic))
        deliver(issue, issue->step->out[OUT_LOW], &results);
}

static void
copy_lane(const Issue *issue, const Addresses *to, const Addresses *from, uint32_t reading, unsigned lane)
{
    int size_bytes = issue->step->access->size_bytes, n_zeros = (int) (from->low[lane] % size_bytes);
    Locations target = locations_in(issue, SPACE_SHARED, to),
              source = locations_in(issue, SPACE_GLOBAL, from);

    for (int done = 0; done < size_bytes; done += 4) {
        int n_read = lane_is_in(reading, lane) ? CLAMP(size_bytes - n_zeros - done, 0, 4) : 0;
        Cell cell = n_read ? memory_read(&source, lane, done - n_zeros, n_read) : (Cell){ 0 };

        if (lane_is_in(issue->undecided, lane))
            cell = unknown_cell(issue->cause);
        cell.taint |= address_taint(from) | address_taint(to);
        memory_write(&target, lane, done, 4, cell);
    }
}

static void
run_copy(const Issue *issue)
{
    Addresses to, from;
    uint32_t reading;

    if (begin_copy(issue, &to, &from, &reading))
        FOR_EACH_LANE (lane, begin_writing(issue, &to))
            copy_lane(issue, &to, &from, reading, lane);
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

static void (*const runners[N_ACTIONS])(const Issue *) = {
    [ACTION_LOAD] = run_load,
    [ACTION_STORE] = run_store,
    [ACTION_LOAD_MATRIX] = run_load_matrix,
    [ACTION_STORE_MATRIX] = run_store_matrix,
    [ACTION_ATOMIC] = run_atomic,
    [ACTION_COPY] = run_copy,
    [ACTION_QUERY_SPACE] = run_query_space,
};

bool
access_is_defined(OpcodeAction action)
{
    return runners[action] != NULL;
}

void
access_set_runner(Step *step)
{
    step->is_control = step->access->polls;
    step->run = step->access->polls ? run_poll : runners[step->instruction->opcode->action];
}
