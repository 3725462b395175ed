#include "sass/isa/roles.h"

#include <stdlib.h>
#include <string.h>

static bool
span_is_among(const char *word, size_t length, const char *words)
{
    while (*words) {
        size_t span = strcspn(words, " ");

        if (span == length && memcmp(words, word, length) == 0)
            return true;
        words += span + (words[span] == ' ');
    }
    return false;
}

bool
word_is_among(const char *word, const char *words)
{
    return span_is_among(word, strlen(word), words);
}

bool
instruction_has_any_modifier(const Instruction *instruction, const char *modifiers)
{
    for (const char *dot = strchr(instruction->mnemonic, '.'); dot; dot = strchr(dot + 1, '.'))
        if (span_is_among(dot + 1, strcspn(dot + 1, "."), modifiers))
            return true;
    return false;
}

bool
modifiers_are_among(const Instruction *instruction, const char *known)
{
    for (const char *dot = strchr(instruction->mnemonic, '.'); dot; dot = strchr(dot + 1, '.'))
        if (!span_is_among(dot + 1, strcspn(dot + 1, "."), known))
            return false;
    return true;
}

bool
operand_is_predicate(const Operand *operand)
{
    return operand->kind == OPERAND_PREDICATE || operand->kind == OPERAND_UNIFORM_PREDICATE;
}

bool
instruction_uses_mbarrier(const Instruction *instruction)
{
    return instruction_does(instruction, ACTION_MBARRIER) ||
           instruction_does(instruction, ACTION_COPIES_ARRIVE) ||
           (instruction_does(instruction, ACTION_ATOMIC) && instruction_has_modifier(instruction, "ARRIVE"));
}

bool
bulk_operand_is_shared(const Instruction *instruction, unsigned index)
{
    const char *spaces = instruction->mnemonic + strcspn(instruction->mnemonic, ".");

    return strlen(spaces) >= strlen(".S.G") && spaces[1 + 2 * index] == 'S';
}

bool
operands_are(const Instruction *instruction, const char *kinds)
{
    for (unsigned i = 0; kinds[i]; i++) {
        OperandKind wanted = kinds[i] == 'A'   ? OPERAND_ADDRESS
                             : kinds[i] == 'R' ? OPERAND_REGISTER
                             : kinds[i] == 'U' ? OPERAND_UNIFORM
                                               : OPERAND_UNIFORM_PREDICATE;

        if (i >= instruction->n_operands || instruction->operands[i].kind != wanted)
            return false;
    }
    return true;
}

unsigned
instruction_n_results(const Instruction *instruction)
{
    const Operand *operands = instruction->operands;
    unsigned n = 0, end = instruction->n_operands;

    if (end == 0)
        return 0;
    switch (instruction->opcode->results) {
    case RESULTS_NONE:
        return 0;
    case RESULTS_ONE:
        return 1;
    case RESULTS_TWO:
        return MIN(2, end);
    case RESULTS_ALL_BUT_LAST:
        return end - 1;
    case RESULTS_USUAL:
        break;
    }
    while (n < end && operand_is_predicate(&operands[n]))
        n++;
    if (n == end || (operands[n].kind != OPERAND_REGISTER && operands[n].kind != OPERAND_UNIFORM))
        return n;
    if (instruction->opcode->widths == WIDTHS_TEXTURE ||
        (instruction_does(instruction, ACTION_LOAD) && instruction_has_modifier(instruction, "256")))
        return MIN(n + 2, end);
    for (n++; n < end && operand_is_predicate(&operands[n]);)
        n++;
    return n;
}

/* Which of the operands that are not predicates this is. */
static unsigned
value_position(const Instruction *instruction, unsigned index)
{
    unsigned position = 0;

    for (unsigned i = 0; i < index; i++)
        position += !operand_is_predicate(&instruction->operands[i]);
    return position;
}

static bool
sums_halves(const Instruction *instruction)
{
    return instruction->opcode->sums_halves && !instruction_has_modifier(instruction, "F32");
}

/* HMMA.16816.F32 D, A, B, C multiplies 16 x 16 by 16 x 8, and each matrix is dealt out over the warp. */
static unsigned
warp_matrix_width(const Instruction *instruction, unsigned position)
{
    const char *shape = instruction->mnemonic + strcspn(instruction->mnemonic, "0123456789");
    const char *n = strchr(shape + (shape[0] != '\0'), '8'); /* always 8; DMMA has an x on either side */
    unsigned m = shape[0] == '1' ? 16 : 8, k = n ? strtoul(n + 1 + (n[1] == 'x'), NULL, 10) : 0;
    unsigned input_bits = instruction->opcode->element_bits, sum_bits = MAX(input_bits, 32);

    if (instruction_has_modifier(instruction, "TF32"))
        input_bits = 32;
    else if (instruction_has_any_modifier(instruction, "S4 U4"))
        input_bits = 4;
    if (sums_halves(instruction))
        sum_bits = 16;

    unsigned sparsity = instruction_has_modifier(instruction, "SP") ? 2 : 1;
    unsigned bits[] = { m * 8 * sum_bits, m * k * input_bits / sparsity, 8 * k * input_bits,
                        m * 8 * sum_bits };

    return position < G_N_ELEMENTS(bits) ? CLAMP(bits[position] / (32 * WARP_LANES), 1, 16) : 1;
}

/* HGMMA.64x128x16.F32 D, [A,] descriptor, C spreads 64 x 128 sums over four warps. */
static unsigned
group_matrix_width(const Instruction *instruction, unsigned index)
{
    const char *shape = strstr(instruction->mnemonic, "64x");
    unsigned n = shape ? strtoul(shape + 3, NULL, 10) : 0;

    return index == 1 ? 4 : CLAMP(n / (sums_halves(instruction) ? 4 : 2), 1, 128);
}

/* The last operand, if a number, has a bit for each component. The second result takes the first two. */
static unsigned
texture_width(const Instruction *instruction, unsigned position)
{
    const Operand *last = &instruction->operands[instruction->n_operands - 1];
    unsigned components = last->kind == OPERAND_INTEGER ? __builtin_popcount(last->value & 0xf) : 4;

    if (position == 0)
        return components > 3 ? 2 : 1;
    return position == 1 && components > 1 ? 2 : 1;
}

unsigned
instruction_transfer_words(const Instruction *instruction)
{
    const char *last = strrchr(instruction->mnemonic, '.');

    /* A count of matrices or of repeats comes last, and some shapes take several registers for each. */
    if (instruction->opcode->widths == WIDTHS_MATRICES)
        return (last && word_is_among(last, ".2 .4") ? last[1] - '0' : 1) *
               (instruction_has_modifier(instruction, "MT1616") ? 2 : 1);
    if (instruction->opcode->widths == WIDTHS_TENSOR_MEMORY)
        return (last && last[1] == 'x' ? CLAMP(strtoul(last + 2, NULL, 10), 1, 128) : 1) *
               (instruction_has_modifier(instruction, "16dp256bit")   ? 4
                : instruction_has_modifier(instruction, "16dp128bit") ? 2
                                                                      : 1);
    if (instruction_has_any_modifier(instruction, "128 256 F32x4 F16x8 BF16x8"))
        return 4;
    return instruction_has_any_modifier(instruction, "64 F64 S64 U64 F32x2 F16x4 BF16x4 TRANS64") ? 2 : 1;
}

static unsigned
register_width(const Instruction *instruction, unsigned index)
{
    unsigned position = value_position(instruction, index);
    OpcodeWidths widths = instruction->opcode->widths;

    switch (widths) {
    case WIDTHS_SINGLE:
        return 1;
    case WIDTHS_PAIRS:
        return 2;
    case WIDTHS_PAIRS_UNLESS_32:
        return instruction_has_modifier(instruction, "32") ? 1 : 2;
    case WIDTHS_PRODUCT:
        return 1 + (position == 0 ? instruction_has_modifier(instruction, "WIDE")
                                  : position == 3 && instruction_has_any_modifier(instruction, "WIDE HI"));
    case WIDTHS_MATCH:
        return position == 1 ? instruction_transfer_words(instruction) : 1;
    case WIDTHS_FROM_INTEGER:
    case WIDTHS_TO_INTEGER: {
        bool is_real = (position == 0) == (widths == WIDTHS_FROM_INTEGER);

        return 1 + instruction_has_any_modifier(instruction, is_real ? "F64" : "S64 U64");
    }
    case WIDTHS_BETWEEN_REALS: /* the result's type comes first */
        return 1 + (instruction_has_modifier(instruction, "F64") &&
                    g_str_has_prefix(strchr(instruction->mnemonic, '.'), ".F64") == (position == 0));
    case WIDTHS_MMA:
        return warp_matrix_width(instruction, position);
    case WIDTHS_WGMMA:
        return group_matrix_width(instruction, index);
    case WIDTHS_MBARRIER: /* the whole state is a pair, and a count or a parity is not */
        return 1 + (index == 0 || instruction_has_modifier(instruction, "EXCH"));
    case WIDTHS_TEXTURE:
        return texture_width(instruction, position);
    default:
        return instruction_transfer_words(instruction);
    }
}

/* A shared destination is followed by its mbarrier, and the shared side of a tensor copy by the coordinates.
 */
static unsigned
bulk_address_width(const Instruction *instruction, unsigned index)
{
    const char *rank = strchr(instruction->mnemonic, '.');
    unsigned n_coordinates = rank && g_ascii_isdigit(rank[1]) ? g_ascii_digit_value(rank[1]) : 0;

    if (instruction_does(instruction, ACTION_BULK_FILL))
        return 1;
    if (instruction_does(instruction, ACTION_BULK_COPY))
        return index == 1 && bulk_operand_is_shared(instruction, index) ? 1 : 2;
    return index == 0 ? instruction_does(instruction, ACTION_TENSOR_LOAD) + 1 + n_coordinates : 2;
}

unsigned
operand_width(const Instruction *instruction, unsigned index)
{
    const Operand *operand = &instruction->operands[index];
    bool copy_target = index == 0 && instruction_does(instruction, ACTION_COPY);

    if (operand->kind == OPERAND_DESCRIPTOR)
        return operand->text[0] == 'i' ? 1 : instruction_does(instruction, ACTION_WGMMA) ? 4 : 2;
    if (operand->kind == OPERAND_ADDRESS && opcode_is_bulk(instruction->opcode))
        return bulk_address_width(instruction, index);
    if (operand->kind == OPERAND_ADDRESS)
        return 1 + (operand->wide || (instruction_has_modifier(instruction, "E") && !copy_target));
    return operand_is_predicate(operand) ? 1 : register_width(instruction, index);
}

int
operand_register_id(const Operand *operand)
{
    switch (operand->kind) {
    case OPERAND_REGISTER:
        return operand->index == RZ ? -1 : FIRST_REGISTER + operand->index;
    case OPERAND_UNIFORM:
    case OPERAND_DESCRIPTOR:
        return operand->index == URZ ? -1 : FIRST_UNIFORM + operand->index;
    case OPERAND_PREDICATE:
        return operand->index == PT ? -1 : FIRST_PREDICATE + operand->index;
    case OPERAND_UNIFORM_PREDICATE:
        return operand->index == PT ? -1 : FIRST_UNIFORM_PREDICATE + operand->index;
    default:
        return -1;
    }
}

static void
add_registers(RegisterList *list, int first, unsigned n)
{
    for (unsigned i = 0;
         first >= 0 && i < n && first + i < N_REGISTER_IDS && list->n < G_N_ELEMENTS(list->ids); i++)
        list->ids[list->n++] = first + i;
}

static void
add_bracket_registers(RegisterList *list, const Operand *operand, unsigned width)
{
    add_registers(list, operand->index == RZ ? -1 : FIRST_REGISTER + operand->index,
                  operand->narrow ? 1 : width);
    add_registers(list, operand->uniform == URZ ? -1 : FIRST_UNIFORM + operand->uniform, width);
}

/* PR stands for the predicates that the instruction's last operand, a mask, picks. */
static void
add_packed_predicates(RegisterList *list, const Instruction *instruction, int first)
{
    const Operand *mask = &instruction->operands[instruction->n_operands - 1];

    for (unsigned i = 0; i < PT; i++)
        if (mask->kind != OPERAND_INTEGER || (mask->value >> i & 1))
            add_registers(list, first + i, 1);
}

void
instruction_registers(const Instruction *instruction, RegisterList *read, RegisterList *written)
{
    unsigned n_results = instruction_n_results(instruction);

    read->n = written->n = 0;
    add_registers(read, operand_register_id(&instruction->guard), 1);
    if (instruction->spill_id)
        add_registers(n_results > 0 ? read : written, instruction->spill_id,
                      instruction_transfer_words(instruction));
    if (instruction_does(instruction, ACTION_MAKE_UNIFORM) && n_results > 0 &&
        instruction_has_modifier(instruction, "OR"))
        add_registers(read, operand_register_id(&instruction->operands[0]), 1);
    for (unsigned i = 0; i < instruction->n_operands; i++) {
        const Operand *operand = &instruction->operands[i];

        if (operand->kind == OPERAND_ADDRESS || operand->kind == OPERAND_CONSTANT)
            add_bracket_registers(read, operand,
                                  operand->kind == OPERAND_ADDRESS ? operand_width(instruction, i) : 1);
        else if (word_is_among(operand->text, "PR UPR"))
            add_packed_predicates(i == 0 ? written : read, instruction,
                                  operand->text[0] == 'U' ? FIRST_UNIFORM_PREDICATE : FIRST_PREDICATE);
        else if (operand_register_id(operand) >= 0)
            add_registers(i < n_results ? written : read, operand_register_id(operand),
                          operand_width(instruction, i));
    }
}
