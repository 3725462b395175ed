/* Calls that have nothing to do here: they only tune speed, or wait for work that has ended already. Their
 * arguments are not read, so the headers that declare them are left out. */

#define SUCCEEDS(name)                                                                                       \
    int name(void);                                                                                          \
    int name(void)                                                                                           \
    {                                                                                                        \
        return 0;                                                                                            \
    }

/* clang-format off */
SUCCEEDS(cudaDeviceSynchronize)
SUCCEEDS(cudaThreadSynchronize)
SUCCEEDS(cudaDeviceReset)
SUCCEEDS(cudaSetDeviceFlags)
SUCCEEDS(cudaDeviceSetLimit)
SUCCEEDS(cudaDeviceSetCacheConfig)
SUCCEEDS(cudaDeviceSetSharedMemConfig)
SUCCEEDS(cudaFuncSetCacheConfig)
SUCCEEDS(cudaFuncSetSharedMemConfig)
SUCCEEDS(cudaCtxResetPersistingL2Cache)
SUCCEEDS(cudaStreamSetAttribute)
SUCCEEDS(cudaStreamAttachMemAsync)
SUCCEEDS(cudaThreadExchangeStreamCaptureMode)
SUCCEEDS(cudaGraphUpload)
SUCCEEDS(cudaHostRegister)
SUCCEEDS(cudaHostUnregister)
SUCCEEDS(cudaMemAdvise)
SUCCEEDS(cudaMemAdvise_v2)
SUCCEEDS(cudaMemPrefetchAsync)
SUCCEEDS(cudaMemPrefetchAsync_v2)
SUCCEEDS(cudaMemPoolSetAttribute)
SUCCEEDS(cudaMemPoolTrimTo)
SUCCEEDS(cudaMemPoolDestroy)
SUCCEEDS(cudaDeviceSetMemPool)
SUCCEEDS(cudaProfilerStart)
SUCCEEDS(cudaProfilerStop)
SUCCEEDS(cuInit)
SUCCEEDS(cuCtxSynchronize)
SUCCEEDS(cuCtxSynchronize_v2)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuCtxPushCurrent_v2)
SUCCEEDS(cuCtxDestroy_v2)
SUCCEEDS(cuCtxSetLimit)
SUCCEEDS(cuCtxSetCacheConfig)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2)
SUCCEEDS(cuDevicePrimaryCtxSetFlags_v2)
SUCCEEDS(cuFuncSetCacheConfig)
SUCCEEDS(cuLibraryUnload)
SUCCEEDS(cudaLibraryUnload)
SUCCEEDS(cuProfilerStart)
SUCCEEDS(cuProfilerStop)
/* clang-format on */
