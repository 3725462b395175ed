/* The words of a text trace's line: splitting, escapes, numbers and key=value fields. */
#pragma once

#include "base/text.h"
#include "trace/records.h"

static inline bool
is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* Ends the next word with a NUL and moves past it. Returns NULL at the end of the line. */
char *next_word(char **cursor);

/* Undoes %XX in place. A '%' that starts no escape stays. */
char *unescape(char *word);
void append_escaped(GString *text, const char *word);

typedef struct {
    const char *key;
    char *value; /* unescaped */
} Field;

/* Splits "key=value" in place, putting the key in lower case. */
gboolean field_split(char *word, Field *field, GError **error);

static inline bool
field_is(const Field *field, const char *key)
{
    return field->key[0] == key[0] && g_str_equal(field->key, key);
}

gboolean field_count(const Field *field, uint64_t most, uint64_t *count, GError **error);
gboolean field_count32(const Field *field, uint32_t *count, GError **error);
gboolean field_flag(const Field *field, bool *flag, GError **error);
/* Takes wavefronts=, conflicts=, cycles= and bulk_bytes=, and ignores other keys. */
gboolean field_measurement(const Field *field, Measurement *measured, GError **error);
