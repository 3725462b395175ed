/* The vector pricing, compiled once for each instruction set. The includer defines Vector (of int16_t),
 * TARGET, PRICE_GROUP, vector_min and vector_max.
 *
 * Each lane's word gets a key with its bank in the top bits. A sorting network then brings the words of a
 * bank together, and the longest run of distinct keys in one bank is the phase's wavefronts. Batcher's
 * network sorts 8, then 16, then 32 keys, which are just the sizes of a phase. */
#include "model/vector.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline)) TARGET
#define UNROLLED _Pragma("GCC unroll 32")

typedef uint16_t Unsigned __attribute__((vector_size(sizeof(Vector))));

enum {
    BANK_BITS = 5,
    ROW_BITS = 16 - BANK_BITS,
};

typedef struct {
    Vector wavefronts;
    Vector served; /* lanes that share no other's word */
} Tally;

INLINE void
order(Vector *low, Vector *high)
{
    Vector least = vector_min(*low, *high);

    *high = vector_max(*low, *high);
    *low = least;
}

/* Batcher's odd-even merge of n keys, `step` apart, whose halves are sorted. */
#define DEFINE_MERGE(n, half)                                                                                \
    INLINE void merge##n(Vector *keys, int step)                                                             \
    {                                                                                                        \
        merge##half(keys, 2 * step);                                                                         \
        merge##half(keys + step, 2 * step);                                                                  \
        UNROLLED for (int i = 1; i + 1 < (n); i += 2) order(&keys[i * step], &keys[(i + 1) * step]);         \
    }

INLINE void
merge2(Vector *keys, int step)
{
    order(&keys[0], &keys[step]);
}

DEFINE_MERGE(4, 2)
DEFINE_MERGE(8, 4)
DEFINE_MERGE(16, 8)
DEFINE_MERGE(32, 16)

INLINE void
load_sorted8(Vector *keys, const Group *group, unsigned first_lane, unsigned first_request)
{
    UNROLLED for (int i = 0; i < 8; i++)
    {
        Unsigned words;

        memcpy(&words, &group->words[first_lane + i][first_request], sizeof words);
        keys[i] = (Vector) (words << ROW_BITS | words >> BANK_BITS);
    }
    UNROLLED for (int i = 0; i < 8; i += 2) merge2(keys + i, 1);
    merge4(keys, 1);
    merge4(keys + 4, 1);
    merge8(keys, 1);
}

/* A comparison gives -1 where it holds. `merging` is -1 where lanes on one word share a wavefront. */
INLINE void
count_phase(const Vector *keys, int n_keys, Vector merging, Tally *tally)
{
    const Vector zero = { 0 };
    Vector depth = zero + 1, deepest = depth, served = depth;

    UNROLLED for (int i = 1; i < n_keys; i++)
    {
        Vector difference = keys[i] ^ keys[i - 1];
        Vector same_bank = (Vector) ((Unsigned) difference >> ROW_BITS) == zero;
        Vector is_new = 1 + ((difference == zero) & merging);

        depth = (depth & same_bank) + is_new;
        deepest = vector_max(deepest, depth);
        served += is_new;
    }
    tally->wavefronts += deepest;
    tally->served += served;
}

INLINE Vector
find_paired(const Group *group, unsigned first_request)
{
    Vector differ1 = { 0 }, differ2 = { 0 };

    for (int lane = 0; lane < WARP_LANES; lane += 4) {
        Vector quad[4];

        UNROLLED for (int i = 0; i < 4; i++)
            memcpy(&quad[i], &group->words[lane + i][first_request], sizeof(Vector));
        differ1 |= (quad[0] ^ quad[1]) | (quad[2] ^ quad[3]);
        differ2 |= (quad[0] ^ quad[2]) | (quad[1] ^ quad[3]);
    }
    return (differ1 == 0) | (differ2 == 0);
}

INLINE Vector
choose(Vector where, Vector then, Vector otherwise)
{
    return (where & then) | (~where & otherwise);
}

INLINE void
price_vector(const Plan *plan, const Op *op, const Group *group, unsigned first, GroupCost *cost)
{
    const Vector zero = { 0 };
    Vector keys[WARP_LANES];
    Vector merging = zero - (int16_t) plan->merges_lanes;
    Tally by_size[3] = { { zero, zero }, { zero, zero }, { zero, zero } }; /* phases of 8, 16 and 32 lanes */
    unsigned smallest = plan->lanes_per_phase, largest = plan->may_pair ? 2 * smallest : smallest;

    for (unsigned lane = 0; lane < op->n_lanes; lane += 8) {
        load_sorted8(keys + lane, group, lane, first);
        if (smallest == 8)
            count_phase(keys + lane, 8, merging, &by_size[0]);
    }
    for (unsigned lane = 0; largest >= 16 && lane < op->n_lanes; lane += 16) {
        merge16(keys + lane, 1);
        if (smallest <= 16)
            count_phase(keys + lane, 16, merging, &by_size[1]);
    }
    if (largest == 32) {
        merge32(keys, 1);
        count_phase(keys, 32, merging, &by_size[2]);
    }

    Vector paired = plan->may_pair ? find_paired(group, first) : zero;
    const Tally *if_paired = &by_size[largest / 16], *if_not = &by_size[smallest / 16];
    Vector n_phases =
        choose(paired, zero + (int16_t) (op->n_lanes / largest), zero + (int16_t) (op->n_lanes / smallest));
    Vector wavefronts = choose(paired, if_paired->wavefronts, if_not->wavefronts);
    Vector conflicts = wavefronts - n_phases;
    Vector cycles = vector_max(wavefronts, zero + (int16_t) plan->least_cycles); /* no phase is empty */
    Vector bytes_used = choose(paired, if_paired->served, if_not->served) * (int16_t) op->width_bytes;
    Vector basis = choose(paired, zero + (int16_t) plan->paired_basis, zero + (int16_t) plan->basis);

    memcpy(&cost->wavefronts[first], &wavefronts, sizeof(Vector));
    memcpy(&cost->conflicts[first], &conflicts, sizeof(Vector));
    memcpy(&cost->cycles[first], &cycles, sizeof(Vector));
    memcpy(&cost->bytes_used[first], &bytes_used, sizeof(Vector));
    memcpy(&cost->basis[first], &basis, sizeof(Vector));
}

TARGET void
PRICE_GROUP(const Plan *plan, const Op *op, const Group *group, GroupCost *cost)
{
    for (unsigned first = 0; first < GROUP_REQUESTS; first += sizeof(Vector) / sizeof(int16_t))
        price_vector(plan, op, group, first, cost);
}
