/* Text for people: colour and columns. */
#pragma once

#include "base/wording.h"
#include "command/caller.h"

enum {
    REPORT_COLUMNS = 100,
};

typedef enum {
    STYLE_PLAIN, /* ends another style */
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_BAD,
} Style;

/* The escape sequence, or "" when the caller shows no colour. */
const char *style(Style which);

/* Prints a paragraph folded at REPORT_COLUMNS, each line after `indent` spaces. */
void print_wrapped(unsigned indent, const char *text);
void print_wrapped_in(Style which, unsigned indent, const char *text);

/* printable(), cut at its end if it is wider than `columns`. */
char *start_of(const char *text, unsigned columns);
