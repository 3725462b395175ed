/* C = A * transpose(B) in halves, with wgmma and TMA (sm_90a), for docs/examples/hopper-gemm.md. A block
 * stays on its SM and takes one 128 x 256 tile of C after another. One warp loads A and B. Two warpgroups
 * multiply, write their sums to shared memory with stmatrix, and send the tile out by TMA. Launch: any grid,
 * block 288, and sizeof(Shared) = 213,040 B of dynamic shared memory. */
#include "host.cuh"

#include <cuda.h>
#include <cuda_fp16.h>

constexpr int TILE_M = 128, TILE_N = 256, TILE_K = 64, STAGES = 3, CONSUMERS = 256, THREADS = CONSUMERS + 32;
constexpr int SWIZZLED_BOX_COLUMNS = 64;

struct Shared {
    half a[STAGES][TILE_M][TILE_K], b[STAGES][TILE_N][TILE_K];
    half c[TILE_M][TILE_N];
    uint64_t full[STAGES], empty[STAGES];
};

static __device__ __forceinline__ unsigned
address_of(const void *pointer)
{
    return (unsigned) __cvta_generic_to_shared(pointer);
}

static __device__ __forceinline__ void
init_barrier(uint64_t &barrier, unsigned arrivals)
{
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address_of(&barrier)), "r"(arrivals) : "memory");
}

static __device__ __forceinline__ void
arrive(uint64_t &barrier)
{
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address_of(&barrier)) : "memory");
}

static __device__ __forceinline__ void
arrive_expecting(uint64_t &barrier, unsigned bytes)
{
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address_of(&barrier)), "r"(bytes)
                 : "memory");
}

static __device__ __forceinline__ void
wait_for(uint64_t &barrier, unsigned parity)
{
    for (unsigned done = 0; !done;)
        asm volatile(
            "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
            : "=r"(done)
            : "r"(address_of(&barrier)), "r"(parity)
            : "memory");
}

static __device__ __forceinline__ void
sync_consumers()
{
    asm volatile("bar.sync 1, %0;" ::"n"(CONSUMERS) : "memory");
}

static __device__ __forceinline__ void
tma_load(void *to, const CUtensorMap &map, int row, int column, uint64_t &barrier)
{
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1, {%2, %3}], [%4];" ::"r"(address_of(to)),
                 "l"(&map), "r"(column), "r"(row), "r"(address_of(&barrier))
                 : "memory");
}

static __device__ __forceinline__ void
tma_store(const void *from, const CUtensorMap &map, int row, int column)
{
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];" ::"l"(&map),
                 "r"(column), "r"(row), "r"(address_of(from))
                 : "memory");
}

/* For rows of 128 B under the 128 B swizzle, so that groups of eight rows are 1,024 B apart. */
static __device__ __forceinline__ uint64_t
descriptor_of(const half &first)
{
    return (address_of(&first) & 0x3ffff) / 16 | 1ULL << 16 | 1024ULL / 16 << 32 | 1ULL << 62;
}

#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4((i) + 4), SUMS_4((i) + 8), SUMS_4((i) + 12)
#define SUMS_64(i) SUMS_16(i), SUMS_16((i) + 16), SUMS_16((i) + 32), SUMS_16((i) + 48)
#define TEN(n)                                                                                               \
    "%" #n "0, %" #n "1, %" #n "2, %" #n "3, %" #n "4, %" #n "5, %" #n "6, %" #n "7, %" #n "8, %" #n "9, "

static __device__ __forceinline__ void
wgmma_m64n256k16(float (&sums)[128], const half &a, const half &b)
{
    /* clang-format off */
    asm volatile("wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {"
                 TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11)
                 "%120, %121, %122, %123, %124, %125, %126, %127}, %128, %129, 1, 1, 1, 0, 0;"
                 : SUMS_64(0), SUMS_64(64)
                 : "l"(descriptor_of(a)), "l"(descriptor_of(b)));
    /* clang-format on */
}

/* Keeps the compiler from moving a use of the sums across the start or the end of the wgmmas. */
static __device__ __forceinline__ void
pin(float (&sums)[128])
{
    asm volatile("" : SUMS_64(0), SUMS_64(64)::"memory");
}

static __device__ __forceinline__ unsigned
two_halves(const float *sums)
{
    half2 pair = __floats2half2_rn(sums[0], sums[1]);

    return reinterpret_cast<unsigned &>(pair);
}

static __device__ __forceinline__ void
stmatrix_x4(half &row, const float *sums)
{
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address_of(&row)),
                 "r"(two_halves(sums)), "r"(two_halves(sums + 2)), "r"(two_halves(sums + 4)),
                 "r"(two_halves(sums + 6))
                 : "memory");
}

/* The swizzled tile is four boxes of 64 columns, and each 16 B chunk of a box's row moves to chunk ^ row % 8.
 */
template <bool SWIZZLE>
static __device__ __forceinline__ half &
c_at(Shared &shared, unsigned row, unsigned column)
{
    unsigned i = row * 64 + column / 64 * 8192 + column % 64;

    return SWIZZLE ? (&shared.c[0][0])[i ^ (i >> 3 & 0x38)] : shared.c[row][column];
}

/* `step` counts over all the block's tiles, and gives the stage and the parity of its barriers. */
static __device__ __forceinline__ void
load_tile(Shared &shared, const CUtensorMap &a, const CUtensorMap &b, int top, int left, int depth,
          unsigned &step)
{
    for (int k = 0; k < depth; k += TILE_K, step++) {
        unsigned stage = step % STAGES;

        wait_for(shared.empty[stage], step / STAGES % 2 ^ 1);
        arrive_expecting(shared.full[stage], sizeof shared.a[0] + sizeof shared.b[0]);
        tma_load(shared.a[stage], a, top, k, shared.full[stage]);
        tma_load(shared.b[stage], b, left, k, shared.full[stage]);
    }
}

static __device__ __forceinline__ void
multiply_tile(Shared &shared, float (&sums)[128], int depth, unsigned &step)
{
#pragma unroll 1
    for (int k = 0; k < depth; k += TILE_K, step++) {
        unsigned stage = step % STAGES;

        wait_for(shared.full[stage], step / STAGES % 2);
        pin(sums);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int column = 0; column < TILE_K; column += 16)
            wgmma_m64n256k16(sums, shared.a[stage][threadIdx.x / 128 * 64][column],
                             shared.b[stage][0][column]);
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
        pin(sums);
        if (threadIdx.x % 32 == 0)
            arrive(shared.empty[stage]);
    }
}

template <bool SWIZZLE>
static __device__ __forceinline__ void
store_tile(Shared &shared, const float (&sums)[128], const CUtensorMap &c, int top, int left)
{
    unsigned lane = threadIdx.x % 32, row = threadIdx.x / 32 * 16 + lane % 16;

    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory"); /* the last tile has left */
    sync_consumers();
#pragma unroll
    for (int column = 0; column < TILE_N; column += 16)
        stmatrix_x4(c_at<SWIZZLE>(shared, row, column + lane / 16 * 8), &sums[column / 2]);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    sync_consumers();
    if (threadIdx.x == 0) {
        for (int column = 0; column < TILE_N; column += SWIZZLE ? SWIZZLED_BOX_COLUMNS : TILE_N)
            tma_store(&c_at<SWIZZLE>(shared, 0, column), c, top, left + column);
        asm volatile("cp.async.bulk.commit_group;" ::: "memory");
    }
}

template <bool SWIZZLE>
static __device__ __forceinline__ void
gemm(const CUtensorMap &c, const CUtensorMap &a, const CUtensorMap &b, int n, int depth)
{
    extern __shared__ __align__(1024) char buffer[];
    Shared &shared = *reinterpret_cast<Shared *>(buffer);
    int across = n / TILE_N, n_tiles = n / TILE_M * across;
    unsigned step = 0;

    if (threadIdx.x < STAGES) {
        init_barrier(shared.full[threadIdx.x], 1);
        init_barrier(shared.empty[threadIdx.x], CONSUMERS / 32);
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    }
    __syncthreads();
    if (threadIdx.x >= CONSUMERS) {
        for (int tile = blockIdx.x; threadIdx.x == CONSUMERS && tile < n_tiles; tile += gridDim.x)
            load_tile(shared, a, b, tile / across * TILE_M, tile % across * TILE_N, depth, step);
        return;
    }
    for (int tile = blockIdx.x; tile < n_tiles; tile += gridDim.x) {
        float sums[128] = {};

        multiply_tile(shared, sums, depth, step);
        store_tile<SWIZZLE>(shared, sums, c, tile / across * TILE_M, tile % across * TILE_N);
    }
    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

#define TENSOR_MAP const __grid_constant__ CUtensorMap
#define ONE_BLOCK_PER_SM __launch_bounds__(THREADS, 1)

extern "C" __global__ ONE_BLOCK_PER_SM void
hopper_gemm(TENSOR_MAP c, TENSOR_MAP a, TENSOR_MAP b, int n, int depth)
{
    gemm<false>(c, a, b, n, depth);
}

extern "C" __global__ ONE_BLOCK_PER_SM void
hopper_gemm_swizzled(TENSOR_MAP c, TENSOR_MAP a, TENSOR_MAP b, int n, int depth)
{
    gemm<true>(c, a, b, n, depth);
}

static CUtensorMap
tensor_map(half *matrix, int rows, int columns, int box_rows, int box_columns, CUtensorMapSwizzle swizzle)
{
    cuuint64_t shape[] = { (cuuint64_t) columns, (cuuint64_t) rows }, pitch = columns * sizeof(half);
    cuuint32_t box[] = { (cuuint32_t) box_columns, (cuuint32_t) box_rows }, steps[] = { 1, 1 };
    decltype(&cuTensorMapEncodeTiled) encode;
    CUtensorMap map;

#if CUDART_VERSION >= 12050
    check_cuda(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **) &encode, 12000, 0));
#else
    check_cuda(cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", (void **) &encode, 0));
#endif
    check_result(encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, matrix, shape, &pitch, box, steps,
                        CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS,
                 "cuTensorMapEncodeTiled");
    return map;
}

/* The inputs are -1, 0 and 1, so a half holds each sum exactly up to a depth of 2,048. */
static float
run(bool swizzle, int n, int depth, int n_blocks, int n_launches)
{
    auto kernel = swizzle ? hopper_gemm_swizzled : hopper_gemm;
    std::vector<half> a = random_values<half>(n * depth, -1, 1, 1),
                      b = random_values<half>(n * depth, -1, 1, 2);
    DeviceArray<half> device_a(a), device_b(b), c(n * n);
    CUtensorMap a_map = tensor_map(device_a, n, depth, TILE_M, TILE_K, CU_TENSOR_MAP_SWIZZLE_128B);
    CUtensorMap b_map = tensor_map(device_b, n, depth, TILE_N, TILE_K, CU_TENSOR_MAP_SWIZZLE_128B);
    CUtensorMap c_map = swizzle
                            ? tensor_map(c, n, n, TILE_M, SWIZZLED_BOX_COLUMNS, CU_TENSOR_MAP_SWIZZLE_128B)
                            : tensor_map(c, n, n, TILE_M, TILE_N, CU_TENSOR_MAP_SWIZZLE_NONE);

    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Shared)));
    float microseconds = fastest_microseconds(
        n_launches, [&] { kernel<<<n_blocks, THREADS, sizeof(Shared)>>>(c_map, a_map, b_map, n, depth); });

    check_result(is_product(c.to_host(), a, b, depth), swizzle ? "hopper_gemm_swizzled" : "hopper_gemm");
    return microseconds;
}

/* With any argument it launches each kernel once, for a profiler or a capture. */
int
main(int argc, char **)
{
    cudaDeviceProp gpu = require_gpu();
    bool once = argc > 1;

    printf("# %s: microseconds for C of 4096 x 4096\n%5s %12s %21s\n", gpu.name, "K", "hopper_gemm",
           "hopper_gemm_swizzled");
    for (int depth : once ? std::vector<int>{ 1024 } : std::vector<int>{ 256, 512, 1024, 2048 }) {
        float plain = run(false, 4096, depth, gpu.multiProcessorCount, once ? 1 : 20);

        printf("%5d %12.1f %21.1f\n", depth, plain,
               run(true, 4096, depth, gpu.multiProcessorCount, once ? 1 : 20));
    }
    return EXIT_SUCCESS;
}
