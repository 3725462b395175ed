#include "trace/format/text_lines.h"

#include "trace/format/formats.h"
#include "trace/format/text_tiles.h"

static void
append_text_field(GString *text, const char *key, const char *value)
{
    if (value == NULL || *value == '\0')
        return;
    g_string_append_c(text, ' ');
    g_string_append(text, key);
    g_string_append_c(text, '=');
    append_escaped(text, value);
}

static void
append_count_field(GString *text, const char *key, uint64_t count)
{
    if (count != 0)
        g_string_append_printf(text, " %s=%" G_GUINT64_FORMAT, key, count);
}

static void
append_size_field(GString *text, const char *key, Dim3 size)
{
    if (dim3_volume(size) != 0)
        g_string_append_printf(text, " %s=%u,%u,%u", key, size.x, size.y, size.z);
}

static void
append_figure_field(GString *text, const char *key, double figure)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];

    g_ascii_formatd(digits, sizeof digits, "%.15g", figure);
    if (g_ascii_strtod(digits, NULL) != figure)
        g_ascii_dtostr(digits, sizeof digits, figure);
    append_text_field(text, key, digits);
}

static void
append_measurement(GString *text, const Measurement *measured)
{
    if (measured->has_wavefronts)
        append_figure_field(text, "wavefronts", measured->wavefronts);
    if (measured->has_conflicts)
        append_figure_field(text, "conflicts", measured->conflicts);
    if (measured->has_cycles)
        append_figure_field(text, "cycles", measured->cycles);
    if (measured->has_bulk_bytes)
        append_figure_field(text, "bulk_bytes", measured->bulk_bytes);
}

void
append_launch_line(GString *text, const Launch *launch, const Arch **written_arch)
{
    if (launch->arch != *written_arch)
        g_string_append_printf(text, "arch %s\n", launch->arch->name);
    *written_arch = launch->arch;
    g_string_append(text, "kernel ");
    append_escaped(text, launch->name);
    append_size_field(text, "grid", launch->grid);
    append_size_field(text, "block", launch->block);
    append_count_field(text, "registers", launch->registers);
    append_count_field(text, "shared", launch->shared_bytes);
    append_count_field(text, "sampled", launch->sampled);
    append_measurement(text, &launch->measured);
    g_string_append_c(text, '\n');
}

void
append_launch_totals(GString *text, const Launch *launch)
{
    for (guint i = 0; i < launch->block_runs->len; i++) {
        const BlockRun *run = &g_array_index(launch->block_runs, BlockRun, i);

        g_string_append_printf(text, "blocks n=%" G_GUINT64_FORMAT " busy=%" G_GUINT64_FORMAT "\n",
                               run->n_blocks, run->cycles_each);
    }
    for (guint i = 0; i < launch->instructions->len; i++) {
        const InstructionCount *executed = &g_array_index(launch->instructions, InstructionCount, i);

        g_string_append_printf(text, "executed %s n=%" G_GUINT64_FORMAT "\n", executed->mnemonic,
                               executed->count);
    }
}

void
append_array_line(GString *text, const Array *array)
{
    g_string_append(text, "array ");
    append_escaped(text, array->name);
    g_string_append_printf(text, " base=%u bytes=%u", array->base_bytes, array->size_bytes);
    append_text_field(text, "type", array->element_type);
    append_count_field(text, "element", array->element_bytes);
    for (uint32_t i = 0; i < array->rank; i++)
        g_string_append_printf(text, "%s%u", i == 0 ? " shape=" : ",", array->shape[i]);
    append_text_field(text, "layout", array->mapping);
    g_string_append_c(text, '\n');
}

void
append_site(GString *text, const Site *site, bool with_frames)
{
    g_string_append(text, site->op.mnemonic);
    append_text_field(text, "at", site->at);
    if (site->pc != NO_PC)
        g_string_append_printf(text, " pc=0x%" G_GINT64_MODIFIER "x", site->pc);
    if (with_frames)
        append_text_field(text, "frames", site->frames);
}

void
append_repeats(GString *text, uint64_t count, const Measurement *measured)
{
    if (count != 1)
        g_string_append_printf(text, " n=%" G_GUINT64_FORMAT, count);
    append_measurement(text, measured);
}

void
append_tile_line(GString *text, const Site *site, bool with_frames, const TileRequest *request)
{
    append_site(text, site, with_frames);
    append_repeats(text, request->count, &request->measured);
    append_tile_operands(text, &site->op, &request->operands);
    g_string_append_c(text, '\n');
}

void
append_note_line(GString *text, const Note *note)
{
    g_string_append_printf(text, "note %s", note_kind_name(note->kind));
    if (note->site != NULL) {
        g_string_append(text, " op=");
        append_site(text, note->site, true);
    }
    append_count_field(text, "count", note->count);
    append_text_field(text, "text", note->text);
    if (note->lanes != NULL) {
        g_autoptr(GString) lanes = g_string_new(NULL);

        text_trace_append_lanes(lanes, &note->site->op, note->lanes);
        append_text_field(text, "lanes", g_strdelimit(lanes->str + 1, " ", ','));
    }
    g_string_append_c(text, '\n');
}

void
append_global_line(GString *text, const GlobalAccess *access)
{
    g_string_append(text, "global ");
    append_escaped(text, access != NULL ? access->mnemonic : "end");
    if (access != NULL) {
        append_text_field(text, "at", access->at);
        append_count_field(text, "n", access->total.requests);
        append_count_field(text, "sectors", access->total.sectors);
        append_count_field(text, "ideal", access->total.ideal_sectors);
        append_count_field(text, "estimate", access->is_estimate);
        append_count_field(text, "incomplete", access->has_gap);
    }
    g_string_append_c(text, '\n');
}
