#include "bench.h"

#include <glib.h>
#include <sys/resource.h>
#include <sys/wait.h>

double
bench_seconds(void)
{
    return g_get_monotonic_time() / 1e6;
}

Timing
bench_program(const char *const *argv, int n_runs)
{
    Timing timing = { .seconds = G_MAXDOUBLE };

    for (int run = 0; run < n_runs; run++) {
        GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
                            G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
        double began = bench_seconds();
        struct rusage usage;
        GPid child;
        int status;

        if (!g_spawn_async(NULL, (char **) argv, NULL, flags, NULL, NULL, &child, NULL) ||
            wait4(child, &status, 0, &usage) < 0 || status != 0)
            g_error("%s %s failed", argv[0], argv[1]);
        timing.seconds = MIN(timing.seconds, bench_seconds() - began);
        timing.peak_mib = MAX(timing.peak_mib, usage.ru_maxrss / 1024.0);
    }
    return timing;
}
