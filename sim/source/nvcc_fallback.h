/* A layout whose kernel the language cannot read is compiled with nvcc. */
#pragma once

#include "base/scratch.h"
#include "source/source.h"

typedef struct {
    SourceOptions options; /* for the compiled kernel */
    char *failure;         /* why nvcc was of no help, or NULL */
    LayoutAsCuda *cuda;
    Scratch *scratch;
    GStrv include_dirs;
    char *path; /* of the temporary .cu file */
} NvccFallback;

/* NULL if the layout can be read, has no kernel, or has an error that nvcc cannot get around. */
NvccFallback *nvcc_fallback_new(const Source *layout);
void nvcc_fallback_free(NvccFallback *fallback);
void nvcc_fallback_give_up(NvccFallback *fallback, const GError *error);

/* Call it after reading the source, with the result. It tells of the fallback in a remark or in the error. */
gboolean nvcc_fallback_report(const NvccFallback *fallback, gboolean was_read, Stream *stream,
                              GError **error);
