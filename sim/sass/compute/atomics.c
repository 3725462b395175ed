/* Atomics and reductions. Within a warp, the lowest lane comes first. */
#include "sass/compute/worker.h"
#include "sass/isa/roles.h"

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
    const Value *values = &issue->warp->registers[MAX(first_id, 0) + word];

    if (first_id < 0)
        return 0;
    return (atomic_bytes(issue->step->access->atomic) == 8 ? (uint64_t) values[1].lanes[lane] << 32 : 0) |
           values[0].lanes[lane];
}

static void
run_atomic(const Issue *issue)
{
    const Access *access = issue->step->access;
    unsigned n_words = access->size_bytes / 4, size_bytes = atomic_bytes(access->atomic);
    bool tries = access->atomic.operation == ATOMIC_TRY_SWAP;
    uint32_t results[MAX_LANE_BYTES / 4][WARP_LANES] = { { 0 } }, succeeded[WARP_LANES] = { 0 };
    Addresses at;
    Places places;

    if (!check_registers(issue, access->data[0], n_words) ||
        !check_registers(issue, access->data[1], n_words) ||
        !find_access_places(issue, USE_READ | USE_WRITE, &at, &places))
        return;
    FOR_EACH_LANE (lane, issue->lanes) {
        for (unsigned word = 0; word < n_words; word += size_bytes / 4) {
            uint8_t *bytes = places.bytes[lane] + sizeof(uint32_t) * word;
            uint64_t operand = read_element(issue, access->data[0], word, lane);
            uint64_t old = apply_atomically(access->atomic, bytes, operand,
                                            read_element(issue, access->data[1], word, lane));

            succeeded[lane] = !tries || old == operand;
            results[word][lane] = tries ? succeeded[lane] : old;
            results[word + 1][lane] = old >> 32;
            if (lane_is_in(places.in_device, lane))
                mark_written(issue, bytes, size_bytes);
        }
    }
    for (unsigned word = 0; issue->step->out[OUT_LOW] >= 0 && word < (tries ? 1 : n_words); word++)
        warp_write(issue->warp, issue->step->out[OUT_LOW] + word, issue->lanes, results[word]);
    issue_write(issue, issue->step->out[OUT_P], succeeded, 0, issue->cause, (Trend){ 0 });
    note_poll(issue, &places, size_bytes);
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

    access->size_bytes = atomic_bytes(access->atomic) * access->atomic.n_elements;
    /* RED takes a generic address. */
    access->space = access->space == SPACE_GLOBAL ? SPACE_GENERIC : access->space;
    step->run = access->atomic.operation == ATOMIC_UNDEFINED ||
                        MAX(access->data[0], access->data[1]) + access->size_bytes / 4 > FIRST_PREDICATE ||
                        step->out[OUT_LOW] + access->size_bytes / 4 > FIRST_PREDICATE
                    ? run_undefined_atomic
                    : run_atomic;
    return true;
}
