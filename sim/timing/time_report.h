/* The predicted times of a profile's kernels, and the words that reports have for them. */
#pragma once

#include "timing/kernel_time.h"

/* The error of the time model on the scored kernels.
 * Measured: H100; docs/internals/accuracy.md. tests/timing/test_scored.c keeps them true of our own kernels.
 */
enum {
    TIME_MEDIAN_ERROR_PERCENT = 6,
    TIME_WORST_ERROR_PERCENT = 42,
};

/* Maps each KernelProfile to its TimePrediction. It also fills in the profile's `time_lost_us`, and ranks its
 * sites by that. NULL without a GPU, and for a layout, which has no code to time. `options` may be NULL. */
GHashTable *profile_times(Source *source, Profile *profile, const TimeOptions *options);

/* NULL if `times` is, or if the time is not known. */
const TimePrediction *known_time(GHashTable *times, const KernelProfile *kernel);

/* The time of all launches together, for sweep_run(). It is 0 unless every kernel has one. */
double total_time_us(Source *source, Profile *profile);

/* Whether the model's constants and its error were measured on this GPU. */
bool time_is_measured_on(const Gpu *gpu);

/* "323 µs, bound by shared memory". */
char *describe_time(const TimeEstimate *estimate);
/* "Without its conflicts: 190 µs, 1.7× faster; then DRAM binds." NULL if the kernel has none. */
char *describe_gain(const KernelProfile *kernel, const TimePrediction *time);
/* What times on this GPU rest on, and how far they can be trusted. */
char *describe_time_error(const Gpu *gpu);
