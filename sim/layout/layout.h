/* The layout language: a kernel's shared-memory lines, run for every thread. */
#pragma once

#include "trace/stream.h"

typedef struct {
    const char *name;      /* for messages and sites */
    const char *directory; /* where file("...") looks */
    char **defines;        /* "NAME=VALUE"; a later one wins */
    uint64_t seed;
    uint64_t sample_blocks; /* 0 runs all */
} LayoutOptions;

gboolean layout_read(const char *text, const LayoutOptions *options, Stream *stream, GError **error);
