/* Turns the fixes of a .cu file into a patch that has been compiled, priced and checked. */
#pragma once

#include "fix/proof/attempt.h"

struct Proof {
    Original original;
    GPtrArray *attempts;   /* Attempt, in the order tried */
    const Attempt *chosen; /* NULL when no patch is offered */
    Comparison comparison; /* of the chosen one's kernels together */
    GHashTable *refusals;  /* RegionFixes -> why none of its fixes can be written */
    GError *error;         /* why the source could not be parsed */
    char *diff;
    char *diff_folder; /* that its paths start from; NULL for the current one */
};

/* Whether it is a .cu file on disk. */
bool source_takes_patches(const Source *source);

/* As fix_search(), but for such a file it also sets the report's `proof`. With a patch, `after` is then that
 * of the recompiled code, and each array's fix in the patch comes first. `compute` bounds the comparison. */
FixReport *fix_search_and_prove(Source *source, const FixOptions *options, ComputeBudget compute,
                                GError **error);
void proof_free(Proof *proof);
