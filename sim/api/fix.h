/* Finds better layouts for the arrays of any source, and replays the source with them. */
#pragma once

#include "analysis/fix/fix.h"
#include "api/source.h"

/* Zero is the default of every field. */
typedef struct {
    char **at;          /* only the arrays, or tiles of a buffer, that these sites touch */
    unsigned max_fixes; /* per array; 3 by default */
} FixOptions;

/* An array or region that has conflicts. Its figures count the requests that touch it. */
typedef struct {
    const Region *region;
    Totals before;
    Basis basis;
    uint64_t least_cycles, least_conflicts; /* no layout that keeps its vectors whole goes below these */
    bool random;                            /* its indices are drawn at random, or look so */
    double expected_cycles;                 /* then, as in Fix, before any fix */
    bool descriptor;                        /* wgmma or TMA may touch it */
    GPtrArray *fixes;                       /* Fix, best first; empty when nothing helps */
    char *remainder; /* why conflicts remain after the best fix; NULL when none do */
} RegionFixes;

typedef struct {
    const KernelProfile *profile; /* before, by pc, with a sample of its requests */
    GPtrArray *regions;           /* Region: all of the kernel's */
    GPtrArray *fixed;             /* RegionFixes, most conflicts first */
    const KernelProfile *after;   /* with the best fix of each; totals only */
    int32_t bytes_added;          /* per block, by those fixes */
} KernelFixes;

typedef struct {
    Profile *before, *after;
    GPtrArray *kernels; /* KernelFixes, in the order of the profiles' kernels */
} FixReport;

/* `options` may be NULL. The source is read several times. */
FixReport *fix_search(Source *source, const FixOptions *options, GError **error);
void fix_report_free(FixReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FixReport, fix_report_free)

/* Plays the source into a sink with the best fix of every region. Arrays keep their names, and arrive with
 * their new base, shape and mapping. */
gboolean fix_replay(Source *source, const FixReport *report, Sink *sink, GError **error);

/* The text of a layout source with those fixes. */
char *fix_layout_text(Source *source, const FixReport *report, GError **error);
