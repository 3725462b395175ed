/* Integer, logic and move instructions. NVIDIA publishes no semantics for SASS: these follow what nvcc emits
 * for the PTX instructions, and tests/sass/gpu/opcodes.cu checks them against an H100 on random operands. */
#include "sass/isa/roles.h"
#include "sass/run/definition.h"

/* A negated operand is added as ~x + 1, so that -0 carries. */
static inline uint64_t
addend(uint32_t operand, Mode mode, InputName name)
{
    uint32_t negated = mode.negated >> name & 1;

    return (uint64_t) (operand - negated) + negated;
}

static inline uint64_t
extend(uint32_t number, Mode mode)
{
    return (uint64_t) (number ^ sign_bias(mode)) - sign_bias(mode);
}

static inline Out
sum_with_carries(uint64_t sum)
{
    return (Out){ .low = sum, .p = sum >> 32 != 0, .q = sum >> 33 != 0 };
}

static inline uint32_t
holds(uint32_t less, uint32_t equal, Mode mode)
{
    uint32_t greater = (less | equal) ^ 1;

    return (less & mode.relation) | (equal & mode.relation >> 1) | (greater & mode.relation >> 2);
}

static inline uint32_t
extreme(uint32_t a, uint32_t b, uint32_t least, Mode mode)
{
    uint32_t chosen = ((a ^ sign_bias(mode)) < (b ^ sign_bias(mode))) == least ? a : b;

    return mode.flags & FLAG_RELU && chosen & SIGN_BIT ? 0 : chosen;
}

static inline uint32_t
low_bits(uint32_t n_bits)
{
    return n_bits >= 32 ? UINT32_MAX : (1U << n_bits) - 1;
}

/* A count of bits wraps with .W, and otherwise stops at the width. */
static inline uint32_t
bit_count(uint32_t count, Mode mode)
{
    uint32_t width = mode.flags & (FLAG_U64 | FLAG_S64) ? 64 : 32;

    return mode.flags & FLAG_W ? count & (width - 1) : MIN(count, width);
}

LANEWISE(move)
{
    return (Out){ .low = in.a, .high = in.a_high };
}

LANEWISE(select_either)
{
    uint32_t first = -in.p;

    return (Out){ .low = (in.a & first) | (in.b & ~first),
                  .high = (in.a_high & first) | (in.b_high & ~first) };
}

LANEWISE(add)
{
    return (Out){ .low = in.a + in.b + in.c };
}

LANEWISE(add_with_carries)
{
    return sum_with_carries(addend(in.a, mode, IN_A) + addend(in.b, mode, IN_B) + addend(in.c, mode, IN_C) +
                            in.p + in.q);
}

LANEWISE(add_wide)
{
    return wide_result(pair(in.a_high, in.a) + pair(in.b_high, in.b) + pair(in.c_high, in.c) +
                       __builtin_popcount(mode.negated));
}

LANEWISE(multiply_add)
{
    return (Out){ .low = in.a * in.b + in.c + in.p };
}

static inline Out
wide_product(In in, Mode mode)
{
    uint64_t product = extend(in.a, mode) * extend(in.b, mode), sum = product + pair(in.c_high, in.c);
    uint64_t total = sum + (mode.negated >> IN_C & 1) + in.p;

    return (Out){ .low = total, .high = total >> 32, .p = sum < product || total < sum };
}

LANEWISE(multiply_add_wide)
{
    return wide_product(in, mode);
}

/* Most have no carry and no sign, and then the loop is much shorter. */
LANEWISE(multiply_add_wide_plain)
{
    uint32_t signs =
        mode.flags & FLAG_UNSIGNED ? 0 : ((in.a & SIGN_BIT ? in.b : 0) + (in.b & SIGN_BIT ? in.a : 0));
    uint32_t low = in.a * in.b + in.c;

    return (Out){ .low = low,
                  .high = (uint32_t) ((uint64_t) in.a * in.b >> 32) - signs + in.c_high + (low < in.c) };
}

LANEWISE(multiply_add_high)
{
    Out wide = wide_product(in, mode);

    return (Out){ .low = wide.high, .p = wide.p };
}

LANEWISE(shift_add_plain)
{
    return (Out){ .low = (in.a << mode.variant) + in.b + in.p };
}

LANEWISE(shift_add)
{
    return sum_with_carries(addend(in.a << mode.variant, mode, IN_A) + addend(in.b, mode, IN_B) + in.p);
}

LANEWISE(shift_add_high)
{
    return sum_with_carries(shifted_upper_word(in, mode) + addend(in.b, mode, IN_B) + in.p);
}

LANEWISE(logic)
{
    uint32_t bits = truth_table(in.a, in.b, in.c, mode.variant);

    return (Out){ .low = bits, .p = (bits != 0) | in.p };
}

LANEWISE(predicate_logic)
{
    return (Out){ .p = truth_table(in.p, in.q, in.r, mode.variant) & 1,
                  .q = in.b >> (4 * in.p + 2 * in.q + in.r) % 8 & 1 };
}

/* Funnel shifts of c:a by b. They give the lower word, or with .HI the upper. */
LANEWISE(shift_left)
{
    uint32_t count = bit_count(in.b, mode);
    uint64_t shifted = count < 64 ? pair(in.c, in.a) << count : 0;

    return (Out){ .low = shifted >> (mode.flags & FLAG_HI ? 32 : 0) };
}

LANEWISE(shift_right)
{
    uint32_t count = bit_count(in.b, mode);
    uint64_t fill = mode.flags & (FLAG_S32 | FLAG_S64) && in.c & SIGN_BIT ? UINT64_MAX : 0;
    uint64_t shifted = (count < 64 ? (pair(in.c, in.a) ^ fill) >> count : 0) ^ fill;

    return (Out){ .low = shifted >> (mode.flags & FLAG_HI ? 32 : 0) };
}

LANEWISE(compare)
{
    return compared(holds((in.a ^ sign_bias(mode)) < (in.b ^ sign_bias(mode)), in.a == in.b, mode), in.p,
                    mode);
}

/* Compares upper words; where they are equal, q, the result for the lower words, decides. */
LANEWISE(compare_extended)
{
    return compared(in.a == in.b ? in.q : holds((in.a ^ sign_bias(mode)) < (in.b ^ sign_bias(mode)), 0, mode),
                    in.p, mode);
}

static inline bool
wide_less(In in, Mode mode)
{
    return pair(in.a_high ^ sign_bias(mode), in.a) < pair(in.b_high ^ sign_bias(mode), in.b);
}

LANEWISE(compare_wide)
{
    return compared(holds(wide_less(in, mode), in.a == in.b && in.a_high == in.b_high, mode), in.p, mode);
}

/* The least if p, else the greatest. */
LANEWISE(min_max)
{
    return (Out){ .low = extreme(in.a, in.b, in.p, mode) };
}

LANEWISE(min_max_wide)
{
    return wide_result(wide_less(in, mode) == in.p ? pair(in.a_high, in.a) : pair(in.b_high, in.b));
}

LANEWISE(min_max_of_three)
{
    return (Out){ .low = extreme(extreme(in.a, in.b, in.p, mode), in.c, in.p, mode) };
}

LANEWISE(add_min_max)
{
    return (Out){ .low = extreme(in.a + in.b, in.c, in.p, mode) };
}

/* A register holds two halves, or four bytes. Compilers use the instructions on halves for a lone short as
 * well. */
static inline unsigned
element_bits(Mode mode)
{
    return mode.flags & FLAG_U8 ? 8 : 16;
}

/* The predicates say of each half whether a has won or tied. */
LANEWISE(min_max_of_elements)
{
    uint32_t top = ~low_bits(32 - element_bits(mode)), extremes = 0;

    for (unsigned shift = 0; shift < 32; shift += element_bits(mode))
        extremes |= extreme(in.a << shift & top, in.b << shift & top, in.p, mode) >> shift;
    return (Out){ .low = extremes, .p = (extremes ^ in.a) << 16 == 0, .q = (extremes ^ in.a) >> 16 == 0 };
}

LANEWISE(min_max_of_three_halves)
{
    return min_max_of_elements_lane((In){ .a = min_max_of_elements_lane(in, mode).low, .b = in.c, .p = in.p },
                                    mode);
}

/* A sign belongs to each element, and the operand was negated as a whole word. */
static inline uint32_t
signed_element(uint32_t operand, unsigned first_bit, Mode mode, InputName name)
{
    return mode.negated >> name & 1 ? -(-operand >> first_bit) : operand >> first_bit;
}

LANEWISE(add_elements)
{
    unsigned n_bits = element_bits(mode);
    uint32_t sums = 0;

    for (unsigned bit = 0; bit < 32; bit += n_bits)
        sums |= ((signed_element(in.a, bit, mode, IN_A) + signed_element(in.b, bit, mode, IN_B)) &
                 low_bits(n_bits))
                << bit;
    return (Out){ .low = sums };
}

LANEWISE(add_min_max_of_halves)
{
    return min_max_of_elements_lane((In){ .a = add_elements_lane(in, mode).low, .b = in.c, .p = in.p }, mode);
}

LANEWISE(add_and_saturate)
{
    int64_t a = (int32_t) in.a, b = (int32_t) in.b;

    return (Out){ .low = CLAMP(a + b, INT32_MIN, INT32_MAX) };
}

LANEWISE(absolute)
{
    return (Out){ .low = in.a & SIGN_BIT ? -in.a : in.a };
}

LANEWISE(absolute_difference)
{
    return (Out){ .low = extreme(in.a, in.b, 0, mode) - extreme(in.a, in.b, 1, mode) + in.c };
}

/* Of unsigned bytes. With .ACC, which sets the variant, they are summed onto c. */
LANEWISE(absolute_differences)
{
    uint32_t result = mode.variant ? in.c : 0;

    for (unsigned i = 0; i < 4; i++) {
        uint32_t a = packed_element(in.a, i, 8, false), b = packed_element(in.b, i, 8, false);

        result += (MAX(a, b) - MIN(a, b)) << (mode.variant ? 0 : 8 * i);
    }
    return (Out){ .low = result };
}

/* Clamps a signed word to the narrow type, whose bits the variant counts. */
static inline uint32_t
saturated(uint32_t number, Mode mode)
{
    bool is_signed = !(mode.flags & FLAG_UNSIGNED);
    int32_t greatest = (int32_t) low_bits(mode.variant - is_signed);

    return CLAMP((int32_t) number, is_signed ? -greatest - 1 : 0, greatest);
}

LANEWISE(saturate)
{
    return (Out){ .low = saturated(in.a, mode) };
}

/* The two go in below what is left of c. */
LANEWISE(saturate_and_pack)
{
    uint32_t kept = low_bits(mode.variant);

    return (Out){ .low = ((in.c << mode.variant) | (saturated(in.a, mode) & kept)) << mode.variant |
                         (saturated(in.b, mode) & kept) };
}

/* Each nibble of b picks a byte of c:a, or with its top bit that byte's sign. */
LANEWISE(permute)
{
    uint32_t result = 0;

#pragma GCC unroll 4
    for (unsigned i = 0; i < 4; i++) {
        uint32_t selector = in.b >> 4 * i, byte = (selector & 4 ? in.c : in.a) >> 8 * (selector & 3) & 0xff;

        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return (Out){ .low = result };
}

/* In these modes, b picks one of four selectors. Documented: PTX ISA, prmt. */
static const struct {
    const char *modifier;
    uint16_t selectors[4];
} permutations[] = {
    { "F4E", { 0x3210, 0x4321, 0x5432, 0x6543 } }, { "B4E", { 0x5670, 0x6701, 0x7012, 0x0123 } },
    { "RC8", { 0x0000, 0x1111, 0x2222, 0x3333 } }, { "ECL", { 0x3210, 0x3211, 0x3222, 0x3333 } },
    { "ECR", { 0x0000, 0x1110, 0x2210, 0x3210 } }, { "RC16", { 0x1010, 0x3232, 0x1010, 0x3232 } },
};

LANEWISE(permute_by_mode)
{
    in.b = permutations[mode.variant].selectors[in.b % 4];
    return permute_lane(in, mode);
}

LANEWISE(extend_bits)
{
    uint32_t kept = low_bits(bit_count(in.b, mode)), sign = mode.flags & FLAG_U32 ? 0 : kept ^ kept >> 1;

    return (Out){ .low = ((in.a & kept) ^ sign) - sign };
}

LANEWISE(bit_mask)
{
    return (Out){ .low = (uint64_t) low_bits(bit_count(in.b, mode)) << bit_count(in.a, mode) % 64 };
}

LANEWISE(reverse_bits)
{
    uint32_t reversed = 0;

    for (unsigned i = 0; i < 32; i++)
        reversed |= (in.a >> i & 1) << (31 - i);
    return (Out){ .low = reversed };
}

LANEWISE(count_bits)
{
    return (Out){ .low = __builtin_popcount(in.a) };
}

/* The highest bit that differs from the sign, or with .SH its distance from the top; -1 if there is none. */
LANEWISE(find_leading)
{
    uint32_t bits = in.a & sign_bias(mode) ? ~in.a : in.a;

    if (bits == 0)
        return (Out){ .low = UINT32_MAX };
    return (Out){ .low = mode.flags & FLAG_SH ? __builtin_clz(bits) : 31 - __builtin_clz(bits), .p = 1 };
}

/* Four bytes, or two 16-bit numbers, of a times bytes of b. */
LANEWISE(dot_product)
{
    uint32_t sum = in.c;

    for (unsigned i = 0; i < dot_product_terms(mode); i++) {
        Out factors = dot_product_factors(in, i, mode);

        sum += factors.low * factors.high;
    }
    return (Out){ .low = sum };
}

static void
drop_input(Step *step, InputName name)
{
    step->inputs_used &= ~(1 << name);
}

static bool
has_predicate_results(const Step *step)
{
    return step->out[OUT_P] >= 0 || step->out[OUT_Q] >= 0;
}

static bool
without_predicate_results(G_GNUC_UNUSED Program *program, Step *step)
{
    return !has_predicate_results(step);
}

static bool
constant_operand(const Step *step, InputName name, uint32_t *number)
{
    const StepInput *input = &step->in[name];

    if (!(step->inputs_used & 1 << name) || !input->constant || input->constant->unknown ||
        input->transformed)
        return false;
    *number = input->constant->lanes[0];
    return true;
}

/* Most additions have no carry, and then the plain loop vectorises. */
static bool
prepare_add(G_GNUC_UNUSED Program *program, Step *step)
{
    static const Definition plain = {
        "IADD3", "", 3, add, .follow = follow_sum, .unknown_bits = unknown_after_sum
    };

    if (!has_predicate_results(step))
        step->arithmetic.definition = &plain;
    return true;
}

static bool
prepare_wide_product(Program *program, Step *step)
{
    static const Definition plain = { "IMAD.WIDE",
                                      "U32",
                                      3,
                                      multiply_add_wide_plain,
                                      .follow = follow_wide_product,
                                      .unknown_bits = unknown_after_wide_product };

    if (!program->is_plain && !has_predicate_results(step) && !(step->inputs_used & 1 << IN_P) &&
        !step->arithmetic.mode.negated)
        step->arithmetic.definition = &plain;
    return true;
}

/* A sign on an operand would belong to each element. Only VIMNMX on halves has predicates. */
static bool
prepare_elements(G_GNUC_UNUSED Program *program, Step *step)
{
    static const Definition with_predicates = { .compute = min_max_of_elements };

    if (has_predicate_results(step) &&
        word_is_among(step->instruction->mnemonic, "VIMNMX.U16x2 VIMNMX.S16x2"))
        step->arithmetic.definition = &with_predicates;
    return !step->arithmetic.mode.negated &&
           (!has_predicate_results(step) || step->arithmetic.definition == &with_predicates);
}

/* The count is the last value, and always a number. */
static bool
prepare_shift_add(G_GNUC_UNUSED Program *program, Step *step)
{
    static const Definition plain = {
        "LEA", "X", 3, shift_add_plain, .follow = follow_scaled_sum, .unknown_bits = unknown_after_scaled_sum
    };
    uint32_t count;

    if (step->arithmetic.mode.n_values == 0 ||
        !constant_operand(step, IN_A + step->arithmetic.mode.n_values - 1, &count))
        return false;
    step->arithmetic.mode.variant = count % 32;
    if (step->arithmetic.mode.flags & FLAG_HI)
        return !(step->arithmetic.mode.negated & 1 << IN_A);
    if (!has_predicate_results(step))
        step->arithmetic.definition = &plain;
    return true;
}

/* An operand that the table ignores may be unknown, so it is not read. */
static bool
prepare_logic(G_GNUC_UNUSED Program *program, Step *step)
{
    static const uint8_t rows_with[] = { 0xf0, 0xcc, 0xaa }, distance[] = { 4, 2, 1 };
    uint32_t table;

    if (!constant_operand(step, IN_D, &table))
        return false;
    step->arithmetic.mode.variant = table;
    for (unsigned i = 0; i < 3; i++)
        if ((table & rows_with[i]) >> distance[i] == (table & ~rows_with[i] & 0xff))
            drop_input(step, IN_A + i);
    return true;
}

static bool
prepare_predicate_logic(G_GNUC_UNUSED Program *program, Step *step)
{
    uint32_t table = 0;
    bool is_constant = constant_operand(step, IN_A, &table);

    step->arithmetic.mode.variant = table;
    return is_constant;
}

/* Compilers leave any register in an operand from which no byte is picked. */
static bool
prepare_permute(G_GNUC_UNUSED Program *program, Step *step)
{
    uint32_t selectors;

    if (!constant_operand(step, IN_B, &selectors))
        return true;
    if ((selectors & 0x4444) == 0)
        drop_input(step, IN_C);
    if ((selectors & 0x4444) == 0x4444)
        drop_input(step, IN_A);
    return true;
}

/* The lower word of a left shift does not depend on c, nor the upper word of a right shift on a. */
static bool
prepare_shift(G_GNUC_UNUSED Program *program, Step *step)
{
    bool left = instruction_has_modifier(step->instruction, "L"),
         high = step->arithmetic.mode.flags & FLAG_HI;

    if (left != high)
        drop_input(step, left ? IN_C : IN_A);
    return true;
}

static bool
prepare_dot_product(G_GNUC_UNUSED Program *program, Step *step)
{
    const char *mnemonic = step->instruction->mnemonic;
    bool second_signed = g_str_has_suffix(mnemonic, ".S8");
    bool first_signed = strstr(mnemonic, ".S8.") || strstr(mnemonic, ".S16.");

    step->arithmetic.mode.variant = first_signed | second_signed << 1;
    return true;
}

static bool
prepare_differences(G_GNUC_UNUSED Program *program, Step *step)
{
    step->arithmetic.mode.variant = instruction_has_modifier(step->instruction, "ACC");
    return !has_predicate_results(step);
}

/* The result's type comes first, and only a signed word is defined as the source. */
static bool
prepare_saturation(G_GNUC_UNUSED Program *program, Step *step)
{
    const char *type = strchr(step->instruction->mnemonic, '.') + 1;

    step->arithmetic.mode.variant = g_ascii_strtoull(type + 1, NULL, 10);
    step->arithmetic.mode.flags = type[0] == 'U' ? FLAG_U32 : 0;
    return g_str_has_suffix(type, ".S32.SAT") && step->arithmetic.mode.variant > 0 &&
           step->arithmetic.mode.variant < 32;
}

static bool
prepare_permutation_mode(G_GNUC_UNUSED Program *program, Step *step)
{
    for (size_t i = 0; i < G_N_ELEMENTS(permutations); i++)
        if (instruction_has_modifier(step->instruction, permutations[i].modifier))
            step->arithmetic.mode.variant = i;
    return true;
}

/* MOV may end with a mask of the lanes of each quad; only the full one is defined. */
static bool
prepare_move(G_GNUC_UNUSED Program *program, Step *step)
{
    uint32_t quad;

    if (step->arithmetic.mode.n_values == 2 && constant_operand(step, IN_B, &quad) && quad == 0xf) {
        step->arithmetic.mode.n_values = 1;
        drop_input(step, IN_B);
    }
    return !has_predicate_results(step);
}

#define SHIFTS "W U32 S32 U64 S64 HI"

const Definition integer_definitions[] = {
    { "MOV", "64 SPILL", 1, move, .prepare = prepare_move, .follow = follow_sum,
      .unknown_bits = unknown_after_moving_bits },
    { "LDC", "64", 1, move, .unknown_bits = unknown_after_moving_bits },
    { "LDCU", "64", 1, move, .unknown_bits = unknown_after_moving_bits },
    { "R2UR", "BROADCAST FILL", 1, move, .prepare = without_predicate_results, .follow = follow_sum,
      .unknown_bits = unknown_after_moving_bits },
    { "SEL", "64", 2, select_either, .follow = follow_selection, .unknown_bits = unknown_after_selection },
    { "FSEL", "", 2, select_either, .type = TYPE_REAL, .follow = follow_selection,
      .unknown_bits = unknown_after_selection },
    { "IADD3", "", 3, add_with_carries, .prepare = prepare_add, .follow = follow_sum,
      .unknown_bits = unknown_after_sum },
    { "IADD3.X", "", 3, add_with_carries, .follow = follow_sum, .unknown_bits = unknown_after_sum },
    { "IADD3.64", "", 3, add_wide, .prepare = without_predicate_results, .follow = follow_sum },
    { "IADD", "X", 2, add_with_carries, .follow = follow_sum, .unknown_bits = unknown_after_sum },
    { "IADD.64", "", 2, add_wide, .prepare = without_predicate_results, .follow = follow_sum },
    { "VIADD", "U32 S32", 2, add, .follow = follow_sum, .unknown_bits = unknown_after_sum },
    { "VIADD", "16x2 U16x2 S16x2 U8x4", 2, add_elements, .prepare = without_predicate_results,
      .unknown_bits = unknown_after_halves },
    { "IMAD", "U32 MOV SHL IADD X", 3, multiply_add, .prepare = without_predicate_results,
      .follow = follow_product, .unknown_bits = unknown_after_product },
    { "IMUL", "U32", 2, multiply_add, .follow = follow_product, .unknown_bits = unknown_after_product },
    { "IMAD.WIDE", "U32 X", 3, multiply_add_wide, .prepare = prepare_wide_product,
      .follow = follow_wide_product, .unknown_bits = unknown_after_wide_product },
    { "IMAD.HI", "U32 X", 3, multiply_add_high },
    { "LEA", "X", 3, shift_add, .prepare = prepare_shift_add, .follow = follow_scaled_sum,
      .unknown_bits = unknown_after_scaled_sum },
    { "LEA.HI", "X", 4, shift_add_high, .prepare = prepare_shift_add, .follow = follow_scaled_sum_high,
      .unknown_bits = unknown_after_scaled_sum_high },
    { "LEA.HI.SX32", "X", 3, shift_add_high, .prepare = prepare_shift_add, .follow = follow_scaled_sum_high,
      .unknown_bits = unknown_after_scaled_sum_high },
    { "LOP3.LUT", "", 4, logic, .prepare = prepare_logic, .follow = follow_logic,
      .unknown_bits = unknown_after_logic },
    { "PLOP3.LUT", "", 2, predicate_logic, .prepare = prepare_predicate_logic,
      .unknown_bits = unknown_after_predicate_logic },
    { "SHF.L", SHIFTS, 3, shift_left, .prepare = prepare_shift, .follow = follow_shift_left,
      .unknown_bits = unknown_after_moving_bits },
    { "SHF.R", SHIFTS, 3, shift_right, .prepare = prepare_shift, .follow = follow_shift_right,
      .unknown_bits = unknown_after_moving_bits },
    { "ISETP", COMPARISONS "U32 S32", 2, compare, .follow = follow_comparison,
      .unknown_bits = unknown_after_comparison },
    { "ISETP.EX", COMPARISONS "U32 S32", 2, compare_extended, .follow = follow_comparison,
      .unknown_bits = unknown_after_whole_comparison },
    { "ISETP", COMPARISONS "U64 S64", 2, compare_wide, .follow = follow_comparison,
      .unknown_bits = unknown_after_whole_comparison },
    { "IMNMX", "U32 S32", 2, min_max, .prepare = without_predicate_results, .follow = follow_extreme },
    { "IMNMX", "U64 S64", 2, min_max_wide, .prepare = without_predicate_results },
    { "VIMNMX", "U32 S32", 2, min_max, .prepare = without_predicate_results, .follow = follow_extreme },
    { "VIMNMX.RELU", "S32", 2, min_max, .prepare = without_predicate_results },
    { "VIMNMX", "U16x2 S16x2 U8x4 RELU", 2, min_max_of_elements, .prepare = prepare_elements,
      .unknown_bits = unknown_after_halves },
    { "VIMNMX3", "U32 S32 RELU", 3, min_max_of_three, .prepare = without_predicate_results },
    { "VIADDMNMX", "U32 S32 RELU", 3, add_min_max, .prepare = without_predicate_results },
    { "VIMNMX3", "U16x2 S16x2 RELU", 3, min_max_of_three_halves, .prepare = prepare_elements },
    { "VIADDMNMX", "U16x2 S16x2 RELU", 3, add_min_max_of_halves, .prepare = prepare_elements },
    { "VIADD.S32.ISAT", "", 2, add_and_saturate, .prepare = prepare_elements },
    { "IABS", "", 1, absolute },
    { "VABSDIFF", "U32", 3, absolute_difference, .prepare = without_predicate_results },
    { "VABSDIFF4.U8", "ACC", 3, absolute_differences, .prepare = prepare_differences },
    { "I2I.S32.SAT", "U8 S8 U16 S16", 1, saturate, .prepare = prepare_saturation },
    { "I2IP.S32.SAT", "U2 S2 U4 S4 U8 S8 U16 S16", 3, saturate_and_pack, .prepare = prepare_saturation },
    { "PRMT", "", 3, permute, .prepare = prepare_permute, .unknown_bits = unknown_after_permutation },
    { "PRMT", "F4E B4E RC8 ECL ECR RC16", 3, permute_by_mode, .prepare = prepare_permutation_mode },
    { "SGXT", "W U32", 2, extend_bits, .unknown_bits = unknown_after_moving_bits },
    { "BMSK", "W", 2, bit_mask },
    { "BREV", "", 1, reverse_bits, .unknown_bits = unknown_after_moving_bits },
    { "POPC", "", 1, count_bits },
    { "FLO", "U32 SH", 1, find_leading },
    { "IDP", "4A 2A LO HI U8 S8 U16 S16", 3, dot_product, .prepare = prepare_dot_product,
      .unknown_bits = unknown_after_dot_product },
    { NULL },
};
