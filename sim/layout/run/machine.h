/* The interpreter. It runs one warp at a time, all lanes together under a mask, and lanes that part at a
 * branch meet again after it. A lane whose branch depends on data goes both ways as "maybe active": what it
 * stores becomes data, and a shared access by it is an error. */
#pragma once

#include "base/cancel.h"
#include "layout/run/chance.h"
#include "layout/run/domain.h"
#include "layout/run/recorder.h"

/* docs/reference/layouts.md states these. */
#define MAX_WORK (UINT64_C(1) << 28)                /* operations run, each for a whole warp */
#define MAX_UNCOUNTED_LOOP_WORK (UINT64_C(1) << 24) /* those of one loop whose step count is not known */
#define MAX_LOOP_STEPS (UINT64_C(1) << 30)          /* of one loop */
#define MAX_RUN_STEPS (UINT64_C(1) << 20)           /* those of them that have to be run one by one */

typedef struct {
    uint32_t unknown; /* the lanes whose value is data */
    bool is_uniform;  /* then only lane[0] is set */
    bool is_random;
    const Node *cause; /* of the unknown lanes */
    Motion motion;
    int64_t lane[WARP_LANES];
} WarpValue;

typedef struct StoredValue StoredValue;

/* A variable's contents. */
typedef struct {
    StoredValue **values;   /* by byte offset */
    uint64_t generation;    /* values stored before the last declaration are stale */
    uint32_t users;         /* the lanes that can see it */
    uint32_t invalid_lanes; /* the lanes in which its initial bytes no longer hold */
    const Node *invalidated_by;
} Storage;

typedef struct {
    LayoutSite *sites[2]; /* an update has a load and a store */
    uint64_t warp_number; /* rand(n): the warp that `n_draws` counts for */
    uint64_t n_draws;
    uint64_t plain_steps;    /* a loop: steps to run one by one before trying the shortcut again */
    uint64_t pause_steps;    /* ... and how many that was at first */
    uint32_t warps;          /* a wgmma: those of this block that have run it */
    uint64_t first_operands; /* ... and a hash of what the last of them first gave it */
} NodeState;

/* What the lanes have done since a loop, switch or call began. */
typedef struct {
    uint32_t jumped[N_JUMPS];
    uint32_t may_have_jumped[N_JUMPS];
    uint32_t may_be_inactive; /* lanes under an outer condition that depends on data */
} JumpState;

/* The loop must end before the machine has done this much work. With no loop, the layout must. */
typedef struct {
    uint64_t work;
    const Node *loop;
} WorkLimit;

typedef struct {
    const ParsedLayout *program;
    Unit *unit;
    RequestRecorder *recorder; /* NULL while a constant is evaluated */
    const Cancel *cancel;
    Domain domain;
    Storage *storage;      /* by variable */
    NodeState *states;     /* by node */
    uint64_t block_weight; /* how many blocks a sampled one stands for; else 1 */
    unsigned warp;
    uint64_t warp_number; /* counts the warps that have been run */
    WarpValue thread_indices[N_BLOCK_AXES];
    bool has_thread_indices; /* of this warp */
    uint32_t active;
    uint32_t unchecked; /* the lanes of unused matrices */
    JumpState jumps;
    const Node *unknown_condition;
    const Node *outer_loop;
    const CallChain *calls;
    bool in_random_branch;  /* a random number decides which lanes are active */
    bool after_random_jump; /* likewise, for the rest of the warp's run */
    bool drew;              /* rand() or perm() has been called */
    uint64_t n_draws;       /* calls of rand(n) */
    Shuffled shuffled;
    const WarpValue *old; /* for NODE_OLD */
    uint64_t seed;
    uint64_t work, max_work;
    WorkLimit limit;
    uint32_t unsized_bytes;         /* of the unsized extern array, as far as it is used */
    GHashTable *fits;               /* see tiles.c */
    GSList *wgmma_nodes;            /* that this block has run */
    bool is_forecast, has_forecast; /* see forecast.c */
    double skipped_work;            /* what a forecast takes the steps that it skips to cost */
} Machine;

/* machine.c */

Machine *machine_new(const ParsedLayout *program, RequestRecorder *recorder);
void machine_free(Machine *m);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Machine, machine_free)

/* Runs the first block of the box, and shrinks the box to the blocks that behave like it. */
void machine_run_blocks(Machine *m, BlockBox *box);
/* Runs `m->warp` of the first block of the domain. */
void machine_run_warp(Machine *m);
/* False if the value is data. */
bool machine_evaluate_constant(const ParsedLayout *program, const Node *node, int64_t *value);

void evaluate(Machine *m, const Node *node, WarpValue *result);
/* Adds the first of `lanes`, as a thread, to the message, and stops the machine. */
void machine_fail(Machine *m, const Node *at, uint32_t lanes, const char *format, ...) G_GNUC_PRINTF(4, 5);
/* Stops the machine and returns false once the work is past its limit or there is an error. */
bool machine_goes_on(Machine *m);

/* How far the runs of a grid's blocks, or of a loop's steps, have come. */
typedef struct {
    uint64_t work, n_runs, n_covered, n_all;
} Progress;

/* Whether running all of them at this pace would pass the limit on work. */
bool machine_forecasts_excess(const Machine *m, Progress progress);

/* forecast.c */

enum {
    FORECAST_SAMPLES = 3,
};

void refuse_if_forecast_passes_limit(const Machine *running);

/* One of the evenly spread samples of `n` blocks or steps, and all that follow it. The middle one is moved by
 * one, so that they cannot all fall on the same point of a period. */
static inline IndexRange
forecast_sample(uint32_t n, unsigned sample)
{
    uint32_t first =
        (uint64_t) n * (2 * sample + 1) / (UINT64_C(2) * FORECAST_SAMPLES) + (sample == 1 && n > 4);

    return (IndexRange){ .first = first, .stride = 1, .count = n - first };
}

/* How many runs `n` blocks or steps take, if a run has shrunk that range to the part that behaves alike. */
static inline double
forecast_runs(uint32_t n, IndexRange alike)
{
    return alike.count == 1 && alike.first + 1 < n ? n : (double) (n - alike.first) / alike.count;
}

static inline double
forecast_work_so_far(const Machine *m)
{
    return (double) m->work + m->skipped_work;
}

/* values.c */

void value_set(WarpValue *value, int64_t number);
void value_set_unknown(WarpValue *value, const Node *cause);
void value_copy(WarpValue *to, const WarpValue *from);
/* Gives every lane its own entry. */
void value_spread(WarpValue *value);
/* Makes these lanes unknown. */
void value_make_unknown(WarpValue *value, uint32_t lanes, const Node *cause);
/* A result is unknown or random wherever an operand is. */
void value_inherit(WarpValue *result, const WarpValue *operand);
/* Shrinks the box until the value is the same at each of its points. */
void value_pin(Machine *m, WarpValue *value);
/* `taken` lanes get theirs from `from`, `kept` lanes keep theirs, and the rest are of no interest. */
void value_merge(Machine *m, WarpValue *to, WarpValue *from, uint32_t taken, uint32_t kept);
/* The lanes in which it is known and equals `number`. */
uint32_t value_lanes_equal(const WarpValue *value, int64_t number);
/* Shrinks the box until the active lanes, which are within these bounds now, stay there. */
void value_keep_within(Machine *m, WarpValue *value, int64_t least, int64_t most);
/* Likewise, until it does not wrap around. */
void value_keep_in_type(Machine *m, WarpValue *value, const Type *type);

/* arithmetic.c */

void evaluate_binary(Machine *m, const Node *node, WarpValue *result);
void evaluate_conversion(Machine *m, const Node *node, WarpValue *result);
void evaluate_offset(Machine *m, const Node *node, WarpValue *result);

/* functions.c */

void evaluate_function(Machine *m, const Node *node, WarpValue *result);
void evaluate_shuffle(Machine *m, const Node *node, WarpValue *result);

/* locals.c */

void declare_local(Machine *m, const Variable *variable);
void invalidate_local(Machine *m, const Variable *variable, uint32_t lanes, const Node *cause);
void free_local(Machine *m, const Variable *variable);
/* Hashes what the active lanes hold in the first `n_variables` variables. */
uint64_t hash_locals(Machine *m, unsigned n_variables);
/* Refuses a store to a variable that all threads share. */
bool check_thread_private(Machine *m, const Node *store, const Variable *variable);
/* A scalar variable, by its name. */
void read_scalar(Machine *m, const Node *node, const Variable *variable, WarpValue *result);
void write_scalar(Machine *m, const Variable *variable, WarpValue *value);
/* Through a pointer; lanes that point elsewhere read data and write nothing. */
void read_local(Machine *m, const Node *node, WarpValue *address, const Type *type, WarpValue *result);
void write_local(Machine *m, const Node *node, WarpValue *address, const Type *type, WarpValue *value);

/* memory.c */

void evaluate_load(Machine *m, const Node *node, WarpValue *result);
void evaluate_store(Machine *m, const Node *node, WarpValue *result);
void evaluate_update(Machine *m, const Node *node, WarpValue *result);
void evaluate_access(Machine *m, const Node *node, WarpValue *result);

/* requests.c */

/* Where a cp.async copies from. */
typedef struct {
    WarpValue address, is_read;
} CopySource;

/* Records the requests of the lanes that point into shared memory. `source` is NULL but for cp.async. */
void request_shared(Machine *m, const Node *node, bool stores, WarpValue *address, CopySource *source);
void request_shuffle(Machine *m, const Node *node);
/* The lanes that give a matrix access no address. */
uint32_t unused_lanes(Machine *m, const Node *node);

void request_tile(Machine *m, LayoutSite *site, const TileOperands *operands);
/* One of the node's two sites. NULL after an error. */
LayoutSite *site_named(Machine *m, const Node *node, unsigned index, const char *mnemonic);
/* The shared array that a pointer belongs to, or NULL. */
const Variable *shared_array_of(const Machine *m, int64_t pointer);
/* These refuse an access for which `what` is data in some lanes, or which may or may not happen. */
bool check_known(Machine *m, const Node *node, const char *what, uint32_t unknown, const Node *cause);
bool check_certain(Machine *m, const Node *node, uint32_t lanes);

/* tiles.c */

void evaluate_tile_access(Machine *m, const Node *node);
/* At the end of a block: refuses a wgmma that only a part of a warpgroup has run. */
void check_warpgroups(Machine *m);

/* control.c */

/* How the active lanes take a condition. Those in which it is data count as both taken and not taken. */
typedef struct {
    uint32_t taken, not_taken, either_way;
} Branch;

Branch evaluate_branch(Machine *m, const Node *condition);
void evaluate_select(Machine *m, const Node *node, WarpValue *result);
void run_switch(Machine *m, const Node *node);
void run_call(Machine *m, const Node *node);
void run_jump(Machine *m, const Node *node);
/* Starts a loop, switch or call, at whose end the jumps from `first` to `last` land. */
JumpState begin_jump_target(Machine *m, Jump first, Jump last);
/* Makes the lanes that jumped to its end active again. */
void end_jump_target(Machine *m, const JumpState *outer, Jump first, Jump last);

/* loops.c */

void run_loop(Machine *m, const Node *loop);

static inline int64_t
value_at(const WarpValue *value, unsigned lane)
{
    return value->lane[value->is_uniform ? 0 : lane];
}

static inline unsigned
value_width(const WarpValue *value)
{
    return value->is_uniform ? 1 : WARP_LANES;
}

static inline uint32_t
maybe_active_lanes(const Machine *m)
{
    const uint32_t *jumps = m->jumps.may_have_jumped;

    return m->active &
           (m->jumps.may_be_inactive | jumps[JUMP_CONTINUE] | jumps[JUMP_BREAK] | jumps[JUMP_RETURN]);
}

/* The lanes in which a mistake is certain to happen, and so is an error. */
static inline uint32_t
checked_lanes(const Machine *m)
{
    return m->active & ~maybe_active_lanes(m) & ~m->unchecked;
}

/* The variable that a pointer's region belongs to, or NULL. */
static inline const Variable *
region_variable(const Machine *m, unsigned region)
{
    const GPtrArray *regions = m->program->regions;

    return region - FIRST_VARIABLE_REGION < regions->len ? regions->pdata[region - FIRST_VARIABLE_REGION]
                                                         : NULL;
}
