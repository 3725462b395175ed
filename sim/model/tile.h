/* Tile operations: wgmma, tcgen05's mma and copy, TMA's copies and st.bulk. They have no lanes. Each names
 * one or two tiles of shared memory, which the hardware walks by itself. */
#pragma once

#include "model/cost.h"
#include "model/swizzle.h"

enum {
    CHUNK_BYTES = 16, /* the unit that descriptors address and that swizzles move */
    MAX_CLUSTER_BLOCKS = 16,
    WARPGROUP_WARPS = 4,
    /* Documented: PTX ISA, wgmma and cp.async.bulk.tensor. */
    MMA_K_BYTES = 32, /* what a dense wgmma or tcgen05.mma takes along K */
    MAX_MMA_N = 256,
    TRANSPOSABLE_BYTES = 2, /* only wgmma operands with elements of this size may be MN-major */
    MAX_BOX_SIDE = 256,     /* of a TMA box, in elements */
    BOX_ALIGNMENT_BYTES = 128,
};

/* Every field is zero where the source cannot tell it. */
typedef struct {
    bool present; /* false for an A in registers or tensor memory, and for a tile that is not read again */
    bool has_address;
    bool transposed;     /* an MN-major operand of an mma */
    uint8_t base_offset; /* of a matrix descriptor */
    Swizzle swizzle;
    uint32_t address; /* of the first chunk, before the swizzle */
    /* tile_operands_complete() works these three out for an instruction that takes descriptors. */
    uint32_t bytes;       /* read or written */
    uint32_t row_bytes;   /* of those, in each row */
    uint32_t pitch_bytes; /* from one row to the next */
    /* The two offsets of a matrix descriptor. They are known whenever its swizzle is. */
    uint32_t leading_bytes, stride_bytes;
} TileOperand;

/* An mma has A and B. A copy has only `a`, unless it also writes shared memory from there, at `b`. */
typedef struct {
    TileOperand a, b;
    uint32_t instruction_descriptor; /* tcgen05.mma's idesc, which holds its shape */
    uint32_t multicast_blocks;       /* how many blocks receive the tile; 0 means one */
} TileOperands;

/* Of one operation: by a whole warpgroup for wgmma, and over both SMs of a tcgen05 pair. */
typedef struct {
    Cost cost;
    unsigned bulk_bytes;    /* moved by TMA, counted in each block that receives them */
    unsigned tensor_cycles; /* for which it keeps an SM's tensor cores busy, at the least */
    bool size_is_unknown;   /* then all the figures are zero */
} TileCost;

/* Fills in what follows from the instruction, and clears what it has no use for. Refuses operands that no
 * such instruction can have. */
gboolean tile_operands_complete(const Op *op, TileOperands *operands, GError **error);

/* The operands must have passed tile_operands_complete(). */
TileCost tile_cost_of(const Arch *arch, const Op *op, const TileOperands *operands);

/* Where the hardware finds chunk `index` of a completed operand, swizzle included. Chunks count along the
 * rows. With an unknown swizzle they are taken to follow one another. */
uint32_t tile_chunk_address(const TileOperand *operand, unsigned index);
/* No chunk of the operand lies at or beyond this address. */
uint32_t tile_end_address(const TileOperand *operand);
