/* A program that uses the CUDA runtime and driver in every way that --run covers: `program PART...`.
 * What the part "api" prints on an H100 is in h100-api.txt. */
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <thread>
#include <unistd.h>

__constant__ int constant_stride;
__device__ int device_stride = 4;
__managed__ int managed_stride;
__device__ int sink;

/* One store without conflicts, and one load that takes as many wavefronts as a stride of 1 to 32 words is. */
__device__ __forceinline__ int
load_with_stride(int stride)
{
    __shared__ int words[1024];

    words[threadIdx.x] = threadIdx.x;
    __syncthreads();
    return words[threadIdx.x * stride % 1024];
}

struct Strides {
    char tag;
    double scale;
    int stride;
};

/* clang-format off */
__global__ void by_value(int *out, int stride) { out[threadIdx.x] = load_with_stride(stride); }
__global__ void by_struct(int *out, Strides how) { out[threadIdx.x] = load_with_stride(how.stride); }
__global__ void by_pointer(int *out, const int *stride) { out[threadIdx.x] = load_with_stride(*stride); }
__global__ void by_constant(int *out) { out[threadIdx.x] = load_with_stride(constant_stride); }
__global__ void by_variable(int *out) { out[threadIdx.x] = load_with_stride(device_stride); }
__global__ void by_managed(int *out) { out[threadIdx.x] = load_with_stride(managed_stride); }
__global__ void by_flag(int *out, volatile int *flag) { if (blockIdx.x == 0) *flag = 8; else out[threadIdx.x] = load_with_stride(*flag); }
__global__ void by_block(int *out, const int *strides, int n) { while (n--) out[threadIdx.x] += load_with_stride(strides[blockIdx.x]); }
__global__ void exponentiate(int *stride) { *stride = __powf(2, *stride) + 0.5f; }
__global__ void double_it(int *stride) { *stride *= 2; }
__global__ void __launch_bounds__(128) bounded(int *out) { out[threadIdx.x] = 1; }
/* clang-format on */

__global__ void
in_dynamic_memory(int *out)
{
    extern __shared__ int words[];

    words[threadIdx.x * 32] = 1;
    __syncthreads();
    out[threadIdx.x] = words[threadIdx.x / 2 * 32];
}

#define CHECK(call) check((int) (call), #call)
#define SHOW(value) printf("%s = %lld\n", #value, (long long) (value))

static int *out;

static void
check(int status, const char *call)
{
    if (status == 0)
        return;
    fprintf(stderr, "%s failed with %d\n", call, status);
    exit(9);
}

static int *
on_device(int value)
{
    int *copy;

    CHECK(cudaMalloc(&copy, sizeof value));
    CHECK(cudaMemcpy(copy, &value, sizeof value, cudaMemcpyHostToDevice));
    return copy;
}

/* Loads of 2, 2, 4, 8 and 16 wavefronts. */
static void
launches()
{
    int stride = 4;
    void *arguments[] = { &out, &stride };
    cudaLaunchConfig_t config = { 1, 32 };

    by_value<<<1, 32>>>(out, 2);
    std::thread([] { by_struct<<<1, 32>>>(out, { 'x', 1.5, 2 }); }).join();
    CHECK(cudaLaunchKernel((void *) by_value, 1, 32, arguments, 0, 0));
    CHECK(cudaLaunchKernelEx(&config, by_value, out, 8));
    stride = 16;
    CHECK(cudaLaunchCooperativeKernel((void *) by_value, 1, 32, arguments, 0, 0));
}

/* Loads of 4, 2, 4, 8, 16, 32, 2, 4 and 1 wavefronts, whose strides lie in each kind of memory. */
static void
memories()
{
    int two = 2, rows[2][2] = { { 1, 1 }, { 1, 4 } }, *pinned, *managed, *pitched, *stride = on_device(8);
    size_t pitch;

    by_variable<<<1, 32>>>(out);
    CHECK(cudaMemcpyToSymbol(constant_stride, &two, sizeof two));
    by_constant<<<1, 32>>>(out);
    CHECK(cudaMemcpyToSymbol(constant_stride, &rows[1][1], sizeof two));
    by_constant<<<1, 32>>>(out);
    by_pointer<<<1, 32>>>(out, stride);
    CHECK(cudaMallocHost(&pinned, sizeof *pinned));
    *pinned = 16;
    CHECK(cudaMemcpyAsync(stride, pinned, sizeof *pinned, cudaMemcpyDefault));
    by_pointer<<<1, 32>>>(out, stride);
    CHECK(cudaMallocManaged(&managed, sizeof *managed));
    for (int value : { 32, 2 }) {
        CHECK(cudaDeviceSynchronize());
        *managed = value;
        by_pointer<<<1, 32>>>(out, managed);
    }
    CHECK(cudaMallocPitch(&pitched, &pitch, sizeof *rows, 2));
    CHECK(cudaMemcpy2D(pitched, pitch, rows, sizeof *rows, sizeof *rows, 2, cudaMemcpyHostToDevice));
    by_pointer<<<1, 32>>>(out, pitched + pitch / sizeof(int) + 1);
    CHECK(cudaMemset(stride, 0, sizeof *stride));
    by_pointer<<<1, 32>>>(out, stride);
}

/* Two kernels of 2 and 8 wavefronts on two streams, three times. */
static void
graphs()
{
    cudaStream_t first, second;
    cudaEvent_t fork, join;
    cudaGraph_t graph;
    cudaGraphExec_t instance;

    CHECK(cudaStreamCreate(&first) || cudaStreamCreate(&second) || cudaEventCreate(&fork) ||
          cudaEventCreate(&join));
    CHECK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    by_value<<<1, 32, 0, first>>>(out, 2);
    CHECK(cudaEventRecord(fork, first) || cudaStreamWaitEvent(second, fork));
    by_value<<<1, 32, 0, second>>>(out, 8);
    CHECK(cudaEventRecord(join, second) || cudaStreamWaitEvent(first, join));
    CHECK(cudaStreamEndCapture(first, &graph) || cudaGraphInstantiate(&instance, graph) ||
          cudaGraphDestroy(graph));
    for (int i = 0; i < 3; i++)
        CHECK(cudaGraphLaunch(instance, first));
    CHECK(cudaStreamSynchronize(first) || cudaGraphExecDestroy(instance));
}

/* A load of 4 wavefronts, whose stride an earlier node copies in; then one of 2, and one of 4 again. */
static void
nodes()
{
    int four = 4, *stride = on_device(1), *two = on_device(2);
    void *arguments[] = { &out, &stride };
    cudaKernelNodeParams kernel = { (void *) by_pointer, 1, 32, 0, arguments };
    cudaGraphExecUpdateResultInfo result;
    cudaGraphNode_t copy, launch;
    cudaGraph_t graph;
    cudaGraphExec_t instance;

    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphAddMemcpyNode1D(&copy, graph, nullptr, 0, stride, &four, sizeof four, cudaMemcpyDefault));
    CHECK(cudaGraphAddKernelNode(&launch, graph, &copy, 1, &kernel));
    CHECK(cudaGraphInstantiate(&instance, graph) || cudaGraphLaunch(instance, 0));
    arguments[1] = &two;
    CHECK(cudaGraphExecKernelNodeSetParams(instance, launch, &kernel) || cudaGraphLaunch(instance, 0));
    CHECK(cudaGraphExecUpdate(instance, graph, &result) || cudaGraphLaunch(instance, 0));
}

/* A child graph with a load of 2 wavefronts. Then two mistakes, whose errors it prints. */
static void
child_graphs()
{
    int stride = 2;
    void *arguments[] = { &out, &stride };
    cudaKernelNodeParams kernel = { (void *) by_value, 1, 32, 0, arguments };
    cudaGraphExecUpdateResultInfo result;
    cudaGraphNode_t node;
    cudaGraph_t parent, child;
    cudaGraphExec_t instance;

    CHECK(cudaGraphCreate(&parent, 0) || cudaGraphCreate(&child, 0));
    CHECK(cudaGraphAddKernelNode(&node, child, nullptr, 0, &kernel));
    CHECK(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, child));
    CHECK(cudaGraphInstantiate(&instance, parent) || cudaGraphLaunch(instance, 0));
    puts(cudaGetErrorName(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, parent)));
    CHECK(cudaGraphAddEmptyNode(&node, parent, nullptr, 0));
    puts(cudaGetErrorName(cudaGraphExecUpdate(instance, parent, &result)));
}

/* The stride goes 1, 2, 4, 8 in each of 500 turns, and ends as 2. */
static void
cycles()
{
    int *stride = on_device(0), *one = on_device(1), last;

    for (int i = 0; i < 4 * 500 + 2; i++) {
        if (i % 4 == 0)
            CHECK(cudaMemcpy(stride, one, sizeof *one, cudaMemcpyDeviceToDevice) || cudaMemset(out, 0, 64));
        else
            double_it<<<1, 1>>>(stride);
        by_pointer<<<1, 32>>>(out, stride);
    }
    CHECK(cudaMemcpy(&last, stride, sizeof last, cudaMemcpyDeviceToHost) || last != 2);
}

/* Each block has a stride of its own, from 1 to 32. */
static void
many_strides(int n_blocks, int n_rounds)
{
    int *strides;

    CHECK(cudaMallocManaged(&strides, n_blocks * sizeof *strides));
    for (int i = 0; i < n_blocks; i++)
        strides[i] = 1 << i % 6;
    by_block<<<n_blocks, 32>>>(out, strides, n_rounds);
}

/* Four loads of 32 wavefronts. */
static void
driver()
{
    static const char ptx[] =
        ".version 7.0\n.target sm_75\n.address_size 64\n"
        ".entry column(.param .u32 pitch) {\n.shared .u32 words[1024];\n.reg .u32 r<3>;\n"
        "mov.u32 r0, %tid.x; ld.param.u32 r1, [pitch]; mov.u32 r2, words; mad.lo.u32 r2, r0, r1, r2;\n"
        "ld.volatile.shared.u32 r0, [r2]; ret; }\n";
    CUmodule module;
    CUfunction function;
    unsigned pitch = 128;
    size_t size = sizeof pitch;
    void *arguments[] = { &pitch };
    void *packed[] = { CU_LAUNCH_PARAM_BUFFER_POINTER, &pitch, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                       CU_LAUNCH_PARAM_END };

    CHECK(cuInit(0) || cuModuleLoadData(&module, ptx) || cuModuleGetFunction(&function, module, "column"));
    CHECK(cuLaunchKernel(function, 3, 1, 1, 32, 1, 1, 0, 0, arguments, nullptr));
    CHECK(cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, 0, nullptr, packed));
}

/* This stands in for the library, which a test machine may lack. banksim finds such functions by their names.
 */
extern "C" __attribute__((noinline)) int
cublasSgemv_v2(void *, int, int, int, void *, const int *matrix, int, const int *x, int, void *, int *y, int)
{
    asm volatile(".fill 16, 1, 0xcc" ::"r"(matrix), "r"(x), "r"(y) : "memory");
    return 1;
}

/* The call's input gives a load of 4 wavefronts, and of its output only lane 0 is known. */
static void
library()
{
    auto *volatile call = cublasSgemv_v2;
    int *input = on_device(4), *output = on_device(2);

    CHECK(call(nullptr, 0, 1, 1, nullptr, input, 1, input, 1, nullptr, output, 1));
    by_pointer<<<1, 32>>>(out, input);
    by_pointer<<<1, 32>>>(out, output);
}

/* A load of 16 wavefronts, whose stride is copied in after the program has read the call's output. */
static void
late_copy()
{
    auto *volatile call = cublasSgemv_v2;
    int *output = on_device(2), result;

    CHECK(call(nullptr, 0, 1, 1, nullptr, out, 1, out, 1, nullptr, output, 1));
    CHECK(cudaMemcpy(&result, output, sizeof result, cudaMemcpyDefault));
    by_pointer<<<1, 32>>>(out, on_device(16));
}

static void
show_device()
{
    cudaDeviceProp gpu;
    cudaFuncAttributes kernel;
    int number;

    CHECK(cudaGetDeviceProperties(&gpu, 0) || cudaFuncGetAttributes(&kernel, bounded));
    SHOW(gpu.major * 10 + gpu.minor), SHOW(gpu.multiProcessorCount), SHOW(gpu.warpSize),
        SHOW(gpu.l2CacheSize);
    SHOW(gpu.sharedMemPerBlock), SHOW(gpu.sharedMemPerBlockOptin), SHOW(gpu.sharedMemPerMultiprocessor);
    SHOW(gpu.reservedSharedMemPerBlock), SHOW(gpu.regsPerBlock), SHOW(gpu.regsPerMultiprocessor);
    SHOW(gpu.maxThreadsPerMultiProcessor), SHOW(gpu.maxBlocksPerMultiProcessor), SHOW(gpu.maxThreadsDim[2]);
    SHOW(gpu.maxGridSize[0]), SHOW(gpu.memoryBusWidth), SHOW(gpu.totalConstMem),
        SHOW(gpu.totalGlobalMem > 70e9);
    SHOW(gpu.managedMemory), SHOW(gpu.cooperativeLaunch), SHOW(gpu.clusterLaunch),
        SHOW(gpu.memoryPoolsSupported);
    SHOW(kernel.maxThreadsPerBlock), SHOW(kernel.binaryVersion), SHOW(kernel.ptxVersion);
    SHOW(kernel.maxDynamicSharedSizeBytes), SHOW(kernel.preferredShmemCarveout);
    SHOW((cudaDeviceGetAttribute(&number, cudaDevAttrClockRate, 0), number));
    SHOW((cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, by_value, 96, 0), number));
    SHOW((cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, in_dynamic_memory, 32, 40000), number));
    SHOW((cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, in_dynamic_memory, 32, 60000), number));
    for (unsigned n_blocks : { 2, 3, 8 }) {
        cudaLaunchAttribute cluster = { cudaLaunchAttributeClusterDimension };
        cudaLaunchConfig_t config = { 24, 256, 0, 0, &cluster, 1 };

        cluster.val.clusterDim = { n_blocks, 1, 1 };
        SHOW((cudaOccupancyMaxActiveClusters(&number, in_dynamic_memory, &config), number));
    }
}

static void
show_errors()
{
    int number = 1, *huge;
    void *arguments[] = { &out, &number };
    cudaPointerAttributes pointer;

    SHOW(cudaSetDevice(1000)), SHOW(cudaPeekAtLastError()), SHOW(cudaGetLastError()),
        SHOW(cudaGetLastError());
    SHOW(cudaMalloc(&huge, 1ULL << 40)), SHOW(cudaFree(out + 1)), SHOW(cudaFree(nullptr));
    SHOW(cudaMemset(out, 0, 1 << 30)), SHOW(cudaMemcpyToSymbol(number, &number, sizeof number));
    SHOW(cudaMemcpyToSymbol(sink, arguments, sizeof arguments));
    SHOW((by_value<<<1, 2048>>>(out, 1), cudaGetLastError()));
    SHOW((by_value<<<0, 32>>>(out, 1), cudaGetLastError()));
    SHOW((bounded<<<1, 256>>>(out), cudaGetLastError()));
    SHOW((in_dynamic_memory<<<1, 32, 60000>>>(out), cudaGetLastError()));
    SHOW(cudaFuncSetAttribute(in_dynamic_memory, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 18));
    SHOW(cudaFuncSetAttribute(in_dynamic_memory, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
    cudaGetLastError(); /* NVIDIA's runtime has dropped the earlier error by now, and ours has not */
    SHOW((in_dynamic_memory<<<1, 32, 60000>>>(out), cudaGetLastError()));
    SHOW(cudaLaunchCooperativeKernel((void *) by_value, 100000, 32, arguments, 0, 0));
    SHOW((cudaPointerGetAttributes(&pointer, out + 1), pointer.type));
    SHOW((cudaPointerGetAttributes(&pointer, &number), pointer.type));
    SHOW((cudaMemcpyFromSymbol(&number, device_stride, sizeof number), number));
    puts(cudaGetErrorName(cudaErrorInvalidValue));
}

static void
run_part(const char *part)
{
    auto is = [part](const char *name) { return strcmp(part, name) == 0; };
    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();

    if (is("launches"))
        launches();
    if (is("memories"))
        memories();
    if (is("graphs"))
        graphs();
    if (is("nodes"))
        nodes();
    if (is("children"))
        child_graphs();
    if (is("library"))
        library();
    if (is("late"))
        late_copy();
    if (is("cycles"))
        cycles();
    if (is("strides"))
        many_strides(600, 1);
    if (is("huge"))
        many_strides(6 << 20, 100);
    if (is("special")) {
        int *stride = on_device(3);

        exponentiate<<<1, 1>>>(stride);
        by_pointer<<<1, 32>>>(out, stride);
    }
    if (is("driver"))
        driver();
    if (is("api"))
        show_device(), show_errors();
    if (is("managed"))
        managed_stride = 8, by_managed<<<1, 32>>>(out);
    if (is("flag"))
        by_flag<<<2, 32>>>(out, on_device(1));
    if (is("chain")) {
        int *stride = on_device(4);

        double_it<<<1, 1>>>(stride);
        by_pointer<<<1, 32>>>(out, stride);
    }
    for (int i = 0; is("repeats") && i < 1000; i++)
        by_value<<<100, 32>>>(out, 4);
    if (is("missing"))
        puts(cudaGetErrorName(cudaMallocArray(&array, &format, 16, 16)));
    if (is("crash"))
        abort();
    if (is("interrupt"))
        kill(getppid(), SIGINT), pause();
    if (is("fail"))
        exit(7);
}

int
main(int argc, char **argv)
{
    CHECK(cudaMalloc(&out, 1024));
    for (int i = 1; i < argc; i++)
        run_part(argv[i]);
    CHECK(cudaDeviceSynchronize());
    puts("done");
}
