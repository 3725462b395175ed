/* Loops that can be folded, and some that only look so. Each takes four numbers, which the test draws at
 * random; n is about the number of trips. */
/* clang-format off */
#define KERNEL(name, ...)                                                                                    \
    extern "C" __global__ void name(float *data, int n, int a, int b, int c)                                 \
    {                                                                                                        \
        __shared__ volatile int s[4096];                                                                     \
        int t = threadIdx.x, x = blockIdx.x, y = blockIdx.y, i = x * blockDim.x + t;                         \
        __VA_ARGS__;                                                                                         \
    }
#define FOR _Pragma("unroll 1") for
#define SHARED(byte) ((unsigned) __cvta_generic_to_shared((char *) s + (byte)))
#define COPY(byte, source) asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(SHARED(byte)), "l"(source))
#define SYNC __syncthreads()

KERNEL(plain, FOR (int k = 0; k < n; k++) s[2 * t] = k)
KERNEL(unrolled, for (int k = 0; k < n; k++) { s[2 * t] = k; SYNC; })
KERNEL(downwards, FOR (unsigned k = n + a; k != a; k--) { s[t] = 1; if (k < b) s[2 * t] = 1; SYNC; })
KERNEL(wide, FOR (long long k = (long long) a * 2; k < (long long) a * 2 + n * 3; k += 3) s[2 * t] = 1)
KERNEL(by_block, FOR (int k = x * 9 - y * 20; k < n; k++) { s[t] = 1; if (k * a + i < b) s[2 * t] = 1; SYNC; })
KERNEL(by_division, FOR (int k = (x + y) / 3 * 7; k < n; k++) { COPY(4 * t, data + x / 3 * a * 32 + k * 64 + t); SYNC; })
KERNEL(by_lane, FOR (int k = t; k < n; k++) s[2 * t] = 1; FOR (int k = 0; k < n; k += t % 3 + 1) s[t] = 1)
KERNEL(by_warp, FOR (int k = 0; k < n; k++) { if (t >= 32 && k > a) s[2 * t] = 1; if (t < 32) FOR (int j = 0; j < 3; j++) s[t] = 1; SYNC; })
KERNEL(grid_stride, FOR (size_t k = i; k < (size_t) n * 100; k += gridDim.x * blockDim.x) { s[t] = data[k]; data[k * (a & 7) + y] = 1; })
KERNEL(two_buffers, FOR (int k = 0; k < n; k++) { COPY(k % 2 * 1024 + 4 * t, data + k * (a & 48) + t); s[(k + 1 & 1) * 257 + t] = 1; SYNC; })
KERNEL(stages, int stage = 0; FOR (int k = 0; k < n; k++) { s[stage * 64 + t * stage] = 1; if (++stage > (a & 7)) stage = 0; SYNC; })
KERNEL(seldom, FOR (int k = 0; k < n; k++) { s[t] = 1; if ((k & 3) == 1) s[2 * t] = 1; if (k == (a & 255)) s[4 * t] = 1; })
KERNEL(nested, FOR (int k = 0; k < n; k++) { FOR (int j = 0; j < (a & 7); j++) s[t * j] = 1; SYNC; })
KERNEL(triangle, FOR (int k = 0; k < n / 8; k++) FOR (int j = k; j < 40; j++) s[2 * t] = 1)
KERNEL(used_after, int sum = a, last = 0; FOR (int k = 0; k < n; k++) { s[t] = 1; asm volatile("add.s32 %0, %0, %2; rem.u32 %1, %0, 13;" : "+r"(sum), "=r"(last) : "r"(b)); } s[(sum & 31) * t] = s[last * t])
KERNEL(extremes, FOR (int k = 0; k < n; k++) s[min(max(k - (a & 127), 0), 8) * t] = 1)
KERNEL(unknown_branch, FOR (int k = 0; k < n; k++) { if (data[k] > 0) FOR (int j = 0; j < (a & 3); j++) s[2 * t] = 1; s[t] = __shfl_xor_sync(~0u, k, 1); })
KERNEL(left_in_memory, FOR (int k = 0; k < n; k++) { s[t] = k * a + x; SYNC; } s[64 + (s[t ^ 1] & 31) * t] = 1)
KERNEL(producer,
    if (t == 0) for (int j = 0; j < 2; j++) asm volatile("mbarrier.init.shared.b64 [%0], 32;" :: "r"(SHARED(8 * j)));
    SYNC;
    FOR (int k = 0; k < n; k++) {
        if (t < 32) { s[64 + 2 * t] = 1; asm volatile("mbarrier.arrive.shared.b64 _, [%0];" :: "r"(SHARED(0))); }
        asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again; }" :: "r"(SHARED(t < 32 ? 8 : 0)), "r"(k & 1));
        if (t >= 32) { s[256 + t] = 1; asm volatile("mbarrier.arrive.shared.b64 _, [%0];" :: "r"(SHARED(8))); }
    })

/* These seem regular for some trips, and are not. */
KERNEL(squares, int v = 0; FOR (int k = 0; k < n; k++) { v += max(k - 100, 0); if (v > (a & 1023)) s[2 * t] = 1; SYNC; })
KERNEL(products, FOR (int k = 0; k < n; k++) { if (k * x > (a & 511)) s[2 * t] = 1; if (k * t > (b & 4095)) s[t] = 1; })
KERNEL(growing_slope, int v = 0; FOR (int k = 0; k < n; k++) { asm volatile("add.s32 %0, %0, %1;" : "+r"(v) : "r"(x)); s[t] = 1; } if (v > (a & 511)) s[2 * t] = 1)
KERNEL(high_bits, FOR (int k = 0; k < n; k++) { s[(k >> 7) * t] = 1; if (k + a & 64) s[2 * t] = 1; })
KERNEL(hashed, unsigned v = 0; FOR (int k = 0; k < n; k++) { v = v * 5 + (k == (a & 127)); s[t] = 1; } s[(v & 31) * t] = 1)
KERNEL(counter_in_memory, s[t] = 0; FOR (int k = 0; k < n; k++) { s[t] = s[t] + 1; SYNC; } s[64 + (s[t] & 31) * t] = 1)
KERNEL(local_array, int v[512]; FOR (int k = 0; k < n; k++) v[k & 511] = k; s[(n > 0 ? v[(a & 511) % n] & 31 : 0) * t] = 1)
KERNEL(voted, FOR (int k = 0; k < n; k++) if (__any_sync(~0u, k + t == (a & 255))) s[2 * t] = 1)

/* With so few registers, the offsets are spilled. */
extern "C" __global__ void __maxnreg__(24) spilled(float *data, int n, int a, int b, int c)
{
    __shared__ volatile int s[4096];
    int offsets[28];

    for (int j = 0; j < 28; j++)
        offsets[j] = (blockIdx.x / 3 + blockIdx.y * j) * (a & 255) * 64 + threadIdx.x;
    FOR (int k = 0; k < n; k++)
        for (int j = 0; j < 28; j++) {
            COPY(4 * threadIdx.x, data + offsets[j]);
            asm volatile("add.s32 %0, %0, %1;" : "+r"(offsets[j]) : "r"((b & 3) * 64));
        }
}
