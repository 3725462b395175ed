/* Which instructions can reach a wanted address or a branch. The rest, such as arithmetic on data, never run.
 */
#pragma once

#include "sass/isa/register_set.h"
#include "sass/run/flow.h"

typedef enum {
    NEED_NOTHING,
    NEED_REQUEST, /* its guard and address, but not the data that it moves */
    NEED_ALL,
} Need;

typedef struct {
    uint8_t *needs;       /* a Need for each instruction */
    unsigned spaces_kept; /* those whose contents matter */
} Slice;

/* `wanted_spaces` are those whose addresses the run is for. Stores to global memory matter only if some of it
 * is given. */
Slice slice_find(const Flow *flow, unsigned wanted_spaces, bool global_memory_given);
Slice slice_of_all(const Flow *flow);

/* The registers that decide whether it makes a request, and which. */
RegisterSet read_for_request(const Instruction *instruction);
