#include "base/scratch.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdalign.h>
#include <unistd.h>

/* Uses only calls that are safe in a signal handler. */
static void
remove_tree(int parent, const char *name)
{
    alignas(struct dirent64) char entries[1024];

    if (g_str_equal(name, ".") || g_str_equal(name, "..") || unlinkat(parent, name, 0) == 0)
        return;
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    if (folder < 0)
        return;
    for (ssize_t size; (size = getdents64(folder, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; at < size; at += ((struct dirent64 *) (entries + at))->d_reclen)
            remove_tree(folder, entries + at + offsetof(struct dirent64, d_name));
    }
    close(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void
scratch_remove_folder(const char *path)
{
    remove_tree(AT_FDCWD, path);
}

__attribute__((weak)) void
scratch_announce(G_GNUC_UNUSED const char *removed, G_GNUC_UNUSED const char *created)
{
}

Scratch *
scratch_new(GError **error)
{
    Scratch scratch = { .path = g_dir_make_tmp("banksim-XXXXXX", error) };

    if (scratch.path == NULL)
        return NULL;
    scratch_announce(NULL, scratch.path);
    return g_memdup2(&scratch, sizeof scratch);
}

void
scratch_free(Scratch *scratch)
{
    scratch_remove_folder(scratch->path);
    scratch_announce(scratch->path, NULL);
    g_free(scratch->path);
    g_free(scratch);
}
