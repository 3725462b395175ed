/* The driver API, in terms of the runtime's. modules.c has its modules, and redirect.c its entry points. */
#include "runtime.h"

#include <stdio.h>

/* The driver's failures are not the runtime's last error. */
static CUresult
restore_last_error(cudaError_t earlier, cudaError_t status)
{
    cudaGetLastError();
    remember(earlier);
    return (CUresult) status;
}

#define FORWARD(name, parameters, call)                                                                      \
    CUresult name parameters                                                                                 \
    {                                                                                                        \
        cudaError_t earlier = cudaPeekAtLastError();                                                         \
                                                                                                             \
        return restore_last_error(earlier, call);                                                            \
    }

static cudaError_t
copy(uintptr_t to, uintptr_t from, size_t size_bytes, CUstream stream)
{
    return cudaMemcpyAsync((void *) to, (void *) from, size_bytes, cudaMemcpyDefault, stream);
}

FORWARD(cuDriverGetVersion, (int *version), cudaDriverGetVersion(version))
FORWARD(cuDeviceGetCount, (int *count), cudaGetDeviceCount(count))
FORWARD(cuDeviceGetAttribute, (int *value, CUdevice_attribute attribute, CUdevice ordinal),
        cudaDeviceGetAttribute(value, (int) attribute, ordinal))
FORWARD(cuCtxGetDevice, (CUdevice * ordinal), cudaGetDevice(ordinal))
FORWARD(cuMemGetInfo, (size_t * free_bytes, size_t *total_bytes), cudaMemGetInfo(free_bytes, total_bytes))
FORWARD(cuMemAlloc, (CUdeviceptr * address, size_t size), cudaMalloc((void **) address, size))
FORWARD(cuMemAllocAsync, (CUdeviceptr * address, size_t size, CUstream stream),
        cudaMallocAsync((void **) address, size, stream))
FORWARD(cuMemAllocManaged, (CUdeviceptr * address, size_t size, unsigned flags),
        cudaMallocManaged((void **) address, size, flags))
FORWARD(cuMemAllocHost, (void **address, size_t size), cudaMallocHost(address, size))
FORWARD(cuMemHostAlloc, (void **address, size_t size, unsigned flags), cudaHostAlloc(address, size, flags))
FORWARD(cuMemAllocPitch,
        (CUdeviceptr * address, size_t *pitch, size_t row_bytes, size_t n_rows,
         UNUSED unsigned element_bytes),
        cudaMallocPitch((void **) address, pitch, row_bytes, n_rows))
FORWARD(cuMemHostGetDevicePointer, (CUdeviceptr * on_device, void *address, unsigned flags),
        cudaHostGetDevicePointer((void **) on_device, address, flags))
FORWARD(cuMemFree, (CUdeviceptr address), cudaFree((void *) address))
FORWARD(cuMemFreeAsync, (CUdeviceptr address, CUstream stream), cudaFreeAsync((void *) address, stream))
FORWARD(cuMemFreeHost, (void *address), cudaFreeHost(address))
FORWARD(cuMemcpy, (CUdeviceptr to, CUdeviceptr from, size_t size),
        copy((uintptr_t) to, (uintptr_t) from, size, NULL))
FORWARD(cuMemcpyHtoD, (CUdeviceptr to, const void *from, size_t size),
        copy((uintptr_t) to, (uintptr_t) from, size, NULL))
FORWARD(cuMemcpyDtoH, (void *to, CUdeviceptr from, size_t size),
        copy((uintptr_t) to, (uintptr_t) from, size, NULL))
FORWARD(cuMemcpyDtoD, (CUdeviceptr to, CUdeviceptr from, size_t size),
        copy((uintptr_t) to, (uintptr_t) from, size, NULL))
FORWARD(cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream),
        copy((uintptr_t) to, (uintptr_t) from, size, stream))
FORWARD(cuMemcpyHtoDAsync, (CUdeviceptr to, const void *from, size_t size, CUstream stream),
        copy((uintptr_t) to, (uintptr_t) from, size, stream))
FORWARD(cuMemcpyDtoHAsync, (void *to, CUdeviceptr from, size_t size, CUstream stream),
        copy((uintptr_t) to, (uintptr_t) from, size, stream))
FORWARD(cuMemcpyDtoDAsync, (CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream),
        copy((uintptr_t) to, (uintptr_t) from, size, stream))
FORWARD(cuMemsetD8, (CUdeviceptr to, unsigned char value, size_t count),
        fill_memory((void *) to, value, sizeof value, count, NULL))
FORWARD(cuMemsetD16, (CUdeviceptr to, unsigned short value, size_t count),
        fill_memory((void *) to, value, sizeof value, count, NULL))
FORWARD(cuMemsetD32, (CUdeviceptr to, unsigned value, size_t count),
        fill_memory((void *) to, value, sizeof value, count, NULL))
FORWARD(cuMemsetD8Async, (CUdeviceptr to, unsigned char value, size_t count, CUstream stream),
        fill_memory((void *) to, value, sizeof value, count, stream))
FORWARD(cuMemsetD16Async, (CUdeviceptr to, unsigned short value, size_t count, CUstream stream),
        fill_memory((void *) to, value, sizeof value, count, stream))
FORWARD(cuMemsetD32Async, (CUdeviceptr to, unsigned value, size_t count, CUstream stream),
        fill_memory((void *) to, value, sizeof value, count, stream))
FORWARD(cuStreamCreate, (CUstream * stream, unsigned flags), cudaStreamCreateWithFlags(stream, flags))
FORWARD(cuStreamDestroy, (CUstream stream), cudaStreamDestroy(stream))
FORWARD(cuStreamSynchronize, (CUstream stream), cudaStreamSynchronize(stream))
FORWARD(cuStreamQuery, (CUstream stream), cudaStreamQuery(stream))
FORWARD(cuLaunchHostFunc, (CUstream stream, CUhostFn function, void *data),
        cudaLaunchHostFunc(stream, function, data))
FORWARD(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags),
        cudaStreamWaitEvent(stream, event, flags))
FORWARD(cuEventCreate, (CUevent * event, unsigned flags), cudaEventCreateWithFlags(event, flags))
FORWARD(cuEventDestroy, (CUevent event), cudaEventDestroy(event))
FORWARD(cuEventRecord, (CUevent event, CUstream stream), cudaEventRecord(event, stream))
FORWARD(cuEventSynchronize, (CUevent event), cudaEventSynchronize(event))
FORWARD(cuEventQuery, (CUevent event), cudaEventQuery(event))
FORWARD(cuFuncGetAttribute, (int *value, CUfunction_attribute attribute, CUfunction function),
        kernel_attribute(function, attribute, value))
FORWARD(cuFuncSetAttribute, (CUfunction function, CUfunction_attribute attribute, int value),
        cudaFuncSetAttribute(function, (int) attribute, value))
FORWARD(cuOccupancyMaxActiveBlocksPerMultiprocessor,
        (int *n_blocks, CUfunction function, int threads, size_t shared),
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(n_blocks, function, threads, shared))

EXPORT_AS("cuEventElapsedTime", cudaError_t, elapsed_time_12, (float *time_ms, CUevent start, CUevent end))
{
    return cudaEventElapsedTime(time_ms, start, end);
}

EXPORT_AS("cuEventElapsedTime_v2", cudaError_t, elapsed_time_13, (float *time_ms, CUevent start, CUevent end))
{
    return cudaEventElapsedTime(time_ms, start, end);
}

CUresult
cuDeviceGet(CUdevice *handle, int ordinal)
{
    *handle = 0;
    return ordinal == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult
cuDeviceComputeCapability(int *major, int *minor, UNUSED CUdevice ordinal)
{
    *major = (int) device.sm / 10;
    *minor = (int) device.sm % 10;
    return CUDA_SUCCESS;
}

CUresult
cuDeviceGetName(char *name, int size, UNUSED CUdevice ordinal)
{
    snprintf(name, size, "%s", device.name);
    return CUDA_SUCCESS;
}

CUresult
cuDeviceTotalMem(size_t *size_bytes, UNUSED CUdevice ordinal)
{
    *size_bytes = device.memory_bytes;
    return CUDA_SUCCESS;
}

/* There is one context, and each of these gives it in its first argument. */
#define GIVES_CONTEXT(name)                                                                                  \
    EXPORT_AS(#name, CUresult, give_##name, (CUcontext * context))                                           \
    {                                                                                                        \
        if (context != NULL)                                                                                 \
            *context = (CUcontext) &device;                                                                  \
        return CUDA_SUCCESS;                                                                                 \
    }

GIVES_CONTEXT(cuCtxCreate_v2)
GIVES_CONTEXT(cuCtxCreate_v3)
GIVES_CONTEXT(cuCtxCreate_v4)
GIVES_CONTEXT(cuCtxGetCurrent)
GIVES_CONTEXT(cuCtxPopCurrent_v2)
GIVES_CONTEXT(cuDevicePrimaryCtxRetain)

/* A CUlaunchConfig has the same fields as a cudaLaunchConfig_t, and so have their attributes. */
CUresult
cuLaunchKernelEx(const CUlaunchConfig *how, CUfunction function, void **arguments, void **extra)
{
    const cudaLaunchConfig_t config = {
        .gridDim = { how->gridDimX, how->gridDimY, how->gridDimZ },
        .blockDim = { how->blockDimX, how->blockDimY, how->blockDimZ },
        .dynamicSmemBytes = how->sharedMemBytes,
        .stream = how->hStream,
        .attrs = (cudaLaunchAttribute *) how->attrs,
        .numAttrs = how->numAttrs,
    };
    const void *packed = NULL;
    size_t packed_bytes = 0;

    for (; extra != NULL && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            packed = extra[1];
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            packed_bytes = *(const size_t *) extra[1];
    }
    return (CUresult) launch_kernel(function, &config, arguments, packed, packed_bytes);
}

CUresult
cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
               unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **arguments,
               void **extra)
{
    const CUlaunchConfig how = { grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream };

    return cuLaunchKernelEx(&how, function, arguments, extra);
}

CUresult
cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                          CUstream stream, void **arguments)
{
    CUlaunchAttribute cooperative = { .id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1 };
    const CUlaunchConfig how = { grid_x,  grid_y,       grid_z, block_x,      block_y,
                                 block_z, shared_bytes, stream, &cooperative, 1 };

    return cuLaunchKernelEx(&how, function, arguments, NULL);
}

CUresult
cuTensorMapEncodeTiled(CUtensorMap *encoded, CUtensorMapDataType type, cuuint32_t rank, void *address,
                       const cuuint64_t *sizes, const cuuint64_t *strides_bytes, const cuuint32_t *box,
                       const cuuint32_t *steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                       CUtensorMapL2promotion l2_promotion, CUtensorMapFloatOOBfill fill)
{
    HostMessage message = {
        .code = HOST_ENCODE_MAP,
        .map = { .address = (uintptr_t) address,
                 .type = type,
                 .rank = rank,
                 .interleave = interleave,
                 .swizzle = swizzle,
                 .l2_promotion = l2_promotion,
                 .fill = fill },
    };
    char *bytes = NULL;

    if (rank == 0 || rank > COUNT_OF(message.map.sizes))
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < rank; i++) {
        message.map.sizes[i] = sizes[i];
        message.map.box[i] = box[i];
        message.map.steps[i] = steps[i];
        if (i > 0)
            message.map.strides_bytes[i - 1] = strides_bytes[i - 1];
    }

    cudaError_t status = ask_with_text(&message, NULL, 0, &bytes);

    if (status == cudaSuccess)
        memcpy(encoded, bytes, sizeof *encoded);
    free(bytes);
    return (CUresult) status;
}
