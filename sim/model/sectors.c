#include "model/sectors.h"

/* A request counts each sector once, however many of its lanes use it.
 * Measured: H100, traces/h100-sectors.txt, 1,152 of 1,152 loads and stores. */
void
global_footprint(const uint64_t addresses[WARP_LANES], uint32_t active, unsigned width_bytes,
                 Footprint *footprint)
{
    uint32_t starts[WARP_LANES][LINE_BYTES / SECTOR_BYTES]; /* a bit for each byte at which a lane starts */
    unsigned n_lines = 0, n_distinct = 0, n_sectors = 0;

    for (uint32_t rest = active; rest != 0; rest &= rest - 1) {
        uint64_t address = addresses[first_lane(rest)];
        unsigned sector = address % LINE_BYTES / SECTOR_BYTES, line = n_lines;
        uint32_t start = UINT32_C(1) << address % SECTOR_BYTES;

        while (line > 0 && footprint->lines[line - 1] != address / LINE_BYTES)
            line--;
        if (line-- == 0) {
            line = n_lines++;
            footprint->lines[line] = address / LINE_BYTES;
            footprint->sector_masks[line] = 0;
        }
        if (!(footprint->sector_masks[line] >> sector & 1)) {
            footprint->sector_masks[line] |= 1 << sector;
            starts[line][sector] = 0;
            n_sectors++;
        }
        n_distinct += !(starts[line][sector] & start);
        starts[line][sector] |= start;
    }
    footprint->n_lines = n_lines;
    footprint->sectors = n_sectors;
    footprint->ideal_sectors = (n_distinct * width_bytes + SECTOR_BYTES - 1) / SECTOR_BYTES;
}

bool
opcode_has_sectors(const Opcode *opcode)
{
    return (opcode->action == ACTION_LOAD || opcode->action == ACTION_STORE ||
            opcode->action == ACTION_COPY) &&
           opcode_spaces(opcode) & SPACE_GLOBAL;
}
