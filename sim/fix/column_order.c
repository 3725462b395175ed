#include "fix/column_order.h"

#include "base/wording.h"

enum {
    LEAST_COLUMNS = 4,
};

/* Shuffles, votes and matrix instructions fix which threads share a warp. */
static bool
lanes_work_together(const Source *source, const KernelProfile *kernel)
{
    const CompiledKernel *compiled = source_compiled_kernel(source);
    const Listing *listing = compiled != NULL ? compiled_kernel_listing(compiled) : NULL;

    for (unsigned i = 0; i < kernel->sites->len; i++) {
        const SiteProfile *site = kernel->sites->pdata[i];
        OpKind kind = site->site->op.kind;

        if (site->random || kind == OP_LOAD_MATRIX || kind == OP_STORE_MATRIX ||
            !op_addresses_arrays(&site->site->op))
            return true;
    }
    for (unsigned i = 0; i < kernel->arrays->len; i++) {
        if (((const Array *) kernel->arrays->pdata[i])->wmma_element_sizes != 0)
            return true;
    }
    for (size_t i = 0; listing != NULL && i < listing->n_instructions; i++) {
        const Opcode *opcode = listing->instructions[i].opcode;

        if ((opcode->action >= ACTION_SHUFFLE && opcode->action <= ACTION_ELECT) ||
            opcode->widths == WIDTHS_MMA)
            return true;
    }
    return false;
}

/* A block of one dimension gets its rows from `tid % n` and `tid / n`. The lanes of the worst request then
 * step evenly for n lanes. Where that is the whole warp, n may be larger, and a square is the likeliest. */
static unsigned
guess_columns(const KernelProfile *kernel)
{
    const Lanes *worst = &((const SiteProfile *) kernel->sites->pdata[0])->worst;
    Dim3 block = kernel->launch->block;
    unsigned columns = 2;

    if (block.x < dim3_volume(block))
        return block.x;
    while (columns < WARP_LANES &&
           worst->shared[columns] - worst->shared[columns - 1] == worst->shared[1] - worst->shared[0])
        columns++;
    return columns;
}

/* The global sectors of a compiled kernel with its threads in that order; UINT64_MAX if they are not known.
 */
static uint64_t
count_sectors(Source *source, unsigned columns)
{
    g_autoptr(Profile) profile =
        source_profile_by_columns(source, columns, &(ProfileOptions){ .with_global = true }, NULL);
    const GlobalProfile *global =
        profile != NULL ? ((const KernelProfile *) profile->kernels->pdata[0])->global : NULL;

    return global == NULL || global->has_gap ? UINT64_MAX : global->loads.sectors + global->stores.sectors;
}

/* False if the global accesses would be coalesced worse. */
static bool
describe_global_accesses(GString *text, Source *source, unsigned columns)
{
    uint64_t before = source_kind(source) == SOURCE_LAYOUT ? UINT64_MAX : count_sectors(source, 0);
    uint64_t after = before == UINT64_MAX ? UINT64_MAX : count_sectors(source, columns);

    if (before == UINT64_MAX)
        g_string_append(text, " Check that the global accesses stay coalesced.");
    else if (after < before)
        g_string_append_printf(text, " Its global accesses then take %s instead of %s.",
                               counted(after, "sector").text, grouped(before).text);
    return after <= before;
}

static GString *
describe(const AccessChange *change, const KernelProfile *kernel)
{
    Dim3 block = kernel->launch->block;
    unsigned rows = dim3_volume(block) / change->columns;
    GString *text = g_string_new("Consecutive threads walk down columns. ");

    if (block.x == block.y && block.z == 1)
        g_string_append(text, "Swap threadIdx.x and threadIdx.y");
    else if (block.x == dim3_volume(block))
        g_string_append_printf(text, "Use threadIdx.x %% %u * %u + threadIdx.x / %u for threadIdx.x", rows,
                               change->columns, rows);
    else
        g_string_append_printf(text, "Let thread t of the block do the work of thread t %% %u * %u + t / %u",
                               rows, change->columns, rows);
    g_string_append_printf(
        text, " throughout the kernel: with its arrays as they are, it then has %s and %s.",
        counted(change->after.conflicts, "conflict").text, counted(change->after.cycles, "cycle").text);
    return text;
}

AccessChange *
find_column_order(Source *source, const KernelFixes *fixes)
{
    const KernelProfile *kernel = fixes->profile;
    bool can_run_again = source_kind(source) == SOURCE_LAYOUT || source_compiled_kernel(source) != NULL;

    if (!can_run_again || fixes->fixed->len == 0 || kernel->total.conflicts == 0 ||
        !kernel_is_complete(kernel) || lanes_work_together(source, kernel))
        return NULL;

    unsigned n_threads = dim3_volume(kernel->launch->block);
    unsigned columns = guess_columns(kernel);

    if (columns < LEAST_COLUMNS || n_threads % columns != 0 || n_threads / columns < LEAST_COLUMNS)
        return NULL;

    g_autoptr(Profile) profile = source_profile_by_columns(source, columns, NULL, NULL);

    if (profile == NULL || !profile->complete || profile->total.cycles > fixes->after->total.cycles ||
        profile->total.conflicts >= kernel->total.conflicts || profile->total.cycles >= kernel->total.cycles)
        return NULL;

    AccessChange change = { .kind = CHANGE_THREAD_ORDER, .columns = columns, .after = profile->total };
    g_autoptr(GString) text = describe(&change, kernel);

    if (!describe_global_accesses(text, source, columns))
        return NULL;
    change.text = g_strdup(text->str);
    return g_memdup2(&change, sizeof change);
}
