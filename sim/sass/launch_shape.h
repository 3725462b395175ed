/* The shape of a launch of compiled code, whether it was typed or a program asked for it. */
#pragma once

#include "sass/run/setup.h"

typedef struct {
    Dim3 grid, block;
    Dim3 cluster; /* zero for the kernel's own, if it has one */
    uint32_t dynamic_shared_bytes;
} LaunchShape;

/* Refuses what the kernel or every GPU would refuse. */
gboolean launch_shape_check(const Listing *listing, const LaunchShape *shape, GError **error);
/* The shape must have passed that check. */
LaunchSetup *launch_shape_setup(const Listing *listing, const LaunchShape *shape);

/* In blocks. */
Dim3 grid_of_clusters(Dim3 clusters, Dim3 cluster);
/* The blocks that <<<grid>>> launches. For a kernel with __block_size__, it counts clusters. */
Dim3 launch_grid_in_blocks(const Function *kernel, Dim3 grid);
