/* What the warps of one simulated SM wait for, cycle by cycle. */
#pragma once

#include "plots/chart.h"
#include "timing/time_report.h"

/* Draws the timelines from `first_cycle` to their end. A kernel with conflicts is also drawn without them. */
Chart *timeline_chart(const KernelProfile *kernel, const TimePrediction *time, const Gpu *gpu,
                      uint32_t first_cycle);
