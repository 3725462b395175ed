/* Trips of a loop are counted without being run, only if running all of them plainly gives the same. */
#include "sass/harness.h"

#include <inttypes.h>

/* Mostly small, so that conditions turn within the loop; some near where 32 bits wrap. */
static int32_t
draw_argument(GRand *random)
{
    static const uint32_t centres[] = { 0, 0, 0, 0x80000000U, 0x01000000U };

    return (int32_t) (centres[g_rand_int_range(random, 0, G_N_ELEMENTS(centres))] +
                      g_rand_int_range(random, -200, 400));
}

static void
check_launch(const Binary *binary, const char *launch)
{
    g_autoptr(Multiset) folded = multiset_new(), plain = multiset_new();

    folded->with_effort = plain->with_effort = true;
    binary_run(binary, launch, NULL, &folded->sink);
    binary_run_plainly(binary, launch, &plain->sink);

    g_autofree char *difference = multiset_difference(folded, plain);
    SectorTotals sectors = binary_count_sectors(binary, launch, false),
                 all = binary_count_sectors(binary, launch, true);

    if (difference)
        fail_msg("%s: %s", launch, difference);
    if (memcmp(&sectors, &all, sizeof all) != 0)
        fail_msg("%s: %" PRIu64 " sectors against %" PRIu64, launch, sectors.sectors, all.sectors);
}

static void
check_random_launches(const Binary *binary, guint n_rounds)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(cubin_sm(binary->cubin));

    for (guint i = 0; i < binary->listings->len * n_rounds; i++) {
        const Listing *listing = binary->listings->pdata[i % binary->listings->len];
        g_autoptr(GString) launch = g_string_new(listing->function->symbol);

        g_string_append_printf(launch, " %d", g_rand_int_range(random, 1, 6));
        g_string_append_printf(launch, ",%d", g_rand_int_range(random, 1, 3));
        g_string_append_printf(launch, " 64 0 _,%d", g_rand_int_range(random, 0, 300));
        for (unsigned argument = 0; argument < 3; argument++)
            g_string_append_printf(launch, ",%d", draw_argument(random));
        check_launch(binary, launch->str);
    }
}

static void
check_long_loops(const Binary *binary)
{
    static const char *const kernels[] = { "plain",       "unrolled",    "downwards",      "wide",
                                           "by_block",    "by_division", "by_warp",        "grid_stride",
                                           "two_buffers", "stages",      "seldom",         "nested",
                                           "used_after",  "extremes",    "unknown_branch", "left_in_memory",
                                           "producer",    "spilled" };

    for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++) {
        g_autofree char *launch = g_strconcat(kernels[i], " 5,2 64 0 _,1000000,21,7,0", NULL);
        uint64_t steps =
            binary_run(binary, launch, &(GridOptions){ .max_steps = 100000 }, &(Sink){ 0 }).steps;

        if (steps > 100000)
            fail_msg("%s took %" PRIu64 " steps", launch, steps);
    }
}

static void
test_folded_loops_agree_with_every_trip(G_GNUC_UNUSED void **state)
{
    g_autoptr(Binary) binary = binary_open("tests/sass/loops.cu", "sm_90", NULL);

    check_random_launches(binary, 8);
    check_long_loops(binary);
    /* A spilled offset still shows how it differs from block to block. */
    assert_int_equal(binary_run(binary, "spilled 100,20 64 0 _,3,21,0,0", NULL, &(Sink){ 0 }).blocks_run, 1);
}

/* It has 64-bit additions and comparisons of its own. */
static void
test_folded_loops_agree_on_sm_120(G_GNUC_UNUSED void **state)
{
    g_autoptr(Binary) binary = binary_open("tests/sass/loops.cu", "sm_120", NULL);

    check_random_launches(binary, 3);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_folded_loops_agree_with_every_trip),
        cmocka_unit_test(test_folded_loops_agree_on_sm_120),
    };

    use_scratch_cache();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
