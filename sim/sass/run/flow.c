#include "sass/run/flow.h"

#include <string.h>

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
