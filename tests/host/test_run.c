/* `--run`, on program.cu. Each of its kernels makes one store, and one load whose wavefronts equal its
 * stride. */
#include "support/support.h"

#include <string.h>

static const char *program;

static JsonNode *
predict_part(const char *part)
{
    g_autoptr(Run) run = banksim("predict", program, "--run", "--json", "--", part);

    assert_status(run, 0);
    return parse_json(run->out);
}

static bool
json_flag_at(JsonNode *report, const char *path)
{
    return json_node_get_boolean(json_at(report, path));
}

static void
test_launches_are_priced(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *part;
        int requests, wavefronts;
    } cases[] = {
        { "launches", 10, 5 + 2 + 2 + 4 + 8 + 16 },
        { "memories", 18, 9 + 4 + 2 + 4 + 8 + 16 + 32 + 2 + 4 + 1 },
        { "managed", 2, 1 + 8 },
        { "graphs", 12, 3 * (2 + 2 + 8) },
        { "nodes", 6, 3 + 4 + 2 + 4 },
        { "strides", 1200, 600 + 100 * 63 },
        { "driver", 4, 4 * 32 },
        { "repeats", 200000, 100000 * (1 + 4) },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(JsonNode) report = predict_part(cases[i].part);

        if (json_int_at(report, "total.requests") != cases[i].requests ||
            json_int_at(report, "total.wavefronts") != cases[i].wavefronts ||
            !json_flag_at(report, "complete") || json_int_at(report, "program.exit_status") != 0)
            fail_msg("%s: %s", cases[i].part, json_to_string(report, TRUE));
    }
}

static void
test_a_graph_cannot_be_its_own_child(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim("predict", program, "--run", "--json", "--", "children");
    g_autoptr(JsonNode) report = parse_json(run->out);

    assert_string_equal(run->err, "cudaErrorInvalidValue\ncudaErrorGraphExecUpdateFailure\ndone\n");
    assert_int_equal(json_int_at(report, "total.wavefronts"), 1 + 2);
}

/* The first kernel doubles the second one's stride, so the value that the host copied in is stale. */
static void
test_addresses_rest_on_results(G_GNUC_UNUSED void **state)
{
    g_autoptr(JsonNode) computed = predict_part("chain");
    g_autoptr(Run) run = banksim("predict", program, "--run", "--json", "--compute", "none", "--", "chain");
    g_autoptr(JsonNode) report = parse_json(run->out);

    assert_true(json_flag_at(computed, "complete"));
    assert_true(json_flag_at(computed, "program.computed"));
    assert_int_equal(json_int_at(computed, "total.wavefronts"), 1 + 8);
    assert_false(json_flag_at(report, "complete"));
    assert_false(json_flag_at(report, "program.computed"));
    assert_contains(json_text_at(report, "unmodelled.0"), "not computed");
}

/* The second block reads 1 or 8, as the first has run or not. */
static void
test_flags_of_other_blocks_are_marked(G_GNUC_UNUSED void **state)
{
    g_autoptr(JsonNode) counted = predict_part("flag");
    g_autoptr(Run) run = banksim("predict", program, "--run", "--json", "--compute", "none", "--", "flag");
    g_autoptr(JsonNode) priced = parse_json(run->out);

    assert_true(json_flag_at(counted, "complete"));
    assert_int_equal(json_int_at(counted, "total.requests"), 2);
    assert_string_equal(json_text_at(counted, "kernels.0.sites.0.basis"), "data-dependent");
    assert_contains(json_text_at(counted, "kernels.0.notes.0.text"), "one possible run");
    assert_false(json_flag_at(priced, "complete"));
    assert_contains(json_text_at(priced, "unmodelled.0"), "what other blocks write");
}

static void
test_results_of_special_functions_are_marked(G_GNUC_UNUSED void **state)
{
    g_autoptr(JsonNode) special = predict_part("special");
    g_autoptr(JsonNode) plain = predict_part("chain");

    assert_int_equal(json_int_at(special, "total.wavefronts"), 1 + 8);
    assert_contains(json_text_at(special, "kernels.1.notes.0.text"), "special functions");
    assert_string_equal(json_text_at(special, "kernels.1.sites.0.basis"), "data-dependent");
    assert_string_equal(json_text_at(plain, "kernels.1.sites.0.basis"), "measured");
}

/* The budget is too small to compute every turn. */
static void
test_cycles_are_computed_once(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run =
        banksim("predict", program, "--run", "--json", "--compute", "200000", "--", "cycles");
    g_autoptr(JsonNode) report = parse_json(run->out);

    assert_true(json_flag_at(report, "program.computed"));
    assert_int_equal(json_int_at(report, "program.exit_status"), 0);
    assert_int_equal(json_int_at(report, "total.wavefronts"), 2002 + 500 * 15 + 3);
}

static void
test_counting_equals_the_quick_path(G_GNUC_UNUSED void **state)
{
    g_autoptr(JsonNode) counted = predict_part("strides");
    g_autoptr(Run) run = banksim("predict", program, "--run", "--json", "--compute", "none", "--", "strides");
    g_autoptr(JsonNode) priced = parse_json(run->out);

    assert_true(json_flag_at(counted, "program.computed"));
    assert_true(json_node_equal(json_at(counted, "kernels"), json_at(priced, "kernels")));
}

static void
test_a_launch_past_both_budgets_is_sampled(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim("predict", program, "--run", "--json", "--", "huge");
    g_autoptr(JsonNode) report = parse_json(run->out);

    assert_int_equal(json_int_at(report, "total.requests"), 200 * (6 << 20));
    assert_string_equal(json_text_at(report, "kernels.0.sites.0.basis"), "estimate");
    assert_contains(run->out, "by_block was priced from a sample");
}

static void
test_answers_equal_an_h100s(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim("predict", program, "--run", "--", "api");
    g_autofree char *recorded = read_file("tests/host/h100-api.txt", NULL);

    assert_status(run, 0);
    if (!g_str_has_prefix(run->out, recorded))
        fail_msg("the program printed:\n%s", run->out);
    assert_contains(run->out, "a launch of bounded failed");
}

static void
test_other_gpus(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) smaller = banksim("predict", program, "--run", "--gpu", "h100pcie", "--", "api");

    assert_contains(smaller->out, "gpu.multiProcessorCount = 114\n");
}

static void
test_early_ends_keep_their_launches(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *part;
        int exit_status;
        const char *gap;
    } cases[] = {
        { "crash", 134, "ended by a signal" },
        { "interrupt", 130, "ended by a signal" },
        { "fail", 7, "exited with status 7" },
        { "missing", 0, "lacks cudaMallocArray" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Run) run = banksim("predict", program, "--run", "--json", "--max-conflicts", "100",
                                     "--compute", "none", "--", "launches", cases[i].part);

        assert_status(run, 1);

        g_autoptr(JsonNode) report = parse_json(run->out);

        assert_int_equal(json_int_at(report, "total.wavefronts"), 37);
        assert_int_equal(json_int_at(report, "program.exit_status"), cases[i].exit_status);
        assert_contains(json_text_at(report, "unmodelled.0"), cases[i].gap);
    }
}

static void
test_other_commands(G_GNUC_UNUSED void **state)
{
    const char *page = scratch_path("run.html");
    g_autoptr(Run) explain = banksim("explain", program, "--run", "--kernel", "by_struct", "--", "launches");
    g_autoptr(Run) fix = banksim("fix", program, "--run", "--json", "--", "driver");
    g_autoptr(Run) plot = banksim("plot", program, "--run", "-o", page, "--", "launches");
    g_autoptr(Run) trace = banksim("trace", program, "--run", "-o", "-", "--", "launches");
    g_autoptr(Run) replay = banksim_piped(trace->out, "predict", "-", "--json");
    g_autoptr(JsonNode) fixed = parse_json(fix->out);
    g_autoptr(JsonNode) replayed = parse_json(replay->out);

    assert_contains(explain->out, "2 wavefronts");
    assert_int_equal(json_int_at(fixed, "after.conflicts"), 0);
    assert_status(plot, 0);
    assert_contains(trace->err, "done\n");
    assert_int_equal(json_int_at(replayed, "total.wavefronts"), 37);
}

static void
test_library_calls_are_skipped(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim("predict", program, "--run", "--json", "--", "library");
    g_autoptr(JsonNode) report = parse_json(run->out);

    assert_int_equal(json_int_at(report, "program.exit_status"), 0);
    assert_int_equal(json_int_at(report, "total.wavefronts"), (1 + 4) + (1 + 1));
    assert_false(json_flag_at(report, "program.computed"));
    assert_contains(json_text_at(report, "unmodelled.0"), "not computed");
    assert_contains(run->out, "calls into cuBLAS were skipped");
}

static void
test_data_copied_in_later_is_used_and_marked(G_GNUC_UNUSED void **state)
{
    g_autoptr(JsonNode) report = predict_part("late");

    assert_int_equal(json_int_at(report, "total.wavefronts"), 1 + 16);
    assert_false(json_flag_at(report, "complete"));
    assert_contains(json_text_at(report, "unmodelled.0"), "hold only if");
}

#define APP                                                                                                  \
    "#include <cstdio>\n"                                                                                    \
    "__global__ void k(int *p) { __shared__ int s[32][N]; s[threadIdx.x][0] = 1; __syncthreads(); "          \
    "*p = s[0][*p]; }\n"                                                                                     \
    "int main(int, char **v) { int *p; cudaMalloc(&p, 4); cudaMemset(p, 0, 4); k<<<1, 32>>>(p); "            \
    "puts(v[1]); }\n"

static void
test_source_is_built(G_GNUC_UNUSED void **state)
{
    const char *source = scratch_file("my app.cu", APP);
    g_autoptr(Run) run = banksim("explain", source, "--run", "-DN=8", "--json", "--", "--json $HOME");
    g_autoptr(Run) unasked = banksim("predict", source, "-DN=8");
    g_autoptr(Run) sweep = banksim("predict", source, "--run", "--sweep", "N=2..3", "--json", "--", "x");
    g_autoptr(JsonNode) points = parse_json(sweep->out);

    assert_string_equal(run->err, "--json $HOME\n");
    assert_contains(run->out, "s[4][0]");
    assert_status(unasked, 2);
    assert_contains(unasked->err, "--run can take");
    assert_int_equal(json_int_at(points, "points.0.total.conflicts"), 1);
    assert_int_equal(json_int_at(points, "points.1.total.conflicts"), 0);
}

/* The second kernel has more shared memory than the first, and the note stands under neither. */
static void
test_a_sweep_covers_every_kernel(G_GNUC_UNUSED void **state)
{
    const char *source =
        scratch_file("kernels.cu", "template <int W> __global__ void k() { __shared__ volatile int s[32 * "
                                   "W]; s[threadIdx.x * W] = 1; }\n"
                                   "int main() { k<1><<<1, 32>>>(); k<N><<<1, 32>>>(); return 3; }\n");
    g_autoptr(Run) run = banksim("predict", source, "--run", "--sweep", "N=2", "--json");
    g_autoptr(Run) idle =
        banksim("predict", scratch_file("idle.cu", "int main() { return N; }\n"), "--run", "--sweep", "N=0");
    g_autoptr(JsonNode) sweep = parse_json(run->out);

    assert_int_equal(json_int_at(sweep, "best.shared_bytes"), 32 * 2 * 4);
    assert_contains(json_text_at(sweep, "notes.0"), "exited with status 3");
    assert_status(idle, 0);
}

/* Runs the last step of the guide's workflow, on a project whose kernel has got worse. */
static void
test_the_guides_workflow_gates(G_GNUC_UNUSED void **state)
{
    g_autofree char *guide = read_file("docs/guide.md", NULL);
    const char *step = strstr(guide, "banksim/build/banksim predict"), *project = scratch_path("");
    g_autofree char *tool = g_canonicalize_filename(banksim_path(), NULL);

    assert_non_null(step);

    g_autofree char *script = g_strdup_printf(
        "cd \"$1\" && mkdir -p src ci banksim/build && ln -s \"$2\" banksim/build &&"
        "mv better.cu src/app.cu && \"$2\" predict src/app.cu --run --json -- x > ci/banks.json &&"
        "mv worse.cu src/app.cu && %.*s",
        (int) strcspn(step, "\n"), step);

    scratch_file("better.cu", "#define N 33\n" APP);
    scratch_file("worse.cu", "#define N 32\n" APP);

    g_autoptr(Run) run = run_program(STRINGS("sh", "-c", script, "sh", project, tool), NULL, NULL);

    assert_status(run, 1);
    assert_contains(run->out, "app.cu:3: warning");
    assert_contains(run->err, "1 kernel got worse");
}

static void
test_refusals(G_GNUC_UNUSED void **state)
{
    const char *stripped = scratch_path("stripped");
    g_autoptr(Run) strip = run_program(STRINGS("strip", program, "-o", stripped), NULL, NULL);
    const struct {
        const char *const *words;
        const char *message;
    } cases[] = {
        { STRINGS(banksim_path(), "predict", stripped, "--run"), "-cudart shared" },
        { STRINGS(banksim_path(), "predict", program, "--", "launches"), "--run" },
        { STRINGS(banksim_path(), "predict", program, "--run", "--grid", "4"), "--grid" },
        { STRINGS(banksim_path(), "predict", "tests/plots/sgemm.layout", "--run"),
          "a .cu file or a program" },
        { STRINGS(banksim_path(), "predict", program, "--run", "--gpu", "t4", "--", "launches"), "sm_75" },
    };

    assert_status(strip, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Run) run = run_program(cases[i].words, NULL, NULL);

        assert_status(run, 2);
        assert_contains(run->err, cases[i].message);
        assert_null(strstr(run->out, "done"));
    }
}

int
main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_launches_are_priced),
        cmocka_unit_test(test_a_graph_cannot_be_its_own_child),
        cmocka_unit_test(test_addresses_rest_on_results),
        cmocka_unit_test(test_flags_of_other_blocks_are_marked),
        cmocka_unit_test(test_results_of_special_functions_are_marked),
        cmocka_unit_test(test_cycles_are_computed_once),
        cmocka_unit_test(test_counting_equals_the_quick_path),
        cmocka_unit_test(test_a_launch_past_both_budgets_is_sampled),
        cmocka_unit_test(test_answers_equal_an_h100s),
        cmocka_unit_test(test_other_gpus),
        cmocka_unit_test(test_early_ends_keep_their_launches),
        cmocka_unit_test(test_other_commands),
        cmocka_unit_test(test_library_calls_are_skipped),
        cmocka_unit_test(test_data_copied_in_later_is_used_and_marked),
        cmocka_unit_test(test_source_is_built),
        cmocka_unit_test(test_a_sweep_covers_every_kernel),
        cmocka_unit_test(test_the_guides_workflow_gates),
        cmocka_unit_test(test_refusals),
    };

    program = argv[argc - 1];
    return cmocka_run_group_tests(tests, NULL, NULL);
}
