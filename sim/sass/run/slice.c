#include "sass/run/slice.h"

#include "sass/isa/roles.h"
#include "sass/isa/spills.h"
#include "sass/run/value.h"

#include <string.h>

enum {

    N_GUARDS = 2 * (N_REGISTER_IDS - FIRST_PREDICATE), /* each predicate and its opposite */
    NO_GUARD = -1,
};

typedef struct {
    RegisterSet read, read_for_request, written;
    RegisterSet live; /* needed on entry, but for what the slicer holds by guard */
    uint8_t least_need, spaces_read, spaces_written;

    int guard;
    bool always_runs, calls, returns;
    bool is_plain_branch; /* its guard alone decides which lanes jump */
    bool starts_run;      /* of instructions that lanes can only pass one after the other */
} Node;

typedef struct {
    const Flow *flow;
    Node *nodes;
    Slice slice;
    unsigned spaces_possible;
    RegisterSet after_calls; /* needed after any call, and so at every RET */
    /* Within a run, what is needed only in the lanes where a guard holds. A write under the same guard ends
     * that need; otherwise `@P0 LEA R7; @P0 LDS R7, [R7]` would look like a loop's chase through memory. */
    RegisterSet live_under[N_GUARDS];
    uint32_t guards_in_use; /* a bit for each of those that is not empty */
    bool changed;
} Slicer;

/* Beside its addresses, a request takes the predicate that turns a cp.async into a fill. Work that can end a
 * wait or has a size takes all but the data that it moves. */
static bool
is_read_for_request(const Instruction *instruction, OperandKind kind)
{
    if (instruction_does(instruction, ACTION_MBARRIER))
        return true;
    if (opcode_is_asynchronous(instruction->opcode) || instruction->opcode->signals ||
        instruction_does(instruction, ACTION_TCGEN05_ALLOCATE))
        return kind == OPERAND_ADDRESS || kind == OPERAND_DESCRIPTOR || kind == OPERAND_UNIFORM;
    return (may_make_request(instruction) || lanes_address(instruction, SPACE_GENERIC)) &&
           (kind == OPERAND_ADDRESS || kind == OPERAND_PREDICATE);
}

RegisterSet
read_for_request(const Instruction *instruction)
{
    Operand operands[MAX_OPERANDS];
    Instruction reduced = *instruction;
    RegisterList read, written;

    for (unsigned i = 0; i < instruction->n_operands; i++) {
        operands[i] = instruction->operands[i];
        if (!is_read_for_request(instruction, operands[i].kind))
            operands[i].kind = OPERAND_OTHER;
    }
    reduced.operands = operands;
    /* Without its rank, a tensor copy has no coordinates. */
    if (opcode_takes_tensor_map(instruction->opcode))
        reduced.mnemonic = instruction->opcode->name;
    instruction_registers(&reduced, &read, &written);
    return set_of(&read);
}

static void
describe(Node *node, const Instruction *instruction, unsigned wanted_spaces)
{
    RegisterList read, written;
    int guard_id = operand_register_id(&instruction->guard);

    instruction_registers(instruction, &read, &written);
    node->is_plain_branch = strcmp(instruction->mnemonic, "BRA") == 0 && instruction->n_operands == 1;
    node->guard =
        guard_id < FIRST_PREDICATE || (opcode_is_control(instruction->opcode) && !node->is_plain_branch)
            ? NO_GUARD
            : 2 * (guard_id - FIRST_PREDICATE) + instruction->guard.inverted;
    node->read = set_of(&read);
    node->written = set_of(&written);
    node->spaces_read = instruction->spill_id ? 0 : instruction->opcode->reads;
    node->spaces_written = instruction->spill_id ? 0 : instruction->opcode->writes;
    node->always_runs = instruction_always_runs(instruction);
    node->calls = is_call(instruction);
    node->returns = instruction_does(instruction, ACTION_RETURN);
    if (opcode_is_control(instruction->opcode)) {
        node->least_need = NEED_ALL;
    } else if ((wanted_spaces & SPACE_SHARED && may_make_request(instruction)) ||
               lanes_address(instruction, wanted_spaces & ~SPACE_SHARED) || instruction->opcode->signals ||
               instruction_does(instruction, ACTION_TCGEN05_ALLOCATE) || has_unknown_effect(instruction)) {
        node->least_need = NEED_REQUEST;
    }
    if (node->least_need == NEED_REQUEST || instruction_does(instruction, ACTION_WGMMA))
        node->read_for_request = read_for_request(instruction);
    /* Those who want to know everything get the coordinates of a tensor copy and the index of a constant. */
    if (wanted_spaces & SPACE_CONSTANT &&
        (opcode_takes_tensor_map(instruction->opcode) || instruction->opcode->reads == SPACE_CONSTANT))
        node->read_for_request = node->read;
    /* A wgmma's sums are never computed, so nothing that goes into them is needed. */
    if (instruction_does(instruction, ACTION_WGMMA))
        node->read = node->read_for_request;

    if (instruction_does(instruction, ACTION_BULK_COPY)) {
        node->spaces_written = bulk_operand_is_shared(instruction, 0) ? SPACE_SHARED : SPACE_GLOBAL;
        node->spaces_read = bulk_operand_is_shared(instruction, 1) ? SPACE_SHARED : SPACE_GLOBAL;
    }
}

static RegisterSet
live_after(Slicer *slicer, uint32_t index)
{
    const Flow *flow = slicer->flow;
    const Node *node = &slicer->nodes[index];
    RegisterSet live = { { 0 } };

    /* Only the lanes that jump need what the target needs, as in `@P0 MOV R2, R3; @P0 BRA loop`. */
    for (uint32_t edge = flow->first_successor[index]; edge < flow->first_successor[index + 1]; edge++) {
        uint32_t next = flow->successors[edge];
        bool is_guarded = node->is_plain_branch && node->guard != NO_GUARD && next != index + 1;

        if (next != flow->n)
            set_join(is_guarded ? &slicer->live_under[node->guard] : &live, &slicer->nodes[next].live);
    }
    if (node->returns)
        set_join(&live, &slicer->after_calls);
    if (node->calls) {
        uint32_t only;
        unsigned n_callees;
        const uint32_t *callees = flow_callees(flow, index, &only, &n_callees);

        slicer->changed |= set_join(&slicer->after_calls, &live);
        for (unsigned i = 0; i < n_callees; i++)
            set_join(&live, &slicer->nodes[callees[i]].live);
    }
    return live;
}

/* Makes what is needed under the guard needed in every lane. */
static void
drop_guard(Slicer *slicer, unsigned guard, RegisterSet *live)
{
    set_join(live, &slicer->live_under[guard]);
    slicer->live_under[guard] = (RegisterSet){ { 0 } };
    slicer->guards_in_use &= ~lane_bit(guard);
}

/* Steps back over the node's writes, and tells whether any is needed. */
static bool
pass_writes(Slicer *slicer, const Node *node, RegisterSet *live)
{
    bool is_needed = sets_meet(live, &node->written);

    FOR_EACH_LANE (guard, slicer->guards_in_use) {
        is_needed |= sets_meet(&slicer->live_under[guard], &node->written);
        if (set_has(&node->written, FIRST_PREDICATE + guard / 2))
            drop_guard(slicer, guard, live);
        else if (node->always_runs || node->guard == (int) guard)
            set_remove(&slicer->live_under[guard], &node->written);
    }
    if (node->always_runs)
        set_remove(live, &node->written);
    return is_needed;
}

static void
add_reads(Slicer *slicer, const Node *node, const RegisterSet *read, RegisterSet *live)
{
    if (node->guard == NO_GUARD) {
        set_join(live, read);
        return;
    }
    set_add(live, FIRST_PREDICATE + node->guard / 2);
    set_join(&slicer->live_under[node->guard], read);
    slicer->guards_in_use |= lane_bit(node->guard);
}

/* A wide spill or reload often carries a word that is not needed, along with one that is. */
static RegisterSet
read_for_spill(const Slicer *slicer, const Instruction *instruction, RegisterSet live)
{
    int source = spill_source(instruction);
    RegisterSet needed = { { 0 } };
    RegisterList read, written;

    instruction_registers(instruction, &read, &written);
    FOR_EACH_LANE (guard, slicer->guards_in_use)
        set_join(&live, &slicer->live_under[guard]);
    for (unsigned i = 0; source >= 0 && i < written.n; i++)
        if (set_has(&live, written.ids[i]))
            set_add(&needed, source + i);
    return needed;
}

/* Nodes must come from last to first. */
static void
update(Slicer *slicer, uint32_t index)
{
    Node *node = &slicer->nodes[index];
    RegisterSet live = live_after(slicer, index);
    Need need = node->least_need;

    if (slicer->flow->listing->instructions[index].spill_id)
        node->read = read_for_spill(slicer, &slicer->flow->listing->instructions[index], live);
    if (pass_writes(slicer, node, &live) || (node->spaces_written & slicer->slice.spaces_kept)) {
        unsigned spaces = node->spaces_read & slicer->spaces_possible;

        need = NEED_ALL;
        slicer->changed |= (spaces & ~slicer->slice.spaces_kept) != 0;
        slicer->slice.spaces_kept |= spaces;
    }
    if (need != NEED_NOTHING)
        add_reads(slicer, node, need == NEED_ALL ? &node->read : &node->read_for_request, &live);
    FOR_EACH_LANE (guard, node->starts_run ? slicer->guards_in_use : 0)
        drop_guard(slicer, guard, &live);
    slicer->slice.needs[index] = need;
    slicer->changed |= set_join(&node->live, &live);
}

static void
find_runs(const Flow *flow, Node *nodes)
{
    const Instruction *instructions = flow->listing->instructions;

    for (uint32_t i = 0; i < flow->n; i++) {
        /* A function may follow the padding of another. */
        nodes[i].starts_run |= i == 0 || opcode_is_control(instructions[i - 1].opcode) ||
                               instruction_does(&instructions[i - 1], ACTION_NOTHING);
        for (uint32_t edge = flow->first_successor[i]; edge < flow->first_successor[i + 1]; edge++)
            if (flow->successors[edge] != flow->n && flow->successors[edge] != i + 1)
                nodes[flow->successors[edge]].starts_run = true;
    }
}

/* A kernel that writes a tensor map must acquire it before a copy uses it. It either publishes the map from
 * shared memory, or changes it with plain stores. */
static void
keep_tensor_maps(Slicer *slicer)
{
    const Instruction *instructions = slicer->flow->listing->instructions;
    bool acquires = false, publishes = false;

    for (uint32_t i = 0; i < slicer->flow->n; i++)
        acquires |= instruction_does(&instructions[i], ACTION_ACQUIRE_TENSOR_MAP) &&
                    instruction_has_modifier(&instructions[i], "IV");
    for (uint32_t i = 0; i < slicer->flow->n && acquires; i++) {
        if (may_publish_tensor_map(&instructions[i])) {
            slicer->nodes[i].least_need = NEED_ALL;
            publishes = true;
        }
    }
    if (acquires && !publishes)
        slicer->slice.spaces_kept |= slicer->spaces_possible & SPACE_GLOBAL;
}

/* SYNCS.CCTL.IVALL follows stores that initialise mbarriers. */
static void
keep_stored_mbarriers(Slicer *slicer)
{
    const Instruction *instructions = slicer->flow->listing->instructions;

    for (uint32_t i = 0; i < slicer->flow->n; i++)
        if (instruction_does(&instructions[i], ACTION_MBARRIER) &&
            instruction_has_modifier(&instructions[i], "IVALL"))
            slicer->slice.spaces_kept |= SPACE_SHARED;
}

Slice
slice_find(const Flow *flow, unsigned wanted_spaces, bool global_memory_given)
{
    g_autofree Node *nodes = g_new0(Node, flow->n);
    Slicer slicer = {
        .flow = flow,
        .nodes = nodes,
        .slice.needs = g_new0(uint8_t, flow->n),
        .spaces_possible = SPACE_SHARED | SPACE_LOCAL | (global_memory_given ? SPACE_GLOBAL : 0),
    };

    for (uint32_t i = 0; i < flow->n; i++)
        describe(&nodes[i], &flow->listing->instructions[i], wanted_spaces);
    find_runs(flow, nodes);
    keep_tensor_maps(&slicer);
    keep_stored_mbarriers(&slicer);
    do {
        slicer.changed = false;
        for (uint32_t i = flow->n; i-- > 0;)
            update(&slicer, i);
    } while (slicer.changed);
    return slicer.slice;
}

Slice
slice_of_all(const Flow *flow)
{
    return (Slice){ memset(g_malloc(flow->n), NEED_ALL, flow->n), SPACE_GENERIC };
}
