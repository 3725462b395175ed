/* A cooperative grid has thousands of warps under way, and a Warp spreads over many pages. So the clusters
 * that one thread runs in turns share one set of Warps, and those that wait keep only what they use of it. */
#pragma once

#include "sass/run/issue.h"

typedef struct WarpRoom WarpRoom;

WarpRoom *warp_room_new(void);
/* Gives each cluster its own Warps back, fit only to be freed. */
void warp_room_free(WarpRoom *room);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WarpRoom, warp_room_free)

/* Call it before the cluster starts or runs. All clusters must be of one program. */
void warp_room_enter(WarpRoom *room, Cluster *cluster);
