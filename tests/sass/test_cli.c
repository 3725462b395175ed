/* Compiled kernels as users meet them. */
#include "base/input.h"
#include "sass/harness.h"

#define CASES "tests/sass/cases.cu"
#define predict(...) banksim("predict", cubin, __VA_ARGS__)

static const char *cubin;

static int
build_cases(G_GNUC_UNUSED void **state)
{
    cubin = scratch_path("cases.cubin");
    nvcc(STRINGS("-cubin", "-arch=sm_90a", "-lineinfo", CASES, "-o", cubin));
    return 0;
}

/* A wavefront count of -1 stands for a data-dependent site. */
static void
assert_site(JsonNode *report, const char *mark, int64_t wavefronts)
{
    g_autofree char *source = read_file(CASES, NULL), *comment = g_strdup_printf("/* %s */", mark);
    const char *end = strstr(source, comment);
    JsonArray *sites = json_node_get_array(json_at(report, "kernels.0.sites"));
    unsigned line = 1;

    for (const char *at = source; at < end; at++)
        line += *at == '\n';

    g_autofree char *place = g_strdup_printf(CASES ":%u", line);

    for (guint i = 0; i < json_array_get_length(sites); i++) {
        JsonNode *site = json_array_get_element(sites, i);

        if (strcmp(json_text_at(site, "at"), place) != 0)
            continue;
        assert_string_equal(json_text_at(site, "basis"), wavefronts < 0 ? "data-dependent" : "measured");
        assert_true(wavefronts < 0 || json_int_at(site, "wavefronts") == wavefronts);
        return;
    }
    fail_msg("no site at %s", place);
}

/* A file of 32 ints, 0, step, 2 step, ..., named within `format`. */
static char *
with_multiples(const char *format, int32_t step)
{
    int32_t numbers[WARP_LANES];
    GString *text = g_string_new(format);

    for (int i = 0; i < WARP_LANES; i++)
        numbers[i] = i * step;
    g_string_replace(text, "FILE", scratch_bytes("numbers.bin", numbers, sizeof numbers), 0);
    return g_string_free(text, FALSE);
}

static void
test_unknown_addresses_mark_only_their_sites(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = predict("--kernel", "gather", "--block", "32", "--args", "_,?", "--json");
    g_autoptr(JsonNode) report = parse_json(run->out);
    g_autofree char *given = with_multiples("@FILE, 0x10", 32);

    assert_false(json_node_get_boolean(json_at(report, "complete")));
    assert_site(report, "before", 2);
    assert_site(report, "mapped", -1);
    assert_site(report, "strided", -1);
    assert_site(report, "after", 4);
    assert_contains(run->out, "from argument 1; supply its contents with @FILE");
    assert_contains(run->out, "argument 2; supply its value");
    assert_exact(predict("--kernel", "gather", "--block", "32", "--args", given, "--json"), 2 + 32 + 16 + 4);
    assert_says(predict("--kernel", "gather", "--block", "64", "--args", given, "--json"), 0,
                "outside the file");
}

static void
test_an_unknown_branch_marks_what_it_affects(G_GNUC_UNUSED void **state)
{
    g_autoptr(JsonNode) report =
        report_of(predict("--kernel", "branch", "--block", "32", "--args", "_", "--json"));

    assert_site(report, "inside", -1);
    assert_site(report, "tainted", -1);
    assert_site(report, "rejoined", 8);
    assert_exact(predict("--kernel", "data_only", "--block", "32", "--args", "_", "--json"), 2);
}

static void
test_gaps_are_named(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *kernel, *arguments, *text;
    } cases[] = {
        { "approximate", "0.1", "MUFU.EX2" },
        { "from_constant", "0", "strides=@FILE" },
        { "queue", "0", "order in which threads reach" },
        { "race", "1", "no barrier between" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Run) run = predict("--kernel", cases[i].kernel, "--grid", "2", "--block", "32", "--args",
                                     cases[i].arguments, "--json");
        g_autoptr(JsonNode) report = parse_json(run->out);

        assert_false(json_node_get_boolean(json_at(report, "complete")));
        assert_contains(run->out, cases[i].text);
    }
    assert_says(predict("--kernel", "dynamic", "--block", "32", "--args", "0"), 0, "--smem");
}

static void
test_what_cannot_matter_leaves_no_gap(G_GNUC_UNUSED void **state)
{
    assert_exact(predict("--kernel", "race", "--block", "32", "--args", "0", "--json"), 3);
    assert_exact(predict("--kernel", "own_bytes", "--block", "64", "--args", "0", "--json"), 2 * (1 + 1 + 2));
    assert_exact(predict("--kernel", "batched", "--block", "32", "--args", "_", "--json"), 2);
}

static void
test_lanes_in_unknown_groups_are_marked(G_GNUC_UNUSED void **state)
{
    g_autoptr(JsonNode) retry =
        report_of(predict("--kernel", "retry", "--block", "32", "--args", "_", "--json"));
    g_autoptr(JsonNode) partition =
        report_of(predict("--kernel", "partition", "--block", "32", "--args", "_", "--json"));

    assert_site(retry, "retried", -1);
    assert_site(partition, "parted", -1);
}

static void
test_matrices_of_bytes_are_priced_and_their_values_unknown(G_GNUC_UNUSED void **state)
{
    const char *source = scratch_file(
        "bytes.cu",
        "__global__ void bytes() {\n"
        "    __shared__ volatile int s[1024];\n"
        "    unsigned row = __cvta_generic_to_shared((int *) s + 4 * threadIdx.x), a, b, c, d;\n"
        "    asm volatile(\"ldmatrix.sync.aligned.m16n16.x2.trans.shared.b8 {%0,%1,%2,%3}, [%4];\"\n"
        "                 : \"=r\"(a), \"=r\"(b), \"=r\"(c), \"=r\"(d) : \"r\"(row));\n"
        "    s[d & 1023] = 1;\n"
        "    asm volatile(\"stmatrix.sync.aligned.m16n8.x1.trans.shared.b8 [%0], {%0};\" :: \"r\"(row));\n"
        "}\n");
    g_autoptr(Run) run = banksim("predict", source, "--arch", "sm_100", "--block", "32", "--json");
    g_autoptr(JsonNode) report = parse_json(run->out);

    assert_false(json_node_get_boolean(json_at(report, "complete")));
    assert_int_equal(json_int_at(report, "total.wavefronts"), 4 + 1);
    assert_string_equal(json_text_at(report, "kernels.0.sites.0.basis"), "assumed");
    assert_contains(run->out, "its addresses depend on");
}

static void
test_every_instance_of_one_line_has_it(G_GNUC_UNUSED void **state)
{
    g_autoptr(Binary) binary =
        binary_open(cubin, "sm_90", STRINGS("_Z8one_lineILi1EEvv", "_Z8one_lineILi2EEvv"));
    const Listing *first = binary->listings->pdata[0], *second = binary->listings->pdata[1];

    assert_non_null(first->instructions[0].at);
    assert_non_null(second->instructions[0].at);
    assert_string_equal(first->instructions[0].at, second->instructions[0].at);
}

static void
test_variables_and_structs_can_be_given(G_GNUC_UNUSED void **state)
{
    g_autofree char *variable =
        g_strconcat("0,strides=@", scratch_bytes("strides", (int32_t[]){ 1, 8 }, 8), NULL);
    g_autofree char *shape = g_strconcat("=", scratch_bytes("shape", (int32_t[]){ 4, 0 }, 8), ",2,-0", NULL);

    assert_exact(predict("--kernel", "from_constant", "--block", "32", "--args", variable, "--json"), 8);
    assert_exact(predict("--kernel", "strided<2>", "--block", "32", "--args", shape, "--json"), 16);
    assert_exact(predict("--kernel", "tiles::strided< 1u >(Shape, float, short)", "--block", "32", "--args",
                         shape, "--json"),
                 8);
}

static void
test_mistakes_are_explained(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *kernel, *block, *arguments, *message;
    } cases[] = {
        { "strided", "32", "", "tiles::strided<2u>(Shape, float, short)" },
        { "gathr", "32", "", "gather(8 B, 4 B)" },
        { "strided<1>", "32", "1,2", "tiles::strided<1u> takes 3:\n   1  Shape" },
        { "strided<1>", "32", "?,_,0", "not a pointer" },
        { "strided<1>", "32", "?,1,70000", "does not fit in 16 bits" },
        { "strided<1>", "32", "?,1,0.5", "whole number" },
        { "strided<1>", "32", "=" CASES ",1,0", "and the parameter 8" },
        { "gather", "32", "@missing.bin,1", "missing.bin" },
        { "gather", "32", "_,1x", "expected a number" },
        { "gather", "32", "_,1,table=@" CASES, "no __device__ or __constant__ variable 'table'" },
        { "gather", "32", "_,100000", "outside shared memory" },
        { "gather", "1,1,128", "_,1", "too large" },
        { "neighbours", "32", "_", "multiple of the cluster" },
        { "forever", "32", "0", "endless loop" },
        { "spin", "32", "1", "endless loop" },
        { "deadlock", "64", "0", "deadlock" },
        { "asserts", "32", "0", "assertion fails" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_says(predict("--kernel", cases[i].kernel, "--block", cases[i].block, "--args",
                            cases[i].arguments, "--max-steps", "100000"),
                    2, cases[i].message);
    assert_says(predict("--json"), 2, "gather(8 B, 4 B)");
    assert_says(predict("--kernel", "gather"), 2, "--block");
}

static void
test_a_warp_can_wait_for_another(G_GNUC_UNUSED void **state)
{
    g_autoptr(JsonNode) report =
        report_of(predict("--kernel", "handoff", "--block", "64", "--args", "4", "--json"));

    assert_int_equal(json_int_at(report, "total.conflicts"), 2 * 3);
    assert_site(report, "spinning", -1);
}

static void
test_uneven_grids_are_run_whole_or_sampled(G_GNUC_UNUSED void **state)
{
    g_autoptr(JsonNode) sampled = report_of(predict("--kernel", "uneven", "--grid", "30000", "--block", "32",
                                                    "--args", "3", "--sample-blocks", "500", "--json"));

    assert_exact(predict("--kernel", "uneven", "--grid", "30000", "--block", "32", "--args", "3", "--json"),
                 60000);
    assert_string_equal(json_text_at(sampled, "kernels.0.sites.0.basis"), "estimate");
    assert_in_range(json_int_at(sampled, "total.wavefronts"), 54000, 66000);
}

/* More distinct requests than a block may hold: they go to the stream as it runs. */
static void
test_a_block_with_very_many_requests(G_GNUC_UNUSED void **state)
{
    g_autoptr(JsonNode) report = report_of(
        predict("--kernel", "scattered", "--grid", "3", "--block", "32", "--args", "150000", "--json"));

    assert_int_equal(json_int_at(report, "total.requests"), 3 * 150000);
}

static const char *
write_small_source(void)
{
    scratch_file("stride.h", "#define STRIDE (2 * FACTOR)\n");
    return scratch_file("small.cu", BYTE_ORDER_MARK "#include <stride.h>\r\n"
                                                    "template <int N> __global__ void scaled() {\n"
                                                    "    __shared__ volatile int tile[1024];\n"
                                                    "    tile[threadIdx.x * STRIDE * N] = 1;\n"
                                                    "}\n"
                                                    "int main() { scaled<1><<<1, 32>>>(); }\n");
}

static void
test_cuda_sources_take_compiler_options(G_GNUC_UNUSED void **state)
{
    const char *source = write_small_source(), *folder = scratch_path(".");
    g_autoptr(Run) debug =
        banksim("explain", source, "-I", folder, "-D", "FACTOR=1", "--nvcc-flag=-G", "--block", "32");

    assert_exact(banksim("predict", source, "-I", folder, "-D", "FACTOR=min(2,9)", "--kernel", "scaled<4>",
                         "--block", "32", "--json"),
                 16);
    assert_status(debug, 0);
    assert_contains(debug->out, "small.cu:4");
    assert_contains(debug->out, "tile");
    assert_says(banksim("predict", source, "-I", folder, "--block", "32"), 2,
                "identifier \"FACTOR\" is undefined");
    assert_says(banksim("predict", source, "-D", "FACTOR=$(true)", "--block", "32"), 2, "shell");
    assert_says(banksim("predict", source, "-I", "include\\", "--block", "32"), 2, "shell");
    assert_says(banksim("predict", scratch_bytes("wide.cu", "\xff\xfe/\0/\0", 6)), 2, "UTF-16");
}

static void
test_ptx_as_editors_save_it(G_GNUC_UNUSED void **state)
{
    static const char *const starts[] = { BYTE_ORDER_MARK, "", "" }, *const ends[] = { "\r\n", "\r\n", "\r" };

    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        g_autoptr(GString) text = g_string_new(starts[i]);

        g_string_append(text, "// by hand\n.version 8.0\n.target sm_90\n.address_size 64\n.entry column() {\n"
                              ".shared .b32 s[1024];\n.reg .b32 t, a;\nmov.u32 t, %tid.x;\nmov.u32 a, s;\n"
                              "mad.lo.u32 a, t, 128, a;\nst.volatile.shared.b32 [a], t;\n}\n");
        g_string_replace(text, "\n", ends[i], 0);
        assert_exact(banksim("predict", scratch_file("saved.ptx", text->str), "--block", "32", "--json"), 32);
    }
}

static void
test_code_for_sm_90a_is_preferred(G_GNUC_UNUSED void **state)
{
    const char *both = scratch_path("both.fatbin");
    const char *source = scratch_file("both.cu", "__global__ void kernel() {\n"
                                                 "#ifdef __CUDA_ARCH_FEAT_SM90_ALL\n"
                                                 "    __shared__ volatile int s[64];\n"
                                                 "    s[2 * threadIdx.x] = 1;\n"
                                                 "#endif\n"
                                                 "}\n");

    nvcc(STRINGS("-fatbin", "-gencode=arch=compute_90,code=sm_90", "-gencode=arch=compute_90a,code=sm_90a",
                 source, "-o", both));
    assert_exact(banksim("predict", both, "--block", "32", "--json"), 2);
    assert_says(banksim("predict", both, "--block", "32"), 0, "several builds");
    assert_says(banksim("predict", both, "--kernel", "other"), 2, "in its code for sm_90");
}

static void
test_every_kind_of_compiled_file(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *name, *flags[3], *says;
    } kinds[] = {
        { "small.ptx", { "-ptx", "-arch=sm_80" }, "sm_80" },
        { "debug.cubin", { "-cubin", "-G", "-arch=sm_75" }, "debug build" },
        { "relocatable.o", { "-dc", "-arch=sm_86" }, "sm_86" },
        { "only-ptx.fatbin", { "-fatbin", "-gencode=arch=compute_90,code=compute_90" }, "sm_90" },
        { "program", { "-cudart=shared", "-arch=sm_120" }, "sm_120" },
    };
    const char *source = write_small_source();

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        const char *path = scratch_path(kinds[i].name);

        nvcc(STRINGS("-I", scratch_path("."), "-DFACTOR=4", source, "-o", path, kinds[i].flags[0],
                     kinds[i].flags[1], kinds[i].flags[2]));
        assert_exact(banksim("predict", path, "--block", "32", "--json"), 8);
        assert_says(banksim("predict", path, "--block", "32"), 0, kinds[i].says);
    }
    assert_says(banksim("predict", scratch_path("relocatable.o"), "--arch", "sm_75"), 2, "none for sm_75");
}

static void
test_damaged_cubins_are_refused(G_GNUC_UNUSED void **state)
{
    size_t size;
    g_autofree char *bytes = read_file(cubin, &size);

    assert_says(banksim("predict", scratch_bytes("cut.cubin", bytes, size / 2)), 2, "cut short");
}

static void
test_a_missing_tool_exits_3(G_GNUC_UNUSED void **state)
{
    assert_says(
        run_program(STRINGS(banksim_path(), "predict", CASES), NULL, STRINGS("BANKSIM_NVCC=/nowhere/nvcc")),
        3, "nvcc");
    assert_says(run_program(STRINGS(banksim_path(), "predict", cubin, "--kernel", "gather"), NULL,
                            STRINGS("BANKSIM_NVDISASM=/nowhere/nvdisasm")),
                3, "nvdisasm");
}

static void
test_the_sgemm_through_every_command(G_GNUC_UNUSED void **state)
{
    const char *sgemm = scratch_path("sgemm.cubin"), *trace = scratch_path("sgemm.bst");

#define SGEMM(command, ...)                                                                                  \
    banksim(command, sgemm, "--kernel", "sgemm", "--grid", "16,16", "--block", "256", "--args",              \
            "_,_,_,2048", __VA_ARGS__)

    nvcc(STRINGS("-cubin", "-arch=sm_90", "-lineinfo", "cuda/examples/sgemm.cu", "-o", sgemm));
    assert_exact(SGEMM("predict", "--json"), 306184192);
    assert_says(SGEMM("explain", "--gpu", "h100"), 0, "sgemm.cu:");
    assert_says(SGEMM("fix", "--gpu", "h100"), 0, "104,857,600");
    assert_says(SGEMM("plot", "-o", scratch_path("sgemm.svg")), 0, "");
    assert_says(SGEMM("trace", "-o", trace), 0, "");
    assert_exact(banksim("predict", trace, "--json"), 306184192);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_unknown_addresses_mark_only_their_sites),
        cmocka_unit_test(test_an_unknown_branch_marks_what_it_affects),
        cmocka_unit_test(test_gaps_are_named),
        cmocka_unit_test(test_what_cannot_matter_leaves_no_gap),
        cmocka_unit_test(test_lanes_in_unknown_groups_are_marked),
        cmocka_unit_test(test_matrices_of_bytes_are_priced_and_their_values_unknown),
        cmocka_unit_test(test_every_instance_of_one_line_has_it),
        cmocka_unit_test(test_variables_and_structs_can_be_given),
        cmocka_unit_test(test_mistakes_are_explained),
        cmocka_unit_test(test_a_warp_can_wait_for_another),
        cmocka_unit_test(test_uneven_grids_are_run_whole_or_sampled),
        cmocka_unit_test(test_a_block_with_very_many_requests),
        cmocka_unit_test(test_cuda_sources_take_compiler_options),
        cmocka_unit_test(test_ptx_as_editors_save_it),
        cmocka_unit_test(test_code_for_sm_90a_is_preferred),
        cmocka_unit_test(test_every_kind_of_compiled_file),
        cmocka_unit_test(test_damaged_cubins_are_refused),
        cmocka_unit_test(test_a_missing_tool_exits_3),
        cmocka_unit_test(test_the_sgemm_through_every_command),
    };

    use_scratch_cache();
    return cmocka_run_group_tests(tests, build_cases, NULL);
}
