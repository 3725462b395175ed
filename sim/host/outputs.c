/* Finds the memory that a kernel or a library call may have written, and marks it unknown. */
#include "host/private.h"

#include "sass/binary/names.h"

typedef struct {
    DeviceMemory *memory;
    GHashTable *searched; /* Allocation */
    GHashTable *written;
    GPtrArray *to_search;
} Search;

static void
reach(Search *search, uint64_t address, bool may_write)
{
    Allocation *allocation =
        device_spans(search->memory, address) ? device_find(search->memory, address, 0) : NULL;

    if (allocation != NULL && may_write)
        g_hash_table_add(search->written, allocation);
    if (allocation != NULL && g_hash_table_add(search->searched, allocation))
        g_ptr_array_add(search->to_search, allocation);
}

/* Memory may hold pointers to other memory, as a table of matrices does. */
static void
reach_through(Search *search, Allocation *allocation)
{
    const DeviceMemory *memory = search->memory;
    bool found = false;

    if (allocation->contents == CONTENTS_UNKNOWN ||
        (allocation->contents == CONTENTS_WITHOUT_POINTERS && !allocation->host_has_access))
        return;
    for (uint64_t at = allocation->address, word;
         at + sizeof word <= allocation->address + allocation->size_bytes; at += sizeof word) {
        if (*device_known_bytes(memory, at) == 0)
            continue;
        memcpy(&word, device_bytes(memory, at), sizeof word);
        if (device_spans(memory, word)) {
            reach(search, word, true);
            found = true;
        }
    }
    allocation->contents = found ? CONTENTS_ANYTHING : CONTENTS_WITHOUT_POINTERS;
}

void
forget_allocation(HostRun *run, Allocation *allocation)
{
    run->read_uncomputed |= allocation->host_has_access;
    if (allocation->contents != CONTENTS_UNKNOWN)
        device_mark(run->memory, allocation->address, allocation->size_bytes, false);
    allocation->contents = CONTENTS_UNKNOWN;
    allocation->lacks_results = true;
}

static Search
search_begin(HostRun *run)
{
    return (Search){ run->memory, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                     g_ptr_array_new() };
}

static void
search_end(HostRun *run, Search *search)
{
    GHashTableIter written;
    Allocation *allocation;

    for (guint i = 0; i < search->to_search->len; i++)
        reach_through(search, search->to_search->pdata[i]);
    g_hash_table_iter_init(&written, search->written);
    while (g_hash_table_iter_next(&written, (void **) &allocation, NULL))
        forget_allocation(run, allocation);
    g_hash_table_unref(search->searched);
    g_hash_table_unref(search->written);
    g_ptr_array_unref(search->to_search);
}

/* A kernel is taken not to cast away the const of a `const T *` parameter. */
void
forget_kernel_outputs(HostRun *run, const LoadedKernel *kernel, const void *parameters)
{
    const GArray *places = kernel->function->parameters;
    const ElfImage *image = cubin_image(kernel->loaded->cubin);
    g_auto(GStrv) types = name_parameter_types(kernel->function->signature);
    bool has_types = g_strv_length(types) == places->len;
    Search search = search_begin(run);

    for (guint i = 0; i < places->len; i++) {
        const Parameter *place = &g_array_index(places, Parameter, i);
        bool may_write = !has_types || !g_str_has_suffix(types[i], " const*");

        for (uint64_t at = 0, word; at + sizeof word <= place->size_bytes; at += sizeof word) {
            memcpy(&word, (const char *) parameters + place->offset_bytes + at, sizeof word);
            reach(&search, word, may_write);
        }
    }
    for (size_t i = 0; i < image->n_symbols; i++)
        reach(&search, kernel->loaded->addresses[i], !variable_is_read_only(image, &image->symbols[i]));
    search_end(run, &search);
}

bool
forget_call_outputs(HostRun *run, const uint64_t *arguments, size_t n_arguments)
{
    Search search = search_begin(run);

    for (size_t i = 0; i < n_arguments; i++)
        reach(&search, arguments[i], true);

    bool has_outputs = search.to_search->len > 0;

    search_end(run, &search);
    return has_outputs;
}
