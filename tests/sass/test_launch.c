/* Choosing a compiled kernel, and typing its launch. */
#include "sass/harness.h"

#define CASES "tests/sass/launch_cases.cu"
#define launch(source, kernel, ...)                                                                          \
    banksim("predict", source, "--kernel", kernel, "--block", "32", __VA_ARGS__)

static const char *cubin, *debug_cubin;

typedef struct {
    const char *kernel, *arguments, *message;
} Mistake;

static int
build_cases(G_GNUC_UNUSED void **state)
{
    cubin = scratch_path("cases.cubin");
    debug_cubin = scratch_path("debug.cubin");
    nvcc(STRINGS("-cubin", "-arch=sm_90", "-lineinfo", CASES, "-o", cubin));
    nvcc(STRINGS("-cubin", "-arch=sm_90", "-G", CASES, "-o", debug_cubin));
    return 0;
}

static void
assert_refused(const char *source, const Mistake *mistakes, size_t n_mistakes)
{
    for (const Mistake *mistake = mistakes; mistake < mistakes + n_mistakes; mistake++) {
        g_autoptr(Run) run = launch(source, mistake->kernel, "--args", mistake->arguments);

        if (run->status != 2 || strstr(run->err, mistake->message) == NULL || strlen(run->err) > 1200)
            fail_msg("%s with %s: status %d\n%s", mistake->kernel, mistake->arguments, run->status, run->err);
    }
}

static void
test_kernels_are_chosen_by_part_or_number(G_GNUC_UNUSED void **state)
{
    static const Mistake mistakes[] = {
        { "gemm", "", "several kernels match 'gemm'" },
        { "gemm", "", "\n   7  gemm<std::integer_sequence<...>, std::integral_constant<...>, " },
        { "gemm", "", "std::integral_constant<int, 4>" },
        { "MAP", "", "number of one:\n   2  by_map(unsigned short const*)\n   3  by_map_of_reals(" },
        { "by_map", "", "by_map takes 1" },
        { "200", "", "no kernel is named '200'" },
        { "7", "?,0.5", "argument 2 (int) is '0.5': it takes a whole number" },
    };

    assert_refused(cubin, mistakes, G_N_ELEMENTS(mistakes));
    assert_exact(launch(cubin, "7", "--args", "?,0", "--json"), 2);
    assert_exact(launch(cubin, "constant<int,4>", "--args", "{},0", "--json"), 4);
    assert_exact(launch(cubin, "Clus", "--json"), 1);
    assert_says(
        banksim("predict", CASES), 2,
        "   5  by_scale(float scale, int offset)\n   6  by_shape(Shape shape, Nothing, float *out)\n");
}

static void
test_structs_take_their_layout_from_the_source(G_GNUC_UNUSED void **state)
{
    g_autofree char *strides = g_strconcat("@", scratch_bytes("strides", (int32_t[]){ 0, 2 }, 8), NULL);
    g_autofree char *in_order =
        g_strdup_printf("{ {0, 2}, %s, {?,2,?}, 2, 1, {{0,0},{2,0}}, 0.5, }", strides);
    g_autofree char *by_name =
        g_strdup_printf("{.second=1,%s,.shape={.n=1},.scale=2,.steps[1]={2}}", strides);
    static const Mistake mistakes[] = {
        { "by_shape", "{1,2},{},_", "too few values" },
        { "by_shape", "{1,2,3,4},{},_", "too many values; it has 3 fields:\n  int m, int n, int k" },
        { "by_shape", "{.q=1},{},_", "no field is named 'q'" },
        { "by_shape", "{1,2,3,{},_", "does not end with '}'" },
        { "by_problem", "{.second=300}", "'300' for char second: the number does not fit in 8 bits" },
        { "by_problem", "{.weight=_}", "for double weight: it is not a pointer" },
    };

    assert_exact(launch(CASES, "by_problem", "--args", in_order, "--json"), 32);
    assert_exact(launch(debug_cubin, "by_problem", "--args", by_name, "--json"), 8);
    assert_says(launch(debug_cubin, "by_problem", "--args", "{.second=1,_,1,1,1,1,.steps[1][0]=1}"), 0,
                "from argument 1's strides");
    assert_refused(debug_cubin, mistakes, G_N_ELEMENTS(mistakes));
}

static void
test_structs_of_machine_code_go_by_their_values(G_GNUC_UNUSED void **state)
{
    static const Mistake mistakes[] = {
        { "by_shape", "{8,8},{},_",
          "argument 1 (Shape shape) is '{8,8}': it has 12 bytes, and {int, int} makes 8" },
        { "by_shape", "{.k=2},{},_", "only the .cu file or a -G build" },
        { "by_shape", "{(word)1},{},_", "'word' is no known type" },
    };

    assert_exact(launch(cubin, "by_shape", "--args", "{8,8,2},{},_", "--json"), 2);
    assert_says(launch(cubin, "by_shape", "--args", "{8,8,2},{},_"), 0, "a struct of {int, int, int}");
    assert_exact(launch(cubin, "by_problem", "--args",
                        "{(char)0,(char)2,random(int[2],2..2),0,2,0,1.0,(short)0,0L,0L,2L,0L,(double)1}",
                        "--json"),
                 16);
    assert_refused(cubin, mistakes, G_N_ELEMENTS(mistakes));
}

static void
test_the_source_types_an_extern_c_kernel(G_GNUC_UNUSED void **state)
{
    assert_exact(launch(CASES, "by_scale", "--args", "4,0", "--json"), 4);
    assert_says(launch(cubin, "by_scale", "--args", "4"), 2,
                "takes 2:\n   1  float scale\n   2  int offset\n");
}

static int64_t
wavefronts_with_seed(const char *seed)
{
    g_autoptr(JsonNode) report =
        report_of(launch(cubin, "by_map", "--args", "random(32, 0..31)", "--seed", seed, "--json"));

    assert_true(json_node_get_boolean(json_at(report, "complete")));
    return json_int_at(report, "total.wavefronts");
}

static void
test_random_buffers_follow_the_seed(G_GNUC_UNUSED void **state)
{
    static const Mistake mistakes[] = {
        { "by_map", "random(32)", "write random(COUNT,LOW..HIGH)" },
        { "by_map", "random(32,0..65536)", "fit unsigned short" },
        { "by_map", "random(32,5..4)", "the lower one first" },
        { "by_map", "random(4000000000,0..1)", "1 GiB" },
        { "by_map", "random(half[4],0..1)", "name an integer type" },
    };
    int64_t first = wavefronts_with_seed("0");

    /* A wavefront for each distinct value: 32 draws from 32 give 20.4 on average, with a deviation of 1.8. */
    assert_in_range(first, 14, 27);
    assert_int_equal(wavefronts_with_seed("0"), first);
    assert_true(wavefronts_with_seed("1") != first || wavefronts_with_seed("2") != first);
    assert_exact(launch(cubin, "by_map", "--args", "random(32,6..7)", "--json"), 2);
    assert_exact(launch(cubin, "of_reals", "--args", "random(1,8..9)", "--json"), 8);
    assert_says(launch(cubin, "by_map", "--args", "random(32,6..7)"), 0, "random values (--seed 0)");
    assert_refused(cubin, mistakes, G_N_ELEMENTS(mistakes));
}

static void
test_clusters_can_be_given(G_GNUC_UNUSED void **state)
{
    assert_exact(launch(cubin, "by_cluster", "--grid", "4,2", "--cluster", "2,2", "--json"), 8 * 4);
    assert_says(launch(cubin, "by_cluster", "--grid", "3", "--cluster", "2"), 2, "multiple of the cluster");
    assert_says(launch(cubin, "by_cluster", "--grid", "32", "--cluster", "32"), 2, "at most 16 blocks");
}

static bool
was_compiled(const char *kernel)
{
    g_autoptr(Run) listing = banksim("predict", cubin);

    return strstr(listing->err, kernel) != NULL;
}

static void
test_block_size_makes_the_grid_count_clusters(G_GNUC_UNUSED void **state)
{
    /* It came with CUDA 13. */
    if (!was_compiled("with_block_size") && g_getenv("CI") == NULL)
        skip();
    assert_exact(banksim("predict", cubin, "--kernel", "with_block_size", "--grid", "4", "--json"), 8 * 8);
}

static void
test_code_must_suit_the_gpu(G_GNUC_UNUSED void **state)
{
    assert_says(launch(cubin, "by_cluster", "--gpu", "t4"), 2, "for sm_90, which the t4 (sm_75) cannot run");
    assert_says(launch(cubin, "by_cluster", "--gpu", "b200"), 2, "cannot run");
    assert_says(launch(cubin, "by_cluster", "--arch", "sm_80"), 0, "cannot run on sm_80");
    assert_exact(launch(cubin, "by_cluster", "--gpu", "h200", "--json"), 1);
}

static void
test_ptx_serves_where_machine_code_does_not(G_GNUC_UNUSED void **state)
{
    const char *old = "tests/sass/default-of-cuda-12.fatbin";

    assert_exact(banksim("predict", old, "--block", "32", "--json"), 32);
    assert_says(banksim("predict", old, "--block", "32", "--gpu", "a100"), 0, "on sm_80");
    assert_says(banksim("predict", old, "--block", "32", "--gpu", "gtx980"), 2, "from sm_70 on");
}

static void
test_sweeps_compile_each_point(G_GNUC_UNUSED void **state)
{
    const char *source = scratch_file("padded.cu", "#define ROWS 32\n"
                                                   "constexpr int COLUMNS = 32;\n"
                                                   "__global__ void column() {\n"
                                                   "    __shared__ volatile int tile[ROWS][COLUMNS + PAD];\n"
                                                   "    tile[threadIdx.x][0] = 1;\n"
                                                   "}\n");
    g_autoptr(JsonNode) sweep =
        report_of(banksim("predict", source, "--block", "32", "--sweep", "PAD=-40,0,2", "--json"));

    assert_contains(json_text_at(sweep, "points.0.error"), "greater than zero");
    assert_int_equal(json_int_at(sweep, "points.1.total.wavefronts"), 32);
    assert_int_equal(json_int_at(sweep, "points.2.total.wavefronts"), 2);
    assert_says(banksim("predict", source, "--sweep", "ROWS=32,64"), 2, "sets ROWS itself");
    assert_says(banksim("predict", source, "--sweep", "COLUMNS=1,2"), 2, "sets COLUMNS itself");
    assert_says(banksim("predict", source, "--sweep", "PADDING=1,2"), 2, "does not use the macro PADDING");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_kernels_are_chosen_by_part_or_number),
        cmocka_unit_test(test_structs_take_their_layout_from_the_source),
        cmocka_unit_test(test_structs_of_machine_code_go_by_their_values),
        cmocka_unit_test(test_the_source_types_an_extern_c_kernel),
        cmocka_unit_test(test_random_buffers_follow_the_seed),
        cmocka_unit_test(test_clusters_can_be_given),
        cmocka_unit_test(test_block_size_makes_the_grid_count_clusters),
        cmocka_unit_test(test_code_must_suit_the_gpu),
        cmocka_unit_test(test_ptx_serves_where_machine_code_does_not),
        cmocka_unit_test(test_sweeps_compile_each_point),
    };

    use_scratch_cache();
    return cmocka_run_group_tests(tests, build_cases, NULL);
}
