/* The kinds of file that commands write. None may replace a file of another kind, such as the user's source.
 */
#pragma once

#include <glib.h>

typedef enum {
    OUTPUT_TRACE, /* text or binary */
    OUTPUT_LAYOUT,
    OUTPUT_PICTURE,
    OUTPUT_PAGE,
    OUTPUT_PLOT_SCRIPT,
    OUTPUT_PLOT_DATA,
    OUTPUT_CUDA,
    OUTPUT_IN_PLACE, /* a source or a header of any name; the caller checks what it holds */
} OutputKind;

gboolean output_check_name(const char *path, OutputKind kind, GError **error);
/* Of a regular file that exists. */
gboolean output_check_content(const char *path, OutputKind kind, GError **error);
