/* libbanksim, through banksim.h and the shared library. The plain model is linked in as the reference. */
#include "support/support.h"

#include <banksim.h>
#include <string.h>

enum {
    N_REQUESTS = 200, /* several groups and a remainder */
    N_THREADS = 4,
};

static const char column_layout[] = "#define PAD 0\n__shared__ float tile[32][32 + PAD];\n"
                                    "store(tile[0][lane]);\nload(tile[lane][0]);\n";

static void
assert_error(BanksimError *error, const char *message)
{
    assert_non_null(error);
    assert_int_equal(error->code, BANKSIM_BAD_INPUT);
    assert_contains(error->message, message);
    banksim_error_free(error);
}

static void
test_version(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim("--version");

    assert_string_equal(banksim_version(), BANKSIM_VERSION);
    assert_contains(run->out, banksim_version());
}

static void
check_batch(const char *mnemonic, GRand *random)
{
    static uint32_t active[N_REQUESTS], shared[N_REQUESTS][BANKSIM_LANES];
    static uint64_t global[N_REQUESTS][BANKSIM_LANES];
    static BanksimCost each[N_REQUESTS];
    BanksimInstruction *instruction = banksim_instruction_new(mnemonic, NULL, NULL);
    BanksimCost total;
    uint64_t cycles = 0;
    Op op;

    assert_true(op_parse(mnemonic, &op, NULL));
    for (unsigned i = 0; i < N_REQUESTS; i++) {
        int n_places = 1 << g_rand_int_range(random, 0, 10);

        active[i] = i / 32 == 2 ? g_rand_int(random) : BANKSIM_ALL_LANES;
        for (unsigned lane = 0; lane < BANKSIM_LANES; lane++) {
            shared[i][lane] = lane < op.n_lanes
                                  ? (uint32_t) g_rand_int_range(random, 0, n_places) * op.width_bytes
                                  : UINT32_MAX;
            global[i][lane] = (uint64_t) g_rand_int_range(random, 0, n_places) * op.width_bytes;
        }
    }
    assert_true(
        banksim_price_batch(instruction, N_REQUESTS, active, shared[0], global[0], each, &total, NULL));
    for (unsigned i = 0; i < N_REQUESTS; i++) {
        Lanes lanes = { .active = op_used_lanes(&op, active[i]) };
        BanksimCost alone;

        memcpy(lanes.shared, shared[i], sizeof lanes.shared);
        memcpy(lanes.global, global[i], sizeof lanes.global);
        Cost plain = cost_of(arch_default(), &op, &lanes);
        assert_true(banksim_price(instruction, active[i], shared[i], global[i], &alone, NULL));
        if (memcmp(&alone, &each[i], sizeof alone) != 0 || alone.wavefronts != plain.wavefronts ||
            alone.conflicts != plain.conflicts || alone.cycles != plain.cycles || alone.basis != plain.basis)
            fail_msg("%s, request %u", mnemonic, i);
        cycles += plain.cycles;
    }
    assert_int_equal(total.cycles, cycles);
    banksim_instruction_free(instruction);
}

static void
test_batches_agree_with_the_plain_model(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const char *const *mnemonic =
        STRINGS("LDS", "LDS.U8", "LDS.64", "LDS.128", "STS.128", "LD.E.64", "LDSM.16.M88.2", "ATOMS.ADD",
                "ATOMS.CAS.64", "LDGSTS.E.128", "SHFL.IDX");

    for (; *mnemonic != NULL; mnemonic++)
        check_batch(*mnemonic, random);
}

static void
test_bad_requests(G_GNUC_UNUSED void **state)
{
    static uint32_t shared[64][BANKSIM_LANES];
    BanksimError *error = NULL;
    BanksimInstruction *load = banksim_instruction_new("lds.64", "sm_80", NULL);
    BanksimInstruction *copy = banksim_instruction_new("LDGSTS.E", NULL, NULL);
    BanksimCost cost;

    assert_null(banksim_instruction_new("LDX", NULL, &error));
    assert_error(error, "LDX");
    assert_null(banksim_instruction_new("STSM.16.M88", "sm_80", &error));
    assert_error(error, "sm_90");
    assert_null(banksim_instruction_new(NULL, NULL, NULL));
    assert_false(banksim_price(copy, 1, shared[0], NULL, &cost, &error));
    assert_error(error, "global address");

    shared[40][7] = 4;
    assert_false(banksim_price_batch(load, 64, NULL, shared[0], NULL, NULL, &cost, &error));
    assert_error(error, "request 40: lane 7");
    shared[40][7] = 1 << 18;
    assert_false(banksim_price_batch(load, 64, NULL, shared[0], NULL, NULL, &cost, &error));
    assert_error(error, "outside shared memory");
    banksim_instruction_free(load);
    banksim_instruction_free(copy);
}

static void
test_predict(G_GNUC_UNUSED void **state)
{
    BanksimSource *source = banksim_source_file(scratch_file("column.layout", column_layout));
    BanksimError *error = NULL;

    assert_true(banksim_source_set(source, "arch", "sm_80", NULL));
    assert_false(banksim_source_set(source, "arch", "sm_1", &error));
    assert_error(error, "option 'arch'");
    assert_false(banksim_source_set(source, "colour", "red", &error));
    assert_error(error, "no such option");
    assert_true(banksim_source_set(source, "define", "PAD=1", NULL));
    assert_true(banksim_source_set(source, "define", "PAD=2", NULL));

    BanksimReport *report = banksim_predict(source, NULL);
    assert_true(banksim_source_set(source, "define", "PAD=oops", NULL));
    assert_null(banksim_predict(source, &error));
    assert_error(error, "oops");
    banksim_source_free(source);

    assert_string_equal(report->arch, "sm_80");
    assert_true(report->complete);
    assert_int_equal(report->cost.wavefronts, 3);
    assert_int_equal(report->kernels[0]->n_sites, 2);
    assert_string_equal(report->kernels[0]->sites[0]->op, "LDS");
    assert_contains(report->kernels[0]->sites[0]->at, "column.layout:4:");
    assert_int_equal(report->kernels[0]->sites[0]->cost.conflicts, 1);
    banksim_report_free(report);
}

static void
test_gaps_are_reported(G_GNUC_UNUSED void **state)
{
    BanksimSource *source = banksim_source_file("tests/fuzz/inputs/accelsim/version-6");
    BanksimReport *report = banksim_predict(source, NULL);

    assert_false(report->complete);
    assert_true(report->n_notes > 0);
    assert_contains(report->notes[0], "LDGSTS");
    assert_int_equal(report->cost.basis, BANKSIM_DATA_DEPENDENT);
    banksim_report_free(report);
    banksim_source_free(source);
}

static bool
stop_at_load(const BanksimRequest *request, void *data)
{
    *(uint64_t *) data = request->shared[1] + request->site->cost.wavefronts;
    return strcmp(request->site->op, "LDS") != 0;
}

static void
test_read(G_GNUC_UNUSED void **state)
{
    g_autofree char *text = g_strconcat(column_layout, "store(tile[1][lane]);", NULL);
    BanksimSource *source = banksim_source_layout(text);
    BanksimSource *absent = banksim_source_file("absent.trace");
    BanksimError *error = NULL;
    uint64_t last = 0;

    assert_true(banksim_read(source, stop_at_load, &last, NULL));
    assert_int_equal(last, 128 + 32);
    assert_false(banksim_read(absent, stop_at_load, &last, &error));
    assert_error(error, "absent.trace");
    banksim_source_free(source);
    banksim_source_free(absent);
}

static void
test_fix(G_GNUC_UNUSED void **state)
{
    BanksimSource *source = banksim_source_layout(column_layout);
    BanksimFixes *fixes = banksim_fix(source, NULL);

    assert_true(banksim_source_set(source, "top", "1", NULL));

    BanksimFixes *best = banksim_fix(source, NULL);

    assert_int_equal(best->n_fixes, 1);
    banksim_fixes_free(best);
    banksim_source_free(source);
    assert_int_equal(fixes->cost_before.conflicts, 31);
    assert_int_equal(fixes->cost_after.conflicts, 0);
    assert_true(fixes->n_fixes > 1);
    assert_string_equal(fixes->fixes[0]->array, "tile");
    assert_contains(fixes->fixes[0]->code, "tile");
    assert_int_equal(fixes->fixes[1]->rank, 1);

    BanksimSource *fixed = banksim_source_layout(fixes->layout);
    BanksimReport *report = banksim_predict(fixed, NULL);
    assert_int_equal(report->cost.wavefronts, 2);
    banksim_report_free(report);
    banksim_source_free(fixed);
    banksim_fixes_free(fixes);
}

static void *
count_right_answers(void *source)
{
    size_t n_right = 0;

    for (unsigned i = 0; i < 5; i++) {
        BanksimReport *report = banksim_predict(source, NULL);
        BanksimFixes *fixes = banksim_fix(source, NULL);

        n_right += report->cost.wavefronts == 33 && fixes->cost_after.wavefronts == 2;
        banksim_report_free(report);
        banksim_fixes_free(fixes);
    }
    return GSIZE_TO_POINTER(n_right);
}

static void
test_threads_share_a_source(G_GNUC_UNUSED void **state)
{
    BanksimSource *source = banksim_source_layout(column_layout);
    GThread *threads[N_THREADS];

    for (unsigned i = 0; i < N_THREADS; i++)
        threads[i] = g_thread_new("tuner", count_right_answers, source);
    for (unsigned i = 0; i < N_THREADS; i++)
        assert_int_equal(GPOINTER_TO_SIZE(g_thread_join(threads[i])), 5);
    banksim_source_free(source);
}

static void
test_symbols(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) defined = run_program(STRINGS("nm", "-D", "--defined-only", LIBRARY_PATH), NULL, NULL);
    g_autoptr(Run) used = run_program(STRINGS("nm", "-D", "--undefined-only", LIBRARY_PATH), NULL, NULL);

    assert_contains(defined->out, " T banksim_version\n");
    assert_false(g_regex_match_simple(" [TDBi] (?!banksim_|_)", defined->out, 0, 0));
    assert_contains(used->out, " g_free");
    assert_false(g_regex_match_simple(
        " (exit|puts|putchar|perror|(__)?printf(_chk)?|stdout|stderr|g_print|g_printerr)\\b", used->out, 0,
        0));
}

/* Names that begin with two underscores are the sanitizers'. A thread's own variables are allowed. */
static void
test_no_global_state(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) symbols = run_program(STRINGS("nm", "--format=sysv", OBJECTS_PATH), NULL, NULL);
    g_autoptr(GRegex) writable = g_regex_new("^(?!__)\\w.*\\|\\.(bss|data|data\\.rel|data\\.rel\\.local)$",
                                             G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    assert_contains(symbols->out, "|.text\n");
    if (g_regex_match(writable, symbols->out, 0, &match))
        fail_msg("the library has a variable: %s", g_match_info_fetch(match, 0));
}

static void
test_c_example(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_program(STRINGS(C_EXAMPLE), NULL, NULL);
    g_autoptr(Run) as_cpp =
        run_program(STRINGS("c++", "-std=c++11", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only",
                            "-Isim/api", "-xc++", "docs/reference/library/price.c"),
                    NULL, NULL);

    assert_status(run, 0);
    assert_string_equal(run->out, "pad 0: 32 wavefronts\npad 1: 1 wavefronts\n");
    assert_status(as_cpp, 0);
}

static void
test_tuning_example(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_program(STRINGS(TUNING_EXAMPLE), NULL, NULL);

    assert_status(run, 0);
    assert_string_equal(run->out, "PAD=0: 128 cycles, 16 blocks per SM\nPAD=8: 16 cycles, 16 blocks per SM\n"
                                  "PAD=16: 32 cycles, 16 blocks per SM\n");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_version),
        cmocka_unit_test(test_batches_agree_with_the_plain_model),
        cmocka_unit_test(test_bad_requests),
        cmocka_unit_test(test_predict),
        cmocka_unit_test(test_gaps_are_reported),
        cmocka_unit_test(test_read),
        cmocka_unit_test(test_fix),
        cmocka_unit_test(test_threads_share_a_source),
        cmocka_unit_test(test_symbols),
        cmocka_unit_test(test_no_global_state),
        cmocka_unit_test(test_c_example),
        cmocka_unit_test(test_tuning_example),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
