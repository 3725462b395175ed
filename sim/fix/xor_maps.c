/* Turns a region's requests into a problem for the XOR solver, and its solutions into candidates. */
#include "analysis/diagnosis/diagnosis.h"
#include "fix/candidate.h"
#include "fix/xor_solver.h"

/* The solver numbers slots, the pieces that a map moves, and wants the bits of the bank lowest. Where a slot
 * is less than a word, the bits that pick it within the word are moved above those. */
typedef struct {
    unsigned low_bit; /* of an index, the first that numbers slots */
    unsigned n_bits, n_bank_bits, n_word_bits;
} Numbering;

static unsigned
solver_bit(Numbering numbering, unsigned slot_bit)
{
    if (slot_bit < numbering.n_word_bits)
        return slot_bit + numbering.n_bank_bits;
    return slot_bit < numbering.n_word_bits + numbering.n_bank_bits ? slot_bit - numbering.n_word_bits
                                                                    : slot_bit;
}

static uint32_t
solver_number(Numbering numbering, uint32_t slot)
{
    unsigned n_moved = numbering.n_word_bits + numbering.n_bank_bits;
    uint32_t low = slot & ((1U << n_moved) - 1);

    return slot ^ low ^
           ((low >> numbering.n_word_bits | low << numbering.n_bank_bits) & ((1U << n_moved) - 1));
}

/* Two lanes of a phase can collide only if they take the same word of different slots. The weight is divided
 * by the number of lanes, because a phase costs its fullest bank and not the sum of its pairs. */
static void
weigh_pairs(const uint32_t *slots, const uint32_t *words, unsigned n, double weight, double *weights)
{
    for (unsigned a = 0; a < n; a++) {
        for (unsigned b = 0; b < a; b++)
            weights[slots[a] ^ slots[b]] += words[a] == words[b] ? weight / n : 0;
    }
}

static void
weigh_sample(const Workload *workload, UnitView view, Numbering numbering, const Sample *sample,
             double *weights)
{
    uint32_t slot_bytes = view.step * view.space.unit_bytes;
    Op op = op_is_copy(&sample->op) ? copy_as_store(&sample->op) : sample->op;
    Service service;

    service_of(workload->arch, &op, &sample->lanes, &service);
    for (unsigned phase = 0; phase < service.n_phases; phase++) {
        uint32_t members = phase_lanes(&sample->op, &sample->lanes, &service, phase) & sample->inside;
        uint32_t slots[WARP_LANES];
        uint32_t words[WARP_LANES];
        unsigned n = 0;

        for (; members != 0; members &= members - 1) {
            uint32_t offset =
                with_new_rows(workload, view.row_bytes, sample->lanes.shared[__builtin_ctz(members)]);
            unsigned first_same = 0;

            slots[n] = solver_number(numbering, offset / slot_bytes);
            words[n] = offset % slot_bytes / BANK_BYTES;
            while (slots[first_same] != slots[n] || words[first_same] != words[n])
                first_same++;
            n += first_same == n;
        }
        weigh_pairs(slots, words, n, (double) sample->weight, weights);
    }
}

static IndexMap
map_of(Numbering numbering, const XorSolution *solution)
{
    uint32_t rows[MAX_INDEX_BITS];

    for (unsigned bit = 0; bit < MAX_INDEX_BITS; bit++)
        rows[bit] = 1U << bit;
    for (unsigned target = 0; target < numbering.n_bits; target++) {
        uint32_t sources = solution->rows[solver_bit(numbering, target)];
        uint32_t *row = &rows[numbering.low_bit + target];

        *row = 0;
        for (unsigned source = 0; source < numbering.n_bits; source++)
            *row |= (sources >> solver_bit(numbering, source) & 1) << (numbering.low_bit + source);
    }
    return index_map_from_rows(rows);
}

bool
list_xor_maps(const Workload *workload, UnitView view, GArray *candidates)
{
    unsigned slot_bits = __builtin_ctz(view.step * view.space.unit_bytes);
    Numbering numbering = {
        .low_bit = __builtin_ctz(view.step),
        .n_bits = g_bit_storage((view.space.count - 1) / view.step),
        .n_bank_bits = __builtin_ctz(MAX(1, MIN(N_BANKS, BANK_ROW_BYTES >> slot_bits))),
        .n_word_bits = __builtin_ctz(MAX(1, BANK_BYTES >> slot_bits)),
    };

    if (numbering.n_bank_bits == 0 || numbering.n_bits <= numbering.n_bank_bits + numbering.n_word_bits)
        return false;

    g_autofree double *weights = g_new0(double, (size_t) 1 << numbering.n_bits);
    bool impossible;

    for (unsigned i = 0; i < workload->samples->len; i++)
        weigh_sample(workload, view, numbering, sample_at(workload->samples, i), weights);

    g_autoptr(GArray) solutions =
        xor_solve(&(XorProblem){ numbering.n_bits, numbering.n_bank_bits, weights }, &impossible);

    for (unsigned i = 0; i < solutions->len; i++)
        add_xor_candidate(candidates, view, map_of(numbering, &g_array_index(solutions, XorSolution, i)));
    return impossible;
}
