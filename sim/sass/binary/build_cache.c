#include "sass/binary/build_cache.h"

#include <sys/stat.h>

struct BuildCache {
    GMutex lock;
    GHashTable *builds; /* a key -> GPtrArray of KeptFile; never changed once it is there */
    gint generation;    /* a part of each key */
};

typedef struct {
    char *name, *bytes;
    size_t size;
} KeptFile;

static void
kept_file_free(void *data)
{
    KeptFile *file = data;

    g_free(file->name);
    g_free(file->bytes);
    g_free(file);
}

BuildCache *
build_cache_new(void)
{
    BuildCache *cache = g_new0(BuildCache, 1);

    g_mutex_init(&cache->lock);
    cache->builds =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_ptr_array_unref);
    return cache;
}

void
build_cache_free(BuildCache *cache)
{
    g_hash_table_unref(cache->builds);
    g_mutex_clear(&cache->lock);
    g_free(cache);
}

void
build_cache_forget(BuildCache *cache)
{
    if (cache)
        g_atomic_int_inc(&cache->generation);
}

static char *
key_of(const CompiledOptions *options, const char *variant)
{
    char **lists[] = { options->defines, options->include_dirs, options->compiler_flags };
    g_autofree char *folder = g_get_current_dir();
    GString *key = g_string_new(NULL);
    struct stat file = { 0 };

    stat(options->path, &file);
    g_string_printf(key, "%s\n%s\n%ju %jd %jd.%ld\n%s %d %s", folder, options->path, (uintmax_t) file.st_ino,
                    (intmax_t) file.st_size, (intmax_t) file.st_mtim.tv_sec, file.st_mtim.tv_nsec,
                    options->arch ? options->arch->name : "", options->with_debug_info, variant);
    g_string_append_printf(key, "\n%d", g_atomic_int_get(&options->cache->generation));
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (char **word = lists[i]; word && *word; word++)
            g_string_append_printf(key, "\n%zu %zu %s", i, strlen(*word), *word);
    return g_string_free(key, FALSE);
}

/* NULL if one of them lies outside `scratch`, as a cubin does that is itself the source. */
static GPtrArray *
read_files(const GPtrArray *paths, const Scratch *scratch)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(kept_file_free);

    for (guint i = 0; i < paths->len; i++) {
        KeptFile *file = g_new0(KeptFile, 1);

        g_ptr_array_add(files, file);
        file->name = g_path_get_basename(paths->pdata[i]);
        if (!g_str_has_prefix(paths->pdata[i], scratch->path) ||
            !g_file_get_contents(paths->pdata[i], &file->bytes, &file->size, NULL))
            return NULL;
    }
    return g_steal_pointer(&files);
}

static GPtrArray *
write_files(const GPtrArray *files, const Scratch *scratch, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < files->len; i++) {
        const KeptFile *file = files->pdata[i];

        g_ptr_array_add(paths, g_build_filename(scratch->path, file->name, NULL));
        if (!g_file_set_contents_full(paths->pdata[i], file->bytes, (gssize) file->size,
                                      G_FILE_SET_CONTENTS_NONE, 0600, error))
            return NULL;
    }
    return g_steal_pointer(&paths);
}

GPtrArray *
build_cached(CubinBuilder build, const char *variant, const CompiledOptions *options, const Scratch *scratch,
             GError **error)
{
    BuildCache *cache = options->cache;

    if (!cache)
        return build(options, scratch, error);

    g_autofree char *key = key_of(options, variant);

    g_mutex_lock(&cache->lock);
    const GPtrArray *kept = g_hash_table_lookup(cache->builds, key);
    g_mutex_unlock(&cache->lock);
    if (kept)
        return write_files(kept, scratch, error);

    GPtrArray *paths = build(options, scratch, error);
    g_autoptr(GPtrArray) files = paths ? read_files(paths, scratch) : NULL;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);

    if (files && !g_hash_table_contains(cache->builds, key))
        g_hash_table_insert(cache->builds, g_steal_pointer(&key), g_steal_pointer(&files));
    return paths;
}
