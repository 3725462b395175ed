/* For test_sample.c. Load i reads i + 1 addresses. */
__constant__ float table[32][32];

extern "C" __global__ void
constant_loads(float *out)
{
    float sum = 0;

#pragma unroll
    for (unsigned i = 1; i < 32; i++)
        sum += table[i][min(threadIdx.x, i)];
    out[threadIdx.x] = sum;
}
