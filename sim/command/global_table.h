/* The part of `predict`'s report that is about global memory. */
#pragma once

#include "analysis/profile.h"

/* The kernel's sectors against their ideal, and then its lines: at most `most_lines` of them, and with
 * `only_wasteful` only those above their ideal. Prints nothing where they are not known. */
void global_table_print(const KernelProfile *kernel, guint most_lines, bool only_wasteful);
