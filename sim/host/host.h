/* A whole CUDA program, run with no GPU: its host code runs on this machine, and its kernels on the
 * interpreter. */
#pragma once

#include "base/process.h"
#include "sass/compiled.h"
#include "sass/sample/sample.h"

/* How many warp instructions a program may run for their results. */
#define DEFAULT_COMPUTE_BUDGET UINT64_C(2000000000)
/* With that budget, how many the quick path may run before it prices only samples of large grids. */
#define DEFAULT_PRICING_BUDGET UINT64_C(300000000)

typedef struct {
    bool is_given;
    uint64_t instructions;
} ComputeBudget;

typedef struct {
    CompiledOptions compiled; /* the executable or .cu file, how to build it, and how to run each grid */
    char **arguments;         /* the program's; may be NULL */
    ComputeBudget compute;
    ProcessOptions process;
    ProgressFunc progress;
    void *progress_data;
    /* Called for each launch with a new shape or new parameters, before it computes. May be NULL. */
    void (*before_launch)(const LaunchSetup *setup, void *data);
    void *launch_data;
} HostOptions;

typedef struct HostRun HostRun;

/* Runs the program to its end, and prices its launches. A program that fails or crashes is no error. */
HostRun *host_run(const HostOptions *options, GError **error);
void host_run_free(HostRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostRun, host_run_free)

/* Plays the launches, as often as needed. */
gboolean host_run_read(const HostRun *run, Stream *stream, GError **error);
/* Later readings give the shared arrays their types and shapes. A .cu source is compiled again for that. */
void host_run_want_array_types(HostRun *run);
/* A new LaunchSetup for each launch with a new shape or new parameters. The run must outlive them. */
GPtrArray *host_run_setups(const HostRun *run);
typedef struct {
    const LaunchSample *sample;
    uint64_t n_launches;
} CountedSample;

/* A CountedSample for each of the kernel's first few sets of arguments, if the run was given a GPU. */
GArray *host_run_samples(const HostRun *run, const Launch *kernel);
/* The program's, or 128 + the signal that ended it. */
int host_run_exit_status(const HostRun *run);
bool host_run_was_killed(const HostRun *run);
/* False if the results of any launch or library call were skipped. */
bool host_run_is_computed(const HostRun *run);
