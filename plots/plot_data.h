/* What the pictures and the page draw from: a profile, its chosen sites in one ranking, and the banks in
 * which each site loses its wavefronts. */
#pragma once

#include "analysis/profile.h"
#include "plots/chart.h"

typedef struct {
    const KernelProfile *kernel;
    const SiteProfile *profile;
    uint32_t used_banks;
    double lost[N_BANKS]; /* adds up to the site's conflicts; needs plot_data_observe() */
} PlottedSite;

typedef struct {
    const char *source_name;
    char *source_title; /* that name without its folders, as valid UTF-8 */
    Profile *profile;
    bool by_pc;
    GPtrArray *sites;   /* PlottedSite, ranked as a kernel's are; they move data */
    GPtrArray *kernels; /* KernelProfile, those of `sites`, in the same order */
    Totals total;       /* of `sites` */
    GHashTable *times;  /* from profile_times(), owned; or NULL */
    GHashTable *by_profile;
} PlotData;

PlotData *plot_data_new(const char *source_name, bool by_pc);
void plot_data_free(PlotData *plot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PlotData, plot_data_free)

/* For ProfileOptions.observe, with the PlotData as its data. */
void plot_data_observe(const KernelProfile *kernel, const SiteProfile *site, const Request *request,
                       void *plot);

/* Takes over the profile, which needs ProfileOptions.max_distinct. Keeps the sites that match one of `at`, or
 * all when it is NULL. A pattern that matches nothing is an error. */
gboolean plot_data_finish(PlotData *plot, Profile *profile, char **at, GError **error);

/* The site's distinct requests, by conflicts, then wavefronts, then first appearance. The worst is always
 * there; its count is 0 when the sample missed it. */
GPtrArray *plotted_site_requests(const PlottedSite *site);

typedef struct {
    const TileOperand *operand;
    const char *name; /* "A", "Destination" */
    uint64_t count;
} PlottedOperand;

/* The same for a tile operation: the PlottedOperands of its distinct requests, in the order first seen. */
GArray *plotted_site_operands(const PlottedSite *site);

/* "gemm.cu:42 LDS.128 (a)": the place without its folders, the op, and the array if it is just one. */
char *plotted_site_name(const PlotData *plot, const PlottedSite *site);
/* A kernel with no name of its own is called after the source. */
const char *plotted_kernel_name(const PlotData *plot, const KernelProfile *kernel);
/* The name of the only kernel, else of the source. */
const char *plot_data_subject(const PlotData *plot);

/* "Bank conflicts in transpose". It says "No" only where everything was counted. */
char *plot_data_title(const PlotData *plot);
/* diagnose() of the site's worst request, after the caller that made it if there are several. */
char *plotted_site_cause(const PlottedSite *site, const GPtrArray *regions);

/* Says in small print what is not exact about the plotted figures. */
void plot_data_add_caveats(const PlotData *plot, Chart *chart);
