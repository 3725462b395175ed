#include <cstdio>

__global__ void
transpose(float *out, const float *in, int n)
{
    __shared__ float tile[32][32];
    int x = blockIdx.x * 32, y = blockIdx.y * 32;

    for (int j = threadIdx.y; j < 32; j += 8)
        tile[j][threadIdx.x] = in[(y + j) * n + x + threadIdx.x];
    __syncthreads();
    for (int j = threadIdx.y; j < 32; j += 8)
        out[(x + j) * n + y + threadIdx.x] = tile[threadIdx.x][j];
}

int
main()
{
    const int n = 2048;
    float *in, *out;

    cudaMallocManaged(&in, n * n * sizeof(float));
    cudaMallocManaged(&out, n * n * sizeof(float));
    for (int i = 0; i < n * n; i++)
        in[i] = i;
    transpose<<<dim3(n / 32, n / 32), dim3(32, 8)>>>(out, in, n);
    cudaDeviceSynchronize();
    puts(out[1] == in[n] ? "correct" : "wrong");
}
