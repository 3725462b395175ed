/* A graph is a list of operations. A node can only be given dependencies that exist already, so the order in
 * which nodes are added is one in which they may run. A node's handle is its place in the list, from 1. */
#include "runtime.h"

void
graph_add(Graph *graph, Operation operation)
{
    LOCK_RUNTIME();

    if (graph->n_operations == graph->room) {
        graph->room = 2 * graph->room + 8;
        graph->operations = reallocarray(graph->operations, graph->room, sizeof operation);
        if (graph->operations == NULL)
            abort();
    }
    if (operation.data_bytes > 0)
        operation.data = memcpy(allocate_zeroed(operation.data_bytes), operation.data, operation.data_bytes);
    graph->operations[graph->n_operations++] = operation;
}

static void
operation_clear(Operation *operation)
{
    if (operation->data_bytes > 0)
        free(operation->data);
}

static void
graph_clear(Graph *graph)
{
    for (size_t i = 0; i < graph->n_operations; i++)
        operation_clear(&graph->operations[i]);
    free(graph->operations);
    *graph = (Graph){ 0 };
}

cudaError_t
cudaGraphCreate(cudaGraph_t *graph, UNUSED unsigned flags)
{
    *graph = allocate_zeroed(sizeof(Graph));
    return cudaSuccess;
}

cudaError_t
cudaGraphClone(cudaGraph_t *clone, cudaGraph_t original)
{
    const Graph *graph = (const Graph *) original;

    if (graph == NULL)
        return remember(cudaErrorInvalidValue);
    *clone = allocate_zeroed(sizeof *graph);
    for (size_t i = 0; i < graph->n_operations; i++)
        graph_add((Graph *) *clone, graph->operations[i]);
    return cudaSuccess;
}

cudaError_t
cudaGraphInstantiateWithFlags(cudaGraphExec_t *instance, cudaGraph_t graph, UNUSED unsigned long long flags)
{
    return cudaGraphClone((cudaGraph_t *) instance, graph);
}

cudaError_t
cudaGraphInstantiate(cudaGraphExec_t *instance, cudaGraph_t graph, unsigned long long flags)
{
    return cudaGraphInstantiateWithFlags(instance, graph, flags);
}

cudaError_t
cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream)
{
    const Graph *graph = (const Graph *) instance;
    cudaError_t status = graph != NULL ? cudaSuccess : cudaErrorInvalidValue;

    for (size_t i = 0; status == cudaSuccess && i < graph->n_operations; i++)
        status = submit(stream, &graph->operations[i]);
    return remember(status);
}

cudaError_t
cudaGraphDestroy(cudaGraph_t handle)
{
    Graph *graph = (Graph *) handle;

    if (graph == NULL)
        return remember(cudaErrorInvalidValue);
    graph_clear(graph);
    free(graph);
    return cudaSuccess;
}

cudaError_t
cudaGraphExecDestroy(cudaGraphExec_t instance)
{
    return cudaGraphDestroy((cudaGraph_t) instance);
}

static cudaError_t
launch_node(const struct cudaKernelNodeParams *how, cudaStream_t stream)
{
    return cudaLaunchKernel(how->func, how->gridDim, how->blockDim, how->kernelParams, how->sharedMemBytes,
                            stream);
}

static cudaError_t
fill_node(const struct cudaMemsetParams *how, cudaStream_t stream)
{
    size_t row_bytes = how->width * how->elementSize;
    HostRows rows = { (uintptr_t) how->dst, how->height > 1 ? how->pitch : row_bytes };

    return submit_copy((HostCopy){ rows, { 0 }, row_bytes, how->height, 1, how->value, how->elementSize },
                       stream);
}

/* Copying a graph's nodes to its own end would never finish. */
static cudaError_t
child_node(cudaGraph_t child, cudaStream_t stream)
{
    return (Graph *) child != stream->graph ? cudaGraphLaunch((cudaGraphExec_t) child, stream)
                                            : remember(cudaErrorInvalidValue);
}

/* `call` submits the node's work to `stream`. */
#define ADDS_NODE(name, call, ...)                                                                           \
    cudaError_t name(cudaGraphNode_t *node, cudaGraph_t graph, UNUSED const cudaGraphNode_t *dependencies,   \
                     UNUSED size_t n_dependencies, __VA_ARGS__)                                              \
    {                                                                                                        \
        UNUSED cudaStream_t stream = &(struct CUstream_st){ .graph = (Graph *) graph };                      \
        cudaError_t status = graph != NULL ? (call) : remember(cudaErrorInvalidValue);                       \
                                                                                                             \
        *node = graph != NULL && status == cudaSuccess ? (cudaGraphNode_t) ((Graph *) graph)->n_operations   \
                                                       : NULL;                                               \
        return status;                                                                                       \
    }

ADDS_NODE(cudaGraphAddKernelNode, launch_node(how, stream), const struct cudaKernelNodeParams *how)
ADDS_NODE(cudaGraphAddMemsetNode, fill_node(how, stream), const struct cudaMemsetParams *how)
ADDS_NODE(cudaGraphAddMemcpyNode, cudaMemcpy3DAsync(how, stream), const struct cudaMemcpy3DParms *how)
ADDS_NODE(cudaGraphAddMemcpyNode1D, cudaMemcpyAsync(to, from, size_bytes, kind, stream), void *to,
          const void *from, size_t size_bytes, enum cudaMemcpyKind kind)
ADDS_NODE(cudaGraphAddHostNode, cudaLaunchHostFunc(stream, how->fn, how->userData),
          const struct cudaHostNodeParams *how)
ADDS_NODE(cudaGraphAddChildGraphNode, child_node(child, stream), cudaGraph_t child)

static void
do_nothing(UNUSED void *data)
{
}

cudaError_t
cudaGraphAddEmptyNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *dependencies,
                      size_t n_dependencies)
{
    return cudaGraphAddHostNode(node, graph, dependencies, n_dependencies,
                                &(struct cudaHostNodeParams){ do_nothing });
}

cudaError_t
cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *n_nodes)
{
    if (graph == NULL)
        return remember(cudaErrorInvalidValue);

    size_t n_operations = ((const Graph *) graph)->n_operations;

    for (size_t i = 0; nodes != NULL && i < *n_nodes; i++)
        nodes[i] = i < n_operations ? (cudaGraphNode_t) (i + 1) : NULL;
    *n_nodes = nodes != NULL && *n_nodes < n_operations ? *n_nodes : n_operations;
    return cudaSuccess;
}

cudaError_t
cudaGraphExecKernelNodeSetParams(cudaGraphExec_t instance, cudaGraphNode_t node,
                                 const struct cudaKernelNodeParams *how)
{
    Graph *graph = (Graph *) instance;
    size_t index = (size_t) node - 1;

    if (graph == NULL || index >= graph->n_operations)
        return remember(cudaErrorInvalidValue);

    cudaError_t status = launch_node(how, &(struct CUstream_st){ .graph = graph });

    if (status != cudaSuccess)
        return status;
    operation_clear(&graph->operations[index]);
    graph->operations[index] = graph->operations[--graph->n_operations];
    return cudaSuccess;
}

cudaError_t
cudaGraphExecUpdate(cudaGraphExec_t instance, cudaGraph_t graph, cudaGraphExecUpdateResultInfo *result)
{
    if (instance == NULL || graph == NULL)
        return remember(cudaErrorInvalidValue);

    bool is_alike = ((Graph *) instance)->n_operations == ((Graph *) graph)->n_operations;

    *result = (cudaGraphExecUpdateResultInfo){ is_alike ? cudaGraphExecUpdateSuccess
                                                        : cudaGraphExecUpdateErrorTopologyChanged };
    if (!is_alike)
        return remember(cudaErrorGraphExecUpdateFailure);
    graph_clear((Graph *) instance);
    return cudaGraphLaunch((cudaGraphExec_t) graph, &(struct CUstream_st){ .graph = (Graph *) instance });
}
