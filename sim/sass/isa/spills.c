/* A kernel that runs out of registers spills some to its stack. Such words count as registers here, so that
 * the interpreter knows as much about a spilled value as about any other. */
#include "sass/isa/spills.h"

#include "sass/isa/roles.h"

enum {
    STACK_POINTER = FIRST_REGISTER + 1,
};

static bool
has_stack_pointer(const RegisterList *list)
{
    for (unsigned i = 0; i < list->n; i++)
        if (list->ids[i] == STACK_POINTER)
            return true;
    return false;
}

/* Of `LDL R4, [R1+0x10]` or `STL [R1+0x10], R4`. Negative for any other instruction. */
static int64_t
stack_offset(const Instruction *instruction)
{
    bool loads = instruction->opcode->reads == SPACE_LOCAL;

    if (opcode_spaces(instruction->opcode) != SPACE_LOCAL || instruction->n_operands != 2 ||
        !operands_are(instruction, loads ? "RA" : "AR") ||
        instruction_has_any_modifier(instruction, "U8 S8 U16 S16 256"))
        return -1;

    const Operand *address = &instruction->operands[loads];
    bool is_plain =
        address->index == STACK_POINTER && address->uniform == URZ && address->scale == 1 && !address->symbol;

    return is_plain && address->value % (4 * instruction_transfer_words(instruction)) == 0 ? address->value
                                                                                           : -1;
}

/* The stack pointer must be set once and for all, and no other pointer may be made from it. */
static bool
stack_is_only_for_spills(const Instruction *instructions, size_t n_instructions)
{
    bool is_prologue = true;
    RegisterList read, written;

    for (const Instruction *instruction = instructions; instruction < instructions + n_instructions;
         instruction++) {
        bool is_spill = stack_offset(instruction) >= 0;

        instruction_registers(instruction, &read, &written);
        is_prologue &= !is_spill && !opcode_is_control(instruction->opcode);
        if (has_stack_pointer(&written) ? !is_prologue || written.n > 1
                                        : !is_spill && (has_stack_pointer(&read) ||
                                                        opcode_spaces(instruction->opcode) == SPACE_LOCAL))
            return false;
    }
    return true;
}

void
find_spills(Instruction *instructions, size_t n_instructions)
{
    size_t first = 0;

    while (first < n_instructions && stack_offset(&instructions[first]) < 0)
        first++;
    if (first == n_instructions || !stack_is_only_for_spills(instructions, n_instructions))
        return;
    for (size_t i = first; i < n_instructions; i++) {
        int64_t offset = stack_offset(&instructions[i]);

        if (offset >= 0 && offset / 4 < FIRST_UNIFORM - FIRST_SPILL)
            instructions[i].spill_id = FIRST_SPILL + offset / 4;
    }
}

int
spill_source(const Instruction *instruction)
{
    return instruction_does(instruction, ACTION_LOAD) ? instruction->spill_id
                                                      : operand_register_id(&instruction->operands[1]);
}
