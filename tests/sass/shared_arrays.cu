/* Each store with a comment must be named as the comment says. */
#include <cuda_fp16.h>

#define STORE(place) (*(volatile char *) &(place) = 1)

struct Base {
    short inherited[70];
};

struct Stage : Base {
    half tile[4][16];
    float4 corners[3];
};

struct Pair {
    float x, y;
};

typedef float Row[12];

/* Two kernels use these, so they stay outside both. */
__shared__ char first[5];
namespace inner
{
__shared__ double second[3][2];
}
using inner::second;

template <int N>
__device__ __noinline__ void
helper()
{
    __shared__ int own[N][3];

    STORE(own[N - 1][1]); // own[4][1]
}

template <typename T>
__global__ void
statics(int n)
{
    __shared__ char odd[3];
    __shared__ float never_used[50];
    __shared__ __align__(128) T aligned[4][32];
    __shared__ Stage stages[2];
    __shared__ Pair pairs[6];
    __shared__ Row rows[2];
    extern __shared__ __align__(64) int words[];

    (void) never_used;
    STORE(second[n][1]);           // second[2][1]
    STORE(first[n]);               // first[2]
    STORE(rows[1][n]);             // rows[1][2]
    STORE(pairs[n].y);             // pairs[2]+4
    STORE(stages[1].tile[n][5]);   // stages[1].tile[2][5]
    STORE(stages[0].inherited[n]); // stages[0].inherited[2]
    STORE(aligned[n][17]);         // aligned[2][17]
    STORE(odd[n]);                 // odd[2]
    STORE(words[n + 1]);           // words[3]
    helper<5>();
}

template __global__ void statics<double>(int);

__global__ void
pieces(int n)
{
    extern __shared__ char buffer[];
    float *sums = (float *) buffer;
    half(*tile)[40] = (half(*)[40])(sums + blockDim.x * n);
    Stage &stage = *(Stage *) (buffer + 1024);
    Stage *aligned = (Stage *) (((size_t) (&stage + 1) + 255) & ~(size_t) 255);

    STORE(first[n]);            // first[2]
    STORE(second[0][n - 1]);    // second[0][1]
    STORE(sums[n + 60]);        // sums[62]
    STORE(tile[n][7]);          // tile[2][7]
    STORE(stage.corners[n]);    // stage.corners[2]
    STORE(aligned->tile[n][1]); // aligned->tile[2][1]
}

/* The two views overlap, so neither names the buffer. */
__global__ void
overlapping(int n)
{
    extern __shared__ char buffer[];
    half *narrow = (half *) buffer;
    float *wide = (float *) buffer;

    STORE(narrow[n]); // buffer[4]
    STORE(wide[n]);   // buffer[8]
}

__global__ void
member_with_conflicts()
{
    __shared__ struct {
        float other[20];
        volatile float tile[32][32];
    } all;

    all.other[threadIdx.x % 20] = 0;
    STORE(all.tile[threadIdx.x][0]);
}
