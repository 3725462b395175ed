/* Each change makes other requests for the same bytes. The search then runs on those as on any others. */
#include "fix/access_changes.h"

#include "base/integers.h"
#include "base/wording.h"
#include "fix/search.h"

#include <string.h>

enum {
    LEAST_REDUCTION_STEPS = 3,
    NAMED_SITES = 3,
};

/* The samples after a change, and the sites that it touches. */
typedef struct {
    GArray *samples;
    GPtrArray *sites;
} Changed;

static Changed
changed_new(void)
{
    return (Changed){ g_array_new(FALSE, FALSE, sizeof(Sample)), g_ptr_array_new() };
}

static void
changed_clear(Changed *changed)
{
    g_array_unref(changed->samples);
    g_ptr_array_unref(changed->sites);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Changed, changed_clear)

static void
note_site(Changed *changed, const Sample *sample)
{
    const char *at =
        *sample->site->site->at != '\0' ? sample->site->site->at : sample->site->site->op.mnemonic;

    if (!g_ptr_array_find_with_equal_func(changed->sites, at, g_str_equal, NULL))
        g_ptr_array_add(changed->sites, (void *) at);
}

static int
compare_places(const void *a, const void *b)
{
    g_autofree char *left = g_utf8_collate_key_for_filename(*(char *const *) a, -1);
    g_autofree char *right = g_utf8_collate_key_for_filename(*(char *const *) b, -1);

    return strcmp(left, right);
}

static char *
list_sites(Changed *changed)
{
    GString *text = g_string_new(NULL);
    unsigned n_named = MIN(changed->sites->len, NAMED_SITES);

    g_ptr_array_sort(changed->sites, compare_places);
    for (unsigned i = 0; i < n_named; i++)
        g_string_append_printf(text, "%s%s",
                               i == 0                         ? ""
                               : i + 1 == changed->sites->len ? " and "
                                                              : ", ",
                               (const char *) changed->sites->pdata[i]);
    if (n_named < changed->sites->len)
        g_string_append_printf(text, " and %u more", changed->sites->len - n_named);
    return g_string_free(text, FALSE);
}

static bool
is_plain_access(const Op *op)
{
    return op->kind == OP_LOAD || op->kind == OP_STORE;
}

static Sample
shifted(Sample sample, uint32_t by_bytes)
{
    for (uint32_t rest = sample.inside; rest != 0; rest &= rest - 1)
        sample.lanes.shared[first_lane(rest)] += by_bytes;
    return sample;
}

static guint
hash_request(gconstpointer key)
{
    const Sample *sample = key;
    guint hash = sample->op.kind;

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        hash = hash * 31 + sample->lanes.shared[lane];
    return hash;
}

static gboolean
is_same_request(gconstpointer a, gconstpointer b)
{
    const Sample *left = a, *right = b;

    return left->op.kind == right->op.kind && left->op.width_bytes == right->op.width_bytes &&
           left->inside == right->inside &&
           memcmp(left->lanes.shared, right->lanes.shared, sizeof left->lanes.shared) == 0;
}

/* A set of the plain accesses among `samples`. The first of several equal ones takes the weight of all. */
static GHashTable *
index_requests(GArray *samples)
{
    GHashTable *requests = g_hash_table_new(hash_request, is_same_request);

    for (unsigned i = 0; i < samples->len; i++) {
        Sample *sample = sample_at(samples, i);
        Sample *first = g_hash_table_lookup(requests, sample);

        if (first != NULL) {
            first->weight += sample->weight;
            sample->weight = 0;
        } else if (is_plain_access(&sample->op)) {
            g_hash_table_add(requests, sample);
        }
    }
    return requests;
}

/* Joins requests of this width at sites with conflicts, where every lane takes the next bytes too. */
static void
join_pairs(const Workload *workload, Changed *changed, unsigned width_bytes)
{
    g_autoptr(GArray) samples = changed->samples;
    g_autoptr(GHashTable) requests = index_requests(samples);
    uint32_t base_bytes = workload->region->array->base_bytes;

    changed->samples = g_array_new(FALSE, FALSE, sizeof(Sample));
    for (unsigned i = 0; i < samples->len; i++) {
        Sample *first = sample_at(samples, i);
        Sample joined = shifted(*first, width_bytes);
        Sample *second = g_hash_table_lookup(requests, &joined);

        if (second == NULL || first->op.width_bytes != width_bytes || first->site->total.conflicts == 0 ||
            (union_of_addresses(first->lanes.shared, first->inside) | base_bytes) % (2 * width_bytes) != 0)
            continue;
        joined = *first;
        joined.op.width_bytes *= 2;
        joined.weight = MIN(first->weight, second->weight);
        if (joined.weight == 0)
            continue;
        first->weight -= joined.weight;
        second->weight -= joined.weight;
        g_array_append_val(changed->samples, joined);
        note_site(changed, first);
        note_site(changed, second);
    }
    for (unsigned i = 0; i < samples->len; i++) {
        if (sample_at(samples, i)->weight > 0)
            g_array_append_vals(changed->samples, sample_at(samples, i), 1);
    }
}

static Changed
widen(const Workload *workload, unsigned to_bytes)
{
    Changed changed = changed_new();
    bool reaches_width = false;

    g_array_append_vals(changed.samples, workload->samples->data, workload->samples->len);
    for (unsigned width_bytes = 1; width_bytes < to_bytes; width_bytes *= 2)
        join_pairs(workload, &changed, width_bytes);
    for (unsigned i = 0; i < changed.samples->len; i++) {
        const Sample *sample = sample_at(changed.samples, i);

        reaches_width |= sample->op.width_bytes == to_bytes && sample->site->site->op.width_bytes < to_bytes;
    }
    if (!reaches_width)
        g_ptr_array_set_size(changed.sites, 0);
    return changed;
}

/* It gains only by letting the array move in smaller pieces, so every wider access must allow it. */
static Changed
narrow(const Workload *workload, unsigned to_bytes)
{
    Changed changed = changed_new();

    for (unsigned i = 0; i < workload->samples->len; i++) {
        const Sample *sample = sample_at(workload->samples, i);

        if (sample->op.width_bytes > to_bytes && !is_plain_access(&sample->op)) {
            g_ptr_array_set_size(changed.sites, 0);
            break;
        }
        if (sample->op.width_bytes > to_bytes)
            note_site(&changed, sample);
        for (unsigned offset = 0; offset < sample->op.width_bytes; offset += to_bytes) {
            Sample piece = shifted(*sample, offset);

            piece.op.width_bytes = MIN(piece.op.width_bytes, to_bytes);
            g_array_append_val(changed.samples, piece);
        }
    }
    return changed;
}

/* The step from lane to lane, if the first lanes take evenly spaced elements, a power of two apart. Else 0.
 */
static uint32_t
tree_stride_bytes(const Sample *sample)
{
    const uint32_t *offsets = sample->lanes.shared;
    uint32_t stride = offsets[1] - offsets[0];

    if (!is_plain_access(&sample->op) || sample->inside < 3 || !has_one_bit_at_most(sample->inside + 1) ||
        stride <= sample->op.width_bytes || !is_power_of_two(stride))
        return 0;
    for (unsigned lane = 2; lane < WARP_LANES && lane_is_in(sample->inside, lane); lane++) {
        if (offsets[lane] != offsets[0] + lane * stride)
            return 0;
    }
    return stride;
}

/* In a step of a tree reduction, each thread loads two elements half a stride apart and stores to the first.
 * The up-sweep of a scan stores to the second, and its elements must stay where they are. */
static bool
is_reduction_step(GHashTable *requests, const Sample *store, uint32_t stride_bytes)
{
    Sample first = *store;

    first.op.kind = OP_LOAD;

    Sample second = shifted(first, stride_bytes / 2);

    return store->lanes.shared[0] % stride_bytes == 0 && g_hash_table_contains(requests, &first) &&
           g_hash_table_contains(requests, &second);
}

/* As many threads work in each step as before, on consecutive elements. */
static Changed
reduce_in_sequence(const Workload *workload)
{
    g_autoptr(GArray) copies = g_array_copy(workload->samples);
    g_autoptr(GHashTable) requests = index_requests(copies);
    Changed changed = changed_new();
    uint32_t strides = 0;
    bool has_other_stores = false;

    for (unsigned i = 0; i < workload->samples->len; i++) {
        Sample sample = *sample_at(workload->samples, i);
        uint32_t stride = tree_stride_bytes(&sample);

        if (stride != 0 && sample.op.kind == OP_STORE) {
            strides |= stride;
            has_other_stores |= !is_reduction_step(requests, &sample, stride);
        }
        if (stride != 0)
            note_site(&changed, &sample);
        for (unsigned lane = 0; stride != 0 && lane < WARP_LANES; lane++)
            sample.lanes.shared[lane] = lane_is_in(sample.inside, lane) ? lane * sample.op.width_bytes : 0;
        g_array_append_val(changed.samples, sample);
    }
    if (has_other_stores || __builtin_popcount(strides) < LEAST_REDUCTION_STEPS)
        g_ptr_array_set_size(changed.sites, 0);
    return changed;
}

/* The cost of all samples under a fix, or in the present layout if it is NULL. UINT64_MAX charged cycles if
 * the fix would split an access. */
static AccessChange
price_samples(const Workload *workload, const Fix *fix)
{
    uint32_t base_bytes = workload->region->array->base_bytes;
    AccessChange priced = { 0 };

    for (unsigned i = 0; i < workload->samples->len; i++) {
        Sample sample = shifted(*sample_at(workload->samples, i), base_bytes);
        Move move = { workload->region, fix };
        Lanes moved = sample.lanes;

        for (unsigned pass = 0; pass < (fix != NULL ? move_passes(move, &sample.op) : 1); pass++) {
            if (fix != NULL &&
                !move_lanes(move, &sample.op, &sample.lanes, sample.inside, base_bytes, pass, &moved))
                return (AccessChange){ .charged_cycles = UINT64_MAX };

            Cost cost = cost_of(workload->arch, &sample.op, &moved);

            totals_add_cost(&priced.after, cost, sample.weight);
            priced.charged_cycles += charge_of(cost) * sample.weight;
        }
    }
    return priced;
}

/* Finds the best layout for the changed requests. The result has no kind or text yet. */
static AccessChange
search_with(const Workload *workload, const Changed *changed, GHashTable *mappings)
{
    if (changed->sites->len == 0)
        return (AccessChange){ .charged_cycles = UINT64_MAX };

    Workload varied = workload_with_samples(workload, changed->samples);
    g_autoptr(GArray) finalists = search_layouts(&varied).finalists;
    Fix *fix = finalists->len > 0
                   ? candidate_to_fix(&varied, &g_array_index(finalists, Candidate, 0), mappings)
                   : NULL;
    AccessChange change = price_samples(&varied, fix);

    change.fix = fix;
    return change;
}

static char *
describe(const AccessChange *change, Changed *changed, const Totals *now)
{
    g_autofree char *sites = list_sites(changed);
    GString *text = g_string_new(NULL);

    if (change->kind == CHANGE_WIDEN)
        g_string_append_printf(text,
                               "The accesses at %s take neighbouring elements one by one. Let each lane take "
                               "its neighbours as one vector of %u B",
                               sites, change->width_bytes);
    else if (change->kind == CHANGE_NARROW)
        g_string_append_printf(text, "Split the vectors at %s into accesses of %u B", sites,
                               change->width_bytes);
    else
        g_string_append_printf(
            text,
            "The accesses at %s are those of a reduction whose stride doubles. If the order "
            "of its terms may change, let thread t combine elements t and t + s, and halve "
            "s in each step",
            sites);
    if (change->fix != NULL)
        g_string_append_printf(text, ", and %s", change->fix->code.title);
    g_string_append_printf(text, ": the array then has %s and %s",
                           counted(change->after.conflicts, "conflict").text,
                           counted(change->after.cycles, "cycle").text);
    if (change->after.requests != now->requests)
        g_string_append_printf(text, ", in %s instead of %s", counted(change->after.requests, "request").text,
                               grouped(now->requests).text);
    g_string_append(text, change->kind == CHANGE_NARROW ? ". The added instructions take time too." : ".");
    return g_string_free(text, FALSE);
}

/* Tries the widths from `first_bytes` to `last_bytes`, so that the smallest change wins a tie. */
static void
add_best_change(GPtrArray *changes, const Workload *workload, const Totals *now, ChangeKind kind,
                unsigned first_bytes, unsigned last_bytes, uint64_t cycles_to_beat, GHashTable *mappings)
{
    AccessChange *best = NULL;

    for (unsigned width = first_bytes;; width = first_bytes < last_bytes ? 2 * width : width / 2) {
        g_auto(Changed) changed = kind == CHANGE_WIDEN    ? widen(workload, width)
                                  : kind == CHANGE_NARROW ? narrow(workload, width)
                                                          : reduce_in_sequence(workload);
        AccessChange change = search_with(workload, &changed, mappings);

        if (change.charged_cycles < cycles_to_beat) {
            cycles_to_beat = change.charged_cycles;
            change.kind = kind;
            change.width_bytes = width;
            change.text = describe(&change, &changed, now);
            g_clear_pointer(&best, access_change_free);
            best = g_memdup2(&change, sizeof change);
        } else {
            g_clear_pointer(&change.fix, fix_free);
        }
        if (width == last_bytes)
            break;
    }
    if (best != NULL)
        g_ptr_array_add(changes, best);
}

/* Flat offsets must be the addresses themselves, and threads alone may touch the array. */
static bool
can_change_accesses(const Workload *workload)
{
    bool can = !workload->random && !workload->cannot_move && !workload->descriptor && !workload->is_copied &&
               !workload->wmma.is_operand && !workload->has_outside_conflicts &&
               workload->region->array->mapping == NULL;

    for (unsigned i = 0; i < workload->samples->len && can; i++) {
        const Sample *sample = sample_at(workload->samples, i);

        can = sample->inside == sample->lanes.active && !sample->site->distinct_is_sample;
    }
    return can;
}

static int
compare_changes(const void *a, const void *b)
{
    uint64_t left = (*(AccessChange *const *) a)->charged_cycles;
    uint64_t right = (*(AccessChange *const *) b)->charged_cycles;

    return (left > right) - (left < right);
}

GPtrArray *
find_access_changes(const Workload *workload, const Fix *best, GHashTable *mappings)
{
    GPtrArray *changes = g_ptr_array_new_with_free_func((GDestroyNotify) access_change_free);

    if (!can_change_accesses(workload))
        return changes;

    AccessChange now = price_samples(workload, NULL);
    AccessChange moved = best != NULL ? price_samples(workload, best) : now;

    /* A reduction in sequence needs no index arithmetic, so it is worth telling beside a perfect layout. */
    add_best_change(changes, workload, &now.after, CHANGE_REDUCTION, 0, 0, now.charged_cycles, mappings);
    if (moved.after.conflicts > 0) {
        add_best_change(changes, workload, &now.after, CHANGE_WIDEN, 2, WIDEST_ACCESS_BYTES,
                        moved.charged_cycles, mappings);
        add_best_change(changes, workload, &now.after, CHANGE_NARROW, WIDEST_ACCESS_BYTES / 2, BANK_BYTES,
                        moved.charged_cycles, mappings);
    }
    g_ptr_array_sort(changes, compare_changes);
    return changes;
}
