/* What it costs to start a launch and its blocks, for sim/model/scheduling.h. */
#include "durations.cuh"

/* With no cycles to spend, it exits at once. */
extern "C" __global__ void
spend(int cycles)
{
    if (cycles > 0)
        for (unsigned start = clock(); (unsigned) clock() - start < cycles;)
            ;
}

extern "C" __global__ void
store_one(int *out)
{
    out[threadIdx.x] = 1;
}

extern "C" __global__ void
copy_one(int *out, const int *in)
{
    out[threadIdx.x] = in[threadIdx.x];
}

static void
measure(const char *name, int n_blocks, int n_threads, int shared_kib, int cycles)
{
    printf("%-10s %6d %4d %3d %5d %9.3f\n", name, n_blocks, n_threads, shared_kib, cycles,
           median_microseconds([&] { spend<<<n_blocks, n_threads, shared_kib * 1024>>>(cycles); }));
}

int
main()
{
    cudaDeviceProp gpu = start_recording();
    int n_sms = gpu.multiProcessorCount;
    DeviceArray<int> in(32), out(32);

    check_cuda(cudaFuncSetAttribute(spend, cudaFuncAttributeMaxDynamicSharedMemorySize, 200 << 10));
    printf("# %s: blocks, threads, KiB of shared memory, cycles that each block spends, microseconds\n",
           gpu.name);
    for (int n_threads : { 32, 128, 256, 512, 1024 })
        for (int n_blocks : { 1, n_sms, 8 * n_sms, 32 * n_sms, 512 * n_sms })
            measure("empty", n_blocks, n_threads, 0, 0);
    /* An SM holds one of these at a time, so each block adds the gap from one block's end to the next's
     * start. */
    for (int n_threads : { 32, 256, 1024 })
        for (int cycles : { 0, 2000 })
            for (int n_blocks : { n_sms, 101 * n_sms })
                measure("one_per_sm", n_blocks, n_threads, 200, cycles);
    for (int n_threads : { 128, 256, 1024 })
        for (int cycles : { 1000, 4000 })
            measure("full", 256 * n_sms, n_threads, 0, cycles);
    printf("%-10s %31.3f\n", "store_one", median_microseconds([&] { store_one<<<1, 32>>>(out); }));
    printf("%-10s %31.3f\n", "copy_one", median_microseconds([&] { copy_one<<<1, 32>>>(out, in); }));
}
