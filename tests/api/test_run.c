/* The commands of banksim.h, and what a source can be given beyond its options. */
#include "support/support.h"

#include <banksim.h>
#include <math.h>

enum {
    N_THREADS = 4,
};

static const char column_layout[] = "#define PAD 0\nblock(32); __shared__ float tile[32][32 + PAD];\n"
                                    "store(tile[0][lane]);\nload(tile[lane][0]);\n";

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BanksimSource, banksim_source_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BanksimResult, banksim_result_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BanksimError, banksim_error_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BanksimCache, banksim_cache_free)

static BanksimResult *
run(const BanksimSource *source, const char *command, const char *const *flags)
{
    BanksimError *error = NULL;
    BanksimResult *result = banksim_run(source, command, flags, &error);

    if (result == NULL)
        fail_msg("%s: %s", command, error->message);
    return result;
}

static void
assert_refused(const BanksimSource *source, const char *command, const char *const *flags,
               const char *message)
{
    g_autoptr(BanksimError) error = NULL;

    assert_null(banksim_run(source, command, flags, &error));
    assert_contains(error->message, message);
}

static void
test_text_and_json_are_the_programs(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = { { "predict", "--gpu=h100" },
                                            { "predict", "--sweep=PAD=0..2" },
                                            { "explain", "--all" },
                                            { "fix", "--top=2" } };
    g_autoptr(BanksimSource) source = banksim_source_layout(column_layout);

    assert_true(banksim_source_set(source, "grid", "7", NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(BanksimResult) result = run(source, cases[i][0], STRINGS(cases[i][1]));
        g_autoptr(Run) text = banksim(cases[i][0], "-e", column_layout, "--grid=7", cases[i][1]);
        g_autoptr(Run) json = banksim(cases[i][0], "-e", column_layout, "--grid=7", cases[i][1], "--json");

        assert_true(result->passed);
        assert_string_equal(result->text, text->out);
        assert_string_equal(result->json, g_strchomp(json->out));
    }
}

static void
test_values_by_path(G_GNUC_UNUSED void **state)
{
    g_autoptr(BanksimSource) source = banksim_source_layout(column_layout);
    g_autoptr(BanksimResult) result = run(source, "predict", STRINGS("--gpu", "h100", "--max-conflicts=0"));

    assert_false(result->passed);
    assert_contains(result->warnings, "31 conflicts, over the limit of 0");
    assert_true(banksim_result_number(result, "total.wavefronts") == 33);
    assert_true(banksim_result_number(result, "complete") == 1);
    assert_true(banksim_result_number(result, "kernels[0].sites") == 2);
    assert_true(banksim_result_number(result, "kernels[0].occupancy") == 0.5);
    assert_true(banksim_result_number(result, "kernels[0].floor_us") > 0);
    assert_string_equal(banksim_result_string(result, "kernels[0].sites[1].op"), "STS");
    for (const char *const *path = STRINGS("kernels[1]", "kernels[x]", "total", "total.requests.x", "no");
         *path; path++) {
        assert_true(isnan(banksim_result_number(result, *path)));
        assert_null(banksim_result_string(result, *path));
    }
}

static void
test_plot_and_help(G_GNUC_UNUSED void **state)
{
    g_autoptr(BanksimSource) source = banksim_source_layout(column_layout);
    g_autoptr(BanksimResult) plotted = run(source, "plot", STRINGS("-o", scratch_path("page.html")));
    g_autoptr(BanksimResult) help = run(source, "fix", STRINGS("--help"));
    g_autofree char *page = read_file(scratch_path("page.html"), NULL);

    assert_null(plotted->json);
    assert_contains(page, "<svg");
    assert_contains(help->text, "--top");
}

static void
test_refusals(G_GNUC_UNUSED void **state)
{
    g_autoptr(BanksimSource) source = banksim_source_layout(column_layout);
    g_autoptr(BanksimSource) empty = banksim_source_list(NULL, 0);

    assert_refused(source, "capture", NULL, "the library runs predict");
    assert_refused(source, NULL, NULL, "the library runs predict");
    assert_refused(source, "predict", STRINGS("--gpus=h100"), "--gpus");
    assert_refused(source, "predict", STRINGS("other.layout"), "give one source");
    assert_refused(empty, "predict", STRINGS("--max-conflicts=0"), "is empty");
    assert_refused(empty, "predict", STRINGS("--grid=2"), "has its own");
}

static void
test_list(G_GNUC_UNUSED void **state)
{
    g_autoptr(BanksimSource) plain = banksim_source_layout(column_layout);
    g_autoptr(BanksimSource) padded = banksim_source_layout(column_layout);
    g_autoptr(BanksimSource) list = banksim_source_list((const BanksimSource *[]){ plain, padded, plain }, 3);

    assert_true(banksim_source_set(padded, "define", "PAD=1", NULL));

    g_autoptr(BanksimResult) result = run(list, "predict", STRINGS("--gpu=a100"));

    assert_true(banksim_result_number(result, "total.wavefronts") == 33 + 2 + 33);
    assert_string_equal(banksim_result_string(result, "arch"), "sm_80");
    assert_true(banksim_source_set(padded, "arch", "sm_75", NULL));
    assert_refused(list, "predict", NULL, "both sm_90 and sm_75");
}

static void *
explain_with_own_padding(void *padding)
{
    g_autoptr(BanksimSource) source = banksim_source_layout(column_layout);
    g_autofree char *flag = g_strdup_printf("-DPAD=%u", GPOINTER_TO_UINT(padding));
    g_autofree char *expected = g_strdup_printf("1 request, %u wavefronts", GPOINTER_TO_UINT(padding));
    bool all_right = true;

    for (unsigned i = 0; i < 50; i++) {
        g_autoptr(BanksimResult) result = banksim_run(source, "explain", STRINGS(flag), NULL);

        all_right &= result != NULL && strstr(result->text, expected) != NULL;
    }
    return GINT_TO_POINTER(all_right);
}

static void
test_threads_keep_their_output_apart(G_GNUC_UNUSED void **state)
{
    GThread *threads[N_THREADS];

    for (unsigned i = 0; i < N_THREADS; i++)
        threads[i] = g_thread_new("tuner", explain_with_own_padding, GUINT_TO_POINTER(2u << i));
    for (unsigned i = 0; i < N_THREADS; i++)
        assert_non_null(g_thread_join(threads[i]));
}

static void
test_cancelled_beforehand(G_GNUC_UNUSED void **state)
{
    g_autoptr(BanksimSource) source = banksim_source_layout(column_layout);
    g_autoptr(BanksimError) error = NULL;
    sig_atomic_t cancelled = 1;

    banksim_source_set_cancel(source, &cancelled);
    assert_null(banksim_fix(source, &error));
    assert_int_equal(error->code, BANKSIM_CANCELLED);
    assert_null(banksim_predict(source, NULL));
    assert_refused(source, "explain", NULL, "cancelled");
    cancelled = 0;
    banksim_result_free(run(source, "predict", NULL));
}

#ifdef HAS_NVCC
static void
test_buffers_and_cache(G_GNUC_UNUSED void **state)
{
    g_autoptr(BanksimCache) cache = banksim_cache_new();
    g_autoptr(BanksimSource) source = banksim_source_file("tests/python/gather.cu");
    g_autofree char *nvcc = g_strdup(g_getenv("BANKSIM_NVCC"));
    int32_t indices[BANKSIM_LANES];

    banksim_source_set_cache(source, cache);
    banksim_source_set_buffer(source, "indices", indices, sizeof indices);
    for (int stride = 1; stride <= 4; stride *= 2) {
        for (int lane = 0; lane < BANKSIM_LANES; lane++)
            indices[lane] = lane * stride;

        g_autoptr(BanksimResult) result =
            run(source, "predict", STRINGS("--block=32", "--args=_,@indices,1"));

        assert_true(banksim_result_number(result, "subtotals.loads.wavefronts") == stride);
        g_setenv("BANKSIM_NVCC", "/no/nvcc", TRUE);
    }
    assert_refused(source, "predict", STRINGS("-DOTHER"), "nvcc was not found");
    nvcc != NULL ? (void) g_setenv("BANKSIM_NVCC", nvcc, TRUE) : g_unsetenv("BANKSIM_NVCC");
}
#endif

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_text_and_json_are_the_programs),
        cmocka_unit_test(test_values_by_path),
        cmocka_unit_test(test_plot_and_help),
        cmocka_unit_test(test_refusals),
        cmocka_unit_test(test_list),
        cmocka_unit_test(test_threads_keep_their_output_apart),
        cmocka_unit_test(test_cancelled_beforehand),
#ifdef HAS_NVCC
        cmocka_unit_test(test_buffers_and_cache),
#endif
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
