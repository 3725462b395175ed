/* Tracing a program that was not built for it, and running it again to measure the same launches. */
#pragma once

#include "base/process.h"
#include "capture/log_format.h"
#include "trace/stream.h"

/* Zero is the default of every field. The strings must outlive the capture. */
typedef struct {
    char **program;
    const char *kernel;                 /* a POSIX extended pattern, found in the mangled or demangled name */
    uint64_t first_launch, last_launch; /* from 1, among a process's launches of matching kernels */
    uint32_t sample_blocks;             /* trace about this many blocks of each launch */
    ProcessOptions process;
} CaptureOptions;

typedef struct {
    Launch launch; /* name, arch, shape, registers and shared size */
    const char *symbol;
    const char *cubin_path; /* lasts as long as the capture */
    uint32_t dynamic_shared_bytes;
    Dim3 cluster;       /* 1, 1, 1 without clusters */
    GBytes *parameters; /* as the kernel sees them; NULL where they are not known, as in a graph */
    bool finished;
    bool in_graph;
    bool uses_shared_pipe; /* else capture_read() leaves it out */
    /* From capture_measure(). A launch that did not recur with the same shape has neither. */
    bool is_timed, is_counted;
    uint64_t duration_ns;
    HardwareCounts counts;
} CapturedLaunch;

typedef struct {
    int exit_status;     /* the program's, or 128 + the signal that ended it */
    GPtrArray *launches; /* CapturedLaunch, in the order in which they began */
    GPtrArray *gaps;     /* text: what else ran and was not captured */
    /* From capture_measure(): the first GPU that the program used. */
    char *device_name;
    unsigned n_sms;
    unsigned clock_khz; /* its highest SM clock */
} Capture;

/* Fails with SIM_ERROR_MISSING, naming it, if the driver, a GPU or a tool that capture needs is missing. */
gboolean capture_check_machine(GError **error);
/* The path of libsanitizer-public.so. $BANKSIM_SANITIZER overrides the search. */
char *capture_find_sanitizer(GError **error);

/* Checks the machine, runs the program to its end and disassembles what it launched. A program that fails or
 * crashes is no error. */
Capture *capture_run(const CaptureOptions *options, GError **error);
void capture_free(Capture *capture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Capture, capture_free)

/* Gives the stream every launch and then the gaps, or one launch. Either may be called as often as needed. */
gboolean capture_read(Capture *capture, Stream *stream, GError **error);
gboolean capture_read_launch(Capture *capture, const CapturedLaunch *launch, Stream *stream, GError **error);

/* Whether the launch's code has, or can call, atomics that may land in global or in shared memory. */
bool captured_has_generic_atomics(const CapturedLaunch *launch);

typedef enum {
    MEASURE_DURATIONS, /* from CUPTI's activity records */
    MEASURE_COUNTERS,  /* not for the nodes of a graph, nor for two processes at once */
} Measure;

/* Runs the program once more, unpatched and with its standard output discarded. */
gboolean capture_measure(Capture *capture, Measure what, GError **error);
