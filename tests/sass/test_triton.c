/* Entries of Triton's cache as sources. triton/kernels.py wrote those that are read here. */
#include "harness.h"

#include <glib/gstdio.h>
#include <inttypes.h>

#define ENTRIES "tests/sass/triton/"
#define TRANSPOSE "tests/sass/triton/transpose-3.6.0"
#define WITH_TMA "tests/sass/triton/tma-3.6.0"
#define TRANSPOSE_ARGS "_,_,64,1.5"

enum {
    /* A tile of 32 x 32 floats is stored once and loaded once, 128 B at a time. */
    TILE_BYTES = 32 * 32 * 4,
    TRANSPOSE_WAVEFRONTS = 2 * TILE_BYTES / BANK_ROW_BYTES,
};

#define predict(...) banksim("predict", __VA_ARGS__, "--json")

/* A copy of the entry whose files start with `stem`, with `from` replaced in the file of this suffix. A NULL
 * `from` leaves that file out. */
static const char *
altered_entry(const char *stem, const char *name, const char *suffix, const char *from, const char *to)
{
    static const char *const suffixes[] = { "cubin", "json", "ttgir" };

    assert_int_equal(g_mkdir(scratch_path(name), 0700), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *original = g_strconcat(stem, ".", suffixes[i], NULL);
        g_autofree char *copy = g_strconcat(name, "/kernel.", suffixes[i], NULL);
        size_t size;
        g_autofree char *bytes = read_file(original, &size);
        g_autoptr(GString) text = g_string_new_len(bytes, (gssize) size);
        bool is_altered = g_str_equal(suffix, suffixes[i]);

        if (is_altered && from != NULL)
            assert_true(g_string_replace(text, from, to, 0) > 0);
        if (!is_altered || from != NULL)
            scratch_bytes(copy, text->str, text->len);
    }
    return scratch_path(name);
}

static void
test_hidden_arguments_may_be_left_out(G_GNUC_UNUSED void **state)
{
    const char *cubin = TRANSPOSE "/transpose.cubin";

    assert_exact(predict(TRANSPOSE, "--grid", "2", "--args", TRANSPOSE_ARGS), 2 * TRANSPOSE_WAVEFRONTS);
    assert_exact(predict(cubin, "--args", TRANSPOSE_ARGS), TRANSPOSE_WAVEFRONTS);
    assert_exact(predict(TRANSPOSE, "--args", "_,_,64,1.5,_,_"), TRANSPOSE_WAVEFRONTS);
    assert_exact(predict(cubin, "--block", "128", "--smem", "4096", "--args", "_,_,64,0x3e00,_,_"),
                 TRANSPOSE_WAVEFRONTS);
}

static void
test_arguments_have_their_types(G_GNUC_UNUSED void **state)
{
    assert_exact(predict(TRANSPOSE, "--args", "_,_,64,2"), 0);
    assert_exact(predict(TRANSPOSE, "--args", "random(4096,0..1),offset(32,_),64,0x3e00"),
                 TRANSPOSE_WAVEFRONTS);
    assert_says(banksim("predict", TRANSPOSE, "--args", "_,_,64,?"), 0, "(limit)");
}

static void
test_a_program_of_the_grid_is_a_cluster(G_GNUC_UNUSED void **state)
{
    const char *entry = ENTRIES "cluster-3.6.0";
    g_autoptr(JsonNode) programs = report_of(predict(entry, "--grid", "3", "--args", TRANSPOSE_ARGS));
    g_autoptr(JsonNode) blocks =
        report_of(predict(entry, "--grid", "6", "--cluster", "2", "--args", "_,_,64,1.5,_,_"));

    assert_int_equal(json_int_at(programs, "kernels.0.grid.0"), 6);
    assert_true(json_node_equal(programs, blocks));
}

static void
test_descriptors(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *entry, *arguments;
        int64_t n_tiles;
    } cases[] = {
        { "tma-3.6.0", "descriptor(96x32),_", 3 },
        { "tma-3.9.0", "descriptor(shape=160x32 strides=64x1 padding=nan round=tf32 data=offset(16,_)),_,_,_",
          5 },
        { "tma-3.6.0", "tensormap(type=f32 size=32x96 box=32x32 swizzle=128B),_", 3 },
        { "tma-3.6.0", "tensormap(type=f32 size=32x96 box=32x32 swizzle=128B),64,32,32,1,_", 2 },
        { "no-tma-3.6.0", "descriptor(96x32),_", 3 },
        { "no-tma-3.6.0", "_,96,32,32,1,0,96,32,32,1,_", 3 },
        { "no-tma-3.9.0", "descriptor(64x32 padding=nan),_", 2 },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat(ENTRIES, cases[i].entry, NULL);
        g_autoptr(JsonNode) report = report_of(predict(path, "--args", cases[i].arguments));
        g_autoptr(JsonNode) one_tile = report_of(predict(path, "--args", "descriptor(32x32),_"));
        int64_t each = json_int_at(one_tile, "total.wavefronts");
        int64_t all = json_int_at(report, "total.wavefronts"), bulk = json_int_at(report, "total.bulk_bytes");

        if (!json_node_get_boolean(json_at(report, "complete")) || each == 0 ||
            all != cases[i].n_tiles * each ||
            bulk != (g_str_has_prefix(cases[i].entry, "tma") ? cases[i].n_tiles * TILE_BYTES : 0))
            fail_msg("%s with %s: %" PRId64 " wavefronts, and %" PRId64 " bytes by TMA", cases[i].entry,
                     cases[i].arguments, all, bulk);
    }

    const char *im2col = altered_entry("tests/sass/triton/tma-3.9.0/square_tiles", "im2col", "json",
                                       "im2col\": false", "im2col\": true");

    assert_says(predict(im2col, "--args", "descriptor(96x32),_"), 0,
                "the tensor map of argument 1 (tiles) is left unknown");
    assert_says(predict(WITH_TMA, "--args", "_,_"), 0, "argument 1 (tiles); supply its value");
}

static void
test_bad_arguments(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *entry, *arguments, *message;
    } cases[] = {
        { TRANSPOSE, "_,_,64", "   3  n: i32, a multiple of 16\n   4  limit: f16\n" },
        { TRANSPOSE, "_,_,100,1.5",
          "argument 3 (n) is '100': Triton compiled this entry for multiples of 16" },
        { TRANSPOSE, "offset(4,_),_,64,1.5", "for multiples of 16" },
        { TRANSPOSE, "offset(_),_,64,1.5", "write offset(BYTES,BUFFER)" },
        { TRANSPOSE, "_,_,0.5,1.5", "it takes a whole number" },
        { TRANSPOSE, "descriptor(8x8),_,64,1.5", "it is not a tensor descriptor" },
        { WITH_TMA, "_", "   1  tiles: a descriptor of 2 dimensions" },
        { WITH_TMA, "7,_", "it is a tensor descriptor" },
        { WITH_TMA, "descriptor(96),_", "its tensor has 2 dimensions" },
        { WITH_TMA, "descriptor(),_", "it needs its tensor's shape" },
        { WITH_TMA, "descriptor(96x32 strides=1x96),_", "the last stride must be 1" },
        { WITH_TMA, "descriptor(96x33),_", "stride" },
        { WITH_TMA, "descriptor(96x32 box=8x8),_", "'box=8x8' is none of" },
        { WITH_TMA, "tensormap(type=f32 size=32 box=32),_", "and the descriptor 2" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_says(predict(cases[i].entry, "--args", cases[i].arguments), 2, cases[i].message);
}

static void
test_bad_entries(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *name, *suffix, *from, *to, *message;
    } cases[] = {
        { "no-cubin", "cubin", NULL, NULL, "is a directory, but no entry of Triton's cache" },
        { "no-json", "json", NULL, NULL, "has no .json file beside it" },
        { "no-size", "json", "\"shared\"", "\"size\"", "\"shared\" is missing" },
        { "too-large", "json", "\"shared\": 4096", "\"shared\": 240000", "more than the h100 has" },
        { "one-pointer", "json", "profile_scratch_size", "other", "how Triton 3.6 to 3.9 pass them" },
        { "no-kernel", "ttgir", "tt.func public", "tt.func private", "kernel.ttgir: it declares no kernel" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *entry =
            altered_entry(TRANSPOSE "/transpose", cases[i].name, cases[i].suffix, cases[i].from, cases[i].to);

        assert_says(predict(entry, "--gpu", "h100", "--args", TRANSPOSE_ARGS), 2, cases[i].message);
    }
    /* A launch that is typed in full needs nothing of the other files. */
    assert_exact(
        predict(scratch_path("no-size/kernel.cubin"), "--smem", "4096", "--args", "_,_,64,0x3e00,_,_"),
        TRANSPOSE_WAVEFRONTS);
}

static void
test_fix_points_from_a_plain_cubin_to_its_entry(G_GNUC_UNUSED void **state)
{
    const char *cubin = TRANSPOSE "/transpose.cubin";

    assert_says(banksim("fix", cubin, "--smem", "4096", "--args", "_,_,64,0x3e00,_,_", "--json"), 0,
                "Give the cubin's folder");
}

/* As TRITON_STORE_BINARY_ONLY=1 leaves it. */
static void
test_an_entry_without_ttgir(G_GNUC_UNUSED void **state)
{
    assert_exact(predict(altered_entry(TRANSPOSE "/transpose", "binary-only", "ttgir", NULL, NULL), "--args",
                         "_,_,64,0x3e00"),
                 TRANSPOSE_WAVEFRONTS);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_hidden_arguments_may_be_left_out),
        cmocka_unit_test(test_arguments_have_their_types),
        cmocka_unit_test(test_a_program_of_the_grid_is_a_cluster),
        cmocka_unit_test(test_descriptors),
        cmocka_unit_test(test_bad_arguments),
        cmocka_unit_test(test_bad_entries),
        cmocka_unit_test(test_fix_points_from_a_plain_cubin_to_its_entry),
        cmocka_unit_test(test_an_entry_without_ttgir),
    };

    use_scratch_cache();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
