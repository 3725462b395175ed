/* A patch as a unified diff, which `patch -p1` and `git apply` take. */
#pragma once

#include <glib.h>

/* Appends the hunks of one file, with their heading. Line ends stay as they are. */
void diff_append(GString *diff, const char *path, GBytes *before, GBytes *after);
