/* The accesses that are written as calls: the language's own, and CUDA's atomics and asynchronous copies. */
#include "layout/parse/parser.h"

enum {
    WIDEST_ATOMIC_BYTES = 8,
};

typedef struct Form Form;

typedef struct {
    const Form *form;
    const Token *name;
    const Type *type; /* from <...>, or NULL */
    const Expression *arguments;
    unsigned n_arguments;
    unsigned n_used; /* the others are only read */
} AccessCall;

struct Form {
    const char *name;
    Node *(*build)(Parser *p, AccessCall *call);
    const char *detail;
    unsigned least_arguments, most_arguments;
};

const Type *
type_of_width(Parser *p, unsigned width_bytes)
{
    Type *type = unit_make(p->unit, Type);

    *type = (Type){
        .kind = TYPE_REAL, .name = "data", .size_bytes = width_bytes, .alignment_bytes = width_bytes
    };
    return type;
}

static bool
is_shared_place(Expression operand)
{
    const Variable *root = operand.is_place ? address_root(operand.node) : NULL;

    return root != NULL && root->shared != NULL;
}

/* An integer that is no element of memory is taken for a shared address, as PTX takes it. */
static Expression
target_place(Parser *p, Expression target)
{
    bool is_register = !target.is_place || address_is_local(target.node);

    if (target.type->kind == TYPE_ARRAY || (target.type->kind == TYPE_POINTER && !is_shared_place(target)))
        return pointed_place(p, value_of(p, target), target.token);
    if (target.type->kind == TYPE_INTEGER && is_register)
        return pointed_place(p, new_conversion(p, value_of(p, target), type_pointer_to(p->unit, &type_void)),
                             target.token);
    return target.is_place ? target
                           : pointed_place(p, new_conversion(p, target.node, &type_unknown), target.token);
}

static const Type *
element_of(Parser *p, Expression target)
{
    if (target.type->kind == TYPE_ARRAY && target.type->target->kind == TYPE_ARRAY)
        parser_fail(p, target.token, "this names rows, not an element; is a subscript missing?");
    return type_innermost(target.type->kind == TYPE_POINTER && !is_shared_place(target) ? target.type->target
                                                                                        : target.type);
}

Node *
new_access(Parser *p, Expression target, const char *mnemonic, const Type *type)
{
    Node *node = node_of(p, NODE_ACCESS, type, target.token, accessed_address(target_place(p, target)));

    node->access = (AccessInfo){ .mnemonic = mnemonic, .needs_shared = true };
    return node;
}

const char *
matrix_mnemonic(Parser *p, bool stores, unsigned n_matrices, bool transposed)
{
    return unit_printf(p->unit, "%s.16.%s%s", stores ? "STSM" : "LDSM", transposed ? "MT88" : "M88",
                       n_matrices == 1 ? "" : unit_printf(p->unit, ".%u", n_matrices));
}

/* What a value is made from, behind conversions and variables. */
static const Node *
first_definition(const Node *value)
{
    for (;;) {
        const Node *inner =
            value->kind == NODE_CONVERT || value->kind == NODE_LOAD ? value->children[0] : NULL;

        if (inner != NULL && value->kind == NODE_LOAD)
            inner = inner->kind == NODE_ADDRESS ? inner->variable->initial : NULL;
        if (inner == NULL)
            return value;
        value = inner;
    }
}

static bool
is_constant(const Node *value, int64_t number)
{
    value = first_definition(value);
    return value->kind == NODE_CONSTANT && value->constant == number;
}

/* Seen in nvcc 13.0's code for sm_90: a source size makes a .ZFILL unless it is the full size, or a choice
 * between that and 0. */
static bool
needs_size(const Node *source_bytes, unsigned width_bytes)
{
    const Node *size = first_definition(source_bytes);

    if (size->kind != NODE_SELECT)
        return !is_constant(size, width_bytes);
    unsigned zero = is_constant(size->children[1], 0) ? 1 : 2;

    return !is_constant(size->children[zero], 0) || !is_constant(size->children[3 - zero], width_bytes);
}

Node *
new_copy(Parser *p, Copy copy, const Token *at)
{
    unsigned width_bytes = copy.width_bytes;

    if (width_bytes != WIDEST_ACCESS_BYTES && (copy.bypasses || (width_bytes != 4 && width_bytes != 8)))
        parser_fail(p, at, "%s",
                    copy.bypasses ? "cp.async.cg copies 16 bytes"
                                  : "cp.async.ca copies 4, 8 or 16 bytes, as in cp_async_ca<16>(...)");
    const char *mnemonic =
        unit_printf(p->unit, "LDGSTS.E%s%s%s", copy.bypasses ? ".BYPASS" : "",
                    width_bytes == 4 ? "" : unit_printf(p->unit, ".%u", width_bytes * 8),
                    copy.source_bytes != NULL && needs_size(copy.source_bytes, width_bytes) ? ".ZFILL" : "");
    Node *reads = copy.source_bytes != NULL ? copy.source_bytes : copy.reads;
    Node *node = node_of(p, NODE_ACCESS, type_of_width(p, width_bytes), copy.target.token,
                         accessed_address(target_place(p, copy.target)), copy.global,
                         reads != NULL ? new_condition(p, reads) : new_constant(p, &type_bool, 1, at));

    node->access = (AccessInfo){ .kind = ACCESS_COPY, .mnemonic = mnemonic, .needs_shared = true };
    return node;
}

static bool
fits_an_atomic(const Type *type)
{
    return type->size_bytes <= WIDEST_ATOMIC_BYTES && (type->size_bytes & (type->size_bytes - 1)) == 0;
}

/* No ATOMS is narrower than a word, so one on a smaller element takes the word around it. */
static Node *
new_atomic(Parser *p, Expression target, const char *operation, const Type *type)
{
    bool is_wide = type->size_bytes == WIDEST_ATOMIC_BYTES;

    if (!fits_an_atomic(type))
        parser_fail(p, target.token, "an atomic takes 1, 2, 4 or 8 bytes, not a %s; name one of its members",
                    type->name);
    if (is_wide && g_str_has_prefix(operation, "POPC"))
        operation = "ADD";
    if (type->size_bytes == 0 || type->alignment_bytes < type->size_bytes)
        type = type->size_bytes == 0 ? &type_int : type_of_width(p, type->size_bytes);
    return new_access(p, target, unit_printf(p->unit, "ATOMS.%s%s", operation, is_wide ? ".64" : ""), type);
}

static const Type *
accessed_type(Parser *p, const AccessCall *call)
{
    return call->type != NULL ? call->type : element_of(p, call->arguments[0]);
}

static Node *
build_plain(Parser *p, AccessCall *call)
{
    if (call->type == NULL && call->arguments[0].type->kind == TYPE_ARRAY)
        parser_fail(p, call->arguments[0].token,
                    "this names an array, not an element; is a subscript missing?");
    return new_access(p, call->arguments[0], call->form->detail, accessed_type(p, call));
}

static Node *
build_matrix(Parser *p, AccessCall *call)
{
    const char *name = call->form->name;
    const char *mnemonic = matrix_mnemonic(p, name[0] == 's', name[strlen("ldmatrix_x")] - '0',
                                           g_str_has_suffix(name, "_trans"));

    return new_access(p, call->arguments[0], mnemonic, type_of_width(p, WIDEST_ACCESS_BYTES));
}

static Node *
build_atomic(Parser *p, AccessCall *call)
{
    const Node *amount = call->n_arguments > 1 ? call->arguments[1].node : NULL;
    const Type *type = accessed_type(p, call);
    bool adds_one = g_strv_contains(WORDS("atomicAdd", "atomic_add"), call->form->name) && amount != NULL &&
                    amount->kind == NODE_CONSTANT && amount->constant == 1 && type->kind == TYPE_INTEGER &&
                    type->size_bytes == 4;

    Node *atomic = new_atomic(p, call->arguments[0], call->form->detail, type);

    atomic->access.adds_one = adds_one;
    return atomic;
}

/* Seen in nvcc 13.0's code for sm_90: atomicAdd(p, 1) is merged across lanes only if its result is dropped.
 */
Node *
drop_result(Node *statement)
{
    Node *last = statement;

    while (last->kind == NODE_SEQUENCE)
        last = last->children[last->n_children - 1];
    if (last->kind == NODE_ACCESS && last->access.adds_one)
        last->access.mnemonic = "ATOMS.POPC.INC.32";
    return statement;
}

/* Seen in nvcc 13.0's code for sm_90: on shared memory, only 32-bit integers have every atomic. The other
 * types have exchange and compare-and-swap, and for the rest read the element and loop on ATOMS.CAST.SPIN. */
static Node *
build_cuda_atomic(Parser *p, AccessCall *call)
{
    const Type *type = accessed_type(p, call);
    bool is_native = type->size_bytes == 0 || (type->kind == TYPE_INTEGER && type->size_bytes == 4) ||
                     (type->size_bytes >= 4 && g_strv_contains(WORDS("EXCH", "CAS"), call->form->detail));
    Node *atomic = NULL;

    if (!fits_an_atomic(type)) {
        atomic = new_access(p, call->arguments[0], NULL, type);
    } else if (is_native) {
        atomic = build_atomic(p, call);
    } else {
        atomic = new_atomic(p, call->arguments[0], "CAST.SPIN", type);
        atomic->access.retries = true;
    }
    atomic->access.needs_shared = false;
    return atomic;
}

static Copy
copy_of(Parser *p, AccessCall *call, bool bypasses, unsigned width_bytes)
{
    call->n_used = 2;
    return (Copy){ call->arguments[0], value_of(p, call->arguments[1]), bypasses, width_bytes };
}

static Node *
build_copy(Parser *p, AccessCall *call)
{
    bool bypasses = g_str_has_suffix(call->form->name, "cg");
    unsigned width_bytes = bypasses ? WIDEST_ACCESS_BYTES : 0;

    if (call->type != NULL)
        width_bytes = MIN(call->type->size_bytes, UINT8_MAX);
    return new_copy(p, copy_of(p, call, bypasses, width_bytes), call->name);
}

/* Documented: cuda_pipeline_helpers.h copies 16 B with .cg, and less with .ca. */
static Node *
build_pipeline_copy(Parser *p, AccessCall *call)
{
    const Node *size = call->arguments[2].node,
               *zeros = call->n_arguments > 3 ? call->arguments[3].node : NULL;
    unsigned width_bytes = size->kind == NODE_CONSTANT ? CLAMP(size->constant, 0, UINT8_MAX) : 0;
    Copy copy = copy_of(p, call, width_bytes == WIDEST_ACCESS_BYTES, width_bytes);

    if (zeros != NULL && (zeros->kind != NODE_CONSTANT || (uint64_t) zeros->constant > width_bytes))
        parser_fail(p, zeros->token,
                    "each zfill is an instruction of its own; give a constant up to the size");
    else if (zeros != NULL)
        copy.source_bytes = new_constant(p, &type_int, width_bytes - zeros->constant, zeros->token);
    return new_copy(p, copy, call->name);
}

#define MATRIX_FORMS(name)                                                                                   \
    { name, build_matrix, NULL, 1, 1 },                                                                      \
    {                                                                                                        \
        name "_trans", build_matrix, NULL, 1, 1                                                              \
    }

static const Form forms[] = {
    { "load", build_plain, "LDS", 1, 1 },
    { "store", build_plain, "STS", 1, 2 },
    MATRIX_FORMS("ldmatrix_x4"),
    MATRIX_FORMS("ldmatrix_x2"),
    MATRIX_FORMS("ldmatrix_x1"),
    MATRIX_FORMS("stmatrix_x4"),
    MATRIX_FORMS("stmatrix_x2"),
    MATRIX_FORMS("stmatrix_x1"),
    { "atomic_add", build_atomic, "ADD", 1, 2 },
    { "atomic_inc", build_atomic, "POPC.INC.32", 1, 1 },
    { "atomic_cas", build_atomic, "CAS", 1, 3 },
    { "cp_async_ca", build_copy, NULL, 2, 2 },
    { "cp_async_cg", build_copy, NULL, 2, 2 },
    { "__pipeline_memcpy_async", build_pipeline_copy, NULL, 3, 4 },
    { "atomicAdd", build_cuda_atomic, "ADD", 2, 2 },
    { "atomicSub", build_cuda_atomic, "ADD", 2, 2 },
    { "atomicMin", build_cuda_atomic, "MIN", 2, 2 },
    { "atomicMax", build_cuda_atomic, "MAX", 2, 2 },
    { "atomicAnd", build_cuda_atomic, "AND", 2, 2 },
    { "atomicOr", build_cuda_atomic, "OR", 2, 2 },
    { "atomicXor", build_cuda_atomic, "XOR", 2, 2 },
    { "atomicInc", build_cuda_atomic, "INC", 2, 2 },
    { "atomicDec", build_cuda_atomic, "DEC", 2, 2 },
    { "atomicExch", build_cuda_atomic, "EXCH", 2, 2 },
    { "atomicCAS", build_cuda_atomic, "CAS", 3, 3 },
};

const char *
suggest_access(Parser *p, const char *typed)
{
    const char *names[G_N_ELEMENTS(forms) + 1] = { NULL };
    size_t family_length = strlen("atomic_");

    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        names[i] = forms[i].name;
    const char *suggestion = unit_suggest(p->unit, typed, names);

    for (const char **name = names; *suggestion == '\0' && *name != NULL; name++)
        if (strlen(*name) > family_length && g_ascii_strncasecmp(*name, typed, family_length) == 0)
            suggestion = unit_printf(p->unit, "; did you mean '%s' or one of its kin?", *name);
    return suggestion;
}

static const Form *
find_form(const char *name)
{
    size_t length = strlen(name) - (g_str_has_suffix(name, "_block") ? strlen("_block") : 0);

    for (const Form *form = forms; form < forms + G_N_ELEMENTS(forms); form++)
        if (strcmp(form->name, name) == 0 ||
            (form->build == build_cuda_atomic && strlen(form->name) == length &&
             strncmp(form->name, name, length) == 0))
            return form;
    return NULL;
}

bool
is_access_name(const char *name)
{
    return find_form(name) != NULL;
}

/* True for `c ? a[i] : b[i]`, but not for a choice between variables that hold addresses. */
static bool
chooses_between_elements(Expression target)
{
    const Node *chosen = target.node->kind == NODE_SELECT ? target.node->children[1] : NULL;

    while (chosen != NULL && chosen->kind == NODE_CONVERT)
        chosen = chosen->children[0];
    return chosen != NULL && chosen->kind == NODE_LOAD && !address_is_local(chosen->children[0]);
}

/* width = "<" (type | bytes) ">" */
static const Type *
parse_width(Parser *p)
{
    const Token *start = peek(p, 0);
    const Type *type = NULL;

    if (starts_type(p) ||
        (start->kind == TOKEN_NAME && find_symbol(p, start->text) == NULL && !token_is(start, "sizeof"))) {
        type = parse_type_name(p).type;
        size_of(p, type, start);
    } else {
        p->in_template_arguments = true;
        type = type_of_width(p, parse_constant_between(p, "the width in bytes", 1, WIDEST_ACCESS_BYTES));
        p->in_template_arguments = false;
        if ((type->size_bytes & (type->size_bytes - 1)) != 0)
            parser_fail(p, start, "an access is 1, 2, 4, 8 or 16 bytes wide");
    }
    expect_closing_angle(p);
    return type;
}

bool
accept_access(Parser *p, const Token *name, Expression *result)
{
    AccessCall call = { .form = find_form(name->text), .name = name, .n_used = 1 };

    if (call.form == NULL)
        return false;
    call.type = take_if(p, "<") ? parse_width(p) : NULL;
    expect(p, "(");
    g_autoptr(GArray) arguments = parse_arguments(p, ")");
    g_autoptr(GPtrArray) steps = g_ptr_array_new();

    call.arguments = (const Expression *) arguments->data;
    call.n_arguments = arguments->len;
    if (call.n_arguments < call.form->least_arguments || call.n_arguments > call.form->most_arguments)
        parser_fail(p, name, "%s takes %s", name->text,
                    call.form->build == build_copy ? "a shared element and a global byte offset"
                    : call.form->least_arguments == 1
                        ? "a shared element, as in tile[y][x]"
                        : unit_printf(p->unit, "%u arguments", call.form->least_arguments));
    if (unit_failed(p->unit)) {
        *result = value_expression(new_nothing(p, name));
        return true;
    }
    Expression *target = &g_array_index(arguments, Expression, 0);

    if (chooses_between_elements(*target))
        *target = choice_as_place(p, *target);
    Node *access = call.form->build(p, &call);

    for (unsigned i = call.n_used; i < call.n_arguments; i++)
        g_ptr_array_add(steps, new_conversion(p, value_of(p, call.arguments[i]), &type_unknown));
    g_ptr_array_add(steps, access);
    *result = value_expression(new_sequence(p, name, steps));
    return true;
}
