#include "trace/stream.h"

#include "base/error.h"
#include "model/sectors.h"
#include "trace/batch.h"

#include <string.h>

enum {
    MAX_MNEMONICS = 1 << 12,
};

typedef struct {
    uint32_t op_class;
    BatchBuilder *builder;
} OpenBatch;

struct Stream {
    Sink *sink; /* of the launch under way: one of the next two */
    Sink *wanted_sink;
    Sink ignoring_sink;
    LaunchFilter keeps;
    void *filter_data;
    const Arch *forced_arch, *own_arch;
    ProgressFunc report_progress;
    void *progress_data;
    GPtrArray *declared_arrays;
    GArray *open_batches; /* OpenBatch, one for each class of instruction met */

    Launch *launch; /* NULL between launches */
    GPtrArray *sites, *arrays;
    uint64_t n_blocks; /* in the launch's runs */
};

Stream *
stream_new(Sink *sink, const Arch *forced_arch)
{
    Stream *stream = g_new0(Stream, 1);

    stream->sink = stream->wanted_sink = sink;
    stream->forced_arch = forced_arch;
    stream->own_arch = arch_default();
    stream->declared_arrays = g_ptr_array_new_with_free_func((GDestroyNotify) array_free);
    stream->open_batches = g_array_new(FALSE, FALSE, sizeof(OpenBatch));
    stream->sites = g_ptr_array_new_with_free_func((GDestroyNotify) site_free);
    stream->arrays = g_ptr_array_new_with_free_func((GDestroyNotify) array_free);
    return stream;
}

void
stream_free(Stream *stream)
{
    for (guint i = 0; i < stream->open_batches->len; i++)
        batch_builder_free(g_array_index(stream->open_batches, OpenBatch, i).builder);
    g_array_unref(stream->open_batches);
    g_ptr_array_unref(stream->declared_arrays);
    g_ptr_array_unref(stream->sites);
    g_ptr_array_unref(stream->arrays);
    g_clear_pointer(&stream->launch, launch_free);
    g_free(stream);
}

void
stream_set_progress(Stream *stream, ProgressFunc report, void *data)
{
    stream->report_progress = report;
    stream->progress_data = data;
}

void
stream_report_progress(Stream *stream, double fraction)
{
    if (stream->report_progress != NULL)
        stream->report_progress(fraction, stream->progress_data);
}

void
stream_declare_array(Stream *stream, const Array *array)
{
    g_ptr_array_add(stream->declared_arrays, array_copy(array));
}

void
stream_set_arch(Stream *stream, const Arch *arch)
{
    stream->own_arch = arch;
}

const Arch *
stream_arch(const Stream *stream)
{
    return stream->forced_arch != NULL ? stream->forced_arch : stream->own_arch;
}

bool
stream_arch_is_forced(const Stream *stream)
{
    return stream->forced_arch != NULL;
}

void
stream_keep_only(Stream *stream, LaunchFilter keeps, void *data)
{
    stream->keeps = keeps;
    stream->filter_data = data;
}

static gboolean
send_batch(Stream *stream, BatchBuilder *builder, GError **error)
{
    Batch batch = batch_builder_take(builder, stream->sites);

    return batch.n_requests == 0 || stream->sink->batch(stream->sink, &batch, error);
}

gboolean
stream_finish(Stream *stream, GError **error)
{
    Sink *sink = stream->sink;

    if (stream->launch == NULL)
        return TRUE;
    for (guint i = 0; i < stream->open_batches->len; i++) {
        if (!send_batch(stream, g_array_index(stream->open_batches, OpenBatch, i).builder, error))
            return FALSE;
    }
    if (sink->end_launch != NULL && !sink->end_launch(sink, stream->launch, error))
        return FALSE;
    g_clear_pointer(&stream->launch, launch_free);
    g_ptr_array_set_size(stream->sites, 0);
    g_ptr_array_set_size(stream->arrays, 0);
    return TRUE;
}

static gboolean
send_array(Stream *stream, const Array *array, GError **error)
{
    Array *copy = array_copy(array);

    g_ptr_array_add(stream->arrays, copy);
    return stream->sink->array == NULL || stream->sink->array(stream->sink, copy, error);
}

gboolean
stream_begin_launch(Stream *stream, const Launch *launch, GError **error)
{
    Launch fresh = *launch;

    if (!block_check(launch->block, error) || !stream_finish(stream, error))
        return FALSE;
    fresh.arch = stream_arch(stream);
    fresh.block_runs = fresh.instructions = NULL;
    stream->launch = launch_copy(&fresh);
    stream->n_blocks = 0;

    bool is_kept = stream->keeps == NULL || stream->keeps(stream->launch, stream->filter_data);

    stream->sink = is_kept ? stream->wanted_sink : &stream->ignoring_sink;
    if (stream->sink->begin_launch != NULL &&
        !stream->sink->begin_launch(stream->sink, stream->launch, error))
        return FALSE;
    for (guint i = 0; i < stream->declared_arrays->len; i++) {
        if (!send_array(stream, stream->declared_arrays->pdata[i], error))
            return FALSE;
    }
    return TRUE;
}

static gboolean
ensure_launch(Stream *stream, GError **error)
{
    return stream->launch != NULL || stream_begin_launch(stream, &(Launch){ 0 }, error);
}

const Site *
stream_add_site(Stream *stream, const Site *site, GError **error)
{
    if (!ensure_launch(stream, error) || !arch_check_op(stream->launch->arch, &site->op, error))
        return NULL;
    if (stream->sites->len == MAX_SITES) {
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "more than the limit of %d distinct sites", MAX_SITES);
        return NULL;
    }
    Site *copy = site_copy(site);

    copy->id = stream->sites->len;
    g_ptr_array_add(stream->sites, copy);
    return stream->sink->site == NULL || stream->sink->site(stream->sink, copy, error) ? copy : NULL;
}

gboolean
stream_add_array(Stream *stream, const Array *array, GError **error)
{
    if (!ensure_launch(stream, error) || !array_check(array, error))
        return FALSE;
    if (stream->arrays->len >= MAX_ARRAYS)
        return fail_input(error, "more than the limit of %d arrays in a launch", MAX_ARRAYS);
    for (guint i = 0; i < stream->declared_arrays->len; i++) {
        const Array *declared = stream->declared_arrays->pdata[i];

        if (declared->base_bytes < array->base_bytes + array->size_bytes &&
            array->base_bytes < declared->base_bytes + declared->size_bytes)
            return TRUE;
    }
    return send_array(stream, array, error);
}

static void
normalise_lanes(const Op *op, const Lanes *restrict lanes, Lanes *restrict normal)
{
    uint32_t used = op_used_lanes(op, lanes->active);
    uint64_t base = UINT64_MAX;

    *normal = (Lanes){ .active = used };
    for (unsigned lane = 0; op->kind != OP_SHUFFLE && lane < WARP_LANES; lane++)
        normal->shared[lane] = lanes->shared[lane] & lane_filter(used, lane);
    if (!op_is_copy(op))
        return;
    for (uint32_t rest = used; rest != 0; rest &= rest - 1)
        base = MIN(base, lanes->global[__builtin_ctz(rest)]);
    base -= base % GLOBAL_BASE_ALIGNMENT_BYTES;
    for (uint32_t rest = used; rest != 0; rest &= rest - 1) {
        uint64_t source = lanes->global[__builtin_ctz(rest)];

        normal->global[__builtin_ctz(rest)] = source == NO_SOURCE ? source : source - base;
    }
}

static BatchBuilder *
builder_for(Stream *stream, const Op *op)
{
    OpenBatch wanted = { .op_class = batch_class_of(op) };

    for (guint i = 0; i < stream->open_batches->len; i++) {
        if (g_array_index(stream->open_batches, OpenBatch, i).op_class == wanted.op_class)
            return g_array_index(stream->open_batches, OpenBatch, i).builder;
    }
    wanted.builder = batch_builder_new();
    g_array_append_val(stream->open_batches, wanted);
    return wanted.builder;
}

gboolean
stream_add_request(Stream *stream, const Site *site, const Request *request, GError **error)
{
    const Op *op = &site->op;
    Sink *sink = stream->sink;
    uint32_t used = op_used_lanes(op, request->lanes.active);
    Request normal;

    if (!op_check_lanes(op, &request->lanes, error))
        return FALSE;
    if (request->count > INT64_MAX)
        return fail_input(error, "a request repeats more often than 64 bits can count");
    if (used == 0 || request->count == 0)
        return TRUE;
    /* A full warp's plain access needs no copy on its way into a batch, which ignores its global addresses.
     */
    if (sink->batch == NULL || used != UINT32_MAX || op_is_copy(op) || op->kind == OP_SHUFFLE) {
        normalise_lanes(op, &request->lanes, &normal.lanes);
        normal.count = request->count;
        normal.measured = request->measured;
        normal.line = request->line;
        request = &normal;
    }
    if (sink->batch == NULL)
        return sink->request == NULL || sink->request(sink, site, request, error);

    BatchBuilder *builder = builder_for(stream, op);

    return !batch_builder_add(builder, site, request) || send_batch(stream, builder, error);
}

gboolean
stream_add_tile(Stream *stream, const Site *site, const TileRequest *request, GError **error)
{
    Sink *sink = stream->sink;
    TileRequest complete = *request;

    if (!tile_operands_complete(&site->op, &complete.operands, error))
        return FALSE;
    if (request->count > INT64_MAX)
        return fail_input(error, "a request repeats more often than 64 bits can count");
    return request->count == 0 || sink->tile == NULL || sink->tile(sink, site, &complete, error);
}

gboolean
stream_add_note(Stream *stream, const Note *note, GError **error)
{
    g_autofree char *text = g_utf8_make_valid(note->text != NULL ? note->text : "", -1);
    Note valid = *note;
    Lanes lanes;

    valid.text = text;
    valid.lanes = NULL;
    if (note->kind == NOTE_EXAMPLE) {
        if (note->site == NULL || note->lanes == NULL || !op_addresses_arrays(&note->site->op) ||
            op_used_lanes(&note->site->op, note->lanes->active) == 0)
            return fail_input(error, "an example needs an op that accesses shared memory, and its lanes");
        if (!op_check_lanes(&note->site->op, note->lanes, error))
            return FALSE;
        normalise_lanes(&note->site->op, note->lanes, &lanes);
        valid.lanes = &lanes;
    }
    return ensure_launch(stream, error) &&
           (stream->sink->note == NULL || stream->sink->note(stream->sink, &valid, error));
}

gboolean
stream_add_blocks(Stream *stream, BlockRun run, GError **error)
{
    if (!ensure_launch(stream, error))
        return FALSE;
    GArray *runs = stream->launch->block_runs;
    BlockRun *last = runs->len > 0 ? &g_array_index(runs, BlockRun, runs->len - 1) : NULL;

    if (run.n_blocks > INT64_MAX - stream->n_blocks || run.cycles_each > INT64_MAX)
        return fail_input(error, "more blocks or cycles than 64 bits can count");
    stream->n_blocks += run.n_blocks;
    if (last != NULL && last->cycles_each == run.cycles_each)
        last->n_blocks += run.n_blocks;
    else if (run.n_blocks > 0)
        g_array_append_val(runs, run);
    return TRUE;
}

gboolean
stream_add_instructions(Stream *stream, const char *mnemonic, uint64_t count, GError **error)
{
    InstructionCount added = { .count = 0 };
    guint i = 0;

    if (!ensure_launch(stream, error))
        return FALSE;
    GArray *counts = stream->launch->instructions;

    g_strlcpy(added.mnemonic, mnemonic, sizeof added.mnemonic);
    g_strcanon(added.mnemonic, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._", '_');
    while (i < counts->len &&
           !g_str_equal(g_array_index(counts, InstructionCount, i).mnemonic, added.mnemonic))
        i++;
    if (i == MAX_MNEMONICS)
        return fail_input(error, "more than the limit of %d kinds of instruction in a launch", MAX_MNEMONICS);
    if (i == counts->len)
        g_array_append_val(counts, added);

    uint64_t *total = &g_array_index(counts, InstructionCount, i).count;

    if (count > INT64_MAX - *total)
        return fail_input(error, "more %s instructions than 64 bits can count", added.mnemonic);
    *total += count;
    return TRUE;
}

bool
stream_takes_global(const Stream *stream)
{
    return stream->sink->global != NULL;
}

gboolean
stream_add_global(Stream *stream, const GlobalAccess *access, GError **error)
{
    if (!ensure_launch(stream, error))
        return FALSE;
    if (access == NULL)
        return !stream_takes_global(stream) || stream->sink->global(stream->sink, NULL, error);

    g_autofree char *mnemonic = g_utf8_make_valid(access->mnemonic, -1),
                    *at = g_utf8_make_valid(access->at, -1);
    GlobalAccess valid = { mnemonic, at, access->total, access->is_estimate, access->has_gap };

    if (!opcode_has_sectors(opcode_find(mnemonic)))
        return fail_input(error, "'%.40s' is no load, store or cp.async that can reach global memory",
                          mnemonic);
    if (access->total.ideal_sectors > access->total.sectors)
        return fail_input(error, "an access cannot have fewer sectors than its ideal");
    return !stream_takes_global(stream) || stream->sink->global(stream->sink, &valid, error);
}

gboolean
stream_add_code(Stream *stream, const LaunchCode *code, GError **error)
{
    return ensure_launch(stream, error) &&
           (stream->sink->code == NULL || stream->sink->code(stream->sink, code, error));
}

const GPtrArray *
stream_sites(const Stream *stream)
{
    return stream->sites;
}

bool
stream_takes_batches_in_parallel(const Stream *stream)
{
    return stream->sink->batch != NULL;
}

gboolean
stream_add_batch(Stream *stream, const Batch *batch, GError **error)
{
    Request request;

    if (stream->sink->batch != NULL)
        return stream->sink->batch(stream->sink, batch, error);
    for (uint32_t i = 0; i < batch->n_requests; i++) {
        batch_get_request(batch, i, &request);
        if (!stream_add_request(stream, stream->sites->pdata[batch_site_id(batch, i)], &request, error))
            return FALSE;
    }
    return TRUE;
}
