#include "command/plot_output.h"

#include "base/error.h"
#include "base/tools.h"
#include "command/output.h"

#include <string.h>

bool
plot_path_ends_in(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');

    return dot != NULL && g_ascii_strcasecmp(dot + 1, extension) == 0;
}

static gboolean
find_format(const char *path, PictureFormat *format, GError **error)
{
    for (*format = 0; *format < N_PICTURE_FORMATS; ++*format)
        if (plot_path_ends_in(path, picture_extension(*format)))
            return TRUE;
    return fail_input(error, "%s: the name of a picture must end in .png, .svg or .pdf", path);
}

gboolean
plot_check_picture(const char *path, GError **error)
{
    PictureFormat format;
    g_autofree char *gnuplot = find_format(path, &format, error) ? tool_find("gnuplot", error) : NULL;

    return gnuplot != NULL && output_check(path, OUTPUT_PICTURE, error);
}

static gboolean
write_script(const Chart *chart, PictureFormat format, const char *path, GError **error)
{
    g_autofree char *script_path = g_strconcat(path, ".gp", NULL);
    g_autofree char *data_path = g_strconcat(path, ".dat", NULL);
    g_autofree char *picture_name = g_path_get_basename(path);
    g_autofree char *data_name = g_path_get_basename(data_path);
    g_autofree char *script = chart_script(chart, format, data_name, picture_name);
    g_autofree char *data = chart_data(chart);

    return output_check(script_path, OUTPUT_PLOT_SCRIPT, error) &&
           output_write(data_path, OUTPUT_PLOT_DATA, data, strlen(data), error) &&
           output_write(script_path, OUTPUT_PLOT_SCRIPT, script, strlen(script), error);
}

gboolean
plot_write_picture(const Chart *chart, const char *path, bool keep_script, GError **error)
{
    PictureFormat format;
    g_autoptr(GBytes) picture = find_format(path, &format, error) ? chart_render(chart, format, error) : NULL;

    return picture != NULL && (!keep_script || write_script(chart, format, path, error)) &&
           output_write(path, OUTPUT_PICTURE, g_bytes_get_data(picture, NULL), g_bytes_get_size(picture),
                        error);
}
