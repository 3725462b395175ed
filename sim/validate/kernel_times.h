/* A program's measured kernel times beside their predictions and floors. */
#pragma once

#include "capture/capture.h"
#include "timing/floors.h"
#include "timing/time_report.h"

/* The launches of one name and shape that were both captured and timed. */
typedef struct {
    const KernelProfile *profile;
    Floors floors;
    TimePrediction *predicted;
    double measured_us; /* their mean, in which launches with the same parameters count as their median */
} TimedKernel;

typedef struct {
    Gpu gpu;   /* as the device describes itself */
    Gpu model; /* the known GPU that is most like it, with the device's SMs and clock; all 0 if there is none
                */
    Profile *profile;
    GArray *kernels; /* TimedKernel, in order of first launch */
    unsigned n_untimed;
} Timings;

/* Runs `program` again for its durations. Fails if no launch could be timed. The capture must outlive the
 * result. */
Timings *timings_measure(Capture *capture, const char *program, GError **error);
void timings_free(Timings *timings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timings, timings_free)

/* By how much the prediction is above the measured time, as a fraction of that. It must be known. */
double timed_error(const TimedKernel *kernel);
/* Of the errors' sizes. False if no kernel has a prediction. */
bool timings_errors(const Timings *timings, double *median, double *worst);

double timed_floor_us(const Timings *timings, const TimedKernel *kernel, Floor floor);
/* By more than a GPU's clock may be off. */
bool timed_beats_floor(const Timings *timings, const TimedKernel *kernel);
/* Counts the kernels that ran faster than a floor that is no estimate. */
unsigned timings_count_broken_floors(const Timings *timings);
