#include "sass/harness.h"

#include "base/tools.h"
#include "sass/arguments/arguments.h"
#include "sass/binary/toolchain.h"
#include "trace/format/formats.h"

#include <inttypes.h>
#include <stdlib.h>

static void
require(bool done, GError **error)
{
    if (!done) {
        fail_msg("%s", (*error)->message);
        abort();
    }
}

Binary *
binary_open(const char *path, const char *arch, const char *const *kernels)
{
    CompiledOptions options = {
        .path = path,
        .from = g_str_has_suffix(path, ".cu") ? COMPILED_FROM_CUDA : COMPILED_FROM_BINARY,
        .arch = arch_find(arch, NULL),
    };
    Binary *binary = g_new0(Binary, 1);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) all = g_ptr_array_new();

    require((binary->scratch = scratch_new(&error)), &error);

    g_autoptr(GPtrArray) paths = toolchain_cubins(&options, binary->scratch, &error);

    require(paths && (binary->cubin = cubin_open(paths->pdata[0], &error)), &error);
    for (guint i = 0; i < cubin_functions(binary->cubin)->len; i++) {
        const Function *function = cubin_functions(binary->cubin)->pdata[i];

        if (function->is_kernel)
            g_ptr_array_add(all, (char *) function->symbol);
    }
    g_ptr_array_add(all, NULL);
    binary->listings =
        listing_read_many(binary->cubin, kernels ? kernels : (const char *const *) all->pdata, &error);
    require(binary->listings, &error);
    return binary;
}

void
binary_free(Binary *binary)
{
    g_ptr_array_unref(binary->listings);
    cubin_free(binary->cubin);
    scratch_free(binary->scratch);
    g_free(binary);
}

const Listing *
binary_listing(const Binary *binary, const char *kernel)
{
    for (guint i = 0; i < binary->listings->len; i++) {
        const Listing *listing = binary->listings->pdata[i];

        if (strcmp(listing->function->symbol, kernel) == 0)
            return listing;
    }
    fail_msg("no kernel %s", kernel);
    abort();
}

static GridEffort
run_decoded(const Binary *binary, const char *launch, Program *(*decode)(const LaunchSetup *setup),
            const GridOptions *options, Sink *sink)
{
    g_auto(GStrv) words = g_strsplit(launch, " ", 5);
    g_autoptr(GString) arguments = g_string_new(words[4]);
    g_autofree char *arch = g_strdup_printf("sm_%u", cubin_sm(binary->cubin));
    g_autoptr(Stream) stream = stream_new(sink, arch_find(arch, NULL));
    g_autoptr(GError) error = NULL;
    GridEffort effort;
    Dim3 grid = { 0 }, block = { 0 };

    g_string_replace(arguments, "@", "@" GPU_FOLDER, 0);
    require(dim3_parse(words[1], &grid, &error) && dim3_parse(words[2], &block, &error), &error);

    g_autoptr(LaunchSetup) setup =
        setup_new(binary_listing(binary, words[0]), grid, block, strtoul(words[3], NULL, 10));
    g_autoptr(GArray) notes = argument_notes_new();

    require(arguments_apply(&(ArgumentOptions){ .text = arguments->str }, setup, notes, &error), &error);

    g_autoptr(Program) program = decode(setup);

    program->folds_loops &= !options || !options->every_block;

    bool done = grid_interpret(program, options ? options : &(GridOptions){ 0 }, stream, &effort, &error) &&
                stream_finish(stream, &error);

    g_prefix_error(&error, "%s on %s: ", launch, arch);
    require(done, &error);
    return effort;
}

GridEffort
binary_run(const Binary *binary, const char *launch, const GridOptions *options, Sink *sink)
{
    return run_decoded(binary, launch, program_decode, options, sink);
}

GridEffort
binary_run_plainly(const Binary *binary, const char *launch, Sink *sink)
{
    return run_decoded(binary, launch, program_decode_plainly, &(GridOptions){ .every_block = true }, sink);
}

static Program *
decode_for_sectors(const LaunchSetup *setup)
{
    return program_decode_for(setup, SPACE_GLOBAL);
}

SectorTotals
binary_count_sectors(const Binary *binary, const char *launch, bool plainly)
{
    g_autofree char *kernel = kernel_of(launch);
    uint32_t n_instructions = binary_listing(binary, kernel)->n_instructions;
    g_autoptr(RunCounts) counts = counts_new(n_instructions);
    SectorTotals sum = { 0 };

    counts->sectors = sector_counts_new(n_instructions);
    run_decoded(binary, launch, decode_for_sectors, &(GridOptions){ .every_block = plainly, .total = counts },
                &(Sink){ 0 });
    for (uint32_t i = 0; i < n_instructions; i++) {
        SectorTotals more = sector_counts_of(counts->sectors, i);

        sector_totals_add(&sum, &more, 1);
    }
    return sum;
}

char **
read_launches(const char *path)
{
    g_autofree char *text = read_file(path, NULL);

    return g_strsplit(g_strchomp(strchr(text, '\n') + 1), "\n", -1);
}

static void
add_line(Multiset *multiset, const char *text, uint64_t count)
{
    if (multiset->only_kernel && strcmp(multiset->kernel, multiset->only_kernel) != 0)
        return;

    g_autofree char *line = g_strconcat(multiset->kernel, " ", text, NULL);
    uint64_t *total = g_hash_table_lookup(multiset->counts, line);

    if (!total)
        g_hash_table_insert(multiset->counts, g_steal_pointer(&line), total = g_new0(uint64_t, 1));
    *total += count;
}

static gboolean
on_launch(Sink *sink, const Launch *launch, G_GNUC_UNUSED GError **error)
{
    ((Multiset *) sink)->kernel = launch->name;
    return TRUE;
}

static gboolean
on_request(Sink *sink, const Site *site, const Request *request, G_GNUC_UNUSED GError **error)
{
    Multiset *multiset = (Multiset *) sink;
    g_autoptr(GString) text = g_string_new(NULL);
    Lanes lanes = request->lanes;

    if (!op_has_wavefronts(&site->op) && multiset->only_wavefronts)
        return TRUE;
    if (multiset->without_pcs)
        g_string_printf(text, "kind %d of %u B", site->op.kind, site->op.width_bytes);
    else
        g_string_printf(text, "%s at 0x%" PRIx64, site->op.mnemonic, site->pc);
    for (unsigned lane = 0; lane < WARP_LANES && site->op.kind != OP_SHUFFLE; lane++)
        lanes.shared[lane] -= multiset->shared_start;
    text_trace_append_lanes(text, &site->op, &lanes);
    add_line(multiset, text->str, request->count);
    return TRUE;
}

static gboolean
on_tile(Sink *sink, const Site *site, const TileRequest *request, G_GNUC_UNUSED GError **error)
{
    const TileOperands *tiles = &request->operands;
    g_autofree char *text =
        g_strdup_printf("%s of %u B at %u and %u B at %u", site->op.mnemonic, tiles->a.bytes,
                        tiles->a.address, tiles->b.bytes, tiles->b.address);

    if (op_has_wavefronts(&site->op) || !((Multiset *) sink)->only_wavefronts)
        add_line((Multiset *) sink, text, request->count);
    return TRUE;
}

static gboolean
on_note(Sink *sink, const Note *note, G_GNUC_UNUSED GError **error)
{
    if (note_leaves_gap(note->kind))
        add_line((Multiset *) sink, note->text, MAX(note->count, 1));
    return TRUE;
}

static gboolean
on_end(Sink *sink, const Launch *launch, G_GNUC_UNUSED GError **error)
{
    Multiset *multiset = (Multiset *) sink;

    for (guint i = 0; multiset->with_effort && i < launch->instructions->len; i++) {
        const InstructionCount *executed = &g_array_index(launch->instructions, InstructionCount, i);

        add_line(multiset, executed->mnemonic, executed->count);
    }
    for (guint i = 0; multiset->with_effort && i < launch->block_runs->len; i++) {
        BlockRun run = g_array_index(launch->block_runs, BlockRun, i);
        g_autofree char *text = g_strdup_printf("run %u of %" PRIu64 " cycles", i, run.cycles_each);

        add_line(multiset, text, run.n_blocks);
    }
    return TRUE;
}

Multiset *
multiset_new(void)
{
    Multiset *multiset = g_new0(Multiset, 1);

    multiset->sink = (Sink){ .begin_launch = on_launch,
                             .request = on_request,
                             .tile = on_tile,
                             .note = on_note,
                             .end_launch = on_end };
    multiset->counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return multiset;
}

void
multiset_free(Multiset *multiset)
{
    g_hash_table_unref(multiset->counts);
    g_free(multiset);
}

static uint64_t
count_of(const Multiset *multiset, const char *line)
{
    const uint64_t *count = g_hash_table_lookup(multiset->counts, line);

    return count ? *count : 0;
}

char *
multiset_difference(const Multiset *a, const Multiset *b)
{
    GHashTable *tables[] = { a->counts, b->counts };

    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        GHashTableIter lines;
        void *line;

        g_hash_table_iter_init(&lines, tables[i]);
        while (g_hash_table_iter_next(&lines, &line, NULL))
            if (count_of(a, line) != count_of(b, line))
                return g_strdup_printf("%" PRIu64 " against %" PRIu64 " of: %s", count_of(a, line),
                                       count_of(b, line), (char *) line);
    }
    return NULL;
}

void
multiset_read_capture(Multiset *multiset, const char *path)
{
    g_autoptr(Input) input = input_open(path, NULL);
    g_autoptr(Stream) stream = stream_new(&multiset->sink, NULL);

    assert_non_null(input);
    assert_true(binary_trace_read(input, stream, NULL) && stream_finish(stream, NULL));
}

char *
kernel_of(const char *launch)
{
    return g_strndup(launch, strcspn(launch, " "));
}

void
use_scratch_cache(void)
{
    g_setenv("XDG_CACHE_HOME", scratch_path("cache"), TRUE);
}

void
nvcc(const char *const *arguments)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autoptr(GError) error = NULL;

    g_strv_builder_add(builder, "nvcc");
    for (; *arguments; arguments++)
        g_strv_builder_add(builder, *arguments);

    g_auto(GStrv) command = g_strv_builder_end(builder);
    g_autoptr(GBytes) output = tool_run((const char *const *) command, NULL, &error);

    if (!output)
        fail_msg("%s", error->message);
}

JsonNode *
report_of(Run *run)
{
    g_autoptr(Run) owned = run;

    assert_status(owned, 0);
    return parse_json(owned->out);
}

void
assert_exact(Run *run, int64_t wavefronts)
{
    g_autoptr(JsonNode) report = report_of(run);

    assert_true(json_node_get_boolean(json_at(report, "complete")));
    assert_int_equal(json_int_at(report, "total.wavefronts"), wavefronts);
}

void
assert_says(Run *run, int status, const char *part)
{
    g_autoptr(Run) owned = run;

    assert_status(owned, status);
    assert_contains(status == 0 ? owned->out : owned->err, part);
}
