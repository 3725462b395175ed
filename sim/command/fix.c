#include "command/fix.h"

#include "base/error.h"
#include "command/command.h"
#include "command/output.h"
#include "command/terminal.h"
#include "fix/proof/conclusion.h"
#include "report/fix_json.h"
#include "sass/triton/cache_entry.h"

typedef struct {
    char **at;
    char *output_path, *top;
    gboolean json, all, no_descriptor, unpad, diff, in_place;
    ComputeBudget compute;
    int64_t started_us;
} Flags;

static void
flags_clear(Flags *flags)
{
    g_strfreev(flags->at);
    g_free(flags->output_path);
    g_free(flags->top);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flags, flags_clear)

static bool
outputs_cuda(const Source *source, const Flags *flags)
{
    SourceKind named;

    return flags->output_path != NULL && source_takes_patches(source) &&
           source_kind_by_name(flags->output_path, &named) && named == SOURCE_CUDA;
}

static gboolean
check_flags(const Source *source, const Flags *flags, GError **error)
{
    const char *path = flags->output_path;

    if (g_strcmp0(path, "-") == 0 && flags->json)
        return fail_input(error, "--json and -o - both need standard output");
    if ((flags->diff || flags->in_place) && !source_takes_patches(source))
        return fail_input(error, "--diff and --in-place take a .cu file on disk, and %s is none%s",
                          source_name(source),
                          source_kind(source) == SOURCE_LAYOUT ? "; -o writes the fixed layout" : "");
    if (source_triton_entry(source) != NULL && (path != NULL || source_options(source)->arrays != NULL))
        return fail_input(error,
                          "a Triton kernel's fix is a layout to paste, so -o and --array do not apply");
    if (flags->compute.is_given && !source_takes_patches(source) && !source_options(source)->run)
        return fail_input(error, "--compute applies only to a .cu file, or with --run");
    if (path != NULL && (flags->in_place || (flags->diff && !outputs_cuda(source, flags))))
        return fail_input(error, "-o %s does not go with %s", path,
                          flags->in_place ? "--in-place" : "--diff");
    return path == NULL || (outputs_cuda(source, flags) ? output_check(path, OUTPUT_CUDA, error)
                                                        : fix_check_output(source, path, error));
}

static void
print_text(const Source *source, const FixReport *report, const Flags *flags)
{
    const Proof *proof = report->proof;
    bool is_written = flags->in_place || flags->output_path != NULL;

    fix_print_text(source, report, flags->all);
    if (proof == NULL || proof_is_needless(proof))
        return;
    fix_print_proof(proof, !flags->diff);
    if (proof->chosen == NULL && is_written)
        print_wrapped(2, "Nothing was written.");
    else if (proof->chosen != NULL && !flags->diff)
        print_wrapped(2, is_written ? "The patch has been written."
                                    : "Take it with --in-place, --diff or -o FILE.cu.");
}

/* With --diff, standard output gets the diff alone. */
static void
print_report(const Source *source, const FixReport *report, const Flags *flags)
{
    Caller to_err = *caller();

    to_err.out = to_err.err;
    to_err.is_coloured = false;
    if (wants_json(flags->json))
        print_json(fix_json(report, source_options(source)->gpu));
    if (flags->json || g_strcmp0(flags->output_path, "-") == 0)
        return;

    const Caller *own = caller_set(flags->diff ? &to_err : caller());

    print_text(source, report, flags);
    caller_set(own);
    if (flags->diff && report->proof->diff != NULL)
        print("%s", report->proof->diff);
}

/* Sets an error with every status but EXIT_DONE and EXIT_CHECK_FAILED. */
static int
fix(Source *source, const Flags *flags, GError **error)
{
    const char *path = flags->output_path;
    bool writes_patch = flags->in_place || outputs_cuda(source, flags);
    uint64_t max_fixes = 0;

    if (!flag_count("--top", flags->top, 1, G_MAXINT, &max_fixes, error) ||
        !check_flags(source, flags, error))
        return EXIT_BAD_INPUT;

    const FixOptions options = { flags->at, max_fixes, flags->no_descriptor, flags->unpad };

    if (source_triton_entry(source) != NULL)
        return fix_triton(source, &options, flags->json, error) ? EXIT_DONE : EXIT_BAD_INPUT;

    g_autoptr(FixReport) report = path != NULL && !writes_patch
                                      ? fix_search(source, &options, error)
                                      : fix_search_and_prove(source, &options, flags->compute, error);

    if (report == NULL || (path != NULL && !writes_patch && !fix_write_output(source, report, path, error)))
        return EXIT_BAD_INPUT;
    if (is_cubin_of_triton(source_name(source)))
        g_ptr_array_add(
            report->warnings,
            g_strdup("Triton changes the width of its accesses with the layout, so no lower bound here "
                     "holds for it. Give the cubin's folder for fixes in Triton's terms."));

    const Proof *proof = report->proof;
    bool lacks_patch = (writes_patch || flags->diff) && proof->chosen == NULL && !proof_is_needless(proof);

    if (lacks_patch && g_error_matches(proof->error, SIM_ERROR, SIM_ERROR_MISSING)) {
        g_propagate_error(error, g_error_copy(proof->error));
        return EXIT_MISSING;
    }
    if (writes_patch && !lacks_patch && !fix_write_patch(proof, path, flags->started_us, error))
        return EXIT_BAD_INPUT;
    print_report(source, report, flags);
    return lacks_patch ? EXIT_CHECK_FAILED : EXIT_DONE;
}

/* Without --run, --compute is only for comparing results. A program's launches are timed only for a GPU that
 * is known when it runs. */
static void
prepare_for_patches(SourceOptions *source, Flags *flags)
{
    SourceKind named;

    flags->compute = source->compute;
    if (!source->run)
        source->compute = (ComputeBudget){ 0 };
    else if (source->gpu == NULL && source->path != NULL && source_kind_by_name(source->path, &named) &&
             named == SOURCE_CUDA)
        source->gpu = gpu_of_arch(source->arch != NULL ? source->arch : arch_default(), NULL);
}

int
command_fix(int argc, char **argv)
{
    g_auto(Flags) flags = { .started_us = g_get_real_time() };
    const GOptionEntry entries[] = {
        { "at", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.at,
          "Fix only the array or tile that this site touches", "SITE" },
        { "output", 'o', 0, G_OPTION_ARG_FILENAME, &flags.output_path,
          "Write the patched .cu file, or the fixed layout, .trace or .bst", "FILE" },
        { "diff", 0, 0, G_OPTION_ARG_NONE, &flags.diff,
          "Print the patch as a unified diff, and the report on standard error", NULL },
        { "in-place", 0, 0, G_OPTION_ARG_NONE, &flags.in_place,
          "Patch the .cu file and its headers themselves", NULL },
        { "json", 0, 0, G_OPTION_ARG_NONE, &flags.json, "Print JSON", NULL },
        { "top", 0, 0, G_OPTION_ARG_FILENAME, &flags.top,
          "Show up to this many fixes for an array (default 3)", "N" },
        { "all", 0, 0, G_OPTION_ARG_NONE, &flags.all, "List every kernel and array, not only the costliest",
          NULL },
        { "no-descriptor", 0, 0, G_OPTION_ARG_NONE, &flags.no_descriptor,
          "Neither wgmma nor TMA touches these arrays, so any layout will do", NULL },
        { "unpad", 0, 0, G_OPTION_ARG_NONE, &flags.unpad,
          "Also give back padding that a swizzle makes needless", NULL },
        { NULL },
    };
    const Usage usage = {
        .operands = "SOURCE",
        .summary = "Finds a better layout for each array. A .cu file gets a compiled and checked patch.",
        .example = "banksim fix transpose.cu --grid 32,32 --block 32,32 --args _,_,1024 --diff\n"
                   "banksim fix app.cu --run --in-place\n"
                   "banksim fix transpose.layout -o fixed.layout",
        .entries = entries,
        .takes_source = true,
    };
    g_auto(Arguments) arguments = { 0 };
    g_autoptr(GError) error = NULL;

    if (!command_parse(&usage, argc, argv, &arguments, &error))
        return command_fail(error);

    prepare_for_patches(&arguments.source, &flags);

    g_autoptr(Source) source = source_open(&arguments.source, &error);
    int status = source != NULL ? fix(source, &flags, &error) : EXIT_BAD_INPUT;

    return error != NULL ? command_fail(error) : status;
}
