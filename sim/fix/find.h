/* Finds better layouts for the arrays of any source, and replays the source with them. */
#pragma once

#include "fix/fix.h"
#include "source/source.h"

enum {
    DEFAULT_FIXES = 3,
};

typedef struct Proof Proof;

/* Zero is the default of every field. */
typedef struct {
    char **at;          /* only the arrays, or tiles of a buffer, that these sites touch */
    unsigned max_fixes; /* per array */
    bool no_descriptor; /* the user knows that neither wgmma nor TMA touches them */
    bool unpad;         /* also give back padding that a swizzle makes needless */
} FixOptions;

static inline unsigned
fixes_to_keep(const FixOptions *options)
{
    return options->max_fixes != 0 ? options->max_fixes : DEFAULT_FIXES;
}

typedef struct {
    Profile *before, *after;
    GPtrArray *kernels;   /* KernelFixes, in the order of the profiles' kernels */
    char *layout;         /* the text of a layout source with the best fixes; NULL for other sources */
    GError *layout_error; /* set in its place when the text cannot be rewritten */
    GPtrArray *warnings;  /* about the arrays of --array */
    GHashTable *mappings; /* holds those of the fixes */
    Proof *proof;         /* see fix_search_and_prove(); else NULL */
} FixReport;

/* `options` may be NULL. The source is read several times. */
FixReport *fix_search(Source *source, const FixOptions *options, GError **error);
void fix_report_free(FixReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FixReport, fix_report_free)

/* Sets `after`, in the report and in its kernels, by the best fix that each array has now. */
gboolean fix_price_best(Source *source, FixReport *report, GError **error);

/* Reads the source into a sink with the best fix of every region. Arrays keep their names, and arrive with
 * their new base, shape and mapping. */
gboolean fix_replay(Source *source, const FixReport *report, Sink *sink, GError **error);
