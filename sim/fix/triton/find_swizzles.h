/* `fix` for an entry of Triton's cache. Python cannot move single elements, so the only fix is another
 * SwizzledSharedLayout in Gluon. Triton picks the width and the kind of its accesses to suit the layout, so
 * the counts come from compiling again, and no lower bound holds. */
#pragma once

#include "fix/find.h"
#include "fix/triton/swizzles.h"

typedef struct {
    const TritonTile *tile;
    GArray *fixes; /* SwizzleTrial, best first; empty when none helps */
} TileFixes;

typedef struct {
    Profile *before;
    Totals after; /* with the best fix of each tile */
    Ttgir *ttgir;
    GArray *tiles;      /* TileFixes, of those that have conflicts */
    GPtrArray *others;  /* a sentence for each line whose conflicts lie in no such tile */
    const char *advice; /* on the conflicts that remain; or NULL */
    bool is_recompiled; /* else any counts afterwards are estimates */
    GPtrArray *warnings;
} TritonFixReport;

/* The source must be such an entry. */
TritonFixReport *triton_fix_search(Source *source, const FixOptions *options, GError **error);
void triton_fix_report_free(TritonFixReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TritonFixReport, triton_fix_report_free)

/* "gl.SwizzledSharedLayout(vec=1, per_phase=1, max_phase=32, order=[1, 0])" */
char *gluon_layout(const TritonTile *tile, TritonSwizzle swizzle);
