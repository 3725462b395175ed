#include "sass/run/issue.h"

#include "base/error.h"

#include <inttypes.h>

uint32_t
block_index(const Block *block, unsigned axis)
{
    const Cluster *cluster = block->cluster;

    return cluster->box.ranges[axis].first * cluster->program->setup->cluster[axis] +
           block->place.along[axis];
}

void
cluster_check_tally(Cluster *cluster)
{
    uint64_t generation = cluster->counts->requests->generation;

    for (unsigned i = 0; i < cluster->n_warps && cluster->tally_generation != generation; i++)
        memset(cluster->warps[i].latest, 0, cluster->program->n_accesses * sizeof(TallyEntry *));
    cluster->tally_generation = generation;
}

void
warp_fail(const Warp *warp, uint32_t instruction, const char *problem)
{
    const Block *block = warp->block;
    const Listing *listing = block->cluster->program->setup->listing;
    g_autofree char *place =
        instruction_place(&listing->instructions[MIN(instruction, listing->n_instructions - 1)]);

    if (!block->cluster->error)
        g_set_error(&block->cluster->error, SIM_ERROR, SIM_ERROR_INPUT,
                    "%s: in block (%u,%u,%u), warp %u: %s", place, block_index(block, 0),
                    block_index(block, 1), block_index(block, 2), warp->number, problem);
}

char *
instruction_place(const Instruction *instruction)
{
    return instruction->at ? g_strdup(instruction->at) : g_strdup_printf("pc 0x%" PRIx64, instruction->pc);
}

void
issue_fail(const Issue *issue, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    warp_fail(issue->warp, issue->step->index, problem);
}

Block *
issue_block_at(const Issue *issue, uint32_t rank)
{
    if (rank < issue->cluster->n_blocks)
        return &issue->cluster->blocks[rank];
    issue_fail(issue, "%s reaches block %u of a cluster of %u; is --cluster missing or too small?",
               issue->step->instruction->opcode->name, rank, issue->cluster->n_blocks);
    return issue->block;
}

void
cluster_forget_shared(Cluster *cluster, Cause cause)
{
    for (unsigned i = 0; i < cluster->n_blocks; i++)
        memory_forget(&cluster->blocks[i].memory, SPACE_SHARED, 0, cause);
}

VECTORISED void
issue_write(const Issue *issue, int id, const uint32_t *numbers, uint32_t unknown, Cause cause, Trend trend)
{
    uint32_t lanes = issue->lanes;

    if (id < 0 || lanes == 0)
        return;

    Value *value = &issue->warp->registers[id];

    warp_write(issue->warp, id, lanes, numbers);
    if (is_uniform_id(id)) {
        unknown = lane_is_in(unknown, first_lane(lanes)) ? ALL_LANES : 0;
        lanes = ALL_LANES;
    }
    if (trend_taint(trend))
        value_set_trend(value, lanes, trend);
    if (unknown & lanes)
        value_forget(value, unknown & lanes, cause);
}

void
issue_forget_bits(const Issue *issue, int id, const uint32_t unknown_bits[WARP_LANES], Cause cause,
                  Taint taint)
{
    uint32_t lanes = issue->lanes, bits[WARP_LANES];

    if (id < 0 || lanes == 0)
        return;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        bits[lane] = unknown_bits[is_uniform_id(id) ? first_lane(lanes) : lane];
        if (id >= FIRST_PREDICATE)
            bits[lane] = -(bits[lane] & 1);
    }
    value_forget_bits(&issue->warp->registers[id], is_uniform_id(id) ? ALL_LANES : lanes, bits, cause, taint);
}

void
warp_forget(Warp *warp, const uint16_t *ids, unsigned n_ids, uint32_t lanes, Cause cause)
{
    for (unsigned i = 0; i < n_ids && lanes; i++)
        value_forget(&warp->registers[ids[i]], is_uniform_id(ids[i]) ? ALL_LANES : lanes, cause);
}

void
issue_forget(const Issue *issue, uint32_t lanes, Cause cause)
{
    warp_forget(issue->warp, issue->step->written, issue->step->n_written, lanes, cause);
}

uint32_t
issue_depend_on(const Issue *issue, const Value *value, uint32_t lanes, Cause *cause)
{
    Trend trend = value_trend(value, lanes, &issue->cluster->box);
    uint32_t unknown = value->unknown & lanes;

    if (unknown)
        *cause = value->cause;
    box_pin_trend(&issue->cluster->box, trend, 0);
    if (!(trend.taint & TAINT_ORDER))
        return unknown;
    if (!unknown)
        *cause = SOME_ORDER;
    return unknown | (value->tainted & lanes);
}

Cell
issue_uniform(const Issue *issue, unsigned first_register, unsigned word)
{
    if (first_register + word >= URZ)
        return (Cell){ 0 };

    const Value *value = &issue->warp->registers[FIRST_UNIFORM + first_register + word];
    Cell cell = { .number = value->lanes[0] };

    if ((value->unknown | value->sloped | value->tainted) &&
        issue_depend_on(issue, value, ALL_LANES, &cell.cause))
        cell.unknown_bits = WHOLE_WORD;
    return cell;
}

Cell
issue_bracket(const Issue *issue, const Operand *operand, unsigned word)
{
    Cell cell = issue_uniform(issue, operand->uniform, word);

    cell.number += word == 0 ? (uint32_t) operand->value : 0;
    return cell;
}
