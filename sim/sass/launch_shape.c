#include "sass/launch_shape.h"

#include "base/error.h"
#include "model/tile.h"
#include "sass/arguments/arguments.h"
#include "sass/binary/names.h"

static gboolean
check_shape(const Listing *listing, Dim3 grid, Dim3 block, uint32_t dynamic_shared_bytes, GError **error)
{
    const Function *function = listing->function;
    g_autofree char *name = name_abridged(function->name, MAX_SHOWN_NAME_BYTES);
    Dim3 required = function->required_block;
    uint64_t most_threads =
        function->max_threads ? MIN(function->max_threads, MAX_BLOCK_THREADS) : MAX_BLOCK_THREADS;

    if (block.x == 0) {
        g_autofree char *lines = parameter_lines(listing);

        return fail_input(error, "give the launch's --block, and its --grid%s, for %s%s",
                          *lines ? " and --args" : "", name, lines);
    }
    if (block.x > most_threads || block.y > most_threads || block.z > MAX_BLOCK_Z ||
        dim3_volume(block) > most_threads)
        return fail_input(
            error, "--block %u,%u,%u is too large: %s allows %" G_GUINT64_FORMAT " threads, and 64 along z",
            block.x, block.y, block.z, name, most_threads);
    if (required.x && memcmp(&block, &required, sizeof block) != 0)
        return fail_input(error, "%s is built for --block %u,%u,%u", name, required.x, required.y,
                          required.z);
    if (grid.x > INT32_MAX || grid.y > MAX_GRID_YZ || grid.z > MAX_GRID_YZ)
        return fail_input(error, "--grid is too large: x must be below 2^31, and y and z below 65536");
    if (dynamic_shared_bytes > SHARED_LIMIT_BYTES - function->shared_end_bytes)
        return fail_input(error, "--smem %u is more than any GPU has", dynamic_shared_bytes);
    return TRUE;
}

static gboolean
check_cluster(const Listing *listing, Dim3 grid, Dim3 cluster, GError **error)
{
    Dim3 required = listing->function->cluster;

    if (dim3_volume(cluster) == 0)
        return TRUE;
    if (cubin_sm(listing->cubin) < FIRST_SM_WITH_CLUSTERS)
        return fail_input(error, "--cluster needs code for sm_%d or later, and this is for sm_%u",
                          FIRST_SM_WITH_CLUSTERS, cubin_sm(listing->cubin));
    if (required.x && memcmp(&cluster, &required, sizeof cluster) != 0)
        return fail_input(error, "the kernel is built for --cluster %u,%u,%u", required.x, required.y,
                          required.z);
    if (MAX(cluster.x, MAX(cluster.y, cluster.z)) > MAX_CLUSTER_BLOCKS ||
        dim3_volume(cluster) > MAX_CLUSTER_BLOCKS)
        return fail_input(error, "a cluster has at most %d blocks", MAX_CLUSTER_BLOCKS);
    if (grid.x % cluster.x || grid.y % cluster.y || grid.z % cluster.z)
        return fail_input(error, "--grid must be a multiple of the cluster, %u,%u,%u", cluster.x, cluster.y,
                          cluster.z);
    return TRUE;
}

static Dim3
cluster_of(const Listing *listing, const LaunchShape *shape)
{
    return shape->cluster.x && shape->cluster.y && shape->cluster.z ? shape->cluster
                                                                    : listing->function->cluster;
}

gboolean
launch_shape_check(const Listing *listing, const LaunchShape *shape, GError **error)
{
    return check_shape(listing, shape->grid, shape->block, shape->dynamic_shared_bytes, error) &&
           check_cluster(listing, shape->grid, cluster_of(listing, shape), error);
}

LaunchSetup *
launch_shape_setup(const Listing *listing, const LaunchShape *shape)
{
    LaunchSetup *setup = setup_new(listing, shape->grid, shape->block, shape->dynamic_shared_bytes);

    setup_set_cluster(setup, cluster_of(listing, shape));
    return setup;
}

/* A product past 32 bits stays too large for launch_shape_check(). */
static uint32_t
saturating_product(uint32_t a, uint32_t b)
{
    return MIN((uint64_t) a * b, UINT32_MAX);
}

Dim3
grid_of_clusters(Dim3 clusters, Dim3 cluster)
{
    return (Dim3){ saturating_product(clusters.x, cluster.x), saturating_product(clusters.y, cluster.y),
                   saturating_product(clusters.z, cluster.z) };
}

Dim3
launch_grid_in_blocks(const Function *kernel, Dim3 grid)
{
    return kernel->grid_counts_clusters && dim3_volume(kernel->cluster) > 0
               ? grid_of_clusters(grid, kernel->cluster)
               : grid;
}
