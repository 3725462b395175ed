/* Follows an array's address through a kernel, from its declaration to every access. */
#pragma once

#include "fix/edit/syntax.h"

typedef enum {
    USE_VALUE,  /* the same place: in a variable, or cast, or with & or * applied */
    USE_OFFSET, /* another place */
    /* The address goes no further than these: */
    USE_ACCESS,
    USE_WMMA,
    USE_COMPARISON, /* or the difference of two addresses */
    USE_SIZEOF,
    USE_UNSEEN, /* see unseen_mentions() */
    USE_PIECE,  /* another piece of the dynamic buffer starts here */
} UseKind;

typedef struct {
    UseKind kind;
    const SyntaxNode *node;
    const SourceToken *token;
    bool is_object; /* the node is what lies at the address; else it is a pointer or an integer */
    bool is_update; /* it writes a variable, as `p += n` does */
    bool is_root;
    GPtrArray *next; /* ArrayUse */
    /* An offset is `operand` times `step`, in the direction `sign`, which is 0 if it is not known. Without an
     * operand it is one step. wmma has its pitch as the operand. */
    const SyntaxNode *operand;
    SyntaxType step;
    int sign;
    /* Of all that follows it: */
    uint32_t width_bytes; /* the widest access; 0 if there is none */
    bool may_straddle;    /* an access is wider than its alignment */
    bool moves_on;        /* the address is changed, or is needed for more than single accesses */
} ArrayUse;

typedef struct {
    GPtrArray *roots, *all; /* ArrayUse */
    /* For each function that other memory flows through as well, the token that shows it. */
    GHashTable *shared_code;
} ArrayUses;

typedef struct {
    const char *name;
    const GPtrArray *declarations; /* the array, or every extern array */
    const GPtrArray *pieces;       /* the pointers to other pieces of its buffer */
    uint32_t element_bytes, vector_bytes;
    const char *cute; /* the fix in CuTe's terms, or NULL */
    unsigned nesting; /* above 0, the declaration is a parameter, which is followed only up to its function's
                         result */
} UseQuery;

/* Refuses an array whose address goes where it cannot be followed. */
ArrayUses *array_uses_new(const UseQuery *query, GError **error);
void array_uses_free(ArrayUses *uses);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ArrayUses, array_uses_free)

/* `layout` is the fix in CuTe's terms, or NULL. */
bool refuse_cute(GError **error, const SourceToken *token, const char *name, const char *layout);

/* Whether it is an offset by the literal 0. */
bool use_adds_nothing(const ArrayUse *use);

static inline bool
use_is_subscript(const ArrayUse *use)
{
    return use->kind == USE_OFFSET && use->node->kind == CXCursor_ArraySubscriptExpr;
}
