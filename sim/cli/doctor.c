/* `banksim doctor`: which optional parts this machine has. It asks the code that uses each of them, so its
 * answer is the one that a command would get. */
#include "base/error.h"
#include "base/tools.h"
#include "capture/capture.h"
#include "cli/cli.h"
#include "command/terminal.h"
#include "fix/edit/libclang.h"
#include "report/json.h"
#include "validate/probe.h"

#include <stdio.h>

enum {
    NAME_COLUMNS = 11,
    DETAIL_INDENT = NAME_COLUMNS + sizeof "missing  " - 1,
};

typedef struct {
    const char *name;
    const char *needed_for;
    /* Says what it found. The error says how to get it. */
    char *(*find)(const char *name, GError **error);
} Part;

static char *
find_gpu(G_GNUC_UNUSED const char *name, GError **error)
{
    ProbedGpu gpu;

    if (!probe_describe(&gpu, error))
        return NULL;
    return g_strdup_printf("%s, sm_%u, driver for CUDA %u.%u", gpu.name, gpu.sm, gpu.cuda_version / 1000,
                           gpu.cuda_version % 1000 / 10);
}

/* Only reading a counter tells whether the driver allows it. */
static char *
find_counters(G_GNUC_UNUSED const char *name, GError **error)
{
    g_autoptr(GArray) requests = g_array_new(FALSE, FALSE, sizeof(ProbeRequest));
    ProbeRequest request = { .lanes.active = UINT32_MAX };
    g_autofree char *refusal = NULL;

    op_parse("LDS", &request.op, NULL);
    g_array_append_val(requests, request);

    g_autofree ProbeResult *results = probe_measure(requests, false, progress_show, &refusal, NULL);
    if (results != NULL && results->measured.has_wavefronts)
        return g_strdup("the driver lets this user read them");
    g_set_error(error, SIM_ERROR, SIM_ERROR_MISSING,
                "%s. They need CUPTI, from the CUDA Toolkit, and root or the driver option "
                "NVreg_RestrictProfilingToAdminUsers=0",
                refusal != NULL ? refusal : "get the GPU working first");
    return NULL;
}

static char *
find_sanitizer(G_GNUC_UNUSED const char *name, GError **error)
{
    return capture_find_sanitizer(error);
}

static char *
find_libclang(G_GNUC_UNUSED const char *name, GError **error)
{
    return clang_find(error);
}

static const Part parts[] = {
    { "gpu", "validate and capture", find_gpu },
    { "counters", "validate, which without them measures by timing", find_counters },
    { "nvcc", ".cu and .ptx sources", tool_find },
    { "nvdisasm", "compiled kernels and capture", tool_find },
    { "cuobjdump", "kernels in programs, libraries and object files", tool_find },
    { "libclang", "fix, to patch a .cu file", find_libclang },
    { "sanitizer", "capture", find_sanitizer },
    { "gnuplot", "plot", tool_find },
};

static void
print_part(const Part *part, bool found, const char *detail)
{
    g_autofree char *visible = printable(detail);

    printf("%-*s%s%-7s%s  ", NAME_COLUMNS, part->name, style(found ? STYLE_GOOD : STYLE_WARNING),
           found ? "found" : "missing", style(STYLE_PLAIN));
    if (found) {
        puts(visible);
    } else {
        printf("needed for %s\n", part->needed_for);
        print_wrapped(DETAIL_INDENT, visible);
    }
}

static void
put_part(JsonBuilder *json, const Part *part, bool found, const char *detail)
{
    json_open_object(json, part->name);
    json_put_flag(json, "found", found);
    json_put_text(json, "detail", detail);
    json_put_text(json, "needed_for", part->needed_for);
    json_builder_end_object(json);
}

int
command_doctor(int argc, char **argv)
{
    gboolean as_json = FALSE;
    const GOptionEntry entries[] = {
        { "json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print JSON", NULL },
        { NULL },
    };
    const Usage usage = {
        .operands = "",
        .summary = "Say which optional parts this machine has, and how to get each missing one.",
        .example = "banksim doctor",
        .entries = entries,
    };
    g_auto(Arguments) arguments = { 0 };
    g_autoptr(GError) error = NULL;
    g_autoptr(JsonBuilder) json = json_start();

    if (!command_parse(&usage, argc, argv, &arguments, &error))
        return command_fail(error);
    json_put_text(json, "version", BANKSIM_VERSION);
    for (const Part *part = parts; part < parts + G_N_ELEMENTS(parts); part++) {
        g_autoptr(GError) absence = NULL;
        g_autofree char *found = part->find(part->name, &absence);
        const char *detail = found != NULL ? found : absence->message;

        if (as_json)
            put_part(json, part, found != NULL, detail);
        else
            print_part(part, found != NULL, detail);
    }
    if (as_json)
        print_json(json_finish(json));
    else
        puts("\npredict, explain, fix and trace need none of these for layouts and traces.");
    return EXIT_DONE;
}
