/* Floating-point instructions. They run only where a real number reaches an address or a branch, as in
 * integer division. The rounding mode is already set. Checked like those of integer.c. */
#include "sass/run/real.h"

LANEWISE(float_add)
{
    return float_result(as_float(in.a, mode) + as_float(in.b, mode), mode);
}

LANEWISE(float_multiply)
{
    return float_result(as_float(in.a, mode) * as_float(in.b, mode), mode);
}

/* The variant is 3 plus the power of two by which a is scaled first. */
LANEWISE(float_scale_and_multiply)
{
    return float_result((float) (ldexp(as_float(in.a, mode), mode.variant - 3) * as_float(in.b, mode)), mode);
}

LANEWISE(float_multiply_add)
{
    return float_result(fmaf(as_float(in.a, mode), as_float(in.b, mode), as_float(in.c, mode)), mode);
}

/* Flipping the bits below a minus sign orders floats as signed integers, with -0 below +0. A NaN loses to a
 * number, or with .NAN wins. */
LANEWISE(float_min_max)
{
    uint32_t a = flush_float(in.a, mode), b = flush_float(in.b, mode), a_is_nan = is_nan_float(a),
             b_is_nan = is_nan_float(b);
    uint32_t a_is_less = (int32_t) (a ^ -(a >> 31) >> 1) < (int32_t) (b ^ -(b >> 31) >> 1);
    uint32_t gives_nan =
        select_word((mode.relation & RELATION_UNORDERED) != 0, a_is_nan | b_is_nan, a_is_nan & b_is_nan);

    return (Out){ .low = select_word(
                      gives_nan, CANONICAL_NAN,
                      select_word(select_word(a_is_nan | b_is_nan, b_is_nan, a_is_less ^ in.p ^ 1), a, b)) };
}

LANEWISE(float_min_max_of_three)
{
    In rest = { .a = float_min_max_lane(in, mode).low, .b = in.c, .p = in.p };

    return float_min_max_lane(rest, mode);
}

/* With .XORSIGN it compares sizes, and gives a number the product of the signs. */
LANEWISE(float_min_max_with_signs)
{
    uint32_t size =
        float_min_max_lane((In){ .a = in.a & ~SIGN_BIT, .b = in.b & ~SIGN_BIT, .p = in.p }, mode).low;

    return (Out){ .low = size | (size == CANONICAL_NAN ? 0 : (in.a ^ in.b) & SIGN_BIT) };
}

/* Defines `Compute name`, which applies another to both floats of a pair of registers. */
#define PAIRWISE(name, single)                                                                               \
    LANEWISE(name)                                                                                           \
    {                                                                                                        \
        return (Out){ .low = single##_lane(in, mode).low,                                                    \
                      .high =                                                                                \
                          single##_lane((In){ .a = in.a_high, .b = in.b_high, .c = in.c_high }, mode).low }; \
    }

PAIRWISE(pair_add, float_add)
PAIRWISE(pair_multiply, float_multiply)
PAIRWISE(pair_multiply_add, float_multiply_add)

LANEWISE(float_compare)
{
    return compared(real_relation_holds(as_float(in.a, mode), as_float(in.b, mode), mode), in.p, mode);
}

LANEWISE(float_compare_to_number)
{
    uint32_t holds =
        compared(real_relation_holds(as_float(in.a, mode), as_float(in.b, mode), mode), in.p, mode).p;

    return (Out){ .low = holds ? (mode.flags & FLAG_BF ? FLOAT_ONE : UINT32_MAX) : 0 };
}

/* FCHK sends a division to its slow path, which is right for all operands. This definition errs towards it.
 */
LANEWISE(check_division)
{
    int a = in.a >> 23 & 0xff, b = in.b >> 23 & 0xff;

    return (Out){ .p = a < 127 - 60 || a > 127 + 60 || b < 127 - 60 || b > 127 + 60 };
}

LANEWISE(integer_to_real)
{
    long double number = integer_operand(in, mode);

    return mode.flags & FLAG_F64 ? double_result((double) number) : float_result((float) number, mode);
}

LANEWISE(real_to_integer)
{
    return integer_result(source_real(in, mode), mode);
}

/* Two bytes go in below the lower half of c. */
LANEWISE(floats_to_integer_bytes)
{
    return (Out){ .low = in.c << 16 | (integer_result(as_float(in.a, mode), mode).low & 0xff) << 8 |
                         (integer_result(as_float(in.b, mode), mode).low & 0xff) };
}

LANEWISE(round_to_whole)
{
    double whole = nearbyint(source_real(in, mode));

    return mode.flags & FLAG_F64 ? double_result(whole) : float_result((float) whole, mode);
}

/* Between float and double; the variant is set if the source is the double. */
LANEWISE(change_precision)
{
    return mode.variant ? float_result((float) as_double(in.a_high, in.a), mode)
                        : double_result(as_float(in.a, mode));
}

LANEWISE(double_add)
{
    return double_result(as_double(in.a_high, in.a) + as_double(in.b_high, in.b));
}

LANEWISE(double_multiply)
{
    return double_result(as_double(in.a_high, in.a) * as_double(in.b_high, in.b));
}

LANEWISE(double_multiply_add)
{
    return double_result(
        fma(as_double(in.a_high, in.a), as_double(in.b_high, in.b), as_double(in.c_high, in.c)));
}

LANEWISE(double_compare)
{
    return compared(real_relation_holds(as_double(in.a_high, in.a), as_double(in.b_high, in.b), mode), in.p,
                    mode);
}

/* Whether to pick a, and whether both are NaN. The variant is set for .MIN. */
LANEWISE(double_pick)
{
    double a = as_double(in.a_high, in.a), b = as_double(in.b_high, in.b);

    return (Out){
        .p = compared(first_is_extreme(a, b, mode.variant), in.p, mode).p,
        .q = compared(isnan(a) && isnan(b), in.p, mode).p,
    };
}

static bool
prepare_scale(G_GNUC_UNUSED Program *program, Step *step)
{
    static const char *const scales[] = { "D8", "D4", "D2", NULL, "M2", "M4", "M8" };

    for (size_t i = 0; i < G_N_ELEMENTS(scales); i++)
        if (scales[i] && instruction_has_modifier(step->instruction, scales[i]))
            step->arithmetic.mode.variant = i;
    return true;
}

static bool
prepare_precision(G_GNUC_UNUSED Program *program, Step *step)
{
    step->arithmetic.mode.variant = g_str_has_suffix(step->instruction->mnemonic, ".F64") ||
                                    strstr(step->instruction->mnemonic, ".F32.F64");
    return true;
}

bool
prepare_kept_signs(Program *program, Step *step)
{
    Operand operands[MAX_OPERANDS];
    Instruction without_bars = *step->instruction;
    Step plain = { .instruction = &without_bars, .index = step->index };

    without_bars.operands =
        memcpy(operands, without_bars.operands, without_bars.n_operands * sizeof *operands);
    for (unsigned i = 0; i < without_bars.n_operands; i++)
        operands[i].absolute = false;

    bool is_decoded =
        decode_operands(program, &plain, step->arithmetic.definition->type, &step->arithmetic.mode);

    memcpy(step->in, plain.in, sizeof step->in);
    return is_decoded;
}

static bool
prepare_pick(G_GNUC_UNUSED Program *program, Step *step)
{
    step->arithmetic.mode.variant = instruction_has_modifier(step->instruction, "MIN");
    return true;
}

const Definition real_definitions[] = {
    { "FADD", ROUNDINGS "FTZ SAT", 2, float_add, .type = TYPE_REAL },
    { "FMUL", ROUNDINGS "FTZ SAT", 2, float_multiply, .type = TYPE_REAL },
    { "FMUL", ROUNDINGS "FTZ SAT D8 D4 D2 M2 M4 M8", 2, float_scale_and_multiply, .type = TYPE_REAL,
      .prepare = prepare_scale },
    { "FFMA", ROUNDINGS "FTZ SAT", 3, float_multiply_add, .type = TYPE_REAL },
    { "FMNMX", "FTZ NAN", 2, float_min_max, .type = TYPE_REAL },
    { "FMNMX.XORSIGN", "FTZ NAN", 2, float_min_max_with_signs, .type = TYPE_REAL,
      .prepare = prepare_kept_signs },
    { "FADD2", ROUNDINGS "FTZ", 2, pair_add, .type = TYPE_FLOAT_PAIR },
    { "FMUL2", ROUNDINGS "FTZ", 2, pair_multiply, .type = TYPE_FLOAT_PAIR },
    { "FFMA2", ROUNDINGS "FTZ", 3, pair_multiply_add, .type = TYPE_FLOAT_PAIR },
    { "F2IP.F32.NTZ", "TRUNC U8 S8", 3, floats_to_integer_bytes, .type = TYPE_REAL },
    { "FMNMX3", "FTZ NAN", 3, float_min_max_of_three, .type = TYPE_REAL },
    { "FSETP", REAL_COMPARISONS "FTZ", 2, float_compare, .type = TYPE_REAL,
      .unknown_bits = unknown_after_whole_comparison },
    { "FSET", REAL_COMPARISONS "FTZ BF", 2, float_compare_to_number, .type = TYPE_REAL },
    { "FCHK", "", 2, check_division, .type = TYPE_REAL },
    { "I2F", ROUNDINGS INTEGER_TYPES "F64", 1, integer_to_real,
      .unknown_bits = unknown_after_converting_integer },
    { "I2FP.F32", ROUNDINGS "U32 S32", 1, integer_to_real, .unknown_bits = unknown_after_converting_integer },
    { "F2I", WHOLE_ROUNDINGS INTEGER_TYPES "F64 FTZ NTZ", 1, real_to_integer, .type = TYPE_REAL },
    { "FRND", WHOLE_ROUNDINGS "F64 FTZ", 1, round_to_whole, .type = TYPE_REAL },
    { "F2F.F32.F64", ROUNDINGS "FTZ", 1, change_precision, .type = TYPE_REAL, .prepare = prepare_precision },
    { "DADD", ROUNDINGS, 2, double_add, .type = TYPE_REAL },
    { "DMUL", ROUNDINGS, 2, double_multiply, .type = TYPE_REAL },
    { "DFMA", ROUNDINGS, 3, double_multiply_add, .type = TYPE_REAL },
    { "DSETP", REAL_COMPARISONS, 2, double_compare, .type = TYPE_REAL,
      .unknown_bits = unknown_after_whole_comparison },
    { "DSETP", "MIN MAX AND OR XOR", 2, double_pick, .type = TYPE_REAL, .prepare = prepare_pick },
    { NULL },
};
