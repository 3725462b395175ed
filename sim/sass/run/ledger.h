/* What some blocks did: each distinct request once with its count, and per instruction how often it ran and
 * how often that could not be decided. A block's counts stay pending until it ends, when its weight is known.
 */
#pragma once

#include "model/cost.h"
#include "sass/run/value.h"

typedef struct {
    uint32_t instruction;
    uint32_t active;
    uint32_t shared[WARP_LANES]; /* zero in inactive lanes */
    /* cp.async only. */
    uint64_t global[WARP_LANES];
    uint32_t global_slope[N_AXES]; /* below GLOBAL_BASE_ALIGNMENT_BYTES */
} RequestKey;

typedef struct {
    uint64_t count, pending;
    uint32_t hash, cycles;
    bool is_copy; /* else the key ends after `shared` */
    RequestKey key;
} Entry;

typedef enum {
    GAP_UNKNOWN,    /* an address, a guard or a branch was not known */
    GAP_UNMODELLED, /* it ran, and is not priced */
    GAP_SCHEDULED,  /* which lanes ran it together was up to the scheduler */
    N_GAP_KINDS,
} GapKind;

typedef struct {
    uint64_t count, pending;
    Cause cause; /* the first */
} Gap;

typedef struct {
    uint32_t n_instructions;
    uint64_t *executed;
    int64_t *pending_edges; /* a pending count of executions is the sum of these up to its index */
    Gap *gaps[N_GAP_KINDS];
    bool has_pending_gaps;
    GPtrArray *entries; /* Entry, in the order first seen */
    GPtrArray *touched; /* those with a pending count */
    Entry **slots;
    uint32_t slot_mask;
    uint64_t generation; /* it changes when entries are dropped */
    uint64_t pending_cycles;
    uint32_t shared_end_bytes; /* past the highest address used */
} Ledger;

Ledger *ledger_new(uint32_t n_instructions);
void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

/* Finds or adds the entry; a new one has no `cycles` yet. */
Entry *ledger_entry(Ledger *ledger, const RequestKey *key, bool is_copy);
void entry_lanes(const Entry *entry, Lanes *lanes);

static inline void
ledger_request(Ledger *ledger, Entry *entry)
{
    if (entry->pending++ == 0)
        g_ptr_array_add(ledger->touched, entry);
    ledger->pending_cycles += entry->cycles;
}

/* One warp ran the instructions from `first` to `last`. */
static inline void
ledger_run(Ledger *ledger, uint32_t first, uint32_t last)
{
    ledger->pending_edges[first]++;
    ledger->pending_edges[last + 1]--;
}

void ledger_gap(Ledger *ledger, GapKind kind, uint32_t instruction, Cause cause);

/* Counts what is pending `repeats` times for each block of the box; 0 drops it. Returns the warp instructions
 * of one block. */
uint64_t ledger_commit(Ledger *ledger, const Box *box, uint64_t repeats);
/* The same for the requests alone. */
void ledger_commit_requests(Ledger *ledger, const Box *box, uint64_t repeats);
/* Moves all that `from` has committed. */
void ledger_merge(Ledger *into, Ledger *from);
void ledger_drop_requests(Ledger *ledger);
