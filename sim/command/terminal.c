#include "command/terminal.h"

#include <string.h>

const char *
style(Style which)
{
    static const char *const sequences[] = {
        [STYLE_PLAIN] = "\033[0m", [STYLE_BOLD] = "\033[1m",     [STYLE_DIM] = "\033[2m",
        [STYLE_GOOD] = "\033[32m", [STYLE_WARNING] = "\033[33m", [STYLE_BAD] = "\033[1;31m",
    };

    return caller()->is_coloured ? sequences[which] : "";
}

void
print_wrapped(unsigned indent, const char *text)
{
    g_autofree char *shown = printable(text);
    g_auto(GStrv) words = g_strsplit(shown, " ", -1);
    unsigned column = 0;

    for (char **word = words; *word != NULL; word++) {
        unsigned width = text_columns(*word);

        if (column > 0 && column + 1 + width > REPORT_COLUMNS) {
            print("\n");
            column = 0;
        }
        unsigned gap = column == 0 ? indent : 1;

        print("%*s%s", (int) gap, "", *word);
        column += gap + width;
    }
    print("\n");
}

void
print_wrapped_in(Style which, unsigned indent, const char *text)
{
    print("%s", style(which));
    print_wrapped(indent, text);
    print("%s", style(STYLE_PLAIN));
}

char *
start_of(const char *text, unsigned columns)
{
    g_autofree char *shown = printable(text);

    if (text_columns(shown) <= columns)
        return g_steal_pointer(&shown);
    *g_utf8_offset_to_pointer(shown, MIN(g_utf8_strlen(shown, -1), columns)) = '\0';
    while (*shown != '\0' && text_columns(shown) >= columns)
        *g_utf8_prev_char(shown + strlen(shown)) = '\0';
    return g_strconcat(shown, "…", NULL);
}
