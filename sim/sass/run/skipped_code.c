/* Finds the code that lanes pass over when they cannot decide a branch, and what it may change. */
#include "sass/run/flow.h"

typedef struct {
    const Flow *flow;
    SkippedCode *skipped;
    bool *seen;
    uint32_t stop;
} SkipWalk;

/* Paths that can only trap are left out: a kernel that takes one has no result. */
static void
visit(SkipWalk *walk, uint32_t index)
{
    const Flow *flow = walk->flow;

    if (index == walk->stop || index == flow->n || walk->seen[index] || flow->join[index] == NO_INSTRUCTION)
        return;
    walk->seen[index] = true;
    g_array_append_val(walk->skipped->instructions, index);
}

static void
visit_successors(SkipWalk *walk, uint32_t index)
{
    for (uint32_t edge = walk->flow->first_successor[index]; edge < walk->flow->first_successor[index + 1];
         edge++)
        visit(walk, walk->flow->successors[edge]);
}

static void
visit_callees(SkipWalk *walk, uint32_t index)
{
    uint32_t only;
    unsigned n_callees = 0;
    bool calls = is_call(&walk->flow->listing->instructions[index]);
    const uint32_t *callees = calls ? flow_callees(walk->flow, index, &only, &n_callees) : NULL;

    for (unsigned i = 0; i < n_callees; i++)
        visit(walk, callees[i]);
}

static uint32_t
skipped_code_at(const SkippedCode *skipped, guint position)
{
    return g_array_index(skipped->instructions, uint32_t, position);
}

/* Paths that meet only at the end go on from a RET, if that is how they all end. */
static uint32_t
find_resume(const SkipWalk *walk, uint32_t branch)
{
    uint32_t resume = NO_INSTRUCTION;

    if (walk->stop != walk->flow->n)
        return walk->stop;
    for (guint i = 0; i <= walk->skipped->instructions->len; i++) {
        uint32_t index = i == 0 ? branch : skipped_code_at(walk->skipped, i - 1);
        const Instruction *instruction = &walk->flow->listing->instructions[index];

        if (ends_thread(instruction))
            return NO_INSTRUCTION;
        if (instruction_does(instruction, ACTION_RETURN) && !is_conditional(instruction) && index != branch)
            resume = index;
    }
    return resume;
}

static bool
may_return(const SkipWalk *walk, uint32_t branch)
{
    bool returns = instruction_does(&walk->flow->listing->instructions[branch], ACTION_RETURN);

    for (guint i = 0; i < walk->skipped->instructions->len; i++)
        returns |= instruction_does(&walk->flow->listing->instructions[skipped_code_at(walk->skipped, i)],
                                    ACTION_RETURN);
    return returns;
}

static void
summarise(SkippedCode *skipped, const Listing *listing)
{
    /* R1, the stack pointer, is always restored. */
    bool noted[N_REGISTER_IDS] = { [FIRST_REGISTER + 1] = true };
    RegisterList read, written;

    for (guint i = 0; i < skipped->instructions->len; i++) {
        const Instruction *instruction = &listing->instructions[skipped_code_at(skipped, i)];

        skipped->spaces_written |= instruction->opcode->writes;
        skipped->writes_other_blocks |= instruction->opcode->writes == SPACE_GENERIC;
        skipped->signals |= may_signal(instruction);
        skipped->yields |= instruction_does(instruction, ACTION_YIELD);
        if (instruction_does(instruction, ACTION_CONVERGE) && instruction->n_operands > 0)
            skipped->convergence_barriers |= 1
                                             << instruction->operands[instruction->n_operands - 1].index % 16;
        instruction_registers(instruction, &read, &written);
        for (unsigned j = 0; j < written.n; j++) {
            if (!noted[written.ids[j]])
                g_array_append_val(skipped->written, written.ids[j]);
            noted[written.ids[j]] = true;
        }
    }
}

/* A WARPSYNC may part lanes that all go the same way; they meet at the BSYNC or BAR around it. */
static uint32_t
find_stop(const Flow *flow, uint32_t branch)
{
    const Instruction *instructions = flow->listing->instructions;
    uint32_t stop = flow->join[branch];

    if (!instruction_does(&instructions[branch], ACTION_WARP_SYNC))
        return stop;
    for (int depth = 0; stop < flow->n && !instruction_does(&instructions[stop], ACTION_BARRIER);
         stop = flow->join[stop]) {
        depth += instruction_does(&instructions[stop], ACTION_SET_CONVERGENCE) -
                 instruction_does(&instructions[stop], ACTION_CONVERGE);
        if (depth < 0)
            break;
    }
    return stop;
}

SkippedCode *
skipped_code_new(const Flow *flow, uint32_t branch)
{
    SkippedCode *skipped = g_new0(SkippedCode, 1);
    g_autofree bool *seen = g_new0(bool, flow->n);
    SkipWalk walk = { flow, skipped, seen, find_stop(flow, branch) };

    skipped->instructions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    skipped->written = g_array_new(FALSE, FALSE, sizeof(uint16_t));
    visit_successors(&walk, branch);
    for (guint i = 0; i < skipped->instructions->len; i++)
        visit_successors(&walk, skipped_code_at(skipped, i));
    skipped->resume = find_resume(&walk, branch);

    /* Lanes that are lost inside a function may go on after any call. */
    bool lost = skipped->resume == NO_INSTRUCTION && may_return(&walk, branch);

    for (uint32_t i = 0; lost && i < flow->n; i++)
        if (is_call(&flow->listing->instructions[i]))
            visit_successors(&walk, i);
    visit_callees(&walk, branch);
    for (guint i = 0; i < skipped->instructions->len; i++) {
        visit_callees(&walk, skipped_code_at(skipped, i));
        visit_successors(&walk, skipped_code_at(skipped, i));
    }
    summarise(skipped, flow->listing);
    return skipped;
}

void
skipped_code_free(SkippedCode *skipped)
{
    if (!skipped)
        return;
    g_array_unref(skipped->instructions);
    g_array_unref(skipped->written);
    g_free(skipped);
}
