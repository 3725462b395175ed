/* What `--run` computes, on results.cu, which checks its own results. */
#include "support/support.h"

#include <string.h>

static const char *program;

/* The program's output is then on standard error. */
static Run *
run_part(const char *part, const char *budget)
{
    return banksim("predict", program, "--run", "--json", "--compute", budget, "--", part);
}

static bool
is_computed(const Run *run)
{
    g_autoptr(JsonNode) report = parse_json(run->out);

    return json_node_get_boolean(json_at(report, "program.computed"));
}

static void
test_results_equal_the_hosts(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim("predict", program, "--run", "--json", "--", "all");

    assert_status(run, 0);
    assert_string_equal(run->err, "done\n");
    assert_true(is_computed(run));
}

static void
test_kernels_print(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_part("print", "all");

    assert_string_equal(run->err, "0: zero|+1.50|0x10000000000|x|-2|007%\n"
                                  "1: one |+1.50|0x10000000000|x|-2|007%\ndone\n");
}

static void
test_budget(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) small = run_part("product", "1000");
    g_autoptr(Run) none = run_part("product", "none");
    g_autoptr(Run) repeats = run_part("repeats", "100000");
    g_autoptr(Run) wrong = run_part("product", "some");

    assert_false(is_computed(small));
    assert_contains(small->out, "past the budget of 1000 instructions");
    assert_contains(small->out, "--compute all");
    assert_contains(small->err, "is false");
    assert_false(is_computed(none));
    assert_null(strstr(none->out, "budget"));
    assert_true(is_computed(repeats));
    assert_string_equal(repeats->err, "done\n");
    assert_status(wrong, 2);
    assert_contains(wrong->err, "all, none or a number");
}

static void
test_missing_definition_is_named(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_part("undefined", "all");

    assert_false(is_computed(run));
    assert_contains(run->out, "read_counter was not computed: banksim cannot compute CS2R");
    assert_contains(run->out, "were not computed either");
}

static void
test_faults_are_errors(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *part, *kernel, *problem;
    } cases[] = {
        { "faulty-global", "of overrun: ",
          "in block (1,0,0), warp 0: thread (8,0,0) accesses 4 B out of range, at offset 160 of an "
          "allocation of 160 B" },
        { "faulty-shared", "of overrun_shared: ", "out of range, at shared address 5024" },
        { "faulty-host", "of count_up: ", "which is not in the GPU's memory" },
        { "faulty-alignment", "of count_up: ", "not aligned" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Run) run = run_part(cases[i].part, "all");
        g_autoptr(Run) priced = run_part(cases[i].part, "none");

        assert_status(run, 2);
        assert_contains(run->err, cases[i].kernel);
        assert_contains(run->err, "results.cu:");
        assert_contains(run->err, cases[i].problem);
        assert_status(priced, 0);
    }
}

static void
test_interrupt_ends_a_launch(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_part("faulty-wait", "all");

    assert_false(is_computed(run));
    assert_contains(run->out, "ended by a signal");
}

int
main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_results_equal_the_hosts),
        cmocka_unit_test(test_kernels_print),
        cmocka_unit_test(test_budget),
        cmocka_unit_test(test_missing_definition_is_named),
        cmocka_unit_test(test_faults_are_errors),
        cmocka_unit_test(test_interrupt_ends_a_launch),
    };

    program = argv[argc - 1];
    return cmocka_run_group_tests(tests, NULL, NULL);
}
