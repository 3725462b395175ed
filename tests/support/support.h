/* What the tests share. They run with the repository root as their working directory. */
#pragma once

#include <json-glib/json-glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/profile.h"

typedef struct {
    int status; /* the exit status, or 128 + the signal */
    char *out;
    char *err;
} Run;

/* Runs a program, with `input` (or nothing) on its standard input. `environment` holds "NAME=VALUE" settings
 * and may be NULL. */
Run *run_program(const char *const *argv, const char *input, const char *const *environment);
void run_free(Run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

const char *banksim_path(void);

#define STRINGS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define banksim(...) run_program(STRINGS(banksim_path(), __VA_ARGS__), NULL, NULL)
#define banksim_piped(input, ...) run_program(STRINGS(banksim_path(), __VA_ARGS__), input, NULL)

/* Fails, showing what was printed, unless the run ended with this status. */
void assert_status(const Run *run, int status);
void assert_contains(const char *text, const char *part);

JsonNode *parse_json(const char *text);
/* Follows a path such as "kernels.0.sites.1.wavefronts", failing if it leads nowhere. */
JsonNode *json_at(JsonNode *root, const char *path);
int64_t json_int_at(JsonNode *root, const char *path);
const char *json_text_at(JsonNode *root, const char *path);

/* A path in a folder that is removed when the test program ends. The string lives as long. */
const char *scratch_path(const char *name);
/* Writes such a file and returns its path. */
const char *scratch_file(const char *name, const char *text);
const char *scratch_bytes(const char *name, const void *bytes, size_t size);
char *read_file(const char *path, size_t *size);
