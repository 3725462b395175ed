/* libclang, loaded when it is needed: it is optional, and linking it would slow every command's start. */
#pragma once

#include "fix/edit/clang_abi.h"
#include "sass/compiled.h"

/* What __shared__ stands for in the parse. */
#define SHARED_ANNOTATION "shared"

/* libclang's functions, without their prefix, and the file that it has parsed. */
typedef struct {
#define DECLARE(result, name, ...) result (*(name))(__VA_ARGS__);
    CLANG_CALLS(DECLARE)
#undef DECLARE
    CXIndex index;
    CXTranslationUnit unit;
} Clang;

/* The flags that give clang the macros and headers that nvcc has for the device code. */
char **clang_flags_like_nvcc(const CompiledOptions *options, GError **error);

/* The path of the library. The error is SIM_ERROR_MISSING. */
char *clang_find(GError **error);

/* Parses `text` as the contents of `path`. Errors in the text do not make it fail. */
Clang *clang_open(const char *path, const GString *text, const char *const *flags, GError **error);
void clang_close(Clang *clang);

/* Disposes of the string, and returns a copy that `strings` owns. */
const char *clang_keep_string(const Clang *clang, CXString string, GStringChunk *strings);
