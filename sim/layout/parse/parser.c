#include "layout/parse/parser.h"

enum {
    MAX_TOKENS_READ = 16 * MAX_TOKENS, /* bounds the rereading of functions and the looking ahead */
    BYTES_COUNTED_AS_A_TOKEN = 8,
    TOKENS_COUNTED_FOR_AN_ERROR = 512,
};

void
parser_fail(Parser *p, const Token *at, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    unit_fail_with_list(p->unit, at, format, arguments);
    va_end(arguments);
}

const Token *
peek(const Parser *p, unsigned ahead)
{
    return unit_failed(p->unit) || p->end - p->token < (ptrdiff_t) ahead ? p->end : p->token + ahead;
}

bool
at_end(const Parser *p)
{
    return peek(p, 0) == p->end;
}

static bool
count_token(Parser *p, const Token *token)
{
    if (++p->n_tokens_read > MAX_TOKENS_READ)
        unit_fail_finally(p->unit, token, "the layout is too large once its functions are inlined");
    return token != p->end && !unit_failed(p->unit);
}

const Token *
take(Parser *p)
{
    const Token *token = peek(p, 0);

    p->n_tokens_read += strlen(token->text) / BYTES_COUNTED_AS_A_TOKEN;
    p->token += count_token(p, token);
    return token;
}

bool
next_is(const Parser *p, const char *text)
{
    return token_is(peek(p, 0), text);
}

bool
take_if(Parser *p, const char *text)
{
    return next_is(p, text) && take(p) != NULL;
}

void
fail_expected(Parser *p, const char *what)
{
    if (at_end(p))
        parser_fail(p, p->end, "expected %s, but the text ends", what);
    else
        parser_fail(p, p->token, "expected %s before '%s'", what, p->token->text);
}

void
expect(Parser *p, const char *text)
{
    if (take_if(p, text) || unit_failed(p->unit))
        return;
    /* A missing ";" belongs to the line before. */
    if (*text == ';' && p->token->starts_line && p->token[-1].line < p->token->line)
        parser_fail(p, p->token - 1, "expected ';' after '%s'", p->token[-1].text);
    else
        fail_expected(p, unit_printf(p->unit, "'%s'", text));
}

static const Token *
expect_name(Parser *p)
{
    if (peek(p, 0)->kind != TOKEN_NAME)
        fail_expected(p, "a name");
    return take(p);
}

const char *
expect_string(Parser *p)
{
    GString *joined = g_string_new(NULL);

    if (peek(p, 0)->kind != TOKEN_STRING)
        fail_expected(p, "a string in double quotes");
    while (peek(p, 0)->kind == TOKEN_STRING)
        g_string_append(joined, token_unquote(p->unit, take(p)));
    return unit_adopt(p->unit, g_string_free(joined, FALSE));
}

const Token *
after_brackets(Parser *p, const Token *open)
{
    int depth = 0;

    for (const Token *token = open; count_token(p, token); token++) {
        depth += token_nesting(token);
        if (depth <= 0)
            return token + 1;
    }
    parser_fail(p, open, "this '%s' is never closed", open->text);
    return p->end;
}

const Token *
after_angles(Parser *p, const Token *open)
{
    int depth = 0;

    for (const Token *token = open; count_token(p, token);) {
        if (token_nesting(token) < 0 || token_is_any(token, WORDS(";", "{", "&&", "||", "?")))
            return NULL;
        depth += token_is(token, "<") - token_is(token, ">") - 2 * token_is(token, ">>");
        token = token_nesting(token) > 0 ? after_brackets(p, token) : token + 1;
        if (depth <= 0)
            return token;
    }
    return NULL;
}

void
expect_closing_angle(Parser *p)
{
    if (!next_is(p, ">>")) {
        expect(p, ">");
        return;
    }
    if (p->half_shift)
        take(p);
    p->half_shift = !p->half_shift;
}

static bool
is_recursing(const Frame *frame)
{
    for (; frame != NULL; frame = frame->caller)
        for (const Frame *outer = frame->caller; outer != NULL; outer = outer->caller)
            if (outer->definition == frame->definition)
                return true;
    return false;
}

bool
enter(Parser *p)
{
    if (p->depth == MAX_NESTING && !unit_failed(p->unit))
        (is_recursing(p->frame) ? unit_fail : unit_fail_finally)(
            p->unit, peek(p, 0),
            "brackets, statements and calls may nest %d deep at most, and a function "
            "may not call itself",
            MAX_NESTING);
    p->depth += !unit_failed(p->unit);
    return !unit_failed(p->unit);
}

void
leave(Parser *p)
{
    p->depth--;
}

Checkpoint
parser_checkpoint(const Parser *p)
{
    return (Checkpoint){ .token = p->token,
                         .scope = p->scope,
                         .frame = p->frame,
                         .depth = p->depth,
                         .half_shift = p->half_shift,
                         .in_template_arguments = p->in_template_arguments,
                         .had_failed = unit_failed(p->unit) };
}

void
parser_return_to(Parser *p, Checkpoint checkpoint)
{
    p->token = checkpoint.token;
    p->scope = checkpoint.scope;
    p->frame = checkpoint.frame;
    p->depth = checkpoint.depth;
    p->half_shift = checkpoint.half_shift;
    p->in_template_arguments = checkpoint.in_template_arguments;
}

const char *
parser_recover(Parser *p, Checkpoint checkpoint)
{
    if (!unit_failed(p->unit) || checkpoint.had_failed || p->unit->error_is_final)
        return NULL;
    const char *message = unit_printf(p->unit, "%s", p->unit->error->message);

    g_clear_error(&p->unit->error);
    p->n_tokens_read += TOKENS_COUNTED_FOR_AN_ERROR;
    parser_return_to(p, checkpoint);
    return message;
}

void
open_scope(Parser *p, Scope *parent)
{
    p->scope = unit_make(p->unit, Scope);
    p->scope->parent = parent;
}

static Symbol *
find_from(const Scope *scope, const char *name)
{
    for (; scope != NULL; scope = scope->parent) {
        Symbol *symbol = scope->symbols != NULL ? g_hash_table_lookup(scope->symbols, name) : NULL;

        if (symbol != NULL)
            return symbol;
    }
    return NULL;
}

Symbol *
find_symbol(const Parser *p, const char *name)
{
    return find_from(p->scope, name);
}

/* What a struct or a scoped enum holds is declared as "Tag::name", and what a namespace holds as "name". */
static const Symbol *
find_inner_symbol(const Parser *p, const Symbol *outer, const Token *tag, const Token *name)
{
    bool is_record = outer != NULL && outer->kind == SYMBOL_TYPE && outer->type->kind == TYPE_RECORD;
    g_autofree char *whole = g_strdup_printf("%s::%s", is_record ? outer->type->name : tag->text, name->text);
    const Symbol *symbol = find_symbol(p, whole);

    return symbol != NULL || is_record ? symbol
                                       : find_from(outer != NULL ? p->scope : p->file_scope, name->text);
}

const Token *
take_qualified_name(Parser *p, const Symbol **symbol)
{
    const Scope *scope = take_if(p, "::") ? p->file_scope : p->scope;
    const Token *name = expect_name(p);

    *symbol = find_from(scope, name->text);
    refuse_if_skipped(p, *symbol, name);
    while (next_is(p, "::") && peek(p, 1)->kind == TOKEN_NAME) {
        const Token *tag = name;

        take(p);
        name = take(p);
        *symbol = find_inner_symbol(p, *symbol, tag, name);
        refuse_if_skipped(p, *symbol, name);
    }
    return name;
}

const Token *
as_written(Parser *p, const Token *name)
{
    if (name->overridden_name == NULL)
        return name;
    Token *written = unit_make(p->unit, Token);

    *written = *name;
    written->kind = TOKEN_NAME;
    written->text = name->overridden_name;
    return written;
}

const Token *
take_overridable_name(Parser *p)
{
    const Token *first = peek(p, 0)->overridden_name != NULL ? take(p) : expect_name(p);

    for (unsigned i = 1; i < first->overridden_tokens; i++)
        take(p);
    return first;
}

bool
hides_override(const Parser *p)
{
    const char *name = peek(p, 0)->overridden_name;
    const Symbol *symbol = name != NULL ? find_symbol(p, name) : NULL;

    return symbol != NULL && symbol->kind == SYMBOL_VALUE;
}

void
note_override(Parser *p, const Token *name)
{
    const Token *first = g_hash_table_lookup(p->overridden, name->overridden_name);

    if (first == NULL)
        g_hash_table_insert(p->overridden, (char *) name->overridden_name, (Token *) name);
    else if (first->offset != name->offset)
        unit_remark(p->unit, "-D %s sets both the %s on line %u and that on line %u; rename one to keep it",
                    name->overridden_name, name->overridden_name, first->line, name->line);
}

void
set_symbol(Parser *p, const char *name, Symbol symbol)
{
    Symbol *kept = unit_make(p->unit, Symbol);

    if (p->scope->symbols == NULL) {
        p->scope->symbols = g_hash_table_new(g_str_hash, g_str_equal);
        g_ptr_array_add(p->tables, p->scope->symbols);
    }
    *kept = symbol;
    g_hash_table_insert(p->scope->symbols, (char *) name, kept);
}

/* All namespaces are one here, so two of them cannot give one name to different types. */
static bool
may_redeclare(const Parser *p, const Symbol *earlier, const Symbol *symbol)
{
    if (earlier->kind != symbol->kind || symbol->kind == SYMBOL_VALUE)
        return false;
    return symbol->kind != SYMBOL_TYPE || p->n_namespaces == 0 || earlier->type->size_bytes == 0 ||
           earlier->type == symbol->type ||
           (earlier->type->kind != TYPE_RECORD && earlier->type->kind == symbol->type->kind &&
            earlier->type->size_bytes == symbol->type->size_bytes);
}

void
declare_symbol(Parser *p, const Token *name, Symbol symbol)
{
    const Symbol *earlier =
        p->scope->symbols != NULL ? g_hash_table_lookup(p->scope->symbols, name->text) : NULL;

    refuse_if_skipped(p, earlier, name);
    if (earlier != NULL && !may_redeclare(p, earlier, &symbol))
        parser_fail(p, name, "'%s' is already declared here; rename it, or put braces around its part",
                    name->text);
    set_symbol(p, name->text, symbol);
}

const char *
suggest_name(Parser *p, const char *typed, const char *const *more)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    for (const Scope *scope = p->scope; scope != NULL; scope = scope->parent) {
        GHashTableIter names;
        void *name = NULL;

        if (scope->symbols == NULL)
            continue;
        g_hash_table_iter_init(&names, scope->symbols);
        while (known->len < MAX_SUGGESTED_NAMES && g_hash_table_iter_next(&names, &name, NULL))
            g_ptr_array_add(known, name);
    }
    while (*more != NULL)
        g_ptr_array_add(known, (char *) *more++);
    g_ptr_array_add(known, NULL);
    return unit_suggest(p->unit, typed, (const char *const *) known->pdata);
}

static Parser
new_parser(Unit *unit, const Token *tokens)
{
    Parser p = { .unit = unit, .token = tokens, .end = tokens, .program = g_new0(ParsedLayout, 1) };

    for (; p.end->kind != TOKEN_END; p.end++)
        p.has_kernel |= token_is(p.end, "__global__");
    p.program->unit = unit;
    p.program->kernel_name = "kernel";
    p.program->grid = (Dim3){ 1, 1, 1 };
    p.program->block = (Dim3){ WARP_LANES, 1, 1 };
    p.program->variables = g_ptr_array_new();
    p.program->regions = g_ptr_array_new();
    p.program->arrays = g_ptr_array_new();
    p.program->launch_statements = g_ptr_array_new();
    p.tables = g_ptr_array_new_with_free_func((GDestroyNotify) g_hash_table_unref);
    p.kernels = g_ptr_array_new();
    p.functions = g_ptr_array_new();
    g_ptr_array_add(p.tables, p.called = g_hash_table_new(NULL, NULL));
    g_ptr_array_add(p.tables, p.named_types = g_hash_table_new(g_str_hash, g_str_equal));
    g_ptr_array_add(p.tables, p.data_names = g_hash_table_new(g_str_hash, g_str_equal));
    g_ptr_array_add(p.tables, p.array_names = g_hash_table_new(g_str_hash, g_str_equal));
    g_ptr_array_add(p.tables, p.overridden = g_hash_table_new(NULL, NULL));
    g_ptr_array_add(p.tables, p.kernel_overrides = g_hash_table_new(NULL, NULL));
    open_scope(&p, NULL);
    p.file_scope = p.scope;
    p.frame = unit_make(unit, Frame);
    p.frame->type = &type_void;
    return p;
}

static void
clear_parser(Parser *p)
{
    g_ptr_array_unref(p->tables);
    g_ptr_array_unref(p->kernels);
    g_ptr_array_unref(p->functions);
}

ParsedLayout *
parse_program(Unit *unit, const Token *tokens)
{
    Parser p = new_parser(unit, tokens);
    g_autoptr(GPtrArray) steps = g_ptr_array_new();

    apply_launch_options(&p);
    read_kernel_option(&p);
    while (!at_end(&p))
        g_ptr_array_add(steps, parse_statement(&p));
    if (!p.launched)
        g_ptr_array_add(steps, inline_kernel(&p));
    if (p.wanted_kernel != NULL && !token_is(p.wanted_kernel, p.program->kernel_name))
        unit_fail_finally(unit, NULL, "no kernel named '%s' runs in this layout, only '%s'",
                          unit->options->kernel, p.program->kernel_name);
    p.program->body = node_of(&p, NODE_CALL, &type_void, tokens, new_sequence(&p, tokens, steps));
    place_shared_arrays(&p);
    remark_on_uncalled_functions(&p);
    clear_parser(&p);
    return p.program;
}

bool
parse_directive_condition(Unit *unit, const Token *tokens)
{
    Parser p = new_parser(unit, tokens);

    p.in_directive = true;
    bool holds = parse_constant(&p, "the condition of an #if")->constant != 0;
    if (!at_end(&p))
        fail_expected(&p, "the end of the line");
    clear_parser(&p);
    parsed_layout_free(p.program);
    return holds;
}

void
parsed_layout_free(ParsedLayout *program)
{
    for (unsigned i = 0; i < program->arrays->len; i++)
        g_clear_pointer(&((Variable *) program->arrays->pdata[i])->shared->mapping, mapping_free);
    g_ptr_array_unref(program->variables);
    g_ptr_array_unref(program->regions);
    g_ptr_array_unref(program->arrays);
    g_ptr_array_unref(program->launch_statements);
    g_free(program);
}
