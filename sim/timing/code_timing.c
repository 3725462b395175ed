#include "timing/code_timing.h"

#include "sass/isa/roles.h"

#include <string.h>

static TimingRole
role_of(const Instruction *instruction)
{
    const Opcode *opcode = instruction->opcode;

    if (opcode->action == ACTION_AWAIT_COPIES || instruction_has_modifier(instruction, "DEPBAR"))
        return ROLE_AWAIT;
    if (opcode->action == ACTION_WGMMA || opcode->action == ACTION_TCGEN05_MMA)
        return ROLE_MMA;
    if (opcode_is_bulk(opcode))
        return ROLE_BULK_COPY;
    if (opcode->action == ACTION_COMMIT_COPIES || opcode->action == ACTION_COPIES_ARRIVE ||
        opcode->action == ACTION_TCGEN05_COMMIT || opcode->commits_bulk_copies)
        return ROLE_COMMIT;
    if (opcode->action == ACTION_BARRIER || opcode->action == ACTION_CLUSTER_ARRIVE)
        return ROLE_BARRIER;
    if (opcode->is_fence)
        return ROLE_FENCE;
    return opcode->action == ACTION_SHUFFLE ||
                   (opcode->action >= ACTION_LOAD && opcode->action <= ACTION_COPY &&
                    opcode_spaces(opcode) & SPACE_GENERIC)
               ? ROLE_MEMORY
               : ROLE_PLAIN;
}

/* DEPBAR.LE SB0, 0x1 and WARPGROUP.DEPBAR.LE gsb0, 0x1. A list in braces names more scoreboards to wait for.
 */
static void
read_wait(const Instruction *instruction, TimedInstruction *timed)
{
    const char *name = instruction->n_operands > 0 ? instruction->operands[0].text : "";
    const char *list = strchr(instruction->text, '{');

    timed->counter =
        g_str_has_prefix(name, "SB") ? CLAMP(name[2] - '0', 0, N_SCOREBOARDS - 1) : WGMMA_SCOREBOARD;
    if (instruction->n_operands > 1)
        timed->n_allowed = CLAMP(instruction->operands[1].value, 0, UINT8_MAX);
    for (; list != NULL && *list != '\0'; list++)
        if (*list >= '0' && *list < '0' + N_SCOREBOARDS)
            timed->control.awaited |= 1 << (*list - '0');
}

/* The operand in one place of an instruction stays in the reuse cache for the same place of the next. */
static bool
is_kept_for(const Instruction *previous, unsigned place, const Operand *operand)
{
    unsigned index = previous ? instruction_n_results(previous) + place : 0;

    return previous && index < previous->n_operands && previous->operands[index].index == operand->index &&
           strstr(previous->operands[index].text, ".reuse") != NULL;
}

static void
count_bank_reads(const Instruction *instruction, const Instruction *previous, TimedInstruction *timed)
{
    unsigned n_results = instruction_n_results(instruction);

    for (unsigned i = n_results; i < instruction->n_operands; i++) {
        const Operand *operand = &instruction->operands[i];
        bool is_repeated = false;

        for (unsigned earlier = n_results; earlier < i; earlier++)
            is_repeated |= instruction->operands[earlier].kind == OPERAND_REGISTER &&
                           instruction->operands[earlier].index == operand->index;
        if ((operand->kind != OPERAND_REGISTER && operand->kind != OPERAND_ADDRESS) || operand->index == RZ ||
            is_repeated)
            continue;
        for (unsigned word = 0; word < operand_width(instruction, i); word++) {
            unsigned bank = (operand->index + word) % N_REGISTER_BANKS;

            timed->bank_reads[0][bank]++;
            timed->bank_reads[1][bank] += !is_kept_for(previous, i - n_results, operand);
        }
    }
}

TimedInstruction *
time_instructions(const Listing *listing, const Arch *arch)
{
    TimedInstruction *code = g_new0(TimedInstruction, listing->n_instructions);
    const Instruction *previous = NULL; /* of those that fill the reuse cache */

    for (size_t i = 0; i < listing->n_instructions; i++) {
        const Instruction *instruction = &listing->instructions[i];
        TimedInstruction *timed = &code[i];

        *timed = (TimedInstruction){
            .control = control_code(instruction->encoding),
            .timing = instruction_timing(arch, instruction->mnemonic),
            .role = role_of(instruction),
            .is_asynchronous = instruction_does(instruction, ACTION_COPY),
            .bypasses_l1 = instruction_has_any_modifier(instruction, "BYPASS GPU SYS"),
        };
        if (timed->role == ROLE_AWAIT)
            read_wait(instruction, timed);
        if (timed->role == ROLE_MMA && strstr(instruction->text, "gsb0") != NULL)
            timed->control.write_scoreboard = WGMMA_SCOREBOARD;
        if (timed->role == ROLE_MEMORY)
            count_bank_reads(instruction, NULL, timed);
        if (timed->timing.unit >= UNIT_FP32 && timed->timing.unit <= UNIT_MULTIPLIER) {
            count_bank_reads(instruction, previous, timed);
            previous = instruction;
        }
    }
    return code;
}
