/* Each CHECK hashes one expression over many random operands. On a GPU the kernels record the hashes; in the
 * interpreter the same code compares with them, and stores to shared word N if line N differs. */
#include <cuda_bf16.h>
#include <cuda_fp16.h>
/* clang-format off */
typedef unsigned u32;
typedef unsigned long long u64;
typedef long long s64;

enum { LINES = 320, ROUNDS = 128 };

#define INLINE static __device__ __forceinline__
#define CHECK(...) hashes[__LINE__] = hashes[__LINE__] * 0x9e3779b1u + fold(__VA_ARGS__)
#define PTX(text) [&] { u32 r; asm volatile("{" text "}" : "=r"(r) : "r"(a), "r"(b), "r"(c), "r"(d)); return r; }()

#define PTX16(text) PTX(".reg .b16 h, l, m; .reg .f64 w; mov.b32 {l, m}, %1; cvt.f64.f32 w, %1;" text "mov.b32 %0, {h, m};")

/* An H100 records by single floats what later GPUs do to a pair. */
#if __CUDA_ARCH__ >= 1000
#define PAIRED(both, x, y) both
#else
#define PAIRED(both, x, y) make_float2(x, y)
#endif

INLINE u32 fold(u32 x) { return x ^ x >> 15; }
INLINE u32 fold(int x) { return fold((u32) x); }
INLINE u32 fold(u64 x) { return fold((u32) x) + 3 * fold((u32) (x >> 32)); }
INLINE u32 fold(s64 x) { return fold((u64) x); }
INLINE u32 fold(float x) { return x != x ? 1 : fold(__float_as_uint(x)); }
INLINE u32 fold(double x) { return x != x ? 1 : fold(__double_as_longlong(x)); }
INLINE u32 fold(float2 x) { return fold(x.x) + 3 * fold(x.y); }
INLINE u32 fold(__half2 x) { return fold(__low2float(x)) + 3 * fold(__high2float(x)); }

/* Half are any 32 bits; the rest crowd around 0, -1 and the ends of the signed range. */
INLINE u32 draw(u32 &state)
{
    u32 x = state = state * 747796405u + 2891336453u;

    x = (x >> (x >> 28) + 4 ^ x) * 277803737u;
    x ^= x >> 22;
    return state >> 31 ? x : x >> 1 >> (state >> 24 & 31) ^ -(state >> 30 & 1) ^ (state >> 20 & 7 ? 0 : 1u << 31);
}

INLINE void integers(volatile u32 *hashes, u32 a, u32 b, u32 c, u32 d)
{
    int i = a, j = b, k = c;
    u64 x = (u64) a << 32 | b, y = (u64) c << 32 | d, z = (u64) d << 32 | a;

    CHECK(a + b + c);
    CHECK(a - b - c);
    CHECK(a * b + c);
    CHECK(c - a * b);
    CHECK(a * b - c);
    CHECK(__umulhi(a, b) + c);
    CHECK(__mulhi(i, j));
    CHECK((u64) a * b + y);
    CHECK((s64) i * j - (s64) y);
    CHECK(x + y + z);
    CHECK(x - y - z);
    CHECK(x * y + z);
    CHECK(__umul64hi(x, y));
    CHECK(__mul64hi(x, y));
    CHECK((a << 5) + b);
    CHECK(b - (a << 3));
    CHECK((x << 4) + y);
    CHECK(y - (x << 7));
    CHECK(((s64) i << 2) + y);
    CHECK((a >> 7) + b);
    CHECK((i >> 9) + j);
    CHECK(a & b | ~c ^ d);
    CHECK(a & 0x1234 ? b : c);
    CHECK(PTX("shl.b32 %0, %1, %2;"));
    CHECK(PTX("shr.u32 %0, %1, %2;"));
    CHECK(PTX("shr.s32 %0, %1, %2;"));
    CHECK(x << (c & 63));
    CHECK(x >> (c & 63));
    CHECK((s64) x >> (c & 63));
    CHECK(PTX(".reg .b64 t; mov.b64 t, {%1, %2}; shl.b64 t, t, %3; mov.b64 {_, %0}, t;"));
    CHECK(PTX(".reg .b64 t; mov.b64 t, {%1, %2}; shr.s64 t, t, %3; mov.b64 {%0, _}, t;"));
    CHECK(__funnelshift_l(a, b, c));
    CHECK(__funnelshift_lc(a, b, c));
    CHECK(__funnelshift_r(a, b, c));
    CHECK(__funnelshift_rc(a, b, c));
    CHECK(PTX("prmt.b32 %0, %1, %2, %3;"));
    CHECK((signed char) a + (short) b + (unsigned char) (c >> 8));
    CHECK(PTX("bfe.s32 %0, %1, %2, %3;"));
    CHECK(PTX("bfe.u32 %0, %1, %2, %3;"));
    CHECK(PTX("bfi.b32 %0, %1, %2, %3, %4;"));
    CHECK(PTX("bmsk.clamp.b32 %0, %1, %2;"));
    CHECK(PTX("bmsk.wrap.b32 %0, %1, %2;"));
    CHECK(PTX("szext.clamp.s32 %0, %1, %2;"));
    CHECK(PTX("szext.wrap.u32 %0, %1, %2;"));
    CHECK(PTX("bfind.s32 %0, %1;"));
    CHECK(PTX("bfind.shiftamt.u32 %0, %1;"));
    CHECK(__clz(a) + 64 * __ffs(b) + 4096 * __popc(~c));
    CHECK(__clzll(x) + 128 * __popcll(y));
    CHECK(__brev(a));
    CHECK(abs(i));
    CHECK(min(i, j) ^ max(a, c));
    CHECK(max(min(i, j), k));
    CHECK(min((s64) x, (s64) y) ^ max(x, z));
    CHECK(__viaddmax_s32(i, j, k) ^ __viaddmin_u32(a, b, d));
    CHECK(__vimax3_s32(i, j, k) ^ __vimin3_u32(a, b, d));
    CHECK(__vimax_s32_relu(i, j) ^ __viaddmin_s32_relu(i, k, j));
    CHECK(__sad(i, j, c) ^ __usad(a, d, c));
    CHECK(__dp4a(i, j, k) ^ __dp4a(a, d, c));
    CHECK(__dp2a_lo(i, j, k) ^ __dp2a_hi(a, d, c));
    CHECK(__mul24(i, j) ^ __umul24(c, d));
    CHECK((i < j) + 2 * (a <= c) + 4 * (i >= k) + 8 * (a > d) + 16 * (a == b));
    CHECK(i < j && a > c || b != d && j >= k ? a : b);
    CHECK((i < j) != (a > c) ? a : b);
    CHECK((x < y) + 2 * ((s64) x >= (s64) z) + 4 * (x == y) + 8 * ((s64) y > (s64) z) + 16 * (x <= z));
    CHECK((a & 1 ? b : 3) + (a & 2 ? c : 5) + (a & 4 ? d : 7) + (a & 8 ? c : b) + (a & 16 ? d : b));
    CHECK(a / 7 + i / 10 + a % 96 + i % 32);
    CHECK(b ? a / b ^ a % b : 0);
    CHECK(j > 0 || j < -1 ? i / j ^ i % j : 0);
    CHECK(y ? x / y ^ x % y : 0);
    CHECK(d ? (s64) x / d : 0);
    CHECK((unsigned short) ((unsigned short) a / (unsigned short) (b | 1)));
    CHECK((short) ((short) a % (short) (b & ~2 | 1)));
    CHECK(__vadd2(a, b));
    CHECK(__vmins2(a, b) ^ __vmaxu2(a, c));
    CHECK(__vsub2(a, b));
    CHECK(__vabsdiffu4(a, b) ^ __vsadu4(c, d));
    CHECK(PTX("cvt.sat.u8.s32 %0, %1;") + 3 * PTX("cvt.sat.s8.s32 %0, %2;"));
    CHECK(PTX("cvt.sat.u16.s32 %0, %1;") + 3 * PTX("cvt.sat.s16.s32 %0, %2;"));
    CHECK(PTX("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;") + 3 * PTX("cvt.pack.sat.s8.s32.b32 %0, %2, %3, %4;"));
    CHECK(PTX("cvt.pack.sat.u16.s32 %0, %1, %2;") + 3 * PTX("cvt.pack.sat.s16.s32 %0, %2, %3;"));
    CHECK(PTX("cvt.pack.sat.s4.s32.b32 %0, %1, %2, %3;") + 3 * PTX("cvt.pack.sat.u2.s32.b32 %0, %2, %3, %4;"));
    CHECK(PTX("prmt.b32.f4e %0, %1, %2, %3;") + 3 * PTX("prmt.b32.b4e %0, %1, %2, %3;") + 5 * PTX("prmt.b32.rc8 %0, %1, %2, %3;"));
    CHECK(PTX("prmt.b32.ecl %0, %1, %2, %3;") + 3 * PTX("prmt.b32.ecr %0, %1, %2, %3;") + 5 * PTX("prmt.b32.rc16 %0, %1, %2, %3;"));
    CHECK(PTX("add.sat.s32 %0, %1, %2;"));
    CHECK(__viaddmax_s16x2_relu(a, b, c) + 3 * __viaddmin_u16x2(a, b, d) + 5 * __vimin_s16x2_relu(a, b));
    CHECK(__vimax3_s16x2(a, b, c) + 3 * __vimin3_u16x2(a, b, d));
    CHECK([&] { bool upper, lower; u32 r = __vibmax_s16x2(a, b, &upper, &lower); return r + 3 * upper + 5 * lower; }());
}

INLINE void reals(volatile u32 *hashes, u32 a, u32 b, u32 c, u32 d)
{
    float f = __uint_as_float(a), g = __uint_as_float(b), h = __uint_as_float(c), p = (int) a, q = (int) d;
    double x = __hiloint2double(a, b), y = __hiloint2double(c, d), z = (int) b;
    __half2 s = *(__half2 *) &a, t = *(__half2 *) &b;
    u64 wide = (u64) a << 32 | b;

    CHECK(__fadd_rn(f, -fabsf(g)));
    CHECK(__fmul_rn(f, g));
    CHECK(__fmul_rn(p, q) * 0.5f);
    CHECK(__fmaf_rn(f, g, -h));
    CHECK(fold(__fadd_rz(p, g)) + fold(__fmul_rd(p, q)) + fold(__fmaf_ru(p, q, h)));
    CHECK(__saturatef(f + g));
    CHECK(PTX("mul.ftz.f32 %0, %1, %2;"));
    CHECK(PTX("add.ftz.f32 %0, %1, %2;"));
    CHECK(fold(fminf(f, g)) + 3 * fold(fmaxf(f, h)));
    CHECK((f < g) + 2 * (f >= h) + 4 * (f != g) + 8 * !(g > h) + 16 * (f == h) + 32 * isnan(f));
    CHECK(f <= g ? h : p);
    CHECK(f > g ? 1.0f : 0.0f);
    CHECK(fold(floorf(f)) + 3 * fold(ceilf(g)) + 5 * fold(truncf(h)) + 7 * fold(rintf(p / 8)));
    CHECK(__float2int_rz(f) + 3 * __float2int_rn(p / 8) + 5 * __float2int_rd(q / 8) + 7 * __float2int_ru(g));
    CHECK(__float2uint_rz(f) + 3 * __float2uint_rn(p));
    CHECK(__float2ll_rz(f) + 3 * __float2ull_rd(g));
    CHECK(fold(__int2float_rz(a)) + 3 * fold(__uint2float_ru(b)) + 5 * fold(__int2float_rd(c)));
    CHECK(fold(__ll2float_rn(wide)) + 3 * fold(__ull2float_ru(wide)));
    CHECK((float) (signed char) (a >> 8) + (float) (unsigned short) (b >> 16));
    CHECK(p / q);
    CHECK(f / g);
    CHECK(1.0f / p);
    CHECK(sqrtf(fabsf(p)));
    CHECK(__dadd_rn(x, -y));
    CHECK(__dmul_rn(x, z));
    CHECK(__fma_rn(x, z, fabs(y)));
    CHECK((x < y) + 2 * (x >= z) + 4 * (x != y));
    CHECK(fold(fmin(x, y)) + 3 * fold(fmax(x, z)));
    CHECK(fold((double) f) + 3 * fold((float) x) + 5 * fold((double) wide));
    CHECK(__double2int_rz(z / 8) + 3 * __double2ll_rd(z * z * z) + 5 * __double2uint_rn(z));
    CHECK(floor(z / 16));
    CHECK(__hfma2(s, t, __low2half2(s)));
    CHECK(__hadd2(s, __hneg2(t)));
    CHECK(__hmul2(s, __high2half2(t)));
    CHECK(__floats2half2_rn(p, g));
    CHECK(__half2float(__float2half_rn(q / 1024)));
    CHECK(__hlt(s.x, t.y) + 2 * __hgeu(s.y, t.y));
    CHECK(PTX(".reg .pred p, q; setp.le.f16x2 p|q, %1, %2; selp.u32 %0, %3, 0, p; @q add.u32 %0, %0, %4;"));
    CHECK(__hlt(((__nv_bfloat16 *) &a)[0], ((__nv_bfloat16 *) &b)[1]) + 2 * __hgeu(((__nv_bfloat16 *) &a)[1], ((__nv_bfloat16 *) &c)[0]));
    CHECK(fold(fmaxf(fmaxf(f, g), h)) + 3 * fold(fminf(fminf(g, p), -f)));
    CHECK(fold(__half2float(__int2half_rn(a))) + 3 * fold(__half2float(__uint2half_rn(b))) + 5 * fold(__half2float(__short2half_rn(c))));
    CHECK(PTX("add.sat.f16x2 %0, %1, %2;") + 3 * PTX("set.lt.f16x2.f16x2 %0, %1, %2;") + 5 * PTX("set.geu.u32.f16x2 %0, %1, %3;"));
    CHECK(PTX16("cvt.rn.f16.f64 h, w;") + 3 * PTX16("cvt.rmi.f16.f16 h, l;"));
    CHECK(fold(p * q * 0.5f) + 3 * fold(4.0f * g * p));
    CHECK(__half2int_rz(s.x) + 3 * __half2uint_rn(s.y) + 5 * __half2short_rd(t.x));
    CHECK(PTX("fma.rn.ftz.f16x2 %0, %1, %2, %3;") + 3 * PTX("add.ftz.f16x2 %0, %1, %2;") + 5 * PTX("mul.ftz.f16x2 %0, %1, %4;"));
    CHECK(PTX("set.lt.ftz.f16x2.f16x2 %0, %1, %2;") + 3 * PTX(".reg .pred p, q; setp.eq.ftz.f16x2 p|q, %1, %2; selp.u32 %0, 1, 0, p; @q add.u32 %0, %0, 2;"));
    CHECK(__hcmadd(s, t, *(__half2 *) &c));
    CHECK(PTX(".reg .b16 l, m; .reg .f64 w; mov.b32 {l, m}, %1; cvt.f64.f16 w, l; cvt.rzi.s32.f64 %0, w;"));
    CHECK(PTX("cvt.rni.sat.u8.f32 %0, %1;") + 3 * __half_as_ushort(__ll2half_rd((s64) wide >> (c & 63))));
    CHECK(PAIRED(__ffma2_rn(make_float2(-g, f), make_float2(p, p), make_float2(h, q)), __fmaf_rn(-g, p, h), __fmaf_rn(f, p, q)));
    CHECK(PAIRED(__fadd2_rz(make_float2(f, g), make_float2(-g, f)), __fadd_rz(f, -g), __fadd_rz(g, f)));
    CHECK(PAIRED(__fmul2_rn(make_float2(f, g), make_float2(1.5f, 1.5f)), __fmul_rn(f, 1.5f), __fmul_rn(g, 1.5f)));
#if __CUDA_ARCH__ >= 800
    CHECK(PTX("min.ftz.f16x2 %0, %1, %2;") + 3 * PTX16("cvt.rn.relu.bf16.f32 h, %1;"));
    CHECK(fold(__hmax2(s, t)) + 3 * fold(__hmin2(s, __hneg2(t))));
    CHECK(PTX("max.bf16x2 %0, %1, %2;"));
    CHECK(PTX("cvt.rn.bf16x2.f32 %0, %1, %2;"));
    CHECK(__bfloat162int_rz(((__nv_bfloat16 *) &a)[0]) + 3 * __bfloat162uint_rd(((__nv_bfloat16 *) &b)[1]));
    CHECK(PTX("fma.rn.bf16x2 %0, %1, %2, %3;"));
    CHECK(PTX("fma.rn.relu.bf16x2 %0, %1, %2, %3;") + 3 * PTX("fma.rn.relu.f16x2 %0, %1, %2, %4;"));
    CHECK(PTX16("cvt.rz.f16.f32 h, %1;") + 3 * PTX16("cvt.rm.f16.f32 h, %2;") + 5 * PTX16("cvt.rp.f16.f32 h, %3;"));
    CHECK(PTX("max.NaN.f16x2 %0, %1, %2;") + 3 * PTX("min.NaN.f32 %0, %1, %3;"));
    CHECK(PTX("cvt.rz.bf16x2.f32 %0, %1, %2;") + 3 * PTX("cvt.rn.relu.f16x2.f32 %0, %3, %4;"));
#endif
#if __CUDA_ARCH__ >= 900
    CHECK(PTX("max.xorsign.abs.f32 %0, %1, %2;") + 3 * PTX("min.NaN.xorsign.abs.f32 %0, %1, %3;"));
    CHECK(PTX("min.xorsign.abs.f16x2 %0, %1, %2;") + 3 * PTX("max.NaN.xorsign.abs.bf16x2 %0, %1, %3;"));
    CHECK(PTX(".reg .b32 t; lop3.b32 t, %1, 0x7fff, 0x7ff7, 0xba; fma.rn.oob.f16x2 %0, t, %2, %3;") + 3 * PTX("fma.rn.oob.relu.bf16x2 %0, %1, %2, %3;"));
    CHECK(PTX16("cvt.rn.f16.bf16 h, l;") + 3 * PTX16("cvt.rn.bf16.f16 h, l;") + 5 * PTX16("cvt.rmi.bf16.bf16 h, l;"));
    CHECK(PTX("cvt.rz.relu.tf32.f32 %0, %1;") + 3 * __bfloat16_as_ushort(__ull2bfloat16_rn(wide >> (c & 63))));
    CHECK(PTX("add.bf16x2 %0, %1, %2;") + 3 * PTX("mul.bf16x2 %0, %1, %3;") + 5 * PTX("set.gt.bf16x2.bf16x2 %0, %1, %4;"));
    CHECK(PTX16("cvt.rn.bf16.s32 h, %2;") + 3 * PTX16("cvt.rn.bf16.f64 h, w;"));
    CHECK(PTX("cvt.rn.tf32.f32 %0, %1;"));
    CHECK(PTX16("cvt.f32.f16 %0, m; cvt.rn.satfinite.e4m3x2.f32 h, %0, %2;") + 3 * PTX16("cvt.f32.f16 %0, l; cvt.rn.satfinite.e5m2x2.f32 h, %3, %0;"));
    CHECK(PTX16("cvt.rn.satfinite.e4m3x2.f16x2 h, %2;") + 3 * PTX16("cvt.rn.satfinite.e5m2x2.f16x2 h, %3;"));
    CHECK(PTX(".reg .b16 l, m; mov.b32 {l, m}, %1; cvt.rn.f16x2.e4m3x2 %0, l;") + 3 * PTX(".reg .b16 l, m; mov.b32 {l, m}, %1; cvt.rn.f16x2.e5m2x2 %0, m;"));
    CHECK(PTX(".reg .b16 l, m; cvt.rn.satfinite.e4m3x2.f32 l, %1, %2; cvt.rn.satfinite.e4m3x2.f32 m, %3, %4; mov.b32 %0, {l, m};"));
#endif
}

INLINE void collectives(volatile u32 *hashes, u32 a, u32 b, u32 c, u32 d)
{
    CHECK(__shfl_sync(~0u, a, b));
    CHECK(__shfl_sync(~0u, a, b, 8));
    CHECK(__shfl_up_sync(~0u, a, b & 7) + 3 * __shfl_up_sync(~0u, a, b & 3, 4));
    CHECK(__shfl_down_sync(~0u, a, b & 7) + 3 * __shfl_down_sync(~0u, a, b & 15, 16));
    CHECK(__shfl_xor_sync(~0u, a, b & 31) + 3 * __shfl_xor_sync(~0u, a, b & 31, 8));
    CHECK(PTX(".reg .pred p; shfl.sync.up.b32 %0|p, %1, %2, %3, -1; @!p not.b32 %0, %0;"));
    CHECK(PTX(".reg .pred p; shfl.sync.idx.b32 %0|p, %1, %2, %3, -1; @!p not.b32 %0, %0;"));
    CHECK(__ballot_sync(~0u, a < b));
    CHECK(__any_sync(~0u, a == 1) + 2 * __all_sync(~0u, b != 1) + 4 * __uni_sync(~0u, c == 1));
    CHECK(__match_any_sync(~0u, a & 7));
    CHECK(__match_any_sync(~0u, (u64) (a & 3) << 32 | b & 1));
    CHECK(PTX(".reg .pred p; .reg .b32 t; min.u32 t, %1, 1; match.all.sync.b32 %0|p, t, -1; @p add.u32 %0, %0, 5;"));
    CHECK(PTX("mov.u32 %0, %%lanemask_lt;") + 3 * PTX("mov.u32 %0, %%lanemask_ge;"));
    CHECK(PTX("mov.u32 %0, %%lanemask_le;") + 3 * PTX("mov.u32 %0, %%lanemask_gt;") + PTX("mov.u32 %0, %%lanemask_eq;"));
#if __CUDA_ARCH__ >= 800
    CHECK(__reduce_add_sync(~0u, a) + 3 * __reduce_min_sync(~0u, (int) b) + 5 * __reduce_max_sync(~0u, c));
    CHECK(__reduce_and_sync(~0u, a | b | c | d) + 3 * __reduce_or_sync(~0u, a & b & c & d) + __reduce_xor_sync(~0u, a));
#endif
}

/* With SPREAD 0 all lanes draw alike, and the compiler moves what it can to the uniform datapath. */
template <void (*CHECKS)(volatile u32 *, u32, u32, u32, u32), int SPREAD>
INLINE void run(u32 *recorded, int record)
{
    __shared__ volatile u32 differs[LINES];
    volatile u32 hashes[LINES];
    u32 state = 1 + SPREAD * threadIdx.x * 0x632be5abu;

#pragma unroll 1
    for (int line = 0; line < LINES; line++)
        hashes[line] = 0;
#pragma unroll 1
    for (int round = 0; round < ROUNDS; round++) {
        u32 a = draw(state), b = draw(state), c = draw(state), d = draw(state);

        CHECKS(hashes, a, b, c, d);
    }
#pragma unroll 1
    for (int line = 0; line < LINES; line++) {
        u32 hash = hashes[line] * (2 * threadIdx.x + 1);
        bool hashed = __any_sync(~0u, hash != 0); /* sm_75 lacks some lines */

        for (int partner = 1; partner < 32; partner *= 2)
            hash += __shfl_xor_sync(~0u, hash, partner);
        if (record)
            recorded[line] = hash;
        else if (hashed && hash != recorded[line])
            differs[line] = 1;
    }
}

extern "C" __global__ void check_integers(u32 *recorded, int record) { run<integers, 1>(recorded, record); }
extern "C" __global__ void check_uniform(u32 *recorded, int record) { run<integers, 0>(recorded, record); }
extern "C" __global__ void check_reals(u32 *recorded, int record) { run<reals, 1>(recorded, record); }
extern "C" __global__ void check_collectives(u32 *recorded, int record) { run<collectives, 1>(recorded, record); }
