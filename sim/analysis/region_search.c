/* Finding a kernel's regions, and the tiles within one. */
#include "analysis/regions.h"

#include "analysis/tile_arrays.h"

#include <stdlib.h>
#include <string.h>

/* Addresses that one site touches, or several that overlap. */
typedef struct {
    uint32_t low_byte, end_byte;
    const Site *site;
} Span;

void
region_free(Region *region)
{
    array_free(region->array);
    mapping_free(region->mapping);
    g_ptr_array_unref(region->sites);
    g_free(region);
}

static Region *
region_new(const Array *declared, bool named)
{
    Region *region = g_new0(Region, 1);
    Array array = *declared;

    if (array.rank == 0 && array.element_bytes != 0 && array.size_bytes % array.element_bytes == 0) {
        array.rank = 1;
        array.shape[0] = array.size_bytes / array.element_bytes;
    }
    if (array.rank != 0 && array.element_bytes != 0)
        region->mapping = mapping_new(&array, NULL);
    /* A trace may describe an array in a way that does not add up. Its bytes are still a region. */
    if (region->mapping == NULL || mapping_size_bytes(region->mapping) > array.size_bytes) {
        mapping_free(region->mapping);
        array = (Array){ array.name, array.base_bytes, array.size_bytes, NULL, 1, 1, { array.size_bytes } };
        region->mapping = mapping_new(&array, NULL);
    }
    region->array = array_copy(&array);
    region->named = named;
    region->sites = g_ptr_array_new();
    return region;
}

static char *
name_by_addresses(uint32_t first_byte, uint32_t end_byte)
{
    return g_strdup_printf("shared[0x%x..0x%x)", first_byte, end_byte);
}

/* Of arrays that overlap, the first added stays. */
static void
add_region(GPtrArray *regions, const Array *array, bool named)
{
    uint64_t end_byte = (uint64_t) array->base_bytes + array->size_bytes;
    unsigned place = regions_below(regions, array->base_bytes);
    const Region *next = place < regions->len ? regions->pdata[place] : NULL;

    if (array->size_bytes > 0 && end_byte <= (next != NULL ? next->array->base_bytes : SHARED_LIMIT_BYTES))
        g_ptr_array_insert(regions, (int) place, region_new(array, named));
}

/* Gives an array without a layout the swizzle that the hardware applies to it. False if the hardware's tile
 * tells more than the array's own shape. `mapping` receives a string to free. */
static bool
agrees_with_tile(const Array *array, const Array *tile, char **mapping)
{
    if (array->mapping != NULL || array->base_bytes >= tile->base_bytes + tile->size_bytes ||
        tile->base_bytes >= array->base_bytes + array->size_bytes)
        return true;
    if (array->rank < 2 || tile->mapping == NULL)
        return array->rank >= 2;

    g_autoptr(Mapping) layout = mapping_new(tile, NULL);
    uint32_t span_bytes = layout != NULL ? mapping_tma_bytes(layout) : 0;
    uint32_t row_bytes = array->shape[array->rank - 1] * array->element_bytes;

    if (span_bytes == 0 || array->base_bytes % (MATRIX_ROWS * span_bytes) != 0 ||
        row_bytes % span_bytes != 0 ||
        (row_bytes > span_bytes && array->shape[array->rank - 2] != tile->shape[tile->rank - 2]))
        return false;
    if (*mapping == NULL)
        *mapping = g_strdup_printf(row_bytes > span_bytes ? "boxes(%u)" : "tma%u", span_bytes);
    return true;
}

/* A flat buffer that holds operands of wgmma is several tiles, which the accesses tell apart better than its
 * name. */
static bool
is_buffer_of_operands(const Array *array, const GArray *uses)
{
    for (unsigned i = 0; i < uses->len && array->rank < 2 && array->mapping == NULL; i++) {
        OperandUse use = g_array_index(uses, OperandUse, i);

        if (op_is_mma(use.op) && use.operand->has_address &&
            use.operand->address - array->base_bytes < array->size_bytes)
            return true;
    }
    return false;
}

static bool
some_request_spans(const KernelProfile *kernel, const Region *first, const Region *second)
{
    for (unsigned i = 0; i < kernel->sites->len; i++) {
        const GPtrArray *requests = ((const SiteProfile *) kernel->sites->pdata[i])->distinct;

        for (unsigned r = 0; requests != NULL && r < requests->len; r++) {
            const Lanes *lanes = &((const Request *) requests->pdata[r])->lanes;

            if (lanes_inside(first, lanes) != 0 && lanes_inside(second, lanes) != 0)
                return true;
        }
    }
    return false;
}

/* A pointer into dynamic shared memory may mark a column of a tile, and not the start of another. */
static void
join_interleaved_pieces(GPtrArray *regions, const KernelProfile *kernel)
{
    for (unsigned i = regions->len; i-- > 1;) {
        Region *first = regions->pdata[i - 1], *second = regions->pdata[i];
        Array whole = *first->array;

        if (whole.storage != STORAGE_POINTER || second->array->storage != STORAGE_POINTER ||
            whole.rank != 1 || whole.size_bytes > second->array->size_bytes / 2 ||
            region_end_byte(first) != second->array->base_bytes || !some_request_spans(kernel, first, second))
            continue;
        whole.size_bytes += second->array->size_bytes;
        whole.rank = 0;
        regions->pdata[i - 1] = region_new(&whole, true);
        region_free(first);
        g_ptr_array_remove_index(regions, i);
    }
}

static void
add_known_regions(GPtrArray *regions, const KernelProfile *kernel, const GPtrArray *tiles)
{
    g_autoptr(GArray) uses = list_operand_uses(kernel);

    for (unsigned i = 0; i < kernel->arrays->len; i++) {
        Array array = *(const Array *) kernel->arrays->pdata[i];
        g_autofree char *mapping = NULL;
        bool agrees = !is_buffer_of_operands(&array, uses);

        for (unsigned t = 0; t < tiles->len && agrees; t++)
            agrees = agrees_with_tile(&array, tiles->pdata[t], &mapping);
        array.mapping = mapping != NULL ? mapping : array.mapping;
        if (agrees)
            add_region(regions, &array, true);
    }
    join_interleaved_pieces(regions, kernel);
    for (unsigned i = 0; i < tiles->len; i++) {
        Array tile = *(const Array *) tiles->pdata[i];
        g_autofree char *name = name_by_addresses(tile.base_bytes, tile.base_bytes + tile.size_bytes);

        tile.name = name;
        add_region(regions, &tile, false);
    }
}

static bool
touches_memory(const SiteProfile *site)
{
    return site->end_byte > site->low_byte;
}

static GArray *
spans_in(GHashTable *spans_by_gap, unsigned gap)
{
    GArray *spans = g_hash_table_lookup(spans_by_gap, GUINT_TO_POINTER(gap));

    if (spans == NULL) {
        spans = g_array_new(FALSE, FALSE, sizeof(Span));
        g_hash_table_insert(spans_by_gap, GUINT_TO_POINTER(gap), spans);
    }
    return spans;
}

static void
note_access(GHashTable *spans_by_gap, const GPtrArray *named, const Site *site, uint32_t address_bytes)
{
    if (region_at(named, address_bytes) != NULL)
        return;

    GArray *spans = spans_in(spans_by_gap, regions_below(named, address_bytes));
    Span access = { address_bytes, address_bytes + site->op.width_bytes, site };

    if (spans->len == 0 || g_array_index(spans, Span, spans->len - 1).site != site)
        g_array_append_val(spans, access);

    Span *span = &g_array_index(spans, Span, spans->len - 1);

    span->low_byte = MIN(span->low_byte, access.low_byte);
    span->end_byte = MAX(span->end_byte, access.end_byte);
}

/* A site gets one span in each gap between named arrays that it touches. */
static void
note_site(GHashTable *spans_by_gap, const GPtrArray *named, const SiteProfile *site)
{
    unsigned first = regions_below(named, site->low_byte);
    const Region *next = first < named->len ? named->pdata[first] : NULL;

    note_access(spans_by_gap, named, site->site, site->low_byte);
    note_access(spans_by_gap, named, site->site, site->end_byte - site->site->op.width_bytes);
    if (next == NULL || site->end_byte <= next->array->base_bytes ||
        (region_holds(next, site->low_byte) && site->end_byte <= region_end_byte(next)))
        return;
    for (unsigned i = 0; site->distinct != NULL && i < site->distinct->len; i++) {
        const Request *request = site->distinct->pdata[i];

        for (uint32_t rest = request->lanes.active; rest != 0; rest &= rest - 1)
            note_access(spans_by_gap, named, site->site, request->lanes.shared[__builtin_ctz(rest)]);
    }
}

static int
compare_spans(const void *a, const void *b)
{
    const Span *left = a;
    const Span *right = b;

    return (left->low_byte > right->low_byte) - (left->low_byte < right->low_byte);
}

static bool
same_keys(GHashTable *a, GHashTable *b)
{
    GHashTableIter keys;
    void *key;

    if (g_hash_table_size(a) != g_hash_table_size(b))
        return false;
    g_hash_table_iter_init(&keys, a);
    while (g_hash_table_iter_next(&keys, &key, NULL)) {
        if (!g_hash_table_contains(b, key))
            return false;
    }
    return true;
}

/* Joins spans that overlap. Unrolling cuts one array into pieces that do not, so it also joins neighbours
 * that the very same source lines touch. */
static GArray *
join_spans(GArray *spans)
{
    GArray *joined = g_array_new(FALSE, FALSE, sizeof(Span));
    g_autoptr(GHashTable) previous_lines = NULL;

    g_array_sort(spans, compare_spans);
    for (unsigned i = 0; i < spans->len;) {
        GHashTable *lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        Span whole = g_array_index(spans, Span, i);

        for (; i < spans->len && g_array_index(spans, Span, i).low_byte < whole.end_byte; i++) {
            const Span *span = &g_array_index(spans, Span, i);

            whole.end_byte = MAX(whole.end_byte, span->end_byte);
            g_hash_table_add(
                lines, g_strjoin("\n", span->site->op.mnemonic, span->site->at, span->site->frames, NULL));
        }
        if (previous_lines != NULL && same_keys(lines, previous_lines))
            g_array_index(joined, Span, joined->len - 1).end_byte = whole.end_byte;
        else
            g_array_append_val(joined, whole);
        g_clear_pointer(&previous_lines, g_hash_table_unref);
        previous_lines = lines;
    }
    return joined;
}

/* Where an array most likely starts, given its lowest address seen: at a row of banks, else at a vector. */
static uint32_t
likely_start(uint32_t low_byte, uint32_t taken_bytes)
{
    for (uint32_t alignment = BANK_ROW_BYTES; alignment > 1; alignment /= 2) {
        if (low_byte / alignment * alignment >= taken_bytes)
            return low_byte / alignment * alignment;
    }
    return low_byte;
}

static void
add_unnamed_regions(GPtrArray *unnamed, GArray *spans, uint32_t gap_first_byte, uint32_t gap_end_byte)
{
    g_autoptr(GArray) joined = join_spans(spans);

    for (unsigned i = 0; i < joined->len; i++) {
        const Span *span = &g_array_index(joined, Span, i);
        uint32_t base = likely_start(span->low_byte, i > 0 ? span[-1].end_byte : gap_first_byte);
        uint32_t limit = i + 1 < joined->len ? likely_start(span[1].low_byte, span->end_byte) : gap_end_byte;
        uint32_t end = MIN(base + round_up(span->end_byte - base, BANK_ROW_BYTES), limit);
        g_autofree char *name = name_by_addresses(base, end);

        g_ptr_array_add(unnamed, region_new(&(Array){ name, base, end - base }, false));
    }
}

static int
compare_regions(const void *a, const void *b)
{
    uint32_t left = (*(Region *const *) a)->array->base_bytes;
    uint32_t right = (*(Region *const *) b)->array->base_bytes;

    return (left > right) - (left < right);
}

static bool
has_every_request(const SiteProfile *site)
{
    return site->distinct != NULL && !site->distinct_is_sample && !site->random;
}

static void
assign_by_requests(GPtrArray *regions, SiteProfile *site)
{
    for (unsigned i = 0; i < site->distinct->len; i++) {
        const Lanes *lanes = &((const Request *) site->distinct->pdata[i])->lanes;

        for (uint32_t rest = lanes->active; rest != 0; rest &= rest - 1) {
            const Region *region = region_at(regions, lanes->shared[__builtin_ctz(rest)]);
            GPtrArray *sites = region != NULL ? region->sites : NULL;

            if (sites != NULL && (sites->len == 0 || sites->pdata[sites->len - 1] != site))
                g_ptr_array_add(sites, site);
        }
    }
}

/* A site that steps from one stage of a buffer to the next passes over regions that it does not touch. */
static void
assign_sites(GPtrArray *regions, const GPtrArray *sites)
{
    for (unsigned i = 0; i < sites->len; i++) {
        SiteProfile *site = sites->pdata[i];
        unsigned first = regions_below(regions, site->low_byte);
        unsigned end = first;

        while (touches_memory(site) && end < regions->len &&
               ((const Region *) regions->pdata[end])->array->base_bytes < site->end_byte)
            end++;
        if (end > first + 2 && has_every_request(site)) {
            assign_by_requests(regions, site);
            continue;
        }
        for (unsigned r = first; r < end; r++)
            g_ptr_array_add(((Region *) regions->pdata[r])->sites, site);
    }
}

static GPtrArray *
find_with_tiles(const KernelProfile *kernel, const GPtrArray *tiles)
{
    GPtrArray *regions = g_ptr_array_new_with_free_func((GDestroyNotify) region_free);
    GPtrArray *unnamed = g_ptr_array_new();
    uint32_t gap_first_byte = 0;
    g_autoptr(GHashTable) spans_by_gap =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify) g_array_unref);

    add_known_regions(regions, kernel, tiles);
    for (unsigned i = 0; i < kernel->sites->len; i++) {
        if (touches_memory(kernel->sites->pdata[i]))
            note_site(spans_by_gap, regions, kernel->sites->pdata[i]);
    }
    for (unsigned gap = 0; gap < regions->len; gap++) {
        const Region *next = regions->pdata[gap];

        add_unnamed_regions(unnamed, spans_in(spans_by_gap, gap), gap_first_byte, next->array->base_bytes);
        gap_first_byte = region_end_byte(next);
    }
    add_unnamed_regions(unnamed, spans_in(spans_by_gap, regions->len), gap_first_byte, SHARED_LIMIT_BYTES);
    g_ptr_array_extend_and_steal(regions, unnamed);
    g_ptr_array_sort(regions, compare_regions);
    assign_sites(regions, kernel->sites);
    return regions;
}

GPtrArray *
regions_find(const KernelProfile *kernel)
{
    g_autoptr(GPtrArray) tiles = infer_tile_arrays(kernel);

    return find_with_tiles(kernel, tiles);
}

GPtrArray *
regions_find_without_tiles(const KernelProfile *kernel)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();

    return find_with_tiles(kernel, none);
}

Region *
region_in_rows(const Region *flat, uint32_t limit_byte)
{
    Array array = *flat->array;
    uint32_t row_bytes = region_row_bytes(flat), end_byte = array.base_bytes;

    if (array.rank != 1 || array.mapping != NULL || row_bytes == 0 || row_bytes % array.element_bytes != 0)
        return NULL;
    for (unsigned i = 0; i < flat->sites->len; i++)
        end_byte = MAX(end_byte,
                       MIN(((const SiteProfile *) flat->sites->pdata[i])->end_byte, region_end_byte(flat)));
    if (array.size_bytes % row_bytes != 0)
        array.size_bytes = round_up(end_byte - array.base_bytes, row_bytes);
    if (array.size_bytes == 0 || array.base_bytes + array.size_bytes > limit_byte)
        return NULL;
    array.rank = 2;
    array.shape[0] = array.size_bytes / row_bytes;
    array.shape[1] = row_bytes / array.element_bytes;

    Region *region = region_new(&array, flat->named && array.element_type != NULL);

    g_ptr_array_extend(region->sites, flat->sites, NULL, NULL);
    return region;
}

static Region *
region_of_tile(const Region *buffer, uint32_t first_byte, uint32_t end_byte)
{
    const Array *whole = buffer->array;
    g_autofree char *name =
        buffer->named ? g_strdup_printf("%s[%u..%u)", whole->name, first_byte / whole->element_bytes,
                                        end_byte / whole->element_bytes)
                      : name_by_addresses(whole->base_bytes + first_byte, whole->base_bytes + end_byte);
    Array tile = { name, whole->base_bytes + first_byte, end_byte - first_byte, whole->element_type,
                   whole->element_bytes };

    return region_new(&tile, false);
}

/* Adds the part of a range of addresses that is in the buffer, as offsets of whole elements. */
static void
add_span(GArray *spans, const Array *buffer, Span range)
{
    uint32_t low = MAX(range.low_byte, buffer->base_bytes) - buffer->base_bytes;
    uint32_t end = MIN(MAX(range.end_byte, buffer->base_bytes) - buffer->base_bytes, buffer->size_bytes);
    Span span = { low - low % buffer->element_bytes, round_up(end, buffer->element_bytes), range.site };

    if (low < end)
        g_array_append_val(spans, span);
}

static Span
span_of_request(const Site *site, const Request *request)
{
    Span span = { UINT32_MAX, 0, site };

    for (uint32_t rest = request->lanes.active; rest != 0; rest &= rest - 1) {
        span.low_byte = MIN(span.low_byte, request->lanes.shared[__builtin_ctz(rest)]);
        span.end_byte = MAX(span.end_byte, request->lanes.shared[__builtin_ctz(rest)] + site->op.width_bytes);
    }
    return span;
}

/* Cuts where no site reaches across, or no request does. */
static GPtrArray *
cut_tiles(const Region *buffer, bool between_requests)
{
    const Array *array = buffer->array;
    GPtrArray *tiles = g_ptr_array_new_with_free_func((GDestroyNotify) region_free);
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(Span));

    for (unsigned i = 0; i < buffer->sites->len; i++) {
        const SiteProfile *site = buffer->sites->pdata[i];
        bool by_request = between_requests && has_every_request(site);

        for (unsigned r = 0; by_request && r < site->distinct->len; r++)
            add_span(spans, array, span_of_request(site->site, site->distinct->pdata[r]));
        if (!by_request)
            add_span(spans, array, (Span){ site->low_byte, site->end_byte, site->site });
    }

    g_autoptr(GArray) joined = join_spans(spans);

    for (uint32_t i = 1, first_byte = 0; i <= joined->len; i++) {
        const Span *span = &g_array_index(joined, Span, i - 1);
        uint32_t cut = i < joined->len ? likely_start(span[1].low_byte, span->end_byte) : array->size_bytes;
        bool is_clean_cut = cut % WIDEST_ACCESS_BYTES == 0 && cut % array->element_bytes == 0;

        if (i < joined->len ? is_clean_cut : tiles->len > 0) {
            g_ptr_array_add(tiles, region_of_tile(buffer, first_byte, cut));
            first_byte = cut;
        }
    }
    assign_sites(tiles, buffer->sites);
    return tiles;
}

/* Whether a site's range takes in a tile that only narrower accesses touch. */
static bool
wide_site_skips_a_tile(const Region *buffer, const GPtrArray *tiles)
{
    for (unsigned t = 0; t < tiles->len; t++) {
        const Region *tile = tiles->pdata[t];
        unsigned widest_bytes = region_widest_access_bytes(tile);

        for (unsigned i = 0; i < buffer->sites->len; i++) {
            const SiteProfile *site = buffer->sites->pdata[i];

            if (site->site->op.width_bytes > widest_bytes && site->low_byte < region_end_byte(tile) &&
                site->end_byte > tile->array->base_bytes)
                return true;
        }
    }
    return false;
}

/* Stages that each hold several tiles are cut apart only where one tile's vectors would bind the others. */
GPtrArray *
region_split(const Region *buffer)
{
    if (buffer->array->rank > 1 || buffer->array->mapping != NULL)
        return g_ptr_array_new();

    g_autoptr(GPtrArray) staged = cut_tiles(buffer, true);

    if (staged->len <= MAX_TILES && wide_site_skips_a_tile(buffer, staged))
        return g_steal_pointer(&staged);
    return buffer->named ? cut_tiles(buffer, false) : g_ptr_array_new();
}
