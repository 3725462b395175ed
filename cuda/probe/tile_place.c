#include "tile_place.h"

#include "model/descriptors.h"
#include "model/tensor_map.h"

#include <string.h>

enum {
    MAX_PORTABLE_CLUSTER_BLOCKS = 8,
    MAX_BARRIER_BYTES = (1 << 20) - 1, /* that an mbarrier can await */
};

/* Captured addresses count the driver's reserved bytes, which keep the phase of every swizzle. */
static bool
fit_operand(const Driver *driver, TileOperand *operand)
{
    uint32_t room = driver->shared_bytes - BARRIER_BYTES;

    if (tile_end_address(operand) > room && operand->address >= driver->reserved_bytes)
        operand->address -= driver->reserved_bytes;
    return tile_end_address(operand) <= room;
}

static unsigned
largest_divisor(unsigned n, unsigned limit)
{
    while (n % limit != 0)
        limit--;
    return limit;
}

/* The tensor is exactly one box of 32-bit elements. Its rows fill the dimensions from the second on. */
static bool
encode_tensor_map(const Driver *driver, const Op *op, const TileOperand *box, DeviceRequest *placed)
{
    static const CUtensorMapSwizzle modes[N_SWIZZLES] = { [SWIZZLE_32B] = CU_TENSOR_MAP_SWIZZLE_32B,
                                                          [SWIZZLE_64B] = CU_TENSOR_MAP_SWIZZLE_64B,
                                                          [SWIZZLE_128B] = CU_TENSOR_MAP_SWIZZLE_128B };
    unsigned rank = copy_rank(op), span = swizzle_span_bytes(box->swizzle);
    unsigned row_bytes = box->row_bytes != 0 ? box->row_bytes : rank == 1 ? box->bytes : span;
    unsigned n_rows = box->bytes / row_bytes, rows_left = n_rows;
    cuuint64_t extents[MAX_TENSOR_RANK] = { row_bytes / sizeof(uint32_t) },
               strides[MAX_TENSOR_RANK] = { row_bytes };
    cuuint32_t box_extents[MAX_TENSOR_RANK] = { extents[0] }, steps[MAX_TENSOR_RANK] = { 1, 1, 1, 1, 1 };
    const int corner[MAX_TENSOR_RANK] = { 0 };
    void *tensor = (void *) (uintptr_t) driver->tensor;
    _Alignas(128) CUtensorMap map;
    CUresult result;

    if (n_rows * row_bytes != box->bytes || driver->cuTensorMapEncodeTiled == NULL ||
        driver->cuTensorMapEncodeIm2col == NULL ||
        (span > CHUNK_BYTES && box->address + n_rows * span > driver->shared_bytes - BARRIER_BYTES))
        return false;
    for (unsigned i = 1; i < rank; i++) {
        extents[i] = box_extents[i] = largest_divisor(rows_left, MAX_BOX_SIDE);
        strides[i] = strides[i - 1] * extents[i];
        rows_left /= extents[i];
    }
    if (copy_is_im2col(op))
        result = driver->cuTensorMapEncodeIm2col(
            &map, CU_TENSOR_MAP_DATA_TYPE_UINT32, rank, tensor, extents, strides, corner, corner, extents[0],
            n_rows, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, modes[box->swizzle],
            CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    else
        result = driver->cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, rank, tensor, extents,
                                                strides, box_extents, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                                modes[box->swizzle], CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    memcpy(placed->tile.tensor_map, &map, sizeof map);
    return result == CUDA_SUCCESS && rows_left == 1;
}

static const char *
place_copy(const Driver *driver, const Op *op, const TileOperands *operands, DeviceRequest *placed)
{
    const TileOperand *tile = &operands->a;

    if (tile->bytes == 0 || tile->bytes % CHUNK_BYTES != 0)
        return "its size is not known, or is no multiple of 16 B";
    if (tile->bytes * ACCESSES_PER_ROUND > MAX_BARRIER_BYTES)
        return "it moves 64 KiB or more";
    if (operands->multicast_blocks > MAX_PORTABLE_CLUSTER_BLOCKS ||
        (operands->multicast_blocks > 0 && strstr(op->mnemonic, ".MULTICAST") == NULL))
        return "it goes to more than 8 blocks, or to several without .MULTICAST";
    if (copy_rank(op) > 0 && (tile->address % BOX_ALIGNMENT_BYTES != 0 || tile->swizzle > SWIZZLE_128B ||
                              !encode_tensor_map(driver, op, tile, placed)))
        return "no tensor map of this driver has such a box";
    placed->tile.a = tile->address;
    placed->tile.b = operands->b.address;
    placed->tile.bytes = tile->bytes;
    return NULL;
}

const char *
tile_place(const Driver *driver, const Op *op, const TileOperands *operands, DeviceRequest *placed)
{
    TileOperands fitted = *operands;

    memset(placed, 0, sizeof *placed);
    if (driver->cuda_version < 12040)
        return "its kernel needs a driver for CUDA 12.4 or later";
    if (!fit_operand(driver, &fitted.a) || !fit_operand(driver, &fitted.b))
        return "an address lies beyond this GPU's shared memory";
    if (op_is_tma(op))
        return place_copy(driver, op, &fitted, placed);
    if (driver->sm != op->first_sm)
        return "this GPU lacks the instruction";
    if (MAX(fitted.a.swizzle, fitted.b.swizzle) > SWIZZLE_128B ||
        ((fitted.a.transposed || fitted.b.transposed) && op->shape.element_bits != 16))
        return "wgmma has no such swizzle, and transposes only 16-bit elements";
    placed->tile.a = matrix_descriptor_encode(op, &fitted.a);
    placed->tile.b = matrix_descriptor_encode(op, &fitted.b);
    return NULL;
}
