/* Arithmetic has no effect but its results. So under a guard that is not certain it can run anyway, and each
 * result is then a choice between the new value and the old. */
#include "sass/run/definition.h"
#include "sass/run/issue.h"

/* The bits that the instruction would not change stay known. That is how `@P0 R2 |= 4` leaves the other
 * predicates in R2 alone. */
static void
run_under_unknown_guard(const Issue *issue)
{
    const Step *step = issue->step;
    const BlockSet *box = &issue->cluster->box;
    Value *result = &issue->warp->registers[step->written[0]], old = *result;
    Issue anyway = *issue;
    uint32_t unknown_bits[WARP_LANES];

    anyway.lanes |= issue->undecided;
    step->arithmetic.run(&anyway);
    anyway.lanes = issue->undecided;
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        unknown_bits[lane] = (old.lanes[lane] ^ result->lanes[lane]) | value_unknown_bits(&old, lane) |
                             value_unknown_bits(result, lane);

    Taint taint =
        value_taint_of_bits(&old, anyway.lanes, box) | value_taint_of_bits(result, anyway.lanes, box);

    issue_write(&anyway, step->written[0], old.lanes, 0, issue->cause, (Trend){ .taint = taint });
    issue_forget_bits(&anyway, step->written[0], unknown_bits, issue->cause, taint);
}

LANEWISE(choose)
{
    return (Out){ .low = in.p ? in.a : in.b };
}

/* Writes `fresh` where the guard holds and `old` elsewhere. Both are known. */
static void
write_choice(const Issue *issue, int id, const Value *guard, const Value *fresh, const Value *old)
{
    Computation choice = { .lanes = issue->group, .box = &issue->cluster->box };
    Trend trends[N_OUTPUTS];
    Taint opaque = 0, any = 0;

    for (InputName name = IN_A; name < N_INPUTS; name++)
        choice.in[name] = &zero_value;
    choice.in[IN_A] = issue->step->guard_inverted ? old : fresh;
    choice.in[IN_B] = issue->step->guard_inverted ? fresh : old;
    choice.in[IN_P] = guard;
    choose(choice.in, &choice.out, (Mode){ 0 });
    for (InputName name = IN_A; name < N_INPUTS; name++) {
        choice.trends[name] = value_trend(choice.in[name], choice.lanes, choice.box);
        opaque |= choice.trends[name].taint;
        any |= trend_taint(choice.trends[name]);
    }
    trends[OUT_LOW] = (Trend){ .taint = any };
    if (any && !opaque)
        tabulate(&choice, choose, (Mode){ 0 }, 1 << OUT_LOW, trends);
    issue_write(issue, id, choice.out.words[OUT_LOW], 0, issue->cause, trends[OUT_LOW]);
}

/* Integer division corrects its quotient under a guard, which holds in some blocks of a list and not in
 * others that behave alike. False, with the registers as they were, if anything is unknown. */
static bool
run_under_tabulated_guard(const Issue *issue)
{
    const Step *step = issue->step;
    Value *registers = issue->warp->registers, guard = registers[step->arithmetic.guard], old[N_OUTPUTS];
    uint32_t unknown = guard.unknown;

    if (step->n_written > N_OUTPUTS || !value_trend(&guard, issue->group, &issue->cluster->box).table)
        return false;
    for (unsigned i = 0; i < step->n_written; i++)
        old[i] = registers[step->written[i]];
    step->arithmetic.run(issue);
    for (unsigned i = 0; i < step->n_written; i++)
        unknown |= old[i].unknown | registers[step->written[i]].unknown;
    for (unsigned i = 0; i < step->n_written; i++) {
        if (unknown & issue->group)
            registers[step->written[i]] = old[i];
        else
            write_choice(issue, step->written[i], &guard, &registers[step->written[i]], &old[i]);
    }
    return !(unknown & issue->group);
}

static void
run_guarded(const Issue *group)
{
    const Step *step = group->step;
    const Value *guard = &group->warp->registers[step->arithmetic.guard];
    Issue issue = *group;

    if (guard->sloped & issue.group && run_under_tabulated_guard(&issue))
        return;
    issue_apply_guard(&issue, step->arithmetic.guard);
    if (issue.undecided && step->n_written == 1) {
        run_under_unknown_guard(&issue);
        return;
    }
    if (issue.lanes)
        step->arithmetic.run(&issue);
    if (issue.undecided)
        issue_forget(&issue, issue.undecided, issue.cause);
}

void
take_over_guard(Step *step)
{
    if (step->guard < 0)
        return;
    step->arithmetic.guard = step->guard;
    step->arithmetic.run = step->run;
    step->guard = -1;
    step->run = run_guarded;
}
