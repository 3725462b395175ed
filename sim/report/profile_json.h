/* What `predict --json` prints. `gpu`, `times` and `baseline` may be NULL. */
#pragma once

#include "report/baseline.h"
#include "report/json.h"
#include "source/sweep.h"
#include "timing/time_report.h"

char *profile_json(const Profile *profile, const Gpu *gpu, GHashTable *times, bool by_pc,
                   const Baseline *baseline);
char *sweep_json(const Sweep *sweep);

/* Adds a kernel's members, without its sites and notes, to the open object. */
void report_put_kernel_summary(JsonBuilder *json, const KernelProfile *kernel, const Gpu *gpu);
/* Adds only its floors, where they are known. */
void report_put_floors(JsonBuilder *json, const KernelProfile *kernel, const Gpu *gpu);
/* Adds its predicted time, or why it has none. */
void report_put_time(JsonBuilder *json, const TimePrediction *time, const Gpu *gpu);
