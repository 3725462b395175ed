/* The names, shapes and places that a .cu source gives its shared arrays, checked against the addresses in
 * the machine code. */
#include "analysis/diagnosis/diagnosis.h"
#include "source/source.h"
#include "support/support.h"

static const char path[] = "tests/sass/shared_arrays.cu";

/* Returns how many stores it checked. */
static unsigned
check_names(const char *kernel_name, const char *arch_name)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = read_file(path, NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    SourceOptions options = { path,
                              .arch = arch_find(arch_name, NULL),
                              .kernel = kernel_name,
                              .block = { 32, 1, 1 },
                              .dynamic_shared_bytes = 2048,
                              .arguments = "2" };
    g_autoptr(Source) source = source_open(&options, &error);

    if (source == NULL)
        fail_msg("%s", error->message);
    compiled_kernel_want_array_types(source_compiled_kernel(source));

    g_autoptr(Profile) profile =
        source_profile(source, &(ProfileOptions){ .by_pc = true, .max_distinct = 64 }, NULL);
    const KernelProfile *kernel = profile->kernels->pdata[0];
    g_autoptr(GPtrArray) regions = regions_find(kernel);

    for (unsigned i = 0; i < kernel->sites->len; i++) {
        const SiteProfile *site = kernel->sites->pdata[i];
        const char *line = lines[g_ascii_strtoull(strrchr(site->site->at, ':') + 1, NULL, 10) - 1];
        g_autofree char *name = element_name(regions, site->low_byte);

        assert_string_equal(name, strstr(line, "// ") + strlen("// "));
    }
    return kernel->sites->len;
}

static void
test_static_arrays(G_GNUC_UNUSED void **state)
{
    assert_int_equal(check_names("statics", "sm_90"), 10);
}

static void
test_pieces_of_a_dynamic_buffer(G_GNUC_UNUSED void **state)
{
    assert_int_equal(check_names("pieces", "sm_80"), 6);
    assert_int_equal(check_names("overlapping", "sm_90"), 2);
}

static void
test_fix_speaks_of_a_member(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim("fix", path, "--kernel", "member_with_conflicts", "--block", "32");

    assert_status(run, 0);
    assert_contains(run->out, "float all.tile[32][32], with conflicts");
    assert_contains(run->out, "#define all_tile_at(row, col) all.tile[row][(col) ^");
    assert_contains(run->out, "// Declare the member as volatile float tile[32][33].");
}

static void
test_predict_names_the_array(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim("predict", path, "--kernel", "member_with_conflicts", "--block", "32");

    assert_true(g_regex_match_simple(":\\d+ +all +STS", run->out, 0, 0));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_static_arrays),
        cmocka_unit_test(test_pieces_of_a_dynamic_buffer),
        cmocka_unit_test(test_predict_names_the_array),
        cmocka_unit_test(test_fix_speaks_of_a_member),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
