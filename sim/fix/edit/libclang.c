/* The source is parsed as plain C++ with nvcc's own macros and headers, because clang's CUDA mode works only
 * with the toolkits that its version knows. clang then reports errors for PTX constraints, nvcc's builtins
 * and launches, and goes on. uses.c makes sure that no use of an array is lost to such an error. */
#include "fix/edit/libclang.h"

#include "base/error.h"
#include "base/installation.h"
#include "base/tools.h"
#include "sass/binary/toolchain.h"

#include <dlfcn.h>
#include <string.h>

#define PRELUDE_PATH "/banksim/prelude.h"

enum {
    OLDEST_CLANG = 14,
    NEWEST_CLANG = 40, /* only bounds the search for the library */
};

static const char prelude[] = "#ifdef __CUDACC__\n"
                              "#include <cuda_runtime.h>\n"
                              "#endif\n"
                              "#undef __shared__\n"
                              "#define __shared__ __attribute__((annotate(\"" SHARED_ANNOTATION "\")))\n";

/* Debian and Ubuntu put the version in the name. conda-forge's libclang13 holds any version from 13 on. */
static void *
load_library(void)
{
    const char *chosen = g_getenv("BANKSIM_LIBCLANG");
    void *library = chosen != NULL ? dlopen(chosen, RTLD_LAZY | RTLD_LOCAL) : library_open("libclang.so");

    for (unsigned version = NEWEST_CLANG; !chosen && !library && version >= OLDEST_CLANG; version--) {
        char name[32];

        g_snprintf(name, sizeof name, "libclang-%u.so.1", version);
        library = library_open(name);
        g_snprintf(name, sizeof name, "libclang-%u.so.%u", version, version);
        library = library ? library : library_open(name);
    }
    return chosen || library ? library : library_open("libclang.so.13");
}

static void
add_words(GPtrArray *command, const char *const *words)
{
    for (; words && *words; words++)
        g_ptr_array_add(command, (char *) *words);
}

static gboolean
load_functions(Clang *clang, GError **error)
{
    void *library = load_library();
    bool found = library != NULL;

#define LOAD(result, name, ...) found = found && (clang->name = dlsym(library, "clang_" #name)) != NULL;
    CLANG_CALLS(LOAD)
#undef LOAD
    return found || fail_missing(error,
                                 "libclang %d or newer was not found; install apt's libclang1, conda-forge's "
                                 "libclang13 or pip's banksim[patch], or set BANKSIM_LIBCLANG to its path",
                                 OLDEST_CLANG);
}

char *
clang_find(GError **error)
{
    Clang clang = { 0 };
    Dl_info place;

    return load_functions(&clang, error)
               ? g_strdup(dladdr(clang.createIndex, &place) ? place.dli_fname : "libclang")
               : NULL;
}

Clang *
clang_open(const char *path, const GString *text, const char *const *flags, GError **error)
{
    static const char *const own_flags[] = { "-xc++",           "-nostdinc",           "-Wno-everything",
                                             "-ferror-limit=0", "-fno-spell-checking", "-std=gnu++17",
                                             "-include",        PRELUDE_PATH,          NULL };
    Clang clang = { 0 };

    if (!load_functions(&clang, error))
        return NULL;

    g_autoptr(GPtrArray) words = g_ptr_array_new();
    struct CXUnsavedFile files[] = { { path, text->str, text->len },
                                     { PRELUDE_PATH, prelude, strlen(prelude) } };
    g_autofree char *operand = g_strconcat(*path == '-' ? "./" : "", path, NULL);

    add_words(words, own_flags);
    add_words(words, flags);
    files[0].path = operand;
    clang.index = clang.createIndex(0, 0);

    int status =
        clang.parseTranslationUnit2(clang.index, operand, (const char *const *) words->pdata, words->len,
                                    files, G_N_ELEMENTS(files), CXTranslationUnit_KeepGoing, &clang.unit);

    /* This takes away libclang's signal handlers. */
    clang.toggleCrashRecovery(false);
    if (status != CXError_Success) {
        clang.disposeIndex(clang.index);
        (void) fail_input(error, "%s: libclang cannot parse it", path);
        return NULL;
    }
    return g_memdup2(&clang, sizeof clang);
}

void
clang_close(Clang *clang)
{
    clang->disposeTranslationUnit(clang->unit);
    clang->disposeIndex(clang->index);
    g_free(clang);
}

const char *
clang_keep_string(const Clang *clang, CXString string, GStringChunk *strings)
{
    const char *text = clang->getCString(string);
    const char *kept = g_string_chunk_insert_const(strings, text != NULL ? text : "");

    clang->disposeString(string);
    return kept;
}

/* The host compiler lists its folders on standard error, one a line after a blank. */
static gboolean
add_system_folders(GStrvBuilder *flags, const char *compiler, GError **error)
{
    g_autofree char *printed =
        tool_messages((const char *[]){ compiler, "-E", "-xc++", "-v", "/dev/null", NULL }, error);
    const char *list = printed ? strstr(printed, "\n#include <...>") : NULL;
    g_auto(GStrv) lines = g_strsplit(list ? list + 1 : "\n", "\n", -1);

    for (char **line = lines + 1; *line && **line == ' '; line++) {
        g_strv_builder_add(flags, "-isystem");
        g_strv_builder_add(flags, *line + 1);
    }
    return printed != NULL;
}

/* Returns how many of the preprocessor's words it has read. The toolkit's headers are never edited. */
static unsigned
add_preprocessor_flag(GStrvBuilder *flags, char **word)
{
    static const char *const with_value[] = { "-D", "-U", "-I", "-isystem", "-include", NULL };

    if (g_str_has_prefix(*word, "-std="))
        g_strv_builder_add(flags, *word);
    for (const char *const *option = with_value; *option; option++) {
        bool is_apart = g_str_equal(*word, *option);

        if (!g_str_has_prefix(*word, *option) || (is_apart && word[1] == NULL))
            continue;

        const char *value = is_apart ? word[1] : *word + strlen(*option);
        g_autofree char *header = g_build_filename(value, "cuda_runtime.h", NULL);
        bool is_toolkit = g_str_equal(*option, "-I") && g_file_test(header, G_FILE_TEST_EXISTS);

        g_strv_builder_add(flags, is_toolkit ? "-isystem" : *option);
        g_strv_builder_add(flags, value);
        return 1 + is_apart;
    }
    return 1;
}

char **
clang_flags_like_nvcc(const CompiledOptions *options, GError **error)
{
    g_auto(GStrv) command = toolchain_preprocessor_command(options, error);
    g_autoptr(GStrvBuilder) flags = g_strv_builder_new();

    if (command == NULL)
        return NULL;
    for (char **folder = options->include_dirs; folder && *folder; folder++)
        add_preprocessor_flag(flags, (char *[]){ "-I", *folder, NULL });
    for (char **define = options->defines; define && *define; define++)
        add_preprocessor_flag(flags, (char *[]){ "-D", *define, NULL });
    for (char **word = command + 1; *word;)
        word += add_preprocessor_flag(flags, word);
    return add_system_folders(flags, command[0], error) ? g_strv_builder_end(flags) : NULL;
}
