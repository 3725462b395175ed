/* Global sectors of whole launches. tests/model/test_sectors.c has the rule for one request. */
#include "sass/arguments/arguments.h"
#include "sass/harness.h"
#include "sass/run/global_run.h"

static Binary *binary;
static const char *kernels_path;

static Profile *
count(const Listing *listing, Dim3 grid, const char *arguments, bool every_block, uint64_t *work)
{
    g_autoptr(LaunchSetup) setup = setup_new(listing, grid, (Dim3){ 64, 1, 1 }, 0);
    g_autoptr(GArray) notes = argument_notes_new();
    g_autoptr(Profiler) profiler = profiler_new(&(ProfileOptions){ .with_global = true });
    g_autoptr(Stream) stream = stream_new(profiler_sink(profiler), NULL);

    assert_true(arguments_apply(&(ArgumentOptions){ .text = arguments }, setup, notes, NULL));
    assert_true(global_run(setup, &(GridOptions){ .every_block = every_block, .work = work },
                           (GridEffort){ 0 }, stream, NULL));
    assert_true(stream_finish(stream, NULL));
    return profiler_finish(profiler, arch_default());
}

static const GlobalProfile *
global_of(const Profile *profile)
{
    return ((const KernelProfile *) profile->kernels->pdata[0])->global;
}

static void
test_boxes_agree_with_every_block(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (guint i = 0; i < 40 * binary->listings->len; i++) {
        const Listing *listing = binary->listings->pdata[i % binary->listings->len];
        Dim3 grid = { g_rand_int_range(random, 1, 40), g_rand_int_range(random, 1, 6), 1 };
        g_autofree char *arguments =
            g_strdup_printf("_,_,%d,%d", g_rand_int_range(random, 0, 100), g_rand_int_range(random, 0, 2000));
        g_autoptr(Profile) quick = count(listing, grid, arguments, false, NULL);
        g_autoptr(Profile) plain = count(listing, grid, arguments, true, NULL);

        if (memcmp(&global_of(quick)->loads, &global_of(plain)->loads, sizeof(SectorTotals)) != 0 ||
            memcmp(&global_of(quick)->stores, &global_of(plain)->stores, sizeof(SectorTotals)) != 0 ||
            global_of(quick)->is_estimate || global_of(quick)->has_gap != global_of(plain)->has_gap)
            fail_msg("%s, grid %u,%u, %s", listing->function->name, grid.x, grid.y, arguments);
    }
}

/* Seven of eight rows of 1,001 floats start within a sector, and their warps take five sectors and not four.
 */
static void
test_misaligned_rows_run_once(G_GNUC_UNUSED void **state)
{
    uint64_t work = 0;
    g_autoptr(Profile) profile =
        count(binary_listing(binary, "rows"), (Dim3){ 15, 64000, 1 }, "_,_,1001,1001", false, &work);

    assert_int_equal(global_of(profile)->stores.sectors, 30 * 8000 * (4 + 7 * 5));
    assert_int_equal(global_of(profile)->stores.ideal_sectors, 30 * 64000 * 4);
    assert_int_equal(global_of(profile)->loads.sectors, 30 * 64000 * 32);
    assert_false(global_of(profile)->is_estimate);
    assert_in_range(work, 1, 2000);
}

static void
test_reports_say_what_is_not_exact(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *kernel, *grid, *arguments, *basis, *words;
        int64_t load_sectors, store_sectors; /* -1 for any */
    } cases[] = {
        { "rows", "2", "_,_,8,128", "measured", "128 loaded (8.00× the ideal), 16 stored", 128, 16 },
        { "generic", "1", "_,_,0,16", "measured", "0 loaded, 14 stored", 0, 14 },
        { "copies", "2", "_,_,64,72", "measured", "9 loaded", 9, 0 },
        { "atomics", "1", "_,_,8,0", "measured", "8 loaded, 0 stored", 8, 0 },
        { "gather", "1", "_,_,0,0", "data-dependent", "at least 8 loaded, 8 stored; accesses that", 8, 8 },
        { "filter", "1", "_,_,0,3", "data-dependent", "incomplete", 8, 0 },
        { "squares", "30000,30000", "_,_,1,0", "estimate", "global sectors: about", -1, -1 },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
#define PREDICT(flag)                                                                                        \
    banksim("predict", kernels_path, "--kernel", cases[i].kernel, "--grid", cases[i].grid, "--block", "64",  \
            "--args", cases[i].arguments, flag)
        g_autoptr(JsonNode) report = report_of(PREDICT("--json"));
        JsonNode *global = json_at(report, "kernels.0.global");

        assert_says(PREDICT("--gpu=h100"), 0, cases[i].words);
        assert_string_equal(json_text_at(global, "basis"), cases[i].basis);
        if (cases[i].load_sectors >= 0) {
            assert_int_equal(json_int_at(global, "load_sectors"), cases[i].load_sectors);
            assert_int_equal(json_int_at(global, "store_sectors"), cases[i].store_sectors);
        }
    }
}

static void
test_launches_add_up(G_GNUC_UNUSED void **state)
{
    static const char launch[] = "kernel k\nglobal LDG.E at=a n=2 sectors=9 ideal=8\nglobal end\n";
    g_autofree char *twice = g_strconcat(launch, launch, NULL),
                    *one_unknown = g_strconcat(launch, "kernel k\n", NULL);
    g_autoptr(JsonNode) both = report_of(banksim_piped(twice, "predict", "-", "--json"));
    g_autoptr(JsonNode) half = report_of(banksim_piped(one_unknown, "predict", "-", "--json"));

    assert_int_equal(json_int_at(both, "kernels.0.global.load_sectors"), 18);
    assert_int_equal(json_int_at(both, "kernels.0.global.lines.0.ideal_sectors"), 16);
    assert_true(json_node_get_boolean(json_at(both, "kernels.0.global.complete")));
    assert_false(json_node_get_boolean(json_at(half, "kernels.0.global.complete")));
    assert_says(banksim_piped("global LDS n=1\n", "predict", "-"), 2, "global memory");
    assert_says(banksim_piped("global LDG n=1 ideal=1\n", "predict", "-"), 2, "fewer sectors than its ideal");
}

int
main(G_GNUC_UNUSED int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_boxes_agree_with_every_block),
        cmocka_unit_test(test_misaligned_rows_run_once),
        cmocka_unit_test(test_reports_say_what_is_not_exact),
        cmocka_unit_test(test_launches_add_up),
    };

    kernels_path = argv[1];
    binary = binary_open(kernels_path, "sm_90", NULL);

    int status = cmocka_run_group_tests(tests, NULL, NULL);

    binary_free(binary);
    return status;
}
