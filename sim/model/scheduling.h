/* How a GPU hands blocks to its SMs, and how an SM issues instructions. */
#pragma once

#include "model/sm.h"

/* The first wave of blocks goes to all SMs in equal numbers, though in no fixed order. So every SM gets at
 * least this many.
 * Measured: H100, one_long_block and every_132nd_block in traces/timing/h100-extremes.json. */
static inline uint64_t
fewest_blocks_on_an_sm(uint64_t n_blocks, unsigned n_sms, unsigned blocks_per_sm)
{
    return MIN(n_blocks / n_sms, blocks_per_sm);
}

/* Warp instructions a cycle. Each partition of an SM issues one; before Volta, up to two. */
static inline unsigned
issue_rate(const Arch *arch)
{
    return sm_of(arch)->partitions * (arch->sm < 70 ? 2 : 1);
}

/* Measured: H100, cuda/timing/launch.cu, in traces/timing/h100-launch.txt; other GPUs are assumed to match.
 * An empty launch takes 0.86 microseconds, of which its own instructions take 0.04. */
#define LAUNCH_MICROSECONDS 0.82

enum {
    /* Rows one_per_sm: from the end of a block to the start of the one that takes its place, and from each of
     * its warps to the next. */
    BLOCK_TURNAROUND_CYCLES = 450,
    WARP_LAUNCH_CYCLES = 6,
};

/* The GPU starts one block every 1.19 cycles, on each SM in turn. Rows empty. */
static inline double
block_interval_cycles(unsigned n_sms)
{
    return 1.19 * n_sms;
}

/* Measured: H100, cuda/timing/pipes.cu, in traces/timing/h100-pipes.txt. */
enum {
    TAKEN_BRANCH_CYCLES = 10, /* row short_loop, less its stall counts */
    /* A partition sends a request to the pipe of L1 and shared memory every four cycles, and holds so many
     * that wait. Rows STS and queue. */
    MEMORY_REQUEST_INTERVAL_CYCLES = 4,
    MEMORY_QUEUE_REQUESTS = 16,
    /* One warp alone gets only every other cycle of the pipe. Rows LDS and STS, by wavefronts. */
    WARP_CYCLES_PER_WAVEFRONT = 2,
    /* Row BAR: the SM takes one warp's arrival at a time. */
    BARRIER_ARRIVAL_CYCLES = 2,
    WGMMA_QUEUE_LENGTH = 6, /* row wgmma_issue */
    UNIT_QUEUE_CYCLES = 32, /* assumed: the work that waits for a slow unit */
};

/* The H100's clock falls by 9% as soon as a kernel uses the tensor cores, and further when they are busy for
 * most of the time, by how much depends on the data. Rows wgmma_and_tma, on random data. It is not known for
 * other GPUs. */
static inline double
clock_fraction(const Arch *arch, bool uses_tensor_cores, double tensor_busy)
{
    return arch->sm == 90 && uses_tensor_cores ? (1798 - 660 * MAX(tensor_busy - 0.67, 0)) / 1980 : 1;
}
