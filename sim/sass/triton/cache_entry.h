/* A folder of Triton's cache: NAME.cubin, and NAME.json and NAME.ttgir, which tell how it is launched. */
#pragma once

#include "sass/compiled.h"
#include "sass/triton/metadata.h"
#include "sass/triton/signature.h"

struct TritonEntry {
    char *cubin_path, *metadata_path;
    TritonMetadata *metadata;
    TritonSignature *signature;
    char *ttgir;   /* NULL if Triton kept only the machine code */
    bool is_gluon; /* then the source chooses the layouts, and not the compiler */
    /* The user gave every parameter, and --smem or --cluster. The launch is then taken as it stands. */
    bool is_typed_in_full;
};

/* Opens the entry that `launch->path` is the folder or the cubin of. `entry` is set to NULL for any other
 * file, and for a cubin whose launch is typed in full. */
gboolean triton_entry_open(const CompiledOptions *launch, TritonEntry **entry, GError **error);
void triton_entry_free(TritonEntry *entry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TritonEntry, triton_entry_free)

/* Whether the file is a cubin with its TTGIR beside it. */
bool is_cubin_of_triton(const char *path);

/* Fills in what the user left out of the launch, and turns Triton's grid of programs into one of blocks. */
gboolean triton_entry_complete_launch(const TritonEntry *entry, CompiledOptions *launch, GError **error);
