/* Compiled kernels as a source: their machine code is run on the CPU. */
#pragma once

#include "model/gpu.h"
#include "sass/isa/listing.h"
#include "trace/stream.h"

typedef enum {
    COMPILED_FROM_CUDA,
    COMPILED_FROM_PTX,
    COMPILED_FROM_BINARY, /* a cubin, fatbin, object, library or executable */
} CompiledFrom;

typedef struct TritonEntry TritonEntry;

typedef struct BuildCache BuildCache;

/* Zero or NULL is "not given". */
typedef struct {
    const char *path;
    const char *name; /* for messages: it differs from `path` when the file came through a pipe */
    CompiledFrom from;
    const Arch *arch;
    const Gpu *gpu; /* of that architecture; the code must be able to run on it */
    char **defines, **include_dirs, **compiler_flags;
    bool with_debug_info; /* as nvcc -G */
    BuildCache *cache;
    const char *kernel; /* see kernel_names.h */
    Dim3 grid, block, cluster;
    uint32_t dynamic_shared_bytes;
    const char *arguments;
    GHashTable *buffers;       /* see ArgumentOptions */
    const TritonEntry *triton; /* that the file is the cubin of; else NULL */
    /* In place of `arguments`: the parameters as the kernel sees them, from the first. Every buffer's
     * contents are unknown. */
    const void *parameter_bytes;
    size_t n_parameter_bytes;
    uint64_t sample_blocks;
    uint64_t seed;
    uint64_t max_steps; /* instructions interpreted in one block before it counts as an endless loop */
} CompiledOptions;

typedef struct CompiledKernel CompiledKernel;

/* Compiles and disassembles, once. The options' strings must outlive the kernel. Only reading it needs the
 * launch shape and the arguments. */
CompiledKernel *compiled_kernel_open(const CompiledOptions *options, GError **error);
gboolean compiled_kernel_read(CompiledKernel *kernel, Stream *stream, GError **error);
/* Later readings give the shared arrays their types and shapes. A .cu source is compiled again for that.
 * `kernel` may be NULL. */
void compiled_kernel_want_array_types(CompiledKernel *kernel);
/* For later readings; see thread_in_column_order(). The kernel must have been read. */
void compiled_kernel_set_thread_columns(CompiledKernel *kernel, unsigned columns);
const Listing *compiled_kernel_listing(const CompiledKernel *kernel);
void compiled_kernel_free(CompiledKernel *kernel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CompiledKernel, compiled_kernel_free)
