/* A swizzle in the code's own index arithmetic shows only in the addresses. Without one, each bit of a lane's
 * number flips at most one bit of its address, as in tile[lane % 8][lane / 8]. With one, it flips several. */
#include "fix/candidate.h"

#include "base/integers.h"

enum {
    LEAST_LANES = 4, /* fewer fit any pattern */
};

typedef enum {
    LANES_PLAIN,
    LANES_SWIZZLED,
    LANES_IRREGULAR, /* their addresses are no XOR of those of lanes 0, 1, 2, 4, ... */
} LanePattern;

/* Rows are first widened to a power of two, so that padding does not look like a swizzle. */
static uint32_t
position_of(const Workload *workload, const Sample *sample, unsigned lane, CuteSwizzle undo_bytes)
{
    uint32_t offset = cute_swizzle(undo_bytes, sample->lanes.shared[lane]);

    return workload->row_bytes == 0
               ? offset
               : with_new_rows(workload, 1U << g_bit_storage(workload->row_bytes - 1), offset);
}

static LanePattern
pattern_of(const Workload *workload, const Sample *sample, CuteSwizzle undo_bytes)
{
    unsigned n_lanes = sample->inside == UINT32_MAX ? WARP_LANES : first_lane(~sample->inside);
    uint32_t first = position_of(workload, sample, 0, undo_bytes);
    uint32_t flips[WARP_LANES] = { 0 };
    LanePattern pattern = LANES_PLAIN;

    for (unsigned lane = 1; lane < n_lanes && n_lanes >= LEAST_LANES; lane++) {
        unsigned lowest = lane & -lane;
        uint32_t position = position_of(workload, sample, lane, undo_bytes);

        flips[lane] = position ^ first;
        if (flips[lane] != (flips[lowest] ^ flips[lane ^ lowest]))
            return LANES_IRREGULAR;
        /* A step that carries, as from row 12 to row 16, also flips several bits. */
        if (lane == lowest && !has_one_bit_at_most(flips[lane]) && !has_one_bit_at_most(position - first))
            pattern = LANES_SWIZZLED;
    }
    return pattern;
}

bool
looks_swizzled(const Workload *workload)
{
    for (unsigned i = 0; i < workload->samples->len; i++) {
        if (pattern_of(workload, sample_at(workload->samples, i), (CuteSwizzle){ 0 }) == LANES_SWIZZLED)
            return true;
    }
    return false;
}

static bool
explains_every_request(const Workload *workload, CuteSwizzle on_bytes)
{
    for (unsigned i = 0; i < workload->samples->len; i++) {
        if (pattern_of(workload, sample_at(workload->samples, i), on_bytes) != LANES_PLAIN)
            return false;
    }
    return true;
}

static CuteSwizzle
on_bytes(CuteSwizzle swizzle, UnitView view)
{
    swizzle.base += swizzle.bits != 0 ? __builtin_ctz(view.space.unit_bytes) : 0;
    return swizzle;
}

/* NULL unless exactly one fits. */
static const CuteSwizzle *
find_present(const Workload *workload, UnitView view, const GArray *swizzles)
{
    const CuteSwizzle *found = NULL;

    for (unsigned i = 0; i < swizzles->len; i++) {
        const CuteSwizzle *swizzle = &g_array_index(swizzles, CuteSwizzle, i);

        if (!explains_every_request(workload, on_bytes(*swizzle, view)))
            continue;
        if (found != NULL)
            return NULL;
        found = swizzle;
    }
    return found;
}

/* A swizzle is its own inverse, so each map applies the present one again and then the new one. */
void
list_swizzle_changes(const Workload *workload, UnitView view, GArray *candidates)
{
    g_autoptr(GArray) swizzles = list_cute_swizzles(view);
    const CuteSwizzle *found = workload->region->array->mapping == NULL &&
                                       view.row_bytes == workload->row_bytes &&
                                       is_power_of_two(view.space.unit_bytes)
                                   ? find_present(workload, view, swizzles)
                                   : NULL;
    uint32_t columns[MAX_INDEX_BITS];

    if (found == NULL)
        return;

    CuteSwizzle present = *found;

    for (unsigned bit = 0; bit < MAX_INDEX_BITS; bit++)
        columns[bit] = cute_swizzle(present, 1U << bit);
    g_array_prepend_vals(swizzles, &(CuteSwizzle){ 0 }, 1);
    for (unsigned i = 0; i < swizzles->len; i++) {
        CuteSwizzle wanted = g_array_index(swizzles, CuteSwizzle, i);
        Candidate candidate = { .kind = FIX_SWIZZLE,
                                .row_bytes = view.row_bytes,
                                .unit_bytes = view.space.unit_bytes,
                                .map = xor_map_of_columns(columns, wanted),
                                .replaced = on_bytes(present, view),
                                .replacement = on_bytes(wanted, view) };

        if (candidate.map.kind != INDEX_MAP_PLAIN)
            g_array_append_val(candidates, candidate);
    }
}
