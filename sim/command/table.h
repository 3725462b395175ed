/* A table that fits the report's width. Long texts are shortened, and the less important columns left out. */
#pragma once

#include "command/terminal.h"

typedef struct Table Table;

/* Columns are aligned right, unless the heading begins with '<', or with '^' to shorten texts at their end
 * and not in the middle. Marks of '?' before that make a column
 * optional: in a narrow table, those with the most marks are left out first. A column headed "<instruction"
 * is widened before them. */
Table *table_new(const char *const *headings);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* Cells fill the rows from left to right. */
void table_add(Table *table, Style cell_style, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* A column whose cells are all empty is left out. */
void table_print(const Table *table, unsigned indent);
