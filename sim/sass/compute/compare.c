/* Each version runs on the device itself. Every page that it touches is saved first, and put back after. */
#include "sass/compute/compare.h"

#include "base/wording.h"
#include "sass/binary/declarations.h"
#include "sass/compute/compute.h"
#include "sass/compute/random_inputs.h"
#include "sass/run/grid.h"

enum {
    PAGE_BYTES = 4096, /* no two allocations share one */
    DEFAULT_WORK = 4 << 20,
    TENSOR_WEIGHT = 6, /* exact sums make an mma slower than its work says */
    ESTIMATED_BLOCKS = 8,
    WORK_MARGIN = 8, /* the estimate misses loops whose length comes from data */
};

typedef struct {
    bool has_negatives;
    bool replaces_reals, replaces_integers; /* even where they are known */
} Inputs;

/* They are tried in this order, until the results tell something. */
static const Inputs input_choices[] = {
    { .has_negatives = true },
    { .has_negatives = false },
    { .replaces_reals = true },
    { .replaces_reals = true, .replaces_integers = true },
};

/* While the version runs, it holds what the device held before. Afterwards it holds what the version left,
 * and the marks are those of the bytes that it wrote. */
typedef struct {
    uint64_t address;
    bool is_written;
    uint8_t bytes[PAGE_BYTES], marks[PAGE_BYTES / 4];
} Page;

typedef struct {
    DeviceMemory *device;
    GHashTable *types; /* the Allocations that parameters point into -> InputType */
    uint64_t seed;
    Inputs inputs;
    GHashTable *pages; /* by address */
    Page *latest;
    bool read_random;
    GString *printed;
    char *failure; /* why it did not run to its end */
    bool is_faulty;
} Version;

static void
version_clear(Version *version)
{
    g_hash_table_unref(version->pages);
    g_string_free(version->printed, TRUE);
    g_free(version->failure);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Version, version_clear)

/* Returns whether it drew any value. */
static bool
draw_inputs(const Version *version, const Allocation *allocation, const Page *page)
{
    void *found = NULL;
    bool is_passed = g_hash_table_lookup_extended(version->types, allocation, NULL, &found);
    InputType type = GPOINTER_TO_UINT(found);
    bool replaces = is_passed && (type == INPUT_INT || type == INPUT_LONG ? version->inputs.replaces_integers
                                                                          : version->inputs.replaces_reals);
    uint64_t end = MIN(page->address + PAGE_BYTES, allocation->address + allocation->size_bytes);
    bool drew = false;

    for (uint64_t at = MAX(page->address, allocation->address); at + 4 <= end; at += 4) {
        if (!replaces && page->marks[at % PAGE_BYTES / 4] != 0)
            continue;

        uint32_t word = random_input(type, version->inputs.has_negatives, version->seed,
                                     (at - version->device->base) / 8) >>
                        at % 8 * 8;

        memcpy(device_bytes(version->device, at), &word, sizeof word);
        drew = true;
    }
    return drew;
}

static void
before_use(const Allocation *allocation, uint64_t address, uint64_t size_bytes, bool writes, void *data)
{
    Version *version = data;

    for (uint64_t at = address - address % PAGE_BYTES; at < address + size_bytes; at += PAGE_BYTES) {
        Page *page = version->latest && version->latest->address == at
                         ? version->latest
                         : g_hash_table_lookup(version->pages, &at);

        if (!page) {
            page = g_new0(Page, 1);
            page->address = at;
            memcpy(page->bytes, device_bytes(version->device, at), sizeof page->bytes);
            memcpy(page->marks, device_known_bytes(version->device, at), sizeof page->marks);
            g_hash_table_insert(version->pages, &page->address, page);
            version->read_random |= draw_inputs(version, allocation, page) && !writes;
        }
        if (writes && !page->is_written)
            memset(device_known_bytes(version->device, at), 0, sizeof page->marks);
        page->is_written |= writes;
        version->latest = page;
    }
}

/* Returns whether to forget the page. */
static gboolean
restore_page(G_GNUC_UNUSED void *key, void *value, void *device)
{
    Page *page = value, saved = *page;

    memcpy(page->bytes, device_bytes(device, page->address), sizeof page->bytes);
    memcpy(page->marks, device_known_bytes(device, page->address), sizeof page->marks);
    memcpy(device_bytes(device, page->address), saved.bytes, sizeof saved.bytes);
    memcpy(device_known_bytes(device, page->address), saved.marks, sizeof saved.marks);
    return !page->is_written;
}

static char *
describe_end(const Computed *computed)
{
    const Instruction *undefined = computed->undefined;

    if (computed->end == COMPUTE_PAST_BUDGET)
        return g_strdup("it ran far longer than its price foretold; --compute N allows more instructions");
    return g_strdup_printf("banksim cannot compute %s%s%s, or an argument is not known",
                           undefined ? undefined->mnemonic : "one of its barriers",
                           undefined && undefined->at ? " at " : "",
                           undefined && undefined->at ? undefined->at : "");
}

static void
run_version(Version *version, const LaunchSetup *setup, ComputeOptions options)
{
    g_autoptr(GError) error = NULL;
    Computed computed;

    version->pages = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    options.printed = version->printed = g_string_new(NULL);
    options.data = version;
    version->is_faulty = !compute_launch(setup, &options, &computed, &error);
    if (version->is_faulty)
        version->failure = g_strdup(error->message);
    else if (computed.end != COMPUTE_DONE)
        version->failure = describe_end(&computed);
    g_hash_table_foreach_remove(version->pages, restore_page, version->device);
}

/* The bytes of a word that were written, with zeros for the rest. */
static uint32_t
written_word(const Page *page, unsigned index)
{
    uint32_t word = 0;

    for (unsigned byte = 0; page && byte < 4; byte++)
        word |= page->marks[index] >> byte & 1 ? (uint32_t) page->bytes[4 * index + byte] << 8 * byte : 0;
    return word;
}

/* Words that `version` wrote, and `other` did not write alike. */
static uint64_t
count_differences(const Version *version, const Version *other)
{
    GHashTableIter pages;
    const Page *page;
    uint64_t n_words = 0;

    g_hash_table_iter_init(&pages, version->pages);
    while (g_hash_table_iter_next(&pages, NULL, (void **) &page)) {
        const Page *its = g_hash_table_lookup(other->pages, &page->address);

        for (unsigned i = 0; i < sizeof page->marks; i++)
            n_words += page->marks[i] != 0 && (!its || its->marks[i] != page->marks[i] ||
                                               written_word(its, i) != written_word(page, i));
    }
    return n_words;
}

/* Whether the word's upper half is that of an infinity or the GPU's NaN, in a real type of any size. */
static bool
is_overflow(uint32_t word)
{
    static const uint16_t patterns[] = { 0x7fff, 0x7c00, 0xfc00, 0x7f80, 0xff80,
                                         0x7ff0, 0xfff0, 0x7ff8, 0xfff8 };

    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (word >> 16 == patterns[i])
            return true;
    return false;
}

/* Elements that are mixed up show only in results that vary. Returns what is wrong with these, or NULL. */
static const char *
judge_results(const Version *version, uint64_t *n_bytes)
{
    GHashTableIter pages;
    const Page *page;
    uint64_t n_words = 0, n_overflows = 0, n_zeros = 0;
    uint32_t any_bits = 0, all_bits = UINT32_MAX;

    *n_bytes = version->printed->len;
    g_hash_table_iter_init(&pages, version->pages);
    while (g_hash_table_iter_next(&pages, NULL, (void **) &page)) {
        for (unsigned i = 0; i < sizeof page->marks; i++) {
            uint32_t word = written_word(page, i);

            if (page->marks[i] == 0)
                continue;
            *n_bytes += __builtin_popcount(page->marks[i]);
            n_words++;
            n_zeros += word == 0;
            n_overflows += is_overflow(word);
            any_bits |= word;
            all_bits &= word;
        }
    }
    if (n_words == 0)
        return *n_bytes == 0 ? "it wrote nothing" : NULL;
    if (2 * n_overflows >= n_words)
        return "it wrote mostly infinities or NaNs";
    return n_zeros == n_words || (n_words > 1 && any_bits == all_bits) ? "it wrote the same value everywhere"
                                                                       : NULL;
}

/* Returns whether that settles it. */
static bool
compare_on(Version start, const LaunchSetup *setups[2], const ComputeOptions *options, Comparison *comparison)
{
    g_auto(Version) original = start;
    uint64_t n_bytes;

    run_version(&original, setups[0], *options);

    const char *flaw = original.failure ? original.failure : judge_results(&original, &n_bytes);

    /* The first reason is that of the user's own inputs. */
    if (flaw && !*comparison->why)
        g_strlcpy(comparison->why, flaw, sizeof comparison->why);
    if (flaw)
        return original.failure && !original.is_faulty;

    g_auto(Version) edited = start;

    run_version(&edited, setups[1], *options);

    uint64_t n_different = MAX(count_differences(&original, &edited), count_differences(&edited, &original));

    comparison->differs = edited.failure
                              ? edited.is_faulty
                              : n_different > 0 || !g_string_equal(original.printed, edited.printed);
    if (edited.failure)
        g_strlcpy(comparison->why, edited.failure, sizeof comparison->why);
    else if (comparison->differs)
        g_snprintf(comparison->why, sizeof comparison->why, "it changes %s",
                   n_different > 0 ? counted(n_different, "written word").text : "what is printed");
    if (edited.failure || comparison->differs)
        return true;
    comparison->n_launches++;
    comparison->n_blocks += dim3_volume(setups[0]->grid);
    comparison->n_computed_blocks += options->n_sampled_clusters * setup_cluster_blocks(setups[0]);
    comparison->n_bytes += n_bytes;
    comparison->used_random_inputs |= original.read_random;
    return true;
}

static GHashTable *
find_input_types(const LaunchSetup *setup)
{
    const Function *kernel = setup->listing->function;
    g_auto(GStrv) names = kernel_parameter_types(kernel);
    GHashTable *types = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < kernel->parameters->len; i++) {
        Parameter parameter = g_array_index(kernel->parameters, Parameter, i);
        uint32_t start = kernel->first_parameter + parameter.offset_bytes;

        for (uint32_t at = start; at + 8 <= start + parameter.size_bytes; at += 8) {
            uint64_t address = (uint64_t) setup_constant(setup, 0, at + 4, 0).number << 32 |
                               setup_constant(setup, 0, at, 0).number;
            Allocation *allocation = device_find(setup->device, address, 1);

            if (allocation)
                g_hash_table_insert(types, allocation,
                                    GUINT_TO_POINTER(input_type_of(names ? names[i] : "")));
        }
    }
    return types;
}

static uint64_t
estimate_work(const LaunchSetup *setup, const Arch *arch)
{
    g_autoptr(Program) program = program_decode(setup);
    g_autoptr(RunCounts) counts = counts_new(program->flow->n);
    g_autoptr(Stream) stream = stream_new(&(Sink){ 0 }, arch);

    grid_interpret(program, &(GridOptions){ .sample_blocks = ESTIMATED_BLOCKS, .total = counts }, stream,
                   NULL, NULL);

    double work = (double) work_to_compute(setup->listing, counts->executed) * TENSOR_WEIGHT;

    for (size_t i = 0; i < setup->listing->n_instructions; i++)
        work -= (double) counts->executed[i] * (TENSOR_WEIGHT - 1);
    return (uint64_t) CLAMP(work, 0, (double) (INT64_MAX / WORK_MARGIN / 4));
}

void
compare_launches(const LaunchSetup *original, const LaunchSetup *edited, CompareOptions options,
                 Comparison *comparison)
{
    if (comparison->differs)
        return;

    DeviceMemory *device = original->device, saved = *device;
    g_autoptr(GArray) allocations = g_array_copy(device->allocations);

    FOR_EACH_ALLOCATION (allocation, device)
        allocation->lacks_results = false;

    uint64_t max_work = MIN(options.max_work != 0 ? options.max_work : DEFAULT_WORK, INT64_MAX / WORK_MARGIN);
    uint64_t n_clusters = dim3_volume(original->clusters);
    uint64_t work_each = estimate_work(original, options.arch) / n_clusters + 1;
    const ComputeOptions how = {
        .arch = options.arch,
        .max_work = WORK_MARGIN * MAX(max_work, 2 * work_each),
        .max_resident = dim3_volume(original->grid),
        .n_sampled_clusters = MIN(MAX(max_work / work_each, 2), n_clusters),
        .before_use = before_use,
    };
    g_autoptr(GHashTable) types = find_input_types(original);

    for (size_t i = 0; i < G_N_ELEMENTS(input_choices); i++) {
        if (compare_on((Version){ device, types, options.seed, input_choices[i] },
                       (const LaunchSetup *[]){ original, edited }, &how, comparison))
            break;
    }
    *device = saved;
    if (allocations->len > 0)
        memcpy(device->allocations->data, allocations->data, allocations->len * sizeof(Allocation));
}
