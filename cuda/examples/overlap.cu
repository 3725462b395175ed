/* How much of a load's latency independent work hides, in one warp that has its SM to itself. The work is a
 * chain of multiply-adds, 4 cycles each. See docs/examples/overlap.md.
 * Launch: one block of 32 threads. */
#include "measure.cuh"

template <int STEPS>
static __device__ __forceinline__ float
work(float x)
{
#pragma unroll
    for (int i = 0; i < STEPS; i++)
        x = x * x + 0.125F;
    return x;
}

/* Lanes load `stride` words apart, so a stride of 32 makes 32 wavefronts. */
template <int STEPS>
static __device__ __forceinline__ void
shared_then_work(float *out, int stride, int rounds)
{
    __shared__ volatile float words[32 * 32];
    float x = 0;

    words[threadIdx.x * stride] = 0;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        float loaded = words[threadIdx.x * stride];

        x = work<STEPS>(x) * loaded;
    }
    out[threadIdx.x] = x;
}

#define SHARED_LOAD(steps)                                                                                   \
    extern "C" __global__ void shared_load_##steps(float *out, int stride, int rounds)                       \
    {                                                                                                        \
        shared_then_work<steps>(out, stride, rounds);                                                        \
    }

SHARED_LOAD(4)
SHARED_LOAD(8)
SHARED_LOAD(16)
SHARED_LOAD(24)
SHARED_LOAD(32)

/* The rest stream rows of 32 floats from L2, with 64 steps of work for each. */
constexpr int STEPS = 64;

extern "C" __global__ void
work_alone(float *out, const float *, int rounds)
{
    float x = 0;

#pragma unroll 1
    for (int round = 0; round < rounds; round++)
        x = work<STEPS>(x);
    out[threadIdx.x] = x;
}

extern "C" __global__ void
load_alone(float *out, const float *in, int rounds)
{
    float x = 0;

#pragma unroll 1
    for (int round = 0; round < rounds; round++)
        x += in[32 * round + threadIdx.x];
    out[threadIdx.x] = x;
}

extern "C" __global__ void
load_first(float *out, const float *in, int rounds)
{
    float x = 0;

#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        float loaded = in[32 * round + threadIdx.x];

        x = work<STEPS>(x);
        x += loaded;
    }
    out[threadIdx.x] = x;
}

extern "C" __global__ void
load_last(float *out, const float *in, int rounds)
{
    float x = 0;

#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        x = work<STEPS>(x);
        x += in[32 * round + threadIdx.x];
    }
    out[threadIdx.x] = x;
}

/* `out` may alias `in`, so the load must stay below the store, which waits for the work. */
extern "C" __global__ void
load_after_store(float *out, const float *in, int rounds)
{
    float x = 0;

#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        x = work<STEPS>(x);
        out[threadIdx.x] = x;
        x += in[32 * round + threadIdx.x];
    }
    out[threadIdx.x] = x;
}

/* Each row goes through shared memory, and the work needs it. */
extern "C" __global__ void
stage_by_register(float *out, const float *in, int rounds)
{
    __shared__ float row[32];
    float x = 0;

#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        row[threadIdx.x] = in[32 * round + threadIdx.x];
        __syncthreads();
        x = work<STEPS>(x + row[threadIdx.x ^ 1]);
        __syncthreads();
    }
    out[threadIdx.x] = x;
}

static __device__ __forceinline__ void
start_copy(float *to, const float *from)
{
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.commit_group;" ::"r"(
                     (unsigned) __cvta_generic_to_shared(to)),
                 "l"(from)
                 : "memory");
}

/* The same, with the next two rows in flight across the barriers and in no register. */
extern "C" __global__ void
stage_by_cp_async(float *out, const float *in, int rounds)
{
    __shared__ float rows[4][32];
    float x = 0;

    for (int round = 0; round < 2; round++)
        start_copy(&rows[round][threadIdx.x], &in[32 * round + threadIdx.x]);
#pragma unroll 1
    for (unsigned round = 0; round < rounds; round++) {
        start_copy(&rows[(round + 2) % 4][threadIdx.x], &in[32 * (round + 2) + threadIdx.x]);
        asm volatile("cp.async.wait_group 2;" ::: "memory");
        __syncthreads();
        x = work<STEPS>(x + rows[round % 4][threadIdx.x ^ 1]);
    }
    asm volatile("cp.async.wait_all;" ::: "memory");
    out[threadIdx.x] = x;
}

/* More rows than L1 holds, and fewer than L2 does. */
constexpr int ROUNDS = 8192;

static void
measure_shared(int steps, void (*kernel)(float *, int, int))
{
    DeviceArray<float> out(32);

    printf("shared_load_%-8d", steps);
    for (int stride : { 1, 8, 16, 32 })
        printf(" %6.1f", cycles_each(ROUNDS, [&](int rounds) { kernel<<<1, 32>>>(out, stride, rounds); }));
    printf("\n");
}

static void
measure_global(const char *name, void (*kernel)(float *, const float *, int))
{
    DeviceArray<float> out(32), in(32 * (2 * ROUNDS + 2));

    printf("%-20s %6.1f\n", name,
           cycles_each(ROUNDS, [&](int rounds) { kernel<<<1, 32>>>(out, in, rounds); }));
}

int
main()
{
    printf("# %s: cycles per round\n", require_gpu().name);
    printf("%-20s %6d %6d %6d %6d\n", "wavefronts", 1, 8, 16, 32);
    measure_shared(4, shared_load_4);
    measure_shared(8, shared_load_8);
    measure_shared(16, shared_load_16);
    measure_shared(24, shared_load_24);
    measure_shared(32, shared_load_32);
    measure_global("work_alone", work_alone);
    measure_global("load_alone", load_alone);
    measure_global("load_first", load_first);
    measure_global("load_last", load_last);
    measure_global("load_after_store", load_after_store);
    measure_global("stage_by_register", stage_by_register);
    measure_global("stage_by_cp_async", stage_by_cp_async);
}
