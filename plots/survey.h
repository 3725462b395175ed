/* What the pictures and the page draw from: a profile, its chosen sites in one ranking, and the banks in
 * which each site loses its wavefronts. */
#pragma once

#include "analysis/profile.h"
#include "plots/chart.h"

typedef struct {
    const KernelProfile *kernel;
    const SiteProfile *profile;
    uint32_t used_banks;
    double lost[N_BANKS]; /* adds up to the site's conflicts; needs survey_observe() */
} SurveySite;

typedef struct {
    const char *source_name;
    char *source_title; /* that name without its folders, as valid UTF-8 */
    Profile *profile;
    bool by_pc;
    GPtrArray *sites;   /* SurveySite, by conflicts, then cycles, then the profile's order; no shuffles */
    GPtrArray *kernels; /* KernelProfile, those of `sites`, in the same order */
    Totals total;       /* of `sites` */
    GHashTable *by_profile;
} Survey;

Survey *survey_new(const char *source_name, bool by_pc);
void survey_free(Survey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Survey, survey_free)

/* For ProfileOptions.observe, with the survey as its data. */
void survey_observe(const KernelProfile *kernel, const SiteProfile *site, const Request *request,
                    void *survey);

/* Takes over the profile, which needs ProfileOptions.max_distinct. Keeps the sites that match one of `at`, or
 * all when it is NULL. A pattern that matches nothing is an error. */
gboolean survey_finish(Survey *survey, Profile *profile, char **at, GError **error);

/* The site's distinct requests, by conflicts, then wavefronts, then first appearance. The worst is always
 * there; its count is 0 when the sample missed it. */
GPtrArray *survey_ranked_requests(const SurveySite *site);

/* "gemm.cu:42 LDS.128 (a)": the place without its folders, the op, and the array if it is just one. */
char *survey_site_name(const Survey *survey, const SurveySite *site);
/* A kernel with no name of its own is called after the source. */
const char *survey_kernel_name(const Survey *survey, const KernelProfile *kernel);
/* The name of the only kernel, else of the source. */
const char *survey_subject(const Survey *survey);

/* Says in small print what is not exact about the survey's figures. */
void survey_add_caveats(const Survey *survey, Chart *chart);
