/* Kernels whose time is set beside their floors in docs/internals/accuracy.md. Each family computes one
 * result, and its members differ only in the pitch of a shared tile. */

/* C = A * transpose(B), one element a thread. Launch: grid (n / 32, n / 32), block (32, 32). */
template <int PITCH> __global__ void __launch_bounds__(1024, 2) matmul(float *c, const float *in, int n)
{
    __shared__ __align__(16) float a[32][32], b[32][PITCH];
    int x = threadIdx.x, y = threadIdx.y;
    const float *a_row = in + (32 * blockIdx.y + y) * n, *b_row = in + (n + 32 * blockIdx.x + y) * n;
    float sum = 0;

    for (int step = 0; step < n; step += 32) {
        a[y][x] = a_row[step + x];
        b[y][x] = b_row[step + x];
        __syncthreads();
        for (int k = 0; k < 32; k++)
            sum += a[y][k] * b[x][k];
        __syncthreads();
    }
    c[(32 * blockIdx.y + y) * n + 32 * blockIdx.x + x] = sum;
}

/* Jacobi steps on 32 x 32 periodic tiles, with the lanes running down a column. Launch: block (32, 8). */
template <int PITCH>
__global__ void
jacobi(float *out, const float *in, int n_steps)
{
    __shared__ float tile[2][32][PITCH];
    int row = threadIdx.x, above = (row + 31) % 32, below = (row + 1) % 32;

    in += blockIdx.x * 1024;
    out += blockIdx.x * 1024;
    for (int y = threadIdx.y; y < 32; y += 8)
        tile[0][y][threadIdx.x] = in[32 * y + threadIdx.x];
    for (int step = 0; step < n_steps; step += 2) {
#pragma unroll
        for (int from = 0; from < 2; from++) {
            __syncthreads();
#pragma unroll
            for (int i = 0; i < 4; i++) {
                int column = threadIdx.y + 8 * i;

                tile[1 - from][row][column] =
                    0.25F * (tile[from][above][column] + tile[from][below][column] +
                             tile[from][row][(column + 31) % 32] + tile[from][row][(column + 1) % 32]);
            }
        }
    }
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += 8)
        out[32 * y + threadIdx.x] = tile[0][y][threadIdx.x];
}

/* Passes of a recursive low-pass filter along the rows and then the columns of 64 x 64 tiles, one thread to a
 * line. Launch: block 64. */
template <int PITCH>
__global__ void
blur(float *out, const float *in, int n_passes)
{
    __shared__ __align__(16) float tile[64][PITCH];
    int line = threadIdx.x;

    in += blockIdx.x * 4096;
    out += blockIdx.x * 4096;
    for (int y = 0; y < 64; y++)
        tile[y][line] = in[64 * y + line];
    for (int pass = 0; pass < n_passes; pass++) {
        float state = 0;

        __syncthreads();
#pragma unroll
        for (int i = 0; i < 64; i++)
            tile[line][i] = state = fmaf(state, 0.03125F, tile[line][i]);
        __syncthreads();
        state = 0;
#pragma unroll
        for (int i = 0; i < 64; i++)
            tile[i][line] = state = fmaf(state, -0.03125F, tile[i][line]);
    }
    for (int y = 0; y < 64; y++)
        out[64 * y + line] = tile[y][line];
}

/* Each thread iterates a quadratic map on the points of its row and sums them, so there is much arithmetic
 * for each load. Launch: block 128. */
template <int PITCH>
__global__ void
orbits(float *out, const float *in, int n_rounds)
{
    __shared__ float tile[128][PITCH];
    float sum = 0;

    for (int i = threadIdx.x; i < 4096; i += 128)
        tile[i / 32][i % 32] = in[blockIdx.x * 4096 + i];
    __syncthreads();
#pragma unroll 1
    for (int round = 0; round < n_rounds; round++) {
        float first = tile[threadIdx.x][round % 32], second = first / 2;

#pragma unroll
        for (int i = 0; i < 128; i++) {
            first = fmaf(first, first, -0.5F);
            second = fmaf(second, second, -0.25F);
        }
        sum += first + second;
    }
    out[blockIdx.x * 128 + threadIdx.x] = sum;
}

/* The inner loop of the skewed SGEMM of ../examples/sgemm.cu, with its other parts left out one by one.
 * Without them it multiplies no matrices; it only shows what each part costs. Launch: grid (n / 128, n /
 * 128), block 256. */
template <bool FETCHES, bool SYNCS, bool MULTIPLIES>
__global__ void __launch_bounds__(256, 2) sgemm_parts(float *out, const float *in, int n)
{
    __shared__ volatile float tiles[2][8][132];
    unsigned tid = threadIdx.x, first[2] = { 8 * (tid / 16), 8 * (tid % 16) };
    const float *rows[2] = { in + (128 * blockIdx.y + tid / 8) * n + tid % 8,
                             in + (n + 128 * blockIdx.x + tid / 8) * n + tid % 8 };
    float sums[64] = {}, total = 0;

#pragma unroll 1
    for (int step = 0; step < n; step += 8) {
        float next[8];

        for (int i = 0; i < 8; i++)
            next[i] = FETCHES ? rows[i % 2][32 * (i / 2) * n + step] : step;
        if (SYNCS)
            __syncthreads();
        for (int i = 0; i < 8; i++)
            tiles[i % 2][tid % 8][tid / 8 + 33 * (i / 2)] = next[i];
        if (SYNCS)
            __syncthreads();
#pragma unroll
        for (int i = 0; i < 16; i++) {
            float parts[12];

            for (int j = 0; j < 12; j++)
                parts[j] = tiles[j >= 4][i % 8]
                                [first[j >= 4] + first[j >= 4] / 32 + (j < 4 ? i / 8 * 4 + j : j - 4)];
            for (int j = 0; j < (MULTIPLIES ? 32 : 1); j++)
                sums[i / 8 * 32 + j] += parts[j / 8] * parts[4 + j % 8];
        }
    }
    for (float sum : sums)
        total += sum;
    out[(blockIdx.y * gridDim.x + blockIdx.x) * 256 + tid] = total;
}
