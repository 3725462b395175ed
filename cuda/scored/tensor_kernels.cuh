/* The scored kernels that use tensor cores. Both work out C = A * transpose(B) in halves, in tiles of 128 x
 * 128.
 */
#pragma once

#include "../examples/host.cuh"
#include "kernels.cuh"

#include <cuda.h>
#include <cuda_fp16.h>

/* For its wrappers of wgmma, TMA and mbarriers. */
namespace hopper
{
#include "../examples/hopper_gemm.cu"
}

/* The offset of 8 halves in a tile whose rows have 32. */
template <Layout LAYOUT>
__device__ unsigned
chunk_at(unsigned row, unsigned chunk)
{
    return LAYOUT == PADDED ? row * 5 + chunk : row * 4 + (LAYOUT == SWIZZLED ? chunk ^ row / 2 % 4 : chunk);
}

__device__ inline void
load_matrices(unsigned (&to)[4], const uint4 &row)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(hopper::address_of(&row)));
}

__device__ inline void
mma(float (&sums)[4], const unsigned (&a)[4], unsigned b_low, unsigned b_high)
{
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_low), "r"(b_high));
}

template <Layout LAYOUT>
__device__ void
copy_tiles(uint4 (&to)[2][640], const uint4 *a, const uint4 *b, int n)
{
    for (int i = threadIdx.x; i < 1024; i += 128)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                         hopper::address_of(&to[i / 512][chunk_at<LAYOUT>(i / 4 % 128, i % 4)])),
                     "l"((i < 512 ? a : b) + i / 4 % 128 * (n / 8) + i % 4));
}

/* Four warps of 64 x 64 each, with cp.async, ldmatrix and mma. B follows A, and all sides are `n`. */
template <Layout LAYOUT> __global__ void __launch_bounds__(128) mma_gemm(float *out, const float *in, int n)
{
    __shared__ uint4 tiles[2][2][640];
    const uint4 *a = (const uint4 *) in + blockIdx.y * 16 * n,
                *b = (const uint4 *) in + (n / 8 + blockIdx.x * 16) * n;
    int lane = threadIdx.x % 32, top = threadIdx.x / 64 * 64, left = threadIdx.x / 32 % 2 * 64;
    float sums[4][8][4] = {};

    copy_tiles<LAYOUT>(tiles[0], a, b, n);
#pragma unroll 1
    for (int step = 0; step < n / 32; step++) {
        asm volatile("cp.async.wait_all;" ::: "memory");
        __syncthreads();
        if (step + 1 < n / 32)
            copy_tiles<LAYOUT>(tiles[(step + 1) % 2], a + 4 * (step + 1), b + 4 * (step + 1), n);
#pragma unroll
        for (int chunk = 0; chunk < 4; chunk += 2) {
            unsigned a_parts[4][4], b_parts[4][4];

            for (int i = 0; i < 4; i++) {
                load_matrices(
                    a_parts[i],
                    tiles[step % 2][0][chunk_at<LAYOUT>(top + 16 * i + lane % 16, chunk + lane / 16)]);
                load_matrices(
                    b_parts[i],
                    tiles[step % 2][1][chunk_at<LAYOUT>(left + 16 * i + lane % 16, chunk + lane / 16)]);
            }
#pragma unroll
            for (int i = 0; i < 32; i++)
                mma(sums[i / 8][i % 8], a_parts[i / 8], b_parts[i % 8 / 2][i % 2],
                    b_parts[i % 8 / 2][i % 2 + 2]);
        }
    }
#pragma unroll
    for (int i = 0; i < 64; i++) {
        int row = blockIdx.y * 128 + top + i / 16 * 16 + i % 2 * 8 + lane / 4;
        int column = blockIdx.x * 128 + left + i / 2 % 8 * 8 + lane % 4 * 2;

        ((unsigned *) out)[(row * n + column) / 2] = hopper::two_halves(&sums[i / 16][i / 2 % 8][i % 2 * 2]);
    }
}

constexpr int WGMMA_STAGES = 3;

template <int PITCH> struct WgmmaShared {
    union {
        struct {
            half a[128][64], b[128][64];
        } stages[WGMMA_STAGES];
        unsigned c[128][PITCH / 2];
    };
    uint64_t full[WGMMA_STAGES];
};

__device__ inline void
wgmma_m64n128k16(float (&sums)[64], const half &a, const half &b)
{
    /* clang-format off */
    asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {"
                 TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) "%60, %61, %62, %63}, %64, %65, 1, 1, 1, 0, 0;"
                 : SUMS_64(0)
                 : "l"(hopper::descriptor_of(a)), "l"(hopper::descriptor_of(b)));
    /* clang-format on */
}

/* Two warpgroups, fed by TMA from their first thread. C leaves through a tile of PITCH halves a row. */
template <int DEPTH, int PITCH>
__global__ void __launch_bounds__(256, 2) wgmma_gemm(float *out, TENSOR_MAP a, TENSOR_MAP b, int n)
{
    extern __shared__ __align__(1024) char wgmma_buffer[];
    auto &shared = *reinterpret_cast<WgmmaShared<PITCH> *>(wgmma_buffer);
    auto load = [&](int step) {
        auto &stage = shared.stages[step % WGMMA_STAGES];
        uint64_t &full = shared.full[step % WGMMA_STAGES];

        hopper::arrive_expecting(full, sizeof stage);
        hopper::tma_load(stage.a, a, blockIdx.y * 128, step * 64, full);
        hopper::tma_load(stage.b, b, blockIdx.x * 128, step * 64, full);
    };
    float sums[64] = {};

    for (int step = 0; threadIdx.x == 0 && step < WGMMA_STAGES; step++) {
        hopper::init_barrier(shared.full[step], 1);
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        load(step);
    }
    __syncthreads();
#pragma unroll 1
    for (int step = 0; step < DEPTH / 64; step++) {
        auto &stage = shared.stages[step % WGMMA_STAGES];

        hopper::wait_for(shared.full[step % WGMMA_STAGES], step / WGMMA_STAGES % 2);
        asm volatile("wgmma.fence.sync.aligned;" : SUMS_64(0)::"memory");
#pragma unroll
        for (int k = 0; k < 64; k += 16)
            wgmma_m64n128k16(sums, stage.a[threadIdx.x / 128 * 64][k], stage.b[0][k]);
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
                     : SUMS_64(0)::"memory");
        __syncthreads();
        if (threadIdx.x == 0 && step + WGMMA_STAGES < DEPTH / 64)
            load(step + WGMMA_STAGES);
    }
#pragma unroll
    for (int i = 0; i < 32; i++)
        shared.c[threadIdx.x / 32 * 16 + i % 2 * 8 + threadIdx.x % 32 / 4][i / 2 * 4 + threadIdx.x % 4] =
            hopper::two_halves(&sums[2 * i]);
    __syncthreads();
    for (int row = threadIdx.x / 16; row < 128; row += 16)
        ((uint4 *) out)[(blockIdx.y * 128 + row) * (n / 8) + blockIdx.x * 16 + threadIdx.x % 16] =
            ((const uint4 *) shared.c[row])[threadIdx.x % 16];
}
