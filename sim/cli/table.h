/* A table that fits the report's width. Its widest columns of text give way when they must. */
#pragma once

#include "cli/terminal.h"

typedef struct Table Table;

/* Columns hold figures, aligned right, unless the heading has a '<' before it. One with a '?' before that may
 * be left out for want of room; the more of them, the sooner. */
Table *table_new(const char *const *headings);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* Cells fill the rows from left to right. */
void table_add(Table *table, Style cell_style, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* A column whose cells are all empty is left out. */
void table_print(const Table *table, unsigned indent);
