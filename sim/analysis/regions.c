/* Asking about regions. region_search.c finds them. */
#include "analysis/regions.h"

#include "analysis/diagnosis/diagnosis.h"

enum {
    SHORTEST_ROW_BYTES = 32,
};

unsigned
regions_below(const GPtrArray *regions, uint32_t address_bytes)
{
    unsigned low = 0;

    for (unsigned high = regions->len; low < high;) {
        unsigned middle = (low + high) / 2;

        if (region_end_byte(regions->pdata[middle]) <= address_bytes)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const Region *
region_at(const GPtrArray *regions, uint32_t address_bytes)
{
    unsigned index = regions_below(regions, address_bytes);

    return index < regions->len && region_holds(regions->pdata[index], address_bytes) ? regions->pdata[index]
                                                                                      : NULL;
}

uint32_t
lanes_inside(const Region *region, const Lanes *lanes)
{
    uint32_t inside = 0;

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        inside |= (uint32_t) region_holds(region, lanes->shared[lane]) << lane;
    return inside & lanes->active;
}

unsigned
regions_take_lanes(const GPtrArray *regions, const Lanes *lanes, uint32_t *rest, uint32_t *inside)
{
    for (; *rest != 0; *rest &= *rest - 1) {
        uint32_t address_bytes = lanes->shared[__builtin_ctz(*rest)];
        unsigned index = regions_below(regions, address_bytes);

        if (index < regions->len && region_holds(regions->pdata[index], address_bytes)) {
            *inside = lanes_inside(regions->pdata[index], lanes);
            *rest &= ~*inside;
            return index;
        }
    }
    return regions->len;
}

char *
region_declaration(const Region *region)
{
    const Array *array = region->array;

    if (!region->named || array->element_type == NULL)
        return g_strdup(array->name);

    GString *text = g_string_new(NULL);

    g_string_printf(text, "%s %s", array->element_type, array->name);
    for (unsigned axis = 0; axis < array->rank; axis++)
        g_string_append_printf(text, "[%u]", array->shape[axis]);
    return g_string_free(text, FALSE);
}

double
site_sample_scale(const SiteProfile *site)
{
    double kept = 0;

    for (unsigned i = 0; site->distinct_is_sample && i < site->distinct->len; i++)
        kept += (double) ((const Request *) site->distinct->pdata[i])->count;
    return kept > 0 ? (double) (site->total.requests + site->examples.requests) / kept : 1;
}

bool
region_element_at(const Region *region, uint32_t address_bytes, uint32_t index[MAX_ARRAY_RANK])
{
    const Array *array = region->array;
    uint32_t logical_bytes;

    if (!mapping_locate(region->mapping, address_bytes - array->base_bytes, &logical_bytes))
        return false;

    uint32_t element = logical_bytes / array->element_bytes;

    for (unsigned axis = array->rank; axis-- > 0; element /= array->shape[axis])
        index[axis] = element % array->shape[axis];
    return true;
}

unsigned
region_widest_access_bytes(const Region *region)
{
    unsigned widest_bytes = 1;

    for (unsigned i = 0; i < region->sites->len; i++)
        widest_bytes =
            MAX(widest_bytes, ((const SiteProfile *) region->sites->pdata[i])->site->op.width_bytes);
    return widest_bytes;
}

/* The rows of ldmatrix and stmatrix are eight 16-bit elements. */
unsigned
region_element_bytes(const Region *region)
{
    unsigned narrowest_bytes = region_widest_access_bytes(region);

    for (unsigned i = 0; i < region->sites->len; i++) {
        const Op *op = &((const SiteProfile *) region->sites->pdata[i])->site->op;

        narrowest_bytes = MIN(
            narrowest_bytes, op->kind == OP_LOAD_MATRIX || op->kind == OP_STORE_MATRIX ? 2 : op->width_bytes);
    }
    return region->array->element_type != NULL ? region->array->element_bytes : narrowest_bytes;
}

/* Under a swizzle, each bit of a lane's number flips several bits of the offset, of which the highest is its
 * step. Padded rows can look the same, but their steps add up, and do not fall short of doubling: 144, 288,
 * 576 go on to 1,152, and not to 1,024. Only swizzled offsets are changed. */
static void
remove_swizzle(uint32_t offsets[WARP_LANES], unsigned n_lanes)
{
    uint32_t plain[WARP_LANES] = { 0 };
    bool is_swizzled = false;

    for (unsigned lane = 1; lane < n_lanes; lane++) {
        unsigned lowest = lane & -lane, others = lane ^ lowest, before = lowest / 2;
        uint32_t flips = offsets[lowest] ^ offsets[0];

        if (flips == 0 || offsets[lane] != (offsets[others] ^ flips))
            return;
        plain[lane] = plain[others] + (1U << (g_bit_storage(flips) - 1));
        is_swizzled |= offsets[lane] != offsets[others] + offsets[lowest] - offsets[0] ||
                       (plain[lowest] == 2 * plain[before] && flips < 2 * (offsets[before] ^ offsets[0]));
    }
    if (is_swizzled)
        memcpy(offsets, plain, sizeof plain);
}

/* The distance between the rows that a request touches, or 0. Either each lane is in a row of its own, as in
 * tile[lane][0], or a few lanes share one, as in tile[lane / 4][lane % 4]. */
static uint32_t
row_step(const Region *region, const Lanes *lanes)
{
    uint32_t address[WARP_LANES];
    uint32_t inside = lanes_inside(region, lanes);
    unsigned first = inside != 0 ? first_lane(inside) : 0;
    unsigned n_lanes = __builtin_ctzll(~(uint64_t) (inside >> first)), row_lanes = 2;

    if (n_lanes < 3)
        return 0;
    for (unsigned i = 0; i < n_lanes; i++)
        address[i] = lanes->shared[first + i] - region->array->base_bytes;
    remove_swizzle(address, n_lanes);

    uint32_t step = address[1] - address[0], flipped = address[1] ^ address[0];

    while (row_lanes < n_lanes && address[row_lanes] - address[row_lanes - 1] == step)
        row_lanes++;
    /* Under a swizzle the steps vary, but the highest bit that changes is still the row's. */
    if (row_lanes == 2 && n_lanes > 3 && flipped >= SHORTEST_ROW_BYTES &&
        flipped == (address[3] ^ address[2]) && __builtin_popcount(flipped) > 1 &&
        __builtin_popcount(step) > 1)
        return 1U << (g_bit_storage(flipped) - 1);

    uint32_t next_row = row_lanes < n_lanes ? address[row_lanes] - address[0] : 0;
    bool steps_within_row =
        (int32_t) step < 2 * SHORTEST_ROW_BYTES && (int32_t) next_row > (int32_t) (step * row_lanes);

    step = steps_within_row ? next_row : step;
    return (int32_t) step >= SHORTEST_ROW_BYTES ? step : 0;
}

static uint32_t
span_bytes(const Region *region, const Lanes *lanes)
{
    uint32_t low = UINT32_MAX, high = 0;

    for (uint32_t rest = lanes_inside(region, lanes); rest != 0; rest &= rest - 1) {
        low = MIN(low, lanes->shared[first_lane(rest)]);
        high = MAX(high, lanes->shared[first_lane(rest)]);
    }
    return high - MIN(low, high);
}

/* Each instruction votes with its worst request, and twice if that has conflicts. Only requests that reach
 * further than `least_span_bytes` take part. `widest_span_bytes` gets the furthest reach among the winner's
 * voters. */
static uint32_t
vote_on_row_step(const Region *region, uint32_t least_span_bytes, uint32_t *widest_span_bytes)
{
    g_autoptr(GHashTable) votes = g_hash_table_new(NULL, NULL), spans = g_hash_table_new(NULL, NULL);
    uint32_t best = 0;
    unsigned most_votes = 0;

    for (unsigned i = 0; i < region->sites->len; i++) {
        const SiteProfile *site = region->sites->pdata[i];
        uint32_t span = span_bytes(region, &site->worst);
        uint32_t step = site->random || lanes_look_scattered(&site->worst) || span <= least_span_bytes
                            ? 0
                            : row_step(region, &site->worst);
        void *key = GUINT_TO_POINTER(step);
        unsigned n = GPOINTER_TO_UINT(g_hash_table_lookup(votes, key)) + 1 +
                     (site->total.conflicts + site->examples.conflicts > 0);

        g_hash_table_insert(votes, key, GUINT_TO_POINTER(n));
        if (span > GPOINTER_TO_UINT(g_hash_table_lookup(spans, key)))
            g_hash_table_insert(spans, key, GUINT_TO_POINTER(span));
        if (step != 0 && n > most_votes) {
            most_votes = n;
            best = step;
        }
    }
    *widest_span_bytes = GPOINTER_TO_UINT(g_hash_table_lookup(spans, GUINT_TO_POINTER(best)));
    return best;
}

/* The commonest step may be a stride within a row. That shows where other requests take steps which are
 * longer than those requests reach, and are no multiple of it. */
static uint32_t
commonest_row_step(const Region *region)
{
    uint32_t span, longer_span;
    uint32_t step = vote_on_row_step(region, 0, &span);
    uint32_t longer = step != 0 ? vote_on_row_step(region, span, &longer_span) : 0;

    return step != 0 && longer > span && longer % step != 0 ? longer : step;
}

uint32_t
region_row_bytes(const Region *region)
{
    const Array *array = region->array;

    return array->rank > 1 ? array->shape[array->rank - 1] * array->element_bytes
                           : commonest_row_step(region);
}
