#include "source/nvcc_fallback.h"

#include "base/text.h"

#include <string.h>

NvccFallback *
nvcc_fallback_new(const Source *layout)
{
    const SourceOptions *own = source_options(layout);
    LayoutOptions options = source_layout_options(layout);
    LayoutAsCuda *cuda =
        layout_as_cuda(source_text(layout), &options, own->arch != NULL ? own->arch : arch_default());
    g_autoptr(GError) error = NULL;

    if (cuda == NULL)
        return NULL;
    NvccFallback *fallback = g_new0(NvccFallback, 1);
    g_autoptr(GStrvBuilder) folders = g_strv_builder_new();

    g_strv_builder_add(folders, options.directory);
    for (char **folder = own->include_dirs; folder != NULL && *folder != NULL; folder++)
        g_strv_builder_add(folders, *folder);
    fallback->include_dirs = g_strv_builder_end(folders);
    fallback->cuda = cuda;
    fallback->scratch = scratch_new(&error);
    fallback->path =
        fallback->scratch != NULL ? g_build_filename(fallback->scratch->path, "layout.cu", NULL) : NULL;
    if (fallback->path == NULL || !g_file_set_contents(fallback->path, cuda->text, -1, &error))
        nvcc_fallback_give_up(fallback, error);
    fallback->options = *own;
    fallback->options.include_dirs = fallback->include_dirs;
    fallback->options.defines = cuda->defines;
    fallback->options.kernel = cuda->kernel;
    fallback->options.grid = cuda->grid;
    fallback->options.block = cuda->block;
    fallback->options.dynamic_shared_bytes = cuda->dynamic_shared_bytes;
    fallback->options.arguments = own->arguments != NULL ? own->arguments : cuda->arguments;
    return fallback;
}

void
nvcc_fallback_free(NvccFallback *fallback)
{
    layout_as_cuda_free(fallback->cuda);
    g_clear_pointer(&fallback->scratch, scratch_free);
    g_strfreev(fallback->include_dirs);
    g_free(fallback->path);
    g_free(fallback->failure);
    g_free(fallback);
}

void
nvcc_fallback_give_up(NvccFallback *fallback, const GError *error)
{
    fallback->failure = first_error_line(error->message);
}

gboolean
nvcc_fallback_report(const NvccFallback *fallback, gboolean was_read, Stream *stream, GError **error)
{
    const char *problem = fallback->cuda->problem;
    g_autofree char *remark =
        g_strdup_printf("compiled with nvcc, since the layout language cannot read this kernel: %.*s",
                        (int) strcspn(problem, "\n"), problem);

    if (fallback->failure != NULL && !was_read && error != NULL) {
        g_autofree char *own = (*error)->message;

        (*error)->message =
            g_strdup_printf("%s\nnvcc was tried in its place, and failed too: %s", own, fallback->failure);
    } else if (fallback->failure == NULL && !was_read) {
        g_prefix_error(error, "%s\n", remark);
    }
    return was_read && stream_add_note(stream, &(Note){ .kind = NOTE_REMARK, .text = remark }, error);
}
