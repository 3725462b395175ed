/* Runs the requests of one instruction on the GPU, and times or counts them. */
#pragma once

#include "counters.h"
#include "driver.h"
#include "kernels.h"
#include "trace/records.h"

enum {
    LAUNCHES_PER_COUNT = 128,
};

/* The requests of one recipe, with its kernel, ready on the GPU. */
typedef struct {
    const Driver *driver;
    unsigned n_requests;
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr requests, global, cycles;
} Replay;

/* What to count: wavefronts, then conflicts if they can be had. */
typedef struct {
    const char *metrics[3]; /* for counters_open() */
    unsigned rounds;
} Counting;

extern const Counting access_counting, copy_counting;

/* Lays a request out for the kernel. Returns why it cannot be replayed on this GPU, or NULL. */
const char *replay_place(const Driver *driver, const Op *op, const Lanes *lanes, DeviceRequest *placed);

Replay *replay_new(const Driver *driver, const char *ptx, const GArray *requests, GError **error);
void replay_free(Replay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replay, replay_free)

/* Each fills in its own figures of `results`, which has an entry for every request. */
gboolean replay_time(const Replay *replay, Measurement *results, GError **error);
gboolean replay_count(const Replay *replay, const Counting *counting, Counters *counters,
                      Measurement *results, GError **error);
