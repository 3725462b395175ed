/* Documented: CUTLASS's cute/arch/mma_sm90_desc.hpp and mma_sm100_desc.hpp, which spell out the PTX manual's
 * "matrix descriptor", "shared memory descriptor" and "instruction descriptor". */
#include "model/descriptors.h"

#include "base/integers.h"

typedef struct {
    unsigned first, width;
} BitField;

/* The first three count chunks. */
static const BitField address_field = { 0, 14 }, leading_field = { 16, 14 }, stride_field = { 32, 14 };
static const BitField version_field = { 46, 2 }, base_offset_field = { 49, 3 }, mode_field = { 61, 3 };

/* wgmma ignores the lowest bit of the field. */
static const Swizzle modes[8] = {
    [0] = SWIZZLE_NONE, [1] = SWIZZLE_128B_ATOM_32B, [2] = SWIZZLE_128B, [4] = SWIZZLE_64B, [6] = SWIZZLE_32B,
};

static const BitField sparse_field = { 2, 1 }, a_type_field = { 7, 3 }, transpose_a_field = { 15, 1 };
static const BitField transpose_b_field = { 16, 1 }, n_field = { 17, 6 }, m_field = { 24, 5 };
static const BitField long_k_field = { 31, 1 };

enum {
    TYPE_TF32 = 2,
};

static unsigned
field_of(uint64_t word, BitField field)
{
    return word >> field.first & ((1U << field.width) - 1);
}

static uint64_t
place_field(unsigned value, BitField field)
{
    return (uint64_t) (value & ((1U << field.width) - 1)) << field.first;
}

static bool
is_known(uint64_t known_bits, BitField field)
{
    return field_of(~known_bits, field) == 0;
}

TileOperand
matrix_descriptor_decode(const Op *op, uint64_t descriptor, uint64_t known_bits)
{
    TileOperand operand = { .present = true, .has_address = is_known(known_bits, address_field) };
    unsigned mode = field_of(descriptor, mode_field);

    if (operand.has_address)
        operand.address = field_of(descriptor, address_field) * CHUNK_BYTES;
    if (!is_known(known_bits, mode_field) || !is_known(known_bits, leading_field) ||
        !is_known(known_bits, stride_field) || !is_known(known_bits, base_offset_field))
        return operand;
    operand.swizzle = modes[op->kind == OP_WARPGROUP_MMA ? mode & ~1U : mode];
    operand.leading_bytes = field_of(descriptor, leading_field) * CHUNK_BYTES;
    operand.stride_bytes = field_of(descriptor, stride_field) * CHUNK_BYTES;
    operand.base_offset = field_of(descriptor, base_offset_field);
    return operand;
}

uint64_t
matrix_descriptor_encode(const Op *op, const TileOperand *operand)
{
    unsigned mode = G_N_ELEMENTS(modes) - 1;

    while (mode > 0 && (modes[mode] != operand->swizzle || modes[mode] == SWIZZLE_UNKNOWN))
        mode--;
    return place_field(operand->address / CHUNK_BYTES, address_field) |
           place_field(operand->leading_bytes / CHUNK_BYTES, leading_field) |
           place_field(operand->stride_bytes / CHUNK_BYTES, stride_field) |
           place_field(op->kind != OP_WARPGROUP_MMA, version_field) |
           place_field(operand->base_offset, base_offset_field) | place_field(mode, mode_field);
}

MmaShape
mma_shape_of(const Op *op, uint32_t instruction_descriptor)
{
    MmaShape shape = op->shape;

    if (op->kind != OP_TCGEN05_MMA)
        return shape;
    shape.m = 16 * field_of(instruction_descriptor, m_field);
    shape.n = 8 * field_of(instruction_descriptor, n_field);
    if (shape.m < 32 || shape.m > 256 || !is_power_of_two(shape.m) || shape.n == 0 || shape.n > MAX_MMA_N)
        return (MmaShape){ 0 };
    if (shape.element_bits == 16 && field_of(instruction_descriptor, a_type_field) == TYPE_TF32)
        shape.element_bits = 32;
    shape.sparse = field_of(instruction_descriptor, sparse_field);
    shape.k = 8 * MMA_K_BYTES / shape.element_bits * (shape.sparse ? 2 : 1);
    /* sm_103 can take half as many 4-bit elements again. */
    if (shape.element_bits == 4 && field_of(instruction_descriptor, long_k_field))
        shape.k += shape.k / 2;
    return shape;
}

bool
instruction_descriptor_transposes(uint32_t instruction_descriptor, bool operand_b)
{
    return field_of(instruction_descriptor, operand_b ? transpose_b_field : transpose_a_field);
}
