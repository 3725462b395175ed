/* Atomics and reductions. Within a warp, the lowest lane comes first. */
#include "sass/compute/private.h"
#include "sass/isa/roles.h"

enum {
    WIDE_WORDS = 4,
};

uint64_t
apply_atomically(Atomic atomic, uint8_t *bytes, uint64_t operand, uint64_t replacement)
{
    void *word = bytes;

    if (atomic_bytes(atomic) == 8) {
        uint64_t old = __atomic_load_n((uint64_t *) word, __ATOMIC_RELAXED);

        while (!__atomic_compare_exchange_n((uint64_t *) word, &old,
                                            atomic_apply(atomic, old, operand, replacement), true,
                                            __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
            continue;
        return old;
    }

    uint32_t old = __atomic_load_n((uint32_t *) word, __ATOMIC_RELAXED);

    while (!__atomic_compare_exchange_n((uint32_t *) word, &old,
                                        atomic_apply(atomic, old, operand, replacement), true,
                                        __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
        continue;
    return old;
}

static uint64_t
read_element(const Issue *issue, int first_id, unsigned word, unsigned lane)
{
    bool is_wide = atomic_bytes(issue->step->access->atomic) == 8;
    uint64_t high = is_wide ? issue_register(issue, first_id, word + 1)->lanes[lane] : 0;

    return high << 32 | issue_register(issue, first_id, word)->lanes[lane];
}

/* Shared memory has no unit for some atomics, such as sums of halves. A generic one then does nothing in the
 * lanes that point there and gives them a false predicate, on which the compiler's code goes to a retry loop.
 */
uint32_t
declined_lanes(const Issue *issue)
{
    const Step *step = issue->step;
    uint32_t declined = 0;
    Addresses at;

    if (step->access->priced || step->out[OUT_P] < 0 || !opcode_is_generic(step->instruction->opcode))
        return 0;
    find_addresses(issue, &step->access->address, &at);
    FOR_EACH_LANE (lane, issue->lanes & ~at.unknown)
        if (at.high[lane] == WINDOW_SHARED && at.low[lane] >> RANK_SHIFT == issue->block->rank)
            declined |= lane_bit(lane);
    return declined;
}

static void
run_atomic(const Issue *issue)
{
    const Access *access = issue->step->access;
    unsigned n_words = access->size_bytes / 4, size_bytes = atomic_bytes(access->atomic);
    bool tries = access->atomic.operation == ATOMIC_TRY_SWAP;
    uint32_t results[MAX_LANE_BYTES / 4][WARP_LANES] = { { 0 } }, succeeded[WARP_LANES] = { 0 };
    Addresses at;
    LanePointers pointers;

    if (!check_registers(issue, access->data[0], n_words) ||
        !check_registers(issue, access->data[1], n_words) ||
        !find_access_pointers(issue, USE_READ | USE_WRITE, &at, &pointers))
        return;
    FOR_EACH_LANE (lane, issue->lanes & ~declined_lanes(issue)) {
        for (unsigned word = 0; word < n_words; word += size_bytes / 4) {
            uint8_t *bytes = pointers.bytes[lane] + sizeof(uint32_t) * word;
            uint64_t operand = read_element(issue, access->data[0], word, lane);
            uint64_t old = apply_atomically(access->atomic, bytes, operand,
                                            read_element(issue, access->data[1], word, lane));

            succeeded[lane] = !tries || old == operand;
            results[word][lane] = tries ? succeeded[lane] : old;
            results[word + 1][lane] = tries ? 0 : old >> 32;
            if (lane_is_in(pointers.in_device, lane))
                mark_written(issue, bytes, size_bytes);
        }
    }
    for (unsigned word = 0; issue->step->out[OUT_LOW] >= 0 && word < n_words; word++)
        warp_write(issue->warp, issue->step->out[OUT_LOW] + word, issue->lanes, results[word]);
    issue_write(issue, issue->step->out[OUT_P], succeeded, 0, issue->cause, (Trend){ 0 });
    note_poll(issue, &pointers, size_bytes);
}

/* An exchange or a compare-and-swap of 128 bits. */
static void
run_wide_swap(const Issue *issue)
{
    GMutex *lock = issue->cluster->resident->memory_lock;
    const Access *access = issue->step->access;
    bool compares = instruction_has_modifier(issue->step->instruction, "CAS");
    uint32_t results[WIDE_WORDS][WARP_LANES] = { { 0 } };
    Addresses at;
    LanePointers pointers;

    if (!check_registers(issue, access->data[0], WIDE_WORDS) ||
        !check_registers(issue, access->data[1], WIDE_WORDS) ||
        !find_access_pointers(issue, USE_READ | USE_WRITE, &at, &pointers))
        return;
    g_mutex_lock(lock);
    FOR_EACH_LANE (lane, issue->lanes) {
        uint32_t old[WIDE_WORDS], operand[WIDE_WORDS], replacement[WIDE_WORDS];

        memcpy(old, pointers.bytes[lane], sizeof old);
        for (unsigned word = 0; word < WIDE_WORDS; word++) {
            results[word][lane] = old[word];
            operand[word] = read_element(issue, access->data[0], word, lane);
            replacement[word] = read_element(issue, access->data[compares], word, lane);
        }
        if (!compares || memcmp(old, operand, sizeof old) == 0)
            memcpy(pointers.bytes[lane], replacement, sizeof replacement);
        if (lane_is_in(pointers.in_device, lane))
            mark_written(issue, pointers.bytes[lane], sizeof old);
    }
    g_mutex_unlock(lock);
    for (unsigned word = 0; issue->step->out[OUT_LOW] >= 0 && word < WIDE_WORDS; word++)
        warp_write(issue->warp, issue->step->out[OUT_LOW] + word, issue->lanes, results[word]);
    note_poll(issue, &pointers, access->size_bytes);
}

static void
run_undefined_atomic(const Issue *issue)
{
    stop_computing(issue, issue_cause(issue, CAUSE_UNDEFINED));
}

bool
atomic_compute_decode(Program *program, Step *step)
{
    if (!instruction_does(step->instruction, ACTION_ATOMIC) || instruction_uses_mbarrier(step->instruction) ||
        !access_decode(program, step))
        return false;

    Access *access = step->access;

    bool is_wide_swap = instruction_has_modifier(step->instruction, "128") &&
                        instruction_has_any_modifier(step->instruction, "CAS EXCH");

    access->size_bytes =
        is_wide_swap ? 4 * WIDE_WORDS : atomic_bytes(access->atomic) * access->atomic.n_elements;
    /* RED takes a generic address. */
    access->space = access->space == SPACE_GLOBAL ? SPACE_GENERIC : access->space;
    step->run = is_wide_swap ? run_wide_swap : run_atomic;
    if ((access->atomic.operation == ATOMIC_UNDEFINED && !is_wide_swap) ||
        MAX(access->data[0], access->data[1]) + access->size_bytes / 4 > FIRST_PREDICATE ||
        step->out[OUT_LOW] + access->size_bytes / 4 > FIRST_PREDICATE)
        step->run = run_undefined_atomic;
    return true;
}
