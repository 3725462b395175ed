/* Where the operands of a tile operation lie. tile_cost.c prices them. */
#include "model/tile.h"

#include "base/error.h"
#include "model/descriptors.h"

static unsigned
rows_per_group(Swizzle swizzle)
{
    return swizzle == SWIZZLE_128B_ATOM_32B ? 4 : MATRIX_ROWS;
}

/* Rows come in groups of eight, `stride_bytes` apart, and a row longer than the pitch goes on `leading_bytes`
 * later. An MN-major operand without a swizzle has the two offsets the other way round.
 * Documented: the canonical layouts in CUTLASS's cute/atom/mma_traits_sm90_gmma.hpp.
 * Measured:   H100, traces/h100-wgmma-chunks.txt, with any start, offsets and base offset. */
static uint32_t
chunk_offset(const TileOperand *operand, unsigned index)
{
    if (operand->row_bytes == 0 || operand->pitch_bytes == 0)
        return index * CHUNK_BYTES;

    bool swapped = operand->transposed && operand->swizzle == SWIZZLE_NONE;
    unsigned row = index * CHUNK_BYTES / operand->row_bytes, byte = index * CHUNK_BYTES % operand->row_bytes;
    unsigned group_rows = rows_per_group(operand->swizzle);

    return row % group_rows * operand->pitch_bytes + byte % operand->pitch_bytes +
           row / group_rows * (swapped ? operand->leading_bytes : operand->stride_bytes) +
           byte / operand->pitch_bytes * (swapped ? operand->stride_bytes : operand->leading_bytes);
}

uint32_t
tile_chunk_address(const TileOperand *operand, unsigned index)
{
    uint32_t pattern_start = operand->base_offset * BANK_ROW_BYTES;
    uint32_t address = operand->address + chunk_offset(operand, index);

    return swizzle_address(operand->swizzle, address - pattern_start) + pattern_start;
}

uint32_t
tile_end_address(const TileOperand *operand)
{
    unsigned span = swizzle_span_bytes(operand->swizzle);

    if (operand->bytes < CHUNK_BYTES)
        return operand->address + operand->bytes;
    return ((operand->address + chunk_offset(operand, operand->bytes / CHUNK_BYTES - 1)) / span + 1) * span;
}

/* The operand has `rows` along M or N, of `k` elements each. */
static void
shape_operand(TileOperand *operand, unsigned rows, unsigned k, unsigned element_bits)
{
    operand->bytes = rows * k * element_bits / 8;
    operand->row_bytes = (operand->transposed ? rows : k) * element_bits / 8;
    operand->pitch_bytes = operand->swizzle != SWIZZLE_UNKNOWN ? swizzle_span_bytes(operand->swizzle) : 0;
}

/* A sparse A stores half of its elements. Each block of a tcgen05 pair holds half of the rows of A and of B.
 */
static gboolean
complete_mma(const Op *op, TileOperands *operands, GError **error)
{
    uint32_t descriptor = operands->instruction_descriptor;
    MmaShape shape = mma_shape_of(op, descriptor);
    unsigned n_blocks = op->block_pair ? 2 : 1;

    if (op->kind == OP_WARPGROUP_MMA) {
        operands->b.present = true;
    } else if (descriptor != 0) {
        if (shape.m == 0)
            return fail_input(error, "0x%08x is not an instruction descriptor: it holds no shape",
                              descriptor);
        operands->a.transposed = instruction_descriptor_transposes(descriptor, false);
        operands->b.transposed = instruction_descriptor_transposes(descriptor, true);
    }
    shape_operand(&operands->a, shape.m / n_blocks, shape.k / (shape.sparse ? 2 : 1), shape.element_bits);
    shape_operand(&operands->b, shape.n / n_blocks, shape.k, shape.element_bits);
    return TRUE;
}

/* A box's rows follow one another at its pitch. */
static gboolean
complete_box(TileOperand *box, GError **error)
{
    box->row_bytes = box->row_bytes != 0 ? box->row_bytes : box->pitch_bytes;
    box->pitch_bytes = box->pitch_bytes != 0 ? box->pitch_bytes : box->row_bytes;
    box->stride_bytes = rows_per_group(box->swizzle) * box->pitch_bytes;
    box->leading_bytes = box->base_offset = 0;
    box->transposed = false;
    return box->row_bytes <= box->pitch_bytes ||
           fail_input(error, "rows of %u B overlap at a pitch of %u B", box->row_bytes, box->pitch_bytes);
}

static gboolean
check_operand(const Op *op, TileOperand *operand, GError **error)
{
    unsigned alignment = op->kind == OP_BULK_FILL ? 8 : CHUNK_BYTES;

    if (!operand->present)
        *operand = (TileOperand){ 0 };
    if (!operand->has_address)
        operand->address = 0;
    if (operand->address >= SHARED_LIMIT_BYTES || operand->bytes > SHARED_LIMIT_BYTES - operand->address)
        return fail_input(error, "%u B at address %u are outside shared memory, which ends below %u",
                          operand->bytes, operand->address, SHARED_LIMIT_BYTES);
    if (operand->address % alignment != 0)
        return fail_input(error, "address %u is misaligned: %s needs a multiple of %u", operand->address,
                          op->mnemonic, alignment);

    const uint32_t steps[] = { operand->row_bytes, operand->pitch_bytes, operand->leading_bytes,
                               operand->stride_bytes / (op_is_bulk(op) ? MATRIX_ROWS : 1) };

    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        if (steps[i] >= SHARED_LIMIT_BYTES)
            return fail_input(error, "a row or an offset of %u B is larger than shared memory", steps[i]);
    }
    return operand->base_offset < 8 ||
           fail_input(error, "a descriptor's base offset runs from 0 to 7, not %u", operand->base_offset);
}

gboolean
tile_operands_complete(const Op *op, TileOperands *operands, GError **error)
{
    bool completed = true;

    if (!op_is_tile(op))
        return fail_input(error, "%s takes an address from each lane, not a tile", op->mnemonic);
    if (operands->multicast_blocks > MAX_CLUSTER_BLOCKS)
        return fail_input(error, "a cluster has at most %d blocks, not %u", MAX_CLUSTER_BLOCKS,
                          operands->multicast_blocks);
    if (op->kind != OP_BULK_LOAD || operands->multicast_blocks == 1)
        operands->multicast_blocks = 0;
    if (op->kind != OP_TCGEN05_MMA)
        operands->instruction_descriptor = 0;
    if (op_is_mma(op)) {
        completed = complete_mma(op, operands, error);
    } else {
        operands->a.present = true;
        operands->b.present &= op->kind == OP_BULK_STORE;
        operands->b.bytes = operands->a.bytes;
        if (op_is_bulk(op))
            completed = complete_box(&operands->a, error) && complete_box(&operands->b, error);
        else
            shape_operand(&operands->a, op->shape.m, op->shape.k, op->shape.element_bits);
    }
    return completed && check_operand(op, &operands->a, error) && check_operand(op, &operands->b, error);
}
