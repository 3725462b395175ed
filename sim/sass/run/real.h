/* What the definitions of floating-point instructions share. */
#pragma once

#include "model/narrow_reals.h"
#include "sass/run/definition.h"

#include <float.h>
#include <math.h>

#define ROUNDINGS "RN RZ RM RP "
#define WHOLE_ROUNDINGS "TRUNC FLOOR CEIL "
#define INTEGER_TYPES "U8 S8 U16 S16 U32 S32 U64 S64 "
#define REAL_COMPARISONS COMPARISONS "LTU EQU LEU GTU NEU GEU NUM NAN "

enum {
    FLOAT_ONE = 0x3f800000,
    FLOAT_INFINITY = 0x7f800000,
    CANONICAL_NAN = 0x7fffffff,
};

/* With .FTZ, only the sign of a subnormal number is kept. */
static inline uint32_t
flush_float(uint32_t bits, Mode mode)
{
    return bits & select_word(((~mode.flags & FLAG_FTZ) | (bits & FLOAT_INFINITY)) == 0, SIGN_BIT, ALL_BITS);
}

static inline float
as_float(uint32_t bits, Mode mode)
{
    float x;

    bits = flush_float(bits, mode);
    memcpy(&x, &bits, sizeof x);
    return x;
}

static inline uint32_t
is_nan_float(uint32_t bits)
{
    return (bits & ~SIGN_BIT) > FLOAT_INFINITY;
}

/* Positive floats are in the order of their bits. */
static inline Out
float_result(float x, Mode mode)
{
    uint32_t bits;

    memcpy(&bits, &x, sizeof bits);
    bits = select_word((mode.flags & FLAG_SAT) != 0,
                       select_word(bits > FLOAT_INFINITY, 0, MIN(bits, FLOAT_ONE)), bits);
    return (Out){ .low = select_word(is_nan_float(bits), CANONICAL_NAN, flush_float(bits, mode)) };
}

static inline double
as_double(uint32_t high, uint32_t low)
{
    return (DoubleBits){ pair(high, low) }.real;
}

static inline Out
double_result(double x)
{
    return wide_result((DoubleBits){ .real = x }.bits);
}

static inline uint32_t
real_relation_holds(double a, double b, Mode mode)
{
    unsigned relation = a < b    ? RELATION_LESS
                        : a == b ? RELATION_EQUAL
                        : a > b  ? RELATION_GREATER
                                 : RELATION_UNORDERED;

    return (relation & mode.relation) != 0;
}

/* A NaN loses to a number, and -0 is below +0. */
static inline bool
first_is_extreme(double a, double b, bool least)
{
    if (isnan(a) || isnan(b))
        return !isnan(a);
    return (a < b || (a == b && signbit(a))) == least;
}

/* With .NAN, a NaN wins. */
static inline double
real_extreme(double a, double b, bool least, Mode mode)
{
    return mode.relation & RELATION_UNORDERED && isunordered(a, b) ? NAN
           : first_is_extreme(a, b, least)                         ? a
                                                                   : b;
}

/* A long double has room for 64 bits. */
static inline long double
integer_operand(In in, Mode mode)
{
    unsigned unused_bits = 64 - integer_bits(mode);
    uint64_t bits = pair(in.a_high, in.a) << unused_bits;

    return mode.flags & FLAG_UNSIGNED ? (long double) (bits >> unused_bits)
                                      : (long double) ((int64_t) bits >> unused_bits);
}

static inline double
source_real(In in, Mode mode)
{
    return mode.flags & FLAG_F64 ? as_double(in.a_high, in.a) : as_float(in.a, mode);
}

/* It saturates. A NaN gives 0, or where either side has 64 bits just the top bit. */
static inline Out
integer_result(double real, Mode mode)
{
    unsigned n_bits = integer_bits(mode);
    bool is_signed = !(mode.flags & FLAG_UNSIGNED);
    double x = nearbyint(real), limit = ldexp(1, (int) n_bits - is_signed);
    uint64_t greatest = UINT64_MAX >> (64 - n_bits + is_signed);

    if (isnan(x))
        return wide_result(n_bits == 64 || mode.flags & FLAG_F64 ? UINT64_C(1) << (n_bits - 1) : 0);
    if (x >= limit)
        return wide_result(greatest);
    if (x < 0)
        return wide_result(!is_signed ? 0 : x < -limit ? ~greatest : (uint64_t) (int64_t) x);
    return wide_result((uint64_t) x);
}

/* For .XORSIGN, which needs the signs that the bars of its operands take away. */
bool prepare_kept_signs(Program *program, Step *step);
