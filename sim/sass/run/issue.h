/* The state of a running cluster, and what an instruction needs to read and change it. A launch without
 * clusters has clusters of one block. */
#pragma once

#include "base/cancel.h"
#include "model/divergence.h"
#include "sass/run/counts.h"
#include "sass/run/memory.h"
#include "sass/run/program.h"

enum {
    N_BLOCK_BARRIERS = 16,
    MAX_WARPGROUPS = MAX_WARPS / WARPGROUP_WARPS,
};

typedef struct Block Block;
typedef struct Cluster Cluster;
typedef struct Observer Observer;
typedef struct Resident Resident;
typedef struct LoopFolder LoopFolder;
typedef struct LoopProof LoopProof;

typedef struct {
    Value registers[N_REGISTER_IDS];
    Value reduction;     /* what the latest BAR.RED gave */
    TallyEntry **latest; /* by access: the request that it made last, which it is likely to make again */
    Block *block;
    unsigned number; /* in its block */
    Divergence divergence;
    bool is_at_cluster_barrier; /* it has arrived, and some warp has not */
    /* The lanes that wait for an mbarrier, and for each lane the address that it waits for or last polled. */
    uint32_t mbarrier_lanes, mbarrier_addresses[WARP_LANES];
    uint32_t polled_lanes, polled_parities; /* what the lanes' latest polls read */
    uint32_t thread_index[N_BLOCK_AXES][WARP_LANES];
} Warp;

typedef struct {
    unsigned n_arrived;  /* warps */
    unsigned n_expected; /* 0 for all that have not exited */
    /* Of the predicates of a BAR.RED. */
    unsigned n_true, n_false;
    bool unknown;
    Cause cause;
} BlockBarrier;

typedef struct {
    uint32_t address;
    Mbarrier state;
    bool has_unknown_bytes; /* a copy of unknown size has signalled it */
} LiveMbarrier;

struct Block {
    Cluster *cluster;
    uint32_t rank;
    BlockIndex place; /* in the cluster */
    Memory memory;
    unsigned n_warps, n_warps_alive;
    Warp *warps;
    BlockBarrier barriers[N_BLOCK_BARRIERS + MAX_WARPGROUPS]; /* BAR's, then one for each warpgroup */
    GArray *mbarriers;                                        /* LiveMbarrier */
    uint32_t tensor_memory_used;                              /* a bit for every 32 columns */
};

struct Cluster {
    const Program *program;
    const Arch *arch;
    uint64_t max_steps; /* for each block */
    RunCounts *counts;
    /* Called when the tally holds more than `max_entries` requests, to empty it. */
    void (*spill)(Cluster *cluster, void *data);
    void *spill_data;
    guint max_entries;
    bool ignores_requests;
    const Cancel *cancel;
    Observer *observer;    /* usually NULL */
    LoopFolder *folder;    /* NULL to run every trip of every loop */
    LoopProof *loop_proof; /* while one watches the steps */
    /* Only when the program computes. The function is true if it defines the one that is called. */
    Resident *resident;
    bool (*call_outside)(const Issue *issue, uint32_t lanes, const char *name);

    BlockSet box;               /* the clusters that this one stands for */
    uint64_t n_steps, turn_end; /* a warp's turn ends when the first reaches the second */
    unsigned n_blocks, n_warps;
    Block *blocks;         /* by rank */
    Warp *warps;           /* of all blocks */
    bool has_skipped;      /* so a wait that cannot end may not be the kernel's fault */
    bool copies_tile_data; /* see cluster_run() */
    bool has_lost_mbarriers;
    uint64_t steps_at_last_phase;
    unsigned n_timeouts;       /* since a phase last completed or a warp exited */
    SkippedCode **skips;       /* by branch, as they are needed */
    uint64_t tally_generation; /* that `latest` belongs to */
    GError *error;
};

/* One step, as one group of lanes comes to it. */
struct Issue {
    Cluster *cluster;
    Block *block;
    Warp *warp;
    const Step *step;
    uint32_t group;     /* all of its lanes */
    uint32_t lanes;     /* those whose guard is true */
    uint32_t undecided; /* those whose guard is unknown */
    Cause cause;        /* of that */
};

/* The cause behind TAINT_ORDER, which does not record the instruction. */
#define SOME_ORDER ((Cause){ .instruction = NO_INSTRUCTION, .kind = CAUSE_ORDER })
#define SOME_ORDER_TEXT                                                                                      \
    "the order in which threads reach an atomic, or a shared word with no barrier between them"

/* blockIdx of the block that is running. */
uint32_t block_index(const Block *block, unsigned axis);
/* Forgets the latest requests if the tally has dropped them. */
void cluster_check_tally(Cluster *cluster);
/* Each stops the cluster with an error that names the instruction, the block and the warp. */
void warp_fail(const Warp *warp, uint32_t instruction, const char *problem);
void issue_fail(const Issue *issue, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The block of this rank. If the cluster has none, that is an error, and the issue's own block stands in. */
Block *issue_block_at(const Issue *issue, uint32_t rank);
/* After a store that may have reached any block. */
void cluster_forget_shared(Cluster *cluster, Cause cause);
/* "a.cu:12", or the pc when there is no line. */
char *instruction_place(const Instruction *instruction);

/* Word `word` of the operand that starts at register `first_id`, which is -1 for RZ. */
static inline const Value *
issue_register(const Issue *issue, int first_id, unsigned word)
{
    return first_id < 0 ? &zero_value : &issue->warp->registers[first_id + word];
}

/* `room` is used if the operand has to be changed. */
static inline const Value *
issue_input(const Issue *issue, const StepInput *input, Value *room)
{
    const Value *value = input->constant ? input->constant : &issue->warp->registers[input->id];

    return input->transformed ? transform_value(value, &input->transform, room) : value;
}

static inline Cause
issue_cause(const Issue *issue, CauseKind kind)
{
    return (Cause){ .instruction = issue->step->index, .kind = kind };
}

static inline bool
is_uniform_id(int id)
{
    return id >= FIRST_UNIFORM_PREDICATE || (id >= FIRST_UNIFORM && id < FIRST_PREDICATE);
}

/* Whether the GPU's scheduler may have grouped the issue's lanes in another way. */
static inline bool
issue_is_scheduled(const Issue *issue)
{
    return (issue->group & (issue->warp->divergence.yielded | issue->warp->divergence.contested)) != 0;
}

/* Writes known numbers to some lanes of a register, or to all lanes of a uniform one from the first of them.
 */
static inline __attribute__((always_inline)) void
warp_write(Warp *warp, int id, uint32_t lanes, const uint32_t *numbers)
{
    Value *value = &warp->registers[id];

    if (is_uniform_id(id)) {
        value_fill(value, numbers[first_lane(lanes)]);
        return;
    }
    value_write(value, lanes, numbers);
    if (id >= FIRST_PREDICATE)
        value_refresh_truth(value);
}

/* The same for the issue's lanes, with what is not known of them. An id of -1 is ignored. */
void issue_write(const Issue *issue, int id, const uint32_t *numbers, uint32_t unknown, Cause cause,
                 Trend trend);
/* After that: makes these bits of each lane unknown. The rest of such a lane depends on `taint`. */
void issue_forget_bits(const Issue *issue, int id, const uint32_t unknown_bits[WARP_LANES], Cause cause,
                       Taint taint);
/* Makes those lanes of everything that the step writes unknown. */
void issue_forget(const Issue *issue, uint32_t lanes, Cause cause);
/* For a value that decides something. Pins the box as needed, and returns the lanes in which it is unknown.
 */
uint32_t issue_depend_on(const Issue *issue, const Value *value, uint32_t lanes, Cause *cause);
/* Likewise for word `word` from a uniform register, which may be URZ, and from the one in an operand's
 * brackets. */
Cell issue_uniform(const Issue *issue, unsigned first_register, unsigned word);
Cell issue_bracket(const Issue *issue, const Operand *operand, unsigned word);

/* Divides the issue's group by the predicate with this id. */
static inline void
issue_apply_guard(Issue *issue, int id)
{
    const Value *guard = &issue->warp->registers[id];
    uint32_t truth = issue->step->guard_inverted ? ~guard->truth : guard->truth;

    if ((guard->unknown | guard->tainted | guard->sloped) & issue->group)
        issue->undecided = issue_depend_on(issue, guard, issue->group, &issue->cause);
    issue->lanes = issue->group & truth & ~issue->undecided;
}

void warp_forget(Warp *warp, const uint16_t *ids, unsigned n_ids, uint32_t lanes, Cause cause);
