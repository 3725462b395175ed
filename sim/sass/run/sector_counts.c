#include "sass/run/sector_counts.h"

#include <string.h>

SectorCounts *
sector_counts_new(uint32_t n_instructions)
{
    SectorCounts *counts = g_new(SectorCounts, 1);

    *counts = (SectorCounts){ g_array_new(FALSE, FALSE, sizeof(InstructionSectors)),
                              g_new0(uint32_t, n_instructions) };
    return counts;
}

void
sector_counts_free(SectorCounts *counts)
{
    g_array_unref(counts->instructions);
    g_free(counts->places);
    g_free(counts);
}

static InstructionSectors *
entry_of(SectorCounts *counts, uint32_t index)
{
    if (counts->places[index] == 0)
        counts->places[index] =
            g_array_append_vals(counts->instructions, &(InstructionSectors){ index }, 1)->len;
    return &g_array_index(counts->instructions, InstructionSectors, counts->places[index] - 1);
}

void
sector_counts_add_steady(SectorCounts *counts, uint32_t index, unsigned sectors, unsigned ideal_sectors)
{
    sector_totals_add(&entry_of(counts, index)->pending.steady, &(SectorTotals){ 1, sectors, ideal_sectors },
                      1);
}

/* Moving a request by whole sectors changes none of its counts. */
static Trend
within_sector(Trend trend)
{
    Trend within = { .taint = 0 };

    for (unsigned axis = 0; axis < N_BLOCK_AXES; axis++)
        within.slope[axis] = (int32_t) ((uint32_t) trend.slope[axis] % SECTOR_BYTES);
    within.table = within.slope[0] != 0 ? trend.table : 0;
    return within;
}

/* Every shift that a block can see is a multiple of this. It is 0 if there is no shift. */
static unsigned
shift_step(Trend trend)
{
    unsigned bits = trend.slope[0] | trend.slope[1] | trend.slope[2];

    return bits & -bits;
}

void
sector_counts_add(SectorCounts *counts, uint32_t index, const uint64_t addresses[WARP_LANES], uint32_t active,
                  unsigned width_bytes, Trend trend, BlockSet *box)
{
    PendingSectors *pending = &entry_of(counts, index)->pending;
    Footprint footprint;

    box_pin(box, trend.taint);

    Trend moving = within_sector(trend_within(box, trend));
    unsigned step = shift_step(moving);

    /* One instruction seldom moves in two ways. */
    if (step != 0 && shift_step(pending->trend) != 0 &&
        memcmp(&moving, &pending->trend, sizeof moving) != 0) {
        box_pin_trend(box, trend, SECTOR_BYTES);
        step = 0;
    }
    global_footprint(addresses, active, width_bytes, &footprint);
    sector_counts_add_steady(counts, index, step == 0 ? footprint.sectors : 0, footprint.ideal_sectors);
    for (unsigned shift = 0; step != 0 && shift < SECTOR_BYTES; shift += step) {
        uint64_t shifted[WARP_LANES];

        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            shifted[lane] = addresses[lane] + shift;
        global_footprint(shifted, active, width_bytes, &footprint);
        pending->sectors_by_shift[shift] += footprint.sectors;
        pending->trend = moving;
    }
}

void
sector_counts_commit(SectorCounts *counts, const BlockSet *box, uint64_t repeats)
{
    for (guint i = 0; i < counts->instructions->len; i++) {
        InstructionSectors *entry = &g_array_index(counts->instructions, InstructionSectors, i);
        PendingSectors *pending = &entry->pending;
        uint64_t blocks[SECTOR_BYTES];

        if (pending->steady.requests == 0)
            continue;
        sector_totals_add(&entry->committed, &pending->steady, repeats * set_volume(box));
        if (shift_step(pending->trend) != 0) {
            set_count_shifts(box, pending->trend, 1, SECTOR_BYTES, blocks);
            for (unsigned shift = 0; shift < SECTOR_BYTES; shift++)
                entry->committed.sectors += pending->sectors_by_shift[shift] * blocks[shift] * repeats;
        }
        *pending = (PendingSectors){ 0 };
    }
}

void
sector_counts_merge(SectorCounts *into, SectorCounts *from)
{
    for (guint i = 0; i < from->instructions->len; i++) {
        InstructionSectors *entry = &g_array_index(from->instructions, InstructionSectors, i);

        sector_totals_add(&entry_of(into, entry->index)->committed, &entry->committed, 1);
        entry->committed = (SectorTotals){ 0 };
    }
}

SectorTotals
sector_counts_of(const SectorCounts *counts, uint32_t index)
{
    if (counts->places[index] == 0)
        return (SectorTotals){ 0 };
    return g_array_index(counts->instructions, InstructionSectors, counts->places[index] - 1).committed;
}
