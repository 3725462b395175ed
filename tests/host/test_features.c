/* What `--run` computes, on features.cu, which checks its own results. */
#include "support/support.h"

static const char *program;

static void
test_the_programs_checks_pass(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim("predict", program, "--run", "--json");

    assert_status(run, 0);
    assert_string_equal(run->err, "done\n");
}

static void
test_freeing_twice_is_an_error(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim("predict", program, "--run", "--", "twice");

    assert_status(run, 2);
    assert_contains(run->err, "free already");
}

int
main(G_GNUC_UNUSED int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_programs_checks_pass),
        cmocka_unit_test(test_freeing_twice_is_an_error),
    };

    program = argv[1];
    return cmocka_run_group_tests(tests, NULL, NULL);
}
