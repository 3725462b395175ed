/* Error codes and their names. */
#include "runtime.h"

static _Thread_local cudaError_t last_error;

cudaError_t
remember(cudaError_t status)
{
    if (status != cudaSuccess)
        last_error = status;
    return status;
}

cudaError_t
report_missing(const char *call)
{
    ask_with_text(&(HostMessage){ .code = HOST_NOTE_MISSING }, call, strlen(call), NULL);
    return cudaErrorNotSupported;
}

cudaError_t
cudaPeekAtLastError(void)
{
    return last_error;
}

cudaError_t
cudaGetLastError(void)
{
    cudaError_t status = last_error;

    last_error = cudaSuccess;
    return status;
}

#define ERROR(name, driver_name, text)                                                                       \
    {                                                                                                        \
        name, #name, "CUDA_" #driver_name, text                                                              \
    }

/* Those that we return. The two APIs give them the same numbers. */
static const struct Error {
    int code;
    const char *name, *driver_name, *text;
} errors[] = {
    ERROR(cudaSuccess, SUCCESS, "no error"),
    ERROR(cudaErrorInvalidValue, ERROR_INVALID_VALUE, "invalid argument"),
    ERROR(cudaErrorMemoryAllocation, ERROR_OUT_OF_MEMORY, "out of memory"),
    ERROR(cudaErrorInitializationError, ERROR_NOT_INITIALIZED, "initialization error"),
    ERROR(cudaErrorInvalidPitchValue, ERROR_INVALID_VALUE, "invalid pitch argument"),
    ERROR(cudaErrorInvalidSymbol, ERROR_NOT_FOUND, "invalid device symbol"),
    ERROR(cudaErrorInvalidDeviceFunction, ERROR_INVALID_HANDLE, "invalid device function"),
    ERROR(cudaErrorInvalidDevice, ERROR_INVALID_DEVICE, "invalid device ordinal"),
    ERROR(cudaErrorInvalidKernelImage, ERROR_INVALID_IMAGE, "device kernel image is invalid"),
    ERROR(cudaErrorNoKernelImageForDevice, ERROR_NO_BINARY_FOR_GPU, "no kernel image for this device"),
    ERROR(cudaErrorFileNotFound, ERROR_FILE_NOT_FOUND, "file not found"),
    ERROR(cudaErrorInvalidResourceHandle, ERROR_INVALID_HANDLE, "invalid resource handle"),
    ERROR(cudaErrorIllegalState, ERROR_ILLEGAL_STATE, "not allowed in the present state"),
    ERROR(cudaErrorSymbolNotFound, ERROR_NOT_FOUND, "named symbol not found"),
    ERROR(cudaErrorLaunchOutOfResources, ERROR_LAUNCH_OUT_OF_RESOURCES,
          "too many resources requested for launch"),
    ERROR(cudaErrorCooperativeLaunchTooLarge, ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
          "too many blocks in cooperative launch"),
    ERROR(cudaErrorNotSupported, ERROR_NOT_SUPPORTED, "operation not supported"),
    ERROR(cudaErrorStreamCaptureUnsupported, ERROR_STREAM_CAPTURE_UNSUPPORTED,
          "not allowed while a stream is capturing"),
    ERROR(cudaErrorGraphExecUpdateFailure, ERROR_GRAPH_EXEC_UPDATE_FAILURE, "the graph cannot be updated"),
    ERROR(cudaErrorInvalidClusterSize, ERROR_INVALID_CLUSTER_SIZE, "invalid cluster size"),
    ERROR(cudaErrorUnknown, ERROR_UNKNOWN, "unknown error"),
};

static const struct Error *
find_error(int code)
{
    size_t i = 0;

    while (i + 1 < COUNT_OF(errors) && errors[i].code != code)
        i++;
    return &errors[i];
}

const char *
cudaGetErrorName(cudaError_t error)
{
    return find_error(error)->name;
}

const char *
cudaGetErrorString(cudaError_t error)
{
    return find_error(error)->text;
}

CUresult
cuGetErrorName(CUresult error, const char **name)
{
    *name = find_error(error)->driver_name;
    return CUDA_SUCCESS;
}

CUresult
cuGetErrorString(CUresult error, const char **text)
{
    *text = find_error(error)->text;
    return CUDA_SUCCESS;
}
