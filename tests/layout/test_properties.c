/* Random programs: against the C compiler, and the shortcuts against running every block and step. */
#include "outcome.h"
#include "random_programs.h"

#include <stdio.h>
#include <string.h>

enum {
    N_COMPILED_PROGRAMS = 150,
    N_SHORTCUT_PROGRAMS = 400,
};

/* Runs each thread by itself. Lanes share a request when they reach one line in the same step of every loop.
 * Prints, for each access: program, block and warp, steps, line; then the lane and the word. */
static const char reference_head[] =
    "#include <stdbool.h>\n#include <stdint.h>\n#include <stdio.h>\n"
    "static struct { unsigned x, y, z; } threadIdx, blockIdx, blockDim, gridDim;\n"
    "static int tid, warp, program, steps[9];\n"
    "#define min(a, b) ({ __typeof__((a) + (b)) x_ = (a), y_ = (b); x_ < y_ ? x_ : y_; })\n"
    "#define max(a, b) ({ __typeof__((a) + (b)) x_ = (a), y_ = (b); x_ > y_ ? x_ : y_; })\n"
    "#define ENTER(n) steps[n] = 0;\n"
    "#define STEP(n) steps[n]++; enum { depth = n + 1 };\n"
    "enum { depth = 0 };\n"
    "static void at(int line, int n, unsigned long long index) {\n"
    "  printf(\"%d %d %d %d %u,%u,%u,%d\", program, line, tid % 32, (int) (index % 251),\n"
    "         blockIdx.x, blockIdx.y, blockIdx.z, warp);\n"
    "  for (int i = 0; i < n; i++) printf(\",%d\", steps[i]);\n"
    "  puts(\"\"); }\n"
    "#define AT(index) at(__LINE__, depth, index)\n"
    "static void launch(void (*run)(void), int gx, int gy, int gz, int bx, int by) {\n"
    "  gridDim.x = gx; gridDim.y = gy; gridDim.z = gz; blockDim.x = bx; blockDim.y = by;\n"
    "  for (int b = 0; b < gx * gy * gz; b++) for (tid = 0; tid < bx * by; tid++) {\n"
    "    blockIdx.x = b % gx; blockIdx.y = b / gx % gy; blockIdx.z = b / gx / gy;\n"
    "    threadIdx.x = tid % bx; threadIdx.y = tid / bx; warp = tid / 32; run(); }\n"
    "  program++; }\n";

static Run *
run_reference(const RandomProgram *programs)
{
    g_autoptr(GString) source = g_string_new(reference_head);

    for (unsigned i = 0; i < N_COMPILED_PROGRAMS; i++)
        g_string_append_printf(source, "static void run%u(void) {\n#line %d\n%s}\n", i, BODY_LINE,
                               programs[i].body);
    g_string_append(source, "int main(void) {\n");
    for (unsigned i = 0; i < N_COMPILED_PROGRAMS; i++)
        g_string_append_printf(source, "launch(run%u, %u, %u, %u, %u, %u);\n", i, programs[i].grid.x,
                               programs[i].grid.y, programs[i].grid.z, programs[i].block.x,
                               programs[i].block.y);
    g_string_append(source, "}\n");

    const char *path = scratch_file("reference.c", source->str), *program = scratch_path("reference");
    g_autoptr(Run) compiling =
        run_program(STRINGS(C_COMPILER, "-std=gnu11", "-w", "-fwrapv", "-o", program, path), NULL, NULL);
    assert_status(compiling, 0);
    return run_program(STRINGS(program), NULL, NULL);
}

typedef struct {
    unsigned line;
    Lanes lanes;
} Gathered;

/* Reads the lines of one program. */
static GHashTable *
gather_requests(char **rest, unsigned program)
{
    g_autoptr(GHashTable) gathered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    GHashTable *counts = request_counts_new();
    GHashTableIter all;
    Gathered *request = NULL;
    Op load;

    for (char *at = NULL; **rest != '\0' && strtoul(*rest, &at, 10) == program;
         *rest = strchr(at, '\n') + 1) {
        unsigned line = strtoul(at, &at, 10), lane = strtoul(at, &at, 10), word = strtoul(at, &at, 10);
        g_autofree char *key = g_strdup_printf("%u%.*s", line, (int) (strchr(at, '\n') - at), at);

        request = g_hash_table_lookup(gathered, key);
        if (request == NULL)
            g_hash_table_insert(gathered, g_steal_pointer(&key), request = g_new0(Gathered, 1));
        request->line = line;
        request->lanes.active |= 1U << lane;
        request->lanes.shared[lane] = word * BANK_BYTES;
    }
    assert_true(op_parse("LDS", &load, NULL));
    g_hash_table_iter_init(&all, gathered);
    while (g_hash_table_iter_next(&all, NULL, (void **) &request))
        request_counts_add(counts, request->line, &load, &request->lanes, 1);
    return counts;
}

static void
test_programs_do_what_the_c_compiler_makes_of_them(G_GNUC_UNUSED void **state)
{
    RandomProgram programs[N_COMPILED_PROGRAMS];
    uint64_t n_requests = 0;

    for (unsigned i = 0; i < N_COMPILED_PROGRAMS; i++)
        programs[i] = random_program(i, i % 8 == 0);
    g_autoptr(Run) reference = run_reference(programs);
    char *rest = reference->out;

    assert_status(reference, 0);
    for (unsigned i = 0; i < N_COMPILED_PROGRAMS; i++) {
        g_autofree char *text = random_program_layout(&programs[i]);
        g_autoptr(Outcome) outcome = run_valid_layout(text, NULL);
        g_autoptr(GHashTable) expected = gather_requests(&rest, i);

        assert_same_requests(outcome->requests, expected, text);
        n_requests += outcome->total.requests;
        g_free(programs[i].body);
    }
    assert_true(n_requests > 100 * N_COMPILED_PROGRAMS);
}

static void
assert_same_block_runs(const GArray *got, const GArray *expected)
{
    assert_int_equal(got->len, expected->len);
    if (got->len > 0)
        assert_memory_equal(got->data, expected->data, got->len * sizeof(BlockRun));
}

static void
test_shortcuts_change_nothing(G_GNUC_UNUSED void **state)
{
    for (unsigned seed = 0; seed < N_SHORTCUT_PROGRAMS; seed++) {
        RandomProgram program = random_program(N_COMPILED_PROGRAMS + seed, seed % 8 != 0);
        g_autofree char *text = random_program_layout(&program);
        g_autoptr(Outcome) quick = run_valid_layout(text, NULL);
        g_autoptr(Outcome) plain = run_valid_layout(text, &(LayoutOptions){ .no_shortcuts = true });

        assert_same_requests(quick->requests, plain->requests, text);
        assert_same_block_runs(quick->launch->block_runs, plain->launch->block_runs);
        g_free(program.body);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_programs_do_what_the_c_compiler_makes_of_them),
        cmocka_unit_test(test_shortcuts_change_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
