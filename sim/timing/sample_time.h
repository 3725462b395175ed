/* From the simulation of a sample to the time of the whole launch. */
#pragma once

#include "sass/sample/sample.h"
#include "timing/kernel_time.h"

/* The profile tells what requests cost whose addresses the sample lacks. `options` may be NULL. */
TimePrediction *time_sample(const LaunchSample *sample, const KernelProfile *profile, const Gpu *gpu,
                            const TimeOptions *options);
