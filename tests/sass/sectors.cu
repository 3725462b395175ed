/* Kernels whose global addresses depend on blockIdx in many ways. Each takes two numbers. */
/* clang-format off */
#define KERNEL(name, ...)                                                                                    \
    extern "C" __global__ void name(float *out, const float *in, int a, int b)                               \
    {                                                                                                        \
        int t = threadIdx.x, x = blockIdx.x, y = blockIdx.y, i = x * blockDim.x + t;                         \
        __VA_ARGS__;                                                                                         \
    }

KERNEL(rows, if (i < b) out[y * a + i] = in[i * a + y])
KERNEL(bytes, ((char *) out)[x * a + y * b + 3 * t] = ((const short *) in)[x * b + t / 2])
KERNEL(vectors, ((float4 *) out)[(size_t) y * a + x + t] = ((const float4 *) in)[x * b + t % 5])
KERNEL(divided, out[x / 3 * a + x % 3 * b + t] = in[(x + y) / ((a & 7) + 1) * b + t])
KERNEL(two_ways, _Pragma("unroll 1") for (int k = 1; k < 4; k++) out[x * k * a + y + t] = b)
KERNEL(squares, out[x * x * a + y * t] = in[(i ^ b) & 255])
KERNEL(generic, __shared__ float s[64]; s[t] = a; *(t < (b & 63) ? s + t : out + x * a + t) = 1; __syncthreads(); out[t] = s[t ^ 1])
KERNEL(copies, __shared__ float s[64];
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" :: "r"((unsigned) __cvta_generic_to_shared(s + t)), "l"(in + x * a + y * 32 + t), "r"(i < b ? 4 : 0)))
KERNEL(gather, out[i] = in[(int) in[i] + a + b])
KERNEL(filter, if (in[i] > a) { _Pragma("unroll 1") for (int k = 0; k < b; k++) out[i + k] = 1; })
KERNEL(atomics, atomicAdd(out + i * a, in[i] + b))
