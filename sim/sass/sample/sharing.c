/* One SM cannot tell what L2 holds, since the other SMs fill it too. So the blocks of a wave are compared
 * here: a sector that many of them touch comes from DRAM once. */
#include "sass/sample/private.h"

#include "model/memory_system.h"
#include "sass/run/transfer.h"

enum {
    N_LINE_SLOTS = 1 << 19,
    MAX_LINES = N_LINE_SLOTS / 4 * 3,
    REUSE_FACTOR = 2, /* data that blocks touch this often is held by all parts of L2 */
};

/* A line, for reading or for writing. */
typedef struct {
    uint64_t key;                   /* 0 for a free slot */
    uint32_t block;                 /* the latest to touch it */
    uint8_t sectors, block_sectors; /* touched by any block, and by that one */
} LineUse;

typedef struct {
    uint64_t low_line, end_line;
    uint64_t bytes; /* in the blocks that were run for the SM */
    bool writes;
    /* In the compared blocks: the sectors that were new to their block, those that DRAM must move for all
     * blocks, and of a store the bytes that it wrote. */
    uint64_t block_sectors, dram_sectors, written_bytes;
} InstructionUse;

struct Sharing {
    size_t n_instructions;
    InstructionUse *uses;
    LineUse *lines;
    unsigned n_lines;
    uint32_t block;
    bool is_compared;
};

Sharing *
sharing_new(size_t n_instructions)
{
    Sharing *sharing = g_new0(Sharing, 1);

    sharing->n_instructions = n_instructions;
    sharing->uses = g_new0(InstructionUse, n_instructions);
    return sharing;
}

void
sharing_free(Sharing *sharing)
{
    g_free(sharing->uses);
    g_free(sharing->lines);
    g_free(sharing);
}

void
sharing_start_block(Sharing *sharing, bool is_compared)
{
    sharing->block++;
    sharing->is_compared = is_compared;
    if (is_compared && !sharing->lines)
        sharing->lines = g_new0(LineUse, N_LINE_SLOTS);
}

static void
compare_line(Sharing *sharing, InstructionUse *use, uint64_t line, unsigned sectors, unsigned bytes)
{
    uint64_t key = 2 * line + use->writes + 2;
    size_t slot = line_hash(key) % N_LINE_SLOTS;

    if (sharing->n_lines == MAX_LINES)
        return;
    while (sharing->lines[slot].key != 0 && sharing->lines[slot].key != key)
        slot = (slot + 1) % N_LINE_SLOTS;

    LineUse *seen = &sharing->lines[slot];
    unsigned moved = use->writes ? sectors : sectors_read_from_dram(sectors);

    sharing->n_lines += seen->key == 0;
    if (seen->block != sharing->block)
        *seen = (LineUse){ key, sharing->block, seen->sectors };
    use->block_sectors += __builtin_popcount(sectors & ~seen->block_sectors);
    use->dram_sectors += __builtin_popcount(moved & ~seen->sectors);
    use->written_bytes += bytes;
    seen->block_sectors |= sectors;
    seen->sectors |= moved;
}

static void
extend(InstructionUse *use, uint64_t low_line, uint64_t end_line)
{
    use->low_line = use->end_line == 0 ? low_line : MIN(use->low_line, low_line);
    use->end_line = MAX(use->end_line, end_line);
}

void
sharing_add_request(Sharing *sharing, const LaunchSample *sample, const WarpEvent *event)
{
    const SampledRequest *request = &g_array_index(sample->requests, SampledRequest, event->index);
    InstructionUse *use = &sharing->uses[event->end - 1];

    for (unsigned i = 0; i < request->n_lines && !request->is_local; i++) {
        const RequestLine *line = &g_array_index(sample->lines, RequestLine, request->first_line + i);
        uint64_t number = event->base_line + line->offset;

        use->writes = request->traffic != TRAFFIC_LOAD;
        extend(use, number, number + 1);
        if (sharing->is_compared)
            compare_line(sharing, use, number, line->sector_mask, i == 0 ? request->lane_bytes : 0);
        else
            use->bytes += (uint64_t) __builtin_popcount(line->sector_mask) * SECTOR_BYTES;
    }
}

static unsigned
compare_bytes(Sharing *sharing, InstructionUse *use, uint64_t address, uint64_t size_bytes)
{
    unsigned n_lines = 0;

    for (uint64_t end = address + size_bytes, next; address < end; address = next, n_lines++) {
        next = MIN(end, address - address % LINE_BYTES + LINE_BYTES);

        unsigned first = address % LINE_BYTES / SECTOR_BYTES, last = (next - 1) % LINE_BYTES / SECTOR_BYTES;

        compare_line(sharing, use, address / LINE_BYTES, (2U << last) - (1U << first), next - address);
    }
    return n_lines;
}

static unsigned
add_tensor_copy(Sharing *sharing, InstructionUse *use, const Issue *issue, const TileOperand *tile)
{
    Transfer transfer = { .tile = *tile, .has_size = true };
    const TensorMap *map = &transfer.map;
    unsigned n_lines = 0;
    uint64_t address;

    if (!find_box_in_tensor(issue, use->writes ? 1 : 2, &transfer))
        return 0;
    for (unsigned row = 0, n_rows = tile->bytes / tile->row_bytes; row < n_rows;
         row += sharing->is_compared || row + 1 == n_rows ? 1 : n_rows - 1) {
        if (!tensor_map_element(map, transfer.coordinates, row, 0, &address))
            continue;
        extend(use, address / LINE_BYTES, (address + tile->row_bytes - 1) / LINE_BYTES + 1);
        if (sharing->is_compared)
            n_lines += compare_bytes(sharing, use, address, tile->row_bytes);
    }
    return n_lines;
}

unsigned
sharing_add_bulk_copy(Sharing *sharing, const Issue *issue, const TileOperand *tile)
{
    InstructionUse *use = &sharing->uses[issue->step->index];
    uint64_t address;
    Cause cause;

    use->writes = issue->step->access->op.kind == OP_BULK_STORE;
    use->bytes += sharing->is_compared ? 0 : tile->bytes;
    if (opcode_takes_tensor_map(issue->step->instruction->opcode))
        return add_tensor_copy(sharing, use, issue, tile);
    if (!peek_pointer(issue, operand_of(issue, use->writes ? 0 : 1), &address, &cause))
        return 0;
    extend(use, address / LINE_BYTES, (address + tile->bytes - 1) / LINE_BYTES + 1);
    return sharing->is_compared ? compare_bytes(sharing, use, address, tile->bytes) : 0;
}

void
sharing_note_neighbours(const Sharing *sharing, LaunchSample *sample)
{
    for (size_t i = 0; i < sharing->n_instructions; i++) {
        const InstructionUse *use = &sharing->uses[i];

        sample->traffic[i].unshared = use->dram_sectors < use->block_sectors
                                          ? (float) use->dram_sectors / (float) use->block_sectors
                                          : 1;
    }
}

static int
compare_low_lines(const void *a, const void *b)
{
    const InstructionUse *left = *(InstructionUse *const *) a, *right = *(InstructionUse *const *) b;

    return (left->low_line > right->low_line) - (left->low_line < right->low_line);
}

/* The uses are those of one buffer. It is touched no further than they span, and no more than they ask for.
 */
static void
add_buffer(const Sharing *sharing, InstructionUse **uses, unsigned n_uses, uint64_t span_bytes, double scale,
           LaunchSample *sample)
{
    double bytes = 0, written_bytes = 0, written_sectors = 0, block_sectors = 0, dram_sectors = 0;

    for (unsigned i = 0; i < n_uses; i++) {
        bytes += (double) uses[i]->bytes * scale;
        block_sectors += (double) uses[i]->block_sectors;
        dram_sectors += (double) uses[i]->dram_sectors;
        written_bytes += uses[i]->writes ? (double) uses[i]->written_bytes : 0;
        written_sectors += uses[i]->writes ? (double) uses[i]->dram_sectors : 0;
    }

    double footprint = MIN(bytes, (double) span_bytes);
    double waste =
        dram_waste(bytes * (block_sectors ? MAX(dram_sectors / block_sectors, 1) : 1) / (double) span_bytes);
    /* A sector that is written only in part must be read first. */
    double passes = written_sectors ? 1 + (written_bytes < 0.9 * written_sectors * SECTOR_BYTES) : 1;

    sample->footprint_bytes += footprint;
    if (block_sectors > REUSE_FACTOR * dram_sectors)
        sample->reused_bytes += footprint;
    for (unsigned i = 0; i < n_uses; i++) {
        const InstructionUse *use = uses[i];
        double share = use->block_sectors ? (double) use->dram_sectors / (double) use->block_sectors
                       : block_sectors    ? dram_sectors / block_sectors
                                          : 1;

        InstructionTraffic *traffic = &sample->traffic[use - sharing->uses];

        traffic->dram_share = (float) (share * waste * (use->writes ? passes : 1));
        traffic->span_bytes = span_bytes;
    }
}

/* Instructions whose ranges of addresses overlap are taken to use one buffer. */
void
sharing_finish(const Sharing *sharing, double scale, LaunchSample *sample)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();

    sample->footprint_bytes = sample->reused_bytes = 0;
    for (size_t i = 0; i < sharing->n_instructions; i++)
        if (sharing->uses[i].end_line != 0)
            g_ptr_array_add(sorted, &sharing->uses[i]);
    g_ptr_array_sort(sorted, compare_low_lines);

    InstructionUse **uses = (InstructionUse **) sorted->pdata;

    for (guint first = 0, end; first < sorted->len; first = end) {
        uint64_t end_line = uses[first]->end_line;

        for (end = first + 1; end < sorted->len && uses[end]->low_line < end_line; end++)
            end_line = MAX(end_line, uses[end]->end_line);
        add_buffer(sharing, uses + first, end - first, (end_line - uses[first]->low_line) * LINE_BYTES, scale,
                   sample);
    }

    double moved[2] = { 0 }; /* read and written */

    for (size_t i = 0; i < sharing->n_instructions; i++)
        moved[sharing->uses[i].writes] += (double) sharing->uses[i].bytes * sample->traffic[i].dram_share;
    sample->write_share = moved[1] / MAX(moved[0] + moved[1], 1);
}
