/* The stream's two file formats, which docs/reference/formats.md specifies. */
#pragma once

#include "base/input.h"
#include "trace/stream.h"

#include <stdio.h>

gboolean text_trace_read(Input *input, Stream *stream, GError **error);
gboolean binary_trace_read(Input *input, Stream *stream, GError **error);

/* Whether the first bytes of a file are those of the format. */
bool text_trace_recognise(const char *head, size_t size);
bool binary_trace_recognise(const char *head, size_t size);

typedef enum {
    TRACE_TEXT,
    TRACE_BINARY,
} TraceFormat;

/* A sink that writes a trace. */
typedef struct TraceWriter TraceWriter;
struct TraceWriter {
    Sink sink;
    /* Call it after stream_finish(). It flushes the file, which stays the caller's. */
    gboolean (*finish)(TraceWriter *writer, GError **error);
    void (*free)(TraceWriter *writer);
};

TraceWriter *trace_writer_new(TraceFormat format, FILE *file);
void trace_writer_free(TraceWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceWriter, trace_writer_free)

/* Appends the 32 lanes as a text trace has them, each after a space. */
void text_trace_append_lanes(GString *text, const Op *op, const Lanes *lanes);
