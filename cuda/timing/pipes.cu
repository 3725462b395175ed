/* The rates and latencies of an SM's instructions, for sim/model/pipes.c and latency.h (sm_90a). */
#include "../examples/host.cuh"

#include <cstdint>

constexpr int N_ROUNDS = 64, N_REPEATS = 16, BANK_BYTES = 4;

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

ON_WORD(S2R, "{ .reg .b32 t; mov.u32 t, %%smid; add.u32 %0, %0, t; }");
/* No lane takes part in these. */
#define NEVER(ptx) "{ .reg .pred p; setp.ne.u32 p, %1, 0; @p " ptx " }"
ON_WORD(LDS_NO_LANE, NEVER("ld.volatile.shared.b32 %0, [%0];"));
ON_WORD(STS_NO_LANE, NEVER("st.volatile.shared.b32 [%0], %1;"));
ON_WORD(STS_128_NO_LANE, NEVER("st.volatile.shared.v4.b32 [%0], {%1, %1, %1, %1};"));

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
cycles_of(Kernel kernel, int n_threads, int n_blocks = 1)
{
    DeviceArray<long long> cycles(2);

    for (int i = 0; i < 2; i++)
        kernel<<<n_blocks, n_threads>>>(cycles, 0);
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

/* Each trip is one multiply-add, a count, a test and a taken branch. */
__global__ void
short_loop(long long *cycles, unsigned zero)
{
    State state = { { zero } };

    __syncthreads();

    long long began = clock64();

#pragma unroll 1
    for (unsigned round = zero * threadIdx.x; round < 16 * N_ROUNDS; round++)
        FFMA::run(state, zero);
    __syncthreads_or(state.r[0]);
    cycles[0] = (clock64() - began) / 16;
}

/* The warps of a mask each make requests of WAYS wavefronts that do not depend on each other. With IDLE, each
 * is followed by four in which no lane takes part. */
template <unsigned WARPS, int WAYS, bool STORES, typename Vector = unsigned, bool IDLE = false>
__global__ void
conflicts(long long *cycles, unsigned zero)
{
    __shared__ uint4 words[1024];
    unsigned address = __cvta_generic_to_shared(words) + threadIdx.x % 32 * WAYS * BANK_BYTES, sum = 0;
    State state = { { zero } };

    __syncthreads();

    long long began = clock64();

#pragma unroll 1
    for (int round = 0; round < N_ROUNDS && WARPS >> threadIdx.x / 32 & 1; round++) {
        unsigned loaded[N_REPEATS][4] = {};

#pragma unroll
        for (unsigned *to : loaded) {
            if constexpr (STORES)
                asm volatile("st.volatile.shared.b32 [%0], %0;" ::"r"(address));
            else if constexpr (sizeof(Vector) == 16)
                asm volatile("ld.volatile.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                             : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                             : "r"(address));
            else
                asm volatile("ld.volatile.shared.b32 %0, [%1];" : "=r"(to[0]) : "r"(address));
            for (int i = 0; i < 4 * IDLE; i++)
                STS_NO_LANE::run(state, zero);
        }
        for (unsigned *word : loaded)
            sum += word[0];
    }
    __syncthreads_or(sum);
    cycles[0] = (clock64() - began) / N_REPEATS / __popc(WARPS);
}

template <int WAYS, bool STORES, typename Vector = unsigned>
static void
measure_conflicts(const char *name)
{
    printf("%-10s %2d %6.1f %6.1f %6.1f %6.1f %6.1f\n", name, WAYS,
           cycles_of(conflicts<0x1, WAYS, STORES, Vector>, 512),
           cycles_of(conflicts<0x11, WAYS, STORES, Vector>, 512),
           cycles_of(conflicts<0x3, WAYS, STORES, Vector>, 512),
           cycles_of(conflicts<0x5, WAYS, STORES, Vector>, 512),
           cycles_of(conflicts<0xffff, WAYS, STORES, Vector>, 512));
}

/* Loads that hit in L1 and need no arithmetic for their addresses. */
__device__ unsigned cached[4096];

template <int LANE_STRIDE>
__global__ void
cached_loads(long long *cycles, unsigned zero)
{
    const unsigned *from = cached + threadIdx.x % 32 * LANE_STRIDE;
    unsigned sum = 0;

    __syncthreads();

    long long began = clock64();

#pragma unroll 1
    for (int round = 0; round < 8 * N_ROUNDS; round++, from += zero)
#pragma unroll
        for (int i = 0; i < N_REPEATS; i++)
            sum += __ldca(from + 32 * i);
    __syncthreads_or(sum);
    cycles[0] = (clock64() - began) / 8;
}

/* Multiply-adds with three operands in registers, as in a matrix product. */
template <int ROWS, int COLUMNS>
__global__ void __launch_bounds__(512) outer_product(long long *cycles, unsigned zero)
{
    float a[ROWS], b[COLUMNS], sums[ROWS][COLUMNS] = {}, total = 0;

    for (int i = 0; i < ROWS; i++)
        a[i] = __uint_as_float(cached[threadIdx.x + i]);
    for (int j = 0; j < COLUMNS; j++)
        b[j] = __uint_as_float(cached[threadIdx.x + ROWS + j]);
    __syncthreads_or(a[0] > b[0]);

    long long began = clock64();

#pragma unroll 1
    for (int round = 0; round < N_ROUNDS + zero; round++)
#pragma unroll
        for (int k = 0; k < 256; k++)
            asm volatile("fma.rn.f32 %0, %1, %2, %0;"
                         : "+f"(sums[k / COLUMNS % ROWS][k % COLUMNS])
                         : "f"(a[k / COLUMNS % ROWS]), "f"(b[k % COLUMNS]));
    __syncthreads();
    cycles[0] = clock64() - began;
    for (int k = 0; k < ROWS * COLUMNS; k++)
        total += sums[k / COLUMNS][k % COLUMNS];
    cycles[1] = total;
}

/* Multiply-adds whose three operands all differ from those of the one before, so that no cache holds them. */
template <int STEP> __global__ void __launch_bounds__(512) three_operands(long long *cycles, unsigned zero)
{
    constexpr int N = 32;
    float values[N], total = 0;

    for (int i = 0; i < N; i++)
        values[i] = __uint_as_float(cached[threadIdx.x + i]);
    __syncthreads_or(values[0] > 0);

    long long began = clock64();

#pragma unroll 1
    for (int round = 0; round < N_ROUNDS + zero; round++)
#pragma unroll
        for (int k = 0; k < 256; k++)
            values[k % N] = fmaf(values[(k + STEP) % N], values[(k + 2 * STEP + k / N) % N], values[k % N]);
    __syncthreads();
    cycles[0] = clock64() - began;
    for (float value : values)
        total += value;
    cycles[1] = total;
}

/* A chain of loads from the other block of a cluster, or of barriers that both take part in. */
template <bool LOADS>
__global__ void __cluster_dims__(2, 1, 1) across_cluster(long long *cycles, unsigned zero)
{
    __shared__ unsigned word;
    unsigned address;

    word = zero;
    asm volatile("mapa.shared::cluster.u32 %0, %1, %2;"
                 : "=r"(address)
                 : "r"((unsigned) __cvta_generic_to_shared(&word)), "r"(blockIdx.x ^ 1));
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");

    long long began = clock64();

#pragma unroll 16
    for (int round = 0; round < N_ROUNDS; round++) {
        if constexpr (LOADS)
            asm volatile("ld.volatile.shared::cluster.u32 %0, [%1];" : "=r"(zero) : "r"(address + zero));
        else
            asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;");
    }
    cycles[0] = clock64() - began + zero;
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;");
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

constexpr unsigned TILE_BYTES = 16384, SOURCE_TILES = 512;

__device__ uint4 source[SOURCE_TILES][TILE_BYTES / sizeof(uint4)];

static __device__ __forceinline__ unsigned
random_halves(unsigned i)
{
    unsigned bits = i * 2654435761U;

    return (bits ^ bits >> 15) * 0x85ebca6b & 0x8fff8fff | 0x30003000;
}

__global__ void
fill_source()
{
    unsigned i = 4 * (blockIdx.x * blockDim.x + threadIdx.x);

    source[blockIdx.x][threadIdx.x] = { random_halves(i), random_halves(i + 1), random_halves(i + 2),
                                        random_halves(i + 3) };
}

static __device__ __forceinline__ void
start_copy(void *target, unsigned tile, unsigned size_bytes, unsigned mbarrier)
{
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(mbarrier), "r"(size_bytes));
    if (size_bytes > 0)
        asm volatile(
            "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                (unsigned) __cvta_generic_to_shared(target)),
            "l"(__cvta_generic_to_global(source[tile])), "r"(size_bytes), "r"(mbarrier));
}

/* One TMA copy from L2 at a time. With no bytes, the mbarrier's own round trip is left. */
template <int BYTES>
__global__ void
copy_and_wait(long long *cycles, unsigned)
{
    __shared__ uint4 tile[TILE_BYTES / sizeof(uint4)];
    __shared__ uint64_t state;
    unsigned mbarrier = __cvta_generic_to_shared(&state);

    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(mbarrier));

    long long began = clock64();

#pragma unroll 1
    for (int round = 0; round < N_ROUNDS; round++) {
        start_copy(tile, 0, BYTES, mbarrier);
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
                     "l"(__cvta_generic_to_global(source[0] + threadIdx.x + round % 32 * 32)));
    cycles[0] = clock64() - began;
}

#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4((i) + 4), SUMS_4((i) + 8), SUMS_4((i) + 12)
#define TEN(n)                                                                                               \
    "%" #n "0, %" #n "1, %" #n "2, %" #n "3, %" #n "4, %" #n "5, %" #n "6, %" #n "7, %" #n "8, %" #n "9, "

/* Groups of m64n128k16 on random halves, each waited for. With LOADS, TMA replaces the operands meanwhile.
 * cycles[1] gets the nanoseconds, which show the clock. */
template <int GROUP, bool TIMES_ISSUE = false, int IDLE_CYCLES = 0, bool ZEROS = false, bool LOADS = false>
__global__ void
multiply_and_wait(long long *cycles, unsigned more_rounds)
{
    __shared__ __align__(1024) unsigned tile[8192];
    __shared__ uint64_t states[2];
    unsigned mbarrier = __cvta_generic_to_shared(&states[threadIdx.x / 128]);
    bool loads = LOADS && threadIdx.x % 128 == 0;
    uint64_t descriptor = __cvta_generic_to_shared(tile) / 16 | 1ULL << 16 | 64ULL << 32 | 1ULL << 62,
             began_ns, ended_ns;
    float sums[64] = {}, total = 0;
    unsigned issuing = 0;

    for (unsigned i = threadIdx.x; i < 8192; i += blockDim.x)
        tile[i] = ZEROS ? 0 : random_halves(i);
    if (loads)
        asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(mbarrier));
    __syncthreads();
    asm volatile("mov.u64 %0, %globaltimer;" : "=l"(began_ns));

    long long began = clock64();

#pragma unroll 1
    for (int round = 0; round < N_ROUNDS + more_rounds; round++) {
        for (unsigned start = clock(); IDLE_CYCLES > 0 && (unsigned) clock() - start < IDLE_CYCLES;)
            ;
        if (loads)
            start_copy(tile + threadIdx.x / 128 * 4096, (blockIdx.x * 7 + threadIdx.x + round) % SOURCE_TILES,
                       TILE_BYTES, mbarrier);
        issuing -= TIMES_ISSUE ? clock() : 0;
        asm volatile("wgmma.fence.sync.aligned;");
#pragma unroll
        for (int i = 0; i < GROUP; i++)
            asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {" TEN() TEN(1) TEN(2) TEN(3)
                             TEN(4) TEN(5) "%60, %61, %62, %63}, %64, %65, 1, 1, 1, 0, 0;"
                         : SUMS_16(0), SUMS_16(16), SUMS_16(32), SUMS_16(48)
                         : "l"(descriptor + i % 4 * 2 + i / 4 % 2 * 512), "l"(descriptor + i % 4 * 2 + 1024));
        asm volatile("wgmma.commit_group.sync.aligned;");
        issuing += TIMES_ISSUE ? clock() : 0;
        asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS_16(0), SUMS_16(16), SUMS_16(32), SUMS_16(48));
        if (loads)
            wait_for(mbarrier, round % 2);
    }
    cycles[0] = TIMES_ISSUE ? issuing : clock64() - began;
    asm volatile("mov.u64 %0, %globaltimer;" : "=l"(ended_ns));
    for (float sum : sums)
        total += sum;
    cycles[1] = ended_ns - began_ns + (total == 12345);
}

template <typename Kernel>
static void
measure_clock_under_load(const char *name, Kernel kernel, int n_sms, int n_rounds)
{
    DeviceArray<long long> cycles(2);

    for (int i = 0; i < 10; i++)
        kernel<<<n_sms, 256>>>(cycles, n_rounds);

    std::vector<long long> last = cycles.to_host();

    printf("%-16s %7.0f %7.0f %5.2f\n", name, last[1] / 1e3, 1e3 * last[0] / last[1],
           1024.0 * (N_ROUNDS + n_rounds) / last[0]);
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
    MEASURE(S2R), MEASURE(LDS_NO_LANE), MEASURE(STS_NO_LANE), MEASURE(STS_128_NO_LANE);
    printf("# Wavefronts, and the cycles of a request: in warp 0; in 0 and 4; in 0 and 1; in 0 and 2; in 16 "
           "warps\n");
    measure_conflicts<2, false>("LDS");
    measure_conflicts<4, false>("LDS");
    measure_conflicts<32, false>("LDS");
    measure_conflicts<4, true>("STS");
    measure_conflicts<32, true>("STS");
    measure_conflicts<4, false, uint4>("LDS.128");
    measure_conflicts<32, false, uint4>("LDS.128");
    printf("beside_4_idle 8 %6.1f\n", cycles_of(conflicts<0xffff, 8, false, unsigned, true>, 512));
    printf("LDG_hit %6.2f %6.2f\n", cycles_of(cached_loads<0>, 1024) / 32 / N_REPEATS,
           cycles_of(cached_loads<1>, 1024) / 32 / N_REPEATS);
    printf("outer_product %6.3f %6.3f %6.3f\n", cycles_of(outer_product<8, 8>, 512) / 1024,
           cycles_of(outer_product<4, 4>, 512) / 1024, cycles_of(outer_product<16, 1>, 512) / 1024);
    printf("three_operands %6.3f %6.3f\n", cycles_of(three_operands<8>, 512) / 1024,
           cycles_of(three_operands<11>, 512) / 1024);
    printf("# Stores, and the cycles to issue them: in one warp, in each of four\n");
    measure_queue<2, 4, 6, 8, 12, 16, 24, 32, 48>();
    printf("# Cycles for one trip of a loop\n");
    printf("short_loop %7.1f %7.1f %7.1f\n", cycles_of(short_loop, 32), cycles_of(short_loop, 512),
           cycles_of(short_loop, 1024));
    printf("wgmma_issue %7.1f %7.1f %7.1f\n", cycles_of(multiply_and_wait<2, true>, 128),
           cycles_of(multiply_and_wait<4, true>, 128), cycles_of(multiply_and_wait<16, true>, 128));
    printf("wgmma_two_groups %7.1f\n", cycles_of(multiply_and_wait<4>, 256));
    printf("cluster_load %7.1f\n", cycles_of(across_cluster<true>, 32, 2));
    printf("cluster_barrier %7.1f\n", cycles_of(across_cluster<false>, 32, 2));
    printf("mbarrier %7.1f\n", cycles_of(copy_and_wait<0>, 1));
    printf("tma_128 %7.1f\n", cycles_of(copy_and_wait<128>, 1));
    printf("tma_16384 %7.1f\n", cycles_of(copy_and_wait<16384>, 1));
    printf("cp_async %7.1f\n", cycles_of(copy_async_and_wait, 32));
    printf("wgmma_1 %7.1f\n", cycles_of(multiply_and_wait<1>, 128));
    printf("wgmma_8 %7.1f\n", cycles_of(multiply_and_wait<8>, 128));
    printf("# Ten launches of wgmma on every SM: microseconds each, MHz, the fraction of the time that it "
           "runs\n");

    int n_sms = gpu.multiProcessorCount;

    measure_clock_under_load("wgmma_zeros", multiply_and_wait<8, false, 0, true>, n_sms, 300);
    measure_clock_under_load("wgmma_mhz", multiply_and_wait<8, false, 3000>, n_sms, 0);
    measure_clock_under_load("wgmma_mhz", multiply_and_wait<8, false, 1200>, n_sms, 100);
    measure_clock_under_load("wgmma_mhz", multiply_and_wait<8, false, 600>, n_sms, 200);
    fill_source<<<SOURCE_TILES, TILE_BYTES / sizeof(uint4)>>>();
    measure_clock_under_load("wgmma_and_tma", multiply_and_wait<8, false, 1200, false, true>, n_sms, 100);
    measure_clock_under_load("wgmma_and_tma", multiply_and_wait<8, false, 600, false, true>, n_sms, 200);
    measure_clock_under_load("wgmma_and_tma", multiply_and_wait<8, false, 300, false, true>, n_sms, 200);
    for (int n_rounds : { 0, 300 })
        measure_clock_under_load("wgmma_and_tma", multiply_and_wait<8, false, 0, false, true>, n_sms,
                                 n_rounds);
    for (int n_rounds : { 0, 300, 3000 })
        measure_clock_under_load("wgmma_mhz", multiply_and_wait<8>, n_sms, n_rounds);
}
