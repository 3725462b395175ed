#include "sass/run/program.h"

#include "sass/isa/roles.h"

#include <stdlib.h>

static void
step_free(Step *step)
{
    if (!step)
        return;
    g_free(step->written);
    g_free(step->access);
    g_free(step);
}

bool
decode_with(Family *const *families, size_t n_families, Program *program, Step *step)
{
    Step blank = *step;

    for (size_t i = 0; i < n_families; i++) {
        if (families[i] && families[i](program, step))
            return true;
        g_free(step->access);
        *step = blank;
    }
    return false;
}

static Step *
step_new(Program *program, uint32_t index, bool used[N_REGISTER_IDS])
{
    Family *const families[] = {
        spill_decode,         program->first_family, control_decode,
        mbarrier_decode_step, bulk_copy_decode,      tensor_core_decode,
        access_decode,        collective_decode,     special_register_decode,
        arithmetic_decode,
    };
    const Instruction *instruction = &program->setup->listing->instructions[index];
    RegisterList read, written;

    instruction_registers(instruction, &read, &written);
    for (unsigned i = 0; i < read.n; i++)
        used[read.ids[i]] = true;
    for (unsigned i = 0; i < written.n; i++)
        used[written.ids[i]] = true;

    Step blank = {
        .instruction = instruction,
        .index = index,
        .is_control = opcode_is_control(instruction->opcode),
        .guard = operand_register_id(&instruction->guard),
        .guard_inverted = instruction->guard.inverted,
        .out = { -1, -1, -1, -1 },
    };

    if (instruction_never_runs(instruction))
        return NULL;
    blank.n_written = written.n;
    blank.written = g_memdup2(written.ids, written.n * sizeof *written.ids);

    Step *step = g_memdup2(&blank, sizeof blank);

    if (!decode_with(families, G_N_ELEMENTS(families), program, step))
        undefined_decode(step);
    return step;
}

/* A generic pointer to shared memory is made from the address of its window, and is good only in that block.
 */
static unsigned
find_pointer_spaces(const LaunchSetup *setup)
{
    for (size_t i = 0; i < setup->listing->n_instructions; i++) {
        const Instruction *instruction = &setup->listing->instructions[i];

        for (unsigned j = 0; j < instruction->n_operands; j++)
            if (setup_is_shared_window(setup, &instruction->operands[j]))
                return SPACE_GENERIC;
    }
    return SPACE_GENERIC & ~SPACE_SHARED;
}

static Program *
program_new(const LaunchSetup *setup, unsigned wanted_spaces, bool is_plain, Family *computing_family)
{
    Program *program = g_new0(Program, 1);
    uint32_t n = setup->listing->n_instructions;
    bool used[N_REGISTER_IDS] = { false };

    program->setup = setup;
    program->wanted_spaces = wanted_spaces;
    program->is_plain = is_plain;
    program->computes = computing_family != NULL;
    program->folds_loops = !is_plain && !program->computes;
    program->first_family = computing_family;
    program->flow = flow_new(setup->listing);
    program->slice = is_plain || program->computes
                         ? slice_of_all(program->flow)
                         : slice_find(program->flow, wanted_spaces, setup_has_global_contents(setup));
    program->pointer_spaces = find_pointer_spaces(setup);
    for (uint32_t i = 0; i < n && cubin_sm(setup->listing->cubin) < FIRST_SM_WITH_MBARRIER_UNIT; i++)
        program->has_plain_mbarriers |= instruction_uses_mbarrier(&setup->listing->instructions[i]);
    program->steps = g_new0(Step *, n);
    program->first_step = g_new0(const Step *, n + 1);
    program->used_ids = g_array_new(FALSE, FALSE, sizeof(uint16_t));
    program->constants = g_hash_table_new_full(NULL, NULL, NULL, free);
    program->unknown_constants = g_ptr_array_new_with_free_func(free);
    for (uint32_t i = n; i-- > 0;) {
        if (program->slice.needs[i] != NEED_NOTHING)
            program->steps[i] = step_new(program, i, used);
        if (program->steps[i] && program->steps[i]->access)
            program->steps[i]->access->number = program->n_accesses++;
        if (program->steps[i])
            program->steps[i]->next = program->first_step[i + 1];
        program->first_step[i] = program->steps[i] ? program->steps[i] : program->first_step[i + 1];
    }
    for (unsigned i = 0; i < N_REGISTER_IDS; i++)
        if (used[i])
            g_array_append_val(program->used_ids, (uint16_t){ i });
    return program;
}

Program *
program_decode(const LaunchSetup *setup)
{
    return program_decode_for(setup, SPACE_SHARED);
}

Program *
program_decode_for(const LaunchSetup *setup, unsigned wanted_spaces)
{
    return program_new(setup, wanted_spaces, false, NULL);
}

Program *
program_decode_plainly(const LaunchSetup *setup)
{
    return program_new(setup, SPACE_GENERIC, true, NULL);
}

Program *
program_decode_to_compute(const LaunchSetup *setup, Family *family)
{
    return program_new(setup, 0, false, family);
}

void
program_release(Program *program)
{
    if (!program)
        return;
    for (uint32_t i = 0; i < program->flow->n; i++)
        step_free(program->steps[i]);
    g_free(program->steps);
    g_free(program->first_step);
    g_free(program->slice.needs);
    g_array_unref(program->used_ids);
    g_hash_table_unref(program->constants);
    g_ptr_array_unref(program->unknown_constants);
    flow_free(program->flow);
    g_free(program);
}
