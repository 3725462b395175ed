/* What `fix` prints and writes. */
#pragma once

#include "fix/find.h"

void fix_print_text(const Source *source, const FixReport *report, bool show_all);

/* These two are in fix_patch_text.c. The candidates that were compiled, the diff, and what it proves. */
void fix_print_proof(const Proof *proof, bool show_diff);
/* A kernel's predicted times. False if they are not known. */
bool fix_print_times(const Proof *proof, const KernelFixes *kernel);

/* In fix_patch_output.c. Writes the source with its patch to `path`, or with NULL each edited file to its own
 * place. It refuses to replace a file that has changed since `started_us`, a time from g_get_real_time(). */
gboolean fix_write_patch(const Proof *proof, const char *path, int64_t started_us, GError **error);
/* Its first lines. `after` is NULL if there was nothing to fix. */
void fix_print_summary(const Source *source, const Profile *before, const Totals *after,
                       const GPtrArray *warnings);

/* The whole command, for an entry of Triton's cache. */
gboolean fix_triton(Source *source, const FixOptions *options, bool as_json, GError **error);

/* Call it before the search, so that a wrong name fails at once. */
gboolean fix_check_output(const Source *source, const char *path, GError **error);
/* The fixed layout; for another source, or a name that ends in .trace or .bst, the fixed requests. */
gboolean fix_write_output(Source *source, const FixReport *report, const char *path, GError **error);
