/* Seeded values for buffers whose contents nobody gave. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    INPUT_ANY, /* finite and near 1, whether it is read as float, half or bfloat16 */
    INPUT_HALF,
    INPUT_DOUBLE,
    INPUT_INT, /* these two are below 256, since they may be indices or lengths */
    INPUT_LONG,
} InputType;

/* Of a parameter such as "float const*". */
InputType input_type_of(const char *pointer_type);

/* Eight bytes, which differ for each index. Without `has_negatives`, roots and logarithms stay finite. */
uint64_t random_input(InputType type, bool has_negatives, uint64_t seed, uint64_t index);
