/* The parser of a text trace's lines. The binary format keeps all but its requests as such lines too. */
#pragma once

#include "base/input.h"
#include "trace/stream.h"

typedef struct TextReader TextReader;

TextReader *text_reader_new(Stream *stream);
void text_reader_free(TextReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TextReader, text_reader_free)

/* Reads to the end of the input. Another input may then go on where it stopped. */
gboolean text_reader_read(TextReader *reader, Input *input, GError **error);
