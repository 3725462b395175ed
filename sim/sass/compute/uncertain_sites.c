/* A launch that computes has a value for everything, where a GPU may have another: that of another order of
 * atomics, say. The quick path leaves such values unknown, so its gaps tell which sites to mark. */
#include "sass/compute/private.h"

static void
add_gap(const Program *program, const Gap **gaps, uint32_t index, const Gap *gap)
{
    const Instruction *instruction = &program->setup->listing->instructions[index];

    if (may_make_request(instruction) &&
        (!opcode_is_generic(instruction->opcode) || program->pointer_spaces & SPACE_SHARED))
        gaps[index] = gaps[index] ? gaps[index] : gap;
}

/* By instruction: the gap that leaves out some of its requests, or NULL. */
static const Gap **
find_gaps(const Program *program, const RunCounts *tried)
{
    const Gap **gaps = g_new0(const Gap *, program->flow->n);

    for (uint32_t i = 0; i < program->flow->n; i++) {
        const Gap *gap = &tried->gaps[tried->gaps[GAP_UNKNOWN][i].count ? GAP_UNKNOWN : GAP_UNKNOWN_SIZE][i];

        if (gap->count == 0)
            continue;
        add_gap(program, gaps, i, gap);
        if (!opcode_is_control(program->setup->listing->instructions[i].opcode))
            continue;

        g_autoptr(SkippedCode) skipped = skipped_code_new(program->flow, i);

        for (guint k = 0; k < skipped->instructions->len; k++)
            add_gap(program, gaps, g_array_index(skipped->instructions, uint32_t, k), gap);
    }
    return gaps;
}

bool
leaves_out_requests(const Program *program, const RunCounts *tried)
{
    g_autofree const Gap **gaps = find_gaps(program, tried);

    for (uint32_t i = 0; i < program->flow->n; i++)
        if (gaps[i])
            return true;
    return false;
}

/* NULL if a GPU has the same value. */
static char *
describe_difference(const Listing *listing, Cause cause)
{
    if (cause.instruction >= listing->n_instructions)
        return g_strdup(SOME_ORDER_TEXT);

    const Instruction *instruction = &listing->instructions[cause.instruction];
    g_autofree char *place = instruction_place(instruction);

    switch (cause.kind) {
    case CAUSE_ORDER:
        return g_strdup_printf("the order in which threads and blocks get to %s", place);
    case CAUSE_UNDEFINED:
        return instruction->opcode->element_bits
                   ? NULL
                   : g_strdup_printf("the %s at %s, whose result may differ on a GPU", instruction->mnemonic,
                                     place);
    case CAUSE_APPROXIMATE:
        return g_strdup_printf(
            "the load at %s, which reads results of special functions, whose last bits may differ on a GPU",
            place);
    case CAUSE_UNSET:
        return g_strdup("a register that was never written");
    case CAUSE_ABSENT_LANE:
        return g_strdup_printf("the %s at %s, which reads a lane that takes no part",
                               instruction->opcode->name, place);
    case CAUSE_ASYNCHRONOUS:
    case CAUSE_NOT_COPIED:
        return NULL;
    default:
        return g_strdup_printf("the load at %s, which may read memory that was never written", place);
    }
}

gboolean
mark_uncertain_sites(const Program *program, const RunCounts *tried, Stream *stream, GError **error)
{
    g_autofree const Gap **gaps = find_gaps(program, tried);
    const GPtrArray *sites = stream_sites(stream);

    for (guint i = 0; i < sites->len; i++) {
        const Site *site = sites->pdata[i];
        const Gap *gap = gaps[site->pc / INSTRUCTION_BYTES];
        g_autofree char *cause = gap ? describe_difference(program->setup->listing, gap->cause) : NULL;
        g_autofree char *text =
            cause ? g_strconcat("these are the counts of one possible run: they depend on ", cause, NULL)
                  : NULL;

        if (text && !stream_add_note(stream, &(Note){ NOTE_TIMING, site, text }, error))
            return FALSE;
    }
    return TRUE;
}
