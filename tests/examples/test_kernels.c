/* Each example's .cu alone, compiled and run on the CPU, against the H100's counters. */
#include "recorded.h"
#include "trace/tools.h"

static const char *
compiled(const char *name)
{
    g_autofree char *source = g_strdup_printf("cuda/examples/%s.cu", name);
    const char *cubin = scratch_path("example.cubin");
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) printed =
        tool_run(STRINGS("nvcc", "-cubin", "-arch=sm_90", source, "-o", cubin), NULL, &error);

    if (printed == NULL)
        fail_msg("%s", error->message);
    return cubin;
}

/* The bytes that cuda/examples/main.cu gives the histograms. */
static char *
histogram_arguments(void)
{
    const char *path = scratch_path("bytes");
    char bytes[5000];
    uint64_t state = 1;

    for (size_t i = 0; i < sizeof bytes; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        bytes[i] = (char) (state >> 33);
    }
    assert_true(g_file_set_contents(path, bytes, sizeof bytes, NULL));
    return g_strdup_printf("_,@%s,%zu", path, sizeof bytes);
}

static void
test_kernels_match_the_counters(G_GNUC_UNUSED void **state)
{
    g_autofree char *histogram = histogram_arguments();
    const struct {
        const char *file, *grid, *block, *arguments;
        const char *kernels[6];
    } cases[] = {
        { "transpose",
          "64,64",
          "32,8",
          "_,_,2048",
          { "transpose_plain", "transpose_padded", "transpose_swizzled" } },
        { "reduction", "16384", "256", "_,_", { "reduction_strided", "reduction_sequential" } },
        { "histogram", "2", "256", histogram, { "histogram", "histogram_weighted" } },
        { "sgemm",
          "16,16",
          "256",
          "_,_,_,2048",
          { "sgemm_unpadded", "sgemm", "sgemm_skewed", "sgemm_merged", "sgemm_merged_skewed" } },
        { "hgemm", "16,16", "256", "_,_,_,2048", { "hgemm", "hgemm_swizzled" } },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *cubin = compiled(cases[i].file);

        for (const char *const *kernel = cases[i].kernels; *kernel != NULL; kernel++) {
            g_autoptr(JsonNode) report =
                predicted(STRINGS(cubin, "--kernel", *kernel, "--grid", cases[i].grid, "--block",
                                  cases[i].block, "--args", cases[i].arguments));
            double wavefronts = recorded_count("counters.txt", *kernel, "wavefronts");
            double ideal = recorded_count("counters.txt", *kernel, "ideal");

            assert_near(*kernel, json_int_at(report, "total.wavefronts"), wavefronts, 0);
            assert_near(*kernel, json_int_at(report, "total.conflicts"), wavefronts - ideal, 0);
        }
    }
}

static JsonNode *
schedule_of(const char *cubin, const char *kernel, const char *arguments)
{
    g_autoptr(Run) run = banksim("explain", cubin, "--schedule", "--json", "--kernel", kernel, "--grid", "1",
                                 "--block", "32", "--args", arguments);

    assert_status(run, 0);
    return parse_json(run->out);
}

static void
test_overlap_matches_the_schedule(G_GNUC_UNUSED void **state)
{
    enum {
        LOOP_CYCLES = 11
    };
    static const char *const kernels[] = { "shared_load_4", "shared_load_8", "shared_load_16",
                                           "shared_load_24", "shared_load_32" };
    static const char *const strides[] = { "_,1,4", "_,8,4", "_,16,4", "_,32,4" };
    const char *cubin = compiled("overlap");
    g_autoptr(JsonNode) first = schedule_of(cubin, "load_first", "_,_,4");
    g_autoptr(JsonNode) last = schedule_of(cubin, "load_last", "_,_,4");

    assert_int_equal(json_int_at(first, "loads.0.work_cycles"), json_int_at(last, "loads.0.work_cycles"));
    for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++) {
        for (unsigned j = 0; j < G_N_ELEMENTS(strides); j++) {
            g_autoptr(JsonNode) schedule = schedule_of(cubin, kernels[i], strides[j]);
            int64_t cycles = json_int_at(schedule, "loads.0.work_cycles") +
                             json_int_at(schedule, "loads.0.exposed_cycles");

            assert_near(kernels[i], cycles + LOOP_CYCLES, recorded_figure("overlap.txt", kernels[i], j + 1),
                        0.04);
        }
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_kernels_match_the_counters),
        cmocka_unit_test(test_overlap_matches_the_schedule),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
