#include "analysis/charge.h"

enum {
    N_RECENT_SITES = 1 << 10,
};

static inline void
add_slot(Charge *charge, const GroupCost *group, unsigned slot)
{
    charge->requests++;
    charge->wavefronts += group->wavefronts[slot];
    charge->conflicts += group->conflicts[slot];
    charge->cycles += group->cycles[slot];
    charge->bytes_used += group->bytes_used[slot];
    charge->wavefronts_squared += group->wavefronts[slot] * group->wavefronts[slot];
    charge->most_wavefronts = MAX(charge->most_wavefronts, group->wavefronts[slot]);
    charge->basis = MAX(charge->basis, group->basis[slot]);
}

/* The compiler vectorises this. */
static Charge
sum_whole_groups(const GroupCost *costs, uint32_t n_groups, uint32_t site_id)
{
    Charge sum = { .site_id = site_id, .count = 1 };

    for (uint32_t i = 0; i < n_groups; i++) {
        for (unsigned slot = 0; slot < GROUP_REQUESTS; slot++)
            add_slot(&sum, &costs[i], slot);
    }
    return sum;
}

size_t
batch_charges(const Batch *batch, const Arch *arch, Charge *charges)
{
    const uint64_t *counts = batch->columns[COLUMN_COUNTS];
    bool is_uniform = counts == NULL && batch->columns[COLUMN_SITES] == NULL;
    uint32_t n_whole_groups = is_uniform ? batch->n_requests / GROUP_REQUESTS : 0;
    uint16_t recent[N_RECENT_SITES] = {
        0
    }; /* by site id, the charge that it had last, unless another took over */
    GroupCost costs[BATCH_GROUPS];
    size_t n_charges = 1;

    batch_price(batch, arch, costs);
    charges[0] = sum_whole_groups(costs, n_whole_groups, batch_site_id(batch, 0));
    for (uint32_t i = n_whole_groups * GROUP_REQUESTS; i < batch->n_requests; i++) {
        uint32_t id = batch_site_id(batch, i);
        uint64_t count = counts != NULL ? counts[i] : 1;
        Charge *charge = &charges[recent[id % N_RECENT_SITES]];

        if (i == 0) {
            charge->count = count;
        } else if (charge->site_id != id || charge->count != count) {
            recent[id % N_RECENT_SITES] = n_charges;
            charge = &charges[n_charges++];
            *charge = (Charge){ .site_id = id, .count = count };
        }
        add_slot(charge, &costs[i / GROUP_REQUESTS], i % GROUP_REQUESTS);
    }
    return n_charges;
}
