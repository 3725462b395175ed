#include "report/validation_json.h"

#include "report/profile_json.h"

char *
timings_json(const Timings *timings)
{
    g_autoptr(JsonBuilder) json = json_start();
    double median_error, worst_error;

    json_put_text(json, "arch", timings->gpu.arch_name);
    json_put_text(json, "gpu", timings->gpu.name);
    json_put_count(json, "sms", timings->gpu.n_sms);
    json_put_count(json, "clock_mhz", timings->gpu.boost_clock_mhz);
    json_put_flag(json, "ok", timings_count_broken_floors(timings) == 0);
    json_put_count(json, "untimed_launches", timings->n_untimed);
    if (timings_errors(timings, &median_error, &worst_error)) {
        json_put_text(json, "predicted_as", timings->model.name);
        json_put_real(json, "median_error", median_error);
        json_put_real(json, "worst_error", worst_error);
    }
    json_open_array(json, "kernels");
    for (guint i = 0; i < timings->kernels->len; i++) {
        const TimedKernel *kernel = &g_array_index(timings->kernels, TimedKernel, i);

        json_builder_begin_object(json);
        report_put_kernel_summary(json, kernel->profile, &timings->gpu);
        report_put_time(json, kernel->predicted, &timings->model);
        json_put_real(json, "measured_us", kernel->measured_us);
        json_builder_end_object(json);
    }
    json_builder_end_array(json);
    return json_finish(json);
}
