/* A kernel's time as `banksim validate --time` and Nsight Systems take it: from CUPTI's activity record. */
#pragma once

#include "../examples/host.cuh"

#include <cupti.h>

static std::vector<double> recorded_microseconds;

static void
give_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *size = 1 << 16;
    *buffer = static_cast<uint8_t *>(malloc(*size));
    *max_records = 0;
}

static void
take_buffer(CUcontext, uint32_t, uint8_t *buffer, size_t, size_t used)
{
    for (CUpti_Activity *record = nullptr;
         cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
        auto *kernel = reinterpret_cast<CUpti_ActivityKernel9 *>(record);

        recorded_microseconds.push_back((kernel->end - kernel->start) / 1e3);
    }
    free(buffer);
}

static cudaDeviceProp
start_recording()
{
    cudaDeviceProp gpu = require_gpu();

    check_result(cuptiActivityRegisterCallbacks(give_buffer, take_buffer) == CUPTI_SUCCESS &&
                     cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS,
                 "CUPTI");
    return gpu;
}

/* The median of back-to-back launches. The first two only warm the caches. */
template <typename Launch>
double
median_microseconds(Launch launch)
{
    constexpr int N_WARMING = 2, N_TIMED = 7;

    for (int i = 0; i < N_WARMING + N_TIMED; i++)
        launch();
    check_cuda(cudaGetLastError());
    check_cuda(cudaDeviceSynchronize());
    cuptiActivityFlushAll(0);
    check_result(recorded_microseconds.size() >= N_TIMED, "CUPTI's records");

    std::vector<double> timed(recorded_microseconds.end() - N_TIMED, recorded_microseconds.end());

    std::sort(timed.begin(), timed.end());
    return timed[N_TIMED / 2];
}
