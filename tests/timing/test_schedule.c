/* The schedule of the kernels in cuda/examples/overlap.cu, against their cycles on an H100. */
#include "support/support.h"

#include <stdlib.h>
#include <string.h>

enum {
    LOOP_OVERHEAD_CYCLES = 40, /* at most, for the address, the use and the branch */
};

static const char *cubin;

static JsonNode *
schedule(const char *kernel, const char *arguments, const char *global_latency)
{
    g_autoptr(Run) run = banksim("explain", "--schedule", "--json", cubin, "--kernel", kernel, "--grid", "1",
                                 "--block", "32", "--args", arguments, "--global-latency", global_latency);

    assert_status(run, 0);
    return parse_json(run->out);
}

static int64_t
measured_cycles(const char *kernel, unsigned column)
{
    g_autofree char *text = read_file("traces/examples/overlap.txt", NULL);
    g_autofree char *label = g_strdup_printf("\n%s ", kernel);
    double cycles = 0;

    assert_contains(text, label);

    char *figures = strstr(text, label) + strlen(label);

    for (unsigned i = 0; i <= column; i++)
        cycles = g_ascii_strtod(figures, &figures);
    return cycles;
}

static int64_t
cycles_to_first_use(JsonNode *report)
{
    return json_int_at(report, "loads.0.work_cycles") + json_int_at(report, "loads.0.exposed_cycles");
}

static void
test_work_hides_a_conflicted_load(G_GNUC_UNUSED void **state)
{
    g_autoptr(JsonNode) some_work = schedule("shared_load_8", "_,32,4", "1");
    g_autoptr(JsonNode) much_work = schedule("shared_load_32", "_,32,4", "1");

    assert_int_equal(json_int_at(some_work, "loads.0.latency_cycles"), 85);
    assert_in_range(json_int_at(some_work, "loads.0.exposed_cycles"), 45, 55);
    assert_int_equal(json_int_at(much_work, "loads.0.exposed_cycles"), 0);
    assert_in_range(measured_cycles("shared_load_8", 3) - cycles_to_first_use(some_work), 0,
                    LOOP_OVERHEAD_CYCLES);
    assert_in_range(measured_cycles("shared_load_32", 3) - cycles_to_first_use(much_work), 0,
                    LOOP_OVERHEAD_CYCLES);
}

static void
test_global_loads(G_GNUC_UNUSED void **state)
{
    g_autoptr(JsonNode) hoisted = schedule("load_last", "_,_,4", "281");
    g_autoptr(JsonNode) pinned = schedule("load_after_store", "_,_,4", "281");

    assert_true(json_int_at(hoisted, "loads.0.independent_instructions") >= 64);
    assert_in_range(measured_cycles("load_last", 0) - cycles_to_first_use(hoisted), 0, LOOP_OVERHEAD_CYCLES);
    assert_in_range(json_int_at(pinned, "loads.0.exposed_cycles"), 260, 281);
}

static void
test_a_copy_is_used_two_trips_later(G_GNUC_UNUSED void **state)
{
    g_autoptr(JsonNode) report = schedule("stage_by_cp_async", "_,_,4", "500");

    assert_string_equal(json_text_at(report, "loads.2.kind"), "cp.async");
    assert_in_range(json_int_at(report, "loads.2.independent_instructions"), 2 * 64, 3 * 64);
    assert_int_equal(json_int_at(report, "loads.2.exposed_cycles"), 0);
}

static void
test_a_trace_has_no_schedule(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim("explain", "--schedule", "traces/examples/sgemm.trace");

    assert_status(run, 2);
    assert_contains(run->err, "no machine code");
}

int
main(G_GNUC_UNUSED int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_work_hides_a_conflicted_load),
        cmocka_unit_test(test_global_loads),
        cmocka_unit_test(test_a_copy_is_used_two_trips_later),
        cmocka_unit_test(test_a_trace_has_no_schedule),
    };

    cubin = argv[1];
    return cmocka_run_group_tests(tests, NULL, NULL);
}
