#include "edit_fixture.h"

Editor *
editor_for_text(const char *path, const char *text, size_t size, const char *kernel, GError **error)
{
    return editor_new_for_text(path, text, size,
                               (const char *[]){ "-isystem", "tests/fix/cuda", "-D__CUDACC__", NULL },
                               (const char *[]){ kernel != NULL ? kernel : "k", NULL }, error);
}

/* A member's name, such as s.tile, is written s__tile, which array_parse() accepts. */
static Array *
parse(const char *declaration, ArrayStorage storage)
{
    g_autoptr(Array) array = array_parse(declaration, NULL);
    g_autoptr(GString) name = g_string_new(array->name);
    Array named = *array;

    g_string_replace(name, "__", ".", storage == STORAGE_MEMBER);
    named.name = storage == STORAGE_MEMBER ? name->str : array->name;
    named.storage = storage != STORAGE_UNKNOWN ? storage : STORAGE_STATIC;
    return array_copy(&named);
}

Patch *
patch_for_request(Editor *editor, const EditRequest *request, GError **error)
{
    if (request->columns != 0)
        return editor_patch_thread_order(editor, &(Launch){ "k", .block = request->block }, request->columns,
                                         error);

    g_autoptr(Array) before = parse(request->before, request->storage),
                     after = parse(request->after, request->storage);
    g_autoptr(Array) neighbour =
        request->neighbour != NULL ? parse(request->neighbour, STORAGE_POINTER) : NULL;
    g_autoptr(GPtrArray) regions = g_ptr_array_new();
    Region own = { before }, other = { neighbour };
    Launch launch = { request->kernel != NULL ? request->kernel : "k",
                      .block = request->block.x != 0 ? request->block : (Dim3){ 32, 32, 1 },
                      .shared_bytes = before->size_bytes };
    Fix fix = { .array = after,
                .bytes_added = (int32_t) (after->size_bytes - before->size_bytes),
                .code.cute = "Swizzle<3,3,3>" };

    g_ptr_array_add(regions, &own);
    if (neighbour != NULL)
        g_ptr_array_add(regions, &other);
    return editor_patch(
        editor,
        &(ArrayChange){ &launch, regions, before, &fix, MAX(request->vector_bytes, before->element_bytes) },
        1, error);
}
