/* Checks the quick ways of computing against the host, and some features that few programs use. The checks
 * hold on an H100 too. With an argument, it frees a block twice. */
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>

#define REQUIRE(condition)                                                                                   \
    ((condition) || (printf("line %d: %s is false\n", __LINE__, #condition), exit(9), 0))

enum {
    N = 256,
    N_SHAPES = 6
};

template <typename T>
static T *
managed(size_t n)
{
    T *elements;

    REQUIRE(!cudaMallocManaged(&elements, n * sizeof(T)));
    for (size_t i = 0; i < n * sizeof(T); i++)
        ((unsigned char *) elements)[i] = rand() >> 8;
    return elements;
}

/* The shapes that have a quick way, and each with one lane out of place. */
static int
place_of(int shape, int lane, int start, int odd_lane)
{
    int places[] = { start,        start + lane / 16 * 3, start + lane % 16 * 2,
                     start + lane, start + 31 - lane,     (start + lane * 37) % N };

    return lane == odd_lane ? N - 1 : places[shape];
}

template <typename T>
__global__ void
move(const T *in, const int *places, T *loaded, T *stored)
{
    __shared__ T tile[N];
    int place = places[threadIdx.x];

    for (int i = threadIdx.x; i < N; i += 32)
        tile[i] = in[i];
    __syncthreads();
    loaded[threadIdx.x] = tile[place];
    loaded[threadIdx.x + 32] = in[place];
    __syncthreads();
    tile[place] = stored[N + place] = in[place ^ 1];
    __syncthreads();
    for (int i = threadIdx.x; i < N; i += 32)
        stored[i] = tile[i];
}

template <typename T>
static void
check_moves()
{
    T *in = managed<T>(N), *loaded = managed<T>(64), *stored = managed<T>(2 * N), expected[N];
    int *places = managed<int>(32);

    for (int round = 0; round < 4 * N_SHAPES; round++) {
        int start = rand() % (N - 64), odd_lane = rand() % 64;

        memcpy(expected, in, sizeof expected);
        memcpy(stored + N, in, sizeof expected);
        for (int lane = 0; lane < 32; lane++) {
            places[lane] = place_of(round % N_SHAPES, lane, start, odd_lane);
            expected[places[lane]] = in[places[lane] ^ 1];
        }
        move<<<1, 32>>>(in, places, loaded, stored);
        REQUIRE(!cudaDeviceSynchronize());
        for (int i = 0; i < 64; i++)
            REQUIRE(!memcmp(&loaded[i], &in[places[i % 32]], sizeof(T)));
        REQUIRE(!memcmp(stored, expected, sizeof expected) && !memcmp(stored + N, expected, sizeof expected));
    }
}

__global__ void
multiply_add(const float *in, float *out)
{
    int i = threadIdx.x;

    asm("fma.rn.ftz.f32 %0, %1, %2, %3;" : "=f"(out[i]) : "f"(in[i]), "f"(in[i + N]), "f"(-in[i + 2 * N]));
}

static void
check_flushing()
{
    auto flushed = [](float x) { return std::isnormal(x) ? x : x * 0; };
    float *in = managed<float>(3 * N), *out = managed<float>(N);

    for (int i = 0; i < 3 * N; i++)
        in[i] = ldexpf(rand() % 2000 - 1000, i / N == 1 ? -8 : rand() % 16 - 143);
    multiply_add<<<1, N>>>(in, out);
    REQUIRE(!cudaDeviceSynchronize());
    for (int i = 0; i < N; i++) {
        float expected = flushed(fmaf(flushed(in[i]), in[i + N], -flushed(in[i + 2 * N])));

        REQUIRE(!memcmp(&out[i], &expected, sizeof expected));
    }
}

__global__ void
allocate(int **blocks)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;

    free(malloc(4 * i + 4));
    blocks[i] = (int *) malloc(4 * i + 4);
    for (int j = 0; j <= i; j++)
        blocks[i][j] = i;
}

__global__ void
sum_and_free(int **blocks, int *sums)
{
    int i = threadIdx.x;

    sums[i] = malloc(size_t(1) << 40) != nullptr;
    for (int j = 0; j <= i; j++)
        sums[i] += blocks[i][j];
    free(blocks[i]);
}

static void
check_heap(bool frees_twice)
{
    int **blocks = managed<int *>(N), *sums = managed<int>(N);

    allocate<<<4, N / 4>>>(blocks);
    for (int i = 0; i <= frees_twice; i++)
        sum_and_free<<<1, N>>>(blocks, sums);
    REQUIRE(!cudaDeviceSynchronize());
    for (int i = 0; i < N; i++)
        REQUIRE(sums[i] == i * (i + 1) && (size_t) blocks[i] % 16 == 0);
}

/* Each thread adds to both halves of one number, and notes where it runs. */
__global__ void
count_widely(unsigned __int128 *total, unsigned *places)
{
    unsigned __int128 seen = 0, assumed;
    unsigned sm, warp;

    do {
        assumed = seen;
        seen = atomicCAS(total, assumed, assumed + ((unsigned __int128) 3 << 64 | 1));
    } while (seen != assumed);
    asm("mov.u32 %0, %%smid; mov.u32 %1, %%warpid;" : "=r"(sm), "=r"(warp));
    atomicMax(&places[0], sm);
    atomicMax(&places[1], warp);
    if (blockIdx.x == 0)
        total[2] = atomicExch(total + 1, (unsigned __int128) 5 << 96);
}

static void
check_wide_atomics_and_places()
{
    unsigned __int128 *total = managed<unsigned __int128>(3), second = total[1];
    unsigned *places = managed<unsigned>(2);
    int n_sms;

    total[0] = places[0] = places[1] = 0;
    count_widely<<<N, 1>>>(total, places);
    REQUIRE(!cudaDeviceSynchronize() && !cudaDeviceGetAttribute(&n_sms, cudaDevAttrMultiProcessorCount, 0));
    REQUIRE(total[0] == ((unsigned __int128) 3 * N << 64 | N) && total[1] == (unsigned __int128) 5 << 96 &&
            total[2] == second);
    REQUIRE(places[0] > 0 && places[0] < (unsigned) n_sms && places[1] < 64);
}

/* In shared memory these are retry loops. */
__global__ void
add_in_shared(double *sum)
{
    __shared__ double real;
    __shared__ unsigned long long whole;

    real = whole = 0;
    __syncthreads();
    atomicAdd(&real, 0.5);
    atomicAdd(&whole, 3ULL << 32 | threadIdx.x);
    __syncthreads();
    *sum = real + whole;
}

static void
check_shared_sums()
{
    double *sum = managed<double>(1);

    add_in_shared<<<1, 64>>>(sum);
    REQUIRE(!cudaDeviceSynchronize() && *sum == 32 + 64 * 3 * 0x1p32 + 63 * 32);
}

__global__ void
load_box(const __grid_constant__ CUtensorMap map, unsigned *out)
{
    __shared__ __align__(128) unsigned box[12];
    __shared__ unsigned long long arrived;

    asm volatile(
        "{ .reg .pred done; mbarrier.init.shared.b64 [%1], 1; fence.proxy.async;\n"
        "mbarrier.arrive.expect_tx.shared.b64 _, [%1], 48;\n"
        "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%2, {0}], [%1];\n"
        "wait: mbarrier.try_wait.parity.shared.b64 done, [%1], 0; @!done bra wait; }" ::"r"(
            (unsigned) __cvta_generic_to_shared(box)),
        "r"((unsigned) __cvta_generic_to_shared(&arrived)), "l"(&map)
        : "memory");
    for (int i = 0; i < 12; i++)
        out[i] = box[i];
}

static void
check_tf32_map()
{
    const unsigned given[] = { 0x3f801000, 0x3f803000, 0x3f801001, 0x7f7fffff,
                               0xffc12345, 0x00001000, 0x80003000, 0x007fffff };
    const unsigned expected[] = { 0x3f800000, 0x3f804000, 0x3f802000, 0x7f800000, 0x7fffe000, 0x00000000,
                                  0x80004000, 0x00800000, 0x7ff77ff7, 0x7ff77ff7, 0x7ff77ff7, 0x7ff77ff7 };
    unsigned *in = managed<unsigned>(8), *out = managed<unsigned>(12), box = 12, step = 1;
    cuuint64_t size = 8, no_stride = 0;
    CUtensorMap map;

    memcpy(in, given, sizeof given);
    REQUIRE(!cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_TFLOAT32, 1, in, &size, &no_stride, &box,
                                    &step, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
                                    CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                    CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA));
    load_box<<<1, 1>>>(map, out);
    REQUIRE(!cudaDeviceSynchronize() && !memcmp(out, expected, sizeof expected));
}

int
main(int argc, char **)
{
    check_heap(argc > 1);
    check_moves<int>(), check_moves<int2>(), check_moves<int4>();
    check_flushing();
    check_wide_atomics_and_places();
    check_shared_sums();
    check_tf32_map();
    puts("done");
}
