#include "report/profile_json.h"

#include "timing/floors.h"

static void
put_size(JsonBuilder *json, const char *key, Dim3 size)
{
    if (dim3_volume(size) == 0)
        return;
    json_open_array(json, key);
    json_builder_add_int_value(json, size.x);
    json_builder_add_int_value(json, size.y);
    json_builder_add_int_value(json, size.z);
    json_builder_end_array(json);
}

static void
put_figures(JsonBuilder *json, const SiteProfile *row)
{
    json_put_totals(json, &row->total);
    json_put_text(json, "basis", basis_name(row->basis));
    if (row->time_lost_us > 0)
        json_put_real(json, "time_lost_us", row->time_lost_us);
    json_put_real(json, "mean", (double) site_sample(row)->wavefronts / MAX(site_sample(row)->requests, 1));
    json_put_real(json, "spread", site_spread(row));
    json_put_count(json, "worst",
                   site_has_only_examples(row) ? row->most_example_wavefronts : row->most_wavefronts);
    if (row->examples.requests == 0)
        return;
    json_open_object(json, "if_run");
    json_put_real(json, "wavefronts", (double) row->examples.wavefronts / row->examples.requests);
    json_put_real(json, "conflicts", (double) row->examples.conflicts / row->examples.requests);
    json_builder_end_object(json);
}

static void
put_frames(JsonBuilder *json, const Site *site)
{
    g_auto(GStrv) frames = g_strsplit(site->frames, "\n", -1);

    json_put_texts(json, "frames", frames, g_strv_length(frames));
}

static void
put_callers(JsonBuilder *json, const GPtrArray *calls)
{
    json_open_array(json, "callers");
    for (guint i = 0; i < calls->len; i++) {
        const SiteProfile *call = calls->pdata[i];

        json_builder_begin_object(json);
        json_put_text(json, "at", call->caller);
        put_frames(json, call->site);
        put_figures(json, call);
        json_builder_end_object(json);
    }
    json_builder_end_array(json);
}

static void
put_site(JsonBuilder *json, const SiteProfile *row, bool by_pc)
{
    const Site *site = row->site;

    json_builder_begin_object(json);
    json_put_text(json, "at", site->at);
    json_put_text(json, "op", site->op.mnemonic);
    if (by_pc && site->pc != NO_PC)
        json_put_count(json, "pc", site->pc);
    if (by_pc && site->frames != NULL && row->calls == NULL)
        put_frames(json, site);
    put_figures(json, row);
    if (row->calls != NULL)
        put_callers(json, row->calls);
    json_builder_end_object(json);
}

static void
put_notes(JsonBuilder *json, const KernelProfile *kernel)
{
    json_open_array(json, "notes");
    for (guint i = 0; i < kernel->notes->len; i++) {
        const ProfileNote *note = kernel->notes->pdata[i];

        json_builder_begin_object(json);
        json_put_text(json, "kind", note_kind_name(note->kind));
        if (note->site != NULL) {
            json_put_text(json, "at", note->site->site->at);
            json_put_text(json, "op", note->site->site->op.mnemonic);
        }
        json_put_text(json, "text", note->text);
        json_put_count(json, "count", note->count);
        json_builder_end_object(json);
    }
    json_builder_end_array(json);
}

static void
put_global_line(JsonBuilder *json, const Arch *arch, const GlobalAccess *line)
{
    json_builder_begin_object(json);
    json_put_text(json, "at", line->at);
    json_put_text(json, "op", line->mnemonic);
    json_put_count(json, "requests", line->total.requests);
    json_put_count(json, "sectors", line->total.sectors);
    json_put_count(json, "ideal_sectors", line->total.ideal_sectors);
    json_put_text(json, "basis", basis_name(global_basis(arch, line->is_estimate, line->has_gap)));
    json_put_flag(json, "complete", !line->has_gap);
    json_builder_end_object(json);
}

static void
put_global(JsonBuilder *json, const Arch *arch, const GlobalProfile *global)
{
    json_open_object(json, "global");
    json_put_count(json, "load_sectors", global->loads.sectors);
    json_put_count(json, "store_sectors", global->stores.sectors);
    json_put_count(json, "ideal_load_sectors", global->loads.ideal_sectors);
    json_put_count(json, "ideal_store_sectors", global->stores.ideal_sectors);
    json_put_text(json, "basis", basis_name(global_basis(arch, global->is_estimate, global->has_gap)));
    json_put_flag(json, "complete", !global->has_gap);
    json_open_array(json, "lines");
    for (guint i = 0; i < global->lines->len; i++)
        put_global_line(json, arch, global->lines->pdata[i]);
    json_builder_end_array(json);
    json_builder_end_object(json);
}

static void
put_launch(JsonBuilder *json, const Launch *launch)
{
    Occupancy occupancy;

    put_size(json, "grid", launch->grid);
    put_size(json, "block", launch->block);
    if (launch->registers != 0)
        json_put_count(json, "registers", launch->registers);
    if (launch->sampled)
        json_put_flag(json, "sampled", true);
    if (!launch_occupancy(launch, &occupancy))
        return;
    json_put_count(json, "shared_bytes", launch->shared_bytes);
    json_put_count(json, "blocks_per_sm", occupancy.blocks_per_sm);
    json_put_text(json, "limited_by", limit_name(occupancy.limit));
    json_put_real(json, "occupancy", (double) occupancy.warps / occupancy.max_warps);
}

void
report_put_floors(JsonBuilder *json, const KernelProfile *kernel, const Gpu *gpu)
{
    Floors floors;

    if (!kernel_floors(kernel, gpu, &floors))
        return;
    json_put_count(json, "floor_cycles", floors.cycles[FLOOR_SHARED]);
    json_put_real(json, "floor_us", cycles_to_microseconds(gpu, floors.cycles[FLOOR_SHARED]));
    if (floor_is_known(&floors, FLOOR_ISSUE))
        json_put_count(json, "issue_floor_cycles", floors.cycles[FLOOR_ISSUE]);
    if (floor_is_known(&floors, FLOOR_ARITHMETIC))
        json_put_count(json, "arithmetic_floor_cycles", floors.cycles[FLOOR_ARITHMETIC]);
    if (floors.has_instructions)
        json_put_text(json, "bound_by", floors_tell_what_binds(&floors) ? floor_name(floors.largest) : NULL);
}

void
report_put_time(JsonBuilder *json, const TimePrediction *time, const Gpu *gpu)
{
    if (time->why_unknown != NULL) {
        json_put_text(json, "time_unknown", time->why_unknown);
        return;
    }
    json_put_real(json, "time_us", time->as_is.us);
    json_put_real(json, "time_without_conflicts_us", time->without_conflicts.us);
    json_open_object(json, "time");
    json_put_text(json, "basis", basis_name(BASIS_ESTIMATE));
    json_put_text(json, "rests_on", time_is_measured_on(gpu) ? "measurements" : "published figures");
    json_put_real(json, "median_error", TIME_MEDIAN_ERROR_PERCENT / 100.0);
    json_put_real(json, "worst_error", TIME_WORST_ERROR_PERCENT / 100.0);
    json_put_text(json, "bound_by", bound_name(time->as_is.bound));
    json_put_text(json, "bound_by_without_conflicts", bound_name(time->without_conflicts.bound));
    json_put_count(json, "l2_bytes", (uint64_t) time->l2_bytes);
    json_put_count(json, "dram_bytes", (uint64_t) time->dram_bytes);
    if (time->assumption != NULL)
        json_put_text(json, "assumption", time->assumption);
    json_builder_end_object(json);
}

void
report_put_kernel_summary(JsonBuilder *json, const KernelProfile *kernel, const Gpu *gpu)
{
    json_put_text(json, "name", kernel->launch->name);
    json_put_count(json, "launches", kernel->n_launches);
    put_launch(json, kernel->launch);
    report_put_floors(json, kernel, gpu);
    json_put_totals_object(json, "total", &kernel->total);
}

static void
put_kernel(JsonBuilder *json, const KernelProfile *kernel, const Gpu *gpu, GHashTable *times, bool by_pc)
{
    json_builder_begin_object(json);
    report_put_kernel_summary(json, kernel, gpu);
    if (times != NULL)
        report_put_time(json, g_hash_table_lookup(times, kernel), gpu);
    json_put_subtotals(json, kernel_subtotals(kernel));
    json_open_array(json, "sites");
    for (guint i = 0; i < kernel->sites->len; i++)
        put_site(json, kernel->sites->pdata[i], by_pc);
    json_builder_end_array(json);
    if (kernel->global != NULL)
        put_global(json, kernel->launch->arch, kernel->global);
    put_notes(json, kernel);
    json_builder_end_object(json);
}

char *
profile_json(const Profile *profile, const Gpu *gpu, GHashTable *times, bool by_pc, const Baseline *baseline)
{
    g_autoptr(JsonBuilder) json = json_start();
    g_auto(GStrv) gaps = describe_gaps(profile);

    json_put_text(json, "arch", profile->arch->name);
    if (gpu != NULL)
        json_put_text(json, "gpu", gpu->name);
    json_put_flag(json, "complete", profile->complete);
    json_put_texts(json, "unmodelled", gaps, g_strv_length(gaps));
    if (profile->program.was_run) {
        json_open_object(json, "program");
        json_put_count(json, "exit_status", profile->program.exit_status);
        json_put_flag(json, "computed", profile->program.is_computed);
        json_builder_end_object(json);
    }
    json_put_totals_object(json, "total", &profile->total);
    json_put_subtotals(json, profile_subtotals(profile));
    json_open_array(json, "kernels");
    for (guint i = 0; i < profile->kernels->len; i++)
        put_kernel(json, profile->kernels->pdata[i], gpu, times, by_pc);
    json_builder_end_array(json);
    if (baseline != NULL)
        baseline_put_json(baseline, json);
    return json_finish(json);
}
