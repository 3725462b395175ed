/* Structs, unions and enums. Methods are passed over, and a base class may hold only constants and types. */
#include "layout/parse/parser.h"

enum {
    MAX_MEMBERS = 1024,
    TOKENS_COUNTED_FOR_A_NAME = 32, /* that is copied to another scope */
};

/* Makes the types and constants that were declared inside visible outside, as "Tag::name". */
static void
export_symbols(Parser *p, const Scope *inner, const Token *tag)
{
    GHashTableIter symbols;
    void *name = NULL, *symbol = NULL;

    if (tag == NULL || inner->symbols == NULL)
        return;
    g_hash_table_iter_init(&symbols, inner->symbols);
    while (g_hash_table_iter_next(&symbols, &name, &symbol)) {
        const char *qualified = unit_printf(p->unit, "%s::%s", tag->text, (const char *) name);
        set_symbol(p, qualified, *(const Symbol *) symbol);
        p->n_tokens_read += TOKENS_COUNTED_FOR_A_NAME;
    }
}

static void
add_member(Parser *p, Type *record, GArray *members, const Declarator *declarator, uint32_t alignment_bytes)
{
    Member member = { .name = declarator->name != NULL ? as_written(p, declarator->name)->text : NULL,
                      .type = declarator->type };
    const Token *at = declarator->name != NULL ? declarator->name : peek(p, 0);

    if (next_is(p, "(") || next_is(p, ":") || declarator->is_reference)
        parser_fail(p, at, "only plain structs are read: no bit-fields or references");
    record->has_constructor |=
        next_is(p, "=") || next_is(p, "{") || type_innermost(member.type)->has_constructor;
    if (next_is(p, "=") || next_is(p, "{"))
        while (!at_end(p) && !next_is(p, ",") && !next_is(p, ";"))
            p->token = after_brackets(p, p->token);
    size_of(p, member.type, at);
    type_place_member(record, &member, MAX(alignment_bytes, member.type->alignment_bytes));
    g_array_append_val(members, member);
    if (members->len > MAX_MEMBERS || record->size_bytes > MAX_TYPE_BYTES || record->height > MAX_NESTING)
        parser_fail(p, at, "this struct is too large");
}

/* The "(" of the method that starts here, or NULL. Operators and virtual methods change what plain code does
 * with the struct, so they cannot be passed over. */
static const Token *
find_method(Parser *p, bool *is_static)
{
    for (const Token *token = peek(p, 0);
         token != p->end && !token_is_any(token, WORDS(";", "=", "{", "}"));) {
        const Token *after = token_is(token, "<") ? after_angles(p, token) : after_attribute(p, token);

        *is_static |= token_is(token, "static");
        if (token_is_any(token, WORDS("operator", "virtual")))
            parser_fail(p, token, "only plain structs are read: no operators or virtual methods");
        if (token_is(token, "(") && token->overridden_name == NULL && !token_is(token - 1, "decltype"))
            return token_is(token + 1, "*") ? NULL : token;
        token = after != NULL && after != token ? after : after_brackets(p, token);
    }
    return NULL;
}

/* Constructors and destructors run without a call that could be refused, so one may be passed over only if it
 * cannot reach shared memory: it has a body, with no pointer, subscript or call of the file's functions. */
static bool
may_reach_memory(Parser *p, const Token *parameters, const Token *end)
{
    const Token *after_parameters = after_brackets(p, parameters);

    for (const Token *token = parameters; token < end; token++) {
        const Symbol *symbol = token->kind == TOKEN_NAME ? find_symbol(p, token->text) : NULL;
        bool is_arithmetic =
            token > after_parameters && (token[-1].kind == TOKEN_NAME || token[-1].kind == TOKEN_NUMBER);

        if (token_is_any(token, WORDS("[", "->", "asm", "__shared__")) ||
            (token_is_any(token, WORDS("*", "&")) && !is_arithmetic) ||
            (symbol != NULL &&
             (symbol->kind == SYMBOL_FUNCTION || symbol->kind == SYMBOL_SKIPPED || symbol->operand.is_place)))
            return true;
    }
    return token_is(end - 1, ";") && token_is(end - 2, ")");
}

/* members = specifiers (declarator ("," declarator)*)? ";" */
static void
parse_members(Parser *p, Type *record, GArray *members)
{
    const Token *start = peek(p, 0);

    bool is_static = token_is_any(start, WORDS("typedef", "using", "static_assert", "friend", ";"));
    const Token *method = is_static ? NULL : find_method(p, &is_static);

    if (is_static || (method == NULL && token_is_any(start, WORDS("constexpr", "template")))) {
        parse_or_skip(p, parse_statement, !token_is(start, "static_assert"));
        return;
    }
    if (method != NULL && after_declaration(p, start) != NULL) {
        record->has_constructor |= token_is(method - 1, record->name);
        if (token_is(method - 1, record->name) && may_reach_memory(p, method, after_declaration(p, start)))
            parser_fail(p, method - 1,
                        "only plain structs are read: no constructors or destructors that use memory");
        p->token = after_declaration(p, start);
        return;
    }
    Specifiers specifiers = parse_specifiers(p);
    bool names_type_only = next_is(p, ";") && (specifiers.type->kind != TYPE_RECORD ||
                                               !token_is(after_attribute(p, start + 1), "{"));

    while (!names_type_only) {
        Declarator declarator = parse_declarator(p, specifiers.type);

        add_member(p, record, members, &declarator,
                   MAX(specifiers.alignment_bytes, declarator.alignment_bytes));
        if (!take_if(p, ","))
            break;
    }
    expect(p, ";");
}

/* Declares here what another scope holds, but for the names that are taken. */
static void
inherit_symbols(Parser *p, const Scope *from)
{
    GHashTableIter symbols;
    void *name = NULL, *symbol = NULL;

    if (from == NULL || from->symbols == NULL)
        return;
    g_hash_table_iter_init(&symbols, from->symbols);
    while (g_hash_table_iter_next(&symbols, &name, &symbol)) {
        if (p->scope->symbols == NULL || !g_hash_table_contains(p->scope->symbols, name))
            set_symbol(p, name, *(const Symbol *) symbol);
        p->n_tokens_read += TOKENS_COUNTED_FOR_A_NAME;
    }
}

/* bases = ":" access? type ("," access? type)* */
static void
parse_bases(Parser *p, Type *record)
{
    for (const char *before = ":"; take_if(p, before); before = ",") {
        if (token_is_any(peek(p, 0), WORDS("public", "protected", "private")))
            take(p);
        const Token *at = peek(p, 0);
        const Type *base = parse_specifiers(p).type;

        if (base->kind != TYPE_RECORD || base->n_members > 0)
            parser_fail(p, at, "a base class must be defined above, and hold only constants and types");
        record->alignment_bytes = MAX(record->alignment_bytes, base->alignment_bytes);
        inherit_symbols(p, base->scope);
    }
}

/* Works on a copy of the type, so that a struct has no size until it is closed and cannot hold itself. */
static Type
parse_record_body(Parser *p, Type record, const Token *tag)
{
    GArray *members = g_array_new(FALSE, FALSE, sizeof(Member));
    Scope *outer = p->scope;

    open_scope(p, outer);
    parse_bases(p, &record);
    expect(p, "{");
    open_scope(p, p->scope);
    record.scope = p->scope;
    while (!at_end(p) && !next_is(p, "}")) {
        if (take_if(p, "public") || take_if(p, "protected") || take_if(p, "private"))
            expect(p, ":");
        else
            parse_members(p, &record, members);
    }
    expect(p, "}");
    inherit_symbols(p, record.scope->parent);
    p->scope = outer;
    export_symbols(p, record.scope, tag);

    uint32_t alignment_bytes = parse_attributes(p);
    record.members = unit_adopt(p->unit, g_array_free(members, FALSE));
    record.alignment_bytes = MAX(record.alignment_bytes, alignment_bytes);
    record.size_bytes = round_up(MAX(record.size_bytes, 1), record.alignment_bytes);
    return record;
}

/* record = ("struct" | "class" | "union") attribute* name? (bases? "{" members* "}" attribute*)? */
const Type *
parse_record(Parser *p)
{
    const Token *keyword = take(p);
    uint32_t alignment_bytes = parse_attributes(p);
    const Token *tag = peek(p, 0)->kind == TOKEN_NAME ? take(p) : NULL;
    const Symbol *earlier = tag != NULL ? find_symbol(p, tag->text) : NULL;

    take_if(p, "final");
    bool has_body = next_is(p, "{") || next_is(p, ":");

    if (!has_body)
        refuse_if_skipped(p, earlier, tag);
    if (!has_body && earlier != NULL && earlier->kind == SYMBOL_TYPE)
        return earlier->type;

    Type *record = unit_make(p->unit, Type);
    *record = (Type){ .kind = TYPE_RECORD,
                      .name = tag != NULL ? tag->text : keyword->text,
                      .alignment_bytes = MAX(alignment_bytes, 1),
                      .is_union = token_is(keyword, "union") };
    if (tag != NULL)
        declare_symbol(p, tag, (Symbol){ .kind = SYMBOL_TYPE, .type = record });
    if (has_body)
        *record = parse_record_body(p, *record, tag);
    return record;
}

/* The first of int, unsigned and the 64-bit types that holds all of an enum's values. */
static const Type *
enum_type(int64_t least, uint64_t most)
{
    if (least >= INT32_MIN && most <= INT32_MAX)
        return &type_int;
    if (least == 0 && most <= UINT32_MAX)
        return &type_unsigned;
    return most > INT64_MAX ? &type_unsigned_long : &type_long;
}

/* enumerator = name ("=" constant)?
 * Returns the enum's type. Unless that is `fixed`, it is known only at the end, and then every enumerator
 * gets it. */
static const Type *
parse_enumerators(Parser *p, const Type *fixed)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    const Type *type = &type_int;
    int64_t least = 0;
    uint64_t most = 0;

    for (int64_t value = 0; !at_end(p) && !next_is(p, "}"); value = (int64_t) ((uint64_t) value + 1)) {
        Declarator enumerator = parse_declarator(p, &type_int);

        if (enumerator.name == NULL)
            fail_expected(p, "a name");
        if (take_if(p, "=")) {
            const Node *given = parse_constant(p, "an enumerator");

            value = given->constant;
            type = type_promoted(given->type);
        } else if (value > INT32_MAX) {
            type = type_common(type, enum_type(0, value));
        }
        if (value < 0 && type->is_signed)
            least = MIN(least, value);
        else
            most = MAX(most, (uint64_t) value);
        if (enumerator.name != NULL && !enumerator.is_overridden) {
            declare_symbol(p, enumerator.name,
                           (Symbol){ .operand = value_expression(new_constant(p, fixed != NULL ? fixed : type,
                                                                              value, enumerator.name)) });
            g_ptr_array_add(names, find_symbol(p, enumerator.name->text));
        }
        if (!take_if(p, ","))
            break;
    }
    expect(p, "}");
    type = fixed != NULL ? fixed : enum_type(least, most);
    for (unsigned i = 0; i < names->len; i++) {
        Expression *constant = &((Symbol *) names->pdata[i])->operand;

        constant->type = constant->node->type = type;
    }
    return type;
}

/* enum = "enum" "class"? name? (":" type)? ("{" enumerator ("," enumerator)* "}")? */
const Type *
parse_enum(Parser *p)
{
    bool is_scoped = take_if(p, "class") || take_if(p, "struct");
    const Token *tag = peek(p, 0)->kind == TOKEN_NAME ? take(p) : NULL;
    const Symbol *earlier = tag != NULL ? find_symbol(p, tag->text) : NULL;
    bool is_fixed = take_if(p, ":");
    const Type *type = is_fixed ? parse_specifiers(p).type : &type_int;
    Scope *outer = p->scope;

    if (type->kind != TYPE_INTEGER) {
        parser_fail(p, peek(p, 0), "an enum's type must be an integer");
        return &type_int;
    }
    if (!take_if(p, "{"))
        return earlier != NULL && earlier->kind == SYMBOL_TYPE ? earlier->type : type;
    if (is_scoped)
        open_scope(p, outer);
    const Scope *inner = p->scope;
    type = parse_enumerators(p, is_fixed || is_scoped ? type : NULL);
    p->scope = outer;
    if (tag != NULL) {
        Type *named = unit_make(p->unit, Type);

        *named = *type;
        named->name = tag->text;
        declare_symbol(p, tag, (Symbol){ .kind = SYMBOL_TYPE, .type = named });
    }
    if (is_scoped)
        export_symbols(p, inner, tag);
    return type;
}
