/* Launches, and what a program may ask or set about a kernel. */
#include "runtime.h"

#include <stdio.h>

enum {
    MAX_PENDING_LAUNCHES = 16, /* <<<...>>> nests when a kernel's argument launches another */
    PORTABLE_CLUSTER_BLOCKS = 8,
};

static _Thread_local cudaLaunchConfig_t pending[MAX_PENDING_LAUNCHES];
static _Thread_local unsigned n_pending;

static cudaError_t
describe_launch(const void *function, const cudaLaunchConfig_t *config, KernelHandle **kernel,
                HostLaunch *launch)
{
    cudaError_t status = find_kernel(function, kernel);

    if (status != cudaSuccess)
        return status;
    *launch = (HostLaunch){
        .kernel = (*kernel)->facts.id,
        .grid = { config->gridDim.x, config->gridDim.y, config->gridDim.z },
        .block = { config->blockDim.x, config->blockDim.y, config->blockDim.z },
        .dynamic_shared_bytes = config->dynamicSmemBytes < UINT32_MAX ? config->dynamicSmemBytes : UINT32_MAX,
    };
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const cudaLaunchAttribute *attribute = &config->attrs[i];

        if (attribute->id == cudaLaunchAttributeClusterDimension)
            memcpy(launch->cluster, &attribute->val.clusterDim, sizeof launch->cluster);
        if (attribute->id == cudaLaunchAttributeCooperative)
            launch->is_cooperative = attribute->val.cooperative;
    }
    return cudaSuccess;
}

static cudaError_t
run_launch(const Operation *operation)
{
    HostMessage message = operation->message;

    char *printed = NULL;
    cudaError_t status = ask_with_text(&message, operation->data, operation->data_bytes, &printed);

    if (printed != NULL)
        fputs(printed, stdout);
    free(printed);
    return status;
}

cudaError_t
launch_kernel(const void *function, const cudaLaunchConfig_t *config, void **arguments, const void *packed,
              size_t packed_bytes)
{
    Operation operation = { .run = run_launch, .message.code = HOST_LAUNCH };
    KernelHandle *kernel;
    cudaError_t status = describe_launch(function, config, &kernel, &operation.message.launch);

    if (status != cudaSuccess)
        return status;
    if (config->dynamicSmemBytes > kernel->max_dynamic_shared_bytes ||
        (kernel->n_parameters > 0 && arguments == NULL && packed == NULL))
        return cudaErrorInvalidValue;
    if (kernel->n_parameters > 0) {
        const HostParameter *last = &kernel->parameters[kernel->n_parameters - 1];

        operation.data_bytes = last->offset_bytes + last->size_bytes;
    }
    char *parameters = operation.data = allocate_zeroed(operation.data_bytes);

    for (size_t i = 0; arguments != NULL && i < kernel->n_parameters; i++)
        memcpy(parameters + kernel->parameters[i].offset_bytes, arguments[i],
               kernel->parameters[i].size_bytes);
    if (arguments == NULL && packed != NULL)
        memcpy(parameters, packed, packed_bytes < operation.data_bytes ? packed_bytes : operation.data_bytes);
    status = submit(config->stream, &operation);
    free(parameters);
    return status;
}

cudaError_t
cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *function, void **arguments)
{
    return remember(launch_kernel(function, config, arguments, NULL, 0));
}

cudaError_t
cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                 cudaStream_t stream)
{
    return cudaLaunchKernelExC(&(cudaLaunchConfig_t){ grid, block, shared_bytes, stream }, function,
                               arguments);
}

cudaError_t
cudaLaunchCooperativeKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                            size_t shared_bytes, cudaStream_t stream)
{
    cudaLaunchAttribute cooperative = { .id = cudaLaunchAttributeCooperative, .val.cooperative = 1 };

    return cudaLaunchKernelExC(&(cudaLaunchConfig_t){ grid, block, shared_bytes, stream, &cooperative, 1 },
                               function, arguments);
}

EXPORT_AS("__cudaLaunchKernel", cudaError_t, launch_from_chevrons,
          (const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
           cudaStream_t stream))
{
    return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

EXPORT_AS("__cudaPushCallConfiguration", unsigned, push_configuration,
          (dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream))
{
    if (n_pending == MAX_PENDING_LAUNCHES)
        return remember(report_missing("<<<...>>> nested more than 16 deep"));
    pending[n_pending++] = (cudaLaunchConfig_t){ grid, block, shared_bytes, stream };
    return 0;
}

EXPORT_AS("__cudaPopCallConfiguration", cudaError_t, pop_configuration,
          (dim3 * grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream))
{
    if (n_pending == 0)
        return remember(cudaErrorIllegalState);

    const cudaLaunchConfig_t *config = &pending[--n_pending];

    *grid = config->gridDim;
    *block = config->blockDim;
    *shared_bytes = config->dynamicSmemBytes;
    *stream = config->stream;
    return cudaSuccess;
}

cudaError_t
kernel_attribute(const void *function, int attribute, int *value)
{
    KernelHandle *kernel;
    cudaError_t status = find_kernel(function, &kernel);

    if (status != cudaSuccess)
        return status;

    const HostKernel *facts = &kernel->facts;
    const int values[CU_FUNC_ATTRIBUTE_MAX] = {
        [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = facts->max_threads,
        [CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = facts->shared_bytes,
        [CU_FUNC_ATTRIBUTE_NUM_REGS] = facts->registers,
        [CU_FUNC_ATTRIBUTE_PTX_VERSION] = facts->ptx_sm,
        [CU_FUNC_ATTRIBUTE_BINARY_VERSION] = facts->sm,
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = kernel->max_dynamic_shared_bytes,
        [CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = kernel->carveout,
        [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] = facts->cluster[0],
        [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT] = facts->cluster[1],
        [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH] = facts->cluster[2],
    };

    if (attribute < 0 || attribute >= CU_FUNC_ATTRIBUTE_MAX)
        return cudaErrorInvalidValue;
    *value = values[attribute];
    return cudaSuccess;
}

/* The struct grows from release to release, so only the fields of CUDA 12.0 are written. From
 * `maxThreadsPerBlock` on they are ints, in the order of the driver's attributes. */
cudaError_t
cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *function)
{
    int values[CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE + 1];

    for (size_t i = 0; i < COUNT_OF(values); i++) {
        cudaError_t status = kernel_attribute(function, i, &values[i]);

        if (status != cudaSuccess)
            return remember(status);
    }
    attributes->sharedSizeBytes = values[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES];
    attributes->constSizeBytes = values[CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES];
    attributes->localSizeBytes = values[CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES];
    attributes->maxThreadsPerBlock = values[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK];
    memcpy((char *) attributes + offsetof(struct cudaFuncAttributes, numRegs),
           &values[CU_FUNC_ATTRIBUTE_NUM_REGS], sizeof values - CU_FUNC_ATTRIBUTE_NUM_REGS * sizeof *values);
    return cudaSuccess;
}

cudaError_t
cudaFuncSetAttribute(const void *function, enum cudaFuncAttribute attribute, int value)
{
    KernelHandle *kernel;
    cudaError_t status = find_kernel(function, &kernel);

    if (status != cudaSuccess)
        return remember(status);
    switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
        if (value < 0 || (size_t) value + kernel->facts.shared_bytes > device.block_shared_bytes)
            return remember(cudaErrorInvalidValue);
        kernel->max_dynamic_shared_bytes = value;
        return cudaSuccess;
    case cudaFuncAttributePreferredSharedMemoryCarveout:
        kernel->carveout = value;
        return cudaSuccess;
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
        kernel->allows_large_clusters = value != 0;
        return cudaSuccess;
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
        return cudaSuccess;
    default:
        return remember(report_missing("cudaFuncSetAttribute, for a required cluster size"));
    }
}

static cudaError_t
count_resident(HostQuestion question, const void *function, const cudaLaunchConfig_t *config, int *count)
{
    HostMessage message = { .code = question };
    KernelHandle *kernel;
    cudaError_t status = describe_launch(function, config, &kernel, &message.launch);

    if (status == cudaSuccess && (status = ask(&message)) == cudaSuccess)
        *count = config->dynamicSmemBytes <= kernel->max_dynamic_shared_bytes ? message.id : 0;
    return remember(status);
}

cudaError_t
cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *n_blocks, const void *function, int threads,
                                              size_t shared_bytes)
{
    cudaLaunchConfig_t config = { .blockDim = { threads, 1, 1 }, .dynamicSmemBytes = shared_bytes };

    return count_resident(HOST_COUNT_BLOCKS, function, &config, n_blocks);
}

cudaError_t
cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *n_blocks, const void *function, int threads,
                                                       size_t shared_bytes, UNUSED unsigned flags)
{
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(n_blocks, function, threads, shared_bytes);
}

cudaError_t
cudaOccupancyMaxActiveClusters(int *n_clusters, const void *function, const cudaLaunchConfig_t *config)
{
    return count_resident(HOST_COUNT_CLUSTERS, function, config, n_clusters);
}

cudaError_t
cudaOccupancyMaxPotentialClusterSize(int *n_blocks, const void *function,
                                     UNUSED const cudaLaunchConfig_t *config)
{
    KernelHandle *kernel;
    cudaError_t status = find_kernel(function, &kernel);

    if (status != cudaSuccess)
        return remember(status);

    const uint32_t *fixed = kernel->facts.cluster;

    *n_blocks = fixed[0] > 0 ? (int) (fixed[0] * fixed[1] * fixed[2])
                             : PORTABLE_CLUSTER_BLOCKS * (kernel->allows_large_clusters ? 2 : 1);
    return device.sm >= 90 ? cudaSuccess : remember(cudaErrorNotSupported);
}
