#include "fix/edit/syntax.h"

#include "base/error.h"
#include "sass/binary/names.h"

#include <string.h>

#define INSTANCE_PREFIX "banksim_instance_"

enum {
    MAX_SYNTAX_DEPTH = 400, /* what lies deeper is left out, and so counts as unseen */
};

typedef struct {
    KernelSyntax *syntax;
    GPtrArray *unread; /* declarations whose children are still to be added */
    SyntaxNode *parent, **link;
    unsigned depth;
} TreeBuilder;

static SyntaxType
describe_type(const UserSource *source, CXType written)
{
    const Clang *clang = source->clang;
    CXType type = clang->getCanonicalType(written), element = type;
    bool is_array = type.kind == CXType_ConstantArray || type.kind == CXType_IncompleteArray;
    bool is_integer = (type.kind >= CXType_Bool && type.kind <= CXType_Int128) || type.kind == CXType_Enum;
    SyntaxType described = { is_array                      ? CATEGORY_ARRAY
                             : is_integer                  ? CATEGORY_INTEGER
                             : type.kind == CXType_Pointer ? CATEGORY_POINTER
                             : type.kind == CXType_Record  ? CATEGORY_STRUCT
                             : type.kind == CXType_LValueReference || type.kind == CXType_RValueReference
                                 ? CATEGORY_REFERENCE
                                 : CATEGORY_OTHER };

    /* clang crashes when it is asked for the size of some of its internal types. */
    if (described.category != CATEGORY_OTHER || type.kind == CXType_Float || type.kind == CXType_Double) {
        described.size_bytes = CLAMP(clang->Type_getSizeOf(type), 0, INT32_MAX);
        described.alignment_bytes = CLAMP(clang->Type_getAlignOf(type), 0, INT32_MAX);
    }
    for (; element.kind == CXType_ConstantArray || element.kind == CXType_IncompleteArray; described.rank++) {
        described.row_bytes = CLAMP(clang->Type_getSizeOf(element), 0, INT32_MAX);
        element = clang->getArrayElementType(element);
    }
    if (element.kind == CXType_Record)
        described.struct_name =
            token_at(source, clang->getCursorLocation(clang->getTypeDeclaration(element)));
    return described;
}

static bool
is_function(enum CXCursorKind kind)
{
    return kind == CXCursor_FunctionDecl || kind == CXCursor_CXXMethod ||
           kind == CXCursor_ConversionFunction || kind == CXCursor_Constructor;
}

static bool
is_variable(enum CXCursorKind kind)
{
    return kind == CXCursor_VarDecl || kind == CXCursor_ParmDecl || kind == CXCursor_FieldDecl;
}

static guint
hash_node(const void *key)
{
    const SyntaxNode *node = key;

    return node->syntax->source->clang->hashCursor(node->cursor);
}

static gboolean
nodes_equal(const void *a, const void *b)
{
    const SyntaxNode *first = a, *second = b;

    return first->syntax->source->clang->equalCursors(first->cursor, second->cursor);
}

static SyntaxNode *
node_new(KernelSyntax *syntax, CXCursor cursor)
{
    const UserSource *source = syntax->source;
    const Clang *clang = source->clang;
    SyntaxNode *node = g_new(SyntaxNode, 1);
    bool is_declaration = is_function(cursor.kind) || is_variable(cursor.kind);
    CXType type = clang->getCanonicalType(is_function(cursor.kind) ? clang->getCursorResultType(cursor)
                                                                   : clang->getCursorType(cursor));

    *node = (SyntaxNode){ syntax,
                          cursor,
                          cursor.kind,
                          "",
                          describe_type(source, type),
                          .token = token_at(source, clang->getCursorLocation(cursor)) };
    node->target = describe_type(source, node->type.rank > 0 ? clang->getArrayElementType(type)
                                                             : clang->getPointeeType(type));
    if (is_declaration || (cursor.kind >= CXCursor_DeclRefExpr && cursor.kind <= CXCursor_CallExpr))
        node->name = clang_keep_string(clang, clang->getCursorSpelling(cursor), source->strings);
    if (is_declaration) {
        node->references = g_ptr_array_new();
        node->is_extern = clang->Cursor_hasVarDeclExternalStorage(cursor) == 1;
        g_hash_table_add(syntax->declarations, node);
    }
    g_ptr_array_add(syntax->nodes, node);
    return node;
}

static SyntaxNode *
find_or_add_declaration(TreeBuilder *builder, CXCursor cursor)
{
    const UserSource *source = builder->syntax->source;
    SyntaxNode *node =
        g_hash_table_lookup(builder->syntax->declarations, &(SyntaxNode){ builder->syntax, cursor });

    if (node == NULL && token_at(source, source->clang->getCursorLocation(cursor)) != NULL) {
        node = node_new(builder->syntax, cursor);
        node->function = is_function(cursor.kind) ? node : NULL;
        g_ptr_array_add(builder->unread, node);
        if (node->function != NULL)
            g_ptr_array_add(builder->syntax->functions, node);
    }
    return node;
}

static void
link_to_declaration(TreeBuilder *builder, SyntaxNode *node)
{
    const Clang *clang = builder->syntax->source->clang;
    bool is_call = node->kind == CXCursor_CallExpr;

    if (!is_call && node->kind != CXCursor_DeclRefExpr && node->kind != CXCursor_MemberRefExpr)
        return;

    CXCursor named = clang->getCursorReferenced(node->cursor);

    if (is_call)
        named = clang->getCursorDefinition(named);
    if (is_call ? is_function(named.kind) : is_variable(named.kind))
        node->declaration = find_or_add_declaration(builder, named);
    if (node->declaration != NULL)
        g_ptr_array_add(node->declaration->references, node);
}

static void add_children(const TreeBuilder *outer, SyntaxNode *node);

static enum CXChildVisitResult
add_child(CXCursor cursor, G_GNUC_UNUSED CXCursor parent, CXClientData data)
{
    TreeBuilder *builder = data;
    const UserSource *source = builder->syntax->source;
    bool is_statement = source->clang->isStatement(cursor.kind);

    if (cursor.kind == CXCursor_AnnotateAttr)
        builder->parent->is_shared |= g_str_equal(
            clang_keep_string(source->clang, source->clang->getCursorSpelling(cursor), source->strings),
            SHARED_ANNOTATION);
    if (!is_statement && !source->clang->isExpression(cursor.kind) && !is_variable(cursor.kind))
        return CXChildVisit_Continue;

    SyntaxNode *node = *builder->link = node_new(builder->syntax, cursor);

    builder->link = &node->next;
    node->parent = builder->parent;
    node->function = builder->parent->function;
    node->token = node->token != NULL ? node->token : builder->parent->token;
    link_to_declaration(builder, node);
    /* A lambda's body is added as a function, where it is called. */
    if (cursor.kind != CXCursor_LambdaExpr && builder->depth < MAX_SYNTAX_DEPTH)
        add_children(builder, node);
    return CXChildVisit_Continue;
}

/* Two cursors of one expression differ if they were reached in different ways. Their hashes do not. */
static SyntaxNode *
child_with_cursor(const SyntaxNode *node, CXCursor cursor)
{
    const Clang *clang = node->syntax->source->clang;
    SyntaxNode *child = node->child;

    while (child != NULL && clang->hashCursor(child->cursor) != clang->hashCursor(cursor))
        child = child->next;
    return child;
}

static void
add_children(const TreeBuilder *outer, SyntaxNode *node)
{
    const Clang *clang = outer->syntax->source->clang;
    TreeBuilder builder = { outer->syntax, outer->unread, node, &node->child, outer->depth + 1 };

    clang->visitChildren(node->cursor, add_child, &builder);
    if (node->kind == CXCursor_VarDecl)
        node->initializer = child_with_cursor(node, clang->Cursor_getVarDeclInitializer(node->cursor));
}

void
append_kernel_instances(GString *text, const char *const *kernels)
{
    for (unsigned i = 0; kernels[i] != NULL; i++) {
        g_autoptr(GString) name = g_string_new(kernels[i]);

        g_string_replace(name, "(anonymous namespace)::", "", 0);
        g_string_append_printf(text, "\n\nauto " INSTANCE_PREFIX "%u = &%s;\n", i, name->str);
    }
}

typedef struct {
    const UserSource *source;
    const char *variable;
    CXCursor kernel;
} KernelSearch;

static enum CXChildVisitResult
find_kernel(CXCursor cursor, CXCursor parent, CXClientData data)
{
    KernelSearch *search = data;
    const Clang *clang = search->source->clang;

    if (clang->isTranslationUnit(parent.kind))
        return cursor.kind == CXCursor_VarDecl &&
                       g_str_equal(clang_keep_string(clang, clang->getCursorSpelling(cursor),
                                                     search->source->strings),
                                   search->variable)
                   ? CXChildVisit_Recurse
                   : CXChildVisit_Continue;
    if (cursor.kind != CXCursor_DeclRefExpr)
        return CXChildVisit_Recurse;
    search->kernel = clang->getCursorDefinition(clang->getCursorReferenced(cursor));
    return CXChildVisit_Break;
}

/* The address of a kernel is ambiguous if its host function has the same name. Then its definition tells. */
static CXCursor
only_kernel_named(const UserSource *source, const char *name)
{
    const GPtrArray *mentions = mentions_of(source, name);
    CXCursor found = { CXCursor_InvalidFile };

    for (unsigned i = 0; i < mentions->len; i++) {
        const SourceToken *token = mentions->pdata[i];
        CXCursor cursor = cursor_at(source, token);
        bool is_kernel = false;

        for (const SourceToken *before = token_statement(token).first; before < token; before++)
            is_kernel |= token_is(before, "__global__");
        if (!is_kernel || cursor.kind != CXCursor_FunctionDecl ||
            !source->clang->equalCursors(cursor, source->clang->getCursorDefinition(cursor)))
            continue;
        if (found.kind == CXCursor_FunctionDecl)
            return (CXCursor){ CXCursor_InvalidFile };
        found = cursor;
    }
    return found;
}

static void
node_free(SyntaxNode *node)
{
    g_clear_pointer(&node->references, g_ptr_array_unref);
    g_free(node);
}

KernelSyntax *
kernel_syntax_new(const UserSource *source, const char *name, unsigned index, GError **error)
{
    const Clang *clang = source->clang;
    g_autofree char *variable = g_strdup_printf(INSTANCE_PREFIX "%u", index), *plain = name_plain(name);
    KernelSearch search = { source, variable, { CXCursor_InvalidFile } };
    KernelSyntax *syntax = g_new(KernelSyntax, 1);
    g_autoptr(GPtrArray) unread = g_ptr_array_new();
    TreeBuilder builder = { syntax, unread };

    *syntax = (KernelSyntax){ source, .nodes = g_ptr_array_new_with_free_func((GDestroyNotify) node_free),
                              .functions = g_ptr_array_new(),
                              .declarations = g_hash_table_new(hash_node, nodes_equal) };
    clang->visitChildren(clang->getTranslationUnitCursor(clang->unit), find_kernel, &search);
    if (!is_function(search.kernel.kind) && !strchr(name, '<'))
        search.kernel = only_kernel_named(source, plain);
    if (is_function(search.kernel.kind))
        syntax->kernel = find_or_add_declaration(&builder, search.kernel);
    if (syntax->kernel == NULL) {

        const GPtrArray *mentions = mentions_of(source, plain);

        refuse_at(error, mentions->len > 0 ? mentions->pdata[0] : NULL,
                  "the kernel %s is overloaded, is part of a library, or is beyond what clang parses", plain);
        kernel_syntax_free(syntax);
        return NULL;
    }
    for (unsigned i = 0; i < unread->len; i++)
        add_children(&builder, unread->pdata[i]);
    for (int i = 0; i < clang->Cursor_getNumTemplateArguments(search.kernel); i++)
        syntax->has_type_parameters |=
            clang->Cursor_getTemplateArgumentKind(search.kernel, i) == CXTemplateArgumentKind_Type;
    return syntax;
}

void
kernel_syntax_free(KernelSyntax *syntax)
{
    g_hash_table_unref(syntax->declarations);
    g_ptr_array_unref(syntax->nodes);
    g_ptr_array_unref(syntax->functions);
    g_free(syntax);
}

SyntaxNode *
node_child(const SyntaxNode *node, unsigned index)
{
    SyntaxNode *child = node->child;

    for (; child != NULL && index > 0; index--)
        child = child->next;
    return child;
}

SyntaxNode *
node_last_child(const SyntaxNode *node)
{
    SyntaxNode *child = node->child;

    while (child != NULL && child->next != NULL)
        child = child->next;
    return child;
}

bool
node_is_wrapper(const SyntaxNode *node)
{
    return (node->kind == CXCursor_ParenExpr || node->kind == CXCursor_UnexposedExpr) &&
           node->child != NULL && node->child->next == NULL;
}

bool
node_is_cast(const SyntaxNode *node)
{
    return node->child != NULL &&
           (node->kind == CXCursor_CStyleCastExpr ||
            (node->kind >= CXCursor_CXXStaticCastExpr && node->kind <= CXCursor_CXXFunctionalCastExpr));
}

SyntaxNode *
node_unwrapped(const SyntaxNode *node)
{
    while (node_is_wrapper(node) || (node_is_cast(node) && node->type.category == CATEGORY_INTEGER &&
                                     node->type.size_bytes >= sizeof(int)))
        node = node_last_child(node);
    return (SyntaxNode *) node;
}

SyntaxNode *
node_user(const SyntaxNode *node)
{
    while (node->parent != NULL && node->parent->kind == CXCursor_ParenExpr)
        node = node->parent;
    return node->parent;
}

static CXSourceLocation
start_of(const SyntaxNode *node)
{
    const Clang *clang = node->syntax->source->clang;

    return clang->getRangeStart(clang->getCursorExtent(node->cursor));
}

/* libclang tells an operator only from version 17 on, so it is read from the text before the right operand.
 */
const char *
node_operator(const SyntaxNode *node)
{
    static const char binary[] =
        "+ - * / % << >> & | ^ < <= > >= == != && || = += -= *= /= %= <<= >>= &= |= ^=";
    const UserSource *source = node->syntax->source;
    const SyntaxNode *operand = node_last_child(node);

    if (node->kind == CXCursor_UnaryOperator && operand != NULL) {
        const SourceToken *first = token_spelled_at(source, start_of(node));

        return source->clang->equalLocations(start_of(node), start_of(operand)) ? "++"
               : first                                                          ? first->text
                                                                                : "";
    }
    if ((node->kind != CXCursor_BinaryOperator && node->kind != CXCursor_CompoundAssignOperator) ||
        operand == node->child)
        return "";

    const SourceToken *spelled = token_spelled_at(source, start_of(operand)),
                      *written = node_extent(operand).first;

    if (spelled != NULL && token_is_among(spelled - 1, binary) && spelled[-1].directive == spelled->directive)
        return spelled[-1].text;
    return written && node_extent(node->child).last == written - 2 && token_is_among(written - 1, binary)
               ? written[-1].text
               : "";
}

bool
node_has_operator(const SyntaxNode *node, const char *symbol)
{
    return g_str_equal(node_operator(node), symbol);
}

bool
node_constant(const SyntaxNode *node, int64_t *value)
{
    const Clang *clang = node->syntax->source->clang;
    CXEvalResult result = node->type.category == CATEGORY_INTEGER && clang->isExpression(node->kind)
                              ? clang->Cursor_Evaluate(node->cursor)
                              : NULL;
    bool is_known = result != NULL && clang->EvalResult_getKind(result) == CXEval_Int;

    *value = is_known ? clang->EvalResult_getAsLongLong(result) : 0;
    if (result != NULL)
        clang->EvalResult_dispose(result);
    return is_known && *value >= INT32_MIN && *value <= INT32_MAX;
}

SyntaxNode *
call_argument(const SyntaxNode *call, unsigned index)
{
    const Clang *clang = call->syntax->source->clang;
    CXCursor callee = clang->getCursorReferenced(call->cursor);
    int n_arguments = clang->Cursor_getNumArguments(call->cursor);

    index += callee.kind == CXCursor_CXXMethod && n_arguments > clang->Cursor_getNumArguments(callee);
    return (int) index < n_arguments ? child_with_cursor(call, clang->Cursor_getArgument(call->cursor, index))
                                     : NULL;
}

const char *
call_namespace(const SyntaxNode *call)
{
    const UserSource *source = call->syntax->source;
    const Clang *clang = source->clang;
    const char *name = "";

    for (CXCursor scope = clang->getCursorReferenced(call->cursor); clang->isDeclaration(scope.kind);
         scope = clang->getCursorSemanticParent(scope)) {
        if (scope.kind == CXCursor_Namespace)
            name = clang_keep_string(clang, clang->getCursorSpelling(scope), source->strings);
    }
    return name;
}

SyntaxNode *
function_parameter(const SyntaxNode *function, unsigned index)
{
    for (SyntaxNode *child = function->child; child != NULL; child = child->next) {
        if (child->kind == CXCursor_ParmDecl && index-- == 0)
            return child;
    }
    return NULL;
}

unsigned
parameter_index(const SyntaxNode *parameter)
{
    unsigned index = 0;

    for (const SyntaxNode *child = parameter->parent->child; child != parameter; child = child->next)
        index += child->kind == CXCursor_ParmDecl;
    return index;
}

/* A value is read through an implicit conversion. That of `c ? a : b` is around the whole expression. */
bool
reference_reads(const SyntaxNode *reference)
{
    const SyntaxNode *user = node_user(reference);

    while (user != NULL && user->kind == CXCursor_ConditionalOperator)
        user = node_user(user);
    return user != NULL && (user->kind == CXCursor_UnexposedExpr || user->kind == CXCursor_UnaryExpr);
}

SyntaxNode *
node_definition(const SyntaxNode *node)
{
    const SyntaxNode *variable = node->kind == CXCursor_DeclRefExpr ? node->declaration : NULL;
    int64_t value;

    if (variable == NULL || variable->type.category != CATEGORY_INTEGER)
        return NULL;
    for (unsigned i = 0; i < variable->references->len; i++) {
        if (!reference_reads(variable->references->pdata[i]) && !node_constant(node, &value))
            return NULL;
    }
    return variable->initializer;
}

SourceSpan
node_extent(const SyntaxNode *node)
{
    const UserSource *source = node->syntax->source;
    CXSourceRange extent = source->clang->getCursorExtent(node->cursor);
    SourceSpan span = { token_at(source, source->clang->getRangeStart(extent)),
                        token_before(source, source->clang->getRangeEnd(extent)) };
    const SyntaxNode *inner = node_is_wrapper(node) ? node->child : node;

    /* In `a=b`, an overloaded operator ends where a name starts, which token_before() takes for a macro. */
    if (inner->kind == CXCursor_DeclRefExpr && g_str_has_prefix(inner->name, "operator") && span.first &&
        !span.first->is_name && span.last == span.first + 1 && span.last->is_name)
        span.last = span.first;
    return span.first && span.last && span.first->file == span.last->file && span.first <= span.last
               ? span
               : (SourceSpan){ NULL };
}

static bool
spans_equal(SourceSpan a, SourceSpan b)
{
    return a.first == b.first && a.last == b.last;
}

/* A span that runs from one argument of a macro to the next has a comma, and one that runs out of the
 * arguments has a bracket too many. */
static bool
is_one_expression(SourceSpan span)
{
    int angle_brackets = 0;

    for (const SourceToken *token = span.first; token <= span.last; token++) {
        const SourceToken *partner = token_partner(token);

        angle_brackets += token_is(token, "<") - token_is(token, ">");
        if (partner == NULL || partner < token || partner > span.last || token->directive != NULL ||
            (token_is(token, ",") && angle_brackets <= 0))
            return false;
        token = partner;
    }
    return true;
}

/* A struct such as half is copied by a constructor, and converted by an operator. */
static bool
is_implicit_call(const SyntaxNode *node)
{
    return node->child->next == NULL &&
           (g_str_has_prefix(node->name, "operator ") ||
            (node->kind == CXCursor_CallExpr && node->type.category == CATEGORY_STRUCT));
}

SourceSpan
node_span(const SyntaxNode *node)
{
    SourceSpan span = node_extent(node), none = { NULL };

    if (span.first == NULL || !is_one_expression(span))
        return none;
    for (; node->parent != NULL && spans_equal(node_extent(node->parent), span); node = node->parent) {
        if (!node_is_wrapper(node->parent) && !is_implicit_call(node->parent))
            return none;
    }
    for (const SyntaxNode *other = node->parent ? node->parent->child : NULL; other; other = other->next) {
        SourceSpan near = other != node ? node_extent(other) : none;
        bool is_argument = near.first < span.first && near.last > span.last;

        if (near.first && near.first->file == span.first->file && near.first <= span.last &&
            near.last >= span.first && !is_argument)
            return none;
    }
    return span;
}

const SourceToken *
node_spelled_token(const SyntaxNode *node)
{
    return token_spelled_at(node->syntax->source,
                            node->syntax->source->clang->getCursorLocation(node->cursor));
}
