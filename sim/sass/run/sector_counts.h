/* The global sectors that some blocks ask for, by instruction. As in counts.h, those of a block stay pending
 * until it ends. */
#pragma once

#include "model/sectors.h"
#include "sass/run/trend.h"
#include "trace/records.h"

typedef struct {
    SectorTotals steady; /* of requests that are aligned alike in all the blocks */
    /* Of the other requests: how their addresses move from block to block, and their sectors in a block that
     * sees them moved by so many bytes. */
    Trend trend;
    uint64_t sectors_by_shift[SECTOR_BYTES];
} PendingSectors;

typedef struct {
    uint32_t index; /* of the instruction */
    SectorTotals committed;
    PendingSectors pending;
} InstructionSectors;

typedef struct {
    GArray *instructions; /* InstructionSectors, in the order first seen */
    uint32_t *places;     /* by instruction: its place among those + 1, or 0 */
} SectorCounts;

SectorCounts *sector_counts_new(uint32_t n_instructions);
void sector_counts_free(SectorCounts *counts);

/* Adds a request of the running block. `trend` is that of its addresses, and may shrink the box. */
void sector_counts_add(SectorCounts *counts, uint32_t index, const uint64_t addresses[WARP_LANES],
                       uint32_t active, unsigned width_bytes, Trend trend, BlockSet *box);
/* For a request that is the same in all blocks of the box. */
void sector_counts_add_steady(SectorCounts *counts, uint32_t index, unsigned sectors, unsigned ideal_sectors);

/* Counts what is pending `repeats` times for each block of the box. */
void sector_counts_commit(SectorCounts *counts, const BlockSet *box, uint64_t repeats);
/* Moves all that `from` has committed. */
void sector_counts_merge(SectorCounts *into, SectorCounts *from);
SectorTotals sector_counts_of(const SectorCounts *counts, uint32_t index);
