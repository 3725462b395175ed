#include "trace/import/compressed.h"

#include "base/error.h"
#include "base/installation.h"
#include "trace/import/archive_calls.h"

#include <dlfcn.h>
#include <string.h>

/* libarchive is loaded when a compressed file turns up, not linked: it brings libxml2, ICU and libstdc++
 * with it, which doubles the start-up time of every command. */
#define LIBARCHIVE "libarchive.so.13"

typedef struct {
#define DECLARE(name) __typeof__(archive_##name) *(name);
    ARCHIVE_CALLS(DECLARE)
#undef DECLARE
} ArchiveCalls;

typedef struct {
    ArchiveCalls call;
    struct archive *archive;
    Input *packed;
    GError *read_error;
    char buffer[1 << 16];
} Decompressor;

bool
compressed_recognise(const char *head, size_t size)
{
    static const char *const magics[] = { "\3757zXZ", "\x1f\x8b", "\x28\xb5\x2f\xfd" };

    for (size_t i = 0; i < G_N_ELEMENTS(magics); i++) {
        if (size >= strlen(magics[i]) && memcmp(head, magics[i], strlen(magics[i])) == 0)
            return true;
    }
    return false;
}

/* The library stays loaded, so that the next file does not pay again. */
static gboolean
load_libarchive(ArchiveCalls *call, GError **error)
{
    void *library = library_open(LIBARCHIVE);
    bool found = library != NULL;

#define LOAD(name) found = found && (call->name = dlsym(library, "archive_" #name)) != NULL;
    ARCHIVE_CALLS(LOAD)
#undef LOAD
    if (!found)
        return fail_missing(error, "compressed files need libarchive (apt install libarchive13): %s",
                            dlerror());
    return TRUE;
}

static la_ssize_t
feed_archive(G_GNUC_UNUSED struct archive *archive, void *data, const void **bytes)
{
    Decompressor *self = data;

    *bytes = self->buffer;
    if (self->read_error != NULL)
        return -1;
    return input_read(self->packed, self->buffer, sizeof self->buffer, &self->read_error);
}

static void
set_archive_error(Decompressor *self, GError **error)
{
    const char *cause = self->call.error_string(self->archive);

    if (self->read_error != NULL)
        g_propagate_error(error, g_error_copy(self->read_error));
    else
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "%s: cannot decompress it: %s",
                    input_name(self->packed), cause != NULL ? cause : "it is damaged or cut short");
}

static gssize
read_decompressed(void *data, void *buffer, size_t size, GError **error)
{
    Decompressor *self = data;
    la_ssize_t got = self->call.read_data(self->archive, buffer, size);

    if (got >= 0)
        return got;
    set_archive_error(self, error);
    return -1;
}

static void
decompressor_free(void *data)
{
    Decompressor *self = data;

    if (self->archive != NULL)
        self->call.read_free(self->archive);
    g_clear_error(&self->read_error);
    g_free(self);
}

static gboolean
start_archive(Decompressor *self, GError **error)
{
    struct archive_entry *entry;

    self->archive = self->call.read_new();
    self->call.read_support_filter_xz(self->archive);
    self->call.read_support_filter_gzip(self->archive);
    self->call.read_support_filter_zstd(self->archive);
    self->call.read_support_format_raw(self->archive);
    if (self->call.read_open(self->archive, self, NULL, feed_archive, NULL) == ARCHIVE_OK &&
        self->call.read_next_header(self->archive, &entry) >= ARCHIVE_WARN)
        return TRUE;
    set_archive_error(self, error);
    return FALSE;
}

Input *
compressed_open(Input *packed, GError **error)
{
    Decompressor *self = g_new0(Decompressor, 1);

    self->packed = packed;
    if (!load_libarchive(&self->call, error) || !start_archive(self, error)) {
        decompressor_free(self);
        return NULL;
    }
    return input_new(input_name(packed), read_decompressed, self, decompressor_free);
}
