#include "command/explain.h"
#include "analysis/diagnosis/site_choice.h"
#include "base/error.h"
#include "command/command.h"
#include "command/explain_schedule.h"
#include "command/report_table.h"
#include "command/terminal.h"
#include "report/explain_json.h"

#include <stdio.h>

enum {
    SAMPLED_REQUESTS = 1 << 12,
    SHOWN_SITES = 4,
};

static void
print_heading(ChosenSite chosen, bool by_pc)
{
    const Site *site = chosen.site->site;
    const Totals *total = &chosen.site->total;
    g_autofree char *at = printable(site->at);
    g_autofree char *kernel = g_strchomp(fitted(chosen.kernel->launch->name, REPORT_COLUMNS / 2));

    print("%s%s%s%s", style(STYLE_BOLD), at, *at != '\0' ? " " : "", site->op.mnemonic);
    if (by_pc && site->pc != NO_PC)
        print(" at 0x%" G_GINT64_MODIFIER "x", site->pc);
    print("%s in %s, on %s\n", style(STYLE_PLAIN), kernel, chosen.kernel->launch->arch->name);
    if (chosen.site->caller != NULL) {
        g_autofree char *caller = g_strconcat("called from ", chosen.site->caller, NULL);

        print_wrapped(2, caller);
    }
    if (op_is_bulk(&site->op))
        print("  %s, %s", counted(chosen.site->n_executed, "operation").text,
              total->bulk_bytes > 0 ? counted(total->bulk_bytes, "bulk byte").text : "bytes not known");
    else if (site_has_only_examples(chosen.site))
        print("  not counted; what follows holds if all these lanes run it");
    else if (chosen.site->has_gap && chosen.site->n_executed == 0)
        print("  not counted");
    else
        print("  %s, %s, %s, %s", counted(total->requests, "request").text,
              counted(total->wavefronts, "wavefront").text, counted(total->conflicts, "conflict").text,
              counted(total->cycles, "cycle").text);
    print(" (%s)\n", basis_name(chosen.site->basis));
}

static void
print_operand(ChosenSite chosen, const TileOperand *operand, bool is_second)
{
    if (!operand->present)
        return;

    g_autofree char *description = describe_tile_operand(chosen.regions, operand);
    g_autofree char *line =
        g_strdup_printf("%s: %s", tile_operand_name(&chosen.site->site->op, is_second), description);

    print_wrapped(4, line);
}

static void
print_site(const Arch *arch, ChosenSite chosen, bool by_pc)
{
    const SiteProfile *site = chosen.site;
    const TileOperands *operands = site_tile_operands(site);
    g_autofree char *cause = diagnose(arch, chosen.regions, site, &site->worst);

    print_heading(chosen, by_pc);
    for (unsigned i = 0; i < chosen.kernel->notes->len; i++) {
        const ProfileNote *note = chosen.kernel->notes->pdata[i];
        g_autofree char *text =
            note->site == (site->line != NULL ? site->line : site) ? describe_note(NULL, note) : NULL;

        if (text != NULL)
            print_wrapped(2, text);
    }
    if (operands != NULL) {
        print_line("  Its first operation:");
        print_operand(chosen, &operands->a, false);
        print_operand(chosen, &operands->b, true);
    } else if (site_has_worst_request(site)) {
        explain_print_request(arch, chosen.regions, &site->site->op, &site->worst);
    }
    print("\n");
    print_wrapped(0, cause);
}

static void
print_text(const Profile *profile, const GArray *sites, unsigned n_shown, bool by_pc)
{
    if (!profile->complete)
        print("%sIncomplete: some traffic is not counted, and may have conflicts; `banksim predict` lists "
              "it.%s\n\n",
              style(STYLE_WARNING), style(STYLE_PLAIN));
    if (sites->len == 0)
        print("There is no %sshared-memory access to explain.\n", profile->complete ? "" : "known ");
    for (unsigned i = 0; i < n_shown; i++) {
        print("%s", i > 0 ? "\n" : "");
        print_site(profile->arch, g_array_index(sites, ChosenSite, i), by_pc);
    }
    if (n_shown < sites->len)
        print("\n%s%s not shown: --at picks one of those that `banksim predict` lists, and --all shows "
              "all.%s\n",
              style(STYLE_DIM), counted(sites->len - n_shown, "more site").text, style(STYLE_PLAIN));
    if (profile_is_conflict_free(profile)) {
        print_line("\nNo site has a conflict. In all:");
        print_subtotals(profile_subtotals(profile));
        print_wrapped(0, NSIGHT_COMPUTE_HINT);
    }
}

static bool
names_a_pc(char **at)
{
    for (; at != NULL && *at != NULL; at++) {
        if (g_ascii_strncasecmp(*at, "0x", 2) == 0)
            return true;
    }
    return false;
}

static int
explain(Source *source, char **at, bool show_all, bool as_json)
{
    ProfileOptions options = { .by_pc = names_a_pc(at), .by_caller = true, .max_distinct = SAMPLED_REQUESTS };
    g_autoptr(GError) error = NULL;

    source_want_array_types(source);

    g_autoptr(Profile) profile = source_profile(source, &options, &error);

    if (profile == NULL || !check_sites_named(profile, at, &error))
        return command_fail(error);

    g_autoptr(GArray) sites = choose_sites(profile, at);
    unsigned n_shown = show_all ? sites->len : MIN(sites->len, at != NULL ? SHOWN_SITES : 1);
    G_GNUC_UNUSED g_autoptr(GHashTable) regions = find_chosen_regions(sites, n_shown);

    if (wants_json(as_json))
        print_json(explain_json(profile, sites, n_shown, options.by_pc));
    if (!as_json)
        print_text(profile, sites, n_shown, options.by_pc);
    return EXIT_DONE;
}

int
command_explain(int argc, char **argv)
{
    g_auto(GStrv) at = NULL;
    gboolean show_all = FALSE;
    gboolean as_json = FALSE;
    gboolean schedule = FALSE;
    g_autofree char *global_latency = NULL;
    const GOptionEntry entries[] = {
        { "at", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &at,
          "The site: a line, file:line, pc or instruction (default: the costliest)", "SITE" },
        { "all", 0, 0, G_OPTION_ARG_NONE, &show_all, "Show every site, or every one that --at names", NULL },
        { "json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print JSON", NULL },
        { "schedule", 0, 0, G_OPTION_ARG_NONE, &schedule,
          "List a compiled kernel's loads, and the latency left exposed", NULL },
        { "global-latency", 0, 0, G_OPTION_ARG_FILENAME, &global_latency,
          "Cycles that --schedule takes a global load to last", "CYCLES" },
        { NULL },
    };
    const Usage usage = {
        .operands = "SOURCE",
        .summary = "Shows the worst request of a site lane by lane, and says what causes its cost.",
        .example = "banksim explain -e '__shared__ float tile[32][32]; load(tile[lane][0]);'\n"
                   "banksim explain run.bst --at gemm.cu:42",
        .entries = entries,
        .takes_source = true,
    };
    g_auto(Arguments) arguments = { .source.read_once = true };
    g_autoptr(GError) error = NULL;

    if (!command_parse(&usage, argc, argv, &arguments, &error))
        return command_fail(error);
    if (global_latency != NULL && !schedule) {
        g_set_error(&error, SIM_ERROR, SIM_ERROR_INPUT, "--global-latency goes with --schedule");
        return command_fail(error);
    }

    g_autoptr(Source) source = source_open(&arguments.source, &error);

    if (source != NULL && !schedule)
        return explain(source, at, show_all, as_json);
    return source != NULL && explain_schedule(source, at, global_latency, as_json, &error)
               ? EXIT_DONE
               : command_fail(error);
}
