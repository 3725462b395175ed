#include "fix/edit/edit.h"

#include "fix/edit/rewrite.h"
#include "fix/workload.h"

#include <string.h>

struct Editor {
    UserSource *source;
    GPtrArray *paths;
    GHashTable *kernels; /* ParsedKernel, by name */
};

typedef struct {
    KernelSyntax *syntax;
    GError *error; /* in its place */
} ParsedKernel;

static void
parsed_kernel_free(ParsedKernel *kernel)
{
    g_clear_pointer(&kernel->syntax, kernel_syntax_free);
    g_clear_error(&kernel->error);
    g_free(kernel);
}

Editor *
editor_new_for_text(const char *path, const char *text, size_t size, const char *const *clang_flags,
                    const char *const *kernels, GError **error)
{
    g_autoptr(GString) parsed = g_string_new_len(text, size);

    append_kernel_instances(parsed, kernels);

    Clang *clang = clang_open(path, parsed, clang_flags, error);

    if (clang == NULL)
        return NULL;

    Editor editor = { user_source_new(clang, size), g_ptr_array_new(),
                      g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                            (GDestroyNotify) parsed_kernel_free) };

    for (unsigned i = 0; i < editor.source->files->len; i++)
        g_ptr_array_add(editor.paths, (char *) ((const UserFile *) editor.source->files->pdata[i])->path);
    for (unsigned i = 0; kernels[i] != NULL; i++) {
        ParsedKernel *kernel = g_new0(ParsedKernel, 1);

        kernel->syntax = kernel_syntax_new(editor.source, kernels[i], i, &kernel->error);
        g_hash_table_insert(editor.kernels, g_strdup(kernels[i]), kernel);
    }
    return g_memdup2(&editor, sizeof editor);
}

Editor *
editor_new(const CompiledOptions *options, const char *const *kernels, GError **error)
{
    g_auto(GStrv) flags = clang_flags_like_nvcc(options, error);
    g_autofree char *text = NULL;
    size_t size;

    if (flags == NULL || !g_file_get_contents(options->path, &text, &size, error))
        return NULL;
    return editor_new_for_text(options->path, text, size, (const char *const *) flags, kernels, error);
}

void
editor_free(Editor *editor)
{
    g_hash_table_unref(editor->kernels);
    g_ptr_array_unref(editor->paths);
    user_source_free(editor->source);
    g_free(editor);
}

const GPtrArray *
editor_sources(const Editor *editor)
{
    return editor->paths;
}

static const KernelSyntax *
syntax_of(const Editor *editor, const Launch *launch, GError **error)
{
    const ParsedKernel *kernel = g_hash_table_lookup(editor->kernels, launch->name);

    g_assert(kernel != NULL);
    if (kernel->error != NULL)
        g_propagate_error(error, g_error_copy(kernel->error));
    return kernel->syntax;
}

/* Reads the fix's spelling back into a map. False for a layout in parts, of boxes or of copies. */
static bool
read_map(const Array *array, IndexMap *map, uint32_t *unit_bytes)
{
    const char *text = array->mapping != NULL ? array->mapping : "";
    uint32_t count = array->element_bytes;
    unsigned n_numbers;

    *map = (IndexMap){ INDEX_MAP_PLAIN };
    *unit_bytes = array->element_bytes;
    for (unsigned axis = 0; axis < array->rank; axis++)
        count *= array->shape[axis];
    if (spelling_take(&text, "unit") && !spelling_take_numbers(&text, "", 1, 1, unit_bytes, &n_numbers, NULL))
        return false;
    text += strspn(text, " ");
    return *text == '\0' ||
           (!g_str_has_prefix(text, "tma") && index_map_recognise(text) &&
            index_map_parse(&text, (IndexSpace){ count / *unit_bytes, *unit_bytes }, map, NULL) &&
            *text == '\0' && map->kind != INDEX_MAP_COPIES);
}

static bool
goes_to_wmma(const ArrayUses *uses)
{
    for (unsigned i = 0; i < uses->all->len; i++) {
        if (((const ArrayUse *) uses->all->pdata[i])->kind == USE_WMMA)
            return true;
    }
    return false;
}

/* Tries the plainest way to write the layout first. */
static bool
write_layout(Rewrite *rewrite)
{
    const Array *after = rewrite->change->fix->array;
    int32_t added_bytes = rewrite->row_bytes != 0
                              ? after->shape[after->rank - 1] * after->element_bytes - rewrite->row_bytes
                              : 0;
    IndexMap map;
    uint32_t unit_bytes;

    if (rewrite->change->fix->box_bytes != 0 || !read_map(after, &map, &unit_bytes))
        return refuse_at(rewrite->error, rewrite->declaration->token,
                         "this layout of %s needs more than its indices changed: %s", rewrite->name,
                         after->mapping != NULL && strstr(after->mapping, "copies")
                             ? "each store must fill every copy"
                             : "its tensor maps, descriptors or tiles too");
    if (added_bytes != 0 && !rewrite_row_length(rewrite, rewrite->row_bytes, added_bytes))
        return false;
    if (map.kind == INDEX_MAP_PLAIN)
        return true;

    RewriteMark mark = rewrite_mark(rewrite);
    uint32_t period_bytes = map.kind == INDEX_MAP_SKEW && map.n_terms == 1 ? map.skew->every * unit_bytes : 0;

    if (period_bytes != 0 && added_bytes == 0 &&
        (rewrite->row_bytes == 0 || rewrite->row_bytes == period_bytes)) {
        if (rewrite_row_length(rewrite, period_bytes, map.skew->by * unit_bytes))
            return true;
        if (rewrite->row_bytes != 0 || goes_to_wmma(rewrite->uses))
            return false;
        rewrite_undo(rewrite, mark);
    }
    if (added_bytes != 0 && map.kind != INDEX_MAP_XOR)
        return refuse_at(rewrite->error, rewrite->declaration->token,
                         "the rows of %s would have to change twice", rewrite->name);
    if (rewrite_subscripts(rewrite, map, unit_bytes))
        return true;
    if (map.kind != INDEX_MAP_XOR)
        return false;
    rewrite_undo(rewrite, mark);
    return rewrite_addresses(rewrite, map, unit_bytes);
}

/* A layout that counts elements keeps vectors whole only while the elements keep their size. */
static void
assert_element_size(Rewrite *rewrite)
{
    for (unsigned i = 0; !rewrite->size.needs_alignment && i < rewrite->uses->roots->len; i++) {
        if (((const ArrayUse *) rewrite->uses->roots->pdata[i])->width_bytes > rewrite->element_bytes)
            assert_size(rewrite, rewrite->change->before->rank, "==", rewrite->element_bytes);
    }
}

static bool
rewrite_array(Rewrite *rewrite, BufferChange *buffer)
{
    const SyntaxNode *declaration = rewrite->declaration;
    g_autoptr(GPtrArray) externs = find_extern_arrays(rewrite->syntax);
    g_autoptr(GPtrArray) pieces = find_other_pieces(rewrite), edited = g_ptr_array_new();
    UseQuery query = { rewrite->name,
                       declaration->is_extern ? externs : rewrite->twins,
                       pieces,
                       rewrite->element_bytes,
                       rewrite->change->vector_bytes,
                       rewrite->change->fix->code.cute };

    g_autoptr(ArrayUses) uses = follow_array(rewrite, query);

    rewrite->uses = uses;
    rewrite->edited = edited;

    bool done =
        uses != NULL && (declaration->kind != CXCursor_FieldDecl || check_struct(rewrite)) &&
        (rewrite->change->before->storage != STORAGE_POINTER || check_piece_is_apart(rewrite, query)) &&
        write_layout(rewrite) && rewrite_check_macros(rewrite) &&
        (!rewrite->is_dynamic || make_room_in_buffer(rewrite, buffer));

    if (done)
        assert_element_size(rewrite);
    rewrite->uses = NULL;
    rewrite->edited = NULL;
    return done;
}

/* The search may see rows in an array that is declared flat. Longer rows are then a gap after each. */
static bool
rewrite_as_declared(Rewrite *rewrite, BufferChange *buffer)
{
    const ArrayChange *change = rewrite->change;
    Array before = *change->before, after = *change->fix->array;

    if (rewrite->row_bytes != 0 || before.rank == 1)
        return rewrite_array(rewrite, buffer);

    int added = (int) after.shape[1] - (int) before.shape[1];
    g_autofree char *gaps = g_strdup_printf("skew(%u, %d)", before.shape[1], added);
    Fix fix = *change->fix;
    ArrayChange flat = { change->launch, change->regions, &before, &fix, change->vector_bytes };

    if (before.rank != 2 || added < 0 || (added > 0 && after.mapping != NULL))
        return refuse_at(
            rewrite->error, rewrite->declaration->token,
            "%s is declared flat, so its pitch can only grow, and not together with another layout",
            before.name);
    after.mapping = added > 0 ? gaps : after.mapping;
    after.shape[0] = before.shape[0] *= before.shape[1];
    after.rank = before.rank = 1;
    fix.array = &after;
    rewrite->change = &flat;

    bool done = rewrite_array(rewrite, buffer);

    rewrite->change = change;
    return done;
}

static bool
same_layout(const Array *a, const Array *b)
{
    return g_strcmp0(a->mapping, b->mapping) == 0 && a->rank == b->rank &&
           (a->rank == 1 || a->shape[a->rank - 1] == b->shape[b->rank - 1]);
}

/* Instances of a template, and the structs of an array, have one declaration. Each kernel has its own dynamic
 * memory. */
static SourceToken *
key_of(const SyntaxNode *declaration)
{
    return (SourceToken *) (declaration->is_extern ? declaration->syntax->kernel : declaration)->token;
}

/* Writes those of the changes that are of the first one's kernel. `done` holds the changes so far, by
 * key_of(). */
static bool
rewrite_kernel(Rewrite common, const ArrayChange *changes, unsigned n_changes, GHashTable *done, Patch *patch)
{
    g_autoptr(GHashTable) moves = g_hash_table_new(NULL, NULL);
    BufferChange buffer = { same_size, 0, moves };
    int32_t struct_bytes_added = 0;

    for (const ArrayChange *change = changes; change < changes + n_changes; change++) {
        g_autoptr(GPtrArray) twins = g_ptr_array_new();
        Rewrite rewrite = common;

        rewrite.change = change;
        rewrite.twins = twins;
        rewrite.name = change->before->name;
        rewrite.element_bytes = change->before->element_bytes;
        if (!g_str_equal(change->launch->name, changes->launch->name))
            continue;
        if (!find_array_declaration(&rewrite))
            return false;

        const ArrayChange *earlier = g_hash_table_lookup(done, key_of(rewrite.declaration));

        if (earlier == NULL && !rewrite_as_declared(&rewrite, &buffer))
            return false;
        for (unsigned i = 0; i < twins->len; i++) {
            const SyntaxNode *twin = twins->pdata[i];

            earlier = g_hash_table_lookup(done, key_of(twin));
            if (earlier != NULL && earlier != change &&
                (twin->token != rewrite.declaration->token ||
                 !same_layout(earlier->fix->array, change->fix->array)))
                return refuse_at(common.error, twin->token, "%s would need two layouts", twin->name);
            g_hash_table_insert(done, key_of(twin), (ArrayChange *) change);
        }
        buffer.added_elsewhere_bytes += rewrite.is_dynamic ? 0 : change->fix->bytes_added;
        struct_bytes_added += rewrite.in_dynamic_struct ? shift_above_bytes(change->fix->bytes_added) : 0;
    }
    patch->dynamic_bytes_added = MAX(patch->dynamic_bytes_added, struct_bytes_added);
    common.change = changes;
    return rewrite_buffer(&common, &buffer, &patch->dynamic_bytes_added);
}

static void
edited_file_free(EditedFile *file)
{
    g_free(file->path);
    g_bytes_unref(file->before);
    g_bytes_unref(file->after);
    g_free(file);
}

static Patch *
patch_new(void)
{
    return g_memdup2(&(Patch){ g_ptr_array_new_with_free_func((GDestroyNotify) edited_file_free),
                               .notes = g_ptr_array_new_with_free_func(g_free) },
                     sizeof(Patch));
}

Patch *
editor_patch(Editor *editor, const ArrayChange *changes, unsigned n_changes, GError **error)
{
    g_autoptr(Patch) patch = patch_new();
    g_autoptr(TextEdits) edits = text_edits_new(editor->source);
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL),
                          kernels = g_hash_table_new(g_str_hash, g_str_equal);

    for (unsigned i = 0; i < n_changes; i++) {
        if (!g_hash_table_add(kernels, (char *) changes[i].launch->name))
            continue;

        Rewrite common = { .syntax = syntax_of(editor, changes[i].launch, error),
                           .size = same_size,
                           .edits = edits,
                           .notes = patch->notes,
                           .error = error };

        if (common.syntax == NULL || !rewrite_kernel(common, changes + i, n_changes - i, done, patch))
            return NULL;
    }
    return text_edits_apply(edits, patch, error) ? g_steal_pointer(&patch) : NULL;
}

Patch *
editor_patch_thread_order(Editor *editor, const Launch *launch, unsigned columns, GError **error)
{
    g_autoptr(Patch) patch = patch_new();
    g_autoptr(TextEdits) edits = text_edits_new(editor->source);
    const KernelSyntax *syntax = syntax_of(editor, launch, error);

    return syntax != NULL && rewrite_thread_order(syntax, launch->block, columns, edits, error) &&
                   text_edits_apply(edits, patch, error)
               ? g_steal_pointer(&patch)
               : NULL;
}

void
patch_free(Patch *patch)
{
    g_ptr_array_unref(patch->files);
    g_ptr_array_unref(patch->notes);
    g_free(patch);
}
