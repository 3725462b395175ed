/* Adds n bytes to 256 bins, first in shared memory. The data decides the banks.
 * Launch: grid n / 4096 rounded up, block 256. */
#include "../banksim_trace.cuh"

constexpr int HISTOGRAM_BINS = 256, HISTOGRAM_BYTES_PER_BLOCK = 4096;

template <bool WEIGHTED>
static __device__ __forceinline__ void
count_bytes(unsigned *totals, const unsigned char *bytes, int n)
{
    __shared__ unsigned bins[HISTOGRAM_BINS];
    int tid = threadIdx.x, first = blockIdx.x * HISTOGRAM_BYTES_PER_BLOCK;

    BANKSIM_ARRAY(bins);
    BANKSIM_STORE(bins[tid]) = 0;
    __syncthreads();
    for (int j = 0; j < HISTOGRAM_BYTES_PER_BLOCK; j += HISTOGRAM_BINS) {
        int i = first + j + tid;

        if (i < n && WEIGHTED)
            atomicAdd(&BANKSIM_ATOMIC_ADD(bins[bytes[i]]), i % 7);
        else if (i < n)
            atomicAdd(&BANKSIM_ATOMIC_INC(bins[bytes[i]]), 1);
    }
    __syncthreads();
    atomicAdd(&totals[tid], BANKSIM_LOAD(bins[tid]));
}

/* Lanes that add 1 to the same bin are served together. */
extern "C" __global__ void
histogram(unsigned *totals, const unsigned char *bytes, int n)
{
    count_bytes<false>(totals, bytes, n);
}

/* Byte i weighs i % 7. Lanes that add to the same bin take turns. */
extern "C" __global__ void
histogram_weighted(unsigned *totals, const unsigned char *bytes, int n)
{
    count_bytes<true>(totals, bytes, n);
}
