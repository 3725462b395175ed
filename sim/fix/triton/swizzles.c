/* Compiling every swizzle would take minutes, so each is first estimated from the kernel's present requests:
 * their elements move, and an access that is wider than the swizzle's `vec` is split, as Triton splits it.
 * The best estimates are compiled. Triton may also widen accesses or pick ldmatrix, which an estimate cannot
 * foresee, so the usual swizzles for the widest and the narrowest access are compiled as well. */
#include "fix/triton/swizzles.h"

#include "fix/fix.h"

enum {
    MAX_VECTOR_BYTES = 64, /* of a swizzle: a larger one moves nothing to another bank */
};

bool
totals_are_cheaper(const Totals *one, const Totals *other)
{
    return one->cycles != other->cycles ? one->cycles < other->cycles : one->wavefronts < other->wavefronts;
}

int
swizzle_trials_compare(const void *one, const void *other)
{
    const Totals *a = &((const SwizzleTrial *) one)->after, *b = &((const SwizzleTrial *) other)->after;
    int order = totals_are_cheaper(b, a) - totals_are_cheaper(a, b);

    return order != 0 ? order : (a->requests > b->requests) - (a->requests < b->requests);
}

/* Applying it twice gives the same offset back. */
static uint32_t
swizzled_offset(const TritonTile *tile, TritonSwizzle swizzle, uint32_t offset_bytes)
{
    uint32_t row = offset_bytes / (tile->columns * tile->element_bytes) % tile->rows;

    return offset_bytes ^
           swizzle.vec * (row / swizzle.per_phase % swizzle.max_phase) % tile->columns * tile->element_bytes;
}

typedef struct {
    const KernelProfile *kernel;
    const Arch *arch;
    const TritonTile *tile;
    GPtrArray *sites; /* SiteProfile: those on the tile's lines */
    uint32_t base_bytes;
} TileUse;

/* False if the instruction cannot be split as the swizzle needs. */
static bool
replace_costs(const TileUse *use, const SiteProfile *site, TritonSwizzle swizzle, Totals *total)
{
    const TritonTile *tile = use->tile;
    const Op *whole = &site->site->op;
    Op piece = *whole;

    if (swizzle.max_phase > 1)
        piece.width_bytes = MIN(whole->width_bytes, swizzle.vec * tile->element_bytes);
    if (piece.width_bytes < whole->width_bytes && whole->kind != OP_LOAD && whole->kind != OP_STORE)
        return false;
    for (unsigned i = 0; i < site->distinct->len; i++) {
        const Request *request = site->distinct->pdata[i];
        Lanes moved = request->lanes;

        totals_add_cost(total, cost_of(use->arch, whole, &request->lanes), -request->count);
        for (unsigned first_byte = 0; first_byte < whole->width_bytes; first_byte += piece.width_bytes) {
            for (unsigned lane = 0; lane < WARP_LANES; lane++) {
                uint32_t offset_bytes = request->lanes.shared[lane] + first_byte - use->base_bytes;

                moved.shared[lane] =
                    use->base_bytes +
                    swizzled_offset(tile, swizzle, swizzled_offset(tile, tile->swizzle, offset_bytes));
            }
            if (!op_check_lanes(&piece, &moved, NULL))
                return false;
            totals_add_cost(total, cost_of(use->arch, &piece, &moved), request->count);
        }
    }
    return true;
}

/* A swizzle that cannot be estimated keeps the present totals. */
static SwizzleTrial
estimate(const TileUse *use, TritonSwizzle swizzle)
{
    SwizzleTrial trial = { swizzle, use->kernel->total };

    for (unsigned i = 0; i < use->sites->len; i++) {
        if (!replace_costs(use, use->sites->pdata[i], swizzle, &trial.after))
            return (SwizzleTrial){ swizzle, use->kernel->total };
    }
    return trial;
}

static bool
swizzles_are_alike(TritonSwizzle one, TritonSwizzle other)
{
    return one.max_phase == other.max_phase &&
           (one.max_phase == 1 || (one.vec == other.vec && one.per_phase == other.per_phase));
}

static void
add_new(GArray *trials, const TritonTile *tile, SwizzleTrial trial)
{
    bool is_new = !swizzles_are_alike(trial.swizzle, tile->swizzle);

    for (unsigned i = 0; i < trials->len; i++)
        is_new &= !swizzles_are_alike(trial.swizzle, g_array_index(trials, SwizzleTrial, i).swizzle);
    if (is_new)
        g_array_append_val(trials, trial);
}

/* It spreads consecutive rows over the banks. */
static TritonSwizzle
usual_swizzle(const TritonTile *tile, uint32_t vec)
{
    uint32_t row_bytes = tile->columns * tile->element_bytes;
    uint32_t per_phase = MAX(BANK_ROW_BYTES / row_bytes, 1);
    uint32_t max_phase =
        MIN(MIN(row_bytes, BANK_ROW_BYTES) / (vec * tile->element_bytes), tile->rows / per_phase);

    return max_phase > 1 ? (TritonSwizzle){ vec, per_phase, max_phase } : (TritonSwizzle){ 1, 1, 1 };
}

static SwizzleTrial
best_of_width(const TileUse *use, uint32_t vec)
{
    const TritonTile *tile = use->tile;
    uint32_t most_phases =
        MIN(tile->columns * tile->element_bytes, BANK_ROW_BYTES) / (vec * tile->element_bytes);
    SwizzleTrial best = estimate(use, usual_swizzle(tile, vec));

    for (uint32_t per_phase = 1; per_phase < tile->rows; per_phase *= 2) {
        for (uint32_t max_phase = MIN(most_phases, tile->rows / per_phase); max_phase > 1; max_phase /= 2) {
            SwizzleTrial trial = estimate(use, (TritonSwizzle){ vec, per_phase, max_phase });

            if (totals_are_cheaper(&trial.after, &best.after))
                best = trial;
        }
    }
    return best;
}

GArray *
promising_swizzles(const KernelProfile *kernel, const Arch *arch, const TritonTile *tile, unsigned n_best)
{
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    TileUse use = { kernel, arch, tile, sites, UINT32_MAX };
    GArray *trials = g_array_new(FALSE, FALSE, sizeof(SwizzleTrial));

    for (unsigned i = 0; i < kernel->sites->len; i++) {
        SiteProfile *site = kernel->sites->pdata[i];

        if (site->total.requests > 0 && site->examples.requests == 0 &&
            op_addresses_arrays(&site->site->op) && triton_tile_is_used_at(tile, site->site->at)) {
            g_ptr_array_add(sites, site);
            use.base_bytes = MIN(use.base_bytes, site->low_byte);
        }
    }
    for (uint32_t vec = MAX_VECTOR_BYTES / tile->element_bytes; vec > 0; vec /= 2)
        add_new(trials, tile, best_of_width(&use, vec));
    add_new(trials, tile, estimate(&use, (TritonSwizzle){ 1, 1, 1 }));
    g_array_sort(trials, swizzle_trials_compare);
    /* Without line information, no estimate tells one swizzle from another. */
    if (sites->len > 0)
        g_array_set_size(trials, MIN(trials->len, n_best));
    add_new(trials, tile, estimate(&use, usual_swizzle(tile, WIDEST_ACCESS_BYTES / tile->element_bytes)));
    add_new(trials, tile, estimate(&use, usual_swizzle(tile, MAX(BANK_BYTES / tile->element_bytes, 1))));
    return trials;
}
