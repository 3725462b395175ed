#include "fix/proof/overlay.h"

#include "base/error.h"
#include "base/scratch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct Overlay {
    Scratch *scratch;
    GHashTable *copied; /* the real paths of the folders that it repeats, and of the edited files */
};

static char *
inside(const Overlay *overlay, const char *real_path)
{
    return g_build_filename(overlay->scratch->path, real_path, NULL);
}

/* The compiler looks for headers beside a link to a source, and not beside its target. */
static char *
real_folder_of(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);

    return realpath(folder, NULL);
}

static void
add_folders_above(GHashTable *folders, const char *path)
{
    for (char *folder = real_folder_of(path); folder != NULL && g_hash_table_add(folders, folder);)
        folder = real_folder_of(folder);
}

/* A folder above the sources need not be readable. */
static gboolean
link_entries(const Overlay *overlay, const char *folder, GError **error)
{
    g_autofree char *copy = inside(overlay, folder);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);

    if (g_mkdir_with_parents(copy, 0700) != 0)
        return fail_input(error, "cannot write %s: %s", copy, g_strerror(errno));
    for (const char *name; entries != NULL && (name = g_dir_read_name(entries)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL), *link = inside(overlay, path);
        g_autofree char *target = g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? realpath(path, NULL) : NULL;
        g_autofree char *copied_target =
            target != NULL && g_hash_table_contains(overlay->copied, target) ? inside(overlay, target) : NULL;

        if (!g_hash_table_contains(overlay->copied, path) &&
            symlink(copied_target != NULL ? copied_target : path, link) != 0)
            return fail_input(error, "cannot write %s: %s", link, g_strerror(errno));
    }
    return TRUE;
}

static gboolean
write_edited(const Overlay *overlay, const EditedFile *file, GError **error)
{
    g_autofree char *real_path = realpath(file->path, NULL);

    if (real_path == NULL || !g_hash_table_contains(overlay->copied, real_path))
        return fail_input(error, "%s has gone", file->path);

    g_autofree char *copy = inside(overlay, real_path);

    return g_file_set_contents_full(copy, g_bytes_get_data(file->after, NULL),
                                    (gssize) g_bytes_get_size(file->after), G_FILE_SET_CONTENTS_NONE, 0600,
                                    error);
}

Overlay *
overlay_new(const GPtrArray *sources, const Patch *patch, GError **error)
{
    g_autoptr(Overlay) overlay = g_new0(Overlay, 1);

    overlay->copied = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    overlay->scratch = scratch_new(error);
    if (overlay->scratch == NULL)
        return NULL;
    for (unsigned i = 0; i < sources->len; i++)
        add_folders_above(overlay->copied, sources->pdata[i]);
    for (unsigned i = 0; i < patch->files->len; i++) {
        char *real_path = realpath(((const EditedFile *) patch->files->pdata[i])->path, NULL);

        if (real_path != NULL && g_hash_table_add(overlay->copied, real_path))
            add_folders_above(overlay->copied, real_path);
    }

    g_autofree const char **paths = (const char **) g_hash_table_get_keys_as_array(overlay->copied, NULL);

    for (const char **path = paths; *path != NULL; path++) {
        if (g_file_test(*path, G_FILE_TEST_IS_DIR) && !link_entries(overlay, *path, error))
            return NULL;
    }
    for (unsigned i = 0; i < patch->files->len; i++) {
        if (!write_edited(overlay, patch->files->pdata[i], error))
            return NULL;
    }
    return g_steal_pointer(&overlay);
}

void
overlay_free(Overlay *overlay)
{
    g_clear_pointer(&overlay->scratch, scratch_free);
    g_hash_table_unref(overlay->copied);
    g_free(overlay);
}

char *
overlay_path(const Overlay *overlay, const char *path)
{
    bool is_file = g_file_test(path, G_FILE_TEST_IS_REGULAR);
    g_autofree char *folder = is_file ? real_folder_of(path) : realpath(path, NULL);
    g_autofree char *name = is_file ? g_path_get_basename(path) : NULL;

    if (folder == NULL || !g_hash_table_contains(overlay->copied, folder))
        return g_strdup(path);
    return g_build_filename(overlay->scratch->path, folder, name, NULL);
}

char **
overlay_words(const Overlay *overlay, char **words)
{
    char **moved = words != NULL ? g_new0(char *, g_strv_length(words) + 1) : NULL;

    for (unsigned i = 0; words != NULL && words[i] != NULL; i++) {
        const char *word = words[i], *equals = strchr(word, '=');
        const char *start = g_str_has_prefix(word, "-I")                     ? word + strlen("-I")
                            : g_str_has_prefix(word, "--") && equals != NULL ? equals + 1
                                                                             : word;
        g_autofree char *path = overlay_path(overlay, start);

        moved[i] = g_strdup_printf("%.*s%s", (int) (start - word), word, path);
    }
    return moved;
}

char *
overlay_message(const Overlay *overlay, const char *message)
{
    GString *text = g_string_new(message);

    g_string_replace(text, overlay->scratch->path, "", 0);
    return g_string_free(text, FALSE);
}
