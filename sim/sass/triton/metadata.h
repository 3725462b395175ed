/* The JSON file that Triton keeps beside a compiled kernel.
 * Documented: compile() in triton/compiler/compiler.py, and triton/backends/nvidia/driver.py, 3.6 and 3.9. */
#pragma once

#include "base/input.h"
#include "model/tensor_map.h"
#include "trace/records.h"

enum {
    MAX_SCRATCH_POINTERS = 2,
};

typedef struct {
    char *version; /* of Triton; "" if it does not tell */
    uint32_t shared_bytes;
    Dim3 cluster; /* the blocks that run one program of the grid */
    /* The pointers that Triton appends to the parameters, and the bytes behind each for one block. */
    unsigned n_scratch_pointers;
    uint64_t scratch_bytes[MAX_SCRATCH_POINTERS];
    /* A TensorMap for each descriptor that TMA uses, with its type, rank, box and swizzle. The type is NULL
     * if we cannot build such a map. */
    GArray *maps;
} TritonMetadata;

TritonMetadata *triton_metadata_read(Input *input, GError **error);
void triton_metadata_free(TritonMetadata *metadata);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TritonMetadata, triton_metadata_free)
