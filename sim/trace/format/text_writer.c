#include "trace/format/text_code.h"
#include "trace/format/text_lines.h"
#include "trace/format/text_reader.h"
#include "trace/format/writer.h"

enum {
    PENDING_BYTES = 1 << 16,
};

typedef struct {
    TraceWriter base;
    FILE *file;
    GString *pending;
    const Arch *written_arch;
    GPtrArray *written_cubins;
    GHashTable *named_sites; /* those whose inline chain has been written */
} TextWriter;

static gboolean
write_pending(TextWriter *writer, size_t threshold_bytes, GError **error)
{
    if (writer->pending->len < threshold_bytes)
        return TRUE;
    gboolean written = write_bytes(writer->file, writer->pending->str, writer->pending->len, error);

    g_string_truncate(writer->pending, 0);
    return written;
}

static gboolean
begin_launch(Sink *sink, const Launch *launch, GError **error)
{
    TextWriter *writer = (TextWriter *) sink;

    g_hash_table_remove_all(writer->named_sites);
    append_launch_line(writer->pending, launch, &writer->written_arch);
    return write_pending(writer, PENDING_BYTES, error);
}

static gboolean
write_array(Sink *sink, const Array *array, GError **error)
{
    TextWriter *writer = (TextWriter *) sink;

    append_array_line(writer->pending, array);
    return write_pending(writer, PENDING_BYTES, error);
}

static bool
needs_frames(TextWriter *writer, const Site *site)
{
    return site_needs_frames(site) ||
           (site->frames != NULL && g_hash_table_add(writer->named_sites, (void *) site));
}

static gboolean
write_request(Sink *sink, const Site *site, const Request *request, GError **error)
{
    TextWriter *writer = (TextWriter *) sink;
    GString *text = writer->pending;

    append_site(text, site, needs_frames(writer, site));
    append_repeats(text, request->count, &request->measured);
    text_trace_append_lanes(text, &site->op, &request->lanes);
    g_string_append_c(text, '\n');
    return write_pending(writer, PENDING_BYTES, error);
}

static gboolean
write_tile(Sink *sink, const Site *site, const TileRequest *request, GError **error)
{
    TextWriter *writer = (TextWriter *) sink;

    append_tile_line(writer->pending, site, needs_frames(writer, site), request);
    return write_pending(writer, PENDING_BYTES, error);
}

static gboolean
write_note(Sink *sink, const Note *note, GError **error)
{
    TextWriter *writer = (TextWriter *) sink;

    append_note_line(writer->pending, note);
    return write_pending(writer, PENDING_BYTES, error);
}

static gboolean
write_global(Sink *sink, const GlobalAccess *access, GError **error)
{
    TextWriter *writer = (TextWriter *) sink;

    append_global_line(writer->pending, access);
    return write_pending(writer, PENDING_BYTES, error);
}

static gboolean
write_code(Sink *sink, const LaunchCode *code, GError **error)
{
    TextWriter *writer = (TextWriter *) sink;

    append_code_lines(writer->pending, code, writer->written_cubins);
    return write_pending(writer, PENDING_BYTES, error);
}

static gboolean
end_launch(Sink *sink, const Launch *launch, GError **error)
{
    TextWriter *writer = (TextWriter *) sink;

    append_launch_totals(writer->pending, launch);
    return write_pending(writer, PENDING_BYTES, error);
}

static gboolean
finish(TraceWriter *base, GError **error)
{
    TextWriter *writer = (TextWriter *) base;

    return write_pending(writer, 0, error) && flush_file(writer->file, error);
}

static void
free_writer(TraceWriter *base)
{
    TextWriter *writer = (TextWriter *) base;

    g_string_free(writer->pending, TRUE);
    g_hash_table_unref(writer->named_sites);
    g_ptr_array_unref(writer->written_cubins);
    g_free(writer);
}

TraceWriter *
text_writer_new(FILE *file)
{
    TextWriter *writer = g_new0(TextWriter, 1);

    writer->base = (TraceWriter){
        .sink = { .begin_launch = begin_launch, .array = write_array, .request = write_request, .tile = write_tile, .note = write_note, .global = write_global, .code = write_code, .end_launch = end_launch, },
        .finish = finish,
        .free = free_writer,
    };
    writer->file = file;
    writer->written_cubins = g_ptr_array_new_with_free_func((GDestroyNotify) g_bytes_unref);
    writer->pending = g_string_new(NULL);
    writer->named_sites = g_hash_table_new(NULL, NULL);
    return &writer->base;
}
