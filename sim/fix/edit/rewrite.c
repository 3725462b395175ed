#include "fix/edit/rewrite.h"

#include <string.h>

void
add_note(GPtrArray *notes, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find_with_equal_func(notes, note, g_str_equal, NULL))
        g_ptr_array_add(notes, g_steal_pointer(&note));
}

RewriteMark
rewrite_mark(const Rewrite *rewrite)
{
    return (RewriteMark){ rewrite->edits->list->len, rewrite->edited->len, rewrite->notes->len,
                          rewrite->size };
}

void
rewrite_undo(Rewrite *rewrite, RewriteMark mark)
{
    g_array_set_size(rewrite->edits->list, mark.n_edits);
    g_ptr_array_set_size(rewrite->edited, mark.n_edited);
    g_ptr_array_set_size(rewrite->notes, mark.n_notes);
    rewrite->size = mark.size;
    rewrite->declaration = rewrite->twins->pdata[0];
    g_clear_error(rewrite->error);
}

bool
rewrite_next_twin(Rewrite *rewrite)
{
    unsigned index = 0;

    g_ptr_array_find(rewrite->twins, rewrite->declaration, &index);
    index = (index + 1) % rewrite->twins->len;
    rewrite->declaration = rewrite->twins->pdata[index];
    return index != 0;
}

bool
rewrite_claim(Rewrite *rewrite, const SyntaxNode *node)
{
    const SyntaxNode *function = node->function;
    const SourceToken *other = g_hash_table_lookup(rewrite->uses->shared_code, function);

    if (other != NULL)
        return refuse_at(rewrite->error, other,
                         "%s would have to change for %s, and here it works on other memory", function->name,
                         rewrite->name);
    if (function != NULL && function != rewrite->syntax->kernel &&
        function != rewrite->declaration->function &&
        function->token->file != rewrite->syntax->source->files->pdata[0])
        add_note(rewrite->notes,
                 "Functions in %s now expect the new layout. Calls of them in other files were not checked.",
                 file_name_of(function->token));
    g_ptr_array_add(rewrite->edited, node_unwrapped(node));
    return true;
}

bool
rewrite_check_macros(const Rewrite *rewrite)
{
    g_autoptr(GHashTable) tokens = g_hash_table_new(NULL, NULL), edited = g_hash_table_new(NULL, NULL);

    for (unsigned i = 0; i < rewrite->edited->len; i++) {
        SyntaxNode *node = rewrite->edited->pdata[i];

        g_hash_table_add(edited, node);
        g_hash_table_insert(tokens, (SourceToken *) node->token, node);
    }
    for (unsigned i = 0; i < rewrite->syntax->nodes->len; i++) {
        const SyntaxNode *node = rewrite->syntax->nodes->pdata[i],
                         *twin = g_hash_table_lookup(tokens, node->token);

        if (twin == NULL || twin->kind != node->kind || g_hash_table_contains(edited, node))
            continue;

        SourceSpan span = node_span(node);

        if (span.first != NULL && span.last == node_span(twin).last)
            return refuse_at(rewrite->error, node->token,
                             "a macro uses this argument both for %s and for something else", rewrite->name);
    }
    return true;
}

bool
rewrite_refuse_use(const Rewrite *rewrite, const ArrayUse *use)
{
    static const char *const reasons[] = {
        [USE_VALUE] = "is used inside a macro that cannot be changed for it",
        [USE_OFFSET] = "is reached through pointer arithmetic, which only an XOR swizzle can follow",
        [USE_ACCESS] = "is accessed here in a piece that the new layout would split or misalign",
        [USE_WMMA] = "goes to wmma, which takes a pointer and a pitch, so it can only be padded",
        [USE_COMPARISON] = "has its addresses compared or subtracted, which the new layout would change",
        [USE_SIZEOF] = "has its size taken, which the new layout would change",
        [USE_UNSEEN] = "is used in code that this kernel's build leaves out, or that clang cannot parse",
        [USE_PIECE] = "ends where another piece starts",
    };

    return refuse_at(rewrite->error, use->token, "%s %s", rewrite->name, reasons[use->kind]);
}

const SourceToken *
declared_dimension(const SyntaxNode *declaration, unsigned axis)
{
    const SourceToken *token = declaration->token;

    if (!token_is(token, declaration->name))
        return NULL;
    for (token += token_is(token + 1, ")") ? 2 : 1; token_is(token, "[") && token_partner(token);
         token = token_partner(token) + 1) {
        if (axis-- == 0)
            return token;
    }
    return NULL;
}

/* A variable without a written length is `auto`, or else the edited code will not compile. */
bool
find_row_length(Rewrite *rewrite, const ArrayUse *use, uint32_t row_bytes, const SourceToken **bracket)
{
    const SyntaxNode *node = use->node;
    bool is_declaration = node->references != NULL && node != node->function;

    *bracket = NULL;
    if (use->kind != USE_VALUE || node->target.row_bytes != row_bytes ||
        (!is_declaration && !node_is_cast(node)))
        return true;
    if (is_declaration)
        *bracket = declared_dimension(node, MAX(node->type.rank, node->target.rank) - 1);
    for (const SourceToken *token = is_declaration ? NULL : node_span(node).first;
         token && token < node_extent(node_last_child(node)).first; token++)
        *bracket = token_is(token, "[") ? token : *bracket;
    if (*bracket != NULL && span_inside(*bracket).first != NULL)
        return use->is_root || rewrite_claim(rewrite, node);
    *bracket = NULL;
    return (is_declaration && (!use->is_root || !use->is_object)) ||
           refuse_at(rewrite->error, use->token, "the row length of %s is inside a macro or type name here",
                     rewrite->name);
}

bool
unseen_is_declaration(const ArrayUse *use)
{
    for (const SourceToken *token = token_statement(use->token).first; token < use->token; token++) {
        if (token_is(token, "__shared__"))
            return true;
    }
    return g_ascii_isalpha(*use->token[-1].text) && !token_is_among(use->token - 1, "return else") &&
           use->token[-1].directive == NULL;
}

/* What stands in brackets or after a comma may be the argument of a macro that casts it to a vector. */
const SourceToken *
unseen_element(const Rewrite *rewrite, const ArrayUse *use, uint32_t run_bytes)
{
    const SyntaxNode *variable = use->node;
    const SourceToken *last = use->token, *before = use->token - 1;
    unsigned rank = variable->target.rank + (variable->type.category != CATEGORY_REFERENCE);
    bool has_same_type = rewrite->row_bytes != 0
                             ? rank >= 2 && variable->target.row_bytes == rewrite->row_bytes
                             : rank == 1 && variable->target.size_bytes == rewrite->element_bytes;
    bool is_own = (variable->kind == CXCursor_VarDecl || variable->kind == CXCursor_ParmDecl) &&
                  (!variable->is_extern || variable->function != NULL);
    bool may_be_cast = token_is_among(before, "( , )") &&
                       !token_is(token_partner(before) ? token_partner(before) - 1 : NULL, "if");

    if (!has_same_type || !is_own || !token_is(last, variable->name) || token_is(before, "&") ||
        unseen_is_declaration(use) || (may_be_cast && run_bytes % WIDEST_ACCESS_BYTES != 0))
        return NULL;
    for (unsigned axis = 0; last != NULL && axis < rank; axis++)
        last = token_is(last + 1, "[") ? token_partner(last + 1) : NULL;
    return last;
}

void
add_assertion(Rewrite *rewrite, const SyntaxNode *declaration, const char *condition)
{
    g_autofree char *text = g_strdup_printf("static_assert(%s, \"the layout of %s needs this\");", condition,
                                            rewrite->declaration->name);

    edit_add_statement(rewrite->edits, declaration->token, text);
}

static bool
has_names(SourceSpan span)
{
    for (const SourceToken *token = span.first; token != NULL && token <= span.last; token++) {
        if (token->is_name)
            return true;
    }
    return span.first == NULL;
}

void
assert_size(Rewrite *rewrite, unsigned n_subscripts, const char *relation, uint32_t size_bytes)
{
    const SyntaxNode *declaration = rewrite->declaration;
    unsigned rank = rewrite->change->before->rank, n_unwritten = declaration->type.rank == 0;
    g_autoptr(GString) text = g_string_new(NULL);
    bool is_literal = !rewrite->syntax->has_type_parameters;

    for (unsigned axis = MAX(n_subscripts, n_unwritten); axis < rank; axis++) {
        const SourceToken *bracket = declared_dimension(declaration, axis - n_unwritten);

        is_literal &= bracket != NULL && !has_names(span_inside(bracket));
    }
    g_string_printf(text, "sizeof(%s", declaration->name);
    for (unsigned i = 0; i < n_subscripts; i++)
        g_string_append(text, "[0]");
    g_string_append_printf(text, ") %s %u%s", relation, size_bytes, *relation == '%' ? " == 0" : "");
    if (!is_literal)
        add_assertion(rewrite, declaration, text->str);
}

/* Two kernels of a file often name their arrays alike. */
const char *
unused_name(const TextEdits *edits, const char *stem, const char *suffix)
{
    for (unsigned number = 1;; number++) {
        g_autofree char *name =
            g_strdup_printf("%s_%s%.0u", stem + strspn(stem, "_"), suffix, number > 1 ? number : 0);

        if (mentions_of(edits->source, name)->len == 0 && !edits_mention(edits, name))
            return g_string_chunk_insert_const(edits->source->strings, name);
    }
}

bool
add_function(const KernelSyntax *syntax, TextEdits *edits, const GPtrArray *sites, const char *text,
             GError **error)
{
    const SourceToken *place = place_for_function(syntax->source, sites), *kernel = syntax->kernel->token;
    const SyntaxNode *body = node_last_child(syntax->kernel);

    if (place == NULL)
        return refuse_at(error, kernel, "%s has no access that the fix could change", syntax->kernel->name);

    g_autofree char *outer = indentation_of(token_statement(kernel).first);
    g_autofree char *inner =
        indentation_of(body != NULL && body->child != NULL ? body->child->token : kernel);

    edit_add_function(edits, place, text, strlen(inner) > strlen(outer) ? inner + strlen(outer) : "    ");
    return true;
}
