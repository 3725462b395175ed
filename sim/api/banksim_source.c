/* banksim.h: describing a source. */
#include "api/banksim_private.h"

#include "base/error.h"
#include "sass/binary/build_cache.h"
#include "source/options.h"

#include <string.h>

G_STATIC_ASSERT(sizeof(Cancel) == sizeof(sig_atomic_t));

static const char *const list_names[N_LISTS] = {
    [LIST_DEFINES] = "define",           [LIST_ARRAYS] = "array", [LIST_INCLUDE_DIRS] = "include",
    [LIST_COMPILER_FLAGS] = "nvcc-flag", [LIST_SITES] = "at",
};

static BanksimSource *
source_new(const char *path, const char *text)
{
    BanksimSource *source = g_new0(BanksimSource, 1);

    source->strings = g_string_chunk_new(256);
    source->values = g_hash_table_new(g_str_hash, g_str_equal);
    source->options.buffers =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_bytes_unref);
    source->options.path = path != NULL ? g_string_chunk_insert(source->strings, path) : NULL;
    source->options.text = text != NULL ? g_string_chunk_insert(source->strings, text) : NULL;
    for (OptionList list = 0; list < N_LISTS; list++) {
        source->lists[list] = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(source->lists[list], NULL);
    }
    return source;
}

BanksimSource *
banksim_source_file(const char *path)
{
    return source_new(path, NULL);
}

BanksimSource *
banksim_source_layout(const char *text)
{
    return source_new(NULL, text);
}

BanksimSource *
banksim_source_list(const BanksimSource *const *sources, size_t n_sources)
{
    BanksimSource *list = source_new(NULL, NULL);

    list->options.parts = g_ptr_array_new();
    for (size_t i = 0; i < n_sources; i++)
        g_ptr_array_add(list->options.parts, (void *) &sources[i]->options);
    return list;
}

void
banksim_source_free(BanksimSource *source)
{
    if (source == NULL)
        return;
    for (OptionList list = 0; list < N_LISTS; list++)
        g_ptr_array_unref(source->lists[list]);
    g_clear_pointer(&source->options.parts, g_ptr_array_unref);
    g_hash_table_unref(source->options.buffers);
    g_hash_table_unref(source->values);
    g_string_chunk_free(source->strings);
    g_free(source);
}

/* A tuner defines the same macros again and again, so the list must not grow with each. */
static void
drop_definition(GPtrArray *defines, const char *definition)
{
    size_t length = strcspn(definition, "=");

    for (unsigned i = 0; defines->pdata[i] != NULL; i++) {
        if (strcspn(defines->pdata[i], "=") == length &&
            strncmp(defines->pdata[i], definition, length) == 0) {
            g_ptr_array_remove_index(defines, i);
            return;
        }
    }
}

static gboolean
set_option(BanksimSource *source, const char *name, const char *value, GError **error)
{
    for (OptionList list = 0; list < N_LISTS; list++) {
        if (!g_str_equal(name, list_names[list]))
            continue;
        if (list == LIST_DEFINES)
            drop_definition(source->lists[list], value);
        g_ptr_array_insert(source->lists[list], (int) source->lists[list]->len - 1, g_strdup(value));
        source->options.defines = public_source_list(source, LIST_DEFINES);
        source->options.arrays = public_source_list(source, LIST_ARRAYS);
        source->options.include_dirs = public_source_list(source, LIST_INCLUDE_DIRS);
        source->options.compiler_flags = public_source_list(source, LIST_COMPILER_FLAGS);
        return TRUE;
    }
    if (g_str_equal(name, "top"))
        return flag_count("--top", value, 1, G_MAXINT, &source->max_fixes, error);
    if (g_str_equal(name, "no-descriptor"))
        return flag_count("--no-descriptor", value, 0, 1, &source->no_descriptor, error);
    if (g_str_equal(name, "by")) {
        source->by_pc = g_str_equal(value, "pc");
        return source->by_pc || g_str_equal(value, "line") || fail_input(error, "it must be 'line' or 'pc'");
    }

    char *kept = g_string_chunk_insert_const(source->strings, value);

    if (!source_option_set(&source->options, name, kept, error))
        return FALSE;
    g_hash_table_insert(source->values, g_string_chunk_insert_const(source->strings, name), kept);
    return TRUE;
}

bool
banksim_source_set(BanksimSource *source, const char *name, const char *value, BanksimError **error)
{
    g_autoptr(GError) cause = NULL;
    BanksimSource changed = *source;

    if (name == NULL || value == NULL) {
        g_set_error(&cause, SIM_ERROR, SIM_ERROR_INPUT, "an option needs a name and a value");
    } else if (set_option(&changed, name, value, &cause)) {
        *source = changed;
        return true;
    } else {
        g_prefix_error(&cause, "option '%s': ", name);
    }
    return public_fail(cause, error);
}

char **
public_source_list(const BanksimSource *source, OptionList list)
{
    return source->lists[list]->len > 1 ? (char **) source->lists[list]->pdata : NULL;
}

void
public_source_add_flags(const BanksimSource *source, GPtrArray *words)
{
    GHashTableIter values;
    void *name, *value;

    for (g_hash_table_iter_init(&values, source->values); g_hash_table_iter_next(&values, &name, &value);)
        g_ptr_array_add(words, g_strconcat("--", name, "=", value, NULL));
    for (OptionList list = 0; list < LIST_SITES; list++) {
        for (void **item = source->lists[list]->pdata; *item != NULL; item++)
            g_ptr_array_add(words, g_strconcat("--", list_names[list], "=", *item, NULL));
    }
}

void
banksim_source_set_buffer(BanksimSource *source, const char *name, const void *bytes, size_t size)
{
    g_hash_table_insert(source->options.buffers, g_strdup(name), g_bytes_new_static(bytes, size));
}

void
banksim_source_set_cancel(BanksimSource *source, const volatile sig_atomic_t *flag)
{
    source->cancel = (const Cancel *) flag;
}

BanksimCache *
banksim_cache_new(void)
{
    return (BanksimCache *) build_cache_new();
}

void
banksim_cache_free(BanksimCache *cache)
{
    if (cache != NULL)
        build_cache_free((BuildCache *) cache);
}

void
banksim_source_set_cache(BanksimSource *source, BanksimCache *cache)
{
    source->options.cache = (BuildCache *) cache;
}
