#include "command/warnings.h"

#include "analysis/callers.h"
#include "analysis/notes.h"
#include "command/terminal.h"

#include <string.h>

static bool
is_file_and_line(const char *at)
{
    const char *colon = strrchr(at, ':');

    if (colon == NULL || colon == at || g_str_has_prefix(at, "line:"))
        return false;
    return colon[1] != '\0' && colon[1 + strspn(colon + 1, "0123456789")] == '\0';
}

static void
print_diagnostic(const char *place, const char *severity, const char *message)
{
    g_autofree char *line = g_strdup_printf("%s: %s: %s", place, severity, message);
    g_autofree char *visible = printable(line);

    print_line(visible);
}

static void
print_warning(const KernelProfile *kernel, const Site *site, const char *source_name, const char *finding,
              const char *tag)
{
    const char *at = site != NULL ? site->at : "";
    bool placed = is_file_and_line(at), labelled = !placed && at[0] != '\0';
    g_autofree char *message = g_strdup_printf("%s%s%s, in %s [%s]", labelled ? at : "", labelled ? ": " : "",
                                               finding, kernel->launch->name, tag);

    print_diagnostic(placed ? at : source_name, "warning", message);
}

/* The rest of the inline chain, so that an editor can also jump into a helper or out to its caller. */
static void
print_frames(const Site *site)
{
    g_auto(GStrv) frames = g_strsplit(site->frames != NULL ? site->frames : "", "\n", -1);
    bool past_site = false;

    for (char **frame = frames; *frame != NULL; frame++) {
        if (strcmp(*frame, site->at) == 0)
            past_site = true;
        else if (is_file_and_line(*frame))
            print_diagnostic(*frame, "note", past_site ? "inlined here" : "the access itself is here");
    }
}

static char *
describe_conflicts(const SiteProfile *row)
{
    const Totals *total = &row->total;
    GString *text = g_string_new(NULL);

    g_string_printf(text, "%s has %s: %s wavefronts where %s would do", row->site->op.mnemonic,
                    counted(total->conflicts, "bank conflict").text, grouped(total->wavefronts).text,
                    grouped(total->wavefronts - total->conflicts).text);
    if (row->basis >= BASIS_ESTIMATE)
        g_string_append_printf(text, " (%s)", basis_name(row->basis));
    if (row->caller != NULL)
        g_string_append_printf(text, ", when called from %s", row->caller);
    return g_string_free(text, FALSE);
}

static void
print_kernel(const KernelProfile *kernel, const char *source_name)
{
    g_autoptr(GPtrArray) rows = kernel_rows(kernel);
    g_autoptr(GPtrArray) notes = join_notes(kernel, false);

    for (unsigned i = 0; i < rows->len; i++) {
        const SiteProfile *row = rows->pdata[i];

        if (row->total.conflicts == 0)
            continue;
        g_autofree char *finding = describe_conflicts(row);
        print_warning(kernel, row->site, source_name, finding, "bank-conflict");
        print_frames(row->site);
    }
    for (unsigned i = 0; i < notes->len; i++) {
        const ProfileNote *note = notes->pdata[i];

        if (note_leaves_gap(note->kind))
            print_warning(kernel, note->site != NULL ? note->site->site : NULL, source_name, note->text,
                          "incomplete");
    }
}

void
warnings_print(const Profile *profile, const char *source_name)
{
    for (unsigned i = 0; i < profile->kernels->len; i++)
        print_kernel(profile->kernels->pdata[i], source_name);
}
