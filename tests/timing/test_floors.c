#include "analysis/floors.h"
#include "model/latency.h"
#include "support/support.h"

#include <math.h>
#include <string.h>

#define ZEROS_8 " 0 0 0 0 0 0 0 0"
#define TWO_WAY " 128 0 0 0 0 0 0 0" ZEROS_8 ZEROS_8 ZEROS_8 "\n"

static JsonNode *
predict_on_h100(const char *trace)
{
    g_autoptr(Run) run = banksim_piped(trace, "predict", "-", "--gpu", "H100", "--json");

    assert_status(run, 0);
    return parse_json(run->out);
}

static void
test_busiest_sm(G_GNUC_UNUSED void **state)
{
    /* The H100 has 132 SMs, and each request here takes 2 cycles. */
    static const struct {
        const char *name, *trace;
        int64_t floor_cycles;
    } cases[] = {
        { "a block for each SM", "kernel k grid=132\nLDS n=660" TWO_WAY, 10 },
        { "one block more", "kernel k grid=133\nLDS n=665" TWO_WAY, 20 },
        { "one launch of two", "kernel k grid=2\nLDS n=10" TWO_WAY "kernel k grid=2\nLDS n=10" TWO_WAY, 10 },
        { "one long block", "kernel k grid=100\nLDS n=599" TWO_WAY "blocks n=99 busy=2\nblocks busy=1000\n",
          1000 },
        { "idle blocks",
          "kernel k grid=1133\nLDS n=665" TWO_WAY "blocks n=1000 busy=0\nblocks n=133 busy=10\n", 20 },
        { "launches whose blocks differ in different ways",
          "kernel k grid=132\nLDS n=66" TWO_WAY "blocks busy=132\nblocks n=131 busy=0\n"
          "kernel k grid=132\nLDS n=1254" TWO_WAY,
          10 },
        { "the mean", "kernel k grid=264\nLDS n=792" TWO_WAY "blocks n=132 busy=10\nblocks n=132 busy=2\n",
          12 },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(JsonNode) report = predict_on_h100(cases[i].trace);
        int64_t got = json_int_at(report, "kernels.0.floor_cycles");

        if (got != cases[i].floor_cycles)
            fail_msg("%s: %" G_GINT64_FORMAT " cycles", cases[i].name, got);
    }
}

static void
test_no_shape_gives_no_floor(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim_piped("LDS" TWO_WAY, "predict", "-", "--gpu", "h100", "--json");

    assert_status(run, 0);
    assert_null(strstr(run->out, "floor"));
    assert_null(strstr(run->out, "blocks_per_sm"));
}

static void
test_which_floor_binds(G_GNUC_UNUSED void **state)
{
    const char *trace =
        "kernel k grid=1\nLDS n=100" TWO_WAY "executed DFMA n=1000\nexecuted LDS n=100\nexecuted NOP n=100\n";
    g_autoptr(JsonNode) report = predict_on_h100(trace);
    g_autoptr(Run) table = banksim_piped(trace, "predict", "-", "--gpu", "h100");

    assert_int_equal(json_int_at(report, "kernels.0.floor_cycles"), 200);
    assert_int_equal(json_int_at(report, "kernels.0.issue_floor_cycles"), 300);
    assert_int_equal(json_int_at(report, "kernels.0.arithmetic_floor_cycles"), 500);
    assert_string_equal(json_text_at(report, "kernels.0.bound_by"), "arithmetic");
    assert_contains(table->out, "cost you nothing");
}

static void
test_merged_launches_give_their_mean_work(G_GNUC_UNUSED void **state)
{
    g_autoptr(JsonNode) report =
        predict_on_h100("kernel k grid=1\nexecuted DFMA n=7000\n"
                        "kernel k grid=1\nexecuted NOP n=800\nexecuted DFMA n=1000\n");

    assert_int_equal(json_int_at(report, "kernels.0.issue_floor_cycles"), 1100);
    assert_int_equal(json_int_at(report, "kernels.0.arithmetic_floor_cycles"), 2000);
}

static void
test_no_promise_when_traffic_is_left_out(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim_piped("kernel k grid=1\nLDS" TWO_WAY "executed DFMA n=1000\nnote unknown\n",
                                       "predict", "-", "--gpu", "h100");

    assert_contains(run->out, "conflicts that were counted");
    assert_null(strstr(run->out, "cost you nothing"));
}

static void
test_sgemm(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim("predict", "traces/examples/sgemm.trace", "--gpu", "h100", "--json");
    g_autoptr(JsonNode) report = parse_json(run->out);

    assert_int_equal(json_int_at(report, "kernels.0.floor_cycles"), 2392064);
    assert_int_equal(json_int_at(report, "kernels.0.blocks_per_sm"), 2);
}

static void
test_occupancy(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *arch;
        unsigned threads, registers, shared_bytes, blocks_per_sm;
        Limit limit;
    } cases[] = {
        { "sm_75", 32, 32, 8192, 8, LIMIT_SHARED_MEMORY },
        { "sm_90", 32, 0, 0, 32, LIMIT_BLOCKS },
        { "sm_90", 1024, 32, 0, 2, LIMIT_THREADS },
        { "sm_90", 1024, 33, 0, 1, LIMIT_REGISTERS },
        { "sm_90", 128, 0, 113 * 1024, 2, LIMIT_SHARED_MEMORY },
        { "sm_90", 128, 0, 113 * 1024 + 1, 1, LIMIT_SHARED_MEMORY },
        { "sm_90", 128, 0, 227 * 1024 + 1, 0, LIMIT_SHARED_MEMORY },
        { "sm_61", 128, 0, 48 * 1024 + 1, 0, LIMIT_SHARED_MEMORY },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Occupancy got = occupancy_of(arch_find(cases[i].arch, NULL), cases[i].threads, cases[i].registers,
                                     cases[i].shared_bytes);

        if (got.blocks_per_sm != cases[i].blocks_per_sm || got.limit != cases[i].limit)
            fail_msg("row %zu: %u blocks, limited by %s", i, got.blocks_per_sm, limit_name(got.limit));
    }
}

static unsigned
predict_latency(const char *load, const char *stride)
{
    Lanes lanes = { .active = UINT32_MAX };
    Service service;
    Op op;

    if (!op_parse(load, &op, NULL))
        return g_str_equal(load, "L1")   ? L1_HIT_CYCLES
               : g_str_equal(load, "L2") ? L2_HIT_CYCLES
                                         : DRAM_CYCLES;
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        lanes.shared[lane] = lane * g_ascii_strtoull(stride, NULL, 10);
    service_of(arch_default(), &op, &lanes, &service);
    return shared_load_latency(&service);
}

static void
test_measured_latencies(G_GNUC_UNUSED void **state)
{
    g_autofree char *text = read_file("traces/timing/h100-latency.txt", NULL);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);

    assert_int_equal(g_strv_length(lines), 22);
    for (char **line = lines + 1; *line != NULL; line++) {
        g_auto(GStrv) words = g_regex_split_simple(" +", *line, 0, 0);
        unsigned predicted = predict_latency(words[0], words[1]);

        if (fabs(predicted - g_ascii_strtod(words[2], NULL)) > 0.5)
            fail_msg("%s: predicted %u", *line, predicted);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_busiest_sm),
        cmocka_unit_test(test_no_shape_gives_no_floor),
        cmocka_unit_test(test_which_floor_binds),
        cmocka_unit_test(test_merged_launches_give_their_mean_work),
        cmocka_unit_test(test_no_promise_when_traffic_is_left_out),
        cmocka_unit_test(test_sgemm),
        cmocka_unit_test(test_occupancy),
        cmocka_unit_test(test_measured_latencies),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
