/* Sinks that see a whole source again: one tries fixes on it, and one applies them. */
#pragma once

#include "analysis/fix/bound.h"

/* A fix in force on a region. */
typedef struct {
    const Region *region;
    const Fix *fix;
} Move;

/* Passes the stream on to `sink` with the regions moved. */
typedef struct Replayer Replayer;

Replayer *replayer_new(Sink *sink);
void replayer_free(Replayer *replayer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replayer, replayer_free)

/* The move holds for every launch of that name and shape. All must outlive the replayer. */
void replayer_add(Replayer *replayer, const Launch *launch, Move move);
Sink *replayer_sink(Replayer *replayer);

/* Prices every request of a region as it is, under each of its fixes alone, and at its lower bound. */
typedef struct Trial Trial;

Trial *trial_new(void);
void trial_free(Trial *trial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trial, trial_free)

void trial_add(Trial *trial, const Launch *launch, RegionFixes *fixes, Obstacles obstacles);
Sink *trial_sink(Trial *trial);
/* Fills in the figures and the remainder of every RegionFixes, and keeps its best few fixes that held up. */
void trial_finish(Trial *trial, unsigned max_fixes);

/* Sets the addresses of the lanes `inside` the region, as if it began at `base_bytes`. A store to copies
 * takes one `pass` for each. False if an access would be split or misaligned. */
bool move_lanes(Move move, const Op *op, const Lanes *lanes, uint32_t inside, uint32_t base_bytes,
                unsigned pass, Lanes *moved);

static inline unsigned
move_passes(Move move, const Op *op)
{
    return op_only_reads(op) ? 1 : mapping_copies(move.fix->mapping);
}
