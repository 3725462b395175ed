/* Loads, stores, ldmatrix, stmatrix and cp.async. */
#include "sass/compute/private.h"
#include "sass/isa/roles.h"
#include "sass/run/mbarriers.h"

enum {
    MAX_LANE_WORDS = MAX_LANE_BYTES / 4,
};

/* Calls an inlined function with its size as a constant. */
#define WITH_SIZE(size_bytes, function, ...)                                                                 \
    do {                                                                                                     \
        switch (size_bytes) {                                                                                \
        case 1:                                                                                              \
            function(1, __VA_ARGS__);                                                                        \
            break;                                                                                           \
        case 2:                                                                                              \
            function(2, __VA_ARGS__);                                                                        \
            break;                                                                                           \
        case 4:                                                                                              \
            function(4, __VA_ARGS__);                                                                        \
            break;                                                                                           \
        case 8:                                                                                              \
            function(8, __VA_ARGS__);                                                                        \
            break;                                                                                           \
        case 16:                                                                                             \
            function(16, __VA_ARGS__);                                                                       \
            break;                                                                                           \
        default:                                                                                             \
            function(MAX_LANE_BYTES, __VA_ARGS__);                                                           \
        }                                                                                                    \
    } while (0)

static inline __attribute__((always_inline)) uint32_t
word_at(const uint8_t *bytes, unsigned size_bytes)
{
    uint32_t word = 0;

    memcpy(&word, bytes, MIN(size_bytes, sizeof word));
    return word;
}

static inline __attribute__((always_inline)) void
load_lanes(unsigned size_bytes, const Issue *issue, const LanePointers *pointers)
{
    const Access *access = issue->step->access;
    uint32_t sign = access->is_signed && size_bytes < 4 ? 1U << (8 * size_bytes - 1) : 0,
             lanes = issue->lanes;
    Value *values = &issue->warp->registers[access->data[0]];
    _Alignas(EightLanes) uint32_t words[WARP_LANES];

    for (unsigned at = 0; at < size_bytes; at += 4) {
        for (unsigned lane = 0; lane < WARP_LANES; lane += 8) {
            uint8_t *const *bytes = &pointers->bytes[lane];
            EightLanes eight = { word_at(bytes[0] + at, size_bytes), word_at(bytes[1] + at, size_bytes),
                                 word_at(bytes[2] + at, size_bytes), word_at(bytes[3] + at, size_bytes),
                                 word_at(bytes[4] + at, size_bytes), word_at(bytes[5] + at, size_bytes),
                                 word_at(bytes[6] + at, size_bytes), word_at(bytes[7] + at, size_bytes) };

            *(EightLanes *) &words[lane] = (eight ^ sign) - sign;
        }
        value_write(&values[at / 4], lanes, words);
    }
}

VECTORISED static void
load(const Issue *issue, const LanePointers *pointers)
{
    if (issue->step->access->data[0] >= 0 && issue->lanes)
        WITH_SIZE(issue->step->access->size_bytes, load_lanes, issue, pointers);
}

static void
run_load(const Issue *issue)
{
    Addresses at;
    LanePointers pointers;

    if (find_access_pointers(issue, USE_READ, &at, &pointers))
        load(issue, &pointers);
}

static void
run_shared_load(const Issue *issue)
{
    if (!load_shared_quickly(issue))
        run_load(issue);
}

static void
run_global_load(const Issue *issue)
{
    if (!load_global_quickly(issue))
        run_load(issue);
}

static inline __attribute__((always_inline)) void
take_snapshots(unsigned size_bytes, LanePointers *pointers)
{
    FOR_EACH_LANE (lane, pointers->in_device)
        pointers->bytes[lane] = memcpy(pointers->copies[lane], pointers->bytes[lane], size_bytes);
}

/* A volatile or acquiring one, or one that may read an mbarrier of plain words. Blocks on other threads rely
 * on a lane's bytes being read, and written, in one piece. */
static void
run_polling_load(const Issue *issue)
{
    Addresses at;
    LanePointers pointers;

    if (find_access_pointers(issue, USE_READ, &at, &pointers)) {
        note_poll(issue, &pointers, issue->step->access->size_bytes);
        WITH_SIZE(issue->step->access->size_bytes, take_snapshots, &pointers);
        load(issue, &pointers);
    }
    if (issue->step->access->polls)
        finish_poll(issue, &at);
}

static inline __attribute__((always_inline)) void
store_lanes(unsigned size_bytes, const Issue *issue, const LanePointers *pointers)
{
    int first_id = issue->step->access->data[0];
    unsigned n_words = (size_bytes + 3) / 4;
    uint32_t words[WARP_LANES * MAX_LANE_WORDS];

    if (first_id < 0)
        memset(words, 0, sizeof words);
    for (unsigned lane = 0; first_id >= 0 && lane < WARP_LANES; lane++)
        for (unsigned i = 0; i < n_words; i++)
            words[lane * n_words + i] = issue->warp->registers[first_id + i].lanes[lane];
    FOR_EACH_LANE (lane, pointers->in_device)
        mark_written(issue, pointers->bytes[lane], size_bytes);
    for (size_t lane = 0; lane < WARP_LANES; lane++)
        memcpy(pointers->bytes[lane], &words[lane * n_words], size_bytes);
}

VECTORISED static void
store(const Issue *issue, const LanePointers *pointers)
{
    WITH_SIZE(issue->step->access->size_bytes, store_lanes, issue, pointers);
}

static void
run_store(const Issue *issue)
{
    const Access *access = issue->step->access;
    Addresses at;
    LanePointers pointers;

    if (check_registers(issue, access->data[0], (access->size_bytes + 3) / 4) &&
        find_access_pointers(issue, USE_WRITE, &at, &pointers))
        store(issue, &pointers);
}

static void
run_shared_store(const Issue *issue)
{
    if (!store_shared_quickly(issue))
        run_store(issue);
}

static void
run_global_store(const Issue *issue)
{
    if (!store_global_quickly(issue))
        run_store(issue);
}

static bool
find_rows(const Issue *issue, LanePointers *rows)
{
    const Access *access = issue->step->access;
    Addresses at;

    find_addresses(issue, &access->address, &at);
    if (issue->lanes == ALL_LANES)
        return find_pointers(issue, SPACE_SHARED, &at, op_used_lanes(&access->op, ALL_LANES),
                             MATRIX_ROW_BYTES, 0, rows);
    stop_computing(issue, issue->undecided ? issue->cause : issue_cause(issue, CAUSE_ABSENT_LANE));
    return false;
}

static uint8_t *
element_bytes(const Issue *issue, const LanePointers *rows, unsigned matrix, unsigned index)
{
    Element element = matrix_element(issue, matrix, index / 2, index % 2);

    return rows->bytes[element.lane] + element.offset_bytes;
}

static void
run_load_matrix(const Issue *issue)
{
    const Access *access = issue->step->access;
    LanePointers rows;

    if (!find_rows(issue, &rows) || access->data[0] < 0)
        return;
    for (unsigned matrix = 0; matrix < access->size_bytes / 4U; matrix++) {
        Value *value = &issue->warp->registers[access->data[0] + matrix];

        for (size_t i = 0; access->op.transposed && i < sizeof value->lanes / 2; i++)
            memcpy((uint8_t *) value->lanes + 2 * i, element_bytes(issue, &rows, matrix, i), 2);
        for (size_t row = 0; !access->op.transposed && row < MATRIX_ROWS; row++)
            memcpy((uint8_t *) value->lanes + MATRIX_ROW_BYTES * row,
                   rows.bytes[(size_t) MATRIX_ROWS * matrix + row], MATRIX_ROW_BYTES);
        value_clear_marks(value, ALL_LANES);
    }
}

static void
run_store_matrix(const Issue *issue)
{
    const Access *access = issue->step->access;
    LanePointers rows;

    if (!find_rows(issue, &rows) || !check_registers(issue, access->data[0], access->size_bytes / 4))
        return;
    for (unsigned matrix = 0; matrix < access->size_bytes / 4U; matrix++) {
        const Value *value = issue_register(issue, access->data[0], matrix);

        for (size_t i = 0; i < sizeof value->lanes / 2; i++)
            memcpy(element_bytes(issue, &rows, matrix, i), (const uint8_t *) value->lanes + 2 * i, 2);
    }
}

static inline __attribute__((always_inline)) void
copy_lanes(unsigned size_bytes, const LanePointers *targets, const LanePointers *sources)
{
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        memcpy(targets->bytes[lane], sources->bytes[lane], size_bytes);
}

/* A lane whose last operand is false reads nothing. Otherwise the low bits of its source say how many bytes
 * at the end are zeros. */
static void
run_copy(const Issue *issue)
{
    const Access *access = issue->step->access;
    Value room;
    const Value *reads = issue_input(issue, &issue->step->in[IN_P], &room);
    uint32_t reading = reads->truth & issue->lanes, partial = 0;
    Addresses to, from;
    LanePointers targets, sources;

    find_addresses(issue, &access->source, &from);
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        partial |= from.low[lane] & (access->size_bytes - 1) ? lane_bit(lane) & reading & ~from.unknown : 0;
    if (reads->unknown & issue->lanes)
        stop_computing(issue, reads->cause);
    if (!find_access_pointers(issue, USE_WRITE, &to, &targets) ||
        !find_pointers(issue, SPACE_GLOBAL, &from, reading & ~partial, access->size_bytes, USE_READ,
                       &sources))
        return;
    WITH_SIZE(access->size_bytes, copy_lanes, &targets, &sources);
    FOR_EACH_LANE (lane, partial) {
        unsigned n_zeros = from.low[lane] % access->size_bytes;

        read_generic(issue, lane, wide_address(&from, lane) - n_zeros, targets.bytes[lane],
                     access->size_bytes - n_zeros);
    }
}

/* Blocks on other threads may rely on a wide store being made in one piece, to publish a flag with its data.
 * The quick way is only for those that are not strong. */
static void
choose_quick_way(Step *step)
{
    const Access *access = step->access;
    bool is_shared = access->space == SPACE_SHARED;

    if (access->size_bytes < 4 || access->data[0] < 0 || access->space == SPACE_LOCAL)
        return;
    if (step->run == run_load)
        step->run = is_shared ? run_shared_load : run_global_load;
    if (step->run == run_store && (access->size_bytes == 4 || is_shared ||
                                   !instruction_has_any_modifier(step->instruction, "STRONG MMIO")))
        step->run = is_shared ? run_shared_store : run_global_store;
}

bool
load_compute_decode(Program *program, Step *step)
{
    static void (*const runners[N_ACTIONS])(const Issue *) = {
        [ACTION_LOAD] = run_load,
        [ACTION_STORE] = run_store,
        [ACTION_LOAD_MATRIX] = run_load_matrix,
        [ACTION_STORE_MATRIX] = run_store_matrix,
        [ACTION_COPY] = run_copy,
    };
    const Instruction *instruction = step->instruction;

    if (!runners[instruction->opcode->action] || !access_decode(program, step) ||
        step->access->space == SPACE_CONSTANT || step->access->size_bytes > MAX_LANE_BYTES ||
        is_uniform_id(step->access->data[0]) ||
        (step->access->priced && step->access->op.shape.element_bits == 8))
        return false;
    step->run = runners[instruction->opcode->action];
    choose_quick_way(step);
    if (step->access->polls || (instruction_does(instruction, ACTION_LOAD) &&
                                instruction_has_any_modifier(instruction, "STRONG MMIO")))
        step->run = run_polling_load;
    return true;
}
