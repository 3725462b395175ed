/* Measured kernel times beside their predictions and floors. */
#pragma once

#include "plots/chart.h"

/* A prediction or floor of 0 is one that is not known. */
typedef struct {
    const char *name;
    double measured_us;
    double predicted_us, floor_us; /* the largest floor */
} KernelTime;

/* `n_kernels` is at least 1. */
Chart *times_chart(const KernelTime *kernels, size_t n_kernels, const char *gpu_name);
