/* Enough of libcuda and CUPTI for the real probe to run without a GPU. In its "kernel" a request takes one
 * cycle for each lane in bank 0, on top of a fixed cost. Its CUPTI refuses counters. */
#include "probe/kernels.h"

#include <cuda.h>
#include <cupti_profiler_target.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

enum {
    SHARED_BYTES = 101376,
    FIXED_CYCLES = 12345,
};

static void *
host(CUdeviceptr address)
{
    return (void *) (uintptr_t) address;
}

CUresult
cuInit(unsigned flags)
{
    return getenv("STAND_IN_HAS_NO_GPU") != NULL ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult
cuDeviceGetName(char *name, int size, CUdevice device)
{
    strncpy(name, "Stand-in Ada", size);
    return CUDA_SUCCESS;
}

CUresult
cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device)
{
    static const int attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 8,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = 9,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 3,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = SHARED_BYTES,
        [CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK] = 1024,
    };

    *value = attributes[which];
    return CUDA_SUCCESS;
}

CUresult
cuMemAlloc(CUdeviceptr *address, size_t size)
{
    *address = (uintptr_t) malloc(size);
    return CUDA_SUCCESS;
}

CUresult
cuMemFree(CUdeviceptr address)
{
    free(host(address));
    return CUDA_SUCCESS;
}

CUresult
cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size)
{
    memcpy(host(to), from, size);
    return CUDA_SUCCESS;
}

CUresult
cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size)
{
    memcpy(to, host(from), size);
    return CUDA_SUCCESS;
}

CUresult
cuLaunchKernel(CUfunction kernel, unsigned n_blocks, unsigned grid_y, unsigned grid_z, unsigned n_threads,
               unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **parameters,
               void **extra)
{
    const DeviceRequest *requests = host(*(CUdeviceptr *) parameters[0]);
    uint32_t *cycles = host(*(CUdeviceptr *) parameters[2]);
    unsigned n_issued = *(unsigned *) parameters[3] * ACCESSES_PER_ROUND * n_threads / WARP_LANES;

    for (unsigned block = 0; block < n_blocks; block++) {
        cycles[block] = FIXED_CYCLES;
        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            int offset = requests[block].lane[lane].shared_offset;

            if (offset >= (int) shared_bytes)
                return CUDA_ERROR_ILLEGAL_ADDRESS;
            cycles[block] += offset % BANK_ROW_BYTES == 0 ? n_issued : 0;
        }
    }
    return CUDA_SUCCESS;
}

#define SUCCEEDS(function, ...)                                                                              \
    CUresult function(__VA_ARGS__)                                                                           \
    {                                                                                                        \
        return CUDA_SUCCESS;                                                                                 \
    }

SUCCEEDS(cuGetErrorString, CUresult error, const char **text)
SUCCEEDS(cuDriverGetVersion, int *version)
SUCCEEDS(cuDeviceGet, CUdevice *device, int ordinal)
SUCCEEDS(cuDevicePrimaryCtxRetain, CUcontext *context, CUdevice device)
SUCCEEDS(cuCtxSetCurrent, CUcontext context)
SUCCEEDS(cuStreamSynchronize, CUstream stream)
SUCCEEDS(cuModuleLoadData, CUmodule *module, const void *image)
SUCCEEDS(cuModuleUnload, CUmodule module)
SUCCEEDS(cuModuleGetFunction, CUfunction *function, CUmodule module, const char *name)
SUCCEEDS(cuFuncSetAttribute, CUfunction function, CUfunction_attribute which, int value)

CUptiResult
cuptiGetResultString(CUptiResult result, const char **text)
{
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *params)
{
    return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
}

/* NOLINTEND(misc-unused-parameters) */
