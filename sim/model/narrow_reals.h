/* The floating-point formats that C lacks. The conversions have no calls, so that loops over lanes vectorise.
 * Documented: PTX ISA, "Alternate Floating-Point Data Formats" and cvt.
 * Measured: H100, the conversions of tests/sass/gpu/opcodes.cu. */
#pragma once

#include <fenv.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    REAL_HALF,
    REAL_BFLOAT,
    REAL_TF32, /* its 19 bits, which a register holds at the top */
    REAL_E4M3,
    REAL_E5M2,
    REAL_FLOAT, /* only for its sizes */
} NarrowFormat;

enum {
    TF32_UNUSED_BITS = 13,
};

typedef struct {
    int fraction_bits, exponent_bits;
    uint32_t largest; /* the bits of the largest finite number */
} FormatFacts;

static const FormatFacts narrow_formats[] = {
    [REAL_HALF] = { .fraction_bits = 10, .exponent_bits = 5, .largest = 0x7bff },
    [REAL_BFLOAT] = { .fraction_bits = 7, .exponent_bits = 8, .largest = 0x7f7f },
    [REAL_TF32] = { .fraction_bits = 10, .exponent_bits = 8, .largest = 0x3fbff },
    [REAL_E4M3] = { .fraction_bits = 3, .exponent_bits = 4, .largest = 0x7e },
    [REAL_E5M2] = { .fraction_bits = 2, .exponent_bits = 5, .largest = 0x7b },
    [REAL_FLOAT] = { .fraction_bits = 23, .exponent_bits = 8, .largest = 0x7f7fffff },
};

typedef union {
    uint64_t bits;
    double real;
} DoubleBits;

#define NARROW_INLINE static inline __attribute__((always_inline))

/* `condition ? a : b`, for a condition of 0 or 1. The compiler would turn some of those into branches. */
NARROW_INLINE uint32_t
select_word(uint32_t condition, uint32_t a, uint32_t b)
{
    return b ^ ((a ^ b) & -condition);
}

NARROW_INLINE uint32_t
narrow_sign_bit(NarrowFormat format)
{
    return 1U << (narrow_formats[format].fraction_bits + narrow_formats[format].exponent_bits);
}

/* That of the subnormal numbers and of the smallest normal ones. */
NARROW_INLINE int
narrow_least_exponent(NarrowFormat format)
{
    return 2 - (1 << (narrow_formats[format].exponent_bits - 1));
}

/* Given its upper word. */
NARROW_INLINE double
double_from_high(uint32_t high)
{
    return (DoubleBits){ (uint64_t) high << 32 }.real;
}

NARROW_INLINE uint32_t
high_of_power(int exponent)
{
    return (uint32_t) (exponent + 1023) << 20;
}

/* Reads the low bits. */
NARROW_INLINE double
narrow_to_double(NarrowFormat format, uint32_t bits)
{
    FormatFacts facts = narrow_formats[format];
    uint32_t size_bits = bits & (narrow_sign_bit(format) - 1), field = size_bits >> facts.fraction_bits;
    uint32_t steps = field - (field > 0); /* above the least exponent */
    uint32_t unit = high_of_power(narrow_least_exponent(format) + (int) steps - facts.fraction_bits);
    uint32_t special =
        select_word((size_bits == facts.largest + 1) & (format != REAL_E4M3), 0x7ff00000, 0x7ff80000);
    uint32_t sign = bits >> (facts.fraction_bits + facts.exponent_bits) << 31;

    return (int32_t) (size_bits - (steps << facts.fraction_bits)) *
           double_from_high(select_word(size_bits > facts.largest, special, unit) | sign);
}

/* `rounding` is the mode that fesetround() has set. A NaN has all bits but the sign set. If it saturates, as
 * E4M3 always does, the largest finite number takes the place of infinity. */
NARROW_INLINE uint32_t
narrow_rounded(NarrowFormat format, double x, int rounding, bool saturates)
{
    FormatFacts facts = narrow_formats[format];
    uint32_t high = (DoubleBits){ .real = x }.bits >> 32, low = (DoubleBits){ .real = x }.bits,
             sign = high & 1U << 31;
    int least = narrow_least_exponent(format), exponent = (int) (high >> 20 & 0x7ff) - 1023;
    int kept = MIN(MAX(exponent, least), 2 - least);
    /* In this sum the last place is the format's, so it does the rounding. A fraction that rounds up to the
     * next power of two carries into the exponent by itself. */
    double sum = x + double_from_high(sign | high_of_power(kept - facts.fraction_bits + 52));
    uint32_t bits =
        ((uint32_t) (kept - least) << facts.fraction_bits) + (uint32_t) (DoubleBits){ .real = sum }.bits;
    uint32_t is_nan = ((high ^ sign) | MIN(low, 1)) > 0x7ff00000, is_negative = high >> 31;
    uint32_t goes_outwards = select_word(is_negative, rounding == FE_DOWNWARD, rounding == FE_UPWARD) |
                             (rounding == FE_TONEAREST) | (exponent + 1024) >> 11;
    uint32_t too_large = facts.largest + (goes_outwards & ((uint32_t) saturates ^ 1) & (format != REAL_E4M3));

    bits = MIN(bits | -(uint32_t) (exponent > kept), too_large);
    return select_word(is_nan, narrow_sign_bit(format) - 1, (narrow_sign_bit(format) & -is_negative) | bits);
}

NARROW_INLINE uint32_t
narrow_from_double(NarrowFormat format, double x)
{
    return narrow_rounded(format, x, FE_TONEAREST, false);
}
