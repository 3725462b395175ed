#include "fix/proof/conclusion.h"

#include "base/wording.h"
#include "fix/proof/diff.h"
#include "sass/binary/names.h"

#include <stdlib.h>
#include <string.h>

/* The instances and launch shapes of a kernel share its text. */
static bool
shares_text(const Choice *choice, const KernelFixes *kernel, const RegionFixes *array)
{
    g_autofree char *name = name_without_templates(kernel->profile->launch->name);
    g_autofree char *chosen = name_without_templates(choice->kernel->profile->launch->name);

    if (array == NULL || choice->array == NULL || choice->kernel == kernel)
        return choice->kernel == kernel && choice->array == array;
    return g_str_equal(name, chosen) &&
           g_str_equal(array->region->array->name, choice->array->region->array->name);
}

/* Its choice for the array, or with NULL for the kernel's thread order. NULL if it leaves that as it is. */
static const Choice *
choice_in(const Attempt *attempt, const KernelFixes *kernel, const RegionFixes *array)
{
    for (unsigned i = 0; attempt != NULL && i < attempt->choices->len; i++) {
        const Choice *choice = &g_array_index(attempt->choices, Choice, i);

        if (shares_text(choice, kernel, array))
            return choice;
    }
    return NULL;
}

const Choice *
proof_choice(const Proof *proof, const KernelFixes *kernel, const RegionFixes *array)
{
    return proof != NULL ? choice_in(proof->chosen, kernel, array) : NULL;
}

/* Where a patch fails or shows nothing, its layouts may still be good, and stay as advice. */
bool
proof_rejects(const Proof *proof, const KernelFixes *kernel, const RegionFixes *array)
{
    if (proof == NULL || proof_choice(proof, kernel, array) != NULL)
        return false;

    const GPtrArray *kernels = proof->original.report->kernels;
    g_autofree bool *is_counted = g_new(bool, kernels->len);
    bool is_rejected = false;

    for (unsigned i = 0; i < kernels->len; i++)
        is_counted[i] = kernels->pdata[i] == kernel;
    for (unsigned i = 0; i < proof->attempts->len; i++) {
        Objection objection = attempt_standing(proof->attempts->pdata[i], is_counted).objection;

        if (choice_in(proof->attempts->pdata[i], kernel, array) == NULL || objection == OBJECTION_FAILS)
            continue;
        if (objection == OBJECTION_UNPROVEN)
            return false;
        is_rejected = true;
    }
    return is_rejected;
}

/* Returns whether the array's best fix is now another. */
static bool
rank_again(const Proof *proof, KernelFixes *kernel, RegionFixes *array, unsigned max_fixes)
{
    const Fix *estimated = best_fix_of(array);
    const Choice *chosen = choice_in(proof->chosen, kernel, array);

    for (unsigned i = 0; chosen != NULL && i < array->fixes->len; i++) {
        if (((const Fix *) array->fixes->pdata[i])->kind == chosen->fix->kind)
            g_ptr_array_insert(array->fixes, 0, g_ptr_array_steal_index(array->fixes, i));
    }
    g_ptr_array_set_size(array->fixes,
                         proof_rejects(proof, kernel, array) ? 0 : (int) MIN(array->fixes->len, max_fixes));
    if (best_fix_of(array) == estimated)
        return false;
    g_clear_pointer(&array->remainder, g_free);
    return true;
}

static bool
lies_in(const char *folder, const char *path)
{
    return g_str_has_prefix(path, folder) && (path[strlen(folder)] == '/' || g_str_equal(folder, "/"));
}

/* `patch` refuses links and "..", so the paths are real ones, and start from the current folder only if they
 * are all below it. */
static void
write_diff(Proof *proof)
{
    const GPtrArray *files = proof->chosen->patch->files;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *folder = realpath(".", NULL);
    GString *diff = g_string_new(NULL);
    bool is_here = folder != NULL;

    for (unsigned i = 0; i <= files->len; i++) {
        const char *path = i < files->len ? ((const EditedFile *) files->pdata[i])->path
                                          : source_options(proof->original.source)->path;
        char *real_path = realpath(path, NULL);

        g_ptr_array_add(paths, real_path != NULL ? real_path : g_canonicalize_filename(path, NULL));
        is_here = is_here && (i == files->len || lies_in(folder, paths->pdata[i]));
    }
    for (unsigned i = 0; !is_here && i < paths->len; i++) {
        while (proof->diff_folder == NULL || !lies_in(proof->diff_folder, paths->pdata[i])) {
            g_autofree char *below = proof->diff_folder;

            proof->diff_folder = g_path_get_dirname(below != NULL ? below : paths->pdata[i]);
        }
    }
    for (unsigned i = 0; i < files->len; i++) {
        const EditedFile *file = files->pdata[i];
        const char *rest = (const char *) paths->pdata[i] + strlen(is_here ? folder : proof->diff_folder);

        diff_append(diff, rest + (*rest == '/'), file->before, file->after);
    }
    proof->diff = g_string_free(diff, FALSE);
}

static void
take_compiled_figures(FixReport *report)
{
    Proof *proof = report->proof;
    Attempt *chosen = (Attempt *) proof->chosen;

    if (report->after != report->before)
        profile_free(report->after);
    report->after = g_steal_pointer(&chosen->after);
    for (unsigned i = 0; i < report->kernels->len; i++) {
        KernelFixes *kernel = report->kernels->pdata[i];
        const Comparison *comparison = &chosen->kernels[i].comparison;

        kernel->after = chosen->kernels[i].profile;
        kernel->bytes_added =
            (int32_t) (kernel->after->launch->shared_bytes - kernel->profile->launch->shared_bytes);
        proof->comparison.n_launches += comparison->n_launches;
        proof->comparison.n_blocks += comparison->n_blocks;
        proof->comparison.n_computed_blocks += comparison->n_computed_blocks;
        proof->comparison.n_bytes += comparison->n_bytes;
        proof->comparison.used_random_inputs |= comparison->used_random_inputs;
    }
}

gboolean
proof_conclude(FixReport *report, unsigned max_fixes, GError **error)
{
    Proof *proof = report->proof;
    bool has_changed = false;

    for (unsigned i = 0; i < report->kernels->len; i++) {
        KernelFixes *kernel = report->kernels->pdata[i];

        for (unsigned j = 0; j < kernel->fixed->len; j++)
            has_changed |= rank_again(proof, kernel, kernel->fixed->pdata[j], max_fixes);
        if (proof_rejects(proof, kernel, NULL))
            g_clear_pointer(&kernel->thread_order, access_change_free);
    }
    if (proof->chosen == NULL)
        return !has_changed || fix_price_best(proof->original.source, report, error);
    take_compiled_figures(report);
    write_diff(proof);
    return TRUE;
}

const char *
objection_name(Objection objection)
{
    static const char *const names[] = {
        [OBJECTION_UNPROVEN] = "unproven", [OBJECTION_NO_GAIN] = "no gain", [OBJECTION_SLOWER] = "slower",
        [OBJECTION_DIFFERS] = "differs",   [OBJECTION_FAILS] = "fails",
    };

    return names[objection];
}

static char *
state_results(const Proof *proof)
{
    const Comparison *sum = &proof->comparison;
    bool is_program = source_options(proof->original.source)->run;

    if (!comparison_is_proof(sum))
        return g_strdup(
            "The patch was compiled and priced. Its results were not compared, as --compute none asks.");

    g_autofree char *blocks =
        sum->n_computed_blocks == sum->n_blocks
            ? g_strdup("every block")
            : g_strdup_printf("%s of %s (--compute all takes every one)",
                              grouped(sum->n_computed_blocks).text, counted(sum->n_blocks, "block").text);
    g_autofree char *launches =
        g_strdup_printf("%s launch%s", sum->n_launches == 1 ? "this" : grouped(sum->n_launches).text,
                        sum->n_launches == 1 ? "" : "es");

    return g_strdup_printf(
        "The patch was compiled, and computed beside the original on %s, for %s. Both wrote the same %s. "
        "That proves %s and no other.",
        !sum->used_random_inputs ? is_program ? "the program's own inputs" : "the given inputs"
        : is_program ? "the program's launches, with seeded random inputs where its own show nothing"
                     : "seeded random inputs",
        blocks, counted(sum->n_bytes, "byte").text,
        is_program && sum->n_launches == 1 ? "1 launch" : launches);
}

static char *
state_objection(const Proof *proof)
{
    Standing least = { .objection = OBJECTION_FAILS };

    for (unsigned i = 0; i < proof->attempts->len; i++) {
        Standing standing = attempt_standing(proof->attempts->pdata[i], NULL);

        least =
            standing.objection != OBJECTION_NONE && standing.objection <= least.objection ? standing : least;
    }
    switch (least.objection) {
    case OBJECTION_UNPROVEN:
        return g_strdup_printf(
            "the results cannot be compared, since %s. Give inputs that show more, or take the patch "
            "unproven with --compute none.",
            least.why);
    case OBJECTION_NO_GAIN:
        return g_strdup("once compiled, no candidate has fewer conflicts without being predicted slower.");
    case OBJECTION_SLOWER:
        return g_strdup("once compiled, the candidates are predicted to be slower.");
    case OBJECTION_DIFFERS:
        return g_strdup_printf("the patched kernel computes something else: %s.", least.why);
    default:
        return g_strdup_printf("the patched source fails: %s", least.why);
    }
}

const char *
proof_refusal(const Proof *proof, const RegionFixes *array)
{
    return proof != NULL ? g_hash_table_lookup(proof->refusals, array) : NULL;
}

static char *
state_obstacle(const Proof *proof)
{
    const GPtrArray *kernels = proof->original.report->kernels;

    if (proof->error != NULL)
        return g_strdup(proof->error->message);
    if (proof->attempts->len > 0)
        return state_objection(proof);
    for (unsigned i = 0; i < kernels->len; i++) {
        const GPtrArray *arrays = ((const KernelFixes *) kernels->pdata[i])->fixed;

        for (unsigned j = 0; j < arrays->len; j++) {
            if (proof_refusal(proof, arrays->pdata[j]) != NULL)
                return g_strdup(proof_refusal(proof, arrays->pdata[j]));
        }
    }
    return g_strdup("no layout that was tried helps.");
}

TimeChange
proof_times(const Proof *proof, const KernelFixes *kernel)
{
    unsigned index;

    if (proof == NULL || proof->original.kernels == NULL ||
        !g_ptr_array_find(proof->original.report->kernels, kernel, &index))
        return (TimeChange){ 0 };
    return (TimeChange){ proof->original.kernels[index].time_us,
                         proof->chosen != NULL ? proof->chosen->kernels[index].time_us : 0 };
}

bool
proof_is_needless(const Proof *proof)
{
    const GPtrArray *kernels = proof->original.report->kernels;

    for (unsigned i = 0; i < kernels->len; i++) {
        if (((const KernelFixes *) kernels->pdata[i])->fixed->len > 0)
            return false;
    }
    return true;
}

char *
proof_statement(const Proof *proof)
{
    if (proof->chosen != NULL)
        return state_results(proof);

    g_autofree char *obstacle =
        proof_is_needless(proof) ? g_strdup("there is nothing to fix.") : state_obstacle(proof);

    return g_strconcat("No patch: ", obstacle, NULL);
}
