/* The interpreter against what an H100 did. gpu/record.sh makes the records, and the machine code kept beside
 * them. */
#include "sass/harness.h"
#include "sass/isa/roles.h"
#include "sass/run/real.h"

enum {
    N_KERNELS = 48,
};

static const char *const other_archs[] = { "sm_75", "sm_80", "sm_86", "sm_89", "sm_100", "sm_120" };

/* Capture cannot see the shuffles of these modules. */
static void
check_capture(const char *code, const char *capture, const char *const *left_out)
{
    g_autoptr(Binary) binary = binary_open(code, "sm_90", NULL);
    g_auto(GStrv) launches = read_launches(GPU_FOLDER "launches.txt");
    unsigned n_equal = 0;

    for (char **launch = launches; *launch; launch++) {
        g_autofree char *kernel = kernel_of(*launch);
        g_autoptr(Multiset) predicted = multiset_new(), captured = multiset_new();

        if (g_strv_contains(left_out, kernel))
            continue;
        captured->only_kernel = kernel;
        predicted->only_wavefronts = captured->only_wavefronts = true;
        multiset_read_capture(captured, capture);
        binary_run(binary, *launch, NULL, &predicted->sink);

        g_autofree char *difference = multiset_difference(predicted, captured);

        if (difference)
            print_error("predicted %s\n", difference);
        n_equal += !difference && g_hash_table_size(captured->counts) > 0;
    }
    assert_int_equal(n_equal, N_KERNELS - g_strv_length((char **) left_out));
}

static void
test_traces_equal_the_captures(G_GNUC_UNUSED void **state)
{
    check_capture(GPU_FOLDER "kernels.fatbin", GPU_FOLDER "kernels.bst", STRINGS("tangled"));
}

static void
test_debug_traces_equal_the_captures(G_GNUC_UNUSED void **state)
{
    /* These are reported as data-dependent: they branch on a yield, an atomic, the scheduler or junk. */
    check_capture(GPU_FOLDER "debug.fatbin", GPU_FOLDER "debug.bst",
                  STRINGS("atomics_in_ragged_loop", "wide_atomics", "tangled", "merge_step"));
}

/* As a line of counts.txt. */
static char *
counts_of(const char *kernel, const Profile *profile, bool *is_marked)
{
    const KernelProfile *only = profile->kernels->pdata[0];
    const GArray *counts = only->launch->instructions;
    uint64_t n_all = 0, n_shuffles = 0;

    for (guint i = 0; i < counts->len; i++) {
        const InstructionCount *executed = &g_array_index(counts, InstructionCount, i);

        n_all += executed->count;
        n_shuffles += g_str_has_prefix(executed->mnemonic, "SHFL") ? executed->count : 0;
    }
    *is_marked = false;
    for (guint i = 0; i < only->sites->len; i++)
        *is_marked |= ((const SiteProfile *) only->sites->pdata[i])->basis == BASIS_DATA_DEPENDENT;
    return g_strdup_printf("\n%s %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT "\n", kernel,
                           n_all, n_shuffles, profile->total.wavefronts);
}

/* Nsight Compute's count covers the skipped arithmetic, and the shuffles that capture missed. Where the
 * scheduler decides which lanes run together, the counts may differ, and the report must say so. */
static void
test_counts_equal_the_profilers(G_GNUC_UNUSED void **state)
{
    g_autoptr(Binary) binary = binary_open(GPU_FOLDER "kernels.fatbin", "sm_90", NULL);
    const char *const *scheduled =
        STRINGS("calls", "recursion", "polling_loop", "calls_in_both_branches", "tangled");
    /* The profiler prices the last two as if every lane read: it misreads a .cg copy whose source predicate
     * is P0. */
    const char *const *unequal = STRINGS("recursion", "calls_in_both_branches", "tangled",
                                         "warp_sync_in_branches", "copied_indices", "copies_at_the_edge");
    g_autofree char *measured = read_file(GPU_FOLDER "counts.txt", NULL);
    g_auto(GStrv) launches = read_launches(GPU_FOLDER "launches.txt");

    assert_int_equal(g_strv_length(launches), N_KERNELS);
    for (char **launch = launches; *launch; launch++) {
        g_autofree char *kernel = kernel_of(*launch);
        g_autoptr(Profiler) profiler = profiler_new(&(ProfileOptions){ 0 });
        bool is_marked;

        binary_run(binary, *launch, NULL, profiler_sink(profiler));

        g_autoptr(Profile) profile = profiler_finish(profiler, arch_default());
        g_autofree char *line = counts_of(kernel, profile, &is_marked);

        if (is_marked != g_strv_contains(scheduled, kernel))
            fail_msg("%s is %s as data-dependent", kernel, is_marked ? "marked" : "not marked");
        if (!g_strv_contains(unequal, kernel) && !strstr(measured, line))
            fail_msg("predicted %s", line + 1);
    }
}

/* The shared accesses in a kernel's code, by kind and width, and its yields. */
static char *
access_signature(const Listing *listing)
{
    unsigned counts[N_OP_KINDS][17] = { { 0 } };

    for (size_t i = 0; i < listing->n_instructions; i++) {
        Op op;

        if (may_make_request(&listing->instructions[i]) &&
            op_parse(listing->instructions[i].mnemonic, &op, NULL) && op.kind != OP_SHUFFLE)
            counts[op.kind][op.width_bytes]++;
        counts[0][0] += instruction_does(&listing->instructions[i], ACTION_YIELD);
    }
    return g_compute_checksum_for_data(G_CHECKSUM_SHA1, (const guchar *) counts, sizeof counts);
}

static Multiset *
run_without_pcs(const Binary *binary, const char *launch)
{
    Multiset *multiset = multiset_new();

    multiset->without_pcs = multiset->only_wavefronts = true;
    multiset->shared_start = cubin_shared_start(binary->cubin);
    binary_run(binary, launch, NULL, &multiset->sink);
    return multiset;
}

static void
test_other_architectures_agree_with_sm_90(G_GNUC_UNUSED void **state)
{
    g_autoptr(Binary) reference = binary_open(GPU_FOLDER "kernels.fatbin", "sm_90", NULL);
    g_auto(GStrv) launches = read_launches(GPU_FOLDER "launches.txt");

    for (size_t i = 0; i < G_N_ELEMENTS(other_archs); i++) {
        g_autoptr(Binary) binary = binary_open(GPU_FOLDER "kernels.fatbin", other_archs[i], NULL);
        unsigned n_alike = 0, n_equal = 0;

        for (char **launch = launches; *launch; launch++) {
            g_autofree char *kernel = kernel_of(*launch);
            g_autofree char *ours = access_signature(binary_listing(binary, kernel));
            g_autofree char *theirs = access_signature(binary_listing(reference, kernel));
            g_autoptr(Multiset) got = run_without_pcs(binary, *launch),
                                expected = run_without_pcs(reference, *launch);
            g_autofree char *difference = multiset_difference(got, expected);

            if (strcmp(ours, theirs) != 0)
                continue;
            if (difference)
                print_error("%s: %s\n", other_archs[i], difference);
            n_alike++;
            n_equal += !difference;
        }
        print_message("%s: %u kernels compile alike\n", other_archs[i], n_alike);
        assert_in_range(n_alike, 28, N_KERNELS);
        assert_int_equal(n_equal, n_alike);
    }
}

/* The lines of opcodes.cu whose results differ from those recorded in the file, and what was not known. */
static Multiset *
check_opcodes(const Binary *binary, const char *kernel, const char *recorded)
{
    g_autofree char *launch = g_strdup_printf("%s 1 32 0 @%s.bin,0", kernel, recorded);
    Multiset *differences = multiset_new();

    differences->only_wavefronts = true;
    differences->shared_start = cubin_shared_start(binary->cubin);
    binary_run(binary, launch, NULL, &differences->sink);
    return differences;
}

static void
test_opcodes_give_the_gpus_results(G_GNUC_UNUSED void **state)
{
    g_autoptr(Multiset) none = multiset_new();

    for (size_t i = 0; i <= G_N_ELEMENTS(other_archs); i++) {
        const char *arch = i == 0 ? "sm_90" : other_archs[i - 1];
        g_autoptr(Binary) binary = binary_open(GPU_FOLDER "opcodes.fatbin", arch, NULL);

        assert_int_equal(binary->listings->len, 4);
        for (guint k = 0; k < binary->listings->len; k++) {
            const char *kernel = ((const Listing *) binary->listings->pdata[k])->function->symbol;
            g_autoptr(Multiset) differences = check_opcodes(binary, kernel, kernel);
            g_autofree char *difference = multiset_difference(differences, none);

            if (difference)
                fail_msg("%s (an address is 4 times a line of opcodes.cu): %s", arch, difference);
        }

        /* The same lines with other operands must all be told apart. */
        g_autoptr(Multiset) wrong = check_opcodes(binary, "check_integers", "check_uniform");

        assert_in_range(g_hash_table_size(wrong->counts), 60, 110);
    }
}

static void
check_approximation(const Step *step, const char *function, const float recorded[WARP_LANES])
{
    double unit = word_is_among(function, "SIN COS") ? 2 * G_PI : 1;
    double tolerance = strcmp(function, "TANH") == 0 ? 0x1p-11 : 0x1p-20;
    Value x = { .unknown = 0 };
    const Value *in[N_INPUTS];
    WarpOut out;

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        x.lanes[lane] = float_result((float) ((lane - 15.5) * 0.1875 / unit), (Mode){ 0 }).low;
    for (InputName name = IN_A; name < N_INPUTS; name++)
        in[name] = &x;
    step->arithmetic.definition->compute(in, &out, step->arithmetic.mode);
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        double ours = as_float(out.words[OUT_LOW][lane], (Mode){ 0 }), theirs = recorded[lane];

        if (out.undefined[lane] || !isnan(ours) != !isnan(theirs) ||
            fabs(ours - theirs) > tolerance * fmax(fabs(theirs), 1))
            fail_msg("%s in lane %u: %.9g, and on the GPU %.9g", function, lane, ours, theirs);
    }
}

static void
test_approximations_are_near_the_gpus(G_GNUC_UNUSED void **state)
{
    static const char *const rows[] = { "EX2", "LG2", "SIN", "COS", "TANH", "SQRT", "RSQ", "RCP" };
    g_autoptr(Binary) binary = binary_open(GPU_FOLDER "approximations.cu", "sm_90", NULL);
    const Listing *listing = binary->listings->pdata[0];
    g_autoptr(LaunchSetup) setup = setup_new(listing, (Dim3){ 1, 1, 1 }, (Dim3){ WARP_LANES, 1, 1 }, 0);
    g_autoptr(Program) program = program_decode_to_compute(setup, arithmetic_decode);
    g_autofree float *recorded = (float *) read_file(GPU_FOLDER "approximations.bin", NULL);
    unsigned n_checked = 0;

    for (size_t i = 0; i < listing->n_instructions; i++) {
        for (size_t row = 0; row < G_N_ELEMENTS(rows); row++) {
            if (instruction_has_modifier(&listing->instructions[i], rows[row])) {
                check_approximation(program->steps[i], rows[row], &recorded[WARP_LANES * row]);
                n_checked++;
            }
        }
    }
    assert_int_equal(n_checked, G_N_ELEMENTS(rows));
}

static void
test_code_from_cuda_12(G_GNUC_UNUSED void **state)
{
    const char *cubin = GPU_FOLDER "cuda12.cubin";

    assert_exact(
        banksim("predict", cubin, "--kernel", "generic_column", "--block", "32", "--args", "_,1", "--json"),
        16);
    assert_exact(
        banksim("predict", cubin, "--kernel", "generic_column", "--block", "32", "--args", "_,0", "--json"),
        0);
    assert_exact(banksim("predict", cubin, "--kernel", "elected", "--block", "32", "--json"), 5);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_traces_equal_the_captures),
        cmocka_unit_test(test_debug_traces_equal_the_captures),
        cmocka_unit_test(test_counts_equal_the_profilers),
        cmocka_unit_test(test_other_architectures_agree_with_sm_90),
        cmocka_unit_test(test_opcodes_give_the_gpus_results),
        cmocka_unit_test(test_approximations_are_near_the_gpus),
        cmocka_unit_test(test_code_from_cuda_12),
    };

    use_scratch_cache();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
