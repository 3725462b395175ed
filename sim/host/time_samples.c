/* A launch is sampled for the time model when it is first seen, since only then does memory hold its data. */
#include "host/private.h"

enum {
    MAX_SAMPLED_EVENTS = 1 << 24, /* of the whole program */
};

static bool
is_launch_of(const HostRun *run, const Command *command, const Launch *kernel)
{
    g_autoptr(LaunchSetup) setup = setup_of_launch(run, command);

    return launch_equal(
        kernel,
        &(Launch){ .name = setup->listing->function->name, .grid = setup->grid, .block = setup->block });
}

static bool
have_same_shape(const HostLaunch *a, const HostLaunch *b)
{
    return a->kernel == b->kernel && memcmp(a->grid, b->grid, sizeof a->grid) == 0 &&
           memcmp(a->block, b->block, sizeof a->block) == 0;
}

void
sample_for_time(HostRun *run, const Command *launch, const LaunchSetup *setup)
{
    unsigned n_alike = 0;

    if (run->options.compiled.gpu == NULL || run->n_sampled_events > MAX_SAMPLED_EVENTS)
        return;
    for (guint i = 0; i < run->time_samples->len; i++)
        n_alike += have_same_shape(&launch->message.launch,
                                   &g_array_index(run->time_samples, TimeSample, i).launch->message.launch);
    if (n_alike == MAX_TIMED_VARIANTS)
        return;

    TimeSample kept = { launch, launch_sample_new(setup, run->options.compiled.gpu, 0) };

    run->n_sampled_events += kept.sample->n_events;
    g_array_append_val(run->time_samples, kept);
}

GArray *
host_run_samples(const HostRun *run, const Launch *kernel)
{
    GArray *samples = g_array_new(FALSE, FALSE, sizeof(CountedSample));

    for (guint i = 0; i < run->time_samples->len; i++) {
        const TimeSample *kept = &g_array_index(run->time_samples, TimeSample, i);
        CountedSample counted = { kept->sample };

        if (!g_str_equal(kept->sample->listing->function->name, kernel->name) ||
            !is_launch_of(run, kept->launch, kernel))
            continue;
        for (guint j = 0; j < run->launches->len; j++)
            counted.n_launches += g_array_index(run->launches, PricedLaunch, j).command == kept->launch;
        g_array_append_val(samples, counted);
    }
    return samples;
}
