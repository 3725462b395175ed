/* banksim.h: predicting and reading a source. */
#include "api/banksim_private.h"

#include "base/error.h"

typedef struct {
    BanksimReport public;
    Profile *profile; /* holds the strings */
    GPtrArray *owned;
} Report;

typedef struct {
    Sink sink;
    const Launch *launch;
    BanksimVisitor visit;
    void *data;
    bool stopped;
} VisitSink;

BanksimCost
public_cost(const Totals *total, Basis basis)
{
    return (BanksimCost){ total->requests, total->wavefronts, total->conflicts,
                          total->cycles,   total->bytes_used, basis };
}

BanksimCost
public_profile_cost(const Profile *profile)
{
    Basis basis = BASIS_MEASURED;

    for (unsigned i = 0; i < profile->kernels->len; i++) {
        Basis weakest = kernel_basis(profile->kernels->pdata[i]);

        basis = MAX(basis, weakest);
    }
    return public_cost(&profile->total, basis);
}

static BanksimSite
public_site(const Launch *launch, const Site *site, BanksimCost cost)
{
    return (BanksimSite){ .kernel = launch->name,
                          .at = site->at != NULL ? site->at : "",
                          .op = site->op.mnemonic,
                          .pc = site->pc,
                          .cost = cost };
}

static void *
keep(Report *report, void *memory)
{
    g_ptr_array_add(report->owned, memory);
    return memory;
}

static const BanksimKernel *
public_kernel(Report *report, const KernelProfile *profile)
{
    const BanksimSite **sites = keep(report, g_new(const BanksimSite *, profile->sites->len));
    BanksimKernel kernel = { .name = profile->launch->name,
                             .n_launches = profile->n_launches,
                             .cost = public_cost(&profile->total, kernel_basis(profile)),
                             .n_sites = profile->sites->len,
                             .sites = sites };

    for (unsigned i = 0; i < profile->sites->len; i++) {
        const SiteProfile *row = profile->sites->pdata[i];
        BanksimSite site = public_site(profile->launch, row->site, public_cost(&row->total, row->basis));

        sites[i] = keep(report, g_memdup2(&site, sizeof site));
    }
    return keep(report, g_memdup2(&kernel, sizeof kernel));
}

static void
add_notes(Report *report, const KernelProfile *kernel, GPtrArray *notes)
{
    for (unsigned i = 0; i < kernel->notes->len; i++) {
        const ProfileNote *note = kernel->notes->pdata[i];
        const char *at = note->site != NULL ? note->site->site->at : "";

        g_ptr_array_add(notes, keep(report, g_strconcat(at[0] != '\0' ? at : kernel->launch->name, ": ",
                                                        note->text, NULL)));
    }
}

static BanksimReport *
public_report(Profile *profile)
{
    Report *report = g_new0(Report, 1);
    GPtrArray *notes = g_ptr_array_new();

    report->profile = profile;
    report->owned = g_ptr_array_new_with_free_func(g_free);

    const BanksimKernel **kernels = keep(report, g_new(const BanksimKernel *, profile->kernels->len));
    for (unsigned i = 0; i < profile->kernels->len; i++) {
        kernels[i] = public_kernel(report, profile->kernels->pdata[i]);
        add_notes(report, profile->kernels->pdata[i], notes);
    }
    report->public = (BanksimReport){ .arch = profile->arch->name,
                                      .complete = profile->complete,
                                      .cost = public_profile_cost(profile),
                                      .n_kernels = profile->kernels->len,
                                      .kernels = kernels,
                                      .n_notes = notes->len };
    report->public.notes = keep(report, g_ptr_array_free(notes, FALSE));
    return &report->public;
}

BanksimReport *
banksim_predict(const BanksimSource *source, BanksimError **error)
{
    PublicCall call = public_call_begin(source);
    g_autoptr(GError) cause = NULL;
    g_autoptr(Source) opened = source_open(&source->options, &cause);
    ProfileOptions options = { .by_pc = source->by_pc };
    g_autoptr(Profile) profile = opened != NULL ? source_profile(opened, &options, &cause) : NULL;

    return public_call_end(call, cause, error) ? public_report(g_steal_pointer(&profile)) : NULL;
}

void
banksim_report_free(BanksimReport *report)
{
    Report *whole = (Report *) report;

    if (whole == NULL)
        return;
    g_ptr_array_unref(whole->owned);
    profile_free(whole->profile);
    g_free(whole);
}

static gboolean
visit_launch(Sink *sink, const Launch *launch, G_GNUC_UNUSED GError **error)
{
    ((VisitSink *) sink)->launch = launch;
    return TRUE;
}

static gboolean
visit_request(Sink *sink, const Site *site, const Request *request, GError **error)
{
    VisitSink *self = (VisitSink *) sink;
    Cost cost = cost_of(self->launch->arch, &site->op, &request->lanes);
    Totals total = { op_has_wavefronts(&site->op), cost.wavefronts, cost.conflicts, cost.cycles,
                     cost.bytes_used };
    BanksimSite shown = public_site(self->launch, site, public_cost(&total, cost.basis));
    BanksimRequest visited = { .site = &shown,
                               .repeats = request->count,
                               .active = request->lanes.active,
                               .shared = request->lanes.shared,
                               .global = op_is_copy(&site->op) ? request->lanes.global : NULL };

    self->stopped = self->stopped || !self->visit(&visited, self->data);
    return !self->stopped || fail_input(error, "the visitor has seen enough");
}

bool
banksim_read(const BanksimSource *source, BanksimVisitor visit, void *data, BanksimError **error)
{
    PublicCall call = public_call_begin(source);
    g_autoptr(GError) cause = NULL;
    g_autoptr(Source) opened = source_open(&source->options, &cause);
    VisitSink sink = { .sink = { .begin_launch = visit_launch, .request = visit_request },
                       .visit = visit,
                       .data = data };

    if (opened != NULL)
        source_read(opened, &sink.sink, &cause);
    return public_call_end(call, sink.stopped ? NULL : cause, error);
}
