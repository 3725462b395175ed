/* Runs the requests of one instruction on the GPU, and times or counts them. */
#pragma once

#include "counters.h"
#include "driver.h"
#include "kernels.h"
#include "trace/records.h"

enum {
    LAUNCHES_PER_COUNT = 128,
};

/* Requests with their kernel, ready on the GPU. */
typedef struct {
    const Driver *driver;
    unsigned n_requests;
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr requests, global, cycles;
} Replay;

/* For counters_open(). */
extern const char *const replay_metrics[];

/* Lays a request out for the kernel. Returns why it cannot be replayed on this GPU, or NULL. */
const char *replay_place(const Driver *driver, const Op *op, const Lanes *lanes, DeviceRequest *placed);

Replay *replay_new(const Driver *driver, const char *ptx, const GArray *requests, GError **error);
void replay_free(Replay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replay, replay_free)

gboolean replay_launch(const Replay *replay, unsigned first, unsigned n_blocks, unsigned n_threads,
                       unsigned rounds, GError **error);

/* Each fills in its own figures of `results`, which has an entry for every request. */
gboolean replay_time(const Replay *replay, unsigned blocks_at_once, Measurement *results, GError **error);
gboolean replay_count(const Replay *replay, Counters *counters, Measurement *results, GError **error);
