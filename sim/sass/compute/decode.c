/* Which instructions run in another way when a launch computes. */
#include "sass/compute/private.h"
#include "sass/isa/roles.h"

enum {
    TICKS_PER_STEP = 32,
    WARP_SLOT_SHIFT = 8,
};

/* Clocks count the cluster's instructions, so a loop that waits for one ends. */
static void
run_clock(const Issue *issue)
{
    uint64_t ticks = issue->cluster->n_steps * TICKS_PER_STEP >> issue->step->special.detail;
    Value word;

    for (unsigned i = 0; i < issue->step->n_written; i++) {
        value_fill(&word, ticks >> 32 * (i % 2));
        issue_write(issue, issue->step->written[i], word.lanes, 0, issue->cause, (Trend){ 0 });
    }
}

static bool
clock_decode(G_GNUC_UNUSED Program *program, Step *step)
{
    const Instruction *instruction = step->instruction;

    if (!instruction_does(instruction, ACTION_READ_SPECIAL) || instruction->n_operands != 2)
        return false;
    step->run = run_clock;
    step->special.detail = g_str_has_suffix(instruction->operands[1].text, "HI") ? 32 : 0;
    return word_is_among(instruction->operands[1].text,
                         "SR_CLOCKLO SR_CLOCKHI SR_GLOBALTIMERLO SR_GLOBALTIMERHI");
}

/* Blocks go round the SMs in order, and a warp's slot is its number in its block. */
static void
run_sm_or_warp_id(const Issue *issue)
{
    const Resident *resident = issue->cluster->resident;
    uint32_t sm =
        (resident->index * issue->cluster->n_blocks + issue->block->rank) % MAX(resident->options->n_sms, 1);
    Value word;

    value_fill(&word, issue->step->special.detail ? issue->warp->number << WARP_SLOT_SHIFT : sm);
    issue_write(issue, issue->step->written[0], word.lanes, 0, issue->cause, (Trend){ 0 });
}

/* %smid and %warpid. Code reads SR_VIRTID only for the second. */
static bool
sm_or_warp_id_decode(G_GNUC_UNUSED Program *program, Step *step)
{
    const Instruction *instruction = step->instruction;

    if (!instruction_does(instruction, ACTION_READ_SPECIAL) || instruction->n_operands != 2 ||
        step->n_written != 1)
        return false;
    step->run = run_sm_or_warp_id;
    step->special.detail = strcmp(instruction->operands[1].text, "SR_VIRTID") == 0;
    return word_is_among(instruction->operands[1].text, "SR_VIRTUALSMID SR_VIRTID");
}

static void
run_fence(G_GNUC_UNUSED const Issue *issue)
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

/* Blocks run on several threads. */
static bool
fence_decode(G_GNUC_UNUSED Program *program, Step *step)
{
    step->run = run_fence;
    return step->instruction->opcode->is_fence;
}

bool
compute_decode(Program *program, Step *step)
{
    static Family *const families[] = {
        load_compute_decode, atomic_compute_decode, copy_compute_decode, mma_compute_decode,
        clock_decode,        sm_or_warp_id_decode,  fence_decode,        arithmetic_compute_decode,
    };

    return decode_with(families, G_N_ELEMENTS(families), program, step);
}

bool
compute_call(const Issue *call, uint32_t lanes, const char *name)
{
    Issue issue = *call;

    issue.lanes = lanes;
    if (word_is_among(name, "malloc free"))
        return call_heap(&issue, strcmp(name, "malloc") == 0);
    return strcmp(name, "vprintf") == 0 && call_print(&issue);
}
