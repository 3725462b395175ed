/* Counts the requests of a launch while it computes, for when its addresses depend on data. Shuffles,
 * mbarriers and TMA's copies count theirs in any run. Here the other instructions do so before they compute.
 */
#include "sass/compute/private.h"
#include "sass/run/tensor_cores.h"

typedef struct {
    Access access;
    void (*compute)(const Issue *issue);
} CountedAccess;

static void
compute(const Issue *issue)
{
    ((const CountedAccess *) issue->step->access)->compute(issue);
}

static void
run_access(const Issue *issue)
{
    Issue requesting = *issue;
    Addresses at;

    requesting.lanes &= ~declined_lanes(issue);
    if (requesting.lanes)
        begin_access(&requesting, &at);
    compute(issue);
}

static void
run_copy(const Issue *issue)
{
    Addresses to, from;
    uint32_t reading;

    begin_copy(issue, &to, &from, &reading);
    compute(issue);
}

static void
run_wgmma(const Issue *issue)
{
    if (issue->lanes)
        mma_request(issue);
    compute(issue);
}

bool
counting_compute_decode(Program *program, Step *step)
{
    const Instruction *instruction = step->instruction;
    bool is_wgmma = instruction_does(instruction, ACTION_WGMMA);

    if (!compute_decode(program, step))
        return false;
    if (!step->access || (!is_wgmma && !lanes_address(instruction, SPACE_SHARED | SPACE_GLOBAL)))
        return true;

    CountedAccess *counted = g_realloc(step->access, sizeof *counted);

    counted->access.moves = false; /* so that a request that repeats is counted in the quick way */
    counted->compute = step->run;
    step->access = &counted->access;
    step->run = is_wgmma ? run_wgmma : instruction_does(instruction, ACTION_COPY) ? run_copy : run_access;
    return true;
}
