#include "analysis/global_profile.h"

#include "base/error.h"
#include "base/wording.h"
#include "model/opcode.h"
#include "trace/stream.h"

static void
line_free(void *data)
{
    GlobalAccess *line = data;

    g_free((char *) line->mnemonic);
    g_free((char *) line->at);
    g_free(line);
}

GlobalProfile *
global_profile_new(void)
{
    GlobalProfile *global = g_new0(GlobalProfile, 1);

    global->lines = g_ptr_array_new_with_free_func(line_free);
    global->by_place = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return global;
}

void
global_profile_free(GlobalProfile *global)
{
    g_ptr_array_unref(global->lines);
    g_hash_table_unref(global->by_place);
    g_free(global);
}

static bool
fits(const SectorTotals *sum, const SectorTotals *more)
{
    return more->requests <= INT64_MAX - sum->requests && more->sectors <= INT64_MAX - sum->sectors;
}

gboolean
global_profile_add(GlobalProfile *global, const GlobalAccess *access, GError **error)
{
    SectorTotals *sum =
        opcode_find(access->mnemonic)->action == ACTION_STORE ? &global->stores : &global->loads;
    g_autofree char *key = g_strconcat(access->mnemonic, " ", access->at, NULL);
    GlobalAccess *line = g_hash_table_lookup(global->by_place, key);

    if (!fits(sum, &access->total))
        return fail_input(error, "more global sectors than 64 bits can count");
    if (line == NULL && global->lines->len == MAX_SITES)
        return fail_input(error, "more than the limit of %d lines that access global memory", MAX_SITES);
    if (line == NULL) {
        line = g_new0(GlobalAccess, 1);
        line->mnemonic = g_strdup(access->mnemonic);
        line->at = g_strdup(access->at);
        g_ptr_array_add(global->lines, line);
        g_hash_table_insert(global->by_place, g_steal_pointer(&key), line);
    }
    sector_totals_add(sum, &access->total, 1);
    sector_totals_add(&line->total, &access->total, 1);
    global->is_estimate |= line->is_estimate |= access->is_estimate;
    global->has_gap |= line->has_gap |= access->has_gap;
    return TRUE;
}

static int
compare_lines(gconstpointer a, gconstpointer b)
{
    const SectorTotals *left = &(*(const GlobalAccess *const *) a)->total,
                       *right = &(*(const GlobalAccess *const *) b)->total;
    uint64_t left_excess = left->sectors - left->ideal_sectors,
             right_excess = right->sectors - right->ideal_sectors;

    if (left_excess != right_excess)
        return left_excess > right_excess ? -1 : 1;
    return (left->sectors < right->sectors) - (left->sectors > right->sectors);
}

void
global_profile_finish(GlobalProfile *global, uint64_t n_launches)
{
    for (guint i = 0; i < global->lines->len; i++)
        ((GlobalAccess *) global->lines->pdata[i])->has_gap |= global->n_launches < n_launches;
    global->has_gap |= global->n_launches < n_launches;
    g_ptr_array_sort(global->lines, compare_lines);
}

/* The counters were compared where the requests to shared memory were. */
Basis
global_basis(const Arch *arch, bool is_estimate, bool has_gap)
{
    if (has_gap)
        return BASIS_DATA_DEPENDENT;
    if (is_estimate)
        return BASIS_ESTIMATE;
    return arch->basis[EVIDENCE_OTHERS] == BASIS_MEASURED ? BASIS_MEASURED : BASIS_ASSUMED;
}

static void
append_sectors(GString *text, const SectorTotals *total, const char *verb)
{
    g_string_append_printf(text, "%s %s", grouped(total->sectors).text, verb);
    if (total->sectors > total->ideal_sectors)
        g_string_append_printf(text, " (%.2f× the ideal)",
                               (double) total->sectors / MAX(total->ideal_sectors, 1));
}

char *
describe_global(const GlobalProfile *global)
{
    if (global == NULL)
        return NULL;

    GString *text = g_string_new(global->is_estimate ? "about " : global->has_gap ? "at least " : "");

    append_sectors(text, &global->loads, "loaded");
    g_string_append(text, ", ");
    append_sectors(text, &global->stores, "stored");
    if (global->has_gap)
        g_string_append(text, "; accesses that depend on unknown values are left out");
    return g_string_free(text, FALSE);
}
