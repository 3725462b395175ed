#include "trace/format/text_lines.h"
#include "trace/format/writer.h"

enum {
    PENDING_BYTES = 1 << 16,
};

typedef struct {
    LineWriter common;
    GHashTable *named_sites; /* those whose inline chain has been written */
} TextWriter;

static gboolean
write_lines(LineWriter *writer, size_t threshold_bytes, GError **error)
{
    if (writer->lines->len < threshold_bytes)
        return TRUE;
    gboolean written = write_bytes(writer->file, writer->lines->str, writer->lines->len, error);

    g_string_truncate(writer->lines, 0);
    return written;
}

static gboolean
begin_launch(Sink *sink, const Launch *launch, GError **error)
{
    g_hash_table_remove_all(((TextWriter *) sink)->named_sites);
    return line_writer_begin_launch(sink, launch, error);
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
    GString *text = writer->common.lines;

    append_site(text, site, needs_frames(writer, site));
    append_repeats(text, request->count, &request->measured);
    text_trace_append_lanes(text, &site->op, &request->lanes);
    g_string_append_c(text, '\n');
    return write_lines(&writer->common, PENDING_BYTES, error);
}

static gboolean
write_tile(Sink *sink, const Site *site, const TileRequest *request, GError **error)
{
    TextWriter *writer = (TextWriter *) sink;

    append_tile_line(writer->common.lines, site, needs_frames(writer, site), request);
    return write_lines(&writer->common, PENDING_BYTES, error);
}

static gboolean
finish(TraceWriter *base, GError **error)
{
    LineWriter *writer = (LineWriter *) base;

    return write_lines(writer, 0, error) && flush_file(writer->file, error);
}

static void
free_writer(TraceWriter *base)
{
    TextWriter *writer = (TextWriter *) base;

    line_writer_clear(&writer->common);
    g_hash_table_unref(writer->named_sites);
    g_free(writer);
}

TraceWriter *
text_writer_new(FILE *file)
{
    TextWriter *writer = g_new0(TextWriter, 1);

    writer->common = (LineWriter){
        .base.sink = { .begin_launch = begin_launch, .request = write_request, .tile = write_tile },
        .base.finish = finish,
        .base.free = free_writer,
        .write_lines = write_lines,
        .pending_bytes = PENDING_BYTES,
    };
    line_writer_init(&writer->common, file);
    writer->named_sites = g_hash_table_new(NULL, NULL);
    return &writer->common.base;
}
