#include "sass/binary/toolchain.h"

#include "base/error.h"
#include "base/input.h"
#include "base/tools.h"
#include "sass/binary/build_cache.h"
#include "sass/binary/fatbin.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    OLDEST_SM = 75, /* that current toolkits build for and disassemble */
};

static const char *const arch_flags[] = { "-arch", "--gpu-architecture", "-gencode", "--generate-code",
                                          NULL };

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
build_file(GPtrArray *command, const Scratch *scratch, const char *name, GError **error)
{
    g_autofree char *cubin = g_build_filename(scratch->path, name, NULL);

    add_word(command, "-o", NULL);
    add_word(command, cubin, NULL);

    g_autofree char *output = run(command, NULL, error);

    return output ? g_steal_pointer(&cubin) : NULL;
}

static gboolean
add_built(GPtrArray *paths, char *path)
{
    if (path)
        g_ptr_array_add(paths, path);
    return path != NULL;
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
add_flags(GPtrArray *command, char **flags)
{
    for (; flags && *flags; flags++)
        add_word(command, *flags, NULL);
}

/* A path that no tool can take for an option. */
static void
add_path(GPtrArray *command, const char *path)
{
    add_word(command, path[0] == '-' ? "./" : "", path);
}

/* nvcc hands its arguments to a shell in double quotes, where the `special` characters keep their meaning. */
static gboolean
check_for_nvcc(const char *const *words, const char *special, GError **error)
{
    for (const char *found; words && *words; words++)
        if ((found = strpbrk(*words, special)))
            return fail_input(error, "'%s' holds a %c, which nvcc would pass to a shell", *words, *found);
    return TRUE;
}

static gboolean
check_cuda_options(const CompiledOptions *options, const char *scratch_path, GError **error)
{
    static const char in_flags[] = "`$", in_paths[] = "`$\\\"";
    const char *paths[] = { options->path, scratch_path, NULL };

    return check_for_nvcc(paths, in_paths, error) &&
           check_for_nvcc((const char *const *) options->include_dirs, in_paths, error) &&
           check_for_nvcc((const char *const *) options->defines, in_flags, error) &&
           check_for_nvcc((const char *const *) options->compiler_flags, in_flags, error);
}

/* nvcc takes a comma for the start of another value, unless it is quoted in a path or escaped in a macro. */
static void
add_quoted(GPtrArray *command, const char *option, const char *path)
{
    g_ptr_array_add(command, g_strconcat(option, "\"", path, "\"", NULL));
}

static void
add_define(GPtrArray *command, const char *define)
{
    g_autoptr(GString) text = g_string_new(define);

    g_string_replace(text, "\\,", ",", 0);
    g_string_replace(text, ",", "\\,", 0);
    add_word(command, "-D", text->str);
}

static GPtrArray *
nvcc_command(const CompiledOptions *options, const char *step, const char *arch_name)
{
    static const char *const debug_flags[] = { "-G", "--device-debug", NULL };
    GPtrArray *command = command_new("nvcc");

    add_word(command, step, NULL);
    add_word(command, "-x=cu", NULL);
    if (!has_flag(options->compiler_flags, arch_flags))
        add_word(command, "-arch=", arch_name);
    if (!has_flag(options->compiler_flags, debug_flags))
        add_word(command, options->with_debug_info ? "-G" : "-lineinfo", NULL);
    for (char **folder = options->include_dirs; folder && *folder; folder++)
        add_quoted(command, "-I", *folder);
    for (char **define = options->defines; define && *define; define++)
        add_define(command, *define);
    add_flags(command, options->compiler_flags);
    return command;
}

/* A `wrapper`, unless it is NULL, is compiled as if it followed the source. */
static char *
compile_cuda(const CompiledOptions *options, const char *wrapper, const Scratch *scratch,
             const char *arch_name, GError **error)
{
    g_autoptr(GPtrArray) command = nvcc_command(options, "-cubin", arch_name);

    if (wrapper)
        add_quoted(command, "--pre-include=", options->path);
    add_path(command, wrapper ? wrapper : options->path);
    return build_file(command, scratch, wrapper ? "instance.cubin" : "kernels.cubin", error);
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

/* nvcc's message on a UTF-16 file is a page of null characters. */
static gboolean
check_is_text(const char *path, GError **error)
{
    g_autoptr(Input) input = input_open(path, error);
    char *line;
    size_t length;

    return input && input_next_line(input, &line, &length, error);
}

/* A program's kernels may ask with the preprocessor whether they have wgmma and the like, so from sm_90 on it
 * is built for "sm_90a" at once. */
char *
toolchain_program(const CompiledOptions *options, const char *library, const GPtrArray *link_flags,
                  const Scratch *scratch, GError **error)
{
    const Arch *arch = options->arch ? options->arch : arch_default();
    const char *suffix = arch->sm >= 90 ? "a" : "";
    g_autofree char *target = g_strdup_printf("compute_%u%s", arch->sm, suffix);
    g_autoptr(GPtrArray) command = nvcc_command(options, "--link", target);

    if (!check_cuda_options(options, scratch->path, error) || !check_is_text(options->path, error))
        return NULL;
    if (!has_flag(options->compiler_flags, arch_flags))
        g_ptr_array_add(command, g_strdup_printf("-code=sm_%u%s", arch->sm, suffix));
    add_word(command, "--optimize=2", NULL);
    add_path(command, options->path);
    add_quoted(command, "-L", scratch->path);
    for (guint i = 0; i < link_flags->len; i++)
        add_word(command, link_flags->pdata[i], NULL);
    add_word(command, "-lcuda", NULL);

    g_autofree char *alias = g_build_filename(scratch->path, "libcuda.so", NULL);

    if (symlink(library, alias) != 0 && errno != EEXIST) {
        (void) fail_input(error, "cannot write %s: %s", alias, g_strerror(errno));
        return NULL;
    }
    return build_file(command, scratch, "program", error);
}

static GPtrArray *
build_instance(const CompiledOptions *options, const Scratch *scratch, GError **error)
{
    g_autofree char *wrapper = g_build_filename(scratch->path, "instance.cu", NULL);
    g_autofree char *text =
        g_strdup_printf("#line 1 \"--kernel\"\nauto banksim_instance = &%s;\n", options->kernel);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

    return g_file_set_contents(wrapper, text, -1, error) &&
                   add_built(paths, compile_cuda_for_arch(options, wrapper, scratch, error))
               ? g_steal_pointer(&paths)
               : NULL;
}

char *
toolchain_instantiate(const CompiledOptions *options, const Scratch *scratch, GError **error)
{
    g_autoptr(GPtrArray) paths = build_cached(build_instance, options->kernel, options, scratch, error);

    return paths ? g_ptr_array_steal_index(paths, 0) : NULL;
}

/* "PAD=1" as "PAD=0X00000001": a spelling that tells our definition from any in the source. */
static char *
marked_define(const char *define)
{
    const char *equals = strchr(define, '=');
    int64_t value = g_ascii_strtoll(equals + 1, NULL, 10);

    return g_strdup_printf("%.*s=%s0X%08X", (int) (equals - define), define, value < 0 ? "-" : "",
                           (unsigned) ABS(value));
}

/* `preprocessed` has a "#define" line wherever a macro was first used after a definition. */
static gboolean
check_macro(const CompiledOptions *options, const char *preprocessed, const char *define, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(define, "=", 2);
    g_autofree char *name = g_regex_escape_string(parts[0], -1);
    g_autofree char *any = g_strdup_printf("^#define %s ", name),
                    *other = g_strdup_printf("%s(?!%s$)", any, parts[1]);
    g_autofree char *assigned = g_strdup_printf("\\b(const|constexpr|enum)\\b[^;=]*%s\\s*=[^=]", parts[1]);
    GRegexCompileFlags flags = G_REGEX_RAW | G_REGEX_MULTILINE;
    const char *file = options->name ? options->name : options->path;

    if (g_regex_match_simple(other, preprocessed, flags, 0) ||
        g_regex_match_simple(assigned, preprocessed, flags, 0))
        return fail_input(error,
                          "%s sets %s itself; to let it vary, #define it between #ifndef %s and #endif", file,
                          parts[0], parts[0]);
    if (!g_regex_match_simple(any, preprocessed, flags, 0) &&
        !(options->kernel && strstr(options->kernel, parts[0])))
        return fail_input(error, "%s does not use the macro %s", file, parts[0]);
    return TRUE;
}

gboolean
toolchain_check_macros(const CompiledOptions *options, char **defines, GError **error)
{
    g_autoptr(GPtrArray) command =
        nvcc_command(options, "-E", (options->arch ? options->arch : arch_default())->name);
    g_auto(GStrv) marked = g_new0(char *, g_strv_length(defines) + 1);

    if (!check_cuda_options(options, g_get_tmp_dir(), error) ||
        !check_for_nvcc((const char *const *) defines, "`$", error))
        return FALSE;
    for (unsigned i = 0; defines[i]; i++)
        add_define(command, marked[i] = marked_define(defines[i]));
    add_word(command, "-Xcompiler=-dU", NULL);
    add_path(command, options->path);

    /* If the source cannot be preprocessed with these values, compiling it will say why. */
    g_autofree char *preprocessed = run(command, NULL, NULL);

    for (unsigned i = 0; preprocessed && marked[i]; i++)
        if (!check_macro(options, preprocessed, marked[i], error))
            return FALSE;
    return TRUE;
}

/* A source that cannot be preprocessed may read anything. */
bool
toolchain_reads(const CompiledOptions *options, const char *path)
{
    g_autoptr(GPtrArray) command =
        nvcc_command(options, "-M", (options->arch ? options->arch : arch_default())->name);

    add_path(command, options->path);

    g_autofree char *rule = run(command, NULL, NULL), *wanted = realpath(path, NULL);
    g_auto(GStrv) words = g_regex_split_simple("(?<!\\\\)\\s+", rule ? rule : "", G_REGEX_RAW, 0);
    bool reads = rule == NULL;

    for (char **word = words; *word && !reads; word++) {
        g_autofree char *name = g_strcompress(g_str_has_suffix(*word, "\\") ? "" : *word),
                        *found = realpath(name, NULL);

        reads = found && g_strcmp0(found, wanted) == 0;
    }
    return reads;
}

char **
toolchain_preprocessor_command(const CompiledOptions *options, GError **error)
{
    g_autoptr(GPtrArray) command =
        nvcc_command(&(CompiledOptions){ .compiler_flags = options->compiler_flags }, "-E",
                     (options->arch ? options->arch : arch_default())->name);
    char **words = NULL;

    add_word(command, "--dryrun", NULL);
    add_word(command, "/dev/null", NULL);
    g_ptr_array_add(command, NULL);

    g_autofree char *steps = tool_messages((const char *const *) command->pdata, error);
    g_auto(GStrv) lines = g_strsplit(steps ? steps : "", "\n", -1);

    for (char **line = lines; *line && !words; line++) {
        if (g_str_has_prefix(*line, "#$ ") && strstr(*line, " -D__CUDA_ARCH__="))
            g_shell_parse_argv(*line + strlen("#$ "), NULL, &words, NULL);
    }
    if (steps && !words)
        (void) fail_input(error, "nvcc --dryrun does not show how it preprocesses %s", options->path);
    return words;
}

/* The path of PTX that ptxas can read: it takes CRLF, but neither a byte order mark nor CR alone. */
static char *
readable_ptx(const char *path, const Scratch *scratch, GError **error)
{
    g_autoptr(Input) input = input_open(path, error);
    size_t size;
    const char *head = input ? input_peek(input, MAX_LINE_BYTES, &size, error) : NULL;

    if (!head)
        return NULL;
    if (memchr(head, '\n', size) && !memmem(head, size, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
        return g_strdup(path);

    g_autofree char *name = g_path_get_basename(path), *text = input_read_text(input, error);
    g_autofree char *copy = g_build_filename(scratch->path, name, NULL);

    return text && g_file_set_contents(copy, text, -1, error) ? g_steal_pointer(&copy) : NULL;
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
    g_autofree char *readable = target ? readable_ptx(path, scratch, error) : NULL;

    if (!readable)
        return NULL;

    const Arch *own = arch_find(target, NULL);
    bool use_own = own && own->sm >= OLDEST_SM && (!options->arch || options->arch == own);
    g_autoptr(GPtrArray) command = command_new("ptxas");

    add_word(command, "-arch=", use_own ? target : (options->arch ? options->arch : arch_default())->name);
    add_word(command, debug ? "-g" : "-lineinfo", NULL);
    add_flags(command, options->from == COMPILED_FROM_PTX ? options->compiler_flags : NULL);
    add_path(command, readable);
    return build_file(command, scratch, name, error);
}

char *
toolchain_link(const Cubin *cubin, const Scratch *scratch, GError **error)
{
    g_autoptr(GPtrArray) command = command_new("nvlink");

    g_ptr_array_add(command, g_strdup_printf("-arch=sm_%u", cubin_sm(cubin)));
    add_path(command, cubin_path(cubin));
    return build_file(command, scratch, "linked.cubin", error);
}

/* nvcc 12 builds for sm_52 unless told otherwise, and a newer GPU then compiles the PTX that comes with it.
 * Linking adds a cubin with no kernel, also to a program that has only PTX. */
static bool
is_ptx_better(const GPtrArray *cubin_paths, const Arch *wanted)
{
    for (guint i = 0; i < cubin_paths->len; i++) {
        g_autoptr(Cubin) cubin = cubin_open(cubin_paths->pdata[i], NULL);

        if (!wanted && fatbin_sm_in_name(cubin_paths->pdata[i]) < OLDEST_SM)
            return true;
        if (!cubin)
            return false;
        for (guint j = 0; j < cubin_functions(cubin)->len; j++)
            if (((const Function *) cubin_functions(cubin)->pdata[j])->is_kernel)
                return false;
    }
    return true;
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
    if (!fatbin_extract(options, scratch, false, paths, found, error) ||
        (is_ptx_better(paths, options->arch) &&
         !fatbin_extract(options, scratch, true, ptx_paths, found, error)))
        return FALSE;
    if (ptx_paths->len > 0)
        g_ptr_array_set_size(paths, 0);
    for (guint i = 0; i < ptx_paths->len; i++) {
        g_autofree char *name = g_strdup_printf("%u.cubin", i);

        if (!add_built(paths, assemble_ptx(options, ptx_paths->pdata[i], scratch, name, error)))
            return FALSE;
    }
    if (paths->len == 0 && found->len > 0 && options->arch)
        return fail_input(error, "it has code for%s and none for %s", found->str, options->arch->name);
    return paths->len > 0 || fail_input(error, "it holds no GPU code");
}

static GPtrArray *
build_cubins(const CompiledOptions *options, const Scratch *scratch, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    gboolean done;

    if (options->from == COMPILED_FROM_CUDA)
        done = check_cuda_options(options, scratch->path, error) && check_is_text(options->path, error) &&
               add_built(paths, compile_cuda_for_arch(options, NULL, scratch, error));
    else if (options->from == COMPILED_FROM_PTX)
        done = add_built(paths, assemble_ptx(options, options->path, scratch, "kernels.cubin", error));
    else
        done = add_from_binary(options, scratch, paths, error);
    return done ? g_steal_pointer(&paths) : NULL;
}

GPtrArray *
toolchain_cubins(const CompiledOptions *options, const Scratch *scratch, GError **error)
{
    return build_cached(build_cubins, "", options, scratch, error);
}
