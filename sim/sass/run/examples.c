/* Code behind an unknown branch is not counted, but what one of its requests costs is often known. To find
 * out, a copy of the warp tries each way through that code. The trial changes no memory, waits for nothing
 * and leaves each loop after a few rounds. */
#include "sass/run/examples.h"

#include "sass/isa/roles.h"
#include "sass/run/control.h"
#include "sass/run/request.h"

#include <stdlib.h>

enum {
    MAX_VISITS = 4, /* to one branch */
    MAX_WAYS = 64,  /* out of one branch */
    MAX_DEPTH = 256,
};

typedef struct {
    Cluster cluster; /* a copy, which stands for no other */
    Block *block;
    Warp *warp;
    unsigned stale_spaces; /* which the code may write, so that a load cannot be trusted */
    uint8_t *visits;       /* by instruction */
    unsigned depth;
} Trial;

static uint32_t follow(Trial *trial, uint32_t lanes, uint32_t index, uint32_t stop);

static bool
only_writes_registers(const Trial *trial, const Instruction *instruction)
{
    const Opcode *opcode = instruction->opcode;

    if (opcode->action == ACTION_LOAD)
        return !(opcode->reads & trial->stale_spaces);
    return opcode_is_arithmetic(opcode) || opcode_is_collective(opcode);
}

static void
try_step(const Trial *trial, const Issue *issue)
{
    add_example(issue);
    if (issue->undecided || !only_writes_registers(trial, issue->step->instruction))
        issue_forget(issue, issue->lanes | issue->undecided, issue->cause);
    else if (issue->lanes)
        issue->step->run(issue);
}

/* Tries each way out of the instruction, from the same registers. Lanes in `taken` are known to jump, and
 * those in `staying` not to. */
static void
try_ways(Trial *trial, uint32_t branch, uint32_t lanes, uint32_t taken, uint32_t staying)
{
    const Flow *flow = trial->cluster.program->flow;
    const GArray *written = skipped_code_of(&trial->cluster, branch)->written;
    const uint16_t *ids = (const uint16_t *) written->data;
    uint32_t first = flow->first_successor[branch], end = flow->first_successor[branch + 1];
    Value *saved = values_allocate((written->len + 1) * sizeof(Value));

    trial->visits[branch] = MAX_VISITS;
    for (guint i = 0; i < written->len; i++)
        saved[i] = trial->warp->registers[ids[i]];
    for (uint32_t edge = first; edge < MIN(end, first + MAX_WAYS); edge++) {
        uint32_t next = flow->successors[edge];

        follow(trial, lanes & ~(next == branch + 1 ? taken : staying), next, flow->join[branch]);
        for (guint i = 0; i < written->len; i++)
            trial->warp->registers[ids[i]] = saved[i];
    }
    free(saved);
}

/* Returns the index at which `*lanes` go on. */
static uint32_t
try_control(Trial *trial, const Issue *issue, uint32_t *lanes)
{
    const Step *step = issue->step;
    const Instruction *instruction = step->instruction;
    OpcodeAction action = instruction->opcode->action;
    uint32_t branch = step->index, target = step->branch.target / INSTRUCTION_BYTES;

    if (action < ACTION_BRANCH || action > ACTION_TRAP) {
        issue_forget(issue, *lanes, issue->cause);
        return branch + 1;
    }

    Decision decision = decide(issue);

    if (action == ACTION_BRANCH && instruction_has_any_modifier(instruction, "DIV CONV"))
        decision = (Decision){ .taken = step->branch.taken_if_diverged ? 0 : *lanes };

    uint32_t staying = *lanes & ~decision.taken & ~decision.undecided;
    bool is_fresh = trial->visits[branch] < MAX_VISITS && trial->depth < MAX_DEPTH;

    trial->visits[branch] += is_fresh;
    if (action >= ACTION_RETURN || staying == *lanes) {
        *lanes &= ~decision.taken;
        return branch + 1;
    }
    if (is_fresh && action == ACTION_BRANCH && decision.taken == *lanes)
        return target;
    if (is_fresh && action == ACTION_BRANCH && !decision.undecided) {
        uint32_t join = trial->cluster.program->flow->join[branch];

        *lanes = follow(trial, staying, branch + 1, join);
        *lanes |= follow(trial, decision.taken, target, join);
        return join;
    }
    if (is_fresh)
        try_ways(trial, branch, *lanes, decision.taken, staying);

    const SkippedCode *skipped = skipped_code_of(&trial->cluster, branch);

    warp_forget(trial->warp, (const uint16_t *) skipped->written->data, skipped->written->len, *lanes,
                issue->cause);
    return skipped->resume;
}

/* Returns the lanes that come to `stop`. A loop that only an EXIT leaves has no join to skip to, so the steps
 * are limited too. */
static uint32_t
follow(Trial *trial, uint32_t lanes, uint32_t index, uint32_t stop)
{
    const Program *program = trial->cluster.program;
    size_t steps_left = (size_t) (MAX_VISITS + 1) * program->flow->n;

    trial->depth++;
    while (lanes && index != stop && index < program->flow->n && steps_left-- > 0) {
        const Step *step = program->steps[index];
        Issue issue = { &trial->cluster, trial->block, trial->warp, step, lanes, lanes };

        if (step && step->guard >= 0)
            issue_apply_guard(&issue, step->guard);
        if (step && step->is_control) {
            index = try_control(trial, &issue, &lanes);
            continue;
        }
        if (step)
            try_step(trial, &issue);
        index++;
    }
    trial->depth--;
    return index == stop ? lanes : 0;
}

static Warp *
copy_warp(const Warp *warp, const Program *program)
{
    Warp *copy = values_allocate(sizeof(Warp));

    *copy = *warp;
    for (guint i = 0; i < program->used_ids->len; i++) {
        Value *value = &copy->registers[g_array_index(program->used_ids, uint16_t, i)];

        if (value->trend.taint & TAINT_ORDER)
            value_forget(value, value->tainted, SOME_ORDER);
        value->sloped = value->tainted = 0;
    }
    return copy;
}

void
find_examples(const Issue *issue, uint32_t lanes)
{
    Cluster *cluster = issue->cluster;
    uint32_t branch = issue->step->index, *tried = &cluster->counts->tried_warps[branch];

    if (cluster->ignores_requests || cluster->counts->sectors || lane_is_in(*tried, issue->warp->number))
        return;
    *tried |= lane_bit(issue->warp->number);

    g_autofree uint8_t *visits = g_new0(uint8_t, cluster->program->flow->n);
    Trial trial = {
        .cluster = *cluster,
        .block = issue->block,
        .warp = copy_warp(issue->warp, cluster->program),
        .stale_spaces = skipped_code_of(cluster, branch)->spaces_written | SPACE_SHARED,
        .visits = visits,
    };

    trial.cluster.ignores_requests = true;
    trial.cluster.box.list = NULL;
    for (unsigned axis = 0; axis < N_BLOCK_AXES; axis++)
        trial.cluster.box.ranges[axis].count = 1;
    try_ways(&trial, branch, lanes, 0, 0);
    if (trial.cluster.error != cluster->error)
        g_error_free(trial.cluster.error);
    free(trial.warp);
}
