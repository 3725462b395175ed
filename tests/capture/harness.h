/* Runs banksim as on a GPU machine, with fake_cuda.c for the driver. */
#pragma once

#include "support/support.h"

#define RECORDED "traces/captures/"

/* Call it first, with the test's arguments: the stand-in library, fake-program and the folder of our GPU
 * parts. From then on $FAKE_PROGRAM and $FAKE_CUBIN, which are for `sh -c` too, start the fake program. */
void harness_start(char **argv);

/* Runs `banksim FLAGS -- sh -c SCRIPT`. `flags` are split at spaces. `environment` may be NULL. */
Run *banksim_on_script(const char *flags, const char *script, const char *const *environment);

/* Scripts. */
#define FAKE(steps) "exec \"$FAKE_PROGRAM\" \"$FAKE_CUBIN\" " steps
#define REPLAY(name)                                                                                         \
    "cp --no-preserve=mode " RECORDED "logs/" name "/$(basename \"$CUDA_INJECTION64_PATH\" .so)/* "          \
    "\"$BANKSIM_CAPTURE_FOLDER\""

/* `capture FLAGS` into a scratch trace, and `predict --json` on that. */
Run *capture_script(const char *flags, const char *script, const char *const *environment);
const char *captured_path(void);
JsonNode *predict_captured(void);

/* The entry of "kernels" with this name; fails if there is none. */
JsonNode *kernel_named(JsonNode *report, const char *name);
