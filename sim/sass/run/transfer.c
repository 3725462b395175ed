#include "sass/run/transfer.h"

enum {
    MASK_SHIFT = 16, /* of a multicast's mask of blocks, in its last operand */
};

void
place_tile(TileOperand *tile, Cell address)
{
    tile->present = true;
    tile->has_address = !address.unknown_bits;
    tile->address = tile->has_address ? address.number & OFFSET_BITS : 0;
}

void
write_tile(const Issue *issue, const Transfer *transfer, Block *block)
{
    const TileOperand *tile = &transfer->tile;
    Cause cause =
        transfer->cause.kind == CAUSE_UNSET ? issue_cause(issue, CAUSE_ASYNCHRONOUS) : transfer->cause;
    unsigned unit = transfer->map.type ? MIN(transfer->map.type->bytes, 4) : 4;

    if (!tile->has_address) {
        memory_forget(&block->memory, SPACE_SHARED, 0, transfer->address.cause);
    } else if (!transfer->has_size) {
        shared_forget(&block->memory, tile->address,
                      next_mbarrier_address(block, tile->address) - tile->address, cause);
    } else if (transfer->bytes) {
        for (uint32_t offset = 0; offset < tile->bytes; offset += CHUNK_BYTES)
            memcpy(block->memory.bytes + tile_chunk_address(tile, offset / CHUNK_BYTES),
                   transfer->bytes + offset, CHUNK_BYTES);
    } else if (!transfer->read || issue->undecided) {
        shared_forget(&block->memory, tile->address, tile_end_address(tile) - tile->address, cause);
    } else {
        for (uint32_t offset = 0; offset < tile->bytes; offset += unit)
            shared_write(&block->memory,
                         tile_chunk_address(tile, offset / CHUNK_BYTES) + offset % CHUNK_BYTES, unit,
                         transfer->read(issue, transfer, offset, unit));
    }
}

/* A multicast tells the mbarrier at the same offset in each block that it reaches. With .2CTA, that mbarrier
 * is in the block of the receiver's pair that its address names. */
static void
signal_landing(const Issue *issue, const Transfer *transfer, unsigned rank)
{
    unsigned named = transfer->mbarrier.number >> RANK_SHIFT;

    if (transfer->ranks.number)
        named = issue->step->access && issue->step->access->op.block_pair ? (rank & ~1U) | (named & 1) : rank;
    if (transfer->has_size)
        signal_mbarrier(issue, issue_block_at(issue, named), transfer->mbarrier.number,
                        (MbarrierSignal){ .bytes = -(int32_t) transfer->tile.bytes });
    else
        signal_unknown_bytes(issue, issue_block_at(issue, named), transfer->mbarrier.number);
}

void
complete_transfer(const Issue *issue, const Transfer *transfer)
{
    Cell named = transfer->address.unknown_bits ? transfer->mbarrier : transfer->address;

    if (issue->undecided || transfer->mbarrier.unknown_bits || transfer->ranks.unknown_bits) {
        lose_mbarriers(issue->cluster, issue->undecided               ? issue->cause
                                       : transfer->ranks.unknown_bits ? transfer->ranks.cause
                                                                      : transfer->mbarrier.cause);
        return;
    }
    FOR_EACH_LANE (rank, transfer->ranks.number ? transfer->ranks.number
                                                : lane_bit(MIN(named.number >> RANK_SHIFT, 31))) {
        if (issue->cluster->program->slice.spaces_kept & SPACE_SHARED)
            write_tile(issue, transfer, issue_block_at(issue, rank));
        signal_landing(issue, transfer, rank);
    }
}

/* [UR] holds the destination, and the next register its mbarrier. */
void
start_transfer(const Issue *issue, Transfer *transfer)
{
    transfer->address = issue_bracket(issue, operand_of(issue, 0), 0);
    transfer->mbarrier = issue_bracket(issue, operand_of(issue, 0), 1);
    place_tile(&transfer->tile, transfer->address);
    if (issue->step->copy.is_multicast) {
        transfer->ranks = issue_uniform(issue, operand_of(issue, 2)->index, 0);
        transfer->ranks.number >>= MASK_SHIFT;
        transfer->ranks.unknown_bits >>= MASK_SHIFT;
    }
}

void
count_and_complete(const Issue *issue, Transfer *transfer)
{
    TileOperands tiles = { .a = transfer->tile,
                           .multicast_blocks =
                               __builtin_popcount(transfer->ranks.number & ~transfer->ranks.unknown_bits) };

    if (!issue_tile(issue, &tiles))
        return;
    transfer->tile = tiles.a;
    complete_transfer(issue, transfer);
}

bool
read_pointer(const Issue *issue, const Operand *operand, uint64_t *address, Cause *cause)
{
    Cell low = issue_bracket(issue, operand, 0), high = issue_bracket(issue, operand, 1);

    *address = (uint64_t) high.number << 32 | low.number;
    *cause = low.unknown_bits ? low.cause : high.cause;
    return !low.unknown_bits && !high.unknown_bits;
}

bool
peek_pointer(const Issue *issue, const Operand *operand, uint64_t *address, Cause *cause)
{
    issue->cluster->box.ignores_pins = true;

    bool is_known = read_pointer(issue, operand, address, cause);

    issue->cluster->box.ignores_pins = false;
    return is_known;
}

bool
keeps_global(const Issue *issue)
{
    return issue->cluster->program->slice.spaces_kept & SPACE_GLOBAL;
}

bool
wants_data(const Issue *issue, Transfer *transfer, uint64_t address)
{
    Cause cause = read_global(issue, address, 4).cause;

    transfer->cause = cause.kind == CAUSE_BUFFER ? cause : (Cause){ 0 };
    if (!keeps_global(issue) || !setup_global_is_given(issue->cluster->program->setup, address))
        return false;
    transfer->cause =
        issue_cause(issue, issue->cluster->copies_tile_data ? CAUSE_ASYNCHRONOUS : CAUSE_NOT_COPIED);
    return issue->cluster->copies_tile_data;
}

/* What a copy writes to global memory is not followed, so given contents may be out of date afterwards. */
void
overwrite_global(const Issue *issue, bool is_known, uint64_t address)
{
    if (!is_known || setup_global_is_given(issue->cluster->program->setup, address))
        memory_forget(&issue->block->memory, SPACE_GLOBAL, 0, issue_cause(issue, CAUSE_ASYNCHRONOUS));
}
