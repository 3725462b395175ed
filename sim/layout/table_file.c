#include "layout/table_file.h"

#include "layout/integers.h"
#include "model/error.h"
#include "trace/input.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define SEPARATORS " \t\n\f\v,;[]{}()\""
#define DIGITS "0123456789"
#define LARGEST_EXACT_REAL 9007199254740992.0

enum {
    MAX_QUOTED_BYTES = 40,
    GROUP_DIGITS = 3,
};

/* Decimal, whatever zeros lead it; hexadecimal; or a whole number as NumPy writes it: 3.000e+00. */
static bool
read_integer(const char *word, int64_t *value)
{
    const char *digits = word + (*word == '-' || *word == '+');
    char *end = NULL;

    errno = 0;
    *value = g_ascii_strtoll(word, &end, g_ascii_strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
    if (end != word && *end == '\0')
        return errno == 0;
    double real = g_ascii_strtod(word, &end);
    if (*end != '\0' || real != floor(real) || fabs(real) > LARGEST_EXACT_REAL)
        return false;
    *value = (int64_t) real;
    return true;
}

static gboolean
add_word(GArray *values, const char *word, const Type *type, GError **error)
{
    int64_t value = 0;

    if (!read_integer(word, &value)) {
        g_autofree char *shown = g_utf8_make_valid(word, (gssize) strnlen(word, MAX_QUOTED_BYTES));

        return fail_input(error, "'%s' is not an integer; start a heading or a comment with #", shown);
    }
    int64_t kept = value;
    integers_convert(type, &kept, 1);
    if (kept != value)
        return fail_input(error, "%" G_GINT64_FORMAT " does not fit in the table's %s", value, type->name);
    if ((values->len + 1) * type->size_bytes > MAX_TABLE_BYTES)
        return fail_input(error, "a table may hold %d MiB at most", MAX_TABLE_BYTES >> 20);
    g_array_append_val(values, value);
    return TRUE;
}

/* A spreadsheet saves a cell that shows 1,024 in quotes, and its comma could as well separate 1 and 24. */
static gboolean
check_quoted_cells(const char *line, GError **error)
{
    for (const char *open = strchr(line, '"'), *close; open != NULL; open = strchr(close + 1, '"')) {
        if ((close = strchr(open + 1, '"')) == NULL)
            break;
        const char *first = open + 1 + (open[1] == '-'), *rest = first + strspn(first, DIGITS);
        bool is_grouped = rest > first && rest - first <= GROUP_DIGITS && *rest == ',';

        while (is_grouped && *rest == ',' && strspn(rest + 1, DIGITS) == GROUP_DIGITS)
            rest += 1 + GROUP_DIGITS;
        if (is_grouped && rest == close)
            return fail_input(error,
                              "%.*s may be one number or several; save it without thousands separators",
                              (int) MIN(close + 1 - open, MAX_QUOTED_BYTES), open);
    }
    return TRUE;
}

static gboolean
add_line(GArray *values, char *line, const Type *type, GError **error)
{
    char *comment = strstr(line, "//"), *rest = NULL;

    if (g_str_has_prefix(line, "sep=")) /* Excel names its separator */
        return TRUE;
    if (comment != NULL)
        *comment = '\0';
    line[strcspn(line, "#")] = '\0';
    if (!check_quoted_cells(line, error))
        return FALSE;
    for (char *word = strtok_r(line, SEPARATORS, &rest); word != NULL;
         word = strtok_r(NULL, SEPARATORS, &rest))
        if (!add_word(values, word, type, error))
            return FALSE;
    return TRUE;
}

GArray *
table_file_read(const char *path, const Type *type, GError **error)
{
    g_autoptr(Input) input = input_open(path, error);
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(int64_t));
    char *line = NULL;
    size_t length = 0;

    if (input == NULL)
        return NULL;
    do {
        if (!input_next_line(input, &line, &length, error))
            return NULL;
        if (line != NULL && !add_line(values, line, type, error)) {
            input_blame_line(input, error);
            return NULL;
        }
    } while (line != NULL);
    if (values->len == 0) {
        (void) fail_input(error, "%s holds no integers", path);
        return NULL;
    }
    return g_steal_pointer(&values);
}
