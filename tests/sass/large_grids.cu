/* Kernels whose block index is divided on its way to a cp.async, for bench_interpreter.c. */
#include <cuda_pipeline.h>

enum {
    TILE = 128,
    STEP = 32,
    STAGES = 3,
    THREADS = 256,
    GROUP = 8
};

/* Square tiles go in groups of rows, as in Triton's matmul tutorial. Only the memory traffic is a GEMM's. */
extern "C" __global__ void
grouped_gemm(float4 *c, const float4 *a, const float4 *b, int n, int depth)
{
    __shared__ float4 tiles[STAGES][2][TILE * STEP / 8];
    int across = n / TILE, first = blockIdx.x / (GROUP * across) * GROUP, height = min(across - first, GROUP);
    int row = first + blockIdx.x % (GROUP * across) % height, column = blockIdx.x % (GROUP * across) / height;
    float4 sum = {};

    for (int k = 0, stage = 0; k < depth / STEP; k++, stage = stage == STAGES - 1 ? 0 : stage + 1) {
        for (int i = threadIdx.x; i < TILE * STEP / 8; i += THREADS) {
            __pipeline_memcpy_async(&tiles[stage][0][i],
                                    a + (size_t) (row * TILE + i / 4) * depth / 8 + k * 4 + i % 4, 16);
            __pipeline_memcpy_async(&tiles[stage][1][i],
                                    b + (size_t) (k * STEP + i / 16) * n / 8 + column * 16 + i % 16, 16);
        }
        __pipeline_commit();
        __pipeline_wait_prior(0);
        __syncthreads();
        for (int i = 0; i < 16; i++)
            sum.x +=
                tiles[stage][0][i * 32 + threadIdx.x % 32].x * tiles[stage][1][i * 32 + threadIdx.x / 8].y;
    }
    c[blockIdx.x * THREADS + threadIdx.x] = sum;
}

/* Several query heads share one head of keys. */
extern "C" __global__ void
shared_heads(float *out, const float4 *keys, int heads_each, int length)
{
    __shared__ float4 tile[128];
    const float4 *head = keys + (size_t) (blockIdx.z / heads_each) * length * 128;
    float sum = 0;

    for (int i = 0; i < length; i++) {
        __pipeline_memcpy_async(&tile[threadIdx.x], head + (size_t) i * 128 + threadIdx.x, 16);
        __pipeline_commit();
        __pipeline_wait_prior(0);
        __syncthreads();
        sum += tile[127 - threadIdx.x].x;
        __syncthreads();
    }
    out[blockIdx.z * 128 + threadIdx.x] = sum;
}
