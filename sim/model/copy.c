#include "model/copy.h"

enum {
    SECTOR_BYTES = 32,
    PHASE_BYTES = 128,
};

typedef bool (*CanShare)(const Lanes *lanes, unsigned a, unsigned b);

static bool
cached_lanes_can_share(const Lanes *lanes, unsigned a, unsigned b)
{
    return bank_of(lanes->shared[a]) != bank_of(lanes->shared[b]) &&
           (bank_of(lanes->global[a]) != bank_of(lanes->global[b]) || lanes->global[a] == lanes->global[b]);
}

static bool
bypassing_lanes_can_share(const Lanes *lanes, unsigned a, unsigned b)
{
    uint64_t source = lanes->global[a] ^ lanes->global[b];
    uint32_t destination = lanes->shared[a] ^ lanes->shared[b];

    return source < BANK_ROW_BYTES && destination < BANK_ROW_BYTES && ((source ^ destination) & 16) == 0 &&
           (source < SECTOR_BYTES) == (destination < SECTOR_BYTES);
}

void
serve_copy(G_GNUC_UNUSED const Arch *arch, const Op *op, const Lanes *lanes, Service *service)
{
    CanShare can_share = op->kind == OP_COPY_BYPASS ? bypassing_lanes_can_share : cached_lanes_can_share;

    service->lanes_per_phase = PHASE_BYTES / op->width_bytes;
    service->n_phases = WARP_LANES / service->lanes_per_phase;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        unsigned phase = lane / service->lanes_per_phase;
        uint64_t taken = 0;

        if (!lane_is_in(lanes->active, lane))
            continue;
        for (unsigned other = phase * service->lanes_per_phase; other < lane; other++)
            if (lane_is_in(lanes->active, other) && !can_share(lanes, lane, other))
                taken |= UINT64_C(1) << service->lane_wavefront[other];
        service->lane_wavefront[lane] = __builtin_ctzll(~taken);
        service->phase_wavefronts[phase] =
            MAX(service->phase_wavefronts[phase], service->lane_wavefront[lane] + 1);
        for (unsigned byte = 0; byte < op->width_bytes; byte += BANK_BYTES)
            service->bank_depth[phase][bank_of(lanes->shared[lane] + byte)]++;
        service->cost.bytes_used += op->width_bytes;
    }
    for (unsigned phase = 0; phase < service->n_phases; phase++) {
        service->cost.wavefronts += service->phase_wavefronts[phase];
        service->cost.conflicts += MAX(service->phase_wavefronts[phase], 1) - 1;
    }
    service->cost.cycles = MAX(service->cost.wavefronts, service->n_phases);
    service->cost.basis = BASIS_ESTIMATE;
}
