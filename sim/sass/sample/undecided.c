/* A branch on data that was not given. The interpreter passes over both ways, but they take time. */
#include "sass/sample/private.h"

#include "sass/isa/roles.h"

enum {
    MAX_LOOK_BACK = 64, /* instructions from a branch to the comparison that it tests */
};

/* The slow paths of division, square roots, sines and the like lie behind such a branch. */
static bool
tests_reals(const Flow *flow, uint32_t branch)
{
    const Instruction *instructions = flow->listing->instructions;
    int guard = operand_register_id(&instructions[branch].guard);

    for (uint32_t i = branch; i-- > 0 && branch - i < MAX_LOOK_BACK;)
        if (instructions[i].n_operands > 0 && operand_is_predicate(&instructions[i].operands[0]) &&
            operand_register_id(&instructions[i].operands[0]) == guard)
            return instruction_does(&instructions[i], ACTION_TEST_REALS);
    return false;
}

static bool
has_instruction(const Flow *flow, const GArray *indices, bool (*is_wanted)(const Instruction *))
{
    for (guint i = 0; i < indices->len; i++)
        if (is_wanted(&flow->listing->instructions[g_array_index(indices, uint32_t, i)]))
            return true;
    return false;
}

static bool
ends_loop(const Instruction *instruction)
{
    return instruction_does(instruction, ACTION_BRANCH) && instruction_target(instruction) < instruction->pc;
}

static bool
is_compare_and_swap(const Instruction *instruction)
{
    return instruction_does(instruction, ACTION_ATOMIC) &&
           instruction_has_any_modifier(instruction, "CAS CAST");
}

static bool
is_barrier(const Instruction *instruction)
{
    return instruction_does(instruction, ACTION_BARRIER) || instruction->opcode->signals;
}

static bool
computes_reals(const Instruction *instruction)
{
    const Opcode *opcode = instruction->opcode;

    return opcode->action == ACTION_TEST_REALS ||
           (opcode->has_pipe && (opcode->pipe == PIPE_FP32 || opcode->pipe == PIPE_FP64));
}

static bool
loop_has(const Flow *flow, uint32_t end, bool (*is_wanted)(const Instruction *))
{
    const Instruction *instructions = flow->listing->instructions;

    for (uint64_t i = instruction_target(&instructions[end]) / INSTRUCTION_BYTES; i < end; i++)
        if (is_wanted(&instructions[i]))
            return true;
    return false;
}

/* A retry loop holds no other loop, and the loops of slow paths work on integers. Any other loop may be the
 * kernel's real work. */
static bool
has_working_loop(const Flow *flow, const GArray *code)
{
    for (guint i = 0; i < code->len; i++) {
        uint32_t end = g_array_index(code, uint32_t, i);

        if (ends_loop(&flow->listing->instructions[end]) &&
            loop_has(flow, end, loop_has(flow, end, is_compare_and_swap) ? ends_loop : computes_reals))
            return true;
    }
    return false;
}

/* A breadth-first search for a way with no call in it. The path is empty if there is none. */
static GArray *
shortest_path(const Flow *flow, uint32_t branch, uint32_t resume)
{
    g_autofree uint32_t *from = memset(g_new(uint32_t, flow->n + 1), 0xff, (flow->n + 1) * sizeof(uint32_t));
    g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    GArray *path = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    uint32_t goal = resume == NO_INSTRUCTION ? flow->n : resume;

    g_array_append_val(queue, branch);
    for (guint i = 0; i < queue->len && from[goal] == NO_INSTRUCTION; i++) {
        uint32_t at = g_array_index(queue, uint32_t, i);

        for (uint32_t edge = flow->first_successor[at]; edge < flow->first_successor[at + 1]; edge++) {
            uint32_t next = flow->successors[edge];

            if (from[next] != NO_INSTRUCTION || next == branch)
                continue;
            from[next] = at;
            if (next != flow->n && !is_call(&flow->listing->instructions[next]))
                g_array_append_val(queue, next);
        }
    }
    for (uint32_t at = from[goal]; at != NO_INSTRUCTION && at != branch; at = from[at])
        g_array_prepend_val(path, at);
    return path;
}

static int
compare_indices(const void *a, const void *b)
{
    return (*(const uint32_t *) a > *(const uint32_t *) b) - (*(const uint32_t *) a < *(const uint32_t *) b);
}

/* Lanes that test their own data mostly disagree, so the warp runs both ways. A way that calls a function or
 * loops is taken to be rare if it looks like a library's slow path, and a compare-and-swap to succeed. */
GArray *
guess_path(const Flow *flow, uint32_t branch, const SkippedCode *skipped)
{
    const GArray *code = skipped->instructions;
    bool loops = has_instruction(flow, code, ends_loop), repeats = false;

    for (guint i = 0; i < code->len; i++)
        repeats |= g_array_index(code, uint32_t, i) == branch;
    if (has_instruction(flow, code, is_barrier) || has_working_loop(flow, code))
        return NULL;
    if (!loops && !repeats && !has_instruction(flow, code, is_call)) {
        GArray *both_ways = g_array_copy(skipped->instructions);

        g_array_sort(both_ways, compare_indices);
        return both_ways;
    }

    bool is_slow_path = !repeats && !has_instruction(flow, code, may_make_request) &&
                        (tests_reals(flow, branch) || has_instruction(flow, code, is_call));

    return is_slow_path || (!loops && !repeats) || has_instruction(flow, code, is_compare_and_swap)
               ? shortest_path(flow, branch, skipped->resume)
               : NULL;
}
