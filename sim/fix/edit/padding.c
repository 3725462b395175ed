/* Longer or shorter rows, with no accessor. Subscripts of rows follow the declaration by themselves. In flat
 * arithmetic such as `r * BK + c` the pitch changes, which is right only if the other terms stay within a
 * row. So the column of every address is followed as an interval, and checked at each access. */
#include "fix/edit/rewrite.h"

#include "fix/edit/intervals.h"

enum {
    MAX_COLUMN_UPDATES = 16, /* a column that grows more often is in a loop */
    MAX_PITCH_SPELLINGS = 4,
    MAX_SPLIT_STEPS = 1 << 16,
    MAX_SPLIT_DEPTH = 64,
};

/* An expression that is the length of some rows, in units of `unit_bytes`. */
typedef struct {
    const SyntaxNode *node;
    int64_t unit_bytes, n_rows;
} Pitch;

typedef struct {
    Interval bytes; /* from the start of the row */
    bool has_row;   /* the address has a term for the row */
    unsigned n_updates;
} Column;

typedef struct {
    Rewrite *rewrite;
    uint32_t row_bytes;
    int32_t added_bytes;
    Intervals *intervals;
    /* Other instances of a template may give two names of equal value different ones, so all pitches must be
     * spelled alike. A flat array's spelling is the first that is met and has not failed before. */
    const char *spelling;
    bool is_fixed; /* it is the same in every instance */
    GPtrArray *failed_spellings;
    GArray *pitches;
    GPtrArray *carriers; /* references to variables that have a pitch in their value */
    /* In another branch of #if. It stays, so nothing but the declaration may change. */
    const ArrayUse *other_declaration;
    unsigned n_steps, depth;
} Padder;

static bool
is_same_in_all_instances(const SyntaxNode *node, unsigned depth)
{
    if (node->kind == CXCursor_DeclRefExpr)
        return depth < MAX_PITCH_SPELLINGS && node_definition(node) &&
               is_same_in_all_instances(node_definition(node), depth + 1);
    if (node->kind == CXCursor_CallExpr || node->kind == CXCursor_MemberRefExpr ||
        (node->kind == CXCursor_UnaryExpr && node->syntax->has_type_parameters))
        return false;
    for (const SyntaxNode *child = node->child; child != NULL; child = child->next) {
        if (!is_same_in_all_instances(child, depth))
            return false;
    }
    return true;
}

/* What a variable or parameter stands for. */
static const SyntaxNode *
origin_of(const SyntaxNode *node)
{
    for (unsigned i = 0; i < MAX_PITCH_SPELLINGS; i++) {
        const SyntaxNode *variable = node_unwrapped(node)->declaration,
                         *value = node_definition(node_unwrapped(node));

        if (variable && variable->kind == CXCursor_ParmDecl && variable->parent &&
            variable->parent->references && variable->parent->references->len > 0)
            value = call_argument(variable->parent->references->pdata[0], parameter_index(variable));
        if (value == NULL || node_unwrapped(value)->kind == CXCursor_IntegerLiteral)
            break;
        node = value;
    }
    return node;
}

static const char *
spelling_of(const SyntaxNode *node)
{
    g_autofree char *text = span_text(span_without_parentheses(node_extent(origin_of(node))));

    return g_string_chunk_insert_const(node->syntax->source->strings, text);
}

static void
use_spelling(Padder *padder, const SyntaxNode *node)
{
    padder->spelling = spelling_of(node);
    padder->is_fixed = is_same_in_all_instances(origin_of(node), 0);
}

static bool
take_as_pitch(Padder *padder, const SyntaxNode *node, int64_t unit_bytes)
{
    Interval value = interval_of(padder->intervals, node);
    Pitch pitch = { node, unit_bytes, value.low * unit_bytes / padder->row_bytes };
    int64_t number;

    if (value.low != value.high || value.needs_block_shape || pitch.n_rows <= 0 ||
        value.low * unit_bytes % padder->row_bytes != 0 ||
        padder->added_bytes * pitch.n_rows % unit_bytes != 0 || node_span(node).first == NULL)
        return false;
    if (padder->spelling == NULL && pitch.n_rows == 1 &&
        !g_ptr_array_find(padder->failed_spellings, spelling_of(node), NULL))
        use_spelling(padder, node);

    bool is_number = span_is_number(span_without_parentheses(node_span(node)), &number);
    bool agrees =
        is_number
            ? padder->is_fixed
            : pitch.n_rows == 1 && padder->spelling != NULL &&
                  (spelling_of(node) == padder->spelling ||
                   (g_ascii_isdigit(*padder->spelling) && is_same_in_all_instances(origin_of(node), 0)));

    if (agrees)
        g_array_append_val(padder->pitches, pitch);
    return agrees;
}

static Interval split(Padder *padder, const SyntaxNode *node, int64_t unit_bytes);

/* Splits an expression, and keeps the result only if it has a pitch and, if so wished, no column. */
static bool
try_split(Padder *padder, const SyntaxNode *node, int64_t unit_bytes, Interval *column)
{
    unsigned n_pitches = padder->pitches->len, n_carriers = padder->carriers->len;
    Interval found = split(padder, node, unit_bytes);

    if (padder->pitches->len > n_pitches && (column != NULL || (found.low == 0 && found.high == 0))) {
        if (column != NULL)
            *column = found;
        return true;
    }
    g_array_set_size(padder->pitches, n_pitches);
    g_ptr_array_set_size(padder->carriers, n_carriers);
    return false;
}

static bool
split_product(Padder *padder, const SyntaxNode *left, const SyntaxNode *right, int64_t unit_bytes,
              Interval *column)
{
    int64_t factor;

    *column = (Interval){ 0 };
    if (try_split(padder, right, unit_bytes, NULL) || try_split(padder, left, unit_bytes, NULL))
        return true;
    /* As in `(r * BK + c) * sizeof(half)`. */
    for (unsigned side = 0; side < 2; side++) {
        const SyntaxNode *constant = side ? left : right;

        if (node_unwrapped(constant)->kind != CXCursor_DeclRefExpr && node_constant(constant, &factor) &&
            factor > 0 && factor * unit_bytes < padder->row_bytes &&
            try_split(padder, side ? right : left, unit_bytes * factor, column))
            return true;
    }
    return false;
}

static Interval
split_parts(Padder *padder, const SyntaxNode *whole, int64_t unit_bytes)
{
    const SyntaxNode *node = node_unwrapped(whole), *definition = node_definition(node);
    const char *symbol = node->kind == CXCursor_BinaryOperator ? node_operator(node) : "";
    Interval column;

    if (take_as_pitch(padder, whole, unit_bytes) ||
        (node != whole && take_as_pitch(padder, node, unit_bytes)))
        return (Interval){ 0 };
    if (g_str_equal(symbol, "+") || g_str_equal(symbol, "-")) {
        column = split(padder, node->child, unit_bytes);
        return interval_sum(
            column, interval_scaled(split(padder, node->child->next, unit_bytes), *symbol == '+' ? 1 : -1));
    }
    if (g_str_equal(symbol, "*") &&
        split_product(padder, node->child, node->child->next, unit_bytes, &column))
        return column;
    if (definition != NULL && definition->function != NULL &&
        try_split(padder, definition, unit_bytes, &column)) {
        g_ptr_array_add(padder->carriers, (SyntaxNode *) node);
        return column;
    }
    return interval_scaled(interval_of(padder->intervals, node), unit_bytes);
}

/* Collects the pitches in an offset, and returns the bytes that its other terms add up to. */
static Interval
split(Padder *padder, const SyntaxNode *node, int64_t unit_bytes)
{
    if (++padder->n_steps > MAX_SPLIT_STEPS || padder->depth == MAX_SPLIT_DEPTH || unit_bytes == 0)
        return any_value;
    padder->depth++;

    Interval column = split_parts(padder, node, unit_bytes);

    padder->depth--;
    return column;
}

static bool
is_subscript_of_row(const Padder *padder, const ArrayUse *use)
{
    const SyntaxNode *base = use_is_subscript(use) ? node_unwrapped(use->node->child) : NULL;

    return base != NULL && base->type.rank == 1 && base->type.size_bytes == padder->row_bytes &&
           (base->declaration == NULL || base->declaration->type.category == CATEGORY_REFERENCE);
}

/* C++ demands that a subscript stay within its row, so one of unknown size is trusted. */
static Column
after_offset(Padder *padder, const ArrayUse *use, Column column)
{
    unsigned n_pitches = padder->pitches->len;
    Interval offset = { use->step.size_bytes, use->step.size_bytes };

    if (use->step.row_bytes == padder->row_bytes) {
        column.has_row |= !use_adds_nothing(use);
        return column;
    }
    if (is_subscript_of_row(padder, use) && column.bytes.high == 0) {
        offset = interval_scaled(interval_of(padder->intervals, use->operand), use->step.size_bytes);

        bool runs_over_rows = !column.has_row && offset.high >= padder->row_bytes && offset.high < UNBOUNDED;

        column.bytes =
            runs_over_rows ? offset
            : !use->moves_on
                ? (Interval){ 0 }
                : (Interval){ MAX(offset.low, 0), MIN(offset.high, padder->row_bytes - use->step.size_bytes),
                              offset.needs_block_shape };
        return column;
    }
    if (use->operand != NULL)
        offset = split(padder, use->operand, use->step.size_bytes);
    column.bytes =
        interval_sum(column.bytes, use->sign != 0 ? interval_scaled(offset, use->sign) : any_value);
    column.has_row |= padder->pitches->len > n_pitches;
    return column;
}

static bool
check_access(const Padder *padder, const ArrayUse *use, Column column)
{
    const Rewrite *rewrite = padder->rewrite;
    uint32_t alignment_bytes = use->may_straddle ? 1 : use->width_bytes & -use->width_bytes;

    if (use->width_bytes > rewrite->element_bytes && padder->added_bytes % (int32_t) alignment_bytes != 0)
        return rewrite_refuse_use(rewrite, use);
    /* A column such as `i % 64` may be the row's last, but a vector or a fragment cannot start there. */
    if (alignment_bytes > 0 &&
        (rewrite->change->before->base_bytes | padder->row_bytes) % alignment_bytes == 0)
        column.bytes.high -= column.bytes.high % alignment_bytes;
    if (column.bytes.low < 0 ||
        column.bytes.high + use->width_bytes > padder->row_bytes + MIN(padder->added_bytes, 0) ||
        (column.bytes.needs_block_shape && !column.has_row))
        return refuse_at(
            rewrite->error, use->token,
            "this address may run from one row of %s into the next, so the rows cannot change in length",
            rewrite->name);
    if (column.bytes.needs_block_shape)
        add_note(
            rewrite->notes,
            "The new pitch of %s takes its columns to stay within a row, as they do with this block size.",
            rewrite->name);
    return true;
}

static bool
check_wmma(Padder *padder, const ArrayUse *use, Column column)
{
    Interval pitch = interval_scaled(interval_of(padder->intervals, use->operand), use->step.size_bytes);

    if (pitch.low != padder->row_bytes || pitch.high != pitch.low || node_span(use->operand).first == NULL)
        return refuse_at(padder->rewrite->error, use->token,
                         "wmma has a pitch here that is not the row length of %s, or is inside a macro",
                         padder->rewrite->name);
    if (padder->spelling == NULL)
        use_spelling(padder, use->operand);
    g_array_append_val(padder->pitches, ((Pitch){ use->operand, use->step.size_bytes, 1 }));
    return check_access(padder, use, column);
}

static bool
check_end(Padder *padder, const ArrayUse *use, Column column)
{
    if (use->kind == USE_ACCESS)
        return check_access(padder, use, column);
    if (use->kind == USE_WMMA)
        return check_wmma(padder, use, column);
    if (use->kind == USE_UNSEEN && use->node->is_shared && unseen_is_declaration(use)) {
        padder->other_declaration = use;
        return true;
    }
    return (use->kind == USE_UNSEEN && padder->rewrite->row_bytes != 0 &&
            unseen_element(padder->rewrite, use, ABS(padder->added_bytes))) ||
           rewrite_refuse_use(padder->rewrite, use);
}

/* Joins a column into what is known at a use. Returns whether that has changed. */
static bool
update_column(GHashTable *columns, const ArrayUse *use, Column column)
{
    Column *known = g_hash_table_lookup(columns, use);

    if (known == NULL)
        return g_hash_table_insert(columns, (ArrayUse *) use,
                                   g_memdup2(&(Column){ column.bytes, column.has_row }, sizeof column));

    Column old = *known;

    known->bytes = ++known->n_updates > MAX_COLUMN_UPDATES &&
                           (column.bytes.low < old.bytes.low || column.bytes.high > old.bytes.high)
                       ? any_value
                       : interval_union(old.bytes, column.bytes);
    known->has_row &= column.has_row;
    return known->bytes.low != old.bytes.low || known->bytes.high != old.bytes.high ||
           known->has_row != old.has_row || known->bytes.needs_block_shape != old.bytes.needs_block_shape;
}

static bool
follow_columns(Padder *padder)
{
    const ArrayUses *uses = padder->rewrite->uses;
    g_autoptr(GHashTable) columns = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) waiting = g_ptr_array_copy(uses->roots, NULL, NULL);

    for (unsigned i = 0; i < waiting->len; i++)
        update_column(columns, waiting->pdata[i], (Column){ 0 });
    for (unsigned i = 0; i < waiting->len; i++) {
        const ArrayUse *use = waiting->pdata[i];
        Column column = *(Column *) g_hash_table_lookup(columns, use);

        if (use->width_bytes == 0)
            continue;
        if (use->kind > USE_OFFSET && !check_end(padder, use, column))
            return false;
        if (use->kind == USE_OFFSET)
            column = after_offset(padder, use, column);
        for (unsigned j = 0; j < use->next->len; j++) {
            if (update_column(columns, use->next->pdata[j], column))
                g_ptr_array_add(waiting, use->next->pdata[j]);
        }
    }
    return true;
}

/* A variable such as `index = r * BK + c` changes its value, so it must serve for nothing else. */
static bool
check_carriers(const Padder *padder)
{
    g_autoptr(GHashTable) carriers = g_hash_table_new(NULL, NULL), checked = g_hash_table_new(NULL, NULL);

    for (unsigned i = 0; i < padder->carriers->len; i++)
        g_hash_table_add(carriers, padder->carriers->pdata[i]);
    for (unsigned i = 0; i < padder->carriers->len; i++) {
        SyntaxNode *variable = ((const SyntaxNode *) padder->carriers->pdata[i])->declaration;

        if (!g_hash_table_add(checked, variable))
            continue;

        g_autoptr(GPtrArray) others = unseen_mentions(variable, variable->references);

        for (unsigned j = 0; j < variable->references->len; j++) {
            const SyntaxNode *reference = variable->references->pdata[j];

            if (!g_hash_table_contains(carriers, reference))
                g_ptr_array_add(others, (SourceToken *) reference->token);
        }
        if (others->len > 0)
            return refuse_at(padder->rewrite->error, others->pdata[0],
                             "%s holds the pitch of %s, and is used for something else here", variable->name,
                             padder->rewrite->name);
    }
    return true;
}

/* The expression of a dimension. */
static const SyntaxNode *
child_in_brackets(const SyntaxNode *node, const SourceToken *bracket)
{
    const SyntaxNode *child = node->child;

    while (child != NULL && node_extent(child).first != bracket + 1)
        child = child->next;
    return child;
}

/* In `BK + PAD`, another instance's PAD may be less than what is taken away, so the term goes as a whole. */
static bool
change_length(Padder *padder, const SyntaxNode *node, SourceSpan span, int64_t amount, bool is_factor)
{
    Rewrite *rewrite = padder->rewrite;
    const SyntaxNode *sum = node != NULL ? node_unwrapped(node) : NULL;
    const SyntaxNode *term = sum && node_has_operator(sum, "+") ? sum->child->next : NULL;
    SourceSpan last = term != NULL ? node_span(term) : span;
    int64_t number;

    if (term != NULL && last.first != NULL && node_constant(term, &number) && number > 0 && number == -amount)
        edit_drop_term(rewrite->edits, last);
    else if (amount > 0 || (span_is_number(last, &number) && number >= -amount) ||
             (node != NULL && is_same_in_all_instances(node, 0)))
        edit_add(rewrite->edits, span, amount, is_factor);
    else
        return refuse_at(rewrite->error, span.first,
                         "this row length of %s does not show its padding as a term", rewrite->name);
    return true;
}

static bool
edit_types(Padder *padder)
{
    Rewrite *rewrite = padder->rewrite;

    for (unsigned i = 0; i < rewrite->uses->all->len; i++) {
        const ArrayUse *use = rewrite->uses->all->pdata[i];
        const SourceToken *bracket;

        if (!find_row_length(rewrite, use, padder->row_bytes, &bracket))
            return false;
        if (bracket == NULL)
            continue;

        const SyntaxNode *length = child_in_brackets(use->node, bracket);
        int64_t n_columns = 0;

        if (length == NULL || !node_constant(length, &n_columns) ||
            padder->added_bytes * n_columns % padder->row_bytes != 0)
            return refuse_at(rewrite->error, use->token,
                             "the rows of %s cannot change by a whole element of this type", rewrite->name);
        if (use->is_root && padder->spelling == NULL)
            use_spelling(padder, length);
        if (!change_length(padder, length, span_inside(bracket),
                           padder->added_bytes * n_columns / padder->row_bytes, false))
            return false;
    }
    return true;
}

/* Rows that are declared have made a static array grow already. */
static bool
make_room(Padder *padder)
{
    Rewrite *rewrite = padder->rewrite;
    Ratio ratio = ratio_of(padder->row_bytes + MAX(padder->added_bytes, 0), padder->row_bytes);
    const SourceToken *bracket = declared_dimension(rewrite->declaration, 0);
    const SyntaxNode *size =
        bracket && !rewrite->is_dynamic ? child_in_brackets(rewrite->declaration, bracket) : NULL;

    rewrite->size.ratio = ratio;
    if (rewrite->row_bytes != 0 && rewrite->is_dynamic && !padder->is_fixed)
        assert_size(rewrite, rewrite->change->before->rank - 1,
                    ">=", padder->row_bytes + padder->added_bytes);
    if (rewrite->row_bytes != 0 || (size != NULL && try_split(padder, size, rewrite->element_bytes, NULL)))
        return true;
    if (size == NULL && !rewrite->is_dynamic)
        return refuse_at(rewrite->error, rewrite->declaration->token,
                         "the size of %s does not show its pitch", rewrite->name);
    if (!padder->is_fixed && padder->pitches->len > 0) {
        const Pitch *pitch = &g_array_index(padder->pitches, Pitch, 0);
        g_autofree char *condition = g_strdup_printf("(%s) == %u", padder->spelling,
                                                     (unsigned) (padder->row_bytes / pitch->unit_bytes));

        add_assertion(rewrite, rewrite->declaration, condition);
    }
    if (size != NULL)
        edit_scale(rewrite->edits, span_inside(bracket), ratio, 0, 1);
    return true;
}

static bool
pad(Padder *padder)
{
    if (!edit_types(padder) || !follow_columns(padder))
        return false;
    do {
        if (!make_room(padder))
            return false;
    } while (rewrite_next_twin(padder->rewrite));
    if (padder->other_declaration != NULL && padder->pitches->len + padder->rewrite->edited->len > 0)
        return rewrite_refuse_use(padder->rewrite, padder->other_declaration);
    if (!check_carriers(padder))
        return false;
    for (unsigned i = 0; i < padder->pitches->len; i++) {
        Pitch pitch = g_array_index(padder->pitches, Pitch, i);
        SourceSpan span = node_span(pitch.node);
        const SourceToken *group = token_group(span.first);
        /* The argument of a macro may become a factor. */
        bool stands_alone = token_is_among(span.first - 1, "[ = += -= ,") &&
                            token_is_among(span.last + 1, "] ; , )") &&
                            (!token_is(group, "(") || !group[-1].is_name ||
                             !g_hash_table_contains(padder->rewrite->syntax->source->macros, group[-1].text));

        if (!rewrite_claim(padder->rewrite, pitch.node) ||
            !change_length(padder, pitch.node, span, padder->added_bytes * pitch.n_rows / pitch.unit_bytes,
                           !stands_alone))
            return false;
    }
    return true;
}

bool
rewrite_row_length(Rewrite *rewrite, uint32_t row_bytes, int32_t added_bytes)
{
    g_autoptr(Intervals) intervals = intervals_new(rewrite->change->launch->block);
    g_autoptr(GPtrArray) failed_spellings = g_ptr_array_new();
    RewriteMark mark = rewrite_mark(rewrite);
    g_autoptr(GError) first_error = NULL; /* later tries fail merely for want of the pitch */

    for (;;) {
        g_autoptr(GArray) pitches = g_array_new(FALSE, FALSE, sizeof(Pitch));
        g_autoptr(GPtrArray) carriers = g_ptr_array_new();
        Padder padder = { rewrite,
                          row_bytes,
                          added_bytes,
                          intervals,
                          .failed_spellings = failed_spellings,
                          .pitches = pitches,
                          .carriers = carriers };

        if (pad(&padder))
            return true;
        if (first_error == NULL && rewrite->error != NULL)
            first_error = g_steal_pointer(rewrite->error);
        rewrite_undo(rewrite, mark);
        if (rewrite->row_bytes != 0 || padder.spelling == NULL ||
            failed_spellings->len == MAX_PITCH_SPELLINGS)
            break;
        g_ptr_array_add(failed_spellings, (char *) padder.spelling);
    }
    if (first_error != NULL)
        g_propagate_error(rewrite->error, g_steal_pointer(&first_error));
    return false;
}
