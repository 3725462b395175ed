/* Pairs of kernels for test_compare.c: NAME_a and NAME_b. */
#include <cuda_fp16.h>

__constant__ float weights[32];
__device__ float table[1024];

/* With SHIFT, the last block reads its neighbours' elements. */
template <int PITCH, int SHIFT, typename T>
__device__ T
transposed(const T *in)
{
    __shared__ T tile[32 * PITCH];
    unsigned x = threadIdx.x, y = threadIdx.y;

    tile[y * PITCH + x] = in[blockIdx.x * 1024 + y * 32 + x];
    __syncthreads();
    return tile[x * PITCH + (y + SHIFT * (blockIdx.x == gridDim.x - 1)) % 32];
}

#define PLACE (blockIdx.x * 1024 + threadIdx.y * 32 + threadIdx.x)
#define PAIR(name, T, shift, statement)                                                                      \
    __global__ void name##_a(const T *in, T *out)                                                            \
    {                                                                                                        \
        T value = transposed<32, 0>(in);                                                                     \
        statement;                                                                                           \
    }                                                                                                        \
    __global__ void name##_b(const T *in, T *out)                                                            \
    {                                                                                                        \
        T value = transposed<33, shift>(in);                                                                 \
        statement;                                                                                           \
    }

PAIR(right, float, 0, out[PLACE] = value * weights[threadIdx.x] + table[threadIdx.y])
PAIR(wrong, half, 1, out[PLACE] = value)
PAIR(logarithm, float, 1, out[PLACE] = sqrtf(value) * sqrtf(in[PLACE]))
PAIR(silent, float, 1, if (value == 1234.5F) out[PLACE] = value)
PAIR(flat, int, 1, out[PLACE] = value >> 20)
