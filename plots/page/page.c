#include "plots/page/page.h"

#include "analysis/diagnosis/diagnosis.h"
#include "base/wording.h"
#include "plots/conflict_shares.h"
#include "plots/page/runs.h"
#include "plots/page/sources.h"
#include "plots/tile.h"
#include "timing/time_report.h"

#include <math.h>
#include <string.h>

/* These bound the size of a page. The costliest sites, and their costliest requests and tiles, come first. */
enum {
    MAX_PAGE_SITES = 4096,
    MAX_PAGE_REQUESTS = 10000,
    MAX_REQUESTS_PER_SITE = 256,
    MAX_OPERANDS_PER_SITE = 16,
    MAX_PAGE_CELLS = 1 << 20,
};

#define MAX_HUNDREDTHS 9e15 /* JavaScript's integers are exact up to here */

typedef struct {
    const Region *region;
    const Fix *fix;
    const char *remainder;
    Tile *before, *after; /* made when a request first touches the region */
    int number;           /* in the page's tiles; -1 while it has none */
} PageRegion;

typedef struct {
    GPtrArray *regions;     /* PageRegion */
    GPtrArray *own_regions; /* Region, found in the profile when first needed */
    GHashTable *after;      /* Totals by site_key(); NULL without a replay */
    int number;             /* in the page's kernels; -1 while it has none */
} PageKernel;

struct Page {
    const PlotData *plot;
    const char *layout_text;
    const Gpu *gpu;
    bool has_fix;
    GHashTable *kernels; /* PageKernel by KernelProfile */
    GPtrArray *tiles;    /* PageRegion, borrowed */
    JsonArray *kernel_names, *kernel_times;
    size_t n_cells;
};

static void
page_region_free(void *data)
{
    PageRegion *region = data;

    g_clear_pointer(&region->before, tile_free);
    g_clear_pointer(&region->after, tile_free);
    g_free(region);
}

static void
page_kernel_free(void *data)
{
    PageKernel *kernel = data;

    g_ptr_array_unref(kernel->regions);
    g_clear_pointer(&kernel->own_regions, g_ptr_array_unref);
    g_clear_pointer(&kernel->after, g_hash_table_unref);
    g_free(kernel);
}

Page *
page_new(const PlotData *plot, const char *layout_text, const Gpu *gpu)
{
    Page *page = g_new0(Page, 1);

    page->plot = plot;
    page->layout_text = layout_text;
    page->kernels = g_hash_table_new_full(NULL, NULL, NULL, page_kernel_free);
    page->tiles = g_ptr_array_new();
    page->gpu = gpu;
    page->kernel_names = json_array_new();
    page->kernel_times = json_array_new();
    return page;
}

void
page_free(Page *page)
{
    g_hash_table_unref(page->kernels);
    g_ptr_array_unref(page->tiles);
    json_array_unref(page->kernel_names);
    json_array_unref(page->kernel_times);
    g_free(page);
}

static PageKernel *
page_kernel(Page *page, const KernelProfile *profile)
{
    PageKernel *kernel = g_hash_table_lookup(page->kernels, profile);

    if (kernel == NULL) {
        kernel = g_new0(PageKernel, 1);
        kernel->regions = g_ptr_array_new_with_free_func(page_region_free);
        kernel->number = -1;
        g_hash_table_insert(page->kernels, (void *) profile, kernel);
    }
    return kernel;
}

static const GPtrArray *
own_regions(Page *page, const KernelProfile *profile)
{
    PageKernel *kernel = page_kernel(page, profile);

    if (kernel->own_regions == NULL)
        kernel->own_regions = regions_find(profile);
    return kernel->own_regions;
}

void
page_add_region(Page *page, const KernelProfile *kernel, const Region *region, const Fix *fix,
                const char *remainder)
{
    PageRegion added = { .region = region, .fix = fix, .remainder = remainder, .number = -1 };

    g_ptr_array_add(page_kernel(page, kernel)->regions, g_memdup2(&added, sizeof added));
    page->has_fix |= fix != NULL;
}

/* A fix rewrites a layout's text, which moves the columns in `at` and keeps the order of the sites. */
static char *
site_key(const Page *page, const Site *site)
{
    if (page->layout_text != NULL)
        return g_strdup_printf("%u", site->id);
    return g_strdup_printf("%s %" G_GUINT64_FORMAT " %s", site->op.mnemonic, page->plot->by_pc ? site->pc : 0,
                           site->at);
}

void
page_add_replay(Page *page, const KernelProfile *kernel, const KernelProfile *after)
{
    GHashTable *totals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    for (unsigned i = 0; i < after->sites->len; i++) {
        const SiteProfile *site = after->sites->pdata[i];
        g_autofree char *key = site_key(page, site->site);
        Totals *sum = g_hash_table_lookup(totals, key);

        if (sum == NULL) {
            sum = g_new0(Totals, 1);
            g_hash_table_insert(totals, g_steal_pointer(&key), sum);
        }
        totals_add(sum, &site->total);
    }
    page_kernel(page, kernel)->after = totals;
}

/* The region at an address, with its tiles made if the page has room. NULL when there is none. */
static const PageRegion *
drawn_region_at(Page *page, const KernelProfile *kernel, uint32_t address_bytes)
{
    const GPtrArray *regions = page_kernel(page, kernel)->regions;
    const GPtrArray *own = own_regions(page, kernel);

    if (regions->len == 0)
        for (unsigned i = 0; i < own->len; i++)
            page_add_region(page, kernel, own->pdata[i], NULL, NULL);
    for (unsigned i = 0; i < regions->len; i++) {
        PageRegion *found = regions->pdata[i];

        if (!region_holds(found->region, address_bytes))
            continue;
        if (found->before == NULL && page->n_cells < MAX_PAGE_CELLS) {
            found->before = tile_new(kernel, found->region, NULL);
            found->after = found->fix != NULL ? tile_new(kernel, found->region, found->fix) : NULL;
            found->number = (int) page->tiles->len;
            g_ptr_array_add(page->tiles, found);
            page->n_cells += found->before->n_cells;
        }
        return found;
    }
    return NULL;
}

/* An inactive lane repeats the lane before it, which costs the page next to nothing. */
static JsonArray *
service_json(const PlottedSite *site, const Lanes *lanes)
{
    int64_t addresses[WARP_LANES], banks[WARP_LANES], turns[WARP_LANES], phases[MAX_PHASES];
    uint32_t address = 0;
    ConflictShares shares;

    share_out_conflicts(site->kernel->launch->arch, &site->profile->site->op, lanes, &shares);
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        if (lane_is_in(lanes->active, lane))
            address = lanes->shared[lane];
        addresses[lane] = address;
        banks[lane] = bank_of(address);
        turns[lane] = shares.service.lane_wavefront[lane];
    }
    for (unsigned phase = 0; phase < shares.service.n_phases; phase++)
        phases[phase] = shares.service.phase_wavefronts[phase];

    const int64_t figures[] = { shares.service.cost.wavefronts, shares.service.cost.conflicts,
                                shares.service.lanes_per_phase, shares.colliding_lanes };
    JsonArray *json = json_array_new();

    json_array_add_element(json, runs_node(figures, G_N_ELEMENTS(figures)));
    json_array_add_element(json, runs_node(phases, shares.service.n_phases));
    json_array_add_element(json, runs_node(addresses, WARP_LANES));
    json_array_add_element(json, runs_node(banks, WARP_LANES));
    json_array_add_element(json, runs_node(turns, WARP_LANES));
    return json;
}

static JsonObject *
request_json(Page *page, const PlottedSite *site, const Request *request)
{
    const Lanes *lanes = &request->lanes;
    const PageRegion *last_moved = NULL;
    int64_t tiles[WARP_LANES], cells[WARP_LANES];
    Lanes moved = *lanes;

    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        const PageRegion *region =
            lane_is_in(lanes->active, lane) ? drawn_region_at(page, site->kernel, lanes->shared[lane]) : NULL;
        uint32_t cell = region != NULL && region->before != NULL
                            ? tile_cell_at(region->before, lanes->shared[lane])
                            : NO_CELL;

        tiles[lane] = cell != NO_CELL ? region->number : -1;
        cells[lane] = cell != NO_CELL ? cell : 0;
        if (region != NULL && region->fix != NULL && region != last_moved) {
            move_lanes_in_place((Move){ region->region, region->fix }, &site->profile->site->op, lanes,
                                &moved);
            last_moved = region;
        }
    }

    JsonObject *json = json_object_new();

    json_object_set_int_member(json, "count", request->count);
    json_object_set_int_member(json, "active", lanes->active);
    json_object_set_member(json, "tiles", runs_node(tiles, WARP_LANES));
    json_object_set_member(json, "cells", runs_node(cells, WARP_LANES));
    json_object_set_array_member(json, "before", service_json(site, lanes));
    if (last_moved != NULL)
        json_object_set_array_member(json, "after", service_json(site, &moved));
    return json;
}

/* Stands in for a request where the site is a tile operation. */
static JsonObject *
operand_json(Page *page, const PlottedSite *site, const PlottedOperand *shown)
{
    const TileOperand *operand = shown->operand;
    const PageRegion *region =
        operand_is_placed(operand) ? drawn_region_at(page, site->kernel, operand->address) : NULL;
    g_autofree char *description = describe_tile_operand(own_regions(page, site->kernel), operand);
    g_autofree char *text = g_strdup_printf("%s: %s", shown->name, description);
    JsonObject *json = json_object_new();

    json_object_set_int_member(json, "count", shown->count);
    json_object_set_string_member(json, "operand", text);
    if (region == NULL || region->before == NULL)
        return json;

    g_autofree bool *covered = tile_cells_of_operand(region->before, operand);
    g_autofree int64_t *cells = g_new(int64_t, region->before->n_cells);
    size_t n_cells = 0;

    for (uint32_t cell = 0; cell < region->before->n_cells; cell++) {
        if (covered[cell])
            cells[n_cells++] = cell;
    }
    if (n_cells > 0) {
        json_object_set_int_member(json, "tile", region->number);
        json_object_set_member(json, "cells", runs_node(cells, n_cells));
    }
    return json;
}

static void
add_requests(Page *page, const PlottedSite *site, unsigned max_requests, JsonObject *json)
{
    JsonArray *shown = json_array_new();
    bool is_partial;

    if (site->profile->tiles != NULL) {
        g_autoptr(GArray) operands = plotted_site_operands(site);

        for (unsigned i = 0; i < MIN(operands->len, MIN(max_requests, MAX_OPERANDS_PER_SITE)); i++)
            json_array_add_object_element(
                shown, operand_json(page, site, &g_array_index(operands, PlottedOperand, i)));
        is_partial = operands->len > json_array_get_length(shown);
    } else {
        g_autoptr(GPtrArray) requests = plotted_site_requests(site);

        for (unsigned i = 0; i < MIN(requests->len, max_requests); i++)
            json_array_add_object_element(shown, request_json(page, site, requests->pdata[i]));
        is_partial = site->profile->distinct_is_sample || requests->len > max_requests;
    }
    json_object_set_boolean_member(json, "partial", is_partial);
    json_object_set_array_member(json, "requests", shown);
}

static JsonObject *
totals_json(const Totals *totals)
{
    JsonObject *json = json_object_new();

    json_object_set_int_member(json, "requests", totals->requests);
    json_object_set_int_member(json, "wavefronts", totals->wavefronts);
    json_object_set_int_member(json, "conflicts", totals->conflicts);
    if (totals->bulk_bytes > 0)
        json_object_set_int_member(json, "bulkBytes", totals->bulk_bytes);
    return json;
}

static const Totals *
totals_after(Page *page, const PlottedSite *site)
{
    const PageKernel *kernel = g_hash_table_lookup(page->kernels, site->kernel);
    g_autofree char *key = site_key(page, site->profile->site);
    const Totals *after =
        kernel != NULL && kernel->after != NULL ? g_hash_table_lookup(kernel->after, key) : NULL;

    return after != NULL ? after : &site->profile->total;
}

/* The kernel's time and global sectors in a few sentences, or "". */
static char *
time_text(const Page *page, const KernelProfile *kernel)
{
    const TimePrediction *time = known_time(page->plot->times, kernel);
    g_autofree char *sectors = describe_global(kernel->global);
    GString *text = g_string_new(NULL);

    if (time != NULL) {
        g_autofree char *estimate = describe_time(&time->as_is), *gain = describe_gain(kernel, time);
        g_autofree char *error = describe_time_error(page->gpu);

        g_string_printf(text, "On the %s: %s. %s\n%s\n", page->gpu->name, estimate, gain != NULL ? gain : "",
                        error);
    }
    if (time != NULL && time->assumption != NULL)
        g_string_append_printf(text, "Note: %s.\n", time->assumption);
    if (sectors != NULL)
        g_string_append_printf(text, "Global sectors: %s.", sectors);
    return g_string_free(text, FALSE);
}

/* A kernel's name can take kilobytes, so its sites share it. */
static int
kernel_number(Page *page, const KernelProfile *profile)
{
    PageKernel *kernel = page_kernel(page, profile);

    if (kernel->number < 0) {
        g_autofree char *time = time_text(page, profile);

        json_array_add_string_element(page->kernel_times, time);
        kernel->number = (int) json_array_get_length(page->kernel_names);
        json_array_add_string_element(page->kernel_names, plotted_kernel_name(page->plot, profile));
    }
    return kernel->number;
}

static JsonObject *
site_json(Page *page, const PlottedSite *site, unsigned max_requests)
{
    const SiteProfile *profile = site->profile;
    const Op *op = &profile->site->op;
    g_autofree char *name = plotted_site_name(page->plot, site);
    g_autofree char *cause = plotted_site_cause(site, own_regions(page, site->kernel));
    JsonObject *json = json_object_new();

    json_object_set_int_member(json, "kernel", kernel_number(page, site->kernel));
    json_object_set_string_member(json, "name", name);
    json_object_set_string_member(json, "at", profile->site->at);
    json_object_set_string_member(json, "basis", basis_name(profile->basis));
    json_object_set_boolean_member(json, "exact", profile->basis < BASIS_ESTIMATE);
    json_object_set_string_member(json, "cause", cause);
    if (profile->time_lost_us > 0)
        json_object_set_string_member(json, "timeLost", microseconds(profile->time_lost_us).text);
    json_object_set_int_member(json, "lanes", op->n_lanes);
    json_object_set_int_member(json, "laneBytes", op->width_bytes);
    json_object_set_int_member(json, "laneBanks", banks_per_lane(op));
    json_object_set_object_member(json, "before", totals_json(&profile->total));
    json_object_set_object_member(json, "after", totals_json(totals_after(page, site)));
    add_requests(page, site, max_requests, json);
    return json;
}

static unsigned
requests_per_site(const PlotData *plot, unsigned n_sites)
{
    for (unsigned allowed = MAX_REQUESTS_PER_SITE;; allowed /= 2) {
        unsigned n_requests = 0;

        for (unsigned i = 0; i < n_sites; i++)
            n_requests += MIN(((PlottedSite *) plot->sites->pdata[i])->profile->distinct->len + 1, allowed);
        if (n_requests <= MAX_PAGE_REQUESTS + n_sites || allowed == 1)
            return allowed;
    }
}

/* Conflicts are in hundredths, rounded up so that a colliding cell never looks clean; -1 is a cell not used.
 * An address of -1 is padding that the fix drops. */
static JsonObject *
cells_json(const Tile *tile)
{
    g_autofree int64_t *addresses = g_new(int64_t, tile->n_cells);
    g_autofree int64_t *banks = g_new(int64_t, tile->n_cells);
    g_autofree int64_t *conflicts = g_new(int64_t, tile->n_cells);

    for (uint32_t i = 0; i < tile->n_cells; i++) {
        const TileCell *cell = &tile->cells[i];
        int64_t hundredths = llround(MIN(100 * cell->conflicts, MAX_HUNDREDTHS));

        addresses[i] = cell->address_bytes != NOWHERE ? (int64_t) cell->address_bytes : -1;
        banks[i] = bank_of(cell->address_bytes);
        conflicts[i] = !cell->used ? -1 : cell->conflicts > 0 ? MAX(hundredths, 1) : 0;
    }

    JsonObject *json = json_object_new();

    json_object_set_member(json, "addresses", runs_node(addresses, tile->n_cells));
    json_object_set_member(json, "banks", runs_node(banks, tile->n_cells));
    json_object_set_member(json, "conflicts", runs_node(conflicts, tile->n_cells));
    return json;
}

static JsonObject *
tile_json(const PageRegion *region)
{
    const Array *array = region->region->array;
    g_autofree char *declaration = region_declaration(region->region);
    JsonArray *shape = json_array_new();
    JsonObject *json = json_object_new();

    json_object_set_string_member(json, "name", array->name);
    json_object_set_string_member(json, "declaration", declaration);
    json_object_set_int_member(json, "rows", region->before->n_rows);
    json_object_set_int_member(json, "columns", region->before->n_columns);
    json_object_set_int_member(json, "cellBytes", region->before->cell_bytes);
    json_object_set_boolean_member(json, "sampled", region->before->sampled);
    for (unsigned i = 0; array->element_type != NULL && i < array->rank; i++)
        json_array_add_int_element(shape, array->shape[i]);
    json_object_set_array_member(json, "shape", shape);
    json_object_set_object_member(json, "before", cells_json(region->before));
    if (region->after != NULL) {
        json_object_set_object_member(json, "after", cells_json(region->after));
        json_object_set_string_member(json, "fixTitle", region->fix->code.title);
        json_object_set_string_member(json, "fixCode", region->fix->code.c);
    }
    if (region->remainder != NULL)
        json_object_set_string_member(json, "remainder", region->remainder);
    return json;
}

static void
add_summary(Page *page, JsonObject *json)
{
    const PlotData *plot = page->plot;
    g_autofree char *title = plot_data_title(plot);
    Totals after = { 0 };

    for (unsigned i = 0; i < plot->sites->len; i++)
        totals_add(&after, totals_after(page, plot->sites->pdata[i]));
    json_object_set_string_member(json, "title", title);
    json_object_set_string_member(json, "arch", plot->profile->arch->name);
    json_object_set_boolean_member(json, "complete", plot->profile->complete);
    json_object_set_boolean_member(json, "hasFix", page->has_fix);
    json_object_set_int_member(json, "siteCount", plot->sites->len);
    json_object_set_int_member(json, "kernelCount", plot->kernels->len);
    json_object_set_object_member(json, "before", totals_json(&plot->total));
    json_object_set_object_member(json, "after", totals_json(&after));
}

static char *
page_json(Page *page)
{
    unsigned n_sites = MIN(page->plot->sites->len, MAX_PAGE_SITES);
    unsigned max_requests = requests_per_site(page->plot, n_sites);
    g_autoptr(JsonObject) json = json_object_new();
    g_autoptr(JsonNode) root = json_node_init_object(json_node_alloc(), json);
    JsonArray *sites = json_array_new(), *tiles = json_array_new();

    add_summary(page, json);
    for (unsigned i = 0; i < n_sites; i++)
        json_array_add_object_element(sites, site_json(page, page->plot->sites->pdata[i], max_requests));
    for (unsigned i = 0; i < page->tiles->len; i++)
        json_array_add_object_element(tiles, tile_json(page->tiles->pdata[i]));
    json_object_set_array_member(json, "kernels", json_array_ref(page->kernel_names));
    json_object_set_array_member(json, "times", json_array_ref(page->kernel_times));
    json_object_set_array_member(json, "sites", sites);
    json_object_set_array_member(json, "tiles", tiles);
    json_object_set_array_member(json, "files", sources_json(page->plot, n_sites, page->layout_text));
    return json_to_string(root, FALSE);
}

char *
page_html(Page *page)
{
    g_autofree char *json = page_json(page);
    g_autoptr(GString) data = g_string_new(NULL);
    GString *html = g_string_new(plot_resource("page/page.html"));

    /* With no "<" in it, nothing in the data can end its <script> element. */
    for (const char *rest = json; *rest != '\0';) {
        size_t length = strcspn(rest, "<");

        g_string_append_len(data, rest, (gssize) length);
        rest += length;
        if (*rest == '<') {
            g_string_append(data, "\\u003c");
            rest++;
        }
    }
    g_string_replace(html, "/* page.css */", plot_resource("page/page.css"), 1);
    g_string_replace(html, "/* page.js */", plot_resource("page/page.js"), 1);
    g_string_replace(html, "/* data */", data->str, 1);
    return g_string_free(html, FALSE);
}
