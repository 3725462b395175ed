/* Sets the tokens of the source beside the tree of a kernel, to find what the tree does not show. */
#include "fix/edit/syntax.h"

/* Whether clang takes the token for a declaration, or for the name of something else. */
static bool
names_something_else(const SyntaxNode *declaration, const SourceToken *token)
{
    const UserSource *source = declaration->syntax->source;
    const Clang *clang = source->clang;
    CXCursor cursor = cursor_at(source, token);
    CXCursor named = clang->getCursorReferenced(cursor), defined = clang->getCursorDefinition(named);

    if (token_at(source, clang->getCursorLocation(cursor)) != token || !clang->isDeclaration(named.kind))
        return false;
    return clang->isDeclaration(cursor.kind) ||
           token_at(source, clang->getCursorLocation(clang->isDeclaration(defined.kind) ? defined : named)) !=
               declaration->token;
}

static bool
is_macro_parameter(const SourceToken *token)
{
    for (const SourceToken *before = token->macro ? token->macro + 1 : token;
         before->macro == NULL && before < token; before++) {
        if (before->text == token->text)
            return true;
    }
    return false;
}

/* As in `[&tile, n]`. The lambda's own uses of the name count. */
static bool
is_capture(const SourceToken *token)
{
    const SourceToken *group = token_is_among(token + 1, ", ]") ? token_group(token) : NULL;

    return token_is(group, "[") && token_is_among(group - 1, "= ( ,") && token_is_among(token - 1, "[ & ,");
}

/* clang cannot parse a launch. Its configuration and arguments are host code, which names no shared memory.
 */
static bool
is_in_launch(const SourceToken *token)
{
    SourceSpan statement = token_statement(token);

    for (const SourceToken *before = statement.first; before < token; before++) {
        if (token_is_chevron(before, "<<", "<"))
            return true;
    }
    return false;
}

static void
add_unseen(const SyntaxNode *declaration, const char *name, GHashTable *seen, GPtrArray *unseen)
{
    const GPtrArray *mentions = mentions_of(declaration->syntax->source, name);
    bool is_local = declaration->function != NULL && declaration->function != declaration;
    const SyntaxNode *block = declaration->parent && declaration->parent->parent ? declaration->parent->parent
                                                                                 : declaration->function;
    SourceSpan scope = is_local ? node_extent(block) : (SourceSpan){ NULL };

    for (unsigned i = 0; i < mentions->len; i++) {
        const SourceToken *token = mentions->pdata[i];
        bool is_member = token_is_among(token - 1, ". ->");
        bool is_in_scope = scope.first == NULL || span_holds(scope, token);

        if (is_macro_parameter(token) || is_capture(token) ||
            (is_member && declaration->kind != CXCursor_FieldDecl && declaration->kind != CXCursor_CXXMethod))
            continue;
        if (token->macro != NULL && g_hash_table_add(seen, (char *) token->macro->text))
            add_unseen(declaration, token->macro->text, seen, unseen);
        if (token->macro == NULL && is_in_scope && !g_hash_table_contains(seen, token) &&
            !names_something_else(declaration, token) &&
            (declaration->function != NULL || !is_in_launch(token)))
            g_ptr_array_add(unseen, (SourceToken *) token);
    }
}

/* The node that has the name of the function that is called. */
static const SyntaxNode *
callee_of(const SyntaxNode *call)
{
    return call->kind == CXCursor_CallExpr && call->child != NULL ? node_unwrapped(call->child) : call;
}

GPtrArray *
unseen_mentions(const SyntaxNode *declaration, const GPtrArray *references)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *unseen = g_ptr_array_new();

    g_hash_table_add(seen, (SourceToken *) declaration->token);
    for (unsigned i = 0; i < references->len; i++)
        g_hash_table_add(seen, (SourceToken *) callee_of(references->pdata[i])->token);
    add_unseen(declaration, declaration->name, seen, unseen);
    return unseen;
}

GPtrArray *
calls_of_all_instances(const SyntaxNode *function)
{
    GPtrArray *calls = g_ptr_array_new();

    for (unsigned i = 0; i < function->syntax->functions->len; i++) {
        const SyntaxNode *instance = function->syntax->functions->pdata[i];

        if (instance->token == function->token)
            g_ptr_array_extend(calls, instance->references, NULL, NULL);
    }
    return calls;
}

const SourceToken *
other_caller(const SyntaxNode *function)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_autoptr(GHashTable) met = g_hash_table_new(NULL, NULL);

    g_ptr_array_add(waiting, (SyntaxNode *) function);
    for (unsigned i = 0; i < waiting->len; i++) {
        SyntaxNode *callee = waiting->pdata[i];

        if (callee == NULL || callee == function->syntax->kernel || !g_hash_table_add(met, callee))
            continue;

        g_autoptr(GPtrArray) calls = calls_of_all_instances(callee), unseen = unseen_mentions(callee, calls);

        if (unseen->len > 0)
            return unseen->pdata[0];
        for (unsigned j = 0; j < calls->len; j++)
            g_ptr_array_add(waiting, ((SyntaxNode *) calls->pdata[j])->function);
    }
    return NULL;
}

typedef struct {
    const UserSource *source;
    const GPtrArray *tokens;
    const SourceToken *place;
} PlaceSearch;

static enum CXChildVisitResult
find_place(CXCursor cursor, G_GNUC_UNUSED CXCursor parent, CXClientData data)
{
    PlaceSearch *search = data;
    SourceSpan extent = node_extent(&(SyntaxNode){ &(KernelSyntax){ search->source }, cursor });
    unsigned n_inside = 0;

    for (unsigned i = 0; i < search->tokens->len; i++)
        n_inside += span_holds(extent, search->tokens->pdata[i]);
    if (n_inside == 0)
        return CXChildVisit_Continue;
    search->place = token_statement(extent.first).first;
    return cursor.kind == CXCursor_Namespace && n_inside == search->tokens->len ? CXChildVisit_Recurse
                                                                                : CXChildVisit_Break;
}

const SourceToken *
place_for_function(const UserSource *source, const GPtrArray *tokens)
{
    PlaceSearch search = { source, tokens };

    source->clang->visitChildren(source->clang->getTranslationUnitCursor(source->clang->unit), find_place,
                                 &search);
    return search.place;
}
