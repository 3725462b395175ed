/* cp.async has two prices, and docs/internals/hardware.md gives the evidence for both.
 *
 * Its wavefronts and conflicts are those that NVIDIA's profilers show for the instruction. They work them out
 * from the addresses, and so do we. Its cycles are what the shared-memory pipe was seen to spend, which can
 * be far fewer. Only the low 7 bits of a global address matter, and which lanes share a 128 B line.
 *
 * Measured: H100, traces/h100-cp-async*.trace. */
#include "model/copy.h"

#include "model/sectors.h"

enum {
    HALF_SECTOR_BYTES = 16,
    N_SOURCE_BANKS = N_BANKS + WARP_LANES,
    ADDRESS_CYCLES = 2, /* to take a shared and a global address from the registers */
};

static unsigned
rows_for(unsigned bytes)
{
    return (bytes + BANK_ROW_BYTES - 1) / BANK_ROW_BYTES;
}

/* The active lanes whose destination no earlier lane has. */
static uint32_t
first_writers(const Lanes *lanes)
{
    uint32_t in_bank[N_BANKS] = { 0 }, writers = 0;

    for (uint32_t rest = lanes->active; rest != 0; rest &= rest - 1) {
        unsigned lane = first_lane(rest);
        unsigned bank = bank_of(lanes->shared[lane]);
        bool is_first = true;

        for (uint32_t others = in_bank[bank]; others != 0; others &= others - 1)
            is_first &= lanes->shared[first_lane(others)] != lanes->shared[lane];
        in_bank[bank] |= 1U << lane;
        writers |= (uint32_t) is_first << lane;
    }
    return writers;
}

/* The active lanes that read global memory. The others only fill in zeros. */
static uint32_t
lanes_with_source(const Lanes *lanes)
{
    uint32_t reading = 0;

    for (uint32_t rest = lanes->active; rest != 0; rest &= rest - 1)
        reading |= (uint32_t) (lanes->global[first_lane(rest)] != NO_SOURCE) << first_lane(rest);
    return reading;
}

/* A lane without a source gets a bank of its own, past the real ones. */
static unsigned
source_bank(const Lanes *lanes, unsigned lane)
{
    return lanes->global[lane] == NO_SOURCE ? N_BANKS + lane : bank_of(lanes->global[lane]);
}

static void
occupy_banks(const Op *op, uint32_t address, uint8_t *depth)
{
    for (unsigned byte = 0; byte < op->width_bytes; byte += BANK_BYTES)
        depth[bank_of(address + byte)]++;
}

/* .ca copies from the L1 cache, which has the same banks, so two lanes are rivals if they read one bank or
 * write one bank. Even the same word is never shared. The profilers count the largest number of rivals that
 * any lane has, itself included. */
static void
count_cached_phase(const Op *op, const Lanes *lanes, uint32_t members, unsigned phase, Service *service)
{
    uint32_t readers[N_SOURCE_BANKS] = { 0 }, writers[N_BANKS] = { 0 }, in_wavefront[WARP_LANES] = { 0 };

    for (uint32_t rest = members; rest != 0; rest &= rest - 1) {
        unsigned lane = first_lane(rest);

        readers[source_bank(lanes, lane)] |= 1U << lane;
        writers[bank_of(lanes->shared[lane])] |= 1U << lane;
    }
    for (uint32_t rest = members; rest != 0; rest &= rest - 1) {
        unsigned lane = first_lane(rest);
        uint32_t rivals = readers[source_bank(lanes, lane)] | writers[bank_of(lanes->shared[lane])];
        unsigned wavefront = 0;

        service->phase_wavefronts[phase] = MAX(service->phase_wavefronts[phase], __builtin_popcount(rivals));
        /* That figure gives no order, so for drawing each lane takes the first wavefront free of rivals. */
        while ((in_wavefront[wavefront] & rivals) != 0)
            wavefront++;
        in_wavefront[wavefront] |= 1U << lane;
        service->lane_wavefront[lane] = wavefront;
        occupy_banks(op, lanes->shared[lane], service->bank_depth[phase]);
    }
}

/* In the hardware a lane waits for every earlier rival, also for one that is itself waiting. */
static unsigned
cached_phase_cycles(const Lanes *lanes, uint32_t members)
{
    uint8_t read_until[N_SOURCE_BANKS] = { 0 }, written_until[N_BANKS] = { 0 };
    unsigned cycles = 0;

    for (uint32_t rest = members; rest != 0; rest &= rest - 1) {
        unsigned lane = first_lane(rest);
        uint8_t *source = &read_until[source_bank(lanes, lane)];
        uint8_t *destination = &written_until[bank_of(lanes->shared[lane])];

        *source = *destination = MAX(*source, *destination) + 1;
        cycles = MAX(cycles, *source);
    }
    return cycles;
}

static void
serve_cached(const Op *op, const Lanes *lanes, Service *service)
{
    Cost *cost = &service->cost;

    service->lanes_per_phase = BANK_ROW_BYTES / op->width_bytes;
    service->n_phases = WARP_LANES / service->lanes_per_phase;
    for (unsigned phase = 0; phase < service->n_phases; phase++) {
        uint32_t group = UINT32_MAX >> (WARP_LANES - service->lanes_per_phase)
                                           << phase * service->lanes_per_phase;

        count_cached_phase(op, lanes, lanes->active & group, phase, service);
        cost->wavefronts += service->phase_wavefronts[phase];
        cost->cycles += cached_phase_cycles(lanes, lanes->active & group);
    }
    cost->conflicts = cost->wavefronts - rows_for(__builtin_popcount(lanes->active) * op->width_bytes);
}

/* What the lanes of one .cg wavefront have in common. */
typedef struct {
    uint64_t source_line;
    uint32_t destination_row;
    uint8_t crossing; /* bits 4 and 5 of source ^ destination */
    uint8_t halves;   /* of each destination sector that it writes: 1 low, 2 high, 3 both */
    uint8_t turn;
} Fill;

static bool
fills_are_equal(const Fill *a, const Fill *b)
{
    return a->source_line == b->source_line && a->destination_row == b->destination_row &&
           a->crossing == b->crossing && a->halves == b->halves && a->turn == b->turn;
}

/* Lanes that send the same 16 B to the same half of different sectors of a row take turns, the last first. */
static void
take_turns(const Lanes *lanes, uint32_t writers, uint8_t *turn)
{
    for (uint32_t rest = writers; rest != 0; rest &= rest - 1) {
        unsigned lane = first_lane(rest);

        turn[lane] = 0;
        for (uint32_t others = writers & UINT32_MAX << lane << 1; others != 0; others &= others - 1) {
            unsigned later = first_lane(others);
            uint32_t apart = lanes->shared[lane] ^ lanes->shared[later];

            turn[lane] += lanes->global[lane] == lanes->global[later] && apart < BANK_ROW_BYTES &&
                          (apart & HALF_SECTOR_BYTES) == 0;
        }
    }
}

static Fill
fill_of(const Lanes *lanes, uint32_t writers, const uint8_t *turn, unsigned lane)
{
    uint32_t destination = lanes->shared[lane];
    uint64_t source = lanes->global[lane];
    Fill fill = {
        .source_line = source / LINE_BYTES,
        .destination_row = destination / BANK_ROW_BYTES,
        .crossing = (source ^ destination) & (SECTOR_BYTES | HALF_SECTOR_BYTES),
        .halves = (destination & HALF_SECTOR_BYTES) == 0 ? 1 : 2,
        .turn = turn[lane],
    };

    for (uint32_t others = writers; others != 0; others &= others - 1) {
        unsigned other = first_lane(others);

        if (lanes->shared[other] == (destination ^ HALF_SECTOR_BYTES) &&
            lanes->global[other] == (source ^ HALF_SECTOR_BYTES) && turn[other] == turn[lane])
            fill.halves = 3;
    }
    return fill;
}

/* .cg has no phases: sectors come from L2 and are written as they arrive, a Fill at a time. Of lanes with one
 * destination only the first counts. The writes use no cycle of the pipe. */
static void
serve_bypassing(const Op *op, const Lanes *lanes, uint32_t writers, Service *service)
{
    Fill fills[WARP_LANES];
    uint8_t turn[WARP_LANES];
    unsigned n_fills = 0;

    take_turns(lanes, writers, turn);
    for (uint32_t rest = writers; rest != 0; rest &= rest - 1) {
        unsigned lane = first_lane(rest);
        unsigned wavefront = 0;

        fills[n_fills] = fill_of(lanes, writers, turn, lane);
        while (!fills_are_equal(&fills[wavefront], &fills[n_fills]))
            wavefront++;
        n_fills += wavefront == n_fills;
        service->lane_wavefront[lane] = wavefront;
        occupy_banks(op, lanes->shared[lane], service->bank_depth[0]);
    }
    service->lanes_per_phase = WARP_LANES;
    service->n_phases = 1;
    service->phase_wavefronts[0] = service->cost.wavefronts = n_fills;
    service->cost.conflicts = n_fills - rows_for(__builtin_popcount(writers) * op->width_bytes);
}

/* Zeros do not come from L2. For a .cg copy that has some, or may have, the profilers add the figures of the
 * whole request as a .ca copy. The pipe spends what a store by the lanes without a source would take. */
static void
add_zero_filling(const Arch *arch, const Op *op, const Lanes *lanes, uint32_t sourceless, Service *service)
{
    Service as_cached = { 0 };
    Op store = *op;
    Lanes zeros = *lanes;
    uint8_t depth[N_BANKS] = { 0 };

    for (uint32_t rest = sourceless; rest != 0; rest &= rest - 1) {
        unsigned lane = first_lane(rest);

        service->lane_wavefront[lane] = service->cost.wavefronts + depth[bank_of(lanes->shared[lane])]++;
        occupy_banks(op, lanes->shared[lane], service->bank_depth[0]);
    }
    serve_cached(op, lanes, &as_cached);
    service->phase_wavefronts[0] = service->cost.wavefronts += as_cached.cost.wavefronts;
    service->cost.conflicts += as_cached.cost.conflicts;

    store.kind = OP_STORE;
    zeros.active = sourceless;
    service->cost.cycles = cost_of(arch, &store, &zeros).wavefronts;
}

void
serve_copy(const Arch *arch, const Op *op, const Lanes *lanes, Service *service)
{
    uint32_t writers = first_writers(lanes), in_pipe = lanes->active;

    service->cost.bytes_used = __builtin_popcount(writers) * op->width_bytes;
    if (op->kind == OP_COPY_BYPASS) {
        uint32_t reading = lanes_with_source(lanes);

        in_pipe &= ~reading;
        serve_bypassing(op, lanes, writers & reading, service);
        if (op->has_size || reading != lanes->active)
            add_zero_filling(arch, op, lanes, in_pipe, service);
    } else {
        serve_cached(op, lanes, service);
    }
    service->cost.cycles = MAX(service->cost.cycles, ADDRESS_CYCLES);
    service->ideal_cycles = MAX(rows_for(__builtin_popcount(in_pipe) * op->width_bytes), ADDRESS_CYCLES);
    service->cost.basis = arch->basis[EVIDENCE_OTHERS] == BASIS_MEASURED ? BASIS_MEASURED : BASIS_ESTIMATE;
}

/* .ca counts as a load does. .cg asks L2 for the sectors of its destination: one for each source line that
 * has a part in it. So a tile whose rows start in the middle of a sector takes more than it reads.
 * Measured: H100, traces/h100-sectors.txt. All 422 copies match whose lanes write different places, and 22 of
 * the 26 in which lanes race for one. */
unsigned
copy_sectors(const Op *op, const Lanes *lanes, unsigned *ideal_sectors)
{
    Lanes counted = *lanes;
    Footprint footprint;

    counted.active = lanes_with_source(lanes);
    if (op->kind == OP_COPY_BYPASS) {
        counted.active = first_writers(&counted);
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            counted.global[lane] =
                lanes->global[lane] / LINE_BYTES * SHARED_LIMIT_BYTES + lanes->shared[lane];
    }
    global_footprint(counted.global, counted.active, op->width_bytes, &footprint);
    *ideal_sectors = footprint.ideal_sectors;
    return footprint.sectors;
}
