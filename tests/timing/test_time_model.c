/* How the time model behaves. test_time_constants.c checks its constants, and the recorded kernels its error.
 */
#include "sass/binary/kept_cubin.h"
#include "support/support.h"
#include "timing/kernel_time.h"
#include "trace/format/formats.h"

#include <math.h>

static const char *cubin_file, *program_file;

static SourceOptions
launch_of(const char *kernel, Dim3 grid, Dim3 block, const char *arguments)
{
    return (SourceOptions){ .path = cubin_file,
                            .gpu = gpu_find("h100", NULL),
                            .kernel = kernel,
                            .grid = grid,
                            .block = block,
                            .arguments = arguments };
}

static SourceOptions
line_launch(const char *kernel, uint32_t n_blocks, uint32_t n_threads, const char *arguments)
{
    return launch_of(kernel, (Dim3){ n_blocks, 1, 1 }, (Dim3){ n_threads, 1, 1 }, arguments);
}

static SourceOptions
transpose(const char *kernel, uint32_t size, const char *arguments)
{
    return launch_of(kernel, (Dim3){ size / 32, size / 32, 1 }, (Dim3){ 32, 8, 1 }, arguments);
}

static GPtrArray *
predict_all(SourceOptions launch, TimeOptions options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Source) source = source_open(&launch, &error);
    g_autoptr(Profile) profile = source != NULL ? source_profile(source, NULL, &error) : NULL;

    if (profile == NULL)
        fail_msg("%s", error->message);
    return time_kernels(source, profile, &options);
}

static TimePrediction *
predict_with(SourceOptions launch, TimeOptions options)
{
    g_autoptr(GPtrArray) all = predict_all(launch, options);

    return g_ptr_array_steal_index(all, 0);
}

static TimePrediction *
predict(SourceOptions launch)
{
    return predict_with(launch, (TimeOptions){ 0 });
}

static double
predict_us(SourceOptions launch)
{
    g_autoptr(TimePrediction) time = predict(launch);

    if (time->why_unknown != NULL)
        fail_msg("%s: %s", launch.kernel, time->why_unknown);
    return time->as_is.us;
}

static void
assert_close(double got, double expected, double tolerance)
{
    if (!(fabs(got / expected - 1) <= tolerance))
        fail_msg("%g is not within %g%% of %g", got, 100 * tolerance, expected);
}

/* The rows are those of traces/timing/h100-launch.txt. */
static void
test_empty_launches_take_their_measured_time(G_GNUC_UNUSED void **state)
{
    g_autofree char *text = read_file("traces/timing/h100-launch.txt", NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    unsigned n_rows = 0;

    for (char **line = lines; *line != NULL; line++) {
        g_auto(GStrv) words = g_regex_split_simple(" +", *line, 0, 0);

        if (g_strv_length(words) != 6 || !g_str_equal(words[4], "0"))
            continue;

        SourceOptions launch = line_launch("nothing", g_ascii_strtoull(words[1], NULL, 10),
                                           g_ascii_strtoull(words[2], NULL, 10), NULL);

        launch.dynamic_shared_bytes = g_ascii_strtoull(words[3], NULL, 10) << 10;
        assert_close(predict_us(launch), g_ascii_strtod(words[5], NULL), 0.13);
        n_rows++;
    }
    assert_int_equal(n_rows, 31);
}

/* If stores never merged, some of these times would be four times too long. */
static void
test_stores_to_the_same_sectors_merge(G_GNUC_UNUSED void **state)
{
    g_autofree char *text = read_file("traces/timing/h100-memory.txt", NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    unsigned n_rows = 0;

    for (char **line = lines; *line != NULL; line++) {
        if (!g_str_has_prefix(*line, "store_words "))
            continue;

        g_auto(GStrv) words = g_regex_split_simple(" +", *line, 0, 0);
        g_autofree char *arguments = g_strdup_printf("_,%s,%s,1024", words[1], words[2]);

        assert_close(predict_us(line_launch("store_words", 132, 128, arguments)),
                     g_ascii_strtod(words[3], NULL), 0.4);
        n_rows++;
    }
    assert_int_equal(n_rows, 12);
}

static void
test_without_conflicts_is_the_padded_kernel(G_GNUC_UNUSED void **state)
{
    g_autoptr(TimePrediction) plain = predict(transpose("transpose_plain", 4096, "_,_,4096"));
    g_autoptr(TimePrediction) padded = predict(transpose("transpose_padded", 4096, "_,_,4096"));

    assert_int_equal(plain->as_is.bound, BOUND_SHARED);
    assert_int_equal(plain->without_conflicts.bound, BOUND_DRAM);
    assert_close(plain->without_conflicts.us, padded->as_is.us, 0.02);
    assert_true(padded->without_conflicts.us == padded->as_is.us);
    assert_close(padded->dram_bytes, 2.0 * 4096 * 4096 * sizeof(float), 0.02);
}

static void
test_data_that_fits_in_l2_stays_there(G_GNUC_UNUSED void **state)
{
    g_autoptr(TimePrediction) time = predict(transpose("transpose_padded", 1024, "_,_,1024"));

    assert_true(time->dram_bytes == 0);
    assert_close(time->l2_bytes, 2.0 * 1024 * 1024 * sizeof(float), 0.02);
}

/* With 64 warps on each SM, the pipe is never idle. */
static void
test_long_loops_and_large_grids_scale(G_GNUC_UNUSED void **state)
{
    static const struct {
        uint32_t n_waves, n_trips;
    } cases[] = { { 1, 1000 }, { 100000, 100 }, { 1000, 1000000 } };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *arguments = g_strdup_printf("_,8,%u", cases[i].n_trips);

        assert_close(predict_us(line_launch("column_sums", 132 * 8 * cases[i].n_waves, 256, arguments)),
                     64.0 * 8 * cases[i].n_waves * cases[i].n_trips / 1980, 0.03);
    }
}

static void
test_one_more_block_makes_a_tail(G_GNUC_UNUSED void **state)
{
    double full = predict_us(line_launch("column_sums", 132, 1024, "_,32,100"));

    assert_close(predict_us(line_launch("column_sums", 133, 1024, "_,32,100")), 2 * full, 0.03);
}

static void
test_the_longest_block_binds(G_GNUC_UNUSED void **state)
{
    double alone = predict_us(line_launch("one_long_block", 1, 32, "_,100000"));

    assert_close(alone, 4 * 100000 / 1980.0, 0.3);
    assert_close(predict_us(line_launch("one_long_block", 100, 32, "_,100000")), alone, 0.02);
    assert_close(predict_us(line_launch("one_long_block", 50000, 32, "_,100000")), alone, 0.2);
}

static void
test_unknown_trip_counts_give_no_time(G_GNUC_UNUSED void **state)
{
    g_autoptr(TimePrediction) loop = predict(line_launch("sum_rows", 4, 256, "_,_,_"));
    g_autoptr(TimePrediction) slow_paths = predict(line_launch("divide", 1, 32, "_,_"));
    g_autoptr(TimePrediction) nest = predict(line_launch("nested_atomics", 1, 32, "_,_"));
    g_autoptr(TimePrediction) counted_by_data = predict(line_launch("atomics_by_count", 1, 32, "_,_"));
    g_autoptr(TimePrediction) escaping = predict(line_launch("iterate_until_large", 1, 32, "_,_"));

    assert_contains(loop->why_unknown, "data that was not given");
    assert_contains(nest->why_unknown, "data that was not given");
    assert_contains(counted_by_data->why_unknown, "data that was not given");
    assert_contains(escaping->why_unknown, "data that was not given");
    assert_true(loop->as_is.us == 0);
    assert_null(slow_paths->why_unknown);
    assert_contains(slow_paths->assumption, "slow paths");
}

static void
test_a_program_is_timed_with_its_data(G_GNUC_UNUSED void **state)
{
    g_autoptr(GPtrArray) times =
        predict_all((SourceOptions){ .path = program_file, .run = true, .gpu = gpu_find("h100", NULL) },
                    (TimeOptions){ 0 });
    const TimePrediction *rows = times->pdata[0], *columns = times->pdata[1];

    assert_close(rows->as_is.us, predict_us(line_launch("sum_rows", 4, 256, "_,_,random(int[4],100..100)")),
                 0.01);
    assert_close(4 * columns->as_is.us,
                 3 * predict_us(line_launch("column_sums", 2, 256, "_,32,100")) +
                     predict_us(line_launch("column_sums", 2, 256, "_,1,100")),
                 0.01);
}

static void
test_a_list_gives_the_mean_of_its_launches(G_GNUC_UNUSED void **state)
{
    SourceOptions slow = line_launch("column_sums", 2, 256, "_,32,100"),
                  fast = line_launch("column_sums", 2, 256, "_,1,100");
    g_autoptr(GPtrArray) parts = g_ptr_array_new();

    g_ptr_array_add(parts, &slow);
    g_ptr_array_add(parts, &fast);
    assert_close(2 * predict_us((SourceOptions){ .parts = parts, .gpu = slow.gpu }),
                 predict_us(slow) + predict_us(fast), 0.001);
}

static const char *
write_trace(TraceFormat format, const LaunchCode *code)
{
    const char *path = scratch_path(format == TRACE_BINARY ? "kept.bst" : "kept.trace");
    FILE *file = fopen(path, "wb");
    TraceWriter *writer = trace_writer_new(format, file);
    g_autoptr(Stream) stream = stream_new(&writer->sink, NULL);

    for (unsigned i = 0; i < 2; i++) {
        assert_true(stream_begin_launch(
            stream, &(Launch){ .name = "column_sums", .grid = { 2, 1, 1 }, .block = { 256, 1, 1 } }, NULL));
        assert_true(stream_add_code(stream, code, NULL));
    }
    assert_true(stream_finish(stream, NULL) && writer->finish(writer, NULL));
    trace_writer_free(writer);
    assert_int_equal(fclose(file), 0);
    return path;
}

static void
test_a_trace_is_timed_from_the_code_that_it_keeps(G_GNUC_UNUSED void **state)
{
    static const uint32_t parameters[] = { 0, 0x7f00, 32, 1000000 };
    g_autoptr(Cubin) cubin = cubin_open(cubin_file, NULL);
    g_autoptr(GPtrArray) functions = g_ptr_array_new();

    g_ptr_array_add(functions, (void *) cubin_function(cubin, "column_sums"));

    g_auto(LaunchCode) code = { cubin_keep(cubin, functions), g_strdup("column_sums"),
                                g_bytes_new_static(parameters, sizeof parameters) };
    double typed = predict_us(line_launch("column_sums", 2, 256, "_,32,1000000"));
    SourceOptions trace = { .gpu = gpu_find("h100", NULL) };

    trace.path = write_trace(TRACE_BINARY, &code);
    assert_close(predict_us(trace), typed, 0.001);
    trace.path = write_trace(TRACE_TEXT, &code);
    assert_close(predict_us(trace), typed, 0.001);
}

static void
test_a_trace_without_sound_code_gives_no_time(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *text, *reason;
    } cases[] = {
        { "kernel k grid=1 block=32\n", "lacks its machine code" },
        { "kernel k grid=1 block=32\ncubin AAAA\ncode k cubin=0\n", "damaged" },
    };
    g_autoptr(Run) run = banksim_piped("kernel k\ncode k cubin=0\n", "predict", "-");

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(TimePrediction) time = predict(
            (SourceOptions){ .path = scratch_file("k.trace", cases[i].text), .gpu = gpu_find("h100", NULL) });

        assert_contains(time->why_unknown, cases[i].reason);
    }
    assert_status(run, 2);
    assert_contains(run->err, "no cubin 0");
}

static uint64_t
cycles_in_state(const Timeline *timeline, WarpState state)
{
    uint64_t cycles = 0;

    for (guint i = 0; i < timeline->spans->len; i++) {
        const WarpSpan *span = &g_array_index(timeline->spans, WarpSpan, i);

        assert_true(span->start < span->end && span->end <= timeline->n_cycles &&
                    span->warp < timeline->n_warps);
        assert_true(i == 0 || span[-1].warp < span->warp || span[-1].end <= span->start);
        cycles += span->state == state ? span->end - span->start : 0;
    }
    return cycles;
}

static void
test_the_timeline_shows_the_waits(G_GNUC_UNUSED void **state)
{
    g_autoptr(TimePrediction) time = predict_with(transpose("transpose_plain", 1024, "_,_,1024"),
                                                  (TimeOptions){ .timeline_cycles = 5000 });

    assert_int_equal(time->timeline.n_warps, 64);
    assert_int_equal(time->timeline.n_cycles, 5000);
    assert_true(cycles_in_state(&time->timeline, WARP_WAITS_SHARED) >
                4 * cycles_in_state(&time->timeline_without_conflicts, WARP_WAITS_SHARED));
    assert_true(cycles_in_state(&time->timeline, WARP_WAITS_GLOBAL) > 0);
    assert_true(cycles_in_state(&time->timeline, WARP_WAITS_BARRIER) > 0);
}

static void
test_each_part_can_be_left_out(G_GNUC_UNUSED void **state)
{
    SourceOptions launch =
        transpose("transpose_plain", 512, "_,_,16"); /* its rows overlap, so some loads hit in L1 */
    double whole = predict_us(launch);

    for (ModelPart part = 0; part < N_MODEL_PARTS; part++) {
        g_autoptr(TimePrediction) time = predict_with(launch, (TimeOptions){ .left_out = 1U << part });

        if (time->as_is.us == whole || !(time->as_is.us > 0))
            fail_msg("without %s: %g, against %g", model_part_name(part), time->as_is.us, whole);
    }
}

int
main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_empty_launches_take_their_measured_time),
        cmocka_unit_test(test_stores_to_the_same_sectors_merge),
        cmocka_unit_test(test_without_conflicts_is_the_padded_kernel),
        cmocka_unit_test(test_data_that_fits_in_l2_stays_there),
        cmocka_unit_test(test_long_loops_and_large_grids_scale),
        cmocka_unit_test(test_one_more_block_makes_a_tail),
        cmocka_unit_test(test_the_longest_block_binds),
        cmocka_unit_test(test_unknown_trip_counts_give_no_time),
        cmocka_unit_test(test_a_program_is_timed_with_its_data),
        cmocka_unit_test(test_a_list_gives_the_mean_of_its_launches),
        cmocka_unit_test(test_a_trace_is_timed_from_the_code_that_it_keeps),
        cmocka_unit_test(test_a_trace_without_sound_code_gives_no_time),
        cmocka_unit_test(test_the_timeline_shows_the_waits),
        cmocka_unit_test(test_each_part_can_be_left_out),
    };

    if (argc != 3)
        return 2;

    g_autofree char *build_folder = g_path_get_dirname(banksim_path());
    g_autofree char *runtime_folder = g_build_filename(build_folder, "cuda", "runtime", NULL);

    g_setenv("BANKSIM_GPU_PARTS", runtime_folder, TRUE);
    cubin_file = argv[1];
    program_file = argv[2];
    return cmocka_run_group_tests(tests, NULL, NULL);
}
