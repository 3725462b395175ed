/* The source is read three times: for a sample to search on, to try the finalists on every request, and with
 * the best ones applied. */
#include "fix/find.h"

#include "analysis/diagnosis/site_choice.h"
#include "array/element_type.h"
#include "base/error.h"
#include "base/integers.h"
#include "base/wording.h"
#include "fix/access_changes.h"
#include "fix/column_order.h"
#include "fix/declared.h"
#include "fix/layout_source.h"
#include "fix/proof/proof.h"
#include "fix/replay.h"
#include "fix/search.h"
#include "fix/trial.h"
#include "fix/warning.h"

enum {
    SAMPLED_REQUESTS = 1 << 15,
};

typedef struct {
    Source *source;
    FixOptions options;
    const Arch *arch;
    GPtrArray *declared;    /* Array, from --array */
    GPtrArray *hidden;      /* Array: those of a layout whose place --array takes; else NULL */
    GPtrArray *draws;       /* Profile; made when first needed */
    GHashTable *fixed_rows; /* the Regions of a layout whose rows must keep their length */
    GHashTable *mappings;   /* the report's */
    Trial *trial;
    KernelFixes *kernel; /* the one being searched */
    uint32_t room_bytes; /* how much its arrays may still grow */
} Fixer;

/* The search of one region, and what it found. */
typedef struct {
    Workload *workload;
    SearchResult result;
} RegionSearch;

static void
region_search_free(void *data)
{
    RegionSearch *search = data;

    workload_free(search->workload);
    g_array_unref(search->result.finalists);
    g_free(search);
}

static bool
is_layout(const Fixer *fixer)
{
    return source_kind(fixer->source) == SOURCE_LAYOUT;
}

/* Whether it is a layout whose own arrays are in use, and not those of --array. */
static bool
has_own_arrays(const Source *source)
{
    return source_kind(source) == SOURCE_LAYOUT && source_options(source)->arrays == NULL;
}

static void
choose_held_out_samples(Fixer *fixer, Workload *workload)
{
    bool is_seeded = false;

    for (unsigned i = 0; i < workload->region->sites->len; i++)
        is_seeded |= ((const SiteProfile *) workload->region->sites->pdata[i])->random;
    if (is_layout(fixer) && is_seeded && fixer->draws == NULL)
        fixer->draws = layout_draw_again(fixer->source);
    if (is_layout(fixer) && is_seeded && fixer->draws->len > 0)
        workload_use_draws(workload, fixer->draws);
    else if (workload->random)
        workload_hold_out_half(workload);
}

/* The hardware's swizzles help rows of over 128 B only once those are cut into boxes. So where no tensor map
 * tells the rows, they are taken from the accesses. */
static Workload *
workload_for(const Fixer *fixer, const Region *region)
{
    const KernelProfile *profile = fixer->kernel->profile;
    const GPtrArray *arrays = fixer->hidden != NULL ? fixer->hidden : profile->arrays;
    Workload *workload = workload_new(fixer->arch, profile, arrays, region, fixer->options.no_descriptor);
    Region *in_rows = workload->hardware.is_unknown && region->array->element_bytes == 1 &&
                              region_row_bytes(region) > BANK_ROW_BYTES &&
                              region->array->size_bytes % region_row_bytes(region) == 0
                          ? region_in_rows(region, region_end_byte(region))
                          : NULL;

    if (in_rows == NULL)
        return workload;
    workload_free(workload);
    g_ptr_array_add(fixer->kernel->tiles, in_rows);
    return workload_new(fixer->arch, profile, arrays, in_rows, false);
}

static RegionSearch *
search_region(Fixer *fixer, const Region *region, uint32_t room_bytes)
{
    RegionSearch *search = g_new0(RegionSearch, 1);
    Workload *workload = workload_for(fixer, region);
    bool is_part_of_a_layout = is_layout(fixer) && (!region->named || fixer->declared->len > 0);

    workload->room_bytes = room_bytes;
    workload->unpad = fixer->options.unpad;
    workload->rows_are_fixed = is_part_of_a_layout || region->array->alias != NULL ||
                               g_hash_table_contains(fixer->fixed_rows, region);
    workload->read_only &= !is_part_of_a_layout;
    workload->looks_swizzled = !workload->descriptor && looks_swizzled(workload);
    choose_held_out_samples(fixer, workload);
    *search = (RegionSearch){ workload, search_layouts(workload) };
    return search;
}

static uint32_t
bytes_taken_by(const RegionSearch *search)
{
    const GArray *finalists = search->result.finalists;

    return finalists->len > 0 ? shift_above_bytes(g_array_index(finalists, Candidate, 0).bytes_added) : 0;
}

static void
add_to_trial(Fixer *fixer, const RegionSearch *search)
{
    const Workload *workload = search->workload;
    const SearchResult *result = &search->result;
    RegionFixes *fixes = g_new0(RegionFixes, 1);

    fixes->region = workload->region;
    fixes->random = workload->random;
    fixes->unpad = workload->unpad;
    fixes->expected_cycles = result->expected_cycles;
    fixes->descriptor = workload->descriptor;
    fixes->hardware = workload->hardware;
    fixes->wmma = workload->wmma;
    fixes->copied_ranges = workload->copied_ranges;
    fixes->fixes = g_ptr_array_new_with_free_func((GDestroyNotify) fix_free);
    for (unsigned i = 0; i < workload->region->sites->len; i++)
        fixes->basis = MAX(fixes->basis, ((const SiteProfile *) workload->region->sites->pdata[i])->basis);
    for (unsigned i = 0; i < result->finalists->len; i++) {
        Fix *fix =
            candidate_to_fix(workload, &g_array_index(result->finalists, Candidate, i), fixer->mappings);

        if (fix != NULL)
            g_ptr_array_add(fixes->fixes, fix);
    }
    fixes->changes = find_access_changes(workload, best_fix_of(fixes), fixer->mappings);
    fixer->room_bytes -= MIN(fixer->room_bytes, bytes_taken_by(search));
    g_ptr_array_add(fixer->kernel->fixed, fixes);
    trial_add(fixer->trial, fixer->kernel->profile->launch, fixes,
              (Obstacles){ .vector_bytes = workload->vector_bytes,
                           .no_xor_map = result->no_xor_map,
                           .lacked_room = result->lacked_room,
                           .cannot_move = workload->cannot_move,
                           .has_outside_conflicts = workload->has_outside_conflicts });
}

static bool
is_chosen(const Fixer *fixer, const Region *region)
{
    for (unsigned i = 0; fixer->options.at != NULL && i < region->sites->len; i++) {
        if (site_is_named(region->sites->pdata[i], fixer->options.at))
            return true;
    }
    for (unsigned i = 0; fixer->options.at == NULL && i < fixer->declared->len; i++) {
        if (region_holds(region, ((const Array *) fixer->declared->pdata[i])->base_bytes))
            return true;
    }
    return fixer->options.at == NULL && fixer->declared->len == 0;
}

static bool
may_be_padded(const Region *region)
{
    const Array *array = region->array;

    return array->mapping != NULL || (array->rank > 1 && !is_power_of_two(array->shape[array->rank - 1]));
}

static bool
needs_a_search(const Fixer *fixer, const Region *region)
{
    for (unsigned i = 0; i < region->sites->len; i++) {
        const SiteProfile *site = region->sites->pdata[i];

        if (site->total.conflicts > 0 || site->examples.conflicts > 0 || site->random)
            return is_chosen(fixer, region);
    }
    return fixer->options.unpad && may_be_padded(region) && is_chosen(fixer, region);
}

static GPtrArray *
search_each(Fixer *fixer, Region *const *regions, unsigned n_regions, double *cycles_saved)
{
    GPtrArray *searches = g_ptr_array_new_with_free_func(region_search_free);
    uint32_t room_bytes = fixer->room_bytes;

    *cycles_saved = 0;
    for (unsigned i = 0; i < n_regions; i++) {
        if (!needs_a_search(fixer, regions[i]))
            continue;

        RegionSearch *search = search_region(fixer, regions[i], room_bytes);

        *cycles_saved += search->result.cycles_saved;
        room_bytes -= MIN(room_bytes, bytes_taken_by(search));
        g_ptr_array_add(searches, search);
    }
    return searches;
}

/* Rows that are padded already may hide a layout which the flat addresses do not have. A layout file's own
 * flat arrays keep their shape. */
static Region *
with_padded_rows(const Fixer *fixer, const Region *region)
{
    const GPtrArray *regions = fixer->kernel->regions;
    unsigned next = regions_below(regions, region_end_byte(region));

    if (is_layout(fixer) || has_one_bit_at_most(region_row_bytes(region)))
        return NULL;
    return region_in_rows(region, region->named ? region_end_byte(region)
                                  : next < regions->len
                                      ? ((const Region *) regions->pdata[next])->array->base_bytes
                                      : SHARED_LIMIT_BYTES);
}

/* Returns whether that saves more. An array that is declared flat is better fixed as it is declared. */
static bool
fix_in_padded_rows(Fixer *fixer, const Region *region, double saved_flat)
{
    Region *in_rows = region->named && saved_flat > 0 ? NULL : with_padded_rows(fixer, region);
    double saved;
    g_autoptr(GPtrArray) searches = search_each(fixer, &in_rows, in_rows != NULL, &saved);

    if (in_rows != NULL)
        g_ptr_array_add(fixer->kernel->tiles, in_rows);
    if (saved > saved_flat)
        add_to_trial(fixer, searches->pdata[0]);
    return saved > saved_flat;
}

/* A buffer is fixed tile by tile when the user picks a tile, or when that gains more than one fix for all. */
static void
fix_region(Fixer *fixer, Region *region)
{
    g_autoptr(GPtrArray) tiles = region_split(region);
    bool has_tiles = tiles->len > 0 && tiles->len <= MAX_TILES;
    bool tile_is_picked = has_tiles && fixer->options.at != NULL;
    double saved_as_one;
    double saved_by_tiles;
    g_autoptr(GPtrArray) as_one = search_each(fixer, &region, tile_is_picked ? 0 : 1, &saved_as_one);
    g_autoptr(GPtrArray) by_tiles =
        search_each(fixer, (Region **) tiles->pdata, has_tiles ? tiles->len : 0, &saved_by_tiles);
    const GPtrArray *searches = tile_is_picked || saved_by_tiles > saved_as_one ? by_tiles : as_one;

    if (searches == as_one && fix_in_padded_rows(fixer, region, MAX(saved_as_one, 0)))
        return;
    for (unsigned i = 0; i < searches->len; i++)
        add_to_trial(fixer, searches->pdata[i]);
    if (searches == by_tiles)
        g_ptr_array_extend_and_steal(fixer->kernel->tiles, g_steal_pointer(&tiles));
}

static void
region_fixes_free(void *data)
{
    RegionFixes *fixes = data;

    g_ptr_array_unref(fixes->fixes);
    g_ptr_array_unref(fixes->changes);
    g_free(fixes->remainder);
    g_free(fixes->advice);
    g_free(fixes);
}

static void
kernel_fixes_free(void *data)
{
    KernelFixes *kernel = data;

    g_ptr_array_unref(kernel->fixed);
    g_ptr_array_unref(kernel->tiles);
    g_ptr_array_unref(kernel->regions);
    g_clear_pointer(&kernel->thread_order, access_change_free);
    g_free(kernel->padding_hint);
    g_free(kernel);
}

static uint32_t
find_room_bytes(const Arch *arch, const KernelFixes *kernel)
{
    const Region *last = kernel->regions->len > 0 ? kernel->regions->pdata[kernel->regions->len - 1] : NULL;
    uint32_t end_byte = last != NULL ? last->array->base_bytes + last->array->size_bytes : 0;
    uint32_t used_bytes = MAX(end_byte, kernel->profile->launch->shared_bytes);
    uint32_t capacity_bytes = block_shared_limit_bytes(sm_of(arch));

    return (capacity_bytes - MIN(capacity_bytes, used_bytes)) / BANK_ROW_BYTES * BANK_ROW_BYTES;
}

static bool
gains_a_block(const Launch *launch, int32_t bytes_added, unsigned blocks_per_sm[2])
{
    return blocks_per_sm_after(launch, 0, &blocks_per_sm[0]) &&
           blocks_per_sm_after(launch, bytes_added, &blocks_per_sm[1]) && blocks_per_sm[1] > blocks_per_sm[0];
}

/* Searches the arrays without conflicts as --unpad would, but only if their padding may cost a block. */
static char *
find_padding_hint(Fixer fixer)
{
    const KernelFixes *kernel = fixer.kernel;
    g_autoptr(GPtrArray) padded = g_ptr_array_new();
    int32_t most_freed_bytes = 0;
    int32_t freed_bytes = 0;
    unsigned blocks_per_sm[2];

    for (unsigned i = 0; i < kernel->regions->len; i++) {
        Region *region = kernel->regions->pdata[i];

        if (may_be_padded(region) && is_chosen(&fixer, region) && !needs_a_search(&fixer, region)) {
            g_ptr_array_add(padded, region);
            most_freed_bytes += (int32_t) region->array->size_bytes / 2;
        }
    }
    if (!gains_a_block(kernel->profile->launch, -most_freed_bytes, blocks_per_sm))
        return NULL;
    if (has_own_arrays(fixer.source))
        layout_find_fixed_rows(fixer.source, padded, fixer.fixed_rows);
    fixer.options.unpad = true;
    for (unsigned i = 0; i < padded->len; i++) {
        RegionSearch *search = search_region(&fixer, padded->pdata[i], 0);

        if (search->result.finalists->len > 0)
            freed_bytes -= g_array_index(search->result.finalists, Candidate, 0).bytes_added;
        region_search_free(search);
    }
    if (!gains_a_block(kernel->profile->launch, -freed_bytes, blocks_per_sm))
        return NULL;
    return g_strdup_printf("Another layout would do without %s B of padding, and an SM would then hold %u "
                           "blocks instead of %u%s. --unpad gives it.",
                           grouped(freed_bytes).text, blocks_per_sm[1], blocks_per_sm[0],
                           kernel->profile->launch->registers == 0 ? ", unless registers set a lower limit"
                                                                   : "");
}

static KernelFixes *
fix_kernel(Fixer *fixer, const KernelProfile *profile)
{
    KernelFixes *kernel = g_new0(KernelFixes, 1);
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();

    kernel->profile = profile;
    kernel->regions = (fixer->options.no_descriptor ? regions_find_without_tiles : regions_find)(profile);
    kernel->tiles = g_ptr_array_new_with_free_func((GDestroyNotify) region_free);
    kernel->fixed = g_ptr_array_new_with_free_func(region_fixes_free);
    fixer->kernel = kernel;
    fixer->room_bytes = find_room_bytes(fixer->arch, kernel);
    for (unsigned i = 0; i < kernel->regions->len; i++) {
        if (needs_a_search(fixer, kernel->regions->pdata[i]))
            g_ptr_array_add(wanted, kernel->regions->pdata[i]);
    }
    if (has_own_arrays(fixer->source))
        layout_find_fixed_rows(fixer->source, wanted, fixer->fixed_rows);
    for (unsigned i = 0; i < wanted->len; i++)
        fix_region(fixer, wanted->pdata[i]);
    kernel->padding_hint = find_padding_hint(*fixer);
    return kernel;
}

static int
compare_region_fixes(const void *a, const void *b)
{
    uint64_t left = (*(RegionFixes *const *) a)->before.conflicts;
    uint64_t right = (*(RegionFixes *const *) b)->before.conflicts;

    return (left < right) - (left > right);
}

static void
rank_regions(KernelFixes *kernel)
{
    for (unsigned i = kernel->fixed->len; i-- > 0;) {
        const RegionFixes *fixes = kernel->fixed->pdata[i];

        if (best_fix_of(fixes) == NULL && fixes->before.conflicts == 0)
            g_ptr_array_remove_index(kernel->fixed, i);
    }
    g_ptr_array_sort(kernel->fixed, compare_region_fixes);
}

static gboolean
replay_fixes(Source *source, FixReport *report, GError **error)
{
    g_autoptr(Profiler) profiler = profiler_new(&(ProfileOptions){ .by_pc = true });

    if (!fix_replay(source, report, profiler_sink(profiler), error))
        return FALSE;
    report->after = profiler_finish(profiler, report->before->arch);
    return TRUE;
}

/* The rewritten layout may fail, for example at a static_assert on an array's size. The fixes are then priced
 * by moving the original requests.
 */
static gboolean
price_fixes(Source *source, FixReport *report, GError **error)
{
    if (report->layout != NULL && has_own_arrays(source)) {
        if (replay_fixes(source, report, &report->layout_error))
            return TRUE;
        g_prefix_error(&report->layout_error, "with its fixes written in, the layout fails: ");
        g_clear_pointer(&report->layout, g_free);
    }
    return replay_fixes(source, report, error);
}

gboolean
fix_price_best(Source *source, FixReport *report, GError **error)
{
    unsigned n_fixed = 0;

    for (unsigned i = 0; i < report->kernels->len; i++) {
        KernelFixes *kernel = report->kernels->pdata[i];
        g_autoptr(GArray) moves = best_moves(kernel);

        n_fixed += moves->len;
        kernel->bytes_added = 0;
        for (unsigned j = 0; j < moves->len; j++)
            kernel->bytes_added += g_array_index(moves, Move, j).fix->bytes_added;
    }
    if (report->after != report->before)
        g_clear_pointer(&report->after, profile_free);
    report->after = report->before;
    if (n_fixed > 0 && !price_fixes(source, report, error))
        return FALSE;
    if (report->after->kernels->len != report->kernels->len)
        return fail_input(error, "%s changed while it was being read", source_name(source));
    for (unsigned i = 0; i < report->kernels->len; i++)
        ((KernelFixes *) report->kernels->pdata[i])->after = report->after->kernels->pdata[i];
    return TRUE;
}

static gboolean
price_on_all_requests(Fixer *fixer, FixReport *report, GError **error)
{
    unsigned n_searched = 0;

    for (unsigned i = 0; i < report->kernels->len; i++)
        n_searched += ((const KernelFixes *) report->kernels->pdata[i])->fixed->len;
    if (n_searched > 0 && !source_read(fixer->source, trial_sink(fixer->trial), error))
        return FALSE;
    trial_finish(fixer->trial, fixes_to_keep(&fixer->options));
    for (unsigned i = 0; i < report->kernels->len; i++)
        rank_regions(report->kernels->pdata[i]);
    if (is_layout(fixer))
        report->layout = layout_with_fixes(fixer->source, report->kernels->pdata[0], &report->layout_error);
    if (!fix_price_best(fixer->source, report, error))
        return FALSE;
    for (unsigned i = 0; i < report->kernels->len; i++) {
        KernelFixes *kernel = report->kernels->pdata[i];

        kernel->thread_order = find_column_order(fixer->source, kernel);
    }
    return TRUE;
}

static GPtrArray *
parse_declared_arrays(const Source *source)
{
    GPtrArray *arrays = g_ptr_array_new_with_free_func((GDestroyNotify) array_free);

    for (char **text = source_options(source)->arrays; text != NULL && *text != NULL; text++)
        g_ptr_array_add(arrays, array_parse(*text, NULL));
    return arrays;
}

FixReport *
fix_search(Source *source, const FixOptions *options, GError **error)
{
    g_autoptr(FixReport) report = g_new0(FixReport, 1);
    g_autoptr(GPtrArray) declared = parse_declared_arrays(source);
    g_autoptr(Trial) trial = trial_new();
    g_autoptr(GHashTable) fixed_rows = g_hash_table_new(NULL, NULL);
    Fixer fixer = { source, options != NULL ? *options : (FixOptions){ 0 }, .declared = declared,
                    .fixed_rows = fixed_rows, .trial = trial };

    fixer.mappings = report->mappings = mapping_cache_new();
    report->kernels = g_ptr_array_new_with_free_func(kernel_fixes_free);
    report->warnings = g_ptr_array_new_with_free_func(g_free);
    source_want_array_types(source);
    report->before =
        source_profile(source, &(ProfileOptions){ .by_pc = true, .max_distinct = SAMPLED_REQUESTS }, error);
    if (report->before == NULL || !check_sites_named(report->before, fixer.options.at, error))
        return NULL;
    fixer.arch = report->before->arch;

    g_autoptr(GPtrArray) hidden = NULL;

    if (is_layout(&fixer) && !has_own_arrays(source)) {
        fixer.hidden = hidden = layout_own_arrays(source, error);
        if (hidden == NULL)
            return NULL;
    }
    for (unsigned i = 0; i < report->before->kernels->len; i++)
        g_ptr_array_add(report->kernels, fix_kernel(&fixer, report->before->kernels->pdata[i]));
    for (unsigned i = 0; i < declared->len; i++) {
        char *warning = check_declared_array(declared->pdata[i], report->kernels);

        if (warning != NULL)
            g_ptr_array_add(report->warnings, warning);
    }
    g_clear_pointer(&fixer.draws, g_ptr_array_unref);
    return price_on_all_requests(&fixer, report, error) ? g_steal_pointer(&report) : NULL;
}

void
fix_report_free(FixReport *report)
{
    g_clear_pointer(&report->proof, proof_free);
    g_ptr_array_unref(report->kernels);
    g_ptr_array_unref(report->warnings);
    g_hash_table_unref(report->mappings);
    g_free(report->layout);
    g_clear_error(&report->layout_error);
    if (report->after != report->before)
        g_clear_pointer(&report->after, profile_free);
    g_clear_pointer(&report->before, profile_free);
    g_free(report);
}

/* A layout is rewritten and run again, unless --array has put other arrays in the place of its own, or a
 * macro hides a declaration. Then, as for any other source, its requests are moved. */
gboolean
fix_replay(Source *source, const FixReport *report, Sink *sink, GError **error)
{
    if (report->layout != NULL && has_own_arrays(source)) {
        g_autoptr(Source) fixed =
            source_vary_layout(source, report->layout, NULL, source_options(source)->seed);

        return source_read(fixed, sink, error);
    }

    g_autoptr(Replayer) replayer = replayer_new(sink, report->kernels);

    return source_read(source, replayer_sink(replayer), error);
}
