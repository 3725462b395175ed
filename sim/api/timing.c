#include "api/timing.h"

#include "sass/compiled.h"

#include <string.h>

typedef struct {
    const CapturedLaunch *first;
    uint64_t total_ns;
} Durations;

static bool
is_comparable(const CapturedLaunch *launch)
{
    return launch->finished && launch->uses_shared_pipe && launch->is_timed;
}

static Profile *
interpret(const CapturedLaunch *launch)
{
    CompiledOptions options = {
        .path = launch->cubin_path,
        .name = launch->launch.name,
        .from = COMPILED_FROM_BINARY,
        .kernel = launch->symbol,
        .grid = launch->launch.grid,
        .block = launch->launch.block,
        .dynamic_shared_bytes = launch->dynamic_shared_bytes,
    };

    if (launch->parameters == NULL)
        return NULL;
    options.parameter_bytes = g_bytes_get_data(launch->parameters, &options.n_parameter_bytes);

    g_autoptr(CompiledKernel) kernel = compiled_kernel_open(&options, NULL);
    g_autoptr(Profiler) profiler = profiler_new(NULL);
    g_autoptr(Stream) stream = stream_new(profiler_sink(profiler), NULL);

    if (kernel == NULL || !compiled_kernel_read(kernel, stream, NULL) || !stream_finish(stream, NULL))
        return NULL;
    return profiler_finish(profiler, launch->launch.arch);
}

/* A capture sees only shared memory, and not which block did what. The interpreter tells the rest, and is
 * believed when its accesses are the captured ones. */
static void
add_interpreted_work(const KernelProfile *kernel, const CapturedLaunch *first)
{
    g_autoptr(Profile) profile = interpret(first);

    if (profile == NULL || profile->kernels->len != 1)
        return;
    const KernelProfile *run = profile->kernels->pdata[0];

    if (run->total.requests * kernel->n_launches == kernel->total.requests &&
        run->total.wavefronts * kernel->n_launches == kernel->total.wavefronts)
        launch_append_totals(kernel->launch, run->launch);
}

static Profile *
profile_timed_launches(Capture *capture, GHashTable *durations, unsigned *n_untimed, GError **error)
{
    g_autoptr(Profiler) profiler = profiler_new(NULL);
    g_autoptr(Stream) stream = stream_new(profiler_sink(profiler), NULL);

    for (guint i = 0; i < capture->launches->len; i++) {
        const CapturedLaunch *launch = capture->launches->pdata[i];

        *n_untimed += launch->uses_shared_pipe && !is_comparable(launch);
        if (!is_comparable(launch))
            continue;
        if (!g_hash_table_contains(durations, &launch->launch))
            g_hash_table_insert(durations, (void *) &launch->launch,
                                g_memdup2(&(Durations){ launch, 0 }, sizeof(Durations)));
        ((Durations *) g_hash_table_lookup(durations, &launch->launch))->total_ns += launch->duration_ns;
        if (!capture_read_launch(capture, launch, stream, error))
            return NULL;
    }
    return stream_finish(stream, error) ? profiler_finish(profiler, stream_arch(stream)) : NULL;
}

Timings *
timings_new(Capture *capture, GError **error)
{
    g_autoptr(GHashTable) durations = g_hash_table_new_full(launch_hash, launch_equal, NULL, g_free);
    Timings timings = { 0 };

    timings.profile = profile_timed_launches(capture, durations, &timings.n_untimed, error);
    if (timings.profile == NULL)
        return NULL;
    timings.gpu = (Gpu){
        .name = capture->device_name != NULL ? capture->device_name : "GPU",
        .arch_name = timings.profile->arch->name,
        .n_sms = capture->n_sms,
        .boost_clock_mhz = capture->clock_khz / 1000,
    };
    timings.kernels = g_array_new(FALSE, FALSE, sizeof(TimedKernel));
    for (guint i = 0; i < timings.profile->kernels->len; i++) {
        TimedKernel timed = { .profile = timings.profile->kernels->pdata[i] };
        const Durations *measured = g_hash_table_lookup(durations, timed.profile->launch);

        add_interpreted_work(timed.profile, measured->first);
        kernel_floors(timed.profile, &timings.gpu, &timed.floors);
        timed.measured_us = measured->total_ns / 1e3 / timed.profile->n_launches;
        g_array_append_val(timings.kernels, timed);
    }
    return g_memdup2(&timings, sizeof timings);
}

void
timings_free(Timings *timings)
{
    profile_free(timings->profile);
    g_array_unref(timings->kernels);
    g_free(timings);
}
