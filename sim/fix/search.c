/* Every candidate is priced by cost_of(), but seldom on all the samples: its cost only grows, so it is
 * dropped as soon as it falls behind the best of its kind. */
#include "fix/search.h"

#include "base/cancel.h"

#include <math.h>

enum {
    SCREENING_SAMPLES = 24,
    PRICING_BUDGET = 20000, /* samples priced for one list of candidates, beyond a few whole passes */
    WHOLE_PASSES = 3,
    MAX_SEARCHED_SKEW_TERMS = 3,
};

/* With random indices, a gain must exceed this many standard errors and this share of the cycles. */
static const double least_significance = 3;
static const double least_gain = 0.01;

typedef struct {
    Workload *workload;
    GArray *list; /* Candidate */
    bool has_best[N_FIX_KINDS];
    Candidate best[N_FIX_KINDS];
    double cycles_now;
    Excess excess_now;
    SearchResult result;
} Search;

static void
swap_samples(GArray *samples, unsigned a, unsigned b)
{
    Sample kept = *sample_at(samples, a);

    *sample_at(samples, a) = *sample_at(samples, b);
    *sample_at(samples, b) = kept;
}

static void
shuffle_samples(GArray *samples)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);

    for (unsigned i = samples->len; i > 1; i--)
        swap_samples(samples, i - 1, g_rand_int_range(chance, 0, (int) i));
}

static Excess
excess_now(const Sample *sample)
{
    return (Excess){ charge_of(sample->now) - sample->bound.charged_cycles,
                     sample->now.conflicts - sample->bound.conflicts };
}

static void
add_excess(Excess *total, Excess excess, uint64_t weight)
{
    total->cycles += excess.cycles * weight;
    total->conflicts += excess.conflicts * weight;
}

static bool
is_zero(Excess excess)
{
    return excess.cycles == 0 && excess.conflicts == 0;
}

/* On random samples, equally good layouts differ by noise. So that the simplest wins, a candidate pays a
 * little for each added byte, operation and XORed bit, and for not being a TMA swizzle. */
static uint64_t
complexity_penalty(const Search *search, const Candidate *candidate)
{
    double growth = (double) candidate->bytes_added / search->workload->region->array->size_bytes;
    double points = candidate->index_operations / 4.0 + (growth > 0 ? 1 + 4 * MIN(growth, 0.5) : 0);

    if (!search->workload->random)
        return 0;
    if (candidate->map.kind != INDEX_MAP_PLAIN && candidate_tma_mode(candidate) == 0)
        points += 1.5;
    for (unsigned i = 0; candidate->map.kind == INDEX_MAP_XOR && i < candidate->map.n_terms; i++)
        points += __builtin_popcount(candidate->map.xor_terms[i].mask) / 5.0;
    return (uint64_t) (search->cycles_now * least_gain * points);
}

static bool
is_beaten(const Search *search, const Candidate *candidate)
{
    return search->has_best[candidate->kind] &&
           candidate_compare(candidate, &search->best[candidate->kind]) >= 0;
}

/* Prices a candidate until it falls behind the best of its kind, and returns how many samples that took. The
 * sample that ruled it out moves to the front, where it may rule out the next candidate sooner. */
static unsigned
price_until_beaten(Search *search, Candidate *candidate)
{
    GArray *samples = search->workload->samples;

    candidate->excess = (Excess){ .cycles = complexity_penalty(search, candidate) };
    for (unsigned i = 0;; i++) {
        if (is_beaten(search, candidate)) {
            if (i > 0)
                swap_samples(samples, i - 1, (i - 1) / 16);
            return i;
        }
        if (i == samples->len)
            break;
        add_excess(&candidate->excess, candidate_price(search->workload, candidate, sample_at(samples, i)),
                   sample_at(samples, i)->weight);
    }
    search->best[candidate->kind] = *candidate;
    search->has_best[candidate->kind] = true;
    return samples->len;
}

static int
compare_pointed_candidates(const void *a, const void *b)
{
    return candidate_compare(*(Candidate *const *) a, *(Candidate *const *) b);
}

/* Prices a candidate on the first few samples only, for a quick estimate of its excess. */
static void
screen(const Search *search, Candidate *candidate, bool stops_at_excess)
{
    const GArray *samples = search->workload->samples;

    candidate->excess = (Excess){ 0 };
    for (unsigned i = 0; i < MIN(SCREENING_SAMPLES, samples->len); i++) {
        if (is_beaten(search, candidate) || (stops_at_excess && !is_zero(candidate->excess)))
            return;
        add_excess(&candidate->excess, candidate_price(search->workload, candidate, sample_at(samples, i)),
                   sample_at(samples, i)->weight);
    }
}

/* Prices the listed candidates, the most promising first, and empties the list. A candidate with no excess on
 * the first samples is priced at once: if it has none at all, the rest need no screening. */
static void
price_listed(Search *search)
{
    const Workload *workload = search->workload;
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    int64_t budget = PRICING_BUDGET + (int64_t) WHOLE_PASSES * workload->samples->len;

    if (is_cancelled(cancel_current()))
        g_array_set_size(search->list, 0);
    for (unsigned i = 0; i < search->list->len; i++) {
        Candidate *candidate = &g_array_index(search->list, Candidate, i);

        if (!candidate_measure(workload, candidate)) {
            search->result.lacked_room = true;
            continue;
        }
        if (!candidate_is_usable(workload, candidate))
            continue;
        screen(search, candidate, true);
        if (is_zero(candidate->excess) && budget > PRICING_BUDGET)
            budget -= price_until_beaten(search, candidate);
        else
            g_ptr_array_add(order, candidate);
    }
    for (unsigned i = 0; i < order->len; i++) {
        if (!is_beaten(search, order->pdata[i]))
            screen(search, order->pdata[i], false);
    }
    g_ptr_array_sort(order, compare_pointed_candidates);
    for (unsigned i = 0; i < order->len && budget > 0; i++)
        budget -= is_beaten(search, order->pdata[i]) ? 0 : price_until_beaten(search, order->pdata[i]);
    g_array_set_size(search->list, 0);
}

static bool
reaches_bound(const Search *search, FixKind kind)
{
    const Candidate *best = &search->best[kind];

    return search->has_best[kind] && best->excess.conflicts == 0 &&
           best->excess.cycles <= complexity_penalty(search, best);
}

static bool
is_solved(const Search *search, int32_t most_bytes_added)
{
    for (FixKind kind = 0; kind < N_FIX_KINDS; kind++) {
        if (reaches_bound(search, kind) && search->best[kind].bytes_added <= most_bytes_added)
            return true;
    }
    return false;
}

/* Tries skews of one term. Then adds terms to the best of them, and to the usual pad after every 128 B. */
static void
try_skews(Search *search, UnitView view)
{
    uint32_t bank_row = MAX(BANK_ROW_BYTES / view.space.unit_bytes / view.step, 1) * view.step;
    IndexMap classic = { .kind = INDEX_MAP_SKEW, .n_terms = 1, .skew = { { bank_row, view.step } } };
    const Candidate *best = &search->best[FIX_SKEW];

    list_skews(search->workload, view, &(IndexMap){ INDEX_MAP_PLAIN }, search->list);
    price_listed(search);
    for (unsigned n_terms = 1; n_terms < MAX_SEARCHED_SKEW_TERMS; n_terms++) {
        if (search->workload->random || !search->has_best[FIX_SKEW] || reaches_bound(search, FIX_SKEW) ||
            best->map.n_terms != n_terms || best->unit_bytes != view.space.unit_bytes)
            return;
        list_skews(search->workload, view, &best->map, search->list);
        if (n_terms == 1 && (best->map.skew[0].every != bank_row || best->map.skew[0].by != view.step))
            list_skews(search->workload, view, &classic, search->list);
        price_listed(search);
    }
}

static UnitView
view_of(const Workload *workload, uint32_t row_bytes, uint32_t unit_bytes, uint32_t least_step_bytes)
{
    uint32_t step = MAX(1, MAX(workload->vector_bytes, least_step_bytes) >> __builtin_ctz(unit_bytes));

    return (UnitView){ row_bytes, { flat_size_bytes(workload, row_bytes) / unit_bytes, unit_bytes }, step };
}

static void
try_xors(Search *search, UnitView view)
{
    UnitView by_bytes = view_of(search->workload, view.row_bytes, view.space.unit_bytes, 1);

    if (search->workload->looks_swizzled)
        list_swizzle_changes(search->workload, view, search->list);
    list_swizzles(view, search->list);
    price_listed(search);
    if (reaches_bound(search, FIX_SWIZZLE) && search->best[FIX_SWIZZLE].bytes_added <= 0)
        return;
    search->result.no_xor_map = list_xor_maps(search->workload, view, search->list);
    price_listed(search);
    if (!reaches_bound(search, FIX_XOR)) {
        list_copy_maps(search->workload, view, search->list);
        price_listed(search);
    }
    if (by_bytes.step < view.step && !reaches_bound(search, FIX_XOR)) {
        list_xor_maps(search->workload, by_bytes, search->list);
        price_listed(search);
        search->result.no_xor_map = false;
    }
}

static void
try_view(Search *search, UnitView view)
{
    const Workload *workload = search->workload;

    try_xors(search, view);
    try_skews(search, view);
    if (!workload->random && !is_solved(search, INT32_MAX)) {
        list_nested_skews(workload, view, search->list);
        price_listed(search);
    }
    if (!workload->random && is_solved(search, INT32_MAX))
        return;
    list_interleavings(workload, view, search->list);
    price_listed(search);
    if (workload->read_only) {
        list_copies(view, search->list);
        price_listed(search);
    }
}

/* Moves whole elements first. Where an element is wider than any access, its fields may then be moved apart.
 */
static void
try_rows_of(Search *search, uint32_t row_bytes)
{
    const Workload *workload = search->workload;
    const Array *array = workload->region->array;
    uint32_t field_bytes =
        MIN(array->element_bytes & -array->element_bytes, MAX(workload->vector_bytes, BANK_BYTES));
    Candidate plain = { .kind = FIX_PLAIN, .row_bytes = row_bytes, .unit_bytes = array->element_bytes };

    if (array->mapping != NULL || row_bytes != workload->row_bytes)
        g_array_append_val(search->list, plain);
    if (workload->descriptor)
        list_hardware_swizzles(workload, row_bytes, search->list);
    price_listed(search);
    if (workload->descriptor && !only_plain_copies(&workload->hardware))
        return;
    /* A gap after each stretch that one bulk copy fills leaves the copies whole. */
    if (workload->descriptor) {
        list_skews(workload, view_of(workload, row_bytes, array->element_bytes, CHUNK_BYTES),
                   &(IndexMap){ INDEX_MAP_PLAIN }, search->list);
        price_listed(search);
        return;
    }
    try_view(search, view_of(workload, row_bytes, array->element_bytes, BANK_BYTES));
    if (field_bytes < array->element_bytes && !is_solved(search, INT32_MAX))
        try_view(search, view_of(workload, row_bytes, field_bytes, BANK_BYTES));
}

/* Prices a candidate on samples that the search did not see. False when its gain may be luck. */
static bool
gains_on_held_out(const Search *search, Candidate *candidate)
{
    const Workload *workload = search->workload;
    double gain = 0;
    double variance = 0;

    candidate->excess = (Excess){ 0 };
    for (unsigned i = 0; i < workload->held_out->len; i++) {
        const Sample *sample = sample_at(workload->held_out, i);
        Excess excess = candidate_price(workload, candidate, sample);
        double saved =
            ((double) excess_now(sample).cycles - (double) excess.cycles) * (double) sample->weight;

        add_excess(&candidate->excess, excess, sample->weight);
        gain += saved;
        variance += sample->is_random ? saved * saved : 0;
    }
    candidate->expected_cycles = search->result.expected_cycles - gain / workload->n_held_out_draws;
    if (gain > 0 && is_zero(candidate->excess))
        return true;
    candidate->excess.cycles += complexity_penalty(search, candidate);
    return gain > least_significance * sqrt(variance) &&
           gain > least_gain * search->result.expected_cycles * workload->n_held_out_draws;
}

static bool
helps(const Search *search, Candidate *candidate)
{
    Excess now = search->excess_now;

    if (search->workload->random)
        return gains_on_held_out(search, candidate);
    if (candidate->excess.cycles != now.cycles)
        return candidate->excess.cycles < now.cycles;
    if (candidate->excess.conflicts != now.conflicts)
        return candidate->excess.conflicts < now.conflicts;
    return search->workload->unpad && candidate->bytes_added < 0;
}

static int
compare_candidates(const void *a, const void *b)
{
    return candidate_compare(a, b);
}

static void
choose_finalists(Search *search)
{
    SearchResult *result = &search->result;
    bool is_finalist[N_FIX_KINDS];

    for (FixKind kind = 0; kind < N_FIX_KINDS; kind++)
        is_finalist[kind] = search->has_best[kind] && helps(search, &search->best[kind]);
    if (is_finalist[FIX_SWIZZLE] &&
        candidate_compare(&search->best[FIX_SWIZZLE], &search->best[FIX_XOR]) <= 0)
        is_finalist[FIX_XOR] = false;
    if (is_finalist[FIX_PADDING] &&
        candidate_compare(&search->best[FIX_PADDING], &search->best[FIX_SKEW]) <= 0)
        is_finalist[FIX_SKEW] = false;
    for (FixKind kind = 0; kind < N_FIX_KINDS; kind++) {
        if (is_finalist[kind])
            g_array_append_val(result->finalists, search->best[kind]);
    }
    g_array_sort(result->finalists, compare_candidates);
    if (result->finalists->len == 0)
        return;

    const Candidate *best = &g_array_index(result->finalists, Candidate, 0);

    result->cycles_saved = search->workload->random
                               ? result->expected_cycles - best->expected_cycles
                               : (double) (search->excess_now.cycles - best->excess.cycles);
}

static void
price_present_layout(Search *search)
{
    const Workload *workload = search->workload;
    SearchResult *result = &search->result;

    for (unsigned i = 0; i < workload->samples->len; i++) {
        const Sample *sample = sample_at(workload->samples, i);

        add_excess(&search->excess_now, excess_now(sample), sample->weight);
        search->cycles_now += (double) sample->weight * charge_of(sample->now);
    }
    for (unsigned i = 0; i < workload->held_out->len; i++) {
        const Sample *sample = sample_at(workload->held_out, i);

        result->expected_cycles +=
            (double) sample->weight * charge_of(sample->now) / workload->n_held_out_draws;
    }
}

SearchResult
search_layouts(Workload *workload)
{
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(Candidate));
    Search search = { workload, list, .result.finalists = g_array_new(FALSE, FALSE, sizeof(Candidate)) };
    uint32_t unpadded_bytes = workload_unpadded_row_bytes(workload);
    bool is_padded =
        unpadded_bytes != 0 || mapping_size_bytes(workload->flat) < workload->region->array->size_bytes;

    price_present_layout(&search);
    if (workload->cannot_move || (is_zero(search.excess_now) && !(workload->unpad && is_padded)))
        return search.result;
    shuffle_samples(workload->samples);
    if (!workload->descriptor || only_plain_copies(&workload->hardware)) {
        list_paddings(workload, unpadded_bytes != 0 ? unpadded_bytes : workload->row_bytes, list);
        price_listed(&search);
    }
    try_rows_of(&search, workload->row_bytes);
    if (unpadded_bytes != 0 && !is_solved(&search, workload->unpad ? INT32_MIN : 0))
        try_rows_of(&search, unpadded_bytes);
    else if (unpadded_bytes != 0 && !workload->descriptor) /* a skew may make better use of the padding */
        try_skews(&search,
                  view_of(workload, unpadded_bytes, workload->region->array->element_bytes, BANK_BYTES));
    choose_finalists(&search);
    return search.result;
}
