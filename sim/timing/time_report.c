#include "timing/time_report.h"

#include "analysis/kernel_groups.h"
#include "base/wording.h"

static void
rank_by_time_lost(GPtrArray *sites, const TimePrediction *time)
{
    for (guint i = 0; i < sites->len; i++) {
        SiteProfile *site = sites->pdata[i];

        site->time_lost_us = site_time_lost_us(time, site);
        if (site->calls != NULL)
            rank_by_time_lost(site->calls, time);
    }
    g_ptr_array_sort(sites, sites_compare_rank);
}

GHashTable *
profile_times(Source *source, Profile *profile, const TimeOptions *options)
{
    if (source_options(source)->gpu == NULL || source_kind(source) == SOURCE_LAYOUT)
        return NULL;

    g_autoptr(GPtrArray) predictions = time_kernels(source, profile, options);
    GHashTable *times = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify) time_prediction_free);

    g_ptr_array_set_free_func(predictions, NULL);
    for (guint i = 0; i < profile->kernels->len; i++) {
        KernelProfile *kernel = profile->kernels->pdata[i];
        TimePrediction *time = predictions->pdata[i];

        g_hash_table_insert(times, kernel, time);
        if (time->why_unknown != NULL)
            continue;
        kernel->time_lost_us = MAX(time->as_is.us - time->without_conflicts.us, 0);
        rank_by_time_lost(kernel->sites, time);
    }
    return times;
}

const TimePrediction *
known_time(GHashTable *times, const KernelProfile *kernel)
{
    const TimePrediction *time = times != NULL ? g_hash_table_lookup(times, kernel) : NULL;

    return time != NULL && time->why_unknown == NULL ? time : NULL;
}

double
total_time_us(Source *source, Profile *profile)
{
    g_autoptr(GHashTable) times = profile_times(source, profile, NULL);
    double total = 0;

    for (guint i = 0; i < profile->kernels->len; i++) {
        const KernelProfile *kernel = profile->kernels->pdata[i];
        const TimePrediction *time = known_time(times, kernel);

        if (time == NULL && !kernel_stands_for_program(kernel))
            return 0;
        total += time != NULL ? time->as_is.us * (double) kernel->n_launches : 0;
    }
    return total;
}

bool
time_is_measured_on(const Gpu *gpu)
{
    return g_str_equal(gpu->name, "h100");
}

char *
describe_time(const TimeEstimate *estimate)
{
    return g_strdup_printf("%s, bound by %s", microseconds(estimate->us).text, bound_name(estimate->bound));
}

char *
describe_gain(const KernelProfile *kernel, const TimePrediction *time)
{
    const TimeEstimate *before = &time->as_is, *after = &time->without_conflicts;
    double speed_up = before->us / after->us;

    if (kernel->total.conflicts == 0)
        return NULL;
    if (speed_up < LEAST_SPEED_UP)
        return g_strdup("Without its conflicts it would be no faster.");
    return g_strdup_printf("Without its conflicts: %s, %.*f× faster; %s%s %s.", microseconds(after->us).text,
                           speed_up < 1.5 ? 2 : 1, speed_up, after->bound != before->bound ? "then " : "",
                           bound_name(after->bound), after->bound != before->bound ? "binds" : "still binds");
}

char *
describe_time_error(const Gpu *gpu)
{
    g_autofree char *error =
        g_strdup_printf("On an H100 they were off by %d%% in the median, and by %d%% at worst.",
                        TIME_MEDIAN_ERROR_PERCENT, TIME_WORST_ERROR_PERCENT);

    if (time_is_measured_on(gpu))
        return g_strconcat("Times are estimates for one launch among repeats. ", error, NULL);
    return g_strdup_printf(
        "Times are estimates that rest on the %s's published figures and an H100's latencies. %s "
        "`banksim validate --time` checks them on your GPU.",
        gpu->name, error);
}
