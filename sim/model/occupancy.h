/* How many blocks of a launch an SM holds at once, and what limits them. */
#pragma once

#include "model/arch.h"

typedef enum {
    LIMIT_THREADS,
    LIMIT_REGISTERS,
    LIMIT_SHARED_MEMORY,
    LIMIT_BLOCKS,
    N_LIMITS,
} Limit;

typedef struct {
    unsigned blocks_per_sm; /* 0 when a block cannot launch at all */
    Limit limit;            /* the first of those that allow no more */
    unsigned allowed[N_LIMITS];
    unsigned warps, max_warps; /* per SM */
} Occupancy;

/* `threads` is at least 1. `registers` is per thread, or 0 when unknown. `shared_bytes` leaves out what the
 * driver reserves. The SM gives shared memory its largest share of the L1. */
Occupancy occupancy_of(const Arch *arch, unsigned threads, unsigned registers, unsigned shared_bytes);

/* "shared memory", "threads", ... */
const char *limit_name(Limit limit);
