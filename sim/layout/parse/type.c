/* Specifiers and declarators. */
#include "layout/parse/parser.h"

enum {
    MAX_ALIGNMENT_BYTES = 4096,
    DEFAULT_ALIGNMENT_BYTES = 16, /* of __attribute__((aligned)) */
};

#define QUALIFIERS                                                                                           \
    "const", "volatile", "constexpr", "static", "extern", "typedef", "register", "inline", "typename",       \
        "__restrict__", "__restrict", "restrict", "__shared__", "__device__", "__host__", "__global__",      \
        "__constant__", "__forceinline__", "__inline__", "__noinline__", "__grid_constant__"
#define ARITHMETIC_WORDS "unsigned", "signed", "char", "short", "int", "long", "float", "double", "bool"
#define TYPE_KEYWORDS "void", "auto", "struct", "class", "union", "enum", "decltype"
#define ALIGNERS "__align__", "alignas", "__builtin_align__", "aligned", "__aligned__"

const Token *
after_attribute(Parser *p, const Token *token)
{
    if (token_is(token, "[") && token_is(token + 1, "["))
        return after_brackets(p, token);
    if (token_is_any(token, WORDS("__align__", "alignas", "__builtin_align__", "__attribute__",
                                  "__launch_bounds__", "__cluster_dims__")) &&
        token_is(token + 1, "("))
        return after_brackets(p, token + 1);
    return token;
}

static uint32_t
parse_alignment(Parser *p)
{
    const Token *start = peek(p, 0);
    uint32_t bytes = starts_type(p) ? parse_type_name(p).type->alignment_bytes
                                    : parse_constant_between(p, "an alignment", 1, MAX_ALIGNMENT_BYTES);

    if ((bytes & (bytes - 1)) != 0)
        parser_fail(p, start, "an alignment must be a power of two");
    return bytes;
}

uint32_t
parse_attributes(Parser *p)
{
    uint32_t alignment_bytes = 0;

    for (const Token *after; (after = after_attribute(p, peek(p, 0))) != peek(p, 0); p->token = after) {
        while (p->token < after && !at_end(p)) {
            const Token *token = take(p);

            if (token_is_any(token, WORDS("packed", "__packed__")))
                parser_fail(p, token, "packed structs are not read");
            if (token_is_any(token, WORDS("vector_size", "__vector_size__", "ext_vector_type")))
                parser_fail(p, token, "%s is not read; use a type such as float4", token->text);
            if (token_is_any(token, WORDS(ALIGNERS))) {
                uint32_t asked_bytes = take_if(p, "(") ? parse_alignment(p) : DEFAULT_ALIGNMENT_BYTES;

                alignment_bytes = MAX(alignment_bytes, asked_bytes);
            }
        }
    }
    return alignment_bytes;
}

/* The type that the name at the cursor stands for, or NULL. Reads the name either way. */
static const Type *
take_type_name(Parser *p)
{
    const Symbol *symbol = NULL;
    const Token *name = take_qualified_name(p, &symbol);
    void *type = NULL;

    if (symbol != NULL)
        return symbol->type;
    const Type *from_library = accept_library_type(p, name);

    if (from_library != NULL)
        return from_library;
    if (!g_hash_table_lookup_extended(p->named_types, name->text, NULL, &type)) {
        type = (Type *) type_named(p->unit, name->text);
        g_hash_table_insert(p->named_types, (char *) name->text, type);
    }
    return type;
}

bool
starts_type(Parser *p)
{
    const Token *start = peek(p, 0);

    if (token_is_any(start, WORDS(QUALIFIERS, ARITHMETIC_WORDS, TYPE_KEYWORDS)) ||
        after_attribute(p, start) != start)
        return true;
    if (start->kind != TOKEN_NAME)
        return false;
    Checkpoint before = parser_checkpoint(p);
    bool names_type = take_type_name(p) != NULL;

    parser_return_to(p, before);
    return names_type;
}

/* "T x", "ns::T<A> x" or "T *x =" with an undefined T: as an expression, none of them would make sense. */
bool
starts_declaration(Parser *p)
{
    const Token *start = peek(p, 0);
    const Symbol *symbol = NULL;

    if (starts_type(p))
        return true;
    if (start->kind != TOKEN_NAME || find_symbol(p, start->text) != NULL)
        return false;
    take_qualified_name(p, &symbol);
    const Token *token = next_is(p, "<") ? after_angles(p, p->token) : peek(p, 0);
    p->token = start;
    if (token == NULL)
        return false;
    if (token->kind == TOKEN_NAME)
        return true;
    return token_is_any(token, WORDS("*", "&")) && token[1].kind == TOKEN_NAME &&
           (token_is_any(token + 2, WORDS("=", ";")) || token[2].kind == TOKEN_NAME);
}

Type *
new_auto_type(Parser *p)
{
    Type *type = unit_make(p->unit, Type);

    *type = (Type){ .kind = TYPE_AUTO, .name = "auto", .alignment_bytes = 1 };
    return type;
}

void
deduce_type(const Type *pattern, const Type *actual)
{
    while (pattern->target != NULL) {
        pattern = pattern->target;
        actual = actual->target != NULL ? actual->target : &type_unknown;
    }
    if (pattern->kind == TYPE_AUTO && actual->kind != TYPE_AUTO)
        *(Type *) pattern = *actual;
}

static const char *
suggest_type(Parser *p, const char *typed)
{
    const char *suggestion = unit_suggest(p->unit, typed,
                                          WORDS(ARITHMETIC_WORDS, "half", "half2", "float2", "float4", "int2",
                                                "int4", "uint4", "double2", "uint8_t", "uint16_t", "uint32_t",
                                                "uint64_t", "__nv_bfloat16", "__shared__"));

    return *suggestion != '\0' ? suggestion
                               : unit_printf(p->unit, "; define it with a typedef or -D %s=float", typed);
}

uint64_t
size_of(Parser *p, const Type *type, const Token *at)
{
    const Type *element = type_innermost(type);

    if (type->size_bytes != 0)
        return type->size_bytes;
    if (element->kind == TYPE_UNKNOWN)
        parser_fail(p, at, "unknown type '%s'%s", element->name, suggest_type(p, element->name));
    else
        parser_fail(p, at, "the size of this %s is not known", type->name);
    return 1;
}

/* How often each of the words of an arithmetic type was written. */
typedef struct {
    const Token *first;
    unsigned n_long;
    bool is_unsigned, has_char, has_short, has_float, has_double, has_bool;
} Words;

static void
count_word(Words *words, const Token *token)
{
    words->first = words->first != NULL ? words->first : token;
    words->n_long += token_is(token, "long");
    words->is_unsigned |= token_is(token, "unsigned");
    words->has_char |= token_is(token, "char");
    words->has_short |= token_is(token, "short");
    words->has_float |= token_is(token, "float");
    words->has_double |= token_is(token, "double");
    words->has_bool |= token_is(token, "bool");
}

static const Type *
type_of_words(const Words *words)
{
    static const Type long_double = {
        .kind = TYPE_REAL, .name = "long double", .size_bytes = 16, .alignment_bytes = 16
    };

    if (words->has_double && words->n_long > 0)
        return &long_double;
    if (words->has_float || words->has_double)
        return words->has_float ? &type_float : &type_double;
    if (words->has_bool)
        return &type_bool;
    if (words->has_char || words->has_short)
        return type_integer(words->has_char ? 1 : 2, !words->is_unsigned);
    return type_integer(words->n_long > 0 ? 8 : 4, !words->is_unsigned);
}

static const Type *
parse_named_type(Parser *p)
{
    const Type *type = take_type_name(p);

    if (type != NULL || unit_failed(p->unit))
        return type != NULL ? type : &type_unknown;
    Type *unknown = unit_make(p->unit, Type);
    *unknown = type_unknown;
    unknown->name = p->token[-1].text;
    if (is_access_name(unknown->name))
        parser_fail(p, p->token - 1, "write %s(...), with brackets", unknown->name);
    if (next_is(p, "<") && after_angles(p, p->token) != NULL)
        p->token = after_angles(p, p->token);
    return unknown;
}

static const Type *
parse_base_type(Parser *p)
{
    if (take_if(p, "void"))
        return &type_void;
    if (take_if(p, "auto"))
        return new_auto_type(p);
    if (token_is_any(peek(p, 0), WORDS("struct", "class", "union")))
        return parse_record(p);
    if (take_if(p, "enum"))
        return parse_enum(p);
    if (!take_if(p, "decltype"))
        return parse_named_type(p);
    expect(p, "(");
    const Token *first = peek(p, 0);
    const Symbol *symbol = find_symbol(p, first->text);
    Expression operand = parse_expression(p);
    /* As in C++, a place is a reference, unless it is a member or a variable that is named as it was
     * declared. */
    bool is_reference =
        operand.is_place && (p->token[-1].kind != TOKEN_NAME || token_is(first, "*") ||
                             (p->token == first + 1 && symbol != NULL && symbol->is_reference));

    expect(p, ")");
    return is_reference ? type_reference_to(p->unit, operand.type) : operand.type;
}

static void
note_qualifier(Specifiers *specifiers, const Token *token)
{
    specifiers->is_typedef |= token_is(token, "typedef");
    specifiers->is_shared |= token_is(token, "__shared__");
    specifiers->is_extern |= token_is(token, "extern");
    specifiers->is_static |= token_is(token, "static");
    specifiers->is_const |= token_is_any(token, WORDS("const", "constexpr", "__constant__"));
    specifiers->is_volatile |= token_is(token, "volatile");
    specifiers->is_device |= token_is(token, "__device__");
}

/* specifiers = (qualifier | attribute | word)* with one base type among them */
Specifiers
parse_specifiers(Parser *p)
{
    Specifiers specifiers = { 0 };
    Words words = { 0 };

    if (!enter(p))
        return (Specifiers){ .type = &type_int };
    for (;;) {
        uint32_t alignment_bytes = parse_attributes(p);
        const Token *token = peek(p, 0);

        specifiers.alignment_bytes = MAX(specifiers.alignment_bytes, alignment_bytes);
        if (token_is_any(token, WORDS(QUALIFIERS)) || (specifiers.is_extern && token->kind == TOKEN_STRING))
            note_qualifier(&specifiers, take(p));
        else if (specifiers.type == NULL && token_is_any(token, WORDS(ARITHMETIC_WORDS)))
            count_word(&words, take(p));
        else if (specifiers.type == NULL && words.first == NULL &&
                 (token->kind == TOKEN_NAME || token_is(token, "::")))
            specifiers.type = parse_base_type(p);
        else
            break;
    }
    if (specifiers.type == NULL && words.first == NULL)
        fail_expected(p, "a type");
    if (specifiers.type == NULL)
        specifiers.type = type_of_words(&words);
    /* What follows a misspelt qualifier, as in "__shard__ float x", is a type. */
    if (specifiers.type->kind == TYPE_UNKNOWN && starts_type(p) && peek(p, 1)->kind == TOKEN_NAME)
        parser_fail(p, p->token - 1, "unknown word '%s'%s", p->token[-1].text,
                    strstr(p->token[-1].text, "shared") != NULL
                        ? "; did you mean '__shared__'?"
                        : unit_suggest(p->unit, p->token[-1].text, WORDS(QUALIFIERS, ARITHMETIC_WORDS)));
    leave(p);
    return specifiers;
}

/* extents = ("[" constant? "]")* */
static const Type *
parse_extents(Parser *p, const Type *element, Declarator *declarator, unsigned rank)
{
    if (!next_is(p, "[") || token_is(peek(p, 1), "["))
        return element;
    declarator->open = take(p);
    if (rank == MAX_ARRAY_RANK) {
        parser_fail(p, declarator->open, "an array may have %d dimensions at most", MAX_ARRAY_RANK);
        return element;
    }
    uint64_t length =
        rank == 0 && next_is(p, "]") ? 0 : parse_constant_between(p, "an array's extent", 1, UINT32_MAX);
    declarator->close = peek(p, 0);
    expect(p, "]");

    element = parse_extents(p, element, declarator, rank + 1);
    if (element->size_bytes > MAX_TYPE_BYTES / MAX(length, 1) || element->height > MAX_NESTING) {
        parser_fail(p, declarator->open, "this array is too large");
        return element;
    }
    return type_array_of(p->unit, element, length);
}

static void
parse_declared_name(Parser *p, Declarator *declarator)
{
    const Token *token = peek(p, 0);

    if (token->overridden_tokens == 0 && token->kind != TOKEN_NAME)
        return;
    declarator->name = take_overridable_name(p);
    declarator->is_overridden = token->overridden_tokens > 0;
}

void
hide_override(Parser *p, Declarator *declarator, bool has_own_value)
{
    if (!declarator->is_overridden ||
        !(has_own_value || g_hash_table_contains(p->kernel_overrides, declarator->name->overridden_name)))
        return;
    declarator->name = as_written(p, declarator->name);
    declarator->is_overridden = false;
}

/* declarator = ("*" qualifier*)* "&"? (name? | "(" declarator ")") extents */
Declarator
parse_declarator(Parser *p, const Type *base)
{
    Declarator declarator = { .is_reference = base->referred != NULL && !next_is(p, "*") };

    base = base->referred != NULL ? base->referred : base;
    while (take_if(p, "*")) {
        base = type_pointer_to(p->unit, base);
        while (token_is_any(peek(p, 0), WORDS(QUALIFIERS)))
            take(p);
    }
    declarator.is_reference |= take_if(p, "&") || take_if(p, "&&");
    while (token_is_any(peek(p, 0), WORDS("__restrict__", "__restrict")))
        take(p);
    if (next_is(p, "(") && token_is_any(peek(p, 1), WORDS("*", "&")) && enter(p)) {
        const Token *inner = p->token + 1;

        p->token = after_brackets(p, p->token);
        bool is_nested = next_is(p, "["); /* and not float(*p) */
        base = parse_extents(p, base, &declarator, 0);
        const Token *after = is_nested ? p->token : inner - 1;
        p->token = inner;
        if (is_nested) {
            declarator = parse_declarator(p, base);
            expect(p, ")");
        } else {
            declarator.type = base;
        }
        p->token = after;
        leave(p);
        return declarator;
    }
    parse_declared_name(p, &declarator);
    declarator.type = parse_extents(p, base, &declarator, 0);
    declarator.alignment_bytes = parse_attributes(p);
    return declarator;
}

Declarator
parse_type_name(Parser *p)
{
    Declarator declarator = parse_declarator(p, parse_specifiers(p).type);

    if (declarator.name != NULL)
        parser_fail(p, declarator.name, "expected the end of the type before '%s'", declarator.name->text);
    return declarator;
}
