#include "gather.cu"

int
main()
{
    int *indices;
    float *out;

    cudaMallocManaged(&indices, 32 * sizeof(int));
    cudaMalloc(&out, 32 * sizeof(float));
    for (int i = 0; i < 32; i++)
        indices[i] = i;
    gather<<<1, 32>>>(out, indices, 32);
    return cudaDeviceSynchronize();
}
