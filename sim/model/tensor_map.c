/* The fields are where the code for tensormap.replace writes them. Measured: H100, CUDA 13.0; see
 * tests/sass/gpu/tensor_maps.txt. The limits are documented with cuTensorMapEncodeTiled(). */
#include "model/tensor_map.h"

#include "base/error.h"

#include <inttypes.h>
#include <string.h>

enum {
    WORD_FORMAT = 2,
    WORD_STRIDES = 3,
    WORD_STRIDE_TOPS = 7,
    WORD_SIZES = 8,
    WORD_STEPS = 13,
    WORD_PIXELS = 15,
    /* The driver adds these two. A map that is built on the device works without them. */
    WORD_BOX_BYTES = 16,
    WORD_SWIZZLE_PERIOD = 18,
    BYTE_BOX = 0x37,

    SHIFT_RANK = 4,
    SHIFT_TYPE = 7,
    SHIFT_INTERLEAVE = 11,
    SHIFT_SWIZZLE = 13,
    SHIFT_FILL = 15,
    SHIFT_TF32 = 16,
    SHIFT_L2 = 17,
    SHIFT_ATOM = 19,

    MAX_STEP = 8,
    STRIDE_UNIT_BYTES = 16,
    STRIDE_BITS = 40,
};

const TensorType tensor_types[] = {
    { "u8", 0, 1 },
    { "u16", 1, 2 },
    { "u32", 2, 4 },
    { "s32", 3, 4 },
    { "u64", 4, 8 },
    { "s64", 5, 8 },
    { "f16", 6, 2 },
    { "f32", 7, 4 },
    { "f32_ftz", 8, 4 },
    { "f64", 9, 8 },
    { "bf16", 10, 2 },
    { "tf32", 7, 4, .rounds_to_tf32 = true },
    { "tf32_ftz", 8, 4, .rounds_to_tf32 = true },
    { NULL },
};

static gboolean
check_dimension(const TensorMap *map, unsigned i, GError **error)
{
    if (map->size[i] == 0 || map->size[i] > UINT64_C(1) << 32)
        return fail_input(error, "a tensor's size runs from 1 to 2^32, not %" PRIu64, map->size[i]);
    if (map->box[i] == 0 || map->box[i] > MAX_BOX_SIDE)
        return fail_input(error, "a box's side runs from 1 to %d, not %u", MAX_BOX_SIDE, map->box[i]);
    if (map->steps[i] == 0 || map->steps[i] > MAX_STEP)
        return fail_input(error, "a step runs from 1 to %d, not %u", MAX_STEP, map->steps[i]);
    if (i > 0 &&
        (map->stride_bytes[i - 1] % STRIDE_UNIT_BYTES != 0 || map->stride_bytes[i - 1] >> STRIDE_BITS))
        return fail_input(error, "a stride is a multiple of 16 B below 2^40, not %" PRIu64 " B",
                          map->stride_bytes[i - 1]);
    return TRUE;
}

static gboolean
check_map(const TensorMap *map, GError **error)
{
    unsigned row_bytes = map->box[0] * map->type->bytes;

    for (unsigned i = 0; i < map->rank; i++)
        if (!check_dimension(map, i, error))
            return FALSE;
    if (map->interleave)
        return map->rank >= 3 || fail_input(error, "an interleaved tensor has at least 3 dimensions");
    if (row_bytes % CHUNK_BYTES != 0)
        return fail_input(error, "the box's first side has %u B, which is no multiple of 16", row_bytes);
    if (map->swizzle != SWIZZLE_NONE && row_bytes > swizzle_span_bytes(map->swizzle))
        return fail_input(
            error,
            "the box's first side has %u B, more than its swizzle spans; the innermost side comes first",
            row_bytes);
    return TRUE;
}

gboolean
tensor_map_encode(const TensorMap *map, uint32_t words[TENSOR_MAP_WORDS], GError **error)
{
    unsigned atom = map->swizzle == SWIZZLE_128B_ATOM_32B ? 1 : map->swizzle == SWIZZLE_128B_ATOM_64B ? 3 : 0;
    unsigned span = swizzle_span_bytes(map->swizzle);

    if (!check_map(map, error))
        return FALSE;
    memset(words, 0, TENSOR_MAP_BYTES);
    memcpy(words, &map->address, sizeof map->address);
    words[WORD_FORMAT] =
        (map->rank - 1) << SHIFT_RANK | map->type->code << SHIFT_TYPE | map->interleave << SHIFT_INTERLEAVE |
        __builtin_ctz(span / CHUNK_BYTES) << SHIFT_SWIZZLE | map->fills_nan << SHIFT_FILL |
        map->type->rounds_to_tf32 << SHIFT_TF32 | map->l2_promotion << SHIFT_L2 | atom << SHIFT_ATOM;
    words[WORD_BOX_BYTES] = map->type->bytes;
    words[WORD_SWIZZLE_PERIOD] = map->swizzle == SWIZZLE_NONE ? span : MATRIX_ROWS * span;
    for (unsigned i = 0; i < map->rank; i++) {
        words[WORD_SIZES + i] = map->size[i] - 1;
        words[WORD_STEPS] |= (map->steps[i] - 1) << 3 * i;
        ((uint8_t *) words)[BYTE_BOX + i] = map->box[i] - 1;
        words[WORD_BOX_BYTES] *= map->box[i] / map->steps[i];
    }
    for (unsigned i = 0; i + 1 < map->rank; i++) {
        words[WORD_STRIDES + i] = map->stride_bytes[i] / STRIDE_UNIT_BYTES;
        words[WORD_STRIDE_TOPS] |= map->stride_bytes[i] / STRIDE_UNIT_BYTES >> 32 << 4 * i;
    }
    return TRUE;
}

TensorMap
tensor_map_decode(const uint32_t words[TENSOR_MAP_WORDS])
{
    static const Swizzle by_span[] = { SWIZZLE_NONE, SWIZZLE_32B, SWIZZLE_64B, SWIZZLE_128B };
    static const Swizzle by_atom[] = { SWIZZLE_128B, SWIZZLE_128B_ATOM_32B, SWIZZLE_UNKNOWN,
                                       SWIZZLE_128B_ATOM_64B };
    uint32_t format = words[WORD_FORMAT];
    TensorMap map = {
        .address = (uint64_t) words[1] << 32 | words[0],
        .rank = MIN((format >> SHIFT_RANK & 7) + 1, MAX_TENSOR_RANK),
        .im2col_pixels = format & 1 ? (words[WORD_PIXELS] & 0x3ff) + 1 : 0,
        .swizzle = by_span[format >> SHIFT_SWIZZLE & 3],
        .interleave = format >> SHIFT_INTERLEAVE & 3,
        .l2_promotion = format >> SHIFT_L2 & 3,
        .fills_nan = format >> SHIFT_FILL & 1,
    };

    if (map.swizzle == SWIZZLE_128B)
        map.swizzle = by_atom[format >> SHIFT_ATOM & 3];
    for (const TensorType *type = tensor_types; type->name; type++)
        if (type->code == (format >> SHIFT_TYPE & 15) && type->rounds_to_tf32 <= (format >> SHIFT_TF32 & 1))
            map.type = type;
    for (unsigned i = 0; i < map.rank; i++) {
        map.size[i] = (uint64_t) words[WORD_SIZES + i] + 1;
        map.steps[i] = (words[WORD_STEPS] >> 3 * i & 7) + 1;
        map.box[i] = ((const uint8_t *) words)[BYTE_BOX + i] + 1;
    }
    for (unsigned i = 0; i + 1 < map.rank; i++)
        map.stride_bytes[i] =
            ((uint64_t) (words[WORD_STRIDE_TOPS] >> 4 * i & 15) << 32 | words[WORD_STRIDES + i]) *
            STRIDE_UNIT_BYTES;
    return map;
}

/* A copy takes every element along the first dimension, and each `steps`-th along the others. */
static unsigned
rows_along(const TensorMap *map, unsigned dimension)
{
    return (map->box[dimension] + map->steps[dimension] - 1) / map->steps[dimension];
}

/* A swizzled row takes up its whole span, even if it is shorter. */
TileOperand
tensor_map_box(const TensorMap *map, bool gathers)
{
    TileOperand box = { .present = true, .swizzle = map->swizzle };
    uint64_t rows = 1;

    if (!map->type || map->interleave)
        return box;
    for (unsigned i = 1; i < map->rank; i++)
        rows *= rows_along(map, i);
    rows = gathers ? GATHERED_ROWS : map->im2col_pixels ? map->im2col_pixels : rows;
    box.row_bytes = map->box[0] * map->type->bytes;
    box.pitch_bytes = MAX(box.row_bytes, swizzle_span_bytes(map->swizzle));
    box.bytes = MIN(rows * box.row_bytes, UINT32_MAX);
    return box;
}

bool
tensor_map_element(const TensorMap *map, const int32_t coordinates[MAX_TENSOR_RANK], unsigned row,
                   unsigned column, uint64_t *address)
{
    *address = map->address;
    for (unsigned i = 0; i < map->rank; i++) {
        uint64_t index =
            (int64_t) coordinates[i] + (i == 0 ? column : row % rows_along(map, i) * map->steps[i]);

        if (index >= map->size[i])
            return false;
        *address += index * (i == 0 ? map->type->bytes : map->stride_bytes[i - 1]);
        row /= i == 0 ? 1 : rows_along(map, i);
    }
    return true;
}
