/* The price of one request: one instruction executed by one warp. */
#pragma once

#include "model/arch.h"

enum {
    MAX_PHASES = 4,
};

typedef struct {
    unsigned wavefronts;
    unsigned conflicts;
    unsigned cycles;
    unsigned bytes_used; /* distinct bytes moved; a wavefront can carry BANK_ROW_BYTES */
    Basis basis;
} Cost;

/* How a request is served, for those who explain or draw it. */
typedef struct {
    Cost cost;
    unsigned lanes_per_phase;
    unsigned n_phases;
    unsigned ideal_cycles; /* what it would take without its conflicts */
    bool paired;
    bool could_pair; /* a wide LDS, which would take half the phases if its lanes paired */
    uint8_t phase_wavefronts[MAX_PHASES];
    uint8_t lane_wavefront[WARP_LANES];      /* which wavefront of its phase serves an active lane, from 0 */
    uint8_t bank_depth[MAX_PHASES][N_BANKS]; /* wavefronts in which the bank is busy */
} Service;

/* The lanes must have passed op_check_lanes(). A request with no active lane costs nothing. */
Cost cost_of(const Arch *arch, const Op *op, const Lanes *lanes);
void service_of(const Arch *arch, const Op *op, const Lanes *lanes, Service *service);

/* The cycles of the pipe that the request's conflicts cost. Those of cp.async.cg cost none, and neither do
 * those that hide in the cycle of an empty phase. */
unsigned cycles_lost(const Arch *arch, const Op *op, const Lanes *lanes);

/* How many aligned pieces of `unit_bytes` hold the active lanes' addresses. */
unsigned count_distinct_units(const uint32_t addresses[WARP_LANES], uint32_t active, unsigned unit_bytes);

/* The active lanes whose address differs from that of an active lane ^ partner (1 or 2). */
uint32_t unpaired_lanes(const Lanes *lanes, unsigned partner);

/* Consecutive words go to consecutive banks, wrapping after the last one.
 * Measured: H100, every request of traces/h100-requests.trace. */
static inline unsigned
bank_of(uint32_t address_bytes)
{
    return address_bytes / BANK_BYTES % N_BANKS;
}
