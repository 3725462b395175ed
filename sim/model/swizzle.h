/* XOR swizzles, and the ones that TMA and wgmma apply. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* CuTe's Sw<B,M,S>. It XORs `bits` bits of an offset into the bits that lie `shift` lower, and leaves the
 * lowest `base` bits alone. */
typedef struct {
    int bits, base, shift;
} CuteSwizzle;

static inline int64_t
cute_swizzle(CuteSwizzle swizzle, int64_t offset)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): cute_swizzle_check() bounds both */
    int64_t mask = ((INT64_C(1) << swizzle.bits) - 1) << swizzle.base;

    if (swizzle.shift < 0)
        return offset ^ ((offset & mask) << -swizzle.shift);
    return offset ^ (offset >> swizzle.shift & mask);
}

/* The swizzle of byte addresses in the mode of 32, 64 or 128 B. Within each span of that size, a 16 B chunk's
 * number is XORed with the number of its 128 B row.
 * Documented: CUDA C++ Programming Guide, "TMA Swizzle". */
static inline CuteSwizzle
tma_swizzle(unsigned span_bytes)
{
    return (CuteSwizzle){ .bits = __builtin_ctz(span_bytes / 16), .base = 4, .shift = 3 };
}

/* The modes of a tensor map or a matrix descriptor. */
typedef enum {
    SWIZZLE_UNKNOWN,
    SWIZZLE_NONE,
    SWIZZLE_32B,
    SWIZZLE_64B,
    SWIZZLE_128B,
    SWIZZLE_128B_ATOM_32B, /* Blackwell: moves pairs of chunks */
    SWIZZLE_128B_ATOM_64B, /* Blackwell: moves fours of chunks */
    N_SWIZZLES,
} Swizzle;

/* The width of the rows that a mode permutes: 16 without a swizzle, else 32, 64 or 128. */
unsigned swizzle_span_bytes(Swizzle swizzle);
/* Whether some mode has rows of this width. */
bool is_swizzle_span(int64_t span_bytes);
/* Takes an address in shared memory, not an offset in the tile. It is its own inverse. */
uint32_t swizzle_address(Swizzle swizzle, uint32_t address);
/* "none", "32B", "64B", "128B", ... */
const char *swizzle_name(Swizzle swizzle);
gboolean swizzle_parse(const char *name, Swizzle *swizzle, GError **error);
