/* A source of any supported kind, opened once and read into any number of sinks. */
#pragma once

#include "analysis/profile.h"
#include "host/host.h"
#include "layout/layout.h"
#include "model/gpu.h"
#include "sass/compiled.h"
#include "source/kind.h"

/* Zero is the default of every field. The strings must outlive the source. */
typedef struct {
    const char *path; /* "-" is standard input */
    const char *text; /* a layout, in place of a path */
    GPtrArray *parts; /* SourceOptions of sources that are read in turn, in place of a path */
    const Arch *arch; /* overrides the source's own; a `gpu` implies it */
    const Gpu *gpu;
    char **defines; /* "NAME=VALUE" */
    char **arrays;  /* "half a[128][64]@1024" */
    uint64_t seed;
    uint64_t sample_blocks; /* run only this many blocks of a grid */
    const char *kernel;     /* the one to run, or of a trace the one to keep */
    Dim3 grid, block;
    uint32_t dynamic_shared_bytes;
    /* Compiled kernels only. */
    Dim3 cluster;
    uint64_t max_steps;
    const char *arguments;
    GHashTable *buffers; /* see ArgumentOptions */
    BuildCache *cache;
    char **include_dirs;
    char **compiler_flags;
    /* Whole programs only. */
    bool run; /* the user asks for the host code to run */
    char **program_arguments;
    ComputeBudget compute;
    ProcessOptions process;
    void (*before_launch)(const LaunchSetup *setup, void *data); /* as in HostOptions */
    void *launch_data;

    bool read_once; /* the caller reads it only once, so a pipe needs no copy on disk */
    bool is_swept;  /* only source_with_defines() of it is read, so a .cu file need not compile as it is */
    ProgressFunc progress;
    void *progress_data;
} SourceOptions;

typedef struct Source Source;

Source *source_open(const SourceOptions *options, GError **error);
/* One of SourceOptions.parts, with the options that it takes from the list. */
Source *source_open_part(const Source *list, unsigned index, GError **error);
void source_free(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)

SourceKind source_kind(const Source *source);
/* What messages call it: the path, "<stdin>" or "<layout>". */
const char *source_name(const Source *source);
const SourceOptions *source_options(const Source *source);
/* The text of a layout; NULL for other kinds. */
const char *source_text(const Source *source);
LayoutOptions source_layout_options(const Source *source);
CompiledOptions source_compiled_options(const Source *source);
/* The run of a whole program; else NULL. */
HostRun *source_host_run(const Source *source);
/* The kernel of a compiled source; NULL for other kinds. */
CompiledKernel *source_compiled_kernel(const Source *source);
/* Later readings give the shared arrays of compiled code their types and shapes. That may compile it again.
 */
void source_want_array_types(const Source *source);
/* NULL unless it is an entry of Triton's cache. */
const TritonEntry *source_triton_entry(const Source *source);

/* A layout source like this one, for sweeps and fixes. A NULL `text` keeps the text; `more_defines`, which
 * may be NULL, come after the source's own. It must not outlive `source`. */
Source *source_vary_layout(const Source *source, const char *text, char **more_defines, uint64_t seed);

/* A layout or a .cu file like this one, with more macros. It must not outlive `source`. */
Source *source_with_defines(const Source *source, char **more_defines, GError **error);
/* Refuses any of these "NAME=INTEGER" that would have no effect on the source. */
gboolean source_check_macros(const Source *source, char **defines, GError **error);

/* Reads the whole source into a sink. It may be called again. */
gboolean source_read(Source *source, Sink *sink, GError **error);
/* `options` may be NULL. */
Profile *source_profile(Source *source, const ProfileOptions *options, GError **error);
/* The totals of a layout or a compiled kernel that has been read before, with its threads in the order of
 * thread_in_column_order(). */
Profile *source_profile_by_columns(Source *source, unsigned columns, const ProfileOptions *options,
                                   GError **error);
