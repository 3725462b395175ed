/* The second run of a program: matching its figures to the captured launches, and `validate -- PROGRAM`.
 * The first run is the fake program; the second hands over a log that the test has written. */
#include "harness.h"

#include "capture/capture.h"

#include <math.h>

#define THEN_MEASURED(steps)                                                                                 \
    "case $CUDA_INJECTION64_PATH in *measure.so) cp \"$MEASURED\" \"$BANKSIM_CAPTURE_FOLDER\";; "            \
    "*) " FAKE(steps) ";; esac"

#define FIRST_COLUMN "0 1 _Z6columnILi32EEvv"

typedef struct {
    const char *key;
    MeasuredChunk chunk;
} Measured;

static void
append_chunk(GString *log, LogChunkKind kind, const void *head, size_t head_bytes, const char *text)
{
    LogChunkHeader header = { kind, head_bytes + strlen(text) };

    g_string_append_len(log, (const char *) &header, sizeof header);
    g_string_append_len(log, head, head_bytes);
    g_string_append(log, text);
}

static void
prepare_second_run(const Measured *measured, size_t n_measured, const char *failure)
{
    g_autoptr(GString) log = g_string_new(NULL);

    append_chunk(log, CHUNK_DEVICE, &(DeviceChunk){ 132, 1980000 }, sizeof(DeviceChunk), "Test GPU");
    for (size_t i = 0; i < n_measured; i++)
        append_chunk(log, CHUNK_MEASURED, &measured[i].chunk, sizeof(MeasuredChunk), measured[i].key);
    if (failure != NULL)
        append_chunk(log, CHUNK_FAILURE, "", 0, failure);
    g_setenv("MEASURED", scratch_bytes("measured" CAPTURE_LOG_SUFFIX, log->str, log->len), TRUE);
}

static MeasuredChunk
timed(uint32_t n_blocks, uint64_t duration_ns)
{
    return (MeasuredChunk){ { n_blocks, 1, 1 }, { 32, 1, 1 }, duration_ns };
}

static MeasuredChunk
counted_loads(uint64_t wavefronts, uint64_t conflicts)
{
    return (MeasuredChunk){ { 10, 1, 1 }, { 32, 1, 1 }, .counts = { { wavefronts }, { conflicts } } };
}

static void
test_durations_find_their_launches(G_GNUC_UNUSED void **state)
{
    const Measured measured[] = {
        { "0 3 _Z6columnILi32EEvv", timed(10, 300) },
        { "0 2 _Z6columnILi32EEvv", timed(11, 200) }, /* its shape has changed */
        { "1 1 _Z6columnILi32EEvv", timed(10, 400) },
        { "0 1 _Z7unknownv", timed(10, 500) },
    };
    const uint64_t expected[] = { 0, 300, 0, 400, 0 };
    const CaptureOptions options = { .program =
                                         (char **) STRINGS("sh", "-c", THEN_MEASURED("10 10 10 graph")),
                                     .first_launch = 2 };
    g_autoptr(Capture) capture = capture_run(&options, NULL);

    prepare_second_run(measured, G_N_ELEMENTS(measured), NULL);
    assert_true(capture_measure(capture, MEASURE_DURATIONS, NULL));
    assert_string_equal(capture->device_name, "Test GPU");
    assert_int_equal(capture->n_sms, 132);
    assert_int_equal(capture->clock_khz, 1980000);
    assert_int_equal(capture->launches->len, G_N_ELEMENTS(expected));
    for (guint i = 0; i < capture->launches->len; i++) {
        const CapturedLaunch *launch = capture->launches->pdata[i];

        assert_int_equal(launch->is_timed, expected[i] != 0);
        assert_int_equal(launch->duration_ns, expected[i]);
    }
}

/* Each of the 10 blocks takes 32 cycles, which is 16.2 ns. */
static void
test_times_beside_floors(G_GNUC_UNUSED void **state)
{
    const char *picture = scratch_path("times.svg");
    g_autofree char *flags = g_strconcat("validate --time --json -o ", picture, NULL);

    prepare_second_run(&(Measured){ FIRST_COLUMN, timed(10, 2000) }, 1, NULL);

    g_autoptr(Run) slower = banksim_on_script(flags, THEN_MEASURED("10 10"), NULL);

    assert_status(slower, 0);

    g_autoptr(JsonNode) report = parse_json(slower->out);
    g_autofree char *drawn = read_file(picture, NULL);

    assert_int_equal(json_int_at(report, "kernels.0.floor_cycles"), 32);
    assert_int_equal(json_int_at(report, "kernels.0.measured_us"), 2);
    assert_int_equal(json_int_at(report, "untimed_launches"), 1);
    assert_string_equal(json_text_at(report, "predicted_as"), "h100");
    assert_float_equal(json_node_get_double(json_at(report, "worst_error")),
                       fabs(json_node_get_double(json_at(report, "kernels.0.time_us")) / 2 - 1), 1e-3);
    assert_contains(drawn, "Test GPU");
}

/* Each SM gets 10 blocks, and so has a floor of 161.6 ns. */
static void
test_only_a_clear_lead_over_the_floor_fails(G_GNUC_UNUSED void **state)
{
    prepare_second_run(&(Measured){ FIRST_COLUMN, timed(1320, 161) }, 1, NULL);

    g_autoptr(Run) barely = banksim_on_script("validate --time", THEN_MEASURED("1320"), NULL);

    assert_status(barely, 0);
    prepare_second_run(&(Measured){ FIRST_COLUMN, timed(1320, 159) }, 1, NULL);

    g_autoptr(Run) faster = banksim_on_script("validate --time", THEN_MEASURED("1320"), NULL);

    assert_status(faster, 1);
    assert_contains(faster->out, "predicted");
    assert_contains(faster->err, "faster than a floor");
}

/* The prediction is 320 wavefronts and 310 conflicts. */
static void
test_verdicts(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *flags;
        uint64_t wavefronts, conflicts;
        int status;
        const char *words;
    } cases[] = {
        { "validate", 320, 310, 0, "All 310 counted conflicts are true conflicts" },
        { "validate", 327, 317, 0,
          "Of 317 counted conflicts, 310 are true conflicts and 7 are other traffic" },
        { "validate", 319, 309, 1, "1 kernel: 1 mismatch" },
        { "validate", 330, 310, 1, "1 kernel: 1 mismatch" },
        { "validate --sample-blocks 2", 319, 309, 0, "1 kernel: 1 estimate off" },
        { "validate --sample-blocks 2", 327, 317, 0, "1 kernel: 1 estimate off" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        prepare_second_run(
            &(Measured){ FIRST_COLUMN, counted_loads(cases[i].wavefronts, cases[i].conflicts) }, 1, NULL);

        g_autoptr(Run) run = banksim_on_script(cases[i].flags, THEN_MEASURED("10"), NULL);
        assert_status(run, cases[i].status);
        assert_contains(run->out, cases[i].words);
    }
}

static void
test_json_compares_only_the_measured_launches(G_GNUC_UNUSED void **state)
{
    prepare_second_run(&(Measured){ FIRST_COLUMN, counted_loads(327, 317) }, 1, "the counters are busy");

    g_autoptr(Run) run =
        banksim_on_script("validate --json", "echo noise; " THEN_MEASURED("10 10 other"), NULL);
    g_autoptr(JsonNode) report = parse_json(run->out);
    JsonNode *kernel = kernel_named(report, "column<32>");

    assert_status(run, 0);
    assert_int_equal(json_int_at(kernel, "launches"), 2);
    assert_int_equal(json_int_at(kernel, "measured_launches"), 1);
    assert_int_equal(json_int_at(kernel, "predicted.loads.wavefronts"), 320);
    assert_int_equal(json_int_at(kernel, "measured.wavefronts"), 327);
    assert_int_equal(json_int_at(kernel, "true_conflicts"), 310);
    assert_int_equal(json_int_at(kernel, "other_traffic"), 7);
    assert_string_equal(json_text_at(kernel_named(report, "column<8>"), "verdict"), "not measured");
}

static void
test_nothing_measured_is_no_pass(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *script, *failure;
        int status;
        const char *message;
    } cases[] = {
        { THEN_MEASURED("10"), "the driver keeps its counters", 3, "the driver keeps its counters" },
        { THEN_MEASURED("10"), NULL, 2, "no launch that uses shared memory was measured" },
        { "true", NULL, 2, "not seen to launch a kernel" },
        { THEN_MEASURED("10 crash"), NULL, 2, "ended with status 137" },
        { THEN_MEASURED("10") "; exit 4", NULL, 2, "and with 4 when measured" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        prepare_second_run(NULL, 0, cases[i].failure);

        g_autoptr(Run) run = banksim_on_script("validate", cases[i].script, NULL);
        assert_status(run, cases[i].status);
        assert_contains(run->err, cases[i].message);
    }
}

static void
test_measuring_library_names_missing_cupti(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim_on_script("validate", FAKE("10"), STRINGS("BANKSIM_CUPTI=/no/such.so"));

    assert_status(run, 3);
    assert_contains(run->err, "cannot load CUPTI");
}

int
main(G_GNUC_UNUSED int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_durations_find_their_launches),
        cmocka_unit_test(test_times_beside_floors),
        cmocka_unit_test(test_only_a_clear_lead_over_the_floor_fails),
        cmocka_unit_test(test_verdicts),
        cmocka_unit_test(test_json_compares_only_the_measured_launches),
        cmocka_unit_test(test_nothing_measured_is_no_pass),
        cmocka_unit_test(test_measuring_library_names_missing_cupti),
    };

    harness_start(argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
