#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t
round_up(uint64_t number, uint64_t multiple)
{
    return (number + multiple - 1) / multiple * multiple;
}

static inline bool
has_one_bit_at_most(uint32_t number)
{
    return (number & (number - 1)) == 0;
}

static inline bool
is_power_of_two(uint32_t number)
{
    return number != 0 && has_one_bit_at_most(number);
}

static inline uint64_t
greatest_common_divisor(uint64_t a, uint64_t b)
{
    return b == 0 ? a : greatest_common_divisor(b, a % b);
}
