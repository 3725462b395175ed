#include "sass/run/global_run.h"

#include "sass/run/issue.h"

enum {
    SPARE_STEPS = 1 << 23, /* a fraction of a second */
    FEWEST_SAMPLES = 4,
    MOST_SAMPLES = 1024,
};

static bool
has_sectors(const Instruction *instruction)
{
    return opcode_has_sectors(instruction->opcode);
}

static bool
any_has_sectors(const Listing *listing)
{
    for (size_t i = 0; i < listing->n_instructions; i++)
        if (has_sectors(&listing->instructions[i]))
            return true;
    return false;
}

/* NULL if the run fails. */
static RunCounts *
run(const Program *program, GridOptions options, const Arch *arch, GridEffort *effort)
{
    g_autoptr(RunCounts) counts = counts_new(program->flow->n);
    Sink nowhere = { 0 };
    g_autoptr(Stream) stream = stream_new(&nowhere, arch);

    counts->sectors = sector_counts_new(program->flow->n);
    options.total = counts;
    return grid_interpret(program, &options, stream, effort, NULL) ? g_steal_pointer(&counts) : NULL;
}

static RunCounts *
run_within_budget(const Program *program, GridOptions options, GridEffort priced, const Arch *arch,
                  GridEffort *effort)
{
    if (options.max_grid_steps == 0)
        options.max_grid_steps = SPARE_STEPS + 2 * priced.work;

    RunCounts *counts = run(program, options, arch, effort);

    if (counts != NULL || effort->blocks_run == 0)
        return counts;

    uint64_t work_per_block = effort->work / MAX(effort->blocks_run, 1) + 1;

    options.sample_blocks = CLAMP(options.max_grid_steps / 4 / work_per_block, FEWEST_SAMPLES, MOST_SAMPLES);
    return run(program, options, arch, effort);
}

/* By instruction: whether some of its runs are missing from the counts. */
static bool *
find_gaps(const Program *program, const RunCounts *counts)
{
    const Instruction *instructions = program->setup->listing->instructions;
    bool *has_gap = g_new0(bool, program->flow->n);

    for (uint32_t i = 0; i < program->flow->n; i++) {
        const Step *step = program->steps[i];

        has_gap[i] |= counts->gaps[GAP_UNKNOWN_SECTORS][i].count > 0 ||
                      (counts->executed[i] > 0 && step != NULL && step->access == NULL);
        if (!opcode_is_control(instructions[i].opcode) || counts->gaps[GAP_UNKNOWN][i].count == 0)
            continue;

        g_autoptr(SkippedCode) skipped = skipped_code_new(program->flow, i);

        for (guint k = 0; k < skipped->instructions->len; k++)
            has_gap[g_array_index(skipped->instructions, uint32_t, k)] = true;
    }
    return has_gap;
}

gboolean
global_send(const Program *program, const RunCounts *counts, bool is_sampled, Stream *stream, GError **error)
{
    g_autofree bool *has_gap = find_gaps(program, counts);

    for (uint32_t i = 0; i < program->flow->n; i++) {
        const Instruction *instruction = &program->setup->listing->instructions[i];
        SectorTotals total = sector_counts_of(counts->sectors, i);

        if (!has_sectors(instruction) || program->steps[i] == NULL || (total.requests == 0 && !has_gap[i]))
            continue;

        g_autofree char *place = instruction_place(instruction);
        GlobalAccess access = {
            .mnemonic = instruction->mnemonic,
            .at = place,
            .total = total,
            .is_estimate = is_sampled || counts->gaps[GAP_SCHEDULED][i].count > 0,
            .has_gap = has_gap[i],
        };

        if (!stream_add_global(stream, &access, error))
            return FALSE;
    }
    return stream_add_global(stream, NULL, error);
}

gboolean
global_run(const LaunchSetup *setup, const GridOptions *options, GridEffort priced, Stream *stream,
           GError **error)
{
    if (!stream_takes_global(stream))
        return TRUE;
    if (!any_has_sectors(setup->listing))
        return stream_add_global(stream, NULL, error);

    g_autoptr(Program) program = program_decode_for(setup, SPACE_GLOBAL);
    GridEffort effort;
    g_autoptr(RunCounts) counts = run_within_budget(program, *options, priced, stream_arch(stream), &effort);

    return counts == NULL || global_send(program, counts, effort.is_sampled, stream, error);
}
