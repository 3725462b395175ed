#include "command/fix.h"
#include "command/table.h"
#include "fix/proof/conclusion.h"
#include "timing/kernel_time.h"

#include <string.h>

bool
fix_print_times(const Proof *proof, const KernelFixes *kernel)
{
    TimeChange time = proof_times(proof, kernel);

    if (time.before_us == 0 || time.after_us == 0)
        return false;

    double gain = time.before_us / time.after_us;
    g_autofree char *verdict = gain < LEAST_SPEED_UP
                                   ? g_strdup("no faster")
                                   : g_strdup_printf("%.*f× faster", gain < 2 ? 2 : 1, gain);
    g_autofree char *text =
        g_strdup_printf("Estimated time on the %s: %s before, %s after, %s.", proof->original.gpu->name,
                        microseconds(time.before_us).text, microseconds(time.after_us).text, verdict);

    print_wrapped(2, text);
    return true;
}

/* `kernel` is NULL where there are several. */
static void
add_figures(Table *table, Standing standing, const KernelVersion *kernel)
{
    bool has_figures = standing.objection != OBJECTION_FAILS;

    table_add(table, STYLE_PLAIN, "%s", standing.time_us > 0 ? microseconds(standing.time_us).text : "");
    table_add(table, STYLE_PLAIN, "%s", has_figures ? grouped(standing.total.cycles).text : "");
    table_add(table, STYLE_PLAIN, "%s", has_figures ? grouped(standing.total.conflicts).text : "");
    has_figures &= kernel != NULL;
    table_add(table, STYLE_PLAIN, "%s", has_figures ? grouped(kernel->profile->launch->registers).text : "");
    table_add(table, STYLE_PLAIN, "%s", has_figures ? grouped(blocks_per_sm_of(kernel)).text : "");
}

static void
print_candidates(const Proof *proof)
{
    static const char *const headings[] = { "^compiled",  "time",       "??cycles", "conflicts",
                                            "?registers", "?blocks/SM", "<verdict", NULL };
    g_autoptr(Table) table = table_new(headings);
    bool is_alone = proof->original.report->kernels->len == 1;

    table_add(table, STYLE_PLAIN, "now");
    add_figures(table, original_standing(&proof->original), is_alone ? proof->original.kernels : NULL);
    table_add(table, STYLE_PLAIN, "%s", "");
    for (unsigned i = 0; i < proof->attempts->len; i++) {
        const Attempt *attempt = proof->attempts->pdata[i];
        Standing standing = attempt_standing(attempt, NULL);

        table_add(table, STYLE_PLAIN, "%s", attempt->title);
        add_figures(table, standing, is_alone ? attempt->kernels : NULL);
        if (attempt == proof->chosen)
            table_add(table, STYLE_GOOD, "chosen");
        else
            table_add(table, STYLE_PLAIN, "%s",
                      standing.objection != OBJECTION_NONE ? objection_name(standing.objection) : "");
    }
    print_line("");
    table_print(table, 2);
}

/* For reading only: the user's text must not steer the terminal. */
static void
print_diff(const char *diff)
{
    g_auto(GStrv) lines = g_strsplit(diff, "\n", -1);

    print_line("");
    for (char **line = lines; line[1] != NULL; line++) {
        g_autoptr(GString) text = g_string_new(*line);

        g_string_replace(text, "\r", "", 0);
        g_string_replace(text, "\t", "    ", 0);

        g_autofree char *shown = printable(text->str);

        print("%s%s%s\n",
              style(*shown == '+'   ? STYLE_GOOD
                    : *shown == '-' ? STYLE_BAD
                                    : STYLE_PLAIN),
              shown, style(STYLE_PLAIN));
    }
}

void
fix_print_proof(const Proof *proof, bool show_diff)
{
    g_autofree char *statement = proof_statement(proof);
    g_autofree char *place = proof->diff_folder != NULL
                                 ? g_strdup_printf("The diff's paths start from %s.", proof->diff_folder)
                                 : NULL;

    if (proof->attempts->len > 0)
        print_candidates(proof);
    if (proof->diff != NULL && show_diff)
        print_diff(proof->diff);
    print_line("");
    print_wrapped(2, statement);
    for (unsigned i = 0; proof->chosen != NULL && i < proof->chosen->patch->notes->len; i++)
        print_wrapped(2, proof->chosen->patch->notes->pdata[i]);
    if (place != NULL && !show_diff)
        print_wrapped(2, place);
}
