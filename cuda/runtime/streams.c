/* Streams, events and capture. Since work runs at once, a stream matters only while it captures. */
#include "runtime.h"

#include <time.h>

struct CUevent_st {
    bool was_recorded;
    double time_ms;
    uint64_t capture_id;
};

typedef struct Capture {
    uint64_t id;
    Graph *graph;
    struct Capture *next;
} Capture;

static Capture *captures;
static uint64_t n_captures;
static _Thread_local struct CUstream_st default_stream;

static cudaStream_t
resolve(cudaStream_t stream)
{
    return stream == NULL || stream == cudaStreamLegacy || stream == cudaStreamPerThread ? &default_stream
                                                                                         : stream;
}

/* The link to the capture, which is NULL if it has ended. */
static Capture **
find_capture(uint64_t id)
{
    Capture **link = &captures;

    while (*link != NULL && (*link)->id != id)
        link = &(*link)->next;
    return link;
}

static Graph *
graph_being_captured(cudaStream_t stream)
{
    LOCK_RUNTIME();
    const Capture *capture = *find_capture(resolve(stream)->capture_id);

    return capture != NULL ? capture->graph : resolve(stream)->graph;
}

bool
stream_is_capturing(cudaStream_t stream)
{
    return graph_being_captured(stream) != NULL;
}

cudaError_t
submit(cudaStream_t stream, const Operation *operation)
{
    Graph *graph = graph_being_captured(stream);

    if (graph == NULL)
        return operation->run(operation);
    graph_add(graph, *operation);
    return cudaSuccess;
}

cudaError_t
cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority)
{
    *stream = allocate_zeroed(sizeof **stream);
    **stream = (struct CUstream_st){ .flags = flags, .priority = priority };
    return cudaSuccess;
}

cudaError_t
cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    return cudaStreamCreateWithPriority(stream, flags, 0);
}

cudaError_t
cudaStreamCreate(cudaStream_t *stream)
{
    return cudaStreamCreateWithPriority(stream, 0, 0);
}

cudaError_t
cudaStreamGetFlags(cudaStream_t stream, unsigned *flags)
{
    *flags = resolve(stream)->flags;
    return cudaSuccess;
}

cudaError_t
cudaStreamGetPriority(cudaStream_t stream, int *priority)
{
    *priority = resolve(stream)->priority;
    return cudaSuccess;
}

cudaError_t
cudaStreamDestroy(cudaStream_t stream)
{
    if (resolve(stream) != stream)
        return remember(cudaErrorInvalidResourceHandle);
    free(stream);
    return cudaSuccess;
}

cudaError_t
cudaStreamSynchronize(cudaStream_t stream)
{
    return remember(stream_is_capturing(stream) ? cudaErrorStreamCaptureUnsupported : cudaSuccess);
}

cudaError_t
cudaStreamQuery(cudaStream_t stream)
{
    return cudaStreamSynchronize(stream);
}

/* This is how a stream joins another's capture. */
cudaError_t
cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, UNUSED unsigned flags)
{
    LOCK_RUNTIME();

    if (event == NULL)
        return remember(cudaErrorInvalidResourceHandle);
    if (*find_capture(event->capture_id) != NULL)
        resolve(stream)->capture_id = event->capture_id;
    return cudaSuccess;
}

static cudaError_t
run_host_function(const Operation *operation)
{
    operation->host_function(operation->data);
    return cudaSuccess;
}

cudaError_t
cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data)
{
    return submit(stream, &(Operation){ .run = run_host_function, .host_function = function, .data = data });
}

cudaError_t
cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data, UNUSED unsigned flags)
{
    cudaError_t status = cudaStreamSynchronize(stream);

    if (status == cudaSuccess)
        callback(stream, cudaSuccess, data);
    return status;
}

cudaError_t
cudaEventCreateWithFlags(cudaEvent_t *event, UNUSED unsigned flags)
{
    *event = allocate_zeroed(sizeof **event);
    return cudaSuccess;
}

cudaError_t
cudaEventCreate(cudaEvent_t *event)
{
    return cudaEventCreateWithFlags(event, 0);
}

cudaError_t
cudaEventDestroy(cudaEvent_t event)
{
    free(event);
    return cudaSuccess;
}

cudaError_t
cudaEventSynchronize(cudaEvent_t event)
{
    return remember(event != NULL ? cudaSuccess : cudaErrorInvalidResourceHandle);
}

cudaError_t
cudaEventQuery(cudaEvent_t event)
{
    return cudaEventSynchronize(event);
}

/* The time is this machine's, and says nothing about a GPU's. */
cudaError_t
cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    if (event != NULL)
        *event = (struct CUevent_st){ .was_recorded = true,
                                      .time_ms = now.tv_sec * 1e3 + now.tv_nsec / 1e6,
                                      .capture_id = resolve(stream)->capture_id };
    return cudaEventSynchronize(event);
}

cudaError_t
cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, UNUSED unsigned flags)
{
    return cudaEventRecord(event, stream);
}

EXPORT_AS("cudaEventElapsedTime", cudaError_t, elapsed_time,
          (float *time_ms, cudaEvent_t start, cudaEvent_t end))
{
    if (start == NULL || end == NULL || !start->was_recorded || !end->was_recorded)
        return remember(cudaErrorInvalidResourceHandle);
    *time_ms = end->time_ms - start->time_ms;
    return cudaSuccess;
}

cudaError_t
cudaStreamBeginCapture(cudaStream_t stream, UNUSED enum cudaStreamCaptureMode mode)
{
    LOCK_RUNTIME();

    if (stream_is_capturing(stream))
        return remember(cudaErrorIllegalState);

    Capture *capture = allocate_zeroed(sizeof *capture);

    *capture = (Capture){ .id = ++n_captures, .graph = allocate_zeroed(sizeof(Graph)), .next = captures };
    captures = capture;
    resolve(stream)->capture_id = capture->id;
    return cudaSuccess;
}

cudaError_t
cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    LOCK_RUNTIME();
    Capture **link = find_capture(resolve(stream)->capture_id), *capture = *link;

    if (capture == NULL)
        return remember(cudaErrorIllegalState);
    *graph = (cudaGraph_t) capture->graph;
    *link = capture->next;
    free(capture);
    return cudaSuccess;
}

cudaError_t
cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status)
{
    *status = stream_is_capturing(stream) ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return cudaSuccess;
}
