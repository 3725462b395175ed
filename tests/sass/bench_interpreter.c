/* The 2048^3 SGEMM from its cubin, and the interpreter's rate when no block may stand for another. */
#include "sass/harness.h"
#include "support/bench.h"

#include <stdio.h>

#define ACCEL_SIM_PER_SECOND 12500.0 /* as its authors report; it models time as well */

static void
bench_sgemm(const char *cubin)
{
    const char *const *command = STRINGS(banksim_path(), "predict", cubin, "--kernel", "sgemm", "--grid",
                                         "16,16", "--block", "256", "--args", "_,_,_,2048", "--json");
    Timing first = bench_program(command, 1), cached = bench_program(command, BENCH_RUNS);
    g_autoptr(Run) run = run_program(command, NULL, NULL);
    g_autoptr(JsonNode) report = parse_json(run->out);

    printf("2048^3 SGEMM from its cubin: %" G_GINT64_FORMAT " wavefronts\n",
           json_int_at(report, "total.wavefronts"));
    printf("  with nvdisasm   %6.3f s %6.1f MiB\n", first.seconds, first.peak_mib);
    printf("  beyond nvdisasm %6.3f s %6.1f MiB (target: 0.5 s, 200 MiB)\n", cached.seconds, cached.peak_mib);
}

static double
cpu_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double) now.tv_sec + (double) now.tv_nsec * 1e-9;
}

static void
bench_rate(const Binary *binary, const char *launch)
{
    double start = cpu_seconds();
    GridEffort effort = binary_run(binary, launch, &(GridOptions){ .every_block = true }, &(Sink){ 0 });
    double rate = (double) effort.steps / (cpu_seconds() - start);

    printf("  %-52s %5.1f M (%.0f times Accel-Sim)\n", launch, rate / 1e6, rate / ACCEL_SIM_PER_SECOND);
}

int
main(void)
{
    const char *cubin = scratch_path("sgemm.cubin");

    use_scratch_cache();

    g_autoptr(GBytes) output =
        tool_run(STRINGS("nvcc", "-cubin", "-arch=sm_90", "-lineinfo", "cuda/examples/sgemm.cu", "-o", cubin),
                 NULL, NULL);

    assert_non_null(output);
    bench_sgemm(cubin);

    g_autoptr(Binary) sgemm = binary_open(cubin, "sm_90", STRINGS("sgemm"));
    g_autoptr(Binary) kernels = binary_open(GPU_FOLDER "kernels.fatbin", "sm_90", NULL);

    printf("Warp instructions interpreted a second on one core, skipped ones not counted (target: 10 M)\n");
    bench_rate(sgemm, "sgemm 4,4 256 0 _,_,_,2048");
    bench_rate(kernels, "tiled_gemm 20,20 16,16 0 _,_,_,310,310,310");
    bench_rate(kernels, "transpose_with_edges 100,100 32,8 0 _,_,3190,3190");
    bench_rate(kernels, "tree_scan 5000 64 0 _,_,128");
    bench_rate(kernels, "ragged_loops 2000 64 0 _,9");
    bench_rate(kernels, "binary_search 5000 64 0 _,@words.bin");
    return 0;
}
