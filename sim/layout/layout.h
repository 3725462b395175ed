/* The layout language: a kernel's shared-memory lines, run for every thread. */
#pragma once

#include "trace/stream.h"

enum {
    STEADY_REQUESTS = 1000, /* a mean over fewer random requests is off by 1% or more */
};

typedef struct {
    const char *name;      /* for messages and sites */
    const char *directory; /* where file("...") looks */
    char **defines;        /* "NAME=VALUE"; a later one wins */
    uint64_t seed;
    unsigned more_seeds;     /* adds the requests of up to so many further runs, as far as they are quick */
    uint64_t sample_blocks;  /* 0 runs all */
    unsigned thread_columns; /* see thread_in_column_order() */
    /* These win over the text; zero leaves it alone. */
    const char *kernel; /* which __global__ function to run */
    Dim3 grid, block;
    uint32_t dynamic_shared_bytes;
    uint64_t max_steps; /* lowers the limit on work, for fuzzers; 0 leaves it */
    bool no_shortcuts;  /* runs every block and loop step, for tests of the shortcuts */
} LayoutOptions;

gboolean layout_read(const char *text, const LayoutOptions *options, Stream *stream, GError **error);

/* A change to the declaration of one shared array. */
typedef struct {
    const char *array;    /* its name in the stream */
    const char *mapping;  /* the text for its layout("..."); NULL leaves it with none */
    int32_t pad_elements; /* added to its last extent; mind that pointers into the array do not follow */
} LayoutEdit;

/* The text with those declarations changed, each once, and everything else untouched. */
char *layout_edit(const char *text, const LayoutOptions *options, const LayoutEdit *edits, size_t n_edits,
                  GError **error);

/* Refuses a name that the layout never mentions, so that defining it would change nothing. */
gboolean layout_check_parameter(const char *text, const LayoutOptions *options, const char *name,
                                GError **error);

/* What nvcc needs to stand in for the language. */
typedef struct {
    char *problem;            /* the layout's error */
    char *text;               /* CUDA, with the layout's name and line numbers */
    char *kernel, *arguments; /* as --kernel and --args take them; or NULL */
    char **defines;
    Dim3 grid, block; /* zero when the user has to give it */
    uint32_t dynamic_shared_bytes;
} LayoutAsCuda;

/* NULL unless the text holds a kernel, and has an error that a compiler might not mind. */
LayoutAsCuda *layout_as_cuda(const char *text, const LayoutOptions *options, const Arch *arch);
void layout_as_cuda_free(LayoutAsCuda *cuda);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LayoutAsCuda, layout_as_cuda_free)
