/* `hidden` has more conflicts than `exposed`, but its arithmetic takes longer than they do. */
#ifndef PITCH
#define PITCH 32
#endif

template <int STEPS>
__device__ void
read_columns(float *out, int rounds)
{
    __shared__ volatile float tile[32][PITCH];
    float sum = 0;

    tile[threadIdx.x / 32][threadIdx.x % 32] = 0;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        float loaded = tile[threadIdx.x % 32][round % 32];

#pragma unroll
        for (int step = 0; step < STEPS; step++)
            sum = sum * sum + 0.125F;
        sum += loaded;
    }
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

extern "C" __global__ void
hidden(float *out, int rounds)
{
    read_columns<256>(out, rounds);
}

extern "C" __global__ void
exposed(float *out, int rounds)
{
    read_columns<0>(out, rounds);
}

int
main()
{
    float *out;

    cudaMalloc(&out, 132 * 1024 * sizeof *out);
    hidden<<<132, 1024>>>(out, 48);
    exposed<<<132, 1024>>>(out, 16);
    exposed<<<132, 1024>>>(out, 16);
    return cudaDeviceSynchronize();
}
