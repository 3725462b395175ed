/* A hash for seeded random numbers. */
#pragma once

#include <stdint.h>

/* The output function of SplitMix64 (Steele, Lea and Flood, 2014). */
static inline uint64_t
mix_bits(uint64_t state, uint64_t more)
{
    uint64_t bits = state + (more + 1) * UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}
