/* Each parser as a function of bytes. A target returns whether the input was accepted, and aborts if the
 * parser broke a promise; the sanitizers catch the rest. */
#pragma once

#include "analysis/profile.h"
#include "base/input.h"

typedef struct {
    const char *name; /* also that of its folder under inputs/ */
    bool (*run)(const char *bytes, size_t size);
} FuzzTarget;

/* Ended by one without a name. */
extern const FuzzTarget fuzz_targets[];

typedef gboolean (*FuzzReader)(Input *input, Stream *stream, GError **error);

/* NULL when the input is refused. With `sample` requests are priced one by one, else in batches. */
Profile *fuzz_profile(FuzzReader read, const char *bytes, size_t size, bool sample);

/* The input, for parsers that take a path. */
typedef struct {
    int fd;
    char path[32];
} FuzzFile;

FuzzFile fuzz_file_new(const char *bytes, size_t size);
void fuzz_file_clear(FuzzFile *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FuzzFile, fuzz_file_clear)

bool fuzz_sass(const char *bytes, size_t size);
bool fuzz_runtime(const char *bytes, size_t size);
bool fuzz_edit(const char *bytes, size_t size);
bool fuzz_cubin(const char *bytes, size_t size);
bool fuzz_debug(const char *bytes, size_t size);
bool fuzz_arguments(const char *bytes, size_t size);
bool fuzz_tensor_map(const char *bytes, size_t size);
