#include "sass/run/results.h"

#include "sass/run/issue.h"
#include "sass/run/timing_dependence.h"

struct Results {
    const Program *program;
    const Listing *listing;
    Stream *stream;
    const Site **sites; /* as the tally's keys number them */
    bool *noted;
};

Results *
results_new(const Program *program, Stream *stream)
{
    Results *results = g_new(Results, 1);
    uint32_t n = program->flow->n;

    *results = (Results){ program, program->setup->listing, stream, g_new0(const Site *, 2 * (size_t) n),
                          g_new0(bool, n) };
    return results;
}

void
results_free(Results *results)
{
    g_free(results->sites);
    g_free(results->noted);
    g_free(results);
}

static gboolean
add_note(Results *results, NoteKind kind, const Site *site, const char *text, uint64_t count, GError **error)
{
    return stream_add_note(results->stream, &(Note){ kind, site, text, count }, error);
}

gboolean
results_begin(Results *results, bool sampled, GError **error)
{
    const LaunchSetup *setup = results->program->setup;
    const Function *kernel = results->listing->function;
    Launch launch = {
        .name = kernel->name,
        .grid = setup->grid,
        .block = setup->block,
        .registers = kernel->registers,
        .shared_bytes = kernel->shared_bytes + setup->dynamic_shared_bytes,
        .sampled = sampled,
    };

    if (!stream_begin_launch(results->stream, &launch, error))
        return FALSE;
    for (guint i = 0; i < kernel->arrays->len; i++)
        if (!stream_add_array(results->stream, &g_array_index(kernel->arrays, Array, i), error))
            return FALSE;
    if (cubin_is_debug(results->listing->cubin))
        return add_note(
            results, NOTE_REMARK, NULL,
            "this is a debug build (-G), whose accesses differ from an optimised build's; use -lineinfo", 0,
            error);
    return TRUE;
}

static bool
is_priced(const Results *results, uint32_t index)
{
    const Step *step = results->program->steps[index];

    return step && step->access && step->access->priced;
}

static const Site *
site_of(void *data, uint32_t number, GError **error)
{
    Results *results = data;
    const Step *step = results->program->steps[number % results->program->flow->n];

    if (!results->sites[number]) {
        Site site = {
            .op = number == step->index ? step->access->op : step->access->remote_op,
            .pc = step->instruction->pc,
            .at = step->instruction->at,
            .frames = step->instruction->frames,
        };

        results->sites[number] = stream_add_site(results->stream, &site, error);
    }
    return results->sites[number];
}

gboolean
results_add_requests(Results *results, RunCounts *counts, GError **error)
{
    return tally_send(counts->requests, results->stream, site_of, results, error);
}

static char *
describe_load(const Buffer *buffer, const char *place)
{
    if (buffer->contents)
        return g_strdup_printf("the load at %s, which reads outside the file given for %s", place,
                               buffer->name);
    return g_strdup_printf("the load at %s from %s; supply its contents with %s%s@FILE in --args", place,
                           buffer->name, buffer->is_variable ? buffer->name : "",
                           buffer->is_variable ? "=" : "");
}

/* The copies of an unrolled instruction differ in their registers. All are quoted as the first, so that their
 * notes are one. */
static const char *
quote(const Results *results, const Instruction *instruction)
{
    bool is_special = instruction_does(instruction, ACTION_READ_SPECIAL);

    for (const Instruction *other = results->listing->instructions;
         other < instruction && instruction->at && !is_special; other++)
        if (other->opcode == instruction->opcode && g_strcmp0(other->at, instruction->at) == 0 &&
            strcmp(other->mnemonic, instruction->mnemonic) == 0)
            return other->text;
    return instruction->text;
}

/* Completes "depends on ...". */
static char *
describe_cause(const Results *results, Cause cause)
{
    if (cause.instruction == NO_INSTRUCTION)
        return g_strdup(SOME_ORDER_TEXT);

    const Instruction *instruction = &results->listing->instructions[cause.instruction];
    g_autofree char *place = instruction_place(instruction);

    switch ((CauseKind) cause.kind) {
    case CAUSE_UNWRITTEN:
        return g_strdup_printf("the load at %s, which reads memory that the block has not written", place);
    case CAUSE_ARGUMENT:
        if (results->program->setup->parameter_labels)
            return g_strconcat(results->program->setup->parameter_labels[cause.detail],
                               "; supply its value in --args", NULL);
        return g_strdup_printf("argument %u; supply its value in --args", cause.detail + 1);
    case CAUSE_BUFFER:
        return describe_load(&g_array_index(results->program->setup->buffers, Buffer, cause.detail), place);
    case CAUSE_STRAY:
        if (results->program->setup->device)
            return g_strdup_printf(
                "the load at %s, which reads results that were not computed or memory that was never written",
                place);
        return g_strdup_printf("the load at %s, which reads no buffer of --args", place);
    case CAUSE_UNDEFINED:
        return g_strdup_printf("`%s` at %s, which has no definition", quote(results, instruction), place);
    case CAUSE_DRIVER:
        return g_strdup_printf("constant 0x%x, read at %s, which the driver sets", cause.detail, place);
    case CAUSE_ORDER:
        if (instruction_does(instruction, ACTION_LOAD))
            return g_strdup_printf("what other blocks write before the load at %s", place);
        return g_strdup_printf("the order in which threads reach the atomic at %s", place);
    case CAUSE_NOT_COPIED:
    case CAUSE_ASYNCHRONOUS:
        return g_strdup_printf("what the %s at %s writes, which is not known", instruction->opcode->name,
                               place);
    case CAUSE_NO_MBARRIER:
        return g_strdup_printf(
            "shared memory after the %s at %s, whose mbarrier is not known to be initialised",
            instruction->opcode->name, place);
    case CAUSE_APPROXIMATE:
        return g_strdup_printf("the load at %s, which reads results of special functions", place);
    case CAUSE_ABSENT_LANE:
        return g_strdup_printf("the %s at %s, which reads a lane that takes no part",
                               instruction->opcode->name, place);
    default:
        return cause.instruction
                   ? g_strdup_printf("a register that is read at %s and was never written", place)
                   : g_strdup("a register that was never written");
    }
}

static gboolean
note_unmodelled(Results *results, uint32_t index, Gap gap, GError **error)
{
    const Instruction *instruction = &results->listing->instructions[index];
    g_autofree char *place = instruction_place(instruction);
    g_autofree char *text =
        g_strdup_printf("`%s` at %s has no definition", quote(results, instruction), place);

    return add_note(results, NOTE_UNMODELLED, NULL, text, gap.count, error);
}

static gboolean
note_site(Results *results, uint32_t index, const char *text, uint64_t count, GError **error)
{
    const Instruction *instruction = &results->listing->instructions[index];

    if (results->noted[index] ||
        (opcode_is_generic(instruction->opcode) && !(results->program->pointer_spaces & SPACE_SHARED)))
        return TRUE;
    results->noted[index] = true;
    if (is_priced(results, index)) {
        const Site *site = site_of(results, index, error);

        if (!site)
            return FALSE;
        /* An mbarrier or a copy that is left out changes no count of wavefronts. */
        return add_note(
            results, op_has_wavefronts(&site->op) || site->op.kind == OP_SHUFFLE ? NOTE_UNKNOWN : NOTE_REMARK,
            site, text, count, error);
    }
    if (may_make_request(instruction) || has_unknown_effect(instruction))
        return note_unmodelled(results, index, (Gap){ .count = count }, error);
    return TRUE;
}

static gboolean
note_unknown(Results *results, uint32_t index, Gap gap, GError **error)
{
    g_autofree char *cause = describe_cause(results, gap.cause);

    if (!opcode_is_control(results->listing->instructions[index].opcode)) {
        g_autofree char *text = g_strconcat("its addresses depend on ", cause, NULL);

        return note_site(results, index, text, gap.count, error);
    }

    g_autofree char *text = g_strconcat("whether it runs depends on ", cause, NULL);
    g_autoptr(SkippedCode) skipped = skipped_code_new(results->program->flow, index);

    for (guint i = 0; i < skipped->instructions->len; i++)
        if (!note_site(results, g_array_index(skipped->instructions, uint32_t, i), text, 0, error))
            return FALSE;
    return TRUE;
}

static gboolean
note_timing(Results *results, uint32_t index, const char *text, GError **error)
{
    const Site *site = site_of(results, index, error);

    return site && add_note(results, NOTE_TIMING, site, text, 0, error);
}

/* TMA takes no wavefronts, so a copy that is left out is only remarked on, once for all its sites. */
static gboolean
note_unknown_size(Results *results, uint32_t index, Gap gap, GError **error)
{
    bool has_map = opcode_takes_tensor_map(results->listing->instructions[index].opcode);
    g_autofree char *cause = describe_cause(results, gap.cause);

    if (op_has_wavefronts(&results->program->steps[index]->access->op)) {
        g_autofree char *text = g_strconcat("its size depends on ", cause, NULL);

        return note_site(results, index, text, gap.count, error);
    }

    g_autofree char *text = g_strdup_printf(
        "the bulk bytes leave out copies whose %s depends on %s%s", has_map ? "tensor map" : "size", cause,
        has_map && gap.cause.kind == CAUSE_ARGUMENT ? ", as tensormap(...) or =FILE" : "");

    return add_note(results, NOTE_REMARK, NULL, text, gap.count, error);
}

static gboolean
note_gaps(Results *results, const RunCounts *counts, uint32_t index, GError **error)
{
    Gap unmodelled = counts->gaps[GAP_UNMODELLED][index], unknown = counts->gaps[GAP_UNKNOWN][index];
    Gap size = counts->gaps[GAP_UNKNOWN_SIZE][index];

    return (!counts->gaps[GAP_SCHEDULED][index].count ||
            note_timing(results, index,
                        "which of its divergent lanes run together is up to the GPU's scheduler", error)) &&
           (!counts->gaps[GAP_POLLED][index].count ||
            note_timing(results, index, "it polls an mbarrier, and how often depends on timing", error)) &&
           (!unmodelled.count || note_unmodelled(results, index, unmodelled, error)) &&
           (!unknown.count || note_unknown(results, index, unknown, error)) &&
           (!size.count || note_unknown_size(results, index, size, error));
}

static gboolean
note_timing_dependence(Results *results, const RunCounts *counts, GError **error)
{
    g_autofree bool *is_test = g_new(bool, counts->n_instructions);
    bool has_tests = false;

    for (uint32_t i = 0; i < counts->n_instructions; i++) {
        is_test[i] =
            counts->gaps[GAP_POLLED][i].count ||
            (counts->executed[i] && instruction_has_modifier(&results->listing->instructions[i], "PHASECHK"));
        has_tests |= is_test[i];
    }

    g_autofree bool *depends_on_timing =
        has_tests ? find_timing_dependence(results->program->flow, is_test) : NULL;

    for (uint32_t i = 0; depends_on_timing && i < counts->n_instructions; i++)
        if (depends_on_timing[i] && !is_test[i] && is_priced(results, i) &&
            op_has_wavefronts(&results->program->steps[i]->access->op) &&
            !note_timing(results, i,
                         "it depends on whether a test of an mbarrier passes, which is up to timing", error))
            return FALSE;
    return TRUE;
}

static bool
has_run(const Results *results, const RunCounts *counts, OpcodeAction action)
{
    for (uint32_t i = 0; i < counts->n_instructions; i++)
        if (counts->executed[i] && instruction_does(&results->listing->instructions[i], action))
            return true;
    return false;
}

static gboolean
remark_on_clusters(Results *results, const RunCounts *counts, GError **error)
{
    if (has_run(results, counts, ACTION_NEXT_WORK) &&
        !add_note(results, NOTE_REMARK, NULL,
                  "no cluster takes over another's work here; on a GPU some do, and then the kernel's set-up "
                  "runs less often",
                  0, error))
        return FALSE;
    if (results->program->setup->has_clusters)
        return TRUE;
    for (uint32_t i = 0; i < counts->n_instructions; i++)
        for (unsigned j = 0; counts->executed[i] && j < results->listing->instructions[i].n_operands; j++)
            if (setup_is_cluster_constant(results->program->setup,
                                          &results->listing->instructions[i].operands[j]))
                return add_note(results, NOTE_REMARK, NULL,
                                "the kernel asks about its cluster, and ran without clusters; if its launch "
                                "has them, give --cluster",
                                0, error);
    return TRUE;
}

static gboolean
remark_on_size(Results *results, const RunCounts *counts, GError **error)
{
    const Function *kernel = results->listing->function;
    uint32_t start = cubin_shared_start(results->listing->cubin);
    uint32_t size = kernel->shared_bytes + results->program->setup->dynamic_shared_bytes;

    if (counts->shared_end_bytes <= start + size)
        return TRUE;

    g_autofree char *text = g_strdup_printf(
        "the kernel reaches %u B of shared memory and has %u B; is --smem missing or too small?",
        counts->shared_end_bytes - start, size);

    return add_note(results, NOTE_REMARK, NULL, text, 0, error);
}

/* An instruction that has made a request needs no example. One with a bad address was on a way that no thread
 * takes. */
static gboolean
note_examples(Results *results, const RunCounts *counts, GError **error)
{
    const GPtrArray *examples = counts->examples->entries;
    g_autofree const Site **counted = g_memdup2(results->sites, counts->n_instructions * sizeof *counted);

    for (guint i = 0; i < examples->len; i++) {
        const TallyEntry *example = examples->pdata[i];
        uint32_t index = example->key.site;
        Lanes lanes = { .active = 0 };

        tally_entry_lanes(example, &lanes);
        if (counted[index] || !op_check_lanes(&results->program->steps[index]->access->op, &lanes, NULL))
            continue;

        Note note = { .kind = NOTE_EXAMPLE, .site = site_of(results, index, error), .lanes = &lanes };

        if (!note.site || !stream_add_note(results->stream, &note, error))
            return FALSE;
    }
    return TRUE;
}

gboolean
results_finish(Results *results, const RunCounts *counts, GError **error)
{
    if (!note_examples(results, counts, error))
        return FALSE;
    for (uint32_t i = 0; i < counts->n_instructions; i++) {
        if (!note_gaps(results, counts, i, error) ||
            (counts->executed[i] &&
             !stream_add_instructions(results->stream, results->listing->instructions[i].mnemonic,
                                      counts->executed[i], error)))
            return FALSE;
    }
    return note_timing_dependence(results, counts, error) && remark_on_size(results, counts, error) &&
           remark_on_clusters(results, counts, error);
}
