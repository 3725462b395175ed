/* The accessor for an array whose every access is a subscript: `tile_at(tile, r, c)` or `s[s_index(i)]`. */
#include "fix/edit/accessor.h"

#include "base/integers.h"
#include "fix/candidate.h"

static bool
repeats_after(const IndexMap *map, uint32_t count)
{
    bool repeats =
        map->kind == INDEX_MAP_SKEW || (map->kind == INDEX_MAP_XOR && count % xor_block(map, true) == 0);

    for (unsigned i = 0; map->kind == INDEX_MAP_SKEW && i < map->n_terms; i++)
        repeats &= count % map->skew[i].every == 0;
    return repeats;
}

static Ratio
skew_ratio(const IndexMap *map)
{
    Ratio ratio = { 1, 1 };

    for (unsigned i = 0; i < map->n_terms; i++)
        ratio = ratio_of((uint64_t) ratio.numerator * map->skew[i].every +
                             (uint64_t) map->skew[i].by * ratio.denominator,
                         (uint64_t) ratio.denominator * map->skew[i].every);
    return ratio;
}

/* Where `a.b[i]` starts, from its last token. */
static const SourceToken *
start_of_postfix(const SourceToken *last)
{
    while (last != NULL && (token_is(last, "]") || token_is_among(last - 1, ". -> ::")))
        last = !token_is(last, "]") ? last - 2 : token_partner(last) ? token_partner(last) - 1 : NULL;
    return last != NULL && last->is_name ? last : NULL;
}

/* An index of a flat array, which counts in steps of `scale` elements. */
static void
edit_index(const Accessor *accessor, SourceSpan index, uint32_t scale)
{
    bool is_sum = scale > 1 && index.first < index.last;
    g_autofree char *before = g_strconcat(accessor->name, is_sum ? "((" : "(", NULL);
    g_autofree char *after =
        scale > 1 ? g_strdup_printf("%s * %u) / %u", is_sum ? ")" : "", scale, scale) : g_strdup(")");

    edit_wrap(accessor->rewrite->edits, index, before, after);
}

/* Edits the subscripts that end at `close`. */
static bool
edit_subscripts(Accessor *accessor, const SourceToken *first, const SourceToken *close, uint32_t scale)
{
    TextEdits *edits = accessor->rewrite->edits;
    const SourceToken *open = token_is(close, "]") ? token_partner(close) : NULL;
    const SourceToken *row_open = open && token_is(open - 1, "]") ? token_partner(open - 1) : NULL;
    bool is_flat = accessor->rewrite->row_bytes == 0;
    SourceSpan index = open != NULL ? span_inside(open) : (SourceSpan){ NULL };

    if (index.first == NULL || (!is_flat && (first == NULL || row_open <= first)))
        return false;
    if (is_flat) {
        edit_index(accessor, index, scale);
        return true;
    }

    g_autofree char *before = g_strconcat(accessor->name, "(", NULL);

    edit_wrap(edits, (SourceSpan){ first, close }, before, "");
    edit_replace(edits, (SourceSpan){ row_open, row_open }, row_open[1].starts_line ? "," : ", ");
    edit_replace(edits, (SourceSpan){ open - 1, open - 1 }, ",");
    edit_replace(edits, (SourceSpan){ open, open },
                 open->start == open[-1].end && !open[1].starts_line && open[1].start == open->end ? " "
                                                                                                   : "");
    edit_replace(edits, (SourceSpan){ close, close }, ")");
    return true;
}

/* The last "]" of subscripts that stand in the body of a macro, as in `#define AT(r, c) tile[r][c]`. */
static const SourceToken *
subscripts_in_macro(const SyntaxNode *node)
{
    unsigned count = 0;

    for (; node->kind == CXCursor_ArraySubscriptExpr; count++)
        node = node_unwrapped(node->child);

    const SourceToken *last = node->declaration ? node_spelled_token(node) : NULL;

    if (last == NULL || last->macro == NULL || !token_is(node->token, last->macro->text))
        return NULL;

    const GPtrArray *calls = mentions_of(node->syntax->source, last->macro->text),
                    *references = node->declaration->references;
    g_autoptr(GHashTable) on_array = g_hash_table_new(NULL, NULL);

    for (unsigned i = 0; i < references->len; i++)
        g_hash_table_add(on_array, (SourceToken *) ((const SyntaxNode *) references->pdata[i])->token);
    for (unsigned i = 0; i < calls->len; i++) {
        if (!g_hash_table_contains(on_array, calls->pdata[i]))
            return NULL;
    }
    for (; last != NULL && count > 0; count--)
        last = token_is(last + 1, "[") ? token_partner(last + 1) : NULL;
    return last;
}

/* The last addition of `p + a + b`, from the first. */
static const ArrayUse *
end_of_sum(const ArrayUse *use)
{
    for (const ArrayUse *next; use->next->len == 1; use = next) {
        next = use->next->pdata[0];
        if (next->kind != USE_OFFSET || next->node->kind != CXCursor_BinaryOperator || next->sign == 0 ||
            next->node->child != use->node)
            break;
    }
    return use;
}

/* For a subscript, or a sum such as `tile + i`. */
static bool
edit_element(Accessor *accessor, const ArrayUse *first)
{
    Rewrite *rewrite = accessor->rewrite;
    const ArrayUse *use = use_is_subscript(first) ? first : end_of_sum(first);
    SourceSpan span = node_span(use->node);
    uint32_t scale = use->step.size_bytes / rewrite->element_bytes;

    if (use->moves_on || use->step.size_bytes % rewrite->element_bytes != 0 || scale == 0 ||
        accessor->run_bytes % use->step.size_bytes != 0)
        return rewrite_refuse_use(rewrite, use);
    if (!accessor_check_width(accessor, use) || !rewrite_claim(rewrite, use->node))
        return false;
    g_ptr_array_add(accessor->sites, (SourceToken *) use->token);
    if (!use_is_subscript(use)) {
        SourceSpan index = { node_span(first->operand).first, span.last };

        if (index.first == NULL || index.last == NULL)
            return rewrite_refuse_use(rewrite, use);
        edit_index(accessor, index, scale);
        return true;
    }
    if (!token_is(span.last, "]")) {
        span.last = subscripts_in_macro(use->node);
        span.first = span.last != NULL ? start_of_postfix(span.last) : NULL;
    }
    return edit_subscripts(accessor, span.first, span.last, scale) ||
           rewrite_refuse_use(rewrite, &(ArrayUse){ USE_VALUE, .token = use->token });
}

/* From the subscript of a row to that of its element; NULL if the row is used otherwise. */
static const ArrayUse *
column_subscript(const ArrayUse *use)
{
    while (use->next->len == 1 && (use = use->next->pdata[0])->kind == USE_VALUE &&
           node_is_wrapper(use->node))
        continue;
    return use_is_subscript(use) && use->step.rank == 0 ? use : NULL;
}

/* Sets `goes_on` if the use still points to the start of the array, or of a plane. */
static bool
edit_use_by_subscript(Accessor *accessor, const ArrayUse *use, bool *goes_on)
{
    Rewrite *rewrite = accessor->rewrite;
    const SourceToken *close =
        use->kind == USE_UNSEEN ? unseen_element(rewrite, use, accessor->run_bytes) : NULL;
    bool has_rows = rewrite->row_bytes != 0;

    if (close != NULL) {
        g_ptr_array_add(accessor->sites, (SourceToken *) use->token);
        return rewrite_claim(rewrite, use->node) &&
               (edit_subscripts(accessor, use->token, close, 1) || rewrite_refuse_use(rewrite, use));
    }
    if (use->kind == USE_ACCESS)
        return accessor_check_width(accessor, use);
    if (use->kind > USE_OFFSET)
        return (use->kind == USE_SIZEOF && accessor->map.kind == INDEX_MAP_XOR) ||
               rewrite_refuse_use(rewrite, use);
    *goes_on =
        use->kind == USE_VALUE ||
        (has_rows ? use->step.rank >= 2 && use->step.row_bytes == rewrite->row_bytes : use_adds_nothing(use));
    if (*goes_on)
        return true;
    if (!has_rows && (use_is_subscript(use) || (use->node->kind == CXCursor_BinaryOperator && use->sign > 0 &&
                                                use->operand != use->node->child)))
        return edit_element(accessor, use);
    if (use_is_subscript(use) && use->step.rank == 1 && use->step.row_bytes == rewrite->row_bytes &&
        column_subscript(use))
        return edit_element(accessor, column_subscript(use));
    return rewrite_refuse_use(rewrite, use);
}

/* The new column, from `row` and the old column, where an XOR map keeps to rows of a power of two. */
static void
append_row_swizzle(GString *code, const IndexMap *map, uint32_t columns, const char *column)
{
    int column_bits = __builtin_ctz(columns);

    g_string_append(code, column);
    for (unsigned i = 0; i < 2 * map->n_terms; i++) {
        XorTerm term = map->xor_terms[i / 2];
        uint32_t in_row = term.shift > 0 ? (columns - 1) >> term.shift : UINT32_MAX;
        XorTerm part = i % 2 ? (XorTerm){ term.shift - column_bits, term.mask & ~in_row }
                             : (XorTerm){ term.shift, term.mask & in_row };

        if (part.mask != 0)
            append_xor_term(code, part, i % 2 ? "row" : column);
    }
}

/* nvcc merges neighbouring accesses into vectors only if it sees that they stay neighbours. It does see that
 * when the place within the vector is subtracted first and added last; masks and shifts hide it. */
static char *
write_subscript_function(const Accessor *accessor, uint32_t columns, bool keeps_rows)
{
    const Rewrite *rewrite = accessor->rewrite;
    uint32_t vector_bytes = MIN(accessor->run_bytes, rewrite->change->vector_bytes);
    bool keeps_vectors = accessor->narrowest_bytes < vector_bytes && vector_bytes > rewrite->element_bytes;
    const char *index = keeps_rows ? "col" : "i";
    GString *code = g_string_new(NULL);
    g_autoptr(GString) placed = g_string_new(keeps_vectors ? "(" : "");

    if (columns == 0)
        g_string_printf(code, DEVICE_FUNCTION " unsigned %s(unsigned i) {\n", accessor->name);
    else
        g_string_printf(code,
                        "template <typename T, int N>\n" DEVICE_FUNCTION
                        " T &%s(T (*rows)[N], unsigned row, unsigned col) {\n",
                        accessor->name);
    if (columns != 0 && !keeps_rows)
        g_string_append(code, "\tunsigned i = row * N + col;\n");
    if (keeps_vectors)
        g_string_append_printf(
            code, "\tunsigned part = %s %% %u, start = %s - part; // in this form nvcc still makes vectors\n",
            index, vector_bytes / rewrite->element_bytes, index);
    if (keeps_rows && accessor->map.kind == INDEX_MAP_XOR)
        append_row_swizzle(placed, &accessor->map, columns, keeps_vectors ? "start" : index);
    else
        append_index_map(placed, &accessor->map, keeps_vectors ? "start" : index);
    g_string_append(placed, keeps_vectors ? ") + part" : "");
    g_string_append_printf(code, "\treturn %s%s%s;\n}",
                           columns == 0 ? ""
                           : keeps_rows ? "rows[row]["
                                        : "((T *) rows)[",
                           placed->str, columns == 0 ? "" : "]");
    return g_string_free(code, FALSE);
}

static bool
lengthen_rows(Rewrite *rewrite, Ratio ratio)
{
    for (unsigned i = 0; i < rewrite->uses->all->len; i++) {
        const SourceToken *bracket;

        if (!find_row_length(rewrite, rewrite->uses->all->pdata[i], rewrite->row_bytes, &bracket))
            return false;
        if (bracket != NULL)
            edit_scale(rewrite->edits, span_inside(bracket), ratio, 0, 1);
    }
    if (rewrite->change->vector_bytes > rewrite->element_bytes)
        assert_size(rewrite, rewrite->change->before->rank - 1, "%", rewrite->change->vector_bytes);
    return true;
}

static bool
make_room(const Accessor *accessor, bool keeps_rows)
{
    Rewrite *rewrite = accessor->rewrite;
    const IndexMap *map = &accessor->map;
    const Array *before = rewrite->change->before;
    const SourceToken *bracket = declared_dimension(rewrite->declaration, 0);
    /* In another instance the elements may be the widest that there are. */
    uint32_t element_bytes =
        rewrite->is_dynamic && !keeps_rows && before->rank <= 2 && rewrite->syntax->has_type_parameters
            ? MAX(rewrite->element_bytes, 16)
            : rewrite->element_bytes;

    if (map->kind == INDEX_MAP_XOR)
        return require_whole_blocks(rewrite, keeps_rows ? before->rank - 1 : MAX(before->rank, 2) - 2,
                                    xor_block(map, false) * element_bytes);
    if (map->kind == INDEX_MAP_SKEW)
        rewrite->size.ratio = skew_ratio(map);
    if (keeps_rows)
        return lengthen_rows(rewrite, rewrite->size.ratio);
    if (map->kind == INDEX_MAP_SKEW && rewrite->is_dynamic)
        return true;
    if (rewrite->is_dynamic || bracket == NULL || span_inside(bracket).first == NULL)
        return refuse_at(rewrite->error, rewrite->declaration->token,
                         "this layout needs a fixed size in the declaration of %s", rewrite->name);
    if (map->kind == INDEX_MAP_SKEW && before->rank == 1) {
        edit_scale(rewrite->edits, span_inside(bracket), rewrite->size.ratio, 0, 1);
        return true;
    }

    uint32_t step_bytes = before->rank == 1 ? rewrite->element_bytes : rewrite->row_bytes;
    uint32_t size_bytes = round_up(rewrite->change->fix->array->size_bytes, step_bytes);

    if (size_bytes > before->size_bytes)
        edit_add(rewrite->edits, span_inside(bracket), (size_bytes - before->size_bytes) / step_bytes, false);
    assert_size(rewrite, 0, "==", MAX(size_bytes, before->size_bytes));
    return true;
}

bool
rewrite_subscripts(Rewrite *rewrite, IndexMap map, uint32_t unit_bytes)
{
    const Array *array = rewrite->change->fix->array;
    uint32_t columns = rewrite->row_bytes != 0 ? array->shape[array->rank - 1] : 0;
    g_autoptr(GPtrArray) sites = g_ptr_array_new();

    if (!change_map_units(&map, unit_bytes, rewrite->element_bytes))
        return refuse_at(rewrite->error, rewrite->declaration->token,
                         "this layout takes the elements of %s apart", rewrite->name);

    Accessor accessor = { rewrite,
                          map,
                          index_map_run(&map) * rewrite->element_bytes,
                          unused_name(rewrite->edits, rewrite->declaration->name,
                                      columns != 0 ? "at" : "index"),
                          sites,
                          UINT32_MAX };
    bool keeps_rows = columns != 0 && (map.kind == INDEX_MAP_XOR
                                           ? is_power_of_two(columns) && xor_block(&map, false) <= columns
                                           : repeats_after(&map, columns));

    for (unsigned i = 0; keeps_rows && map.kind == INDEX_MAP_XOR && i < map.n_terms; i++)
        keeps_rows = map.xor_terms[i].shift >= 0;
    /* The function takes the last two subscripts, so all planes must be laid out alike. */
    if (array->rank > 2 && (!repeats_after(&map, columns * array->shape[array->rank - 2]) ||
                            (map.kind != INDEX_MAP_XOR && !keeps_rows)))
        return refuse_at(rewrite->error, rewrite->declaration->token,
                         "this layout differs from one plane of %s to the next", rewrite->name);
    if (!accessor_visit_uses(&accessor, edit_use_by_subscript))
        return false;
    do {
        if (!make_room(&accessor, keeps_rows))
            return false;
    } while (rewrite_next_twin(rewrite));

    g_autofree char *function = write_subscript_function(&accessor, columns, keeps_rows);

    return accessor_add_function(&accessor, function);
}
