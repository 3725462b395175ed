/* What the writers of the two formats share. */
#pragma once

#include "trace/format/formats.h"

/* Both formats keep most records as lines of text, which gather in `lines`. */
typedef struct LineWriter LineWriter;
struct LineWriter {
    TraceWriter base;
    /* Writes the lines out, unless they are fewer bytes than the threshold. */
    gboolean (*write_lines)(LineWriter *writer, size_t threshold_bytes, GError **error);
    size_t pending_bytes; /* the usual threshold */

    FILE *file;
    GString *lines;
    const Arch *written_arch;
    GPtrArray *written_cubins;
};

/* Sets the fields from `file` on, and the sink's callbacks for the records that both formats write alike. */
void line_writer_init(LineWriter *writer, FILE *file);
void line_writer_clear(LineWriter *writer);
gboolean line_writer_begin_launch(Sink *sink, const Launch *launch, GError **error);

TraceWriter *text_writer_new(FILE *file);
TraceWriter *binary_writer_new(FILE *file);

gboolean write_bytes(FILE *file, const void *bytes, size_t size, GError **error);
gboolean flush_file(FILE *file, GError **error);
