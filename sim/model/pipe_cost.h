/* What one request costs in the time model. */
#pragma once

#include "model/cost.h"

/* What a request takes of the pipe that shared memory and L1 have in common. */
typedef struct {
    uint16_t bank_cycles, path_cycles, latency_cycles;
    uint16_t extra_sectors; /* that a cp.async.cg reads twice, since its rows start inside a sector */
} PipeCost;

PipeCost shared_pipe_cost(const Arch *arch, const Op *op, const Lanes *lanes, PipeCost *without_conflicts);
/* For global and local memory. The latency is that of a hit. */
PipeCost l1_pipe_cost(const uint64_t addresses[WARP_LANES], uint32_t active, unsigned width_bytes,
                      unsigned n_lines, bool writes);

/* How often a warp repeats an ATOMS.CAST.SPIN until all its lanes succeed; 0 for other instructions. */
unsigned spin_tries(const Op *op, const Lanes *lanes);
/* Lanes that have the same address take turns. */
unsigned global_atomic_passes(const uint64_t addresses[WARP_LANES], uint32_t active);
/* The constant cache serves one address at a time. */
unsigned constant_load_passes(const uint32_t addresses[WARP_LANES], uint32_t active);
