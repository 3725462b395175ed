/* What a warp's request to global memory touches: 32 B sectors, in lines of 128 B. */
#pragma once

#include "model/cost.h"
#include "model/opcode.h"

enum {
    SECTOR_BYTES = 32,
    LINE_BYTES = 128,
};

typedef struct {
    unsigned sectors;
    unsigned ideal_sectors; /* if the distinct bytes lay side by side from the start of a sector */
    unsigned n_lines;
    uint64_t lines[WARP_LANES];       /* each is an address / LINE_BYTES, in the order of their first lanes */
    uint8_t sector_masks[WARP_LANES]; /* of each line */
} Footprint;

/* Each address must be a multiple of the width, as the GPU demands. */
void global_footprint(const uint64_t addresses[WARP_LANES], uint32_t active, unsigned width_bytes,
                      Footprint *footprint);

/* Whether its requests to global memory count as sectors of loads or of stores. Those of atomics and of TMA
 * do not. */
bool opcode_has_sectors(const Opcode *opcode);
/* The same two counts for a cp.async. Its rule stands with the others of that instruction, in copy.c. */
unsigned copy_sectors(const Op *op, const Lanes *lanes, unsigned *ideal_sectors);
