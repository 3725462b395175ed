/* What the parts of host/host.h share. */
#pragma once

#include "base/scratch.h"
#include "host/host.h"
#include "host/protocol.h"
#include "sass/run/counts.h"
#include "sass/run/setup.h"
#include "trace/format/writer.h"

#include <stdio.h>

/* A cubin, and the addresses of its variables. */
typedef struct {
    Cubin *cubin;
    uint64_t *addresses;  /* by symbol index; 0 for a symbol that has no place in device memory */
    GHashTable *listings; /* Function -> Listing */
} LoadedCubin;

typedef struct {
    const LoadedCubin *loaded;
    const Function *function;
    const Listing *listing; /* read at its first launch */
} LoadedKernel;

typedef struct Repeats Repeats;

struct HostRun {
    HostOptions options;
    const Gpu *gpu;
    const Arch *arch;
    Scratch *scratch;
    DeviceMemory *memory;
    GPtrArray *modules; /* see modules.c */
    GArray *kernels;    /* LoadedKernel, by id */

    FILE *traces;     /* a binary trace for each launch that was priced */
    GArray *launches; /* PricedLaunch, for every launch */
    Repeats *repeats;
    GPtrArray *distinct_launches; /* Command, in the order first seen */
    GArray *time_samples;         /* TimeSample */
    uint64_t n_sampled_events;
    GPtrArray *missing;    /* the calls that the runtime lacked */
    GPtrArray *skipped;    /* the libraries whose calls were skipped */
    GPtrArray *refused;    /* the kernels of launches that a GPU would refuse */
    GPtrArray *remarks;    /* a sentence for each reason why launches were not computed, or only sampled */
    uint64_t n_uncomputed; /* launches */
    uint64_t budget_left, pricing_budget_left;
    uint64_t grid_workspace; /* its address, once a launch has needed it */
    uint64_t heap;           /* likewise */
    GHashTable *arrays;      /* a kernel and its shape -> its Arrays */
    bool wants_array_types;
    Cubin *debug_cubin; /* the source built again with -G, for those */
    GPid pid;
    bool read_uncomputed; /* the program has seen results that were not computed */
    int exit_status;
};

/* What a question brings, and what its answer adds to the message. */
typedef struct {
    HostMessage message;
    const char *text; /* with a NUL after its message.text_bytes */
    GString *answer_text;
    HostStatus status;
} Exchange;

/* run.c */

HostRun *host_run_new(const HostOptions *options, GError **error);

bool program_has_ended(const HostRun *run);

/* build.c */

char *build_program(const HostRun *run, const char *runtime, GError **error);

/* answers.c */

/* Sets the exchange's status, message and text to the answer. An error ends the run. */
gboolean host_answer(HostRun *run, Exchange *exchange, GError **error);
HostRange range_of(const Allocation *allocation);
/* Adds to one of the run's lists of names, once. */
void add_name(GPtrArray *names, const char *name);

/* functions.c */

/* Appends "ADDRESS NAME" for each function of CUDA and its libraries that an ELF file defines. */
void list_cuda_functions(const char *path, GString *list);
/* The library that a function such as "cublasSgemm" belongs to, as -l takes it; else NULL. */
const char *library_of_function(const char *name);

/* modules.c */

void module_free(void *data);
/* Whether kernels can only read it. */
bool variable_is_read_only(const ElfImage *image, const ElfSymbol *symbol);
/* Of the __constant__ variables, as run_command() last found them. Reading one leaves no other mark. */
uint64_t digest_of_constants(const HostRun *run, const LoadedCubin *loaded);
gboolean read_listing(LoadedKernel *kernel, GError **error);
gboolean answer_load_module(HostRun *run, Exchange *exchange, GError **error);
gboolean answer_find_variable(HostRun *run, Exchange *exchange, GError **error);
gboolean answer_find_kernel(HostRun *run, Exchange *exchange, GError **error);

/* repeats.c */

typedef struct {
    uint64_t offset_bytes, size_bytes;
} TraceSpan;

typedef struct Command Command;

/* One run of a command. */
typedef struct {
    bool is_priced;     /* already, so only its results are wanted */
    GString *printed;   /* gets what a kernel prints */
    TraceSpan trace;    /* of a launch */
    bool is_idempotent; /* running it again at once would change nothing */
} Execution;

typedef gboolean (*CommandFunc)(HostRun *run, Command *command, Execution *execution, GError **error);

/* A launch, or a fill or a copy within the device, as often as the program repeats it. */
struct Command {
    HostMessage message;
    void *parameters;
    CommandFunc execute;
    GHashTable *outcomes;
    uint64_t work; /* in warp instructions; 0 until it has run */
    bool uses_host_memory;
    /* Of a launch: what the quick path found when it last ran. */
    TraceSpan quick_trace; /* empty if it gave way to counting */
    uint64_t constants_digest;
    bool rests_on_memory, needs_counting;
};

Repeats *repeats_new(void);
void repeats_free(Repeats *repeats);
/* `message_bytes` is the size of the message's member that is in use. */
Command *command_of(HostRun *run, const Exchange *exchange, size_t message_bytes, CommandFunc execute);
/* Executes it, or puts it off if its outcome is known. */
gboolean run_command(HostRun *run, Command *command, Execution *execution, GError **error);
/* Executes what was put off. Call it before anything else reads or changes device memory. */
gboolean catch_up(HostRun *run, GError **error);

/* copies.c */

gboolean answer_copy(HostRun *run, Exchange *exchange, GError **error);

/* launches.c */

typedef struct {
    const Command *command;
    TraceSpan trace;
} PricedLaunch;

LaunchSetup *setup_of_launch(const HostRun *run, const Command *launch);
unsigned blocks_per_sm(const HostRun *run, const Function *function, const HostLaunch *launch);
gboolean answer_count_clusters(HostRun *run, Exchange *exchange, GError **error);
gboolean answer_count_blocks(HostRun *run, Exchange *exchange, GError **error);
gboolean answer_launch(HostRun *run, Exchange *exchange, GError **error);

/* time_samples.c */

typedef struct {
    const Command *launch;
    LaunchSample *sample;
} TimeSample;

/* Call it for each launch with a new shape or new parameters, before it computes. */
void sample_for_time(HostRun *run, const Command *launch, const LaunchSetup *setup);

/* arrays.c */

gboolean add_launch_arrays(const HostRun *run, const Command *launch, Stream *stream, GError **error);

/* recording.c */

/* A trace at the end of the run's file. Unless it is kept, the next one takes its place. */
typedef struct {
    Stream *stream;
    TraceWriter *writer;
    FILE *file;
    uint64_t start_bytes;
    bool is_kept;
} Recording;

Recording *recording_begin(HostRun *run);
gboolean recording_keep(Recording *recording, TraceSpan *trace, GError **error);
void recording_free(Recording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recording, recording_free)

/* pricing.c */

/* Sets the command's work and what the quick path found. If the launch needs counting, `tried` gets what the
 * quick path saw of it. Without `tried`, there is always a trace. */
gboolean price_quickly(HostRun *run, Command *launch, const LaunchSetup *setup, RunCounts **tried,
                       GError **error);

/* results.c */

bool can_compute(const HostRun *run, uint64_t work);
/* Computes the launch if it can. With `tried`, it also counts the requests, and if it ends it sets the trace.
 * If it does not end, only what it has written is forgotten. */
gboolean compute_results(HostRun *run, Command *launch, LaunchSetup *setup, const RunCounts *tried,
                         Execution *execution, bool *is_computed, GError **error);

/* outputs.c: what a kernel or a library call that was not computed may have written becomes unknown. */

void forget_allocation(HostRun *run, Allocation *allocation);
void forget_kernel_outputs(HostRun *run, const LoadedKernel *kernel, const void *parameters);
/* False if the call was given no device memory. */
bool forget_call_outputs(HostRun *run, const uint64_t *arguments, size_t n_arguments);
