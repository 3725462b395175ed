/* Calls that take shared addresses and stand for many accesses: wmma's loads and stores, cuda::memcpy_async,
 * and the language's own wgmma and TMA statements.
 *
 * None of their names is reserved. A call is one of these only if the layout does not define the name and
 * passes it an address that may be shared, which no undefined function may be given. */
#include "base/error.h"
#include "layout/parse/parser.h"
#include "layout/run/relevance.h"

enum {
    WIDEST_COPY_BYTES = 16,
};

typedef struct {
    const Token *name; /* its template arguments follow it, unread */
    const Expression *arguments;
    unsigned n_arguments;
    GPtrArray *steps;
} LibraryCall;

/* The index of the name, which may have a namespace, among `names`; else an error. */
static unsigned
parse_choice(Parser *p, const char *const *names)
{
    const Symbol *symbol = NULL;
    const Token *name = take_qualified_name(p, &symbol);
    const char *text = symbol != NULL && symbol->kind == SYMBOL_TYPE ? symbol->type->name : name->text;

    for (unsigned i = 0; names[i] != NULL; i++)
        if (strcmp(names[i], text) == 0)
            return i;
    parser_fail(p, name, "expected %s or one of its kin", names[0]);
    return 0;
}

static bool
is_bfloat16(const Type *type)
{
    return strstr(type->name, "bf") != NULL;
}

static WmmaElement
parse_fragment_element(Parser *p)
{
    const Token *at = peek(p, 0);
    const Type *type = parse_type_name(p).type;

    if (strcmp(type->name, "tf32") == 0 || (type->kind == TYPE_REAL && type->size_bytes == 4))
        return WMMA_FLOAT;
    if (type->kind == TYPE_REAL && type->size_bytes > 1)
        return type->size_bytes == 8 ? WMMA_DOUBLE : is_bfloat16(type) ? WMMA_BFLOAT16 : WMMA_HALF;
    if (type->kind != TYPE_INTEGER || (type->size_bytes != 1 && type->size_bytes != 4))
        parser_fail(p, at, "wmma fragments of %s are not read", type->name);
    return type->size_bytes == 1 ? WMMA_INT8 : WMMA_INT;
}

/* fragment = "<" use "," m "," n "," k "," type ("," ("row_major" | "col_major"))? ">" */
static void
parse_fragment(Parser *p, Type *type)
{
    WmmaFragment *fragment = unit_make(p->unit, WmmaFragment);
    unsigned *extents[] = { &fragment->m, &fragment->n, &fragment->k };

    fragment->use = parse_choice(p, WORDS("matrix_a", "matrix_b", "accumulator"));
    for (size_t i = 0; i < G_N_ELEMENTS(extents); i++) {
        expect(p, ",");
        *extents[i] = parse_constant_between(p, "an extent of a wmma fragment", 1, UINT8_MAX);
    }
    expect(p, ",");
    fragment->element = parse_fragment_element(p);
    if (fragment->use != WMMA_ACCUMULATOR)
        expect(p, ",");
    if (fragment->use != WMMA_ACCUMULATOR || take_if(p, ","))
        fragment->is_column_major = parse_choice(p, WORDS("row_major", "col_major", "void")) == 1;
    type->fragment = fragment;
}

const Type *
accept_library_type(Parser *p, const Token *name)
{
    bool is_fragment = token_is(name, "fragment");

    if (!next_is(p, "<") || (!is_fragment && !token_is(name, "aligned_size_t")))
        return NULL;
    Checkpoint before = parser_checkpoint(p);
    Type *type = unit_make(p->unit, Type);

    *type = is_fragment ? type_unknown : type_unsigned_long;
    type->name = name->text;
    take(p);
    p->in_template_arguments = true;
    if (is_fragment)
        parse_fragment(p, type);
    else
        type->promised_alignment_bytes = parse_constant_between(p, "an alignment", 1, UINT16_MAX);
    p->in_template_arguments = before.in_template_arguments;
    expect_closing_angle(p);
    return parser_recover(p, before) == NULL ? type : NULL;
}

static bool
may_be_shared_address(Expression argument)
{
    bool is_address = argument.type->kind == TYPE_ARRAY || argument.type->kind == TYPE_POINTER;
    /* A pointer variable is local, but what it points to need not be. */
    bool is_held = argument.is_place && argument.type->kind == TYPE_POINTER;

    return is_address && (is_held || !address_is_local(argument.node));
}

static bool
is_plainly_shared(Expression argument)
{
    return may_be_shared_address(argument) && address_root(argument.node) != NULL &&
           address_root(argument.node)->shared != NULL;
}

/* The arguments that only decide data still make their accesses. */
static void
read_as_data(Parser *p, const LibraryCall *call, unsigned index)
{
    g_ptr_array_add(call->steps, new_conversion(p, value_of(p, call->arguments[index]), &type_unknown));
}

static Node *
add_access(Parser *p, const LibraryCall *call, AccessInfo access, Node *address, Node *more)
{
    Node *node =
        new_node(p, NODE_ACCESS, &type_int, call->name, (Node *[]){ address, more }, more != NULL ? 2 : 1);

    node->access = access;
    g_ptr_array_add(call->steps, node);
    return node;
}

/* load_matrix_sync(fragment, pointer, ldm, layout) or store_matrix_sync(pointer, fragment, ldm, layout) */
static bool
build_wmma(Parser *p, const LibraryCall *call)
{
    bool stores = call->name->text[0] == 's';
    g_autoptr(GError) error = NULL;

    if (call->n_arguments < 3 || !may_be_shared_address(call->arguments[!stores]))
        return false;
    const WmmaFragment *declared = call->arguments[stores].type->fragment;
    const Token *order =
        call->n_arguments == 4 ? data_origin(value_of(p, call->arguments[3]))->token : call->name;
    WmmaFragment fragment = declared != NULL ? *declared : (WmmaFragment){ 0 };
    WmmaAccess *access = unit_make(p->unit, WmmaAccess);

    fragment.is_column_major |= token_is(order, "mem_col_major");
    if (declared == NULL)
        g_set_error_literal(&error, SIM_ERROR, SIM_ERROR_INPUT,
                            "declare its fragment with constants, as in wmma::fragment<wmma::matrix_a, 16, "
                            "16, 16, half, wmma::row_major> a;");
    else if ((fragment.use == WMMA_ACCUMULATOR) !=
             token_is_any(order, WORDS("mem_row_major", "mem_col_major")))
        g_set_error_literal(&error, SIM_ERROR, SIM_ERROR_INPUT,
                            "an accumulator, and no other fragment, takes wmma::mem_row_major or "
                            "wmma::mem_col_major after its pitch");
    else
        wmma_access(p->unit->arch, &fragment, stores, access, &error);
    read_as_data(p, call, stores);
    /* Whether a pointer is shared is known only later, and a fragment in global memory need not be
     * understood. */
    Node *node =
        add_access(p, call,
                   (AccessInfo){ .kind = ACCESS_FRAGMENT,
                                 .mnemonic = access->mnemonic,
                                 .fragment = access,
                                 .problem = error != NULL ? unit_printf(p->unit, "%s: %s", call->name->text,
                                                                        error->message)
                                                          : NULL },
                   value_of(p, call->arguments[!stores]),
                   new_conversion(p, value_of(p, call->arguments[2]), &type_unsigned));

    node->type = type_of_width(p, MAX(access->width_bytes, 1));
    p->program->marks_arrays = true;
    return true;
}

/* The size of the cooperative group that a value was made as, or 0. */
static unsigned
group_size(const Node *group)
{
    const Node *inner = group;

    do {
        group = inner;
        if (group->kind == NODE_LOAD ||
            (group->kind == NODE_DATA && group->why == NULL && group->n_children == 1))
            inner = group->children[0];
        else
            inner = group->kind == NODE_ADDRESS ? group->variable->initial : NULL;
    } while (inner != NULL);
    if (group->kind != NODE_DATA)
        return 0;
    if (token_is(group->token, "tiled_partition") && token_is(group->token + 1, "<") &&
        token_is(group->token + 3, ">"))
        return MIN(g_ascii_strtoull(group->token[2].text, NULL, 10), MAX_BLOCK_THREADS);
    return token_is(group->token, "this_thread_block") ? UINT_MAX : token_is(group->token, "this_thread");
}

static Node *
new_group_size(Parser *p, unsigned n_threads, const Token *at)
{
    Node *size = new_constant(p, &type_int, n_threads == UINT_MAX ? 1 : n_threads, at);

    for (unsigned axis = 0; n_threads == UINT_MAX && axis < 3; axis++)
        size = new_binary(p, OPERATOR_MULTIPLY, size, new_thread_name(p, NAME_BLOCK_SIZE, axis, at), at);
    return size;
}

/* The loop in which the threads of a group take turns to copy `width_bytes` each. */
static void
add_copy_loop(Parser *p, const LibraryCall *call, const Expression *operands, unsigned n_threads,
              unsigned width_bytes, bool is_async)
{
    const Token *at = call->name;
    const Type *chunk = type_of_width(p, width_bytes);
    Node *rank = new_binary(p, OPERATOR_REMAINDER, new_thread_name(p, NAME_TID, 0, at),
                            new_group_size(p, n_threads, at), at);
    Variable *to = NULL, *from = NULL, *size = NULL, *index = NULL;

    g_ptr_array_add(
        call->steps,
        new_temporary(p, new_conversion(p, value_of(p, operands[0]), type_pointer_to(p->unit, chunk)), &to));
    g_ptr_array_add(
        call->steps,
        new_temporary(p, new_conversion(p, value_of(p, operands[1]), type_pointer_to(p->unit, chunk)),
                      &from));
    g_ptr_array_add(call->steps,
                    new_temporary(p, new_conversion(p, value_of(p, operands[2]), &type_int), &size));
    g_ptr_array_add(call->steps, new_temporary(p, new_conversion(p, rank, &type_int), &index));
    for (unsigned i = 0; i < 2; i++)
        add_access(p, call, (AccessInfo){ .kind = ACCESS_RANGE, .mnemonic = "" },
                   read_temporary(p, i == 0 ? to : from), read_temporary(p, size));
    p->program->marks_arrays = true;

    unsigned first_variable = p->program->variables->len;
    Node *target = new_binary(p, OPERATOR_ADD, read_temporary(p, to), read_temporary(p, index), at);
    Node *source = new_binary(p, OPERATOR_ADD, read_temporary(p, from), read_temporary(p, index), at);
    Node *body = is_async
                     ? new_copy(p,
                                (Copy){ value_expression(target), source, width_bytes == WIDEST_COPY_BYTES,
                                        width_bytes },
                                at)
                     : new_store(p, pointed_place(p, target, at), value_of(p, pointed_place(p, source, at)));
    Node *test = new_binary(p, OPERATOR_LESS,
                            new_binary(p, OPERATOR_MULTIPLY, read_temporary(p, index),
                                       new_constant(p, &type_int, width_bytes, at), at),
                            read_temporary(p, size), at);
    Node *step =
        new_update(p, variable_place(p, index, at), OPERATOR_ADD, new_group_size(p, n_threads, at), at).node;

    if (is_async)
        body->access.needs_shared = false;
    g_ptr_array_add(call->steps, new_loop(p, at, (Node *[]){ test, body, step }, first_variable));
}

/* cuda::memcpy_async(group, to, from, bytes, pipeline), or without the group.
 * Documented: libcu++'s cuda/__memcpy_async. It moves pieces as wide as the elements or the size are aligned,
 * by cp.async where they have 4 B or more and go from global to shared memory. */
static bool
build_memcpy_async(Parser *p, const LibraryCall *call)
{
    bool has_group = call->n_arguments == 5;
    const Expression *operands = call->arguments + has_group;

    if (call->n_arguments != 4U + has_group || operands[2].type->kind == TYPE_POINTER ||
        operands[2].type->kind == TYPE_ARRAY || operands[0].type->target == NULL ||
        !(may_be_shared_address(operands[0]) || is_plainly_shared(operands[1])))
        return false;
    unsigned n_threads = has_group ? group_size(value_of(p, call->arguments[0])) : 1;
    const Type *to = operands[0].type->target,
               *from = operands[1].type->target != NULL ? operands[1].type->target : to;
    unsigned alignment_bytes =
        MIN(to->alignment_bytes, from->kind != TYPE_UNKNOWN ? from->alignment_bytes : UINT_MAX);
    unsigned width_bytes =
        MIN(MAX(alignment_bytes, operands[2].type->promised_alignment_bytes), WIDEST_COPY_BYTES);

    if (n_threads == 0 || (width_bytes & (width_bytes - 1)) != 0) {
        if (is_plainly_shared(operands[0]))
            parser_fail(p, call->name,
                        "memcpy_async is read with a group from this_thread_block() or tiled_partition<N>(), "
                        "and an alignment that is a power of two");
        return false;
    }
    add_copy_loop(p, call, operands, n_threads, width_bytes,
                  width_bytes >= BANK_BYTES && p->unit->arch->sm >= 80 && !is_plainly_shared(operands[1]));
    return true;
}

/* Documented: PTX ISA, wgmma.mma_async. Each step of K is 32 B. */
static const char *
wgmma_mnemonic(Parser *p, const Type *a, const Type *b, unsigned n)
{
    const char *fp8[] = { strstr(a->name, "e5m2") != NULL ? "E5M2" : "E4M3",
                          strstr(b->name, "e5m2") != NULL ? "E5M2" : "E4M3" };

    if (a->kind != b->kind || a->size_bytes != b->size_bytes)
        return NULL;
    if (b->kind == TYPE_INTEGER && b->size_bytes == 1)
        return unit_printf(p->unit, "IGMMA.64x%ux32.%c8.%c8", n, a->is_signed ? 'S' : 'U',
                           b->is_signed ? 'S' : 'U');
    if (b->kind != TYPE_REAL || b->size_bytes > 4)
        return NULL;
    if (b->size_bytes == 1)
        return unit_printf(p->unit, "QGMMA.64x%ux32.F32.%s.%s", n, fp8[0], fp8[1]);
    return b->size_bytes == 4
               ? unit_printf(p->unit, "HGMMA.64x%ux8.F32.TF32", n)
               : unit_printf(p->unit, "HGMMA.64x%ux16.F32%s", n, is_bfloat16(b) ? ".BF16" : "");
}

/* The N of "wgmma<N>", or 0 if that is no valid one. */
static unsigned
parse_wgmma_n(Parser *p, const Token *name)
{
    Checkpoint after_call = parser_checkpoint(p);

    p->token = name + 1;
    expect(p, "<");
    p->in_template_arguments = true;
    unsigned n = parse_constant_between(p, "N", MATRIX_ROWS, MAX_MMA_N);

    expect(p, ">");
    bool is_valid = parser_recover(p, after_call) == NULL && n % MATRIX_ROWS == 0;

    parser_return_to(p, after_call);
    return is_valid ? n : 0;
}

static bool
are_addresses(const LibraryCall *call)
{
    for (unsigned i = 0; i < call->n_arguments; i++)
        if (!may_be_shared_address(call->arguments[i]))
            return false;
    return true;
}

/* wgmma<N>(a, b) or wgmma<N>(b) */
static bool
build_wgmma(Parser *p, const LibraryCall *call)
{
    const Token *name = call->name;

    if (call->n_arguments < 1 || call->n_arguments > 2 || !are_addresses(call))
        return false;
    const Expression *a = &call->arguments[0], *b = &call->arguments[call->n_arguments - 1];
    const char *suffix = name->text + strlen("wgmma");
    AccessInfo access = { .kind = ACCESS_WGMMA,
                          .rows_are_k = { g_str_has_suffix(suffix, "b"), strstr(suffix, "_a") != NULL } };
    unsigned n = parse_wgmma_n(p, name);

    access.mnemonic = wgmma_mnemonic(p, type_innermost(a->type->target), type_innermost(b->type->target), n);
    if (n == 0)
        access.problem = "write wgmma<N>(&a[m][k], &b[n][k]), where N is a constant multiple of 8 up to 256";
    else if (access.mnemonic == NULL)
        access.problem =
            "wgmma's operands are both half, __nv_bfloat16, float (as tf32), fp8 or 8-bit integers";
    add_access(p, call, access, value_of(p, *b), a != b ? value_of(p, *a) : NULL);
    p->program->has_tiles = true;
    return true;
}

/* tma_load(array) or tma_load(pointer, bytes), and tma_store likewise */
static bool
build_tma(Parser *p, const LibraryCall *call)
{
    if (call->n_arguments < 1 || call->n_arguments > 2 || !may_be_shared_address(call->arguments[0]) ||
        (call->n_arguments == 2 && call->arguments[1].type->kind != TYPE_INTEGER))
        return false;
    const Type *tile = call->arguments[0].type;
    AccessInfo access = { .kind = ACCESS_TMA,
                          .mnemonic = token_is(call->name, "tma_load") ? "UTMALDG.2D" : "UTMASTG.2D",
                          .bulk_mnemonic = token_is(call->name, "tma_load") ? "UBLKCP.S.G" : "UBLKCP.G.S" };
    Node *size = call->n_arguments == 2 ? value_of(p, call->arguments[1])
                                        : new_constant(p, &type_long, (int64_t) tile->size_bytes, call->name);

    if (call->n_arguments == 1 && (tile->kind != TYPE_ARRAY || tile->size_bytes == 0))
        access.problem =
            unit_printf(p->unit, "%s takes an array, or a pointer and a number of bytes", call->name->text);
    if (call->n_arguments == 1 && tile->target->kind == TYPE_ARRAY)
        access.bulk_mnemonic = NULL;
    add_access(p, call, access, value_of(p, call->arguments[0]), size);
    p->program->has_tiles = true;
    return true;
}

static const struct {
    const char *name;
    bool (*build)(Parser *p, const LibraryCall *call);
} library[] = {
    { "load_matrix_sync", build_wmma },
    { "store_matrix_sync", build_wmma },
    { "memcpy_async", build_memcpy_async },
    { "wgmma", build_wgmma },
    { "wgmma_trans_a", build_wgmma },
    { "wgmma_trans_b", build_wgmma },
    { "wgmma_trans_ab", build_wgmma },
    { "tma_load", build_tma },
    { "tma_store", build_tma },
};

Node *
new_library_call(Parser *p, const Token *name, const GArray *arguments)
{
    for (size_t i = 0; i < G_N_ELEMENTS(library) && !unit_failed(p->unit); i++) {
        if (!token_is(name, library[i].name))
            continue;
        g_autoptr(GPtrArray) steps = g_ptr_array_new();
        LibraryCall call = { name, (const Expression *) arguments->data, arguments->len, steps };

        if (library[i].build(p, &call)) {
            g_ptr_array_add(steps, new_data(p, &type_unknown, name, "a void value", NULL));
            return new_sequence(p, name, steps);
        }
        if (call.n_arguments > 0 && call.arguments[0].is_place && call.arguments[0].type->target == NULL &&
            address_root(call.arguments[0].node) != NULL && !address_is_local(call.arguments[0].node))
            unit_remark(p->unit,
                        "%s() on line %u is given an element and not its address, so it is taken for a "
                        "function that reads the element; write & before it",
                        name->text, name->line);
    }
    return NULL;
}
