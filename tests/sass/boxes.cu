/* Kernels that use blockIdx in every way that the interpreter follows, and some that it does not. Each takes
 * four numbers, which the test draws at random. */
/* clang-format off */
#define KERNEL(name, ...)                                                                                    \
    extern "C" __global__ void name(float *data, int a, int b, int c, int d)                                 \
    {                                                                                                        \
        __shared__ volatile int s[4096];                                                                     \
        int t = threadIdx.x, x = blockIdx.x, y = blockIdx.y, z = blockIdx.z, i = x * blockDim.x + t;         \
        __VA_ARGS__;                                                                                         \
    }

KERNEL(sums, if (x * a + y * b - z * c + t < d) s[t] = 1; if (i - y * 50 >= a) s[2 * t] = 1)
KERNEL(unsigned_compares, if (unsigned(i * a - b) <= unsigned(c + 9 * y)) s[t] = 1; if (unsigned(-i) > d) s[2 * t] = 1)
KERNEL(equalities, if (x + a == y * b) s[t] = 1; if (i != c + z) s[2 * t] = 1)
KERNEL(wide_sums, if ((long long) i * a + (long long) y * b < (long long) c * d) s[t] = 1)
KERNEL(wide_differences, if ((size_t) a * b - ((size_t) i << 3) > (size_t) y * c + d) s[t] = 1)
KERNEL(pointers, if (data + i + y * a < data + b) s[t] = 1; if ((char *) (data - i) >= (char *) data - c) s[2 * t] = 1)
KERNEL(shifts, if ((x * 64 + t + a) >> 5 < b) s[t] = 1; if (unsigned(y * 8 - c) >> 3 > d) s[2 * t] = 1; s[t + (i - a >> 31) + 1] = 1)
KERNEL(wide_shifts, if (((long long) (x * 64 + t) * a + c >> 3) > b) s[t] = 1; if ((y * 256 + a >> 4) + x < d) s[2 * t] = 1; if ((unsigned(x * 64 + c) >> 6) + t < b) s[4 * t] = 1)
KERNEL(masks, s[x * 64 + t + a & 63] = 1; if ((y << 7 | t) < b) s[t] = 1; if ((x * 32 + c & ~31 ^ 5) > d) s[2 * t] = 1)
KERNEL(extremes, s[min(max(a - i, 0), 64) * t % 4096] = 1; if (max(x * b, y * c) + t > d) s[t] = 1)
KERNEL(selections, int v = t < a ? i : y * 3; if (v < b) s[t] = 1; if ((x < c ? i : -i) < d) s[2 * t] = 1)
KERNEL(divisions, if (i / 8 < a) s[t] = 1; if ((y - b) / 4 > c % 5) s[2 * t] = 1; s[(x + d) % 3 * t + 256] = 1)
KERNEL(loops, for (int k = i; k < a % 900; k += gridDim.x * blockDim.x) s[t] = 1; for (int k = y; k < b % 9; k++) s[2 * t] = 1)
KERNEL(divergent, int v = b; if (t & 1) { v = i * a; s[t] = 1; } if (t & 2) { v += y; s[t] = 2; } if (v < c) s[2 * t] = 1)
KERNEL(through_memory, s[t] = x * a + z; __syncthreads(); if (s[t ^ 1] < b) s[2 * t + 64] = 1)
KERNEL(across_lanes, if (__shfl_xor_sync(~0u, i * a, 3) < b) s[t] = 1; if (__any_sync(~0u, y * 40 + t > c)) s[2 * t] = 1)
KERNEL(guarded, s[t] = t; _Pragma("unroll 1") for (int k = 0, v = t; k < 3; k++) { if (t + k < (a & 63)) v = s[t] * b + v; if (t >= (c & 63)) s[64 + (v * k & 1023)] = 1; })
#define COPY(bytes, source) asm volatile("cp.async.ca.shared.global [%0], [%1], " #bytes ";" \
                                         :: "r"((unsigned) __cvta_generic_to_shared((char *) s + bytes * t)), "l"(source))
KERNEL(copies, COPY(4, data + x * 32 * (a % 9) + y * (b % 5) * 16 + z * 96 + t))

/* These make a list of the blocks. */
KERNEL(heads, _Pragma("unroll 1") for (int k = 0; k < 3; k++) COPY(4, data + (size_t) (z / ((a & 7) + 1)) * b * 32 + y % 3 * c + k * 64 + t))
KERNEL(grouped,
    int rows = (a & 255) + 1, columns = (b & 255) + 1, in_group = 4 * columns, first = x / in_group * 4;
    int height = max(min(rows - first, 4), 1), m = first + x % in_group % height, n = x % in_group / height;
    _Pragma("unroll 1") for (int k = 0; k < 2; k++) {
        COPY(16, data + (m * 16 + t / 4) % (rows * 16 - (c & 3)) * 1024 + t % 4 * 4 + k * 32);
        if (n * 64 + t < columns * 64 - (d & 7)) COPY(16, data + (k + t / 16) * 4096 + n * 64 + t % 16 * 4);
    })
KERNEL(tiles, unsigned across = (a & 255) + 1; if (blockIdx.x / across * 64 + t < b) COPY(4, data + blockIdx.x / across * 4096 + blockIdx.x % across * 64 + t))
KERNEL(remainders, if ((i + a) % ((b & 127) + 1) < c) s[t] = 1; s[t * (unsigned(x * y + d) % 3)] = 1)
KERNEL(wide_divisions, if (((long long) i * a + y) / ((b & 63) + 1) < c) s[t] = 1; COPY(4, data + (long long) (x / 3) * d * 4096 + t))
KERNEL(products, if (x * y + z * x * a < b) s[t] = 1; if ((x ^ y) - (y | z) + (x & 5) + y / 3 + t > c) s[2 * t] = 1)
KERNEL(reals, if (int(x * 0.3f + y) * 32 + t < a) s[t] = 1; if (int(sqrtf(x + 9 * z)) == (b & 3)) s[2 * t] = 1)
KERNEL(uneven_loops, _Pragma("unroll 1") for (int k = (x + a) / 3 % 5; k < __shfl_sync(~0u, y / 2, 0) + (b & 3); k++) s[k & 1 ? t : 2 * t] = 1)
KERNEL(guards, int v = t; if (x % 3 == 1) v += a; if ((x + y) % 5 > 1) v = v * b + z; if (data[x / 2] > 0) v |= 64; if ((v & 63) < c) s[t] = 1)
