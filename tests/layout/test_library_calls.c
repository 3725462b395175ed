/* wmma, cuda::memcpy_async, and the statements for wgmma and TMA. */
#include "outcome.h"
#include "support/toolkit.h"

#include <string.h>

/* The requests of a text trace, as "MNEMONIC addresses" to how often each is made. */
static GHashTable *
requests_in(const Run *trace)
{
    GHashTable *counts = request_counts_new();
    g_auto(GStrv) lines = g_strsplit(trace->out, "\n", -1);
    g_autoptr(GRegex) extras = g_regex_new("\\.U(?=[. ])| \\w+=\\S+", 0, 0, NULL);

    assert_status(trace, 0);
    for (char **line = lines; *line != NULL; line++) {
        if (!g_ascii_isupper(**line))
            continue;
        const char *repeats = strstr(*line, " n=");
        char *key = g_regex_replace_literal(extras, *line, -1, 0, "", 0, NULL);
        const uint64_t *before = g_hash_table_lookup(counts, key);
        uint64_t count =
            (before != NULL ? *before : 0) + (repeats != NULL ? g_ascii_strtoull(repeats + 3, NULL, 10) : 1);

        g_hash_table_replace(counts, key, g_memdup2(&count, sizeof count));
    }
    return counts;
}

static void
test_wmma_makes_the_requests_of_compiled_code(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *arch;
        unsigned least_requests;
    } cases[] = { { "sm_75", 250 }, { "sm_80", 350 } };

    skip_without_toolkit();

    g_autofree char *text = read_file("tests/layout/wmma.layout", NULL);
    const char *as_cuda = scratch_file("wmma.cu", text);

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Run) compiled =
            banksim("trace", as_cuda, "--arch", cases[i].arch, "--block", "32", "--args", "_", "-o", "-");
        g_autoptr(Run) layout =
            banksim("trace", "tests/layout/wmma.layout", "--arch", cases[i].arch, "-o", "-");
        g_autoptr(GHashTable) expected = requests_in(compiled);
        g_autoptr(GHashTable) got = requests_in(layout);

        assert_null(strstr(layout->out, " pc="));
        assert_true(g_hash_table_size(expected) >= cases[i].least_requests);
        assert_same_requests(got, expected, cases[i].arch);
    }
}

#define FRAGMENTS                                                                                            \
    "__shared__ half a[32][32], p[16][32] layout(\"skew(32, 8)\"), x[16][64] layout(\"tma128\");"            \
    "using namespace nvcuda::wmma; fragment<matrix_a, 16, 16, 16, half, row_major> f, more[2];\n"

static void
test_wmma(G_GNUC_UNUSED void **state)
{
    static const Counted cases[] = {
        { "load_matrix_sync(f, &a[0][0], 32);", 1, 16 },
        { "load_matrix_sync(f, p[0], 32);", 1, 4 },
        { "block(64); for (int i = 0; i < 2; i++) wmma::load_matrix_sync(more[i], &a[16 * warp][16 * i], "
          "32);",
          4, 64 },
        { "template <class F> void get(F &to, const half *from) { load_matrix_sync(to, from, 24); } get(f, "
          "a[0]);",
          1, 4 },
        { "half *g; load_matrix_sync(f, g + blockIdx.x, K); load_matrix_sync(other, g, K); load(a[0][0]);", 1,
          1 },
        { "using Order = col_major; fragment<matrix_b, 16, 16, 16, half, Order> b; load_matrix_sync(b, a[0], "
          "32);",
          1, 16 },
        { "fragment<matrix_a, M, N, K, half, row_major> unused; fill_fragment(f, 0); mma_sync(c, f, f, c); "
          "a[0][0] = 0;",
          1, 1 },
    };
    static const Refusal refusals[] = {
        { "load_matrix_sync(f, &x[0][0], 64);", "pad its rows instead" },
        { "load_matrix_sync(f, &a[lane][0], 32);", "thread 1: all 32 lanes" },
        { "if (lane < 16) load_matrix_sync(f, a[0], 32);", "thread 16: all 32 lanes" },
        { "load_matrix_sync(f, &a[24][0], 32);", "out of bounds" },
        { "load_matrix_sync(f, a[0], 36);", "misaligned" },
        { "load_matrix_sync(f, a[0], ld);", "unknown name 'ld'" },
        { "load_matrix_sync(other, a[0], 32);", "declare its fragment" },
        { "fragment<accumulator, 16, 16, 16, half> c; store_matrix_sync(a[0], c, 32);",
          "takes wmma::mem_row_major" },
        { "fragment<matrix_a, 16, 8, 16, half, row_major> c; load_matrix_sync(c, a[0], 32);",
          "no such fragment" },
    };
    g_autoptr(Outcome) outcome =
        run_valid_layout(FRAGMENTS "load_matrix_sync(f, p[0], 32); load(a[0][0]);", NULL);

    assert_counts(FRAGMENTS, cases, G_N_ELEMENTS(cases));
    assert_refusals(FRAGMENTS, refusals, G_N_ELEMENTS(refusals));
    assert_int_equal(((const Array *) outcome->arrays->pdata[0])->wmma_element_sizes, 0);
    assert_int_not_equal(((const Array *) outcome->arrays->pdata[1])->wmma_element_sizes, 0);
}

#define COPIES                                                                                               \
    "__shared__ float4 v[256]; __shared__ float s[1024]; __shared__ half h[256]; float4 *gv; float *g; "     \
    "half *gh;\n"

/* nvcc 13.0 makes these instructions of the same lines, but merges the two stores of halves. */
static void
test_memcpy_async(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *text, *ops;
        uint64_t requests, wavefronts;
    } cases[] = {
        { "cuda::memcpy_async(&v[lane], &gv[lane], cuda::aligned_size_t<16>(16), pipe);",
          "LDGSTS.E.BYPASS.128 ", 1, 4 },
        { "cuda::memcpy_async(&v[lane], &gv[lane], sizeof(float4), pipe);", "LDGSTS.E.BYPASS.128 ", 1, 4 },
        { "cuda::memcpy_async(s + lane, g + lane, 4, pipe);", "LDGSTS.E ", 1, 1 },
        { "size_t n = 8; auto size = cuda::aligned_size_t<alignof(float2)>(n); cuda::memcpy_async(s + 2 * "
          "lane, g + 2 * lane, size, pipe);",
          "LDGSTS.E.64 ", 1, 2 },
        { "cuda::memcpy_async(h + 2 * lane, gh + 2 * lane, 4, pipe);", "STS.U16 ", 2, 2 },
        { "cuda::memcpy_async(gv + lane, v + lane, 16, pipe);", "LDS.128 ", 1, 4 },
        { "block(64); auto all = cg::this_thread_block(); cuda::memcpy_async(all, s, g, 160 * sizeof(float), "
          "pipe);",
          "LDGSTS.E ", 5, 5 },
        { "block(64); cg::thread_block_tile<32> w = cg::tiled_partition<32>(all); cuda::memcpy_async(w, v + "
          "64 * warp, gv, 1024, pipe);",
          "LDGSTS.E.BYPASS.128 ", 4, 16 },
    };
    static const Refusal refusals[] = {
        { "cuda::memcpy_async(unknown, s, g, 128, pipe);", "this_thread_block()" },
        { "float *from = s; cuda::memcpy_async(g, from, 4, pipe);", "cannot read shared memory" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strconcat(COPIES, cases[i].text, NULL);
        g_autoptr(Outcome) outcome = run_valid_layout(text, NULL);

        assert_string_equal(outcome->ops->str, cases[i].ops);
        assert_counts(COPIES, &(Counted){ cases[i].text, cases[i].requests, cases[i].wavefronts }, 1);
    }
    assert_refusals(COPIES, refusals, G_N_ELEMENTS(refusals));
}

/* The offsets are those of the canonical layouts in CUTLASS's mma_traits_sm90_gmma.hpp. */
static void
test_tiles_get_their_descriptors(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        { "__shared__ half b[128][64] layout(\"tma128\"); wgmma<128>(&b[0][16]);",
          "HGMMA.64x128x16.F32 b.address=32 b.swizzle=128B b.stride=1024" },
        { "__shared__ half b[64][64] layout(boxes(2 * 32)); wgmma<32>(b[0], &b[32][48]);",
          "HGMMA.64x32x16.F32 a.address=0 a.swizzle=64B a.stride=512 b.address=6176 b.swizzle=64B "
          "b.stride=512" },
        { "__shared__ float b[16][8] layout(\"boxes(16)\"); wgmma<16>(b);",
          "HGMMA.64x16x8.F32.TF32 b.address=0 b.swizzle=none b.leading=256 b.stride=128" },
        { "__shared__ char pad[8]; __shared__ bf16 b[16][64] layout(\"Sw<3,3,3>\"); wgmma<16>(b);",
          "HGMMA.64x16x16.F32.BF16 b.address=1024 b.swizzle=128B b.stride=1024" },
        { "__shared__ half b[16][128] layout(\"boxes(128)\"); wgmma_trans_b<128>(b);",
          "HGMMA.64x128x16.F32 b.address=0 b.swizzle=128B b.leading=2048 b.stride=1024 b.transposed" },
        { "__shared__ half b[64][16] layout(\"tile_to_shape(GMMA::Layout_MN_SW128_Atom<half_t>{}, "
          "Shape<_64,_16>{})\"); wgmma<64>(b);",
          "HGMMA.64x64x16.F32 b.address=0 b.swizzle=128B b.stride=1024 b.transposed" },
        { "__shared__ uint8_t b[8][32] layout(\"tma32\"); wgmma<8>(b);",
          "IGMMA.64x8x32.U8.U8 b.address=0 b.swizzle=32B" },
        { "__shared__ half t[2][16][128] layout(\"boxes(64)\"); if (tid == 0) tma_load(t[1]);",
          "UTMALDG.2D address=4096 swizzle=64B bytes=4096 pitch=64" },
        { "__shared__ half t[16][72]; if (tid == 0) tma_store(t);",
          "UTMASTG.2D address=0 swizzle=none bytes=2304 pitch=144" },
        { "__shared__ half t[16][64] layout(\"skew(64, 8)\"); if (tid == 3) tma_load(t[tid]);",
          "UBLKCP.S.G address=432 swizzle=none bytes=128" },
        { "__shared__ half t[1024] layout(\"tma128\"); if (tid == 0) tma_store(t + 512, 1024);",
          "UTMASTG.2D address=1024 swizzle=128B bytes=1024 pitch=128" },
    };
    g_autoptr(GRegex) place = g_regex_new(" at=\\S+", 0, 0, NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Run) run = banksim("trace", "-e", cases[i][0], "--block", "128", "-o", "-");
        g_autofree char *trace = g_regex_replace_literal(place, run->out, -1, 0, "", 0, NULL);

        assert_status(run, 0);
        assert_contains(trace, cases[i][1]);
    }
}

static void
test_a_gemm_tile_is_counted_whole(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim(
        "predict", "--json", "-e",
        "block(256); grid(4); __shared__ half a[2][128][64] layout(\"tma128\"), b[2][96][64] "
        "layout(\"tma128\");"
        "for (int step = 0; step < 1000; step++) {"
        "    if (tid == 0) tma_load(a[step % 2]), tma_load(b[step % 2]);"
        "    for (int k = 0; k < 64; k += 16) wgmma<96>(&a[step % 2][warp / 4 * 64][k], &b[step % 2][0][k]);"
        "}");

    assert_status(run, 0);
    g_autoptr(JsonNode) report = parse_json(run->out);

    assert_int_equal(json_int_at(report, "total.requests"), 4 * 2 * 1000 * 4);
    assert_int_equal(json_int_at(report, "total.wavefronts"), 4 * 2 * 1000 * 4 * (16 + 96 / 4));
    assert_int_equal(json_int_at(report, "total.conflicts"), 0);
}

static void
test_what_the_hardware_cannot_do_is_refused(G_GNUC_UNUSED void **state)
{
    static const Refusal cases[] = {
        { "__shared__ half t[64][64]; wgmma<64>(t);", "layout(\"boxes(128)\") suits its rows of 128 B" },
        { "__shared__ half t[64][128] layout(\"tma128\"); wgmma<64>(t);", "descriptors cannot describe" },
        { "__shared__ half t[64][64] layout(\"Sw<2,3,4>\"); wgmma<64>(t);", "descriptors cannot describe" },
        { "wgmma<64>(&b[0][4]);", "descriptors cannot describe" },
        { "__shared__ float t[8][64] layout(\"boxes(128)\"); wgmma_trans_b<64>(t);", "only 16-bit operands" },
        { "wgmma<64>(&b[0][56]);", "past the end of the rows" },
        { "wgmma<128>(b);", "out of bounds" },
        { "wgmma<12>(b);", "multiple of 8" },
        { "wgmma(b, b);", "write wgmma<N>" },
        { "half *g; wgmma<64>(b, g);", "not in shared memory" },
        { "half *g; wgmma<64>(g, b);", "does not point into shared memory" },
        { "__shared__ double t[8][4]; wgmma<8>(t);", "operands are both half" },
        { "__shared__ half t[1024]; wgmma<8>(t);", "two dimensions" },
        { "if (warp == 1) wgmma<64>(b);", "all 128 threads" },
        { "if (tid == 0) wgmma<64>(b);", "all 32 lanes" },
        { "wgmma<16>(b[16 * warp]);", "the same tiles" },
        { "tma_load(b);", "if (tid == 0)" },
        { "if (tid == 0) tma_load(&b[0][0]);", "a pointer and a number of bytes" },
        { "__shared__ float t[32][33]; if (tid == 0) tma_load(t);", "rows of 132 B are no multiple of 16 B" },
        { "__shared__ half t[16][64] layout(\"skew(64, 8)\"); if (tid == 0) tma_load(t);",
          "TMA cannot describe" },
        { "__shared__ half t[16][64] layout(\"Sw<2,3,4>\"); if (tid == 0) tma_store(t);",
          "TMA cannot describe" },
        { "__shared__ half t[16][32] layout(\"tma128\"); if (tid == 0) tma_store(t);", "boxes(64)" },
    };

    assert_refusals("block(128); __shared__ half b[64][64] layout(\"tma128\");\n", cases,
                    G_N_ELEMENTS(cases));
    g_autoptr(Run) blackwell =
        banksim("predict", "--arch", "sm_100", "-e",
                "block(128); __shared__ half b[8][16] layout(\"tma32\"); wgmma<8>(b);");

    assert_contains(blackwell->err, "sm_100 has no wgmma");
}

/* All of these opened before the names meant anything. */
static void
test_the_names_are_not_reserved(G_GNUC_UNUSED void **state)
{
    static const Counted cases[] = {
        { "int wgmma = 2, tma_load = 1, boxes = 1, fragment = 1; load(s[wgmma * tma_load * boxes * (fragment "
          "< 2) * tid]);",
          1, 2 },
        { "void tma_load(float *p) { p[2 * tid] = 0; } template <int N> void wgmma(float *p) { load(p[N * "
          "tid]); } tma_load(s); wgmma<4>(s);",
          2, 6 },
        { "float *g; int own[2] = { 1 }; wgmma(acc, a, b); wgmma(g, g); tma_load(g, 16); tma_store(own); "
          "tma_load(g); s[0] = 0;",
          1, 1 },
        { "wgmma<64>(s[2 * tid], s[0]); tma_store(s[tid]);", 3, 4 },
        { "wgmma w; tma_load *t = 0; __shared__ float tma_store[32]; tma_store[tid] = 0;", 1, 1 },
        { "float *g; cuda::memcpy_async(g, g + 4, n, pipe); cuda::memcpy_async(group, g, g, n, pipe); s[0] = "
          "0;",
          1, 1 },
    };
    g_autoptr(Outcome) outcome = run_valid_layout("__shared__ half b[8][16]; wgmma<8>(b[0][0]);", NULL);

    assert_counts("__shared__ float s[1024];\n", cases, G_N_ELEMENTS(cases));
    assert_contains(outcome->notes->str, "write & before it");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_wmma_makes_the_requests_of_compiled_code),
        cmocka_unit_test(test_wmma),
        cmocka_unit_test(test_memcpy_async),
        cmocka_unit_test(test_tiles_get_their_descriptors),
        cmocka_unit_test(test_a_gemm_tile_is_counted_whole),
        cmocka_unit_test(test_what_the_hardware_cannot_do_is_refused),
        cmocka_unit_test(test_the_names_are_not_reserved),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
