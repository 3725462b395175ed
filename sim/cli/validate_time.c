#include "cli/validate_time.h"

#include "cli/capture.h"
#include "command/plot_output.h"
#include "command/table.h"
#include "plots/times.h"
#include "report/validation_json.h"

#include <stdio.h>

enum {
    NAME_COLUMNS = 40,
};

static void
add_row(Table *table, const Timings *timings, const TimedKernel *kernel)
{
    const TimePrediction *predicted = kernel->predicted;
    bool is_known = predicted->why_unknown == NULL;
    double error_percent = 100 * timed_error(kernel);

    table_add(table, STYLE_PLAIN, "%s", kernel->profile->launch->name);
    table_add(table, STYLE_PLAIN, "%s", grouped(kernel->profile->n_launches).text);
    table_add(table, STYLE_PLAIN, "%s", microseconds(kernel->measured_us).text);
    table_add(table, STYLE_PLAIN, "%s", is_known ? microseconds(predicted->as_is.us).text : "-");
    table_add(table, STYLE_PLAIN, is_known ? "%+.0f%%" : "", error_percent);
    table_add(table, STYLE_PLAIN, "%s", is_known ? bound_name(predicted->as_is.bound) : "");
    table_add(table, timed_beats_floor(timings, kernel) ? STYLE_BAD : STYLE_PLAIN, "%s",
              microseconds(timed_floor_us(timings, kernel, kernel->floors.largest)).text);
}

static void
print_caveats(const Timings *timings)
{
    for (guint i = 0; i < timings->kernels->len; i++) {
        const TimedKernel *kernel = &g_array_index(timings->kernels, TimedKernel, i);
        const TimePrediction *predicted = kernel->predicted;
        const char *caveat = predicted->why_unknown != NULL ? predicted->why_unknown : predicted->assumption;

        if (caveat == NULL)
            continue;

        g_autofree char *name = start_of(kernel->profile->launch->name, NAME_COLUMNS);
        g_autofree char *text =
            g_strconcat(name, predicted->why_unknown != NULL ? " has no prediction: " : ": ", caveat, NULL);

        print_wrapped(2, text);
    }
}

static void
print_table(const Timings *timings)
{
    static const char *const headings[] = { "<kernel", "?launches", "measured",      "predicted",
                                            "error",   "<bound by", "largest floor", NULL };
    g_autoptr(Table) table = table_new(headings);
    g_autofree char *name = printable(timings->gpu.name);
    double median, worst;

    for (guint i = 0; i < timings->kernels->len; i++)
        add_row(table, timings, &g_array_index(timings->kernels, TimedKernel, i));
    printf("%s, %u SMs at %u MHz\n", name, timings->gpu.n_sms, timings->gpu.boost_clock_mhz);
    table_print(table, 2);
    print_caveats(timings);
    if (timings_errors(timings, &median, &worst)) {
        printf("\nPredicted as on the %s, with an error of %.0f%% in the median and %.0f%% at worst.\n",
               timings->model.name, 100 * median, 100 * worst);
        puts("A prediction is for a launch among repeats. One that finds other data in L2 can take longer.");
    }
    if (timings->n_untimed > 0)
        printf("Launches that did not recur in the timed run are left out: %u\n", timings->n_untimed);
}

static gboolean
write_picture(const Timings *timings, const char *path, GError **error)
{
    g_autofree KernelTime *times = g_new(KernelTime, timings->kernels->len);

    for (guint i = 0; i < timings->kernels->len; i++) {
        const TimedKernel *kernel = &g_array_index(timings->kernels, TimedKernel, i);

        times[i] = (KernelTime){
            .name = kernel->profile->launch->name,
            .measured_us = kernel->measured_us,
            .predicted_us = kernel->predicted->why_unknown == NULL ? kernel->predicted->as_is.us : 0,
            .floor_us = timed_floor_us(timings, kernel, kernel->floors.largest),
        };
    }
    g_autoptr(Chart) chart = times_chart(times, timings->kernels->len, timings->gpu.name);

    return plot_write_picture(chart, path, false, error);
}

int
validate_time(CaptureOptions *options, bool as_json, const char *picture_path)
{
    g_autoptr(GError) error = NULL;

    if (picture_path != NULL && !plot_check_picture(picture_path, &error))
        return command_fail(error);
    options->process.spare_standard_output = true;

    g_autoptr(Capture) capture = capture_for_command(options, &error);
    g_autoptr(Timings) timings =
        capture != NULL ? timings_measure(capture, options->program[0], &error) : NULL;

    if (timings == NULL)
        return command_fail(error);
    if (as_json)
        print_json(timings_json(timings));
    else
        print_table(timings);
    if (picture_path != NULL && !write_picture(timings, picture_path, &error))
        return command_fail(error);

    unsigned n_broken = timings_count_broken_floors(timings);

    if (n_broken > 0)
        fprintf(stderr,
                "banksim: %s ran faster than a floor allows; a kernel that polls shared memory can, and so "
                "can a GPU above %u MHz\n",
                counted(n_broken, "kernel").text, timings->gpu.boost_clock_mhz);
    return n_broken > 0 ? EXIT_CHECK_FAILED : EXIT_DONE;
}
