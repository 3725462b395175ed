#include "sass/binary/fatbin.h"

#include "base/tools.h"

#include <string.h>

unsigned
fatbin_sm_in_name(const char *name)
{
    const char *tag = g_strrstr(name, ".sm_");

    return tag ? g_ascii_strtoull(tag + strlen(".sm_"), NULL, 10) : 0;
}

/* 0 if none will do. PTX serves any architecture from its own on. */
static unsigned
choose_sm(char **names, const Arch *wanted, bool is_ptx)
{
    unsigned best = 0;

    for (; *names; names++) {
        unsigned sm = fatbin_sm_in_name(*names);

        if (!wanted && sm == arch_default()->sm)
            return sm;
        if (!wanted || machine_code_runs_on(sm, wanted) || (is_ptx && sm <= wanted->sm))
            best = MAX(best, sm);
    }
    return best;
}

static char *
run_cuobjdump(const char *option, const char *value, const char *path, const char *directory, GError **error)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    const char *argv[] = { "cuobjdump", option, value ? value : absolute, value ? absolute : NULL, NULL };
    g_autoptr(GBytes) output = tool_run(argv, directory, error);

    return output ? g_strdup(g_bytes_get_data(output, NULL)) : NULL;
}

/* Code for "sm_90a" comes first, as the GPU prefers it: for plain sm_90 such a kernel is often a stub. */
static int
compare_paths(const void *a, const void *b)
{
    const char *first = *(char *const *) a, *second = *(char *const *) b;
    int order = g_str_has_suffix(second, "a.cubin") - g_str_has_suffix(first, "a.cubin");

    return order ? order : strcmp(first, second);
}

gboolean
fatbin_extract(const CompiledOptions *options, const Scratch *scratch, bool ptx, GPtrArray *paths,
               GString *found, GError **error)
{
    g_autofree char *listed = run_cuobjdump(ptx ? "-lptx" : "-lelf", NULL, options->path, NULL, error);

    if (!listed)
        return FALSE;

    g_auto(GStrv) names = g_strsplit(listed, "\n", -1);
    unsigned sm = choose_sm(names, options->arch, ptx);
    g_autofree char *pattern = g_strdup_printf(".sm_%u", sm);

    for (char **name = names; *name; name++) {
        g_autofree char *tag = g_strdup_printf(" sm_%u,", fatbin_sm_in_name(*name));

        if (fatbin_sm_in_name(*name) && !strstr(found->str, tag))
            g_string_append(found, tag);
    }
    if (sm == 0)
        return TRUE;

    g_autofree char *output =
        run_cuobjdump(ptx ? "-xptx" : "-xelf", pattern, options->path, scratch->path, error);
    g_autoptr(GDir) folder = output ? g_dir_open(scratch->path, 0, error) : NULL;

    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (fatbin_sm_in_name(name) == sm && g_str_has_suffix(name, ".ptx") == ptx)
            g_ptr_array_add(paths, g_build_filename(scratch->path, name, NULL));
    g_ptr_array_sort(paths, compare_paths);
    return folder != NULL;
}
