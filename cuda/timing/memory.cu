/* The rates of L1, L2 and DRAM, for sim/model/memory_system.h. */
#include "durations.cuh"
#include "store_words.cuh"

enum Kind {
    LOAD,
    LOAD_BYPASS,
    STORE,
    COPY,
    ADD,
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

/* Each round, a block takes a tile of 16 KiB from rows that are 4 KiB apart. `n_sharing` blocks take the
 * same. */
enum Method {
    COPY_BYPASS,
    COPY_CACHED,
    LOAD_TILE,
    BULK_COPY
};

template <Method METHOD>
__global__ void
tiles(char *buffer, unsigned row_bytes, unsigned pitch_bytes, unsigned n_sharing, unsigned n_apart,
      int n_rounds)
{
    constexpr unsigned TILE_BYTES = 16384, PITCH = 4096, MASK = (16 << 20) - 1;
    extern __shared__ __align__(128) char tile[];
    __shared__ unsigned long long state;
    unsigned first = __cvta_generic_to_shared(tile), mbarrier = __cvta_generic_to_shared(&state), sum = 0;
    unsigned group = blockIdx.x / (n_sharing * n_apart) * n_apart + blockIdx.x % n_apart;
    unsigned row = threadIdx.x * 16 / row_bytes, column = threadIdx.x * 16 % row_bytes,
             n_rows = 4096 / row_bytes;

    if (METHOD == BULK_COPY && threadIdx.x == 0)
        asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(mbarrier));
#pragma unroll 1
    for (unsigned round = 0; round < n_rounds && (METHOD != BULK_COPY || threadIdx.x == 0); round++) {
        if constexpr (METHOD == BULK_COPY) {
            asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(mbarrier),
                         "n"(TILE_BYTES));
            asm volatile(
                "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
                    "r"(first),
                "l"(buffer + ((group * 37 + round) * TILE_BYTES & MASK)), "n"(TILE_BYTES), "r"(mbarrier));
            for (unsigned done = 0; !done;)
                asm volatile(
                    "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                    : "=r"(done)
                    : "r"(mbarrier), "r"(round % 2));
        }
#pragma unroll
        for (unsigned i = 0; i < 4 && METHOD != BULK_COPY; i++) {
            unsigned along = round * row_bytes, tile_row = i * n_rows + row;
            char *from =
                buffer + ((((group * 37 + along / PITCH) * 4 * n_rows + group * 8 + tile_row) * PITCH +
                           (along + group * 128) % PITCH + column) &
                          MASK);
            unsigned to = first + round % 2 * 24448 + tile_row * pitch_bytes + column;

            if constexpr (METHOD == COPY_BYPASS)
                asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from));
            else if constexpr (METHOD == COPY_CACHED)
                asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from));
            else
                sum += access<LOAD_BYPASS, uint4>(from, 0);
        }
        asm volatile("cp.async.commit_group; cp.async.wait_group 1;");
    }
    asm volatile("cp.async.wait_all;");
    if (sum == 0x12345)
        *buffer = 1;
}

/* One load in `period` misses L1, and the others hit. */
__global__ void
mostly_hits(const unsigned *words, unsigned mask, unsigned period, int n_rounds, unsigned *out)
{
    unsigned offset = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;

#pragma unroll 1
    for (int round = 0; round < n_rounds; round++) {
        bool misses = (round + threadIdx.x / 32 & period / 16 - 1) == 0;
        const unsigned *hit = words + threadIdx.x % 32 + (round & 1) * 512;

        offset += misses ? gridDim.x * blockDim.x : 0;
        sum += __ldca(misses ? words + (offset & mask) : hit);
#pragma unroll
        for (int i = 1; i < 16; i++)
            sum += __ldca(hit + 32 * i);
    }
    if (sum == 0x12345)
        *out = 1;
}

/* Each warp loads one line, and the block waits for the slowest. */
template <Kind KIND>
__global__ void
slowest(char *buffer, unsigned mask, unsigned first, int n_rounds)
{
    unsigned offset = first + (blockIdx.x * blockDim.x + threadIdx.x) / 32 * 4224 + threadIdx.x % 32 * 4;

#pragma unroll 1
    for (int round = 0; round < n_rounds; round++)
        offset +=
            gridDim.x * blockDim.x / 32 * 4224 +
            __syncthreads_or(access<KIND, unsigned>(buffer + (offset & mask), mask + size_t(1)) == 0x12345);
    if (offset == 1)
        *buffer = 1;
}

/* Zeros would draw less power than real data. */
__global__ void
fill(unsigned *words, size_t n_words)
{
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n_words; i += gridDim.x * blockDim.x)
        words[i] = i * i * 2654435761U >> 7;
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

template <Method METHOD>
static void
measure_tiles(const char *name, unsigned row_bytes, unsigned pitch_bytes, unsigned n_sharing = 1,
              unsigned n_apart = 1)
{
    auto time = [&](int n_rounds) {
        return median_microseconds([&] {
            tiles<METHOD><<<4 * n_sms, 256, 49152 - 128>>>(buffer, row_bytes, pitch_bytes, n_sharing, n_apart,
                                                           n_rounds);
        });
    };

    printf("%-20s %3u %3u %3u %2u %8.2f\n", name, row_bytes, pitch_bytes, n_sharing, n_apart,
           (time(128) - time(64)) * cycles_per_microsecond / (64 * 4 * 32));
}

template <Kind KIND>
static void
measure_slowest(const char *name, unsigned buffer_kib)
{
    static unsigned first;

    for (int n_warps : { 1, 4, 8, 32 }) {
        printf("%-20s %2d", name, n_warps);
        for (int n_blocks : { 8, n_sms, n_sms * std::min(64 / n_warps, 32) }) {
            auto time = [&](int n_rounds) {
                return median_microseconds([&] {
                    slowest<KIND><<<n_blocks, 32 * n_warps>>>(buffer, buffer_kib * 1024 - 1, first, n_rounds);
                    first += n_rounds * n_blocks * n_warps * 4224;
                });
            };

            printf(" %8.1f", (time(256) - time(128)) * cycles_per_microsecond / 128);
        }
        printf("\n");
    }
}

template <Kind KIND>
static void
measure_passes(const char *name)
{
    for (size_t mib :
         { 1, 2, 4, 8, 12, 16, 24, 28, 30, 32, 34, 36, 38, 40, 44, 48, 56, 64, 80, 96, 128, 256, 512 }) {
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
    fill<<<1024, 256>>>((unsigned *) buffer, 2 * (size_t) IN_DRAM << 8);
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
    printf("# Tiles from L2: bytes of a row, and in shared memory; blocks that share it, how far apart; SM "
           "cycles for 512 B\n");
    for (unsigned row_bytes : { 32, 64, 128, 256 }) {
        measure_tiles<LOAD_TILE>("tile_load", row_bytes, row_bytes);
        measure_tiles<COPY_CACHED>("tile_ca", row_bytes, row_bytes);
        for (unsigned padding = 0; padding <= row_bytes / 4 && padding <= 32; padding += 16)
            measure_tiles<COPY_BYPASS>("tile_cg", row_bytes, row_bytes + padding);
    }
    measure_tiles<BULK_COPY>("tile_tma", 128, 128);
    for (unsigned n_sharing : { 2, 4, 8, 32 }) {
        for (unsigned n_apart : { 1, 2, 4, 8, 16 }) {
            measure_tiles<BULK_COPY>("tile_tma", 128, 128, n_sharing, n_apart);
            measure_tiles<COPY_BYPASS>("tile_cg", 128, 128, n_sharing, n_apart);
            measure_tiles<LOAD_TILE>("tile_load", 128, 128, n_sharing, n_apart);
        }
    }
    printf("# Hits in L1 beside misses: KiB of buffer, loads for each miss, SM cycles a load\n");
    for (unsigned buffer_kib : { 4 * IN_L2, IN_DRAM }) {
        for (unsigned period : { 16, 64, 256, 1 << 20 }) {
            auto time = [&](int n_rounds) {
                return median_microseconds([&] {
                    mostly_hits<<<2 * n_sms, 1024>>>((unsigned *) buffer, buffer_kib * 128 - 1, period,
                                                     n_rounds, (unsigned *) buffer);
                });
            };

            printf("%-20s %7u %7u %8.2f\n", "mostly_hits", buffer_kib / 2, period,
                   (time(2048) - time(1024)) * cycles_per_microsecond / (1024 * 16 * 64));
        }
    }
    printf("# Warps that wait for each other's loads: cycles with 8 blocks, with one on each SM, and with "
           "full SMs\n");
    measure_slowest<LOAD_BYPASS>("slowest_l2", IN_L2);
    measure_slowest<LOAD>("slowest_dram", IN_DRAM);
    measure_slowest<COPY>("slowest_copy", IN_DRAM);
    printf("# One pass a launch: MiB touched, microseconds\n");
    measure_passes<LOAD>("pass_load");
    measure_passes<STORE>("pass_store");
    measure_passes<COPY>("pass_copy");
    printf("# Warps that store to the same sectors: bytes between lanes, warps that share, microseconds\n");
    for (unsigned stride : { 16, 32, 64, 128 })
        for (unsigned n_sharing : { 1, 2, 4 })
            printf("%-20s %3u %u %8.2f\n", "store_words", stride, n_sharing, median_microseconds([&] {
                       store_words<<<n_sms, 128>>>(buffer, stride, n_sharing, 1024);
                   }));
}
