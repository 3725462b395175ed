/* Named GPUs: an architecture, a number of SMs and a clock. */
#pragma once

#include "model/arch.h"

typedef struct {
    const char *name; /* "h100" */
    const char *arch_name;
    unsigned n_sms;
    unsigned boost_clock_mhz;
} Gpu;

const Gpu *gpu_find(const char *name, GError **error);
