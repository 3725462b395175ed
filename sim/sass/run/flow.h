/* The control flow of a listing, and what follows from it before anything runs. Instructions go by index. */
#pragma once

#include "sass/isa/effects.h"

#define NO_INSTRUCTION UINT32_MAX

typedef struct {
    const Listing *listing;
    uint32_t n;
    /* Instruction i is followed by successors[first_successor[i] .. first_successor[i + 1]]. A call is
     * followed by the next instruction, EXIT and RET by the end, which is n, and a trap by nothing. */
    uint32_t *first_successor, *successors;
    /* The first instruction that every path from this one to the end passes; NO_INSTRUCTION if there is no
     * path.
     */
    uint32_t *join;
    bool *endless; /* no path from it ends, even in a trap */
    /* uint32_t: what a relative and an absolute call through a pointer can reach. */
    GArray *pointer_targets[2];
} Flow;

Flow *flow_new(const Listing *listing);
void flow_free(Flow *flow);

/* The first instructions of what a call may reach. A single one is put in `*only`. */
const uint32_t *flow_callees(const Flow *flow, uint32_t call, uint32_t *only, unsigned *n_callees);

/* What lanes may run between an instruction that they cannot decide and its join. */
typedef struct {
    uint32_t resume;      /* where they go on; NO_INSTRUCTION if they may have exited */
    GArray *instructions; /* uint32_t */
    GArray *written;      /* uint16_t: register ids */
    unsigned spaces_written;
    bool writes_other_blocks; /* it may, through a generic address */
    bool signals;             /* it may change an mbarrier */
    bool yields;
    uint16_t convergence_barriers; /* those whose BSYNC is passed over */
} SkippedCode;

SkippedCode *skipped_code_new(const Flow *flow, uint32_t branch);
void skipped_code_free(SkippedCode *skipped);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkippedCode, skipped_code_free)
