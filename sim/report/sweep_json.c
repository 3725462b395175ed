#include "report/profile_json.h"

static void
put_point(JsonBuilder *json, const Sweep *sweep, const SweepPoint *point)
{
    json_open_object(json, "values");
    for (unsigned a = 0; a < sweep->n_axes; a++) {
        json_builder_set_member_name(json, sweep->axes[a].name);
        json_builder_add_int_value(json, point->values[a]);
    }
    json_builder_end_object(json);
    json_put_flag(json, "best", point == sweep->best);
    if (point->problem != NULL) {
        json_put_text(json, "error", point->problem);
        return;
    }
    json_put_totals_object(json, "total", &point->total);
    json_put_count(json, "shared_bytes", point->shared_bytes);
    json_put_text(json, "basis", basis_name(point->basis));
    json_put_flag(json, "complete", point->complete);
    if (point->time_us > 0)
        json_put_real(json, "time_us", point->time_us);
}

char *
sweep_json(const Sweep *sweep)
{
    g_autoptr(JsonBuilder) json = json_start();

    json_put_text(json, "arch", sweep->arch->name);
    json_open_array(json, "parameters");
    for (unsigned a = 0; a < sweep->n_axes; a++)
        json_add_text(json, sweep->axes[a].name);
    json_builder_end_array(json);
    json_open_object(json, "best");
    put_point(json, sweep, sweep->best);
    json_builder_end_object(json);
    json_open_array(json, "points");
    for (size_t i = 0; i < sweep->n_points; i++) {
        json_builder_begin_object(json);
        put_point(json, sweep, &sweep->points[i]);
        json_builder_end_object(json);
    }
    json_builder_end_array(json);
    json_put_texts(json, "notes", sweep->notes, g_strv_length(sweep->notes));
    return json_finish(json);
}
