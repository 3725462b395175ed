/* The few CUDA names that the tests of source edits use. The real headers take a second to parse. */
#pragma once

#define __global__
#define __device__
#define __align__(n) __attribute__((aligned(n)))

struct uint3 {
    unsigned x, y, z;
};
struct __align__(16) float4
{
    float x, y, z, w;
};
struct half {
    short bits;
    operator float() const;
};

extern const uint3 threadIdx, blockIdx, blockDim;

void __syncthreads();
void __syncwarp();
float atomicAdd(float *address, float value);
unsigned long __cvta_generic_to_shared(const void *pointer);
void *memset(void *start, int value, unsigned long size);

namespace wmma
{
void load_matrix_sync(int &fragment, const half *start, unsigned pitch);
}

namespace cute
{
template <typename T> T *make_smem_ptr(T *start);
}
