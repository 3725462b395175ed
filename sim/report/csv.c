#include "report/csv.h"

#include "timing/time_report.h"

#include <inttypes.h>
#include <string.h>

/* Quoted as RFC 4180 asks. A spreadsheet would run a field that starts like a formula, so such a field gets
 * the apostrophe that marks text. */
static void
append_text_field(GString *csv, const char *text)
{
    bool looks_like_formula = text[0] != '\0' && strchr("=+-@\t\r", text[0]) != NULL;
    const char *quote = strpbrk(text, ",;\t\"\r\n") != NULL ? "\"" : "";
    g_autoptr(GString) field = g_string_new(text);

    g_string_replace(field, "\"", "\"\"", 0);
    g_string_append_printf(csv, "%s%s%s%s,", quote, looks_like_formula ? "'" : "", field->str, quote);
}

static void
append_time_field(GString *csv, double time_us)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];

    g_string_append_printf(csv, ",%s", g_ascii_formatd(digits, sizeof digits, "%.3f", time_us));
}

/* A field stays empty where its figure is not known, or the sectors are not exact. */
static void
append_gpu_fields(GString *csv, const KernelProfile *kernel, const SiteProfile *row,
                  const TimePrediction *time)
{
    const GlobalProfile *global = kernel->global;

    if (time != NULL) {
        append_time_field(csv, row->time_lost_us);
        append_time_field(csv, time->as_is.us);
        append_time_field(csv, time->without_conflicts.us);
    } else {
        g_string_append(csv, ",,,");
    }
    if (global != NULL && !global->is_estimate && !global->has_gap)
        g_string_append_printf(csv, ",%" PRIu64 ",%" PRIu64, global->loads.sectors, global->stores.sectors);
    else
        g_string_append(csv, ",,");
}

static void
append_kernel(GString *csv, const KernelProfile *kernel, GHashTable *times, bool by_pc)
{
    const char *complete = kernel_is_complete(kernel) ? "true" : "false";

    for (unsigned i = 0; i < kernel->sites->len; i++) {
        const SiteProfile *row = kernel->sites->pdata[i];
        const Totals *total = &row->total;

        append_text_field(csv, kernel->launch->name);
        append_text_field(csv, row->site->at);
        append_text_field(csv, row->site->op.mnemonic);
        if (by_pc && row->site->pc != NO_PC)
            g_string_append_printf(csv, "0x%" PRIx64, row->site->pc);
        g_string_append_printf(csv,
                               ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%s,%s,%" PRIu64,
                               total->requests, total->wavefronts, total->conflicts, total->cycles,
                               total->bytes_used, basis_name(row->basis), complete, total->bulk_bytes);
        if (times != NULL)
            append_gpu_fields(csv, kernel, row, known_time(times, kernel));
        g_string_append_c(csv, '\n');
    }
}

char *
profile_csv(const Profile *profile, GHashTable *times, bool by_pc)
{
    GString *csv = g_string_new(
        "kernel,at,op,pc,requests,wavefronts,conflicts,cycles,bytes_used,basis,complete,bulk_bytes");

    if (times != NULL)
        g_string_append(csv, ",time_lost_us,kernel_time_us,kernel_time_without_conflicts_us,"
                             "kernel_load_sectors,kernel_store_sectors");
    g_string_append_c(csv, '\n');
    for (unsigned i = 0; i < profile->kernels->len; i++)
        append_kernel(csv, profile->kernels->pdata[i], times, by_pc);
    return g_string_free(csv, FALSE);
}
