/* The Compute Sanitizer library, loaded at run time from wherever banksim found it. */
#pragma once

#include <sanitizer.h>
#include <stdbool.h>

#define SANITIZER_FUNCTIONS(X)                                                                               \
    X(AddPatchesFromFile)                                                                                    \
    X(Alloc)                                                                                                 \
    X(AllocHost)                                                                                             \
    X(EnableCallback)                                                                                        \
    X(EnableDomain)                                                                                          \
    X(GetFunctionPcAndSize)                                                                                  \
    X(GetResultString)                                                                                       \
    X(MemcpyDeviceToHost)                                                                                    \
    X(MemcpyHostToDeviceAsync)                                                                               \
    X(Memset)                                                                                                \
    X(PatchInstructions)                                                                                     \
    X(PatchModule)                                                                                           \
    X(SetCallbackData)                                                                                       \
    X(StreamSynchronize)                                                                                     \
    X(Subscribe)

typedef struct {
#define DECLARE(name) __typeof__(sanitizer##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    SANITIZER_FUNCTIONS(DECLARE)
#undef DECLARE
} SanitizerApi;

extern SanitizerApi sanitizer;

/* Logs a failure if the library or one of its functions is missing. */
bool sanitizer_load(const char *path);

/* Logs a failure unless the call succeeded. `doing` completes "Compute Sanitizer could not". */
bool sanitizer_did(const char *doing, SanitizerResult result);
