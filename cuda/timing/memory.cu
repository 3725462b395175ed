/* The rates of L1, L2 and DRAM, for sim/model/memory_system.h. */
#include "durations.cuh"

enum Kind {
    LOAD,
    LOAD_BYPASS,
    STORE,
    COPY,
    ADD,
    COPY_ASYNC,
    LOAD_BYPASS_BESIDE_SHARED,
    STORE_BESIDE_SHARED
};

constexpr int N_SHARED_LOADS = 2, SHARED_WAVEFRONTS = 32;

template <Kind KIND, typename Vector>
static __device__ __forceinline__ unsigned
access(char *address, size_t copy_distance)
{
    __shared__ uint4 tile[1024];
    auto *vector = reinterpret_cast<Vector *>(address);
    unsigned result = 0;

    if constexpr (KIND == LOAD_BYPASS_BESIDE_SHARED || KIND == STORE_BESIDE_SHARED)
        for (int i = 0; i < N_SHARED_LOADS; i++)
            result += reinterpret_cast<volatile unsigned *>(tile)[threadIdx.x % 32 * SHARED_WAVEFRONTS];
    if constexpr (KIND == STORE || KIND == STORE_BESIDE_SHARED) {
        *vector = Vector{ threadIdx.x };
    } else if constexpr (KIND == ADD) {
        atomicAdd(vector, 2 + threadIdx.x);
    } else if constexpr (KIND == COPY_ASYNC) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                         (unsigned) __cvta_generic_to_shared(tile + threadIdx.x)),
                     "l"(address));
    } else {
        Vector value =
            KIND == LOAD_BYPASS || KIND == LOAD_BYPASS_BESIDE_SHARED ? __ldcg(vector) : __ldca(vector);

        if constexpr (KIND == COPY)
            *reinterpret_cast<Vector *>(address + copy_distance) = value;
        for (unsigned word = 0; word < sizeof(Vector) / 4; word++)
            result += reinterpret_cast<unsigned *>(&value)[word];
    }
    return result;
}

/* Threads are `stride` bytes apart, and go round a buffer of `mask` + 1 bytes with IN_FLIGHT accesses each.
 */
template <Kind KIND, typename Vector, int IN_FLIGHT>
__global__ void
stream(char *buffer, unsigned mask, unsigned first, unsigned stride, unsigned step, int n_rounds)
{
    unsigned offset = first + (blockIdx.x * blockDim.x + threadIdx.x) * stride, sum = 0;

#pragma unroll 1
    for (int round = 0; round < n_rounds; round++) {
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++, offset += step)
            sum += access<KIND, Vector>(buffer + (offset & mask), mask + size_t(1));
        if constexpr (KIND == COPY_ASYNC)
            asm volatile("cp.async.commit_group; cp.async.wait_group 1;");
    }
    if (sum == 0x12345)
        *buffer = 1;
}

/* Each block passes once over its own piece, as most kernels do. */
template <Kind KIND>
__global__ void
pass(char *buffer, size_t copy_distance)
{
    unsigned sum = 0;

#pragma unroll
    for (int i = 0; i < 4; i++)
        sum += access<KIND, uint4>(buffer + ((size_t) blockIdx.x * 1024 + i * 256 + threadIdx.x) * 16,
                                   copy_distance);
    if (sum == 0x12345)
        *buffer = 1;
}

static char *buffer;
static int n_sms;
static double cycles_per_microsecond;

/* Prints the cycles that an SM takes for each warp's access. Twice the rounds are run too, so that fixed
 * costs cancel. */
template <Kind KIND, typename Vector, int IN_FLIGHT = 8>
static void
measure(const char *name, int n_blocks, int n_threads, unsigned buffer_kib, unsigned stride)
{
    unsigned step = std::max(n_blocks * n_threads * stride, 128U) + (buffer_kib < 1024 ? 128 : 0);
    static unsigned first; /* each launch goes on where the last one ended */
    int n_rounds = 512 / IN_FLIGHT;
    auto time = [&](int rounds) {
        return median_microseconds([&] {
            stream<KIND, Vector, IN_FLIGHT>
                <<<n_blocks, n_threads>>>(buffer, buffer_kib * 1024 - 1, first, stride, step, rounds);
            first += rounds * IN_FLIGHT * step;
        });
    };
    double cycles = (time(2 * n_rounds) - time(n_rounds)) * cycles_per_microsecond;
    int warps_per_sm = (n_blocks + n_sms - 1) / n_sms * n_threads / 32;

    printf("%-20s %3d %4d %d %7u %2zu %4u %8.2f\n", name, n_blocks, n_threads, IN_FLIGHT, buffer_kib,
           sizeof(Vector), stride, cycles / (512.0 * warps_per_sm));
}

template <Kind KIND, typename Vector>
static void
measure_strides(const char *name, int n_blocks, unsigned buffer_kib)
{
    for (unsigned stride : { 0, 4, 8, 16, 32, 64, 128, 144, 256, 1024, 4096 })
        if (stride % sizeof(Vector) == 0 && (size_t) stride * n_blocks <= 4 * buffer_kib + 4096)
            measure<KIND, Vector>(name, n_blocks, 1024, buffer_kib, stride);
}

template <Kind KIND>
static void
measure_in_flight(const char *name, unsigned buffer_kib)
{
    for (int n_threads : { 32, 128, 256, 512, 1024 })
        measure<KIND, uint4, 1>(name, n_sms, n_threads, buffer_kib, 16);
    measure<KIND, uint4, 1>(name, 2 * n_sms, 1024, buffer_kib, 16);
    measure<KIND, uint4, 4>(name, n_sms, 1024, buffer_kib, 16);
    measure<KIND, unsigned, 1>(name, 2 * n_sms, 1024, buffer_kib, 4);
    measure<KIND, unsigned, 4>(name, 2 * n_sms, 1024, buffer_kib, 4);
}

template <Kind KIND>
static void
measure_passes(const char *name)
{
    for (size_t mib : { 1, 2, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40, 48, 56, 64, 80, 96, 128, 256, 512 }) {
        size_t bytes = (mib << 20) / (KIND == COPY ? 2 : 1);

        printf("%-20s %3zu %8.2f\n", name, mib,
               median_microseconds([&] { pass<KIND><<<bytes / 16384, 256>>>(buffer, bytes); }));
    }
}

int
main()
{
    constexpr unsigned IN_L1 = 128, IN_L2 = 8 << 10, IN_DRAM = 1 << 20;
    cudaDeviceProp gpu = start_recording();
    DeviceArray<char> memory(2 * (size_t) IN_DRAM << 10);
    int clock_khz;

    check_cuda(cudaDeviceGetAttribute(&clock_khz, cudaDevAttrClockRate, 0));
    buffer = memory;
    n_sms = gpu.multiProcessorCount;
    cycles_per_microsecond = clock_khz / 1e3;
    printf("# %s: blocks, threads, accesses in flight, KiB of buffer, bytes a lane, bytes between lanes, SM "
           "cycles an access\n",
           gpu.name);
    measure_strides<LOAD, unsigned>("l1_load", 1, IN_L1);
    measure_strides<LOAD, uint2>("l1_load", 1, IN_L1);
    measure_strides<LOAD, uint4>("l1_load", 1, IN_L1);
    for (int n_blocks : { 1, n_sms }) {
        measure_strides<LOAD_BYPASS, unsigned>("l2_load", n_blocks, IN_L2);
        measure_strides<LOAD_BYPASS, uint4>("l2_load", n_blocks, IN_L2);
        measure_strides<STORE, unsigned>("l2_store", n_blocks, IN_L2);
        measure_strides<STORE, uint4>("l2_store", n_blocks, IN_L2);
        measure_strides<ADD, unsigned>("l2_add", n_blocks, IN_L2);
        measure<COPY_ASYNC, uint4>("l2_copy_async", n_blocks, 1024, IN_L2, 16);
        measure<COPY, uint4>("l2_copy", n_blocks, 1024, IN_L2, 16);
        measure<LOAD_BYPASS_BESIDE_SHARED, unsigned>("load_beside_shared", n_blocks, 1024, IN_L2, 4);
        measure<LOAD_BYPASS_BESIDE_SHARED, unsigned>("load_beside_shared", n_blocks, 1024, IN_L2, 32);
        measure<LOAD_BYPASS_BESIDE_SHARED, unsigned>("load_beside_shared", n_blocks, 1024, IN_L2, 128);
        measure<LOAD_BYPASS_BESIDE_SHARED, uint4>("load_beside_shared", n_blocks, 1024, IN_L2, 16);
        measure<STORE_BESIDE_SHARED, unsigned>("store_beside_shared", n_blocks, 1024, IN_L2, 4);
        measure<STORE_BESIDE_SHARED, unsigned>("store_beside_shared", n_blocks, 1024, IN_L2, 32);
        measure<STORE_BESIDE_SHARED, uint4>("store_beside_shared", n_blocks, 1024, IN_L2, 16);
    }
    for (unsigned buffer_kib : { 1, 16 })
        measure<ADD, unsigned>("l2_add", n_sms, 1024, buffer_kib, 4);
    for (int n_blocks : { 16, 32, 64 })
        measure<LOAD_BYPASS, uint4>("l2_load", n_blocks, 1024, IN_L2, 16);
    for (unsigned stride : { 4, 32, 64, 128, 256 }) {
        measure<LOAD, unsigned>("dram_load", n_sms, 1024, IN_DRAM, stride);
        measure<STORE, unsigned>("dram_store", n_sms, 1024, IN_DRAM, stride);
    }
    measure_in_flight<LOAD_BYPASS>("l2_load", IN_L2);
    measure_in_flight<LOAD>("dram_load", IN_DRAM);
    measure_in_flight<COPY>("dram_copy", IN_DRAM);
    printf("# One pass a launch: MiB touched, microseconds\n");
    measure_passes<LOAD>("pass_load");
    measure_passes<STORE>("pass_store");
    measure_passes<COPY>("pass_copy");
}
