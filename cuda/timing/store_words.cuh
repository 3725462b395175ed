/* A kernel of memory.cu that the tests of the time model also predict. */
#pragma once

/* Lanes are `stride` bytes apart. After each barrier, `n_sharing` warps store neighbouring words of the same
 * sectors. The buffer has 8 MiB, and so stays in L2. */
__global__ void
store_words(char *buffer, unsigned stride, unsigned n_sharing, int n_rounds)
{
    unsigned warp = (blockIdx.x * blockDim.x + threadIdx.x) / 32,
             step = gridDim.x * blockDim.x / n_sharing * stride;
    unsigned offset = (warp / n_sharing * 32 + threadIdx.x % 32) * stride + warp % n_sharing * 4;

    for (int round = 0; round < n_rounds; round++, offset += step) {
        __syncthreads();
        *reinterpret_cast<int *>(buffer + offset % (8 << 20)) = round;
    }
}
