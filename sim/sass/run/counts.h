/* What some blocks did: their requests and, for each instruction, how often it ran and how often that could
 * not be decided. A block's counts stay pending until it ends, when it is known how many blocks it stands
 * for.
 */
#pragma once

#include "model/cost.h"
#include "sass/run/sector_counts.h"
#include "sass/run/value.h"
#include "trace/tally.h"

/* Why some runs of an instruction have no exact price. */
typedef enum {
    GAP_UNKNOWN,         /* an address, a guard or a branch was not known */
    GAP_UNMODELLED,      /* it ran, and is not priced */
    GAP_SCHEDULED,       /* which lanes ran it together was up to the scheduler */
    GAP_POLLED,          /* it polled an mbarrier, which a GPU may do any number of times */
    GAP_UNKNOWN_SIZE,    /* of a tile */
    GAP_UNKNOWN_SECTORS, /* its global addresses or its guard were not known */
    N_GAP_KINDS,
} GapKind;

typedef struct {
    uint64_t count, pending;
    Cause cause; /* the first */
} Gap;

typedef struct {
    /* A key's site is the index of its instruction, plus `n_instructions` for an access to another block. */
    Tally *requests;
    /* Requests that would be made if an unknown guard or branch let them. Their totals mean nothing. */
    Tally *examples;
    uint8_t *n_examples;   /* by instruction */
    uint32_t *tried_warps; /* by branch: a bit for each warp that has looked for examples behind it */
    uint32_t n_instructions;
    uint64_t *executed;
    int64_t *pending_edges; /* a pending count of executions is the sum of these up to its index */
    Gap *gaps[N_GAP_KINDS];
    bool has_pending_gaps;
    bool needs_tile_data;      /* some gap has had CAUSE_NOT_COPIED */
    uint64_t pending_cycles;   /* of the running block's requests that have been committed */
    uint32_t shared_end_bytes; /* past the highest address used */
    SectorCounts *sectors;     /* NULL unless they are counted */
} RunCounts;

/* What one block cost. */
typedef struct {
    uint64_t instructions, cycles;
} BlockCost;

RunCounts *counts_new(uint32_t n_instructions);
void counts_free(RunCounts *counts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunCounts, counts_free)

static inline void
counts_add_request(RunCounts *counts, TallyEntry *entry)
{
    tally_count(counts->requests, 0, entry);
}

/* One warp ran the instructions from `first` to `last`. */
static inline void
counts_add_run(RunCounts *counts, uint32_t first, uint32_t last)
{
    counts->pending_edges[first]++;
    counts->pending_edges[last + 1]--;
}

/* Notes in the key of a cp.async how its source moves from block to block, which must be by whole lines. */
void counts_set_source_trend(RequestKey *key, Trend trend);

void counts_add_gap(RunCounts *counts, GapKind kind, uint32_t instruction, Cause cause);

/* What is pending at one moment of a block's run. */
typedef struct CountsMark CountsMark;

CountsMark *counts_mark(const RunCounts *counts);
void counts_mark_free(CountsMark *mark);
/* Adds what has been counted since the mark this many more times. Nothing may have been committed between. */
void counts_repeat(RunCounts *counts, const CountsMark *mark, uint64_t times);

/* Counts what is pending `repeats` times for each block of the box; 0 drops it. */
BlockCost counts_commit(RunCounts *counts, const BlockSet *box, uint64_t repeats);
/* The same for the requests alone, while the block goes on. */
void counts_commit_requests(RunCounts *counts, const BlockSet *box, uint64_t repeats);
/* Moves all that `from` has committed. */
void counts_merge(RunCounts *into, RunCounts *from);
