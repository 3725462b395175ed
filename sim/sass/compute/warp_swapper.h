/* A cooperative grid has thousands of warps under way, and a Warp spreads over many pages. So the clusters
 * that one thread runs in turns share one set of Warps, and those that wait keep only what they use of it. */
#pragma once

#include "sass/run/issue.h"

typedef struct WarpSwapper WarpSwapper;

WarpSwapper *warp_swapper_new(void);
/* Gives each cluster its own Warps back, fit only to be freed. */
void warp_swapper_free(WarpSwapper *swapper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WarpSwapper, warp_swapper_free)

/* Call it before the cluster starts or runs. All clusters must be of one program. */
void swap_warps_in(WarpSwapper *swapper, Cluster *cluster);
