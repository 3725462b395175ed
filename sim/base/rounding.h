#pragma once

#include <stdint.h>

static inline uint64_t
round_up(uint64_t number, uint64_t multiple)
{
    return (number + multiple - 1) / multiple * multiple;
}
