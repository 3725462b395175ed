/* From text to stream: preprocess, parse, find what matters, run, and report. */
#include "base/error.h"
#include "layout/parse/lexer.h"
#include "layout/parse/preprocessor.h"
#include "layout/run/grid.h"
#include "layout/run/relevance.h"

static ParsedLayout *
compile(Unit *unit, const Arch *arch)
{
    ParsedLayout *program = parse_program(unit, preprocess(unit, arch));

    find_relevance(program);
    return program;
}

/* The array as the stream gets it. An unsized one ends with the last element that is used. */
static Array
describe_array(const ParsedLayout *program, const SharedArray *array, uint32_t unsized_bytes)
{
    Array record = array->record;
    uint32_t row_bytes = record.element_bytes;

    if (!array->is_unsized)
        return record;
    for (unsigned i = 1; i < record.rank; i++)
        row_bytes *= record.shape[i];
    if (program->dynamic_bytes == 0)
        record.size_bytes = MIN(round_up(MAX(unsized_bytes, 1), row_bytes), record.size_bytes);
    record.shape[0] = record.size_bytes / row_bytes;
    record.rank = record.size_bytes % row_bytes == 0 ? record.rank : 0;
    return record;
}

/* A compiler packs the arrays, so the gaps that start each at bank 0 do not count in the shared size. */
static gboolean
begin_launch(const ParsedLayout *program, const GridRun *run, Stream *stream, GError **error)
{
    g_autofree Array *records = g_new(Array, program->arrays->len);
    Launch launch = { .name = program->kernel_name,
                      .grid = program->grid,
                      .block = program->block,
                      .sampled = run->n_sampled != 0 };
    uint32_t unclaimed_bytes = program->dynamic_bytes;

    for (unsigned i = 0; i < program->arrays->len; i++) {
        const SharedArray *array = ((const Variable *) program->arrays->pdata[i])->shared;

        records[i] = describe_array(program, array, run->unsized_bytes);
        launch.shared_bytes = round_up(launch.shared_bytes, array->alignment_bytes) + records[i].size_bytes;
        unclaimed_bytes -= array->is_extern ? MIN(unclaimed_bytes, records[i].size_bytes) : 0;
    }
    launch.shared_bytes += unclaimed_bytes;
    if (!stream_begin_launch(stream, &launch, error))
        return FALSE;
    for (unsigned i = 0; i < program->arrays->len; i++)
        if (!stream_add_array(stream, &records[i], error))
            return FALSE;
    return TRUE;
}

static gboolean
add_note(Stream *stream, NoteKind kind, const Site *site, const char *text, GError **error)
{
    return stream_add_note(stream, &(Note){ .kind = kind, .site = site, .text = text }, error);
}

static gboolean
note_sites(const ParsedLayout *program, const GridRun *run, Stream *stream, GError **error)
{
    const GPtrArray *sites = run->recorder->sites;
    uint64_t most_drawn = 0;

    for (unsigned i = 0; i < sites->len; i++) {
        const LayoutSite *site = sites->pdata[i];

        if (site->added == NULL)
            continue;
        if (site->is_random &&
            !add_note(stream, NOTE_RANDOM, site->added, "the addresses are seeded random draws", error))
            return FALSE;
        if (site->retries &&
            !add_note(
                stream, NOTE_UNKNOWN, site->added,
                "on this type the atomic is a read and a compare-and-swap loop, of which one pass is counted",
                error))
            return FALSE;
        most_drawn = MAX(most_drawn, site->is_random ? site->n_run : 0);
    }
    if (most_drawn == 0 || most_drawn >= STEADY_REQUESTS)
        return TRUE;
    return add_note(stream, NOTE_REMARK, NULL,
                    unit_printf(program->unit,
                                "the totals rest on %" G_GUINT64_FORMAT
                                " random request%s a site; for steady ones add "
                                "grid(20000); and, where a draw has a key, put blockIdx.x in it",
                                most_drawn, most_drawn == 1 ? "" : "s"),
                    error);
}

static gboolean
finish_launch(const ParsedLayout *program, const GridRun *run, Stream *stream, GError **error)
{
    run->recorder->stream = stream;
    recorder_flush(run->recorder);
    if (run->recorder->sites->len == 0)
        unit_remark(program->unit, "no thread reaches a shared access");
    if (!unit_check(program->unit, error) || !note_sites(program, run, stream, error))
        return FALSE;
    for (unsigned i = 0; i < program->unit->remarks->len; i++)
        if (!add_note(stream, NOTE_REMARK, NULL, program->unit->remarks->pdata[i], error))
            return FALSE;
    return grid_run_send_blocks(run, program->grid, stream, error);
}

/* Whether the launch's record is known before anything has run. */
static bool
launch_is_known(const ParsedLayout *program)
{
    const GPtrArray *arrays = program->arrays;

    return dim3_volume(program->grid) == 1 && arrays->len > 0 && !program->marks_arrays &&
           !((const Variable *) arrays->pdata[arrays->len - 1])->shared->is_unsized;
}

/* Requests wait in the recorder until the launch's record is known. If they overflow it, the grid runs again.
 */
static gboolean
run_program(const ParsedLayout *program, Stream *stream, GError **error)
{
    bool has_begun = launch_is_known(program);

    if (has_begun && !begin_launch(program, &(GridRun){ 0 }, stream, error))
        return FALSE;
    g_autoptr(GridRun) run = grid_run(program, stream_arch(stream), 0, has_begun ? stream : NULL);

    if (program->arrays->len == 0 && run->recorder->sites->len == 0)
        unit_fail(
            program->unit, NULL,
            "there is no shared array; start with one, as in: __shared__ float s[1024]; load(s[32 * lane]);");
    if (!unit_check(program->unit, error) || (!has_begun && !begin_launch(program, run, stream, error)))
        return FALSE;
    if (!run->recorder->lost_requests)
        return finish_launch(program, run, stream, error);
    g_autoptr(GridRun) again = grid_run(program, stream_arch(stream), run->n_sampled, stream);
    return finish_launch(program, again, stream, error);
}

gboolean
layout_read(const char *text, const LayoutOptions *options, Stream *stream, GError **error)
{
    g_autoptr(Unit) unit = unit_new(text, options);
    g_autoptr(ParsedLayout) program = compile(unit, stream_arch(stream));

    return unit_check(unit, error) && run_program(program, stream, error);
}

gboolean
layout_check_parameter(const char *text, const LayoutOptions *options, const char *name, GError **error)
{
    g_autoptr(Unit) unit = unit_new(text, options);
    g_autoptr(GArray) tokens = tokenize(unit, text);

    for (unsigned i = 0; i < tokens->len; i++)
        if (token_is(&g_array_index(tokens, Token, i), name))
            return unit_check(unit, error);
    unit_fail(unit, NULL, "the layout never uses '%s'%s", name, tokens_suggest(unit, tokens, name));
    return unit_check(unit, error);
}
