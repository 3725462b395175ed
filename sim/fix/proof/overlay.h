/* The user's files as a patch would leave them, for the compiler to read. A scratch folder repeats the
 * folders that hold the sources, with a link to each of their entries, and with the edited files in place of
 * theirs. So every #include finds what it found before, and the user's files are not touched. */
#pragma once

#include "fix/edit/edit.h"

typedef struct Overlay Overlay;

/* `sources` are the paths of the .cu file and of the headers that it includes. */
Overlay *overlay_new(const GPtrArray *sources, const Patch *patch, GError **error);
void overlay_free(Overlay *overlay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Overlay, overlay_free)

/* The place in the overlay of a file or folder. A path that is not there stays as it is. */
char *overlay_path(const Overlay *overlay, const char *path);
/* Likewise for each word of a list, which may also be "-IPATH" or "--FLAG=PATH". */
char **overlay_words(const Overlay *overlay, char **words);
/* A compiler's message, with the user's own paths. */
char *overlay_message(const Overlay *overlay, const char *message);
