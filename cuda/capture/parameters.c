#include "capture/parameters.h"

#include <dlfcn.h>
#include <generated_cuda_meta.h>
#include <string.h>

typedef CUresult GetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size);

static GetParamInfo *get_param_info; /* drivers have it since CUDA 12.4 */

static _Thread_local struct {
    bool is_launch;
    void **each;  /* a pointer to each parameter, or */
    void **extra; /* CU_LAUNCH_PARAM_ keys and their values */
} current;

void
parameters_enable(Sanitizer_SubscriberHandle subscriber)
{
    static const Sanitizer_CallbackId calls[] = {
        SANITIZER_CBID_DRIVER_API_cuLaunchKernel,
        SANITIZER_CBID_DRIVER_API_cuLaunchKernel_ptsz,
        SANITIZER_CBID_DRIVER_API_cuLaunchKernelEx,
        SANITIZER_CBID_DRIVER_API_cuLaunchKernelEx_ptsz,
        SANITIZER_CBID_DRIVER_API_cuLaunchCooperativeKernel,
        SANITIZER_CBID_DRIVER_API_cuLaunchCooperativeKernel_ptsz,
    };
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);

    if (driver == NULL || (*(void **) &get_param_info = dlsym(driver, "cuFuncGetParamInfo")) == NULL)
        return;
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        sanitizer.EnableCallback(1, subscriber, SANITIZER_CB_DOMAIN_DRIVER_API, calls[i]);
}

void
parameters_follow_call(Sanitizer_CallbackId id, const Sanitizer_CallbackData *call)
{
    current.is_launch = call->callbackSite == SANITIZER_API_ENTER;
    switch (id) {
    case SANITIZER_CBID_DRIVER_API_cuLaunchKernel:
    case SANITIZER_CBID_DRIVER_API_cuLaunchKernel_ptsz:
        current.each = ((const cuLaunchKernel_params *) call->functionParams)->kernelParams;
        current.extra = ((const cuLaunchKernel_params *) call->functionParams)->extra;
        break;
    case SANITIZER_CBID_DRIVER_API_cuLaunchKernelEx:
    case SANITIZER_CBID_DRIVER_API_cuLaunchKernelEx_ptsz:
        current.each = ((const cuLaunchKernelEx_params *) call->functionParams)->kernelParams;
        current.extra = ((const cuLaunchKernelEx_params *) call->functionParams)->extra;
        break;
    default:
        current.each = ((const cuLaunchCooperativeKernel_params *) call->functionParams)->kernelParams;
        current.extra = NULL;
    }
}

static bool
copy_packed(void **extra, unsigned char *bytes, size_t *size)
{
    const void *buffer = NULL;

    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            *size = *(const size_t *) extra[1];
    }
    if (buffer == NULL || *size > MAX_PARAMETER_BYTES)
        return false;
    memcpy(bytes, buffer, *size);
    return true;
}

bool
parameters_copy(CUfunction function, unsigned char bytes[MAX_PARAMETER_BYTES], size_t *size)
{
    size_t offset, length;

    *size = 0;
    if (!current.is_launch)
        return false;
    if (current.each == NULL)
        return current.extra == NULL || copy_packed(current.extra, bytes, size);
    memset(bytes, 0, MAX_PARAMETER_BYTES);
    for (size_t i = 0; get_param_info(function, i, &offset, &length) == CUDA_SUCCESS; i++) {
        memcpy(bytes + offset, current.each[i], length);
        *size = offset + length;
    }
    return true;
}
