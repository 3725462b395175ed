#include "command/output.h"

#include "base/error.h"
#include "base/scratch.h"
#include "command/caller.h"
#include "source/kind.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct Output {
    char *path;
    OutputKind kind;
    char *target;    /* the path with its symbolic links followed */
    char *temporary; /* NULL when there is nothing to remove */
    FILE *file;
};

static gboolean
fail_writing(const Output *output, GError **error)
{
    return fail_input(error, "cannot write %s: %s", output->path, g_strerror(errno));
}

static FILE *
open_temporary(Output *output, const struct stat *replaced)
{
    output->target = replaced != NULL ? realpath(output->path, NULL) : g_strdup(output->path);
    if (output->target == NULL)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(output->target);

    output->temporary = g_build_filename(folder, ".banksim-XXXXXX", NULL);
    scratch_announce(NULL, output->temporary);

    int fd = g_mkstemp_full(output->temporary, O_WRONLY | O_CLOEXEC,
                            replaced != NULL ? replaced->st_mode & 0777 : 0666);

    /* Only root may give a file away, and some file systems keep no modes, so these may fail. */
    if (fd >= 0 && replaced != NULL &&
        (fchown(fd, replaced->st_uid, replaced->st_gid) == 0 || errno == EPERM))
        (void) fchmod(fd, replaced->st_mode & 0777);
    return fd >= 0 ? fdopen(fd, "w") : NULL;
}

/* As /dev/stdout is. Replacing that file would lose what was there before `>>`. */
static bool
is_standard_output(const struct stat *file)
{
    struct stat standard;

    return fstat(fileno(caller()->out), &standard) == 0 && standard.st_dev == file->st_dev &&
           standard.st_ino == file->st_ino;
}

gboolean
output_check(const char *path, OutputKind kind, GError **error)
{
    struct stat status;
    bool is_replaced = !g_str_equal(path, "-") && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                       !is_standard_output(&status);

    return output_check_name(path, kind, error) && (!is_replaced || output_check_content(path, kind, error));
}

Output *
output_open(const char *path, OutputKind kind, GError **error)
{
    if (!output_check(path, kind, error))
        return NULL;

    g_autoptr(Output) output = g_new0(Output, 1);
    struct stat status;
    bool exists = stat(path, &status) == 0;

    output->path = g_strdup(path);
    output->kind = kind;
    if (g_str_equal(path, "-") || (exists && is_standard_output(&status)))
        output->file = caller()->out;
    else if (exists && !S_ISREG(status.st_mode)) /* a device or a pipe must not be replaced */
        output->file = fopen(path, "we");
    else
        output->file = open_temporary(output, exists ? &status : NULL);
    if (output->file == NULL) {
        fail_writing(output, error);
        return NULL;
    }
    return g_steal_pointer(&output);
}

FILE *
output_file(Output *output)
{
    return output->file;
}

gboolean
output_flush(Output *output, GError **error)
{
    return (fflush(output->file) == 0 && !ferror(output->file) &&
            (output->temporary == NULL || fsync(fileno(output->file)) == 0)) ||
           fail_writing(output, error);
}

gboolean
output_commit(Output *output, GError **error)
{
    if (!output_flush(output, error))
        return FALSE;
    if (output->temporary == NULL)
        return TRUE;
    /* A captured program may have written a file of this name in the meantime. */
    if (!output_check(output->path, output->kind, error))
        return FALSE;
    if (rename(output->temporary, output->target) != 0)
        return fail_writing(output, error);
    scratch_announce(output->temporary, NULL);
    g_clear_pointer(&output->temporary, g_free);
    return TRUE;
}

void
output_free(Output *output)
{
    if (output->file != NULL && output->file != caller()->out)
        fclose(output->file);
    if (output->temporary != NULL) {
        unlink(output->temporary);
        scratch_announce(output->temporary, NULL);
    }
    g_free(output->temporary);
    g_free(output->target);
    g_free(output->path);
    g_free(output);
}

gboolean
output_write(const char *path, OutputKind kind, const void *bytes, size_t size, GError **error)
{
    g_autoptr(Output) output = output_open(path, kind, error);

    if (output == NULL)
        return FALSE;
    if (size > 0 && fwrite(bytes, size, 1, output->file) != 1)
        return fail_writing(output, error);
    return output_commit(output, error);
}

TraceFormat
output_trace_format(const char *path)
{
    SourceKind kind;

    return source_kind_by_name(path, &kind) && kind == SOURCE_BINARY_TRACE ? TRACE_BINARY : TRACE_TEXT;
}
