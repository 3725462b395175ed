#include "fix/proof/attempt.h"

#include "base/error.h"
#include "base/pool.h"
#include "base/text.h"
#include "fix/proof/results.h"
#include "sass/binary/toolchain.h"
#include "timing/floors.h"
#include "timing/kernel_time.h"

static char *
describe_choices(const GArray *choices)
{
    GString *text = g_string_new(NULL);

    for (unsigned i = 0; i < choices->len; i++) {
        const Choice *choice = &g_array_index(choices, Choice, i);

        g_string_append(text, i > 0 ? ", " : "");
        if (choice->array == NULL)
            g_string_append(text, "thread order");
        else
            g_string_append_printf(text, "%s: %s", choice->array->region->array->name,
                                   fix_kind_name(choice->fix->kind));
    }
    return g_string_free(text, FALSE);
}

Attempt *
attempt_new(const Original *original, GArray *choices, Patch *patch)
{
    Attempt attempt = { original, g_array_ref(choices), describe_choices(choices), patch,
                        .kernels = g_new0(KernelVersion, original->report->kernels->len) };

    return g_memdup2(&attempt, sizeof attempt);
}

static void
close_source(Attempt *attempt)
{
    g_clear_pointer(&attempt->old_launches, g_ptr_array_unref);
    g_clear_pointer(&attempt->source, source_free);
}

void
attempt_close(Attempt *attempt)
{
    close_source(attempt);
    g_clear_pointer(&attempt->overlay, overlay_free);
    g_free((char *) g_steal_pointer(&attempt->options.path));
    g_clear_pointer(&attempt->options.include_dirs, g_strfreev);
    g_clear_pointer(&attempt->options.compiler_flags, g_strfreev);
}

void
attempt_free(Attempt *attempt)
{
    attempt_close(attempt);
    g_array_unref(attempt->choices);
    g_clear_pointer(&attempt->after, profile_free);
    patch_free(attempt->patch);
    g_free(attempt->kernels);
    g_free(attempt->title);
    g_free(attempt->why);
    g_free(attempt);
}

/* The kernels' profiles must be set, and be the profile's. */
static void
measure(const Original *original, Source *source, const Profile *profile, KernelVersion *kernels)
{
    CompiledKernel *compiled = source_compiled_kernel(source);
    g_autoptr(GPtrArray) times =
        compiled == NULL && source_options(source)->gpu != NULL ? time_kernels(source, profile, NULL) : NULL;

    for (unsigned i = 0; original->gpu != NULL && i < original->report->kernels->len; i++) {
        KernelVersion *kernel = &kernels[i];
        g_autoptr(TimePrediction) own =
            compiled != NULL ? time_compiled_kernel(compiled, kernel->profile, original->gpu, NULL) : NULL;
        const TimePrediction *time = own;
        unsigned index;
        Floors floors;

        if (times != NULL && g_ptr_array_find(profile->kernels, kernel->profile, &index))
            time = times->pdata[index];
        kernel->time_us = time != NULL ? time->as_is.us : 0;
        if (kernel_floors(kernel->profile, original->gpu, &floors))
            kernel->floor_us = cycles_to_microseconds(original->gpu, floors.cycles[floors.largest]);
    }
}

void
original_measure(Original *original)
{
    const Profile *before = original->report->before;

    original->kernels = g_new0(KernelVersion, before->kernels->len);
    for (unsigned i = 0; i < before->kernels->len; i++)
        original->kernels[i].profile = before->kernels->pdata[i];
    measure(original, original->source, before, original->kernels);
}

/* An absolute path in an #include, or in $CPATH, leads past the overlay to the user's own file. */
static gboolean
check_headers_replaced(const Attempt *attempt, GError **error)
{
    CompiledOptions options = source_compiled_options(attempt->source);

    for (unsigned i = 0; i < attempt->patch->files->len; i++) {
        const char *path = ((const EditedFile *) attempt->patch->files->pdata[i])->path;

        if (!g_str_equal(path, source_options(attempt->original->source)->path) &&
            toolchain_reads(&options, path))
            return fail_input(
                error, "%s is included by an absolute path, so its edited copy cannot be compiled", path);
    }
    return TRUE;
}

static gboolean
open_edited(Attempt *attempt, GError **error)
{
    const SourceOptions *own = source_options(attempt->original->source);
    SourceOptions *options = &attempt->options;

    attempt->overlay = overlay_new(attempt->original->sources, attempt->patch, error);
    if (attempt->overlay == NULL)
        return FALSE;
    *options = *own;
    options->path = overlay_path(attempt->overlay, own->path);
    options->include_dirs = overlay_words(attempt->overlay, own->include_dirs);
    options->compiler_flags = overlay_words(attempt->overlay, own->compiler_flags);
    options->arrays = NULL;
    options->cache = NULL; /* no later call could use a build of the overlay */
    if (own->run) {
        /* An interrupt then ends the fix, and not only this run. */
        options->process = (ProcessOptions){ .is_rerun = true, .is_unattended = true };
        compare_launches_as_they_run(attempt);
    } else {
        options->dynamic_shared_bytes += attempt->patch->dynamic_bytes_added;
        options->progress = NULL;
    }
    attempt->source = source_open(options, error);
    return attempt->source != NULL && check_headers_replaced(attempt, error);
}

/* Finds each of the original's kernels in the edited version. */
static gboolean
match_kernels(Attempt *attempt, GError **error)
{
    const Profile *before = attempt->original->report->before, *after = attempt->after;

    if (after->program.exit_status != before->program.exit_status)
        return fail_input(error, "the program then exits with status %d", after->program.exit_status);
    for (unsigned i = 0; i < before->kernels->len; i++) {
        const KernelProfile *old = before->kernels->pdata[i], *edited = NULL;

        for (unsigned j = 0; edited == NULL && j < after->kernels->len; j++) {
            const KernelProfile *other = after->kernels->pdata[(i + j) % after->kernels->len];

            edited = launch_equal(old->launch, other->launch) ? other : NULL;
        }
        if (edited == NULL)
            return fail_input(error, "the program then makes other launches");
        if (kernel_is_complete(old) && !kernel_is_complete(edited))
            return fail_input(error, "banksim cannot price all of the patched code");
        attempt->kernels[i].profile = edited;
    }
    return TRUE;
}

static void
run(void *task, G_GNUC_UNUSED void *data)
{
    Attempt *attempt = task;
    g_autoptr(GError) error = NULL;

    if (open_edited(attempt, &error))
        attempt->after = source_profile(attempt->source, &(ProfileOptions){ .by_pc = true }, &error);
    if (attempt->after != NULL && match_kernels(attempt, &error)) {
        measure(attempt->original, attempt->source, attempt->after, attempt->kernels);
        attempt->kernels[0].is_changed |= !attempt->options.run;
        return;
    }

    g_autofree char *line = first_error_line(error->message);

    attempt->failure = OBJECTION_FAILS;
    g_free(attempt->why);
    attempt->why = attempt->overlay != NULL ? overlay_message(attempt->overlay, line) : g_strdup(line);
}

void
attempts_run(Attempt *const *attempts, unsigned n_attempts)
{
    Pool *pool = pool_new(run, NULL, n_attempts);

    for (unsigned i = 0; i < n_attempts; i++) {
        if (!source_options(attempts[i]->original->source)->run) {
            pool_push(pool, attempts[i]);
            continue;
        }
        run(attempts[i], NULL);
        close_source(attempts[i]);
    }
    pool_free(pool);
}

unsigned
blocks_per_sm_of(const KernelVersion *kernel)
{
    Occupancy occupancy = { 0 };

    launch_occupancy(kernel->profile->launch, &occupancy);
    return occupancy.blocks_per_sm;
}

/* Times are estimates and floors are exact, so a small gain is not trusted where the largest floor rises by
 * more. Floors do not see latency, so without times a lost block per SM counts as slower unless the floor
 * falls. */
static bool
is_slower(const KernelVersion *old, const KernelVersion *edited)
{
    const double doubt = 1.05, noise = 1.001;

    if (old->time_us > 0 && edited->time_us > 0)
        return edited->time_us * (edited->floor_us > old->floor_us * doubt ? doubt : 1) >
               old->time_us * noise;
    return edited->floor_us > old->floor_us ||
           (edited->floor_us == old->floor_us && blocks_per_sm_of(edited) < blocks_per_sm_of(old));
}

/* For as many launches as the original has. Requests that may run any number of times count once. */
static Totals
totals_of(const KernelVersion *old, const KernelVersion *version)
{
    const KernelProfile *kernel = version->profile;
    long double scale = (long double) old->profile->n_launches / kernel->n_launches;
    Totals total = { .conflicts = kernel->total.conflicts * scale, .cycles = kernel->total.cycles * scale };

    for (unsigned i = 0; i < kernel->sites->len; i++)
        totals_add(&total, &((const SiteProfile *) kernel->sites->pdata[i])->examples);
    return total;
}

static bool
gains(const KernelFixes *fixes, const KernelVersion *old, const KernelVersion *edited)
{
    uint64_t before = totals_of(old, old).conflicts, after = totals_of(old, edited).conflicts;
    bool unpads = fixes->fixed->len > 0 && ((const RegionFixes *) fixes->fixed->pdata[0])->unpad;

    return after < before || (unpads && after == before &&
                              edited->profile->launch->shared_bytes < old->profile->launch->shared_bytes);
}

static void
object(Standing *standing, Objection objection, const char *why)
{
    if (objection > standing->objection) {
        standing->objection = objection;
        standing->why = why;
    }
}

/* The notes on a whole program come as a kernel without a grid. */
static Standing
add_up(const Original *original, const KernelVersion *kernels, const bool *is_counted)
{
    Standing sum = { 0 };
    bool is_timed = true;

    for (unsigned i = 0; i < original->report->kernels->len; i++) {
        const KernelVersion *old = &original->kernels[i], *edited = &kernels[i];
        bool has_times = old->time_us > 0 && edited->time_us > 0;

        if ((is_counted != NULL && !is_counted[i]) || old->profile->launch->grid.x == 0)
            continue;

        Totals total = totals_of(old, edited);

        totals_add(&sum.total, &total);
        sum.cost_us += (double) old->profile->n_launches * (has_times ? edited->time_us : edited->floor_us);
        is_timed &= has_times;
    }
    sum.time_us = is_timed ? sum.cost_us : 0;
    return sum;
}

Standing
original_standing(const Original *original)
{
    return add_up(original, original->kernels, NULL);
}

Standing
attempt_standing(const Attempt *attempt, const bool *is_counted)
{
    if (attempt->failure != OBJECTION_NONE)
        return (Standing){ .objection = attempt->failure, .why = attempt->why };

    const Original *original = attempt->original;
    Standing standing = add_up(original, attempt->kernels, is_counted);
    bool has_gain = false;

    for (unsigned i = 0; i < original->report->kernels->len; i++) {
        const KernelVersion *old = &original->kernels[i], *edited = &attempt->kernels[i];
        const Comparison *comparison = &edited->comparison;

        if ((is_counted != NULL && !is_counted[i]) || !edited->is_changed)
            continue;
        has_gain |= gains(original->report->kernels->pdata[i], old, edited);
        object(&standing, is_slower(old, edited) ? OBJECTION_SLOWER : OBJECTION_NONE, NULL);
        if (edited->n_compared > 0 && !comparison_is_proof(comparison))
            object(&standing, comparison->differs ? OBJECTION_DIFFERS : OBJECTION_UNPROVEN, comparison->why);
    }
    object(&standing, has_gain ? OBJECTION_NONE : OBJECTION_NO_GAIN, NULL);
    return standing;
}
