/* What TMA's copies and their kin share. Each lands as soon as it is issued. */
#pragma once

#include "model/tensor_map.h"
#include "sass/run/mbarriers.h"

typedef struct Transfer Transfer;

/* What one instruction puts into shared memory. */
struct Transfer {
    Cell address, mbarrier; /* with a rank in their top bytes */
    Cell ranks;             /* a mask of the blocks that receive it; 0 for the one that the address names */
    TileOperand tile;
    bool has_size;
    Cause cause; /* of its data being unknown */
    /* Gives the `size_bytes` at an offset in the tile, before its swizzle. NULL leaves the tile unknown. */
    Cell (*read)(const Issue *issue, const Transfer *transfer, uint32_t offset_bytes, unsigned size_bytes);
    const uint8_t *bytes; /* in place of `read`: the whole tile, when the program computes */
    /* For `read`: where a bulk copy starts, or else a tensor copy's box. */
    uint64_t source;
    TensorMap map;
    int32_t coordinates[MAX_TENSOR_RANK];
};

static inline const Operand *
operand_of(const Issue *issue, unsigned index)
{
    return &issue->step->instruction->operands[index];
}

static inline Cell
read_global(const Issue *issue, uint64_t address, unsigned size_bytes)
{
    return generic_read(&issue->block->memory, address, size_bytes, issue->step->index);
}

static inline void
note_unknown_size(const Issue *issue, Cause cause)
{
    counts_add_gap(issue->cluster->counts, GAP_UNKNOWN_SIZE, issue->step->index, cause);
}

/* False, with its cause, unless both words of the address in the operand's brackets are known. */
bool read_pointer(const Issue *issue, const Operand *operand, uint64_t *address, Cause *cause);
/* The same for a pointer that is only looked at, so that blocks need not be told apart by it. */
bool peek_pointer(const Issue *issue, const Operand *operand, uint64_t *address, Cause *cause);
void place_tile(TileOperand *tile, Cell address);

/* Reads the destination, the mbarrier and the mask of a multicast. */
void start_transfer(const Issue *issue, Transfer *transfer);
/* Whether to copy the data at this global address. Otherwise the transfer learns why its data is unknown. */
bool wants_data(const Issue *issue, Transfer *transfer, uint64_t address);
void write_tile(const Issue *issue, const Transfer *transfer, Block *block);
/* Writes the tile in each block that receives it, and signals the mbarriers. */
void complete_transfer(const Issue *issue, const Transfer *transfer);
void count_and_complete(const Issue *issue, Transfer *transfer);

/* Whether the contents of global memory matter. */
bool keeps_global(const Issue *issue);
void overwrite_global(const Issue *issue, bool is_known, uint64_t address);

/* Each is false unless the size is known. */
bool read_bulk_size(const Issue *issue, TileOperand *tile);
bool read_box(const Issue *issue, TileOperand *tile);
/* Reads the whole map, and the coordinates from this word of the first operand on. False unless the box can
 * then be found in the tensor. */
bool find_box_in_tensor(const Issue *issue, unsigned first_word, Transfer *transfer);

void run_tensor_load(const Issue *issue);
void run_tensor_store(const Issue *issue);
