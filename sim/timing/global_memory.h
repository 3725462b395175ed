/* Global memory as one SM sees it, while all others do the same: its L1, its way to L2, and its share of L2's
 * space and of DRAM's time. Each serves requests in the order in which they come. */
#pragma once

#include "timing/sm_setup.h"

typedef struct GlobalMemory GlobalMemory;

typedef struct {
    double to_l2_cycles, from_l2_cycles, atomic_cycles, dram_cycles; /* for which each was busy */
    double l2_bytes, dram_bytes;
} MemoryUse;

typedef struct {
    const SampledRequest *request;
    uint32_t instruction;
    uint64_t base_line;
    unsigned extra_sectors; /* see PipeCost */
    bool bypasses_l1;
} MemoryRequest;

GlobalMemory *global_memory_new(const SmSetup *setup);
void global_memory_free(GlobalMemory *memory);

/* The first cycle from `now` on in which L1 can take a request, since it holds only so many that wait. */
double global_memory_accepts(const GlobalMemory *memory, double now);
/* Returns the cycle in which the data has come, or that in which a store has left the SM. */
double global_memory_access(GlobalMemory *memory, const MemoryRequest *access, double now);
/* When all that was asked of it is done. */
double global_memory_idle_at(const GlobalMemory *memory);
const MemoryUse *global_memory_use(const GlobalMemory *memory);
