/* What one simulation of an SM is given. */
#pragma once

#include "sass/sample/sample.h"
#include "timing/code_timing.h"
#include "timing/kernel_time.h"

typedef struct {
    const LaunchSample *sample;
    const Gpu *gpu;
    const Arch *arch;
    double clock_fraction; /* of the GPU's boost clock */
    const TimedInstruction *code;
    const float *guessed_conflicts; /* by instruction: the mean of a request whose addresses are unknown */
    unsigned left_out;              /* as in TimeOptions */
    Timeline *timeline;             /* to fill up to its `n_cycles`, or NULL */
} SmSetup;

static inline bool
has_part(const SmSetup *setup, ModelPart part)
{
    return !(setup->left_out >> part & 1);
}
