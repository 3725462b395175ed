/* Counts the trips of a loop without running them, where they provably repeat. */
#pragma once

#include "sass/run/issue.h"

LoopFolder *loop_folder_new(Cluster *cluster);
void loop_folder_free(LoopFolder *folder);

/* As the cluster starts, while it still has the steps of its last run. */
void loop_folder_reset(LoopFolder *folder);

/* Takes each group that is about to run. True if the warp's turn should go on, to keep a period in one piece.
 */
bool loop_folder_visit(LoopFolder *folder, const Warp *warp, LaneGroup group);
