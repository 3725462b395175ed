#include "report/fix_json.h"

#include "fix/bound.h"
#include "fix/proof/conclusion.h"
#include "fix/warning.h"
#include "report/profile_json.h"

static void
put_text_if_any(JsonBuilder *json, const char *key, const char *text)
{
    if (text != NULL)
        json_put_text(json, key, text);
}

static void
put_signed(JsonBuilder *json, const char *key, int64_t value)
{
    json_builder_set_member_name(json, key);
    json_builder_add_int_value(json, value);
}

static void
put_blocks_per_sm(JsonBuilder *json, const Launch *launch, int32_t bytes_added)
{
    unsigned blocks_per_sm;

    if (blocks_per_sm_after(launch, bytes_added, &blocks_per_sm))
        json_put_count(json, "blocks_per_sm", blocks_per_sm);
}

static void
put_layout(JsonBuilder *json, const Array *array)
{
    json_open_array(json, "shape");
    for (unsigned axis = 0; axis < array->rank; axis++)
        json_builder_add_int_value(json, array->shape[axis]);
    json_builder_end_array(json);
    put_text_if_any(json, "layout", array->mapping);
    json_put_count(json, "bytes", array->size_bytes);
}

static void
put_fix(JsonBuilder *json, const KernelFixes *kernel, const RegionFixes *fixes, const Fix *fix)
{
    g_autofree char *warning = fix_warning(kernel, fixes, fix);

    json_builder_begin_object(json);
    json_put_text(json, "kind", fix_kind_name(fix->kind));
    json_put_text(json, "title", fix->code.title);
    put_layout(json, fix->array);
    put_signed(json, "bytes_added", fix->bytes_added);
    json_put_count(json, "index_operations", fix->index_operations);
    json_put_totals_object(json, "after", &fix->after);
    json_put_count(json, "charged_cycles", fix->charged_cycles);
    if (fixes->random)
        json_put_real(json, "expected_cycles", fix->expected_cycles);
    put_blocks_per_sm(json, kernel->profile->launch, fix->bytes_added);
    put_text_if_any(json, "warning", warning);
    json_open_object(json, "code");
    json_put_text(json, "c", fix->code.c);
    put_text_if_any(json, "cute", fix->code.cute);
    put_text_if_any(json, "tma", fix->code.tma);
    put_text_if_any(json, "wgmma", fix->code.wgmma);
    put_text_if_any(json, "triton", fix->code.triton);
    json_builder_end_object(json);
    json_builder_end_object(json);
}

static void
put_access_change(JsonBuilder *json, const AccessChange *change)
{
    json_put_text(json, "kind", change_kind_name(change->kind));
    json_put_text(json, "text", change->text);
    if (change->width_bytes != 0)
        json_put_count(json, "width_bytes", change->width_bytes);
    if (change->columns != 0)
        json_put_count(json, "columns", change->columns);
    if (change->fix != NULL) {
        put_layout(json, change->fix->array);
        json_put_text(json, "code", change->fix->code.c);
    }
    json_put_totals_object(json, "after", &change->after);
}

static void
put_region(JsonBuilder *json, const Proof *proof, const KernelFixes *kernel, const RegionFixes *fixes)
{
    const Array *array = fixes->region->array;
    g_autofree char *assumptions = bound_assumptions(fixes);

    json_builder_begin_object(json);
    json_put_text(json, "name", array->name);
    json_put_count(json, "base", array->base_bytes);
    put_text_if_any(json, "element_type", array->element_type);
    put_layout(json, array);
    json_put_text(json, "basis", basis_name(fixes->basis));
    json_put_flag(json, "descriptor", fixes->descriptor);
    json_put_totals_object(json, "before", &fixes->before);
    json_put_count(json, "charged_cycles", fixes->charged_cycles);
    if (fixes->random)
        json_put_real(json, "expected_cycles", fixes->expected_cycles);
    json_open_object(json, "lower_bound");
    json_put_count(json, "conflicts", fixes->least_conflicts);
    json_put_count(json, "cycles", fixes->least_cycles);
    json_put_text(json, "assumes", assumptions);
    json_builder_end_object(json);
    json_put_flag(json, "patched", proof_choice(proof, kernel, fixes) != NULL);
    put_text_if_any(json, "refusal", proof_refusal(proof, fixes));
    put_text_if_any(json, "remainder", fixes->remainder);
    put_text_if_any(json, "advice", fixes->advice);
    json_open_array(json, "access_changes");
    for (unsigned i = 0; i < fixes->changes->len; i++) {
        json_builder_begin_object(json);
        put_access_change(json, fixes->changes->pdata[i]);
        json_builder_end_object(json);
    }
    json_builder_end_array(json);
    json_open_array(json, "fixes");
    for (unsigned i = 0; i < fixes->fixes->len; i++)
        put_fix(json, kernel, fixes, fixes->fixes->pdata[i]);
    json_builder_end_array(json);
    json_builder_end_object(json);
}

static void
put_state(JsonBuilder *json, const char *key, const KernelProfile *kernel, const Gpu *gpu, double time_us)
{
    json_open_object(json, key);
    json_put_totals(json, &kernel->total);
    put_blocks_per_sm(json, kernel->launch, 0);
    if (kernel->launch->registers != 0)
        json_put_count(json, "registers", kernel->launch->registers);
    if (time_us > 0 && gpu != NULL)
        json_put_real(json, "time_us", time_us);
    report_put_floors(json, kernel, gpu);
    json_builder_end_object(json);
}

static void
put_kernel(JsonBuilder *json, const Proof *proof, const KernelFixes *kernel, const Gpu *gpu)
{
    TimeChange time = proof_times(proof, kernel);

    json_builder_begin_object(json);
    json_put_text(json, "name", kernel->profile->launch->name);
    put_state(json, "before", kernel->profile, gpu, time.before_us);
    put_state(json, "after", kernel->after, gpu, time.after_us);
    put_signed(json, "bytes_added", kernel->bytes_added);
    put_text_if_any(json, "padding_hint", kernel->padding_hint);
    if (kernel->thread_order != NULL) {
        json_open_object(json, "thread_order");
        put_access_change(json, kernel->thread_order);
        json_builder_end_object(json);
    }
    json_open_array(json, "arrays");
    for (unsigned i = 0; i < kernel->fixed->len; i++)
        put_region(json, proof, kernel, kernel->fixed->pdata[i]);
    json_builder_end_array(json);
    json_builder_end_object(json);
}

static void
put_candidate(JsonBuilder *json, const Proof *proof, const Attempt *attempt)
{
    Standing standing = attempt_standing(attempt, NULL);

    json_builder_begin_object(json);
    json_put_text(json, "title", attempt->title);
    json_put_flag(json, "chosen", attempt == proof->chosen);
    json_put_count(json, "edits", attempt->patch->n_edits);
    if (attempt->failure == OBJECTION_NONE) {
        json_put_count(json, "conflicts", standing.total.conflicts);
        json_put_count(json, "cycles", standing.total.cycles);
    }
    if (standing.time_us > 0)
        json_put_real(json, "time_us", standing.time_us);
    put_text_if_any(json, "objection", objection_name(standing.objection));
    put_text_if_any(json, "why", standing.why);
    json_builder_end_object(json);
}

static void
put_patch(JsonBuilder *json, const Proof *proof)
{
    const Patch *patch = proof->chosen->patch;

    json_put_text(json, "diff", proof->diff);
    json_open_object(json, "patch");
    json_open_array(json, "files");
    for (unsigned i = 0; i < patch->files->len; i++)
        json_add_text(json, ((const EditedFile *) patch->files->pdata[i])->path);
    json_builder_end_array(json);
    put_text_if_any(json, "folder", proof->diff_folder);
    put_signed(json, "dynamic_bytes_added", patch->dynamic_bytes_added);
    json_put_texts(json, "notes", (char **) patch->notes->pdata, patch->notes->len);
    json_builder_end_object(json);
}

static void
put_proof(JsonBuilder *json, const Proof *proof)
{
    const Comparison *comparison = proof != NULL ? &proof->comparison : &(Comparison){ 0 };
    g_autofree char *statement = proof != NULL ? proof_statement(proof) : NULL;

    json_open_object(json, "verified");
    json_put_flag(json, "recompiled", proof != NULL && proof->chosen != NULL);
    json_put_flag(json, "same_results", comparison_is_proof(comparison));
    if (comparison_is_proof(comparison)) {
        json_put_count(json, "launches", comparison->n_launches);
        json_put_count(json, "blocks", comparison->n_blocks);
        json_put_count(json, "computed_blocks", comparison->n_computed_blocks);
        json_put_count(json, "bytes", comparison->n_bytes);
        json_put_flag(json, "random_inputs", comparison->used_random_inputs);
    }
    put_text_if_any(json, "text", statement);
    json_builder_end_object(json);
    if (proof == NULL)
        return;
    if (proof->chosen != NULL)
        put_patch(json, proof);
    json_open_array(json, "candidates");
    for (unsigned i = 0; i < proof->attempts->len; i++)
        put_candidate(json, proof, proof->attempts->pdata[i]);
    json_builder_end_array(json);
}

char *
fix_json(const FixReport *report, const Gpu *gpu)
{
    g_autoptr(JsonBuilder) json = json_start();

    json_put_text(json, "arch", report->before->arch->name);
    json_put_flag(json, "complete", report->before->complete);
    json_put_totals_object(json, "before", &report->before->total);
    json_put_totals_object(json, "after", &report->after->total);
    put_proof(json, report->proof);
    json_put_texts(json, "warnings", (char **) report->warnings->pdata, report->warnings->len);
    json_open_array(json, "kernels");
    for (unsigned i = 0; i < report->kernels->len; i++)
        put_kernel(json, report->proof, report->kernels->pdata[i], gpu);
    json_builder_end_array(json);
    return json_finish(json);
}
