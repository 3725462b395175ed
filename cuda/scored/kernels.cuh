/* Kernels on which the time model is scored. The members of a family differ only in the layout of their
 * shared memory, which a template argument gives: a pitch in elements, or one of these. */
#pragma once

enum Layout {
    PLAIN,
    PADDED,
    SWIZZLED,
};

/* Channels first to channels last, for a tensor of 64 x `n` floats a block row. */
template <int PITCH>
__global__ void
channels_last(float *out, const float *in, int n)
{
    __shared__ float tile[64][PITCH];
    size_t image = (size_t) blockIdx.y * 64 * n;
    int x = threadIdx.x % 64, y = threadIdx.x / 64;

    for (int channel = y; channel < 64; channel += 4)
        tile[channel][x] = in[image + (size_t) channel * n + blockIdx.x * 64 + x];
    __syncthreads();
    for (int pixel = y; pixel < 64; pixel += 4)
        out[image + (blockIdx.x * 64 + pixel) * 64 + x] = tile[x][pixel];
}

/* The same on a tensor so small that the launch counts. */
template <int PITCH>
__global__ void
small_transpose(float *out, const float *in, int n)
{
    __shared__ float tile[32][PITCH];
    int x = threadIdx.x % 32, y = threadIdx.x / 32;

    tile[y][x] = in[(blockIdx.y * 32 + y) * n + blockIdx.x * 32 + x];
    __syncthreads();
    out[(blockIdx.x * 32 + y) * n + blockIdx.y * 32 + x] = tile[x][y];
}

/* `n` records of eight fields become eight arrays. */
template <int PITCH>
__global__ void
split_fields(float *out, const float *in, int n)
{
    __shared__ float records[256][PITCH];

    for (int i = threadIdx.x; i < 256 * 8; i += 256)
        records[i / 8][i % 8] = in[(size_t) blockIdx.x * 2048 + i];
    __syncthreads();
    for (int field = 0; field < 8; field++)
        out[(size_t) field * n + blockIdx.x * 256 + threadIdx.x] =
            ((volatile float *) records[threadIdx.x])[field];
}

/* A matrix of `n` columns times a vector, with a row for each thread. */
template <int PITCH>
__global__ void
matrix_vector(float *out, const float *in, int n)
{
    __shared__ float tile[128][PITCH], vector[32];
    int lane = threadIdx.x % 32;
    float sum = 0;

    for (int left = 0; left < n; left += 32) {
#pragma unroll 8
        for (int row = threadIdx.x / 32; row < 128; row += 4)
            tile[row][lane] = in[(size_t) (blockIdx.x * 128 + row) * n + left + lane];
        if (threadIdx.x < 32)
            vector[lane] = in[left + lane];
        __syncthreads();
        for (int k = 0; k < 32; k++)
            sum += tile[threadIdx.x][k] * vector[k];
        __syncthreads();
    }
    out[blockIdx.x * 128 + threadIdx.x] = sum;
}

template <Layout LAYOUT>
__device__ int
place(int i)
{
    return LAYOUT == PADDED ? i + i / 32 : LAYOUT == SWIZZLED ? i ^ i / 32 % 32 : i;
}

/* A radix-2 FFT of 1,024 points in each block, after a bit reversal. */
template <Layout LAYOUT>
__global__ void
fft(float *out, const float *in, int)
{
    __shared__ float re[1056], im[1056];

    for (int i = threadIdx.x; i < 1024; i += 256) {
        float2 point = ((const float2 *) in)[blockIdx.x * 1024 + i];

        re[place<LAYOUT>(__brev(i) >> 22)] = point.x;
        im[place<LAYOUT>(__brev(i) >> 22)] = point.y;
    }
    for (int half = 1; half < 1024; half *= 2) {
        __syncthreads();
        for (int i = threadIdx.x; i < 512; i += 256) {
            int k = i & (half - 1), a = place<LAYOUT>(2 * i - k), b = place<LAYOUT>(2 * i - k + half);
            float sine, cosine;

            __sincosf(-3.14159265f / half * k, &sine, &cosine);

            float x = re[b] * cosine - im[b] * sine, y = re[b] * sine + im[b] * cosine, u = re[a], v = im[a];

            re[a] = u + x, im[a] = v + y, re[b] = u - x, im[b] = v - y;
        }
    }
    __syncthreads();
    for (int i = threadIdx.x; i < 1024; i += 256)
        ((float2 *) out)[blockIdx.x * 1024 + i] = { re[place<LAYOUT>(i)], im[place<LAYOUT>(i)] };
}

/* A work-efficient prefix sum of 1,024 floats in each block. */
template <Layout LAYOUT>
__global__ void
tree_scan(float *out, const float *in, int)
{
    __shared__ float sums[1056];

    for (int i = threadIdx.x; i < 1024; i += 512)
        sums[place<LAYOUT>(i)] = in[blockIdx.x * 1024 + i];
    for (int step = 1; step < 1024; step *= 2) {
        int i = 2 * step * (threadIdx.x + 1) - 1;

        __syncthreads();
        if (i < 1024)
            sums[place<LAYOUT>(i)] += sums[place<LAYOUT>(i - step)];
    }
    for (int step = 256; step > 0; step /= 2) {
        int i = 2 * step * (threadIdx.x + 1) - 1;

        __syncthreads();
        if (i + step < 1024)
            sums[place<LAYOUT>(i + step)] += sums[place<LAYOUT>(i)];
    }
    __syncthreads();
    for (int i = threadIdx.x; i < 1024; i += 512)
        out[blockIdx.x * 1024 + i] = sums[place<LAYOUT>(i)];
}

/* Each thread runs a recursive filter along its own row, forth and back, `n` times. */
template <int PITCH>
__global__ void
row_filter(float *out, const float *in, int n)
{
    __shared__ float rows[64][PITCH];
    volatile float *row = rows[threadIdx.x];

    for (int y = 0; y < 64; y++)
        rows[y][threadIdx.x] = in[(blockIdx.x * 64 + y) * 64 + threadIdx.x];
    __syncthreads();
    for (int pass = 0; pass < n; pass++) {
        for (int x = 1; x < 64; x++)
            row[x] = 0.5f * (row[x] + row[x - 1]);
        for (int x = 62; x >= 0; x--)
            row[x] = 0.5f * (row[x] + row[x + 1]);
    }
    __syncthreads();
    for (int y = 0; y < 64; y++)
        out[(blockIdx.x * 64 + y) * 64 + threadIdx.x] = rows[y][threadIdx.x];
}

/* Dynamic time warping: one warp fills `n` tables of 32 x 32, a diagonal at a time. */
template <int PITCH>
__global__ void
time_warp(float *out, const float *in, int n)
{
    __shared__ float cost[33][PITCH];
    int y = threadIdx.x + 1;

    for (int table = blockIdx.x * n; table < (blockIdx.x + 1) * n; table++) {
        float own = in[table * 64 + threadIdx.x];

        cost[y][0] = cost[0][y] = in[table * 64 + 32 + threadIdx.x];
        cost[0][0] = 0;
        for (int diagonal = 2; diagonal <= 64; diagonal++) {
            int x = diagonal - y;

            __syncthreads();
            if (x >= 1 && x <= 32)
                cost[y][x] = fabsf(own - cost[0][x]) +
                             fminf(cost[y - 1][x - 1], fminf(cost[y - 1][x], cost[y][x - 1]));
        }
        __syncthreads();
        out[table * 32 + threadIdx.x] = cost[y][32];
        __syncthreads();
    }
}

/* Gravity among `n` bodies. Each lane starts at a different body of the tile, whose coordinates are PITCH
 * floats apart. */
template <int PITCH>
__global__ void
n_body(float *out, const float *in, int n)
{
    __shared__ float bodies[256][PITCH];
    const float *own = in + 3 * (blockIdx.x * 256 + threadIdx.x);
    float x = own[0], y = own[1], z = own[2], ax = 0, ay = 0, az = 0;

    for (int first = 0; first < n; first += 256) {
        for (int axis = 0; axis < 3; axis++)
            bodies[threadIdx.x][axis] = in[3 * (first + threadIdx.x) + axis];
        __syncthreads();
#pragma unroll 8
        for (int i = 0; i < 256; i++) {
            const volatile float *other = bodies[(threadIdx.x + i) % 256];
            float dx = other[0] - x, dy = other[1] - y, dz = other[2] - z;
            float pull = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);

            pull = pull * pull * pull;
            ax += dx * pull, ay += dy * pull, az += dz * pull;
        }
        __syncthreads();
    }
    out[blockIdx.x * 256 + threadIdx.x] = ax + ay + az;
}

/* The distance from each point of 32 coordinates to the nearest of `n` centres, four centres at a time. */
template <int PITCH>
__global__ void
nearest_centre(float *out, const float *in, int n)
{
    __shared__ float points[128][PITCH];
    __shared__ float4 centres[32][32];
    float nearest = INFINITY;

    for (int i = threadIdx.x; i < 128 * 32; i += 128)
        points[i / 32][i % 32] = in[blockIdx.x * 4096 + i];
    for (int i = threadIdx.x; i < 32 * 32; i += 128)
        centres[i / 32][i % 32] = ((const float4 *) in)[i];
    __syncthreads();
    for (int group = 0; group < n / 4; group++) {
        float4 sum = {};

#pragma unroll 8
        for (int k = 0; k < 32; k++) {
            float own = ((volatile float *) points[threadIdx.x])[k];
            float4 centre = centres[group][k];

            sum.x += fabsf(own - centre.x), sum.y += fabsf(own - centre.y);
            sum.z += fabsf(own - centre.z), sum.w += fabsf(own - centre.w);
        }
        nearest = fminf(nearest, fminf(fminf(sum.x, sum.y), fminf(sum.z, sum.w)));
    }
    out[blockIdx.x * 128 + threadIdx.x] = nearest;
}

/* Each thread takes a row of 16 doubles through a polynomial of degree `n`. */
template <int PITCH>
__global__ void
polynomial(float *out, const float *in, int n)
{
    __shared__ double rows[128][PITCH];
    double sum = 0;

    for (int i = threadIdx.x; i < 128 * 16; i += 128)
        rows[i / 16][i % 16] = in[blockIdx.x * 2048 + i];
    __syncthreads();
    for (int k = 0; k < 16; k += 4) {
        const volatile double *row = &rows[threadIdx.x][k];
        double x[4] = { row[0], row[1], row[2], row[3] }, y[4] = {};

#pragma unroll 16
        for (int degree = 0; degree < n; degree++)
            for (int i = 0; i < 4; i++)
                y[i] = y[i] * x[i] + 0.25;
        sum += y[0] + y[1] + y[2] + y[3];
    }
    out[blockIdx.x * 128 + threadIdx.x] = sum;
}

/* A softmax over rows of 32, with a row for each thread. */
template <int PITCH>
__global__ void
row_softmax(float *out, const float *in, int)
{
    __shared__ float rows[128][PITCH];
    float values[32], largest = -INFINITY, sum = 0;

    for (int i = threadIdx.x; i < 4096; i += 128)
        rows[i / 32][i % 32] = in[blockIdx.x * 4096 + i];
    __syncthreads();
    for (int k = 0; k < 32; k++)
        largest = fmaxf(largest, values[k] = rows[threadIdx.x][k]);
    for (int k = 0; k < 32; k++)
        sum += values[k] = expf(values[k] - largest);
    for (int k = 0; k < 32; k++)
        rows[threadIdx.x][k] = values[k] * __frcp_rn(1 + sum);
    __syncthreads();
    for (int i = threadIdx.x; i < 4096; i += 128)
        out[blockIdx.x * 4096 + i] = rows[i / 32][i % 32];
}

/* Each thread sorts eight neighbouring keys, which it takes from a tile that was read in stripes. */
template <Layout LAYOUT>
__global__ void
sort_eights(float *out, const float *in, int)
{
    __shared__ volatile float tile[2112];
    float keys[8];

    for (int k = 0; k < 8; k++)
        tile[place<LAYOUT>(k * 256 + threadIdx.x)] = in[blockIdx.x * 2048 + k * 256 + threadIdx.x];
    __syncthreads();
    for (int k = 0; k < 8; k++)
        keys[k] = tile[place<LAYOUT>(threadIdx.x * 8 + k)];
#pragma unroll
    for (int round = 0; round < 8; round++) {
        for (int k = round % 2; k < 7; k += 2) {
            float smaller = fminf(keys[k], keys[k + 1]);

            keys[k + 1] = fmaxf(keys[k], keys[k + 1]);
            keys[k] = smaller;
        }
    }
    for (int k = 0; k < 8; k++)
        tile[place<LAYOUT>(threadIdx.x * 8 + k)] = keys[k];
    __syncthreads();
    for (int k = 0; k < 8; k++)
        out[blockIdx.x * 2048 + k * 256 + threadIdx.x] = tile[place<LAYOUT>(k * 256 + threadIdx.x)];
}

/* A histogram of `n` random numbers a thread, with COPIES sets of bins that the lanes share out. */
template <int COPIES>
__global__ void
dice(float *out, const float *, int n)
{
    __shared__ unsigned bins[256][COPIES];
    unsigned state = threadIdx.x * 2654435761U + 1, sum = 0;

    for (int i = threadIdx.x; i < 256 * COPIES; i += 256)
        bins[i / COPIES][i % COPIES] = 0;
    __syncthreads();
    for (int i = 0; i < n; i++) {
        state = state * 1664525 + 1013904223;
        atomicAdd(&bins[(state ^ state << 13) >> 24][threadIdx.x % COPIES], 2);
    }
    __syncthreads();
    for (int copy = 0; copy < COPIES; copy++)
        sum += bins[threadIdx.x][(copy + threadIdx.x) % COPIES];
    out[blockIdx.x * 256 + threadIdx.x] = sum;
}
