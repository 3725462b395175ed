/* For a test that compiles a kernel, among others that need no CUDA. */
#pragma once

#include "base/tools.h"
#include "support/support.h"

/* CI must have the toolkit, so there the test goes on and fails.
 * Call this before allocating: a skip jumps out of the test, past the cleanup of its variables. */
static inline void
skip_without_toolkit(void)
{
    char *nvcc = tool_find("nvcc", NULL);
    bool found = nvcc != NULL;

    g_free(nvcc);
    if (!found && g_getenv("CI") == NULL)
        skip();
}
