/* Turning a captured launch's records into the stream's requests, and scaling a sample of blocks up. */
#include "capture/private.h"

#include "sass/binary/kept_cubin.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Records are sorted this many at a time. The GPU stores them in no set order, and a sorted trace is
     * smaller and the same from run to run. */
    WINDOW_RECORDS = 1 << 16,
};

typedef struct {
    const LoggedLaunch *launch;
    Stream *stream;
    SiteTable *sites;
    GHashTable *unmodelled; /* Instruction, or NULL, to the number of requests that were not priced */
    GArray *window;         /* Record */
    uint64_t n_wgmmas;
} Replay;

static uint64_t
scaled_count(const LoggedLaunch *launch, PatchedPc *patched, uint64_t count)
{
    if (!launch->public.launch.sampled)
        return count;

    unsigned __int128 whole = (unsigned __int128) count * (launch->n_blocks_seen + launch->n_blocks_skipped);
    whole += patched->remainder;
    patched->remainder = whole % launch->n_blocks_seen;
    return whole / launch->n_blocks_seen;
}

/* Compute Sanitizer shows the accesses of a 16-bit atomic at the address of the element, though they are of
 * the word around it. A truly misaligned access would have failed the launch.
 * The record's sources are relative to its first lane, so some may be negative. */
static gboolean
emit_request(Stream *stream, const Site *site, const Record *record, uint64_t count, GError **error)
{
    const uint64_t base = UINT64_C(1) << 62;
    Request request; /* clearing all of it would take as long as the rest */

    request.count = count;
    request.measured = (Measurement){ 0 };
    request.line = 0;
    request.lanes.active = record->active;
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        request.lanes.shared[lane] = record->shared[lane] & -(uint32_t) site->op.width_bytes;
    for (unsigned lane = 0; op_is_copy(&site->op) && lane < WARP_LANES; lane++)
        request.lanes.global[lane] =
            record->details[lane] == RECORD_NO_SOURCE ? NO_SOURCE : base + record->details[lane];
    return stream_add_request(stream, site, &request, error);
}

static TileOperand
tile_at(uint32_t address)
{
    return (TileOperand){ .present = true, .has_address = true, .address = address };
}

/* Compute Sanitizer shows where a wgmma's operands start, and not the rest of their descriptors. */
static TileOperands
wgmma_operands(const Instruction *instruction, uint32_t b_address, int64_t a_address)
{
    TileOperands operands = { .b = tile_at(b_address) };

    if (a_address != RECORD_NO_SOURCE)
        operands.a = tile_at(a_address);
    operands.a.transposed = strstr(instruction->text, ".tnspA") != NULL;
    operands.b.transposed = strstr(instruction->text, ".tnspB") != NULL;
    return operands;
}

/* The inverse of bulk_detail(). */
static TileOperands
bulk_operands(const Op *op, uint32_t address, int64_t detail)
{
    TileOperands operands = { .a = tile_at(address) };
    uint32_t target = detail >> 32;

    operands.a.bytes = (uint32_t) detail;
    if (op->kind == OP_BULK_LOAD)
        operands.multicast_blocks = __builtin_popcount(target);
    else if (target != 0) /* the driver reserves the first bytes, so no destination is 0 */
        operands.b = tile_at(target);
    return operands;
}

static gboolean
emit_tile(Stream *stream, const PatchedPc *patched, const Record *record, uint64_t count, GError **error)
{
    uint32_t address = record->shared[first_lane(record->active)];
    int64_t detail = record->details[first_lane(record->active)];
    TileRequest request = { .operands = record->kind == RECORD_WARPGROUP
                                            ? wgmma_operands(patched->instruction, address, detail)
                                            : bulk_operands(&patched->site->op, address, detail),
                            .count = count };

    return stream_add_tile(stream, patched->site, &request, error);
}

static gboolean
emit_record(Replay *replay, const Record *record, GError **error)
{
    PatchedPc *patched = site_table_find(replay->sites, record->pc, record->kind, error);

    if (patched == NULL || patched->is_ignored)
        return patched != NULL;

    uint64_t count = scaled_count(replay->launch, patched, record->count);
    if (patched->site == NULL) {
        size_t before = GPOINTER_TO_SIZE(g_hash_table_lookup(replay->unmodelled, patched->instruction));

        g_hash_table_insert(replay->unmodelled, (void *) patched->instruction,
                            GSIZE_TO_POINTER(before + count));
        return TRUE;
    }

    const Op *op = &patched->site->op;
    if ((op_is_tile(op) || op_is_copy(op)) != record_has_details(record->kind))
        return fail_damaged_log(error);
    replay->n_wgmmas += record->kind == RECORD_WARPGROUP ? count : 0;
    return op_is_tile(op) ? emit_tile(replay->stream, patched, record, count, error)
                          : emit_request(replay->stream, patched->site, record, count, error);
}

/* Orders by pc, then by everything else but the count. */
static int
compare_records(const void *a, const void *b)
{
    const Record *first = *(const Record *const *) a, *second = *(const Record *const *) b;

    if (first->pc != second->pc)
        return first->pc < second->pc ? -1 : 1;
    return memcmp(&first->active, &second->active, record_size(first->kind) - offsetof(Record, active));
}

static gboolean
emit_window(Replay *replay, GError **error)
{
    guint n = replay->window->len;
    g_autofree Record **sorted = g_new(Record *, n + 1);

    for (guint i = 0; i < n; i++)
        sorted[i] = &g_array_index(replay->window, Record, i);
    qsort(sorted, n, sizeof *sorted, compare_records);
    for (guint i = 0; i < n; i++) {
        if (i + 1 < n && compare_records(&sorted[i], &sorted[i + 1]) == 0)
            sorted[i + 1]->count += sorted[i]->count;
        else if (!emit_record(replay, sorted[i], error))
            return FALSE;
    }
    g_array_set_size(replay->window, 0);
    return TRUE;
}

static void
clear_unwritten_parts(Record *record)
{
    uint32_t written = record_is_uniform(record->kind) ? 1U << first_lane(record->active) : record->active;

    record->unused = 0;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        if (!lane_is_in(written, lane)) {
            record->shared[lane] = 0;
            record->details[lane] = 0;
        }
    }
}

static gboolean
emit_plain_span(Replay *replay, LogChunk span, GError **error)
{
    while (span.size > 0) {
        Record record;

        if (!chunk_take_record(&span, &record, error))
            return FALSE;
        clear_unwritten_parts(&record);
        g_array_append_val(replay->window, record);
        if (replay->window->len == WINDOW_RECORDS && !emit_window(replay, error))
            return FALSE;
    }
    return TRUE;
}

/* These hardly ever repeat, so sorting them would gain little. */
static gboolean
emit_packed_span(Replay *replay, LogChunk span, GError **error)
{
    Record record = { .count = 1, .kind = RECORD_ACCESS };

    for (size_t offset = 0; offset < span.size; offset += sizeof(PackedAccess)) {
        PackedAccess packed;

        memcpy(&packed, span.bytes + offset, sizeof packed);
        record.pc = packed.pc;
        record.active = packed.active;
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            record.shared[lane] = (uint32_t) packed.shared[lane] << packed.unit_shift % 16;
        if (!emit_record(replay, &record, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean
emit_records(Replay *replay, GError **error)
{
    const GArray *spans = replay->launch->records;

    for (guint i = 0; i < spans->len; i++) {
        LogChunk span = g_array_index(spans, LogChunk, i);

        if (!(span.kind == CHUNK_PACKED ? emit_packed_span : emit_plain_span)(replay, span, error))
            return FALSE;
    }
    return emit_window(replay, error);
}

static gboolean
emit_tensor_copies(const Replay *replay, const Listing *listing, GError **error)
{
    const GArray *copies = replay->launch->tensor_copies->copies;
    g_autoptr(GHashTable) sites = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < copies->len; i++) {
        const TensorCopy *copy = &g_array_index(copies, TensorCopy, i);
        const Instruction *instruction = listing_at(listing, copy->pc);
        const Site *site = g_hash_table_lookup(sites, instruction);

        if (site == NULL && (site = add_site_of(instruction, replay->stream, error)) != NULL)
            g_hash_table_insert(sites, (void *) instruction, (void *) site);
        if (site == NULL || !stream_add_tile(replay->stream, site, &copy->request, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean
add_arrays(const Function *function, Stream *stream, GError **error)
{
    for (guint i = 0; i < function->arrays->len; i++)
        if (!stream_add_array(stream, &g_array_index(function->arrays, Array, i), error))
            return FALSE;
    return TRUE;
}

static gboolean
emit_finished_launch(const LoggedLaunch *launch, Stream *stream, GError **error)
{
    const LoggedKernel *kernel = launch->kernel;
    const Listing *listing = logged_listing(kernel->cubin, kernel->function, error);
    g_autoptr(SiteTable) sites = site_table_new(kernel, listing, stream);
    g_autoptr(GHashTable) unmodelled = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) window = g_array_new(FALSE, FALSE, sizeof(Record));
    Replay replay = { launch, stream, sites, unmodelled, window };

    if (listing == NULL || !add_arrays(kernel->function, stream, error) || !emit_records(&replay, error))
        return FALSE;

    const TensorCopies *derived = launch->tensor_copies;
    bool has_copies = derived != NULL && derived->is_exact && derived->n_wgmmas == replay.n_wgmmas;
    return (!has_copies || emit_tensor_copies(&replay, listing, error)) &&
           add_gap_notes(launch, listing, unmodelled, has_copies, stream, error);
}

static GBytes *
keep_launched_code(const LoggedCubin *logged)
{
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    g_autoptr(GList) listings = g_hash_table_get_values(logged->listings);

    for (const GList *link = listings; link != NULL; link = link->next)
        g_ptr_array_add(functions, (void *) ((const Listing *) link->data)->function);
    return cubin_keep(logged->cubin, functions) ?: g_bytes_new(NULL, 0);
}

/* The records have no order, so a time needs the launch to be interpreted. */
static gboolean
emit_code(const LoggedLaunch *logged, Stream *stream, GError **error)
{
    const CapturedLaunch *launch = &logged->public;
    LoggedCubin *cubin = logged->kernel->cubin;

    if (launch->parameters == NULL)
        return TRUE;
    if (cubin->kept == NULL)
        cubin->kept = keep_launched_code(cubin);

    LaunchCode code = { cubin->kept, (char *) launch->symbol, launch->parameters,
                        launch->dynamic_shared_bytes,
                        dim3_volume(launch->cluster) > 1 ? launch->cluster : (Dim3){ 0 } };

    return g_bytes_get_size(cubin->kept) == 0 || stream_add_code(stream, &code, error);
}

gboolean
capture_read_launch(Capture *capture, const CapturedLaunch *launch, Stream *stream, GError **error)
{
    const LoggedLaunch *logged = (const LoggedLaunch *) launch;
    Note unfinished = { NOTE_UNMODELLED, NULL, "a launch failed or was cut short, and is left out" };

    stream_set_arch(stream, launch->launch.arch);
    if (!stream_begin_launch(stream, &launch->launch, error) ||
        (!launch->finished && !stream_add_note(stream, &unfinished, error)) ||
        (launch->finished && launch->uses_shared_pipe &&
         !(emit_finished_launch(logged, stream, error) && emit_code(logged, stream, error) &&
           derive_global_sectors((CaptureState *) capture, logged, stream, error)))) {
        g_prefix_error(error, "%s: ", launch->launch.name);
        return FALSE;
    }
    return TRUE;
}

gboolean
capture_read(Capture *capture, Stream *stream, GError **error)
{
    for (guint i = 0; i < capture->launches->len; i++) {
        const CapturedLaunch *launch = capture->launches->pdata[i];

        if (launch->uses_shared_pipe && !capture_read_launch(capture, launch, stream, error))
            return FALSE;
        stream_report_progress(stream, (i + 1.0) / capture->launches->len);
    }
    if (capture->gaps->len > 0 && !stream_begin_launch(stream, &(Launch){ .name = "(not captured)" }, error))
        return FALSE;
    for (guint i = 0; i < capture->gaps->len; i++)
        if (!stream_add_note(stream, &(Note){ NOTE_UNMODELLED, NULL, capture->gaps->pdata[i] }, error))
            return FALSE;
    return TRUE;
}
