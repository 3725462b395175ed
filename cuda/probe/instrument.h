/* No hardware counter sees all of a cp.async. This takes the figures that Nsight Compute shows for one, which
 * CUPTI gets by instrumenting the kernel. CUPTI does that once in a process, and not beside counters. */
#pragma once

#include "replay.h"

typedef struct Instrumenter Instrumenter;

/* It fails where the driver refuses profiling. */
Instrumenter *instrumenter_open(const Driver *driver, GError **error);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Instrumenter, g_free)

/* Runs a table_kernel_ptx() that was loaded after instrumenter_open(), and fills in wavefronts and conflicts.
 */
gboolean instrumenter_run(Instrumenter *instrumenter, const Replay *replay, Measurement *results,
                          GError **error);
