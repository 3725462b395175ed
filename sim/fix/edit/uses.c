#include "fix/edit/uses.h"

#include <string.h>

enum {
    MAX_WRAPPERS = 16,
    MAX_CONVERTER_NESTING = 3,
};

typedef struct {
    const UseQuery *query;
    ArrayUses *uses;
    GHashTable *by_node; /* the uses that carry the address on */
    GHashTable *sources; /* the expressions that give the address to a variable, a parameter or a `?:` */
    GError **error;
} Follower;

static ArrayUse *
add_use(Follower *follower, ArrayUse *from, ArrayUse use)
{
    bool carries_on = use.kind <= USE_OFFSET && !use.is_update;
    ArrayUse *added = carries_on ? g_hash_table_lookup(follower->by_node, use.node) : NULL;

    if (added == NULL) {
        use.token = use.token != NULL ? use.token : use.node->token;
        use.next = g_ptr_array_new();
        g_ptr_array_add(follower->uses->all, added = g_memdup2(&use, sizeof use));
        if (carries_on)
            g_hash_table_insert(follower->by_node, (SyntaxNode *) use.node, added);
    }
    g_ptr_array_add(from != NULL ? from->next : follower->uses->roots, added);
    return added;
}

static bool
add_value(Follower *follower, ArrayUse *from, const SyntaxNode *node, bool is_object)
{
    return add_use(follower, from, (ArrayUse){ USE_VALUE, node, .is_object = is_object });
}

static bool
add_end(Follower *follower, ArrayUse *from, UseKind kind, const SyntaxNode *node)
{
    return add_use(follower, from, (ArrayUse){ kind, node, .width_bytes = 1, .moves_on = true });
}

static bool
add_access(Follower *follower, ArrayUse *from, SyntaxType type)
{
    bool may_straddle =
        type.size_bytes > type.alignment_bytes && type.size_bytes != follower->query->element_bytes;

    if (type.size_bytes == 0)
        return refuse_at(follower->error, from->token, "%s is accessed here with a width that is not known",
                         follower->query->name);
    return add_use(
        follower, from,
        (ArrayUse){ USE_ACCESS, from->node, .width_bytes = type.size_bytes, .may_straddle = may_straddle });
}

/* For hardware instructions, which fault unless they are aligned. */
static bool
add_aligned_access(Follower *follower, ArrayUse *from, uint32_t width_bytes)
{
    return add_access(follower, from,
                      (SyntaxType){ .size_bytes = width_bytes, .alignment_bytes = width_bytes });
}

static bool
escapes(const Follower *follower, const ArrayUse *use, const char *how)
{
    return refuse_at(follower->error, use->token, "the address of %s %s, where its uses cannot be followed",
                     follower->query->name, how);
}

/* Gives the address to a variable or parameter. An object that is not bound to a reference is only read. */
static bool
give_to(Follower *follower, ArrayUse *use, const SyntaxNode *variable)
{
    bool is_reference = variable->type.category == CATEGORY_REFERENCE;

    if (use->is_object && !is_reference)
        return add_access(follower, use, use->node->type);
    if (variable->kind == CXCursor_FieldDecl || variable->function == NULL || variable->is_shared)
        return escapes(follower, use, "is stored in memory");
    if (g_ptr_array_find((GPtrArray *) follower->query->pieces, variable, NULL))
        return add_use(follower, use, (ArrayUse){ USE_PIECE, variable });
    g_hash_table_add(follower->sources, (SyntaxNode *) use->node);
    return add_value(follower, use, variable, use->is_object);
}

bool
refuse_cute(GError **error, const SourceToken *token, const char *name, const char *layout)
{
    return refuse_at(error, token, "%s goes to CuTe, whose types decide its addresses; %s%s", name,
                     layout != NULL ? "give its tensor " : "this fix has no CuTe form",
                     layout != NULL ? layout : "");
}

/* The 16 of `cuda::aligned_size_t<4>(16)`, which may be in a constant. */
static bool
wrapped_constant(const SyntaxNode *node, int64_t *value)
{
    for (unsigned depth = 0; node != NULL && node->type.category != CATEGORY_INTEGER && depth < MAX_WRAPPERS;
         depth++)
        node = node->kind == CXCursor_DeclRefExpr && node->declaration ? node->declaration->initializer
                                                                       : node_last_child(node);
    return node != NULL && node_constant(node, value) && *value > 0;
}

static bool
follow_into_library(Follower *follower, ArrayUse *use, const SyntaxNode *call, unsigned index)
{
    const char *name = call->name;
    const SyntaxNode *third = call_argument(call, 2);
    int64_t size_bytes;

    if (use->is_object && use->node->type.rank == 0)
        return add_access(follower, use, use->node->type);
    if (g_str_equal(name, "__cvta_generic_to_shared") || g_str_equal(name, "__cvta_shared_to_generic") ||
        g_str_equal(name, "__builtin_assume_aligned") || g_str_equal(name, "cast_smem_ptr_to_uint"))
        return add_value(follower, use, call, false);
    if (g_str_has_prefix(name, "atomic") && index == 0)
        return add_access(follower, use, use->node->target);
    if (g_str_has_suffix(name, "_matrix_sync") && third != NULL)
        return add_use(follower, use,
                       (ArrayUse){ USE_WMMA, call, .operand = third, .step = use->node->target,
                                   .width_bytes = MATRIX_ROW_BYTES, .moves_on = true });
    if (g_str_equal(name, "__pipeline_memcpy_async") && third != NULL && node_constant(third, &size_bytes))
        return add_aligned_access(follower, use, size_bytes);
    if (strstr(name, "memcpy") != NULL) {
        const SyntaxNode *size = third && third->type.category == CATEGORY_POINTER ? third->next : third;

        if (size != NULL && size->type.category == CATEGORY_STRUCT && wrapped_constant(size, &size_bytes) &&
            size_bytes <= MATRIX_ROW_BYTES)
            return add_aligned_access(follower, use, size_bytes);

        if (size != NULL && node_constant(size, &size_bytes) && size_bytes > 0)
            return add_access(
                follower, use,
                (SyntaxType){ .size_bytes = size_bytes,
                              .alignment_bytes = node_unwrapped(use->node)->target.alignment_bytes });
    }
    if (g_str_equal(call_namespace(call), "cute"))
        return refuse_cute(follower->error, use->token, follower->query->name, follower->query->cute);
    return refuse_at(follower->error, use->token, "%s is passed to %s, which works out its own addresses",
                     follower->query->name, *name != '\0' ? name : "a function");
}

/* Whether a function only returns the address that it is given, perhaps as a shared address. Such a function
 * serves many arrays, so each call of it counts as a cast. */
static bool
only_converts(const Follower *follower, const SyntaxNode *parameter)
{
    const SyntaxNode *function = parameter->function;
    g_autoptr(GPtrArray) root = g_ptr_array_new();
    UseQuery query = *follower->query;
    bool is_returned = false;

    if (++query.nesting > MAX_CONVERTER_NESTING ||
        (function->type.category != CATEGORY_INTEGER && function->type.category != CATEGORY_POINTER))
        return false;
    g_ptr_array_add(root, (SyntaxNode *) parameter);
    query.declarations = root;

    g_autoptr(ArrayUses) uses = array_uses_new(&query, NULL);

    for (unsigned i = 0; uses != NULL && i < uses->all->len; i++) {
        const ArrayUse *use = uses->all->pdata[i];

        if (use->kind != USE_VALUE || use->node->kind == CXCursor_ConditionalOperator)
            return false;
        is_returned |= use->node->parent == node_last_child(node_last_child(function));
    }
    return is_returned;
}

static bool
follow_into_call(Follower *follower, ArrayUse *use, const SyntaxNode *call)
{
    unsigned index = 0;
    const SyntaxNode *argument;

    while ((argument = call_argument(call, index)) != NULL && argument != use->node)
        index++;

    const SyntaxNode *callee = call->declaration, *body = callee ? node_last_child(callee) : NULL;
    const SyntaxNode *parameter =
        body && body->kind == CXCursor_CompoundStmt ? function_parameter(callee, index) : NULL;

    /* The compiler writes the members that copy a struct. */
    if (use->is_object && parameter != NULL && *parameter->name == '\0')
        parameter = NULL;
    if (argument && parameter && !use->is_object && only_converts(follower, parameter))
        return add_value(follower, use, call, false);
    return argument && parameter ? give_to(follower, use, parameter)
                                 : follow_into_library(follower, use, call, index);
}

/* The text of an asm statement's instructions, or "" where a library's macro holds it. */
static char *
ptx_of(const SyntaxNode *statement)
{
    GString *ptx = g_string_new(NULL);
    const SourceToken *token = node_spelled_token(statement);

    for (; token != NULL && *token->text != '\0' && !token_is_among(token, ": :: ;"); token++)
        g_string_append(ptx, *token->text == '"' ? token->text : "");
    return g_string_free(ptx, FALSE);
}

static bool
follow_into_ptx(Follower *follower, ArrayUse *use, const SyntaxNode *statement)
{
    g_autofree char *ptx = ptx_of(statement);
    unsigned index = 0;

    for (const SyntaxNode *operand = statement->child; operand != use->node; operand = operand->next)
        index++;

    g_autofree char *any = g_strdup_printf("%%%u\\b", index),
                    *address = g_strdup_printf("\\[\\s*%%%u\\s*\\]", index);
    g_autoptr(GRegex) addresses = g_regex_new(address, G_REGEX_RAW, 0, NULL);
    g_autofree char *rest = g_regex_replace_literal(addresses, ptx, -1, 0, "", 0, NULL);
    const SyntaxNode *output = node_unwrapped(statement->child);

    if (use->is_object)
        return add_access(follower, use, use->node->type);
    if (strstr(ptx, "cvta.to.shared") && !strchr(ptx, '[') &&
        !g_regex_match_simple("\\b(add|mad|shl|shr|xor|and|or)\\.", ptx, G_REGEX_RAW, 0) &&
        output->declaration != NULL)
        return give_to(follower, use, output->declaration);
    if (*ptx == '\0' || g_regex_match_simple(any, rest, G_REGEX_RAW, 0) ||
        g_regex_match_simple("bulk|wmma\\.|tcgen05", ptx, G_REGEX_RAW, 0))
        return refuse_at(follower->error, use->token, "%s is passed to PTX that works out its own addresses",
                         follower->query->name);
    return add_aligned_access(follower, use,
                              strstr(ptx, "matrix") || strstr(ptx, ".cg") || strstr(ptx, ".v4")
                                  ? MATRIX_ROW_BYTES
                                  : follower->query->vector_bytes);
}

static bool
follow_return(Follower *follower, ArrayUse *use)
{
    const SyntaxNode *function = use->node->function;

    if (use->is_object && function->type.category != CATEGORY_REFERENCE)
        return add_access(follower, use, use->node->type);
    g_hash_table_add(follower->sources, (SyntaxNode *) use->node);
    return add_value(follower, use, function, use->is_object);
}

/* The subscript of an array that is a member stays within its struct. The address of another member may not.
 */
static bool
follow_member(Follower *follower, ArrayUse *use, const SyntaxNode *member)
{
    return member->type.size_bytes == 0 || member->type.rank > 0 || add_value(follower, use, member, true);
}

static bool
follow_object(Follower *follower, ArrayUse *use, const SyntaxNode *parent)
{
    const SyntaxNode *node = use->node;
    bool is_array = node->type.rank > 0;
    bool keeps_type =
        parent->type.category == node->type.category && parent->type.size_bytes == node->type.size_bytes;

    if (node_is_wrapper(parent) && (keeps_type || is_array))
        return add_value(follower, use, parent, keeps_type);
    if (parent->kind == CXCursor_UnaryOperator && node_has_operator(parent, "&"))
        return add_value(follower, use, parent, false);
    /* An operand with no conversion around it is cast to a reference. */
    if (node_is_cast(parent) && node->kind != CXCursor_UnexposedExpr)
        return parent->type.size_bytes == 0 && parent->type.rank == 0
                   ? true
                   : add_value(follower, use, parent, true);
    if (parent->kind == CXCursor_MemberRefExpr && node->type.category == CATEGORY_STRUCT)
        return add_access(follower, use, node->type) && follow_member(follower, use, parent);
    if (parent->kind == CXCursor_UnaryExpr)
        return !is_array || add_end(follower, use, USE_SIZEOF, node);
    return is_array ? escapes(follower, use, "is used in an expression")
                    : add_access(follower, use, node->type);
}

/* `step` is what a pointer points to; for an integer it is a byte. */
static ArrayUse
offset_of(const ArrayUse *use, const SyntaxNode *node, const SyntaxNode *operand, char symbol)
{
    bool is_integer = use->node->type.category == CATEGORY_INTEGER;

    return (ArrayUse){ USE_OFFSET, node, .operand = operand,
                       .step = is_integer ? (SyntaxType){ .size_bytes = 1 } : use->node->target,
                       .sign = (symbol == '+') - (symbol == '-') };
}

static bool
is_null(const SyntaxNode *node)
{
    enum CXCursorKind kind = node_unwrapped(node)->kind;

    return kind == CXCursor_GNUNullExpr || kind == CXCursor_CXXNullPtrLiteralExpr ||
           kind == CXCursor_IntegerLiteral;
}

static bool
follow_binary(Follower *follower, ArrayUse *use, const SyntaxNode *parent)
{
    const char *symbol = node_operator(parent);
    const SyntaxNode *left = node_unwrapped(parent->child),
                     *other = use->node->next ? use->node->next : parent->child;
    bool is_pointer = use->node->type.category != CATEGORY_INTEGER,
         other_is_integer = other->type.category == CATEGORY_INTEGER;
    bool is_assignment = g_str_equal(symbol, "=") ||
                         (*symbol == '\0' && left == parent->child && left->kind == CXCursor_DeclRefExpr);

    if (is_assignment && left->kind == CXCursor_DeclRefExpr && left->declaration &&
        left->declaration->type.category != CATEGORY_REFERENCE)
        return give_to(follower, use, left->declaration) && add_value(follower, use, parent, false);
    if (is_assignment)
        return escapes(follower, use, "is stored in memory");
    if (is_pointer && parent->type.category == CATEGORY_INTEGER)
        return is_null(other) || add_end(follower, use, USE_COMPARISON, parent);
    if (other_is_integer &&
        (is_pointer || g_str_equal(symbol, "+") || (g_str_equal(symbol, "-") && use->node->next)))
        return add_use(follower, use, offset_of(use, parent, other, *symbol));
    return escapes(follower, use, "goes into arithmetic on its bits");
}

static bool
follow_address(Follower *follower, ArrayUse *use, const SyntaxNode *parent)
{
    const SyntaxNode *node = use->node;
    bool is_statement = node->syntax->source->clang->isStatement(parent->kind);
    bool is_condition = parent->kind == CXCursor_ConditionalOperator && node == parent->child;

    if (node_is_wrapper(parent) || node_is_cast(parent))
        return parent->type.size_bytes <= 1 && parent->type.rank == 0
                   ? true
                   : add_value(follower, use, parent, false);
    if (parent->kind == CXCursor_ArraySubscriptExpr && node == parent->child && node->next &&
        node->type.category != CATEGORY_INTEGER) {
        ArrayUse subscript = offset_of(use, parent, node->next, '+');

        subscript.is_object = true;
        return add_use(follower, use, subscript);
    }
    if (parent->kind == CXCursor_UnaryOperator && node_has_operator(parent, "*"))
        return add_value(follower, use, parent, true);
    if (parent->kind == CXCursor_MemberRefExpr)
        return add_access(follower, use, node->target) && follow_member(follower, use, parent);
    if (parent->kind == CXCursor_BinaryOperator && parent->child->next != NULL)
        return follow_binary(follower, use, parent);
    return is_statement || is_condition || parent->kind == CXCursor_UnaryExpr ||
           escapes(follower, use, "is used in an expression");
}

static bool
follow_expression(Follower *follower, ArrayUse *use)
{
    const SyntaxNode *node = use->node, *parent = node->parent;
    bool is_one_of_two = parent->kind == CXCursor_ConditionalOperator && node != parent->child;

    if (parent->kind == CXCursor_VarDecl && node == parent->initializer)
        return give_to(follower, use, parent);
    if (parent->kind == CXCursor_CallExpr)
        return follow_into_call(follower, use, parent);
    if (parent->kind == CXCursor_GCCAsmStmt)
        return follow_into_ptx(follower, use, parent);
    if (parent->kind == CXCursor_ReturnStmt)
        return follow_return(follower, use);
    if (is_one_of_two && (!use->is_object || node->kind != CXCursor_UnexposedExpr)) {
        g_hash_table_add(follower->sources, (SyntaxNode *) node);
        return add_value(follower, use, parent, use->is_object);
    }
    return (use->is_object ? follow_object : follow_address)(follower, use, parent);
}

/* A reference that writes a pointer variable. An assignment is followed from its right side. */
static bool
follow_write(Follower *follower, ArrayUse *variable, const SyntaxNode *reference)
{
    const SyntaxNode *write = node_user(reference);
    const char *symbol = node_operator(write);
    bool is_step = g_str_equal(symbol, "++") || g_str_equal(symbol, "--");

    if (write->kind == CXCursor_BinaryOperator || write->kind == CXCursor_GCCAsmStmt ||
        (node_is_cast(write) && write->type.size_bytes == 0))
        return true;
    if (!is_step && !g_str_equal(symbol, "+=") && !g_str_equal(symbol, "-="))
        return escapes(follower, &(ArrayUse){ .token = reference->token },
                       "is in a variable that is changed here");

    ArrayUse update = offset_of(&(ArrayUse){ .node = reference }, write, is_step ? NULL : write->child->next,
                                is_step ? '\0' : *symbol);

    update.is_update = true;
    g_ptr_array_add(add_use(follower, variable, update)->next, variable);
    return add_value(follower, variable, write, false);
}

static void
add_unseen(Follower *follower, ArrayUse *use, const SourceToken *token)
{
    add_use(follower, use, (ArrayUse){ USE_UNSEEN, use->node, token, .width_bytes = 1, .moves_on = true });
}

static bool
is_in_kernel_code(const KernelSyntax *syntax, const SourceToken *token)
{
    for (unsigned i = 0; i < syntax->functions->len; i++) {
        if (span_holds(node_extent(syntax->functions->pdata[i]), token))
            return true;
    }
    return false;
}

static bool
follow_variable(Follower *follower, ArrayUse *use)
{
    const SyntaxNode *variable = use->node;
    g_autoptr(GPtrArray) unseen = unseen_mentions(variable, variable->references);

    /* To other kernels a flat extern array is other memory. */
    for (unsigned i = 0; i < unseen->len; i++) {
        if (!variable->is_extern || variable->target.rank > 0 ||
            is_in_kernel_code(variable->syntax, unseen->pdata[i]))
            add_unseen(follower, use, unseen->pdata[i]);
    }
    for (unsigned i = 0; i < variable->references->len; i++) {
        const SyntaxNode *reference = variable->references->pdata[i];

        if (use->is_object || reference_reads(reference))
            add_value(follower, use, reference, use->is_object);
        else if (!follow_write(follower, use, reference))
            return false;
    }
    return true;
}

/* A function's result is the address in each of its calls. */
static bool
follow_result(Follower *follower, ArrayUse *use)
{
    const SyntaxNode *root = follower->query->declarations->pdata[0];

    if (root->kind == CXCursor_ParmDecl && root->function == use->node)
        return true;

    g_autoptr(GPtrArray) calls = calls_of_all_instances(use->node),
                         unseen = unseen_mentions(use->node, calls);

    /* Other kernels get the same static array from it. */
    if (unseen->len > 0 && root->is_shared && !root->is_extern && root->function != root->syntax->kernel)
        add_unseen(follower, use, unseen->pdata[0]);
    for (unsigned i = 0; i < use->node->references->len; i++)
        add_value(follower, use, use->node->references->pdata[i], use->is_object);
    return true;
}

static void
mark_shared(Follower *follower, const SyntaxNode *function, const SourceToken *token)
{
    if (function == NULL ||
        !g_hash_table_insert(follower->uses->shared_code, (SyntaxNode *) function, (SourceToken *) token))
        return;
    /* What a function passes on may be other memory too. */
    for (unsigned i = 0; i < follower->uses->all->len; i++) {
        const ArrayUse *use = follower->uses->all->pdata[i];

        for (unsigned j = 0; use->node->function == function && j < use->next->len; j++) {
            const ArrayUse *next = use->next->pdata[j];

            if (next->node->kind == CXCursor_ParmDecl &&
                !g_hash_table_contains(follower->uses->shared_code, next->node->function))
                mark_shared(follower, next->node->function, token);
        }
    }
}

/* Marks `function` unless the expression holds the array's address, or is a null pointer. */
static void
check_source(Follower *follower, const SyntaxNode *function, const SyntaxNode *source)
{
    if (source != NULL && !is_null(source) && !g_hash_table_contains(follower->sources, source))
        mark_shared(follower, function, source->token);
}

/* Other instances of a template have the same text, so their calls count. */
static void
check_arguments(Follower *follower, const SyntaxNode *parameter)
{
    const SyntaxNode *function = parameter->function;
    g_autoptr(GPtrArray) calls = calls_of_all_instances(function), unseen = unseen_mentions(function, calls);

    for (unsigned i = 0; i < calls->len; i++)
        check_source(follower, function, call_argument(calls->pdata[i], parameter_index(parameter)));
    if (unseen->len > 0)
        mark_shared(follower, function, unseen->pdata[0]);
}

/* Finds the places where the address meets others. */
static void
check_merge(Follower *follower, const ArrayUse *use)
{
    const SyntaxNode *node = use->node;

    if (node->kind == CXCursor_ConditionalOperator) {
        check_source(follower, node->function, node_child(node, 1));
        check_source(follower, node->function, node_child(node, 2));
    }
    if (node->kind == CXCursor_ParmDecl)
        check_arguments(follower, node);
    /* Another kernel has dynamic shared memory of its own. */
    if (node->declaration != NULL && node->declaration->is_extern && node->function != NULL &&
        other_caller(node->function) != NULL)
        mark_shared(follower, node->function, other_caller(node->function));
    if (node->kind == CXCursor_VarDecl && !use->is_root)
        check_source(follower, node->function, node->initializer);
    for (unsigned i = 0; node->references != NULL && i < node->references->len; i++) {
        const SyntaxNode *reference = node->references->pdata[i], *user = node_user(reference);

        if (node == node->function && function_parameter(node, 0) &&
            g_hash_table_contains(follower->uses->shared_code, node))
            mark_shared(follower, reference->function, reference->token);
        else if (node != node->function && !use->is_object && user->kind == CXCursor_BinaryOperator)
            check_source(follower, node->function, node_last_child(user));
    }
}

bool
use_adds_nothing(const ArrayUse *use)
{
    const SyntaxNode *operand = use->kind == USE_OFFSET && use->operand ? node_unwrapped(use->operand) : NULL;

    return operand != NULL && operand->kind == CXCursor_IntegerLiteral &&
           token_is(node_spelled_token(operand), "0");
}

/* Fills in what each use says of those that follow it. Most follow in the list too. */
static void
summarise(const ArrayUses *uses)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (unsigned i = uses->all->len; i-- > 0;) {
            ArrayUse *use = uses->all->pdata[i], before = *use;

            for (unsigned j = 0; j < use->next->len; j++) {
                const ArrayUse *next = use->next->pdata[j];

                use->width_bytes = MAX(use->width_bytes, next->width_bytes);
                use->may_straddle |= next->may_straddle;
                use->moves_on |= next->moves_on || next->kind == USE_PIECE ||
                                 (next->kind == USE_OFFSET && !use_adds_nothing(next));
            }
            changed |= use->width_bytes != before.width_bytes || use->may_straddle != before.may_straddle ||
                       use->moves_on != before.moves_on;
        }
    }
}

static void
array_use_free(ArrayUse *use)
{
    g_ptr_array_unref(use->next);
    g_free(use);
}

ArrayUses *
array_uses_new(const UseQuery *query, GError **error)
{
    g_autoptr(ArrayUses) uses = g_new(ArrayUses, 1);
    g_autoptr(GHashTable) by_node = g_hash_table_new(NULL, NULL), sources = g_hash_table_new(NULL, NULL);
    Follower follower = { query, uses, by_node, sources, error };

    *uses = (ArrayUses){ g_ptr_array_new(), g_ptr_array_new_with_free_func((GDestroyNotify) array_use_free),
                         g_hash_table_new(NULL, NULL) };
    for (unsigned i = 0; i < query->declarations->len; i++) {
        const SyntaxNode *root = query->declarations->pdata[i];

        add_use(&follower, NULL,
                (ArrayUse){ USE_VALUE, root,
                            .is_object = root->type.category != CATEGORY_POINTER && query->nesting == 0,
                            .is_root = true });
    }
    for (unsigned i = 0; i < uses->all->len; i++) {
        ArrayUse *use = uses->all->pdata[i];
        const SyntaxNode *node = use->node;

        if (use->kind <= USE_OFFSET && !use->is_update &&
            !(node == node->function ? follow_result
              : node->references     ? follow_variable
                                     : follow_expression)(&follower, use))
            return NULL;
    }
    for (unsigned i = 0; i < uses->all->len; i++) {
        const ArrayUse *use = uses->all->pdata[i];

        if (use->kind == USE_VALUE)
            check_merge(&follower, use);
    }
    for (unsigned i = 0; i < query->declarations->len; i++) {
        const SyntaxNode *value = ((const SyntaxNode *) query->declarations->pdata[i])->initializer;

        /* The cast that makes a piece has the length of its rows. */
        if (value != NULL && node_is_cast(node_unwrapped(value)))
            add_use(&follower, NULL, (ArrayUse){ USE_VALUE, node_unwrapped(value), .is_root = true });
    }
    summarise(uses);
    return g_steal_pointer(&uses);
}

void
array_uses_free(ArrayUses *uses)
{
    g_ptr_array_unref(uses->roots);
    g_ptr_array_unref(uses->all);
    g_hash_table_unref(uses->shared_code);
    g_free(uses);
}
