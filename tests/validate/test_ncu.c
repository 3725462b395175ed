/* `validate --ncu`, on real exports: ncu/profiled.cu says how they were made. */
#include "support/support.h"
#include "support/toolkit.h"

#include <string.h>

static const char transpose_layout[] =
    "#define PAD 0\nblock(32, 16); grid(64);\n__shared__ float tile[32][32 + PAD];\n"
    "for (int y = threadIdx.y; y < 32; y += 16) { store(tile[y][threadIdx.x]); load(tile[threadIdx.x][y]); "
    "}\n";

static JsonNode *
report_of(Run *finished, int status)
{
    g_autoptr(Run) run = finished;

    assert_status(run, status);
    return parse_json(run->out);
}

static const char *
edited(const char *path, const char *from, const char *to)
{
    g_autofree char *original = read_file(path, NULL);
    g_autoptr(GString) text = g_string_new(original);

    assert_true(g_string_replace(text, from, to, 0) > 0);
    return scratch_file("edited.csv", text->str);
}

static void
test_layout_by_op(G_GNUC_UNUSED void **state)
{
#define VALIDATE(...)                                                                                        \
    banksim("validate", "-e", transpose_layout, "--ncu", "tests/validate/ncu/profiled.csv", __VA_ARGS__)
    g_autoptr(JsonNode) plain = report_of(VALIDATE("--ncu-kernel", "transpose<0>", "--json"), 0);
    g_autoptr(JsonNode) padded =
        report_of(VALIDATE("--ncu-kernel", "_Z9transposeILi1EEvPfPKf", "-DPAD=1", "--json"), 0);
    g_autoptr(Run) crossed = VALIDATE("--ncu-kernel", "transpose<1>");
    g_autoptr(Run) ambiguous = VALIDATE("--ncu-kernel", "transpose");

    assert_string_equal(json_text_at(plain, "kernels.0.by"), "op");
    assert_int_equal(json_int_at(plain, "kernels.0.sites.0.measured"), 65536);
    assert_int_equal(json_int_at(plain, "matched"), 2);
    assert_int_equal(json_int_at(padded, "kernels.0.sites.0.measured"), 2048);
    assert_status(crossed, 1);
    assert_contains(crossed->out, "mismatch");
    assert_status(ambiguous, 2);
    assert_contains(ambiguous->err, "transpose<0>\n  transpose<1>\n  mixed");
}

static void
test_compiled_kernel_by_pc(G_GNUC_UNUSED void **state)
{
    skip_without_toolkit();

    g_autoptr(JsonNode) report =
        report_of(banksim("validate", "tests/validate/ncu/profiled.cu", "--kernel", "mixed", "--grid", "3",
                          "--block", "64", "--args", "_", "--ncu", "tests/validate/ncu/mixed.csv", "--json"),
                  0);

    assert_int_equal(json_int_at(report, "compared"), json_int_at(report, "matched"));
    assert_true(json_int_at(report, "matched") >= 5);
}

/* A source with pcs: 32 lanes on one bank at 0x10, and a generic 16 B load whose lanes pair at 0x20. */
static const char *
source_with_pcs(const char *more)
{
    g_autofree char *text = g_strconcat(
        "-kernel name = _Z1kILb1ELj8EEvv\n-binary version = 90\n-shmem base_addr = 0x7f0000000000\n"
        "-accelsim tracer version = 3\n#BEGIN_TB\ninsts = 2\n"
        "0010 ffffffff 0 LDS 0 4 1 0x0 128\n0020 ffffffff 0 LD.E.128 0 16 1 0x7f0000000000 0\n",
        more, "#END_TB\n", NULL);

    return scratch_file("k.traceg", text);
}

static const char *
small_export(void)
{
    return scratch_file("k.csv",
                        "\"Kernel Name\",\"other\",\n\"Address\",\"Source\",\"#\"\n\"0x100\",\"EXIT\",1\n"
                        "\"Kernel Name\",\"void k<(bool)1, (unsigned int)8>()\",\n"
                        "\"Address\",\"Source\",\"L1 Wavefronts Shared\"\n\"0x7f00\",\"  MOV R1, R2\",\"0\"\n"
                        "\"0x7f10\",\"@!P0  LDS R1, [R2]\",\"32\"\n\"0x7f20\",\"LD.E.128 R4, [R2]\",\"4\"\n"
                        "\"0x7f30\",\"HGMMA.64x8x16.F32 R24\",\"0\"\n");
}

static void
test_verdicts(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *from, *to, *more_source;
        int status;
        const char *path, *expected;
    } cases[] = {
        { "MOV", "MOV", "", 0, "kernels.0.by", "pc" },
        { "MOV", "MOV", "", 0, "only_in_export.0", "other" },
        { "\"32\"", "\"31\"", "", 1, "kernels.0.sites.0.verdict", "mismatch" },
        { "\"4\"", "\"2\"", "", 0, "kernels.0.sites.1.verdict", "miscounted" },
        { "\"4\"", "\"1\"", "", 1, "kernels.0.sites.1.verdict", "mismatch" },
        { "R24\",\"0", "R24\",\"9", "", 1, "kernels.0.sites.2.verdict", "mismatch" },
        { "R24\",\"0", "R24\",\"9", "insts = 1\n0030 ffffffff 0 HGMMA.NEW 0 0\n", 0,
          "kernels.0.sites.2.verdict", "unmodelled" },
        { "\"0x7f20\",", "Kernel Name,callee\nAddress,Source,L1 Wavefronts Shared\n0x510,RET.ABS,0\n0x500,",
          "", 0, "kernels.0.by", "pc" },
        { "0x7f10", "0x7f50", "", 0, "kernels.0.by", "op" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *csv = edited(small_export(), cases[i].from, cases[i].to);
        g_autoptr(JsonNode) report =
            report_of(banksim("validate", source_with_pcs(cases[i].more_source), "--ncu", csv, "--json"),
                      cases[i].status);

        assert_string_equal(json_text_at(report, cases[i].path), cases[i].expected);
    }
}

/* ncu/calls.cu says what is special about each of its exports. */
static void
test_callees_and_code_that_never_ran(G_GNUC_UNUSED void **state)
{
    const char *trace = scratch_file("calls.trace", "kernel ran block=64\nkernel only_atomic block=32\n");

    for (const char *const *name = STRINGS("debug", "linked", "metric"); *name != NULL; name++) {
        g_autofree char *csv = g_strdup_printf("tests/validate/ncu/calls-%s.csv", *name);
        g_autoptr(JsonNode) report = report_of(banksim("validate", trace, "--ncu", csv, "--json"), 1);

        for (int k = 0; k < 2; k++) {
            JsonNode *kernel = json_array_get_element(json_node_get_array(json_at(report, "kernels")), k);
            JsonArray *sites = json_node_get_array(json_at(kernel, "sites"));
            int64_t wavefronts = 0;

            for (guint i = 0; i < json_array_get_length(sites); i++)
                wavefronts += json_int_at(json_array_get_element(sites, i), "measured");
            assert_int_equal(wavefronts, k == 0 ? 36 : 16);
            assert_false(json_node_get_boolean(json_at(kernel, "launches_differ")));
        }
    }
}

static void
test_names(G_GNUC_UNUSED void **state)
{
    const char *csv = edited(small_export(), "k<(bool)1, (unsigned int)8>",
                             "k<const float *, f::operator ()(int &)::[lambda(float) (instance 2)]>");
    const char *trace = scratch_file(
        "lambdas.trace", "kernel k<float%20const*,f::operator()(int&)::{lambda(float)#1}> block=32\n"
                         "kernel k<float%20const*,f::operator()(int&)::{lambda(float)#2}> block=32\n");
    g_autoptr(JsonNode) report = report_of(banksim("validate", trace, "--ncu", csv, "--json"), 1);
    g_autoptr(Run) several = banksim("validate", trace, "--ncu", csv, "--ncu-kernel", "other");
    g_autoptr(Run) misspelt =
        banksim("validate", source_with_pcs(""), "--ncu", small_export(), "--ncu-kernel", "oter");

    assert_contains(json_text_at(report, "kernels.0.name"), "#2}");
    assert_status(several, 2);
    assert_contains(several->err, "choose that with --kernel");
    assert_status(misspelt, 2);
    assert_contains(misspelt->err, "named oter");
}

static void
test_as_spreadsheets_save_it(G_GNUC_UNUSED void **state)
{
    static const char *const files[] = {
        "\xef\xbb\xbf"
        "Address,Source,L1 Wavefronts Shared\r\n0x10,\"LDS R1, [R2]\",\"64,000\"\r\n,,\r\n",
        "sep=;\nAddress;Source;L1 Wavefronts Shared\n0x10;LDS R1, [R2];64.000\n",
        "Source;Address;L1 Wavefronts Shared\nLDS R1, [R2];0x10;64000\n",
        "Address;Source;L1 Wavefronts Shared\r0x10;LDS R1, [R2];64\xc2\xa0"
        "000,00\r",
        "#\tl1 wavefronts shared\tSOURCE\tAddress\n1\t64000.0\tlds R1, [R2]\t00007f9d 0b7ac200",
        "==PROF== Connected\nhello, world\nAddress,Source,Memory L1 Transactions "
        "Shared\n\n0x10,LDS,64000\nTotal,,64000\n",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autoptr(Run) run =
            banksim("validate", "-e", "grid(2000); __shared__ float a[1024]; load(a[32 * lane]);", "--ncu",
                    scratch_file("saved.csv", files[i]));

        if (run->status != 0 || strstr(run->out, "1 of 1 rows match") == NULL)
            fail_msg("file %zu: %s%s", i, run->out, run->err);
    }
}

static void
test_bad_exports(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][3] = {
        { "\"Address\"", "\"ID\"", "--page source" },
        { "\"Address\"", "\"Line No\",\"Address\"", "mixes source lines" },
        { "L1 Wavefronts Shared", "Samples", "--section SourceCounters" },
        { "\"32\"", "6.55E+04", "edited.csv:7: '6.55E+04' is no whole number" },
        { "\"32\"", "99999999999999999999", "too many" },
        { ",\"32\"", "", "cut short" },
        { "\"32\"", "\"3", "edited.csv:7: the row is cut short" },
        { "0x7f10", "7.1E+10", "no address" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Run) run = banksim("validate", source_with_pcs(""), "--ncu",
                                     edited(small_export(), cases[i][0], cases[i][1]));

        assert_status(run, 2);
        assert_contains(run->err, cases[i][2]);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_layout_by_op),
        cmocka_unit_test(test_compiled_kernel_by_pc),
        cmocka_unit_test(test_verdicts),
        cmocka_unit_test(test_as_spreadsheets_save_it),
        cmocka_unit_test(test_bad_exports),
        cmocka_unit_test(test_names),
        cmocka_unit_test(test_callees_and_code_that_never_ran),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
