/* What global memory costs, from L1 to DRAM.
 * Measured: H100, cuda/timing/memory.cu, in traces/timing/h100-memory.txt. The rules name its rows.
 * Assumed:  that other GPUs take the same cycles, and reach the same fraction of their published bandwidth.
 */
#pragma once

#include "model/gpu.h"
#include "model/sectors.h"

enum {
    /* Assumed: how far stores may run ahead of L2 and of DRAM. They matter little once the queues are full.
     */
    L2_BACKLOG_CYCLES = 256,
    DRAM_BACKLOG_CYCLES = 4096,
    /* A store to parts of sectors goes to L2 together with an earlier one to those sectors, if that was among
     * the last so many lines stored. Rows store_words. */
    STORE_MERGING_LINES = 16,
};

/* Spreads lines evenly, as the caches' own hashes do. */
static inline uint32_t
line_hash(uint64_t line)
{
    return line * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

/* The cycles that a request keeps the pipe of L1 and shared memory busy, whether it hits or not. */
unsigned l1_cycles(const uint64_t addresses[WARP_LANES], uint32_t active, unsigned width_bytes,
                   unsigned n_lines, bool writes);
/* What is left for L1 beside the shared memory of the resident blocks. */
unsigned l1_bytes(const Arch *arch, unsigned blocks, unsigned shared_bytes_each);

/* In cycles of one SM, while `n_sms` do the same. */
typedef struct {
    /* The way to L2 takes one packet for each line that is read, and one for each sector that is written. A
     * line that is written in part takes one more. */
    double packet_cycles;
    double sector_cycles;       /* of the way back */
    double least_sector_cycles; /* when neighbouring SMs ask for the same, and L2 answers them together */
    double l2_latency, dram_latency;            /* the second is added to the first */
    double dram_read_cycles, dram_write_cycles; /* for each sector */
} MemoryRates;

/* `write_share` is the fraction of DRAM's traffic that is written. */
MemoryRates memory_rates(const Gpu *gpu, double clock_fraction, unsigned n_sms, double write_share);

/* L2 answers as one the blocks up to eight apart that read the same lines at the same time. Rows tile_tma and
 * tile_load. Assumed: that after two waves only adjacent blocks are still in step. */
static inline unsigned
blocks_answered_together(uint64_t blocks_on_sm, unsigned resident_blocks)
{
    return blocks_on_sm <= 2 * (uint64_t) resident_blocks ? 8 : 2;
}

/* The cycles that L2 spends on one line of an atomic, whose SMs all work on a range of this size. */
double atomic_cycles(unsigned n_sms, uint64_t span_bytes, unsigned n_sectors);

/* What one read waits beyond `dram_latency`, when DRAM is busy for these fractions of the time. `draw` is
 * uniformly random, from 0 up to 1. */
double dram_wait_cycles(double busy, double busy_writing, double draw);

/* DRAM reads 64 B at a time. Rows dram_load, 32 and 64 bytes between lanes. */
static inline unsigned
sectors_read_from_dram(unsigned sector_mask)
{
    return sector_mask | (sector_mask & 5) << 1 | (sector_mask & 10) >> 1;
}

/* How much longer DRAM takes for each byte, when only this fraction of a buffer's bytes is touched. */
double dram_waste(double density);

/* The fraction of a launch's data that L2 has lost by the time that the launch is repeated. */
double l2_miss_share(const Gpu *gpu, double footprint_bytes, double reused_bytes);
/* The bytes of L2 that keep one SM's own data. */
double l2_bytes_per_sm(const Gpu *gpu, unsigned n_sms);
