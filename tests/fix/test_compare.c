/* Two versions of a kernel on the same inputs. */
#include "base/tools.h"
#include "sass/compute/compare.h"
#include "support/support.h"
#include "support/toolkit.h"

#include <string.h>

static Comparison
compare_pair(const char *name, unsigned n_blocks, const char *arguments, uint64_t max_work)
{
    static const char *cubin;
    Comparison comparison = { 0 };

    skip_without_toolkit();
    if (cubin == NULL) {
        g_autoptr(GBytes) built = tool_run(STRINGS("nvcc", "-cubin", "-arch=sm_90", "tests/fix/versions.cu",
                                                   "-o", scratch_path("versions.cubin")),
                                           NULL, NULL);

        assert_non_null(built);
        cubin = scratch_path("versions.cubin");
    }

    g_autofree char *first = g_strconcat(name, "_a", NULL), *second = g_strconcat(name, "_b", NULL);
    CompiledOptions options = { cubin,
                                .from = COMPILED_FROM_BINARY,
                                .kernel = first,
                                .grid = { n_blocks, 1, 1 },
                                .block = { 32, 32, 1 },
                                .arguments = arguments };
    g_autoptr(CompiledKernel) original = compiled_kernel_open(&options, NULL);

    options.kernel = second;

    g_autoptr(CompiledKernel) edited = compiled_kernel_open(&options, NULL);

    assert_non_null(original);
    assert_non_null(edited);
    compare_compiled_kernels(original, edited, (CompareOptions){ arch_default(), max_work }, &comparison);
    return comparison;
}

static void
test_equal_versions(G_GNUC_UNUSED void **state)
{
    Comparison whole = compare_pair("right", 5, "_,_", 0);
    Comparison sampled = compare_pair("right", 5000, "_,_", 1);

    assert_true(comparison_is_proof(&whole) && whole.used_random_inputs);
    assert_int_equal(whole.n_bytes, 5 * 4096);
    assert_int_equal(whole.n_computed_blocks, 5);
    assert_true(comparison_is_proof(&sampled));
    assert_int_equal(sampled.n_blocks, 5000);
    assert_int_equal(sampled.n_bytes, 2 * 4096);
}

/* Only the last block is wrong. Inputs that are all zeros, or that give NaNs, would hide that. */
static void
test_wrong_versions(G_GNUC_UNUSED void **state)
{
    static const char zeros[2048];

    skip_without_toolkit();

    g_autofree char *of_zeros = g_strdup_printf("@%s,_", scratch_bytes("zeros", zeros, sizeof zeros));

    assert_true(compare_pair("wrong", 5000, "_,_", 1).differs);
    assert_true(compare_pair("wrong", 1, of_zeros, 0).differs);
    assert_true(compare_pair("logarithm", 2, "_,_", 0).differs);
}

static void
test_results_that_prove_nothing(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][3] = {
        { "silent", "_,_", "wrote nothing" },
        { "flat", "_,_", "the same value" },
        { "right", "?,_", "not known" },
        { "right", "0,_", "not in the GPU's memory" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Comparison comparison = compare_pair(cases[i][0], 2, cases[i][1], 0);

        assert_false(comparison_is_proof(&comparison) || comparison.differs);
        assert_contains(comparison.why, cases[i][2]);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_equal_versions),
        cmocka_unit_test(test_wrong_versions),
        cmocka_unit_test(test_results_that_prove_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
