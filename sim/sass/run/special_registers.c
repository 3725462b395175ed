/* The special registers that tell a thread where it is, and LEPC. */
#include "sass/isa/roles.h"
#include "sass/run/issue.h"

typedef enum {
    SPECIAL_NUMBER,
    SPECIAL_THREAD,
    SPECIAL_BLOCK,
    SPECIAL_LANE,
    SPECIAL_LANES, /* a mask: a bit of `detail` each for the lanes below, this one and those above */
    SPECIAL_RANK,
} Special;

static uint32_t
special_value(const Issue *issue, unsigned lane)
{
    uint32_t detail = issue->step->special.detail, below = lane_bit(lane) - 1;

    switch ((Special) issue->step->special.kind) {
    case SPECIAL_BLOCK:
        return block_index(issue->block, detail);
    case SPECIAL_LANE:
        return lane;
    case SPECIAL_LANES:
        return (detail & 1 ? below : 0) | (detail & 2 ? lane_bit(lane) : 0) | (detail & 4 ? ~below << 1 : 0);
    case SPECIAL_RANK:
        return issue->block->rank;
    default:
        return detail;
    }
}

VECTORISED static void
run_special(const Issue *issue)
{
    const Step *step = issue->step;
    uint32_t numbers[WARP_LANES], first = special_value(issue, 0);
    bool is_by_lane = step->special.kind == SPECIAL_LANE || step->special.kind == SPECIAL_LANES;
    Trend trend = { .taint = 0 };

    if (step->special.kind == SPECIAL_THREAD)
        memcpy(numbers, issue->warp->thread_index[step->special.detail], sizeof numbers);
    else
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            numbers[lane] = is_by_lane ? special_value(issue, lane) : first;
    if (step->special.kind == SPECIAL_BLOCK)
        trend = trend_of_index(&issue->cluster->box, step->special.detail,
                               issue->cluster->program->setup->cluster[step->special.detail]);
    issue_write(issue, step->out[OUT_LOW], numbers, 0, issue->cause, trend);
    if (step->out[OUT_HIGH] >= 0)
        issue_write(issue, step->out[OUT_HIGH], zero_value.lanes, 0, issue->cause, (Trend){ 0 });
}

static bool
decode_special(Step *step)
{
    static const struct {
        const char *name;
        Special special;
        uint32_t detail;
    } specials[] = {
        { "SR_TID.X", SPECIAL_THREAD, 0 },
        { "SR_TID.Y", SPECIAL_THREAD, 1 },
        { "SR_TID.Z", SPECIAL_THREAD, 2 },
        { "SR_CTAID.X", SPECIAL_BLOCK, 0 },
        { "SR_CTAID.Y", SPECIAL_BLOCK, 1 },
        { "SR_CTAID.Z", SPECIAL_BLOCK, 2 },
        { "SR_LANEID", SPECIAL_LANE },
        { "SR_LTMASK", SPECIAL_LANES, 1 },
        { "SR_EQMASK", SPECIAL_LANES, 2 },
        { "SR_LEMASK", SPECIAL_LANES, 3 },
        { "SR_GTMASK", SPECIAL_LANES, 4 },
        { "SR_GEMASK", SPECIAL_LANES, 6 },
        { "SR_CgaCtaId", SPECIAL_RANK },
        /* Code uses this one only to pick one of the driver's sets of constants. */
        { "SR_CgaSize", SPECIAL_NUMBER, 0 },
        { "SR_SWINHI", SPECIAL_NUMBER, WINDOW_SHARED },
        { "SR_SWINLO", SPECIAL_NUMBER, 0 },
        { "SR_LWINLO", SPECIAL_NUMBER, 0 },
        { "SR_LWINHI", SPECIAL_NUMBER, WINDOW_LOCAL },
        { "SR_LMEMHIOFF", SPECIAL_NUMBER, 0 }, /* the lowest that the stack pointer may go */
        { "SRZ", SPECIAL_NUMBER, 0 },
    };
    const Instruction *instruction = step->instruction;

    for (size_t i = 0; i < G_N_ELEMENTS(specials) && instruction->n_operands == 2; i++) {
        if (strcmp(instruction->operands[1].text, specials[i].name) != 0)
            continue;
        step->special.kind = specials[i].special;
        step->special.detail = specials[i].detail;
        step->out[OUT_LOW] = step->n_written > 0 ? step->written[0] : -1;
        step->out[OUT_HIGH] = step->n_written > 1 ? step->written[1] : -1;
        return true;
    }
    return false;
}

/* LEPC gives a label's pc, or else its own. */
static bool
decode_own_pc(Step *step)
{
    const Instruction *instruction = step->instruction;

    step->special.kind = SPECIAL_NUMBER;
    step->special.detail =
        instruction->n_operands > 1 ? (uint64_t) instruction->operands[1].value : instruction->pc;
    if (step->n_written != 2)
        return false;
    step->out[OUT_LOW] = step->written[0];
    step->out[OUT_HIGH] = step->written[1];
    return true;
}

bool
special_register_decode(G_GNUC_UNUSED Program *program, Step *step)
{
    const Instruction *instruction = step->instruction;

    step->run = run_special;
    if (instruction_does(instruction, ACTION_READ_PC))
        return modifiers_are_among(instruction, "") && decode_own_pc(step);
    return instruction_does(instruction, ACTION_READ_SPECIAL) && modifiers_are_among(instruction, "32") &&
           decode_special(step);
}
