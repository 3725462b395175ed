/* Dynamic shared memory: the pieces that the kernel's pointers cut from it, and its size in the launches. */
#include "fix/edit/rewrite.h"

#include <string.h>

GPtrArray *
find_extern_arrays(const KernelSyntax *syntax)
{
    GPtrArray *arrays = g_ptr_array_new();

    for (unsigned i = 0; i < syntax->nodes->len; i++) {
        SyntaxNode *node = syntax->nodes->pdata[i];

        if (node->is_shared && node->is_extern)
            g_ptr_array_add(arrays, node);
    }
    return arrays;
}

static const Array *
array_of_region(const Rewrite *rewrite, unsigned index)
{
    return ((const Region *) rewrite->change->regions->pdata[index])->array;
}

/* The piece that a variable points to, or NULL. The members of a struct are named after their pointer. */
static const Array *
piece_of(const Rewrite *rewrite, const SyntaxNode *variable)
{
    bool is_pointer =
        variable->type.category == CATEGORY_POINTER || variable->type.category == CATEGORY_REFERENCE;

    for (unsigned i = 0;
         variable->kind == CXCursor_VarDecl && is_pointer && i < rewrite->change->regions->len; i++) {
        const Array *array = array_of_region(rewrite, i);

        if (array->storage >= STORAGE_MEMBER && strcspn(array->name, ".-[") == strlen(variable->name) &&
            g_str_has_prefix(array->name, variable->name))
            return array;
    }
    return NULL;
}

GPtrArray *
find_other_pieces(const Rewrite *rewrite)
{
    GPtrArray *pieces = g_ptr_array_new();

    for (unsigned i = 0; rewrite->is_dynamic && i < rewrite->syntax->nodes->len; i++) {
        SyntaxNode *node = rewrite->syntax->nodes->pdata[i];

        if (node->token != rewrite->declaration->token && piece_of(rewrite, node) != NULL)
            g_ptr_array_add(pieces, node);
    }
    return pieces;
}

bool
check_piece_is_apart(const Rewrite *rewrite, UseQuery query)
{
    g_autoptr(GPtrArray) buffers = find_extern_arrays(rewrite->syntax), pieces = find_other_pieces(rewrite);
    bool starts_with_array = false;

    for (unsigned i = 0; i < rewrite->change->regions->len; i++)
        starts_with_array |= array_of_region(rewrite, i)->storage == STORAGE_EXTERN;
    g_ptr_array_extend(pieces, rewrite->twins, NULL, NULL);
    query.declarations = buffers;
    query.pieces = pieces;

    g_autoptr(ArrayUses) uses = array_uses_new(&query, rewrite->error);

    for (unsigned i = 0; uses != NULL && i < uses->all->len; i++) {
        const ArrayUse *use = uses->all->pdata[i];

        if (use->kind > USE_OFFSET && use->kind != USE_PIECE &&
            (use->kind == USE_UNSEEN || !starts_with_array))
            return refuse_at(rewrite->error, use->token,
                             "the buffer that holds %s is used here without its pointer", rewrite->name);
    }
    return uses != NULL;
}

/* How a piece's pointer is worked out. */
typedef struct {
    const SyntaxNode *from; /* the buffer or another piece; NULL if it is neither */
    GPtrArray *offsets;     /* SyntaxNode: the integers that are added to pointers */
} PieceOrigin;

static void
read_origin(const Rewrite *rewrite, const SyntaxNode *node, PieceOrigin *origin)
{
    if (node->declaration != NULL && (node->declaration->is_shared || piece_of(rewrite, node->declaration)))
        origin->from = node->declaration;
    for (SyntaxNode *child = node->child; child != NULL; child = child->next) {
        if (child->type.category != CATEGORY_INTEGER)
            read_origin(rewrite, child, origin);
        else if (node->kind == CXCursor_BinaryOperator || node->kind == CXCursor_ArraySubscriptExpr)
            g_ptr_array_add(origin->offsets, child);
    }
}

/* Asserts that a piece's offsets stay as they are, or with `multiple_bytes` that they stay multiples of it.
 * False if one is not such a constant. */
static bool
assert_offsets(Rewrite *rewrite, const SyntaxNode *piece, const GPtrArray *offsets, uint32_t multiple_bytes)
{
    for (unsigned i = 0; i < offsets->len; i++) {
        const SyntaxNode *offset = offsets->pdata[i],
                         *pointer = offset->next ? offset->next : offset->parent->child;
        uint32_t step_bytes = MAX(pointer->target.size_bytes, 1),
                 multiple = ratio_of(multiple_bytes, step_bytes).numerator;
        SourceSpan span = span_without_parentheses(node_span(offset));
        g_autofree char *text = span_text(span);
        int64_t value;

        if (!node_constant(offset, &value) || *text == '\0' || (multiple != 0 && value % multiple != 0))
            return false;

        g_autofree char *condition = g_strdup_printf(
            span_has_operator(rewrite->syntax->source, span, BELOW_PRODUCT) ? "(%s) %s %u%s" : "%s %s %u%s",
            text, multiple != 0 ? "%" : "==", multiple != 0 ? multiple : (uint32_t) value,
            multiple != 0 ? " == 0" : "");

        if (!span_is_number(span, &value))
            add_assertion(rewrite, piece, condition);
    }
    return true;
}

/* Whether the edit may rely on where the pieces lie, up to the end of the array. */
static bool
assert_places(Rewrite *rewrite, const GPtrArray *pieces, uint32_t multiple_bytes)
{
    const Array *array = rewrite->change->before;
    uint32_t next_byte = UINT32_MAX;
    RewriteMark mark = rewrite_mark(rewrite);

    for (unsigned i = 0; i < pieces->len; i++) {
        uint32_t base_bytes = piece_of(rewrite, pieces->pdata[i])->base_bytes;

        next_byte = base_bytes > array->base_bytes ? MIN(next_byte, base_bytes) : next_byte;
    }
    for (unsigned i = 0; i < pieces->len; i++) {
        const SyntaxNode *piece = pieces->pdata[i];
        g_autoptr(GPtrArray) offsets = g_ptr_array_new();
        PieceOrigin origin = { NULL, offsets };

        if (piece_of(rewrite, piece)->base_bytes > next_byte)
            continue;
        read_origin(rewrite, piece, &origin);
        if (origin.from == NULL || !assert_offsets(rewrite, piece, offsets, multiple_bytes)) {
            rewrite_undo(rewrite, mark);
            return false;
        }
    }
    return true;
}

/* A piece that is worked out from one that moves needs no edit. */
static bool
move_later_pieces(Rewrite *rewrite, const GPtrArray *pieces, uint32_t bytes, BufferChange *buffer)
{
    uint32_t base_bytes = rewrite->change->before->base_bytes;

    for (unsigned i = 0; i < pieces->len; i++) {
        SyntaxNode *piece = pieces->pdata[i];
        g_autoptr(GPtrArray) offsets = g_ptr_array_new();
        PieceOrigin origin = { NULL, offsets };

        read_origin(rewrite, piece, &origin);
        if (piece_of(rewrite, piece)->base_bytes <= base_bytes ||
            (origin.from && !origin.from->is_shared &&
             piece_of(rewrite, origin.from)->base_bytes > base_bytes))
            continue;
        if (origin.from == NULL || piece->type.category != CATEGORY_POINTER || piece->target.rank > 0 ||
            piece->target.size_bytes == 0 || bytes % piece->target.size_bytes != 0 ||
            node_span(piece->initializer).first == NULL)
            return refuse_at(rewrite->error, piece->token,
                             "%s would have to move up by %u B to make room for %s", piece->name, bytes,
                             rewrite->name);
        g_hash_table_insert(
            buffer->moves, piece,
            GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(buffer->moves, piece)) + bytes));
    }
    buffer->added_bytes += bytes;
    return true;
}

bool
make_room_in_buffer(Rewrite *rewrite, BufferChange *buffer)
{
    const Array *array = rewrite->change->before;
    SizeChange size = rewrite->size;
    g_autoptr(GPtrArray) pieces = find_other_pieces(rewrite);
    bool grows = size.ratio.numerator > size.ratio.denominator, is_last = true;

    for (unsigned i = 0; i < pieces->len; i++)
        is_last &= piece_of(rewrite, pieces->pdata[i])->base_bytes <= array->base_bytes;
    if (array->storage == STORAGE_POINTER)
        g_ptr_array_extend(pieces, rewrite->twins, NULL, NULL);
    if (is_last)
        buffer->last_piece = size;
    if (!grows && (size.multiple_bytes == 1 || assert_places(rewrite, pieces, size.multiple_bytes)))
        return true;
    if (size.needs_alignment || (grows && !is_last && !assert_places(rewrite, pieces, 0)))
        return refuse_at(rewrite->error, rewrite->declaration->token,
                         "this layout needs constant offsets for %s and the piece after it%s", rewrite->name,
                         grows ? "" : ", in whole blocks of its swizzle");
    if (grows && is_last)
        return true;
    /* Wherever the piece ends, one more block holds what the swizzle moves past that end. */
    if (is_last)
        buffer->last_piece = same_size;
    return move_later_pieces(
        rewrite, pieces,
        round_up(grows ? scaled_size(array->size_bytes, size.ratio, 0, 1) - array->size_bytes
                       : size.multiple_bytes,
                 BANK_ROW_BYTES),
        buffer);
}

static int
angle_bracket_direction(const SourceToken *token)
{
    return token_is(token, "<") - token_is(token, ">") - 2 * token_is(token, ">>");
}

/* What stands between <<< and >>> after a kernel's name, or else the token after its template arguments. */
static SourceSpan
launch_configuration(const SourceToken *name, const SourceToken **after)
{
    const SourceToken *token = name + 1, *last;

    for (int depth = 0;
         token != NULL && *token->text && (depth > 0 || token_is(token, "<")) && !token_is(token, ";");
         token += token != NULL) {
        depth += angle_bracket_direction(token);
        token = token_is(token, "(") ? token_partner(token) : token;
    }
    *after = token;
    if (!token_is_chevron(token, "<<", "<"))
        return (SourceSpan){ NULL };
    for (last = token + 2; *last->text && !token_is_chevron(last, ">>", ">"); last++)
        continue;
    return *last->text && last > token + 2 ? (SourceSpan){ token + 2, last - 1 } : (SourceSpan){ NULL };
}

typedef struct {
    GArray *sizes, *limits; /* SourceSpan: in launches, and in calls of cudaFuncSetAttribute */
    bool lacks_a_size;      /* a launch does not show it */
    const SourceToken *address_taken;
} Launches;

/* A comma between template arguments, as in `blocks<16, 16>(n)`, would move the size. */
static void
add_launch(Launches *launches, SourceSpan arguments, unsigned size_index)
{
    SourceSpan size = span_argument(arguments, size_index);
    bool is_certain = size.first != NULL;

    for (unsigned i = 0; i <= size_index; i++) {
        SourceSpan argument = span_argument(arguments, i);
        int depth = 0;

        for (const SourceToken *token = argument.first; token != NULL && token <= argument.last; token++)
            depth += angle_bracket_direction(token);
        is_certain &= depth <= 0;
    }
    if (is_certain)
        g_array_append_val(launches->sizes, size);
    launches->lacks_a_size |= !is_certain;
}

static void
read_mention(const SourceToken *name, Launches *launches)
{
    const SourceToken *after, *group = token_group(name);
    SourceSpan configuration = launch_configuration(name, &after);
    const char *callee = token_is(group, "(") ? group[-1].text : "";
    /* The commas of template arguments part no arguments. */
    SourceSpan rest = *callee && token_is(after, ",") && token_partner(group) > after + 1
                          ? (SourceSpan){ after + 1, token_partner(group) - 1 }
                          : (SourceSpan){ NULL };

    if (configuration.first != NULL) {
        add_launch(launches, configuration, 2);
    } else if (g_str_equal(callee, "cudaFuncSetAttribute") &&
               token_is(rest.first, "cudaFuncAttributeMaxDynamicSharedMemorySize")) {
        g_array_append_vals(launches->limits, (SourceSpan[]){ span_argument(rest, 1) }, 1);
    } else if (g_str_equal(callee, "cudaLaunchKernel") ||
               g_str_equal(callee, "cudaLaunchCooperativeKernel")) {
        add_launch(launches, rest, 3);
    } else if (!token_is_among(after, "( <<") && !g_str_has_prefix(callee, "cudaFunc") &&
               !g_str_has_prefix(callee, "cudaOccupancy")) {
        launches->address_taken = name;
    }
}

static bool
is_size_of_a_launch(const Launches *launches, SourceSpan span)
{
    g_autofree char *text = span_text(span);

    for (unsigned i = 0; i < launches->sizes->len; i++) {
        g_autofree char *size = span_text(g_array_index(launches->sizes, SourceSpan, i));

        if (g_str_equal(size, text))
            return true;
    }
    return false;
}

/* A limit grows only where it is a launch's size, or a number that is too small. Another may be the most that
 * the GPU has, and a call that asks for more fails. */
static void
rewrite_limits(const Rewrite *rewrite, const Launches *launches, const BufferChange *buffer,
               uint32_t old_bytes, uint32_t new_bytes)
{
    SizeChange size = buffer->last_piece;

    for (unsigned i = 0; i < launches->limits->len; i++) {
        SourceSpan limit = g_array_index(launches->limits, SourceSpan, i);
        int64_t number;
        bool is_number = span_is_number(limit, &number);

        if (is_size_of_a_launch(launches, limit))
            edit_scale(rewrite->edits, limit, size.ratio, buffer->added_bytes, size.multiple_bytes);
        else if (is_number && number < new_bytes)
            edit_add(rewrite->edits, limit, new_bytes - number, false);
        else if (!is_number && new_bytes > old_bytes)
            add_note(rewrite->notes,
                     "Check that cudaFuncSetAttribute allows %s %u B of dynamic shared memory.",
                     rewrite->syntax->kernel->name, new_bytes);
    }
}

bool
launches_anything(const UserSource *source)
{
    for (unsigned i = 0; i < source->files->len; i++) {
        for (const SourceToken *token = ((const UserFile *) source->files->pdata[i])->tokens + 1;
             *token->text; token++) {
            if (token_is_chevron(token, "<<", "<") || g_str_has_prefix(token->text, "cudaLaunch"))
                return true;
        }
    }
    return false;
}

static uint32_t
dynamic_bytes_of(const Rewrite *rewrite)
{
    uint32_t first_byte = UINT32_MAX, end_byte = 0;

    for (unsigned i = 0; i < rewrite->change->regions->len; i++) {
        const Array *array = array_of_region(rewrite, i);

        if (array->storage == STORAGE_EXTERN || array->storage == STORAGE_POINTER)
            first_byte = MIN(first_byte, array->base_bytes);
        end_byte = MAX(end_byte, array->base_bytes + array->size_bytes);
    }
    return end_byte - MIN(first_byte, end_byte);
}

/* A kernel with only static arrays then fails to compile. With dynamic ones it is the launch that fails. */
static bool
needs_higher_limit(const Rewrite *rewrite, int64_t added_bytes)
{
    g_autoptr(GPtrArray) externs = find_extern_arrays(rewrite->syntax);
    uint32_t shared_bytes = rewrite->change->launch->shared_bytes;

    return externs->len > 0 && shared_bytes <= STATIC_SHARED_LIMIT_BYTES &&
           shared_bytes + added_bytes > STATIC_SHARED_LIMIT_BYTES;
}

bool
rewrite_buffer(const Rewrite *rewrite, const BufferChange *buffer, int32_t *bytes_added)
{
    const SyntaxNode *kernel = rewrite->syntax->kernel;
    const GPtrArray *mentions = mentions_of(rewrite->syntax->source, kernel->name);
    SizeChange size = buffer->last_piece;
    uint32_t old_bytes = dynamic_bytes_of(rewrite);
    uint32_t added_bytes =
        scaled_size(old_bytes, size.ratio, buffer->added_bytes, size.multiple_bytes) - old_bytes;
    g_autoptr(GArray) sizes = g_array_new(FALSE, FALSE, sizeof(SourceSpan));
    g_autoptr(GArray) limits = g_array_new(FALSE, FALSE, sizeof(SourceSpan));
    Launches launches = { sizes, limits };
    GHashTableIter moves;
    void *piece, *bytes;

    for (g_hash_table_iter_init(&moves, buffer->moves); g_hash_table_iter_next(&moves, &piece, &bytes);)
        edit_add(rewrite->edits, node_span(((SyntaxNode *) piece)->initializer),
                 GPOINTER_TO_UINT(bytes) / ((SyntaxNode *) piece)->target.size_bytes, false);
    for (unsigned i = 0; i < mentions->len; i++)
        read_mention(mentions->pdata[i], &launches);
    if (limits->len == 0 &&
        needs_higher_limit(rewrite, (int64_t) added_bytes + buffer->added_elsewhere_bytes))
        return refuse_at(rewrite->error, kernel->token,
                         "%s would pass 48 KiB of shared memory, for which it needs cudaFuncSetAttribute",
                         kernel->name);
    if (size.ratio.numerator == size.ratio.denominator && size.multiple_bytes == 1 &&
        buffer->added_bytes == 0)
        return true;
    *bytes_added = MAX(*bytes_added, (int32_t) added_bytes);
    if (added_bytes > 0 && launches.address_taken != NULL && launches_anything(rewrite->syntax->source))
        return refuse_at(
            rewrite->error, launches.address_taken,
            "%s needs %u B more dynamic shared memory, and its launch from here cannot be followed",
            kernel->name, added_bytes);
    for (unsigned i = 0; i < sizes->len; i++)
        edit_scale(rewrite->edits, g_array_index(sizes, SourceSpan, i), size.ratio, buffer->added_bytes,
                   size.multiple_bytes);
    rewrite_limits(rewrite, &launches, buffer, old_bytes, old_bytes + added_bytes);
    if (sizes->len > 0 && !launches.lacks_a_size && launches.address_taken == NULL)
        return true;
    if (added_bytes > 0)
        add_note(rewrite->notes, "Launch %s with %u B of dynamic shared memory in place of %u.", kernel->name,
                 old_bytes + added_bytes, old_bytes);
    else
        add_note(rewrite->notes, "Launch %s with a multiple of %u B of dynamic shared memory.", kernel->name,
                 size.multiple_bytes);
    return true;
}
