/* The tokens of the user's own files, as they are written: before macros expand, and in every branch of #if.
 */
#pragma once

#include "fix/edit/libclang.h"

/* Operators that bind less tightly than + does, and than * does. */
#define BELOW_SUM "<< >> & | ^ ? && || == !="
#define BELOW_PRODUCT "+ - " BELOW_SUM

typedef struct UserFile UserFile;

/* Comments are left out. A file's tokens lie between two whose text is empty. */
typedef struct SourceToken SourceToken;
struct SourceToken {
    const char *text;
    const UserFile *file;
    uint32_t start, end; /* byte offsets */
    uint32_t comments_start,
        comments_end; /* with the comments right above it, and those after it on its line */
    uint32_t line;
    bool is_name, starts_line;
    const SourceToken *directive; /* the # of the directive that it is in, or NULL */
    const SourceToken *macro;     /* the name of the macro whose body it is in, or NULL */
};

struct UserFile {
    const char *path;
    CXFile handle;
    GBytes *text;
    SourceToken *tokens;
    unsigned n_tokens; /* with the empty ones */
};

/* Both ends are included. They are NULL where there is no such text. */
typedef struct {
    const SourceToken *first, *last;
} SourceSpan;

/* The parsed file, and those of its headers that belong to no library. */
typedef struct {
    Clang *clang;
    GPtrArray *files;     /* UserFile, the parsed one first */
    GHashTable *mentions; /* a name's tokens, in a GPtrArray */
    GHashTable *macros;   /* likewise, the first token of each body of a macro */
    GStringChunk *strings;
} UserSource;

/* Takes over `clang`. The parsed file counts only up to `size_bytes`. */
UserSource *user_source_new(Clang *clang, size_t size_bytes);
void user_source_free(UserSource *source);

/* The token of a place. Within a macro's body, that is the macro's name where it is used. NULL in a library.
 */
const SourceToken *token_at(const UserSource *source, CXSourceLocation location);
/* The same, but within a macro's body it is the token of that body. */
const SourceToken *token_spelled_at(const UserSource *source, CXSourceLocation location);
/* The last token of an extent. */
const SourceToken *token_before(const UserSource *source, CXSourceLocation end);

/* What clang has at a token, also in code that no kernel reaches. */
CXCursor cursor_at(const UserSource *source, const SourceToken *token);

/* Where a name stands in code or in the body of a macro. */
const GPtrArray *mentions_of(const UserSource *source, const char *name);

static inline bool
token_is(const SourceToken *token, const char *text)
{
    return token != NULL && g_str_equal(token->text, text);
}

static inline bool
span_holds(SourceSpan span, const SourceToken *token)
{
    return span.first != NULL && token->file == span.first->file && token >= span.first && token <= span.last;
}

/* clang reads CUDA's <<< and >>> as two tokens. */
static inline bool
token_is_chevron(const SourceToken *token, const char *two, const char *one)
{
    return token_is(token, two) && token_is(token + 1, one) && token[1].start == token->end;
}

/* `choices` are separated by blanks. */
bool token_is_among(const SourceToken *token, const char *choices);
/* The other bracket of a pair; any other token itself. NULL if the bracket has no partner. */
const SourceToken *token_partner(const SourceToken *token);
/* The bracket that opens the group around a token, or NULL. */
const SourceToken *token_group(const SourceToken *token);
/* The first and last tokens of the statement or declaration around a token. */
SourceSpan token_statement(const SourceToken *token);
/* What stands between a bracket and its partner. */
SourceSpan span_inside(const SourceToken *bracket);
/* One of the parts between a span's commas. */
SourceSpan span_argument(SourceSpan list, unsigned index);

bool span_is_number(SourceSpan span, int64_t *number);
/* Whether one of the operators stands in it outside all brackets, also once its macros are expanded. */
bool span_has_operator(const UserSource *source, SourceSpan span, const char *operators);
SourceSpan span_without_parentheses(SourceSpan span);
/* On one line, without comments. */
char *span_text(SourceSpan span);

/* For messages. */
const char *file_name_of(const SourceToken *token);
/* Sets an input error, "FILE:LINE: ...", and is false. */
bool refuse_at(GError **error, const SourceToken *token, const char *format, ...) G_GNUC_PRINTF(3, 4);
