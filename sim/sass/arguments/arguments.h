/* The text of --args, as docs/reference/kernels.md describes it. */
#pragma once

#include "sass/run/setup.h"

typedef struct {
    const char *text;                 /* NULL for a kernel without parameters */
    const struct TritonEntry *triton; /* then the text has the arguments of a launch in Python */
    GHashTable *buffers;              /* name -> GBytes: found before a file of that name; may be NULL */
    uint64_t seed;
    bool source_is_current; /* it was compiled just now, so its declarations can be trusted */
    /* Asked only when a struct is typed. Returns the kernel as built with -G and sets its cubin, or returns
     * NULL. */
    const Function *(*find_debug_build)(void *data, const Cubin **cubin);
    void *data;
} ArgumentOptions;

/* Adds to `notes` a Note for each thing that the report should say about the arguments. */
gboolean arguments_apply(const ArgumentOptions *options, LaunchSetup *setup, GArray *notes, GError **error);

/* An empty array of Note that frees their texts. */
GArray *argument_notes_new(void);

/* A numbered line for each of the kernel's parameters, with a line break before it. */
char *parameter_lines(const Listing *listing);
