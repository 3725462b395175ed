#include "cli/progress.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    QUIET_MICROSECONDS = 400000,
    REDRAW_MICROSECONDS = 100000,
    BAR_COLUMNS = 40,
};

static gint64 work_began, next_redraw;
static bool bar_is_shown;

bool
is_capable_terminal(int fd)
{
    return isatty(fd) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

void
progress_show(double fraction, G_GNUC_UNUSED void *data)
{
    gint64 now = g_get_monotonic_time();
    char bar[BAR_COLUMNS + 1] = { 0 };

    if (fraction >= 1) {
        progress_clear();
        return;
    }
    if (work_began == 0) {
        work_began = now;
        next_redraw = is_capable_terminal(STDERR_FILENO) ? now + QUIET_MICROSECONDS : G_MAXINT64;
    }
    if (now < next_redraw)
        return;
    next_redraw = now + REDRAW_MICROSECONDS;
    bar_is_shown = true;
    memset(bar, ' ', BAR_COLUMNS);
    if (fraction < 0) {
        bar[(now - work_began) / REDRAW_MICROSECONDS % BAR_COLUMNS] = '#';
        fprintf(stderr, "\r[%s] %.0f s", bar, (now - work_began) / 1e6);
    } else {
        memset(bar, '#', (size_t) (fraction * BAR_COLUMNS));
        fprintf(stderr, "\r[%s] %3.0f%%", bar, 100 * fraction);
    }
}

void
progress_clear(void)
{
    if (bar_is_shown)
        fputs("\r\033[K", stderr);
    bar_is_shown = false;
}
