/* Which swizzles of a tile are worth compiling. */
#pragma once

#include "analysis/profile.h"
#include "fix/triton/ttgir.h"

typedef struct {
    TritonSwizzle swizzle;
    Totals after; /* of the whole kernel */
} SwizzleTrial;

/* SwizzleTrial, with estimates: the `n_best`, and up to two more. The profile must be by pc, with distinct
 * requests. */
GArray *promising_swizzles(const KernelProfile *kernel, const Arch *arch, const TritonTile *tile,
                           unsigned n_best);

/* By cycles, then wavefronts. */
bool totals_are_cheaper(const Totals *one, const Totals *other);
/* Likewise, and then by requests; for g_array_sort(). */
int swizzle_trials_compare(const void *one, const void *other);
