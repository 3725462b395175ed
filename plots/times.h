/* Measured kernel times beside their floors. */
#pragma once

#include "plots/chart.h"

/* A floor of 0 is one that is not known. */
typedef struct {
    const char *name;
    double measured_us;
    double shared_floor_us, issue_floor_us, arithmetic_floor_us;
} KernelTime;

/* `n_kernels` is at least 1. */
Chart *times_chart(const KernelTime *kernels, size_t n_kernels, const char *gpu_name);
