/* Whole-process times of `fix`, beside those of `predict` on the same source. */
#include "support/bench.h"
#include "support/support.h"

#include <stdio.h>

int
main(void)
{
    static const struct {
        const char *path, *target;
    } sources[] = {
        { "traces/fixes/sgemm.layout", "under 1,000 ms" },
        { "traces/fixes/transpose.layout", "" },
        { "traces/fixes/cube.layout", "" },
        { "traces/fixes/lookup.layout", "" },
        { "traces/h100-kernels.trace", "" },
    };

    printf("%-32s %12s %10s %10s  %s\n", "source", "predict, ms", "fix, ms", "fix, MiB", "target for fix");
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        Timing predict = bench_program(STRINGS(banksim_path(), "predict", sources[i].path), BENCH_RUNS);
        Timing fix = bench_program(STRINGS(banksim_path(), "fix", sources[i].path), BENCH_RUNS);

        printf("%-32s %12.1f %10.1f %10.1f  %s\n", sources[i].path, 1000 * predict.seconds,
               1000 * fix.seconds, fix.peak_mib, sources[i].target);
    }
    return 0;
}
