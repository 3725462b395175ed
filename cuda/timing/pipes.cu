/* The rates and latencies of an SM's instructions, for sim/model/pipes.c and latency.h (sm_90a). */
#include "../examples/host.cuh"

#include <cstdint>

constexpr int N_ROUNDS = 64, N_REPEATS = 16;

struct State {
    unsigned r[4];
    double real;
    double sums[2];
};

/* Each runs one instruction whose result feeds the next of its chain. */
#define INSTRUCTION(name, ptx, ...)                                                                          \
    struct name {                                                                                            \
        static __device__ __forceinline__ void run(State &s, unsigned k)                                     \
        {                                                                                                    \
            asm volatile(ptx:__VA_ARGS__ : "r"(k));                                                          \
        }                                                                                                    \
    }
#define ON_WORD(name, ptx) INSTRUCTION(name, ptx, "+r"(s.r[0]))
#define ON_FOUR(name, ptx) INSTRUCTION(name, ptx, "+r"(s.r[0]), "+r"(s.r[1]), "+r"(s.r[2]), "+r"(s.r[3]))

ON_WORD(FFMA, "fma.rn.f32 %0, %0, %1, 0f3f000000;");
ON_WORD(FMNMX, "{ .reg .f32 t; neg.f32 t, %0; max.f32 %0, t, %1; }");
ON_WORD(IMAD, "mad.lo.u32 %0, %0, %0, %1;");
INSTRUCTION(IMAD_WIDE, "{ .reg .b32 l, h; mov.b64 {l, h}, %0; mad.wide.u32 %0, l, %1, %0; }",
            "+l"(reinterpret_cast<uint64_t &>(s.real)));
ON_WORD(IMAD_HI, "mul.hi.u32 %0, %0, %1;");
ON_WORD(PRMT, "prmt.b32 %0, %0, %1, %0;");
ON_WORD(IDP, "dp4a.u32.u32 %0, %0, %1, %0;");
ON_WORD(HFMA2, "fma.rn.f16x2 %0, %0, %1, %0;");
ON_WORD(F2FP, "cvt.rn.f16x2.f32 %0, %0, %1;");
ON_WORD(I2FP, "cvt.rn.f32.s32 %0, %0;");
ON_WORD(F2I, "cvt.rzi.s32.f32 %0, %0;");
ON_WORD(POPC, "popc.b32 %0, %0;");
ON_WORD(MUFU, "ex2.approx.ftz.f32 %0, %0;");
INSTRUCTION(DFMA, "fma.rn.f64 %0, %0, %0, %0;", "+d"(s.real));
ON_WORD(SHFL, "shfl.sync.bfly.b32 %0, %0, 1, 31, -1;");
ON_WORD(REDUX, "redux.sync.add.u32 %0, %0, -1;");
ON_WORD(MATCH, "match.any.sync.b32 %0, %0, -1;");
ON_WORD(LDS, "ld.volatile.shared.b32 %0, [%0];");
ON_WORD(STS, "st.volatile.shared.b32 [%0], %1;");
ON_WORD(ATOMS, "atom.shared.exch.b32 %0, [%0], %1;");
ON_FOUR(LDSM, "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%0];");
ON_WORD(BAR, "bar.sync 0;");
ON_WORD(MEMBAR_CTA, "membar.cta;");
ON_WORD(MEMBAR_GPU, "membar.gl;");
ON_FOUR(HMMA_16816, "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %4, %4, %4}, "
                    "{%4, %4}, {%0, %1, %2, %3};");
ON_FOUR(HMMA_1688, "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %4}, {%4}, "
                   "{%0, %1, %2, %3};");
ON_FOUR(HMMA_16816_F16, "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%4, %4, %4, %4}, "
                        "{%4, %4}, {%0, %1};");
ON_FOUR(HMMA_1688_TF32,
        "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %4, %4, %4}, "
        "{%4, %4}, {%0, %1, %2, %3};");
ON_FOUR(IMMA_16832, "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %4, %4, %4}, "
                    "{%4, %4}, {%0, %1, %2, %3};");
INSTRUCTION(DMMA_884, "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%2}, {%0, %1};",
            "+d"(s.sums[0]), "+d"(s.sums[1]), "+d"(s.real));

__constant__ unsigned zeros[1024];

struct LDC {
    static __device__ __forceinline__ void run(State &s, unsigned)
    {
        s.r[0] = zeros[s.r[0]];
    }
};

/* Lanes read eight different words. */
struct LDC_8_WORDS {
    static __device__ __forceinline__ void run(State &s, unsigned)
    {
        s.r[0] = zeros[s.r[0] + threadIdx.x % 8];
    }
};

struct Nothing {
    static __device__ __forceinline__ void run(State &, unsigned)
    {
    }
};

template <typename Instruction, typename Beside, int N_CHAINS>
__global__ void __launch_bounds__(512) chains(long long *cycles, unsigned zero)
{
    __shared__ unsigned words[1024];
    State states[N_CHAINS], others[N_CHAINS];
    unsigned k = zero * threadIdx.x, sum = 0;

    words[threadIdx.x] = k;
    asm volatile("st.shared.b32 [%0], %0;" ::"r"(k));
    for (int i = 0; i < N_CHAINS; i++)
        states[i] = others[i] =
            State{ { k * (i + 1), k, k, k }, double(k * (i + 1)), { double(k * (i + 1)) } };
    __syncthreads();

    long long began = clock64();

#pragma unroll 1
    for (int round = 0; round < N_ROUNDS; round++) {
#pragma unroll
        for (int i = 0; i < N_REPEATS * N_CHAINS; i++) {
            Instruction::run(states[i % N_CHAINS], k);
            Beside::run(others[i % N_CHAINS], k);
        }
    }
    for (const State &s : states)
        sum += s.r[0] + s.r[1] + s.r[2] + s.r[3] + (s.real + s.sums[0] + s.sums[1] > 0);
    for (const State &s : others)
        sum += s.r[0];
    __syncthreads_or(sum);
    cycles[0] = clock64() - began;
    cycles[1] = sum + words[sum % 1024];
}

template <typename Kernel>
static double
cycles_of(Kernel kernel, int n_threads)
{
    DeviceArray<long long> cycles(2);

    for (int i = 0; i < 2; i++)
        kernel<<<1, n_threads>>>(cycles, 0);
    return double(cycles.to_host()[0]) / N_ROUNDS;
}

template <typename Instruction>
static void
measure(const char *name)
{
    constexpr int N_CHAINS = 4, WARPS_PER_PARTITION = 4, N_EACH = N_REPEATS * N_CHAINS;

    printf("%-16s %7.2f %7.2f %7.2f %7.2f\n", name,
           cycles_of(chains<Instruction, Nothing, 1>, 32) / N_REPEATS,
           cycles_of(chains<Instruction, Nothing, N_CHAINS>, 32) / N_EACH,
           cycles_of(chains<Instruction, Nothing, N_CHAINS>, 512) / N_EACH / WARPS_PER_PARTITION,
           cycles_of(chains<Instruction, PRMT, N_CHAINS>, 512) / N_EACH / WARPS_PER_PARTITION);
}

#define MEASURE(name) measure<name>(#name)

__global__ void
empty_loop(long long *cycles, unsigned zero)
{
    long long began = clock64();

#pragma unroll 1
    for (unsigned round = zero * threadIdx.x; round < N_ROUNDS; round++)
        asm volatile("");
    cycles[0] = clock64() - began;
}

/* The time to issue stores of 32 wavefronts each. It starts to grow once the queue to the pipe is full. */
template <int N_STORES>
__global__ void
fill_queue(long long *cycles, unsigned)
{
    __shared__ volatile unsigned words[1024];
    unsigned total = 0;

#pragma unroll 1
    for (int round = 0; round < N_ROUNDS; round++) {
        __syncthreads_or(words[0]);

        unsigned began = clock();

#pragma unroll
        for (int i = 0; i < N_STORES; i++)
            words[threadIdx.x % 32 * 32 + i % 32] = 0;
        total += (unsigned) clock() - began;
    }
    cycles[0] = total;
}

template <int... N_STORES>
static void
measure_queue()
{
    (printf("queue %2d %7.1f %7.1f\n", N_STORES, cycles_of(fill_queue<N_STORES>, 32),
            cycles_of(fill_queue<N_STORES>, 128)),
     ...);
}

static __device__ __forceinline__ void
wait_for(unsigned mbarrier, unsigned parity)
{
    for (unsigned done = 0; !done;)
        asm volatile(
            "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
            : "=r"(done)
            : "r"(mbarrier), "r"(parity));
}

__device__ uint4 source[1024];

/* One TMA copy from L2 at a time. With no bytes, the mbarrier's own round trip is left. */
template <int BYTES>
__global__ void
copy_and_wait(long long *cycles, unsigned)
{
    __shared__ uint4 tile[1024];
    __shared__ uint64_t state;
    unsigned mbarrier = __cvta_generic_to_shared(&state), target = __cvta_generic_to_shared(tile);

    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(mbarrier));

    long long began = clock64();

#pragma unroll 1
    for (int round = 0; round < N_ROUNDS; round++) {
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(mbarrier), "n"(BYTES));
        if constexpr (BYTES > 0)
            asm volatile(
                "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
                    "r"(target),
                "l"(__cvta_generic_to_global(source)), "n"(BYTES), "r"(mbarrier));
        wait_for(mbarrier, round % 2);
    }
    cycles[0] = clock64() - began;
}

__global__ void
copy_async_and_wait(long long *cycles, unsigned)
{
    __shared__ uint4 tile[32];
    long long began = clock64();

#pragma unroll 1
    for (int round = 0; round < N_ROUNDS; round++)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16; cp.async.wait_all;" ::"r"(
                         (unsigned) __cvta_generic_to_shared(tile + threadIdx.x)),
                     "l"(__cvta_generic_to_global(source + threadIdx.x + round % 32 * 32)));
    cycles[0] = clock64() - began;
}

#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4((i) + 4), SUMS_4((i) + 8), SUMS_4((i) + 12)
#define TEN(n)                                                                                               \
    "%" #n "0, %" #n "1, %" #n "2, %" #n "3, %" #n "4, %" #n "5, %" #n "6, %" #n "7, %" #n "8, %" #n "9, "

/* Groups of m64n128k16 on random halves, each waited for. cycles[1] gets the nanoseconds, which show the
 * clock. */
template <int GROUP>
__global__ void
multiply_and_wait(long long *cycles, unsigned more_rounds)
{
    __shared__ __align__(1024) unsigned tile[4096];
    uint64_t descriptor = __cvta_generic_to_shared(tile) / 16 | 1ULL << 16 | 64ULL << 32 | 1ULL << 62,
             began_ns, ended_ns;
    float sums[64] = {}, total = 0;

    for (unsigned i = threadIdx.x; i < 4096; i += blockDim.x)
        tile[i] = (i * i * 2654435761U ^ i * 40503U) & 0xbbffbbff | 0x30003000;
    __syncthreads();
    asm volatile("mov.u64 %0, %globaltimer;" : "=l"(began_ns));

    long long began = clock64();

#pragma unroll 1
    for (int round = 0; round < N_ROUNDS + more_rounds; round++) {
        asm volatile("wgmma.fence.sync.aligned;");
#pragma unroll
        for (int i = 0; i < GROUP; i++)
            asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {" TEN() TEN(1) TEN(2) TEN(3)
                             TEN(4) TEN(5) "%60, %61, %62, %63}, %64, %64, 1, 1, 1, 0, 0;"
                         : SUMS_16(0), SUMS_16(16), SUMS_16(32), SUMS_16(48)
                         : "l"(descriptor + i % 4 * 2));
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
                     : SUMS_16(0), SUMS_16(16), SUMS_16(32), SUMS_16(48));
    }
    cycles[0] = clock64() - began;
    asm volatile("mov.u64 %0, %globaltimer;" : "=l"(ended_ns));
    for (float sum : sums)
        total += sum;
    cycles[1] = ended_ns - began_ns + (total == 12345);
}

static void
measure_clock_under_load(int n_sms, int n_rounds)
{
    DeviceArray<long long> cycles(2);

    for (int i = 0; i < 10; i++)
        multiply_and_wait<8><<<n_sms, 256>>>(cycles, n_rounds);

    std::vector<long long> last = cycles.to_host();

    printf("wgmma_mhz %7.0f %7.0f\n", last[1] / 1e3, 1e3 * last[0] / last[1]);
}

int
main()
{
    cudaDeviceProp gpu = require_gpu();

    printf(
        "# %s: cycles in a chain; in four chains of one warp; of a full partition; likewise beside a PRMT\n",
        gpu.name);
    MEASURE(FFMA), MEASURE(FMNMX), MEASURE(IMAD), MEASURE(IMAD_WIDE), MEASURE(IMAD_HI), MEASURE(PRMT),
        MEASURE(IDP);
    MEASURE(HFMA2), MEASURE(F2FP), MEASURE(I2FP), MEASURE(F2I), MEASURE(POPC), MEASURE(MUFU), MEASURE(DFMA);
    MEASURE(HMMA_16816), MEASURE(HMMA_1688), MEASURE(HMMA_16816_F16), MEASURE(HMMA_1688_TF32),
        MEASURE(IMMA_16832);
    MEASURE(DMMA_884), MEASURE(SHFL), MEASURE(REDUX), MEASURE(MATCH), MEASURE(LDC), MEASURE(LDC_8_WORDS);
    MEASURE(LDS), MEASURE(STS), MEASURE(ATOMS), MEASURE(LDSM), MEASURE(BAR), MEASURE(MEMBAR_CTA),
        MEASURE(MEMBAR_GPU);
    printf("# Stores, and the cycles to issue them: in one warp, in each of four\n");
    measure_queue<2, 4, 6, 8, 12, 16, 24, 32, 48>();
    printf("# Cycles for one trip of a loop\n");
    printf("empty_loop %7.1f\n", cycles_of(empty_loop, 32));
    printf("mbarrier %7.1f\n", cycles_of(copy_and_wait<0>, 1));
    printf("tma_128 %7.1f\n", cycles_of(copy_and_wait<128>, 1));
    printf("tma_16384 %7.1f\n", cycles_of(copy_and_wait<16384>, 1));
    printf("cp_async %7.1f\n", cycles_of(copy_async_and_wait, 32));
    printf("wgmma_1 %7.1f\n", cycles_of(multiply_and_wait<1>, 128));
    printf("wgmma_8 %7.1f\n", cycles_of(multiply_and_wait<8>, 128));
    printf("# Ten launches that fill every SM's tensor cores: microseconds each, MHz\n");
    for (int n_rounds : { 0, 300, 3000, 30000 })
        measure_clock_under_load(gpu.multiProcessorCount, n_rounds);
}
