/* The shape of the launch, from block(...) and grid(...), from <<<...>>>, or from the options. */
#include "layout/parse/parser.h"

static bool
is_given(Dim3 size)
{
    return size.x != 0;
}

static void
set_block(Parser *p, Dim3 size, const Token *at)
{
    if (size.x > MAX_BLOCK_THREADS || size.y > MAX_BLOCK_THREADS || size.z > MAX_BLOCK_Z ||
        dim3_volume(size) > MAX_BLOCK_THREADS || dim3_volume(size) == 0)
        parser_fail(p, at, "a block has 1 to %d threads, and %d at most along z; this one is %u x %u x %u",
                    MAX_BLOCK_THREADS, MAX_BLOCK_Z, size.x, size.y, size.z);
    p->program->block = size;
    p->program->block_is_given = true;
    p->block_set_at = at != NULL ? at : p->end;
}

static void
set_grid(Parser *p, Dim3 size, const Token *at)
{
    if (size.x > INT32_MAX || size.y > MAX_GRID_YZ || size.z > MAX_GRID_YZ || dim3_volume(size) == 0)
        parser_fail(p, at,
                    "a grid has 1 to %d blocks along x and 1 to %d along y and z; this one is %u x %u x %u",
                    INT32_MAX, MAX_GRID_YZ, size.x, size.y, size.z);
    p->program->grid = size;
    p->grid_set_at = at != NULL ? at : p->end;
}

void
apply_launch_options(Parser *p)
{
    const LayoutOptions *options = p->unit->options;

    if (is_given(options->block))
        set_block(p, options->block, NULL);
    if (is_given(options->grid))
        set_grid(p, options->grid, NULL);
    p->program->dynamic_bytes = options->dynamic_shared_bytes;
}

static void
set_shape(Parser *p, bool is_block, Dim3 size, const Token *at)
{
    const Token *earlier = is_block ? p->block_set_at : p->grid_set_at;
    Dim3 current = is_block ? p->program->block : p->program->grid;

    if (is_given(is_block ? p->unit->options->block : p->unit->options->grid))
        return;
    if (earlier != NULL && memcmp(&size, &current, sizeof size) != 0)
        parser_fail(p, at, "the %s is already set on line %u; a layout is one launch",
                    is_block ? "block" : "grid", earlier->line);
    else
        (is_block ? set_block : set_grid)(p, size, at);
}

static Dim3
dim3_of_table(const Variable *variable)
{
    Dim3 size;

    memcpy(&size, variable->initial_bytes, sizeof size);
    return (Dim3){ GUINT32_FROM_LE(size.x), GUINT32_FROM_LE(size.y), GUINT32_FROM_LE(size.z) };
}

static bool
is_constant_dim3(const Variable *variable)
{
    return variable != NULL && variable->is_table && variable->initial_bytes != NULL &&
           strcmp(variable->type->name, "dim3") == 0;
}

void
adopt_launch_variable(Parser *p, const Variable *variable)
{
    if (p->scope != p->file_scope || !token_is_any(variable->name, WORDS("block", "grid")))
        return;
    if (is_constant_dim3(variable))
        set_shape(p, token_is(variable->name, "block"), dim3_of_table(variable), variable->name);
    else
        parser_fail(p, variable->name,
                    "the launch shape must be constant; use #define or constexpr for its parts");
}

/* shape = name of a dim3 | "dim3" "(" extents ")" | extents, of which there are `most_extents` at most */
static Dim3
parse_shape(Parser *p, unsigned most_extents)
{
    const Symbol *symbol = find_symbol(p, peek(p, 0)->text);
    uint32_t extents[3] = { 1, 1, 1 };
    unsigned n_extents = 0;

    if (symbol != NULL && symbol->operand.is_place && is_constant_dim3(address_root(symbol->operand.node)) &&
        !token_is(peek(p, 1), ".")) {
        take(p);
        return dim3_of_table(address_root(symbol->operand.node));
    }
    bool is_wrapped = take_if(p, "dim3");
    if (is_wrapped)
        expect(p, "(");
    do
        extents[n_extents++] = parse_constant_between(p, "an extent of the launch", 1, INT32_MAX);
    while (n_extents < (is_wrapped ? G_N_ELEMENTS(extents) : most_extents) && take_if(p, ","));
    if (is_wrapped)
        expect(p, ")");
    return (Dim3){ extents[0], extents[1], extents[2] };
}

static void
parse_dynamic_bytes(Parser *p)
{
    uint32_t bytes = parse_constant_between(p, "the dynamic shared size", 0, SHARED_LIMIT_BYTES);

    if (p->unit->options->dynamic_shared_bytes == 0)
        p->program->dynamic_bytes = bytes;
}

bool
accept_launch_setting(Parser *p)
{
    const Token *name = peek(p, 0);
    const Symbol *symbol = find_symbol(p, name->text);

    if (!token_is_any(name, WORDS("block", "grid", "dynamic_shared")) || !token_is(peek(p, 1), "(") ||
        (symbol != NULL && symbol->kind == SYMBOL_FUNCTION))
        return false;
    p->token += 2;
    if (token_is(name, "dynamic_shared"))
        parse_dynamic_bytes(p);
    else
        set_shape(p, token_is(name, "block"), parse_shape(p, 3), name);
    expect(p, ")");
    if (!unit_failed(p->unit))
        g_ptr_array_add(p->program->launch_statements, (Token *) name);
    return true;
}

bool
adopt_host_launch_shape(Parser *p)
{
    const Token *at = take(p);

    p->in_template_arguments = true;
    for (unsigned is_block = 0; is_block < 2 && take_if(p, is_block ? "," : "<"); is_block++) {
        Checkpoint before = parser_checkpoint(p);
        Dim3 size = parse_shape(p, 1);

        if (!unit_failed(p->unit) && (is_block ? p->block_set_at : p->grid_set_at) == NULL)
            set_shape(p, is_block, size, at);
        parser_recover(p, before);
        while (!at_end(p) && !token_is_any(p->token, WORDS(",", ">>")))
            p->token = after_brackets(p, p->token);
    }
    return p->block_set_at != NULL && p->grid_set_at != NULL;
}

void
parse_launch_shape(Parser *p)
{
    const Token *at = take(p);

    if (p->launched || p->scope != p->file_scope)
        parser_fail(p, at, "a layout is one launch, made outside all functions and loops");
    p->launched = true;
    p->in_template_arguments = true;
    expect(p, "<");
    set_shape(p, false, parse_shape(p, 1), at);
    expect(p, ",");
    set_shape(p, true, parse_shape(p, 1), at);
    if (take_if(p, ","))
        parse_dynamic_bytes(p);
    if (take_if(p, ","))
        parse_assignment(p);
    p->in_template_arguments = false;
    expect(p, ">>");
    expect(p, ">");
    if (!unit_failed(p->unit))
        g_ptr_array_add(p->program->launch_statements, (Token *) at);
}
