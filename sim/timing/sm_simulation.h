/* Runs the sampled blocks of a launch on one SM, instruction by instruction. */
#pragma once

#include "timing/global_memory.h"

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
