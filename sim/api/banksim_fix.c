/* banksim.h: the fix search. */
#include "api/banksim_private.h"

#include "fix/find.h"

typedef struct {
    BanksimFixes public;
    FixReport *report; /* holds the strings */
    GPtrArray *fixes;
} Fixes;

static void
add_region(GPtrArray *fixes, const KernelFixes *kernel, const RegionFixes *region)
{
    for (unsigned rank = 0; rank < region->fixes->len; rank++) {
        const Fix *fix = region->fixes->pdata[rank];
        BanksimFix public = { .kernel = kernel->profile->launch->name,
                              .array = region->region->array->name,
                              .rank = rank,
                              .kind = fix_kind_name(fix->kind),
                              .title = fix->code.title,
                              .code = fix->code.c,
                              .cute = fix->code.cute,
                              .bytes_added = fix->bytes_added,
                              .cost_before = public_cost(&region->before, region->basis),
                              .cost_after = public_cost(&fix->after, region->basis) };

        g_ptr_array_add(fixes, g_memdup2(&public, sizeof public));
    }
}

static BanksimFixes *
public_fixes(FixReport *report)
{
    Fixes *whole = g_new0(Fixes, 1);

    whole->report = report;
    whole->fixes = g_ptr_array_new_with_free_func(g_free);
    for (unsigned k = 0; k < report->kernels->len; k++) {
        const KernelFixes *kernel = report->kernels->pdata[k];

        for (unsigned r = 0; r < kernel->fixed->len; r++)
            add_region(whole->fixes, kernel, kernel->fixed->pdata[r]);
    }
    whole->public = (BanksimFixes){ .complete = report->before->complete,
                                    .cost_before = public_profile_cost(report->before),
                                    .cost_after = public_profile_cost(report->after),
                                    .n_fixes = whole->fixes->len,
                                    .fixes = (const BanksimFix *const *) whole->fixes->pdata,
                                    .layout = report->layout };
    return &whole->public;
}

BanksimFixes *
banksim_fix(const BanksimSource *source, BanksimError **error)
{
    PublicCall call = public_call_begin(source);
    g_autoptr(GError) cause = NULL;
    g_autoptr(Source) opened = source_open(&source->options, &cause);
    FixOptions options = { public_source_list(source, LIST_SITES), source->max_fixes, source->no_descriptor };
    g_autoptr(FixReport) report = opened != NULL ? fix_search(opened, &options, &cause) : NULL;

    return public_call_end(call, cause, error) ? public_fixes(g_steal_pointer(&report)) : NULL;
}

void
banksim_fixes_free(BanksimFixes *fixes)
{
    Fixes *whole = (Fixes *) fixes;

    if (whole == NULL)
        return;
    g_ptr_array_unref(whole->fixes);
    fix_report_free(whole->report);
    g_free(whole);
}
