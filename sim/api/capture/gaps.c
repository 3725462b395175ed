/* What a captured launch did with shared memory beyond its requests, so that no total passes for whole. */
#include "api/capture/private.h"

#include "sass/roles.h"
#include "sass/traffic.h"

/* Notes by their text, in the order first met. */
typedef struct {
    GArray *notes;
    GStringChunk *texts;
} Gaps;

static void
add_gap(Gaps *gaps, NoteKind kind, const char *text, uint64_t count)
{
    Note note = { kind, NULL, g_string_chunk_insert_const(gaps->texts, text), count };

    for (guint i = 0; i < gaps->notes->len; i++) {
        if (g_array_index(gaps->notes, Note, i).text == note.text) {
            g_array_index(gaps->notes, Note, i).count += count;
            return;
        }
    }
    g_array_append_val(gaps->notes, note);
}

static bool
launches_kernel(const Instruction *instruction)
{
    for (unsigned i = 0; i < instruction->n_operands; i++) {
        const char *symbol = instruction->operands[i].symbol;

        if (symbol != NULL && g_str_has_prefix(symbol, "__cudaCDP") && strstr(symbol, "LaunchDevice") != NULL)
            return true;
    }
    return false;
}

/* Compute Sanitizer shows few of these as they run, so we go by the code. */
static void
add_gaps_in_code(Gaps *gaps, const LoggedLaunch *launch, const Instruction *instruction, uint64_t count)
{
    const UnpricedTraffic *traffic = unpriced_traffic(instruction);

    if (traffic != NULL) {
        add_gap(gaps, traffic->kind, traffic->text, count);
    } else if (launch->cluster_blocks > 1 && instruction_is(instruction, "LD ST ATOM RED")) {
        add_gap(gaps, NOTE_UNMODELLED, "generic accesses may reach other blocks of the cluster", count);
    } else if (launches_kernel(instruction)) {
        add_gap(gaps, NOTE_UNMODELLED, "it can launch kernels from the GPU, which are not captured", 0);
    } else if (count > 0) {
        g_autofree char *text = g_strdup_printf("%s is not modelled", instruction->mnemonic);

        add_gap(gaps, NOTE_UNMODELLED, text, count);
    }
}

gboolean
add_gap_notes(const LoggedLaunch *launch, const Listing *listing, GHashTable *unmodelled, Stream *stream,
              GError **error)
{
    g_autoptr(GArray) notes = g_array_new(FALSE, FALSE, sizeof(Note));
    g_autoptr(GStringChunk) texts = g_string_chunk_new(256);
    Gaps gaps = { notes, texts };

    for (size_t i = 0; i < listing->n_instructions; i++) {
        void *count = NULL;

        g_hash_table_steal_extended(unmodelled, &listing->instructions[i], NULL, &count);
        add_gaps_in_code(&gaps, launch, &listing->instructions[i], GPOINTER_TO_SIZE(count));
    }

    g_autoptr(GList) elsewhere = g_hash_table_get_values(unmodelled);
    for (GList *link = elsewhere; link != NULL; link = link->next)
        add_gap(&gaps, NOTE_UNMODELLED, "requests came from code outside the kernel",
                GPOINTER_TO_SIZE(link->data));
    if (launch->n_blocks_seen == 0)
        add_gap(&gaps, NOTE_UNMODELLED, "a launch ran without the patches, and is left out", 0);
    if (cubin_is_debug(listing->cubin))
        add_gap(&gaps, NOTE_REMARK, "a debug build (-G): a release build makes other requests", 0);

    for (guint i = 0; i < notes->len; i++)
        if (!stream_add_note(stream, &g_array_index(notes, Note, i), error))
            return FALSE;
    return TRUE;
}
