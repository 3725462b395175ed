/* The search sees only a sample. Every figure that is shown comes from here, where all requests pass. */
#include "analysis/fix/replay.h"

#include "analysis/fix/workload.h"

typedef struct {
    Fix *fix;
    bool splits_an_access;
    uint64_t copy_conflicts;
} Entrant;

typedef struct {
    RegionFixes *fixes;
    Obstacles obstacles;
    GArray *entrants; /* Entrant */
} Contest;

struct Trial {
    Sink sink;
    const Arch *arch;
    GPtrArray *contests;
    GHashTable *contests_by_launch; /* a GPtrArray each */
    const GPtrArray *current;       /* may be NULL */
};

static void
add_cost(Totals *totals, Cost cost, uint64_t count)
{
    totals->requests += count;
    totals->wavefronts += cost.wavefronts * count;
    totals->conflicts += cost.conflicts * count;
    totals->cycles += cost.cycles * count;
    totals->bytes_used += cost.bytes_used * count;
}

static void
try_entrant(const Arch *arch, const Region *region, Entrant *entrant, const Op *op, const Request *request,
            uint32_t inside)
{
    Move move = { region, entrant->fix };
    Lanes moved = request->lanes;

    make_room(region, entrant->fix->bytes_added, moved.active & ~inside, &moved);
    for (unsigned pass = 0; pass < move_passes(move, op); pass++) {
        if (!move_lanes(move, op, &request->lanes, inside, region->array->base_bytes, pass, &moved)) {
            entrant->splits_an_access = true;
            return;
        }

        Cost cost = cost_of(arch, op, &moved);

        add_cost(&entrant->fix->after, cost, request->count);
        entrant->fix->charged_cycles += charge_of(cost) * request->count;
        entrant->copy_conflicts += op_is_copy(op) ? cost.conflicts * request->count : 0;
    }
}

static void
try_contest(const Arch *arch, Contest *contest, const Op *op, const Request *request, const Service *service,
            uint32_t inside)
{
    Obstacles *obstacles = &contest->obstacles;
    Bound bound = request_bound(arch, op, &request->lanes, service, inside, obstacles->grain_bytes);

    add_cost(&contest->fixes->before, service->cost, request->count);
    contest->fixes->charged_cycles += charge_of(service->cost) * request->count;
    obstacles->bound.source_conflicts += bound.source_conflicts * request->count;
    obstacles->bound.cycles += bound.cycles * request->count;
    obstacles->bound.conflicts += bound.conflicts * request->count;
    obstacles->bound.atomic_conflicts += bound.atomic_conflicts * request->count;
    obstacles->copy_conflicts += op_is_copy(op) ? service->cost.conflicts * request->count : 0;
    for (unsigned i = 0; i < contest->entrants->len; i++)
        try_entrant(arch, contest->fixes->region, &g_array_index(contest->entrants, Entrant, i), op, request,
                    inside);
}

static gboolean
try_request(Sink *sink, const Site *site, const Request *request, G_GNUC_UNUSED GError **error)
{
    Trial *trial = (Trial *) sink;
    uint32_t unplaced = site->op.kind == OP_SHUFFLE || trial->current == NULL ? 0 : request->lanes.active;

    for (unsigned i = 0; unplaced != 0 && i < trial->current->len; i++) {
        Contest *contest = trial->current->pdata[i];
        uint32_t inside = lanes_inside(contest->fixes->region, &request->lanes);
        Service service;

        if (inside == 0)
            continue;
        service_of(trial->arch, &site->op, &request->lanes, &service);
        try_contest(trial->arch, contest, &site->op, request, &service, inside);
        unplaced &= ~inside;
    }
    return TRUE;
}

static gboolean
begin_launch(Sink *sink, const Launch *launch, G_GNUC_UNUSED GError **error)
{
    Trial *trial = (Trial *) sink;

    trial->arch = launch->arch;
    trial->current = g_hash_table_lookup(trial->contests_by_launch, launch);
    return TRUE;
}

static void
contest_free(void *data)
{
    Contest *contest = data;

    g_array_unref(contest->entrants);
    g_free(contest);
}

Trial *
trial_new(void)
{
    Trial *trial = g_new0(Trial, 1);

    trial->sink = (Sink){ .begin_launch = begin_launch, .request = try_request };
    trial->contests = g_ptr_array_new_with_free_func(contest_free);
    trial->contests_by_launch =
        g_hash_table_new_full(launch_hash, launch_equal, NULL, (GDestroyNotify) g_ptr_array_unref);
    return trial;
}

void
trial_free(Trial *trial)
{
    g_hash_table_unref(trial->contests_by_launch);
    g_ptr_array_unref(trial->contests);
    g_free(trial);
}

void
trial_add(Trial *trial, const Launch *launch, RegionFixes *fixes, Obstacles obstacles)
{
    Contest contest = { fixes, obstacles, g_array_new(FALSE, FALSE, sizeof(Entrant)) };
    GPtrArray *contests = g_hash_table_lookup(trial->contests_by_launch, launch);

    for (unsigned i = 0; i < fixes->fixes->len; i++)
        g_array_append_vals(contest.entrants, &(Entrant){ fixes->fixes->pdata[i] }, 1);
    if (contests == NULL) {
        contests = g_ptr_array_new();
        g_hash_table_insert(trial->contests_by_launch, (void *) launch, contests);
    }
    g_ptr_array_add(contests, g_memdup2(&contest, sizeof contest));
    g_ptr_array_add(trial->contests, contests->pdata[contests->len - 1]);
}

Sink *
trial_sink(Trial *trial)
{
    return &trial->sink;
}

static Merit
merit_of(const Entrant *entrant)
{
    const Fix *fix = entrant->fix;

    return (Merit){ { fix->charged_cycles, fix->after.conflicts }, fix->bytes_added, fix->index_operations };
}

static int
compare_entrants(const void *a, const void *b)
{
    return merit_compare(merit_of(a), merit_of(b));
}

static double
cycles_saved(const RegionFixes *fixes, const Fix *fix)
{
    return fixes->random ? fixes->expected_cycles - fix->expected_cycles
                         : (double) fixes->charged_cycles - (double) fix->charged_cycles;
}

/* An alternative is worth showing if it gains half as much as the best, or needs less memory. */
static bool
is_worth_showing(const RegionFixes *fixes, const Entrant *entrant, const Fix *best)
{
    const Fix *fix = entrant->fix;
    double saved = cycles_saved(fixes, fix);

    if (entrant->splits_an_access || saved < 0 ||
        (saved == 0 && fix->after.conflicts >= fixes->before.conflicts))
        return false;
    return best == NULL || 2 * saved >= cycles_saved(fixes, best) || fix->bytes_added < best->bytes_added;
}

/* The search's order stands where these figures are those of one random draw, or hold another array's
 * conflicts. */
static void
finish_contest(Contest *contest, unsigned max_fixes)
{
    RegionFixes *fixes = contest->fixes;

    if (!fixes->random && !contest->obstacles.is_entangled)
        g_array_sort(contest->entrants, compare_entrants);
    g_free(g_ptr_array_steal(fixes->fixes, NULL));
    for (unsigned i = 0; i < contest->entrants->len; i++) {
        const Entrant *entrant = &g_array_index(contest->entrants, Entrant, i);

        if (fixes->fixes->len == max_fixes || !is_worth_showing(fixes, entrant, best_fix_of(fixes))) {
            contest->obstacles.cannot_move |= entrant->splits_an_access && fixes->fixes->len == 0;
            fix_free(entrant->fix);
            continue;
        }
        if (fixes->fixes->len == 0)
            contest->obstacles.copy_conflicts = entrant->copy_conflicts;
        g_ptr_array_add(fixes->fixes, entrant->fix);
    }
    fixes->least_cycles = contest->obstacles.bound.cycles;
    fixes->least_conflicts = contest->obstacles.bound.conflicts;
    fixes->remainder = explain_remainder(fixes, &contest->obstacles);
}

void
trial_finish(Trial *trial, unsigned max_fixes)
{
    for (unsigned i = 0; i < trial->contests->len; i++)
        finish_contest(trial->contests->pdata[i], max_fixes);
}
