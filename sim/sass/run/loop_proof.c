/* The proof is by induction. It assumes that each register grows by a fixed stride in every period, follows
 * the strides through the period with the rules of follow.c, and checks that the registers end as assumed.
 * Comparisons and carries limit the number of periods. No stride may reach a branch, a guard or a shared
 * address. The proof changes nothing, so one that fails costs only time. */
#include "sass/run/loop_proof.h"

#include "sass/isa/roles.h"
#include "sass/run/definition.h"

#include <stdlib.h>

/* How a register changes from one period to the next. Lanes in neither mask stay the same. */
typedef struct {
    uint32_t growing, irregular;
    int32_t stride;
} Change;

typedef struct {
    Value at_start;
    Change assumed, now;
    uint32_t written; /* a mask of lanes */
    uint32_t carried; /* those that were read first, and so come from the period before */
} Register;

typedef enum {
    ROLE_DECIDES,
    ROLE_GLOBAL_ADDRESS, /* its lower word, of which only the alignment matters */
    ROLE_DATA,
} Role;

typedef struct {
    bool uses_memory;    /* in a way that the skipped periods would change */
    bool loads_unknowns; /* wherever it reads, since no global memory is given */
    unsigned n;
    struct {
        uint16_t id;
        Role role;
    } reads[];
} StepReads;

struct LoopProof {
    Cluster *cluster;
    const GArray *ids;                  /* uint16_t: the registers in use */
    uint16_t positions[N_REGISTER_IDS]; /* among those */
    Register *registers;                /* by warp and position */
    StepReads **step_reads;             /* by instruction, as they are needed */
    uint64_t n_periods;                 /* 0 once it has failed */
};

LoopProof *
loop_proof_new(Cluster *cluster)
{
    LoopProof *proof = g_new0(LoopProof, 1);

    proof->cluster = cluster;
    proof->ids = cluster->program->used_ids;
    for (guint i = 0; i < proof->ids->len; i++)
        proof->positions[g_array_index(proof->ids, uint16_t, i)] = i;
    proof->registers = values_allocate(((size_t) cluster->n_warps * proof->ids->len + 1) * sizeof(Register));
    proof->step_reads = g_new0(StepReads *, cluster->program->flow->n);
    return proof;
}

void
loop_proof_free(LoopProof *proof)
{
    for (uint32_t i = 0; i < proof->cluster->program->flow->n; i++)
        g_free(proof->step_reads[i]);
    g_free(proof->step_reads);
    free(proof->registers);
    g_free(proof);
}

static size_t
count_registers(const LoopProof *proof)
{
    return (size_t) proof->cluster->n_warps * proof->ids->len;
}

static unsigned
id_at(const LoopProof *proof, size_t index)
{
    return g_array_index(proof->ids, uint16_t, index % proof->ids->len);
}

static Value *
value_at(const LoopProof *proof, size_t index)
{
    return &proof->cluster->warps[index / proof->ids->len].registers[id_at(proof, index)];
}

static Register *
find_register(const LoopProof *proof, const Issue *issue, unsigned id)
{
    return &proof->registers[(size_t) (issue->warp - proof->cluster->warps) * proof->ids->len +
                             proof->positions[id]];
}

void
loop_proof_save_registers(LoopProof *proof)
{
    for (size_t i = 0; i < count_registers(proof); i++)
        proof->registers[i].at_start = *value_at(proof, i);
}

/* Only known numbers can grow, and all lanes that do must agree. */
static Change
change_between(const Value *before, const Value *after, bool is_predicate)
{
    uint32_t steps[WARP_LANES];

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        steps[lane] = after->lanes[lane] - before->lanes[lane];

    uint32_t partly_known = after->unknown & after->partly_known;
    uint32_t changed = lanes_other_than(steps, 0) & (~after->unknown | partly_known);
    uint32_t stride = changed ? steps[first_lane(changed)] : 0;
    uint32_t growing = is_predicate ? 0 : changed & ~partly_known & ~lanes_other_than(steps, stride);
    uint32_t irregular = (changed & ~growing) | (before->unknown ^ after->unknown);

    FOR_EACH_LANE (lane, after->unknown & (before->partly_known | after->partly_known))
        irregular |= value_unknown_bits(before, lane) != value_unknown_bits(after, lane) ? lane_bit(lane) : 0;
    return (Change){ growing, irregular, (int32_t) stride };
}

void
loop_proof_begin(LoopProof *proof)
{
    for (size_t i = 0; i < count_registers(proof); i++) {
        const Value *value = value_at(proof, i);
        Change change =
            change_between(&proof->registers[i].at_start, value, id_at(proof, i) >= FIRST_PREDICATE);

        proof->registers[i] = (Register){ .at_start = *value, .assumed = change, .now = change };
    }
    proof->n_periods = ENDLESS_PERIODS;
}

static Change
within(Change change, uint32_t lanes)
{
    return (Change){ change.growing & lanes, change.irregular & lanes,
                     change.growing & lanes ? change.stride : 0 };
}

static bool
changes(Change change)
{
    return (change.growing | change.irregular) != 0;
}

static Change
read_change(LoopProof *proof, const Issue *issue, unsigned id, uint32_t lanes)
{
    Register *read = find_register(proof, issue, id);

    lanes = is_uniform_id((int) id) ? ALL_LANES : lanes;
    read->carried |= lanes & ~read->written;
    if (read->carried & read->assumed.irregular)
        proof->n_periods = 0;
    return within(read->now, lanes);
}

static void
write_change(LoopProof *proof, const Issue *issue, unsigned id, uint32_t lanes, Change change)
{
    Register *target = find_register(proof, issue, id);
    Change *now = &target->now;

    if (lanes == 0)
        return;
    change = within(change, lanes);
    if (is_uniform_id((int) id)) {
        change = (Change){ change.growing ? ALL_LANES : 0, change.irregular ? ALL_LANES : 0, change.stride };
        lanes = ALL_LANES;
    }
    target->written |= lanes;
    *now = within(*now, ~lanes);
    /* A register has room for one stride. */
    if (change.growing && change.stride != now->stride)
        *now = (Change){ .irregular = now->irregular | now->growing, .stride = change.stride };
    now->growing |= change.growing;
    now->irregular |= change.irregular;
}

static void
write_results(LoopProof *proof, const Issue *issue, uint32_t lanes, bool are_irregular)
{
    for (unsigned i = 0; i < issue->step->n_written; i++)
        write_change(proof, issue, issue->step->written[i], lanes,
                     (Change){ .irregular = are_irregular ? lanes : 0 });
}

/* False unless the lower result grows by a stride, and the others stay the same. */
static bool
follow_strides(const Issue *issue, uint32_t lanes, LoopAxis *loop)
{
    const Step *step = issue->step;
    TableAxes axes = { .has_room = true };
    Computation computation = {
        .step = step, .box = &issue->cluster->box, .table_axes = &axes, .loop = loop, .lanes = lanes
    };
    Value rooms[N_INPUTS];

    memcpy(computation.in, step->arithmetic.fixed, sizeof computation.in);
    FOR_EACH_LANE (i, step->arithmetic.inputs_to_read) {
        computation.in[i] = issue_input(issue, &step->in[i], &rooms[i]);
        computation.trends[i] = value_trend(computation.in[i], lanes, computation.box);
        if (computation.in[i]->unknown & lanes || computation.trends[i].taint)
            return false;
    }
    step->arithmetic.definition->compute(computation.in, &computation.out, step->arithmetic.mode);
    return take_tables_as_axes(computation.trends, &axes, &(Taint){ 0 }) &&
           step->arithmetic.definition->follow(&computation, &(Trend){ .taint = 0 }) && axes.has_room;
}

/* The stride of an operand, after its sign. False if it has none that all lanes share. */
static bool
operand_stride(const StepInput *input, Change change, uint32_t lanes, int32_t *stride)
{
    Transform transform = input->transform;

    *stride = input->transformed ? (int32_t) - (uint32_t) change.stride : change.stride;
    return (change.growing & lanes) == lanes &&
           (!input->transformed || (transform.flip == ALL_BITS && !transform.shift && !transform.spread));
}

/* Arithmetic applies its own guard. Under one that is not certain, a result may keep its old value. */
static void
watch_arithmetic(LoopProof *proof, const Issue *issue)
{
    const Step *step = issue->step;
    int guard_id = operand_register_id(&step->instruction->guard);
    uint32_t lanes = issue->group;
    bool any_changes = false, is_regular = step->arithmetic.definition->follow != NULL;
    LoopAxis loop = { .n_periods = proof->n_periods };

    if (guard_id >= 0) {
        const Value *guard = &issue->warp->registers[guard_id];

        any_changes = changes(read_change(proof, issue, guard_id, lanes));
        if (any_changes || guard->unknown & lanes || value_taint(guard, lanes, &issue->cluster->box)) {
            is_regular = false;
            for (unsigned i = 0; i < step->n_written; i++)
                any_changes |= changes(read_change(proof, issue, step->written[i], lanes));
        } else if (!(lanes &= step->guard_inverted ? ~guard->truth : guard->truth)) {
            return;
        }
    }
    FOR_EACH_LANE (i, step->arithmetic.inputs_to_read) {
        Change change =
            step->in[i].constant ? (Change){ 0 } : read_change(proof, issue, step->in[i].id, lanes);

        any_changes |= changes(change);
        is_regular &= !changes(change) || operand_stride(&step->in[i], change, lanes, &loop.strides[i]);
    }
    is_regular = any_changes && is_regular && follow_strides(issue, lanes, &loop);
    write_results(proof, issue, lanes, any_changes && !is_regular);
    if (is_regular)
        proof->n_periods = MIN(proof->n_periods, loop.n_periods);
    if (is_regular && loop.result_stride && step->out[OUT_LOW] >= 0)
        write_change(proof, issue, step->out[OUT_LOW], lanes,
                     (Change){ .growing = lanes, .stride = loop.result_stride });
}

/* The operand of a load, a store or a copy that is a global address, or NULL. */
static const Operand *
global_address(const Instruction *instruction)
{
    if (instruction_does(instruction, ACTION_BULK_COPY))
        return instruction->n_operands < 2 ||
                       (bulk_operand_is_shared(instruction, 0) && bulk_operand_is_shared(instruction, 1))
                   ? NULL
                   : &instruction->operands[bulk_operand_is_shared(instruction, 0)];
    if (opcode_is_bulk(instruction->opcode) ||
        (opcode_spaces(instruction->opcode) != SPACE_GLOBAL && !instruction_does(instruction, ACTION_COPY)))
        return NULL;
    for (unsigned i = instruction->n_operands; i-- > 0;)
        if (instruction->operands[i].kind == OPERAND_ADDRESS)
            return &instruction->operands[i];
    return NULL;
}

/* A period may fill shared and local memory, since the last one writes the same places again. It may not read
 * what it could have written, nor write global memory whose contents matter. */
static bool
uses_memory(const Program *program, const Step *step)
{
    const Instruction *instruction = step->instruction;
    bool copies_in =
        instruction_does(instruction, ACTION_COPY) || instruction_does(instruction, ACTION_TENSOR_LOAD);

    return instruction_has_modifier(instruction, "IVALL") ||
           (program->slice.needs[step->index] == NEED_ALL &&
            ((instruction->opcode->reads & ~SPACE_CONSTANT && !copies_in) ||
             instruction->opcode->writes & SPACE_GLOBAL));
}

/* Only the registers that the slice keeps up to date count as read. */
static StepReads *
find_step_reads(const Program *program, const Step *step)
{
    const Instruction *instruction = step->instruction;
    RegisterSet deciding = read_for_request(instruction), addressing = { { 0 } };
    const Operand *global = global_address(instruction);
    bool reads_all =
        program->slice.needs[step->index] == NEED_ALL && !instruction_does(instruction, ACTION_WGMMA);
    RegisterList read, written;

    instruction_registers(instruction, &read, &written);
    if (global && global->index != RZ)
        set_add(&addressing, FIRST_REGISTER + global->index);
    if (global && global->uniform != URZ)
        set_add(&addressing, FIRST_UNIFORM + global->uniform);

    StepReads *found = g_malloc(sizeof *found + read.n * sizeof *found->reads);

    found->loads_unknowns = instruction_does(instruction, ACTION_LOAD) &&
                            instruction->opcode->reads == SPACE_GLOBAL &&
                            !setup_has_global_contents(program->setup);
    found->uses_memory = uses_memory(program, step);
    found->n = 0;
    for (unsigned i = 0; i < read.n; i++) {
        bool decides = opcode_is_control(instruction->opcode) || set_has(&deciding, read.ids[i]);

        found->reads[found->n].id = read.ids[i];
        found->reads[found->n].role = !decides                            ? ROLE_DATA
                                      : set_has(&addressing, read.ids[i]) ? ROLE_GLOBAL_ADDRESS
                                                                          : ROLE_DECIDES;
        found->n += decides || reads_all;
    }
    return found;
}

/* A global address may grow by whole sectors, or for a cp.async by the alignment that its request records. It
 * may not wrap, which would part its lanes. */
static uint64_t
periods_of_address(const Issue *issue, unsigned id, Change change, uint32_t lanes)
{
    int64_t stride = change.stride, room = UINT32_MAX;
    int unit =
        instruction_does(issue->step->instruction, ACTION_COPY) ? GLOBAL_BASE_ALIGNMENT_BYTES : SECTOR_BYTES;

    if ((change.growing & lanes) != lanes || stride == 0 || stride % unit != 0)
        return 0;
    FOR_EACH_LANE (lane, lanes) {
        uint32_t address = issue->warp->registers[id].lanes[lane];

        room = MIN(room, stride > 0 ? ~address : address);
    }
    return 1 + room / ABS(stride);
}

static void
watch_other(LoopProof *proof, const Issue *issue, uint32_t lanes)
{
    StepReads **reads = &proof->step_reads[issue->step->index];
    bool data_changes = false;

    if (!*reads)
        *reads = find_step_reads(proof->cluster->program, issue->step);

    bool loads_unknowns =
        (*reads)->loads_unknowns && g_hash_table_size(issue->block->memory.global_pages) == 0;

    if ((*reads)->uses_memory && !loads_unknowns)
        proof->n_periods = 0;
    for (unsigned i = 0; i < (*reads)->n; i++) {
        unsigned id = (*reads)->reads[i].id;
        Role role = (*reads)->reads[i].role;
        Change change = read_change(proof, issue, id, issue->step->is_control ? issue->group : lanes);

        data_changes |= changes(change);
        if (changes(change) && role != ROLE_DATA)
            proof->n_periods = MIN(proof->n_periods,
                                   role == ROLE_DECIDES ? 0 : periods_of_address(issue, id, change, lanes));
    }
    write_results(proof, issue, lanes, data_changes && !loads_unknowns);
}

static void
watch_spill(LoopProof *proof, const Issue *issue, uint32_t lanes)
{
    const Step *step = issue->step;

    for (unsigned i = 0; i < step->n_written; i++)
        write_change(proof, issue, step->written[i], lanes,
                     step->spill.source < 0 ? (Change){ 0 }
                                            : read_change(proof, issue, step->spill.source + i, lanes));
}

bool
loop_proof_watch(LoopProof *proof, const Issue *issue)
{
    const Step *step = issue->step;
    uint32_t lanes = issue->lanes | issue->undecided;

    if (step->guard >= 0 && changes(read_change(proof, issue, step->guard, issue->group)))
        proof->n_periods = 0;
    else if (step->is_arithmetic)
        watch_arithmetic(proof, issue);
    else if (lanes && step->instruction->spill_id)
        watch_spill(proof, issue, lanes);
    else if (lanes || step->is_control)
        watch_other(proof, issue, lanes);
    return proof->n_periods > 1;
}

static bool
same_changes(Change a, Change b, uint32_t lanes)
{
    a = within(a, lanes);
    b = within(b, lanes);
    return a.growing == b.growing && a.irregular == b.irregular && a.stride == b.stride;
}

/* Whether they differ alike from block to block, and are unknown for the same reason. */
static bool
same_marks(const Value *a, const Value *b, uint32_t lanes, const BlockSet *box)
{
    Trend of_a = value_trend(a, lanes & a->sloped, box), of_b = value_trend(b, lanes & b->sloped, box);

    return !(lanes & ((a->sloped ^ b->sloped) | (a->tainted ^ b->tainted))) && of_a.table == of_b.table &&
           memcmp(of_a.slope, of_b.slope, sizeof of_a.slope) == 0 &&
           value_taint_of_bits(a, lanes, box) == value_taint_of_bits(b, lanes, box) &&
           (!(lanes & a->unknown) ||
            (a->cause.kind == b->cause.kind && a->cause.instruction == b->cause.instruction));
}

uint64_t
loop_proof_end(const LoopProof *proof)
{
    for (size_t i = 0; i < count_registers(proof); i++) {
        const Register *watched = &proof->registers[i];
        const Value *value = value_at(proof, i);

        if (watched->carried &&
            !(same_changes(watched->assumed, watched->now, watched->carried) &&
              same_changes(watched->assumed,
                           change_between(&watched->at_start, value, id_at(proof, i) >= FIRST_PREDICATE),
                           watched->carried) &&
              same_marks(&watched->at_start, value, watched->carried, &proof->cluster->box)))
            return 0;
    }
    return proof->n_periods;
}

void
loop_proof_skip(LoopProof *proof, uint64_t n_periods)
{
    for (size_t i = 0; i < count_registers(proof); i++) {
        const Register *watched = &proof->registers[i];

        FOR_EACH_LANE (lane, watched->carried & watched->assumed.growing)
            value_at(proof, i)->lanes[lane] += (uint32_t) n_periods * (uint32_t) watched->assumed.stride;
    }
}
