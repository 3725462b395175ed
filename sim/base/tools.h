/* Outside programs: finding them, and running them without a shell. */
#pragma once

#include <glib.h>

/* Looks in the wheel's environment, on PATH, and for CUDA's tools also under $CUDA_HOME, $CUDA_PATH,
 * /usr/local/cuda and the toolkit that ./dev installs. $BANKSIM_<NAME>, such as $BANKSIM_NVDISASM, overrides
 * the search. The error is SIM_ERROR_MISSING and says how to get the tool. */
char *tool_find(const char *name, GError **error);

/* Finds one of our own GPU parts, in the build tree or where it is installed. */
char *gpu_part_find(const char *file_name, GError **error);

/* Runs tool argv[0] in `directory` (NULL for the current one) and returns its standard output, followed by
 * a NUL that the size leaves out. If it fails, the error holds what it printed. */
GBytes *tool_run(const char *const *argv, const char *directory, GError **error);
/* The same, but returns its standard error. */
char *tool_messages(const char *const *argv, GError **error);
