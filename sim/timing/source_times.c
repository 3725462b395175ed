/* Finds, for each kind of source, what the time model needs of each kernel's launches. */
#include "timing/sample_time.h"

#include "sass/binary/kept_cubin.h"
#include "sass/compiled_setup.h"

/* The mean over those of a kernel's launches that have been timed. */
typedef struct {
    TimePrediction *time;
    uint64_t n_launches;
} MeanTime;

static void
add_to_mean(MeanTime *mean, TimePrediction *added, uint64_t n_launches)
{
    mean->time = time_prediction_merge(mean->time, mean->n_launches, added, n_launches);
    mean->n_launches += n_launches;
}

static TimePrediction *
finish_mean(MeanTime mean, const KernelProfile *kernel, const char *why_none)
{
    if (mean.time == NULL)
        return unknown_time(why_none);
    if (mean.n_launches < kernel->n_launches && mean.time->why_unknown == NULL) {
        g_autofree char *others = mean.time->assumption;

        mean.time->assumption =
            g_strjoin("; ", "launches with other arguments take as long as the first few", others, NULL);
    }
    return mean.time;
}

/* Zero when the source has not counted them. */
static uint64_t
count_instructions(const Launch *launch)
{
    uint64_t n = 0;

    for (guint i = 0; launch->instructions != NULL && i < launch->instructions->len; i++)
        n += g_array_index(launch->instructions, InstructionCount, i).count;
    return n;
}

TimePrediction *
time_compiled_kernel(CompiledKernel *kernel, const KernelProfile *profile, const Gpu *gpu,
                     const TimeOptions *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(LaunchSetup) setup = compiled_kernel_new_setup(kernel, NULL, &error);

    if (setup == NULL)
        return unknown_time(error->message);

    g_autoptr(LaunchSample) sample =
        launch_sample_new(setup, gpu, profile->n_launches == 1 ? count_instructions(profile->launch) : 0);

    return time_sample(sample, profile, gpu, options);
}

static TimePrediction *
time_kept_code(const LaunchCode *code, const KernelProfile *profile, const Gpu *gpu,
               const TimeOptions *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Scratch) scratch = scratch_new(&error);
    g_autofree char *path = scratch != NULL ? cubin_restore(code->cubin, scratch, &error) : NULL;
    CompiledOptions launch = {
        .path = path,
        .name = "its machine code",
        .from = COMPILED_FROM_BINARY,
        .arch = arch_find(gpu->arch_name, NULL),
        .gpu = gpu,
        .kernel = code->symbol,
        .grid = profile->launch->grid,
        .block = profile->launch->block,
        .cluster = code->cluster,
        .dynamic_shared_bytes = code->dynamic_shared_bytes,
    };

    launch.parameter_bytes = g_bytes_get_data(code->parameters, &launch.n_parameter_bytes) ?: "";

    g_autoptr(CompiledKernel) kernel = path != NULL ? compiled_kernel_open(&launch, &error) : NULL;

    return kernel != NULL ? time_compiled_kernel(kernel, profile, gpu, options)
                          : unknown_time(error->message);
}

static TimePrediction *
time_traced_kernel(const KernelProfile *kernel, const Gpu *gpu, const TimeOptions *options)
{
    MeanTime mean = { 0 };

    for (unsigned i = 0; i < kernel->n_codes; i++)
        add_to_mean(&mean, time_kept_code(&kernel->codes[i].code, kernel, gpu, options),
                    kernel->codes[i].n_launches);
    return finish_mean(mean, kernel, "the source lacks its machine code or its arguments");
}

static TimePrediction *
time_kernel_of_program(const HostRun *run, const KernelProfile *kernel, const Gpu *gpu,
                       const TimeOptions *options)
{
    g_autoptr(GArray) samples = host_run_samples(run, kernel->launch);
    MeanTime mean = { 0 };

    for (guint i = 0; i < samples->len; i++) {
        const CountedSample *counted = &g_array_index(samples, CountedSample, i);

        add_to_mean(&mean, time_sample(counted->sample, kernel, gpu, options), counted->n_launches);
    }
    return finish_mean(mean, kernel, "the program has too many kernels to time them all");
}

static void
add_part(const Source *list, guint index, const Profile *profile, MeanTime *means, const TimeOptions *options)
{
    g_autoptr(Source) part = source_open_part(list, index, NULL);
    g_autoptr(Profile) own = part != NULL ? source_profile(part, NULL, NULL) : NULL;

    if (own == NULL)
        return;

    g_autoptr(GPtrArray) times = time_kernels(part, own, options);

    for (guint i = 0; i < times->len; i++) {
        const KernelProfile *kernel = own->kernels->pdata[i];

        for (guint j = 0; j < profile->kernels->len; j++)
            if (launch_equal(kernel->launch, ((const KernelProfile *) profile->kernels->pdata[j])->launch))
                add_to_mean(&means[j], g_steal_pointer(&times->pdata[i]), kernel->n_launches);
    }
}

GPtrArray *
time_kernels(Source *source, const Profile *profile, const TimeOptions *options)
{
    GPtrArray *predictions = g_ptr_array_new_with_free_func((GDestroyNotify) time_prediction_free);
    const GPtrArray *parts = source_options(source)->parts;
    const Gpu *gpu = source_options(source)->gpu;
    g_autofree MeanTime *means = g_new0(MeanTime, profile->kernels->len);

    for (guint i = 0; parts != NULL && i < parts->len; i++)
        add_part(source, i, profile, means, options);
    for (guint i = 0; i < profile->kernels->len; i++) {
        const KernelProfile *kernel = profile->kernels->pdata[i];
        TimePrediction *time;

        if (parts != NULL)
            time = finish_mean(means[i], kernel, "its source cannot be read again");
        else if (source_compiled_kernel(source) != NULL)
            time = time_compiled_kernel(source_compiled_kernel(source), kernel, gpu, options);
        else if (source_host_run(source) != NULL)
            time = time_kernel_of_program(source_host_run(source), kernel, gpu, options);
        else
            time = time_traced_kernel(kernel, gpu, options);
        time->conflicts = kernel->total.conflicts;
        g_ptr_array_add(predictions, time);
    }
    return predictions;
}
