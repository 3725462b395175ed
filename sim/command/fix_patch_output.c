/* `fix --in-place` and `fix -o FILE.cu`. Every file is written in full before the first is replaced. */
#include "base/error.h"
#include "command/fix.h"
#include "command/output.h"
#include "fix/proof/proof.h"
#include "sass/binary/build_cache.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool
is_same_file(const char *a, const char *b)
{
    struct stat first, second;

    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static GBytes *
read_bytes(const char *path, GError **error)
{
    char *contents;
    gsize size;

    return g_file_get_contents(path, &contents, &size, error) ? g_bytes_new_take(contents, size) : NULL;
}

/* The compiler read the file before the editor did, so equal text is not enough. */
static gboolean
check_unchanged(const EditedFile *file, int64_t started_us, GError **error)
{
    g_autoptr(GBytes) now = read_bytes(file->path, NULL);
    struct stat status;

    if (now == NULL || !g_bytes_equal(now, file->before) || stat(file->path, &status) != 0 ||
        status.st_ctim.tv_sec * G_USEC_PER_SEC + status.st_ctim.tv_nsec / 1000 > started_us)
        return fail_input(error, "%s changed while banksim worked on it, so nothing was written", file->path);
    return TRUE;
}

static gboolean
start_output(GPtrArray *outputs, const EditedFile *file, GError **error)
{
    size_t size;
    const void *bytes = g_bytes_get_data(file->after, &size);

    if (access(file->path, W_OK) != 0)
        return fail_input(error, "cannot write %s: %s", file->path, g_strerror(errno));

    Output *output = output_open(file->path, OUTPUT_IN_PLACE, error);

    if (output == NULL)
        return FALSE;
    g_ptr_array_add(outputs, output);
    (void) fwrite(bytes, 1, size, output_file(output));
    return output_flush(output, error);
}

static gboolean
write_in_place(const GPtrArray *files, int64_t started_us, GError **error)
{
    g_autoptr(GPtrArray) outputs = g_ptr_array_new_with_free_func((GDestroyNotify) output_free);
    gboolean done = TRUE;
    sigset_t all, before;

    for (unsigned i = 0; done && i < files->len; i++)
        done = start_output(outputs, files->pdata[i], error);
    for (unsigned i = 0; done && i < files->len; i++)
        done = check_unchanged(files->pdata[i], started_us, error);
    /* An interrupt waits, so that it leaves no patch half made. */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    for (unsigned i = 0; done && i < files->len; i++)
        done = output_commit(outputs->pdata[i], error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return done;
}

gboolean
fix_write_patch(const Proof *proof, const char *path, int64_t started_us, GError **error)
{
    const char *source = source_options(proof->original.source)->path;
    const GPtrArray *files = proof->chosen != NULL ? proof->chosen->patch->files : NULL;

    for (unsigned i = 0; path != NULL && files != NULL && i < files->len; i++) {
        const char *edited = ((const EditedFile *) files->pdata[i])->path;

        if (!is_same_file(edited, source))
            return fail_input(
                error, "the patch changes the header %s, which -o cannot hold; use --diff or --in-place",
                edited);
    }
    if (path == NULL || is_same_file(path, source)) {
        gboolean done = files == NULL || write_in_place(files, started_us, error);

        build_cache_forget(source_options(proof->original.source)->cache);
        return done;
    }

    g_autoptr(GBytes) text = files != NULL ? g_bytes_ref(((const EditedFile *) files->pdata[0])->after)
                                           : read_bytes(source, error);

    return text != NULL &&
           output_write(path, OUTPUT_CUDA, g_bytes_get_data(text, NULL), g_bytes_get_size(text), error);
}
