#include "trace/records.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

gboolean
dim3_parse(const char *text, Dim3 *size, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, ",", 4);
    guint64 extents[3] = { 1, 1, 1 };
    uint64_t volume = 1;
    bool valid = parts[0] != NULL;

    for (unsigned i = 0; valid && parts[i] != NULL; i++) {
        valid = i < 3 &&
                g_ascii_string_to_unsigned(g_strstrip(parts[i]), 10, 1, INT32_MAX, &extents[i], NULL) &&
                g_uint64_checked_mul(&volume, volume, extents[i]) && volume <= INT64_MAX;
    }
    if (!valid)
        return fail_input(error, "'%.40s' is not a size: write X, X,Y or X,Y,Z, each from 1 to %d", text,
                          INT32_MAX);
    *size = (Dim3){ extents[0], extents[1], extents[2] };
    return TRUE;
}

gboolean
block_check(Dim3 block, GError **error)
{
    return dim3_volume(block) <= MAX_BLOCK_THREADS ||
           fail_input(error, "a block has at most %d threads, not %" G_GUINT64_FORMAT, MAX_BLOCK_THREADS,
                      dim3_volume(block));
}

static GArray *
copy_or_new(GArray *array, size_t element_size)
{
    return array != NULL ? g_array_copy(array) : g_array_new(FALSE, FALSE, element_size);
}

Launch *
launch_copy(const Launch *launch)
{
    Launch *copy = g_memdup2(launch, sizeof *launch);

    copy->name =
        g_utf8_make_valid(launch->name != NULL && *launch->name != '\0' ? launch->name : "kernel", -1);
    copy->block_runs = copy_or_new(launch->block_runs, sizeof(BlockRun));
    copy->instructions = copy_or_new(launch->instructions, sizeof(InstructionCount));
    return copy;
}

void
launch_append_totals(Launch *launch, const Launch *ended)
{
    g_array_append_vals(launch->block_runs, ended->block_runs->data, ended->block_runs->len);
    g_array_append_vals(launch->instructions, ended->instructions->data, ended->instructions->len);
}

void
launch_free(Launch *launch)
{
    g_free((char *) launch->name);
    g_array_unref(launch->block_runs);
    g_array_unref(launch->instructions);
    g_free(launch);
}

Site *
site_copy(const Site *site)
{
    Site *copy = g_memdup2(site, sizeof *site);

    copy->at = g_utf8_make_valid(site->at != NULL ? site->at : "", -1);
    copy->frames = utf8_copy_or_null(site->frames);
    return copy;
}

void
site_free(Site *site)
{
    g_free((char *) site->at);
    g_free((char *) site->frames);
    g_free(site);
}

guint
launch_hash(gconstpointer key)
{
    const Launch *launch = key;

    return ((g_str_hash(launch->name) * 31 + launch->grid.x) * 8191 + launch->grid.y) * 127 + launch->grid.z +
           launch->block.x * 524287 + launch->block.y * 131071;
}

gboolean
launch_equal(gconstpointer a, gconstpointer b)
{
    const Launch *left = a, *right = b;

    return g_str_equal(left->name, right->name) &&
           memcmp(&left->grid, &right->grid, sizeof left->grid) == 0 &&
           memcmp(&left->block, &right->block, sizeof left->block) == 0;
}

guint
site_hash(gconstpointer key)
{
    const Site *site = key;

    return (g_str_hash(site->at) * 31 + g_str_hash(site->op.mnemonic)) * 31 + g_int64_hash(&site->pc);
}

gboolean
site_equal(gconstpointer a, gconstpointer b)
{
    const Site *left = a, *right = b;

    return left->pc == right->pc && g_str_equal(left->at, right->at) &&
           g_str_equal(left->op.mnemonic, right->op.mnemonic);
}

const char *
note_kind_name(NoteKind kind)
{
    static const char *const names[N_NOTE_KINDS] = {
        [NOTE_UNMODELLED] = "unmodelled", [NOTE_DESCRIPTOR] = "descriptor", [NOTE_UNKNOWN] = "unknown",
        [NOTE_RANDOM] = "random",         [NOTE_REMARK] = "remark",         [NOTE_TIMING] = "timing",
        [NOTE_EXAMPLE] = "example",
    };

    return names[kind];
}

bool
note_depends_on_data(NoteKind kind)
{
    return kind == NOTE_UNKNOWN || kind == NOTE_RANDOM || kind == NOTE_TIMING;
}

LaunchCode
launch_code_copy(const LaunchCode *code)
{
    return (LaunchCode){ g_bytes_ref(code->cubin), g_strdup(code->symbol), g_bytes_ref(code->parameters),
                         code->dynamic_shared_bytes, code->cluster };
}

bool
launch_code_equal(const LaunchCode *a, const LaunchCode *b)
{
    return a->cubin == b->cubin && g_str_equal(a->symbol, b->symbol) &&
           g_bytes_equal(a->parameters, b->parameters) &&
           a->dynamic_shared_bytes == b->dynamic_shared_bytes &&
           memcmp(&a->cluster, &b->cluster, sizeof a->cluster) == 0;
}

void
launch_code_clear(LaunchCode *code)
{
    g_clear_pointer(&code->cubin, g_bytes_unref);
    g_clear_pointer(&code->symbol, g_free);
    g_clear_pointer(&code->parameters, g_bytes_unref);
}
