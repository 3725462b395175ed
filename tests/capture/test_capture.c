/* `banksim capture` and the real capture library, on the stand-in driver. A step N of the fake program is a
 * launch of N requests, so a total of requests tells which launches were taken. */
#include "harness.h"

#include "capture/capture.h"

#include <sys/stat.h>

static void
test_launches_taken(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *name, *flags, *script;
        int status;
        int requests;
        bool complete;
        const char *message;
    } cases[] = {
        { "all", "", FAKE("1 10 100"), 0, 111, true, "wrote 3 launches" },
        { "one by number", "--launches 2", FAKE("1 10 100"), 0, 10, true, "wrote 1 launch " },
        { "a range", "--launches 1..2", FAKE("1 10 100"), 0, 11, true, "" },
        { "an open range", "--launches 2..", FAKE("1 10 100"), 0, 110, true, "" },
        { "by demangled name", "--kernel column<8>", FAKE("1 other"), 0, 1000, true, "" },
        { "by mangled name", "--kernel ILi(32|64)E", FAKE("1 other"), 0, 1, true, "" },
        { "numbers count matching kernels", "--kernel <32> --launches 2", FAKE("other 1 other 10"), 0, 10,
          true, "" },
        { "no match", "--kernel gemm", FAKE("1"), 0, 0, false, "no launch passed the filters" },
        { "no CUDA", "", "true", 0, 0, false, "not seen to launch a kernel" },
        { "threads", "", FAKE("threads"), 0, 40, true, "wrote 40 launches" },
        { "a graph, and not its upload", "", FAKE("graph"), 0, 111, true, "wrote 3 launches" },
        { "part of a graph", "--launches 1..2", FAKE("graph graph"), 0, 11, true, "" },
        { "one kernel of a graph", "--kernel <32>", FAKE("graph"), 0, 10, true, "wrote 1 launch " },
        { "a new context", "", FAKE("1 reset 10"), 0, 11, true, "" },
        { "children", "", "(" FAKE("1") ") & (" FAKE("10") "); wait", 0, 11, true, "" },
        { "a child that outlives the program", "", "{ " FAKE("1 linger") " & } | read line", 0, 1, false,
          "a process that outlived the program" },
        { "a child in another folder", "", "FAKE_CUBIN=$PWD/$FAKE_CUBIN; cd /; " FAKE("1"), 0, 1, true, "" },
        { "more than the ring holds, twice", "", FAKE("spill spill"), 0, 200002, true, "" },
        { "a blocking launch that spills", "", "export CUDA_LAUNCH_BLOCKING=1; " FAKE("spill"), 0, 100001,
          true, "" },
        { "a sample is scaled up", "--sample-blocks 3", FAKE("100"), 0, 100, true, "" },
        { "exit status", "", "(" FAKE("1") "); exit 7", 7, 1, true, "" },
        { "a crash", "", FAKE("1 10 crash 100"), 137, 11, true, "wrote 2 launches" },
        { "a kernel that fails", "", FAKE("10 fault"), 0, 10, false, "1 did not finish" },
        { "a green context", "", FAKE("green 1"), 0, 1001, true, "wrote 2 launches" },
        { "lost records reach no later launch", "", FAKE("lost 1"), 0, 1, false,
          "could not copy from the GPU" },
        { "SIGTERM goes to the program", "", FAKE("10 stop-banksim 100"), 143, 10, true, "" },
        { "a log cut short", "", "(" FAKE("1 10") "); truncate -s -20 \"$BANKSIM_CAPTURE_FOLDER\"/*.chunks",
          0, 1, false, "1 did not finish" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Run) run = capture_script(cases[i].flags, cases[i].script, NULL);

        if (run->status != cases[i].status || strstr(run->err, cases[i].message) == NULL)
            fail_msg("%s: status %d, %s", cases[i].name, run->status, run->err);

        g_autoptr(JsonNode) report = predict_captured();
        if (json_int_at(report, "total.requests") != cases[i].requests ||
            json_node_get_boolean(json_at(report, "complete")) != cases[i].complete)
            fail_msg("%s: %s", cases[i].name, json_to_string(report, FALSE));
    }
}

static void
test_graph_nodes_keep_their_own_requests(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim_on_script("capture -o -", FAKE("graph"), NULL);

    assert_true(g_regex_match_simple("kernel column<8> grid=1,1,1 .*\nLDS .*\n"
                                     "kernel column<32> grid=10,1,1 .*\nLDS .* n=10 1024 1152 .*\n"
                                     "kernel column<8> grid=100,1,1 .*\nLDS .* n=100 1024 1152 ",
                                     run->out, 0, 0));
}

/* The arena is large enough to be copied in pieces and packed. Its strides are a word more than 32 rows, so
 * only the first request, a column, has conflicts. */
static void
test_packed_requests_keep_their_addresses(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = capture_script("", FAKE("fill"), NULL);
    g_autoptr(JsonNode) report = predict_captured();

    assert_int_equal(json_int_at(report, "total.requests"), 1 + 110000);
    assert_int_equal(json_int_at(report, "total.wavefronts"), 32 + 110000);

    g_autoptr(Run) text = banksim("trace", captured_path(), "-o", "-");
    assert_contains(text->out, " 124024 128124\n");
}

static void
test_only_a_true_sample_is_an_estimate(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = capture_script("--sample-blocks 10", FAKE("10 other"), NULL);
    g_autoptr(JsonNode) report = predict_captured();

    assert_string_equal(json_text_at(kernel_named(report, "column<32>"), "sites.0.basis"), "measured");
    assert_string_equal(json_text_at(kernel_named(report, "column<8>"), "sites.0.basis"), "estimate");
}

static void
test_modules_without_a_wanted_kernel_stay_unpatched(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) wanted = capture_script("--kernel column", FAKE("patched?"), NULL);
    g_autoptr(Run) unwanted = capture_script("--kernel gemm", FAKE("patched?"), NULL);

    assert_string_equal(wanted->out, "patched\n");
    assert_string_equal(unwanted->out, "unpatched\n");
}

static void
test_input_and_output_pass_through(G_GNUC_UNUSED void **state)
{
    const char *script = "cat; echo \"$0\" >&2";
    g_autoptr(Run) to_file = banksim_piped("typed\n", "capture", "-o", captured_path(), "--", "sh", "-c",
                                           script, "a $word; --json");
    g_autoptr(Run) printed = banksim_piped("typed\n", "capture", "-o", "-", "--", "sh", "-c", script);

    assert_string_equal(to_file->out, "typed\n");
    assert_contains(to_file->err, "a $word; --json\n");
    assert_contains(printed->err, "typed\n");
    assert_null(strstr(printed->out, "typed"));
}

static void
test_refusals(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *flags, *script, *setting;
        int status;
        const char *message;
    } cases[] = {
        { "", "echo ran", "FAKE_CUDA_INIT=34", 3, "no NVIDIA driver" },
        { "", "echo ran", "FAKE_CUDA_INIT=100", 3, "no GPU" },
        { "", "echo ran", "FAKE_CUDA_INIT=803", 3, "cuInit gave error 803" },
        { "", "echo ran", "BANKSIM_SANITIZER=/no/such.so", 3, "no Compute Sanitizer library" },
        { "", "echo ran", "BANKSIM_GPU_PARTS=/no/such", 3, "libbanksim-capture.so is missing" },
        { "", "echo ran", "BANKSIM_NVDISASM=/no/such", 3, "nvdisasm" },
        { "", FAKE("1"), "BANKSIM_SANITIZER=meson.build", 3, "library cannot be loaded" },
        { "", FAKE("1"), "FAKE_CUDA_REFUSES=sanitizerSubscribe", 3, "could not attach to the program" },
        { "", FAKE("1"), "FAKE_CUDA_REFUSES=sanitizerPatchModule", 3, "could not patch a module" },
        { "", FAKE("1"), "FAKE_CUDA_REFUSES=sanitizerAlloc", 3, "could not allocate" },
        { "", "trap '' XFSZ; ulimit -f 1000; " FAKE("spill"), NULL, 2, "did not fit" },
        { "", "trap '' XFSZ; ulimit -f 20; " FAKE("1"), NULL, 2, "did not fit" }, /* only the cubin */
        { "", "printf 'x\\0\\0\\0\\0\\0\\0\\0' >\"$BANKSIM_CAPTURE_FOLDER\"/a.chunks", NULL, 2,
          "log is damaged" },
        { "--kernel gemm(", "echo ran", NULL, 2, "is no regular expression" },
        { "--launches 0", "echo ran", NULL, 2, "counted from 1" },
        { "--launches 5..2", "echo ran", NULL, 2, "--launches takes" },
        { "--launches 1-2", "echo ran", NULL, 2, "--launches takes" },
        { "--sample-blocks 0", "echo ran", NULL, 2, "--sample-blocks takes" },
        { "-o /no/such/run.bst", "echo ran", NULL, 2, "cannot write" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Run) run = capture_script(cases[i].flags, cases[i].script, STRINGS(cases[i].setting));

        if (run->status != cases[i].status || strstr(run->err, cases[i].message) == NULL ||
            *run->out != '\0' || g_file_test(captured_path(), G_FILE_TEST_EXISTS))
            fail_msg("%s: status %d, %s%s", cases[i].message, run->status, run->out, run->err);
    }
}

static void
test_usage(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) no_program = banksim("capture", "-o", captured_path());
    g_autoptr(Run) no_output = banksim("capture", "--", "true");
    g_autoptr(Run) unknown = banksim("capture", "-o", captured_path(), "--", "./no-such-program");

    assert_status(no_program, 2);
    assert_contains(no_program->err, "name the program after --");
    assert_status(no_output, 2);
    assert_contains(no_output->err, "-o FILE.bst");
    assert_status(unknown, 2);
    assert_contains(unknown->err, "./no-such-program");
}

static void
test_sanitizer_is_found_beside_its_tool(G_GNUC_UNUSED void **state)
{
    g_autofree char *chosen = g_strdup(g_getenv("BANKSIM_SANITIZER"));

    g_mkdir_with_parents(scratch_path("cuda/bin"), 0700);
    g_mkdir_with_parents(scratch_path("cuda/compute-sanitizer"), 0700);
    chmod(scratch_file("cuda/bin/compute-sanitizer", "#!/bin/sh\n"), 0700);
    g_setenv("BANKSIM_COMPUTE_SANITIZER", scratch_path("cuda/bin/compute-sanitizer"), TRUE);
    g_unsetenv("BANKSIM_SANITIZER");

    g_autoptr(GError) error = NULL;
    g_autofree char *absent = capture_find_sanitizer(&error);
    const char *library = scratch_file("cuda/compute-sanitizer/libsanitizer-public.so", "");
    g_autofree char *found = capture_find_sanitizer(NULL);

    g_setenv("BANKSIM_SANITIZER", chosen, TRUE);
    assert_null(absent);
    assert_contains(error->message, "libsanitizer-public.so");
    assert_true(g_str_has_suffix(found, strstr(library, "/cuda/compute-sanitizer/")));
}

static void
test_parameters_are_kept(G_GNUC_UNUSED void **state)
{
    static const unsigned char expected[4] = { 10 };
    CaptureOptions options = { .program = (char **) STRINGS("sh", "-c", FAKE("argument graph")) };
    g_autoptr(Capture) with = capture_run(&options, NULL);
    const CapturedLaunch *launch = with->launches->pdata[0], *node = with->launches->pdata[1];

    assert_null(node->parameters);
    assert_int_equal(g_bytes_get_size(launch->parameters), sizeof expected);
    assert_memory_equal(g_bytes_get_data(launch->parameters, NULL), expected, sizeof expected);
    assert_string_equal(launch->symbol, "_Z8every_opi");
    assert_true(g_file_test(launch->cubin_path, G_FILE_TEST_EXISTS));
}

int
main(G_GNUC_UNUSED int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_launches_taken),
        cmocka_unit_test(test_graph_nodes_keep_their_own_requests),
        cmocka_unit_test(test_packed_requests_keep_their_addresses),
        cmocka_unit_test(test_only_a_true_sample_is_an_estimate),
        cmocka_unit_test(test_modules_without_a_wanted_kernel_stay_unpatched),
        cmocka_unit_test(test_input_and_output_pass_through),
        cmocka_unit_test(test_refusals),
        cmocka_unit_test(test_usage),
        cmocka_unit_test(test_sanitizer_is_found_beside_its_tool),
        cmocka_unit_test(test_parameters_are_kept),
    };

    harness_start(argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
