/* The allocation sizes are those of the toolkit's cuda_occupancy.h, which the tests compare with. */
#include "model/occupancy.h"

#include "base/integers.h"
#include "model/sm.h"

enum {
    THREAD_REGISTERS = 255,
    REGISTER_GRANULE = 256, /* per warp */
    LAUNCH_CHECK_PARTITIONS = 4,
};

static unsigned
blocks_by_registers(const Sm *sm, unsigned warps, unsigned registers)
{
    if (registers == 0)
        return UINT_MAX;
    if (registers > THREAD_REGISTERS)
        return 0;
    unsigned per_warp = round_up(registers * WARP_LANES, REGISTER_GRANULE);

    /* A launch is checked as though its warps filled all four partitions alike. */
    if (per_warp * round_up(warps, LAUNCH_CHECK_PARTITIONS) > sm->block_registers)
        return 0;
    return SM_REGISTERS / sm->partitions / per_warp * sm->partitions / warps;
}

static unsigned
blocks_by_shared_memory(const Sm *sm, unsigned shared_bytes)
{
    unsigned granule_bytes = shared_granule_bytes(sm);

    if (shared_bytes > block_shared_limit_bytes(sm))
        return 0;
    unsigned allocated_bytes = round_up(shared_bytes + reserved_shared_bytes(sm), granule_bytes);

    return allocated_bytes > 0 ? sm->shared_kib * 1024 / allocated_bytes : UINT_MAX;
}

Occupancy
occupancy_of(const Arch *arch, unsigned threads, unsigned registers, unsigned shared_bytes)
{
    const Sm *sm = sm_of(arch);
    unsigned warps = round_up(threads, WARP_LANES) / WARP_LANES;
    Occupancy occupancy = {
        .max_warps = sm->max_threads / WARP_LANES,
        .allowed = {
            [LIMIT_THREADS] = sm->max_threads / WARP_LANES / warps,
            [LIMIT_REGISTERS] = blocks_by_registers(sm, warps, registers),
            [LIMIT_SHARED_MEMORY] = blocks_by_shared_memory(sm, shared_bytes),
            [LIMIT_BLOCKS] = sm->max_blocks,
        },
    };

    for (Limit limit = 0; limit < N_LIMITS; limit++) {
        if (occupancy.allowed[limit] < occupancy.allowed[occupancy.limit])
            occupancy.limit = limit;
    }
    occupancy.blocks_per_sm = occupancy.allowed[occupancy.limit];
    occupancy.warps = occupancy.blocks_per_sm * warps;
    return occupancy;
}

const char *
limit_name(Limit limit)
{
    static const char *const names[N_LIMITS] = {
        [LIMIT_THREADS] = "threads",
        [LIMIT_REGISTERS] = "registers",
        [LIMIT_SHARED_MEMORY] = "shared memory",
        [LIMIT_BLOCKS] = "block slots",
    };

    return names[limit];
}
