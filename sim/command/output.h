/* Output files that appear whole or not at all, also on a full disk or Ctrl-C. */
#pragma once

#include "command/output_kind.h"
#include "trace/format/formats.h"

typedef struct Output Output;

/* Refuses a name of another kind, and to replace a file that holds another kind. */
gboolean output_check(const char *path, OutputKind kind, GError **error);
/* Starts a temporary file beside `path`, if output_check() allows that. "-" is standard output. */
Output *output_open(const char *path, OutputKind kind, GError **error);
FILE *output_file(Output *output);
/* After this, a full disk no longer keeps the file from being committed. */
gboolean output_flush(Output *output, GError **error);
/* Gives the file its name. */
gboolean output_commit(Output *output, GError **error);
/* Removes the temporary file unless it was committed. */
void output_free(Output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

static inline Output *
output_open_trace(const char *path, GError **error)
{
    return output_open(path, OUTPUT_TRACE, error);
}

gboolean output_write(const char *path, OutputKind kind, const void *bytes, size_t size, GError **error);

/* Binary for a name that ends in .bst, else text. */
TraceFormat output_trace_format(const char *path);
