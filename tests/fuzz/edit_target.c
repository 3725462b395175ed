/* The input is a .cu file whose kernel `k` has an array `t`. Each kind of edit is tried on it. */
#include "targets.h"

#include "../fix/edit_fixture.h"

#include <string.h>

/* A refusal says why, and a patch changes each file that it lists. */
static bool
check_result(Patch *result, GError **error)
{
    g_autoptr(Patch) patch = result;

    g_assert_true((patch == NULL) == (*error != NULL));
    g_clear_error(error);
    for (unsigned i = 0; patch != NULL && i < patch->files->len; i++) {
        const EditedFile *file = patch->files->pdata[i];

        g_assert_false(g_bytes_equal(file->before, file->after));
    }
    return patch != NULL;
}

static bool
may_read_other_files(const char *bytes, size_t size)
{
    static const char *const directives[] = { "include", "import", "embed" };

    for (size_t i = 0; bytes != NULL && i < G_N_ELEMENTS(directives); i++) {
        if (memmem(bytes, size, directives[i], strlen(directives[i])) != NULL)
            return true;
    }
    return false;
}

bool
fuzz_edit(const char *bytes, size_t size)
{
    static const char *const layouts[][2] = {
        { "float t[32][32]", "float t[32][36]" },
        { "float t[32][32]", "float t[32][32] layout(\"Sw<3,2,3>\")" },
        { "float t[32][32]", "float t[32][32] layout(\"skew(128, 4)\")" },
        { "float t[1024]", "float t[1024] layout(\"skew(32, 4)\")" },
        { "float t[1024]", "float t[1024] layout(\"Sw<3,2,3>\")" },
    };
    static const ArrayStorage storages[] = { STORAGE_STATIC, STORAGE_EXTERN, STORAGE_POINTER };
    g_autoptr(GError) error = NULL;
    g_autoptr(Editor) editor = size > 0 && !may_read_other_files(bytes, size)
                                   ? editor_for_text("k.cu", bytes, size, NULL, NULL)
                                   : NULL;
    bool accepted = false;

    for (size_t i = 0; editor != NULL && i < G_N_ELEMENTS(layouts) * G_N_ELEMENTS(storages); i++) {
        const char *const *layout = layouts[i % G_N_ELEMENTS(layouts)];
        EditRequest request = { NULL,      layout[0],
                                layout[1], storages[i / G_N_ELEMENTS(layouts)],
                                16,        .neighbour = "float u[8]@4096" };

        accepted |= check_result(patch_for_request(editor, &request, &error), &error);
    }
    if (editor != NULL)
        check_result(
            patch_for_request(editor, &(EditRequest){ .block = { 32, 8, 1 }, .columns = 32 }, &error),
            &error);
    return accepted;
}
