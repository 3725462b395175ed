/* Runs the sampled blocks of a launch on one SM, instruction by instruction. */
#pragma once

#include "timing/code_timing.h"
#include "timing/global_memory.h"

typedef struct {
    const LaunchSample *sample;
    const Gpu *gpu;
    double clock_fraction; /* of the GPU's boost clock */
    const TimedInstruction *code;
    const float *guessed_conflicts; /* by instruction: the mean of a request whose addresses are unknown */
    unsigned left_out;              /* as in TimeOptions */
    Timeline *timeline;             /* to fill up to its `n_cycles`, or NULL */
} SmSetup;

typedef struct {
    double cycles; /* from the first block's start until all is done */
    /* For each instruction that the interpreter ran, while the SM was full. 0 if it gets only one wave. */
    double steady_cycles;
    double longest_block_cycles;
    /* For which each unit was busy. Where each partition has one, it is the busiest. */
    double shared_cycles, l1_cycles, issue_cycles, arithmetic_cycles, tensor_cycles;
    MemoryUse memory;
} SmResult;

SmResult simulate_sm(const SmSetup *setup);
