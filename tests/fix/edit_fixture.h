/* Patches a kernel that is given as text. Its CUDA names come from tests/fix/cuda, so it needs no toolkit. */
#pragma once

#include "fix/edit/edit.h"

typedef struct {
    const char *kernel;         /* "k" by default */
    const char *before, *after; /* as --array has them */
    ArrayStorage storage;       /* static by default */
    unsigned vector_bytes;      /* an element by default */
    Dim3 block;                 /* 32 x 32 by default */
    const char *neighbour;      /* another piece of the same buffer */
    unsigned columns;           /* asks for this thread order in place of a layout */
} EditRequest;

Editor *editor_for_text(const char *path, const char *text, size_t size, const char *kernel, GError **error);
Patch *patch_for_request(Editor *editor, const EditRequest *request, GError **error);
