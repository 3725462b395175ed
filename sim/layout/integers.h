/* C's integer operators. A value of any integer type is kept in 64 bits, extended by its sign if it has one.
 * Signed overflow wraps, as on the GPU. */
#pragma once

#include "layout/types.h"

typedef enum {
    OPERATOR_ADD,
    OPERATOR_SUBTRACT,
    OPERATOR_MULTIPLY,
    OPERATOR_DIVIDE,
    OPERATOR_REMAINDER,
    OPERATOR_SHIFT_LEFT,
    OPERATOR_SHIFT_RIGHT,
    OPERATOR_AND,
    OPERATOR_OR,
    OPERATOR_XOR,
    OPERATOR_MIN,
    OPERATOR_MAX,
    OPERATOR_EQUAL, /* the comparisons come last */
    OPERATOR_UNEQUAL,
    OPERATOR_LESS,
    OPERATOR_LESS_EQUAL,
    OPERATOR_GREATER,
    OPERATOR_GREATER_EQUAL,
} Operator;

/* result[i] = a[i] op b[i], in `type`. Where the operator refuses b[i], the result means nothing. */
void integers_apply(Operator op, const Type *type, const int64_t *restrict a, const int64_t *restrict b,
                    int64_t *restrict result, unsigned n);
void integers_convert(const Type *type, int64_t *values, unsigned n);

static inline bool
operator_compares(Operator op)
{
    return op >= OPERATOR_EQUAL;
}

static inline bool
operator_divides(Operator op)
{
    return op == OPERATOR_DIVIDE || op == OPERATOR_REMAINDER;
}

static inline bool
operator_shifts(Operator op)
{
    return op == OPERATOR_SHIFT_LEFT || op == OPERATOR_SHIFT_RIGHT;
}

/* A zero divisor, or a shift count outside the type. */
static inline bool
operator_refuses(Operator op, const Type *type, int64_t b)
{
    return operator_divides(op) ? b == 0 : operator_shifts(op) && (uint64_t) b >= type->size_bytes * 8;
}
