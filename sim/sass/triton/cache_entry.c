#include "sass/triton/cache_entry.h"

#include "base/error.h"
#include "base/wording.h"
#include "model/sm.h"
#include "sass/arguments/entry.h"
#include "sass/binary/choose.h"
#include "sass/launch_shape.h"

#include <string.h>

#define CUBIN ".cubin"

void
triton_entry_free(TritonEntry *entry)
{
    g_clear_pointer(&entry->metadata, triton_metadata_free);
    g_clear_pointer(&entry->signature, triton_signature_free);
    g_free(entry->cubin_path);
    g_free(entry->metadata_path);
    g_free(entry->ttgir);
    g_free(entry);
}

/* The file beside the cubin that has this suffix, or NULL. */
static char *
find_sibling(const char *cubin_path, const char *suffix)
{
    g_autofree char *path =
        g_strdup_printf("%.*s%s", (int) (strlen(cubin_path) - strlen(CUBIN)), cubin_path, suffix);

    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&path) : NULL;
}

bool
is_cubin_of_triton(const char *path)
{
    g_autofree char *ttgir_path = g_str_has_suffix(path, CUBIN) ? find_sibling(path, ".ttgir") : NULL;

    return ttgir_path != NULL;
}

static gboolean
find_cubin(const char *folder, char **cubin_path, GError **error)
{
    g_autoptr(GDir) files = g_dir_open(folder, 0, error);

    if (files == NULL)
        return FALSE;
    for (const char *name; (name = g_dir_read_name(files)) != NULL;) {
        if (!g_str_has_suffix(name, CUBIN))
            continue;
        if (*cubin_path != NULL)
            return fail_input(error, "%s holds several cubins; name one of them", folder);
        *cubin_path = g_build_filename(folder, name, NULL);
    }
    return *cubin_path != NULL ||
           fail_input(error,
                      "%s is a directory, but no entry of Triton's cache, which holds NAME.cubin and "
                      "NAME.json; `ls -t ~/.triton/cache/*/*.cubin` lists those, newest first",
                      folder);
}

/* False unless the file is a cubin with one kernel. */
static gboolean
count_parameters(const char *cubin_path, unsigned *n_parameters, GError **error)
{
    g_autoptr(Cubin) cubin = cubin_open(cubin_path, error);
    g_autoptr(GPtrArray) cubins = g_ptr_array_new();

    g_ptr_array_add(cubins, cubin);

    const Function *kernel = cubin != NULL ? choose_kernel(cubins, NULL, MATCH_SYMBOL, NULL, error) : NULL;

    if (kernel == NULL) {
        g_prefix_error(error, "%s: ", cubin_path);
        return FALSE;
    }
    *n_parameters = kernel->parameters->len;
    return TRUE;
}

static bool
gives_every_parameter(const CompiledOptions *launch, unsigned n_parameters)
{
    g_auto(GStrv) entries = entries_split(launch->arguments != NULL ? launch->arguments : "");

    return g_strv_length(entries) >= n_parameters;
}

static gboolean
read_signature(TritonEntry *entry, unsigned n_parameters, GError **error)
{
    g_autofree char *path = find_sibling(entry->cubin_path, ".ttgir");
    g_autofree char *ttir_path = find_sibling(entry->cubin_path, ".ttir");

    if (path == NULL) {
        entry->signature =
            triton_signature_untyped(n_parameters - MIN(entry->metadata->n_scratch_pointers, n_parameters));
        return TRUE;
    }

    g_autoptr(Input) input = input_open(path, error);

    entry->ttgir = input != NULL ? input_read_text(input, error) : NULL;
    if (entry->ttgir == NULL)
        return FALSE;
    entry->is_gluon = ttir_path == NULL;
    entry->signature = triton_signature_read(entry->ttgir, error);
    if (entry->signature == NULL)
        g_prefix_error(error, "%s: ", path);
    return entry->signature != NULL;
}

static gboolean
read_files(TritonEntry *entry, unsigned n_parameters, GError **error)
{
    if (entry->metadata_path == NULL)
        return fail_input(error,
                          "%s has no .json file beside it, so its folder is no entry of Triton's cache",
                          entry->cubin_path);

    g_autoptr(Input) input = input_open(entry->metadata_path, error);

    entry->metadata = input != NULL ? triton_metadata_read(input, error) : NULL;
    if (entry->metadata == NULL || !read_signature(entry, n_parameters, error))
        return FALSE;

    const TritonMetadata *metadata = entry->metadata;

    return entry->signature->parameters->len + metadata->n_scratch_pointers == n_parameters ||
           fail_input(
               error,
               "%s has %s, but its TTGIR declares %u and its metadata adds %u for scratch memory. "
               "banksim knows how Triton 3.6 to 3.9 pass them, and this is from '%.20s'; give the cubin "
               "with --smem and every parameter instead",
               entry->cubin_path, counted(n_parameters, "parameter").text, entry->signature->parameters->len,
               metadata->n_scratch_pointers, metadata->version);
}

gboolean
triton_entry_open(const CompiledOptions *launch, TritonEntry **opened, GError **error)
{
    g_autoptr(TritonEntry) entry = g_new0(TritonEntry, 1);
    bool is_folder = g_file_test(launch->path, G_FILE_TEST_IS_DIR);
    unsigned n_parameters = 0;

    *opened = NULL;
    if (!is_folder && !g_str_has_suffix(launch->path, CUBIN))
        return TRUE;
    if (!is_folder)
        entry->cubin_path = g_strdup(launch->path);
    else if (!find_cubin(launch->path, &entry->cubin_path, error))
        return FALSE;
    entry->metadata_path = find_sibling(entry->cubin_path, ".json");
    if (!is_folder && entry->metadata_path == NULL)
        return TRUE;
    if (!count_parameters(entry->cubin_path, &n_parameters, is_folder ? error : NULL))
        return !is_folder;

    /* A cubin that is given all its parameters needs nothing of the JSON file, which may not be Triton's. */
    bool is_whole = gives_every_parameter(launch, n_parameters), stands_alone = is_whole && !is_folder;

    entry->is_typed_in_full = is_whole && (launch->dynamic_shared_bytes != 0 || launch->cluster.x != 0);
    if (stands_alone && entry->is_typed_in_full)
        return TRUE;
    if (!read_files(entry, n_parameters, stands_alone ? NULL : error))
        return stands_alone;
    *opened = g_steal_pointer(&entry);
    return TRUE;
}

gboolean
triton_entry_complete_launch(const TritonEntry *entry, CompiledOptions *launch, GError **error)
{
    const TritonMetadata *metadata = entry->metadata;
    unsigned limit_bytes =
        launch->gpu != NULL ? block_shared_limit_bytes(sm_of(launch->arch)) : SHARED_LIMIT_BYTES;

    if (metadata->shared_bytes > limit_bytes)
        return fail_input(error, "%s needs %s B of shared memory, which is more than %s%s has for a block",
                          launch->name, grouped(metadata->shared_bytes).text,
                          launch->gpu != NULL ? "the " : "any GPU",
                          launch->gpu != NULL ? launch->gpu->name : "");
    if (launch->dynamic_shared_bytes == 0)
        launch->dynamic_shared_bytes = metadata->shared_bytes;
    if (dim3_volume(metadata->cluster) == 1)
        return TRUE;
    if (launch->cluster.x == 0)
        launch->cluster = metadata->cluster;
    if (!entry->is_typed_in_full)
        launch->grid =
            grid_of_clusters(launch->grid.x != 0 ? launch->grid : (Dim3){ 1, 1, 1 }, metadata->cluster);
    return TRUE;
}
