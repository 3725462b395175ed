#include "command/table.h"

#include <stdbool.h>
#include <string.h>

enum {
    GAP_COLUMNS = 2,
    NARROWEST_COLUMNS = 15,
    MNEMONIC_COLUMNS = 24,
    MOST_DISPENSABLE = 3,
};

typedef struct {
    char *text;
    Style style;
} TableCell;

struct Table {
    const char *const *headings;
    unsigned n_columns;
    GArray *cells; /* the headings first */
};

static void
cell_clear(void *cell)
{
    g_free(((TableCell *) cell)->text);
}

Table *
table_new(const char *const *headings)
{
    Table *table = g_new0(Table, 1);

    table->headings = headings;
    table->cells = g_array_new(FALSE, FALSE, sizeof(TableCell));
    g_array_set_clear_func(table->cells, cell_clear);
    for (; *headings != NULL; headings++, table->n_columns++)
        table_add(table, STYLE_DIM, "%s", *headings + strspn(*headings, "?<^"));
    return table;
}

void
table_free(Table *table)
{
    g_array_unref(table->cells);
    g_free(table);
}

void
table_add(Table *table, Style cell_style, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_autofree char *shown = printable(text);
    TableCell cell = { g_strdup(shown), cell_style }; /* a copy has no spare room, and cells are many */

    va_end(arguments);
    g_array_append_val(table->cells, cell);
}

static const TableCell *
cell_at(const Table *table, unsigned row, unsigned column)
{
    return &g_array_index(table->cells, TableCell, row * table->n_columns + column);
}

static unsigned
natural_width(const Table *table, unsigned column)
{
    unsigned width = 0;

    for (unsigned row = 1; row < table->cells->len / table->n_columns; row++)
        width = MAX(width, text_columns(cell_at(table, row, column)->text));
    return width > 0 ? MAX(width, text_columns(cell_at(table, 0, column)->text)) : 0;
}

static size_t
dispensability(const Table *table, unsigned column)
{
    return strspn(table->headings[column], "?");
}

static bool
holds_text(const Table *table, unsigned column)
{
    return strspn(table->headings[column] + dispensability(table, column), "<^") > 0;
}

static char *
shown_text(const Table *table, unsigned column, const char *text, unsigned width)
{
    return strchr(table->headings[column], '^') != NULL ? start_of(text, width)
                                                        : g_strchomp(fitted(text, width));
}

/* A shortened mnemonic would lose its width or shape, which matters more than an optional column does.
 * Returns the room that is left. */
static int
widen_mnemonics(const Table *table, const unsigned *natural, unsigned *widths, int room)
{
    for (unsigned column = 0; column < table->n_columns; column++) {
        if (!g_str_equal(table->headings[column], "<instruction"))
            continue;
        for (; room > 0 && widths[column] < MIN(natural[column], MNEMONIC_COLUMNS); room--)
            widths[column]++;
    }
    return room;
}

/* Gives each column its least width, the most important first. Text columns then share the spare room. */
static void
fit_widths(const Table *table, unsigned indent, unsigned *widths)
{
    g_autofree unsigned *natural = g_new0(unsigned, table->n_columns);
    int room = REPORT_COLUMNS + GAP_COLUMNS - indent;

    for (size_t rank = 0; rank <= MOST_DISPENSABLE; rank++) {
        for (unsigned column = 0; column < table->n_columns; column++) {
            if (dispensability(table, column) != rank)
                continue;
            natural[column] = natural_width(table, column);

            int least = holds_text(table, column) ? MIN(natural[column], NARROWEST_COLUMNS) : natural[column];

            if (least > 0 && (rank == 0 || least + GAP_COLUMNS <= room)) {
                widths[column] = least;
                room -= least + GAP_COLUMNS;
            }
        }
        if (rank == 0)
            room = widen_mnemonics(table, natural, widths, room);
    }
    for (int before = 0; room > 0 && room != before;) {
        before = room;
        for (unsigned column = 0; column < table->n_columns && room > 0; column++) {
            if (widths[column] > 0 && widths[column] < natural[column]) {
                widths[column]++;
                room--;
            }
        }
    }
}

void
table_print(const Table *table, unsigned indent)
{
    g_autofree unsigned *widths = g_new0(unsigned, table->n_columns);

    fit_widths(table, indent, widths);
    for (unsigned row = 0; row < table->cells->len / table->n_columns; row++) {
        unsigned spaces = indent; /* printed before the next text, so that no line ends in spaces */

        for (unsigned column = 0; column < table->n_columns; column++) {
            const TableCell *cell = cell_at(table, row, column);

            if (widths[column] == 0)
                continue;
            g_autofree char *text = shown_text(table, column, cell->text, widths[column]);
            unsigned slack = widths[column] - text_columns(text);
            bool is_figure = !holds_text(table, column);

            spaces += is_figure ? slack : 0;
            if (*text != '\0') {
                print("%*s%s%s%s", (int) spaces, "", style(cell->style), text, style(STYLE_PLAIN));
                spaces = 0;
            }
            spaces += GAP_COLUMNS + (is_figure ? 0 : slack);
        }
        print("\n");
    }
}
