/* `banksim fix`, as a user runs it. */
#include "fixture.h"
#include "support/toolkit.h"

#include <glib/gstdio.h>

static const char corpus[] = "traces/h100-kernels.trace";

/* A float tile that is read by columns, and a half tile with 128 B rows for ldmatrix. */
static const char two_tiles[] =
    "__shared__ char buffer[8192];\n"
    "float *a = (float *) buffer; half *b = (half *) (buffer + 4096);\n"
    "for (int i = 0; i < 32; i++) { store(a[32 * i + lane]); load(a[32 * lane + i]); }\n"
    "for (int i = 0; i < 8; i++) ldmatrix_x4(b[64 * lane + 8 * i]);\n";

static unsigned
length_at(JsonNode *json, const char *path)
{
    return json_array_get_length(json_node_get_array(json_at(json, path)));
}

static void
test_prints_code_and_floors(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim("fix", "traces/fixes/sgemm.layout", "--gpu", "h100");
    g_autoptr(Run) hidden =
        banksim("fix", "-e", "__shared__ double s[64]; if (lane < 16) store(s[2 * lane]);");
    g_autoptr(Run) clean = banksim("fix", "-e", "__shared__ float s[32]; load(s[lane]);");

    assert_status(run, 0);
    assert_contains(run->out, "before  306,184,192 wavefronts, 201,326,592 conflicts");
    assert_contains(run->out, "after   104,857,600 wavefronts, 0 conflicts");
    assert_contains(run->out, "#define b_at(row, col)");
    assert_contains(run->out, "2,392,064 cycles");
    assert_contains(run->out, "819,200 cycles");
    assert_contains(hidden->out, "These conflicts cost no cycle");
    assert_status(clean, 0);
    assert_contains(clean->out, "no conflict to fix");
}

static void
test_output_stands_alone(G_GNUC_UNUSED void **state)
{
    const char *layout =
        scratch_file("gather.layout", "#define N 8 // rows\n__shared__ float t[N][WIDE];\n"
                                      "int order[] = file(\"order.txt\");\n"
                                      "for (int i = 0; i < N / 8; i++) load(t[lane % N][order[i]]);\n");
    g_autofree char *output = g_build_filename(scratch_path("elsewhere"), "fixed.layout", NULL);

    scratch_file("order.txt", "3 1 2 0\n");
    assert_int_equal(g_mkdir(scratch_path("elsewhere"), 0700), 0);

    g_autoptr(JsonNode) report =
        json_of(banksim("fix", layout, "-D", "N=32", "-D", "WIDE=64", "--json", "-o", output));

    assert_int_equal(json_int_at(report, "before.conflicts"), 4 * 31);
    assert_int_equal(json_int_at(report, "after.conflicts"), 0);
    assert_replays_as_shown(report, output);
}

static void
test_output_keeps_other_kinds_of_define(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) constant =
        banksim("fix", "-D", "N=32", "-o", "-", "-e",
                "constexpr int M = 1, N = 8; __shared__ float t[N][32]; load(t[lane % N][M]);");
    g_autoptr(Run) variable = banksim("fix", "-D", "n=32", "-o", "-", "-e",
                                      "int n = 8; __shared__ float t[32][32]; load(t[lane % n][0]);");

    assert_true(
        g_str_has_prefix(constant->out, "constexpr int M = 1, N = 32; __shared__ float t[N][32] layout("));
    assert_true(g_str_has_prefix(variable->out, "// Run this with -D n=32, as it was fixed.\nint n = 8;"));
}

static void
test_fixes_a_trace_with_no_arrays(G_GNUC_UNUSED void **state)
{
    const char *output = scratch_path("fixed.bst");
    g_autoptr(JsonNode) all = json_of(banksim("fix", corpus, "--json", "-o", output));
    g_autoptr(JsonNode) two = json_of(banksim("fix", corpus, "--json", "--kernel", "sgemm2DBlocktiling"));
    g_autoptr(Run) refused = banksim("fix", corpus, "-o", scratch_path("no.layout"));
    g_autoptr(Run) not_cuda = banksim("fix", corpus, "-o", scratch_path("no.cu"));

    assert_true(json_int_at(all, "after.conflicts") < json_int_at(all, "before.conflicts") / 1000);
    assert_replays_as_shown(all, output);
    assert_string_equal(json_text_at(two, "kernels.0.arrays.0.name"), "shared[0x400..0x1400)");
    assert_string_equal(json_text_at(two, "kernels.0.arrays.1.name"), "shared[0x1400..0x2400)");
    assert_int_equal(json_int_at(two, "after.conflicts"), 0);
    assert_status(not_cuda, 2);
    assert_status(refused, 2);
    assert_contains(refused->err, "name a .trace or .bst");
}

static void
test_tiles_of_one_buffer(G_GNUC_UNUSED void **state)
{
    const char *output = scratch_path("tiles.layout");
    g_autoptr(JsonNode) both = json_of(banksim("fix", "-e", two_tiles, "--json", "-o", output));

    assert_int_equal(length_at(both, "kernels.0.arrays"), 2);
    assert_int_equal(json_int_at(both, "after.conflicts"), 0);
    assert_replays_as_shown(both, output);

    g_autoptr(JsonNode) by_site =
        json_of(banksim("fix", "-e", two_tiles, "--json", "--at", "4", "-o", output));

    assert_string_equal(json_text_at(by_site, "kernels.0.arrays.0.name"), "buffer[4096..8192)");
    assert_int_equal(json_int_at(by_site, "after.conflicts"), 32 * 31);
    assert_replays_as_shown(by_site, output);

    g_autoptr(JsonNode) declared =
        json_of(banksim("fix", "-e", two_tiles, "--json", "--array", "float a[32][32]@0", "-o", output));

    assert_string_equal(json_text_at(declared, "kernels.0.arrays.0.fixes.0.layout"), "Sw<5,0,5>");
    assert_int_equal(json_int_at(declared, "after.conflicts"), 8 * 28);
    assert_replays_as_shown(declared, output);
}

static char *
column_trace(const char *head)
{
    GString *text = g_string_new(head);

    g_string_append(text, "LDS");
    for (unsigned lane = 0; lane < 32; lane++)
        g_string_append_printf(text, " %u", 128 * lane);
    return g_string_free(text, FALSE);
}

static void
test_stages_of_several_tiles(G_GNUC_UNUSED void **state)
{
    const char *layout =
        "extern __shared__ float s[];\n"
        "for (int stage = 0; stage < 3; stage++) { float *a = s + stage * 1280, *b = a + 1024;\n"
        "    for (int i = 0; i < 32; i++) { store(a[32 * i + lane]); load(a[32 * lane + i]); }\n"
        "    for (int i = 0; i < 2; i++) { store<16>(b[128 * i + 4 * lane]); load<16>(b[8 * lane + 4 * i]); "
        "} }\n";
    const char *fixed = scratch_path("stages.layout");
    const char *fixed_trace = scratch_path("stages.trace");
    g_autoptr(JsonNode) whole = json_of(banksim("fix", "-e", layout, "--json", "-o", fixed));
    g_autoptr(JsonNode) middle =
        json_of(banksim("fix", "-e", layout, "--json", "--array", "float a[32][32]@5120"));
    g_autofree char *bare = trace_without_arrays(layout);
    g_autoptr(JsonNode) unnamed = json_of(banksim_piped(bare, "fix", "-", "--json", "-o", fixed_trace));

    assert_int_equal(json_int_at(whole, "after.conflicts"), 0);
    assert_replays_as_shown(whole, fixed);
    assert_int_equal(json_int_at(middle, "kernels.0.arrays.0.fixes.0.after.conflicts"), 0);
    assert_string_equal(json_text_at(unnamed, "kernels.0.arrays.0.name"), "shared[0x0..0x1000)");
    assert_int_equal(json_int_at(unnamed, "after.conflicts"), 0);
    assert_replays_as_shown(unnamed, fixed_trace);
}

static void
test_array_that_a_macro_declares(G_GNUC_UNUSED void **state)
{
    const char *layout = "#define TILE(name) __shared__ float name[32][32];\nTILE(t) load(t[lane][0]);";
    g_autoptr(JsonNode) json = json_of(banksim("fix", "-e", layout, "--json"));
    g_autoptr(Run) rewritten = banksim("fix", "-e", layout, "-o", "-");

    assert_int_equal(json_int_at(json, "after.conflicts"), 0);
    assert_status(rewritten, 2);
    assert_contains(rewritten->err, "write the declaration out");
}

static void
test_suggested_shape_sees_through_a_swizzle(G_GNUC_UNUSED void **state)
{
    static const struct {
        unsigned row_bytes, rows_per_phase, n_phases;
    } cases[] = {
        { 32, 4, 2 }, { 64, 2, 4 }, { 128, 1, 8 }, { 256, 1, 8 }, { 80, 1, 1 }, { 144, 1, 1 }, { 272, 1, 1 },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) trace = g_string_new("arch sm_90");
        g_autofree char *shape = g_strdup_printf("'half tile[32][%u]@0x400'", cases[i].row_bytes / 2);

        /* The store has conflicts, and reaches every row. */
        for (unsigned n_rows = 16; n_rows <= 32; n_rows += 16) {
            g_string_append(trace, n_rows == 16 ? "\nLDSM.16.M88.4" : "\nSTS");
            for (unsigned lane = 0; lane < 32; lane++) {
                unsigned row = lane % n_rows, phase = row / cases[i].rows_per_phase % cases[i].n_phases;

                g_string_append_printf(trace, " %u",
                                       0x400 + row * cases[i].row_bytes + 16 * (lane / n_rows ^ phase));
            }
        }

        g_autoptr(Run) run = banksim("fix", scratch_file("swizzled.trace", trace->str));

        assert_contains(run->out, shape);
    }
}

static void
test_guessed_sources_are_not_random_indices(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) guessed = banksim("fix", "traces/captures/libraries.bst", "--kernel", "triton_matmul");
    const char *layout = "__shared__ float s[64][32];"
                         "cp_async_ca<4>(s[rand(16, lane / 8) * 4 + lane / 8][lane % 8], lane * 4);";
    g_autoptr(Run) drawn = banksim("fix", "-e", layout);

    assert_contains(guessed->out, "65,536 conflicts remain");
    assert_contains(guessed->out, "'half tile[64][32]@0x400'");
    assert_null(strstr(guessed->out, "expected"));
    assert_contains(drawn->out, "expected");
}

static void
test_compiled_kernel(G_GNUC_UNUSED void **state)
{
    skip_without_toolkit();

    const char *source = scratch_file(
        "tiles.cu",
        "__global__ void tiles(float *data) {\n"
        "    __shared__ float a[32][32]; __shared__ double b[16][16]; int t = threadIdx.x;\n"
        "    for (int j = 0; j < 32; j += 8) a[t / 32 + j][t % 32] = data[t + 32 * j];\n"
        "    b[t / 16][t % 16] = data[t]; __syncthreads();\n"
        "    for (int j = 0; j < 32; j += 8) data[t + 32 * j] = a[t % 32][t / 32 + j] + b[t % 16][t / 16];\n"
        "}\n");
    const char *fixed = scratch_path("tiles.bst");
    g_autoptr(JsonNode) json =
        json_of(banksim("fix", source, "--block", "256", "--args", "_", "--json", "-o", fixed));

    assert_int_equal(json_int_at(json, "before.conflicts"), 32 * 31 + 8 * 30);
    assert_string_equal(json_text_at(json, "kernels.0.arrays.1.name"), "b");
    assert_string_equal(json_text_at(json, "kernels.0.arrays.0.fixes.0.layout"), "Sw<5,0,5>");
    assert_string_equal(json_text_at(json, "kernels.0.arrays.1.fixes.0.layout"), "Sw<4,0,4>");
    assert_int_equal(json_int_at(json, "after.conflicts"), 0);
    assert_replays_as_shown(json, fixed);
}

static void
test_descriptor(G_GNUC_UNUSED void **state)
{
    g_autofree char *trace = column_trace("kernel k\nnote descriptor text=wgmma\n");
    g_autoptr(JsonNode) bound = json_of(banksim_piped(trace, "fix", "-", "--json"));
    g_autoptr(JsonNode) unbound = json_of(banksim_piped(trace, "fix", "-", "--json", "--no-descriptor"));

    assert_int_equal(length_at(bound, "kernels.0.arrays.0.fixes"), 1);
    assert_string_equal(json_text_at(bound, "kernels.0.arrays.0.fixes.0.layout"), "tma128");
    assert_contains(json_text_at(bound, "kernels.0.arrays.0.fixes.0.warning"), "descriptor must change");
    assert_contains(json_text_at(bound, "kernels.0.arrays.0.remainder"), "only the hardware's swizzles");
    assert_int_equal(json_int_at(bound, "after.conflicts"), 3);
    assert_int_equal(json_int_at(unbound, "after.conflicts"), 0);
}

/* The captured kernel has no conflict, so one is added to it. */
static void
test_captured_wgmma_kernel(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) captured = banksim("trace", "traces/captures/libraries.bst", "--kernel",
                                      "nvjet_sm90_tst_128x64_64x8_1x2_h_bz_NNT", "-o", "-");
    g_autofree char *spoiled = column_trace(captured->out);
    g_autoptr(JsonNode) clean = json_of(banksim_piped(captured->out, "fix", "-", "--json"));
    g_autoptr(JsonNode) json = json_of(banksim_piped(spoiled, "fix", "-", "--json"));

    assert_int_equal(length_at(clean, "kernels.0.arrays"), 0);
    assert_true(json_node_get_boolean(json_at(json, "kernels.0.arrays.0.descriptor")));
    assert_int_equal(length_at(json, "kernels.0.arrays.0.fixes"), 1);
    assert_string_equal(json_text_at(json, "kernels.0.arrays.0.fixes.0.layout"), "tma128");
}

static void
test_refuses_to_move_an_array_declared_wrongly(G_GNUC_UNUSED void **state)
{
    g_autofree char *trace = column_trace("");
    g_autoptr(JsonNode) json =
        json_of(banksim_piped(trace, "fix", "-", "--json", "--array", "char c[3971]@0"));

    assert_int_equal(length_at(json, "kernels.0.arrays.0.fixes"), 0);
    assert_contains(json_text_at(json, "kernels.0.arrays.0.remainder"), "as declared");
}

/* An H100's 228 KiB hold four blocks of 56 KiB and their 1 KiB each, with no byte to spare. */
static void
test_warns_when_padding_costs_a_block(G_GNUC_UNUSED void **state)
{
    const char *layout = "block(64); __shared__ float t[448][32]; store(t[0][lane]); load(t[lane][0]);";
    g_autoptr(JsonNode) json = json_of(banksim("fix", "-e", layout, "--json", "--top", "7"));
    g_autoptr(Run) text = banksim("fix", "-e", layout);

    assert_int_equal(json_int_at(json, "kernels.0.before.blocks_per_sm"), 4);
    assert_int_equal(json_int_at(json, "kernels.0.after.blocks_per_sm"), 4);
    assert_string_equal(json_text_at(json, "kernels.0.arrays.0.fixes.1.kind"), "padding");
    assert_int_equal(json_int_at(json, "kernels.0.arrays.0.fixes.1.blocks_per_sm"), 3);
    assert_contains(text->out, "cost a block per SM: 3 instead of 4");
}

static void
test_bad_usage(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) no_site = banksim("fix", "-e", two_tiles, "--at", "nowhere");
    g_autoptr(Run) no_fixes = banksim("fix", "-e", two_tiles, "--top", "0");
    g_autoptr(Run) two_outputs = banksim("fix", "-e", two_tiles, "--json", "-o", "-");

    assert_status(no_site, 2);
    assert_contains(no_site->err, "no site matches 'nowhere'");
    assert_status(no_fixes, 2);
    assert_status(two_outputs, 2);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_prints_code_and_floors),
        cmocka_unit_test(test_output_stands_alone),
        cmocka_unit_test(test_output_keeps_other_kinds_of_define),
        cmocka_unit_test(test_fixes_a_trace_with_no_arrays),
        cmocka_unit_test(test_tiles_of_one_buffer),
        cmocka_unit_test(test_stages_of_several_tiles),
        cmocka_unit_test(test_array_that_a_macro_declares),
        cmocka_unit_test(test_suggested_shape_sees_through_a_swizzle),
        cmocka_unit_test(test_guessed_sources_are_not_random_indices),
        cmocka_unit_test(test_compiled_kernel),
        cmocka_unit_test(test_descriptor),
        cmocka_unit_test(test_captured_wgmma_kernel),
        cmocka_unit_test(test_refuses_to_move_an_array_declared_wrongly),
        cmocka_unit_test(test_warns_when_padding_costs_a_block),
        cmocka_unit_test(test_bad_usage),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
