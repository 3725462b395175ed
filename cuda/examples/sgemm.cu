/* C = A * transpose(B) for n x n floats, in steps of 8 along K. A block owns 128 x 128 of C, a thread 8 x 8.
 * Launch: grid (n / 128, n / 128), block 256. See docs/examples/sgemm.md. */
#include "../banksim_trace.cuh"

#define TWO_BLOCKS_PER_SM __launch_bounds__(256, 2)

/* The skew leaves one word unused after every 32. */
template <bool SKEW>
static __device__ __forceinline__ unsigned
column(unsigned j)
{
    return SKEW ? j + j / 32 : j;
}

template <typename Element, int PITCH, bool SKEW>
static __device__ __forceinline__ void
sgemm_tile(float *c, const float *a_rows, const float *b_rows, int n)
{
    __shared__ __align__(16) Element a[8][PITCH], b[8][PITCH];
    unsigned tid = threadIdx.x;
    unsigned a_first = column<SKEW>(8 * (tid / 16)), b_first = column<SKEW>(8 * (tid % 16));
    float sums[8][8] = {};

    BANKSIM_ARRAY(a);
    BANKSIM_ARRAY(b);
    a_rows += (128 * blockIdx.y + tid / 8) * n + tid % 8;
    b_rows += (128 * blockIdx.x + tid / 8) * n + tid % 8;
#pragma unroll 1
    for (int step = 0; step < n; step += 8) {
        float a_next[4], b_next[4];

        for (int i = 0; i < 4; i++) {
            a_next[i] = a_rows[32 * i * n + step];
            b_next[i] = b_rows[32 * i * n + step];
        }
        __syncthreads();
        for (int i = 0; i < 4; i++) {
            BANKSIM_STORE(a[tid % 8][column<SKEW>(tid / 8 + 32 * i)]) = a_next[i];
            BANKSIM_STORE(b[tid % 8][column<SKEW>(tid / 8 + 32 * i)]) = b_next[i];
        }
        __syncthreads();
#pragma unroll
        for (int p = 0; p < 2; p++) {
#pragma unroll
            for (int k = 0; k < 8; k++) {
                float a_part[4], b_part[8];

                for (int m = 0; m < 4; m++)
                    a_part[m] = BANKSIM_LOAD(a[k][a_first + 4 * p + m]);
                for (int j = 0; j < 8; j++)
                    b_part[j] = BANKSIM_LOAD(b[k][b_first + j]);
                for (int m = 0; m < 4; m++)
                    for (int j = 0; j < 8; j++)
                        sums[4 * p + m][j] += a_part[m] * b_part[j];
            }
        }
    }
    c += (128 * blockIdx.y + 8 * (tid / 16)) * n + 128 * blockIdx.x + 8 * (tid % 16);
    for (int m = 0; m < 8; m++)
        for (int j = 0; j < 8; j += 4)
            *reinterpret_cast<float4 *>(&c[m * n + j]) =
                make_float4(sums[m][j], sums[m][j + 1], sums[m][j + 2], sums[m][j + 3]);
}

extern "C" __global__ TWO_BLOCKS_PER_SM void
sgemm_unpadded(float *c, const float *a, const float *b, int n)
{
    sgemm_tile<volatile float, 128, false>(c, a, b, n);
}

extern "C" __global__ TWO_BLOCKS_PER_SM void
sgemm(float *c, const float *a, const float *b, int n)
{
    sgemm_tile<volatile float, 132, false>(c, a, b, n);
}

extern "C" __global__ TWO_BLOCKS_PER_SM void
sgemm_skewed(float *c, const float *a, const float *b, int n)
{
    sgemm_tile<volatile float, 132, true>(c, a, b, n);
}

/* Without volatile the compiler merges neighbouring loads, so the tracing header's view of these two is not
 * what runs. */
extern "C" __global__ TWO_BLOCKS_PER_SM void
sgemm_merged(float *c, const float *a, const float *b, int n)
{
    sgemm_tile<float, 132, false>(c, a, b, n);
}

extern "C" __global__ TWO_BLOCKS_PER_SM void
sgemm_merged_skewed(float *c, const float *a, const float *b, int n)
{
    sgemm_tile<float, 132, true>(c, a, b, n);
}
