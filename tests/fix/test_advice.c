/* What `fix` says beside its code: the conditions, warnings and hints without which a fix would mislead. */
#include "fixture.h"

#define FIRST_ARRAY "kernels.0.arrays.0."

static unsigned
count_warnings(JsonNode *json)
{
    return json_array_get_length(json_node_get_array(json_at(json, "warnings")));
}

/* Each tile lies after 80 B of other data. */
static void
test_hint_fits_the_accesses(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        { "float *t = (float *) (s + 80); for (int i = 0; i < 16; i++) { store(t[i * 32 + lane]); }"
          "for (int i = 0; i < 32; i += 2) load(t[lane % 16 * 32 + i + lane / 16]);",
          "float tile[16][32]@0x50" },
        { "int *t = (int *) (s + 80); for (int i = 0; i < 72; i += 4) load(t[lane / 4 * 72 + i + lane % 4]);",
          "float tile[8][72]@0x50" },
        { "half *t = (half *) (s + 80); for (int i = 0; i < 48; i += 16) ldmatrix_x4(t[lane % 16 * 48 + i + "
          "lane / 16 * 8]);",
          "half tile[16][48]@0x50" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *layout = g_strconcat(
            "__shared__ __align__(16) char s[4096]; load(((int *) s)[lane % 20]);\n", cases[i][0], NULL);
        g_autofree char *trace = trace_without_arrays(layout);
        g_autoptr(Run) bare = banksim_piped(trace, "fix", "-");
        g_autoptr(JsonNode) hinted =
            json_of(banksim_piped(trace, "fix", "-", "--json", "--array", cases[i][1]));

        assert_contains(bare->out, cases[i][1]);
        assert_int_equal(json_int_at(hinted, "after.conflicts"), 0);
        assert_int_equal(count_warnings(hinted), 0);
    }
}

/* Rows of 76 words hold 72. The stores stride within a row, and only ldmatrix shows the rows' length. */
static void
test_infers_padded_rows(G_GNUC_UNUSED void **state)
{
    static const char *const n_rows[] = { "32", "36" };

    for (size_t i = 0; i < G_N_ELEMENTS(n_rows); i++) {
        g_autofree char *layout = g_strdup_printf(
            "#define ROWS %s\n__shared__ __align__(16) int x[ROWS * 76];\n"
            "for (int r = 0; r < ROWS; r++) {\n"
            "store(x[r * 76 + lane / 4 * 8 + lane %% 4]);\nstore(x[r * 76 + lane / 4 * 8 + lane %% 4 + 4]); "
            "}\n"
            "for (int r = 0; r < ROWS; r += 4) store(x[(r + lane / 8) * 76 + 64 + lane %% 8]);\n"
            "for (int c = 0; c < 64; c += 8) ldmatrix_x4(x[lane %% 16 * 76 + c + lane / 16 * 4]);",
            n_rows[i]);
        g_autofree char *trace = trace_without_arrays(layout);
        const char *fixed = scratch_path("rows.trace");
        g_autoptr(JsonNode) json = json_of(banksim_piped(trace, "fix", "-", "--json", "-o", fixed));

        assert_int_equal(json_int_at(json, FIRST_ARRAY "shape.1"), 76 * 4);
        assert_int_equal(json_int_at(json, "after.conflicts"), 0);
        assert_replays_as_shown(json, fixed);
    }
}

static void
test_warns_of_an_array_in_the_wrong_place(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        { "float t[32][32]", "they run from 0x440 to 0x1440" },
        { "float t[32][32]@0x400", "they run from 0x440 to 0x1440" },
        { "float t[40][32]@0x400", "they run from 0x440 to 0x1440" },
        { "float t[8][32]@0x440", "does not fit its accesses" },
        { "float t[4][32]", "No access touches t" },
        { "float t[32][32]@0x2000", "conflicts at 0x440 to 0x1440" },
    };
    g_autofree char *trace = trace_without_arrays(
        "__shared__ float s[2048]; for (int i = 0; i < 32; i++) load(s[272 + 32 * lane + i]);");

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(JsonNode) json =
            json_of(banksim_piped(trace, "fix", "-", "--json", "--array", cases[i][0]));
        g_autoptr(Run) text = banksim_piped(trace, "fix", "-", "--array", cases[i][0]);

        assert_contains(json_text_at(json, "warnings.0"), cases[i][1]);
        assert_contains(text->out, "Warning: ");
        assert_null(strstr(text->out, "no conflict"));
    }
}

static void
test_shorter_rows_state_their_condition(G_GNUC_UNUSED void **state)
{
    const char *layout = "__shared__ half t[16][72]; cp_async_cg(t[lane / 8][lane % 8 * 8], lane * 16);"
                         "ldmatrix_x2(t[lane % 16][0]);";
    g_autoptr(JsonNode) json = json_of(banksim("fix", "-e", layout, "--json"));
    g_autoptr(Run) written = banksim("fix", "-e", layout, "-o", "-");

    assert_int_equal(json_int_at(json, FIRST_ARRAY "fixes.0.shape.1"), 64);
    assert_contains(json_text_at(json, FIRST_ARRAY "fixes.0.warning"), "column index of t stays below 64");
    assert_contains(written->out, "// This is safe only if the column index of t stays below 64");
}

static char *
swizzled_tile(const char *swizzle_on_bytes)
{
    return g_strdup_printf(
        "__shared__ __align__(16) char t[4096];\n#define AT(byte) t[swizzle(%s, byte)]\n"
        "for (int i = 0; i < 8; i++) store<16>(AT(512 * i + 16 * lane));\n"
        "for (int i = 0; i < 8; i++) ldmatrix_x4(AT(lane %% 16 * 256 + 32 * i + lane / 16 * 16));",
        swizzle_on_bytes);
}

static void
test_replaces_a_wrong_swizzle(G_GNUC_UNUSED void **state)
{
    static const char *const present[] = { "3,4,3", "2,4,3", "1,4,4", "3,4,5" };
    g_autofree char *right = swizzled_tile("3,4,4");

    assert_int_equal(predict_text(right).conflicts, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(present); i++) {
        g_autofree char *layout = swizzled_tile(present[i]);
        g_autofree char *trace = trace_without_arrays(layout);
        g_autoptr(JsonNode) json = json_of(banksim_piped(trace, "fix", "-", "--json"));

        assert_contains(json_text_at(json, FIRST_ARRAY "fixes.0.title"), present[i]);
        assert_contains(json_text_at(json, FIRST_ARRAY "fixes.0.code.cute"),
                        "Swizzle<3,4,4>, on byte offsets, in place");
        assert_int_equal(json_int_at(json, "after.conflicts"), 0);
    }
}

static void
test_says_when_a_map_goes_on_top(G_GNUC_UNUSED void **state)
{
    g_autoptr(Fixture) swizzled = fix_text("__shared__ float t[32][32]; store(t[1][(lane + 3) % 32]);"
                                           "for (int i = 0; i < 32; i++) load(t[lane][i ^ lane % 4]);");
    g_autoptr(Fixture) padded =
        fix_text("__shared__ float t[40][34]; load(t[lane][0]); if (lane < 8) load(t[12 + lane][0]);");

    assert_true(top_fix(swizzled)->adds_to_swizzle);
    assert_null(top_fix(swizzled)->code.cute);
    assert_null(top_fix(swizzled)->code.triton);
    assert_false(top_fix(padded)->adds_to_swizzle);
}

/* Each warp reads four whole lines, but not in the order of its lanes. */
static void
test_copies_out_of_order(G_GNUC_UNUSED void **state)
{
    static const char head[] = "__shared__ uint4 t[64]; const uint4 *g;\n";
    static const struct {
        const char *copy;
        unsigned conflicts_after;
    } cases[] = {
        { "cp_async_cg(t[lane], &g[lane % 4 * 8 + lane / 4]);", 0 },
        { "for (int i = 0; i < 64; i += 32) cp_async_cg(t[i + lane], &g[i + lane % 8 * 4 + lane / 8]);"
          "ldmatrix_x1(t[lane % 8 * 8]);",
          0 },
        { "cp_async_ca<16>(t[lane], &g[lane % 8 * 4 + lane / 8]);", 12 },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *layout = g_strconcat(head, cases[i].copy, NULL);
        g_autoptr(Fixture) fixture = fix_text(layout);
        const RegionFixes *fixes = worst_array(fixture);

        assert_int_equal(fixture->report->after->total.conflicts, cases[i].conflicts_after);
        assert_contains(fixes->advice, "Let lane i copy piece i");
        assert_contains(fixes->advice, "then have 0 conflicts");
        assert_true(fixes->remainder == NULL || strstr(fixes->remainder, "aligned 128 B lines") == NULL);
    }

    g_autoptr(Fixture) strided =
        fix_text("__shared__ uint4 t[32]; const uint4 *g; cp_async_cg(t[lane], &g[8 * lane]);");

    assert_null(worst_array(strided)->advice);
    assert_contains(worst_array(strided)->remainder, "aligned 128 B lines");
}

static void
test_lower_bound_says_what_it_assumes(G_GNUC_UNUSED void **state)
{
    const char *layout = "__shared__ float t[128]; store<float4>(t[4 * lane]); load(t[4 * lane]);";
    g_autoptr(JsonNode) json = json_of(banksim("fix", "-e", layout, "--json"));
    g_autoptr(Run) text = banksim("fix", "-e", layout);

    assert_int_equal(json_int_at(json, FIRST_ARRAY "lower_bound.conflicts"), 3);
    assert_contains(json_text_at(json, FIRST_ARRAY "lower_bound.assumes"), "pieces of 16 B");
    assert_contains(text->out, "assumes");
}

static void
test_incomplete_report_does_not_look_clean(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim_piped("kernel k\nnote unknown text=addresses\n", "fix", "-");

    assert_status(run, 0);
    assert_true(g_str_has_prefix(run->out, "<stdin> on sm_90, incomplete\n  Warning: "));
    assert_null(strstr(run->out, "no conflict"));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_hint_fits_the_accesses),
        cmocka_unit_test(test_infers_padded_rows),
        cmocka_unit_test(test_warns_of_an_array_in_the_wrong_place),
        cmocka_unit_test(test_shorter_rows_state_their_condition),
        cmocka_unit_test(test_replaces_a_wrong_swizzle),
        cmocka_unit_test(test_says_when_a_map_goes_on_top),
        cmocka_unit_test(test_copies_out_of_order),
        cmocka_unit_test(test_lower_bound_says_what_it_assumes),
        cmocka_unit_test(test_incomplete_report_does_not_look_clean),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
