#include "source/sweep.h"

#include "base/error.h"

#include <math.h>
#include <string.h>

#define RANGE_FORMS "NAME=A..B, NAME=A..B:STEP or NAME=A,B,C"

/* Predicted times that differ by less count as equal. */
#define TIME_TOLERANCE 0.01

enum {
    MAX_COMPILED_POINTS = 256,
};

static gboolean
read_bound(const char *text, int64_t *value)
{
    g_autofree char *bare = g_strstrip(g_strdup(text));

    return g_ascii_string_to_signed(bare, 10, INT32_MIN, INT32_MAX, value, NULL);
}

/* Adds "A", "A..B" or "A..B:STEP" to the axis. */
static gboolean
add_values(SweepAxis *axis, const char *text, GError **error)
{
    g_auto(GStrv) stepped = g_strsplit(text, ":", 2);
    g_auto(GStrv) ends = g_strsplit(stepped[0] != NULL ? stepped[0] : "", "..", 2);
    int64_t first = 0, last = 0, step = 1;

    if (ends[0] == NULL || !read_bound(ends[0], &first) || !read_bound(ends[ends[1] != NULL], &last) ||
        (stepped[1] != NULL && (!read_bound(stepped[1], &step) || step < 1)))
        return fail_input(error, "--sweep: '%s' is no range of integers; write " RANGE_FORMS, text);
    if (last < first)
        return fail_input(error, "--sweep: the range '%s' is empty; put its smaller end first", text);
    size_t n_values = axis->n_values + (last - first) / step + 1;
    if (n_values > MAX_SWEEP_POINTS)
        return fail_input(error, "--sweep: a sweep may have %d points at most", MAX_SWEEP_POINTS);

    axis->values = g_renew(int64_t, axis->values, n_values);
    for (int64_t value = first; value <= last; value += step)
        axis->values[axis->n_values++] = value;
    return TRUE;
}

static gboolean
add_axis(Sweep *sweep, const char *name, size_t length, GError **error)
{
    if (sweep->n_axes == MAX_SWEEP_AXES)
        return fail_input(error, "--sweep takes one or two parameters");
    sweep->axes[sweep->n_axes++].name = g_strstrip(g_strndup(name, length));
    if (sweep->n_axes == 2 && strcmp(sweep->axes[0].name, sweep->axes[1].name) == 0)
        return fail_input(error, "--sweep names '%s' twice", sweep->axes[0].name);
    return TRUE;
}

static gboolean
add_range(Sweep *sweep, const char *range, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(range, ",", -1);

    if (parts[0] == NULL || strchr(parts[0], '=') == NULL)
        return fail_input(error, "--sweep: '%s' names no parameter; write " RANGE_FORMS, range);
    for (char **part = parts; *part != NULL; part++) {
        const char *equals = strchr(*part, '=');

        if (equals != NULL && !add_axis(sweep, *part, equals - *part, error))
            return FALSE;
        if (!add_values(&sweep->axes[sweep->n_axes - 1], equals != NULL ? equals + 1 : *part, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean
lay_out_points(Sweep *sweep, char **ranges, GError **error)
{
    size_t n_points = 1;

    for (char **range = ranges; *range != NULL; range++)
        if (!add_range(sweep, *range, error))
            return FALSE;
    if (sweep->n_axes == 0)
        return fail_input(error, "--sweep needs a range: " RANGE_FORMS);
    for (unsigned a = 0; a < sweep->n_axes; a++)
        n_points *= sweep->axes[a].n_values;
    if (n_points > MAX_SWEEP_POINTS)
        return fail_input(error, "--sweep: a sweep may have %d points at most", MAX_SWEEP_POINTS);

    sweep->points = g_new0(SweepPoint, n_points);
    sweep->n_points = n_points;
    for (size_t i = 0; i < n_points; i++) {
        size_t rest = i;

        for (unsigned a = sweep->n_axes; a-- > 0; rest /= sweep->axes[a].n_values)
            sweep->points[i].values[a] = sweep->axes[a].values[rest % sweep->axes[a].n_values];
    }
    return TRUE;
}

static char **
defines_at(const Sweep *sweep, const SweepPoint *point)
{
    char **defines = g_new0(char *, sweep->n_axes + 1);

    for (unsigned a = 0; a < sweep->n_axes; a++)
        defines[a] = g_strdup_printf("%s=%" G_GINT64_FORMAT, sweep->axes[a].name, point->values[a]);
    return defines;
}

static gboolean
check_parameters(const Sweep *sweep, const Source *source, GError **error)
{
    g_auto(GStrv) defines = defines_at(sweep, sweep->points);

    if (source_kind(source) == SOURCE_CUDA && sweep->n_points > MAX_COMPILED_POINTS)
        return fail_input(error, "--sweep compiles a .cu file for each point, so it may have %d at most",
                          MAX_COMPILED_POINTS);
    return source_check_macros(source, defines, error);
}

static bool
beats(const SweepPoint *point, const SweepPoint *best)
{
    if (best == NULL)
        return true;
    if (point->time_us > 0 && best->time_us > 0 && fabs(point->time_us / best->time_us - 1) > TIME_TOLERANCE)
        return point->time_us < best->time_us;
    if (point->total.cycles != best->total.cycles)
        return point->total.cycles < best->total.cycles;
    return point->shared_bytes < best->shared_bytes;
}

static char **
list_notes(const Profile *profile)
{
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

    for (unsigned k = 0; k < profile->kernels->len; k++) {
        const GPtrArray *notes = ((const KernelProfile *) profile->kernels->pdata[k])->notes;

        for (unsigned i = 0; i < notes->len; i++) {
            char *text = ((const ProfileNote *) notes->pdata[i])->text;

            if (g_hash_table_add(seen, text))
                g_strv_builder_add(texts, text);
        }
    }
    return g_strv_builder_end(texts);
}

static gboolean
price_point(Sweep *sweep, const Source *source, SweepTimer time_of, SweepPoint *point, GError **error)
{
    g_auto(GStrv) defines = defines_at(sweep, point);
    g_autoptr(Source) varied = source_with_defines(source, defines, error);
    g_autoptr(Profile) profile = varied != NULL ? source_profile(varied, NULL, error) : NULL;

    if (profile == NULL)
        return FALSE;
    sweep->arch = profile->arch;
    point->total = profile->total;
    point->complete = profile->complete;
    point->time_us = time_of(varied, profile);
    for (unsigned i = 0; i < profile->kernels->len; i++) {
        const KernelProfile *kernel = profile->kernels->pdata[i];

        point->shared_bytes = MAX(point->shared_bytes, kernel->launch->shared_bytes);
        point->basis = MAX(point->basis, kernel_basis(kernel));
    }
    if (beats(point, sweep->best)) {
        sweep->best = point;
        g_strfreev(sweep->notes);
        sweep->notes = list_notes(profile);
    }
    return TRUE;
}

/* A line that ends with a colon, as "nvcc failed:", says little without the next. */
static char *
first_line(const char *message)
{
    size_t length = strcspn(message, "\n");

    if (length > 0 && g_str_has_prefix(message + length - 1, ":\n"))
        length += 1 + strcspn(message + length + 1, "\n");
    return g_strdelimit(g_strndup(message, length), "\n", ' ');
}

Sweep *
sweep_run(const Source *source, char **ranges, SweepTimer time_of, GError **error)
{
    g_autoptr(Sweep) sweep = g_new0(Sweep, 1);
    g_autoptr(GError) first_problem = NULL;

    if (!lay_out_points(sweep, ranges, error) || !check_parameters(sweep, source, error))
        return NULL;
    for (SweepPoint *point = sweep->points; point < sweep->points + sweep->n_points; point++) {
        g_autoptr(GError) problem = NULL;

        if (!price_point(sweep, source, time_of, point, &problem)) {
            point->problem = first_line(problem->message);
            if (first_problem == NULL)
                first_problem = g_steal_pointer(&problem);
        }
    }
    if (sweep->best == NULL) {
        g_propagate_error(error, g_steal_pointer(&first_problem));
        return NULL;
    }
    return g_steal_pointer(&sweep);
}

void
sweep_free(Sweep *sweep)
{
    for (unsigned a = 0; a < sweep->n_axes; a++) {
        g_free(sweep->axes[a].name);
        g_free(sweep->axes[a].values);
    }
    for (size_t i = 0; i < sweep->n_points; i++)
        g_free(sweep->points[i].problem);
    g_strfreev(sweep->notes);
    g_free(sweep->points);
    g_free(sweep);
}
