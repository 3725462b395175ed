#include "sass/binary/kept_cubin.h"

#include "base/error.h"

#include <string.h>
#include <zstd.h>

enum {
    COMPRESSION_LEVEL = 3,
    MAX_RESTORED_BYTES = 128 << 20,
};

static void
mark_needed(const Function *function, bool *is_needed)
{
    if (is_needed[function->section_index])
        return;
    is_needed[function->section_index] = true;
    for (guint i = 0; function->callees != NULL && i < function->callees->len; i++)
        mark_needed(function->callees->pdata[i], is_needed);
}

/* A library's cubin may hold hundreds of kernels. Those that are not needed become zeros, which take no room.
 */
GBytes *
cubin_keep(const Cubin *cubin, const GPtrArray *functions)
{
    const ElfImage *image = cubin_image(cubin);

    if (image->size_bytes > MAX_RESTORED_BYTES)
        return NULL;

    g_autofree char *bytes = g_memdup2(image->bytes, image->size_bytes);
    g_autofree bool *is_needed = g_new0(bool, image->n_sections);
    size_t room = MIN(ZSTD_compressBound(image->size_bytes), MAX_KEPT_CUBIN_BYTES);
    g_autofree void *packed = g_malloc(room);

    for (guint i = 0; i < functions->len; i++)
        mark_needed(functions->pdata[i], is_needed);
    for (guint i = 0; i < cubin_functions(cubin)->len; i++) {
        const Function *function = cubin_functions(cubin)->pdata[i];
        const ElfSection *code = &image->sections[function->section_index];

        if (function->is_kernel && !is_needed[function->section_index] && code->bytes != NULL)
            memset(bytes + ((const char *) code->bytes - image->bytes), 0, code->size_bytes);
    }

    size_t size = ZSTD_compress(packed, room, bytes, image->size_bytes, COMPRESSION_LEVEL);

    return ZSTD_isError(size) ? NULL : g_bytes_new(packed, size);
}

char *
cubin_restore(GBytes *kept, const Scratch *scratch, GError **error)
{
    size_t packed_size;
    const void *packed = g_bytes_get_data(kept, &packed_size);
    unsigned long long size = ZSTD_getFrameContentSize(packed, packed_size);
    g_autofree char *bytes = size <= MAX_RESTORED_BYTES ? g_malloc(size) : NULL;
    g_autofree char *path = g_build_filename(scratch->path, "kept.cubin", NULL);

    if (bytes == NULL || ZSTD_decompress(bytes, size, packed, packed_size) != size ||
        !elf_is_cubin(bytes, size)) {
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "the machine code in the trace is damaged");
        return NULL;
    }
    return g_file_set_contents_full(path, bytes, (gssize) size, G_FILE_SET_CONTENTS_NONE, 0600, error)
               ? g_steal_pointer(&path)
               : NULL;
}
