#include "cli/validate_time.h"

#include "cli/capture.h"
#include "command/plot_output.h"
#include "command/table.h"
#include "plots/times.h"
#include "report/validation_json.h"

#include <stdio.h>

static void
print_table(const Timings *timings)
{
    static const char *const headings[] = { "<kernel",     "?launches",        "measured", "shared floor",
                                            "issue floor", "arithmetic floor", "largest",  NULL };
    g_autoptr(Table) table = table_new(headings);
    g_autofree char *name = printable(timings->gpu.name);

    for (guint i = 0; i < timings->kernels->len; i++) {
        const TimedKernel *kernel = &g_array_index(timings->kernels, TimedKernel, i);
        double share = timed_floor_share(timings, kernel);

        table_add(table, STYLE_PLAIN, "%s", kernel->profile->launch->name);
        table_add(table, STYLE_PLAIN, "%s", grouped(kernel->profile->n_launches).text);
        table_add(table, STYLE_PLAIN, "%s", microseconds(kernel->measured_us).text);
        for (Floor floor = 0; floor < N_FLOORS; floor++)
            table_add(table, floor == kernel->floors.largest ? STYLE_BOLD : STYLE_PLAIN, "%s",
                      floor_is_known(&kernel->floors, floor)
                          ? microseconds(timed_floor_us(timings, kernel, floor)).text
                          : "-");
        table_add(table, share > 1 ? STYLE_BAD : STYLE_PLAIN, "%.0f%%", 100 * share);
    }
    printf("%s, %u SMs at %u MHz\n", name, timings->gpu.n_sms, timings->gpu.boost_clock_mhz);
    table_print(table, 2);
    putchar('\n');
    print_wrapped(
        0, "largest: the largest floor, as a share of the measured time. Near 100% it binds the kernel; far "
           "below, something that has no floor here does, such as global memory or latency.");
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
            .shared_floor_us = timed_floor_us(timings, kernel, FLOOR_SHARED),
            .issue_floor_us = timed_floor_us(timings, kernel, FLOOR_ISSUE),
            .arithmetic_floor_us = timed_floor_us(timings, kernel, FLOOR_ARITHMETIC),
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
