/* What reports and plots say of a kernel's time. test_scored.c checks the times themselves. */
#include "model/gpu.h"
#include "support/support.h"

#include <math.h>
#include <string.h>

#define SOURCE "tests/timing/report_cases.cu"
#define LAUNCH(kernel) "--kernel", kernel, "--grid", "132", "--block", "1024", "--args", "_,32"

static const char *cubin;

static JsonNode *
report_of(Run *finished)
{
    g_autoptr(Run) run = finished;

    assert_status(run, 0);
    return parse_json(run->out);
}

static double
real_at(JsonNode *root, const char *path)
{
    return json_node_get_double(json_at(root, path));
}

static void
test_text_says_what_a_fix_gains(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) exposed = banksim("predict", cubin, LAUNCH("exposed"), "--gpu", "h100");
    g_autoptr(Run) other_gpu = banksim("predict", cubin, LAUNCH("exposed"), "--gpu", "h200");
    g_autoptr(Run) no_gpu = banksim("predict", cubin, LAUNCH("exposed"));
    g_autoptr(Run) trace = banksim_piped("kernel k grid=1 block=32\n", "predict", "-", "--gpu", "h100");

    assert_contains(exposed->out, "µs, bound by shared memory\n  Without its conflicts: ");
    assert_contains(exposed->out, "× faster; then ");
    assert_contains(exposed->out, "time lost");
    assert_contains(exposed->out, "Times are estimates");
    assert_contains(exposed->out, "% at worst");
    assert_null(strstr(exposed->out, "published"));
    assert_contains(other_gpu->out, "rest on the h200's published figures");
    assert_null(strstr(no_gpu->out, "time"));
    assert_contains(trace->out, "no time is predicted: ");
}

static void
test_json_and_csv_agree(G_GNUC_UNUSED void **state)
{
    g_autoptr(JsonNode) report =
        report_of(banksim("predict", cubin, LAUNCH("exposed"), "--gpu", "h100", "--json"));
    g_autoptr(Run) csv = banksim("predict", cubin, LAUNCH("exposed"), "--gpu", "h100", "--csv");
    JsonNode *kernel = json_at(report, "kernels.0");
    double time = real_at(kernel, "time_us"), without = real_at(kernel, "time_without_conflicts_us");
    g_autofree char *fields =
        g_strdup_printf(",%.3f,%.3f,%.3f,0,16896\n", real_at(kernel, "sites.0.time_lost_us"), time, without);

    assert_true(time > real_at(kernel, "floor_us") && time > 3 * without);
    assert_true(fabs(real_at(kernel, "sites.0.time_lost_us") - (time - without)) < 0.01);
    assert_string_equal(json_text_at(kernel, "time.basis"), "estimate");
    assert_contains(csv->out, ",time_lost_us,kernel_time_us,");
    assert_contains(csv->out, fields);
}

static void
test_kernels_rank_by_time_lost(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim("predict", SOURCE, "--run", "--gpu", "h100");

    assert_status(run, 0);
    if (!g_regex_match_simple("time lost\n +2 +exposed +2 .* µs +\\S+ µs\n +1 +hidden +1 ", run->out, 0, 0))
        fail_msg("%s", run->out);
}

static void
test_the_table_of_kernels_says_what_has_no_time(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) with_gpu = banksim("predict", "traces/captures/examples.bst", "--gpu", "h100");
    g_autoptr(Run) without = banksim("predict", "traces/captures/examples.bst");

    assert_contains(with_gpu->out, "No time is predicted for 14 kernels");
    assert_null(strstr(without->out, "No time"));
}

static void
test_sweep_has_times(G_GNUC_UNUSED void **state)
{
    g_autoptr(JsonNode) sweep = report_of(
        banksim("predict", SOURCE, LAUNCH("exposed"), "--gpu", "h100", "--sweep", "PITCH=32,33", "--json"));

    assert_int_equal(json_int_at(sweep, "best.values.PITCH"), 33);
    assert_true(real_at(sweep, "points.0.time_us") > 3 * real_at(sweep, "points.1.time_us"));
}

/* The fraction of a panel's drawn area in which warps wait for shared memory. */
static double
shared_waits(const char *data, unsigned wanted_panel)
{
    g_auto(GStrv) lines = g_strsplit(data, "\n", -1);
    double waiting = 0, all = 0;

    for (char **line = lines; *line != NULL; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", -1);

        if (!g_ascii_isdigit(**line) || **line != (char) ('0' + wanted_panel))
            continue;

        double start = g_ascii_strtod(words[2], NULL), end = g_ascii_strtod(words[3], NULL);

        assert_true(start >= 100 && end > start && end <= 4000);
        all += end - start;
        waiting += g_str_equal(words[4], "1") ? end - start : 0;
    }
    assert_true(all > 0);
    return waiting / all;
}

static void
test_timeline_shows_the_waits(G_GNUC_UNUSED void **state)
{
#define TIMELINE(...)                                                                                        \
    banksim("plot", cubin, LAUNCH("exposed"), "--kind", "timeline", "-o", scratch_path("t.svg"), __VA_ARGS__)
    g_autoptr(Run) drawn = TIMELINE("--gpu", "h100", "--cycles", "100..4000", "--keep-script");
    g_autoptr(Run) no_gpu = TIMELINE("--cycles", "100");
    g_autoptr(Run) backwards = TIMELINE("--gpu", "h100", "--cycles", "200..100");
    g_autoptr(Run) too_late = TIMELINE("--gpu", "h100", "--cycles", "900000..900100");

    assert_status(drawn, 0);

    g_autofree char *data = read_file(scratch_path("t.svg.dat"), NULL);

    assert_true(shared_waits(data, 1) > 0.9 && shared_waits(data, 2) < 0.7);
    assert_contains(no_gpu->err, "--gpu h100");
    assert_contains(backwards->err, "--cycles");
    assert_contains(too_late->err, "ends at cycle");
}

static void
test_page_has_the_time(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run =
        banksim("plot", cubin, LAUNCH("exposed"), "--gpu", "h100", "--no-fix", "-o", scratch_path("p.html"));
    g_autofree char *html = read_file(scratch_path("p.html"), NULL);

    assert_contains(html, "bound by shared memory. Without its conflicts: ");
    assert_contains(html, "Global sectors: 0 loaded, 16,896 stored.");
    assert_contains(html, "\"timeLost\":");
}

static void
test_devices_find_their_gpu(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][3] = {
        { "NVIDIA H100 80GB HBM3", "sm_90", "h100" },           { "NVIDIA H100 PCIe", "sm_90", "h100pcie" },
        { "NVIDIA A100-SXM4-40GB", "sm_80", "a100" },           { "NVIDIA L40S", "sm_89", "l40s" },
        { "NVIDIA GeForce RTX 2080 Ti", "sm_75", "rtx2080ti" }, { "Unheard of", "sm_90", "h100" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(gpu_like_device(cases[i][0], arch_find(cases[i][1], NULL))->name, cases[i][2]);
}

int
main(G_GNUC_UNUSED int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_text_says_what_a_fix_gains),
        cmocka_unit_test(test_json_and_csv_agree),
        cmocka_unit_test(test_kernels_rank_by_time_lost),
        cmocka_unit_test(test_the_table_of_kernels_says_what_has_no_time),
        cmocka_unit_test(test_sweep_has_times),
        cmocka_unit_test(test_timeline_shows_the_waits),
        cmocka_unit_test(test_page_has_the_time),
        cmocka_unit_test(test_devices_find_their_gpu),
    };

    cubin = argv[1];
    return cmocka_run_group_tests(tests, NULL, NULL);
}
