/* Gathers a 16 x 8 accumulator fragment of mma.m16n8k16 in several ways, and prints the cycles of each.
 * Column c is 16 consecutive halves at data[16 * k[c]], or padding where k[c] is -1. Lane t holds rows t / 4
 * and t / 4 + 8 of column 2 * (t % 4) and the next. See docs/examples/gather.md.
 * Launch: one block of up to 1,024 threads, whose warps all do the same. stmatrix needs sm_90. */
#include "measure.cuh"

using Half = unsigned short; /* only moved, never computed with */

constexpr unsigned N_BUFFERS = 15, BUFFER_HALVES = 1024, THREADS = 1024;

struct Columns {
    int k[8];
};

/* Calls step(data) on each buffer in turn, `rounds` times, and leaves the sum of the fragments. */
template <typename Step>
static __device__ void
repeat(uint2 *sums, int rounds, Step step)
{
    __shared__ __align__(128) Half buffers[N_BUFFERS][BUFFER_HALVES];
    uint2 sum = {};

    for (unsigned i = threadIdx.x; i < N_BUFFERS * BUFFER_HALVES; i += blockDim.x)
        buffers[i / BUFFER_HALVES][i % BUFFER_HALVES] = i % BUFFER_HALVES;
    __syncthreads();
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (Half *data : buffers) {
            uint2 fragment = step(data);

            sum = make_uint2(sum.x + fragment.x, sum.y + fragment.y);
        }
        __syncwarp();
    }
    sums[threadIdx.x] = sum;
}

static __host__ __device__ int
map_of(const Columns &columns, int lane, int i)
{
    int k = columns.k[lane % 4 * 2 + i % 2];

    return k < 0 ? -1 : 16 * k + lane / 4 + i / 2 * 8;
}

template <bool STORE_BACK>
__global__ void
four_halves(uint2 *sums, Columns columns, int rounds)
{
    int map[4];

    for (unsigned i = 0; i < 4; i++)
        map[i] = map_of(columns, threadIdx.x % 32, i);
    repeat(sums, rounds, [&](volatile Half *result) {
        unsigned values[4];

        for (int i = 0; i < 4; i++)
            values[i] = result[max(map[i], 0)];
        for (int i = 0; i < 4; i++)
            if (STORE_BACK && map[i] != -1)
                result[map[i]] = values[i];
        return make_uint2(__byte_perm(values[0], values[1], 0x5410),
                          __byte_perm(values[2], values[3], 0x5410));
    });
}

/* A lane loads two rows of one column, twice, and trades with the lane of the neighbouring row. When CROSSED,
 * odd rows take the lower half of the column first. */
template <bool CROSSED>
__global__ void
two_words(uint2 *sums, Columns columns, int rounds)
{
    unsigned lane = threadIdx.x % 32, odd = lane / 4 % 2;
    unsigned first = 8 * columns.k[lane % 4 * 2 + odd] + lane / 8 + (CROSSED ? 4 * odd : 0);
    unsigned give = !odd ? 0x7632 : CROSSED ? 0x1054 : 0x5410;
    unsigned keep_first = !odd ? 0x5410 : CROSSED ? 0x3276 : 0x3254;
    unsigned keep_second = !odd ? 0x7610 : CROSSED ? 0x3254 : 0x3276;

    repeat(sums, rounds, [&](Half *data) {
        volatile unsigned *words = reinterpret_cast<unsigned *>(data);
        unsigned a = words[first], b = words[first ^ 4];
        unsigned traded = __shfl_xor_sync(~0U, __byte_perm(a, b, give), 4);

        a = __byte_perm(a, traded, keep_first);
        b = __byte_perm(b, traded, keep_second);
        return CROSSED && odd ? make_uint2(b, a) : make_uint2(a, b);
    });
}

template <bool STORE_BACK>
__global__ void
matrix_x2(uint2 *sums, Columns columns, int rounds)
{
    unsigned first = 16 * columns.k[threadIdx.x % 8] + threadIdx.x / 8 % 2 * 8;

    repeat(sums, rounds, [&](Half *data) {
        unsigned row = __cvta_generic_to_shared(&data[first]);
        uint2 fragment;

        asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                     : "=r"(fragment.x), "=r"(fragment.y)
                     : "r"(row)
                     : "memory");
        if (STORE_BACK)
            asm volatile("stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%2], {%0, %1};" ::"r"(fragment.x),
                         "r"(fragment.y), "r"(row)
                         : "memory");
        return fragment;
    });
}

static void
measure(const char *name, void (*kernel)(uint2 *, Columns, int), Columns columns)
{
    DeviceArray<uint2> device_sums(THREADS);
    double cycles =
        cycles_each(500, [&](int rounds) { kernel<<<1, THREADS>>>(device_sums, columns, rounds); });

    kernel<<<1, THREADS>>>(device_sums, columns, 1);
    std::vector<uint2> sums = device_sums.to_host();

    for (unsigned tid = 0; tid < THREADS; tid++) {
        auto value = [&](unsigned i) { return (unsigned) std::max(map_of(columns, tid % 32, i), 0); };

        check_result(sums[tid].x == N_BUFFERS * (value(0) | value(1) << 16) &&
                         sums[tid].y == N_BUFFERS * (value(2) | value(3) << 16),
                     name);
    }
    printf("%-28s %6.2f\n", name, cycles / (N_BUFFERS * THREADS / 32));
}

int
main()
{
    const Columns spread = { 8, 13, 1, 6, 18, 23, 11, 4 }, padded = { 8, 13, 1, 6, 18, 23, -1, -1 };
    const Columns alike = { 0, 4, 8, 12, 16, 20, 24, 28 };

    printf("# %s: cycles of one SM per fragment\n", require_gpu().name);
    measure("four_halves", four_halves<false>, spread);
    measure("four_halves_padded", four_halves<false>, padded);
    measure("four_halves_padded_and_back", four_halves<true>, padded);
    measure("two_words", two_words<false>, spread);
    measure("two_words_crossed", two_words<true>, spread);
    measure("ldmatrix", matrix_x2<false>, spread);
    measure("ldmatrix_and_back", matrix_x2<true>, spread);
    measure("ldmatrix_alike", matrix_x2<false>, alike);
    measure("ldmatrix_alike_and_back", matrix_x2<true>, alike);
}
