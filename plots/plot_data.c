#include "plots/plot_data.h"

#include "analysis/diagnosis/diagnosis.h"
#include "analysis/diagnosis/site_choice.h"
#include "base/error.h"
#include "plots/conflict_shares.h"

#include <string.h>

static const char *
without_folders(const char *path)
{
    const char *slash = strrchr(path, '/');

    /* The slash of a name such as "</script>" ends no folder. */
    return slash != NULL && slash[1] != '\0' && (slash == path || slash[-1] != '<') ? slash + 1 : path;
}

PlotData *
plot_data_new(const char *source_name, bool by_pc)
{
    PlotData *plot = g_new0(PlotData, 1);

    plot->source_name = source_name;
    plot->source_title = g_utf8_make_valid(without_folders(source_name), -1);
    plot->by_pc = by_pc;
    plot->sites = g_ptr_array_new();
    plot->kernels = g_ptr_array_new();
    plot->by_profile = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return plot;
}

void
plot_data_free(PlotData *plot)
{
    g_clear_pointer(&plot->profile, profile_free);
    g_ptr_array_unref(plot->sites);
    g_ptr_array_unref(plot->kernels);
    g_hash_table_unref(plot->by_profile);
    g_free(plot->source_title);
    g_clear_pointer(&plot->times, g_hash_table_unref);
    g_free(plot);
}

static PlottedSite *
site_for(PlotData *plot, const KernelProfile *kernel, const SiteProfile *profile)
{
    PlottedSite *site = g_hash_table_lookup(plot->by_profile, profile);

    if (site == NULL) {
        site = g_new0(PlottedSite, 1);
        site->kernel = kernel;
        site->profile = profile;
        g_hash_table_insert(plot->by_profile, (void *) profile, site);
    }
    return site;
}

void
plot_data_observe(const KernelProfile *kernel, const SiteProfile *profile, const Request *request, void *plot)
{
    PlottedSite *site = site_for(plot, kernel, profile);
    ConflictShares shares;

    share_out_conflicts(kernel->launch->arch, &profile->site->op, &request->lanes, &shares);
    site->used_banks |= shares.used_banks;
    for (unsigned bank = 0; bank < N_BANKS; bank++)
        site->lost[bank] += shares.bank_share[bank] * request->count;
}

static int
compare_sites(gconstpointer a, gconstpointer b)
{
    const PlottedSite *left = *(PlottedSite *const *) a, *right = *(PlottedSite *const *) b;

    return losses_compare_rank(
        left->profile->time_lost_us * (double) left->kernel->n_launches, &left->profile->total,
        right->profile->time_lost_us * (double) right->kernel->n_launches, &right->profile->total);
}

static uint32_t
banks_of_operand(const TileOperand *operand)
{
    uint32_t banks = 0, chunk_banks = (1U << CHUNK_BYTES / BANK_BYTES) - 1;

    for (unsigned i = 0; i < operand->bytes / CHUNK_BYTES && banks != UINT32_MAX; i++)
        banks |= chunk_banks << bank_of(tile_chunk_address(operand, i));
    return banks;
}

static void
add_sites(PlotData *plot, const KernelProfile *kernel, char **at)
{
    for (unsigned i = 0; i < kernel->sites->len; i++) {
        const SiteProfile *site = kernel->sites->pdata[i];
        const TileOperands *operands = site_tile_operands(site);
        bool has_tile = operands != NULL && (operands->a.present || operands->b.present);

        if ((!has_tile && !site_has_worst_request(site)) || (at != NULL && !site_is_named(site, at)))
            continue;
        if (has_tile)
            site_for(plot, kernel, site)->used_banks =
                banks_of_operand(&operands->a) | banks_of_operand(&operands->b);
        g_ptr_array_add(plot->sites, site_for(plot, kernel, site));
        totals_add(&plot->total, &site->total);
    }
}

static gboolean
check_patterns(const PlotData *plot, char **at, GError **error)
{
    for (char **pattern = at; pattern != NULL && *pattern != NULL; pattern++) {
        bool found = false;

        for (unsigned i = 0; i < plot->sites->len && !found; i++)
            found =
                site_is_named(((PlottedSite *) plot->sites->pdata[i])->profile, (char *[]){ *pattern, NULL });
        if (!found)
            return fail_input(error, "no site matches --at %s; `banksim predict` lists them", *pattern);
    }
    return TRUE;
}

gboolean
plot_data_finish(PlotData *plot, Profile *profile, char **at, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

    plot->profile = profile;
    for (unsigned i = 0; i < profile->kernels->len; i++)
        add_sites(plot, profile->kernels->pdata[i], at);
    g_ptr_array_sort(plot->sites, compare_sites);
    for (unsigned i = 0; i < plot->sites->len; i++) {
        void *owner = (void *) ((PlottedSite *) plot->sites->pdata[i])->kernel;

        if (g_hash_table_add(seen, owner))
            g_ptr_array_add(plot->kernels, owner);
    }
    return check_patterns(plot, at, error);
}

typedef struct {
    Request request;
    Cost cost;
} PricedRequest;

static int
compare_requests(gconstpointer a, gconstpointer b)
{
    const Cost *first = &(*(PricedRequest *const *) a)->cost, *second = &(*(PricedRequest *const *) b)->cost;

    if (first->conflicts != second->conflicts)
        return (int) second->conflicts - (int) first->conflicts;
    return (int) second->wavefronts - (int) first->wavefronts;
}

static PricedRequest *
priced(const PlottedSite *site, const Request *request)
{
    PricedRequest *result = g_new(PricedRequest, 1);

    result->request = *request;
    result->cost = cost_of(site->kernel->launch->arch, &site->profile->site->op, &request->lanes);
    return result;
}

GPtrArray *
plotted_site_requests(const PlottedSite *site)
{
    const GPtrArray *distinct = site->profile->distinct;
    GPtrArray *ranked = g_ptr_array_new_with_free_func(g_free);
    g_autofree PricedRequest *worst = priced(site, &(Request){ .lanes = site->profile->worst });

    for (unsigned i = 0; i < distinct->len; i++)
        g_ptr_array_add(ranked, priced(site, distinct->pdata[i]));
    g_ptr_array_sort(ranked, compare_requests);
    if (ranked->len == 0 || compare_requests(&worst, &ranked->pdata[0]) < 0)
        g_ptr_array_insert(ranked, 0, g_steal_pointer(&worst));
    return ranked;
}

GArray *
plotted_site_operands(const PlottedSite *site)
{
    const GPtrArray *tiles = site->profile->tiles;
    GArray *operands = g_array_new(FALSE, FALSE, sizeof(PlottedOperand));

    for (unsigned i = 0; i < 2 * tiles->len; i++) {
        const TileRequest *request = tiles->pdata[i / 2];
        PlottedOperand found = { i % 2 == 0 ? &request->operands.a : &request->operands.b,
                                 tile_operand_name(&site->profile->site->op, i % 2 == 1), request->count };

        if (found.operand->present)
            g_array_append_val(operands, found);
    }
    return operands;
}

static const Array *
only_array(const PlottedSite *site)
{
    for (unsigned i = 0; site->profile->end_byte > 0 && i < site->kernel->arrays->len; i++) {
        const Array *array = site->kernel->arrays->pdata[i];

        if (array->base_bytes <= site->profile->low_byte &&
            site->profile->end_byte <= array->base_bytes + array->size_bytes)
            return array;
    }
    return NULL;
}

char *
plotted_site_name(const PlotData *plot, const PlottedSite *site)
{
    const Site *record = site->profile->site;
    const Array *array = only_array(site);
    GString *name = g_string_new(strchr(record->at, ':') != NULL ? without_folders(record->at) : record->at);

    if (plot->by_pc && record->pc != NO_PC && !g_str_has_prefix(record->at, "0x"))
        g_string_append_printf(name, " 0x%" G_GINT64_MODIFIER "x", record->pc);
    g_string_append_printf(name, "%s%s", name->len > 0 ? " " : "", record->op.mnemonic);
    if (array != NULL)
        g_string_append_printf(name, " (%s)", array->name);
    return g_string_free(name, FALSE);
}

const char *
plotted_kernel_name(const PlotData *plot, const KernelProfile *kernel)
{
    return g_str_equal(kernel->launch->name, "kernel") ? plot->source_title : kernel->launch->name;
}

const char *
plot_data_subject(const PlotData *plot)
{
    return plot->kernels->len == 1 ? plotted_kernel_name(plot, plot->kernels->pdata[0]) : plot->source_title;
}

void
plot_data_add_caveats(const PlotData *plot, Chart *chart)
{
    Basis weakest = BASIS_MEASURED;

    for (unsigned i = 0; i < plot->sites->len; i++)
        weakest = MAX(weakest, ((PlottedSite *) plot->sites->pdata[i])->profile->basis);
    chart_add_caveats(chart, weakest, plot->profile->complete);
}

char *
plot_data_title(const PlotData *plot)
{
    const char *finding = !plot->profile->complete             ? "Incomplete count of bank conflicts in"
                          : plot->total.conflicts > 0          ? "Bank conflicts in"
                          : plot->profile->total.conflicts > 0 ? "No bank conflicts at the chosen sites of"
                                                               : "No bank conflicts in";

    return g_strdup_printf("%s %s", finding, plot_data_subject(plot));
}

char *
plotted_site_cause(const PlottedSite *site, const GPtrArray *regions)
{
    const SiteProfile *line = site->profile;
    g_autofree char *cause = diagnose(site->kernel->launch->arch, regions, line, &line->worst);

    for (unsigned i = 0; line->total.conflicts > 0 && line->calls != NULL && i < line->calls->len; i++) {
        const SiteProfile *call = line->calls->pdata[i];

        if (call->worst.active == line->worst.active &&
            memcmp(call->worst.shared, line->worst.shared, sizeof line->worst.shared) == 0)
            return g_strdup_printf("Called from %s. %s", call->caller, cause);
    }
    return g_steal_pointer(&cause);
}
