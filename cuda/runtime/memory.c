/* Allocations, copies and fills. Addresses tell device from host memory, so a copy's direction is not needed.
 */
#include "runtime.h"

enum {
    PITCH_ALIGNMENT_BYTES = 512,
};

static cudaError_t
allocate(void **address, size_t size_bytes, HostMemoryKind kind)
{
    HostMessage message = { .code = HOST_ALLOCATE, .range = { .size_bytes = size_bytes, .kind = kind } };

    if (address == NULL)
        return remember(cudaErrorInvalidValue);

    cudaError_t status = size_bytes > 0 ? ask(&message) : cudaSuccess;

    *address = status == cudaSuccess ? (void *) message.range.address : NULL;
    return remember(status);
}

cudaError_t
cudaMalloc(void **address, size_t size_bytes)
{
    return allocate(address, size_bytes, HOST_MEMORY_DEVICE);
}

cudaError_t
cudaMallocAsync(void **address, size_t size_bytes, UNUSED cudaStream_t stream)
{
    return cudaMalloc(address, size_bytes);
}

cudaError_t
cudaMallocFromPoolAsync(void **address, size_t size_bytes, UNUSED cudaMemPool_t pool,
                        UNUSED cudaStream_t stream)
{
    return cudaMalloc(address, size_bytes);
}

/* There is one pool, and each of these gives it in its first argument. */
#define GIVES_POOL(name)                                                                                     \
    EXPORT_AS(#name, cudaError_t, give_##name, (cudaMemPool_t * pool))                                       \
    {                                                                                                        \
        *pool = (cudaMemPool_t) &device;                                                                     \
        return cudaSuccess;                                                                                  \
    }

GIVES_POOL(cudaDeviceGetDefaultMemPool)
GIVES_POOL(cudaDeviceGetMemPool)
GIVES_POOL(cudaMemPoolCreate)

cudaError_t
cudaMallocManaged(void **address, size_t size_bytes, UNUSED unsigned flags)
{
    return allocate(address, size_bytes, HOST_MEMORY_MANAGED);
}

cudaError_t
cudaMallocHost(void **address, size_t size_bytes)
{
    return allocate(address, size_bytes, HOST_MEMORY_PINNED);
}

cudaError_t
cudaHostAlloc(void **address, size_t size_bytes, UNUSED unsigned flags)
{
    return cudaMallocHost(address, size_bytes);
}

cudaError_t
cudaMallocPitch(void **address, size_t *pitch_bytes, size_t row_bytes, size_t n_rows)
{
    size_t size_bytes;

    *pitch_bytes = (row_bytes + PITCH_ALIGNMENT_BYTES - 1) / PITCH_ALIGNMENT_BYTES * PITCH_ALIGNMENT_BYTES;
    if (*pitch_bytes < row_bytes || __builtin_mul_overflow(*pitch_bytes, n_rows, &size_bytes))
        return remember(cudaErrorMemoryAllocation);
    return cudaMalloc(address, size_bytes);
}

cudaError_t
cudaMalloc3D(struct cudaPitchedPtr *rows, struct cudaExtent extent)
{
    *rows = (struct cudaPitchedPtr){ .xsize = extent.width, .ysize = extent.height };
    return cudaMallocPitch(&rows->ptr, &rows->pitch, extent.width, extent.height * extent.depth);
}

static cudaError_t
release(const void *address, HostMemoryKind kind)
{
    HostMessage message = { .code = HOST_FREE, .range = { .address = (uintptr_t) address, .kind = kind } };

    return remember(address != NULL ? ask(&message) : cudaSuccess);
}

cudaError_t
cudaFree(void *address)
{
    return release(address, HOST_MEMORY_DEVICE);
}

cudaError_t
cudaFreeHost(void *address)
{
    return release(address, HOST_MEMORY_PINNED);
}

/* A graph keeps its allocations, since it may run again. */
cudaError_t
cudaFreeAsync(void *address, cudaStream_t stream)
{
    return stream_is_capturing(stream) ? cudaSuccess : cudaFree(address);
}

cudaError_t
cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    HostMessage message = { .code = HOST_COUNT_MEMORY };
    cudaError_t status = ask(&message);

    *total_bytes = device.memory_bytes;
    *free_bytes = device.memory_bytes - message.range.size_bytes;
    return remember(status);
}

static cudaError_t
find_allocation(const void *address, HostRange *range)
{
    HostMessage message = { .code = HOST_FIND_ALLOCATION, .range.address = (uintptr_t) address };
    cudaError_t status = ask(&message);

    *range = message.range;
    return status;
}

cudaError_t
cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *address)
{
    static const enum cudaMemoryType types[] = {
        [HOST_MEMORY_DEVICE] = cudaMemoryTypeDevice,
        [HOST_MEMORY_PINNED] = cudaMemoryTypeHost,
        [HOST_MEMORY_MANAGED] = cudaMemoryTypeManaged,
        [HOST_MEMORY_VARIABLE] = cudaMemoryTypeDevice,
    };
    HostRange range;
    bool is_ours = find_allocation(address, &range) == cudaSuccess;

    attributes->type = is_ours ? types[range.kind] : cudaMemoryTypeUnregistered;
    attributes->device = is_ours ? 0 : cudaInvalidDeviceId;
    attributes->devicePointer = is_ours ? (void *) address : NULL;
    attributes->hostPointer = attributes->type != cudaMemoryTypeDevice ? (void *) address : NULL;
    return cudaSuccess;
}

cudaError_t
cudaHostGetDevicePointer(void **device_address, void *address, UNUSED unsigned flags)
{
    *device_address = address;
    if (find_allocation(address, &(HostRange){ 0 }) == cudaSuccess)
        return cudaSuccess;
    return remember(report_missing("cudaHostGetDevicePointer, for memory that cudaHostAlloc did not give"));
}

/* banksim checks the rows, and moves those that it can reach. The lock keeps other threads' kernels from
 * reading the others too early. */
static cudaError_t
run_copy(const Operation *operation)
{
    HostMessage message = operation->message;
    const HostCopy *copy = &message.copy;
    LOCK_RUNTIME();
    cudaError_t status = ask(&message);

    for (uint64_t slice = 0; status == cudaSuccess && slice < copy->n_slices; slice++) {
        for (uint64_t row = 0; row < copy->n_rows; row++)
            memmove((char *) host_row_address(&copy->to, row, slice),
                    (char *) host_row_address(&copy->from, row, slice), copy->row_bytes);
    }
    return status;
}

cudaError_t
submit_copy(HostCopy copy, cudaStream_t stream)
{
    if (copy.row_bytes == 0 || copy.n_rows == 0 || copy.n_slices == 0)
        return cudaSuccess;
    if (copy.to.address == 0 || (copy.fill_bytes == 0 && copy.from.address == 0))
        return remember(cudaErrorInvalidValue);
    if (copy.row_bytes > copy.to.row_pitch_bytes ||
        (copy.fill_bytes == 0 && copy.row_bytes > copy.from.row_pitch_bytes))
        return remember(cudaErrorInvalidPitchValue);
    return remember(
        submit(stream, &(Operation){ .run = run_copy, .message = { .code = HOST_COPY, .copy = copy } }));
}

cudaError_t
cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t row_bytes,
                  size_t n_rows, UNUSED enum cudaMemcpyKind kind, cudaStream_t stream)
{
    HostCopy copy = { { (uintptr_t) to, to_pitch }, { (uintptr_t) from, from_pitch }, row_bytes, n_rows, 1 };

    return submit_copy(copy, stream);
}

cudaError_t
cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t row_bytes, size_t n_rows,
             enum cudaMemcpyKind kind)
{
    return cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, row_bytes, n_rows, kind, cudaStreamLegacy);
}

cudaError_t
cudaMemcpyAsync(void *to, const void *from, size_t size_bytes, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return cudaMemcpy2DAsync(to, size_bytes, from, size_bytes, size_bytes, 1, kind, stream);
}

cudaError_t
cudaMemcpy(void *to, const void *from, size_t size_bytes, enum cudaMemcpyKind kind)
{
    return cudaMemcpyAsync(to, from, size_bytes, kind, cudaStreamLegacy);
}

static HostRows
rows_at(struct cudaPitchedPtr pointer, struct cudaPos start)
{
    HostRows rows = { (uintptr_t) pointer.ptr, pointer.pitch, pointer.pitch * pointer.ysize };

    rows.address = host_row_address(&rows, start.y, start.z) + start.x;
    return rows;
}

cudaError_t
cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *how, cudaStream_t stream)
{
    HostCopy copy = { rows_at(how->dstPtr, how->dstPos), rows_at(how->srcPtr, how->srcPos), how->extent.width,
                      how->extent.height, how->extent.depth };

    return submit_copy(copy, stream);
}

cudaError_t
cudaMemcpy3D(const struct cudaMemcpy3DParms *how)
{
    return cudaMemcpy3DAsync(how, cudaStreamLegacy);
}

cudaError_t
fill_memory(void *address, uint32_t value, uint32_t value_bytes, size_t n_values, cudaStream_t stream)
{
    size_t size_bytes = n_values * value_bytes;

    return submit_copy(
        (HostCopy){ { (uintptr_t) address, size_bytes }, { 0 }, size_bytes, 1, 1, value, value_bytes },
        stream);
}

cudaError_t
cudaMemsetAsync(void *address, int value, size_t size_bytes, cudaStream_t stream)
{
    return fill_memory(address, value, 1, size_bytes, stream);
}

cudaError_t
cudaMemset(void *address, int value, size_t size_bytes)
{
    return fill_memory(address, value, 1, size_bytes, cudaStreamLegacy);
}

cudaError_t
cudaMemset3DAsync(struct cudaPitchedPtr rows, int value, struct cudaExtent extent, cudaStream_t stream)
{
    HostCopy copy = {
        rows_at(rows, (struct cudaPos){ 0 }), { 0 }, extent.width, extent.height, extent.depth, value, 1
    };

    return submit_copy(copy, stream);
}

cudaError_t
cudaMemset3D(struct cudaPitchedPtr rows, int value, struct cudaExtent extent)
{
    return cudaMemset3DAsync(rows, value, extent, cudaStreamLegacy);
}

cudaError_t
cudaMemset2DAsync(void *address, size_t pitch_bytes, int value, size_t row_bytes, size_t n_rows,
                  cudaStream_t stream)
{
    return cudaMemset3DAsync((struct cudaPitchedPtr){ address, pitch_bytes }, value,
                             (struct cudaExtent){ row_bytes, n_rows, 1 }, stream);
}

cudaError_t
cudaMemset2D(void *address, size_t pitch_bytes, int value, size_t row_bytes, size_t n_rows)
{
    return cudaMemset2DAsync(address, pitch_bytes, value, row_bytes, n_rows, cudaStreamLegacy);
}

static cudaError_t
find_part_of_variable(const void *variable, size_t offset_bytes, size_t size_bytes, void **address)
{
    HostRange range;
    cudaError_t status = find_variable(variable, &range);

    if (status != cudaSuccess)
        return remember(status);
    if (offset_bytes > range.size_bytes || size_bytes > range.size_bytes - offset_bytes)
        return remember(cudaErrorInvalidValue);
    *address = (void *) (range.address + offset_bytes);
    return cudaSuccess;
}

cudaError_t
cudaGetSymbolAddress(void **address, const void *variable)
{
    return find_part_of_variable(variable, 0, 0, address);
}

cudaError_t
cudaGetSymbolSize(size_t *size_bytes, const void *variable)
{
    HostRange range = { 0 };
    cudaError_t status = find_variable(variable, &range);

    *size_bytes = range.size_bytes;
    return remember(status);
}

cudaError_t
cudaMemcpyToSymbolAsync(const void *variable, const void *from, size_t size_bytes, size_t offset_bytes,
                        enum cudaMemcpyKind kind, cudaStream_t stream)
{
    void *to = NULL;
    cudaError_t status = find_part_of_variable(variable, offset_bytes, size_bytes, &to);

    return status != cudaSuccess ? status : cudaMemcpyAsync(to, from, size_bytes, kind, stream);
}

cudaError_t
cudaMemcpyToSymbol(const void *variable, const void *from, size_t size_bytes, size_t offset_bytes,
                   enum cudaMemcpyKind kind)
{
    return cudaMemcpyToSymbolAsync(variable, from, size_bytes, offset_bytes, kind, cudaStreamLegacy);
}

cudaError_t
cudaMemcpyFromSymbolAsync(void *to, const void *variable, size_t size_bytes, size_t offset_bytes,
                          enum cudaMemcpyKind kind, cudaStream_t stream)
{
    void *from = NULL;
    cudaError_t status = find_part_of_variable(variable, offset_bytes, size_bytes, &from);

    return status != cudaSuccess ? status : cudaMemcpyAsync(to, from, size_bytes, kind, stream);
}

cudaError_t
cudaMemcpyFromSymbol(void *to, const void *variable, size_t size_bytes, size_t offset_bytes,
                     enum cudaMemcpyKind kind)
{
    return cudaMemcpyFromSymbolAsync(to, variable, size_bytes, offset_bytes, kind, cudaStreamLegacy);
}
