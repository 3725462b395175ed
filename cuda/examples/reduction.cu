/* Sums each 256 values of `in` into one of `sums`. Fewer lanes take part in each round.
 * Launch: grid n / 256, block 256. The arrays are volatile so that each access stays one instruction. */
#include "../banksim_trace.cuh"

constexpr int REDUCTION_THREADS = 256;

/* Neighbouring lanes work 2, 4, 8, ... words apart, and so meet in ever fewer banks. */
extern "C" __global__ void
reduction_strided(float *sums, const float *in)
{
    __shared__ volatile float partial[REDUCTION_THREADS];
    int tid = threadIdx.x;

    BANKSIM_ARRAY(partial);
    BANKSIM_STORE(partial[tid]) = in[blockIdx.x * REDUCTION_THREADS + tid];
    for (int distance = 1; distance < REDUCTION_THREADS; distance *= 2) {
        int i = 2 * distance * tid;

        __syncthreads();
        if (i < REDUCTION_THREADS)
            BANKSIM_UPDATE(partial[i]) += BANKSIM_LOAD(partial[i + distance]);
    }
    if (tid == 0)
        sums[blockIdx.x] = BANKSIM_LOAD(partial[0]);
}

/* Neighbouring lanes take neighbouring words, and the last warp finishes in registers. */
extern "C" __global__ void
reduction_sequential(float *sums, const float *in)
{
    __shared__ volatile float partial[REDUCTION_THREADS];
    int tid = threadIdx.x;

    BANKSIM_ARRAY(partial);
    BANKSIM_STORE(partial[tid]) = in[blockIdx.x * REDUCTION_THREADS + tid];
    for (int distance = REDUCTION_THREADS / 2; distance >= 32; distance /= 2) {
        __syncthreads();
        if (tid < distance)
            BANKSIM_UPDATE(partial[tid]) += BANKSIM_LOAD(partial[tid + distance]);
    }
    if (tid >= 32)
        return;
    float sum = BANKSIM_LOAD(partial[tid]);

    for (int distance = 16; distance > 0; distance /= 2)
        sum += BANKSIM_SHUFFLE(__shfl_down_sync(~0U, sum, distance));
    if (tid == 0)
        sums[blockIdx.x] = sum;
}
