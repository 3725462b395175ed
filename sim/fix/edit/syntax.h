/* One kernel and the user's functions that it calls, as trees. Templates are instantiated, so every type and
 * constant is known. */
#pragma once

#include "fix/edit/tokens.h"

typedef enum {
    CATEGORY_OTHER,
    CATEGORY_INTEGER,
    CATEGORY_POINTER,
    CATEGORY_REFERENCE,
    CATEGORY_ARRAY, /* also a parameter that is written as one */
    CATEGORY_STRUCT,
} TypeCategory;

/* A size is 0 where it is not known. */
typedef struct {
    TypeCategory category;
    uint32_t size_bytes, alignment_bytes;
    unsigned rank;
    uint32_t row_bytes;             /* of an array's last dimension */
    const SourceToken *struct_name; /* of its elements, where the user declares them */
} SyntaxType;

typedef struct KernelSyntax KernelSyntax;

typedef struct SyntaxNode SyntaxNode;
struct SyntaxNode {
    KernelSyntax *syntax;
    CXCursor cursor;
    enum CXCursorKind kind;
    const char *name;                  /* of what it declares, refers to or calls; else "" */
    SyntaxType type;                   /* for a function, that of its result */
    SyntaxType target;                 /* what a pointer, reference or array leads to */
    const SourceToken *token;          /* a declaration's or member's name, else its first token */
    SyntaxNode *parent, *child, *next; /* only expressions, statements and declarations */
    SyntaxNode *function;              /* the one that it is in, or NULL */
    SyntaxNode *declaration; /* the user's variable or field that it names, or function that it calls */
    SyntaxNode *initializer;
    GPtrArray *references; /* of a declaration: the nodes that name or call it */
    bool is_shared, is_extern;
};

struct KernelSyntax {
    const UserSource *source;
    SyntaxNode *kernel;
    bool has_type_parameters;
    GPtrArray *nodes, *functions;
    GHashTable *declarations; /* by cursor */
};

/* Appends to a source the code that instantiates the kernels, for kernel_syntax_new() to find. */
void append_kernel_instances(GString *text, const char *const *kernels);
/* `index` is the kernel's place in that list. */
KernelSyntax *kernel_syntax_new(const UserSource *source, const char *name, unsigned index, GError **error);
void kernel_syntax_free(KernelSyntax *syntax);

SyntaxNode *node_child(const SyntaxNode *node, unsigned index);
SyntaxNode *node_last_child(const SyntaxNode *node);
/* Whether it is a pair of parentheses or an implicit conversion. */
bool node_is_wrapper(const SyntaxNode *node);
bool node_is_cast(const SyntaxNode *node);
/* What lies within such wrappers and casts between integers. */
SyntaxNode *node_unwrapped(const SyntaxNode *node);
/* The nearest ancestor that is not a pair of parentheses. */
SyntaxNode *node_user(const SyntaxNode *node);

/* "+", "+=" and so on. "++" also stands for a postfix "--". "" for another node, or where a macro hides it.
 */
const char *node_operator(const SyntaxNode *node);
bool node_has_operator(const SyntaxNode *node, const char *symbol);
bool node_constant(const SyntaxNode *node, int64_t *value);

/* NULL past the last one. The object of a member operator is no argument. */
SyntaxNode *call_argument(const SyntaxNode *call, unsigned index);
/* The outermost namespace of the function that it calls, or "". */
const char *call_namespace(const SyntaxNode *call);
SyntaxNode *function_parameter(const SyntaxNode *function, unsigned index);
unsigned parameter_index(const SyntaxNode *parameter);
/* Whether a reference to a variable only reads it. */
bool reference_reads(const SyntaxNode *reference);
/* The value of the variable that a node names, if it never gets another; else NULL. */
SyntaxNode *node_definition(const SyntaxNode *node);

/* The text that it comes from, which may hold more where macros are used. */
SourceSpan node_extent(const SyntaxNode *node);
/* The text that is this expression and no more; none where a macro's body holds a part of it. */
SourceSpan node_span(const SyntaxNode *node);
/* See token_spelled_at(). */
const SourceToken *node_spelled_token(const SyntaxNode *node);

/* The rest is in mentions.c. */

/* The tokens that may name a declaration and are in none of `references`: in other kernels, in branches that
 * this build leaves out, or in code that clang could not parse. A macro whose body has the name counts too.
 */
GPtrArray *unseen_mentions(const SyntaxNode *declaration, const GPtrArray *references);

/* Also those of the other instances of its template. */
GPtrArray *calls_of_all_instances(const SyntaxNode *function);
/* A place outside this kernel's code that may call the function, directly or not; or NULL. */
const SourceToken *other_caller(const SyntaxNode *function);

/* The declaration at file or namespace scope, before which a function is visible to all of these tokens. */
const SourceToken *place_for_function(const UserSource *source, const GPtrArray *tokens);
