/* A request is served in phases, fixed groups of consecutive lanes. A phase takes as many wavefronts as the
 * most distinct words it needs from one bank. Phases never exchange work.
 *
 * Every rule here is measured on an H100 in traces/h100-requests.trace; docs/internals/requests.md shows how
 * many of those requests go wrong without each. */
#include "model/cost.h"

#include "model/copy.h"
#include "model/plan.h"
#include "model/sectors.h"

#include <string.h>

static bool
holds(const Arch *arch, Rule rule)
{
    return (arch->dropped_rules & rule) == 0;
}

/* Loads, stores and ATOMS.POPC.INC serve all lanes on a word at once, also for different bytes of it. Other
 * atomics take a wavefront for each lane. */
static bool
merges_lanes(const Arch *arch, OpKind kind)
{
    if (kind == OP_ATOMIC || kind == OP_ATOMIC_CAS || kind == OP_ASYNC_STORE)
        return !holds(arch, RULE_SERIAL_ATOMICS);
    return holds(arch, kind == OP_ATOMIC_INCREMENT ? RULE_MERGED_INCREMENT : RULE_BROADCAST);
}

/* Only LDS.64 and LDS.128 pair: not stores, not ldmatrix, and not a generic load of the same addresses. */
static bool
may_pair(const Arch *arch, const Op *op)
{
    bool loads = op->kind == OP_LOAD || (op->kind == OP_GENERIC_LOAD && !holds(arch, RULE_GENERIC_UNPAIRED));

    return loads && op->width_bytes > BANK_BYTES && holds(arch, RULE_PAIRING) && holds(arch, RULE_PHASES);
}

/* A generic store or atomic takes a cycle for its address and one for each register of data. */
static unsigned
least_cycles(const Arch *arch, const Op *op)
{
    if (!op->generic || op->kind == OP_GENERIC_LOAD || !holds(arch, RULE_GENERIC_OPERANDS))
        return 0;
    return 1 + MAX(op->width_bytes / BANK_BYTES, 1) * (op->kind == OP_ATOMIC_CAS ? 2 : 1);
}

Plan
plan_for(const Arch *arch, const Op *op)
{
    Evidence evidence = op->kind == OP_LOAD          ? EVIDENCE_LOADS
                        : op->kind == OP_LOAD_MATRIX ? EVIDENCE_MATRIX_LOADS
                                                     : EVIDENCE_OTHERS;
    Basis basis = MAX(arch->basis[evidence], op->unmeasured ? BASIS_ASSUMED : BASIS_MEASURED);

    return (Plan){
        /* A phase has as many lanes as fill one row of the banks: 32, 16 or 8. */
        .lanes_per_phase =
            holds(arch, RULE_PHASES) ? BANK_ROW_BYTES / MAX(op->width_bytes, BANK_BYTES) : op->n_lanes,
        .may_pair = may_pair(arch, op),
        .merges_lanes = merges_lanes(arch, op->kind),
        .passes = op->kind == OP_ATOMIC_CAS && holds(arch, RULE_DOUBLE_CAS) ? 2 : 1,
        .least_cycles = least_cycles(arch, op),
        .basis = basis,
        .paired_basis = MAX(basis, arch->basis[EVIDENCE_PAIRING]),
    };
}

uint32_t
unpaired_lanes(const Lanes *lanes, unsigned partner)
{
    uint32_t unpaired = 0;

    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        unsigned other = lane ^ partner;

        if (lane_is_in(lanes->active, lane) && lane_is_in(lanes->active, other) &&
            lanes->shared[lane] != lanes->shared[other])
            unpaired |= 1U << lane;
    }
    return unpaired;
}

/* The test is over the whole warp, and an inactive partner counts as equal. */
static bool
is_paired(const Lanes *lanes)
{
    return unpaired_lanes(lanes, 1) == 0 || unpaired_lanes(lanes, 2) == 0;
}

/* An aligned wide access meets another in all of its banks or in none, so its first bank stands for all. */
static void
serve_phase(const Plan *plan, const Op *op, const Lanes *lanes, uint32_t members, unsigned phase,
            Service *service)
{
    uint32_t openers[N_BANKS] = { 0 };   /* per bank, the lanes that each opened a wavefront */
    uint32_t rows_seen[N_BANKS] = { 0 }; /* per bank, a filter on rows that saves most searches */
    uint16_t bytes_wanted[WARP_LANES];
    uint8_t *depth = service->bank_depth[phase];
    unsigned deepest = 0, bytes_used = 0;

    for (; members != 0; members &= members - 1) {
        unsigned lane = __builtin_ctz(members);
        uint32_t address = lanes->shared[lane];
        unsigned bank = bank_of(address);
        uint32_t row_bit = 1U << (address / BANK_ROW_BYTES % 32);
        uint32_t twins = plan->merges_lanes && (rows_seen[bank] & row_bit) != 0 ? openers[bank] : 0;
        uint16_t first_byte = 1U << address % BANK_BYTES;

        while (twins != 0 && lanes->shared[__builtin_ctz(twins)] / BANK_BYTES != address / BANK_BYTES)
            twins &= twins - 1;
        if (twins != 0) {
            unsigned twin = __builtin_ctz(twins);

            service->lane_wavefront[lane] = service->lane_wavefront[twin];
            bytes_used += (bytes_wanted[twin] & first_byte) == 0 ? op->width_bytes : 0;
            bytes_wanted[twin] |= first_byte;
            continue;
        }
        openers[bank] |= 1U << lane;
        rows_seen[bank] |= row_bit;
        bytes_wanted[lane] = first_byte;
        bytes_used += op->width_bytes;
        service->lane_wavefront[lane] = depth[bank]++;
        deepest = MAX(deepest, depth[bank]);
    }
    service->phase_wavefronts[phase] = deepest;
    service->cost.bytes_used += bytes_used;
}

/* In ATOMS.CAST.SPIN a lane that would have to wait fails instead, and its loop makes a new request. */
static void
fail_waiting_lanes(unsigned phase, Service *service)
{
    service->phase_wavefronts[phase] = MIN(service->phase_wavefronts[phase], 1);
    for (unsigned bank = 0; bank < N_BANKS; bank++)
        service->bank_depth[phase][bank] = MIN(service->bank_depth[phase][bank], 1);
    memset(service->lane_wavefront, 0, sizeof service->lane_wavefront);
}

/* A 16 B CAS of few wavefronts takes longer than they do, by no rule that fits exactly. */
static void
estimate_wide_cas(const Op *op, Cost *cost)
{
    if (op->kind == OP_ATOMIC_CAS && op->width_bytes == 16 && cost->wavefronts < 16) {
        cost->cycles = MAX(cost->cycles, 8 + cost->wavefronts / 2);
        cost->basis = BASIS_ESTIMATE;
    }
}

static void
serve_access(const Arch *arch, const Op *op, const Lanes *lanes, Service *service)
{
    Plan plan = plan_for(arch, op);
    unsigned wavefronts = 0, ideal = 0;

    service->could_pair = plan.may_pair;
    service->paired = plan.may_pair && is_paired(lanes);
    service->lanes_per_phase = plan.lanes_per_phase * (service->paired ? 2 : 1);
    service->n_phases = op->n_lanes / service->lanes_per_phase;
    for (unsigned phase = 0; phase < service->n_phases; phase++) {
        uint32_t group = UINT32_MAX >> (WARP_LANES - service->lanes_per_phase)
                                           << phase * service->lanes_per_phase;

        serve_phase(&plan, op, lanes, lanes->active & group, phase, service);
        if (op->spins && holds(arch, RULE_SPIN_NEVER_WAITS))
            fail_waiting_lanes(phase, service);
        if (service->phase_wavefronts[phase] > 0 || !holds(arch, RULE_EMPTY_PHASES)) {
            wavefronts += MAX(service->phase_wavefronts[phase], 1);
            ideal++;
        }
    }
    /* A phase with no active lane takes no wavefront, but the request still takes a cycle for each phase. */
    service->ideal_cycles = MAX(service->n_phases * plan.passes, plan.least_cycles);
    service->cost.cycles = MAX(wavefronts * plan.passes, service->ideal_cycles);
    service->cost.wavefronts = wavefronts * plan.passes;
    service->cost.conflicts = wavefronts - ideal;
    service->cost.basis = service->paired ? plan.paired_basis : plan.basis;
    service->cost.bytes_used = MIN(service->cost.bytes_used, wavefronts * BANK_ROW_BYTES);
    estimate_wide_cas(op, &service->cost);
}

unsigned
count_distinct_units(const uint32_t addresses[WARP_LANES], uint32_t active, unsigned unit_bytes)
{
    unsigned n_units = 0;

    for (uint32_t rest = active; rest != 0; n_units++) {
        uint32_t unit = addresses[first_lane(rest)] / unit_bytes;

        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            rest &= addresses[lane] / unit_bytes == unit ? ~lane_bits[lane] : UINT32_MAX;
    }
    return n_units;
}

/* mbarriers have a unit of their own beside the pipe. It serves all the lanes on one barrier together.
 * Measured: H100, traces/h100-tiles.trace. */
static unsigned
mbarrier_cycles(const Op *op, const Lanes *lanes)
{
    return count_distinct_units(lanes->shared, lanes->active, op->width_bytes) * (op->only_address ? 2 : 4);
}

/* The SM that issues an access to another block pays for it, and the other SM's pipe pays nothing. The access
 * passes through the issuer's pipe as a local one would, and then crosses the network in sectors.
 * Measured: H100, traces/h100-tiles.trace. */
static unsigned
cluster_cycles(const Arch *arch, const Op *op, const Lanes *lanes)
{
    Service local = { 0 };

    serve_access(arch, op, lanes, &local);
    return MAX(local.cost.wavefronts,
               count_distinct_units(lanes->shared, lanes->active, SECTOR_BYTES) * 3 / 2);
}

static unsigned
cycles_without_wavefronts(const Arch *arch, const Op *op, const Lanes *lanes)
{
    if (op->kind == OP_SHUFFLE)
        return 1; /* of the same pipe, with no memory access */
    return op->kind == OP_MBARRIER ? mbarrier_cycles(op, lanes) : cluster_cycles(arch, op, lanes);
}

static void
serve(const Arch *arch, const Op *op, const Lanes *lanes, Service *service)
{
    *service = (Service){ .lanes_per_phase = WARP_LANES };
    if (op_used_lanes(op, lanes->active) == 0)
        return;
    if (op_is_copy(op))
        serve_copy(arch, op, lanes, service);
    else if (!op_has_wavefronts(op))
        service->cost =
            (Cost){ .cycles = cycles_without_wavefronts(arch, op, lanes), .basis = plan_for(arch, op).basis };
    else
        serve_access(arch, op, lanes, service);
}

Cost
cost_of(const Arch *arch, const Op *op, const Lanes *lanes)
{
    Service service;

    serve(arch, op, lanes, &service);
    return service.cost;
}

unsigned
cycles_lost(const Arch *arch, const Op *op, const Lanes *lanes)
{
    Service service;

    serve(arch, op, lanes, &service);
    return service.cost.conflicts > 0 ? service.cost.cycles - MIN(service.ideal_cycles, service.cost.cycles)
                                      : 0;
}

void
service_of(const Arch *arch, const Op *op, const Lanes *lanes, Service *service)
{
    unsigned n_words = MAX(op->width_bytes / BANK_BYTES, 1);

    serve(arch, op, lanes, service);
    for (unsigned phase = 0; phase < service->n_phases && !op_is_copy(op); phase++) {
        for (unsigned bank = 0; bank < N_BANKS; bank++)
            service->bank_depth[phase][bank] = service->bank_depth[phase][bank - bank % n_words];
    }
}
