/* The accessor for an array whose pointers move about. They keep their old values, and each address is
 * swizzled just before it is used. The swizzle acts on the shared address itself, so it needs no base, but it
 * needs the array to be aligned. */
#include "fix/edit/accessor.h"

#include "fix/candidate.h"

/* `&tile[i]` reads better in the function than `&*` before it. */
static const ArrayUse *
address_taken(const ArrayUse *use)
{
    const ArrayUse *next = use->is_object && use->next->len == 1 ? use->next->pdata[0] : use;

    return next->kind == USE_VALUE && next->node->kind == CXCursor_UnaryOperator &&
                   node_span(next->node).first
               ? next
               : use;
}

static bool
is_first_element_next(const ArrayUse *use)
{
    const ArrayUse *next = use->next->len == 1 ? use->next->pdata[0] : NULL;

    return next != NULL && use_adds_nothing(next) && node_span(next->node).first != NULL;
}

/* Parentheses that are there already can become those of the call. */
static bool
is_in_parentheses(const ArrayUse *use)
{
    const SyntaxNode *parent = use->node->parent;

    return !use->is_object && use->node->references == NULL && parent->kind == CXCursor_ParenExpr &&
           node_span(parent).first != NULL && node_span(parent).first + 1 == node_span(use->node).first;
}

static bool
swizzle_here(Accessor *accessor, const ArrayUse *use)
{
    Rewrite *rewrite = accessor->rewrite;
    const SyntaxNode *parent = use->node->parent;
    bool is_postfix =
        use->is_object &&
        (parent->kind == CXCursor_MemberRefExpr ||
         (node_is_wrapper(parent) && parent->parent && parent->parent->kind == CXCursor_MemberRefExpr) ||
         token_is_among(node_span(use->node).last + 1, "++ -- [ ( . ->"));
    SourceSpan span = node_span(use->node), inner = span_without_parentheses(span);
    bool has_parentheses =
        inner.first == span.first + 1 && !use->is_object && !g_ascii_isalnum(*span.first[-1].text);
    g_autofree char *before = g_strconcat(is_postfix ? "(" : "", use->is_object ? "*" : "", accessor->name,
                                          has_parentheses  ? ""
                                          : use->is_object ? "(&"
                                                           : "(",
                                          NULL);

    if (use->node->type.category == CATEGORY_INTEGER && !use->is_object)
        accessor->takes_integers = true;
    else
        accessor->takes_pointers = true;
    g_ptr_array_add(accessor->sites, (SourceToken *) use->token);
    edit_wrap(rewrite->edits, span, before, is_postfix ? "))" : has_parentheses ? "" : ")");
    return accessor_check_width(accessor, use) && rewrite_claim(rewrite, use->node);
}

/* An address is swizzled as soon as it no longer moves, so that functions that only access it stay as they
 * are. */
static bool
edit_use_by_address(Accessor *accessor, const ArrayUse *use, bool *goes_on)
{
    Rewrite *rewrite = accessor->rewrite;
    bool is_variable = use->node->references != NULL;

    if (use->kind > USE_OFFSET)
        return use->kind == USE_COMPARISON || use->kind == USE_SIZEOF ||
               rewrite_refuse_use(
                   rewrite, use->kind == USE_ACCESS ? &(ArrayUse){ USE_VALUE, .token = use->token } : use);
    if (!use->moves_on && !use->is_root && (is_variable || use->node->kind == CXCursor_ConditionalOperator))
        return rewrite_refuse_use(rewrite, use);
    *goes_on = use->moves_on || is_in_parentheses(use) || is_variable || node_span(use->node).first == NULL ||
               (use->is_object && use->node->type.rank > 0) || is_first_element_next(use);
    return *goes_on || swizzle_here(accessor, address_taken(use));
}

static void
align_declaration(const Rewrite *rewrite, const SyntaxNode *declaration, uint32_t alignment_bytes)
{
    SourceSpan statement = token_statement(declaration->token), place = { statement.first, statement.first };
    g_autofree char *number = g_strdup_printf("%u", alignment_bytes);
    g_autofree char *before = g_strdup_printf("__align__(%u) ", alignment_bytes);
    int64_t present;

    for (const SourceToken *token = statement.first; token < declaration->token; token++) {
        if (token_is_among(token, "__align__ alignas") && span_is_number(span_inside(token + 1), &present)) {
            if (present < alignment_bytes)
                edit_replace(rewrite->edits, span_inside(token + 1), number);
            return;
        }
        if (token_is_among(token, "__shared__ :"))
            place = (SourceSpan){ token + 1, token + 1 };
    }
    edit_wrap(rewrite->edits, place, before, "");
}

bool
rewrite_addresses(Rewrite *rewrite, IndexMap map, uint32_t unit_bytes)
{
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    g_autoptr(GPtrArray) externs = find_extern_arrays(rewrite->syntax);
    g_autoptr(GString) code = g_string_new(NULL);
    g_autoptr(GString) swizzled = g_string_new(NULL);

    if (!change_map_units(&map, unit_bytes, 1) || rewrite->in_dynamic_struct ||
        (rewrite->is_dynamic && externs->len == 0))
        return refuse_at(rewrite->error, rewrite->declaration->token,
                         "the addresses of %s cannot be swizzled", rewrite->name);

    Accessor accessor = { rewrite,
                          map,
                          index_map_run(&map),
                          unused_name(rewrite->edits, rewrite->declaration->name, "swizzle"),
                          sites,
                          UINT32_MAX };
    uint32_t block_bytes = xor_block(&map, false);

    if (!accessor_visit_uses(&accessor, edit_use_by_address))
        return false;
    do {
        if (!require_whole_blocks(rewrite, 0, block_bytes))
            return false;
        align_declaration(rewrite, rewrite->is_dynamic ? externs->pdata[0] : rewrite->declaration,
                          MAX(block_bytes, BANK_ROW_BYTES));
    } while (rewrite_next_twin(rewrite));
    rewrite->size.needs_alignment = true;
    append_index_map(swizzled, &map, "address");
    if (accessor.takes_integers)
        g_string_printf(code,
                        "template <typename Integer>\n" DEVICE_FUNCTION
                        " Integer %s(Integer address) {\n\treturn %s;\n}%s",
                        accessor.name, swizzled->str, accessor.takes_pointers ? "\n" : "");
    if (accessor.takes_pointers)
        g_string_append_printf(code,
                               "template <typename T>\n" DEVICE_FUNCTION " T *%s(T *pointer) {\n"
                               "\tunsigned address = __cvta_generic_to_shared((const void *) pointer);\n"
                               "\treturn (T *) __cvta_shared_to_generic(%s);\n}",
                               accessor.name, swizzled->str);
    return accessor_add_function(&accessor, code->str);
}
