/* The names and types of the kernels' shared arrays. */
#include "host/private.h"

#include "sass/binary/shared_arrays.h"

static GPtrArray *
find_arrays(const HostRun *run, const Command *launch)
{
    const LoadedKernel *kernel = loaded_kernel_of(run, &launch->message.launch);

    return shared_arrays_named(kernel->loaded->cubin, kernel->function,
                               launch->message.launch.dynamic_shared_bytes);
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
