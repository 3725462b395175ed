/* A spill, or its reload, runs as a move between registers; see isa/spills.c. */
#include "sass/isa/spills.h"
#include "sass/run/issue.h"

static void
run_spill(const Issue *issue)
{
    const Step *step = issue->step;

    for (unsigned i = 0; i < step->n_written; i++) {
        const Value *from = issue_register(issue, step->spill.source, i);
        uint32_t unknown_bits[WARP_LANES];

        issue_write(issue, step->written[i], from->lanes, from->unknown, from->cause,
                    value_trend(from, issue->lanes, &issue->cluster->box));
        if (!(from->unknown & from->partly_known & issue->lanes))
            continue;
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            unknown_bits[lane] = value_unknown_bits(from, lane);
        issue_forget_bits(issue, step->written[i], unknown_bits, from->cause,
                          value_taint_of_bits(from, issue->lanes, &issue->cluster->box));
    }
}

bool
spill_decode(Program *program, Step *step)
{
    const Instruction *instruction = step->instruction;

    if (!instruction->spill_id || program->is_plain)
        return false;
    step->run = run_spill;
    step->spill.source = spill_source(instruction);
    return true;
}
