/* Cycles from the issue of a load to the first instruction that can use its result, on a quiet SM. */
#pragma once

#include "model/cost.h"
#include "model/scheduling.h"

/* Measured: H100, a chain of dependent loads, traces/timing/h100-latency.txt. */
enum {
    L1_HIT_CYCLES = 32,
    L2_HIT_CYCLES = 281,
    DRAM_CYCLES = 685,
    SHARED_LOAD_CYCLES = 23,
    CONFLICT_LATENCY_CYCLES = 2,
};

/* Measured: H100, traces/timing/h100-pipes.txt. */
enum {
    OPERAND_READ_CYCLES = 10,  /* assumed: until the registers that an instruction reads may change */
    WGMMA_LATENCY_CYCLES = 50, /* row wgmma_8, less its work and its loop */
    TMA_LATENCY_CYCLES = 10,   /* beyond that of L2: row tma_128 */
    REMOTE_CYCLES = 159,       /* beyond that of the block's own shared memory: row cluster_load */
};

/* Measured: the same file, for 4, 8 and 16 B loads at 18 strides. */
static inline unsigned
shared_load_latency(const Service *service)
{
    return SHARED_LOAD_CYCLES + CONFLICT_LATENCY_CYCLES * (MAX(service->cost.wavefronts, 1) - 1) +
           (MAX(service->n_phases, 1) - 1);
}

static inline unsigned
request_latency(const Op *op, const Service *service)
{
    return shared_load_latency(service) + (op_crosses_cluster(op) ? REMOTE_CYCLES : 0);
}

/* A warp's shared loads return in order, and at its own pace. `alone` is the
 * cycle in which this load would return with no other before it. */
static inline uint64_t
shared_load_return(uint64_t alone, uint64_t previous_return, unsigned wavefronts)
{
    return MAX(alone, previous_return + (uint64_t) WARP_CYCLES_PER_WAVEFRONT * wavefronts);
}
