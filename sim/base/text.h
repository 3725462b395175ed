/* Small helpers for text that comes from users' files. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Reads a decimal or 0x number that fills the text up to `end`. */
bool parse_number(const char *digits, const char *end, uint64_t *number);

/* A copy in valid UTF-8, or NULL if the text is NULL or empty. */
char *utf8_copy_or_null(const char *text);

/* Of all that a compiler prints, the line of its first error, or else the first line. */
char *first_error_line(const char *message);
