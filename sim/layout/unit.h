/* One layout being read: its text, the memory of everything made from it, and its first error.
 *
 * Only the first error is kept. After it, functions return harmless dummy values and every loop ends, so the
 * parser and the interpreter need not check each call. */
#pragma once

#include "layout/layout.h"

/* docs/reference/layouts.md states these. */
enum {
    MAX_TOKENS = 1 << 20, /* in the text, and again in all that its macros expand to */
    MAX_NESTING = 200,    /* of brackets, statements, macro arguments and calls */
    MAX_TREE_HEIGHT = 1000,
    MAX_NODES = 1 << 20,
};

enum {
    MAX_SUGGESTED_NAMES = 4096,
};

typedef enum {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_NUMBER,
    TOKEN_CHARACTER,
    TOKEN_STRING,
    TOKEN_PUNCTUATOR,
    TOKEN_INVALID,
    TOKEN_MACRO_END, /* inside the preprocessor: the expansion of the macro in `text` ends here */
} TokenKind;

typedef struct {
    const char *text;            /* interned, so equal texts are equal pointers */
    const char *overridden_name; /* when a -D value starts here, the name that it replaces */
    /* Where it stands; for a token of a macro's body, where the macro is used. */
    uint32_t offset, line, column;
    uint32_t overridden_tokens; /* the length of that value */
    TokenKind kind : 8;
    bool starts_line : 1;
    bool follows_space : 1;
    bool from_macro : 1;
    bool never_expands : 1;
} Token;

typedef struct {
    const char *text;
    const LayoutOptions *options;
    const Arch *arch; /* set by the preprocessor */
    GStringChunk *strings;
    GPtrArray *blocks;
    GPtrArray *remarks;     /* text, for the report */
    uint64_t constant_work; /* spent on constant expressions */
    GError *error;
    bool error_blames_header; /* on a function or a name that an included file may define */
    bool error_is_final;      /* see unit_fail_finally() */
} Unit;

Unit *unit_new(const char *text, const LayoutOptions *options);
void unit_free(Unit *unit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unit, unit_free)

/* Zeroed memory, and strings, that live as long as the unit. */
void *unit_allocate(Unit *unit, size_t size);
void *unit_adopt(Unit *unit, void *block);
const char *unit_printf(Unit *unit, const char *format, ...) G_GNUC_PRINTF(2, 3);
const char *unit_intern(Unit *unit, const char *text, size_t length);

#define unit_make(unit, Struct) ((Struct *) unit_allocate(unit, sizeof(Struct)))

/* Keeps the first error, with the token's place, its line and a caret. `at` may be NULL. */
void unit_fail(Unit *unit, const Token *at, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The same for an error that neither skipping a declaration nor nvcc can get around, such as a limit. */
void unit_fail_finally(Unit *unit, const Token *at, const char *format, ...) G_GNUC_PRINTF(3, 4);
void unit_fail_with_list(Unit *unit, const Token *at, const char *format, va_list arguments)
    G_GNUC_PRINTF(3, 0);
/* Takes the whole message of an earlier error. */
void unit_fail_again(Unit *unit, const char *message);
/* Adds a remark to the report. */
void unit_remark(Unit *unit, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Hands the error over, and is true if there is none. */
gboolean unit_check(Unit *unit, GError **error);

/* "; did you mean 'x'?", or "". `known` is NULL-ended. */
const char *unit_suggest(Unit *unit, const char *typed, const char *const *known);

static inline bool
unit_failed(const Unit *unit)
{
    return unit->error != NULL;
}
