#include "report/validation_json.h"

#include "report/json.h"
#include "validate/summary.h"

/* Only the figures that were measured, on both sides. */
static void
put_comparison(JsonBuilder *json, const Prediction *predicted, const Measurement *measured)
{
    json_put_text(json, "basis", basis_name(predicted->basis));
    if (predicted->cycles_are_least && measured->has_cycles)
        json_put_flag(json, "cycles_are_least", true);
    json_open_object(json, "predicted");
    if (measured->has_wavefronts)
        json_put_count(json, "wavefronts", predicted->wavefronts);
    if (measured->has_conflicts)
        json_put_count(json, "conflicts", predicted->conflicts);
    if (measured->has_cycles)
        json_put_count(json, "cycles", predicted->cycles);
    if (measured->has_bulk_bytes)
        json_put_count(json, "bulk_bytes", predicted->bulk_bytes);
    json_builder_end_object(json);
    json_open_object(json, "measured");
    if (measured->has_wavefronts)
        json_put_figure(json, "wavefronts", measured->wavefronts);
    if (measured->has_conflicts)
        json_put_figure(json, "conflicts", measured->conflicts);
    if (measured->has_cycles)
        json_put_real(json, "cycles", measured->cycles);
    if (measured->has_bulk_bytes)
        json_put_figure(json, "bulk_bytes", measured->bulk_bytes);
    json_builder_end_object(json);
}

static void
put_place(JsonBuilder *json, const CheckedRequest *request)
{
    json_put_text(json, "kernel", request->kernel);
    json_put_text(json, "at", request->at);
    json_put_text(json, "op", request->op.mnemonic);
}

static void
put_sites(JsonBuilder *json, const Validation *validation)
{
    g_autoptr(GPtrArray) rows = validation_sites(validation);

    json_open_array(json, "sites");
    for (unsigned i = 0; i < rows->len; i++) {
        const CheckedSite *row = rows->pdata[i];

        json_builder_begin_object(json);
        put_place(json, row->first);
        json_put_count(json, "checked", row->n_requests);
        json_put_count(json, "agreed", row->n_with[VERDICT_AGREES]);
        put_comparison(json, &row->predicted, &row->measured);
        json_builder_end_object(json);
    }
    json_builder_end_array(json);
}

static void
put_launches(JsonBuilder *json, const Validation *validation)
{
    json_open_array(json, "launches");
    for (unsigned i = 0; i < validation->launches->len; i++) {
        const CheckedLaunch *launch = &g_array_index(validation->launches, CheckedLaunch, i);

        json_builder_begin_object(json);
        json_put_text(json, "kernel", launch->name);
        json_put_text(json, "verdict", verdict_name(launch->verdict));
        put_comparison(json, &launch->predicted, &launch->measured);
        json_builder_end_object(json);
    }
    json_builder_end_array(json);
}

static void
put_differences(JsonBuilder *json, const Validation *validation)
{
    json_open_array(json, "differences");
    for (unsigned i = 0; i < validation->requests->len; i++) {
        const CheckedRequest *request = &g_array_index(validation->requests, CheckedRequest, i);

        if (request->verdict == VERDICT_AGREES)
            continue;
        g_autofree char *line = checked_request_line(request);
        json_builder_begin_object(json);
        put_place(json, request);
        if (request->line != 0)
            json_put_count(json, "line", request->line);
        json_put_text(json, "request", line);
        json_put_text(json, "verdict", verdict_name(request->verdict));
        put_comparison(json, &request->predicted, &request->measured);
        json_builder_end_object(json);
    }
    json_builder_end_array(json);
}

static void
put_caveats(JsonBuilder *json, const Validation *validation, const GpuRun *run)
{
    g_autoptr(GArray) skipped = gpu_run_skipped(run);

    json_put_flag(json, "sampled", run != NULL && run->sampled);
    json_put_count(json, "unmeasured", validation->n_unmeasured);
    json_open_array(json, "skipped");
    for (unsigned i = 0; i < skipped->len; i++) {
        json_builder_begin_object(json);
        json_put_text(json, "op", g_array_index(skipped, SkippedRequests, i).mnemonic);
        json_put_count(json, "requests", g_array_index(skipped, SkippedRequests, i).n_requests);
        json_put_text(json, "reason", g_array_index(skipped, SkippedRequests, i).obstacle);
        json_builder_end_object(json);
    }
    json_builder_end_array(json);
    json_open_array(json, "notes");
    for (unsigned i = 0; run != NULL && i < run->notes->len; i++)
        json_add_text(json, run->notes->pdata[i]);
    json_builder_end_array(json);
}

char *
validation_json(const Validation *validation, const GpuRun *run)
{
    g_autoptr(JsonBuilder) json = json_start();
    uint64_t n_mismatches = validation_count(validation, VERDICT_MISMATCH);

    json_put_text(json, "arch", validation->arch->name);
    json_put_text(json, "method", run == NULL ? "recorded" : run->counted ? "counters" : "timing");
    if (run != NULL)
        json_put_text(json, "gpu", run->gpu.name);
    json_put_flag(json, "passed", n_mismatches == 0);
    json_put_count(json, "checked", (uint64_t) validation->requests->len + validation->launches->len);
    json_put_count(json, "agreed", validation_count(validation, VERDICT_AGREES));
    json_put_count(json, "inexact_estimates", validation_count(validation, VERDICT_ESTIMATE_OFF));
    json_put_count(json, "mismatches", n_mismatches);
    put_caveats(json, validation, run);
    put_sites(json, validation);
    put_launches(json, validation);
    put_differences(json, validation);
    return json_finish(json);
}
