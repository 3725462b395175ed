/* Which bits of a result are unknown when only some of its operands' are. A 16-bit number shares its register
 * with junk, and ptxas packs predicates into a register that it never clears. In each rule, `in` has the
 * operands, whose unknown bits hold anything, and `unknown` has a mask of those bits. */
#include "sass/run/definition.h"

/* Defines a function for Definition.unknown_bits, whose body for one lane follows. */
#define RULE(name)                                                                                           \
    static inline __attribute__((always_inline)) Out name##_lane(In in, In unknown, Mode mode);              \
    VECTORISED void name(const Computation *computation, WarpOut *restrict out)                              \
    {                                                                                                        \
        for (unsigned lane = 0; lane < WARP_LANES; lane++)                                                   \
            store_lane(out, lane,                                                                            \
                       name##_lane(load_lane(computation->in, lane), load_lane(computation->unknown, lane),  \
                                   computation->step->arithmetic.mode));                                     \
    }                                                                                                        \
    static inline Out name##_lane(G_GNUC_UNUSED In in, In unknown, G_GNUC_UNUSED Mode mode)

/* Only `low` is worked out. */
static inline Out
low_word(uint32_t unknown_bits)
{
    return (Out){ unknown_bits, ALL_BITS, 1, 1 };
}

static inline uint32_t
all_if(uint32_t condition)
{
    return condition ? ALL_BITS : 0;
}

static inline uint32_t
lowest_bit(uint32_t bits)
{
    return bits & -bits;
}

/* A carry is unknown wherever it differs between the least sum and the greatest. */
static inline uint32_t
unknown_of_sum(uint32_t a, uint32_t a_unknown, uint32_t b, uint32_t b_unknown)
{
    uint32_t least = (a & ~a_unknown) + (b & ~b_unknown), greatest = least + a_unknown + b_unknown;

    return (least ^ greatest) | a_unknown | b_unknown;
}

/* Of a + b + the predicates, which are carries. */
static inline uint32_t
unknown_with_carries(uint32_t a, uint32_t a_unknown, uint32_t b, uint32_t b_unknown, In in, In unknown)
{
    return unknown_of_sum(a + b, unknown_of_sum(a, a_unknown, b, b_unknown), in.p + in.q,
                          unknown.p | unknown.q ? 3 : 0);
}

/* An unknown bit of one factor reaches all bits from its own place times the other's lowest possible bit. */
static inline uint32_t
unknown_of_product(uint32_t a, uint32_t a_unknown, uint32_t b, uint32_t b_unknown)
{
    bool is_shift = b_unknown == 0 && b == lowest_bit(b);

    return is_shift ? a_unknown * b
                    : bits_from_lowest(a_unknown * lowest_bit(b | b_unknown)) |
                          bits_from_lowest(b_unknown * lowest_bit(a | a_unknown));
}

RULE(unknown_after_sum)
{
    return low_word(unknown_with_carries(in.a + in.b, unknown_of_sum(in.a, unknown.a, in.b, unknown.b), in.c,
                                         unknown.c, in, unknown));
}

RULE(unknown_after_product)
{
    return low_word(unknown_with_carries(in.a * in.b, unknown_of_product(in.a, unknown.a, in.b, unknown.b),
                                         in.c, unknown.c, in, unknown));
}

RULE(unknown_after_wide_product)
{
    return low_word(
        bits_from_lowest(unknown_of_product(in.a, unknown.a, in.b, unknown.b) | unknown.c | unknown.p));
}

RULE(unknown_after_scaled_sum)
{
    return low_word(
        unknown_with_carries(in.a << mode.variant, unknown.a << mode.variant, in.b, unknown.b, in, unknown));
}

RULE(unknown_after_scaled_sum_high)
{
    return low_word(unknown_with_carries(shifted_upper_word(in, mode), shifted_upper_word(unknown, mode),
                                         in.b, unknown.b, in, unknown));
}

static inline uint32_t
whole_halves(uint32_t bits)
{
    return (bits >> 16 ? 0xffff0000 : 0) | (bits & 0xffff ? 0xffff : 0);
}

/* An integer operand is negated as a whole word, so its lower half then reaches the upper. */
RULE(unknown_after_halves)
{
    uint32_t any = unknown.a | unknown.b | unknown.c;

    return low_word(whole_halves(mode.negated ? bits_from_lowest(any) : any) | all_if(unknown.p));
}

RULE(unknown_after_widening_halves)
{
    return low_word(all_if((unknown.a | unknown.b) & 0xffff));
}

RULE(unknown_after_packing_halves)
{
    return low_word((unknown.a ? 0xffff0000 : 0) | (unknown.b ? 0xffff : 0));
}

RULE(unknown_after_converting_integer)
{
    uint32_t bits = all_if(pair(unknown.a_high, unknown.a) << (64 - integer_bits(mode)) != 0);

    return (Out){ .low = bits, .high = bits };
}

/* A product is known if both its factors are, or if one is known to be 0. */
RULE(unknown_after_dot_product)
{
    uint32_t any = unknown.c;

    for (unsigned i = 0; i < dot_product_terms(mode); i++) {
        Out factors = dot_product_factors(in, i, mode), masks = dot_product_factors(unknown, i, mode);

        any |= (masks.low | masks.high) && (factors.low | masks.low) && (factors.high | masks.high);
    }
    return low_word(bits_from_lowest(any));
}

static inline uint32_t
unknown_of_choice(uint32_t a, uint32_t a_unknown, uint32_t b, uint32_t b_unknown, In in, In unknown)
{
    return unknown.p ? a_unknown | b_unknown | (a ^ b) : in.p ? a_unknown : b_unknown;
}

RULE(unknown_after_selection)
{
    return (Out){ .low = unknown_of_choice(in.a, unknown.a, in.b, unknown.b, in, unknown),
                  .high =
                      unknown_of_choice(in.a_high, unknown.a_high, in.b_high, unknown.b_high, in, unknown) };
}

/* Tries both values of each operand's unknown bits. */
static inline uint32_t
unknown_of_table(uint32_t a, uint32_t b, uint32_t c, const uint32_t unknown[3], uint32_t table)
{
    uint32_t plain = truth_table(a, b, c, table), differs = 0;

#pragma GCC unroll 7
    for (unsigned guess = 1; guess < 8; guess++)
        differs |= plain ^ truth_table(a ^ (guess & 1 ? unknown[0] : 0), b ^ (guess & 2 ? unknown[1] : 0),
                                       c ^ (guess & 4 ? unknown[2] : 0), table);
    return differs;
}

RULE(unknown_after_logic)
{
    uint32_t bits =
        unknown_of_table(in.a, in.b, in.c, (uint32_t[]){ unknown.a, unknown.b, unknown.c }, mode.variant);
    bool is_true = (truth_table(in.a, in.b, in.c, mode.variant) & ~bits) != 0 || (in.p && !unknown.p);

    return (Out){ .low = bits, .p = !is_true && (bits || unknown.p) };
}

RULE(unknown_after_predicate_logic)
{
    const uint32_t masks[] = { unknown.p, unknown.q, unknown.r };

    return (Out){ .p = unknown_of_table(in.p, in.q, in.r, masks, mode.variant) & 1,
                  .q = (unknown_of_table(in.p, in.q, in.r, masks, in.b) | all_if(unknown.b)) & 1 };
}

/* Anything AND false is false, and anything OR true is true, whichever of the two is the comparison. */
static inline Out
unknown_of_combination(uint32_t holds, uint32_t holds_unknown, In in, In unknown, Mode mode)
{
    Out plain = compared(holds, in.p, mode), differs = { 0 };

    for (unsigned guess = 1; guess < 4; guess++) {
        Out other = compared(holds ^ (guess & holds_unknown), in.p ^ (guess >> 1 & unknown.p), mode);

        differs.p |= plain.p ^ other.p;
        differs.q |= plain.q ^ other.q;
    }
    return differs;
}

/* Each operand lies between what it is with all its unknown bits clear and with all of them set. */
RULE(unknown_after_comparison)
{
    uint32_t bias = sign_bias(mode), a = in.a ^ bias, b = in.b ^ bias;
    unsigned possible = ((a & ~unknown.a) < (b | unknown.b) ? RELATION_LESS : 0) |
                        (((a ^ b) & ~unknown.a & ~unknown.b) == 0 ? RELATION_EQUAL : 0) |
                        ((a | unknown.a) > (b & ~unknown.b) ? RELATION_GREATER : 0);
    bool may_hold = possible & mode.relation, may_fail = possible & ~mode.relation;

    return unknown_of_combination(may_hold, may_hold && may_fail, in, unknown, mode);
}

/* What the comparison gives before it is combined with p. */
static void
compare_alone(const Computation *computation, WarpOut *restrict holds)
{
    Mode mode = computation->step->arithmetic.mode;
    const Value *in[N_INPUTS];
    Value always = { .unknown = 0 };

    memcpy(in, computation->in, sizeof in);
    value_fill(&always, 1);
    in[IN_P] = &always;
    mode.logic = LOGIC_AND;
    computation->step->arithmetic.definition->compute(in, holds, mode);
}

/* For comparisons that need every bit. */
void
unknown_after_whole_comparison(const Computation *computation, WarpOut *restrict out)
{
    compare_alone(computation, out);
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        In in = load_lane(computation->in, lane), unknown = load_lane(computation->unknown, lane);
        bool holds_unknown = unknown.a | unknown.b | unknown.a_high | unknown.b_high | unknown.q;

        store_lane(out, lane,
                   unknown_of_combination(out->words[OUT_P][lane], holds_unknown, in, unknown,
                                          computation->step->arithmetic.mode));
    }
}

/* p compares the lower halves, and q the upper. */
void
unknown_after_comparing_halves(const Computation *computation, WarpOut *restrict out)
{
    compare_alone(computation, out);
    for (unsigned half = 0; half < 2; half++) {
        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            In in = load_lane(computation->in, lane), unknown = load_lane(computation->unknown, lane);
            bool holds_unknown = (unknown.a | unknown.b) >> 16 * half & 0xffff;
            uint32_t *result = &out->words[OUT_P + half][lane];

            *result = unknown_of_combination(*result, holds_unknown, in, unknown,
                                             computation->step->arithmetic.mode)
                          .p;
        }
    }
}

/* An instruction that moves bits to where `control_bits` of b say moves the unknown ones alike. */
static void
move_unknown_bits(const Computation *computation, uint32_t control_bits, WarpOut *restrict out)
{
    const Value *in[N_INPUTS];

    memcpy(in, computation->unknown, sizeof in);
    in[IN_B] = computation->in[IN_B];
    computation->step->arithmetic.definition->compute(in, out, computation->step->arithmetic.mode);
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        out->words[OUT_LOW][lane] |= all_if(computation->unknown[IN_B]->lanes[lane] & control_bits);
}

void
unknown_after_moving_bits(const Computation *computation, WarpOut *restrict out)
{
    uint32_t flags = computation->step->arithmetic.mode.flags;

    move_unknown_bits(computation,
                      !(flags & FLAG_W)               ? ALL_BITS
                      : flags & (FLAG_U64 | FLAG_S64) ? 63
                                                      : 31,
                      out);
}

void
unknown_after_permutation(const Computation *computation, WarpOut *restrict out)
{
    move_unknown_bits(computation, 0xffff, out);
}
