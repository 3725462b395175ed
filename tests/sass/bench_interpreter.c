/* The 2048^3 SGEMM from its cubin, the interpreter's rate when no block may stand for another, and its rate
 * when it computes results. */
#include "base/tools.h"
#include "sass/compute/compute.h"
#include "sass/harness.h"
#include "support/bench.h"

#include <stdio.h>

#define ACCEL_SIM_PER_SECOND 12500.0 /* as its authors report; it models time as well */

enum {
    MAX_NUMBERS = 3,
    BUFFER_BYTES = 40 << 20,
};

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

static double
best_milliseconds(const Binary *binary, const char *launch, bool plainly)
{
    double best = G_MAXDOUBLE;

    for (unsigned i = 0; i < BENCH_RUNS; i++) {
        double start = cpu_seconds();

        binary_run(binary, launch, &(GridOptions){ .every_block = plainly }, &(Sink){ 0 });
        best = MIN(best, cpu_seconds() - start);
    }
    return 1e3 * best;
}

static void
bench_grid(const Binary *binary, const char *kernel, const char *grid, const char *rest)
{
    g_autofree char *whole = g_strjoin(" ", kernel, grid, rest, NULL),
                    *one = g_strjoin(" ", kernel, "1", rest, NULL);

    printf("  %-52s %6.1f %6.1f %6.1f\n", whole, best_milliseconds(binary, whole, false),
           best_milliseconds(binary, one, false), best_milliseconds(binary, one, true));
}

static void
bench_grids(void)
{
    g_autoptr(Binary) binary = binary_open("tests/sass/large_grids.cu", "sm_90", NULL);

    printf("Milliseconds for the grid, for one block (target: a third of that), and for all its trips\n");
    bench_grid(binary, "grouped_gemm", "1024", "256 0 _,_,_,4096,4096");
    bench_grid(binary, "grouped_gemm", "1024", "256 0 _,_,_,4096,131072");
    bench_grid(binary, "shared_heads", "1,1,4096", "128 0 _,_,4,512");
    bench_grid(binary, "shared_heads", "1,1,64", "128 0 _,_,4,32768");
}

/* The system allocates the pages of a fresh buffer while the kernel runs. Any other is as after cudaMemset.
 */
static uint64_t
add_buffer(DeviceMemory *device, bool is_fresh)
{
    uint64_t address = device_allocate(device, BUFFER_BYTES, 0, false)->address;

    if (!is_fresh) {
        memset(device_bytes(device, address), 0, BUFFER_BYTES);
        device_mark(device, address, BUFFER_BYTES, true);
    }
    return address;
}

/* Each parameter of 8 B gets a buffer of zeros, and the others get the numbers in turn. */
static double
computing_rate(const Binary *binary, const char *kernel, Dim3 grid, Dim3 block,
               const uint32_t numbers[MAX_NUMBERS], bool are_fresh)
{
    const Listing *listing = binary_listing(binary, kernel);
    g_autoptr(LaunchSetup) setup = setup_new(listing, grid, block, 0);
    g_autofree uint64_t *no_variables = g_new0(uint64_t, cubin_image(listing->cubin)->n_symbols);
    g_autoptr(GString) printed = g_string_new(NULL);
    DeviceMemory *device = device_memory_new(NULL);
    ComputeOptions options = { arch_default(), .max_work = UINT64_MAX, .printed = printed };
    Computed computed;
    unsigned n_numbers = 0;

    device->base = UINT64_C(1) << 44;
    setup_use_device(setup, device, no_variables);
    for (guint i = 0; i < listing->function->parameters->len; i++) {
        Parameter parameter = g_array_index(listing->function->parameters, Parameter, i);
        uint64_t value =
            parameter.size_bytes == 8 ? add_buffer(device, are_fresh) : numbers[n_numbers++ % MAX_NUMBERS];

        setup_set_parameter_bytes(setup, parameter.offset_bytes, &value, parameter.size_bytes);
    }

    double start = cpu_seconds();

    assert_true(compute_launch(setup, &options, &computed, NULL));
    assert_int_equal(computed.end, COMPUTE_DONE);

    double rate = (double) computed.steps / (cpu_seconds() - start);

    device_memory_free(device);
    return rate;
}

static void
bench_computing(const Binary *binary, const char *kernel, Dim3 grid, Dim3 block,
                const uint32_t numbers[MAX_NUMBERS])
{
    printf("  %-52s %5.1f M (%.1f M in fresh memory)\n", kernel,
           computing_rate(binary, kernel, grid, block, numbers, false) / 1e6,
           computing_rate(binary, kernel, grid, block, numbers, true) / 1e6);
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
    bench_grids();

    g_autoptr(Binary) sgemm = binary_open(cubin, "sm_90", STRINGS("sgemm"));
    g_autoptr(Binary) kernels = binary_open(GPU_FOLDER "kernels.fatbin", "sm_90", NULL);

    printf("Warp instructions interpreted a second on one core, skipped ones not counted (target: 10 M)\n");
    bench_rate(sgemm, "sgemm 4,4 256 0 _,_,_,2048");
    bench_rate(kernels, "tiled_gemm 20,20 16,16 0 _,_,_,310,310,310");
    bench_rate(kernels, "transpose_with_edges 100,100 32,8 0 _,_,3190,3190");
    bench_rate(kernels, "tree_scan 5000 64 0 _,_,128");
    bench_rate(kernels, "ragged_loops 2000 64 0 _,9");
    bench_rate(kernels, "binary_search 5000 64 0 _,@words.bin");
    printf("Warp instructions computed a second on one core (target: 50 M for the SGEMM, else 20 M)\n");
    bench_computing(sgemm, "sgemm", (Dim3){ 4, 4, 1 }, (Dim3){ 256, 1, 1 }, (uint32_t[MAX_NUMBERS]){ 2048 });
    bench_computing(kernels, "tiled_gemm", (Dim3){ 20, 20, 1 }, (Dim3){ 16, 16, 1 },
                    (uint32_t[MAX_NUMBERS]){ 310, 310, 310 });
    bench_computing(kernels, "transpose_with_edges", (Dim3){ 100, 100, 1 }, (Dim3){ 32, 8, 1 },
                    (uint32_t[MAX_NUMBERS]){ 3190, 3190 });
    bench_computing(kernels, "tree_scan", (Dim3){ 5000, 1, 1 }, (Dim3){ 64, 1, 1 },
                    (uint32_t[MAX_NUMBERS]){ 128 });
    bench_computing(kernels, "ragged_loops", (Dim3){ 2000, 1, 1 }, (Dim3){ 64, 1, 1 },
                    (uint32_t[MAX_NUMBERS]){ 9 });
    bench_computing(kernels, "binary_search", (Dim3){ 20000, 1, 1 }, (Dim3){ 64, 1, 1 },
                    (uint32_t[MAX_NUMBERS]){ 0 });
    return 0;
}
