/* The price of a tile operation. It depends on sizes alone: no address or swizzle gives one a conflict. */
#include "model/descriptors.h"
#include "model/plan.h"

/* The tensor cores read whole rows of the banks, through the same pipe as LDS.
 * Measured: H100, every wgmma of traces/h100-tiles.trace.
 * Assumed:  that tcgen05 reads its operands likewise, in each block of a pair, and that st.bulk writes whole
 *           rows. CUPTI lists wavefront counters for both on sm_100. */
static Cost
whole_rows(const Op *op, const TileOperands *operands, Basis basis)
{
    unsigned n_blocks = op->block_pair ? 2 : 1, bytes = operands->a.bytes + operands->b.bytes;
    unsigned wavefronts = n_blocks * ((bytes + BANK_ROW_BYTES - 1) / BANK_ROW_BYTES);

    return (Cost){
        .wavefronts = wavefronts, .cycles = wavefronts, .bytes_used = n_blocks * bytes, .basis = basis
    };
}

/* An SM multiplies 64 rows by 2 columns in a cycle on Hopper, and 128 rows on Blackwell. K does not matter:
 * the rate grows with it for narrow and sparse types.
 * Measured: H100, the same file.
 * Published: the B200's 4,096 BF16 multiply-adds a cycle; docs/internals/hardware.md has the source. */
static unsigned
tensor_cycles(const Op *op, MmaShape shape)
{
    return shape.m * shape.n / (op->kind == OP_WARPGROUP_MMA ? 128 : 256);
}

TileCost
tile_cost_of(const Arch *arch, const Op *op, const TileOperands *operands)
{
    Basis basis = plan_for(arch, op).basis;
    TileCost price = { .cost.basis = basis };

    /* TMA takes its turns at the banks outside the pipe, and no wavefront counter sees them.
     * Measured: H100, every copy of traces/h100-tiles.trace. */
    if (op_is_tma(op)) {
        price.bulk_bytes = operands->a.bytes * MAX(operands->multicast_blocks, 1);
        price.size_is_unknown = operands->a.bytes == 0;
        return price;
    }
    MmaShape shape = mma_shape_of(op, operands->instruction_descriptor);

    price.cost = whole_rows(op, operands, basis);
    price.tensor_cycles = op_is_mma(op) ? tensor_cycles(op, shape) : 0;
    price.size_is_unknown = op->kind == OP_BULK_FILL ? operands->a.bytes == 0 : shape.m == 0;
    return price;
}
