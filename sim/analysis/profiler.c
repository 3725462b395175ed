#include "analysis/batch_sums.h"
#include "analysis/callers.h"
#include "analysis/profile.h"
#include "analysis/request_sample.h"
#include "base/error.h"
#include "model/plan.h"

#include <string.h>

enum {
    MAX_KERNELS = 1 << 18,
    MAX_NOTES = 1 << 18,
};

typedef struct {
    SiteProfile profile;
    RequestSample *sample;
    Cost worst_cost;
    GHashTable *tiles; /* those of profile.tiles, by their operands */
    GHashTable *calls; /* the Rows of profile.calls, by site_callers() */
} Row;

typedef struct {
    KernelProfile profile;
    GHashTable *rows;  /* Site -> Row */
    GHashTable *notes; /* ProfileNote */
    GHashTable *array_keys;
    GHashTable *executed; /* InstructionCount by mnemonic, summed over launches; or NULL */
} Kernel;

struct Profiler {
    Sink sink;
    ProfileOptions options;
    Profile *profile;
    GHashTable *kernels; /* Launch -> Kernel */
    GPtrArray *all_rows;
    size_t n_distinct, n_notes, n_calls;
    GMutex lock; /* guards the totals while batches arrive */

    Kernel *kernel;          /* of the launch under way */
    GPtrArray *launch_rows;  /* by site id */
    GPtrArray *launch_calls; /* likewise: the Row of the site's caller, or NULL */
};

static void
row_free(Row *row)
{
    site_free(row->profile.site);
    g_clear_pointer(&row->sample, request_sample_free);
    g_clear_pointer(&row->tiles, g_hash_table_unref);
    g_clear_pointer(&row->profile.tiles, g_ptr_array_unref);
    g_clear_pointer(&row->profile.calls, g_ptr_array_unref);
    g_clear_pointer(&row->calls, g_hash_table_unref);
    g_free(row->profile.caller);
    g_free(row);
}

static void
note_free(ProfileNote *note)
{
    g_free(note->text);
    g_free(note);
}

static void
kernel_free(Kernel *kernel)
{
    launch_free(kernel->profile.launch);
    g_ptr_array_unref(kernel->profile.sites);
    g_ptr_array_unref(kernel->profile.arrays);
    g_ptr_array_unref(kernel->profile.notes);
    g_clear_pointer(&kernel->profile.global, global_profile_free);
    for (unsigned i = 0; i < kernel->profile.n_codes; i++)
        launch_code_clear(&kernel->profile.codes[i].code);
    g_hash_table_unref(kernel->rows);
    g_hash_table_unref(kernel->notes);
    g_hash_table_unref(kernel->array_keys);
    g_clear_pointer(&kernel->executed, g_hash_table_unref);
    g_free(kernel);
}

static guint
note_hash(gconstpointer key)
{
    const ProfileNote *note = key;

    return g_str_hash(note->text) ^ g_direct_hash(note->site);
}

static gboolean
note_equal(gconstpointer a, gconstpointer b)
{
    const ProfileNote *left = a, *right = b;

    return left->kind == right->kind && left->site == right->site && g_str_equal(left->text, right->text);
}

static Kernel *
kernel_new(const Launch *launch)
{
    Kernel *kernel = g_new0(Kernel, 1);

    kernel->profile = (KernelProfile){
        .launch = launch_copy(launch),
        .sites = g_ptr_array_new_with_free_func((GDestroyNotify) row_free),
        .arrays = g_ptr_array_new_with_free_func((GDestroyNotify) array_free),
        .notes = g_ptr_array_new_with_free_func((GDestroyNotify) note_free),
    };
    kernel->rows = g_hash_table_new_full(site_hash, site_equal, g_free, NULL);
    kernel->notes = g_hash_table_new(note_hash, note_equal);
    kernel->array_keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return kernel;
}

static gboolean
begin_launch(Sink *sink, const Launch *launch, GError **error)
{
    Profiler *profiler = (Profiler *) sink;
    Profile *profile = profiler->profile;

    if (profile->arch != NULL && profile->arch != launch->arch)
        return fail_input(error, "kernels for both %s and %s cannot share a report; choose one with --arch",
                          profile->arch->name, launch->arch->name);
    profile->arch = launch->arch;
    profiler->kernel = g_hash_table_lookup(profiler->kernels, launch);
    if (profiler->kernel == NULL) {
        if (profile->kernels->len == MAX_KERNELS)
            return fail_input(error, "more than the limit of %d distinct kernels", MAX_KERNELS);
        profiler->kernel = kernel_new(launch);
        g_ptr_array_add(profile->kernels, profiler->kernel);
        g_hash_table_insert(profiler->kernels, profiler->kernel->profile.launch, profiler->kernel);
    }
    profiler->kernel->profile.n_launches++;
    profiler->kernel->profile.launch->sampled |= launch->sampled;
    g_ptr_array_set_size(profiler->launch_rows, 0);
    g_ptr_array_set_size(profiler->launch_calls, 0);
    return TRUE;
}

static gboolean
add_executed(Kernel *kernel, const InstructionCount *added, GError **error)
{
    if (kernel->executed == NULL)
        kernel->executed = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);

    InstructionCount *sum = g_hash_table_lookup(kernel->executed, added->mnemonic);

    if (sum == NULL) {
        sum = g_memdup2(added, sizeof *added);
        return g_hash_table_insert(kernel->executed, sum->mnemonic, sum);
    }
    return g_uint64_checked_add(&sum->count, sum->count, added->count) ||
           fail_input(error, "more %s instructions than 64 bits can count", added->mnemonic);
}

static gboolean
add_code(Sink *sink, const LaunchCode *code, G_GNUC_UNUSED GError **error)
{
    KernelProfile *kernel = &((Profiler *) sink)->kernel->profile;
    unsigned i = 0;

    while (i < kernel->n_codes && !launch_code_equal(&kernel->codes[i].code, code))
        i++;
    if (i == MAX_TIMED_VARIANTS)
        return TRUE;
    if (i == kernel->n_codes)
        kernel->codes[kernel->n_codes++].code = launch_code_copy(code);
    kernel->codes[i].n_launches++;
    return TRUE;
}

static gboolean
add_global(Sink *sink, const GlobalAccess *access, GError **error)
{
    KernelProfile *kernel = &((Profiler *) sink)->kernel->profile;

    if (kernel->global == NULL)
        kernel->global = global_profile_new();
    kernel->global->n_launches += access == NULL;
    return access == NULL || global_profile_add(kernel->global, access, error);
}

static bool
same_block_runs(const GArray *runs, const GArray *others)
{
    if (runs->len <= 1 && others->len <= 1)
        return true;
    return runs->len == others->len && memcmp(runs->data, others->data, runs->len * sizeof(BlockRun)) == 0;
}

static gboolean
end_launch(Sink *sink, const Launch *launch, GError **error)
{
    Kernel *kernel = ((Profiler *) sink)->kernel;
    GArray *runs = kernel->profile.launch->block_runs;

    if (kernel->profile.n_launches == 1)
        g_array_append_vals(runs, launch->block_runs->data, launch->block_runs->len);
    else
        kernel->profile.block_runs_vary |= !same_block_runs(runs, launch->block_runs);
    for (guint i = 0; i < launch->instructions->len; i++) {
        if (!add_executed(kernel, &g_array_index(launch->instructions, InstructionCount, i), error))
            return FALSE;
    }
    return TRUE;
}

static Row *
add_row(Profiler *profiler, const Site *site)
{
    Row *row = g_new0(Row, 1);

    row->profile.site = site_copy(site);
    row->profile.basis = plan_for(profiler->profile->arch, &site->op).basis;
    row->profile.low_byte = SHARED_LIMIT_BYTES;
    if (profiler->options.max_distinct > 0) {
        row->sample = request_sample_new(profiler->options.seed);
        row->profile.distinct = request_sample_requests(row->sample);
    }
    if (profiler->options.max_distinct > 0 && op_is_tile(&site->op)) {
        row->tiles = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, NULL);
        row->profile.tiles = g_ptr_array_new_with_free_func(g_free);
    }
    g_ptr_array_add(profiler->kernel->profile.sites, row);
    g_ptr_array_add(profiler->all_rows, row);
    return row;
}

/* NULL where callers are not told apart. Only an access that can have conflicts needs a guilty caller. */
static Row *
find_call(Profiler *profiler, Row *line, const Site *site)
{
    if (!profiler->options.by_caller || !op_addresses_arrays(&site->op) || *site_callers(site) == '\0')
        return NULL;
    if (line->calls == NULL) {
        line->calls = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify) row_free);
        line->profile.calls = g_ptr_array_new();
    }
    Row *call = g_hash_table_lookup(line->calls, site_callers(site));

    if (call == NULL && profiler->n_calls < MAX_SITES) {
        call = g_new0(Row, 1);
        call->profile = (SiteProfile){ .site = site_copy(site),
                                       .basis = plan_for(profiler->profile->arch, &site->op).basis,
                                       .line = &line->profile };
        g_hash_table_insert(line->calls, g_strdup(site_callers(site)), call);
        g_ptr_array_add(line->profile.calls, call);
        profiler->n_calls++;
    }
    return call;
}

static gboolean
add_site(Sink *sink, const Site *site, GError **error)
{
    Profiler *profiler = (Profiler *) sink;
    char pc_label[24];
    Site labelled = *site;

    /* Without line information, the pc is all that tells sites apart. */
    if (*site->at == '\0' && site->pc != NO_PC) {
        g_snprintf(pc_label, sizeof pc_label, "0x%" G_GINT64_MODIFIER "x", site->pc);
        labelled.at = pc_label;
    }
    Site key = labelled;

    key.pc = profiler->options.by_pc ? site->pc : NO_PC;

    Row *row = g_hash_table_lookup(profiler->kernel->rows, &key);

    if (row == NULL) {
        if (profiler->all_rows->len == MAX_SITES)
            return fail_input(error, "more than the limit of %d distinct sites", MAX_SITES);
        row = add_row(profiler, &labelled);
        key.at = row->profile.site->at;
        g_hash_table_insert(profiler->kernel->rows, g_memdup2(&key, sizeof key), row);
    }
    g_ptr_array_add(profiler->launch_rows, row);
    g_ptr_array_add(profiler->launch_calls, find_call(profiler, row, &labelled));
    return TRUE;
}

static gboolean
add_array(Sink *sink, const Array *array, GError **error)
{
    Kernel *kernel = ((Profiler *) sink)->kernel;

    if (g_hash_table_add(kernel->array_keys, g_strdup_printf("%s@%u", array->name, array->base_bytes)))
        g_ptr_array_add(kernel->profile.arrays, array_copy(array));
    return kernel->profile.arrays->len <= MAX_ARRAYS ||
           fail_input(error, "more than the limit of %d arrays in a kernel", MAX_ARRAYS);
}

static void add_example(Profiler *profiler, const Note *note);

static void
mark_site(SiteProfile *site, NoteKind kind)
{
    if (site == NULL)
        return;
    if (note_depends_on_data(kind))
        site->basis = BASIS_DATA_DEPENDENT;
    site->random |= kind == NOTE_RANDOM;
    site->has_gap |= note_leaves_gap(kind);
}

static gboolean
add_note(Sink *sink, const Note *note, GError **error)
{
    Profiler *profiler = (Profiler *) sink;

    if (note->kind == NOTE_EXAMPLE) {
        add_example(profiler, note);
        return TRUE;
    }

    SiteProfile *site = note->site != NULL ? profiler->launch_rows->pdata[note->site->id] : NULL;
    ProfileNote wanted = { .kind = note->kind, .site = site, .text = (char *) note->text };
    ProfileNote *kept = g_hash_table_lookup(profiler->kernel->notes, &wanted);

    if (kept == NULL) {
        if (profiler->n_notes++ == MAX_NOTES)
            return fail_input(error, "more than the limit of %d distinct notes", MAX_NOTES);
        wanted.text = g_strdup(note->text);
        kept = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(profiler->kernel->notes, kept);
        g_ptr_array_add(profiler->kernel->profile.notes, kept);
    }
    kept->count += MIN(note->count, INT64_MAX - kept->count);
    if (note_leaves_gap(note->kind))
        profiler->profile->complete = false;
    mark_site(site, note->kind);
    mark_site(site != NULL ? profiler->launch_calls->pdata[note->site->id] : NULL, note->kind);
    return TRUE;
}

/* False when the product would take `sum` past what a signed 64-bit number holds. */
static bool
scale(uint64_t *each, uint64_t count, uint64_t sum)
{
    return g_uint64_checked_mul(each, *each, count) && *each <= INT64_MAX - sum;
}

static void
add_to_site(SiteProfile *site, const SiteSum *sum, const Totals *each)
{
    totals_add(&site->total, each);
    site->wavefronts_squared += (double) sum->wavefronts_squared * sum->count;
    site->most_wavefronts = MAX(site->most_wavefronts, (unsigned) sum->most_wavefronts);
    site->basis = MAX(site->basis, (Basis) sum->basis);
    site->n_executed += sum->requests * sum->count;
}

static gboolean
add_sum(Profiler *profiler, const SiteSum *sum, GError **error)
{
    SiteProfile *site = profiler->launch_rows->pdata[sum->site_id];
    SiteProfile *call = profiler->launch_calls->pdata[sum->site_id];
    Totals each = {
        .requests = op_has_wavefronts(&site->site->op) ? sum->requests : 0,
        .wavefronts = sum->wavefronts,
        .conflicts = sum->conflicts,
        .cycles = sum->cycles,
        .bytes_used = sum->bytes_used,
        .bulk_bytes = sum->bulk_bytes,
        .tensor_cycles = sum->tensor_cycles,
    };
    Totals *whole = &profiler->profile->total;

    if (!scale(&each.requests, sum->count, whole->requests) ||
        !scale(&each.wavefronts, sum->count, whole->wavefronts) ||
        !scale(&each.conflicts, sum->count, whole->conflicts) ||
        !scale(&each.cycles, sum->count, whole->cycles) ||
        !scale(&each.bytes_used, sum->count, whole->bytes_used) ||
        !scale(&each.bulk_bytes, sum->count, whole->bulk_bytes) ||
        !scale(&each.tensor_cycles, sum->count, whole->tensor_cycles))
        return fail_input(error, "the totals are too large to count in 64 bits");
    totals_add(whole, &each);
    totals_add(&profiler->kernel->profile.total, &each);
    add_to_site(site, sum, &each);
    if (call != NULL)
        add_to_site(call, sum, &each);
    return TRUE;
}

static void
shrink_samples(Profiler *profiler)
{
    size_t share = profiler->options.max_distinct, kept = SIZE_MAX;

    /* Small sites stay whole, and the large ones share what is left. */
    while (share > 1 && kept > profiler->options.max_distinct * 3 / 4) {
        share = share * 3 / 4;
        kept = 0;
        for (guint i = 0; i < profiler->all_rows->len; i++)
            kept += MIN(request_sample_size(((Row *) profiler->all_rows->pdata[i])->sample), share);
    }
    profiler->n_distinct = 0;
    for (guint i = 0; i < profiler->all_rows->len; i++) {
        Row *row = profiler->all_rows->pdata[i];

        request_sample_shrink(row->sample, share);
        row->profile.distinct_is_sample = !request_sample_is_whole(row->sample);
        profiler->n_distinct += request_sample_size(row->sample);
    }
}

static void
keep_if_worst(Row *row, const Lanes *lanes, Cost cost)
{
    SiteProfile *site = &row->profile;

    if (site->worst.active == 0 || cost.conflicts > row->worst_cost.conflicts ||
        (cost.conflicts == row->worst_cost.conflicts && cost.wavefronts > row->worst_cost.wavefronts)) {
        site->worst = *lanes;
        row->worst_cost = cost;
    }
}

static void
keep_request_if_worst(Profiler *profiler, uint32_t site_id, const Lanes *lanes, Cost cost)
{
    keep_if_worst(profiler->launch_rows->pdata[site_id], lanes, cost);
    if (profiler->launch_calls->pdata[site_id] != NULL)
        keep_if_worst(profiler->launch_calls->pdata[site_id], lanes, cost);
}

static void
sample_request(Profiler *profiler, Row *row, const Request *request)
{
    SiteProfile *site = &row->profile;
    const Lanes *lanes = &request->lanes;

    for (uint32_t rest = lanes->active; rest != 0 && op_addresses_arrays(&site->site->op); rest &= rest - 1) {
        site->low_byte = MIN(site->low_byte, lanes->shared[__builtin_ctz(rest)]);
        site->end_byte = MAX(site->end_byte, lanes->shared[__builtin_ctz(rest)] + site->site->op.width_bytes);
    }
    profiler->n_distinct += request_sample_add(row->sample, request);
    if (profiler->n_distinct > MAX(profiler->options.max_distinct, 2 * profiler->all_rows->len))
        shrink_samples(profiler);
}

static SiteSum
sum_for(const Site *site, Cost cost, uint64_t count)
{
    return (SiteSum){
        .site_id = site->id,
        .requests = 1,
        .wavefronts = cost.wavefronts,
        .conflicts = cost.conflicts,
        .cycles = cost.cycles,
        .bytes_used = cost.bytes_used,
        .wavefronts_squared = cost.wavefronts * cost.wavefronts,
        .most_wavefronts = cost.wavefronts,
        .basis = cost.basis,
        .count = count,
    };
}

static gboolean
add_request(Sink *sink, const Site *site, const Request *request, GError **error)
{
    Profiler *profiler = (Profiler *) sink;
    Row *row = profiler->launch_rows->pdata[site->id];
    Cost cost = cost_of(profiler->profile->arch, &site->op, &request->lanes);
    SiteSum sum = sum_for(site, cost, request->count);

    if (!add_sum(profiler, &sum, error))
        return FALSE;
    if (row->sample != NULL || profiler->options.with_worst)
        keep_request_if_worst(profiler, site->id, &request->lanes, cost);
    if (row->sample != NULL)
        sample_request(profiler, row, request);
    if (profiler->options.observe != NULL)
        profiler->options.observe(&profiler->kernel->profile, &row->profile, request,
                                  profiler->options.observe_data);
    return TRUE;
}

static void
add_example(Profiler *profiler, const Note *note)
{
    Row *rows[] = { profiler->launch_rows->pdata[note->site->id],
                    profiler->launch_calls->pdata[note->site->id] };
    Cost cost = cost_of(profiler->profile->arch, &note->site->op, note->lanes);

    if (rows[0]->sample != NULL)
        sample_request(profiler, rows[0], &(Request){ *note->lanes, 1 });
    for (size_t i = 0; i < G_N_ELEMENTS(rows) && rows[i] != NULL; i++) {
        totals_add(&rows[i]->profile.examples,
                   &(Totals){ 1, cost.wavefronts, cost.conflicts, cost.cycles, cost.bytes_used });
        rows[i]->profile.most_example_wavefronts =
            MAX(rows[i]->profile.most_example_wavefronts, cost.wavefronts);
        keep_if_worst(rows[i], note->lanes, cost);
    }
}

static void
keep_tile(Row *row, const TileRequest *request)
{
    g_autoptr(GBytes) key = g_bytes_new(&request->operands, sizeof request->operands);
    TileRequest *kept = g_hash_table_lookup(row->tiles, key);

    if (kept != NULL) {
        kept->count += MIN(request->count, INT64_MAX - kept->count);
    } else if (row->profile.tiles->len < MAX_SITE_TILES) {
        kept = g_memdup2(request, sizeof *request);
        g_ptr_array_add(row->profile.tiles, kept);
        g_hash_table_insert(row->tiles, g_steal_pointer(&key), kept);
    }
}

/* TMA has no wavefronts whatever its size, so an unknown one leaves the report complete. */
static gboolean
note_unknown_size(Sink *sink, const Site *site, uint64_t count, GError **error)
{
    Note copy = { NOTE_REMARK, site, "its size is not known, so the bulk bytes leave it out", count };
    Note other = { NOTE_UNKNOWN, site,
                   op_is_mma(&site->op) ? "its instruction descriptor, which holds its shape, is not known"
                                        : "the size of this st.bulk is not known",
                   count };

    return add_note(sink, op_is_tma(&site->op) ? &copy : &other, error);
}

static gboolean
add_tile(Sink *sink, const Site *site, const TileRequest *request, GError **error)
{
    Profiler *profiler = (Profiler *) sink;
    Row *row = profiler->launch_rows->pdata[site->id];
    TileCost price = tile_cost_of(profiler->profile->arch, &site->op, &request->operands);
    SiteSum sum = sum_for(site, price.cost, request->count);

    sum.bulk_bytes = price.bulk_bytes;
    sum.tensor_cycles = price.tensor_cycles;
    if (row->tiles != NULL)
        keep_tile(row, request);
    if (price.size_is_unknown) {
        row->profile.n_executed += request->count;
        return note_unknown_size(sink, site, request->count, error);
    }
    return add_sum(profiler, &sum, error);
}

/* Only a batch that beats a site's record is taken apart. */
static void
find_worst_in_batch(Profiler *profiler, const Batch *batch, const SiteSum *sums, size_t n_sums)
{
    bool has_worse = false;

    for (size_t i = 0; i < n_sums; i++) {
        const Row *call = profiler->launch_calls->pdata[sums[i].site_id];
        const Row *row = call != NULL ? call : profiler->launch_rows->pdata[sums[i].site_id];

        has_worse |= (unsigned) sums[i].most_wavefronts > row->profile.most_wavefronts;
    }
    for (uint32_t i = 0; has_worse && i < batch->n_requests; i++) {
        const Site *site = batch->sites->pdata[batch_site_id(batch, i)];
        Request request;

        batch_get_request(batch, i, &request);
        keep_request_if_worst(profiler, site->id, &request.lanes,
                              cost_of(profiler->profile->arch, &site->op, &request.lanes));
    }
}

static gboolean
add_batch(Sink *sink, const Batch *batch, GError **error)
{
    Profiler *profiler = (Profiler *) sink;
    g_autofree SiteSum *sums = g_new(SiteSum, batch->n_requests);
    size_t n_sums = batch_sum_by_site(batch, profiler->profile->arch, sums), n_added = 0;

    g_mutex_lock(&profiler->lock);
    if (profiler->options.with_worst)
        find_worst_in_batch(profiler, batch, sums, n_sums);
    while (n_added < n_sums && add_sum(profiler, &sums[n_added], error))
        n_added++;
    g_mutex_unlock(&profiler->lock);
    return n_added == n_sums;
}

Profiler *
profiler_new(const ProfileOptions *options)
{
    Profiler *profiler = g_new0(Profiler, 1);

    if (options != NULL)
        profiler->options = *options;
    profiler->sink = (Sink){
        .begin_launch = begin_launch,
        .site = add_site,
        .array = add_array,
        .request = add_request,
        .tile = add_tile,
        .note = add_note,
        .end_launch = end_launch,
        .batch = profiler->options.max_distinct == 0 && profiler->options.observe == NULL ? add_batch : NULL,
        .global = profiler->options.with_global ? add_global : NULL,
        .code = add_code,
    };
    profiler->profile = g_new0(Profile, 1);
    profiler->profile->complete = true;
    profiler->profile->kernels = g_ptr_array_new_with_free_func((GDestroyNotify) kernel_free);
    profiler->kernels = g_hash_table_new(launch_hash, launch_equal);
    profiler->all_rows = g_ptr_array_new();
    profiler->launch_rows = g_ptr_array_new();
    profiler->launch_calls = g_ptr_array_new();
    g_mutex_init(&profiler->lock);
    return profiler;
}

Sink *
profiler_sink(Profiler *profiler)
{
    return &profiler->sink;
}

static void
add_mean_executed(G_GNUC_UNUSED void *mnemonic, void *sum, void *data)
{
    const KernelProfile *kernel = data;
    InstructionCount mean = *(const InstructionCount *) sum;

    mean.count /= kernel->n_launches;
    g_array_append_val(kernel->launch->instructions, mean);
}

static void
finish_kernel(KernelProfile *kernel)
{
    GHashTable *executed = ((Kernel *) kernel)->executed;
    Basis least_basis = kernel->launch->sampled ? BASIS_ESTIMATE : BASIS_MEASURED;

    if (kernel->global != NULL)
        global_profile_finish(kernel->global, kernel->n_launches);
    if (executed != NULL)
        g_hash_table_foreach(executed, add_mean_executed, kernel);
    for (guint i = 0; i < kernel->sites->len; i++) {
        SiteProfile *site = kernel->sites->pdata[i];

        site->low_byte = MIN(site->low_byte, site->end_byte);
        site->basis = MAX(site->basis, least_basis);
        for (guint k = 0; site->calls != NULL && k < site->calls->len; k++) {
            SiteProfile *call = site->calls->pdata[k];

            call->basis = MAX(call->basis, least_basis);
        }
        if (site->calls != NULL)
            finish_calls(site);
    }
    g_ptr_array_sort(kernel->sites, sites_compare_rank); /* stable */
}

Profile *
profiler_finish(Profiler *profiler, const Arch *arch)
{
    Profile *profile = g_steal_pointer(&profiler->profile);

    if (profile->arch == NULL)
        profile->arch = arch;
    for (guint i = 0; i < profile->kernels->len; i++)
        finish_kernel(profile->kernels->pdata[i]);
    return profile;
}

void
profiler_free(Profiler *profiler)
{
    g_clear_pointer(&profiler->profile, profile_free);
    g_hash_table_unref(profiler->kernels);
    g_ptr_array_unref(profiler->all_rows);
    g_ptr_array_unref(profiler->launch_rows);
    g_ptr_array_unref(profiler->launch_calls);
    g_mutex_clear(&profiler->lock);
    g_free(profiler);
}
