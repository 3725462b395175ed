/* Branches, calls and exits. */
#include "sass/isa/roles.h"
#include "sass/run/control.h"
#include "sass/run/examples.h"
#include "sass/run/mbarriers.h"
#include "sass/run/observer.h"

#include <inttypes.h>

/* For one side of a branch. Lanes that go straight to a BSYNC do nothing apart. */
static void
branch_to(const Issue *issue, uint32_t lanes, uint32_t next)
{
    const Step *first = issue->cluster->program->first_step[next];

    if (lanes && lanes != issue->group && first && !instruction_does(first->instruction, ACTION_CONVERGE))
        divergence_add_fork(&issue->warp->divergence, issue->group, lanes, next);
    go_to(issue, lanes, next);
}

const SkippedCode *
skipped_code_of(const Cluster *cluster, uint32_t branch)
{
    if (!cluster->skips[branch])
        cluster->skips[branch] = skipped_code_new(cluster->program->flow, branch);
    return cluster->skips[branch];
}

/* Lanes that cannot tell which way to go pass over all the ways, to where those meet, and forget whatever any
 * of them might have written. */
void
skip_to_join(const Issue *issue, uint32_t lanes, Cause cause)
{
    Cluster *cluster = issue->cluster;
    Warp *warp = issue->warp;
    uint32_t branch = issue->step->index;
    const SkippedCode *skipped = skipped_code_of(cluster, branch);

    OBSERVE(cluster, skip, issue);
    find_examples(issue, lanes);
    counts_add_gap(cluster->counts, GAP_UNKNOWN, branch, cause);
    cluster->has_skipped = true;
    if (skipped->yields)
        warp->divergence.yielded = ALL_LANES;
    warp_forget(warp, (const uint16_t *) skipped->written->data, skipped->written->len, lanes, cause);
    memory_forget(&issue->block->memory, skipped->spaces_written & cluster->program->slice.spaces_kept,
                  warp->number, cause);
    if (skipped->writes_other_blocks &&
        cluster->program->slice.spaces_kept & cluster->program->pointer_spaces & SPACE_SHARED)
        cluster_forget_shared(cluster, cause);
    if (skipped->signals)
        lose_mbarriers(cluster, cause);
    for (unsigned barrier = 0; barrier < N_CONVERGENCE_BARRIERS; barrier++)
        if (skipped->convergence_barriers >> barrier & 1)
            warp->divergence.convergence[barrier] &= ~lanes;
    if (skipped->resume == NO_INSTRUCTION)
        warp_exit(warp, lanes);
    else
        go_to(issue, lanes, skipped->resume);
}

/* Deals with the lanes that do not take the branch. */
static void
leave_branch(const Issue *issue, Decision decision)
{
    branch_to(issue, issue->group & ~decision.taken & ~decision.undecided, issue->step->index + 1);
    if (decision.undecided) {
        skip_to_join(issue, decision.undecided, decision.cause);
        release_waits(issue);
    }
}

static void
run_branch(const Issue *issue)
{
    Decision decision = decide(issue);

    branch_to(issue, decision.taken, issue->step->branch.target / INSTRUCTION_BYTES);
    leave_branch(issue, decision);
}

/* BRA.U.ANY takes the whole group if it would take any lane. */
static void
run_branch_together(const Issue *issue)
{
    Decision decision = decide(issue);

    decision.undecided = decision.undecided && !decision.taken ? issue->group : 0;
    decision.taken = decision.taken ? issue->group : 0;
    go_to(issue, decision.taken, issue->step->branch.target / INSTRUCTION_BYTES);
    leave_branch(issue, decision);
}

/* The whole group takes BRA.DIV if some lane of the mask is elsewhere or has a false guard, and BRA.CONV if
 * none is. */
static void
run_branch_on_divergence(const Issue *issue)
{
    Decision decision = decide(issue);
    Value room;
    const Value *mask = issue_input(issue, &issue->step->in[IN_A], &room);
    bool diverged =
        (mask->lanes[first_lane(issue->group)] & issue->warp->divergence.alive & ~decision.taken) != 0;

    decision.undecided |= issue_depend_on(issue, mask, issue->group, &decision.cause);
    decision.undecided = decision.undecided ? issue->group : 0;
    decision.taken =
        diverged == issue->step->branch.taken_if_diverged ? issue->group & ~decision.undecided : 0;
    go_to(issue, decision.taken, issue->step->branch.target / INSTRUCTION_BYTES);
    leave_branch(issue, decision);
}

static void
call_outside(const Issue *issue, uint32_t lanes, uint32_t symbol)
{
    static const uint16_t results[] = { FIRST_REGISTER + 4, FIRST_REGISTER + 5 };
    const ElfImage *image = cubin_image(issue->cluster->program->setup->listing->cubin);
    const char *name = symbol < image->n_symbols ? image->symbols[symbol].name : "";

    if (issue->cluster->call_outside && issue->cluster->call_outside(issue, lanes, name)) {
        go_on(issue, lanes);
        return;
    }
    if (strcmp(name, "__assertfail") == 0)
        issue_fail(issue, "an assertion fails; check the launch shape and --args");
    if (!word_is_among(name, "vprintf malloc free"))
        counts_add_gap(issue->cluster->counts, GAP_UNMODELLED, issue->step->index,
                       issue_cause(issue, CAUSE_UNDEFINED));
    warp_forget(issue->warp, results, G_N_ELEMENTS(results), lanes, issue_cause(issue, CAUSE_UNDEFINED));
    go_on(issue, lanes);
}

static void
jump(const Issue *issue, uint32_t lanes, uint64_t pc)
{
    if (pc >> 32 == WINDOW_OUTSIDE_CODE)
        call_outside(issue, lanes, (uint32_t) pc);
    else if (listing_at(issue->cluster->program->setup->listing, pc))
        branch_to(issue, lanes, pc / INSTRUCTION_BYTES);
    else
        issue_fail(issue, "%s goes to 0x%" PRIx64 ", which is no instruction",
                   issue->step->instruction->opcode->name, pc);
}

/* Goes to a pair of registers plus `target`. */
static void
run_jump(const Issue *issue)
{
    Decision decision = decide(issue);
    Value rooms[2];
    const Value *low = issue_input(issue, &issue->step->in[IN_A], &rooms[0]);
    const Value *high = issue_input(issue, &issue->step->in[IN_A_HIGH], &rooms[1]);

    decision.undecided |= issue_depend_on(issue, high, decision.taken, &decision.cause);
    decision.undecided |= issue_depend_on(issue, low, decision.taken, &decision.cause);
    decision.taken &= ~decision.undecided;
    for (uint32_t left = decision.taken; left;) {
        unsigned lane = WARP_LANES - 1 - __builtin_clz(left); /* so that the lowest lane's group runs first */
        uint32_t together = lanes_equal_to(low, left, low->lanes[lane]);

        jump(issue, together,
             ((uint64_t) high->lanes[lane] << 32 | low->lanes[lane]) + issue->step->branch.target);
        left &= ~together;
    }
    leave_branch(issue, decision);
}

static void
run_exit(const Issue *issue)
{
    /* The usual case, in which the whole group goes. */
    if (issue->lanes == issue->group && !(issue->step->inputs_used & 1 << IN_P)) {
        warp_exit(issue->warp, issue->group);
        release_waits(issue);
        return;
    }

    Decision decision = decide(issue);
    Issue rest = *issue;

    warp_exit(issue->warp, decision.taken);
    rest.group &= ~decision.taken;
    leave_branch(&rest, decision);
    if (decision.taken)
        release_waits(issue);
}

static void
run_trap(const Issue *issue)
{
    if (issue->lanes)
        issue_fail(issue, "the kernel traps; check the launch shape and --args");
    go_on(issue, issue->group);
}

void
run_undefined_control(const Issue *issue)
{
    uint32_t lanes = issue->lanes | issue->undecided;

    if (lanes)
        counts_add_gap(issue->cluster->counts, GAP_UNMODELLED, issue->step->index,
                       issue_cause(issue, CAUSE_UNDEFINED));
    issue_forget(issue, lanes, issue_cause(issue, CAUSE_UNDEFINED));
    leave_branch(issue, (Decision){ 0, lanes, issue_cause(issue, CAUSE_UNDEFINED) });
}

static bool
decode_branch(Program *program, Step *step)
{
    const Instruction *instruction = step->instruction;

    step->branch.target = instruction_target(instruction);
    step->branch.taken_if_diverged = instruction_has_modifier(instruction, "DIV");
    if (instruction_has_any_modifier(instruction, "DIV CONV"))
        step->run = run_branch_on_divergence;
    if (instruction_has_modifier(instruction, "ANY"))
        step->run = run_branch_together;
    if (!(step->inputs_used & 1 << IN_A))
        step->in[IN_A] = constant_input(program, ALL_LANES);
    return listing_at(program->setup->listing, step->branch.target) != NULL;
}

/* What follows the register is what it is added to: a label, an absolute number, or for BRX a distance. */
static bool
decode_jump(G_GNUC_UNUSED Program *program, Step *step)
{
    const Instruction *instruction = step->instruction;

    if (instruction->n_operands == 0)
        return false;

    const Operand *last = &instruction->operands[instruction->n_operands - 1];
    bool is_number = last->kind == OPERAND_INTEGER || (last->kind == OPERAND_TARGET && last->value != -1);

    step->branch.target = is_number ? (uint64_t) last->value : 0;
    if (instruction->opcode->is_relative)
        step->branch.target += instruction->pc + INSTRUCTION_BYTES;
    return true;
}

#define JUMPS "REL ABS NOINC NODEC U", run_jump, decode_jump

const ControlDefinition branch_definitions[] = {
    { ACTION_BRANCH, "U ANY DIV CONV INC DEC", run_branch, decode_branch },
    { ACTION_JUMP, JUMPS },
    { ACTION_CALL, JUMPS },
    { ACTION_RETURN, JUMPS },
    { ACTION_EXIT, "KEEPREFCOUNT NO_ATEXIT", run_exit },
    { ACTION_TRAP, "TRAP", run_trap },
    { .run = NULL },
};
