#include "layout/integers.h"

#define EACH(expression)                                                                                     \
    for (unsigned i = 0; i < n; i++)                                                                         \
        result[i] = (int64_t) (expression);                                                                  \
    break

void
integers_convert(const Type *type, int64_t *values, unsigned n)
{
    if (type->is_bool) {
        for (unsigned i = 0; i < n; i++)
            values[i] = values[i] != 0;
    } else if (type->size_bytes < sizeof *values) {
        int64_t mask = (INT64_C(1) << type->size_bytes * 8) - 1;
        int64_t sign = type->is_signed ? mask / 2 + 1 : 0;

        for (unsigned i = 0; i < n; i++)
            values[i] = ((values[i] & mask) ^ sign) - sign;
    }
}

static int64_t
quotient(int64_t a, int64_t b, bool is_signed)
{
    if (a >= 0 && b > 0 && (b & (b - 1)) == 0)
        return a >> __builtin_ctzll(b);
    if (b == 0)
        return 0;
    if (!is_signed)
        return (int64_t) ((uint64_t) a / (uint64_t) b);
    return b == -1 ? (int64_t) (0 - (uint64_t) a) : a / b;
}

void
integers_apply(Operator op, const Type *type, const int64_t *restrict a, const int64_t *restrict b,
               int64_t *restrict result, unsigned n)
{
    const uint64_t *x = (const uint64_t *) a, *y = (const uint64_t *) b;
    bool is_signed = type->is_signed;
    int64_t order = is_signed ? 0 : INT64_MIN; /* makes a signed comparison order unsigned values */

    switch (op) {
    case OPERATOR_ADD:
        EACH(x[i] + y[i]);
    case OPERATOR_SUBTRACT:
        EACH(x[i] - y[i]);
    case OPERATOR_MULTIPLY:
        EACH(x[i] * y[i]);
    case OPERATOR_DIVIDE:
        EACH(quotient(a[i], b[i], is_signed));
    case OPERATOR_REMAINDER:
        EACH(x[i] - (uint64_t) quotient(a[i], b[i], is_signed) * y[i]);
    case OPERATOR_SHIFT_LEFT:
        EACH(x[i] << (y[i] & 63));
    case OPERATOR_SHIFT_RIGHT:
        EACH(is_signed ? a[i] >> (y[i] & 63) : (int64_t) (x[i] >> (y[i] & 63)));
    case OPERATOR_AND:
        EACH(x[i] & y[i]);
    case OPERATOR_OR:
        EACH(x[i] | y[i]);
    case OPERATOR_XOR:
        EACH(x[i] ^ y[i]);
    case OPERATOR_MIN:
        EACH((a[i] ^ order) < (b[i] ^ order) ? a[i] : b[i]);
    case OPERATOR_MAX:
        EACH((a[i] ^ order) < (b[i] ^ order) ? b[i] : a[i]);
    case OPERATOR_EQUAL:
        EACH(a[i] == b[i]);
    case OPERATOR_UNEQUAL:
        EACH(a[i] != b[i]);
    case OPERATOR_LESS:
        EACH((a[i] ^ order) < (b[i] ^ order));
    case OPERATOR_LESS_EQUAL:
        EACH((a[i] ^ order) <= (b[i] ^ order));
    case OPERATOR_GREATER:
        EACH((a[i] ^ order) > (b[i] ^ order));
    case OPERATOR_GREATER_EQUAL:
        EACH((a[i] ^ order) >= (b[i] ^ order));
    }
    if (!operator_compares(op))
        integers_convert(type, result, n);
}
