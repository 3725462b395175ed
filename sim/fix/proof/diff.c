/* The greedy algorithm of Myers, "An O(ND) Difference Algorithm and Its Variations" (1986). */
#include "fix/proof/diff.h"

#include <stdbool.h>
#include <string.h>

enum {
    CONTEXT_LINES = 3,
    MAX_DISTANCE = 2048, /* past so many changed lines, the whole text is replaced */
};

typedef struct {
    const char *start;
    size_t length; /* with its line end */
    bool is_kept;
} Line;

static GArray *
split_lines(GBytes *text)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(Line));
    size_t size;
    const char *bytes = g_bytes_get_data(text, &size);

    for (size_t at = 0; at < size;) {
        const char *end = memchr(bytes + at, '\n', size - at);
        Line line = { bytes + at, end != NULL ? (size_t) (end + 1 - bytes) - at : size - at };

        g_array_append_val(lines, line);
        at += line.length;
    }
    return lines;
}

static Line *
line_at(const GArray *lines, int index)
{
    return &g_array_index(lines, Line, index);
}

static bool
lines_match(const GArray *old, const GArray *edited, int x, int y)
{
    return x < (int) old->len && y < (int) edited->len &&
           line_at(old, x)->length == line_at(edited, y)->length &&
           memcmp(line_at(old, x)->start, line_at(edited, y)->start, line_at(old, x)->length) == 0;
}

/* Row d of `reach` tells, for each diagonal k = x - y from -d to d, how many old lines d changes get past. */
static int *
reach_at(const GArray *reach, int d, int k)
{
    return &g_array_index(reach, int, d *(d + 1) / 2 + (k + d) / 2);
}

static int
previous_diagonal(const GArray *reach, int d, int k)
{
    return k == -d || (k != d && *reach_at(reach, d - 1, k - 1) < *reach_at(reach, d - 1, k + 1)) ? k + 1
                                                                                                  : k - 1;
}

/* The first old line after change number d. */
static int
start_on_diagonal(const GArray *reach, int d, int k)
{
    int from = d > 0 ? previous_diagonal(reach, d, k) : k;

    return d > 0 ? *reach_at(reach, d - 1, from) + (from < k) : 0;
}

static void
walk_back(const GArray *old, const GArray *edited, const GArray *reach, int d, int k)
{
    for (; d >= 0; d--) {
        for (int x = start_on_diagonal(reach, d, k); x < *reach_at(reach, d, k); x++)
            line_at(old, x)->is_kept = line_at(edited, x - k)->is_kept = true;
        k = d > 0 ? previous_diagonal(reach, d, k) : k;
    }
}

static void
mark_kept_lines(const GArray *old, const GArray *edited)
{
    g_autoptr(GArray) reach = g_array_new(FALSE, FALSE, sizeof(int));

    for (int d = 0; d <= MAX_DISTANCE; d++) {
        for (int k = -d; k <= d; k += 2) {
            int x = start_on_diagonal(reach, d, k);

            while (lines_match(old, edited, x, x - k))
                x++;
            g_array_append_val(reach, x);
            if (x >= (int) old->len && x - k >= (int) edited->len) {
                walk_back(old, edited, reach, d, k);
                return;
            }
        }
    }
}

/* A line of the diff. */
typedef struct {
    char sign;
    const Line *line;
    int x, y; /* how many old and new lines come before it */
} Row;

static GArray *
list_rows(const GArray *old, const GArray *edited)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(Row));

    for (int x = 0, y = 0; x < (int) old->len || y < (int) edited->len;) {
        bool is_removed = x < (int) old->len && !line_at(old, x)->is_kept;
        bool is_added = !is_removed && !line_at(edited, y)->is_kept;
        Row row = { is_removed ? '-'
                    : is_added ? '+'
                               : ' ',
                    is_added ? line_at(edited, y) : line_at(old, x), x, y };

        g_array_append_val(rows, row);
        x += !is_added;
        y += !is_removed;
    }
    return rows;
}

static void
append_hunk(GString *diff, const Row *first, const Row *last)
{
    int n_old = last->x + (last->sign != '+') - first->x, n_new = last->y + (last->sign != '-') - first->y;

    g_string_append_printf(diff, "@@ -%d,%d +%d,%d @@\n", first->x + (n_old > 0), n_old,
                           first->y + (n_new > 0), n_new);
    for (const Row *row = first; row <= last; row++) {
        g_string_append_len(g_string_append_c(diff, row->sign), row->line->start, (gssize) row->line->length);
        if (diff->str[diff->len - 1] != '\n')
            g_string_append(diff, "\n\\ No newline at end of file\n");
    }
}

void
diff_append(GString *diff, const char *path, GBytes *before, GBytes *after)
{
    g_autoptr(GArray) old = split_lines(before), edited = split_lines(after);
    const char *tab = strchr(path, ' ') != NULL ? "\t" : "";

    mark_kept_lines(old, edited);

    g_autoptr(GArray) listed = list_rows(old, edited);
    const Row *rows = (const Row *) listed->data;
    int n_rows = (int) listed->len;

    g_string_append_printf(diff, "--- a/%s%s\n+++ b/%s%s\n", path, tab, path, tab);
    for (int first = 0; first < n_rows; first++) {
        int last = first;

        if (rows[first].sign == ' ')
            continue;
        for (int i = first; i < n_rows && i <= last + 2 * CONTEXT_LINES + 1; i++)
            last = rows[i].sign != ' ' ? i : last;
        append_hunk(diff, &rows[MAX(first - CONTEXT_LINES, 0)], &rows[MIN(last + CONTEXT_LINES, n_rows - 1)]);
        first = last;
    }
}
