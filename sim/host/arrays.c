/* The names and types of the kernels' shared arrays. */
#include "host/private.h"

#include "sass/binary/shared_arrays.h"
#include "sass/binary/toolchain.h"
#include "sass/compiled_setup.h"

void
host_run_want_array_types(HostRun *run)
{
    if (run->wants_array_types)
        return;
    run->wants_array_types = true;
    g_hash_table_remove_all(run->arrays);
    if (run->options.compiled.from != COMPILED_FROM_CUDA)
        return;

    CompiledOptions options = run->options.compiled;

    options.with_debug_info = true;
    options.arch = run->arch;

    g_autoptr(GPtrArray) paths = toolchain_cubins(&options, run->scratch, NULL);

    run->debug_cubin = paths != NULL ? cubin_open(paths->pdata[0], NULL) : NULL;
}

/* The arrays keep their bare names if there is no build with -G. */
static GPtrArray *
find_arrays(const HostRun *run, const Command *launch)
{
    g_autoptr(LaunchSetup) setup = setup_of_launch(run, launch);
    const Listing *listing = setup->listing;
    const Cubin *debug_cubin = cubin_is_debug(listing->cubin) ? listing->cubin : run->debug_cubin;
    GPtrArray *typed =
        run->wants_array_types && debug_cubin != NULL ? typed_arrays_of_launch(setup, debug_cubin) : NULL;

    return typed != NULL
               ? typed
               : shared_arrays_named(listing->cubin, listing->function, setup->dynamic_shared_bytes);
}

gboolean
add_launch_arrays(const HostRun *run, const Command *launch, Stream *stream, GError **error)
{
    const HostLaunch *shape = &launch->message.launch;
    g_autofree char *key = g_strdup_printf("%u %u,%u,%u %u", shape->kernel, shape->block[0], shape->block[1],
                                           shape->block[2], shape->dynamic_shared_bytes);
    GPtrArray *arrays = g_hash_table_lookup(run->arrays, key);

    if (arrays == NULL) {
        arrays = find_arrays(run, launch);
        g_hash_table_insert(run->arrays, g_steal_pointer(&key), arrays);
    }
    for (guint i = 0; i < arrays->len; i++) {
        if (!stream_add_array(stream, arrays->pdata[i], error))
            return FALSE;
    }
    return TRUE;
}
