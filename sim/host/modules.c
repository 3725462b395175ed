/* The program's machine code: its kernels, and the places of its variables in device memory. */
#include "host/private.h"

#include "base/error.h"
#include "model/occupancy.h"
#include "sass/binary/toolchain.h"

enum {
    BATCH_CODE_BYTES = 256 << 10, /* nvdisasm reads this much in about the time that it takes to start */
};

typedef struct {
    Scratch *scratch;
    GArray *cubins; /* LoadedCubin, the one that the GPU prefers first */
} Module;

void
module_free(void *data)
{
    Module *module = data;

    for (guint i = 0; i < module->cubins->len; i++) {
        g_hash_table_unref(g_array_index(module->cubins, LoadedCubin, i).listings);
        cubin_free(g_array_index(module->cubins, LoadedCubin, i).cubin);
        g_free(g_array_index(module->cubins, LoadedCubin, i).addresses);
    }
    g_array_unref(module->cubins);
    g_clear_pointer(&module->scratch, scratch_free);
    g_free(module);
}

static bool
is_constant(const ElfImage *image, const ElfSymbol *symbol)
{
    return g_str_equal(image->sections[symbol->section].name, ".nv.constant3");
}

/* The compiler names string literals "$str", "$str$1" and so on. */
bool
variable_is_read_only(const ElfImage *image, const ElfSymbol *symbol)
{
    return is_constant(image, symbol) || g_str_has_prefix(symbol->name, "$str");
}

uint64_t
digest_of_constants(const HostRun *run, const LoadedCubin *loaded)
{
    const ElfImage *image = cubin_image(loaded->cubin);
    uint64_t digest = 0;

    for (size_t i = 0; i < image->n_symbols; i++) {
        if (loaded->addresses[i] != 0 && is_constant(image, &image->symbols[i]))
            digest += device_find(run->memory, loaded->addresses[i], 1)->digest * (2 * i + 1);
    }
    return digest;
}

static gboolean
place_variables(HostRun *run, LoadedCubin *loaded, GError **error)
{
    const ElfImage *image = cubin_image(loaded->cubin);

    for (size_t i = 0; i < image->n_symbols; i++) {
        const ElfSymbol *symbol = &image->symbols[i];
        const uint8_t *initial = image->sections[symbol->section].bytes;

        if (!variable_needs_place(image, symbol))
            continue;

        const Allocation *allocation =
            symbol->size_bytes <= (uint64_t) run->gpu->memory_gib << 30
                ? device_allocate(run->memory, symbol->size_bytes, HOST_MEMORY_VARIABLE, false)
                : NULL;

        if (allocation == NULL)
            return fail_input(error, "its variable %.80s does not fit in the GPU's memory", symbol->name);
        loaded->addresses[i] = allocation->address;
        device_mark(run->memory, allocation->address, symbol->size_bytes, true);
        if (initial != NULL)
            memcpy(device_bytes(run->memory, allocation->address), initial + symbol->value,
                   symbol->size_bytes);
    }
    return TRUE;
}

static GPtrArray *
extract_cubins(const HostRun *run, const Module *module, const Exchange *exchange, GError **error)
{
    bool is_ptx = strlen(exchange->text) == exchange->message.text_bytes;
    g_autofree char *path =
        g_build_filename(module->scratch->path, is_ptx ? "module.ptx" : "module.fatbin", NULL);
    CompiledOptions options = { .path = path,
                                .from = is_ptx ? COMPILED_FROM_PTX : COMPILED_FROM_BINARY,
                                .arch = run->arch };

    if (!g_file_set_contents_full(path, exchange->text, exchange->message.text_bytes,
                                  G_FILE_SET_CONTENTS_NONE, 0600, error))
        return NULL;
    return toolchain_cubins(&options, module->scratch, error);
}

gboolean
answer_load_module(HostRun *run, Exchange *exchange, GError **error)
{
    Module *module = g_new0(Module, 1);

    module->cubins = g_array_new(FALSE, FALSE, sizeof(LoadedCubin));
    module->scratch = scratch_new(error);
    g_ptr_array_add(run->modules, module);

    g_autoptr(GPtrArray) paths =
        module->scratch != NULL ? extract_cubins(run, module, exchange, error) : NULL;

    for (guint i = 0; paths != NULL && i < paths->len; i++) {
        LoadedCubin loaded = { .cubin = cubin_open(paths->pdata[i], error) };

        if (loaded.cubin == NULL)
            return FALSE;
        loaded.addresses = g_new0(uint64_t, cubin_image(loaded.cubin)->n_symbols);
        loaded.listings = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify) listing_free);
        g_array_append_val(module->cubins, loaded);
        if (!place_variables(run, &g_array_index(module->cubins, LoadedCubin, i), error))
            return FALSE;
    }
    exchange->message.id = run->modules->len - 1;
    return paths != NULL;
}

/* The GPU loads one cubin of a module, and so do we. */
static const LoadedCubin *
cubin_asked_about(const HostRun *run, const Exchange *exchange)
{
    const Module *module =
        exchange->message.id < run->modules->len ? run->modules->pdata[exchange->message.id] : NULL;

    return module != NULL && module->cubins->len > 0 ? &g_array_index(module->cubins, LoadedCubin, 0) : NULL;
}

gboolean
answer_find_variable(HostRun *run, Exchange *exchange, G_GNUC_UNUSED GError **error)
{
    const LoadedCubin *loaded = cubin_asked_about(run, exchange);
    const ElfImage *image = loaded != NULL ? cubin_image(loaded->cubin) : NULL;

    exchange->status = HOST_NOT_FOUND;
    for (size_t i = 0; image != NULL && i < image->n_symbols; i++) {
        if (!g_str_equal(image->symbols[i].name, exchange->text))
            continue;
        if (loaded->addresses[i] == 0) {
            add_name(run->missing, "access from the host to a variable that is initialised with an address");
            exchange->status = HOST_NOT_SUPPORTED;
        } else {
            exchange->message.range = range_of(device_find(run->memory, loaded->addresses[i], 1));
            exchange->status = HOST_SUCCESS;
        }
    }
    return TRUE;
}

/* A program is likely to launch the kernel's neighbours too, so one run of nvdisasm reads them as well. */
static void
read_with_neighbours(const LoadedKernel *kernel)
{
    const GPtrArray *functions = cubin_functions(kernel->loaded->cubin);
    g_autoptr(GPtrArray) symbols = g_ptr_array_new();
    guint first = 0;
    uint64_t code_bytes = 0;

    while (functions->pdata[first] != kernel->function)
        first++;
    for (guint i = 0; i < functions->len && code_bytes < BATCH_CODE_BYTES; i++) {
        const Function *function = functions->pdata[(first + i) % functions->len];

        if (function->is_kernel && !g_hash_table_contains(kernel->loaded->listings, function)) {
            g_ptr_array_add(symbols, (char *) function->symbol);
            code_bytes += function->code_bytes;
        }
    }
    g_ptr_array_add(symbols, NULL);

    g_autoptr(GPtrArray) listings =
        listing_read_many(kernel->loaded->cubin, (const char *const *) symbols->pdata, NULL);

    while (listings != NULL && listings->len > 0) {
        Listing *listing = g_ptr_array_steal_index_fast(listings, 0);

        g_hash_table_insert(kernel->loaded->listings, (void *) listing->function, listing);
    }
}

gboolean
read_listing(LoadedKernel *kernel, GError **error)
{
    GHashTable *listings = kernel->loaded->listings;

    if (!g_hash_table_contains(listings, kernel->function))
        read_with_neighbours(kernel);
    /* The fault may have been a neighbour's. */
    if (!g_hash_table_contains(listings, kernel->function))
        g_hash_table_insert(listings, (void *) kernel->function,
                            listing_read(kernel->loaded->cubin, kernel->function->symbol, error));
    kernel->listing = g_hash_table_lookup(listings, kernel->function);
    return kernel->listing != NULL;
}

static unsigned
most_threads(const Arch *arch, const Function *function)
{
    unsigned threads =
        function->max_threads > 0 ? MIN(function->max_threads, MAX_BLOCK_THREADS) : MAX_BLOCK_THREADS;

    while (threads > WARP_LANES && occupancy_of(arch, threads, function->registers, 0).blocks_per_sm == 0)
        threads -= WARP_LANES;
    return threads;
}

gboolean
answer_find_kernel(HostRun *run, Exchange *exchange, G_GNUC_UNUSED GError **error)
{
    const LoadedCubin *loaded = cubin_asked_about(run, exchange);
    const Function *function = loaded != NULL ? cubin_function(loaded->cubin, exchange->text) : NULL;

    if (function == NULL || !function->is_kernel) {
        exchange->status = HOST_NOT_FOUND;
        return TRUE;
    }
    exchange->message.kernel = (HostKernel){
        .id = run->kernels->len,
        .sm = cubin_sm(loaded->cubin),
        .ptx_sm = cubin_ptx_sm(loaded->cubin),
        .registers = function->registers,
        .shared_bytes = function->shared_bytes,
        .max_threads = most_threads(run->arch, function),
        .cluster = { function->cluster.x, function->cluster.y, function->cluster.z },
    };
    for (guint i = 0; i < function->parameters->len; i++) {
        const Parameter *parameter = &g_array_index(function->parameters, Parameter, i);
        HostParameter place = { parameter->offset_bytes, parameter->size_bytes };

        g_string_append_len(exchange->answer_text, (const char *) &place, sizeof place);
    }
    g_array_append_vals(run->kernels, &(LoadedKernel){ loaded, function }, 1);
    return TRUE;
}
