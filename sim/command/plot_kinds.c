#include "command/plot_kinds.h"

#include "analysis/kernel_groups.h"
#include "base/error.h"
#include "fix/find.h"
#include "plots/agreement.h"
#include "plots/banks.h"
#include "plots/conflict_shares.h"
#include "plots/lanes.h"
#include "plots/page/page.h"
#include "plots/tile_chart.h"
#include "plots/timeline.h"
#include "validate/gpu_run.h"

enum {
    MAX_DISTINCT_REQUESTS = 1 << 16,
};

static PlotData *
read_source(Source *source, const PlotOptions *options, ProfileOptions wanted, GError **error)
{
    g_autoptr(PlotData) plot = plot_data_new(source_name(source), wanted.by_pc);

    wanted.seed = source_options(source)->seed;
    wanted.by_caller = true;
    wanted.observe_data = plot;

    Profile *profile = source_profile(source, &wanted, error);

    if (profile == NULL)
        return NULL;
    /* Only the page has room for what a GPU adds. */
    if (wanted.with_global)
        plot->times = profile_times(source, profile, NULL);
    return plot_data_finish(plot, profile, options->at, error) ? g_steal_pointer(&plot) : NULL;
}

Chart *
plot_banks(Source *source, const PlotOptions *options, GError **error)
{
    ProfileOptions wanted = { .by_pc = options->by_pc, .max_distinct = 1, .observe = plot_data_observe };
    g_autoptr(PlotData) plot = read_source(source, options, wanted, error);

    return plot != NULL ? banks_chart(plot, options->n_named_sites) : NULL;
}

static gboolean
check_request_number(const PlotData *plot, const PlottedSite *site, uint64_t number, unsigned n,
                     GError **error)
{
    g_autofree char *name = plotted_site_name(plot, site);

    return number <= n ||
           fail_input(error, "--request %" G_GUINT64_FORMAT ": the distinct %s of %s end at %u", number,
                      site->profile->tiles != NULL ? "operands" : "requests", name, n);
}

/* Points the view at the chosen request or operand of its site. `lanes` holds a request. */
static gboolean
choose_request(const PlotData *plot, uint64_t number, TileView *view, Lanes *lanes, GError **error)
{
    if (view->site->profile->tiles != NULL) {
        g_autoptr(GArray) operands = plotted_site_operands(view->site);

        if (!check_request_number(plot, view->site, number, operands->len, error))
            return FALSE;
        view->operand = g_array_index(operands, PlottedOperand, number - 1);
        return operand_is_placed(view->operand.operand) ||
               fail_input(error, "it is not known where the tile of %s lies; --at chooses another site",
                          view->site->profile->site->op.mnemonic);
    }

    g_autoptr(GPtrArray) requests = plotted_site_requests(view->site);

    if (!check_request_number(plot, view->site, number, requests->len, error))
        return FALSE;
    *lanes = ((Request *) requests->pdata[number - 1])->lanes;
    view->outlined = lanes;
    return TRUE;
}

/* The costliest site that has lanes, else the first tile operation, else NULL. */
static const PlottedSite *
choose_site(const PlotData *plot)
{
    for (unsigned i = 0; i < plot->sites->len; i++) {
        if (((const PlottedSite *) plot->sites->pdata[i])->profile->tiles == NULL)
            return plot->sites->pdata[i];
    }
    return plot->sites->len > 0 ? plot->sites->pdata[0] : NULL;
}

static PlotData *
read_one_request(Source *source, const PlotOptions *options, bool by_pc, TileView *view, Lanes *lanes,
                 GError **error)
{
    ProfileOptions wanted = { .by_pc = by_pc, .max_distinct = MAX_DISTINCT_REQUESTS };
    g_autoptr(PlotData) plot = read_source(source, options, wanted, error);

    if (plot == NULL)
        return NULL;
    *view = (TileView){ .site = choose_site(plot), .colourings = options->colourings };
    if (view->site == NULL) {
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "%s has no %sshared-memory access to draw",
                    source_name(source), plot->profile->complete ? "" : "known ");
        return NULL;
    }
    return choose_request(plot, options->request, view, lanes, error) ? g_steal_pointer(&plot) : NULL;
}

Chart *
plot_lanes(Source *source, const PlotOptions *options, GError **error)
{
    Lanes lanes;
    TileView view;
    g_autoptr(PlotData) plot = read_one_request(source, options, options->by_pc, &view, &lanes, error);

    if (plot != NULL && view.outlined == NULL) {
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "%s has no lanes; --kind tile draws its operands",
                    view.site->profile->site->op.mnemonic);
        return NULL;
    }
    return plot != NULL ? lanes_chart(plot, view.site, &lanes) : NULL;
}

/* The address that decides which tile shows a request: that of its first colliding lane, else of its first.
 */
static uint32_t
deciding_address(const TileView *view)
{
    const PlottedSite *site = view->site;
    const Lanes *lanes = view->outlined;
    ConflictShares shares;

    if (lanes == NULL)
        return view->operand.operand->address;
    share_out_conflicts(site->kernel->launch->arch, &site->profile->site->op, lanes, &shares);
    return lanes->shared[__builtin_ctz(shares.colliding_lanes != 0 ? shares.colliding_lanes : lanes->active)];
}

static Chart *
chart_region(const PlotData *plot, TileView *view, const Region *region, const Fix *fix, GError **error)
{
    if (region == NULL) {
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "the request lies in no array; --array declares one");
        return NULL;
    }

    g_autoptr(Tile) before = tile_new(view->site->kernel, region, NULL);
    g_autoptr(Tile) after = fix != NULL ? tile_new(view->site->kernel, region, fix) : NULL;

    view->before = before;
    view->after = after;
    return tile_chart(plot, view);
}

Chart *
plot_tile(Source *source, const PlotOptions *options, GError **error)
{
    Lanes lanes;
    TileView view;
    g_autoptr(PlotData) plot = read_one_request(source, options, true, &view, &lanes, error);

    if (plot == NULL)
        return NULL;

    g_autoptr(GPtrArray) regions = regions_find(view.site->kernel);

    return chart_region(plot, &view, region_at(regions, deciding_address(&view)), NULL, error);
}

static FixReport *
search_best_fixes(Source *source, const PlotData *plot, const PlotOptions *options, GError **error)
{
    g_autoptr(FixReport) report =
        fix_search(source, &(FixOptions){ .at = options->at, .max_fixes = 1 }, error);

    if (report != NULL && report->kernels->len != plot->profile->kernels->len) {
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "%s changed while it was read", source_name(source));
        return NULL;
    }
    return g_steal_pointer(&report);
}

static const KernelFixes *
fixes_of(const FixReport *report, const PlotData *plot, const KernelProfile *kernel)
{
    unsigned index = 0;

    g_ptr_array_find(plot->profile->kernels, kernel, &index);
    return report->kernels->pdata[index];
}

Chart *
plot_fix(Source *source, const PlotOptions *options, GError **error)
{
    Lanes lanes;
    TileView view;
    g_autoptr(PlotData) plot = read_one_request(source, options, true, &view, &lanes, error);
    g_autoptr(FixReport) report = plot != NULL ? search_best_fixes(source, plot, options, error) : NULL;

    if (report == NULL)
        return NULL;

    const KernelFixes *kernel = fixes_of(report, plot, view.site->kernel);
    uint32_t address = deciding_address(&view);

    for (unsigned i = 0; i < kernel->fixed->len; i++) {
        const RegionFixes *fixes = kernel->fixed->pdata[i];

        if (region_holds(fixes->region, address)) {
            g_autofree char *no_fix = g_strconcat("No layout that was tried helps. ", fixes->remainder, NULL);

            view.remark = best_fix_of(fixes) != NULL ? fixes->remainder : no_fix;
            return chart_region(plot, &view, fixes->region, best_fix_of(fixes), error);
        }
    }
    view.remark = view.site->profile->total.conflicts == 0 ? "There is nothing to fix." : "No fix was found.";
    return chart_region(plot, &view, region_at(kernel->regions, address), NULL, error);
}

static void
add_fixes(Page *page, const KernelProfile *kernel, const KernelFixes *found)
{
    for (unsigned i = 0; i < found->fixed->len; i++) {
        const RegionFixes *fixes = found->fixed->pdata[i];

        page_add_region(page, kernel, fixes->region, best_fix_of(fixes), fixes->remainder);
    }
    for (unsigned i = 0; i < found->regions->len; i++)
        page_add_region(page, kernel, found->regions->pdata[i], NULL, NULL);
    page_add_replay(page, kernel, found->after);
}

char *
plot_page(Source *source, const PlotOptions *options, GError **error)
{
    ProfileOptions wanted = { .by_pc = options->by_pc,
                              .with_global = source_options(source)->gpu != NULL,
                              .max_distinct = MAX_DISTINCT_REQUESTS };
    g_autoptr(PlotData) plot = read_source(source, options, wanted, error);
    g_autoptr(FixReport) report = NULL;

    if (plot == NULL)
        return NULL;
    if (options->with_fixes && plot->total.conflicts > 0) {
        report = search_best_fixes(source, plot, options, error);
        if (report == NULL)
            return NULL;
    }

    g_autoptr(Page) page = page_new(plot, source_text(source), source_options(source)->gpu);

    for (unsigned i = 0; report != NULL && i < report->kernels->len; i++)
        add_fixes(page, plot->profile->kernels->pdata[i], report->kernels->pdata[i]);
    return page_html(page);
}

/* Of a program it draws the kernel that loses the most time. */
Chart *
plot_timeline(Source *source, const PlotOptions *options, GError **error)
{
    const Gpu *gpu = source_options(source)->gpu;

    if (gpu == NULL || source_kind(source) == SOURCE_LAYOUT) {
        (void) fail_input(error, "--kind timeline needs compiled code, and a GPU such as --gpu h100");
        return NULL;
    }

    g_autoptr(Profile) profile = source_profile(source, NULL, error);

    if (profile == NULL)
        return NULL;

    g_autoptr(GHashTable) times =
        profile_times(source, profile, &(TimeOptions){ .timeline_cycles = options->end_cycle });
    g_autoptr(GPtrArray) groups = kernel_groups(profile);
    const KernelProfile *kernel =
        groups->len > 0 ? ((KernelGroup *) groups->pdata[0])->shapes->pdata[0] : NULL;
    const TimePrediction *time = kernel != NULL ? g_hash_table_lookup(times, kernel) : NULL;

    if (time == NULL || time->why_unknown != NULL)
        (void) fail_input(error, "%s has no timeline: %s", source_name(source),
                          time != NULL ? time->why_unknown : "it has no kernel");
    else if (time->timeline.n_cycles <= options->first_cycle)
        (void) fail_input(error, "--cycles: the simulation of %.80s ends at cycle %u", kernel->launch->name,
                          time->timeline.n_cycles);
    else
        return timeline_chart(kernel, time, gpu, options->first_cycle);
    return NULL;
}

static Chart *
measure_agreement(Source *source, const char *subject, GError **error)
{
    g_autoptr(GpuRun) run =
        gpu_run_of_source(source,
                          &(GpuRunOptions){ .seed = source_options(source)->seed,
                                            .progress = source_options(source)->progress },
                          error);
    g_autoptr(Validation) validation = validation_new();

    if (run == NULL) {
        g_prefix_error(error, "%s records no measurements, and measuring it failed: ", subject);
        return NULL;
    }
    if (!gpu_run_play(run, &validation->sink, error))
        return NULL;
    if (validation->requests->len == 0) {
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "%s has no request that the GPU can replay", subject);
        return NULL;
    }

    Chart *chart = agreement_chart(validation, subject, run->gpu.name);

    for (unsigned i = 0; i < run->notes->len; i++)
        chart_add_note(chart, run->notes->pdata[i]);
    return chart;
}

Chart *
plot_validation(Source *source, G_GNUC_UNUSED const PlotOptions *options, GError **error)
{
    g_autoptr(Validation) recorded = validation_new();
    g_autofree char *subject = g_path_get_basename(source_name(source));

    if (!source_read(source, &recorded->sink, error))
        return NULL;
    if (recorded->requests->len + recorded->launches->len == 0)
        return measure_agreement(source, subject, error);
    return agreement_chart(recorded, subject, "the measurements recorded in the trace");
}
