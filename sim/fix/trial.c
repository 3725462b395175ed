#include "fix/trial.h"

#include "fix/workload.h"

typedef struct {
    Fix *fix;
    bool splits_an_access;
    uint64_t copy_conflicts;
} FixTrial;

typedef struct {
    RegionFixes *fixes;
    Obstacles obstacles;
    GArray *fix_trials; /* FixTrial */
} RegionTrial;

/* The RegionTrials of one kernel and their Regions, in the same order. */
typedef struct {
    GPtrArray *region_trials, *regions;
} KernelTrial;

struct Trial {
    Sink sink;
    const Arch *arch;
    GHashTable *kernels;        /* KernelTrial, by launch */
    const KernelTrial *current; /* may be NULL */
};

static void
price_under_fix(const Arch *arch, const Region *region, FixTrial *tried, const Op *op, const Request *request,
                uint32_t inside)
{
    Move move = { region, tried->fix };
    Lanes moved = request->lanes;

    shift_lanes_above(region, tried->fix->bytes_added, moved.active & ~inside, &moved);
    for (unsigned pass = 0; pass < move_passes(move, op); pass++) {
        if (!move_lanes(move, op, &request->lanes, inside, region->array->base_bytes, pass, &moved)) {
            tried->splits_an_access = true;
            return;
        }

        Cost cost = cost_of(arch, op, &moved);

        totals_add_cost(&tried->fix->after, cost, request->count);
        tried->fix->charged_cycles += charge_of(cost) * request->count;
        tried->copy_conflicts += op_is_copy(op) ? cost.conflicts * request->count : 0;
    }
}

static void
price_copy(const Arch *arch, Obstacles *obstacles, const Op *op, const Request *request, Cost cost)
{
    Lanes ordered = copy_in_order(&request->lanes);
    Service service;

    service_of(arch, op, &ordered, &service);
    obstacles->copy_conflicts += cost.conflicts * request->count;
    obstacles->copy_conflicts_now += cost.conflicts * request->count;
    obstacles->copy_conflicts_in_order += service.cost.conflicts * request->count;
    obstacles->source_conflicts_in_order +=
        request_bound(arch, op, &ordered, &service, ordered.active, obstacles->vector_bytes)
            .source_conflicts *
        request->count;
}

static void
price_in_region(const Arch *arch, RegionTrial *region_trial, const Op *op, const Request *request,
                const Service *service, uint32_t inside)
{
    Obstacles *obstacles = &region_trial->obstacles;

    totals_add_cost(&region_trial->fixes->before, service->cost, request->count);
    region_trial->fixes->charged_cycles += charge_of(service->cost) * request->count;
    if (fills_extra_copy(region_trial->fixes->region, op, &request->lanes, inside))
        return;

    Bound bound = request_bound(arch, op, &request->lanes, service, inside, obstacles->vector_bytes);

    obstacles->bound.source_conflicts += bound.source_conflicts * request->count;
    obstacles->bound.cycles += bound.cycles * request->count;
    obstacles->bound.conflicts += bound.conflicts * request->count;
    obstacles->bound.atomic_conflicts += bound.atomic_conflicts * request->count;
    obstacles->has_plain_accesses |= !op_is_copy(op);
    if (op_is_copy(op))
        price_copy(arch, obstacles, op, request, service->cost);
    for (unsigned i = 0; i < region_trial->fix_trials->len; i++)
        price_under_fix(arch, region_trial->fixes->region,
                        &g_array_index(region_trial->fix_trials, FixTrial, i), op, request, inside);
}

static gboolean
try_request(Sink *sink, const Site *site, const Request *request, G_GNUC_UNUSED GError **error)
{
    Trial *trial = (Trial *) sink;
    const KernelTrial *kernel = trial->current;
    uint32_t rest = request->lanes.active;
    uint32_t inside;

    if (kernel == NULL || !op_addresses_arrays(&site->op))
        return TRUE;
    for (unsigned i;
         (i = regions_take_lanes(kernel->regions, &request->lanes, &rest, &inside)) < kernel->regions->len;) {
        Service service;

        service_of(trial->arch, &site->op, &request->lanes, &service);
        price_in_region(trial->arch, kernel->region_trials->pdata[i], &site->op, request, &service, inside);
    }
    return TRUE;
}

static gboolean
begin_launch(Sink *sink, const Launch *launch, G_GNUC_UNUSED GError **error)
{
    Trial *trial = (Trial *) sink;

    trial->arch = launch->arch;
    trial->current = g_hash_table_lookup(trial->kernels, launch);
    return TRUE;
}

/* An example counts once, since nothing tells how often it runs. */
static gboolean
try_example(Sink *sink, const Note *note, GError **error)
{
    return note->lanes == NULL || try_request(sink, note->site, &(Request){ *note->lanes, 1 }, error);
}

static void
region_trial_free(void *data)
{
    RegionTrial *region_trial = data;

    g_array_unref(region_trial->fix_trials);
    g_free(region_trial);
}

static void
kernel_trial_free(void *data)
{
    KernelTrial *kernel = data;

    g_ptr_array_unref(kernel->region_trials);
    g_ptr_array_unref(kernel->regions);
    g_free(kernel);
}

Trial *
trial_new(void)
{
    Trial *trial = g_new0(Trial, 1);

    trial->sink = (Sink){ .begin_launch = begin_launch, .request = try_request, .note = try_example };
    trial->kernels = g_hash_table_new_full(launch_hash, launch_equal, NULL, kernel_trial_free);
    return trial;
}

void
trial_free(Trial *trial)
{
    g_hash_table_unref(trial->kernels);
    g_free(trial);
}

void
trial_add(Trial *trial, const Launch *launch, RegionFixes *fixes, Obstacles obstacles)
{
    RegionTrial region_trial = { fixes, obstacles, g_array_new(FALSE, FALSE, sizeof(FixTrial)) };
    KernelTrial *kernel = g_hash_table_lookup(trial->kernels, launch);

    for (unsigned i = 0; i < fixes->fixes->len; i++)
        g_array_append_vals(region_trial.fix_trials, &(FixTrial){ fixes->fixes->pdata[i] }, 1);
    if (kernel == NULL) {
        kernel = g_new(KernelTrial, 1);
        *kernel = (KernelTrial){ g_ptr_array_new_with_free_func(region_trial_free), g_ptr_array_new() };
        g_hash_table_insert(trial->kernels, (void *) launch, kernel);
    }
    g_ptr_array_add(kernel->region_trials, g_memdup2(&region_trial, sizeof region_trial));
    g_ptr_array_add(kernel->regions, (void *) fixes->region);
}

Sink *
trial_sink(Trial *trial)
{
    return &trial->sink;
}

static Ranking
ranking_of(const FixTrial *tried)
{
    const Fix *fix = tried->fix;

    return (
        Ranking){ { fix->charged_cycles, fix->after.conflicts }, fix->bytes_added, fix->index_operations };
}

static int
compare_fix_trials(const void *a, const void *b)
{
    return ranking_compare(ranking_of(a), ranking_of(b));
}

static double
cycles_saved(const RegionFixes *fixes, const Fix *fix)
{
    return fixes->random ? fixes->expected_cycles - fix->expected_cycles
                         : (double) fixes->charged_cycles - (double) fix->charged_cycles;
}

/* An alternative is worth showing if it gains half as much as the best, or needs less memory. */
static bool
is_worth_showing(const RegionFixes *fixes, const FixTrial *tried, const Fix *best)
{
    const Fix *fix = tried->fix;
    double saved = cycles_saved(fixes, fix);
    bool frees_memory =
        fixes->unpad && fix->bytes_added < 0 && fix->after.conflicts == fixes->before.conflicts;

    if (tried->splits_an_access || saved < 0 ||
        (saved == 0 && fix->after.conflicts >= fixes->before.conflicts && !frees_memory))
        return false;
    return best == NULL || 2 * saved >= cycles_saved(fixes, best) || fix->bytes_added < best->bytes_added;
}

/* Ranks the fixes by their full figures. It keeps the search's order where those figures come from a single
 * random seed, or include another array's conflicts. */
static void
finish_region(RegionTrial *region_trial, unsigned max_fixes)
{
    RegionFixes *fixes = region_trial->fixes;
    bool all_split = region_trial->fix_trials->len > 0;

    if (!fixes->random && !region_trial->obstacles.has_outside_conflicts)
        g_array_sort(region_trial->fix_trials, compare_fix_trials);
    g_free(g_ptr_array_steal(fixes->fixes, NULL));
    for (unsigned i = 0; i < region_trial->fix_trials->len; i++) {
        const FixTrial *tried = &g_array_index(region_trial->fix_trials, FixTrial, i);

        all_split &= tried->splits_an_access;
        if (fixes->fixes->len == max_fixes || !is_worth_showing(fixes, tried, best_fix_of(fixes))) {
            fix_free(tried->fix);
            continue;
        }
        if (fixes->fixes->len == 0)
            region_trial->obstacles.copy_conflicts = tried->copy_conflicts;
        g_ptr_array_add(fixes->fixes, tried->fix);
    }
    region_trial->obstacles.cannot_move |= all_split;
    fixes->least_cycles = region_trial->obstacles.bound.cycles;
    fixes->least_conflicts = region_trial->obstacles.bound.conflicts;
    fixes->vector_bytes = region_trial->obstacles.vector_bytes;
    fixes->advice = advise_on_accesses(&region_trial->obstacles);
    fixes->remainder = explain_remainder(fixes, &region_trial->obstacles);
}

void
trial_finish(Trial *trial, unsigned max_fixes)
{
    g_autoptr(GList) kernels = g_hash_table_get_values(trial->kernels);

    for (const GList *link = kernels; link != NULL; link = link->next) {
        const KernelTrial *kernel = link->data;

        for (unsigned i = 0; i < kernel->region_trials->len; i++)
            finish_region(kernel->region_trials->pdata[i], max_fixes);
    }
}
