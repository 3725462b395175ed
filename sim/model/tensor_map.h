/* A CUtensorMap: what TMA knows of a tensor in global memory, and of the box that one copy moves. NVIDIA
 * calls its bytes opaque, but kernels edit them in place, so only the driver's own encoding will do. */
#pragma once

#include "model/tile.h"

enum {
    TENSOR_MAP_BYTES = 128,
    TENSOR_MAP_WORDS = TENSOR_MAP_BYTES / 4,
    MAX_TENSOR_RANK = 5,
    /* Every 16 bits of an element that is out of range, whatever its type. Measured: H100. */
    TENSOR_FILL_NAN = 0x7ff7,
    GATHERED_ROWS = 4, /* of .tile::gather4 and .tile::scatter4 */
};

/* Masks of the words that decide what a copy does to shared memory, and of those that place it in the tensor.
 */
#define TENSOR_MAP_BOX_WORDS 0xe004U
#define TENSOR_MAP_TENSOR_WORDS 0x1ffbU
#define TENSOR_MAP_ADDRESS_WORDS 0x3U

typedef struct {
    const char *name;
    uint8_t code;  /* in the map */
    uint8_t bytes; /* of an element */
    bool rounds_to_tf32;
} TensorType;

/* Ends with a row that has no name. */
extern const TensorType tensor_types[];

/* Dimensions run from the innermost, as cuTensorMapEncodeTiled() takes them. */
typedef struct {
    uint64_t address;
    const TensorType *type; /* NULL for elements of less than a byte */
    unsigned rank;
    uint64_t size[MAX_TENSOR_RANK];
    uint64_t stride_bytes[MAX_TENSOR_RANK - 1]; /* of the dimensions after the first */
    uint32_t box[MAX_TENSOR_RANK], steps[MAX_TENSOR_RANK];
    unsigned im2col_pixels; /* 0 for a tiled map */
    Swizzle swizzle;
    uint8_t interleave, l2_promotion; /* as the driver's enums number them */
    bool fills_nan;
} TensorMap;

/* Of a tiled map. Refuses what the driver would refuse. */
gboolean tensor_map_encode(const TensorMap *map, uint32_t words[TENSOR_MAP_WORDS], GError **error);
TensorMap tensor_map_decode(const uint32_t words[TENSOR_MAP_WORDS]);

/* The box as it lies in shared memory, but for its address. `bytes` is 0 where no rule is known: for
 * interleaved tensors and elements of less than a byte. */
TileOperand tensor_map_box(const TensorMap *map, bool gathers);

/* Finds element `column` of a row of the box at these coordinates. False if it lies outside the tensor. */
bool tensor_map_element(const TensorMap *map, const int32_t coordinates[MAX_TENSOR_RANK], unsigned row,
                        unsigned column, uint64_t *address);
