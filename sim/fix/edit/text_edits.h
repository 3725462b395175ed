/* Changes to the text around tokens. Everything else in a file stays byte for byte. */
#pragma once

#include "fix/edit/edit.h"
#include "fix/edit/tokens.h"

/* An edit that is made twice, as in two instances of a template, counts once. */
typedef struct {
    const UserSource *source;
    GArray *list; /* to take edits back, shorten it */
} TextEdits;

typedef struct {
    uint32_t numerator, denominator;
} Ratio;

/* In its lowest terms. */
Ratio ratio_of(uint64_t numerator, uint64_t denominator);

TextEdits *text_edits_new(const UserSource *source);
void text_edits_free(TextEdits *edits);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TextEdits, text_edits_free)

/* Of two around the same span, the later one goes outside. */
void edit_wrap(TextEdits *edits, SourceSpan span, const char *before, const char *after);
void edit_replace(TextEdits *edits, SourceSpan span, const char *text);
/* Puts a function above a declaration and its comments. Its tabs become `indent`. */
void edit_add_function(TextEdits *edits, const SourceToken *declaration, const char *text,
                       const char *indent);
/* Puts a statement after the one that `token` is in. */
void edit_add_statement(TextEdits *edits, const SourceToken *token, const char *text);

/* Removes the last term of a sum, with its sign. */
void edit_drop_term(TextEdits *edits, SourceSpan term);
/* Whether an edit calls a function of this name. */
bool edits_mention(const TextEdits *edits, const char *name);

/* These change the value of an expression in the plainest way: 32 becomes 33, and N + 4 becomes N + 5. */
void edit_add(TextEdits *edits, SourceSpan span, int64_t amount, bool is_factor);
/* Then adds `amount`, and rounds up to a multiple. */
void edit_scale(TextEdits *edits, SourceSpan span, Ratio ratio, uint32_t amount, uint32_t multiple);
uint64_t scaled_size(uint64_t size, Ratio ratio, uint32_t amount, uint32_t multiple);

/* The blanks that start a token's line. */
char *indentation_of(const SourceToken *token);

/* Fills in the patch's files. Refuses edits that overlap. */
bool text_edits_apply(TextEdits *edits, Patch *patch, GError **error);
