/* Whether a kernel would do better if consecutive threads took a column of its block in place of a row. */
#pragma once

#include "fix/fix.h"
#include "source/source.h"

/* Runs the source again in that order. NULL unless that gains, and at least as much as the best layouts do,
 * and keeps the global accesses coalesced. */
AccessChange *find_column_order(Source *source, const KernelFixes *fixes);
