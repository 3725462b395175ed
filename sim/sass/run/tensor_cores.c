/* wgmma and tcgen05. Their operands are counted as tiles; what they compute stays unknown here.
 * compute/mma.c has wgmma's results. */
#include "sass/run/tensor_cores.h"

#include "model/descriptors.h"
#include "sass/isa/roles.h"
#include "sass/run/access.h"
#include "sass/run/mbarriers.h"

enum {
    TENSOR_MEMORY_UNITS = 16, /* of 32 columns, in which tcgen05.alloc counts */
};

static TileOperand
read_descriptor(const Issue *issue, unsigned first_register, bool transposed)
{
    Cell low = issue_uniform(issue, first_register, 0), high = issue_uniform(issue, first_register, 1);
    TileOperand operand =
        matrix_descriptor_decode(&issue->step->access->op, (uint64_t) high.number << 32 | low.number,
                                 ~((uint64_t) high.unknown_bits << 32 | low.unknown_bits));

    operand.transposed = transposed;
    return operand;
}

TileOperands
mma_read_descriptors(const Issue *issue)
{
    const MmaInput *a = &issue->step->mma.a, *b = &issue->step->mma.b;
    TileOperands tiles = { .instruction_descriptor = 0 };

    if (a->is_read)
        tiles.a = read_descriptor(issue, a->descriptor, a->transposed);
    if (b->is_read)
        tiles.b = read_descriptor(issue, b->descriptor, b->transposed);
    return tiles;
}

static bool
is_in_whole_warpgroup(const Issue *issue)
{
    uint64_t n_threads = dim3_volume(issue->cluster->program->setup->block);

    return issue->warp->number / WARPGROUP_WARPS < n_threads / WARP_LANES / WARPGROUP_WARPS;
}

/* The four warps of a warpgroup issue a wgmma together, so the first counts it. One with no result is what
 * ptxas emits for an empty commit_group, and reads nothing. Measured: H100. */
void
mma_request(const Issue *issue)
{
    const Step *step = issue->step;

    if (instruction_does(step->instruction, ACTION_WGMMA) && !is_in_whole_warpgroup(issue))
        issue_fail(issue,
                   "wgmma needs all 128 threads of a warpgroup, and this one lacks some; check --block");
    if (instruction_does(step->instruction, ACTION_WGMMA) &&
        (issue->warp->number % WARPGROUP_WARPS != 0 || step->n_written == 0))
        return;

    TileOperands tiles = mma_read_descriptors(issue);

    if (instruction_does(step->instruction, ACTION_TCGEN05_MMA)) {
        Cell shape = issue_uniform(issue, step->mma.instruction_descriptor, 0);

        if (shape.unknown_bits)
            counts_add_gap(issue->cluster->counts, GAP_UNKNOWN_SIZE, step->index, shape.cause);
        else if (shape.number == 0)
            issue_fail(issue, "its instruction descriptor is 0, which holds no shape; check --args");
        tiles.instruction_descriptor = shape.unknown_bits ? 0 : shape.number;
    }
    issue_tile(issue, &tiles);
}

static void
run_mma(const Issue *issue)
{
    issue_forget(issue, issue->lanes, issue_cause(issue, CAUSE_UNDEFINED));
    mma_request(issue);
}

static bool
has_suffix(const Operand *operand, const char *suffix)
{
    return strstr(operand->suffix, suffix) != NULL;
}

/* HGMMA D, [A,] gdesc[UR], ...: A's descriptor is in the first pair of registers, and B's in the next. */
static bool
decode_wgmma(Step *step)
{
    const Instruction *instruction = step->instruction;

    for (unsigned i = 1; i <= 2 && i < instruction->n_operands; i++) {
        const Operand *operand = &instruction->operands[i];

        if (operand->kind == OPERAND_DESCRIPTOR) {
            step->mma.a = (MmaInput){ i == 1, has_suffix(operand, "tnspA"), operand->index };
            step->mma.b = (MmaInput){ true, has_suffix(operand, "tnspB"), MIN(operand->index + 2, URZ) };
            return true;
        }
    }
    return false;
}

/* A tile that an earlier mma kept in its collector is not read again. */
static MmaInput
tcgen05_input(const Operand *operand)
{
    return (MmaInput){ operand->kind == OPERAND_DESCRIPTOR && !has_suffix(operand, "_REUSE"), false,
                       operand->index };
}

/* UTCHMMA A, B, D, metadata, idesc[UR], ... and UTCCP tmem[UR], gdesc[UR]. */
static bool
decode_tcgen05(Step *step)
{
    const Operand *operands = step->instruction->operands;
    unsigned n_operands = step->instruction->n_operands;

    if (n_operands < 2 || operands[1].kind != OPERAND_DESCRIPTOR)
        return false;
    if (instruction_does(step->instruction, ACTION_TCGEN05_COPY)) {
        step->mma.a = tcgen05_input(&operands[1]);
        return true;
    }
    step->mma.a = tcgen05_input(&operands[0]);
    step->mma.b = tcgen05_input(&operands[1]);
    step->mma.instruction_descriptor = n_operands > 4 ? operands[4].index : URZ;
    return n_operands > 4 && operands[4].kind == OPERAND_DESCRIPTOR;
}

/* tcgen05.commit is UTCBAR [mbarrier], URZ[, mask of blocks]. The work before it is done at once. */
static void
run_commit(const Issue *issue)
{
    const Instruction *instruction = issue->step->instruction;
    Cell address = issue_bracket(issue, &instruction->operands[0], 0);
    Cell ranks = instruction->n_operands > 2
                     ? issue_uniform(issue, instruction->operands[2].index, 0)
                     : (Cell){ .number = lane_bit(address.number >> RANK_SHIFT & 15) };

    if (issue->undecided || address.unknown_bits || ranks.unknown_bits & 0xffff) {
        lose_mbarriers(issue->cluster, issue->undecided       ? issue->cause
                                       : address.unknown_bits ? address.cause
                                                              : ranks.cause);
        return;
    }
    FOR_EACH_LANE (rank, ranks.number & 0xffff)
        signal_mbarrier(issue, issue_block_at(issue, rank), address.number,
                        (MbarrierSignal){ .arrivals = 1 });
}

static void
write_uniform(const Issue *issue, const Operand *operand, uint32_t number)
{
    Value value;

    value_fill(&value, number);
    issue_write(issue, operand_register_id(operand), value.lanes, 0, issue->cause, (Trend){ 0 });
}

/* UTCATOMSWS.FIND_AND_SET.ALIGN found, first unit, units. The block has tensor memory to itself. */
static void
run_allocate(const Issue *issue)
{
    const Operand *operands = issue->step->instruction->operands;
    Cell size = issue_uniform(issue, operands[2].index, 0);
    uint32_t units = CLAMP(size.number, 1, TENSOR_MEMORY_UNITS), mask = (1U << units) - 1, first = 0;

    while (first < TENSOR_MEMORY_UNITS && issue->block->tensor_memory_used & mask << first)
        first += units;
    if (first < TENSOR_MEMORY_UNITS && issue->lanes)
        issue->block->tensor_memory_used |= mask << first;
    write_uniform(issue, &operands[1], first);
    if (size.unknown_bits)
        issue_forget(issue, issue->lanes, size.cause);
    write_uniform(issue, &operands[0], first < TENSOR_MEMORY_UNITS || size.unknown_bits);
}

/* UTCATOMSWS.AND URZ, units to keep. */
static void
run_deallocate(const Issue *issue)
{
    Cell kept = issue_uniform(issue, issue->step->instruction->operands[1].index, 0);

    issue->block->tensor_memory_used &= kept.number & ~kept.unknown_bits;
    issue_forget(issue, issue->lanes, issue_cause(issue, CAUSE_UNDEFINED));
}

/* setmaxnreg.inc retries until other warps have given their registers back. */
static void
run_set_registers(const Issue *issue)
{
    if (issue->step->n_written > 0)
        write_uniform(issue, &issue->step->instruction->operands[0], 1);
}

bool
tensor_core_decode(G_GNUC_UNUSED Program *program, Step *step)
{
    const Instruction *instruction = step->instruction;

    switch (instruction->opcode->action) {
    case ACTION_WGMMA:
        step->run = run_mma;
        return access_new(step)->priced && decode_wgmma(step);
    case ACTION_TCGEN05_MMA:
    case ACTION_TCGEN05_COPY:
        step->run = run_mma;
        return access_new(step)->priced && decode_tcgen05(step);
    case ACTION_TCGEN05_COMMIT:
        step->run = run_commit;
        return modifiers_are_among(instruction, "2CTA MULTICAST") &&
               operands_are(instruction, instruction_has_modifier(instruction, "MULTICAST") ? "AUU" : "AU");
    case ACTION_TCGEN05_ALLOCATE:
        step->run = instruction_has_modifier(instruction, "AND") ? run_deallocate : run_allocate;
        return modifiers_are_among(instruction, "2CTA FIND_AND_SET ALIGN AND") &&
               operands_are(instruction, step->run == run_allocate ? "PUU" : "UU");
    case ACTION_SET_REGISTERS:
        step->run = run_set_registers;
        return true;
    default:
        return false;
    }
}
