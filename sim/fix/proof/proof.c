/* The kernels that are instances of one function share their text, and form a family. Each family has a few
 * proposals, and one compilation tries a proposal of every family. If the best proposals of the families were
 * not tried together, one more compilation does that. */
#include "fix/proof/proof.h"

#include "base/cancel.h"
#include "base/error.h"
#include "base/pool.h"
#include "fix/proof/conclusion.h"
#include "fix/proof/results.h"
#include "sass/binary/names.h"
#include "timing/kernel_time.h"

#include <string.h>

enum {
    LEADING_PROPOSALS = 3,
};

typedef struct {
    GArray *choices;  /* Choice */
    Attempt *attempt; /* the first that tried it */
} Proposal;

typedef struct {
    char *name;
    const KernelFixes *leader; /* the member with the most conflicts, whose fixes are written */
    bool *is_member;           /* for each of the report's kernels */
    GArray *proposals;         /* Proposal */
} KernelFamily;

typedef struct {
    Proof *proof;
    Editor *editor;
    GArray *families; /* KernelFamily */
} Prover;

static GArray *
choices_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Choice));
}

static Patch *
write_choices(const Prover *prover, const GArray *choices, GError **error)
{
    const Choice *first = (const Choice *) choices->data;
    g_autofree ArrayChange *changes = g_new0(ArrayChange, choices->len);

    if (first->array == NULL)
        return editor_patch_thread_order(prover->editor, first->kernel->profile->launch,
                                         first->kernel->thread_order->columns, error);
    for (unsigned i = 0; i < choices->len; i++) {
        const Choice *choice = &g_array_index(choices, Choice, i);

        changes[i] = (ArrayChange){ choice->kernel->profile->launch, choice->kernel->regions,
                                    choice->array->region->array, choice->fix, choice->array->vector_bytes };
    }
    return editor_patch(prover->editor, changes, choices->len, error);
}

/* Adds more choices, unless they cannot all be written together. */
static gboolean
add_if_writable(const Prover *prover, GArray *choices, const Choice *more, unsigned n_more, GError **error)
{
    g_autoptr(Patch) patch = write_choices(prover, g_array_append_vals(choices, more, n_more), error);

    if (patch == NULL)
        g_array_set_size(choices, choices->len - n_more);
    return patch != NULL;
}

static bool
only_adds_gaps(const Fix *fix)
{
    return fix->kind == FIX_PADDING || fix->kind == FIX_SKEW;
}

/* The array's fixes that can be written, best first. Gaps come no later than second: the compiler folds them
 * into constant offsets, which an XOR often prevents. */
static GArray *
list_writable(const Prover *prover, const KernelFixes *kernel, RegionFixes *array)
{
    GArray *writable = choices_new();
    g_autoptr(GError) refusal = NULL;
    bool has_gaps = false;

    for (unsigned i = 0; i < array->fixes->len; i++) {
        Choice choice = { kernel, array, array->fixes->pdata[i] };
        g_autoptr(GArray) alone = choices_new();

        if (!add_if_writable(prover, alone, &choice, 1, refusal == NULL ? &refusal : NULL))
            continue;
        g_array_insert_val(writable,
                           only_adds_gaps(choice.fix) && !has_gaps ? MIN(writable->len, 1) : writable->len,
                           choice);
        has_gaps |= only_adds_gaps(choice.fix);
    }
    if (writable->len == 0 && refusal != NULL)
        g_hash_table_insert(prover->proof->refusals, array, g_strdup(refusal->message));
    return writable;
}

static bool
choices_equal(const GArray *a, const GArray *b)
{
    return a->len == b->len && (a->len == 0 || memcmp(a->data, b->data, a->len * sizeof(Choice)) == 0);
}

static void
add_proposal(KernelFamily *family, GArray *choices)
{
    for (unsigned i = 0; i < family->proposals->len; i++) {
        if (choices_equal(g_array_index(family->proposals, Proposal, i).choices, choices))
            return;
    }
    if (choices->len > 0)
        g_array_append_vals(family->proposals, &(Proposal){ g_array_ref(choices) }, 1);
}

/* Proposal r gives each array its fix of rank r, or its last. */
static void
add_leading_proposals(const Prover *prover, KernelFamily *family)
{
    const KernelFixes *kernel = family->leader;
    g_autoptr(GPtrArray) arrays = g_ptr_array_new_with_free_func((GDestroyNotify) g_array_unref);

    for (unsigned i = 0; i < kernel->fixed->len; i++)
        g_ptr_array_add(arrays, list_writable(prover, kernel, kernel->fixed->pdata[i]));
    for (unsigned rank = 0; rank < LEADING_PROPOSALS && family->proposals->len < LEADING_PROPOSALS; rank++) {
        g_autoptr(GArray) choices = choices_new();

        for (unsigned i = 0; i < arrays->len; i++) {
            const GArray *writable = arrays->pdata[i];

            for (unsigned n = 0; n < writable->len; n++) {
                unsigned index = (MIN(rank, writable->len - 1) + n) % writable->len;

                if (add_if_writable(prover, choices, &g_array_index(writable, Choice, index), 1, NULL))
                    break;
            }
        }
        add_proposal(family, choices);
    }
}

/* It is a patch of its own, which no other kernel's can join. */
static void
add_thread_order(const Prover *prover, KernelFamily *family)
{
    g_autoptr(GArray) choices = choices_new();

    if (prover->families->len == 1 && family->leader->thread_order != NULL &&
        add_if_writable(prover, choices, &(Choice){ family->leader }, 1, NULL))
        add_proposal(family, choices);
}

/* A small gain in one array may cost more than it brings, so these leave all but the costliest as they are.
 */
static void
add_smaller_proposals(KernelFamily *family)
{
    for (unsigned i = 0, n_proposals = family->proposals->len; i < n_proposals; i++) {
        g_autoptr(GArray) choices = g_array_append_vals(
            choices_new(), g_array_index(family->proposals, Proposal, i).choices->data, 1);

        add_proposal(family, choices);
    }
}

static void
proposal_clear(void *data)
{
    g_array_unref(((Proposal *) data)->choices);
}

static void
family_clear(void *data)
{
    KernelFamily *family = data;

    g_free(family->name);
    g_free(family->is_member);
    g_array_unref(family->proposals);
}

static bool
has_a_fix(const KernelFixes *kernel)
{
    g_autoptr(GArray) moves = best_moves(kernel);

    return moves->len > 0 || kernel->thread_order != NULL;
}

/* Only those with a fix. */
static GArray *
find_families(const GPtrArray *kernels)
{
    GArray *families = g_array_new(FALSE, FALSE, sizeof(KernelFamily));

    g_array_set_clear_func(families, family_clear);
    for (unsigned i = 0; i < kernels->len; i++) {
        const KernelFixes *kernel = kernels->pdata[i];
        g_autofree char *name = name_without_templates(kernel->profile->launch->name);
        unsigned at = 0;

        while (at < families->len && !g_str_equal(g_array_index(families, KernelFamily, at).name, name))
            at++;
        if (at == families->len) {
            KernelFamily family = { g_strdup(name), NULL, g_new0(bool, kernels->len),
                                    g_array_new(FALSE, FALSE, sizeof(Proposal)) };

            g_array_set_clear_func(family.proposals, proposal_clear);
            g_array_append_val(families, family);
        }

        KernelFamily *family = &g_array_index(families, KernelFamily, at);

        family->is_member[i] = true;
        if (has_a_fix(kernel) && (family->leader == NULL || kernel->profile->total.conflicts >
                                                                family->leader->profile->total.conflicts))
            family->leader = kernel;
    }
    for (unsigned i = families->len; i-- > 0;) {
        if (g_array_index(families, KernelFamily, i).leader == NULL)
            g_array_remove_index(families, i);
    }
    return families;
}

static Attempt *
add_attempt(const Prover *prover, GArray *choices)
{
    Patch *patch = write_choices(prover, choices, NULL);

    g_ptr_array_add(prover->proof->attempts, attempt_new(&prover->proof->original, choices, patch));
    return prover->proof->attempts->pdata[prover->proof->attempts->len - 1];
}

/* The next proposal of each family that has one which can be written beside the others. False if there is
 * none. */
static bool
add_attempt_of_untried_proposals(const Prover *prover)
{
    g_autoptr(GArray) choices = choices_new();
    g_autoptr(GPtrArray) proposals = g_ptr_array_new();

    for (unsigned i = 0; i < prover->families->len; i++) {
        const GArray *own = g_array_index(prover->families, KernelFamily, i).proposals;
        Proposal *proposal = (Proposal *) own->data;
        unsigned at = 0;

        while (at < own->len && proposal[at].attempt != NULL)
            at++;
        if (at < own->len && add_if_writable(prover, choices, (const Choice *) proposal[at].choices->data,
                                             proposal[at].choices->len, NULL))
            g_ptr_array_add(proposals, &proposal[at]);
    }

    Attempt *attempt = proposals->len > 0 ? add_attempt(prover, choices) : NULL;

    for (unsigned i = 0; i < proposals->len; i++)
        ((Proposal *) proposals->pdata[i])->attempt = attempt;
    return attempt != NULL;
}

static void
try_proposals(const Prover *prover)
{
    GPtrArray *attempts = prover->proof->attempts;
    unsigned n_tried = attempts->len;

    while (add_attempt_of_untried_proposals(prover))
        continue;
    if (attempts->len > n_tried)
        attempts_run((Attempt **) attempts->pdata + n_tried, attempts->len - n_tried);
}

static bool
wins_tie(const Attempt *attempt, Standing standing, const Attempt *other, Standing its)
{
    if (standing.total.conflicts != its.total.conflicts)
        return standing.total.conflicts < its.total.conflicts;
    /* A note leaves something for the user to do, such as changing a launch in another file. */
    if (attempt->patch->notes->len != other->patch->notes->len)
        return attempt->patch->notes->len < other->patch->notes->len;
    if (attempt->patch->n_edits != other->patch->n_edits)
        return attempt->patch->n_edits < other->patch->n_edits;
    return standing.cost_us < its.cost_us;
}

/* Among those that nothing is held against so far; NULL if there is none. */
static const Proposal *
leading_proposal(const KernelFamily *family)
{
    const Proposal *proposals = (const Proposal *) family->proposals->data, *best = NULL;
    g_autofree Standing *standings = g_new(Standing, family->proposals->len);
    double least_us = G_MAXDOUBLE;

    for (unsigned i = 0; i < family->proposals->len; i++) {
        standings[i] = attempt_standing(proposals[i].attempt, family->is_member);
        if (standings[i].objection == OBJECTION_NONE)
            least_us = MIN(least_us, standings[i].cost_us);
    }
    for (unsigned i = 0; i < family->proposals->len; i++) {
        if (standings[i].objection == OBJECTION_NONE && standings[i].cost_us <= least_us * LEAST_SPEED_UP &&
            (best == NULL ||
             wins_tie(proposals[i].attempt, standings[i], best->attempt, standings[best - proposals])))
            best = &proposals[i];
    }
    return best;
}

static const Proposal *
best_proposal(const KernelFamily *family)
{
    for (const Proposal *proposal; (proposal = leading_proposal(family)) != NULL;) {
        compare_typed_launch(proposal->attempt);
        if (leading_proposal(family) == proposal)
            return proposal;
    }
    return NULL;
}

/* No other patch would do better where the results show nothing. */
static bool
needs_smaller_proposals(const KernelFamily *family)
{
    if (best_proposal(family) != NULL)
        return false;
    for (unsigned i = 0; i < family->proposals->len; i++) {
        if (attempt_standing(g_array_index(family->proposals, Proposal, i).attempt, family->is_member)
                .objection == OBJECTION_UNPROVEN)
            return false;
    }
    return true;
}

static const Attempt *
choose(const Prover *prover)
{
    const GPtrArray *attempts = prover->proof->attempts;
    g_autoptr(GArray) choices = choices_new();
    Attempt *attempt = NULL;

    for (unsigned i = 0; i < prover->families->len; i++) {
        add_thread_order(prover, &g_array_index(prover->families, KernelFamily, i));
        add_leading_proposals(prover, &g_array_index(prover->families, KernelFamily, i));
    }
    try_proposals(prover);
    for (unsigned i = 0; i < prover->families->len; i++) {
        if (needs_smaller_proposals(&g_array_index(prover->families, KernelFamily, i)))
            add_smaller_proposals(&g_array_index(prover->families, KernelFamily, i));
    }
    try_proposals(prover);
    for (unsigned i = 0; i < prover->families->len; i++) {
        const Proposal *proposal = best_proposal(&g_array_index(prover->families, KernelFamily, i));

        if (proposal != NULL)
            add_if_writable(prover, choices, (const Choice *) proposal->choices->data, proposal->choices->len,
                            NULL);
    }
    if (choices->len == 0)
        return NULL;
    for (unsigned i = 0; i < attempts->len; i++)
        attempt =
            choices_equal(((Attempt *) attempts->pdata[i])->choices, choices) ? attempts->pdata[i] : attempt;
    if (attempt == NULL) {
        attempt = add_attempt(prover, choices);
        attempts_run(&attempt, 1);
    }
    return attempt_standing(attempt, NULL).objection == OBJECTION_NONE ? attempt : NULL;
}

/* The parsing of the source, which may go on beside the search. */
typedef struct {
    const Source *source;
    GPtrArray *kernels; /* their names */
    Editor *editor;
    GError *error;
} Parsing;

static void
parsing_clear(Parsing *parsing)
{
    g_ptr_array_unref(parsing->kernels);
    g_clear_pointer(&parsing->editor, editor_free);
    g_clear_error(&parsing->error);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parsing, parsing_clear)

static void
parse(void *task, G_GNUC_UNUSED void *data)
{
    Parsing *parsing = task;
    CompiledOptions options = source_compiled_options(parsing->source);

    g_ptr_array_add(parsing->kernels, NULL);
    parsing->editor = editor_new(&options, (const char *const *) parsing->kernels->pdata, &parsing->error);
}

/* A typed launch names its kernel before the search. Of a program, only the search tells which kernels
 * matter. */
static FixReport *
search_and_parse(Source *source, FixOptions options, Parsing *parsing, GError **error)
{
    const CompiledKernel *compiled = source_compiled_kernel(source);
    Pool *pool = pool_new(parse, NULL, 1);

    if (compiled != NULL) {
        g_ptr_array_add(parsing->kernels, (char *) compiled_kernel_listing(compiled)->function->name);
        pool_push(pool, parsing);
    }
    options.max_fixes = N_FIX_KINDS;

    FixReport *report = fix_search(source, &options, error);
    g_autoptr(GArray) families = report != NULL && compiled == NULL ? find_families(report->kernels) : NULL;

    for (unsigned i = 0; families != NULL && i < families->len; i++)
        g_ptr_array_add(parsing->kernels,
                        (char *) g_array_index(families, KernelFamily, i).leader->profile->launch->name);
    if (families != NULL && host_run_was_killed(source_host_run(source)))
        (void) fail_input(&parsing->error, "the program was ended by a signal, so it is not run again.");
    else if (families != NULL && families->len > 0)
        pool_push(pool, parsing);
    pool_free(pool);
    return report;
}

static Proof *
prove(Source *source, const FixReport *report, Parsing *parsing, ComputeBudget compute)
{
    Proof *proof = g_new0(Proof, 1);
    const Gpu *gpu = source_options(source)->gpu;
    g_autoptr(GArray) families = find_families(report->kernels);
    Editor *editor = families->len > 0 ? parsing->editor : NULL;

    proof->error = families->len > 0 ? g_steal_pointer(&parsing->error) : NULL;
    proof->original = (Original){ source, report, gpu != NULL ? gpu : gpu_of_arch(report->before->arch, NULL),
                                  .compute = compute };
    proof->attempts = g_ptr_array_new_with_free_func((GDestroyNotify) attempt_free);
    proof->refusals = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (editor == NULL)
        return proof;
    proof->original.sources = editor_sources(editor);
    original_measure(&proof->original);
    proof->chosen = choose(&(Prover){ proof, editor, families });
    proof->original.sources = NULL;
    for (unsigned i = 0; i < proof->attempts->len; i++)
        attempt_close(proof->attempts->pdata[i]);
    return proof;
}

void
proof_free(Proof *proof)
{
    g_ptr_array_unref(proof->attempts);
    g_hash_table_unref(proof->refusals);
    g_clear_error(&proof->error);
    g_free(proof->original.kernels);
    g_free(proof->diff);
    g_free(proof->diff_folder);
    g_free(proof);
}

bool
source_takes_patches(const Source *source)
{
    return source_kind(source) == SOURCE_CUDA &&
           g_strcmp0(source_compiled_options(source).path, source_options(source)->path) == 0;
}

FixReport *
fix_search_and_prove(Source *source, const FixOptions *options, ComputeBudget compute, GError **error)
{
    if (!source_takes_patches(source))
        return fix_search(source, options, error);

    g_auto(Parsing) parsing = { source, g_ptr_array_new() };
    g_autoptr(FixReport) report = search_and_parse(source, *options, &parsing, error);

    if (report == NULL)
        return NULL;
    report->proof = prove(source, report, &parsing, compute);
    return cancel_check(cancel_current(), error) && proof_conclude(report, fixes_to_keep(options), error)
               ? g_steal_pointer(&report)
               : NULL;
}
