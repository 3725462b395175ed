/* The numbers behind the pictures, and the files that `banksim plot` leaves. */
#include "plotted.h"

#include <glib/gstdio.h>
#include <math.h>

static void
assert_close(double got, double expected, const char *what)
{
    if (fabs(got - expected) > 1e-9 * MAX(expected, 1))
        fail_msg("%s: %.12g, expected %.12g", what, got, expected);
}

static double
column_sum(const GArray *table, unsigned column)
{
    double sum = 0;

    for (unsigned i = 0; i < table->len; i++)
        sum += MAX(row_at(table, i)[column], 0);
    return sum;
}

static void
test_banks_add_up_to_predict(G_GNUC_UNUSED void **state)
{
    const char *const sources[] = {
        TRANSPOSE,
        SGEMM,
        HGEMM,
        CORPUS,
        "traces/h100-requests.trace",
        "traces/h100-cp-async.trace",
        trace_with_sites(2000),
    };

    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        g_autoptr(JsonNode) report = predicted(STRINGS(sources[i]));
        g_autoptr(GArray) cells =
            kept_table(plot_to("banks.svg", STRINGS(sources[i], "--keep-script")), "cells");

        assert_close(column_sum(cells, 2), json_int_at(report, "total.conflicts"), sources[i]);
    }
}

static void
test_each_row_of_banks_is_its_site(G_GNUC_UNUSED void **state)
{
    enum {
        N_SITES = 100
    };
    const char *trace = trace_with_sites(N_SITES);
    g_autoptr(JsonNode) report = predicted(STRINGS(trace));
    g_autoptr(GArray) cells =
        kept_table(plot_to("rows.svg", STRINGS(trace, "--top", "100", "--keep-script")), "cells");
    double lost[N_SITES] = { 0 };

    for (unsigned i = 0; i < cells->len; i++)
        lost[(int) row_at(cells, i)[0] - 1] += row_at(cells, i)[2];
    for (unsigned site = 0; site < N_SITES; site++) {
        g_autofree char *path = g_strdup_printf("kernels.0.sites.%u.conflicts", site);

        assert_close(lost[site], json_int_at(report, path), path);
    }
}

static void
test_banks_share_a_lost_wavefront(G_GNUC_UNUSED void **state)
{
    /* Bank 0 is asked for three words, bank 1 for two and bank 2 for one. */
    const char *trace =
        scratch_file("share.trace", "LDS n=10 0 128 256 4 132 8 - - - - - - - - - - - - - - - - - - "
                                    "- - - - - - - -\n");
    g_autoptr(GArray) cells = kept_table(plot_to("share.svg", STRINGS(trace, "--keep-script")), "cells");
    static const double expected[] = { 15, 5, 0 };

    assert_int_equal(cells->len, 3);
    for (unsigned bank = 0; bank < 3; bank++) {
        assert_int_equal(row_at(cells, bank)[1], bank);
        assert_close(row_at(cells, bank)[2], expected[bank], "bank");
    }
}

static void
test_a_clean_kernel_has_no_heat(G_GNUC_UNUSED void **state)
{
    g_autofree char *clean = read_file(plot_to("clean.svg", STRINGS(TRANSPOSE, "-D", "PAD=1")), NULL);
    g_autofree char *conflicted = read_file(plot_to("conflicted.svg", STRINGS(TRANSPOSE)), NULL);

    assert_contains(clean, "No bank conflicts in transpose");
    assert_null(strstr(clean, "Wavefronts lost"));
    assert_contains(conflicted, "Wavefronts lost");
}

static void
test_the_default_shows_the_worst_request(G_GNUC_UNUSED void **state)
{
    const char *picture = plot_to("worst.svg", STRINGS(TRANSPOSE, "--keep-script"));
    g_autoptr(GArray) request = kept_table(picture, "request");
    g_autofree char *svg = read_file(picture, NULL);

    assert_int_equal(request->len, 32);
    for (unsigned lane = 0; lane < 32; lane++) {
        assert_int_equal(row_at(request, lane)[1], row_at(request, 0)[1]);
        assert_int_equal(row_at(request, lane)[2], lane + 1);
    }
    assert_contains(svg, "LDS (tile): 32 wavefronts, 31 conflicts");
    assert_contains(svg, "Rows of tile are 128 B apart");
}

static void
test_a_compare_and_swap_is_explained_once(G_GNUC_UNUSED void **state)
{
    static const char *const kinds[] = { "banks", "lanes" };
    const char *layout =
        scratch_file("cas.layout", "__shared__ int a[32][32]; atomicCAS(&a[lane][0], 1, 2);");

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autofree char *svg = read_file(plot_to("cas.svg", STRINGS(layout, "--kind", kinds[i])), NULL);
        g_auto(GStrv) pieces = g_strsplit(svg, "compare-and-swap", -1);

        assert_int_equal(g_strv_length(pieces), 2);
    }
}

static void
test_only_a_whole_count_is_headed_no_conflicts(G_GNUC_UNUSED void **state)
{
    const char *trace = scratch_file("gap.trace", "note unmodelled text=x\n");
    g_autofree char *incomplete = read_file(plot_to("gap.svg", STRINGS(trace)), NULL);
    g_autofree char *page = read_file(plot_to("gap.html", STRINGS(trace)), NULL);
    g_autofree char *chosen = read_file(plot_to("chosen.svg", STRINGS(TRANSPOSE, "--at", "STS")), NULL);

    assert_contains(incomplete, "Incomplete count of bank conflicts in gap.trace");
    assert_contains(page, "Incomplete count of bank conflicts in gap.trace");
    assert_null(strstr(incomplete, "No bank conflicts"));
    assert_null(strstr(page, "No bank conflicts"));
    assert_contains(chosen, "No bank conflicts at the chosen sites");
}

static void
test_an_operand_of_wgmma_is_outlined(G_GNUC_UNUSED void **state)
{
    const char *trace = scratch_file("wgmma.trace", WGMMA_TRACE);
    g_autofree char *banks = read_file(plot_to("wgmma.svg", STRINGS(trace)), NULL);
    const char *picture = plot_to("operand.svg", STRINGS(trace, "--kind", "tile", "--keep-script"));
    g_autoptr(GArray) cells = kept_table(picture, "before");
    g_autoptr(Run) lanes = banksim("plot", trace, "--kind", "lanes", "-o", scratch_path("none.svg"));

    assert_contains(banks, "0 conflicts in 18 wavefronts");
    for (unsigned cell = 0; cell < cells->len; cell++)
        assert_int_equal((int) row_at(cells, cell)[3], cell % 64 / 16 == 1 ? 0 : -1);
    assert_int_equal(cells->len, 64 * 64);
    assert_status(lanes, 2);
    assert_contains(lanes->err, "has no lanes");
}

static void
test_lanes_of_ldmatrix(G_GNUC_UNUSED void **state)
{
    const char *picture = plot_to("lanes.svg", STRINGS(HGEMM, "--kind", "lanes", "--keep-script"));
    g_autoptr(GArray) cells = kept_table(picture, "cells");
    g_autofree char *svg = read_file(picture, NULL);

    assert_int_equal(cells->len, 32 * 4);
    for (unsigned i = 0; i < cells->len; i++) {
        unsigned lane = i / 4;

        assert_int_equal(row_at(cells, i)[0], lane);
        assert_int_equal(row_at(cells, i)[1], lane / 16 * 4 + i % 4);
        assert_int_equal(row_at(cells, i)[2], lane % 8 + 1);
        assert_int_equal(row_at(cells, i)[3], true);
    }
    assert_contains(svg, "32 wavefronts and 28 conflicts");
    assert_contains(svg, "Phase 4");
    assert_contains(svg, "a[15][8]");
}

static void
test_at_and_request_choose_what_is_drawn(G_GNUC_UNUSED void **state)
{
    g_autofree char *svg = read_file(
        plot_to("store.svg", STRINGS(TRANSPOSE, "--kind", "lanes", "--at", "STS", "--request", "32")), NULL);

    assert_contains(svg, "1 wavefront and 0 conflicts");
    assert_contains(svg, "tile[31][31]");
}

static void
test_tiles_before_and_after(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *source;
        unsigned n_rows, n_columns, element_bytes;
    } cases[] = { { TRANSPOSE, 32, 32, 4 }, { SGEMM, 8, 132, 4 }, { HGEMM, 128, 64, 2 } };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *picture = plot_to("fix.png", STRINGS(cases[i].source, "--kind", "fix", "--keep-script"));
        g_autoptr(JsonNode) report = predicted(STRINGS(cases[i].source));
        g_autoptr(GArray) before = kept_table(picture, "before");
        g_autoptr(GArray) after = kept_table(picture, "after");

        assert_int_equal(before->len, cases[i].n_rows * cases[i].n_columns);
        assert_int_equal(after->len, before->len);
        for (unsigned cell = 0; cell < before->len; cell++) {
            assert_int_equal(row_at(before, cell)[1] * cases[i].n_columns + row_at(before, cell)[0], cell);
            assert_int_equal(row_at(before, cell)[2], cell * cases[i].element_bytes / 4 % 32);
        }
        assert_close(column_sum(before, 3), json_int_at(report, "total.conflicts"), cases[i].source);
        assert_close(column_sum(after, 3), 0, cases[i].source);
    }
}

static void
test_a_fix_gives_each_lane_its_own_bank(G_GNUC_UNUSED void **state)
{
    static const char *const sources[] = { TRANSPOSE, "traces/fixes/lookup.layout" };

    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        g_autoptr(GArray) lanes =
            kept_table(plot_to("own.svg", STRINGS(sources[i], "--kind", "fix", "--keep-script")), "lanes");
        uint32_t banks_before = 0, banks_after = 0;

        for (unsigned lane = 0; lane < lanes->len; lane++) {
            banks_before |= 1U << (int) row_at(lanes, lane)[1];
            banks_after |= 1U << (int) row_at(lanes, lane)[2];
        }
        assert_int_not_equal(banks_before, UINT32_MAX);
        assert_int_equal(banks_after, UINT32_MAX);
    }
}

static void
test_says_in_full_why_nothing_helps(G_GNUC_UNUSED void **state)
{
    const char *layout =
        "__shared__ float t[32][32] layout(\"Sw<3,2,3>\"); store<16>(t[0][lane % 8 * 4]); load(t[lane][0]);";
    g_autofree char *svg = read_file(plot_to("why.svg", STRINGS("-e", layout, "--kind", "fix")), NULL);

    assert_contains(svg, "No layout that was tried helps. A fix moves it in pieces of 16 B, to keep its "
                         "widest accesses whole");
    assert_contains(svg, "only 8 of the 32 banks.");
}

static void
test_a_swizzled_tile_keeps_its_own_rows(G_GNUC_UNUSED void **state)
{
    const char *layout =
        "__shared__ float t[32][32] layout(\"Sw<5,0,5> o _0 o (_32,_32):(_32,_1)\"); load(t[lane][3]);";
    const char *picture = plot_to("swizzled.png", STRINGS("-e", layout, "--kind", "tile", "--keep-script"));
    g_autoptr(GArray) cells = kept_table(picture, "before");
    g_autoptr(GArray) outline = kept_table(picture, "outline");

    for (unsigned cell = 0; cell < cells->len; cell++) {
        assert_int_equal(row_at(cells, cell)[2], cell % 32 ^ cell / 32);
        assert_int_equal((int) row_at(cells, cell)[3], cell % 32 == 3 ? 0 : -1);
    }
    assert_int_equal(outline->len, 2 * 32 + 2);
    for (unsigned i = 0; i < outline->len; i++)
        assert_close(fabs(row_at(outline, i)[0] - 3), 0.5, "edge of column 3");
}

static void
test_sweep_points_are_predictions(G_GNUC_UNUSED void **state)
{
    const char *picture = plot_to("sweep.svg", STRINGS(HGEMM, "--sweep", "PAD=0..16:4", "--keep-script"));
    g_autoptr(GArray) points = kept_table(picture, "points");
    g_autoptr(GArray) invalid = kept_table(picture, "invalid");
    g_autoptr(GArray) best = kept_table(picture, "best");

    assert_int_equal(points->len, 3);
    assert_int_equal(invalid->len, 2);
    assert_int_equal(row_at(best, 0)[2], 8);
    for (unsigned i = 0; i < points->len; i++) {
        g_autofree char *define = g_strdup_printf("PAD=%.0f", row_at(points, i)[2]);
        g_autoptr(JsonNode) report = predicted(STRINGS(HGEMM, "-D", define));

        assert_int_equal(row_at(points, i)[4], json_int_at(report, "total.cycles"));
        assert_int_equal(row_at(points, i)[5], json_int_at(report, "total.conflicts"));
    }
}

static void
test_sweep_over_two_parameters(G_GNUC_UNUSED void **state)
{
    g_autoptr(GArray) points = kept_table(
        plot_to("map.svg", STRINGS(SGEMM, "--sweep", "PAD_A=3..4", "--sweep", "PAD_B=0..2", "--keep-script")),
        "points");
    g_autoptr(JsonNode) report = predicted(STRINGS(SGEMM, "-D", "PAD_A=4", "-D", "PAD_B=2"));

    assert_int_equal(points->len, 6);
    assert_int_equal(row_at(points, 5)[0], 1);
    assert_int_equal(row_at(points, 5)[1], 2);
    assert_int_equal(row_at(points, 5)[4], json_int_at(report, "total.cycles"));
}

static void
test_validation_shows_a_wrong_figure(G_GNUC_UNUSED void **state)
{
#define TWO_WAY " 0 128 - - - - - - - - - - - - - - - - - - - - - - - - - - - - - -\n"
    const char *trace = scratch_file("measured.trace", "LDS wavefronts=2 cycles=2.01" TWO_WAY
                                                       "LDS wavefronts=5 cycles=2.01" TWO_WAY);
    const char *picture = plot_to("validation.svg", STRINGS(trace, "--kind", "validation", "--keep-script"));
    g_autoptr(GArray) counts = kept_table(picture, "request_wavefronts");
    g_autoptr(GArray) cycles = kept_table(picture, "request_cycles");
    g_autofree char *svg = read_file(picture, NULL);

    assert_memory_equal(row_at(counts, 0), ((double[]){ 2, 2, 0, 1 }), 4 * sizeof(double));
    assert_memory_equal(row_at(counts, 1), ((double[]){ 2, 5, 2, 1 }), 4 * sizeof(double));
    assert_memory_equal(row_at(cycles, 0), ((double[]){ 2, 2.01, 0, 2 }), 4 * sizeof(double));
    assert_contains(svg, "1 of 2 exact");
    assert_contains(svg, "2 of 2 within tolerance");
    assert_contains(svg, "1 of 2 requests agree. Inexact estimates: 0. Mismatches: 1.");
}

static void
test_a_floor_is_not_counted_as_agreement(G_GNUC_UNUSED void **state)
{
    const char *trace = scratch_file("floor.trace", "LDS cycles=2" TWO_WAY
                                                    "LDGSTS.E.BYPASS.128 cycles=40 0:0 16:16 - - - - - - - - "
                                                    "- - - - - - - - - - - - - - - - - - - - - -\n");
    g_autofree char *svg = read_file(plot_to("floor.svg", STRINGS(trace, "--kind", "validation")), NULL);

    assert_contains(svg, "1 of 1 within tolerance");
    assert_contains(svg, "not counted: 1 request of cp.async");
}

static void
test_formats(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = { { "a.png", "\x89PNG" },
                                            { "a.svg", "<?xml" },
                                            { "A.PDF", "%PDF" } };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *bytes = read_file(plot_to(cases[i][0], STRINGS(TRANSPOSE)), NULL);

        assert_memory_equal(bytes, cases[i][1], strlen(cases[i][1]));
    }
}

static void
test_a_kept_script_draws_the_same_picture(G_GNUC_UNUSED void **state)
{
    const char *picture = plot_to("|touch ran; `touch ran` \"é'.png", STRINGS(TRANSPOSE, "--keep-script"));
    g_autofree char *script = g_strconcat(picture, ".gp", NULL);
    g_autofree char *folder = g_path_get_dirname(picture);
    size_t size, size_again;
    g_autofree char *first = read_file(picture, &size);

    assert_int_equal(g_remove(picture), 0);

    g_autoptr(Run) run = run_program(STRINGS("env", "-C", folder, "gnuplot", script), NULL, NULL);
    g_autofree char *again = read_file(picture, &size_again);

    assert_string_equal(run->err, "");
    assert_int_equal(size, size_again);
    assert_memory_equal(first, again, size);
    assert_false(g_file_test(scratch_path("ran"), G_FILE_TEST_EXISTS));
}

static void
test_without_gnuplot(G_GNUC_UNUSED void **state)
{
    const char *const *bare = STRINGS("PATH=/nonexistent");
    g_autoptr(Run) picture =
        run_program(STRINGS(banksim_path(), "plot", TRANSPOSE, "-o", scratch_path("none.png")), NULL, bare);
    g_autoptr(Run) page =
        run_program(STRINGS(banksim_path(), "plot", TRANSPOSE, "-o", scratch_path("fine.html")), NULL, bare);

    assert_status(picture, 3);
    assert_contains(picture->err, "apt install gnuplot-nox");
    assert_status(page, 0);
}

static void
test_a_failure_leaves_the_earlier_file(G_GNUC_UNUSED void **state)
{
    const char *earlier = scratch_file("earlier.png", "earlier");
    const char *broken =
        scratch_file("broken-gnuplot", "#!/bin/sh\necho half >picture\necho 'out of ink' >&2\nexit 1\n");
    g_autofree char *setting = g_strconcat("BANKSIM_GNUPLOT=", broken, NULL);

    assert_int_equal(g_chmod(broken, 0700), 0);

    g_autoptr(Run) bad_tool =
        run_program(STRINGS(banksim_path(), "plot", TRANSPOSE, "-o", earlier), NULL, STRINGS(setting));
    g_autoptr(Run) bad_input = banksim_piped("LDS 0 4 8\n", "plot", "-", "-o", earlier);
    g_autofree char *text = read_file(earlier, NULL);

    assert_status(bad_tool, 2);
    assert_contains(bad_tool->err, "out of ink");
    assert_status(bad_input, 2);
    assert_string_equal(text, "earlier");
}

static void
test_bad_usage(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][4] = {
        { "x.jpg", "--kind", "banks", ".png, .svg or .pdf" },
        { "x.png", "--kind", "bank", "the kinds are banks" },
        { "x.png", "--kind", "sweep", "--sweep PAD=0..8" },
        { "x.html", "--kind", "tile", "page has no kinds" },
        { "x.png", "--at", "nowhere", "no site matches --at nowhere" },
        { "x.png", "--top", "0", "from 1 to 500" },
        { "x.png", "--request", "2", "--request does not apply to --kind banks" },
        { "x.html", "--top", "2", "--top does not apply to the page" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Run) run =
            banksim("plot", TRANSPOSE, "-o", scratch_path(cases[i][0]), cases[i][1], cases[i][2]);

        assert_status(run, 2);
        assert_contains(run->err, cases[i][3]);
        assert_false(g_file_test(scratch_path(cases[i][0]), G_FILE_TEST_EXISTS));
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_banks_add_up_to_predict),
        cmocka_unit_test(test_each_row_of_banks_is_its_site),
        cmocka_unit_test(test_banks_share_a_lost_wavefront),
        cmocka_unit_test(test_a_clean_kernel_has_no_heat),
        cmocka_unit_test(test_the_default_shows_the_worst_request),
        cmocka_unit_test(test_a_compare_and_swap_is_explained_once),
        cmocka_unit_test(test_only_a_whole_count_is_headed_no_conflicts),
        cmocka_unit_test(test_an_operand_of_wgmma_is_outlined),
        cmocka_unit_test(test_lanes_of_ldmatrix),
        cmocka_unit_test(test_at_and_request_choose_what_is_drawn),
        cmocka_unit_test(test_tiles_before_and_after),
        cmocka_unit_test(test_a_fix_gives_each_lane_its_own_bank),
        cmocka_unit_test(test_says_in_full_why_nothing_helps),
        cmocka_unit_test(test_a_swizzled_tile_keeps_its_own_rows),
        cmocka_unit_test(test_sweep_points_are_predictions),
        cmocka_unit_test(test_sweep_over_two_parameters),
        cmocka_unit_test(test_validation_shows_a_wrong_figure),
        cmocka_unit_test(test_a_floor_is_not_counted_as_agreement),
        cmocka_unit_test(test_formats),
        cmocka_unit_test(test_a_kept_script_draws_the_same_picture),
        cmocka_unit_test(test_without_gnuplot),
        cmocka_unit_test(test_a_failure_leaves_the_earlier_file),
        cmocka_unit_test(test_bad_usage),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
