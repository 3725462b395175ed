/* Lets a caller follow each warp of a cluster in the order in which it runs. */
#pragma once

#include "model/tile.h"
#include "sass/run/issue.h"

/* What warps wait for. An mbarrier goes by its address, and the barriers by numbers beyond any address. */
enum {
    FIRST_BARRIER_KEY = SHARED_LIMIT_BYTES,
    CLUSTER_BARRIER_KEY = FIRST_BARRIER_KEY + N_BLOCK_BARRIERS + MAX_WARPGROUPS,
};

/* Put it first in a struct of your own. */
struct Observer {
    void (*start_run)(const Warp *warp, LaneGroup group); /* up to the group's next control instruction */
    void (*tile)(const Issue *issue, const TileOperands *tiles);
    void (*skip)(const Issue *issue); /* some lanes cannot decide a branch, and pass over both ways */
    /* A barrier, like an mbarrier, has phases. Each takes signals until it completes. */
    void (*signal)(const Warp *from, const Block *to, uint32_t key);
    void (*complete)(const Block *block, uint32_t key);
    void (*wait)(const Issue *issue, uint32_t key);
};

#define OBSERVE(cluster, event, ...)                                                                         \
    do {                                                                                                     \
        if ((cluster)->observer)                                                                             \
            (cluster)->observer->event(__VA_ARGS__);                                                         \
    } while (0)
