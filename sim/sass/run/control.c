#include "sass/run/control.h"

#include "sass/isa/roles.h"

void
apply_predicate(const Issue *issue, Decision *decision)
{
    Value room;
    const Value *predicate = issue_input(issue, &issue->step->in[IN_P], &room);
    uint32_t unknown = issue_depend_on(issue, predicate, issue->lanes | issue->undecided, &decision->cause);

    decision->undecided = (issue->undecided & predicate->truth) | unknown;
    decision->taken &= predicate->truth & ~unknown;
}

uint32_t
lanes_equal_to(const Value *value, uint32_t lanes, uint32_t number)
{
    uint32_t equal = 0;

    FOR_EACH_LANE (lane, lanes)
        equal |= value->lanes[lane] == number ? lane_bit(lane) : 0;
    return equal;
}

/* Fills in[] from all operands but convergence barriers and direct targets. */
static bool
decode_control_operands(Program *program, Step *step)
{
    const Instruction *instruction = step->instruction;
    unsigned n_values = 0;

    step->in[IN_A] = step->in[IN_A_HIGH] = step->in[IN_B] = constant_input(program, 0);
    for (unsigned i = instruction_n_results(instruction); i < instruction->n_operands; i++) {
        const Operand *operand = &instruction->operands[i];
        bool is_predicate = operand_is_predicate(operand);
        InputName name = is_predicate ? IN_P : IN_A + n_values;

        if (operand->kind == OPERAND_BARRIER || (operand->kind == OPERAND_TARGET && operand->value != -1))
            continue;
        if ((!is_predicate && n_values++ == 2) || (step->inputs_used & 1 << name) ||
            !decode_input(program, step, i, TYPE_INTEGER, &step->in[name],
                          name == IN_A ? &step->in[IN_A_HIGH] : NULL))
            return false;
        step->inputs_used |= 1 << name;
    }
    return true;
}

static const ControlDefinition *
find_definition(OpcodeAction action)
{
    const ControlDefinition *tables[] = { branch_definitions, convergence_definitions, barrier_definitions };

    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const ControlDefinition *row = tables[i]; row->run; row++)
            if (row->action == action)
                return row;
    return NULL;
}

bool
control_decode(Program *program, Step *step)
{
    if (!step->is_control)
        return false;

    const ControlDefinition *row = find_definition(step->instruction->opcode->action);

    step->run = row ? row->run : NULL;
    if (!row || !modifiers_are_among(step->instruction, row->modifiers) ||
        !decode_control_operands(program, step) || (row->decode && !row->decode(program, step)))
        step->run = run_undefined_control;
    return true;
}
