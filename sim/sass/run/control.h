/* What branches, calls and waits share. Each puts every lane of the issue's group back among the warp's
 * groups, or ends it. */
#pragma once

#include "sass/run/issue.h"

typedef struct {
    OpcodeAction action;
    const char *modifiers; /* all that it may have */
    void (*run)(const Issue *issue);
    bool (*decode)(Program *program, Step *step); /* optional; false if the definition does not apply */
} ControlDefinition;

/* Each ends with a row that has no `run`. */
extern const ControlDefinition branch_definitions[], convergence_definitions[], barrier_definitions[];

/* Which lanes act, given the guard and the predicate that some instructions take as well. */
typedef struct {
    uint32_t taken, undecided;
    Cause cause;
} Decision;

void apply_predicate(const Issue *issue, Decision *decision);

static inline Decision
decide(const Issue *issue)
{
    Decision decision = { issue->lanes, issue->undecided, issue->cause };

    if (issue->step->inputs_used & 1 << IN_P)
        apply_predicate(issue, &decision);
    return decision;
}

uint32_t lanes_equal_to(const Value *value, uint32_t lanes, uint32_t number);
const SkippedCode *skipped_code_of(const Cluster *cluster, uint32_t branch);
void skip_to_join(const Issue *issue, uint32_t lanes, Cause cause);
void run_undefined_control(const Issue *issue);

static inline void
go_to(const Issue *issue, uint32_t lanes, uint32_t next)
{
    divergence_add_group(&issue->warp->divergence, (LaneGroup){ .lanes = lanes, .next = next });
}

static inline void
go_on(const Issue *issue, uint32_t lanes)
{
    go_to(issue, lanes, issue->step->index + 1);
}

static inline void
wait_here(const Issue *issue, uint32_t lanes, Wait wait, uint32_t awaited)
{
    divergence_add_group(&issue->warp->divergence,
                         (LaneGroup){ lanes, issue->step->index + 1, wait, awaited });
}

/* Lets go the groups whose wait is over, in this warp and through it in the block. */
void release_waits(const Issue *issue);
/* Holds the issue's lanes until all four warps of their warpgroup have come. */
void wait_for_warpgroup(const Issue *issue);
void warp_exit(Warp *warp, uint32_t lanes);
/* Each lets go the warps that wait there, whether or not all have come. */
void open_barrier(Block *block, unsigned number);
void open_cluster_barrier(Cluster *cluster);
/* Notes that what the warps have written so far is ordered before what they do next. */
void order_shared_memory(Cluster *cluster);
