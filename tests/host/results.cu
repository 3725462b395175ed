/* A program that checks its kernels' results against the host's: `results PART...`. The checks hold on a GPU
 * too. */
#include <cooperative_groups.h>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <thread>
#include <unistd.h>
#include <vector>

namespace cg = cooperative_groups;

#define REQUIRE(condition)                                                                                   \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            printf("line %d: %s is false\n", __LINE__, #condition);                                          \
            exit(9);                                                                                         \
        }                                                                                                    \
    } while (0)

template <typename T> struct Buffer {
    std::vector<T> host;
    T *device;

    /* Element i starts as i * factor % 17. */
    Buffer(size_t n, int factor = 0) : host(n)
    {
        for (size_t i = 0; i < n; i++)
            host[i] = (T) (i * factor % 17);
        REQUIRE(!cudaMalloc(&device, n * sizeof(T)) &&
                !cudaMemcpy(device, host.data(), n * sizeof(T), cudaMemcpyDefault));
    }

    const std::vector<T> &fetch()
    {
        REQUIRE(!cudaMemcpy(host.data(), device, host.size() * sizeof(T), cudaMemcpyDefault));
        return host;
    }
};

__global__ void
multiply(const float *a, const float *b, float *c, int n)
{
    __shared__ float tile_a[16][16], tile_b[16][16];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
    float sum = 0;

    for (int k = 0; k < n; k += 16) {
        tile_a[y][x] = row < n && k + x < n ? a[row * n + k + x] : 0;
        tile_b[y][x] = column < n && k + y < n ? b[(k + y) * n + column] : 0;
        __syncthreads();
        for (int i = 0; i < 16; i++)
            sum -= tile_a[y][i] * tile_b[i][x];
        __syncthreads();
    }
    if (row < n && column < n)
        c[row * n + column] = fabsf(sum) * 0.5f + 1;
}

static void
product()
{
    const int n = 40;
    Buffer<float> a(n * n, 3), b(n * n, 5), c(n * n);

    multiply<<<dim3(3, 3), dim3(16, 16)>>>(a.device, b.device, c.device, n);
    c.fetch();
    for (int i = 0; i < n * n; i++) {
        float sum = 0;

        for (int k = 0; k < n; k++)
            sum += a.host[i / n * n + k] * b.host[k * n + i % n];
        REQUIRE(c.host[i] == sum / 2 + 1);
    }
}

__constant__ int weights[4] = { 1, -2, 3, -4 };

__host__ __device__ __noinline__ int
descend(const int *parent, int depth)
{
    int own[5];

    for (int i = 0; i < 5; i++)
        own[i] = parent[(i + depth) % 5] + i;
    return depth == 0 ? own[3] : descend(own, depth - 1) ^ own[depth % 5];
}

/* Narrow and wide accesses, a stack that grows, and generic pointers to every space. */
__global__ void
mix(const signed char *bytes, const int *words, short *halves, int4 *vectors)
{
    __shared__ int kept[5];
    int t = threadIdx.x;

    if (t < 5)
        kept[t] = words[t];
    __syncthreads();
    halves[t] = bytes[t] * weights[t % 4];
    vectors[t] = { descend(t % 2 ? kept : words, t % 7), t, -t, 7 };
}

static void
spaces()
{
    Buffer<signed char> bytes(45, -1);
    Buffer<int> words(5, 3), vectors(4 * 45);
    Buffer<short> halves(45);

    REQUIRE(!cudaMemset(bytes.device + 9, 0xf0, 3));
    mix<<<1, 45>>>(bytes.device, words.device, halves.device, (int4 *) vectors.device);
    bytes.fetch(), halves.fetch(), vectors.fetch();
    for (int t = 0; t < 45; t++) {
        REQUIRE(halves.host[t] == bytes.host[t] * (t % 4 + 1) * (t % 2 ? -1 : 1));
        REQUIRE(vectors.host[4 * t] == descend(words.host.data(), t % 7) && vectors.host[4 * t + 2] == -t);
    }
}

struct Totals {
    float4 vector;
    double real;
    unsigned long long wide;
    long long least;
    float single;
    __half2 halves;
    __nv_bfloat162 bfloats;
    unsigned bins[4], wraps, lock, guarded;
};

__global__ void
accumulate(Totals *totals)
{
    __shared__ float sum;
    __shared__ unsigned bins[4];
    int t = threadIdx.x;

    sum = bins[t % 4] = 0;
    __syncthreads();
    atomicAdd(&sum, 0.5f);
    atomicAdd(&bins[t % 3], 1);
    atomicAdd(&totals->vector, { 1, 2, 3, 4 });
    atomicAdd(&totals->real, 0.25);
    atomicAdd(&totals->wide, 1ULL << 31);
    atomicMin(&totals->least, -(long long) (t + blockIdx.x) * (1LL << 32));
    atomicInc(&totals->wraps, 6);
    __syncthreads();
    if (t < 4)
        atomicAdd(&totals->bins[t], bins[t]);
    if (t < 2) {
        atomicAdd(&totals->single, sum);
        atomicAdd(&totals->halves, __half2(1.0f, -0.5f));
        atomicAdd(&totals->bfloats, __nv_bfloat162(2.0f, -1.0f));
        while (atomicCAS(&totals->lock, 0, 1) != 0)
            continue;
        __threadfence();
        *(volatile unsigned *) &totals->guarded += 3;
        __threadfence();
        atomicExch(&totals->lock, 0);
    }
}

static void
atomics()
{
    Buffer<char> bytes(sizeof(Totals));

    accumulate<<<50, 96>>>((Totals *) bytes.device);

    const Totals &totals = *(const Totals *) bytes.fetch().data();

    REQUIRE(totals.vector.x == 4800 && totals.vector.w == 4 * 4800 && totals.real == 1200 &&
            totals.single == 4800);
    REQUIRE(totals.wide == 4800ULL << 31 && totals.least == -144 * (1LL << 32) && totals.wraps == 4800 % 7);
    REQUIRE((float) totals.halves.x == 100 && (float) totals.halves.y == -50);
    REQUIRE((float) totals.bfloats.x == 200 && (float) totals.bfloats.y == -100);
    REQUIRE(totals.bins[2] == 1600 && totals.bins[3] == 0 && totals.guarded == 300);
}

/* Each block needs what the next one wrote, twice. */
__global__ void
rotate(int *words)
{
    for (int round = 0; round < 2; round++) {
        int next = words[(blockIdx.x + 1) % gridDim.x];

        cg::this_grid().sync();
        words[blockIdx.x] = next;
        cg::this_grid().sync();
    }
}

__global__ void __cluster_dims__(2) trade(int *words)
{
    __shared__ int own;

    own = words[blockIdx.x];
    cg::this_cluster().sync();
    words[blockIdx.x] = *cg::this_cluster().map_shared_rank(&own, 1 - blockIdx.x % 2);
    cg::this_cluster().sync();
}

/* As in CUB's look-back, some lanes wait for the whole warp while the others still vote among themselves. */
__global__ void
look_back(volatile int *flags, int *votes)
{
    int t = threadIdx.x, n_votes = 0;

    if (t == 32)
        flags[32] = 1;
    for (unsigned mask = ~0U, goes_on = t < 32; goes_on; n_votes++) {
        while (flags[t % 2 && n_votes > 0 ? 32 : 0] == 0)
            continue;
        goes_on = n_votes < t % 4;
        mask = __ballot_sync(mask, goes_on);
    }
    __syncwarp();
    votes[t] = n_votes;
    __syncthreads();
}

static void
votes()
{
    Buffer<int> flags(33), counts(64);

    REQUIRE(!cudaMemset(flags.device, 1, sizeof(int)));
    look_back<<<1, 64>>>(flags.device, counts.device);
    counts.fetch();
    for (int t = 0; t < 32; t++)
        REQUIRE(counts.host[t] == t % 4 + 1);
}

static void
waits()
{
    Buffer<int> words(40, 1);
    void *arguments[] = { &words.device };

    REQUIRE(!cudaLaunchCooperativeKernel((void *) rotate, 40, 64, arguments));
    trade<<<40, 32>>>(words.device);
    words.fetch();
    for (int i = 0; i < 40; i++)
        REQUIRE(words.host[i] == ((i ^ 1) + 2) % 40 % 17);
}

/* Transposes an 8 x 8 matrix, whose last row lacks its last three elements. */
__global__ void
transpose(const short *in, short *out)
{
    __shared__ __align__(16) short tile[64];
    unsigned t = threadIdx.x, row = __cvta_generic_to_shared(&tile[t % 8 * 8]), pair;

    if (t < 8)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(row), "l"(in + 8 * t),
                     "r"(t == 7 ? 10 : 16));
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncwarp();
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];" : "=r"(pair) : "r"(row));
    asm volatile("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%0], {%1};" ::"r"(row), "r"(pair) : "memory");
    __syncwarp();
    out[t] = tile[t], out[t + 32] = tile[t + 32];
}

/* Loads a swizzled box that hangs over two edges, stores it elsewhere, adds it there again, and copies out
 * its raw bytes. */
__global__ void
move_box(const __grid_constant__ CUtensorMap from, const __grid_constant__ CUtensorMap to, float *raw)
{
    __shared__ __align__(1024) float box[8][32];
    __shared__ unsigned long long arrived;
    unsigned tile = __cvta_generic_to_shared(box), mbarrier = __cvta_generic_to_shared(&arrived);

    asm volatile("{ .reg .pred done;\n"
                 "mbarrier.init.shared.b64 [%1], 1;\n"
                 "fence.proxy.async;\n"
                 "mbarrier.arrive.expect_tx.shared.b64 _, [%1], 1024;\n"
                 "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%2, "
                 "{-4, 6}], [%1];\n"
                 "wait: mbarrier.try_wait.parity.shared.b64 done, [%1], 0; @!done bra wait;\n"
                 "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%3, {12, 0}], [%0];\n"
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;\n"
                 "cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [%3, {12, 0}], [%0];\n"
                 "cp.async.bulk.global.shared::cta.bulk_group [%4], [%0], 1024;\n"
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; }" ::"r"(tile),
                 "r"(mbarrier), "l"(&from), "l"(&to), "l"(raw)
                 : "memory");
}

static CUtensorMap
map_of(float *tensor)
{
    cuuint64_t size[] = { 40, 12 }, stride_bytes[] = { 160 };
    cuuint32_t box[] = { 32, 8 }, steps[] = { 1, 1 };
    CUtensorMap map;

    REQUIRE(!cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, tensor, size, stride_bytes, box,
                                    steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                                    CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    return map;
}

static void
copies()
{
    Buffer<short> in(61, 1), out(64);
    Buffer<float> from(480, 1), to(480), raw(256);

    transpose<<<1, 32>>>(in.device, out.device);
    move_box<<<1, 1>>>(map_of(from.device), map_of(to.device), raw.device);
    out.fetch(), to.fetch(), raw.fetch();
    for (int i = 0; i < 64; i++)
        REQUIRE(out.host[i % 8 * 8 + i / 8] == (i < 61 ? in.host[i] : 0));
    for (int i = 0; i < 256; i++) {
        int row = i / 32, column = i % 32;
        float element = row < 6 && column >= 4 ? from.host[(row + 6) * 40 + column - 4] : 0;

        REQUIRE(raw.host[i ^ row << 2] == element);
        REQUIRE(column >= 28 ? to.host[row * 40 + 12 + column] == 0
                             : to.host[row * 40 + 12 + column] == 2 * element);
    }
}

__global__ void
greet(double real)
{
    printf("%u: %-4s|%+5.2f|%#llx|%c|%hd|%03d%%\n", threadIdx.x, threadIdx.x ? "one" : "zero", real,
           1ULL << 40, 'x', -2, 7);
}

/* clang-format off */
__global__ void overrun(int *words) { words[blockIdx.x * 32 + threadIdx.x] = 1; }
__global__ void overrun_shared(int *words, int at) { __shared__ volatile int few[32]; *words = few[at]; }
__global__ void read_counter(unsigned *id) { asm("mov.u32 %0, %%pm0;" : "=r"(*id)); }
__global__ void count_up(int *word) { ++*word; }
__global__ void wait_for_ever(long long ticks) { for (long long start = clock64(); clock64() - start < ticks;) continue; }
/* clang-format on */

static void
run_part(const char *part)
{
    auto is = [part](const char *name) { return strcmp(part, name) == 0; };
    Buffer<int> words(40);
    int on_host;

    if (is("all"))
        product(), spaces(), atomics(), waits(), votes(), copies();
    if (is("votes"))
        votes();
    if (is("product"))
        product();
    if (is("print"))
        greet<<<1, 2>>>(1.5);
    if (is("repeats")) {
        for (int i = 0; i < 1000; i++)
            overrun<<<1, 32>>>(words.device);
        for (int i = 0; i < 5; i++)
            count_up<<<1, 1>>>(words.device);
        REQUIRE(words.fetch()[0] == 6);
    }
    if (is("undefined"))
        read_counter<<<1, 1>>>((unsigned *) words.device), count_up<<<1, 1>>>(words.device);
    if (is("faulty-wait")) {
        std::thread([] { usleep(500000), kill(getppid(), SIGINT); }).detach();
        wait_for_ever<<<1, 1>>>(1LL << 60);
    }
    if (is("faulty-global"))
        overrun<<<2, 32>>>(words.device);
    if (is("faulty-shared"))
        overrun_shared<<<1, 1>>>(words.device, 1000);
    if (is("faulty-host"))
        count_up<<<1, 1>>>(&on_host);
    if (is("faulty-alignment"))
        count_up<<<1, 1>>>((int *) ((char *) words.device + 2));
}

int
main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        run_part(argv[i]);
    REQUIRE(!cudaDeviceSynchronize());
    puts("done");
}
