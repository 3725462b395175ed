#include "report/validation_json.h"

#include "report/json.h"

static void
put_counts(JsonBuilder *json, const char *key, const HardwareCounts *counts)
{
    json_open_object(json, key);
    json_put_count(json, "wavefronts", counts_sum(counts->wavefronts));
    json_put_count(json, "conflicts", counts_sum(counts->conflicts));
    for (unsigned i = 0; i < N_COUNTED; i++) {
        json_open_object(json, counted_name(i));
        json_put_count(json, "wavefronts", counts->wavefronts[i]);
        json_put_count(json, "conflicts", counts->conflicts[i]);
        json_builder_end_object(json);
    }
    json_builder_end_object(json);
}

static void
put_kernel(JsonBuilder *json, const KernelCounts *kernel)
{
    json_builder_begin_object(json);
    json_put_text(json, "name", kernel->launch->name);
    json_put_count(json, "launches", kernel->n_launches);
    json_put_count(json, "measured_launches", kernel->n_counted);
    json_put_text(json, "verdict", counts_verdict_name(kernel->verdict));
    json_put_text(json, "basis", basis_name(kernel->basis));
    json_put_flag(json, "complete", kernel->complete);
    put_counts(json, "predicted", &kernel->predicted);
    json_put_count(json, "cp_async_wavefronts", kernel->copy_wavefronts);
    if (kernel->n_counted > 0)
        put_counts(json, "measured", &kernel->counted);
    if (kernel->verdict == COUNTS_EQUAL || kernel->verdict == COUNTS_OTHER_TRAFFIC) {
        json_put_count(json, "true_conflicts", counts_sum(kernel->predicted.conflicts));
        json_put_count(json, "other_traffic", counts_other_traffic(kernel));
    }
    json_builder_end_object(json);
}

char *
capture_counts_json(const Capture *capture, const GArray *kernels)
{
    g_autoptr(JsonBuilder) json = json_start();

    json_put_text(json, "device", capture->device_name != NULL ? capture->device_name : "");
    json_put_count(json, "exit_status", capture->exit_status);
    json_put_count(json, "mismatches", counts_with_verdict(kernels, COUNTS_MISMATCH));
    json_put_texts(json, "not_captured", (char **) capture->gaps->pdata, capture->gaps->len);
    json_open_array(json, "kernels");
    for (guint i = 0; i < kernels->len; i++)
        put_kernel(json, &g_array_index(kernels, KernelCounts, i));
    json_builder_end_array(json);
    return json_finish(json);
}
