#include "sass/run/pointer_uses.h"

#include "sass/isa/roles.h"

enum {
    AND_TABLE = 0xc0, /* of LOP3: a & b */
};

/* What a register may hold. Where paths meet, the greater counts. */
typedef enum {
    HOLDS_OTHER,
    HOLDS_ADDRESS, /* a word of a buffer's address, as it was passed */
    HOLDS_SUM,     /* one plus something, so that its low bits rest on the alignment alone */
    HOLDS_DERIVED, /* anything else that is computed from one */
} Holding;

typedef struct {
    uint8_t of[N_REGISTER_IDS];
} Holdings;

typedef struct {
    const Program *program;
    /* By instruction: what branches bring there, or NULL. The last is for returns. */
    Holdings **arriving;
    unsigned spaces; /* in which something derived may have been stored */
    bool changed;
} Tracker;

static bool
join(Holdings *into, const Holdings *more)
{
    uint8_t grew = 0;

    for (unsigned id = 0; id < N_REGISTER_IDS; id++) {
        grew |= more->of[id] > into->of[id];
        into->of[id] = MAX(into->of[id], more->of[id]);
    }
    return grew;
}

static void
bring(Tracker *tracker, uint32_t index, const Holdings *now)
{
    if (!tracker->arriving[index])
        tracker->arriving[index] = g_new0(Holdings, 1);
    tracker->changed |= join(tracker->arriving[index], now);
}

static Holding
holding_of(const Holdings *now, int id)
{
    return id < 0 ? HOLDS_OTHER : now->of[id];
}

static Holding
holding_read(const Tracker *tracker, const Holdings *now, const Instruction *instruction,
             const RegisterList *read)
{
    Holding most = HOLDS_OTHER;

    for (unsigned i = 0; i < read->n; i++)
        most = MAX(most, now->of[read->ids[i]]);
    for (unsigned i = 0; i < instruction->n_operands; i++) {
        const Operand *operand = &instruction->operands[i];

        if (operand->kind == OPERAND_CONSTANT && operand->bank == 0 &&
            (operand->index != RZ || operand->uniform != URZ ||
             setup_parameter_is_buffer(tracker->program->setup, operand->value)))
            most = MAX(most, HOLDS_ADDRESS);
    }
    return most;
}

static bool
is_null_test(const Instruction *instruction)
{
    bool has_zero = false;

    for (unsigned i = 0; i < instruction->n_operands; i++)
        has_zero |= word_is_among(instruction->operands[i].text, "RZ URZ");
    return has_zero && instruction_does(instruction, ACTION_COMPARE_INTEGERS) &&
           instruction_has_any_modifier(instruction, "EQ NE");
}

/* LOP3.LUT [predicate,] result, a, mask, c, table, predicate */
static bool
is_alignment_test(const Instruction *instruction)
{
    if (!instruction_does(instruction, ACTION_COMBINE_BITS) || instruction->n_operands < 6)
        return false;

    const Operand *end = instruction->operands + instruction->n_operands;

    return end[-2].value == AND_TABLE && end[-4].kind == OPERAND_INTEGER &&
           (uint64_t) end[-4].value < BUFFER_ALIGNMENT_BYTES;
}

static bool
is_sum(const Instruction *instruction)
{
    return instruction_does(instruction, ACTION_ADD_INTEGERS) ||
           (instruction_does(instruction, ACTION_SCALE_AND_ADD) &&
            !instruction_has_modifier(instruction, "HI"));
}

static Holding
holding_written(const Tracker *tracker, const Instruction *instruction, Holding read)
{
    const Opcode *opcode = instruction->opcode;

    if (instruction->spill_id)
        return read;
    if (opcode->reads & SPACE_GENERIC)
        return opcode->reads & tracker->spaces ? HOLDS_DERIVED : HOLDS_OTHER;
    if (read == HOLDS_OTHER || (read <= HOLDS_SUM && is_alignment_test(instruction)) ||
        (read == HOLDS_ADDRESS && is_null_test(instruction)))
        return HOLDS_OTHER;
    if (opcode->action == ACTION_MOVE || opcode->action == ACTION_LOAD ||
        instruction_has_modifier(instruction, "MOV"))
        return read;
    return is_sum(instruction) ? MAX(read, HOLDS_SUM) : HOLDS_DERIVED;
}

static bool
request_depends(const Holdings *now, const Step *step)
{
    const Instruction *instruction = step->instruction;
    bool is_shared = step->access->space == SPACE_SHARED; /* cp.async's second address is not */

    for (unsigned i = instruction_n_results(instruction); i < instruction->n_operands; i++) {
        const Operand *operand = &instruction->operands[i];

        if (operand_is_predicate(operand) && holding_of(now, operand_register_id(operand)))
            return true;
        if (operand->kind == OPERAND_ADDRESS && is_shared &&
            (now->of[FIRST_REGISTER + operand->index] || now->of[FIRST_UNIFORM + operand->uniform]))
            return true;
        is_shared &= operand->kind != OPERAND_ADDRESS;
    }
    return holding_of(now, operand_register_id(&instruction->guard));
}

/* Returns whether the step may depend on an address. */
static bool
pass_step(Tracker *tracker, Holdings *now, const Step *step)
{
    const Instruction *instruction = step->instruction;
    RegisterList read, written;

    instruction_registers(instruction, &read, &written);

    Holding most = holding_read(tracker, now, instruction, &read),
            result = holding_written(tracker, instruction, most);
    unsigned spaces = instruction->opcode->writes & tracker->program->slice.spaces_kept;

    if (step->is_control ? most != HOLDS_OTHER
                         : step->access && step->access->priced && request_depends(now, step))
        return true;
    for (unsigned i = 0; i < instruction->n_operands && spaces & ~tracker->spaces; i++) {
        if (instruction->operands[i].kind == OPERAND_REGISTER &&
            holding_of(now, operand_register_id(&instruction->operands[i]))) {
            tracker->spaces |= spaces;
            tracker->changed = true;
        }
    }
    for (unsigned i = 0; i < written.n; i++)
        now->of[written.ids[i]] =
            MAX(result, instruction->guard.index != PT ? now->of[written.ids[i]] : HOLDS_OTHER);
    return false;
}

/* Hands the holdings to wherever a control instruction may go. */
static void
leave(Tracker *tracker, uint32_t index, Holdings *now)
{
    const Flow *flow = tracker->program->flow;
    const Instruction *instruction = &flow->listing->instructions[index];
    uint32_t only;
    unsigned n_callees = 0;
    const uint32_t *callees = is_call(instruction) ? flow_callees(flow, index, &only, &n_callees) : NULL;

    for (unsigned i = 0; i < n_callees; i++)
        bring(tracker, callees[i], now);
    if (callees && tracker->arriving[flow->n])
        join(now, tracker->arriving[flow->n]);
    for (uint32_t edge = flow->first_successor[index]; edge < flow->first_successor[index + 1]; edge++)
        if (flow->successors[edge] != flow->n || instruction_does(instruction, ACTION_RETURN))
            bring(tracker, flow->successors[edge], now);
    *now = (Holdings){ { HOLDS_OTHER } };
}

bool
buffer_addresses_may_decide(const Program *program)
{
    uint32_t n = program->flow->n;
    g_autoptr(GPtrArray) arriving = g_ptr_array_new_with_free_func(g_free);
    bool decides = false;

    g_ptr_array_set_size(arriving, (gint) n + 1);

    Tracker tracker = { program, (Holdings **) arriving->pdata, .changed = program->setup->buffers->len > 0 };

    while (tracker.changed && !decides) {
        Holdings now = { { HOLDS_OTHER } };

        tracker.changed = false;
        for (uint32_t i = 0; i < n && !decides; i++) {
            const Step *step = program->steps[i];

            if (tracker.arriving[i])
                join(&now, tracker.arriving[i]);
            decides = step && pass_step(&tracker, &now, step);
            if (step && step->is_control)
                leave(&tracker, i, &now);
        }
    }
    return decides;
}
