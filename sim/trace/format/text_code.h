/* The lines that keep a launch's machine code and parameters. Each cubin is written once, with a number. */
#pragma once

#include "trace/records.h"

/* `written` holds a reference to each cubin that has been written, in the order of their numbers. Code
 * that would take the trace past a reader's limits is left out. */
void append_code_lines(GString *text, const LaunchCode *code, GPtrArray *written);

typedef struct CodeReader CodeReader;

CodeReader *code_reader_new(void);
void code_reader_free(CodeReader *reader);
/* Each takes what follows its keyword. The second sets `code`, which the caller clears. */
gboolean read_cubin_line(CodeReader *reader, char *rest, GError **error);
gboolean read_code_line(CodeReader *reader, char *rest, LaunchCode *code, GError **error);
