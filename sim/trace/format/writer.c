#include "trace/format/writer.h"

#include "base/error.h"
#include "trace/format/text_code.h"
#include "trace/format/text_lines.h"

#include <errno.h>

TraceWriter *
trace_writer_new(TraceFormat format, FILE *file)
{
    return format == TRACE_BINARY ? binary_writer_new(file) : text_writer_new(file);
}

void
trace_writer_free(TraceWriter *writer)
{
    writer->free(writer);
}

static gboolean
fail_writing(GError **error)
{
    return fail_input(error, "cannot write the trace: %s", g_strerror(errno));
}

gboolean
write_bytes(FILE *file, const void *bytes, size_t size, GError **error)
{
    return size == 0 || fwrite(bytes, size, 1, file) == 1 || fail_writing(error);
}

gboolean
flush_file(FILE *file, GError **error)
{
    return fflush(file) == 0 || fail_writing(error);
}

gboolean
line_writer_begin_launch(Sink *sink, const Launch *launch, GError **error)
{
    LineWriter *writer = (LineWriter *) sink;

    append_launch_line(writer->lines, launch, &writer->written_arch);
    return writer->write_lines(writer, writer->pending_bytes, error);
}

static gboolean
write_array(Sink *sink, const Array *array, GError **error)
{
    LineWriter *writer = (LineWriter *) sink;

    append_array_line(writer->lines, array);
    return writer->write_lines(writer, writer->pending_bytes, error);
}

static gboolean
write_note(Sink *sink, const Note *note, GError **error)
{
    LineWriter *writer = (LineWriter *) sink;

    append_note_line(writer->lines, note);
    return writer->write_lines(writer, writer->pending_bytes, error);
}

static gboolean
write_global(Sink *sink, const GlobalAccess *access, GError **error)
{
    LineWriter *writer = (LineWriter *) sink;

    append_global_line(writer->lines, access);
    return writer->write_lines(writer, writer->pending_bytes, error);
}

static gboolean
write_code(Sink *sink, const LaunchCode *code, GError **error)
{
    LineWriter *writer = (LineWriter *) sink;

    append_code_lines(writer->lines, code, writer->written_cubins);
    return writer->write_lines(writer, writer->pending_bytes, error);
}

static gboolean
end_launch(Sink *sink, const Launch *launch, GError **error)
{
    LineWriter *writer = (LineWriter *) sink;

    append_launch_totals(writer->lines, launch);
    return writer->write_lines(writer, writer->pending_bytes, error);
}

void
line_writer_init(LineWriter *writer, FILE *file)
{
    writer->base.sink.array = write_array;
    writer->base.sink.note = write_note;
    writer->base.sink.global = write_global;
    writer->base.sink.code = write_code;
    writer->base.sink.end_launch = end_launch;
    writer->file = file;
    writer->lines = g_string_new(NULL);
    writer->written_cubins = g_ptr_array_new_with_free_func((GDestroyNotify) g_bytes_unref);
}

void
line_writer_clear(LineWriter *writer)
{
    g_string_free(writer->lines, TRUE);
    g_ptr_array_unref(writer->written_cubins);
}
