#include "fix/triton/recompile.h"

#include "base/error.h"
#include "base/pool.h"
#include "base/scratch.h"
#include "base/tools.h"
#include "sass/triton/cache_entry.h"

#include <errno.h>
#include <glib/gstdio.h>

/* Its arguments are the entry's metadata and the number of variants. The folders 0, 1, ... each hold a
 * kernel.ttgir, and become cache entries. Each is compiled in a process of its own, since MLIR aborts on some
 * layouts that it cannot lower. */
static const char script[] =
    "import json, multiprocessing, os, pathlib, sys, warnings\n"
    "warnings.simplefilter('ignore')\n"
    "os.environ['TRITON_CACHE_DIR'] = os.path.abspath('cache')\n"
    "metadata = json.loads(pathlib.Path(sys.argv[1]).read_bytes())\n"
    "version = metadata.get('triton_version')\n"
    "try:\n"
    "    import triton\n"
    "except ImportError:\n"
    "    sys.exit(f'{sys.executable} has no Triton')\n"
    "if triton.__version__ != version:\n"
    "    sys.exit(f'{sys.executable} has Triton {triton.__version__}, and the entry is from {version}')\n"
    "options = {key: tuple(value) if isinstance(value, list) else value for key, value in metadata.items()}\n"
    "options['extern_libs'] = {n: path for n, path in metadata.get('extern_libs') or () if n != "
    "'libdevice'}\n"
    "options['ir_override'] = None\n"
    "def build(folder):\n"
    "    if folder != '0':\n"
    "        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)\n"
    "    target = triton.backends.compiler.GPUTarget(**metadata['target'])\n"
    "    kernel = triton.compile(f'{folder}/kernel.ttgir', target, options)\n"
    "    sizes = {'shared': kernel.metadata.shared}\n"
    "    pathlib.Path(folder, 'kernel.json').write_text(json.dumps({**metadata, **sizes}))\n"
    "    pathlib.Path(folder, 'kernel.cubin').write_bytes(kernel.asm['cubin'])\n"
    "fork = multiprocessing.get_context('fork')\n"
    "jobs = [fork.Process(target=build, args=(str(i),)) for i in range(int(sys.argv[2]))]\n"
    "at_once = len(os.sched_getaffinity(0))\n"
    "for i, job in enumerate(jobs):\n"
    "    if i >= at_once:\n"
    "        jobs[i - at_once].join()\n"
    "    job.start()\n"
    "for job in jobs:\n"
    "    job.join()\n"
    "sys.exit(jobs[0].exitcode != 0)\n";

static gboolean
compile_variants(const TritonEntry *entry, const GPtrArray *texts, const Scratch *scratch, GError **error)
{
    for (unsigned i = 0; i < texts->len; i++) {
        g_autofree char *folder = g_strdup_printf("%s/%u", scratch->path, i);
        g_autofree char *path = g_build_filename(folder, "kernel.ttgir", NULL);

        if (g_mkdir(folder, 0700) != 0)
            return fail_input(error, "%s: %s", folder, g_strerror(errno));
        if (!g_file_set_contents(path, texts->pdata[i], -1, error))
            return FALSE;
    }

    g_autofree char *metadata_path = g_canonicalize_filename(entry->metadata_path, NULL);
    g_autofree char *n_variants = g_strdup_printf("%u", texts->len);
    g_autoptr(GBytes) output = tool_run(
        (const char *[]){ "python3", "-c", script, metadata_path, n_variants, NULL }, scratch->path, error);

    return output != NULL;
}

static void
free_profile_if_any(void *profile)
{
    if (profile != NULL)
        profile_free(profile);
}

typedef struct {
    SourceOptions options;
    Profile *profile;
    GError *error;
} RecompiledEntry;

static void
price(void *data, G_GNUC_UNUSED void *unused)
{
    RecompiledEntry *entry = data;
    g_autoptr(Source) source = source_open(&entry->options, &entry->error);

    entry->profile = source != NULL ? source_profile(source, NULL, &entry->error) : NULL;
}

GPtrArray *
triton_recompile(const Source *source, const GPtrArray *texts, GError **error)
{
    g_autoptr(Scratch) scratch = scratch_new(error);

    if (scratch == NULL || !compile_variants(source_triton_entry(source), texts, scratch, error))
        return NULL;

    g_autoptr(GPtrArray) profiles = g_ptr_array_new_with_free_func(free_profile_if_any);
    g_autofree RecompiledEntry *entries = g_new0(RecompiledEntry, texts->len);
    /* nvdisasm takes most of the time. */
    Pool *pool = pool_new(price, NULL, g_get_num_processors());

    for (unsigned i = 0; i < texts->len; i++) {
        entries[i] = (RecompiledEntry){ *source_options(source) };
        entries[i].options.path = g_strdup_printf("%s/%u", scratch->path, i);
        entries[i].options.progress = NULL;
        entries[i].options.cache = NULL;
        pool_push(pool, &entries[i]);
    }
    pool_free(pool);
    for (unsigned i = 0; i < texts->len; i++) {
        g_ptr_array_add(profiles, entries[i].profile);
        if (entries[i].error != NULL)
            g_propagate_error(i == 0 ? error : NULL, entries[i].error);
        g_free((char *) entries[i].options.path);
    }
    return texts->len > 0 && profiles->pdata[0] != NULL ? g_steal_pointer(&profiles) : NULL;
}
