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

/* Whether each of its lanes gives an address that may lie in one of these spaces. */
bool lanes_address(const Instruction *instruction, unsigned spaces);
/* The registers that decide whether it makes a request, and which. */
RegisterSet read_for_request(const Instruction *instruction);
/* Whether it may be the atomic with which tensormap.cp_fenceproxy copies a map to global memory. */
bool may_publish_tensor_map(const Instruction *instruction);
/* Whether an instruction that has no result and no definition might matter all the same. */
bool has_unknown_effect(const Instruction *instruction);
