/* Transposes an n x n matrix through a 32 x 32 tile, whose columns are read back.
 * Launch: grid (n / 32, n / 32), block (32, 8). */
#include "../banksim_trace.cuh"

template <int PAD, bool SWIZZLE>
static __device__ __forceinline__ void
transpose(float *out, const float *in, int n)
{
    __shared__ float tile[32][32 + PAD];
    int x = threadIdx.x, top = 32 * blockIdx.y, left = 32 * blockIdx.x;

    BANKSIM_ARRAY(tile);
    for (int j = 0; j < 32; j += 8) {
        int y = threadIdx.y + j;

        BANKSIM_STORE(tile[y][SWIZZLE ? x ^ y : x]) = in[(top + y) * n + left + x];
    }
    __syncthreads();
    for (int j = 0; j < 32; j += 8) {
        int y = threadIdx.y + j;

        out[(left + y) * n + top + x] = BANKSIM_LOAD(tile[x][SWIZZLE ? y ^ x : y]);
    }
}

extern "C" __global__ void
transpose_plain(float *out, const float *in, int n)
{
    transpose<0, false>(out, in, n);
}

extern "C" __global__ void
transpose_padded(float *out, const float *in, int n)
{
    transpose<1, false>(out, in, n);
}

extern "C" __global__ void
transpose_swizzled(float *out, const float *in, int n)
{
    transpose<0, true>(out, in, n);
}
