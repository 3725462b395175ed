/* Kernels for test_time_model.c, and a program that launches two of them. */
#include "../../cuda/examples/transpose.cu"
#include "../../cuda/timing/store_words.cuh"

#include <vector>

extern "C" __global__ void
nothing()
{
}

/* Each trip makes one load of `stride` wavefronts. */
extern "C" __global__ void
column_sums(float *out, int stride, int n_trips)
{
    __shared__ volatile float words[32 * 32];
    float sum = 0;

    for (int trip = 0; trip < n_trips; trip++)
        sum += words[threadIdx.x % 32 * stride];
    out[threadIdx.x] = sum;
}

extern "C" __global__ void
one_long_block(float *out, int n_trips)
{
    float x = threadIdx.x;

    for (int trip = 0; trip < (blockIdx.x + 1 == gridDim.x ? n_trips : 1); trip++)
        x = x * x + 1;
    out[threadIdx.x] = x;
}

extern "C" __global__ void
sum_rows(float *out, const float *values, const int *ends)
{
    __shared__ float partial[256];

    partial[threadIdx.x] = 0;
#pragma unroll 1
    for (int i = 0; i < ends[blockIdx.x]; i++)
        partial[threadIdx.x] += values[i * 256 + threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = partial[threadIdx.x ^ 1];
}

/* Each level is a loop whose trips end at a zero in `goes_on`. */
template <int depth>
__device__ void
add_in_loops(float *sum, const volatile int *goes_on)
{
    if constexpr (depth == 0) {
        atomicAdd(sum, 1.0F);
    } else {
        int trip = 0;

        do
            add_in_loops<depth - 1>(sum, goes_on);
        while (goes_on[++trip * depth]);
    }
}

extern "C" __global__ void
nested_atomics(float *out, const int *goes_on)
{
    __shared__ float sum;

    add_in_loops<6>(&sum, goes_on);
    __syncthreads();
    out[threadIdx.x] = sum;
}

extern "C" __global__ void
divide(float *out, const float *in)
{
    out[threadIdx.x] = sinf(in[threadIdx.x]) / in[threadIdx.x + 32];
}

int
main()
{
    constexpr int N_ROWS = 4, ROW_LENGTH = 100;
    std::vector<int> lengths(N_ROWS, ROW_LENGTH);
    float *values;
    int *ends;

    cudaMalloc(&values, 256 * ROW_LENGTH * sizeof(float));
    cudaMalloc(&ends, N_ROWS * sizeof(int));
    cudaMemcpy(ends, lengths.data(), N_ROWS * sizeof(int), cudaMemcpyHostToDevice);
    sum_rows<<<N_ROWS, 256>>>(values, values, ends);
    for (int stride : { 32, 32, 32, 1 })
        column_sums<<<2, 256>>>(values, stride, 100);
    return cudaDeviceSynchronize();
}

extern "C" __global__ void
atomics_by_count(float *out, const int *count)
{
    __shared__ float sum;

    for (int i = 0; i < *count; i++)
        atomicAdd(&sum, 1.0F);
    __syncthreads();
    out[threadIdx.x] = sum;
}

extern "C" __global__ void
iterate_until_large(int *out, const float *in)
{
    int trips = 0;

    for (float x = in [threadIdx.x]; x < 4; x = x * x + 0.5F)
        trips++;
    out[threadIdx.x] = trips;
}
