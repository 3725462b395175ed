#include "plots/lanes.h"

#include "analysis/diagnosis/diagnosis.h"
#include "base/wording.h"
#include "plots/conflict_shares.h"

enum {
    ELEMENT_COLUMNS = 32,
};

static void
add_lanes(Chart *chart, const PlottedSite *site, const Lanes *lanes, const ConflictShares *shares,
          const char *table)
{
    const Op *op = &site->profile->site->op;
    g_autoptr(GPtrArray) regions = regions_find(site->kernel);
    g_autoptr(GPtrArray) elements = g_ptr_array_new_with_free_func(g_free);

    chart_set_text(chart, "lanes_table", table, ELEMENT_COLUMNS);
    chart_begin_table(chart, table, "lane bank wavefront collides");
    for (unsigned lane = 0; lane < op->n_lanes; lane++) {
        if (!lane_is_in(lanes->active, lane)) {
            g_ptr_array_add(elements, g_strdup("inactive"));
            continue;
        }
        g_ptr_array_add(elements, element_name(regions, lanes->shared[lane]));
        for (unsigned i = 0; i < banks_per_lane(op); i++)
            chart_add_row(chart, lane, bank_of(lanes->shared[lane]) + i,
                          shares->service.lane_wavefront[lane] + 1,
                          lane_is_in(shares->colliding_lanes, lane));
    }
    chart_set_texts(chart, "element", elements, ELEMENT_COLUMNS);
    chart_set_text(chart, "element_heading", site->kernel->arrays->len > 0 ? "Element" : "Address",
                   ELEMENT_COLUMNS);
}

static void
add_phases(Chart *chart, const ConflictShares *shares)
{
    const Service *service = &shares->service;
    g_autoptr(GPtrArray) costs = g_ptr_array_new_with_free_func(g_free);

    chart_begin_table(chart, "crowded", "bank first_lane last_lane wavefronts");
    for (unsigned phase = 0; phase < service->n_phases; phase++) {
        unsigned first_lane = phase * service->lanes_per_phase;

        g_ptr_array_add(costs, g_strdup(counted(service->phase_wavefronts[phase], "wavefront").text));
        for (unsigned bank = 0; bank < N_BANKS; bank++)
            if (service->bank_depth[phase][bank] > 1 && shares->bank_share[bank] > 0)
                chart_add_row(chart, bank, first_lane, first_lane + service->lanes_per_phase - 1,
                              service->bank_depth[phase][bank]);
    }
    chart_set_texts(chart, "phase", costs, ELEMENT_COLUMNS);
    chart_set_number(chart, "lanes_per_phase", service->lanes_per_phase);
}

void
lanes_add_request(Chart *chart, const PlottedSite *site, const Lanes *lanes, const char *table)
{
    const Op *op = &site->profile->site->op;
    ConflictShares shares;

    share_out_conflicts(site->kernel->launch->arch, op, lanes, &shares);
    add_lanes(chart, site, lanes, &shares, table);
    add_phases(chart, &shares);
    if (op_is_copy(op))
        chart_add_note(chart,
                       "The cost of cp.async also depends on its global addresses, which are not drawn.");
}

Chart *
lanes_chart(const PlotData *plot, const PlottedSite *site, const Lanes *lanes)
{
    const Arch *arch = site->kernel->launch->arch;
    Service service;

    service_of(arch, &site->profile->site->op, lanes, &service);

    g_autofree char *name = plotted_site_name(plot, site);
    g_autofree char *title = g_strdup_printf("One request of %s", name);
    Figure wavefronts = counted(service.cost.wavefronts, "wavefront");
    Figure conflicts = counted(service.cost.conflicts, "conflict");
    g_autofree char *subtitle =
        g_strdup_printf("%s: %s and %s on %s%s", plotted_kernel_name(plot, site->kernel), wavefronts.text,
                        conflicts.text, arch->name, service.paired ? "; lanes pair" : "");
    Chart *chart = chart_new("lanes.gp", title, subtitle);

    lanes_add_request(chart, site, lanes, "cells");
    if (site->profile->site->op.kind == OP_ATOMIC_CAS)
        chart_add_note(chart, "Every wavefront of a compare-and-swap counts twice.");
    plot_data_add_caveats(plot, chart);
    return chart;
}
