/* An arithmetic opcode is one function of one lane and one row of a table. arithmetic.c owns the operands,
 * the guard and what is unknown. The opcode needs a row in model/opcode.c as well. */
#pragma once

#include "sass/run/program.h"

/* The modifiers that definitions look at. */
typedef enum {
    FLAG_U32 = 1 << 0,
    FLAG_S32 = 1 << 1,
    FLAG_U64 = 1 << 2,
    FLAG_S64 = 1 << 3,
    FLAG_U16 = 1 << 4,
    FLAG_S16 = 1 << 5,
    FLAG_U8 = 1 << 6,
    FLAG_S8 = 1 << 7,
    FLAG_F16 = 1 << 8,
    FLAG_F64 = 1 << 9,
    FLAG_HI = 1 << 10,
    FLAG_W = 1 << 11,
    FLAG_SH = 1 << 12,
    FLAG_SX32 = 1 << 13,
    FLAG_RELU = 1 << 14,
    FLAG_FTZ = 1 << 15,
    FLAG_SAT = 1 << 16,
    FLAG_BF = 1 << 17,
    FLAG_BF16 = 1 << 18,
    FLAG_E4M3 = 1 << 19,
    FLAG_SATFINITE = 1 << 20,
    FLAG_UNSIGNED = FLAG_U32 | FLAG_U64 | FLAG_U16 | FLAG_U8,
} Flag;

enum {
    RELATION_LESS = 1,
    RELATION_EQUAL = 2,
    RELATION_GREATER = 4,
    RELATION_UNORDERED = 8,
};

/* Values of Mode.logic, which has a bit for each of: neither is true, just one is, both are. */
enum {
    LOGIC_XOR = 2,
    LOGIC_AND = 4,
    LOGIC_OR = 6,
};

/* One lane's operands, in the order of the text. Those that the instruction lacks are 0. */
typedef struct {
    uint32_t a, b, c, d;
    uint32_t a_high, b_high, c_high;
    uint32_t p, q, r;
} In;

typedef struct {
    uint32_t low, high;
    uint32_t p, q;
    uint32_t undefined; /* the definition does not cover these operands */
} Out;

typedef struct {
    _Alignas(Value) uint32_t words[N_OUTPUTS][WARP_LANES];
    uint32_t undefined[WARP_LANES];
} WarpOut;

/* The tables that stand for the three axes while a rule of follow.c runs on a list. A list cannot shrink as a
 * box does, so the rule fails where the tables reach too far. */
typedef struct {
    uint32_t tables[N_BLOCK_AXES];
    bool has_room;
} TableAxes;

/* A fourth axis, for loop_proof.c: the periods of a loop. The rules of follow.c then leave the blocks as they
 * are, and lower the number of periods. */
typedef struct {
    int32_t strides[N_INPUTS], result_stride;
    uint64_t n_periods;
} LoopAxis;

/* An instruction that has just been computed. */
typedef struct {
    WarpOut out;
    const Step *step;
    const Value *in[N_INPUTS];
    const Value *unknown[N_INPUTS]; /* its lanes are the unknown bits of each operand */
    BlockSet *box;
    TableAxes *table_axes;
    LoopAxis *loop; /* usually NULL */
    uint32_t lanes;
    Trend trends[N_INPUTS];
} Computation;

typedef void Compute(const Value *const *in, WarpOut *restrict out, Mode mode);

struct Definition {
    const char *mnemonic;  /* the opcode and the modifiers that pick this row, in any order */
    const char *modifiers; /* those that it may have besides */
    size_t n_values;       /* sources that are not predicates */
    Compute *compute;
    /* How `low` changes from block to block, given that the other results do not. It may shrink the box to
     * make that so. If it is absent or false, the results are tainted in a box, and tabulated in a list. */
    bool (*follow)(const Computation *computation, Trend *trend);
    /* Gives the unknown bits of each result. If it is absent, one unknown bit makes all results unknown. */
    void (*unknown_bits)(const Computation *computation, WarpOut *restrict out);
    OperandType type; /* of its sources */
    /* Looks at more than the modifiers; false if the definition does not apply. */
    bool (*prepare)(Program *program, Step *step);
};

#define COMPARISONS "LT EQ LE GT NE GE AND OR XOR "

/* Defines `Compute name`, whose body for one lane follows. */
#define LANEWISE(name)                                                                                       \
    static inline __attribute__((always_inline)) Out name##_lane(In in, Mode mode);                          \
    VECTORISED static void name(const Value *const *in, WarpOut *restrict out, Mode mode)                    \
    {                                                                                                        \
        for (unsigned lane = 0; lane < WARP_LANES; lane++)                                                   \
            store_lane(out, lane, name##_lane(load_lane(in, lane), mode));                                   \
    }                                                                                                        \
    static inline Out name##_lane(In in, G_GNUC_UNUSED Mode mode)

static inline __attribute__((always_inline)) In
load_lane(const Value *const *in, unsigned lane)
{
    return (In){
        in[IN_A]->lanes[lane],      in[IN_B]->lanes[lane],      in[IN_C]->lanes[lane],
        in[IN_D]->lanes[lane],      in[IN_A_HIGH]->lanes[lane], in[IN_B_HIGH]->lanes[lane],
        in[IN_C_HIGH]->lanes[lane], in[IN_P]->lanes[lane],      in[IN_Q]->lanes[lane],
        in[IN_R]->lanes[lane],
    };
}

static inline __attribute__((always_inline)) void
store_lane(WarpOut *restrict out, unsigned lane, Out result)
{
    out->words[OUT_LOW][lane] = result.low;
    out->words[OUT_HIGH][lane] = result.high;
    out->words[OUT_P][lane] = result.p;
    out->words[OUT_Q][lane] = result.q;
    out->undefined[lane] = result.undefined;
}

static inline uint64_t
pair(uint32_t high, uint32_t low)
{
    return (uint64_t) high << 32 | low;
}

static inline Out
wide_result(uint64_t number)
{
    return (Out){ .low = number, .high = number >> 32 };
}

/* The two results of a comparison: it and its opposite, each combined with the predicate `with`. */
static inline Out
compared(uint32_t holds, uint32_t with, Mode mode)
{
    uint32_t if_one = mode.logic >> 1 & 1, if_both = mode.logic >> 2 & 1, fails = holds ^ 1;

    return (Out){
        .p = ((holds ^ with) & if_one) | (holds & with & if_both),
        .q = ((fails ^ with) & if_one) | (fails & with & if_both),
    };
}

/* Makes an arithmetic step apply its own guard, so that an uncertain one spoils no more than it must. */
void take_over_guard(Step *step);

/* Each ends with a row that has no mnemonic. */
extern const Definition integer_definitions[], real_definitions[], narrow_definitions[],
    approximate_definitions[];

/* For `unknown_bits`. */
void unknown_after_sum(const Computation *computation, WarpOut *restrict out);
void unknown_after_product(const Computation *computation, WarpOut *restrict out);
void unknown_after_wide_product(const Computation *computation, WarpOut *restrict out);
void unknown_after_scaled_sum(const Computation *computation, WarpOut *restrict out);
void unknown_after_scaled_sum_high(const Computation *computation, WarpOut *restrict out);
void unknown_after_selection(const Computation *computation, WarpOut *restrict out);
void unknown_after_logic(const Computation *computation, WarpOut *restrict out);
void unknown_after_predicate_logic(const Computation *computation, WarpOut *restrict out);
void unknown_after_comparison(const Computation *computation, WarpOut *restrict out);
void unknown_after_whole_comparison(const Computation *computation, WarpOut *restrict out);
void unknown_after_moving_bits(const Computation *computation, WarpOut *restrict out);
void unknown_after_permutation(const Computation *computation, WarpOut *restrict out);
void unknown_after_dot_product(const Computation *computation, WarpOut *restrict out);
void unknown_after_halves(const Computation *computation, WarpOut *restrict out);
void unknown_after_comparing_halves(const Computation *computation, WarpOut *restrict out);
void unknown_after_widening_halves(const Computation *computation, WarpOut *restrict out);
void unknown_after_packing_halves(const Computation *computation, WarpOut *restrict out);
void unknown_after_converting_integer(const Computation *computation, WarpOut *restrict out);

/* In a list: how the results change from block to block. No operand may be tainted, and some must have a
 * table. */
void follow_tables(Computation *computation, Trend trends[N_OUTPUTS]);
/* The same for any function, by computing it for every block. `outputs` has a bit for each OutputName wanted.
 */
void tabulate(const Computation *computation, Compute *compute, Mode mode, unsigned outputs,
              Trend trends[N_OUTPUTS]);
/* Turns the trends into slopes along their tables; false if there are more tables than axes. */
bool take_tables_as_axes(Trend trends[N_INPUTS], TableAxes *axes, Taint *block_axes);

/* For `follow`. */
bool follow_sum(const Computation *computation, Trend *trend);
bool follow_product(const Computation *computation, Trend *trend);
bool follow_wide_product(const Computation *computation, Trend *trend);
bool follow_scaled_sum(const Computation *computation, Trend *trend);
bool follow_scaled_sum_high(const Computation *computation, Trend *trend);
bool follow_shift_left(const Computation *computation, Trend *trend);
bool follow_shift_right(const Computation *computation, Trend *trend);
bool follow_logic(const Computation *computation, Trend *trend);
bool follow_comparison(const Computation *computation, Trend *trend);
bool follow_extreme(const Computation *computation, Trend *trend);
bool follow_selection(const Computation *computation, Trend *trend);

/* Bit i of the result is bit (4 a + 2 b + c) of the table, for bit i of each operand. */
static inline uint32_t
truth_table(uint32_t a, uint32_t b, uint32_t c, uint32_t table)
{
    uint32_t row[8];

#pragma GCC unroll 8
    for (unsigned i = 0; i < 8; i++)
        row[i] = -(table >> i & 1);

    uint32_t if_not_a = (b & ((c & row[3]) | (~c & row[2]))) | (~b & ((c & row[1]) | (~c & row[0])));
    uint32_t if_a = (b & ((c & row[7]) | (~c & row[6]))) | (~b & ((c & row[5]) | (~c & row[4])));

    return (a & if_a) | (~a & if_not_a);
}

/* XORed into signed numbers, it orders them as unsigned ones. */
static inline uint32_t
sign_bias(Mode mode)
{
    return mode.flags & FLAG_UNSIGNED ? 0 : SIGN_BIT;
}

static inline unsigned
integer_bits(Mode mode)
{
    return mode.flags & (FLAG_U64 | FLAG_S64)   ? 64
           : mode.flags & (FLAG_U16 | FLAG_S16) ? 16
           : mode.flags & (FLAG_U8 | FLAG_S8)   ? 8
                                                : 32;
}

/* The upper word of (c:a) << d. With .SX32 there is no c: a is signed. */
static inline uint32_t
shifted_upper_word(In in, Mode mode)
{
    uint32_t high = mode.flags & FLAG_SX32 ? (uint32_t) ((int32_t) in.a >> 31) : in.c;

    return pair(high, in.a) << mode.variant >> 32;
}

static inline uint32_t
packed_element(uint32_t word, unsigned index, unsigned n_bits, bool is_signed)
{
    uint32_t sign = is_signed ? 1U << (n_bits - 1) : 0;

    return ((word >> index * n_bits & ((1U << n_bits) - 1)) ^ sign) - sign;
}

static inline unsigned
dot_product_terms(Mode mode)
{
    return mode.flags & (FLAG_S16 | FLAG_U16) ? 2 : 4;
}

/* An element of a, and a byte of b as `high`. The variant has a bit for each of them that is signed. */
static inline Out
dot_product_factors(In in, unsigned term, Mode mode)
{
    return (Out){ .low = packed_element(in.a, term, 32 / dot_product_terms(mode), mode.variant & 1),
                  .high = packed_element(in.b, (term + (mode.flags & FLAG_HI ? 2 : 0)) % 4, 8,
                                         mode.variant & 2) };
}
