/* Hardware counters for whole launches, through CUPTI's range profiler. CUPTI is loaded when first needed.
 * Every error is SIM_ERROR_MISSING and says what would help. */
#pragma once

#include <cuda.h>
#include <glib.h>

typedef struct Counters Counters;

/* `metrics` is NULL-ended and must outlive the result. `context` must be current in every call. It fails
 * where CUPTI is absent or too old, or the driver refuses counters. */
Counters *counters_open(CUcontext context, CUdevice device, const char *const *metrics, unsigned max_launches,
                        GError **error);
void counters_free(Counters *counters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counters, counters_free)

/* Each launch from here to counters_stop() is counted by itself; there may be `max_launches` of them. */
gboolean counters_start(Counters *counters, GError **error);
/* The launches must have finished. Tells how many were counted. */
gboolean counters_stop(Counters *counters, unsigned *n_launches, GError **error);
/* After counters_stop(): fills in one value per metric, for a launch numbered from 0. */
gboolean counters_read(Counters *counters, unsigned launch, double *values, GError **error);
