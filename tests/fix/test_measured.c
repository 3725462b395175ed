/* traces/fixes/h100.trace holds what an H100 counted for each layout of that folder, before and after its
 * fix. Those must still be the requests of the layout and of today's fix, and cost what `fix` says. */
#include "fixture.h"

static const char measurements[] = "traces/fixes/h100.trace";

typedef struct {
    Sink sink;
    uint64_t hash;
    uint64_t n_unmeasured;
    double wavefronts, conflicts;
} Tally;

/* Moving a whole request by rows of banks changes nothing, so the hash leaves that out. */
static gboolean
tally_request(Sink *sink, const Site *site, const Request *request, G_GNUC_UNUSED GError **error)
{
    Tally *tally = (Tally *) sink;
    const Lanes *lanes = &request->lanes;
    uint32_t row_start = lanes->shared[__builtin_ctz(lanes->active)] / BANK_ROW_BYTES * BANK_ROW_BYTES;
    uint64_t hash = g_str_hash(site->op.mnemonic) + lanes->active;

    for (uint32_t rest = lanes->active; rest != 0; rest &= rest - 1)
        hash = (hash ^ hash >> 31) * 1000003 + (uint32_t) (lanes->shared[__builtin_ctz(rest)] - row_start);
    tally->hash += hash * request->count;
    tally->n_unmeasured += !request->measured.has_wavefronts;
    tally->wavefronts += request->measured.wavefronts * (double) request->count;
    tally->conflicts += request->measured.conflicts * (double) request->count;
    return TRUE;
}

static void
assert_measured(const char *name, const char *stage, const Tally *now, Totals predicted)
{
    g_autofree char *kernel = g_strdup_printf("%s-%s", name, stage);
    g_autoptr(Source) source = source_open(&(SourceOptions){ .path = measurements, .kernel = kernel }, NULL);
    Tally recorded = { { .request = tally_request } };

    assert_true(source_read(source, &recorded.sink, NULL));
    if (recorded.hash != now->hash)
        fail_msg("%s has changed since it was measured; run traces/fixes/measure.sh on a GPU", kernel);
    assert_int_equal(recorded.n_unmeasured, 0);
    assert_int_equal(recorded.wavefronts, predicted.wavefronts);
    assert_int_equal(recorded.conflicts, predicted.conflicts);
}

static void
test_fixes_hold_on_the_gpu(G_GNUC_UNUSED void **state)
{
    static const char *const names[] = { "transpose", "transpose-bytes", "sgemm", "ldmatrix", "scan",
                                         "cube", "private-tables", "lookup", "padded-copy" };

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_strdup_printf("traces/fixes/%s.layout", names[i]);
        g_autoptr(Fixture) fixture = fix_source(&(SourceOptions){ .path = path }, NULL);
        Tally before = { { .request = tally_request } };
        Tally after = before;

        assert_true(source_read(fixture->source, &before.sink, NULL));
        assert_true(fix_replay(fixture->source, fixture->report, &after.sink, NULL));
        assert_measured(names[i], "before", &before, fixture->report->before->total);
        assert_measured(names[i], "after", &after, fixture->report->after->total);
    }
}

static void
test_validate_accepts_the_record(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = banksim("validate", "--recorded", measurements);

    assert_status(run, 0);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fixes_hold_on_the_gpu),
        cmocka_unit_test(test_validate_accepts_the_record),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
