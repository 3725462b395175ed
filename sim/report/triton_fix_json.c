#include "report/triton_fix_json.h"

#include "report/json.h"

static void
put_fix(JsonBuilder *json, const TritonTile *tile, const SwizzleTrial *fix)
{
    g_autofree char *layout = gluon_layout(tile, fix->swizzle);

    json_builder_begin_object(json);
    json_put_text(json, "kind", fix_kind_name(fix->swizzle.max_phase > 1 ? FIX_SWIZZLE : FIX_PLAIN));
    json_put_text(json, "title", "use another SwizzledSharedLayout");
    json_put_text(json, "layout", layout);
    json_put_count(json, "vec", fix->swizzle.vec);
    json_put_count(json, "per_phase", fix->swizzle.per_phase);
    json_put_count(json, "max_phase", fix->swizzle.max_phase);
    json_put_count(json, "bytes_added", 0);
    json_put_totals_object(json, "after", &fix->after);
    json_open_object(json, "code");
    json_put_text(json, "triton", layout);
    json_builder_end_object(json);
    json_builder_end_object(json);
}

static void
put_tile(JsonBuilder *json, const TileFixes *fixes, const Totals *before)
{
    const TritonTile *tile = fixes->tile;
    g_autofree char *layout = gluon_layout(tile, tile->swizzle);

    json_builder_begin_object(json);
    json_put_text(json, "name", tile->names->str);
    json_put_text(json, "at", tile->at != NULL ? tile->at : "");
    json_put_text(json, "element_type", tile->element_type);
    json_open_array(json, "shape");
    for (unsigned axis = 0; axis < tile->rank; axis++)
        json_builder_add_int_value(json, tile->shape[axis]);
    json_builder_end_array(json);
    json_put_text(json, "layout", layout);
    json_put_totals_object(json, "before", before);
    json_open_array(json, "fixes");
    for (unsigned i = 0; i < fixes->fixes->len; i++)
        put_fix(json, tile, &g_array_index(fixes->fixes, SwizzleTrial, i));
    json_builder_end_array(json);
    json_builder_end_object(json);
}

static void
put_kernel(JsonBuilder *json, const TritonFixReport *report)
{
    const KernelProfile *kernel = report->before->kernels->pdata[0];

    json_builder_begin_object(json);
    json_put_text(json, "name", kernel->launch->name);
    json_put_totals_object(json, "before", &kernel->total);
    json_put_totals_object(json, "after", &report->after);
    json_put_count(json, "bytes_added", 0);
    json_open_array(json, "arrays");
    for (unsigned i = 0; i < report->tiles->len; i++)
        put_tile(json, &g_array_index(report->tiles, TileFixes, i), &kernel->total);
    json_builder_end_array(json);
    json_put_texts(json, "other_conflicts", (char **) report->others->pdata, report->others->len);
    if (report->advice != NULL)
        json_put_text(json, "advice", report->advice);
    json_builder_end_object(json);
}

char *
triton_fix_json(const TritonFixReport *report)
{
    g_autoptr(JsonBuilder) json = json_start();

    json_put_text(json, "arch", report->before->arch->name);
    json_put_flag(json, "complete", report->before->complete);
    json_put_totals_object(json, "before", &report->before->total);
    json_put_totals_object(json, "after", &report->after);
    json_open_object(json, "verified");
    json_put_flag(json, "recompiled", report->is_recompiled);
    json_put_flag(json, "same_results", false);
    json_builder_end_object(json);
    json_put_texts(json, "warnings", (char **) report->warnings->pdata, report->warnings->len);
    json_open_array(json, "kernels");
    put_kernel(json, report);
    json_builder_end_array(json);
    return json_finish(json);
}
