/* Writes docs/internals/requests.md from the measurements under traces/, and checks that the page is current.
 */
#include "base/wording.h"
#include "source/source.h"
#include "support/support.h"
#include "validate/validation.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define PAGE "docs/internals/requests.md"
#define COMMAND "build/tests/validate/test_accuracy --print > " PAGE

static const struct {
    Rule rule;
    const char *text;
} rules[] = {
    { RULE_BROADCAST, "Lanes on one word are served together" },
    { RULE_PHASES, "Wide accesses are served in fixed phases" },
    { RULE_PAIRING, "Paired wide loads take half the phases" },
    { RULE_GENERIC_UNPAIRED, "Generic loads never pair" },
    { RULE_EMPTY_PHASES, "An empty phase takes no wavefront" },
    { RULE_SERIAL_ATOMICS, "Atomics on one word take a wavefront each" },
    { RULE_MERGED_INCREMENT, "ATOMS.POPC.INC does not" },
    { RULE_DOUBLE_CAS, "Each wavefront of a CAS counts twice" },
    { RULE_GENERIC_OPERANDS, "A generic store or atomic takes a cycle for each register" },
    { RULE_SPIN_NEVER_WAITS, "ATOMS.CAST.SPIN has no conflicts" },
};

/* The first prefix that fits names an instruction's row. */
static const struct {
    const char *prefix, *name;
} families[] = {
    { "LDSM", "LDSM" },
    { "LDS.64", "LDS.64" },
    { "LDS.128", "LDS.128" },
    { "LDS", "LDS of 1, 2 or 4 B" },
    { "STSM", "STSM" },
    { "STS", "STS" },
    { "LD.", "Generic LD" },
    { "ST.", "Generic ST" },
    { "ATOMS.POPC", "ATOMS.POPC.INC" },
    { "ATOMS.CAST", "ATOMS.CAST.SPIN" },
    { "ATOMS.CAS.128", "ATOMS.CAS.128" },
    { "ATOMS.CAS", "ATOMS.CAS of 4 or 8 B" },
    { "ATOMS", "Other ATOMS" },
    { "ATOM", "Generic ATOM" },
    { "SHFL", "SHFL" },
    { "LDGSTS.E.BYPASS.128.ZFILL", "cp.async.cg with a source size" },
    { "LDGSTS.E.BYPASS", "cp.async.cg" },
    { "LDGSTS", "cp.async.ca" },
};

typedef struct {
    uint64_t n_taken, n_right;
} Score;

typedef struct {
    uint64_t n_requests, n_wrong;
    Score wavefronts, conflicts, cycles;
    double wavefronts_missed, wavefronts_measured;
} Scores;

static void
load(const char *path, Validation *validation)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Source) source = source_open(&(SourceOptions){ .path = path }, &error);

    if (source == NULL || !source_read(source, &validation->sink, &error))
        fail_msg("%s", error->message);
}

static void
mark(Score *score, bool was_taken, const Prediction *predicted, Measurement one_figure)
{
    score->n_taken += was_taken;
    score->n_right += was_taken && verdict_of(predicted, &one_figure) == VERDICT_AGREES;
}

static void
add(Scores *scores, Prediction predicted, const Measurement *measured)
{
    scores->n_requests++;
    scores->n_wrong += verdict_of(&predicted, measured) != VERDICT_AGREES;
    mark(&scores->wavefronts, measured->has_wavefronts, &predicted,
         (Measurement){ .has_wavefronts = true, .wavefronts = measured->wavefronts });
    mark(&scores->conflicts, measured->has_conflicts, &predicted,
         (Measurement){ .has_conflicts = true, .conflicts = measured->conflicts });
    mark(&scores->cycles, measured->has_cycles, &predicted,
         (Measurement){ .has_cycles = true, .cycles = measured->cycles });
    if (measured->has_wavefronts) {
        scores->wavefronts_missed += fabs((double) predicted.wavefronts - measured->wavefronts);
        scores->wavefronts_measured += measured->wavefronts;
    }
}

/* Rounded down, so that 100% means all. */
static Figure
share(Score score)
{
    Figure figure = { "" };

    if (score.n_taken > 0)
        g_snprintf(figure.text, sizeof figure.text, "%.1f%%",
                   floor(1000.0 * (double) score.n_right / (double) score.n_taken) / 10);
    return figure;
}

static size_t
family_of(const Op *op)
{
    size_t family = 0;

    while (family + 1 < G_N_ELEMENTS(families) && !g_str_has_prefix(op->mnemonic, families[family].prefix))
        family++;
    return family;
}

static void
write_scores(GString *page, const char *name, const Scores *scores)
{
    g_string_append_printf(page, "| %s | %s | %s | %s | %s |\n", name, grouped(scores->n_requests).text,
                           share(scores->wavefronts).text, share(scores->conflicts).text,
                           share(scores->cycles).text);
}

static void
write_families(GString *page, const GArray *requests)
{
    Scores scores[G_N_ELEMENTS(families)] = { 0 }, all = { 0 };

    for (unsigned i = 0; i < requests->len; i++) {
        const CheckedRequest *request = &g_array_index(requests, CheckedRequest, i);

        add(&scores[family_of(&request->op)], request->predicted, &request->measured);
        add(&all, request->predicted, &request->measured);
    }
    g_string_append(page,
                    "| Instruction | Requests | Wavefronts | Conflicts | Cycles |\n|---|--:|--:|--:|--:|\n");
    for (size_t family = 0; family < G_N_ELEMENTS(families); family++)
        write_scores(page, families[family].name, &scores[family]);
    write_scores(page, "**All**", &all);
}

/* Scores the accesses without some rules or, with `copies`, each cp.async as a store of its width. */
static void
write_variant(GString *page, const GArray *requests, const char *name, unsigned dropped_rules, bool copies)
{
    Arch arch = *arch_find("sm_90", NULL);
    Scores scores = { 0 };

    arch.dropped_rules = dropped_rules;
    for (unsigned i = 0; i < requests->len; i++) {
        CheckedRequest request = g_array_index(requests, CheckedRequest, i);

        if (op_is_copy(&request.op) != copies)
            continue;
        if (copies) {
            request.op.kind = OP_STORE;
            request.measured.has_cycles = false;
        }
        add(&scores, prediction_of(&arch, &request.op, &request.lanes), &request.measured);
    }
    g_string_append_printf(page, "| %s | %s of %s | %s | %.1f%% |\n", name, grouped(scores.n_wrong).text,
                           grouped(scores.n_requests).text, share(scores.wavefronts).text,
                           100 * scores.wavefronts_missed / scores.wavefronts_measured);
}

static void
write_variants(GString *page, const GArray *requests)
{
    g_string_append(
        page,
        "| Rule dropped | Requests with a wrong figure | Wavefronts exact | Error |\n|---|--:|--:|--:|\n");
    write_variant(page, requests, "None", 0, false);
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        write_variant(page, requests, rules[i].text, rules[i].rule, false);
    write_variant(page, requests, "All but the first, which leaves the textbook rule", ~RULE_BROADCAST,
                  false);
    write_variant(page, requests, "The cp.async rules, pricing a copy as a store", 0, true);
}

static const char *
tile_family_of(const CheckedRequest *request)
{
    const Op *op = &request->op;

    if (op->kind == OP_WARPGROUP_MMA && !request->tiles.a.present)
        return op->shape.sparse ? "Sparse wgmma, A in registers" : "wgmma, A in registers";
    if (op->kind == OP_WARPGROUP_MMA)
        return op->shape.sparse ? "Sparse wgmma, A in shared memory" : "wgmma, A in shared memory";
    if (op_is_tma(op))
        return g_str_has_prefix(op->mnemonic, "UTMA") ? "TMA, tensor" : "TMA, bulk";
    if (op->remote)
        return op_only_reads(op)              ? "Load from another block"
               : op->kind == OP_GENERIC_STORE ? "Store to another block"
                                              : "Atomic on another block";
    return op->kind == OP_MBARRIER ? "mbarrier" : "st.async, red.async";
}

static void
write_tile_family(GString *page, const GArray *requests, const char *family)
{
    Scores scores = { 0 };
    Score bytes = { 0 }, exact_cycles = { 0 };

    for (unsigned i = 0; i < requests->len; i++) {
        const CheckedRequest *request = &g_array_index(requests, CheckedRequest, i);
        const Measurement *measured = &request->measured;
        Prediction exact = request->predicted;

        if (!g_str_equal(tile_family_of(request), family))
            continue;
        exact.cycles_are_least = false;
        add(&scores, request->predicted, measured);
        mark(&bytes, measured->has_bulk_bytes, &exact,
             (Measurement){ .has_bulk_bytes = true, .bulk_bytes = measured->bulk_bytes });
        mark(&exact_cycles, measured->has_cycles, &exact,
             (Measurement){ .has_cycles = true, .cycles = measured->cycles });
    }
    g_string_append_printf(page, "| %s | %s | %s | %s | %s | %s | %s |\n", family,
                           grouped(scores.n_requests).text, share(scores.wavefronts).text,
                           share(scores.conflicts).text, share(bytes).text, share(scores.cycles).text,
                           share(exact_cycles).text);
}

static void
write_tiles(GString *page)
{
    g_autoptr(Validation) validation = validation_new();
    g_autoptr(GTree) names = g_tree_new((GCompareFunc) g_ascii_strcasecmp);

    load("traces/h100-tiles.trace", validation);
    g_string_append(
        page,
        "\n## wgmma, TMA, mbarriers and clusters\n\n"
        "These are the requests of `traces/h100-tiles.trace`. Except for a wgmma with A in shared memory, "
        "the predicted\n"
        "cycles are a floor. The last column tells how often the GPU ran right at it, within 1% + 0.1.\n\n"
        "| Instruction | Requests | Wavefronts | Conflicts | Bulk bytes | Cycles | At the floor |\n"
        "|---|--:|--:|--:|--:|--:|--:|\n");
    for (unsigned i = 0; i < validation->requests->len; i++)
        g_tree_insert(names, (void *) tile_family_of(&g_array_index(validation->requests, CheckedRequest, i)),
                      NULL);
    for (GTreeNode *name = g_tree_node_first(names); name != NULL; name = g_tree_node_next(name))
        write_tile_family(page, validation->requests, g_tree_node_key(name));
}

static char *
accuracy_page(void)
{
    g_autoptr(Validation) validation = validation_new();
    GString *page = g_string_new(NULL);

    load("traces/h100-requests.trace", validation);
    load("traces/h100-requests-spin.trace", validation);
    load("traces/h100-cp-async.trace", validation);
    g_string_append(page, "# Single requests\n\n"
                          "<!-- Generated by: " COMMAND " -->\n\n"
                          "Each figure is the share of requests that "
                          "[agree](../reference/validate.md#single-requests) with an H100, by the\n"
                          "[method given here](accuracy.md#single-requests). The requests are rich in hard "
                          "cases by design.\n\n");
    write_families(page, validation->requests);
    g_string_append(page, "\n## What each rule is worth\n\n"
                          "The model without one of its [rules](hardware.md), on the same requests; only the "
                          "last row covers cp.async.\n"
                          "The error is the sum of the absolute differences in wavefronts, over the sum of "
                          "those measured.\n\n");
    write_variants(page, validation->requests);
    write_tiles(page);
    return g_string_free(page, FALSE);
}

static void
test_the_page_is_current(G_GNUC_UNUSED void **state)
{
    g_autofree char *written = read_file(PAGE, NULL), *current = accuracy_page();

    if (strcmp(written, current) != 0)
        fail_msg(PAGE " is out of date. Run: " COMMAND);
}

int
main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_page_is_current),
    };

    if (argc == 2 && strcmp(argv[1], "--print") == 0) {
        g_autofree char *page = accuracy_page();

        return fputs(page, stdout) == EOF;
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
