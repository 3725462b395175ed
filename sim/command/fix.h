/* What `fix` prints and writes. */
#pragma once

#include "fix/find.h"

void fix_print_text(const Source *source, const FixReport *report, bool show_all);

/* Call it before the search, so that a wrong name fails at once. */
gboolean fix_check_output(const Source *source, const char *path, GError **error);
/* The fixed layout; for another source, or a name that ends in .trace or .bst, the fixed requests. */
gboolean fix_write_output(Source *source, const FixReport *report, const char *path, GError **error);
