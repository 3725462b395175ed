/* Inline PTX: the one shared-memory instruction that an asm statement usually wraps.
 * Documented: PTX ISA, data movement and conversion instructions. */
#include "layout/parse/parser.h"

#include <stdio.h>

enum {
    MAX_ASM_OPERANDS = 512,
};

typedef struct {
    const Token *keyword;
    GArray *operands; /* the outputs, then the inputs */
    unsigned n_outputs;
    bool used[MAX_ASM_OPERANDS];
    bool is_updated[MAX_ASM_OPERANDS]; /* by a "+" constraint */
    char **instructions;
    GPtrArray *steps;
} Asm;

/* One instruction: "ld.shared.v4.f32 {...}, [%4+16]". */
typedef struct {
    char **words; /* "ld", "shared", "v4", "f32" */
    const char *operands;
} Instruction;

static bool
has_word(const Instruction *instruction, const char *word)
{
    return g_strv_contains((const char *const *) instruction->words, word);
}

static bool
names_shared(const Instruction *instruction)
{
    return has_word(instruction, "shared") || has_word(instruction, "shared::cta");
}

static Expression
refuse(Parser *p, const Asm *statement, const char *problem)
{
    parser_fail(p, statement->keyword,
                "cannot read this PTX: %s; write the access as load(...), ldmatrix_x4(...) or their kin",
                problem);
    return value_expression(new_constant(p, &type_int, 0, statement->keyword));
}

/* Reads "%N" or a number. */
static Expression
read_operand(Parser *p, Asm *statement, const char **text)
{
    char *end = NULL;

    *text += strspn(*text, " \t\n,");
    bool is_numbered = **text == '%';
    int64_t number = g_ascii_strtoll(*text + is_numbered, &end, is_numbered ? 10 : 0);

    if (end == *text + is_numbered || (is_numbered && (uint64_t) number >= statement->operands->len))
        return refuse(p, statement, "an address, a size or a guard is neither an operand nor a number");
    *text = end + strspn(end, " \t\n");
    if (!is_numbered)
        return value_expression(new_constant(p, &type_int, number, statement->keyword));

    Expression operand = g_array_index(statement->operands, Expression, number);
    if (statement->used[number] && operand.node->kind != NODE_CONSTANT)
        return refuse(p, statement, "it uses one operand twice");
    statement->used[number] = true;
    return operand;
}

/* Reads the next "[%N]" or "[%N + offset]", as a pointer to bytes or as an integer. */
static Expression
read_address(Parser *p, Asm *statement, const char **text)
{
    *text += strcspn(*text, "[");
    *text += **text == '[';
    Expression operand = read_operand(p, statement, text);
    Node *address = value_of(p, operand);

    if (address->type->kind == TYPE_POINTER)
        address = new_conversion(p, address, type_pointer_to(p->unit, &type_void));
    if (**text == '+') {
        ++*text;
        address = new_binary(p, OPERATOR_ADD, address, value_of(p, read_operand(p, statement, text)),
                             statement->keyword);
    }
    *text += **text == ']';
    return (Expression){ .node = address, .type = address->type, .token = operand.token };
}

/* The width of "v4.f32", "b64" or "f16x2". */
static unsigned
width_bytes_of(const Instruction *instruction)
{
    unsigned n_elements = 1, bits = 0;

    for (char **word = instruction->words; *word != NULL; word++) {
        const char *digits = *word + strspn(*word, "busfv");
        unsigned number = MIN(g_ascii_strtoull(digits, NULL, 10), UINT8_MAX);

        if (number > 0 && **word == 'v')
            n_elements = number;
        else if (number > 0)
            bits = g_str_has_suffix(*word, "x2") ? 2 * number : number;
    }
    return n_elements * bits / 8;
}

static Node *
translate_matrix(Parser *p, Asm *statement, Instruction *instruction)
{
    unsigned n_matrices = has_word(instruction, "x4") ? 4 : 1 + has_word(instruction, "x2");
    const char *mnemonic =
        matrix_mnemonic(p, has_word(instruction, "stmatrix"), n_matrices, has_word(instruction, "trans"));

    if (!has_word(instruction, "m8n8"))
        refuse(p, statement, "only the m8n8 shape is modelled");
    return new_access(p, read_address(p, statement, &instruction->operands), mnemonic,
                      type_of_width(p, MATRIX_ROW_BYTES));
}

static bool
sets_predicate(const char *text, const char *predicate, size_t predicate_length)
{
    char name[64];
    int length = 0;

    return (g_str_has_prefix(text, "setp.ne.") || g_str_has_prefix(text, "setp.eq.")) &&
           sscanf(text, "%*s %63[^ \t,] , %%%*[0-9] , 0%n", name, &length) == 1 && length > 0 &&
           text[length] == '\0' && strlen(name) == predicate_length && g_str_has_prefix(predicate, name);
}

static Node *
new_negation(Parser *p, Node *value)
{
    return new_binary(p, OPERATOR_EQUAL, value, new_constant(p, &type_int, 0, value->token), value->token);
}

/* The predicate that `text` starts with, which is set as CUTLASS does it: "setp.ne.b32 p, %0, 0". */
static Node *
read_predicate(Parser *p, Asm *statement, const char *text)
{
    const char *name = text + (*text == '!');

    for (char **setting = statement->instructions; *setting != NULL; setting++) {
        p->n_tokens_read++;
        if (sets_predicate(*setting, name, strcspn(name, " \t\n,"))) {
            const char *operand = strchr(*setting, ',');
            Node *value = value_of(p, read_operand(p, statement, &operand));

            return (*text == '!') != g_str_has_prefix(*setting, "setp.eq") ? new_negation(p, value)
                                                                           : new_condition(p, value);
        }
    }
    return new_condition(p, refuse(p, statement, "its predicate is not set by setp.ne p, %N, 0").node);
}

/* cp.async [to], [from], size {, source size | , ignore source} {, cache policy} */
static Node *
translate_copy(Parser *p, Asm *statement, Instruction *instruction)
{
    Copy copy = { .target = read_address(p, statement, &instruction->operands),
                  .bypasses = has_word(instruction, "cg") };

    copy.global = read_address(p, statement, &instruction->operands).node;
    const Node *size = read_operand(p, statement, &instruction->operands).node;
    const char *next = instruction->operands + strspn(instruction->operands, " \t\n,");
    bool is_policy = has_word(instruction, "L2::cache_hint") && strchr(next, ',') == NULL;

    copy.width_bytes = size->kind == NODE_CONSTANT ? CLAMP(size->constant, 0, UINT8_MAX) : 0;
    if (!is_policy && g_ascii_isdigit(next[*next == '%']))
        copy.source_bytes = value_of(p, read_operand(p, statement, &next));
    else if (!is_policy && *next != '\0')
        copy.reads = new_negation(p, read_predicate(p, statement, next));
    return new_copy(p, copy, statement->keyword);
}

static Node *
translate_plain(Parser *p, Asm *statement, Instruction *instruction)
{
    unsigned width_bytes = width_bytes_of(instruction);

    if (width_bytes == 0 || (width_bytes & (width_bytes - 1)) != 0)
        return refuse(p, statement, "the width of the access is not known").node;
    Node *access = new_access(p, read_address(p, statement, &instruction->operands),
                              has_word(instruction, "ld") ? "LDS" : "STS", type_of_width(p, width_bytes));

    access->access.needs_shared = names_shared(instruction);
    return access;
}

/* "mov %0, %laneid", and the cvta that turns the input %1 into a shared address in %0. */
static Node *
translate_move(Parser *p, Asm *statement, bool reads_lane)
{
    const char *operands = "%0, %1";
    Expression output = read_operand(p, statement, &operands);
    Node *value = reads_lane ? new_thread_name(p, NAME_LANE, 0, statement->keyword)
                             : value_of(p, read_operand(p, statement, &operands));

    if (!output.is_place || statement->n_outputs != 1)
        return refuse(p, statement, "it needs one output").node;
    return new_store(p, output, value);
}

/* The instruction's node, or NULL if it has nothing to do with shared memory. */
static Node *
translate(Parser *p, Asm *statement, Instruction *instruction)
{
    const char *name = instruction->words[0];

    if (strcmp(name, "ldmatrix") == 0 || strcmp(name, "stmatrix") == 0)
        return translate_matrix(p, statement, instruction);
    if (strcmp(name, "cp") == 0 && (has_word(instruction, "ca") || has_word(instruction, "cg")))
        return translate_copy(p, statement, instruction);
    if ((strcmp(name, "ld") == 0 || strcmp(name, "st") == 0) && names_shared(instruction))
        return translate_plain(p, statement, instruction);
    if (strcmp(name, "cvta") == 0 && names_shared(instruction) && statement->operands->len == 2)
        return translate_move(p, statement, false);
    if (strcmp(name, "mov") == 0 && strstr(instruction->operands, "%laneid") != NULL)
        return translate_move(p, statement, true);
    if (strcmp(name, "shfl") == 0)
        return new_data_shuffle(p, statement->keyword);
    if (strcmp(name, "wgmma") == 0 && has_word(instruction, "mma_async"))
        refuse(p, statement, "a wgmma is read only as wgmma<N>(...)");
    if (strcmp(name, "fence") != 0 && (names_shared(instruction) || has_word(instruction, "shared::cluster")))
        refuse(p, statement, unit_printf(p->unit, "%s uses shared memory in a way that is not read", name));
    return NULL;
}

static void
add_instruction(Parser *p, Asm *statement, const char *text)
{
    size_t predicate_length = *text == '@' ? strcspn(text, " \t\n") : 0;
    const char *start = text + predicate_length + strspn(text + predicate_length, " \t\n");
    g_autofree char *mnemonic = g_strndup(start, strcspn(start, " \t\n{["));
    g_auto(GStrv) words = g_strsplit(mnemonic, ".", -1);
    Instruction instruction = { words, start + strlen(mnemonic) };
    Node *node = words[0] != NULL ? translate(p, statement, &instruction) : NULL;

    if (node != NULL && predicate_length > 0)
        node = node_of(p, NODE_SELECT, &type_void, statement->keyword, read_predicate(p, statement, text + 1),
                       node, new_nothing(p, statement->keyword));
    if (node != NULL)
        g_ptr_array_add(statement->steps, node);
}

/* operands = (string "(" expression ")" ","?)* */
static void
parse_asm_operands(Parser *p, Asm *statement)
{
    while (peek(p, 0)->kind == TOKEN_STRING) {
        const char *constraint = expect_string(p);

        if (take_if(p, "(")) {
            Expression operand = parse_expression(p);

            if (statement->operands->len == MAX_ASM_OPERANDS) {
                parser_fail(p, operand.token, "an asm statement may have %d operands at most",
                            MAX_ASM_OPERANDS);
                return;
            }
            statement->is_updated[statement->operands->len] = *constraint == '+';
            g_array_append_val(statement->operands, operand);
            expect(p, ")");
        }
        take_if(p, ",");
    }
}

/* The inputs that no instruction took are read as data, and the outputs become data. */
static void
add_other_operands(Parser *p, Asm *statement)
{
    for (unsigned i = statement->operands->len; i-- > 0;) {
        Expression operand = g_array_index(statement->operands, Expression, i);

        if (statement->used[i])
            continue;
        Node *output = new_data(p, &type_unknown, statement->keyword, "the output of an asm statement", NULL);

        if (i >= statement->n_outputs || !operand.is_place)
            g_ptr_array_add(statement->steps, new_conversion(p, value_of(p, operand), &type_unknown));
        else if (statement->is_updated[i] && !address_is_local(operand.node))
            g_ptr_array_add(statement->steps,
                            new_update(p, operand, OPERATOR_ADD, output, statement->keyword).node);
        else
            g_ptr_array_add(statement->steps, new_store(p, operand, output));
    }
}

/* asm = "asm" "volatile"? "(" string (":" operands)* ")" */
Node *
parse_asm(Parser *p, const Token *keyword)
{
    g_autoptr(GArray) operands = g_array_new(FALSE, FALSE, sizeof(Expression));
    g_autoptr(GPtrArray) steps = g_ptr_array_new();

    while (peek(p, 0)->kind == TOKEN_NAME)
        take(p);
    expect(p, "(");
    g_auto(GStrv) instructions = g_strsplit(expect_string(p), ";", MAX_ASM_OPERANDS);
    Asm statement = {
        .keyword = keyword, .operands = operands, .instructions = instructions, .steps = steps
    };

    for (unsigned n_colons = 0; next_is(p, ":") || next_is(p, "::");) {
        n_colons += strlen(take(p)->text);
        parse_asm_operands(p, &statement);
        statement.n_outputs = n_colons == 1 ? operands->len : statement.n_outputs;
    }
    expect(p, ")");
    for (char **text = instructions; *text != NULL; text++) {
        size_t n_leading = strspn(*text, " \t\n{}");

        memmove(*text, *text + n_leading, strlen(*text + n_leading) + 1);
        g_strchomp(*text);
    }
    for (char **text = instructions; *text != NULL && !unit_failed(p->unit); text++)
        add_instruction(p, &statement, *text);
    add_other_operands(p, &statement);
    g_ptr_array_add(steps, new_nothing(p, keyword));
    return new_sequence(p, keyword, steps);
}
