/* Looks up data-dependent entries in tables laid out in several ways, and prints the cycles that an SM spends
 * on a warp's lookup. See docs/examples/byte-table.md. */
#include "measure.cuh"

#include <cstring>

/* A layout says where entry i of thread t's table is, in elements. */
template <unsigned N_THREADS> struct Interleaved {
    using Entry = unsigned char;
    static constexpr unsigned THREADS = N_THREADS, ENTRIES = 256, SIZE = THREADS * ENTRIES;

    static __device__ unsigned place(unsigned i, unsigned t)
    {
        return (i >> 2) * 4 * THREADS + (i & 3) + (t << 2);
    }
};

template <unsigned N_ENTRIES> struct Plain {
    using Entry = unsigned char;
    static constexpr unsigned THREADS = 32, ENTRIES = N_ENTRIES, SIZE = THREADS * ENTRIES;

    static __device__ unsigned place(unsigned i, unsigned t)
    {
        return ENTRIES * t + i;
    }
};

template <unsigned COPIES> struct ReadOnly {
    using Entry = unsigned;
    static constexpr unsigned THREADS = 256, ENTRIES = 256, SIZE = COPIES * ENTRIES;

    static __device__ unsigned place(unsigned i, unsigned t)
    {
        return COPIES * i + t % COPIES;
    }
};

/* Each word of `in` holds four indices, and is stirred `stirs` times for four more each. */
constexpr unsigned STIR = 0x2c9277b5;

template <typename Layout>
__global__ void
look_up(unsigned *sums, const unsigned *in, int n_words, int stirs)
{
    __shared__ typename Layout::Entry tables[Layout::SIZE];
    unsigned t = threadIdx.x, thread = blockIdx.x * Layout::THREADS + t, sum = 0;

    for (unsigned i = 0; i < Layout::ENTRIES; i++)
        tables[Layout::place(i, t)] = i ^ 0x5a;
    __syncthreads();
    for (int w = 0; w < n_words; w++) {
        unsigned word = in[w * gridDim.x * Layout::THREADS + thread];

#pragma unroll 4
        for (int stir = 0; stir < stirs; stir++, word = word * STIR + 1)
            for (int shift = 0; shift < 32; shift += 8)
                sum += tables[Layout::place((word >> shift) % Layout::ENTRIES, t)];
    }
    sums[thread] = sum;
}

enum Mode {
    TIME,      /* one word a thread and many stirs, which leaves global memory nearly idle */
    QUIET,     /* for counters: one such launch */
    STREAMING, /* for counters: a word from global memory for every four lookups */
};

template <typename Layout>
static void
measure(const char *name, Mode mode)
{
    cudaDeviceProp gpu = require_gpu();
    auto kernel = look_up<Layout>;
    int blocks_per_sm, n_words = mode == STREAMING ? 256 : 1, stirs = 256 / n_words;
    unsigned long long state = 1;
    unsigned expected = 0;

    check_cuda(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_per_sm, kernel, Layout::THREADS, 0));
    unsigned n_blocks = blocks_per_sm * gpu.multiProcessorCount, n_threads = n_blocks * Layout::THREADS;
    std::vector<unsigned> words(n_words * n_threads);

    for (unsigned &word : words)
        word = next_random(state) << 16 ^ next_random(state);
    DeviceArray<unsigned> in(words), sums(n_threads);
    auto launch = [&](int n_stirs) { kernel<<<n_blocks, Layout::THREADS>>>(sums, in, n_words, n_stirs); };

    launch(stirs);
    for (int w = 0; w < n_words; w++)
        for (unsigned stir = 0, word = words[w * n_threads]; stir < stirs; stir++, word = word * STIR + 1)
            for (int shift = 0; shift < 32; shift += 8)
                expected += (word >> shift) % Layout::ENTRIES ^ 0x5a;
    check_result(sums.to_host()[0] == expected, name);
    if (mode == TIME)
        printf("%-20s %6d %6.2f\n", name, blocks_per_sm,
               cycles_each(4 * stirs, launch) / (4 * blocks_per_sm * Layout::THREADS / 32));
}

int
main(int argc, char **argv)
{
    Mode mode = argc == 1 ? TIME : strcmp(argv[1], "quiet") == 0 ? QUIET : STREAMING;

    if (argc > 2 || (mode == STREAMING && strcmp(argv[1], "streaming") != 0)) {
        fputs("Usage: byte-table [quiet | streaming]\n", stderr);
        return EXIT_USAGE;
    }
    printf("# %s: blocks per SM, and cycles of one SM per lookup of one warp\n", require_gpu().name);
    if (mode == STREAMING) {
        for (int i = 0; i < 5; i++)
            measure<Interleaved<32>>("interleaved_32", mode);
        return EXIT_SUCCESS;
    }
    measure<Interleaved<32>>("interleaved_32", mode);
    measure<Interleaved<64>>("interleaved_64", mode);
    measure<Plain<32>>("plain_32", mode);
    measure<Plain<64>>("plain_64", mode);
    measure<Plain<128>>("plain_128", mode);
    measure<ReadOnly<1>>("words_once", mode);
    measure<ReadOnly<32>>("words_per_bank", mode);
}
