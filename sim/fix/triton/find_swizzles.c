#include "fix/triton/find_swizzles.h"

#include "analysis/diagnosis/site_choice.h"
#include "base/error.h"
#include "base/wording.h"
#include "fix/triton/recompile.h"
#include "sass/triton/cache_entry.h"

enum {
    SAMPLED_REQUESTS = 1 << 13,
};

char *
gluon_layout(const TritonTile *tile, TritonSwizzle swizzle)
{
    return g_strdup_printf("gl.SwizzledSharedLayout(vec=%u, per_phase=%u, max_phase=%u, order=%s)",
                           swizzle.vec, swizzle.per_phase, swizzle.max_phase, tile->order);
}

static void
clear_tile_fixes(void *fixes)
{
    g_array_unref(((TileFixes *) fixes)->fixes);
}

void
triton_fix_report_free(TritonFixReport *report)
{
    g_clear_pointer(&report->before, profile_free);
    g_array_unref(report->tiles);
    g_ptr_array_unref(report->others);
    g_ptr_array_unref(report->warnings);
    ttgir_free(report->ttgir);
    g_free(report);
}

/* Without line information, any site may be any tile's. */
static bool
may_touch(const SiteProfile *site, const TritonTile *tile)
{
    return tile->at == NULL || triton_tile_is_used_at(tile, site->site->at);
}

static void
add_tiles(TritonFixReport *report, const KernelProfile *kernel, const GPtrArray *conflicting,
          unsigned max_fixes)
{
    const GPtrArray *tiles = ttgir_tiles(report->ttgir);

    for (unsigned t = 0; t < tiles->len; t++) {
        bool has_conflicts = false;

        for (unsigned s = 0; s < conflicting->len; s++)
            has_conflicts |= may_touch(conflicting->pdata[s], tiles->pdata[t]);
        if (!has_conflicts)
            continue;

        TileFixes fixes = { tiles->pdata[t],
                            promising_swizzles(kernel, report->before->arch, tiles->pdata[t], max_fixes) };

        g_array_append_val(report->tiles, fixes);
    }
}

static void
add_other_lines(TritonFixReport *report, const GPtrArray *conflicting)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

    for (unsigned s = 0; s < conflicting->len; s++) {
        const SiteProfile *site = conflicting->pdata[s];
        const char *at = site->site->at, *operation = ttgir_operation_at(report->ttgir, at);
        bool is_other = g_hash_table_add(seen, (char *) at);
        uint64_t conflicts = 0;

        for (unsigned t = 0; t < report->tiles->len; t++)
            is_other &= !may_touch(site, g_array_index(report->tiles, TileFixes, t).tile);
        for (unsigned same = s; is_other && same < conflicting->len; same++) {
            const SiteProfile *other = conflicting->pdata[same];

            conflicts += g_str_equal(other->site->at, at) ? other->total.conflicts : 0;
        }
        if (is_other)
            g_ptr_array_add(report->others,
                            g_strdup_printf("%s: %s in %s", *at != '\0' ? at : "no line",
                                            counted(conflicts, "conflict").text,
                                            operation != NULL ? operation : site->site->op.mnemonic));
    }
}

static const char *
advise_on_the_rest(const TritonFixReport *report, bool is_gluon)
{
    if (report->others->len > 0 && !is_gluon)
        return "Triton's compiler chooses these layouts, and a @triton.jit kernel cannot set them. Other "
               "block sizes or another num_warps change its choice. In Gluon the kernel sets them, and fix "
               "gives the SwizzledSharedLayout.";
    if (report->others->len > 0)
        return "These are not in a SwizzledSharedLayout, which is all that fix varies. Triton lays out the "
               "memory of conversions and reductions itself, so other layouts of their tensors may help.";
    return report->tiles->len > 0 && report->after.conflicts > 0
               ? "Conflicts remain. Other layouts of the tensors that are loaded and stored may remove them, "
                 "and `banksim explain` gives their cause."
               : NULL;
}

/* The kernel's TTGIR with the trial of one tile, or with the best fix of each if `only` is NULL. */
static char *
edited_ttgir(const TritonFixReport *report, const TileFixes *only, unsigned trial)
{
    GPtrArray *tiles = (GPtrArray *) ttgir_tiles(report->ttgir);
    g_autofree TritonSwizzle *swizzles = g_new(TritonSwizzle, tiles->len);

    for (unsigned t = 0; t < tiles->len; t++)
        swizzles[t] = ((const TritonTile *) tiles->pdata[t])->swizzle;
    for (unsigned i = 0, t; i < report->tiles->len; i++) {
        const TileFixes *fixes = &g_array_index(report->tiles, TileFixes, i);

        if ((only == NULL || fixes == only) && trial < fixes->fixes->len &&
            g_ptr_array_find(tiles, fixes->tile, &t))
            swizzles[t] = g_array_index(fixes->fixes, SwizzleTrial, trial).swizzle;
    }
    return ttgir_with_swizzles(report->ttgir, swizzles);
}

/* Replaces the estimates. The entry's own TTGIR goes first, to see that Triton still makes the same of it. */
static gboolean
recompile_trials(const Source *source, TritonFixReport *report, GError **error)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    const Profile *before = report->before;

    g_ptr_array_add(texts, g_strdup(source_triton_entry(source)->ttgir));
    for (unsigned t = 0; t < report->tiles->len; t++) {
        const TileFixes *fixes = &g_array_index(report->tiles, TileFixes, t);

        for (unsigned i = 0; i < fixes->fixes->len; i++)
            g_ptr_array_add(texts, edited_ttgir(report, fixes, i));
    }

    g_autoptr(GPtrArray) profiles = triton_recompile(source, texts, error);

    if (profiles == NULL)
        return FALSE;
    if (((const Profile *) profiles->pdata[0])->total.wavefronts != before->total.wavefronts)
        return fail_input(error, "the entry's own TTGIR now compiles to other code");
    for (unsigned t = 0, next = 1; t < report->tiles->len; t++) {
        GArray *trials = g_array_index(report->tiles, TileFixes, t).fixes;

        for (unsigned i = 0; i < trials->len; i++) {
            const Profile *after = profiles->pdata[next++];

            g_array_index(trials, SwizzleTrial, i).after =
                after != NULL && (after->complete || !before->complete) ? after->total : before->total;
        }
    }
    return TRUE;
}

/* A count that was `now`, after one more fix, which alone takes it from `before` to `alone`. */
static uint64_t
after_another_fix(uint64_t now, uint64_t before, uint64_t alone)
{
    return now + alone - MIN(now + alone, before);
}

/* Returns how many tiles have a fix. Their gains are taken to add up. */
static unsigned
keep_best(TritonFixReport *report, unsigned max_fixes)
{
    const Totals *before = &report->before->total;
    unsigned n_fixed = 0;

    for (unsigned t = 0; t < report->tiles->len; t++) {
        GArray *trials = g_array_index(report->tiles, TileFixes, t).fixes;
        unsigned n_kept = 0;

        g_array_sort(trials, swizzle_trials_compare);
        while (n_kept < MIN(trials->len, max_fixes) &&
               totals_are_cheaper(&g_array_index(trials, SwizzleTrial, n_kept).after, before))
            n_kept++;
        g_array_set_size(trials, n_kept);
        if (n_kept == 0)
            continue;

        const Totals *best = &g_array_index(trials, SwizzleTrial, 0).after;
        Totals *after = &report->after;

        n_fixed++;
        after->requests = after_another_fix(after->requests, before->requests, best->requests);
        after->wavefronts = after_another_fix(after->wavefronts, before->wavefronts, best->wavefronts);
        after->conflicts = after_another_fix(after->conflicts, before->conflicts, best->conflicts);
        after->cycles = after_another_fix(after->cycles, before->cycles, best->cycles);
        after->bytes_used = after_another_fix(after->bytes_used, before->bytes_used, best->bytes_used);
    }
    return n_fixed;
}

static gboolean
recompile_together(const Source *source, TritonFixReport *report, GError **error)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(texts, edited_ttgir(report, NULL, 0));

    g_autoptr(GPtrArray) profiles = triton_recompile(source, texts, error);

    if (profiles != NULL)
        report->after = ((const Profile *) profiles->pdata[0])->total;
    return profiles != NULL;
}

static void
try_swizzles(const Source *source, TritonFixReport *report, unsigned max_fixes)
{
    g_autoptr(GError) error = NULL;

    report->is_recompiled = recompile_trials(source, report, &error);
    if (keep_best(report, max_fixes) > 1 && report->is_recompiled)
        report->is_recompiled = recompile_together(source, report, &error);
    if (error != NULL)
        g_ptr_array_add(
            report->warnings,
            g_strdup_printf("the counts after a fix are estimates, as the kernel was not compiled again. "
                            "BANKSIM_PYTHON3 chooses the Python for that. %s",
                            g_strdelimit(error->message, "\n", ' ')));
}

TritonFixReport *
triton_fix_search(Source *source, const FixOptions *options, GError **error)
{
    const TritonEntry *entry = source_triton_entry(source);
    g_autoptr(TritonFixReport) report = g_new0(TritonFixReport, 1);
    g_autoptr(GPtrArray) conflicting = g_ptr_array_new();
    unsigned max_fixes = fixes_to_keep(options);

    report->ttgir = ttgir_read(entry->ttgir != NULL ? entry->ttgir : "");
    report->tiles = g_array_new(FALSE, FALSE, sizeof(TileFixes));
    g_array_set_clear_func(report->tiles, clear_tile_fixes);
    report->others = g_ptr_array_new_with_free_func(g_free);
    report->warnings = g_ptr_array_new_with_free_func(g_free);
    report->before =
        source_profile(source, &(ProfileOptions){ .by_pc = true, .max_distinct = SAMPLED_REQUESTS }, error);
    if (report->before == NULL || !check_sites_named(report->before, options->at, error))
        return NULL;

    const KernelProfile *kernel = report->before->kernels->pdata[0];

    for (unsigned i = 0; i < kernel->sites->len; i++) {
        SiteProfile *site = kernel->sites->pdata[i];

        if (site->total.conflicts > 0 && (options->at == NULL || site_is_named(site, options->at)))
            g_ptr_array_add(conflicting, site);
    }
    if (entry->ttgir == NULL)
        g_ptr_array_add(report->warnings, g_strdup("the entry has no TTGIR, so its layouts are not known"));
    if (entry->is_gluon)
        add_tiles(report, kernel, conflicting, max_fixes);
    add_other_lines(report, conflicting);
    report->after = report->before->total;
    if (report->tiles->len > 0)
        try_swizzles(source, report, max_fixes);
    report->advice = advise_on_the_rest(report, entry->is_gluon);
    return g_steal_pointer(&report);
}
