#include "sass/run/flow.h"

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

static bool
is_conditional(const Instruction *instruction)
{
    if (!instruction_always_runs(instruction))
        return true;
    return instruction->n_operands > 0 && (operand_is_predicate(&instruction->operands[0]) ||
                                           instruction_has_any_modifier(instruction, "DIV CONV"));
}

static bool
ends_thread(const Instruction *instruction)
{
    return instruction_does(instruction, ACTION_EXIT) || instruction_does(instruction, ACTION_KILL);
}

static void
add_successor(const Flow *flow, GArray *successors, uint64_t pc)
{
    uint32_t index = pc / INSTRUCTION_BYTES;

    if (listing_at(flow->listing, pc))
        g_array_append_val(successors, index);
}

static void
add_successors(const Flow *flow, const Instruction *instruction, GArray *successors)
{
    bool goes_on = is_conditional(instruction);

    if (ends_thread(instruction) || instruction_does(instruction, ACTION_RETURN)) {
        g_array_append_val(successors, flow->n);
    } else if (instruction_does(instruction, ACTION_JUMP)) {
        for (unsigned i = 0; i < instruction->n_table_targets; i++)
            add_successor(flow, successors, instruction->table_targets[i]);
        /* With no list, it may go to any instruction of the function. */
        for (uint32_t i = 0; instruction->n_table_targets == 0 && i < flow->n; i++)
            if (flow->listing->instructions[i].function == instruction->function)
                g_array_append_val(successors, i);
    } else if (instruction_does(instruction, ACTION_BRANCH) ||
               (instruction_does(instruction, ACTION_CALL) && !is_call(instruction))) {
        add_successor(flow, successors, instruction_target(instruction));
    } else if (!instruction_does(instruction, ACTION_TRAP) ||
               !instruction_has_modifier(instruction, "TRAP")) {
        goes_on = true;
    }
    if (goes_on)
        add_successor(flow, successors, instruction->pc + INSTRUCTION_BYTES);
}

static void
find_successors(Flow *flow)
{
    GArray *successors = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), flow->n);

    flow->first_successor = g_new(uint32_t, flow->n + 1);
    for (uint32_t i = 0; i < flow->n; i++) {
        flow->first_successor[i] = successors->len;
        add_successors(flow, &flow->listing->instructions[i], successors);
    }
    flow->first_successor[flow->n] = successors->len;
    flow->successors = (uint32_t *) g_array_free(successors, FALSE);
}

/* A depth-first walk against the flow. The edges into a node form a linked list, which the walk uses up. */
typedef struct {
    uint32_t *first_edge, *next_edge, *edge_source;
    bool *seen;
    uint32_t *stack, *finished;
    uint32_t n_finished;
} BackwardWalk;

static void
walk_init(BackwardWalk *walk, const Flow *flow)
{
    uint32_t n_edges = flow->first_successor[flow->n];

    *walk = (BackwardWalk){
        .first_edge = g_new(uint32_t, flow->n + 1),
        .next_edge = g_new(uint32_t, n_edges + 1),
        .edge_source = g_new(uint32_t, n_edges + 1),
        .seen = g_new0(bool, flow->n + 1),
        .stack = g_new(uint32_t, flow->n + 1),
        .finished = g_new(uint32_t, flow->n + 1),
    };
    memset(walk->first_edge, 0xff, (flow->n + 1) * sizeof *walk->first_edge);
    for (uint32_t i = 0; i < flow->n; i++) {
        for (uint32_t edge = flow->first_successor[i]; edge < flow->first_successor[i + 1]; edge++) {
            walk->edge_source[edge] = i;
            walk->next_edge[edge] = walk->first_edge[flow->successors[edge]];
            walk->first_edge[flow->successors[edge]] = edge;
        }
    }
}

static void
walk_clear(BackwardWalk *walk)
{
    g_free(walk->first_edge);
    g_free(walk->next_edge);
    g_free(walk->edge_source);
    g_free(walk->seen);
    g_free(walk->stack);
    g_free(walk->finished);
}

static void
walk_from(BackwardWalk *walk, uint32_t root)
{
    uint32_t depth = 1;

    walk->stack[0] = root;
    walk->seen[root] = true;
    while (depth > 0) {
        uint32_t node = walk->stack[depth - 1], edge = walk->first_edge[node];

        if (edge == NO_INSTRUCTION) {
            walk->finished[walk->n_finished++] = node;
            depth--;
            continue;
        }
        walk->first_edge[node] = walk->next_edge[edge];
        if (!walk->seen[walk->edge_source[edge]]) {
            walk->seen[walk->edge_source[edge]] = true;
            walk->stack[depth++] = walk->edge_source[edge];
        }
    }
}

static uint32_t
common_join(const Flow *flow, const uint32_t *rank, uint32_t node)
{
    uint32_t common = NO_INSTRUCTION;

    for (uint32_t edge = flow->first_successor[node]; edge < flow->first_successor[node + 1]; edge++) {
        uint32_t other = flow->successors[edge];

        if (flow->join[other] == NO_INSTRUCTION)
            continue;
        if (common == NO_INSTRUCTION)
            common = other;
        while (common != other) {
            if (rank[common] < rank[other])
                common = flow->join[common];
            else
                other = flow->join[other];
        }
    }
    return common;
}

/* Joins are immediate post-dominators, found by iterating in the walk's reverse order until none changes. */
static void
find_joins(Flow *flow, const BackwardWalk *walk)
{
    g_autofree uint32_t *rank = g_new0(uint32_t, flow->n + 1);

    for (uint32_t i = 0; i < walk->n_finished; i++)
        rank[walk->finished[i]] = i;
    flow->join = g_new(uint32_t, flow->n + 1);
    memset(flow->join, 0xff, flow->n * sizeof *flow->join);
    flow->join[flow->n] = flow->n;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = walk->n_finished - 1; i-- > 0;) {
            uint32_t node = walk->finished[i], join = common_join(flow, rank, node);

            changed |= flow->join[node] != join;
            flow->join[node] = join;
        }
    }
}

static void
find_endless(Flow *flow, BackwardWalk *walk)
{
    for (uint32_t i = 0; i < flow->n; i++) {
        bool may_stop = flow->first_successor[i] == flow->first_successor[i + 1] ||
                        instruction_does(&flow->listing->instructions[i], ACTION_TRAP) ||
                        is_call(&flow->listing->instructions[i]);

        if (!walk->seen[i] && may_stop)
            walk_from(walk, i);
    }
    flow->endless = g_new(bool, flow->n);
    for (uint32_t i = 0; i < flow->n; i++)
        flow->endless[i] = !walk->seen[i];
}

/* A release build keeps a kernel's callees in its section and calls them relatively; -G gives each its own.
 */
static void
find_pointer_targets(Flow *flow)
{
    const Listing *listing = flow->listing;
    const ElfImage *image = cubin_image(listing->cubin);

    for (size_t i = 0; i < G_N_ELEMENTS(flow->pointer_targets); i++)
        flow->pointer_targets[i] = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (size_t i = 0; i < image->n_symbols; i++) {
        const ElfSymbol *symbol = &image->symbols[i];
        uint64_t pc = symbol->type == STT_FUNC ? listing_start_of(listing, symbol->name) : NO_PC;

        if (pc != 0)
            add_successor(flow, flow->pointer_targets[symbol->value == 0], pc);
    }
}

Flow *
flow_new(const Listing *listing)
{
    Flow *flow = g_new0(Flow, 1);
    BackwardWalk walk;

    flow->listing = listing;
    flow->n = listing->n_instructions;
    find_successors(flow);
    walk_init(&walk, flow);
    walk_from(&walk, flow->n);
    find_joins(flow, &walk);
    find_endless(flow, &walk);
    walk_clear(&walk);
    find_pointer_targets(flow);
    return flow;
}

void
flow_free(Flow *flow)
{
    g_free(flow->first_successor);
    g_free(flow->successors);
    g_free(flow->join);
    g_free(flow->endless);
    for (size_t i = 0; i < G_N_ELEMENTS(flow->pointer_targets); i++)
        g_array_unref(flow->pointer_targets[i]);
    g_free(flow);
}

const uint32_t *
flow_callees(const Flow *flow, uint32_t call, uint32_t *only, unsigned *n_callees)
{
    const Instruction *instruction = &flow->listing->instructions[call];
    uint64_t target = instruction_target(instruction);

    if (instruction->n_operands > 0 && instruction->operands[0].kind != OPERAND_TARGET && target == NO_PC) {
        const GArray *targets = flow->pointer_targets[instruction_has_modifier(instruction, "ABS")];

        *n_callees = targets->len;
        return (const uint32_t *) targets->data;
    }
    *only = target / INSTRUCTION_BYTES;
    *n_callees = listing_at(flow->listing, target) != NULL;
    return only;
}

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
