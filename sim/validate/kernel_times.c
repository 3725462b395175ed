#include "validate/kernel_times.h"

#include "base/error.h"
#include "sass/compiled.h"

#include <math.h>
#include <string.h>

enum {
    MAX_VARIANTS = 4, /* of one kernel's parameters; each is a run of the interpreter */
};

/* Measured: on one H100, kernels that run at their floor took up to 0.4% less than it, and 0.8% less than on
 * another. */
#define CLOCK_TOLERANCE 1.01

/* The launches that were given the same parameters. */
typedef struct {
    const CapturedLaunch *first;
    GArray *durations_us; /* double */
} Variant;

/* The launches of one name and shape. */
typedef struct {
    uint64_t n_others; /* launches in no variant */
    double others_us;
    unsigned n_variants;
    Variant variants[MAX_VARIANTS];
} Group;

static bool
is_comparable(const CapturedLaunch *launch)
{
    return launch->finished && launch->is_timed;
}

static void
group_free(void *data)
{
    Group *group = data;

    for (unsigned i = 0; i < group->n_variants; i++)
        g_array_unref(group->variants[i].durations_us);
    g_free(group);
}

static int
compare_doubles(gconstpointer a, gconstpointer b)
{
    return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

/* Sorts them. */
static double
median_of(GArray *values)
{
    g_array_sort(values, compare_doubles);
    return (g_array_index(values, double, (values->len - 1) / 2) +
            g_array_index(values, double, values->len / 2)) /
           2;
}

/* `time` gets the prediction for the launch, unless the result is NULL. */
static Profile *
interpret(const CapturedLaunch *launch, const KernelProfile *captured, const Gpu *gpu, TimePrediction **time)
{
    CompiledOptions options = {
        .path = launch->cubin_path,
        .name = launch->launch.name,
        .from = COMPILED_FROM_BINARY,
        .kernel = launch->symbol,
        .grid = launch->launch.grid,
        .block = launch->launch.block,
        .cluster = dim3_volume(launch->cluster) > 1 ? launch->cluster : (Dim3){ 0 },
        .dynamic_shared_bytes = launch->dynamic_shared_bytes,
    };

    options.parameter_bytes = g_bytes_get_data(launch->parameters, &options.n_parameter_bytes);

    g_autoptr(CompiledKernel) kernel = compiled_kernel_open(&options, NULL);
    g_autoptr(Profiler) profiler = profiler_new(NULL);
    g_autoptr(Stream) stream = stream_new(profiler_sink(profiler), NULL);

    if (kernel == NULL || !compiled_kernel_read(kernel, stream, NULL) || !stream_finish(stream, NULL))
        return NULL;
    *time = gpu->name != NULL ? time_compiled_kernel(kernel, captured, gpu, NULL) : NULL;
    return profiler_finish(profiler, launch->launch.arch);
}

static void
add_to_group(Group *group, const CapturedLaunch *launch)
{
    Variant *variant = group->variants, *end = variant + group->n_variants;
    double duration_us = (double) launch->duration_ns / 1e3;

    while (variant < end && launch->parameters != NULL &&
           !g_bytes_equal(variant->first->parameters, launch->parameters))
        variant++;
    if (launch->parameters == NULL || variant == group->variants + MAX_VARIANTS) {
        group->n_others++;
        group->others_us += duration_us;
        return;
    }
    if (variant == end)
        group->variants[group->n_variants++] = (Variant){ launch, g_array_new(FALSE, FALSE, sizeof(double)) };
    g_array_append_val(variant->durations_us, duration_us);
}

/* The first launch finds the caches cold, and a median leaves it out. */
static double
measured_total_us(const Group *group)
{
    double total_us = group->others_us;

    for (unsigned i = 0; i < group->n_variants; i++)
        total_us += median_of(group->variants[i].durations_us) * group->variants[i].durations_us->len;
    return total_us;
}

/* Adds a variant's instructions to the kernel's mean, weighted by its launches. Its block runs hold for the
 * kernel only if there is no other variant. */
static void
add_variant(KernelProfile *kernel, Launch *run, uint64_t n_launches)
{
    for (guint i = 0; i < run->instructions->len; i++) {
        InstructionCount *executed = &g_array_index(run->instructions, InstructionCount, i);

        executed->count = (long double) executed->count * n_launches / kernel->n_launches;
    }
    kernel->block_runs_vary |= n_launches < kernel->n_launches && run->block_runs->len > 1;
    launch_append_totals(kernel->launch, run);
}

/* A capture sees only shared memory, and not which block did what. The interpreter tells the rest. It is
 * believed for the floors when its accesses are the captured ones. Returns the predicted time. */
static TimePrediction *
add_interpreted_work(KernelProfile *kernel, const Group *group, const Gpu *gpu)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func((GDestroyNotify) profile_free);
    g_autoptr(TimePrediction) mean = NULL;
    uint64_t n_launches = 0, requests = 0, wavefronts = 0;

    if (group->n_others > 0)
        return unknown_time(
            "its launches are in a graph, or have too many different arguments; --launches picks fewer");
    for (const Variant *variant = group->variants; variant < group->variants + group->n_variants; variant++) {
        TimePrediction *time = NULL;
        Profile *run = interpret(variant->first, kernel, gpu, &time);

        if (run == NULL)
            return unknown_time("the interpreter cannot run it");
        g_ptr_array_add(runs, run);
        mean = time_prediction_merge(
            mean, n_launches, time != NULL ? time : unknown_time("no GPU of this architecture is known"),
            variant->durations_us->len);
        n_launches += variant->durations_us->len;
        requests += run->total.requests * variant->durations_us->len;
        wavefronts += run->total.wavefronts * variant->durations_us->len;
    }
    for (guint i = 0;
         i < runs->len && requests == kernel->total.requests && wavefronts == kernel->total.wavefronts; i++) {
        const KernelProfile *run = ((Profile *) runs->pdata[i])->kernels->pdata[0];

        add_variant(kernel, run->launch, group->variants[i].durations_us->len);
    }
    return g_steal_pointer(&mean);
}

static Profile *
profile_timed_launches(Capture *capture, GHashTable *groups, unsigned *n_untimed, GError **error)
{
    g_autoptr(Profiler) profiler = profiler_new(NULL);
    g_autoptr(Stream) stream = stream_new(profiler_sink(profiler), NULL);

    for (guint i = 0; i < capture->launches->len; i++) {
        const CapturedLaunch *launch = capture->launches->pdata[i];

        *n_untimed += launch->uses_shared_pipe && !is_comparable(launch);
        if (!is_comparable(launch))
            continue;
        if (!g_hash_table_contains(groups, &launch->launch))
            g_hash_table_insert(groups, (void *) &launch->launch, g_new0(Group, 1));
        add_to_group(g_hash_table_lookup(groups, &launch->launch), launch);
        if (!capture_read_launch(capture, launch, stream, error))
            return NULL;
    }
    return stream_finish(stream, error) ? profiler_finish(profiler, stream_arch(stream)) : NULL;
}

static Timings *
timings_new(Capture *capture, GError **error)
{
    g_autoptr(GHashTable) groups = g_hash_table_new_full(launch_hash, launch_equal, NULL, group_free);
    Timings timings = { 0 };

    timings.profile = profile_timed_launches(capture, groups, &timings.n_untimed, error);
    if (timings.profile == NULL)
        return NULL;
    timings.gpu = (Gpu){
        .name = capture->device_name != NULL ? capture->device_name : "GPU",
        .arch_name = timings.profile->arch->name,
        .n_sms = capture->n_sms,
        .boost_clock_mhz = capture->clock_khz / 1000,
    };

    const Gpu *known = gpu_like_device(timings.gpu.name, timings.profile->arch);

    if (known != NULL) {
        timings.model = *known;
        timings.model.n_sms = timings.gpu.n_sms;
        timings.model.boost_clock_mhz = timings.gpu.boost_clock_mhz;
    }
    timings.kernels = g_array_new(FALSE, FALSE, sizeof(TimedKernel));
    for (guint i = 0; i < timings.profile->kernels->len; i++) {
        KernelProfile *kernel = timings.profile->kernels->pdata[i];
        const Group *group = g_hash_table_lookup(groups, kernel->launch);
        TimedKernel timed = { .profile = kernel,
                              .measured_us = measured_total_us(group) / (double) kernel->n_launches };

        timed.predicted = add_interpreted_work(kernel, group, &timings.model);
        kernel_floors(kernel, &timings.gpu, &timed.floors);
        g_array_append_val(timings.kernels, timed);
    }
    return g_memdup2(&timings, sizeof timings);
}

void
timings_free(Timings *timings)
{
    for (guint i = 0; i < timings->kernels->len; i++)
        time_prediction_free(g_array_index(timings->kernels, TimedKernel, i).predicted);
    profile_free(timings->profile);
    g_array_unref(timings->kernels);
    g_free(timings);
}

Timings *
timings_measure(Capture *capture, const char *program, GError **error)
{
    if (capture->exit_status != 0) {
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "%s failed with exit status %d", program,
                    capture->exit_status);
        return NULL;
    }
    g_autoptr(Timings) timings =
        capture_measure(capture, MEASURE_DURATIONS, error) ? timings_new(capture, error) : NULL;

    if (timings != NULL && timings->kernels->len == 0) {
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "%s made no launch that could be timed", program);
        return NULL;
    }
    return g_steal_pointer(&timings);
}

double
timed_error(const TimedKernel *kernel)
{
    return kernel->predicted->as_is.us / kernel->measured_us - 1;
}

bool
timings_errors(const Timings *timings, double *median, double *worst)
{
    g_autoptr(GArray) errors = g_array_new(FALSE, FALSE, sizeof(double));

    for (guint i = 0; i < timings->kernels->len; i++) {
        const TimedKernel *kernel = &g_array_index(timings->kernels, TimedKernel, i);

        if (kernel->predicted->why_unknown == NULL)
            g_array_append_val(errors, (double){ fabs(timed_error(kernel)) });
    }
    if (errors->len == 0)
        return false;
    *median = median_of(errors);
    *worst = g_array_index(errors, double, errors->len - 1);
    return true;
}

double
timed_floor_us(const Timings *timings, const TimedKernel *kernel, Floor floor)
{
    return cycles_to_microseconds(&timings->gpu, kernel->floors.cycles[floor]);
}

bool
timed_beats_floor(const Timings *timings, const TimedKernel *kernel)
{
    return timed_floor_us(timings, kernel, kernel->floors.largest) > CLOCK_TOLERANCE * kernel->measured_us;
}

unsigned
timings_count_broken_floors(const Timings *timings)
{
    unsigned n_broken = 0;

    for (guint i = 0; i < timings->kernels->len; i++) {
        const TimedKernel *kernel = &g_array_index(timings->kernels, TimedKernel, i);

        n_broken += timed_beats_floor(timings, kernel) && !kernel->profile->launch->sampled &&
                    kernel_basis(kernel->profile) < BASIS_ESTIMATE;
    }
    return n_broken;
}
