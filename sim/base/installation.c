#include "base/installation.h"

#include <dlfcn.h>
#include <glib.h>
#include <glob.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

/* Under the prefix of a Python environment. packaging/bundle.py fills the first, and only a wheel has it. */
#define BUNDLED_LIBRARIES "libexec/banksim/bundled"
#define SITE_PACKAGES "{lib*/python*/*-packages,.}"
#define WHEEL_FOLDERS "{" BUNDLED_LIBRARIES "," SITE_PACKAGES "/{nvidia/cu*/{bin,lib},clang/native},bin}"

char *
own_folder(void)
{
    struct link_map *loaded = NULL;

    dladdr1(own_folder, &(Dl_info){ 0 }, (void **) &loaded, RTLD_DL_LINKMAP);

    g_autofree char *path =
        realpath(loaded != NULL && *loaded->l_name != '\0' ? loaded->l_name : "/proc/self/exe", NULL);

    return path != NULL ? g_path_get_dirname(path) : g_get_current_dir();
}

char *
wheel_find(const char *file_name)
{
    g_autofree char *home = own_folder();
    g_autofree char *prefix = g_canonicalize_filename(g_str_has_suffix(home, "/bin") ? ".." : "../..", home);
    g_autofree char *bundled = g_build_filename(prefix, BUNDLED_LIBRARIES, NULL);
    g_autoptr(GString) pattern = g_string_new(NULL);
    glob_t found;

    if (!g_file_test(bundled, G_FILE_TEST_IS_DIR))
        return NULL;
    for (const char *c = prefix; *c != '\0'; c++)
        g_string_append_printf(pattern, "%s%c", strchr("\\*?[]{},", *c) != NULL ? "\\" : "", *c);
    g_string_append_printf(pattern, "/" WHEEL_FOLDERS "/%s", file_name);

    char *path = glob(pattern->str, GLOB_BRACE, NULL, &found) == 0 ? g_strdup(found.gl_pathv[0]) : NULL;

    globfree(&found);
    return path;
}

void *
library_open(const char *soname)
{
    g_autofree char *path = wheel_find(soname);

    return dlopen(path != NULL ? path : soname, RTLD_LAZY | RTLD_LOCAL);
}
