#include "sass/isa/effects.h"

#include "sass/isa/roles.h"

#include <string.h>

bool
may_make_request(const Instruction *instruction)
{
    const Opcode *opcode = instruction->opcode;

    return !instruction_never_runs(instruction) &&
           (opcode_is_asynchronous(opcode) || (opcode->has_op && opcode_spaces(opcode) != SPACE_GLOBAL));
}

bool
may_signal(const Instruction *instruction)
{
    if (instruction_does(instruction, ACTION_BULK_COPY))
        return bulk_operand_is_shared(instruction, 0);
    if (instruction_uses_mbarrier(instruction))
        return !instruction_has_any_modifier(instruction, "PHASECHK CCTL");
    return instruction->opcode->signals;
}

bool
is_call(const Instruction *instruction)
{
    if (!instruction_does(instruction, ACTION_CALL))
        return false;
    return instruction_target(instruction) == NO_PC ||
           instruction->operands[instruction->n_operands - 1].symbol;
}

bool
is_conditional(const Instruction *instruction)
{
    if (!instruction_always_runs(instruction))
        return true;
    return instruction->n_operands > 0 && (operand_is_predicate(&instruction->operands[0]) ||
                                           instruction_has_any_modifier(instruction, "DIV CONV"));
}

bool
ends_thread(const Instruction *instruction)
{
    return instruction_does(instruction, ACTION_EXIT) || instruction_does(instruction, ACTION_KILL);
}

bool
has_unknown_effect(const Instruction *instruction)
{
    bool has_address = false;

    if (!instruction_does(instruction, ACTION_UNKNOWN))
        return false;
    for (unsigned i = 0; i < instruction->n_operands; i++)
        has_address |= instruction->operands[i].kind == OPERAND_ADDRESS;
    return has_address || instruction_n_results(instruction) == 0;
}

bool
may_publish_tensor_map(const Instruction *instruction)
{
    return strcmp(instruction->mnemonic, "ATOMG.E.EXCH.STRONG.GPU") == 0 && instruction->n_operands > 1 &&
           instruction->operands[1].index == RZ;
}

bool
lanes_address(const Instruction *instruction, unsigned spaces)
{
    return opcode_has_lane_addresses(instruction->opcode) && (opcode_spaces(instruction->opcode) & spaces);
}
