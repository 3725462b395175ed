#include "capture/sanitizer_api.h"

#include "capture/log.h"

#include <dlfcn.h>

SanitizerApi sanitizer;

bool
sanitizer_load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    bool whole = library != NULL;

#define LOAD(name) whole = whole && (*(void **) &sanitizer.name = dlsym(library, "sanitizer" #name)) != NULL;
    SANITIZER_FUNCTIONS(LOAD)
#undef LOAD
    if (!whole)
        log_problem(CHUNK_FAILURE, "the Compute Sanitizer library cannot be loaded: %s", dlerror());
    return whole;
}

bool
sanitizer_did(const char *doing, SanitizerResult result)
{
    const char *reason = "no reason given";

    if (result == SANITIZER_SUCCESS)
        return true;
    sanitizer.GetResultString(result, &reason);
    log_problem(CHUNK_FAILURE, "Compute Sanitizer could not %s: %s", doing, reason);
    return false;
}
