/* Runs the blocks of one cluster together, a warp at a time. */
#pragma once

#include "sass/run/issue.h"

/* The caller sets `counts` and the fields for spilling. */
Cluster *cluster_new(const Program *program, const Arch *arch, uint64_t max_steps);
void cluster_free(Cluster *cluster);
/* Of one cluster, by its number in the grid. */
BlockSet box_of_cluster(const LaunchSetup *setup, uint64_t number);

/* Runs the first cluster of the box, leaving its counts pending, and shrinks the box to clusters that do the
 * same. */
gboolean cluster_run(Cluster *cluster, BlockSet *box, GError **error);

/* The parts of cluster_run(), for a caller that has several clusters take turns. The first takes `box`. A
 * round gives each warp one turn. */
void cluster_start(Cluster *cluster);
bool cluster_is_running(const Cluster *cluster);
void cluster_run_round(Cluster *cluster);
