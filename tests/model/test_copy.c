/* The cp.async rules. */
#include "source/source.h"
#include "support/support.h"
#include "validate/suite.h"
#include "validate/validation.h"

#include <string.h>

#define CA "LDGSTS.E.128"
#define CG "LDGSTS.E.BYPASS.128"

static Op
parsed(const char *mnemonic)
{
    Op op;

    assert_true(op_parse(mnemonic, &op, NULL));
    return op;
}

/* The tiles of docs/internals/hardware.md, as measured in traces/h100-cp-async-tiles.trace. */
static void
test_tiles(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *name;
        unsigned row_bytes, pitch_bytes, swizzled_bits, source_offset;
        unsigned cached, bypassing;
    } cases[] = {
        { "plain rows of 128 B", 128, 128, 0, 0, 4, 4 },
        { "swizzled rows", 128, 128, 0x70, 0, 4, 4 },
        { "rows padded by 16 B", 128, 144, 0, 0, 4, 10 },
        { "rows padded by 32 B", 128, 160, 0, 0, 4, 7 },
        { "a source that is off by 16 B", 128, 128, 0, 16, 4, 12 },
        { "plain rows of 64 B", 64, 64, 0, 0, 8, 8 },
        { "rows of 64 B padded by 16 B", 64, 80, 0, 0, 12, 15 },
    };
    Op cached = parsed(CA), bypassing = parsed(CG);

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Lanes lanes = { .active = UINT32_MAX };

        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            unsigned row = lane * 16 / cases[i].row_bytes, column = lane * 16 % cases[i].row_bytes;
            uint32_t address = row * cases[i].pitch_bytes + column;

            lanes.shared[lane] = address ^ (address >> 3 & cases[i].swizzled_bits);
            lanes.global[lane] = cases[i].source_offset + row * 8192 + column;
        }
        Cost ca = cost_of(arch_default(), &cached, &lanes), cg = cost_of(arch_default(), &bypassing, &lanes);
        if (ca.wavefronts != cases[i].cached || cg.wavefronts != cases[i].bypassing ||
            ca.conflicts != ca.wavefronts - 4 || cg.conflicts != cg.wavefronts - 4 || cg.cycles != 2)
            fail_msg("%s: %u wavefronts for .ca and %u for .cg", cases[i].name, ca.wavefronts, cg.wavefronts);
    }
}

/* Lanes of `sourceless` read nothing, and the others read `stride` bytes apart. The figures are the H100's.
 */
static void
test_zero_filling(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *name, *mnemonic;
        unsigned stride;
        uint32_t sourceless;
        unsigned wavefronts, conflicts, cycles;
    } cases[] = {
        { "a source size doubles the least", CG ".ZFILL", 16, 0, 8, 0, 2 },
        { "and brings the source's banks in", CG ".ZFILL", 0, 0, 64, 56, 2 },
        { "zeros alone are a store", CG, 0, UINT32_MAX, 4, 0, 4 },
        { "a .ca copy of one source bank", CA, 128, 0, 32, 28, 32 },
        { "in which only 12 lanes read", CA, 128, UINT32_MAX << 12, 14, 10, 14 },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Op op = parsed(cases[i].mnemonic);
        Lanes lanes = { .active = UINT32_MAX };

        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            lanes.shared[lane] = lane * 16;
            lanes.global[lane] = lane_is_in(cases[i].sourceless, lane) ? NO_SOURCE : lane * cases[i].stride;
        }
        Cost cost = cost_of(arch_default(), &op, &lanes);
        if (cost.wavefronts != cases[i].wavefronts || cost.conflicts != cases[i].conflicts ||
            cost.cycles != cases[i].cycles)
            fail_msg("%s: %u wavefronts, %u conflicts, %u cycles", cases[i].name, cost.wavefronts,
                     cost.conflicts, cost.cycles);
    }
}

/* A binary trace keeps copies with and without a size in one batch. */
static void
test_zero_filling_survives_both_formats(G_GNUC_UNUSED void **state)
{
#define REST " - - - - - - - - - - - - - - - - - - - - - - - - - - - - - -\n"
    const char *trace = CG " 0:4096 16:4112" REST CG ".ZFILL 0:4096 16:4112" REST CA " 0:- 16:4096" REST;
    const char *binary = scratch_path("zeros.bst");
    g_autoptr(Run) saved = banksim_piped(trace, "trace", "-", "-o", binary);
    g_autoptr(Run) printed = banksim("trace", binary, "-o", "-");
    g_autoptr(Run) predicted = banksim("predict", binary, "--json");
    g_autoptr(JsonNode) report = parse_json(predicted->out);

    assert_contains(printed->out, " 0:- 16:0 -");
    assert_int_equal(json_int_at(report, "total.wavefronts"), 1 + 2 + 1);
}

static void
test_other_architectures_are_estimates(G_GNUC_UNUSED void **state)
{
    Op op = parsed(CG);
    Lanes lanes = { .active = 1 };

    assert_int_equal(cost_of(arch_find("sm_90", NULL), &op, &lanes).basis, BASIS_MEASURED);
    assert_int_equal(cost_of(arch_find("sm_80", NULL), &op, &lanes).basis, BASIS_ESTIMATE);
    assert_int_equal(cost_of(arch_find("sm_120", NULL), &op, &lanes).basis, BASIS_ESTIMATE);
}

static Validation *
recorded(const char *path)
{
    Validation *validation = validation_new();
    g_autoptr(Source) source = source_open(&(SourceOptions){ .path = path }, NULL);

    assert_true(source != NULL && source_read(source, &validation->sink, NULL));
    return validation;
}

static void
test_every_measurement_agrees(G_GNUC_UNUSED void **state)
{
    for (const char *const *path =
             STRINGS("traces/h100-cp-async.trace", "traces/h100-cp-async-designed.trace",
                     "traces/h100-cp-async-tiles.trace");
         *path != NULL; path++) {
        g_autoptr(Validation) validation = recorded(*path);

        assert_true(validation->requests->len > 0);
        assert_int_equal(validation_count(validation, VERDICT_AGREES), validation->requests->len);
    }
}

/* `validate` asks only that a copy takes no less than its cycles, which a figure of 0 would pass. */
static void
test_cached_cycles_follow_the_timings(G_GNUC_UNUSED void **state)
{
    g_autoptr(Validation) validation = recorded("traces/h100-cp-async.trace");
    unsigned n_cached = 0, n_close = 0, n_faster_than_wavefronts = 0;

    for (unsigned i = 0; i < validation->requests->len; i++) {
        const CheckedRequest *request = &g_array_index(validation->requests, CheckedRequest, i);

        if (request->op.kind != OP_COPY_CACHED)
            continue;
        n_cached++;
        n_close += request->measured.cycles <= (double) request->predicted.cycles + 1.5;
        n_faster_than_wavefronts += request->measured.cycles < request->measured.wavefronts - 0.5;
    }
    print_message("%u .ca requests: %u within 1.5 cycles, %u faster than their wavefronts\n", n_cached,
                  n_close, n_faster_than_wavefronts);
    assert_true(n_close >= n_cached * 9 / 10);
    assert_true(n_faster_than_wavefronts >= n_cached / 20);
}

static void
check_service(const ProbeRequest *request, void *n_checked)
{
    const Op *op = &request->op;
    const Lanes *lanes = &request->lanes;
    Service service;
    Lanes moved = *lanes;
    unsigned wavefronts = 0;

    service_of(arch_default(), op, lanes, &service);
    for (unsigned phase = 0; phase < service.n_phases; phase++) {
        wavefronts += service.phase_wavefronts[phase];
        for (unsigned bank = 0; bank < N_BANKS; bank++)
            assert_true(service.bank_depth[phase][bank] <= service.phase_wavefronts[phase]);
    }
    assert_int_equal(wavefronts, service.cost.wavefronts);
    assert_true(service.cost.conflicts < wavefronts);
    assert_true(service.cost.bytes_used <= wavefronts * BANK_ROW_BYTES);
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        if (lane_is_in(lanes->active, lane))
            assert_true(service.lane_wavefront[lane] <
                        service.phase_wavefronts[lane / service.lanes_per_phase]);
        if (moved.global[lane] != NO_SOURCE)
            moved.global[lane] += (UINT64_C(1) << 40) + GLOBAL_BASE_ALIGNMENT_BYTES;
    }
    /* The stream relies on this when it drops the base of the global addresses. */
    assert_int_equal(cost_of(arch_default(), op, &moved).wavefronts, wavefronts);
    ++*(unsigned *) n_checked;
}

static void
test_the_service_adds_up(G_GNUC_UNUSED void **state)
{
    unsigned n_checked = 0;

    suite_draw(&(SuiteOptions){ arch_default(), 1 << 16, 5000, 7, "LDGSTS" }, check_service, &n_checked);
    assert_int_equal(n_checked, 5000);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_tiles),
        cmocka_unit_test(test_zero_filling),
        cmocka_unit_test(test_zero_filling_survives_both_formats),
        cmocka_unit_test(test_other_architectures_are_estimates),
        cmocka_unit_test(test_every_measurement_agrees),
        cmocka_unit_test(test_cached_cycles_follow_the_timings),
        cmocka_unit_test(test_the_service_adds_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
