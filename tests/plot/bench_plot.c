/* Times whole runs of `banksim plot` on the corpus of kernels, beside `banksim predict`. */
#include "plotted.h"

#include <stdio.h>

enum {
    N_RUNS = 5,
};

static void
measure(const char *name, const char *kind)
{
    const char *path = name != NULL ? scratch_path(name) : NULL;
    double best_seconds = G_MAXDOUBLE;
    size_t size = 0;

    for (int i = 0; i < N_RUNS; i++) {
        g_autoptr(GTimer) timer = g_timer_new();
        g_autoptr(Run) run = path == NULL   ? banksim("predict", CORPUS)
                             : kind == NULL ? banksim("plot", CORPUS, "-o", path)
                                            : banksim("plot", CORPUS, "-o", path, "--kind", kind);

        best_seconds = MIN(best_seconds, g_timer_elapsed(timer, NULL));
        assert_status(run, 0);
    }
    if (path != NULL)
        g_free(read_file(path, &size));
    printf("%-16s %7.0f ms %8zu kB\n", name != NULL ? name : "predict", 1000 * best_seconds, size / 1000);
}

int
main(void)
{
    printf("%s, best of %d runs\n", CORPUS, N_RUNS);
    measure(NULL, NULL);
    measure("banks.png", "banks");
    measure("banks.svg", "banks");
    measure("banks.pdf", "banks");
    measure("lanes.png", "lanes");
    measure("tile.png", "tile");
    measure("fix.png", "fix");
    measure("validation.png", "validation");
    measure("page.html", NULL);
    return 0;
}
