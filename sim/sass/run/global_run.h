/* Counts a launch's global sectors. That is a run of its own, because global addresses tell apart many blocks
 * that shared memory sees as alike. */
#pragma once

#include "sass/run/grid.h"

/* Adds the counts to the stream's launch, if its sink takes them. `priced` is what the run for shared memory
 * took. A grid that would take far more than that is sampled. */
gboolean global_run(const LaunchSetup *setup, const GridOptions *options, GridEffort priced, Stream *stream,
                    GError **error);
/* The same for sectors that some other run has counted. */
gboolean global_send(const Program *program, const RunCounts *counts, bool is_sampled, Stream *stream,
                     GError **error);
