/* One entry of --args, and the parameter or field that it fills. */
#pragma once

#include "sass/arguments/arguments.h"
#include "trace/records.h"

typedef struct {
    const ArgumentOptions *options;
    LaunchSetup *setup;
    GArray *notes;
    unsigned parameter;
    const char *label; /* "argument 2", "argument 1's shape.m" */
    const char *type;  /* NULL when it is not known */
    uint32_t offset_bytes, size_bytes;
} Target;

/* Splits at the commas outside {...} and NAME(...), and strips the parts. */
char **entries_split(const char *text);

gboolean entry_apply(const Target *target, const char *entry, GError **error);
/* An entry in braces. */
gboolean entry_apply_struct(const Target *target, const char *entry, GError **error);
/* The contents of a buffer for the text between the parentheses of random(...). */
GBytes *entry_random_bytes(const Target *target, const char *text, GError **error);

bool entry_is_tensor_map(const char *text);
/* The 128 bytes for tensormap(...), whose tensor becomes a buffer. */
GBytes *entry_tensor_map_bytes(const Target *target, const char *text, GError **error);

/* Whether the entry stands for a buffer's address. */
bool entry_is_buffer(const char *entry);
/* Whether the entry gives raw bytes, which may cover several fields. */
bool entry_is_raw(const char *entry);
GBytes *entry_raw_bytes(const Target *target, const char *entry, GError **error);
/* The buffer of that name in memory, else the file. */
GBytes *entry_read_file(const ArgumentOptions *options, const char *path, GError **error);

void target_add_note(const Target *target, NoteKind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
