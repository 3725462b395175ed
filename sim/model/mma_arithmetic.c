/* For reals narrower than a double, a tensor core adds a whole row of products and the old sum in one step.
 * It lines them up at the largest exponent among them, cuts each off some bits below that, adds them exactly,
 * and rounds once. A product's exponent is the sum of its factors', so its significand may reach 4.
 * Measured: H100, tests/host/h100-tensor-cores.txt. Other GPUs may differ in the last bits. */
#include "model/mma_arithmetic.h"

#include "base/vectorised.h"
#include "model/narrow_reals.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum {
    MAX_K = 32,            /* of A; a sparse mma has twice as much of B */
    KEPT_BITS = 25,        /* below the largest exponent */
    FP8_KEPT_BITS = 13,    /* likewise, and in the significand of the result */
    LEAST_EXPONENT = -133, /* that terms are lined up at */
    EXPONENT_OF_ZERO = -1000,
    FLOAT_EXPONENT_BITS = 0x7f800000,
};

static const struct {
    const char *name;
    unsigned bits;
    NarrowFormat format; /* of the reals but for doubles */
} types[N_MMA_TYPES] = {
    [MMA_F16] = { .name = "F16", .bits = 16, .format = REAL_HALF },
    [MMA_BF16] = { .name = "BF16", .bits = 16, .format = REAL_BFLOAT },
    [MMA_TF32] = { .name = "TF32", .bits = 32, .format = REAL_TF32 },
    [MMA_E4M3] = { .name = "E4M3", .bits = 8, .format = REAL_E4M3 },
    [MMA_E5M2] = { .name = "E5M2", .bits = 8, .format = REAL_E5M2 },
    [MMA_F32] = { .name = "F32", .bits = 32, .format = REAL_FLOAT },
    [MMA_F64] = { .name = "F64", .bits = 64 },
    [MMA_S8] = { .name = "S8", .bits = 8 },
    [MMA_U8] = { .name = "U8", .bits = 8 },
    [MMA_S4] = { .name = "S4", .bits = 4 },
    [MMA_U4] = { .name = "U4", .bits = 4 },
    [MMA_S32] = { .name = "S32", .bits = 32 },
    [MMA_B1] = { .name = "B1", .bits = 1 },
};

unsigned
mma_type_bits(MmaType type)
{
    return types[type].bits;
}

MmaType
mma_type_named(const char *name)
{
    MmaType type = 0;

    while (type < N_MMA_TYPES && strcmp(types[type].name, name) != 0)
        type++;
    return type;
}

/* Eight reals, each its significand times two to its exponent. An infinity or a NaN is its own significand.
 */
typedef struct {
    float significands[MMA_COLUMN_STEP];
    int32_t exponents[MMA_COLUMN_STEP];
} Reals;

/* TF32 ignores its lowest bits. E4M3 has no infinity, and only one NaN of each sign. */
static inline __attribute__((always_inline)) void
split_real(MmaType type, uint32_t bits, Reals *reals, unsigned index)
{
    unsigned fraction_bits = narrow_formats[types[type].format].fraction_bits,
             sign_place = types[type].bits - 1;
    unsigned exponent_place = sign_place - narrow_formats[types[type].format].exponent_bits;
    uint32_t ones = (1U << narrow_formats[types[type].format].exponent_bits) - 1,
             exponent = bits >> exponent_place & ones;
    uint32_t one = 1U << fraction_bits, fraction = bits >> (exponent_place - fraction_bits) & (one - 1);
    float size = (float) (exponent != 0 ? one + fraction : fraction) / (float) one;

    if (exponent == ones && (type != MMA_E4M3 || fraction == one - 1))
        size = fraction != 0 ? NAN : INFINITY;
    reals->significands[index] = bits >> sign_place & 1 ? -size : size;
    reals->exponents[index] = size != 0 ? (int32_t) MAX(exponent, 1) - (int32_t) ones / 2 : EXPONENT_OF_ZERO;
}

/* Element k of each of eight rows goes to reals[k]. */
static void
split_rows(MmaType type, const MmaRow *rows, unsigned n_elements, Reals *reals)
{
    unsigned size = types[type].bits / 8;

    for (unsigned row = 0; row < MMA_COLUMN_STEP; row++) {
        for (unsigned k = 0; k < n_elements; k++) {
            uint32_t word;

            memcpy(&word, rows[row].bytes + k * size, sizeof word);
            split_real(type, word, &reals[k], row);
        }
    }
}

static inline float
power_of_two(int32_t exponent)
{
    uint32_t bits = (uint32_t) (exponent + 127) << 23;
    float power;

    memcpy(&power, &bits, sizeof power);
    return power;
}

/* The whole part, or 0 for an infinity or a NaN. Compilers vectorise a test of the bits, and not one of the
 * value. */
static inline int32_t
cut_term(float term)
{
    uint32_t bits;

    memcpy(&bits, &term, sizeof bits);
    bits &= -(uint32_t) ((bits & FLOAT_EXPONENT_BITS) != FLOAT_EXPONENT_BITS);
    memcpy(&term, &bits, sizeof term);
    return (int32_t) term;
}

/* Adds row `row` of `a` times each column of `b` to `sums`. Its element k meets b[places[k]]. The results are
 * in units of 2^(exponent - kept_bits). Every step is exact in floats but the cut, and half of the terms
 * cannot overflow a 32-bit sum.
 */
VECTORISED static void
add_products(const Reals *restrict a, unsigned row, const Reals *restrict b, const uint8_t *places,
             unsigned n_elements, int kept_bits, const Reals *restrict sums, double *restrict totals,
             int32_t *restrict exponents)
{
    int32_t largest[MMA_COLUMN_STEP], halves[2][MMA_COLUMN_STEP] = { { 0 } };
    float plain[MMA_COLUMN_STEP]; /* is finite unless some term is not */

    for (unsigned j = 0; j < MMA_COLUMN_STEP; j++) {
        largest[j] = MAX(sums->exponents[j], LEAST_EXPONENT);
        plain[j] = sums->significands[j];
    }
    for (unsigned k = 0; k < n_elements; k++) {
        for (unsigned j = 0; j < MMA_COLUMN_STEP; j++) {
            largest[j] = MAX(largest[j], a[k].exponents[row] + b[places[k]].exponents[j]);
            plain[j] += a[k].significands[row] * b[places[k]].significands[j];
        }
    }
    for (unsigned k = 0; k <= n_elements; k++) {
        const Reals *factor = k < n_elements ? &b[places[k]] : sums;
        float significand = k < n_elements ? a[k].significands[row] : 1;
        int32_t shift = kept_bits + (k < n_elements ? a[k].exponents[row] : 0);

        for (unsigned j = 0; j < MMA_COLUMN_STEP; j++) {
            float term = significand * factor->significands[j] *
                         power_of_two(MAX(shift + factor->exponents[j] - largest[j], -8));

            halves[k % 2][j] += cut_term(term);
        }
    }
    for (unsigned j = 0; j < MMA_COLUMN_STEP; j++) {
        totals[j] = isfinite(plain[j]) ? (double) halves[0][j] + halves[1][j] : plain[j];
        exponents[j] = largest[j] - kept_bits;
    }
}

/* The bits of total * 2^exponent. A half is rounded to the nearest, and a float towards zero, to `kept_bits`.
 */
static inline __attribute__((always_inline)) uint32_t
round_sum(MmaType type, double total, int exponent, int kept_bits)
{
    int fraction_bits = (int) narrow_formats[types[type].format].fraction_bits,
        bias = (1 << narrow_formats[types[type].format].exponent_bits) / 2 - 1;
    uint32_t sign = 1U << (types[type].bits - 1), infinity = sign - (1U << fraction_bits);

    if (isnan(total))
        return sign - 1;
    if (isinf(total) || total == 0)
        return total == 0 ? 0 : total < 0 ? sign | infinity : infinity;

    uint64_t size = (uint64_t) fabs(total) << 32;
    int top = MAX(exponent + 31 - __builtin_clzll(size), 1 - bias),
        dropped = top - fraction_bits - exponent + 32;
    uint64_t kept = dropped < 64 ? size >> dropped : 0;

    if (type == MMA_F16 && dropped <= 64)
        kept += ((dropped < 64 ? size << (64 - dropped) : size) | (kept & 1)) > UINT64_C(1) << 63;
    else if (kept_bits < fraction_bits)
        kept &= UINT64_MAX << (fraction_bits - kept_bits);

    uint64_t bits = MIN(((uint64_t) (top + bias - 1) << fraction_bits) + kept, infinity);

    return total < 0 && bits != 0 ? sign | bits : bits;
}

/* Of element k of a row of A. A sparse row holds two of every four, each picked by two bits; a tf32 is picked
 * as two halves. */
static inline unsigned
place_along_k(const MmaForm *form, const MmaRow *a, unsigned k)
{
    unsigned n_halves = form->a == MMA_TF32 ? 2 : 1, index = k * n_halves;

    return form->is_sparse ? (index / 2 * 4 + (a->picks >> 2 * index & 3)) / n_halves : k;
}

/* It is compiled once for each type of sum, so that the type's sizes are constants. */
static inline __attribute__((always_inline)) void
multiply_reals(const MmaForm *form, MmaType sum_type, const MmaRow *a, const MmaRow *b, MmaSums sums)
{
    unsigned n_elements = form->row_bytes * 8 / types[form->a].bits;
    int kept_bits = types[form->a].bits == 8 ? FP8_KEPT_BITS : KEPT_BITS;
    Reals rows[MMA_MAX_ROWS / MMA_COLUMN_STEP][MAX_K], columns[2 * MAX_K], old;
    uint8_t places[MMA_MAX_ROWS][MAX_K];

    for (unsigned i = 0; i < form->m; i++)
        for (unsigned k = 0; k < n_elements; k++)
            places[i][k] = place_along_k(form, &a[i], k);
    for (unsigned i = 0; i < form->m / MMA_COLUMN_STEP; i++) {
        split_rows(form->a, a + i * MMA_COLUMN_STEP, n_elements, rows[i]);
        for (unsigned k = 0; form->negates && k < n_elements * MMA_COLUMN_STEP; k++)
            rows[i][k / MMA_COLUMN_STEP].significands[k % MMA_COLUMN_STEP] *= -1;
    }
    for (unsigned first = 0; first < form->n; first += MMA_COLUMN_STEP) {
        split_rows(form->b, b + first, n_elements << form->is_sparse, columns);
        for (unsigned i = 0; i < form->m; i++) {
            double totals[MMA_COLUMN_STEP];
            int32_t exponents[MMA_COLUMN_STEP];

            for (unsigned j = 0; j < MMA_COLUMN_STEP; j++)
                split_real(sum_type, sums[i][first + j], &old, j);
            add_products(rows[i / MMA_COLUMN_STEP], i % MMA_COLUMN_STEP, columns, places[i], n_elements,
                         kept_bits, &old, totals, exponents);
            for (unsigned j = 0; j < MMA_COLUMN_STEP; j++)
                sums[i][first + j] = round_sum(sum_type, totals[j], exponents[j], kept_bits);
        }
    }
}

/* Doubles are a chain of FMAs along K. */
static uint64_t
add_doubles(const MmaForm *form, const MmaRow *a, const MmaRow *b, uint64_t bits)
{
    double sum, left, right;

    memcpy(&sum, &bits, sizeof sum);
    for (unsigned byte = 0; byte < form->row_bytes; byte += sizeof sum) {
        memcpy(&left, a->bytes + byte, sizeof left);
        memcpy(&right, b->bytes + byte, sizeof right);
        sum = fma(form->negates ? -left : left, right, sum);
    }
    memcpy(&bits, &sum, sizeof bits);
    return bits;
}

static inline int
integer_at(MmaType type, const MmaRow *row, unsigned k)
{
    int sign = type == MMA_S8 ? 0x80 : type == MMA_S4 ? 8 : 0;

    return ((type == MMA_S4 || type == MMA_U4 ? row->bytes[k / 2] >> k % 2 * 4 & 15 : row->bytes[k]) ^ sign) -
           sign;
}

static uint64_t
add_integers(const MmaForm *form, const MmaRow *a, const MmaRow *b, uint64_t bits)
{
    unsigned n_terms = form->row_bytes * (types[form->a].bits == 4 ? 2 : 1);
    int64_t sum = (int32_t) bits;

    for (unsigned k = 0; k < n_terms; k++)
        sum += form->a == MMA_B1
                   ? __builtin_popcount(a->bytes[k] & b->bytes[k])
                   : integer_at(form->a, a, k) * integer_at(form->b, b, place_along_k(form, a, k));
    return (uint32_t) (form->saturates ? CLAMP(sum, INT32_MIN, INT32_MAX) : sum);
}

void
mma_multiply(const MmaForm *form, const MmaRow *a, const MmaRow *b, MmaSums sums)
{
    if (form->sums == MMA_F32) {
        multiply_reals(form, MMA_F32, a, b, sums);
    } else if (form->sums == MMA_F16) {
        multiply_reals(form, MMA_F16, a, b, sums);
    } else {
        for (unsigned i = 0; i < form->m * form->n; i++) {
            uint64_t *sum = &sums[i / form->n][i % form->n];

            *sum = (form->sums == MMA_F64 ? add_doubles : add_integers)(form, &a[i / form->n],
                                                                        &b[i % form->n], *sum);
        }
    }
}
