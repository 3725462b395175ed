/* What the interpreter records for the time model. */
#include "sass/harness.h"
#include "sass/sample/sample.h"

static void
test_each_constant_load_keeps_its_own_price(G_GNUC_UNUSED void **state)
{
    g_autoptr(Binary) binary = binary_open("tests/sass/constant_loads.cu", "sm_80", NULL);
    const Listing *listing = binary_listing(binary, "constant_loads");
    g_autoptr(LaunchSetup) setup = setup_new(listing, (Dim3){ 1, 1, 1 }, (Dim3){ WARP_LANES, 1, 1 }, 0);
    g_autoptr(LaunchSample) sample = launch_sample_new(setup, gpu_find("a100", NULL), 0);
    bool is_priced[UINT8_MAX + 1] = { false };

    for (guint i = 0; i < sample->requests->len; i++)
        is_priced[g_array_index(sample->requests, SampledRequest, i).repeats] = true;
    for (unsigned n_addresses = 2; n_addresses <= WARP_LANES; n_addresses++)
        if (!is_priced[n_addresses])
            fail_msg("no load has %u addresses", n_addresses);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_constant_load_keeps_its_own_price),
    };

    use_scratch_cache();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
