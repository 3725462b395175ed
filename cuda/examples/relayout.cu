/* Reads a tile of 256 rows of 64 B in a new random order each round, with and without moving the rows first,
 * and prints the cycles that an SM spends on a round. See docs/examples/relayout.md.
 * Launch: block 256, four blocks on each SM. */
#include "measure.cuh"

constexpr unsigned ROWS = 256, ROW_BYTES = 64, TILE_BYTES = ROWS * ROW_BYTES, THREADS = 256;
constexpr unsigned N_ORDERS = 64, BLOCKS_PER_SM = 4;

struct Work {
    unsigned *sums;              /* per block, of all the words read */
    const char *tiles;           /* one per block */
    const unsigned char *orders; /* N_ORDERS permutations of the rows */
    int rounds, reads;           /* reads of the whole tile per round */
};

/* Two rows span the 32 banks, so the swizzle changes every second row. */
static __device__ unsigned
offset_of(unsigned row, unsigned byte, bool swizzle = true)
{
    return ROW_BYTES * row + (swizzle ? byte ^ row / 2 % 4 * 16 : byte);
}

static __device__ unsigned
shared_address(const void *pointer)
{
    return (unsigned) __cvta_generic_to_shared(pointer);
}

static __device__ unsigned
ldmatrix_sum(const char *row)
{
    unsigned a, b, c, d;

    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                 : "r"(shared_address(row))
                 : "memory");
    return a + b + c + d;
}

template <bool THROUGH_L1>
static __device__ void
cp_async(char *to, const char *from)
{
    if (THROUGH_L1)
        asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from)
                     : "memory");
    else
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from)
                     : "memory");
}

/* The N rows of the warp's 32 that a lane touches. */
template <unsigned N> struct alignas(N) Rows {
    unsigned char row[N];
};

/* Reads the warp's 32 rows as four 16 x 16 fragments. Each read starts at another chunk, so that the compiler
 * cannot reuse the one before. */
static __device__ unsigned
read_fragments(const char *tile, unsigned upper_row, unsigned lower_row, bool swizzle, int reads)
{
    unsigned byte = threadIdx.x % 32 / 16 * 16, sum = 0;
    unsigned upper = offset_of(upper_row, byte, swizzle), lower = offset_of(lower_row, byte, swizzle);

#pragma unroll 1
    for (int read = 0; read < reads; read++, upper ^= 16, lower ^= 16) {
        sum += ldmatrix_sum(tile + upper) + ldmatrix_sum(tile + (upper ^ 32));
        sum += ldmatrix_sum(tile + lower) + ldmatrix_sum(tile + (lower ^ 32));
    }
    return sum;
}

static __device__ unsigned
read_in_place(const char *tile, int reads)
{
    unsigned row = threadIdx.x / 32 * 32 + threadIdx.x % 16;

    return read_fragments(tile, row, row + 16, true, reads);
}

/* Calls round(tile, source, rows) with the next order each time; `group` picks the lane's rows in its warp.
 */
template <unsigned N, typename Round>
static __device__ void
run_rounds(Work work, unsigned group, Round round)
{
    __shared__ __align__(128) char tile[TILE_BYTES];
    const char *source = work.tiles + blockIdx.x * TILE_BYTES;
    const Rows<N> *orders = reinterpret_cast<const Rows<N> *>(work.orders + threadIdx.x / 32 * 32) + group;
    Rows<N> next = orders[0];
    unsigned sum = 0;

    for (unsigned i = threadIdx.x; i < TILE_BYTES / 16; i += THREADS)
        reinterpret_cast<uint4 *>(tile)[i] = reinterpret_cast<const uint4 *>(source)[i];
    __syncthreads();
#pragma unroll 1
    for (unsigned i = 1; i <= work.rounds; i++) {
        Rows<N> rows = next;

        next = orders[i % N_ORDERS * (ROWS / N)];
        sum += round(tile, source, rows);
    }
    atomicAdd(&work.sums[blockIdx.x], sum);
}

template <bool SWIZZLE>
__global__ void
stay_ldmatrix(Work work)
{
    run_rounds<2>(work, threadIdx.x % 16, [&](char *tile, const char *, Rows<2> rows) {
        return read_fragments(tile, rows.row[0], rows.row[1], SWIZZLE, work.reads);
    });
}

/* Four lanes share a row, as in mma's A fragment. The order along K is free if B follows it. */
template <unsigned WORDS>
__global__ void
stay_vectors(Work work)
{
    struct alignas(4 * WORDS) Piece {
        unsigned word[WORDS];
    };

    run_rounds<4>(work, threadIdx.x % 32 / 4, [&](char *tile, const char *, Rows<4> rows) {
        unsigned sum = 0, offsets[4];

        for (int i = 0; i < 4; i++)
            offsets[i] = offset_of(rows.row[i], threadIdx.x % 4 * sizeof(Piece));
#pragma unroll 1
        for (int read = 0; read < work.reads; read++) {
            for (unsigned &offset : offsets) {
                offset ^= 16;
                for (unsigned byte = 0; byte < ROW_BYTES; byte += 4 * sizeof(Piece)) {
                    Piece piece = *reinterpret_cast<Piece *>(tile + (offset ^ byte));

                    for (unsigned word : piece.word)
                        sum += word;
                }
            }
        }
        return sum;
    });
}

template <typename Piece>
__global__ void
move_registers(Work work)
{
    constexpr unsigned LANES_PER_ROW = ROW_BYTES / sizeof(Piece), ROWS_AT_ONCE = 32 / LANES_PER_ROW;
    unsigned group = threadIdx.x % 32 / LANES_PER_ROW, byte = threadIdx.x % LANES_PER_ROW * sizeof(Piece);

    run_rounds<LANES_PER_ROW>(work, group, [&](char *tile, const char *, Rows<LANES_PER_ROW> rows) {
        Piece pieces[LANES_PER_ROW];

        for (unsigned i = 0; i < LANES_PER_ROW; i++)
            pieces[i] = *reinterpret_cast<Piece *>(tile + offset_of(rows.row[i], byte));
        __syncthreads();
        for (unsigned i = 0; i < LANES_PER_ROW; i++) {
            unsigned row = threadIdx.x / 32 * 32 + ROWS_AT_ONCE * i + group;

            *reinterpret_cast<Piece *>(tile + offset_of(row, byte)) = pieces[i];
        }
        __syncthreads();
        return read_in_place(tile, work.reads);
    });
}

/* cp.async reads only global memory, so it fetches the rows again. A warp needs no rows but its own. */
template <bool THROUGH_L1>
__global__ void
move_cp_async(Work work)
{
    unsigned group = threadIdx.x % 32 / 4, byte = threadIdx.x % 4 * 16;

    run_rounds<4>(work, group, [&](char *tile, const char *source, Rows<4> rows) {
        __syncwarp();
        for (unsigned i = 0; i < 4; i++)
            cp_async<THROUGH_L1>(tile + offset_of(threadIdx.x / 32 * 32 + 8 * i + group, byte),
                                 source + ROW_BYTES * rows.row[i] + byte);
        asm volatile("cp.async.wait_all;" ::: "memory");
        __syncwarp();
        return read_in_place(tile, work.reads);
    });
}

/* Conflict-free reads, beside a stream that copies BYTES a round into a second buffer and runs ahead. */
template <bool THROUGH_L1, unsigned BYTES>
__global__ void
beside_stream(Work work)
{
    __shared__ __align__(128) char incoming[TILE_BYTES];

    run_rounds<1>(work, 0, [&](char *tile, const char *source, Rows<1>) {
        if (BYTES > 0) {
            asm volatile("cp.async.wait_all;" ::: "memory");
            for (unsigned i = 0; i != BYTES; i += 16 * THREADS)
                cp_async<THROUGH_L1>(incoming + i + 16 * threadIdx.x, source + i + 16 * threadIdx.x);
        }
        return read_in_place(tile, work.reads);
    });
    asm volatile("cp.async.wait_all;" ::: "memory");
}

static std::vector<unsigned char>
random_orders()
{
    std::vector<unsigned char> orders(N_ORDERS * ROWS);
    unsigned long long state = 1;

    for (unsigned first = 0; first < orders.size(); first += ROWS) {
        for (unsigned i = 0; i < ROWS; i++) {
            orders[first + i] = i;
            std::swap(orders[first + i], orders[first + next_random(state) % (i + 1)]);
        }
    }
    return orders;
}

static const int read_counts[] = { 0, 1, 2, 3, 4, 6, 8 };

static void
measure(const char *name, void (*kernel)(Work), unsigned n_blocks)
{
    constexpr unsigned TILE_WORDS = TILE_BYTES / 4;
    std::vector<unsigned> words(n_blocks * TILE_WORDS);

    for (size_t i = 0; i < words.size(); i++)
        words[i] = i % TILE_WORDS;
    DeviceArray<unsigned> tiles(words);
    DeviceArray<unsigned char> orders(random_orders());

    /* Room for four blocks, and the rest for an L1 that holds their sources. */
    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, 57));
    printf("%-20s", name);
    for (int reads : read_counts) {
        DeviceArray<unsigned> sums(n_blocks);
        unsigned expected = 0;
        double cycles = cycles_each(4 * N_ORDERS, [&](int rounds) {
            kernel<<<n_blocks, THREADS>>>({ sums, (const char *) (unsigned *) tiles, orders, rounds, reads });
            expected += TILE_WORDS * (TILE_WORDS - 1) / 2 * rounds * reads;
        });

        check_result(sums.to_host() == std::vector<unsigned>(n_blocks, expected), name);
        printf(" %6.0f", cycles / BLOCKS_PER_SM);
    }
    printf("\n");
}

int
main()
{
    cudaDeviceProp gpu = require_gpu();
    unsigned n_blocks = BLOCKS_PER_SM * gpu.multiProcessorCount;

    printf("# %s: cycles of one SM per round of one tile\n%-20s", gpu.name, "reads per round");
    for (int reads : read_counts)
        printf(" %6d", reads);
    printf("\n");
    measure("stay_plain", stay_ldmatrix<false>, n_blocks);
    measure("stay_swizzled", stay_ldmatrix<true>, n_blocks);
    measure("stay_8_bytes", stay_vectors<2>, n_blocks);
    measure("stay_16_bytes", stay_vectors<4>, n_blocks);
    measure("move_8_bytes", move_registers<uint2>, n_blocks);
    measure("move_16_bytes", move_registers<uint4>, n_blocks);
    measure("move_cp_async_ca", move_cp_async<true>, n_blocks);
    measure("move_cp_async_cg", move_cp_async<false>, n_blocks);
    measure("ordered", beside_stream<false, 0>, n_blocks);
    measure("ordered_beside_ca", beside_stream<true, TILE_BYTES>, n_blocks);
    measure("ordered_beside_cg", beside_stream<false, TILE_BYTES>, n_blocks);
    measure("half_tile_ca", beside_stream<true, TILE_BYTES / 2>, n_blocks);
    measure("half_tile_cg", beside_stream<false, TILE_BYTES / 2>, n_blocks);
}
