#pragma once

#include <glib.h>

/* A private temporary folder, removed with all it holds when freed. */
typedef struct {
    char *path;
} Scratch;

Scratch *scratch_new(GError **error);
void scratch_free(Scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)

/* Told of each temporary file or folder that is created or removed; the other argument is NULL. The library
 * keeps no global state, so its definition does nothing. The program links its own, to remove the folders
 * when a signal ends it. */
void scratch_announce(const char *removed, const char *created);
/* Safe in a signal handler. */
void scratch_remove_folder(const char *path);
