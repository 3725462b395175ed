/* The capture library. The CUDA driver loads it, through CUDA_INJECTION64_PATH, into each process that starts
 * CUDA. It patches modules as they load, and runs the chosen launches of a context one group at a time. */
#include "capture/log.h"
#include "capture/modules.h"
#include "capture/parameters.h"
#include "capture/recorder.h"
#include "capture/selection.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct Context {
    struct Context *next;
    CUcontext handle;
    Modules modules; /* under `lock` */
    pthread_mutex_t group_lock;
    Recorder *recorder; /* made for the first group */
    int log;
} Context;

/* Guards the contexts and their modules, and serialises patching as Compute Sanitizer requires. Loading the
 * patches can call back into us. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static Context *contexts;

/* The launch, or the graph, that this thread is in the middle of. */
static _Thread_local struct {
    bool is_graph;
    Sanitizer_GraphLaunchData graph;
    Context *context; /* whose group_lock we hold */
    bool is_recorded;
} this_group;

static Context **
find_link(CUcontext handle)
{
    Context **link = &contexts;

    while (*link != NULL && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

static void
add_module(const Sanitizer_ResourceModuleData *loaded)
{
    Context **link = find_link(loaded->context);

    if (*link == NULL && (*link = malloc(sizeof **link)) != NULL)
        **link = (Context){ .handle = loaded->context,
                            .group_lock = PTHREAD_MUTEX_INITIALIZER,
                            .log = log_open() };
    if (*link != NULL)
        modules_add(&(*link)->modules, loaded);
}

static void
remove_module(const Sanitizer_ResourceModuleData *unloading)
{
    Context *context = *find_link(unloading->context);

    if (context != NULL)
        modules_remove(&context->modules, unloading->module);
}

static void
remove_context(const Sanitizer_ResourceContextData *ending)
{
    Context **link = find_link(ending->context);
    Context *context = *link;

    if (context == NULL)
        return;
    *link = context->next;
    modules_clear(&context->modules);
    recorder_free(context->recorder);
    close(context->log);
    free(context);
}

static void
on_resource(Sanitizer_CallbackId id, const void *data)
{
    pthread_mutex_lock(&lock);
    if (id == SANITIZER_CBID_RESOURCE_MODULE_LOADED)
        add_module(data);
    else if (id == SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING)
        remove_module(data);
    else if (id == SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        remove_context(data);
    pthread_mutex_unlock(&lock);
}

/* Launches that are not recorded take the lock too, since callback data belongs to a kernel and not to one of
 * its launches. Measured: sanitizerSetLaunchCallbackData() mixes up the nodes of a graph. */
static bool
join_group(Context *context)
{
    if (this_group.is_graph && this_group.graph.context != context->handle)
        return false;
    if (this_group.context == NULL) {
        pthread_mutex_lock(&context->group_lock);
        this_group.context = context;
    }
    return true;
}

static bool
start_recording(Context *context, Sanitizer_StreamHandle stream)
{
    if (this_group.is_recorded)
        return true;
    /* An earlier, unrecorded launch of the graph must not see the callback data change. */
    if (this_group.is_graph)
        sanitizer.StreamSynchronize(stream);
    if (context->recorder == NULL)
        context->recorder = recorder_new(context->handle, stream, context->log);
    return this_group.is_recorded =
               context->recorder != NULL && recorder_begin_group(context->recorder, this_group.is_graph);
}

static void
end_group(Sanitizer_StreamHandle stream)
{
    Context *context = this_group.context;

    if (context == NULL)
        return;
    if (this_group.is_recorded)
        recorder_finish_group(context->recorder, stream);
    this_group.context = NULL;
    this_group.is_recorded = false;
    pthread_mutex_unlock(&context->group_lock);
}

static void
log_launch(Context *context, Kernel *kernel, const Sanitizer_LaunchData *launch, uint64_t ordinal)
{
    unsigned char parameters[MAX_PARAMETER_BYTES];
    size_t parameter_bytes = 0;

    pthread_mutex_lock(&lock);
    modules_log_kernel(&context->modules, kernel, launch, context->log);
    pthread_mutex_unlock(&lock);

    LaunchChunk chunk = {
        .started_ns = monotonic_ns(),
        .ordinal = ordinal,
        .in_graph = this_group.is_graph,
        .grid_id = launch->gridId,
        .cluster = { launch->clusterDim_x, launch->clusterDim_y, launch->clusterDim_z },
        .kernel = kernel->index,
        .grid = { launch->gridDim_x, launch->gridDim_y, launch->gridDim_z },
        .block = { launch->blockDim_x, launch->blockDim_y, launch->blockDim_z },
        .has_parameters = parameters_copy(kernel->image, launch->functionName, parameters, &parameter_bytes),
    };
    log_write(context->log, CHUNK_LAUNCH, &chunk, sizeof chunk, parameters,
              chunk.has_parameters ? parameter_bytes : 0);
}

/* Returns the callback data for a launch: NULL unless it is recorded. */
static const void *
take_launch(Context *context, Kernel *kernel, const Sanitizer_LaunchData *launch,
            Sanitizer_StreamHandle group_stream)
{
    bool is_upload = this_group.is_graph && this_group.graph.isGraphUpload;
    uint64_t ordinal = is_upload ? 0 : selection_next_ordinal(launch->functionName, this_group.is_graph);
    bool is_wanted = !is_upload && selection_take_launch();

    if (!join_group(context)) {
        if (is_wanted)
            log_problem(CHUNK_GAP, "the kernels that a graph ran in another context");
        return NULL;
    }
    if (is_wanted && start_recording(context, group_stream))
        log_launch(context, kernel, launch, ordinal);
    return this_group.is_recorded ? recorder_callback_data(context->recorder) : NULL;
}

static void
begin_launch(const Sanitizer_LaunchData *launch, Sanitizer_StreamHandle group_stream)
{
    pthread_mutex_lock(&lock);
    Context *context = *find_link(launch->context);
    Kernel *kernel = context != NULL ? modules_find_kernel(&context->modules, launch) : NULL;
    pthread_mutex_unlock(&lock);

    if (kernel == NULL) {
        if (launch->functionName != NULL && selection_takes_kernel(launch->functionName))
            log_problem(CHUNK_GAP, "%s, whose code the driver did not show", launch->functionName);
        return;
    }

    /* Measured: a patched node of a graph whose data was never set, even to NULL, faults. */
    const void *data = kernel->is_taken ? take_launch(context, kernel, launch, group_stream) : NULL;
    if (kernel->is_patched)
        sanitizer_did("pass data to a launch", sanitizer.SetCallbackData(launch->function, data));
}

static void
on_launch(Sanitizer_CallbackId id, const Sanitizer_LaunchData *launch)
{
    if (this_group.is_graph)
        return;
    if (id == SANITIZER_CBID_LAUNCH_BEGIN)
        begin_launch(launch, launch->hStream);
    else if (id == SANITIZER_CBID_LAUNCH_END)
        end_group(launch->hStream);
}

static void
on_graph(Sanitizer_CallbackId id, const void *data)
{
    const Sanitizer_GraphNodeLaunchData *node = data;

    if (id == SANITIZER_CBID_GRAPHS_LAUNCH_BEGIN) {
        this_group.graph = *(const Sanitizer_GraphLaunchData *) data;
        this_group.is_graph = true;
    } else if (id == SANITIZER_CBID_GRAPHS_NODE_LAUNCH_BEGIN) {
        if (this_group.is_graph && node->nodeType == CU_GRAPH_NODE_TYPE_KERNEL)
            begin_launch(&node->launchData, this_group.graph.hStream);
    } else if (id == SANITIZER_CBID_GRAPHS_LAUNCH_END) {
        end_group(this_group.graph.hStream);
        this_group.is_graph = false;
    } else if (id == SANITIZER_CBID_GRAPHS_GRAPHEXEC_CREATED &&
               ((const Sanitizer_GraphExecData *) data)->isDeviceLaunch) {
        log_problem(CHUNK_GAP, "graphs that are launched from the GPU");
    }
}

static void
on_event(void *unused, Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id, const void *data)
{
    (void) unused;
    if (domain == SANITIZER_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    else if (domain == SANITIZER_CB_DOMAIN_LAUNCH)
        on_launch(id, data);
    else if (domain == SANITIZER_CB_DOMAIN_GRAPHS)
        on_graph(id, data);
    else if (domain == SANITIZER_CB_DOMAIN_DRIVER_API)
        parameters_follow_call(id, data);
}

static void
subscribe(void)
{
    static const Sanitizer_CallbackDomain domains[] = {
        SANITIZER_CB_DOMAIN_RESOURCE,
        SANITIZER_CB_DOMAIN_LAUNCH,
        SANITIZER_CB_DOMAIN_GRAPHS,
    };
    Sanitizer_SubscriberHandle subscriber;

    if (getenv(CAPTURE_ENV_FOLDER) == NULL || !sanitizer_load(getenv(CAPTURE_ENV_SANITIZER)))
        return;
    selection_init();
    if (!sanitizer_did("attach to the program", sanitizer.Subscribe(&subscriber, on_event, NULL)))
        return;
    for (size_t i = 0; i < sizeof domains / sizeof *domains; i++)
        sanitizer_did("follow the program", sanitizer.EnableDomain(1, subscriber, domains[i]));
    parameters_enable(subscriber);
}

int
InitializeInjection(void)
{
    static bool started;

    if (!started) {
        started = true;
        subscribe();
    }
    return 1;
}
