/* Seeded random numbers with no running state: each is a hash of the seed and of where it is used. */
#pragma once

#include "base/mix_bits.h"

enum {
    MAX_SHUFFLED = 64,
};

/* The last small permutation that was asked for. Start it zeroed. */
typedef struct {
    uint64_t key;
    int64_t n;
    uint8_t elements[MAX_SHUFFLED];
} Shuffled;

/* One element of the permutation of 0 to n - 1 that the key names. */
int64_t permuted(Shuffled *last, uint64_t key, int64_t n, int64_t index);

/* Random bits as a number from 0 to n - 1. */
static inline int64_t
scaled_below(uint64_t bits, int64_t n)
{
    return (int64_t) (__extension__(unsigned __int128) bits * (uint64_t) n >> 64);
}
