/* Writing a chart to the file that the user named. */
#pragma once

#include "plots/chart.h"

/* In either letter case. */
bool plot_path_ends_in(const char *path, const char *extension);

/* Fails unless the name ends in .png, .svg or .pdf and gnuplot is installed. Call it before long work. */
gboolean plot_check_picture(const char *path, GError **error);

/* With `keep_script`, also writes the script and data, as PATH.gp and PATH.dat. */
gboolean plot_write_picture(const Chart *chart, const char *path, bool keep_script, GError **error);
