/* Runs each form of mma.sync and wgmma on seeded data, and prints checksums of the results: one each for
 * ordinary numbers, for numbers of any size, for tiny ones, and for any bits. h100-tensor-cores.txt is what
 * an H100 printed. With an argument, it prints every result instead. */
#include <cstdint>
#include <cstdio>
#include <cstring>

enum {
    THREADS = 128,
    BLOCKS = 4,
    A_WORDS = 16,
    B_WORDS = 8,
    SUM_WORDS = 16,
    TILE_WORDS = 2048,
    N_KINDS = 4
};

struct Data {
    uint32_t sums[THREADS][SUM_WORDS], a[THREADS][A_WORDS], b[THREADS][B_WORDS];
    uint32_t a_tile[TILE_WORDS], b_tile[TILE_WORDS];
};

#define FOUR(kind, array, i) kind(array[i]), kind(array[i + 1]), kind(array[i + 2]), kind(array[i + 3])
#define EIGHT(kind, array, i) FOUR(kind, array, i), FOUR(kind, array, i + 4)

/* The PTX has the sums in %0 to %15, A in %16 to %31, B in %32 to %39, and descriptors in %40 and %41. The
 * predicate `odd` holds in every second block. The first warp then clears B with no barrier, which is safe
 * after a wgmma. */
#define KERNEL(name, layout, ptx)                                                                            \
    __global__ void name(Data *all)                                                                          \
    {                                                                                                        \
        __shared__ __align__(1024) uint32_t tiles[2][TILE_WORDS];                                            \
        Data &data = all[blockIdx.x];                                                                        \
        uint32_t *sums = data.sums[threadIdx.x], *a = data.a[threadIdx.x], *b = data.b[threadIdx.x];         \
        for (int i = threadIdx.x; layout != 0 && i < TILE_WORDS; i += THREADS)                               \
            tiles[0][i] = data.a_tile[i], tiles[1][i] = data.b_tile[i];                                      \
        asm volatile("fence.proxy.async;" ::: "memory");                                                     \
        __syncthreads();                                                                                     \
        asm volatile("{ .reg .pred odd; setp.ne.u32 odd, %42, 0;" ptx "}"                                    \
                     : EIGHT("+r", sums, 0), EIGHT("+r", sums, 8)                                            \
                     : EIGHT("r", a, 0), EIGHT("r", a, 8), EIGHT("r", b, 0),                                 \
                       "l"(layout + __cvta_generic_to_shared(tiles[0]) / 16),                                \
                       "l"(layout + __cvta_generic_to_shared(tiles[1]) / 16), "r"(blockIdx.x % 2)            \
                     : "memory");                                                                            \
        for (int i = threadIdx.x; layout != 0 && threadIdx.x < 32 && i < TILE_WORDS; i += 32)                \
            ((volatile uint32_t *) tiles[1])[i] = 0;                                                         \
    }

#define D2 "{%0, %1}"
#define D4 "{%0, %1, %2, %3}"
#define D8 "{%0, %1, %2, %3, %4, %5, %6, %7}"
#define D16 "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15}"
#define A1 "{%16}"
#define A2 "{%16, %17}"
#define A4 "{%16, %17, %18, %19}"
#define B1 "{%32}"
#define B2 "{%32, %33}"
#define B4 "{%32, %33, %34, %35}"
#define MMA(form, d, a, b) "mma.sync.aligned." form " " d ", " a ", " b ", " d ";"
#define DMMA(shape, d, a, b)                                                                                 \
    ".reg .b64 d<4>, a<8>, b<4>; mov.b64 d0, {%0, %1}; mov.b64 d1, {%2, %3}; mov.b64 d2, {%4, %5};"          \
    "mov.b64 d3, {%6, %7}; mov.b64 a0, {%16, %17}; mov.b64 a1, {%18, %19}; mov.b64 a2, {%20, %21};"          \
    "mov.b64 a3, {%22, %23}; mov.b64 a4, {%24, %25}; mov.b64 a5, {%26, %27}; mov.b64 a6, {%28, %29};"        \
    "mov.b64 a7, {%30, %31}; mov.b64 b0, {%32, %33}; mov.b64 b1, {%34, %35}; mov.b64 b2, {%36, %37};"        \
    "mov.b64 b3, {%38, %39};" MMA(                                                                           \
        shape ".row.col.f64.f64.f64.f64", d, a,                                                              \
        b) "mov.b64 {%0, %1}, d0; mov.b64 {%2, %3}, d1; mov.b64 {%4, %5}, d2; mov.b64 {%6, %7}, d3;"
#define WGMMA(form, d, a, rest)                                                                              \
    "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned." form " " d ", " a ", %41, " rest ";"           \
    "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
/* Each nibble of `e` picks two of four elements. A tf32 takes both of a pair. */
#define PAIRS ".reg .b32 e, f; and.b32 e, %39, 0x11111111; mad.lo.u32 e, e, 10, 0x44444444;"
#define PICKS PAIRS "lop3.b32 f, %39, 0x55555555, 0x88888888, 0xea; @!odd mov.b32 e, f;"
#define SPARSE(form, d, a, b, selector)                                                                      \
    "mma.sp::ordered_metadata.sync.aligned." form " " d ", " a ", " b ", " d ", e, " selector ";"
#define SPARSE_WGMMA(form, d, a, rest)                                                                       \
    "wgmma.fence.sync.aligned; wgmma.mma_async.sp.sync.aligned." form " " d ", " a ", %41, e, " rest ";"     \
    "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
#define LAYOUT(mode, leading_bytes, stride_bytes)                                                            \
    (uint64_t(mode) << 62 | uint64_t(stride_bytes / 16) << 32 | leading_bytes / 16 << 16)
#define PLAIN LAYOUT(0, 128, 256)
#define SWIZZLED LAYOUT(1, 16, 1024)

/* An integer has no exponent. */
struct Type {
    int bits, exponent_bits;
};
static const Type F16 = { 16, 5 }, BF16 = { 16, 8 }, F32 = { 32, 8 }, F64 = { 64, 11 }, E4M3 = { 8, 4 },
                  E5M2 = { 8, 5 }, INTEGER = { 32, 0 };

#define FORMS(X)                                                                                             \
    X(f16_k16, F16, F16, F32, 0, MMA("m16n8k16.row.col.f32.f16.f16.f32", D4, A4, B2))                        \
    X(f16_k8, F16, F16, F32, 0, MMA("m16n8k8.row.col.f32.f16.f16.f32", D4, A2, B1))                          \
    X(f16_sums, F16, F16, F16, 0, MMA("m16n8k16.row.col.f16.f16.f16.f16", D2, A4, B2))                       \
    X(bf16_k16, BF16, BF16, F32, 0, MMA("m16n8k16.row.col.f32.bf16.bf16.f32", D4, A4, B2))                   \
    X(tf32_k8, F32, F32, F32, 0, MMA("m16n8k8.row.col.f32.tf32.tf32.f32", D4, A4, B2))                       \
    X(tf32_k4, F32, F32, F32, 0, MMA("m16n8k4.row.col.f32.tf32.tf32.f32", D4, A2, B1))                       \
    X(s8_m8, INTEGER, INTEGER, INTEGER, 0, MMA("m8n8k16.row.col.s32.s8.s8.s32", D2, A1, B1))                 \
    X(u8_s8_k32, INTEGER, INTEGER, INTEGER, 0, MMA("m16n8k32.row.col.s32.u8.s8.s32", D4, A4, B2))            \
    X(s8_saturated, INTEGER, INTEGER, INTEGER, 0,                                                            \
      MMA("m16n8k16.row.col.satfinite.s32.s8.u8.s32", D4, A2, B1))                                           \
    X(b1_k256, INTEGER, INTEGER, INTEGER, 0, MMA("m16n8k256.row.col.s32.b1.b1.s32.and.popc", D4, A4, B2))    \
    X(f64_m8, F64, F64, F64, 0, DMMA("m8n8k4", "{d0, d1}", "{a0}", "{b0}"))                                  \
    X(f64_k16, F64, F64, F64, 0,                                                                             \
      DMMA("m16n8k16", "{d0, d1, d2, d3}", "{a0, a1, a2, a3, a4, a5, a6, a7}", "{b0, b1, b2, b3}"))          \
    X(transpose, F16, F16, F16, 0, "movmatrix.sync.aligned.m8n8.trans.b16 %0, %16;")                         \
    X(group_f16, F16, F16, F32, SWIZZLED, WGMMA("m64n32k16.f32.f16.f16", D16, "%40", "odd, 1, 1, 0, 0"))     \
    X(group_f16_sums, F16, F16, F16, LAYOUT(3, 16, 256),                                                     \
      WGMMA("m64n32k16.f16.f16.f16", D8, A4, "1, -1, 1, 0"))                                                 \
    X(group_bf16_transposed, BF16, BF16, F32, LAYOUT(2, 1024, 512),                                          \
      WGMMA("m64n32k16.f32.bf16.bf16", D16, "%40", "1, 1, -1, 1, 1"))                                        \
    X(group_tf32, F32, F32, F32, PLAIN, WGMMA("m64n16k8.f32.tf32.tf32", D8, "%40", "1, -1, 1"))              \
    X(group_tf32_registers, F32, F32, F32, PLAIN, WGMMA("m64n8k8.f32.tf32.tf32", D4, A4, "0, 1, 1"))         \
    X(group_e4m3, E4M3, E4M3, F32, SWIZZLED, WGMMA("m64n16k32.f32.e4m3.e4m3", D8, "%40", "1, 1, 1"))         \
    X(group_e5m2_e4m3, E5M2, E4M3, F32, PLAIN, WGMMA("m64n16k32.f32.e5m2.e4m3", D8, A4, "1, 1, 1"))          \
    X(group_fp8_f16_sums, E4M3, E5M2, F16, PLAIN, WGMMA("m64n16k32.f16.e4m3.e5m2", D4, "%40", "1, 1, 1"))    \
    X(group_s8, INTEGER, INTEGER, INTEGER, SWIZZLED,                                                         \
      WGMMA("m64n24k32.s32.s8.s8", "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11}", "%40", "odd"))      \
    X(group_u8_saturated, INTEGER, INTEGER, INTEGER, PLAIN,                                                  \
      WGMMA("m64n8k32.s32.u8.u8.satfinite", D4, A4, "1"))                                                    \
    X(group_b1, INTEGER, INTEGER, INTEGER, PLAIN, WGMMA("m64n8k256.s32.b1.b1.and.popc", D4, "%40", "1"))     \
    X(s4_u4_k64, INTEGER, INTEGER, INTEGER, 0, MMA("m16n8k64.row.col.s32.s4.u4.s32", D4, A4, B2))            \
    X(sparse_f16_k32, F16, F16, F32, 0, PICKS SPARSE("m16n8k32.row.col.f32.f16.f16.f32", D4, A4, B4, "1"))   \
    X(sparse_bf16_k16, BF16, BF16, F32, 0,                                                                   \
      PICKS SPARSE("m16n8k16.row.col.f32.bf16.bf16.f32", D4, A2, B2, "3"))                                   \
    X(sparse_f16_sums, F16, F16, F16, 0, PICKS SPARSE("m16n8k32.row.col.f16.f16.f16.f16", D2, A4, B4, "0"))  \
    X(sparse_tf32_k16, F32, F32, F32, 0,                                                                     \
      PAIRS SPARSE("m16n8k16.row.col.f32.tf32.tf32.f32", D4, A4, B4, "0"))                                   \
    X(sparse_tf32_k8, F32, F32, F32, 0, PAIRS SPARSE("m16n8k8.row.col.f32.tf32.tf32.f32", D4, A2, B2, "2"))  \
    X(sparse_s8_k32, INTEGER, INTEGER, INTEGER, 0,                                                           \
      PICKS SPARSE("m16n8k32.row.col.s32.s8.u8.s32", D4, A2, B2, "1"))                                       \
    X(sparse_s8_k64, INTEGER, INTEGER, INTEGER, 0,                                                           \
      PICKS SPARSE("m16n8k64.row.col.s32.s8.s8.s32", D4, A4, B4, "0"))                                       \
    X(group_sparse_f16, F16, F16, F32, SWIZZLED,                                                             \
      PICKS SPARSE_WGMMA("m64n16k32.f32.f16.f16", D8, "%40", "1, 1, 1, 1, 0, 0"))                            \
    X(group_sparse_bf16_transposed, BF16, BF16, F32, LAYOUT(2, 1024, 512),                                   \
      PICKS SPARSE_WGMMA("m64n32k32.f32.bf16.bf16", D16, A4, "0, odd, 1, 1, 1"))                             \
    X(group_sparse_e4m3, E4M3, E4M3, F32, LAYOUT(0, 128, 512),                                               \
      PICKS SPARSE_WGMMA("m64n16k64.f32.e4m3.e4m3", D8, "%40", "0, 1, 1, 1"))

#define DEFINE(name, a, b, sums, layout, ptx) KERNEL(name, layout, ptx)
FORMS(DEFINE)

static uint64_t state = 1;

static uint64_t
draw(int bits)
{
    state = state * 6364136223846793005 + 1442695040888963407;
    return bits > 32 ? state ^ state >> 32 : state >> (64 - bits);
}

/* The second kind of integer lies near the limits, where sums saturate. A quarter of the tiny reals are zero.
 */
static uint64_t
draw_element(Type type, int kind, bool is_sum)
{
    uint64_t bits = draw(type.bits);

    if (type.exponent_bits == 0)
        return kind == 1 && is_sum ? 0x7fff0000 + bits % 0x20000 : bits;

    int place = type.bits - 1 - type.exponent_bits;
    uint64_t ones = (1 << type.exponent_bits) - 1, bias = ones / 2;
    uint64_t tiny = (is_sum || type.exponent_bits < 8 ? 0 : bias / 2 - 8) + draw(2);
    uint64_t exponents[N_KINDS] = { bias - 2 + draw(2), draw(16) % ones, tiny, bits >> place & ones };

    if (kind == 2 && draw(2) == 0)
        return bits >> (type.bits - 1) << (type.bits - 1);
    return (bits & ~(ones << place)) | exponents[kind] << place;
}

static void
fill(void *words, size_t size, Type type, int kind, bool is_sum = false)
{
    for (size_t i = 0; i < size; i += type.bits / 8) {
        uint64_t element = draw_element(type, kind, is_sum);

        memcpy((char *) words + i, &element, type.bits / 8);
    }
}

static void
run(const char *name, void (*kernel)(Data *), Type a, Type b, Type sums, Data *device, bool prints_all)
{
    static Data blocks[N_KINDS * BLOCKS];

    for (int i = 0; i < N_KINDS * BLOCKS; i++) {
        Data &data = blocks[i];

        fill(data.sums, sizeof data.sums, sums, i / BLOCKS, true);
        fill(data.a, sizeof data.a, a, i / BLOCKS);
        fill(data.b, sizeof data.b, b, i / BLOCKS);
        fill(data.a_tile, sizeof data.a_tile, a, i / BLOCKS);
        fill(data.b_tile, sizeof data.b_tile, b, i / BLOCKS);
    }
    cudaMemcpy(device, blocks, sizeof blocks, cudaMemcpyHostToDevice);
    kernel<<<N_KINDS * BLOCKS, THREADS>>>(device);
    cudaMemcpy(blocks, device, sizeof blocks, cudaMemcpyDeviceToHost);
    printf("%s", name);
    for (int kind = 0; kind < N_KINDS; kind++) {
        uint32_t checksum = 0;

        for (int i = 0; i < BLOCKS * THREADS * SUM_WORDS; i++) {
            uint32_t word =
                blocks[kind * BLOCKS + i / SUM_WORDS / THREADS].sums[i / SUM_WORDS % THREADS][i % SUM_WORDS];

            checksum = (checksum << 5 | checksum >> 27) * 16777619 + word;
            if (prints_all)
                printf(" %x", word);
        }
        if (!prints_all)
            printf(" %08x", checksum);
    }
    printf("\n");
}

int
main(int argc, char **)
{
    Data *device;

    cudaMalloc(&device, N_KINDS * BLOCKS * sizeof *device);
#define RUN(name, a, b, sums, layout, ptx) run(#name, name, a, b, sums, device, argc > 1);
    FORMS(RUN)
    return cudaDeviceSynchronize();
}
