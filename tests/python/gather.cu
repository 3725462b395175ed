__global__ void
gather(float *out, const int *indices, int scale)
{
    __shared__ float table[1024];

    table[threadIdx.x] = out[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = table[indices[threadIdx.x] * scale];
}
