/* Our stand-in for the CUDA runtime and driver, which `--run` preloads into the user's program. It keeps the
 * program's handles, and asks banksim (sim/host/) for all that needs a GPU. Work runs at once, in the order
 * of the calls, which is one of the orders that streams allow.
 *
 * Only functions whose names begin with "cu" or "__cuda" are exported. */
#pragma once

#define CUDA_ENABLE_DEPRECATED
#include "host/protocol.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define UNUSED __attribute__((unused))

/* Defines a function under a name that the headers of CUDA 12 and 13 declare differently, or not at all. */
#define EXPORT_AS(symbol, type, function, parameters)                                                        \
    type function parameters __asm__(symbol);                                                                \
    type function parameters

enum {
    DEFAULT_SHARED_LIMIT_BYTES = 48 << 10, /* of a block, until its kernel asks for more */
};

/* connection.c */

extern HostDevice device;

/* Replaces the question in `message` with the answer, and returns its status. The answer's text, which ends
 * in a NUL, is the caller's to free; `answer_text` may be NULL. */
cudaError_t ask_with_text(HostMessage *message, const void *text, size_t text_bytes, char **answer_text);
cudaError_t ask(HostMessage *message);

/* Holds the one lock until the end of the scope. A thread may take it again. */
#define LOCK_RUNTIME() __attribute__((cleanup(unlock_runtime), unused)) int runtime_lock = lock_runtime()
int lock_runtime(void);
void unlock_runtime(const int *lock);

/* Zeroed; aborts when memory runs out. */
void *allocate_zeroed(size_t size_bytes);

/* errors.c */

/* Keeps a failure for cudaGetLastError(), and returns the status. */
cudaError_t remember(cudaError_t status);
/* Names a call, or a use of one, that we lack in the report, and fails with cudaErrorNotSupported. */
cudaError_t report_missing(const char *call);

/* redirect.c */

/* Makes NVIDIA's runtime, wherever it is loaded, jump to ours, and its math libraries return at once. */
void redirect_loaded_code(void);

/* modules.c */

typedef struct CodeModule CodeModule;

typedef struct KernelHandle {
    CodeModule *module;
    const void *host_function;
    char *symbol;
    HostKernel facts; /* like the rest, known once the kernel is first used */
    HostParameter *parameters;
    size_t n_parameters;
    size_t max_dynamic_shared_bytes;
    int carveout;
    bool allows_large_clusters;
    struct KernelHandle *next;
} KernelHandle;

/* Takes the address of a __global__ function, a cudaKernel_t or a CUfunction. */
cudaError_t find_kernel(const void *function, KernelHandle **kernel);
cudaError_t find_variable(const void *host_variable, HostRange *range);

/* streams.c */

/* Something that a stream does. */
typedef struct Operation {
    cudaError_t (*run)(const struct Operation *operation);
    HostMessage message;
    cudaHostFn_t host_function;
    void *data;
    size_t data_bytes; /* unless it is 0, a graph keeps its own copy of the data */
} Operation;

typedef struct {
    Operation *operations;
    size_t n_operations, room;
} Graph;

struct CUstream_st {
    unsigned flags;
    int priority;
    uint64_t capture_id; /* the capture that it began or joined; 0 for none */
    Graph *graph;        /* only of a stream of our own, which adds one node to this graph */
};

/* Runs the operation, or adds it to the graph that the stream is capturing. */
cudaError_t submit(cudaStream_t stream, const Operation *operation);
bool stream_is_capturing(cudaStream_t stream);

/* graphs.c */

void graph_add(Graph *graph, Operation operation);

/* memory.c */

cudaError_t fill_memory(void *address, uint32_t value, uint32_t value_bytes, size_t n_values,
                        cudaStream_t stream);
cudaError_t submit_copy(HostCopy copy, cudaStream_t stream);

/* launch.c */

/* The parameters are `arguments`, one pointer each, or else `packed`. */
cudaError_t launch_kernel(const void *function, const cudaLaunchConfig_t *config, void **arguments,
                          const void *packed, size_t packed_bytes);
/* Takes a CUfunction_attribute. */
cudaError_t kernel_attribute(const void *function, int attribute, int *value);
