/* C = A * transpose(B) for n x n halves, summed in floats on the tensor cores (sm_80 and later). A block owns
 * 128 x 128 of C and a warp 64 x 32, in steps of 64 along K.
 * Launch: grid (n / 128, n / 128), block 256. */
#include "../banksim_trace.cuh"

#include <cuda_fp16.h>

#define TWO_BLOCKS_PER_SM __launch_bounds__(256, 2)

/* A tile's rows are 128 B, so the eight rows of a matrix start in the same four banks. The swizzle moves each
 * 16 B chunk to the place chunk ^ row % 8 of its row. */
template <bool SWIZZLE>
static __device__ __forceinline__ half &
chunk_at(half (&tile)[128][64], unsigned row, unsigned chunk)
{
    return tile[row][8 * (SWIZZLE ? chunk ^ row % 8 : chunk)];
}

static __device__ __forceinline__ uint4 &
whole_chunk(half &first)
{
    return reinterpret_cast<uint4 &>(first);
}

static __device__ __forceinline__ void
ldmatrix_x4(unsigned (&to)[4], const half &row)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"((unsigned) __cvta_generic_to_shared(&row))
                 : "memory");
}

static __device__ __forceinline__ void
mma_m16n8k16(float (&c)[4], const unsigned (&a)[4], unsigned b_low, unsigned b_high)
{
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_low), "r"(b_high));
}

template <bool SWIZZLE>
static __device__ __forceinline__ void
hgemm_tile(float *c, const half *a_rows, const half *b_rows, int n)
{
    __shared__ __align__(128) half a[128][64], b[128][64];
    unsigned tid = threadIdx.x, lane = tid % 32, top = tid / 128 * 64, left = tid / 32 % 4 * 32;
    float sums[4][4][4] = {};

    BANKSIM_ARRAY(a);
    BANKSIM_ARRAY(b);
    a_rows += (128 * blockIdx.y + tid / 8) * n + tid % 8 * 8;
    b_rows += (128 * blockIdx.x + tid / 8) * n + tid % 8 * 8;
#pragma unroll 1
    for (int step = 0; step < n; step += 64) {
        uint4 a_next[4], b_next[4];

        for (int i = 0; i < 4; i++) {
            a_next[i] = *reinterpret_cast<const uint4 *>(&a_rows[32 * i * n + step]);
            b_next[i] = *reinterpret_cast<const uint4 *>(&b_rows[32 * i * n + step]);
        }
        __syncthreads();
        for (int i = 0; i < 4; i++) {
            BANKSIM_STORE(whole_chunk(chunk_at<SWIZZLE>(a, tid / 8 + 32 * i, tid % 8))) = a_next[i];
            BANKSIM_STORE(whole_chunk(chunk_at<SWIZZLE>(b, tid / 8 + 32 * i, tid % 8))) = b_next[i];
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < 4; k++) {
            unsigned a_part[4][4], b_part[2][4], row = lane % 16, chunk = 2 * k + lane / 16;

            for (int m = 0; m < 4; m++)
                ldmatrix_x4(a_part[m], BANKSIM_LDMATRIX_X4(chunk_at<SWIZZLE>(a, top + 16 * m + row, chunk)));
            for (int j = 0; j < 2; j++)
                ldmatrix_x4(b_part[j], BANKSIM_LDMATRIX_X4(chunk_at<SWIZZLE>(b, left + 16 * j + row, chunk)));
            for (int m = 0; m < 4; m++)
                for (int j = 0; j < 4; j++)
                    mma_m16n8k16(sums[m][j], a_part[m], b_part[j / 2][j % 2], b_part[j / 2][j % 2 + 2]);
        }
    }
    c += (128 * blockIdx.y + top + lane / 4) * n + 128 * blockIdx.x + left + lane % 4 * 2;
    for (int m = 0; m < 4; m++)
        for (int j = 0; j < 4; j++)
            for (int lower = 0; lower < 2; lower++)
                *reinterpret_cast<float2 *>(&c[(16 * m + 8 * lower) * n + 8 * j]) =
                    make_float2(sums[m][j][2 * lower], sums[m][j][2 * lower + 1]);
}

extern "C" __global__ TWO_BLOCKS_PER_SM void
hgemm(float *c, const half *a, const half *b, int n)
{
    hgemm_tile<false>(c, a, b, n);
}

extern "C" __global__ TWO_BLOCKS_PER_SM void
hgemm_swizzled(float *c, const half *a, const half *b, int n)
{
    hgemm_tile<true>(c, a, b, n);
}
