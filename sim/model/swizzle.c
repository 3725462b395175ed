#include "model/swizzle.h"

#include "base/error.h"

/* An atom is the unit that moves. Documented: cuda.h's CUtensorMapSwizzle; CuTe's Swizzle<2, 5, 2>. */
static const struct {
    const char *name;
    unsigned span_bytes, atom_bytes;
} swizzles[N_SWIZZLES] = {
    [SWIZZLE_UNKNOWN] = { .name = "unknown", .span_bytes = 16, .atom_bytes = 16 },
    [SWIZZLE_NONE] = { .name = "none", .span_bytes = 16, .atom_bytes = 16 },
    [SWIZZLE_32B] = { .name = "32B", .span_bytes = 32, .atom_bytes = 16 },
    [SWIZZLE_64B] = { .name = "64B", .span_bytes = 64, .atom_bytes = 16 },
    [SWIZZLE_128B] = { .name = "128B", .span_bytes = 128, .atom_bytes = 16 },
    [SWIZZLE_128B_ATOM_32B] = { .name = "128B_ATOM_32B", .span_bytes = 128, .atom_bytes = 32 },
    [SWIZZLE_128B_ATOM_64B] = { .name = "128B_ATOM_64B", .span_bytes = 128, .atom_bytes = 64 },
};

unsigned
swizzle_span_bytes(Swizzle swizzle)
{
    return swizzles[swizzle].span_bytes;
}

bool
is_swizzle_span(int64_t span_bytes)
{
    for (Swizzle swizzle = 0; swizzle < N_SWIZZLES; swizzle++) {
        if (swizzles[swizzle].span_bytes == span_bytes)
            return true;
    }
    return false;
}

uint32_t
swizzle_address(Swizzle swizzle, uint32_t address)
{
    CuteSwizzle chunks = tma_swizzle(swizzles[swizzle].span_bytes);
    int wider = __builtin_ctz(swizzles[swizzle].atom_bytes) - chunks.base;

    return cute_swizzle((CuteSwizzle){ chunks.bits - wider, chunks.base + wider, chunks.shift - wider },
                        address);
}

const char *
swizzle_name(Swizzle swizzle)
{
    return swizzles[swizzle].name;
}

gboolean
swizzle_parse(const char *name, Swizzle *swizzle, GError **error)
{
    for (*swizzle = 0; *swizzle < N_SWIZZLES; (*swizzle)++) {
        if (g_ascii_strcasecmp(name, swizzles[*swizzle].name) == 0)
            return TRUE;
    }
    return fail_input(error, "'%.40s' is not a swizzle mode: write none, 32B, 64B, 128B, %s or %s", name,
                      swizzle_name(SWIZZLE_128B_ATOM_32B), swizzle_name(SWIZZLE_128B_ATOM_64B));
}
