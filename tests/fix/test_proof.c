/* `fix` on a .cu file: what it offers, and what it does to the user's files. */
#include "base/tools.h"
#include "command/caller.h"
#include "command/fix.h"
#include "fix/proof/proof.h"
#include "fixture.h"
#include "sass/binary/build_cache.h"
#include "support/toolkit.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define LAUNCH "--grid", "132", "--block", "32,32", "--args", "_,_"

static const char transpose[] =
    "#ifndef SHIFT\r\n"
    "#define SHIFT 0\r\n"
    "#endif\r\n"
    "__global__ void transpose(const float *in, float *out)\r\n"
    "{\r\n"
    "\t__shared__ float tile[32][32]; // one tile\r\n"
    "\tint x = threadIdx.x, y = threadIdx.y, i = blockIdx.x * 1024 + y * 32 + x;\r\n"
    "\ttile[y][x] = in[i];\r\n"
    "\t__syncthreads();\r\n"
    "\tout[i] = tile[x][y ^ SHIFT];\r\n"
    "}";

static bool
flag_at(JsonNode *json, const char *path)
{
    return json_node_get_boolean(json_at(json, path));
}

static void
assert_holds(const char *path, const char *text)
{
    g_autofree char *held = read_file(path, NULL);

    assert_string_equal(held, text);
}

static void
assert_not_written(const Proof *proof, const char *path, int64_t started_us, const char *reason)
{
    g_autoptr(GError) error = NULL;

    assert_false(fix_write_patch(proof, path, started_us, &error));
    assert_contains(error->message, reason);
    assert_holds(scratch_path("real.cuh"), transpose);
}

static void
assert_survives_full_disk(const Proof *proof)
{
    struct rlimit usual;

    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 100, usual.rlim_max });

    gboolean is_written = fix_write_patch(proof, NULL, INT64_MAX, NULL);

    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(is_written);
    assert_holds(scratch_path("real.cuh"), transpose);
}

/* The kernel is in a header with CRLF, which -I finds through a link. */
static void
test_patches_a_header_in_place(G_GNUC_UNUSED void **state)
{
    skip_without_toolkit();

    const char *header = scratch_file("real.cuh", transpose), *link = scratch_path("include/k.cuh");
    SourceOptions options = { scratch_file("main.cu", "#include <k.cuh>\n"),
                              .grid = { 132, 1, 1 },
                              .block = { 32, 32, 1 },
                              .arguments = "_,_",
                              .cache = build_cache_new(),
                              .include_dirs = (char *[]){ (char *) scratch_path("include"), NULL } };
    g_autoptr(GString) padded = g_string_new(transpose);
    const Caller own = { stdout, stderr };
    const Caller *previous = caller_set(&own);
    struct stat status = { 0 };

    assert_true(mkdir(scratch_path("include"), 0700) == 0 && symlink(header, link) == 0 &&
                chmod(header, 0666) == 0);

    g_autoptr(Source) source = source_open(&options, NULL);
    g_autoptr(FixReport) report =
        fix_search_and_prove(source, &(FixOptions){ 0 }, (ComputeBudget){ 0 }, NULL);

    assert_int_equal(report->after->total.conflicts, 0);
    assert_int_equal(report->proof->comparison.n_bytes, 132 * 4096);
    assert_contains(report->proof->diff, "--- a/real.cuh\n");
    assert_contains(report->proof->diff, "\n+\t__shared__ float tile[32][33]; // one tile\r\n");
    assert_not_written(report->proof, scratch_path("fixed.cu"), INT64_MAX, "changes the header");
    assert_not_written(report->proof, NULL, 0, "changed while");
    assert_survives_full_disk(report->proof);
    assert_true(fix_write_patch(report->proof, NULL, INT64_MAX, NULL));
    g_string_replace(padded, "[32][32]", "[32][33]", 0);
    assert_holds(header, padded->str);
    assert_true(g_file_test(link, G_FILE_TEST_IS_SYMLINK) && stat(header, &status) == 0);
    assert_int_equal(status.st_mode & 0777, 0666);
    assert_false(fix_write_patch(report->proof, NULL, INT64_MAX, NULL));

    g_autoptr(Source) patched = source_open(&options, NULL);
    g_autoptr(Profile) profile = source_profile(patched, NULL, NULL);

    assert_int_equal(profile->total.conflicts, 0);
    build_cache_free(options.cache);
    caller_set(previous);
}

/* The compiler would read the header as it is, so the patch would be judged on the old code. */
static void
test_header_with_an_absolute_path_is_refused(G_GNUC_UNUSED void **state)
{
    skip_without_toolkit();

    const char *header = scratch_file("absolute.cuh", transpose);
    g_autofree char *text = g_strdup_printf("#include \"%s\"\n", header);
    g_autoptr(Run) run = banksim("fix", scratch_file("absolute.cu", text), LAUNCH, "--in-place", "--json");
    g_autoptr(JsonNode) json = parse_json(run->out);

    assert_status(run, 1);
    assert_contains(json_text_at(json, "verified.text"), "absolute.cuh is included by an absolute path");
    assert_holds(header, transpose);
}

/* This nvcc spoils every file but the user's own. */
static void
test_wrong_patch_is_not_offered(G_GNUC_UNUSED void **state)
{
    skip_without_toolkit();

    const char *path = scratch_file("spoilt.cu", transpose);
    g_autofree char *nvcc = tool_find("nvcc", NULL);
    g_autofree char *script = g_strdup_printf(
        "#!/bin/sh\ncase \" $* \" in *' %s '*) ;; *) set -- -DSHIFT=1 \"$@\" ;; esac\nexec '%s' \"$@\"\n",
        path, nvcc);
    g_autofree char *setting = g_strconcat("BANKSIM_NVCC=", scratch_file("spoiling-nvcc", script), NULL);

    assert_int_equal(chmod(scratch_path("spoiling-nvcc"), 0700), 0);

    g_autoptr(Run) run = run_program(STRINGS(banksim_path(), "fix", path, LAUNCH, "--in-place", "--json"),
                                     NULL, STRINGS(setting));
    g_autoptr(JsonNode) json = parse_json(run->out);

    assert_status(run, 1);
    assert_false(flag_at(json, "verified.same_results"));
    assert_string_equal(json_text_at(json, "candidates.0.objection"), "differs");
    assert_int_equal(json_int_at(json, "after.conflicts"), json_int_at(json, "before.conflicts"));
    assert_holds(path, transpose);
}

/* The first kernel's inputs differ from run to run, and its launch must grow. The second gets only zeros. */
static const char program[] =
    "#include <cstdio>\n"
    "#include <unistd.h>\n"
    "__global__ void first(const float *in, float *out) {\n"
    "    extern __shared__ float tile[][32];\n"
    "    tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];\n"
    "    __syncthreads();\n"
    "    out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];\n"
    "}\n"
    "__global__ void second(const float *in, float *out) {\n"
    "    __shared__ float tile[32][32];\n"
    "    tile[threadIdx.x][threadIdx.y] = in[threadIdx.y * 32 + threadIdx.x];\n"
    "    __syncthreads();\n"
    "    out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.y][threadIdx.x];\n"
    "}\n"
    "int main() {\n"
    "    float *data;\n"
    "    cudaMallocManaged(&data, 4 * 4096);\n"
    "    for (int i = 0; i < 1024; i++) data[i] = getpid() + i, data[2048 + i] = 0;\n"
    "    first<<<1, dim3(32, 32), 32 * 32 * sizeof(float)>>>(data, data + 1024);\n"
    "    second<<<1, dim3(32, 32)>>>(data + 2048, data + 3072);\n"
    "    cudaDeviceSynchronize();\n"
    "    puts(\"ran\");\n"
    "    return data[1025] != data[32] || data[2049] != 0 || data[3073] != 0;\n"
    "}\n";

static bool
runtime_is_built(void)
{
    g_autofree char *folder = g_path_get_dirname(banksim_path());
    g_autofree char *runtime = g_build_filename(folder, "cuda/runtime/libbanksim-runtime.so", NULL);

    return g_file_test(runtime, G_FILE_TEST_EXISTS);
}

static void
test_patches_a_program(G_GNUC_UNUSED void **state)
{
    if (!runtime_is_built() && g_getenv("CI") == NULL)
        skip();

    const char *path = scratch_file("program.cu", program), *fixed = scratch_path("fixed-program.cu");
    g_autoptr(Run) run = banksim("fix", path, "--run", "--json", "-o", fixed);
    g_autoptr(JsonNode) json = parse_json(run->out);

    assert_status(run, 0);
    assert_string_equal(run->err, "ran\n");
    assert_true(flag_at(json, "verified.recompiled") && flag_at(json, "verified.same_results"));
    assert_true(flag_at(json, "verified.random_inputs"));
    assert_int_equal(json_int_at(json, "verified.launches"), 2);
    assert_int_equal(json_int_at(json, "after.conflicts"), 0);
    assert_holds(path, program);

    g_autoptr(JsonNode) predicted = json_of(banksim("predict", fixed, "--run", "--json"));

    assert_int_equal(json_int_at(predicted, "program.exit_status"), 0);
    assert_true(json_node_equal(json_at(predicted, "total"), json_at(json, "after")));
}

/* As in `while read name; do banksim fix $name --run; done < list`. */
static void
test_rerun_reads_only_what_the_first_run_could(G_GNUC_UNUSED void **state)
{
    int own = dup(STDIN_FILENO), list = open(scratch_file("list", "a\nb\n"), O_RDONLY | O_CLOEXEC);
    char *argv[] = { "/bin/sh", "-c", "read name && test $name = b", NULL };

    assert_true(lseek(list, 2, SEEK_SET) == 2 && dup2(list, STDIN_FILENO) == STDIN_FILENO);
    for (unsigned i = 0; i < 2; i++) {
        const ProcessOptions options = { .is_rerun = i > 0 };
        GPid pid;

        assert_true(process_start(argv, NULL, 0, NULL, 0, &options, &pid, NULL));
        assert_int_equal(process_wait(pid, &options), 0);
    }
    dup2(own, STDIN_FILENO);
    close(own);
    close(list);
}

static void
test_flags_that_do_not_apply(G_GNUC_UNUSED void **state)
{
    static const char *const flags[] = { "--diff", "--in-place", "--compute=all" };

    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        g_autoptr(Run) run = banksim("fix", "traces/fixes/transpose.layout", flags[i]);

        assert_status(run, 2);
        assert_contains(run->err, ".cu file");
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_patches_a_header_in_place),
        cmocka_unit_test(test_header_with_an_absolute_path_is_refused),
        cmocka_unit_test(test_wrong_patch_is_not_offered),
        cmocka_unit_test(test_patches_a_program),
        cmocka_unit_test(test_rerun_reads_only_what_the_first_run_could),
        cmocka_unit_test(test_flags_that_do_not_apply),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
