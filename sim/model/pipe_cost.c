#include "model/pipe_cost.h"

#include "model/latency.h"
#include "model/memory_system.h"
#include "model/pipes.h"

PipeCost
shared_pipe_cost(const Arch *arch, const Op *op, const Lanes *lanes, PipeCost *without_conflicts)
{
    Service service;

    service_of(arch, op, lanes, &service);

    Cost cost = service.cost;
    unsigned ideal_wavefronts = cost.wavefronts - cost.conflicts;
    unsigned lost = conflicts_take_cycles(op) ? cost.cycles - service.ideal_cycles : 0;
    /* A floor lets the cycles of a cp.async.cg hide, but they seldom do. */
    unsigned ideal_bank_cycles =
        op->kind == OP_COPY_BYPASS ? cost.cycles : bank_cycles(op, ideal_wavefronts, service.ideal_cycles);
    PipeCost as_is = {
        .bank_cycles = MAX(bank_cycles(op, cost.wavefronts, cost.cycles), ideal_bank_cycles + lost),
        .path_cycles = cost.cycles - lost,
        .latency_cycles = request_latency(op, &service),
    };

    service.cost.wavefronts = ideal_wavefronts;
    *without_conflicts = (PipeCost){
        .bank_cycles = ideal_bank_cycles,
        .path_cycles = as_is.path_cycles,
        .latency_cycles = request_latency(op, &service),
    };
    return as_is;
}

PipeCost
l1_pipe_cost(const uint64_t addresses[WARP_LANES], uint32_t active, unsigned width_bytes, unsigned n_lines,
             bool writes)
{
    unsigned cycles = l1_cycles(addresses, active, width_bytes, n_lines, writes);

    return (PipeCost){
        .bank_cycles = cycles,
        .path_cycles = MAX(width_bytes / BANK_BYTES, 1),
        .latency_cycles = L1_HIT_CYCLES + cycles - 1,
    };
}

unsigned
spin_tries(const Op *op, const Lanes *lanes)
{
    unsigned in_bank[N_BANKS] = { 0 }, most = 0;

    FOR_EACH_LANE (lane, op->spins ? lanes->active : 0) {
        unsigned n = ++in_bank[bank_of(lanes->shared[lane])];

        most = MAX(most, n);
    }
    return most;
}

unsigned
global_atomic_passes(const uint64_t addresses[WARP_LANES], uint32_t active)
{
    unsigned most = 1;

    FOR_EACH_LANE (lane, active) {
        unsigned n = 0;

        FOR_EACH_LANE (other, active)
            n += addresses[other] == addresses[lane];
        most = MAX(most, n);
    }
    return most;
}

unsigned
constant_load_passes(const uint32_t addresses[WARP_LANES], uint32_t active)
{
    return count_distinct_units(addresses, active, 1);
}
