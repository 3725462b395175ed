#include "layout/layout.h"

#include "model/error.h"

char *
layout_edit(G_GNUC_UNUSED const char *text, G_GNUC_UNUSED const LayoutOptions *options,
            G_GNUC_UNUSED const LayoutEdit *edit, GError **error)
{
    (void) fail_input(error, "layouts cannot be edited yet");
    return NULL;
}

gboolean
layout_check_parameter(G_GNUC_UNUSED const char *text, G_GNUC_UNUSED const LayoutOptions *options,
                       G_GNUC_UNUSED const char *name, G_GNUC_UNUSED GError **error)
{
    return TRUE;
}
