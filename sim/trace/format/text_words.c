#include "trace/format/text_words.h"

#include "base/error.h"

#include <math.h>
#include <string.h>

char *
next_word(char **cursor)
{
    char *word = *cursor, *end;

    while (is_blank(*word))
        word++;
    for (end = word; *end != '\0' && !is_blank(*end);)
        end++;
    *cursor = end + (*end != '\0');
    *end = '\0';
    return end > word ? word : NULL;
}

char *
unescape(char *word)
{
    char *to = strchr(word, '%');

    if (to == NULL)
        return word;
    for (const char *from = to; *from != '\0'; from++) {
        bool is_escape = from[0] == '%' && g_ascii_isxdigit(from[1]) && g_ascii_isxdigit(from[2]) &&
                         !(from[1] == '0' && from[2] == '0');

        *to++ = is_escape ? g_ascii_xdigit_value(from[1]) * 16 + g_ascii_xdigit_value(from[2]) : *from;
        from += is_escape ? 2 : 0;
    }
    *to = '\0';
    return word;
}

void
append_escaped(GString *text, const char *word)
{
    for (; *word != '\0'; word++) {
        if (*word == '%' || *word == ' ' || g_ascii_iscntrl(*word))
            g_string_append_printf(text, "%%%02X", *word);
        else
            g_string_append_c(text, *word);
    }
}

gboolean
field_split(char *word, Field *field, GError **error)
{
    char *c = word;

    for (; *c != '=' && *c != '\0'; c++)
        *c = *c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c;
    if (*c == '\0' || c == word)
        return fail_input(error, "expected key=value, not '%.60s'; a space in a name is written %%20", word);
    *c = '\0';
    *field = (Field){ .key = word, .value = unescape(c + 1) };
    return TRUE;
}

gboolean
field_count(const Field *field, uint64_t most, uint64_t *count, GError **error)
{
    if (parse_number(field->value, field->value + strlen(field->value), count) && *count <= most)
        return TRUE;
    return fail_input(error, "%s= takes a whole number from 0 to %" G_GUINT64_FORMAT ", not '%.40s'",
                      field->key, most, field->value);
}

gboolean
field_count32(const Field *field, uint32_t *count, GError **error)
{
    uint64_t wide;

    if (!field_count(field, INT32_MAX, &wide, error))
        return FALSE;
    *count = wide;
    return TRUE;
}

gboolean
field_flag(const Field *field, bool *flag, GError **error)
{
    uint64_t count;

    if (!field_count(field, 1, &count, error))
        return FALSE;
    *flag = count != 0;
    return TRUE;
}

static gboolean
field_figure(const Field *field, bool *has_figure, double *figure, GError **error)
{
    const char *last = field->value + strlen(field->value);
    char *end;
    uint64_t whole;

    *has_figure = true;
    if (parse_number(field->value, last, &whole)) {
        *figure = whole;
        return TRUE;
    }
    *figure = g_ascii_strtod(field->value, &end);
    return (end == last && end > field->value && *figure >= 0 && *figure < (double) UINT64_MAX) ||
           fail_input(error, "%s= takes a number that is not negative, such as 2 or 2.01, not '%.40s'",
                      field->key, field->value);
}

gboolean
field_measurement(const Field *field, Measurement *measured, GError **error)
{
    if (field_is(field, "wavefronts"))
        return field_figure(field, &measured->has_wavefronts, &measured->wavefronts, error);
    if (field_is(field, "conflicts"))
        return field_figure(field, &measured->has_conflicts, &measured->conflicts, error);
    if (field_is(field, "cycles"))
        return field_figure(field, &measured->has_cycles, &measured->cycles, error);
    if (field_is(field, "bulk_bytes"))
        return field_figure(field, &measured->has_bulk_bytes, &measured->bulk_bytes, error);
    return TRUE;
}
