#include "api/fix_layout.h"

#include "layout/layout.h"
#include "model/error.h"

enum {
    WANTED_RANDOM_REQUESTS = 8192, /* over all draws */
    MAX_DRAWS = 1024,
    SAMPLED_BLOCKS = 32,
    MAX_DRAWN_REQUESTS = 1 << 15, /* distinct ones, random or not */
};

/* Sums a hash of each request's offsets into one array, so that order and folding do not matter. */
typedef struct {
    Sink sink;
    const char *array_name;
    uint32_t base_bytes, size_bytes;
    uint64_t sum;
} Fingerprint;

static gboolean
find_array(Sink *sink, const Array *array, G_GNUC_UNUSED GError **error)
{
    Fingerprint *print = (Fingerprint *) sink;

    if (g_str_equal(array->name, print->array_name)) {
        print->base_bytes = array->base_bytes;
        print->size_bytes = array->size_bytes;
    }
    return TRUE;
}

static gboolean
hash_request(Sink *sink, const Site *site, const Request *request, G_GNUC_UNUSED GError **error)
{
    Fingerprint *print = (Fingerprint *) sink;
    uint64_t hash = 0;

    for (uint32_t rest = site->op.kind == OP_SHUFFLE ? 0 : request->lanes.active; rest != 0;
         rest &= rest - 1) {
        uint32_t offset = request->lanes.shared[__builtin_ctz(rest)] - print->base_bytes;

        if (offset < print->size_bytes)
            hash = (hash ^ hash >> 29 ^ (offset + 1)) * UINT64_C(0x9e3779b97f4a7c15);
    }
    print->sum += hash * request->count;
    return TRUE;
}

/* Runs a text on some of its blocks, with its own arrays and not those of --array. */
static gboolean
run_briefly(Source *source, const char *text, uint64_t seed_step, Sink *sink, GError **error)
{
    LayoutOptions options = source_layout_options(source);
    g_autoptr(Stream) stream = stream_new(sink, source_options(source)->arch);

    options.seed += seed_step;
    if (options.sample_blocks == 0 || options.sample_blocks > SAMPLED_BLOCKS)
        options.sample_blocks = SAMPLED_BLOCKS;
    return layout_read(text, &options, stream, error) && stream_finish(stream, error);
}

static char *
edit_declaration(Source *source, const char *text, Move move, GError **error)
{
    LayoutOptions options = source_layout_options(source);
    const Array *before = move.region->array;
    const Array *after = move.fix->array;
    LayoutEdit edit = { before->name, after->mapping,
                        (int32_t) (after->shape[after->rank - 1] - before->shape[before->rank - 1]) };

    return layout_edit(text, &options, &edit, error);
}

bool
layout_follows_shape(Source *source, const Launch *launch, Move move)
{
    g_autofree char *text = edit_declaration(source, source_text(source), move, NULL);
    Fingerprint expected = { { .array = find_array, .request = hash_request }, move.region->array->name };
    Fingerprint found = expected;

    if (text == NULL)
        return false;

    g_autoptr(Replayer) replayer = replayer_new(&expected.sink);

    replayer_add(replayer, launch, move);
    return run_briefly(source, text, 0, &found.sink, NULL) &&
           run_briefly(source, source_text(source), 0, replayer_sink(replayer), NULL) &&
           found.sum == expected.sum;
}

GPtrArray *
layout_draw_again(Source *source)
{
    GPtrArray *draws = g_ptr_array_new_with_free_func((GDestroyNotify) profile_free);
    size_t n_requests = 0;
    size_t n_random = 0;

    for (unsigned i = 1; i <= MAX_DRAWS; i++) {
        g_autoptr(Profiler) profiler =
            profiler_new(&(ProfileOptions){ .by_pc = true, .max_distinct = WANTED_RANDOM_REQUESTS });

        /* Another draw may index out of bounds. That is no fault of the draw that the user asked about. */
        if (!run_briefly(source, source_text(source), i, profiler_sink(profiler), NULL))
            break;

        Profile *draw = profiler_finish(profiler, arch_default());

        g_ptr_array_add(draws, draw);

        const KernelProfile *kernel = draw->kernels->pdata[0];

        for (unsigned s = 0; s < kernel->sites->len; s++) {
            const SiteProfile *site = kernel->sites->pdata[s];

            n_requests += site->distinct->len;
            n_random += site->random ? site->distinct->len : 0;
        }
        if (i % 2 == 0 && (n_random >= WANTED_RANDOM_REQUESTS || n_requests >= MAX_DRAWN_REQUESTS))
            break;
    }
    g_ptr_array_set_size(draws, (int) (draws->len - draws->len % 2));
    return draws;
}

typedef struct {
    Sink sink;
    GPtrArray *arrays;
} ArrayList;

static gboolean
list_array(Sink *sink, const Array *array, G_GNUC_UNUSED GError **error)
{
    g_ptr_array_add(((ArrayList *) sink)->arrays, array_copy(array));
    return TRUE;
}

/* The arrays that the text declares, which those of --array hide from the source. */
static GPtrArray *
read_own_arrays(Source *source, GError **error)
{
    g_autoptr(GPtrArray) arrays = g_ptr_array_new_with_free_func((GDestroyNotify) array_free);
    ArrayList list = { { .array = list_array }, arrays };

    return run_briefly(source, source_text(source), 0, &list.sink, error) ? g_steal_pointer(&arrays) : NULL;
}

static int
compare_moves(const void *a, const void *b)
{
    return (int) ((const Move *) a)->region->array->base_bytes -
           (int) ((const Move *) b)->region->array->base_bytes;
}

static GArray *
list_moves(const FixReport *report)
{
    GArray *moves = g_array_new(FALSE, FALSE, sizeof(Move));
    const KernelFixes *kernel = report->kernels->len > 0 ? report->kernels->pdata[0] : NULL;

    for (unsigned i = 0; kernel != NULL && i < kernel->fixed->len; i++) {
        const RegionFixes *fixes = kernel->fixed->pdata[i];
        Move move = { fixes->region, best_fix_of(fixes) };

        if (move.fix != NULL)
            g_array_append_val(moves, move);
    }
    g_array_sort(moves, compare_moves);
    return moves;
}

static bool
is_same_array(const Array *a, const Array *b)
{
    return g_str_equal(a->name, b->name) && a->base_bytes == b->base_bytes &&
           a->size_bytes == b->size_bytes && a->element_bytes == b->element_bytes && a->rank == b->rank &&
           memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0 &&
           g_strcmp0(a->mapping, b->mapping) == 0;
}

static gboolean
append_part(GString *parts, const Array *buffer, Move move, GError **error)
{
    const Array *tile = move.region->array;
    uint32_t first_byte = tile->base_bytes - buffer->base_bytes;
    uint32_t end_byte = first_byte + tile->size_bytes;

    if (move.fix->as_part == NULL || buffer->mapping != NULL ||
        (move.region->named && end_byte > buffer->size_bytes))
        return fail_input(
            error, "the fix of %s cannot be written as a layout of %s; declare it as an array of its own",
            tile->name, buffer->name);
    g_string_append_printf(parts, "%sbytes(%u, %u) %s", parts->len > 0 ? "; " : "", first_byte,
                           MIN(end_byte, buffer->size_bytes), move.fix->as_part);
    return TRUE;
}

static char *
edit_array(Source *source, const char *text, const Array *array, const GArray *moves, GError **error)
{
    LayoutOptions options = source_layout_options(source);
    g_autoptr(GString) parts = g_string_new(NULL);

    for (unsigned i = 0; i < moves->len; i++) {
        Move move = g_array_index(moves, Move, i);

        if (is_same_array(move.region->array, array))
            return edit_declaration(source, text, move, error);
        if (move.region->array->base_bytes - array->base_bytes < array->size_bytes &&
            !append_part(parts, array, move, error))
            return NULL;
    }
    return parts->len > 0 ? layout_edit(text, &options, &(LayoutEdit){ array->name, parts->str }, error)
                          : g_strdup(text);
}

char *
fix_layout_text(Source *source, const FixReport *report, GError **error)
{
    if (source_kind(source) != SOURCE_LAYOUT) {
        (void) fail_input(error, "%s is no layout, so there is no text to rewrite", source_name(source));
        return NULL;
    }

    g_autoptr(GArray) moves = list_moves(report);
    g_autoptr(GPtrArray) arrays = read_own_arrays(source, error);
    char *text = arrays != NULL ? g_strdup(source_text(source)) : NULL;

    for (unsigned i = 0; text != NULL && i < arrays->len; i++) {
        g_autofree char *unedited = text;

        text = edit_array(source, unedited, arrays->pdata[i], moves, error);
    }
    return text;
}
