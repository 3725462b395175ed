/* The SM while it is simulated. */
#pragma once

#include "model/scheduling.h"
#include "timing/sm_simulation.h"

enum {
    MAX_PARTITIONS = 4,
    MAX_SM_WARPS = 64,
    N_REMEMBERED = 8, /* of a counter's latest operations; DEPBAR allows no more in practice */
    NOT_WAITING = -1,
    CANCEL_CHECK_MASK = (1 << 16) - 1,
};

typedef int64_t Cycle;

#define NEVER (INT64_MAX / 2)

/* Its operations complete in order. */
typedef struct {
    Cycle done[N_REMEMBERED];
    unsigned n;
    WarpState waits_for;
} Scoreboard;

typedef struct {
    uint32_t signals_left;
    Cycle done;
} BarrierPhase;

typedef struct ResidentBlock ResidentBlock;
typedef struct SmPartition SmPartition;

typedef struct {
    const WarpEvent *event, *last_event;
    uint32_t next; /* instruction, within the event */
    const TimedInstruction *instruction;
    Cycle *ready; /* when it can issue that, as far as the warp itself goes */
    ResidentBlock *block;
    SmPartition *partition;
    unsigned slot;
    int awaited_phase;

    Cycle issued_at, stalled_until;
    WarpState state;              /* since then */
    Cycle result_at;              /* of its latest instruction */
    Cycle pipe_done, copies_done; /* of all its requests to shared memory, and of its asynchronous work */
    Scoreboard counters[N_COUNTERS];
} SmWarp;

struct ResidentBlock {
    SmWarp *warps;
    unsigned number, n_running;
    BarrierPhase *phases;
    Cycle last_exit;
};

struct SmPartition {
    Cycle next_issue; /* no warp can issue before it */
    Cycle ready[MAX_SM_WARPS];
    SmWarp *warps[MAX_SM_WARPS]; /* the oldest first */
    unsigned n_warps;
    SmWarp *latest; /* to issue */
    Cycle issued_at;
    Cycle unit_free[N_UNITS], bank_free[N_REGISTER_BANKS];
    Cycle queue[MEMORY_QUEUE_REQUESTS]; /* when each of its latest requests left for the pipe */
    unsigned n_requests;
    Cycle request_free;
    Cycle mma_free, mma_cycles; /* the second of its latest wgmma */
    uint64_t n_issued, unit_cycles[N_UNITS];
};

typedef struct {
    Cycle at;
    uint64_t n_issued;
} BlockStart;

typedef struct {
    const SmSetup *setup;
    const LaunchSample *sample;
    GlobalMemory *memory;
    unsigned n_partitions, n_slots;
    SmPartition partitions[MAX_PARTITIONS];
    SmWarp warps[MAX_SM_WARPS];
    ResidentBlock blocks[MAX_SM_WARPS];
    Cycle banks_free, path_free[N_STAGES], barrier_free, last_exit;
    Cycle mma_reads_until;
    double mma_share; /* of the banks, until then */
    double next_block_at, conflict_debt;
    unsigned n_started;
    BlockStart *starts;
    SmResult result;
} SmState;

/* What an instruction leaves for later. */
typedef struct {
    Cycle read_at, result_at;
    WarpState waits_for;
} IssueOutcome;

/* Issues an instruction whose role is not ROLE_PLAIN. `request` is NULL if it makes none, and `plain` is what
 * it would leave as arithmetic. */
IssueOutcome issue_to_queues(SmState *sm, SmWarp *warp, const SampledRequest *request, IssueOutcome plain,
                             Cycle now);
