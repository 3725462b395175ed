#include "base/text.h"

#include <string.h>

#include <glib.h>

/* GLib's first parse of a number sets up a locale. A thread that waits for that may be left with EAGAIN in
 * errno, and then g_ascii_string_to_unsigned() refuses a valid number. */
__attribute__((constructor)) static void
prepare_number_parsing(void)
{
    (void) g_ascii_strtoull("0", NULL, 10);
}

bool
parse_number(const char *digits, const char *end, uint64_t *number)
{
    unsigned base = end - digits > 2 && digits[0] == '0' && (digits[1] == 'x' || digits[1] == 'X') ? 16 : 10;
    uint64_t sum = 0;

    if (digits == end)
        return false;
    for (digits += base == 16 ? 2 : 0; digits < end; digits++) {
        unsigned letter = (unsigned) (*digits | 0x20) - 'a';
        unsigned digit = *digits >= '0' && *digits <= '9' ? (unsigned) *digits - '0'
                         : letter < 6                     ? letter + 10
                                                          : base;

        if (digit >= base || __builtin_mul_overflow(sum, base, &sum) ||
            __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    *number = sum;
    return true;
}

char *
utf8_copy_or_null(const char *text)
{
    return text != NULL && *text != '\0' ? g_utf8_make_valid(text, -1) : NULL;
}

char *
first_error_line(const char *message)
{
    const char *line = strstr(message, "error");

    while (line != NULL && line > message && line[-1] != '\n')
        line--;
    line = line != NULL ? line : message;
    return g_strstrip(g_strndup(line, strcspn(line, "\n")));
}
