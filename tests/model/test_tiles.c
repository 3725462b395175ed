#include "model/descriptors.h"
#include "source/source.h"
#include "support/random_requests.h"
#include "support/support.h"

#include <string.h>

#define ONE_LANE " 64 - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - -"

static Profile *
profile_trace(const char *text, GError **error)
{
    g_autoptr(Source) source = source_open(&(SourceOptions){ .path = scratch_file("t.trace", text) }, error);

    return source_profile(source, &(ProfileOptions){ .max_distinct = 100 }, error);
}

static void
test_prices(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *trace;
        unsigned requests, wavefronts, tensor_cycles, bulk_bytes;
        bool incomplete;
    } cases[] = {
        { "HGMMA.64x256x16.F32 a.address=0", 1, 80, 128 },
        { "hgmma.64X256X16.f32.bf16 n=3", 3, 3 * 64, 3 * 128 },
        { "HGMMA.64x8x8.F32.TF32 a.address=-", 1, 18, 4 },
        { "QGMMA.64x24x32.F16.E4M3.E5M2 b.address=16 b.swizzle=none", 1, 6, 12 },
        { "HGMMA.SP.64x128x32.F32 a.address=0", 1, 16 + 64, 64 },
        { "BGMMA.64x64x256.AND.POPC", 1, 16, 32 },
        { "UTMALDG.2D bytes=8192 n=2", .bulk_bytes = 16384 },
        { "UBLKCP.S.G.MULTICAST bytes=256 multicast=4", .bulk_bytes = 1024 },
        { "UBLKRED.G.S.ADD.F32.RN bytes=48", .bulk_bytes = 48 },
        { "UTMASTG.2D" },
        { "SYNCS.ARRIVE.TRANS64.A1T0" ONE_LANE },
        { "LD.E.REMOTE" ONE_LANE },
        { "arch sm_100\nUMEMSETS.64 address=8 bytes=264", 1, 3 },
        { "arch sm_100\nUMEMSETS.64 address=8", .incomplete = true },
        { "arch sm_100\nUTCHMMA idesc=0x08400010 a.address=0 b.address=0", 1, 32 + 64, 128 },
        { "arch sm_100\nUTCHMMA idesc=0x08400010 b.address=0", 1, 64, 128 },
        { "arch sm_100\nUTCQMMA idesc=0x08200014 a.address=0 b.address=0", 1, 32 + 64, 64 },
        { "arch sm_100\nUTCOMMA.2CTA idesc=0x10400480 a.address=0 b.address=0", 1, 64 + 64, 256 },
        { "arch sm_100\nUTCHMMA a.address=0 b.address=0", .incomplete = true },
        { "arch sm_100\nUTCCP.T.S", 1, 32 },
        { "arch sm_100\nUTCCP.T.S.2CTA.4x32dp128bit", 1, 2 * 4 },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Profile) profile = profile_trace(cases[i].trace, &error);

        if (profile == NULL)
            fail_msg("%s: %s", cases[i].trace, error->message);
        else if (profile->total.requests != cases[i].requests ||
                 profile->total.wavefronts != cases[i].wavefronts || profile->total.conflicts != 0 ||
                 profile->total.tensor_cycles != cases[i].tensor_cycles ||
                 profile->total.bulk_bytes != cases[i].bulk_bytes || profile->complete == cases[i].incomplete)
            fail_msg("%s: %u wavefronts, %u tensor cycles, %u bulk bytes", cases[i].trace,
                     (unsigned) profile->total.wavefronts, (unsigned) profile->total.tensor_cycles,
                     (unsigned) profile->total.bulk_bytes);
    }
}

static void
test_refusals(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *trace, *message;
    } cases[] = {
        { "HGMMA.64x12x16.F32", "needs a shape 64xNx16" },
        { "IGMMA.64x40x32.S8.S8", "and of 16 from 32 on" },
        { "HGMMA.SP.64x8x16.F32", "needs a shape 64xNx32" },
        { "HGMMA.64x8x16.F32" ONE_LANE, "not lanes such as '64'" },
        { "HGMMA.64x8x16.F32 a.adress=0", "a tile has no 'adress'" },
        { "HGMMA.64x8x16.F32 swizzle=128B", "write a.swizzle or b.swizzle" },
        { "HGMMA.64x8x16.F32 b.address=8", "misaligned" },
        { "HGMMA.64x8x16.F32 b.swizzle=96B", "'96B' is not a swizzle mode" },
        { "UTMALDG.2D address=262128 bytes=32", "outside shared memory" },
        { "UTMALDG.2D row=128 pitch=64", "overlap" },
        { "UTMALDG.2D multicast=17", "at most 16 blocks" },
        { "arch sm_80\nUTMALDG.2D", "needs sm_90" },
        { "arch sm_100\nUTCHMMA idesc=16", "holds no shape" },
        { "LDS.REMOTE" ONE_LANE, "no modifier '.REMOTE'" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Profile) profile = profile_trace(cases[i].trace, &error);

        assert_contains(profile == NULL ? error->message : cases[i].trace, cases[i].message);
    }
}

static void
test_a_profile_keeps_distinct_tiles(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = profile_trace("UTMALDG.2D address=0 bytes=1024 swizzle=64B pitch=64 n=2\n"
                                               "UTMALDG.2D address=1024 bytes=1024\n"
                                               "UTMALDG.2D address=0 bytes=1024 swizzle=64B row=64\n",
                                               NULL);
    const SiteProfile *site = ((KernelProfile *) profile->kernels->pdata[0])->sites->pdata[0];
    const TileRequest *first = site->tiles->pdata[0];

    assert_int_equal(site->tiles->len, 2);
    assert_int_equal(first->count, 3);
    assert_int_equal(first->operands.a.swizzle, SWIZZLE_64B);
}

static void
test_matrix_descriptors(G_GNUC_UNUSED void **state)
{
    const uint64_t hopper = UINT64_C(0x4006004000010080), blackwell = UINT64_C(0x2000404000010080);
    Op wgmma = op_named("HGMMA.64x64x16.F32"), tcgen05 = op_named("UTCHMMA");
    TileOperand operand = matrix_descriptor_decode(&wgmma, hopper, UINT64_MAX);

    assert_true(operand.has_address && operand.address == 2048 && operand.swizzle == SWIZZLE_128B);
    assert_true(operand.leading_bytes == 16 && operand.stride_bytes == 1024 && operand.base_offset == 3);
    assert_int_equal(matrix_descriptor_encode(&wgmma, &operand), hopper);

    operand = matrix_descriptor_decode(&tcgen05, blackwell, UINT64_MAX);
    assert_int_equal(operand.swizzle, SWIZZLE_128B_ATOM_32B);
    assert_int_equal(matrix_descriptor_encode(&tcgen05, &operand), blackwell);

    operand = matrix_descriptor_decode(&wgmma, hopper, ~UINT64_C(0xff));
    assert_true(!operand.has_address && operand.swizzle == SWIZZLE_128B);
    operand = matrix_descriptor_decode(&wgmma, hopper, UINT32_MAX);
    assert_true(operand.has_address && operand.swizzle == SWIZZLE_UNKNOWN);
}

/* B of a 64x64x16 wgmma has 128 chunks: 64 rows of two, or 16 rows of eight when it is transposed. */
static void
test_where_chunks_lie(G_GNUC_UNUSED void **state)
{
    static const struct {
        Swizzle swizzle;
        bool transposed;
        unsigned leading_bytes, stride_bytes, chunk, address, end;
    } cases[] = {
        { SWIZZLE_128B, false, 16, 1024, 2 * 11 + 1, 1024 + 3 * 128 + (1 ^ 3) * 16, 8192 },
        { SWIZZLE_64B, false, 16, 512, 2 * 7, 7 * 64 + 3 * 16, 4096 },
        { SWIZZLE_32B, false, 16, 256, 2 * 4, 4 * 32 + 16, 2048 },
        { SWIZZLE_NONE, false, 128, 256, 2 * 9 + 1, 256 + 128 + 16, 2048 },
        { SWIZZLE_128B, true, 0, 1024, 8 * 9 + 6, 1024 + 128 + (6 ^ 1) * 16, 2048 },
        { SWIZZLE_64B, true, 1024, 512, 8 * 1 + 5, 1024 + 64 + 16, 2048 },
        { SWIZZLE_NONE, true, 1024, 128, 8 * 9 + 2, 1024 + 2 * 128 + 16, 2048 },
        { SWIZZLE_UNKNOWN, false, 0, 0, 5, 80, 2048 },
    };
    Op op = op_named("HGMMA.64x64x16.F32");

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        TileOperands operands = { .b = { .swizzle = cases[i].swizzle,
                                         .transposed = cases[i].transposed,
                                         .leading_bytes = cases[i].leading_bytes,
                                         .stride_bytes = cases[i].stride_bytes } };

        assert_true(tile_operands_complete(&op, &operands, NULL));
        if (tile_chunk_address(&operands.b, cases[i].chunk) != cases[i].address ||
            tile_end_address(&operands.b) != cases[i].end)
            fail_msg("case %zu: at %u, ends at %u", i, tile_chunk_address(&operands.b, cases[i].chunk),
                     tile_end_address(&operands.b));
    }
    assert_int_equal(swizzle_address(SWIZZLE_128B_ATOM_32B, 7 * 128 + 16), 7 * 128 + 96 + 16);
}

static void
test_chunks_lie_where_an_h100_found_them(G_GNUC_UNUSED void **state)
{
    g_autofree char *text = read_file("traces/h100-wgmma-chunks.txt", NULL);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", 0);
    Op op = op_named("HGMMA.64x64x16.F32");
    unsigned n_descriptors = 0;

    for (char **line = lines; *line != NULL; line++) {
        if (**line == '#')
            continue;

        char *next;
        TileOperands operands = { .b = matrix_descriptor_decode(&op, g_ascii_strtoull(*line, &next, 16),
                                                                UINT64_MAX) };

        operands.b.transposed = g_ascii_strtoull(next, &next, 10);
        assert_true(tile_operands_complete(&op, &operands, NULL));
        for (unsigned i = 0; i < operands.b.bytes / CHUNK_BYTES; i++) {
            uint32_t address = CHUNK_BYTES * g_ascii_strtoull(next, &next, 10);

            if (tile_chunk_address(&operands.b, i) != address || address >= tile_end_address(&operands.b))
                fail_msg("%.18s: chunk %u is at %u", *line, i, address);
        }
        n_descriptors++;
    }
    assert_int_equal(n_descriptors, 64);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_prices),
        cmocka_unit_test(test_refusals),
        cmocka_unit_test(test_a_profile_keeps_distinct_tiles),
        cmocka_unit_test(test_matrix_descriptors),
        cmocka_unit_test(test_where_chunks_lie),
        cmocka_unit_test(test_chunks_lie_where_an_h100_found_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
