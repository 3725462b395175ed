/* Writes fixes into the user's own CUDA source. Nothing here compiles it or writes a file. */
#pragma once

#include "fix/fix.h"
#include "sass/compiled.h"

/* A .cu file and its headers, parsed once. */
typedef struct Editor Editor;

/* Uses the options' path, architecture and flags. `kernels` are the names, as Launches have them, of those
 * that may be changed. Without libclang the error is SIM_ERROR_MISSING. */
Editor *editor_new(const CompiledOptions *options, const char *const *kernels, GError **error);
/* The same for text in memory, which is parsed with clang's own flags in place of nvcc's. */
Editor *editor_new_for_text(const char *path, const char *text, size_t size, const char *const *clang_flags,
                            const char *const *kernels, GError **error);
void editor_free(Editor *editor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Editor, editor_free)

/* The paths of the file and of the headers that may be edited. */
const GPtrArray *editor_sources(const Editor *editor);

typedef struct {
    const Launch *launch;
    const GPtrArray *regions; /* as in KernelFixes */
    const Array *before;      /* Region.array */
    const Fix *fix;
    unsigned vector_bytes; /* as in RegionFixes */
} ArrayChange;

typedef struct {
    char *path;             /* as the compiler opens it */
    GBytes *before, *after; /* the whole file */
} EditedFile;

typedef struct {
    GPtrArray *files; /* EditedFile: only those that change */
    unsigned n_edits; /* lines changed or added; fewer is simpler */
    /* What a launch must add to its dynamic shared memory. The launches in the source have been edited. */
    int32_t dynamic_bytes_added;
    GPtrArray *notes; /* sentences that the user must read, such as that a launch in another file must grow */
} Patch;

/* All the changes in one patch. A refusal is an input error, "FILE:LINE: why". Takes a few milliseconds. */
Patch *editor_patch(Editor *editor, const ArrayChange *changes, unsigned n_changes, GError **error);
/* Gives the kernel's threads the order of thread_in_column_order(), in blocks of the launch's shape. */
Patch *editor_patch_thread_order(Editor *editor, const Launch *launch, unsigned columns, GError **error);
void patch_free(Patch *patch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Patch, patch_free)
