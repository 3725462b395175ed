/* Named GPUs: an architecture, a number of SMs, a clock and memory. */
#pragma once

#include "model/arch.h"

typedef struct {
    const char *name; /* "h100" */
    const char *arch_name;
    unsigned n_sms;
    unsigned boost_clock_mhz;
    unsigned memory_gib, memory_bus_bits, memory_gb_per_s;
    unsigned l2_kib;
    const uint8_t *cluster_sms; /* of each GPC, those that large clusters use; ends in 0; NULL if not known */
} Gpu;

/* How many clusters the GPU holds at once. False if that is not known. */
bool gpu_count_clusters(const Gpu *gpu, unsigned blocks_per_sm, unsigned cluster_blocks,
                        unsigned *n_clusters);

/* NULL past the last. */
const Gpu *gpu_at(size_t index);
const Gpu *gpu_find(const char *name, GError **error);
/* The one of this architecture whose name is in the device's, else any of it; NULL if there is none. */
const Gpu *gpu_like_device(const char *device_name, const Arch *arch);
/* The first in the table that has this architecture. */
const Gpu *gpu_of_arch(const Arch *arch, GError **error);
