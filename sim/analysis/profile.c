/* Reading a finished profile. profiler.c builds it. */
#include "analysis/profile.h"

#include "analysis/notes.h"
#include "base/text.h"
#include "base/wording.h"

#include <math.h>
#include <string.h>

void
totals_add(Totals *sum, const Totals *more)
{
    sum->requests += more->requests;
    sum->wavefronts += more->wavefronts;
    sum->conflicts += more->conflicts;
    sum->cycles += more->cycles;
    sum->bytes_used += more->bytes_used;
    sum->bulk_bytes += more->bulk_bytes;
    sum->tensor_cycles += more->tensor_cycles;
}

int
totals_compare_rank(const Totals *left, const Totals *right)
{
    if (left->conflicts != right->conflicts)
        return left->conflicts > right->conflicts ? -1 : 1;
    return (left->cycles < right->cycles) - (left->cycles > right->cycles);
}

int
losses_compare_rank(double left_us, const Totals *left, double right_us, const Totals *right)
{
    if (left_us != right_us)
        return left_us > right_us ? -1 : 1;
    return totals_compare_rank(left, right);
}

int
sites_compare_rank(gconstpointer a, gconstpointer b)
{
    const SiteProfile *left = *(SiteProfile *const *) a, *right = *(SiteProfile *const *) b;

    return losses_compare_rank(
        left->time_lost_us, site_has_only_examples(left) ? &left->examples : &left->total,
        right->time_lost_us, site_has_only_examples(right) ? &right->examples : &right->total);
}

const Totals *
site_sample(const SiteProfile *site)
{
    if (site_has_only_examples(site))
        return &site->examples;
    return site->drawn.requests > 0 ? &site->drawn : &site->total;
}

Totals
profile_examples(const Profile *profile)
{
    Totals sum = { 0 };

    for (guint k = 0; k < profile->kernels->len; k++) {
        const GPtrArray *sites = ((const KernelProfile *) profile->kernels->pdata[k])->sites;

        for (guint i = 0; i < sites->len; i++)
            totals_add(&sum, &((const SiteProfile *) sites->pdata[i])->examples);
    }
    return sum;
}

double
site_spread(const SiteProfile *site)
{
    double requests = MAX(site_sample(site)->requests, 1);
    double mean = site_sample(site)->wavefronts / requests;

    return sqrt(fmax(site->wavefronts_squared / requests - mean * mean, 0));
}

static bool
is_part_of(const char *at, const char *part)
{
    size_t length = strlen(part);

    for (const char *found = at; length > 0 && (found = strstr(found, part)) != NULL; found++) {
        bool starts_cleanly = found == at || found[-1] == '/' || found[-1] == ':';
        /* In "file:line:column", a lone number is a line. */
        bool is_column = found > at && found[-1] == ':' && strchr(at, ':') < found - 1 &&
                         found[length] == '\0' && g_ascii_isdigit(found[-2]);

        if (starts_cleanly && !is_column && (found[length] == '\0' || found[length] == ':'))
            return true;
    }
    return false;
}

bool
site_matches(const Site *site, const char *pattern)
{
    uint64_t pc;

    if (site->pc != NO_PC && g_ascii_strncasecmp(pattern, "0x", 2) == 0 &&
        parse_number(pattern, pattern + strlen(pattern), &pc) && pc == site->pc)
        return true;
    return g_ascii_strcasecmp(pattern, site->op.mnemonic) == 0 ||
           (site->at != NULL && is_part_of(site->at, pattern));
}

bool
note_leaves_gap(NoteKind kind)
{
    return kind == NOTE_UNMODELLED || kind == NOTE_DESCRIPTOR || kind == NOTE_UNKNOWN;
}

bool
profile_is_conflict_free(const Profile *profile)
{
    return profile->complete && profile->total.requests > 0 && profile->total.conflicts == 0;
}

bool
kernel_is_complete(const KernelProfile *kernel)
{
    for (guint i = 0; i < kernel->notes->len; i++) {
        if (note_leaves_gap(((const ProfileNote *) kernel->notes->pdata[i])->kind))
            return false;
    }
    return true;
}

Basis
kernel_basis(const KernelProfile *kernel)
{
    Basis basis = BASIS_MEASURED;

    for (guint i = 0; i < kernel->sites->len; i++)
        basis = MAX(basis, ((const SiteProfile *) kernel->sites->pdata[i])->basis);
    return basis;
}

char *
describe_note(const KernelProfile *kernel, const ProfileNote *note)
{
    GString *text = g_string_new(NULL);

    if (kernel != NULL)
        g_string_append_printf(text, "%s: ", kernel->launch->name);
    if (note->site != NULL && *note->site->site->at != '\0')
        g_string_append_printf(text, "%s: ", note->site->site->at);
    g_string_append(text, *note->text != '\0' ? note->text : note_kind_name(note->kind));
    if (note->count > 0)
        g_string_append_printf(text, " (%s)", counted(note->count, "instruction").text);
    return g_string_free(text, FALSE);
}

GStrv
describe_gaps(const Profile *profile)
{
    g_autoptr(GStrvBuilder) gaps = g_strv_builder_new();

    for (guint k = 0; k < profile->kernels->len; k++) {
        const KernelProfile *kernel = profile->kernels->pdata[k];
        g_autoptr(GPtrArray) notes = join_notes(kernel, false);

        for (guint i = 0; i < notes->len; i++) {
            const ProfileNote *note = notes->pdata[i];
            g_autofree char *text = note_leaves_gap(note->kind) ? describe_note(kernel, note) : NULL;

            if (text != NULL)
                g_strv_builder_add(gaps, text);
        }
    }
    return g_strv_builder_end(gaps);
}

void
profile_free(Profile *profile)
{
    g_ptr_array_unref(profile->kernels);
    g_free(profile);
}
