#include "sass/toolchain.h"

#include "model/error.h"
#include "trace/input.h"

#include <string.h>

enum {
    OLDEST_SM = 75, /* that current toolkits build for */
};

static void
add_word(GPtrArray *command, const char *first, const char *second)
{
    g_ptr_array_add(command, g_strconcat(first, second, NULL));
}

static GPtrArray *
command_new(const char *tool)
{
    GPtrArray *command = g_ptr_array_new_with_free_func(g_free);

    add_word(command, tool, NULL);
    return command;
}

static char *
run(GPtrArray *command, const char *directory, GError **error)
{
    g_ptr_array_add(command, NULL);

    g_autoptr(GBytes) output = tool_run((const char *const *) command->pdata, directory, error);

    return output ? g_strdup(g_bytes_get_data(output, NULL)) : NULL;
}

/* Runs a compiler whose arguments are complete but for the output, and returns that file's path. */
static char *
build_cubin(GPtrArray *command, const Scratch *scratch, const char *name, GError **error)
{
    g_autofree char *cubin = g_build_filename(scratch->path, name, NULL);

    add_word(command, "-o", NULL);
    add_word(command, cubin, NULL);

    g_autofree char *output = run(command, NULL, error);

    return output ? g_steal_pointer(&cubin) : NULL;
}

static bool
has_flag(char **flags, const char *const *prefixes)
{
    for (; flags && *flags; flags++)
        for (const char *const *prefix = prefixes; *prefix; prefix++)
            if (g_str_has_prefix(*flags, *prefix))
                return true;
    return false;
}

static void
add_flags(GPtrArray *command, const char *prefix, char **flags)
{
    for (; flags && *flags; flags++)
        add_word(command, prefix, *flags);
}

/* A path that no tool can take for an option. */
static void
add_path(GPtrArray *command, const char *path)
{
    add_word(command, path[0] == '-' ? "./" : "", path);
}

/* nvcc hands its arguments to a shell in double quotes, where these characters keep their meaning. */
static gboolean
check_for_nvcc(const GPtrArray *command, GError **error)
{
    for (guint i = 0; i < command->len; i++)
        if (strpbrk(command->pdata[i], "`$"))
            return fail_input(error, "'%s' holds a ` or a $, which nvcc would pass to a shell",
                              (char *) command->pdata[i]);
    return TRUE;
}

/* A `wrapper`, unless it is NULL, is compiled as if it followed the source. */
static char *
compile_cuda(const CompiledOptions *options, const char *wrapper, const Scratch *scratch,
             const char *arch_name, GError **error)
{
    static const char *const arch_flags[] = { "-arch", "--gpu-architecture", "-gencode", "--generate-code",
                                              NULL };
    static const char *const debug_flags[] = { "-G", "--device-debug", NULL };
    g_autoptr(GPtrArray) command = command_new("nvcc");

    add_word(command, "-cubin", NULL);
    add_word(command, "-x=cu", NULL);
    if (!has_flag(options->compiler_flags, arch_flags))
        add_word(command, "-arch=", arch_name);
    if (!has_flag(options->compiler_flags, debug_flags))
        add_word(command, "-lineinfo", NULL);
    add_flags(command, "-I", options->include_dirs);
    add_flags(command, "-D", options->defines);
    add_flags(command, "", options->compiler_flags);
    if (wrapper)
        add_word(command, "--pre-include", NULL);
    add_path(command, options->path);
    if (wrapper)
        add_path(command, wrapper);
    if (!check_for_nvcc(command, error))
        return NULL;
    return build_cubin(command, scratch, wrapper ? "instance.cubin" : "kernels.cubin", error);
}

/* Code that uses wgmma and the like builds only for "sm_90a", which nvcc's message tells from other failures.
 */
static char *
compile_cuda_for_arch(const CompiledOptions *options, const char *wrapper, const Scratch *scratch,
                      GError **error)
{
    const Arch *arch = options->arch ? options->arch : arch_default();
    g_autofree char *refusal = g_strdup_printf("not supported on .target '%s'", arch->name);
    g_autofree char *specific = g_strconcat(arch->name, "a", NULL);
    g_autoptr(GError) failure = NULL;
    char *cubin = compile_cuda(options, wrapper, scratch, arch->name, &failure);

    if (!cubin && arch->sm >= 90 && strstr(failure->message, refusal))
        cubin = compile_cuda(options, wrapper, scratch, specific, NULL);
    if (!cubin)
        g_propagate_error(error, g_steal_pointer(&failure));
    return cubin;
}

char *
toolchain_instantiate(const CompiledOptions *options, const Scratch *scratch, GError **error)
{
    g_autofree char *wrapper = g_build_filename(scratch->path, "instance.cu", NULL);
    g_autofree char *text =
        g_strdup_printf("#line 1 \"--kernel\"\nauto banksim_instance = &%s;\n", options->kernel);

    return g_file_set_contents(wrapper, text, -1, error)
               ? compile_cuda_for_arch(options, wrapper, scratch, error)
               : NULL;
}

/* What a PTX file's ".target" line names first, such as "sm_90a"; "" if there is no such line. */
static char *
ptx_target(const char *path, bool *debug, GError **error)
{
    g_autoptr(Input) input = input_open(path, error);
    char *line;
    size_t length;

    while (input && input_next_line(input, &line, &length, error)) {
        if (!line)
            return g_strdup("");
        line += strspn(line, " \t");
        if (!g_str_has_prefix(line, ".target"))
            continue;
        line += strlen(".target");
        line += strspn(line, " \t");
        *debug = strstr(line, "debug") != NULL;
        return g_strndup(line, strcspn(line, " \t,/"));
    }
    return NULL;
}

static char *
assemble_ptx(const CompiledOptions *options, const char *path, const Scratch *scratch, const char *name,
             GError **error)
{
    bool debug = false;
    g_autofree char *target = ptx_target(path, &debug, error);

    if (!target)
        return NULL;

    const Arch *own = arch_find(target, NULL);
    bool use_own = own && own->sm >= OLDEST_SM && (!options->arch || options->arch == own);
    g_autoptr(GPtrArray) command = command_new("ptxas");

    add_word(command, "-arch=", use_own ? target : (options->arch ? options->arch : arch_default())->name);
    add_word(command, debug ? "-g" : "-lineinfo", NULL);
    add_flags(command, "", options->from == COMPILED_FROM_PTX ? options->compiler_flags : NULL);
    add_path(command, path);
    return build_cubin(command, scratch, name, error);
}

char *
toolchain_link(const Cubin *cubin, const Scratch *scratch, GError **error)
{
    g_autoptr(GPtrArray) command = command_new("nvlink");

    g_ptr_array_add(command, g_strdup_printf("-arch=sm_%u", cubin_sm(cubin)));
    add_path(command, cubin_path(cubin));
    return build_cubin(command, scratch, "linked.cubin", error);
}

/* cuobjdump names what it finds "NAME.sm_90.cubin", or with a letter after the number. */
static unsigned
sm_in_name(const char *name)
{
    const char *tag = g_strrstr(name, ".sm_");

    return tag ? g_ascii_strtoull(tag + strlen(".sm_"), NULL, 10) : 0;
}

/* Whether a GPU runs machine code built for `sm`. */
static bool
runs_on(unsigned sm, const Arch *arch)
{
    return sm / 10 == arch->sm / 10 && sm <= arch->sm;
}

/* 0 if none will do. PTX serves any architecture from its own on. */
static unsigned
choose_sm(char **names, const Arch *wanted, bool is_ptx)
{
    unsigned best = 0;

    for (; *names; names++) {
        unsigned sm = sm_in_name(*names);

        if (!wanted && sm == arch_default()->sm)
            return sm;
        if (!wanted || runs_on(sm, wanted) || (is_ptx && sm <= wanted->sm))
            best = MAX(best, sm);
    }
    return best;
}

static char *
run_cuobjdump(const char *option, const char *value, const char *path, const char *directory, GError **error)
{
    g_autoptr(GPtrArray) command = command_new("cuobjdump");

    add_word(command, option, NULL);
    if (value)
        add_word(command, value, NULL);
    g_ptr_array_add(command, g_canonicalize_filename(path, NULL));
    return run(command, directory, error);
}

static int
compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *) a, *(char *const *) b);
}

/* Adds the paths of the binary's cubins or PTX files for the best architecture, and the names of all to
 * `found`. */
static gboolean
extract(const CompiledOptions *options, const Scratch *scratch, bool ptx, GPtrArray *paths, GString *found,
        GError **error)
{
    g_autofree char *listed = run_cuobjdump(ptx ? "-lptx" : "-lelf", NULL, options->path, NULL, error);

    if (!listed)
        return FALSE;

    g_auto(GStrv) names = g_strsplit(listed, "\n", -1);
    unsigned sm = choose_sm(names, options->arch, ptx);
    g_autofree char *pattern = g_strdup_printf(".sm_%u", sm);

    for (char **name = names; *name; name++) {
        g_autofree char *tag = g_strdup_printf(" sm_%u,", sm_in_name(*name));

        if (sm_in_name(*name) && !strstr(found->str, tag))
            g_string_append(found, tag);
    }
    if (sm == 0)
        return TRUE;

    g_autofree char *output =
        run_cuobjdump(ptx ? "-xptx" : "-xelf", pattern, options->path, scratch->path, error);
    g_autoptr(GDir) folder = output ? g_dir_open(scratch->path, 0, error) : NULL;

    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (sm_in_name(name) == sm)
            g_ptr_array_add(paths, g_build_filename(scratch->path, name, NULL));
    g_ptr_array_sort(paths, compare_paths);
    return folder != NULL;
}

static gboolean
add_built(GPtrArray *paths, char *path)
{
    if (path)
        g_ptr_array_add(paths, path);
    return path != NULL;
}

static gboolean
add_from_binary(const CompiledOptions *options, const Scratch *scratch, GPtrArray *paths, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(options->path, FALSE, error);
    g_autoptr(GPtrArray) ptx_paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) found = g_string_new(NULL);

    if (!file)
        return FALSE;
    if (elf_is_cubin(g_mapped_file_get_contents(file), g_mapped_file_get_length(file)))
        return add_built(paths, g_strdup(options->path));
    if (!extract(options, scratch, false, paths, found, error) ||
        (paths->len == 0 && !extract(options, scratch, true, ptx_paths, found, error)))
        return FALSE;
    for (guint i = 0; i < ptx_paths->len; i++) {
        g_autofree char *name = g_strdup_printf("%u.cubin", i);

        if (!add_built(paths, assemble_ptx(options, ptx_paths->pdata[i], scratch, name, error)))
            return FALSE;
    }
    if (paths->len == 0 && found->len > 0 && options->arch)
        return fail_input(error, "it has code for%s and none for %s", found->str, options->arch->name);
    return paths->len > 0 || fail_input(error, "it holds no GPU code");
}

GPtrArray *
toolchain_cubins(const CompiledOptions *options, const Scratch *scratch, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    gboolean done;

    if (options->from == COMPILED_FROM_CUDA)
        done = add_built(paths, compile_cuda_for_arch(options, NULL, scratch, error));
    else if (options->from == COMPILED_FROM_PTX)
        done = add_built(paths, assemble_ptx(options, options->path, scratch, "kernels.cubin", error));
    else
        done = add_from_binary(options, scratch, paths, error);
    return done ? g_steal_pointer(&paths) : NULL;
}
