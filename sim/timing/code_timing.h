/* A kernel's instructions as the warp schedulers see them. */
#pragma once

#include "model/instruction_timing.h"
#include "sass/isa/listing.h"

enum {
    WGMMA_SCOREBOARD = N_SCOREBOARDS, /* gsb0, which counts groups of wgmma */
    N_COUNTERS,
};

typedef enum {
    ROLE_PLAIN,
    ROLE_MEMORY,    /* it waits in the queue to the pipe of L1 and shared memory */
    ROLE_MMA,       /* wgmma or tcgen05 */
    ROLE_BULK_COPY, /* TMA */
    ROLE_COMMIT,    /* it completes when the warp's earlier asynchronous work has */
    ROLE_AWAIT,     /* DEPBAR: until `counter` has at most `n_allowed` left */
    ROLE_BARRIER,
    ROLE_FENCE,
} TimingRole;

typedef struct {
    ControlCode control;
    InstructionTiming timing;
    uint8_t role; /* TimingRole */
    uint8_t counter, n_allowed;
    bool is_asynchronous; /* cp.async */
    bool bypasses_l1;
    /* The registers that it reads from each bank; [1] is for when its warp has issued the instruction before
     * it last, so that the reuse cache holds some. */
    uint8_t bank_reads[2][N_REGISTER_BANKS];
} TimedInstruction;

/* One for each instruction of the listing. */
TimedInstruction *time_instructions(const Listing *listing, const Arch *arch);
