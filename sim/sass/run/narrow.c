/* Instructions on half, bfloat16, tf32 and 8-bit reals. Most work on both halves of a register. */
#include "model/narrow_reals.h"
#include "model/tensor_map.h"
#include "sass/run/real.h"

#define INFINITY_BITS (UINT64_C(0x7ff) << 52)

static inline NarrowFormat
format_of(Mode mode)
{
    return select_word((mode.flags & FLAG_BF16) != 0, REAL_BFLOAT, REAL_HALF);
}

static inline NarrowFormat
byte_format_of(Mode mode)
{
    return mode.flags & FLAG_E4M3 ? REAL_E4M3 : REAL_E5M2;
}

/* Only halves have .FTZ. */
NARROW_INLINE uint32_t
flush_half(uint32_t bits, Mode mode)
{
    return bits & select_word(((~mode.flags & FLAG_FTZ) | (bits & 0x7c00)) == 0, 0x8000, UINT32_MAX);
}

NARROW_INLINE double
half_of(uint32_t word, unsigned half, Mode mode)
{
    return narrow_to_double(format_of(mode), flush_half(word >> 16 * half, mode));
}

/* Positive numbers are in the order of their bits, and a NaN has the greatest. */
NARROW_INLINE uint32_t
rounded(NarrowFormat format, double x, Mode mode)
{
    uint32_t bits = narrow_rounded(format, x, mode.rounding, mode.flags & FLAG_SATFINITE),
             not_a_number = narrow_sign_bit(format) - 1;
    uint32_t clamps = (mode.flags & FLAG_SAT) != 0,
             one = (not_a_number >> 1) >> narrow_formats[format].fraction_bits
                                              << narrow_formats[format].fraction_bits;
    uint32_t least_as_zero =
        select_word((mode.flags & (FLAG_SAT | FLAG_RELU)) != 0, not_a_number + 1 - clamps, UINT32_MAX);

    return select_word(bits >= least_as_zero, 0,
                       MIN(flush_half(bits, mode), select_word(clamps, one, UINT32_MAX)));
}

/* Defines `Compute name`, whose body for one half of a, b and c follows. */
#define HALFWISE(name)                                                                                       \
    NARROW_INLINE uint32_t name##_half(double a, double b, double c, uint32_t p, Mode mode);                 \
    LANEWISE(name)                                                                                           \
    {                                                                                                        \
        Out out = { 0 };                                                                                     \
                                                                                                             \
        _Pragma("GCC unroll 2") for (unsigned i = 0; i < 2; i++) out.low |=                                  \
            name##_half(half_of(in.a, i, mode), half_of(in.b, i, mode), half_of(in.c, i, mode), in.p, mode)  \
            << 16 * i;                                                                                       \
        return out;                                                                                          \
    }                                                                                                        \
    NARROW_INLINE uint32_t name##_half(double a, G_GNUC_UNUSED double b, G_GNUC_UNUSED double c,             \
                                       G_GNUC_UNUSED uint32_t p, Mode mode)

/* A term too small for a double still breaks a tie in the narrow format, so it moves the sum by a step. */
NARROW_INLINE double
sum_for_rounding(double a, double b)
{
    double sum = a + b, of_b = sum - a, lost = (a - (sum - of_b)) + (b - of_b);
    uint64_t bits = (DoubleBits){ .real = sum }.bits, size = (DoubleBits){ .real = lost }.bits << 1 >> 1;
    uint64_t is_inexact = (-size & (size - INFINITY_BITS)) >> 63; /* it is neither 0 nor NaN */

    /* Of the two doubles beside the true sum, it takes the odd one. */
    return (DoubleBits){ (bits - (is_inexact & (bits ^ (DoubleBits){ .real = lost }.bits) >> 63)) |
                         is_inexact }
        .real;
}

/* Compilers also load constants with it, as -0 * 0 + c. */
HALFWISE(multiply_add)
{
    return rounded(format_of(mode), sum_for_rounding(a * b, c), mode);
}

HALFWISE(add)
{
    return rounded(format_of(mode), sum_for_rounding(a, b), mode);
}

HALFWISE(multiply)
{
    return rounded(format_of(mode), a * b, mode);
}

HALFWISE(min_max)
{
    return narrow_from_double(format_of(mode), real_extreme(a, b, p, mode));
}

/* With .OOB, the NaN that TMA fills in gives 0. */
LANEWISE(multiply_add_in_bounds)
{
    uint32_t sums = multiply_add_lane(in, mode).low;

    for (unsigned shift = 0; shift < 32; shift += 16)
        if ((in.a >> shift & 0x7fff) == TENSOR_FILL_NAN || (in.b >> shift & 0x7fff) == TENSOR_FILL_NAN)
            sums &= ~(0xffffU << shift);
    return (Out){ .low = sums };
}

LANEWISE(min_max_with_signs)
{
    const uint32_t signs = 0x80008000;
    uint32_t sizes = min_max_lane((In){ .a = in.a & ~signs, .b = in.b & ~signs, .p = in.p }, mode).low;
    uint32_t not_numbers = (sizes + 0x00010001) & signs;

    return (Out){ .low = sizes | ((in.a ^ in.b) & signs & ~not_numbers) };
}

HALFWISE(compare_to_number)
{
    uint32_t if_true = mode.flags & FLAG_BF ? narrow_from_double(format_of(mode), 1) : 0xffff;

    return compared(real_relation_holds(a, b, mode), p, mode).p ? if_true : 0;
}

/* The second result is that of the upper halves. */
LANEWISE(compare)
{
    uint32_t holds[2];

    for (unsigned i = 0; i < 2; i++)
        holds[i] = real_relation_holds(half_of(in.a, i, mode), half_of(in.b, i, mode), mode);
    return (Out){ .p = compared(holds[0], in.p, mode).p, .q = compared(holds[1], in.p, mode).p };
}

LANEWISE(add_to_float)
{
    return float_result((float) (half_of(in.a, 0, mode) + half_of(in.b, 0, mode)), mode);
}

LANEWISE(round_to_whole)
{
    return (Out){ .low = rounded(format_of(mode), nearbyint(half_of(in.a, 0, mode)), mode) };
}

LANEWISE(to_integer)
{
    return integer_result(half_of(in.a, 0, mode), mode);
}

LANEWISE(from_integer)
{
    long double number = integer_operand(in, mode);
    double nearly = (double) number;

    return (Out){
        .low = rounded(format_of(mode),
                       number == nearly ? nearly : sum_for_rounding(nearly, (double) (number - nearly)), mode)
    };
}

LANEWISE(from_float)
{
    return (Out){ .low = rounded(format_of(mode), as_float(in.a, (Mode){ 0 }), mode) };
}

/* The variant is the source's format. */
LANEWISE(between_halves)
{
    return (Out){ .low = rounded(mode.variant == REAL_HALF ? REAL_BFLOAT : REAL_HALF,
                                 narrow_to_double(mode.variant, in.a), mode) };
}

LANEWISE(to_double)
{
    return double_result(half_of(in.a, 0, mode));
}

/* A double's NaN keeps its sign and the top of its payload, and becomes quiet. */
LANEWISE(from_double)
{
    uint32_t payload = mode.flags & FLAG_BF16 ? in.a_high >> 13 & 0x3f : in.a_high >> 10 & 0x1ff;

    if (isnan(as_double(in.a_high, in.a)))
        return (Out){ .low =
                          (in.a_high >> 16 & 0x8000) | (mode.flags & FLAG_BF16 ? 0x7fc0 : 0x7e00) | payload };
    return (Out){ .low = rounded(format_of(mode), as_double(in.a_high, in.a), mode) };
}

LANEWISE(pack_floats)
{
    return (Out){ .low = rounded(format_of(mode), as_float(in.a, (Mode){ 0 }), mode) << 16 |
                         rounded(format_of(mode), as_float(in.b, (Mode){ 0 }), mode) };
}

LANEWISE(float_to_tf32)
{
    return (Out){ .low = rounded(REAL_TF32, as_float(in.a, (Mode){ 0 }), mode) << TF32_UNUSED_BITS };
}

/* Two bytes go in below the lower half of `rest`. */
static inline Out
pack_bytes(double upper, double lower, uint32_t rest, Mode mode)
{
    return (Out){ .low = rest << 16 | rounded(byte_format_of(mode), upper, mode) << 8 |
                         rounded(byte_format_of(mode), lower, mode) };
}

LANEWISE(floats_to_bytes)
{
    return pack_bytes(as_float(in.a, (Mode){ 0 }), as_float(in.b, (Mode){ 0 }), in.c, mode);
}

LANEWISE(halves_to_bytes)
{
    return pack_bytes(half_of(in.a, 1, mode), half_of(in.a, 0, mode), in.b, mode);
}

LANEWISE(bytes_to_halves)
{
    Out out = { 0 };

    for (unsigned i = 0; i < 2; i++)
        out.low |= rounded(REAL_HALF, narrow_to_double(byte_format_of(mode), in.a >> 8 * i), mode) << 16 * i;
    return out;
}

/* F2F names the result's format first, and rows match in any order. */
static bool
prepare_conversion(Program *program, Step *step)
{
    static const struct {
        const char *formats;
        Definition definition;
    } forms[] = {
        { "16.F32", { .compute = from_float } },     { "16.F64", { .compute = from_double } },
        { "16.F16", { .compute = between_halves } }, { "16.BF16", { .compute = between_halves } },
        { "F2F.F64.", { .compute = to_double } },
    };
    const Instruction *instruction = step->instruction;
    bool has_narrow_source =
        !strstr(instruction->mnemonic, "16.F32") && !strstr(instruction->mnemonic, "16.F64");

    step->arithmetic.mode.variant = strstr(instruction->mnemonic, "16.BF16") ? REAL_BFLOAT : REAL_HALF;
    if (has_narrow_source && !decode_operands(program, step, TYPE_HALVES, &step->arithmetic.mode))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        if (strstr(instruction->mnemonic, forms[i].formats)) {
            step->arithmetic.definition = &forms[i].definition;
            return true;
        }
    }
    return false;
}

/* Only zeros have been seen in the operand that fills the other half. */
static bool
prepare_merge(G_GNUC_UNUSED Program *program, Step *step)
{
    return step->in[IN_B].constant && !step->in[IN_B].constant->unknown &&
           step->in[IN_B].constant->lanes[0] == 0;
}

#define HALVES .type = TYPE_HALVES, .unknown_bits = unknown_after_halves

const Definition narrow_definitions[] = {
    { "HFMA2", "MMA BF16_V2 SAT RELU FTZ", 3, multiply_add, HALVES },
    { "HFMA2.OOB", "MMA BF16_V2 RELU", 3, multiply_add_in_bounds, HALVES },
    { "HADD2", "BF16_V2 SAT FTZ", 2, add, HALVES },
    { "HMUL2", "BF16_V2 SAT FTZ", 2, multiply, HALVES },
    { "HMNMX2", "BF16_V2 NAN FTZ", 2, min_max, HALVES },
    { "HMNMX2.XORSIGN", "BF16_V2 NAN FTZ", 2, min_max_with_signs, HALVES, .prepare = prepare_kept_signs },
    { "HSET2", REAL_COMPARISONS "BF16_V2 BF FTZ", 2, compare_to_number, HALVES },
    { "HSETP2", REAL_COMPARISONS "BF16_V2 FTZ", 2, compare, .type = TYPE_HALVES,
      .unknown_bits = unknown_after_comparing_halves },
    { "HADD2.F32", "", 2, add_to_float, .type = TYPE_HALVES, .unknown_bits = unknown_after_widening_halves },
    { "FRND", WHOLE_ROUNDINGS "F16 BF16", 1, round_to_whole, .type = TYPE_HALVES },
    { "F2I", WHOLE_ROUNDINGS INTEGER_TYPES "F16 BF16 NTZ", 1, to_integer, .type = TYPE_HALVES,
      .unknown_bits = unknown_after_widening_halves },
    { "I2F", ROUNDINGS INTEGER_TYPES "F16 BF16", 1, from_integer,
      .unknown_bits = unknown_after_converting_integer },
    { "F2F", ROUNDINGS "F16 BF16 F32 F64", 1, from_float, .type = TYPE_REAL, .prepare = prepare_conversion },
    { "F2FP.PACK_AB", "F16 BF16 F32 RZ RELU SATFINITE", 2, pack_floats, .type = TYPE_REAL,
      .unknown_bits = unknown_after_packing_halves },
    { "F2FP.MERGE_C", "F16 BF16 F32 RZ RELU SATFINITE", 2, from_float, .type = TYPE_REAL,
      .prepare = prepare_merge },
    { "F2FP.TF32.F32.PACK_B", "RZ RELU SATFINITE", 1, float_to_tf32, .type = TYPE_REAL },
    { "F2FP.SATFINITE.F32.PACK_AB_MERGE_C", "E4M3 E5M2 RELU", 3, floats_to_bytes, .type = TYPE_REAL },
    { "F2FP.SATFINITE.F16.UNPACK_B_MERGE_C", "E4M3 E5M2 RELU", 2, halves_to_bytes, .type = TYPE_HALVES },
    { "F2FP.F16.UNPACK_B", "E4M3 E5M2 RELU", 1, bytes_to_halves },
    { NULL },
};
