/* Each cause_*() function names one cause and is false when that is not the one. The first to apply wins. */
#include "analysis/diagnosis/diagnosis.h"

#include "base/wording.h"

#include <stdlib.h>

typedef struct {
    const Arch *arch;
    const GPtrArray *regions;
    const SiteProfile *site;
    const Op *op;
    const Lanes *lanes;
    Service service;
    GString *text;
    /* With a conflict: */
    Collision worst;
    uint32_t phase_lanes;
    uint32_t first_byte, second_byte; /* the two lowest different words in the collision */
    char *outcome;                    /* "all 32 lanes use bank 0" */
} Diagnosis;

static G_GNUC_PRINTF(2, 3) bool say(Diagnosis *diagnosis, const char *format, ...)
{
    va_list arguments;

    if (diagnosis->text->len > 0)
        g_string_append_c(diagnosis->text, ' ');
    va_start(arguments, format);
    g_string_append_vprintf(diagnosis->text, format, arguments);
    va_end(arguments);
    return true;
}

static int
compare_addresses(const void *a, const void *b)
{
    return (int) *(const uint32_t *) a - (int) *(const uint32_t *) b;
}

/* The different addresses of some lanes, in order. */
static unsigned
sorted_addresses(const Lanes *lanes, uint32_t chosen, uint32_t addresses[WARP_LANES])
{
    unsigned n = 0;
    unsigned n_distinct = 0;

    for (; chosen != 0; chosen &= chosen - 1)
        addresses[n++] = lanes->shared[__builtin_ctz(chosen)];
    qsort(addresses, n, sizeof *addresses, compare_addresses);
    for (unsigned i = 0; i < n; i++) {
        if (i == 0 || addresses[i] != addresses[i - 1])
            addresses[n_distinct++] = addresses[i];
    }
    return n_distinct;
}

/* Lanes that share a word are always named. They are the whole cause only when they are most of the
 * collision. */
static bool
cause_shared_atomic(Diagnosis *diagnosis)
{
    uint32_t most = 0;

    if (diagnosis->op->kind != OP_ATOMIC && diagnosis->op->kind != OP_ATOMIC_CAS)
        return false;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        uint32_t same = 0;

        for (uint32_t rest = diagnosis->worst.lanes; rest != 0; rest &= rest - 1)
            same |= diagnosis->lanes->shared[__builtin_ctz(rest)] == diagnosis->lanes->shared[lane]
                        ? rest & -rest
                        : 0;
        if (__builtin_popcount(same) > __builtin_popcount(most))
            most = same;
    }
    if (__builtin_popcount(most) < 2)
        return false;

    g_autofree char *who = lanes_in_words(most);
    g_autofree char *element =
        element_name(diagnosis->regions, diagnosis->lanes->shared[__builtin_ctz(most)]);

    say(diagnosis, "Atomics on one word take a wavefront each, and %s update %s.", who, element);
    return 2 * __builtin_popcount(most) > __builtin_popcount(diagnosis->worst.lanes);
}

static bool
cause_chance(Diagnosis *diagnosis)
{
    if (!lanes_look_scattered(diagnosis->lanes))
        return false;
    if (diagnosis->site->random)
        return say(diagnosis, "The indices are random, so by chance %s.", diagnosis->outcome);
    return say(diagnosis, "The addresses are scattered, and as they fall %s.", diagnosis->outcome);
}

/* The one axis along which all the colliding elements lie, and their least distance on it. */
static bool
find_colliding_axis(const Diagnosis *diagnosis, const Region *region, unsigned *axis, uint32_t *distance)
{
    uint32_t first[MAX_ARRAY_RANK];
    uint32_t other[MAX_ARRAY_RANK];
    uint32_t axes = 0;
    unsigned last = region->array->rank - 1;

    *distance = UINT32_MAX;
    if (!region_element_at(region, diagnosis->first_byte, first))
        return false;
    for (uint32_t rest = diagnosis->worst.lanes; rest != 0; rest &= rest - 1) {
        uint32_t address = diagnosis->lanes->shared[__builtin_ctz(rest)];
        uint32_t same_byte = address - address % BANK_BYTES + diagnosis->first_byte % BANK_BYTES;

        if (!region_element_at(region, same_byte, other))
            return false;
        for (unsigned i = 0; i <= last; i++) {
            if (other[i] != first[i]) {
                axes |= 1U << i;
                *distance = MIN(*distance, other[i] - first[i]);
            }
        }
    }
    *axis = g_bit_nth_lsf(axes, -1);
    return __builtin_popcount(axes) == 1 && *axis != last;
}

/* Bytes and halves can share a bank though their distance is no multiple of 128 B. */
static char *
describe_repeat(uint32_t step_bytes, uint32_t steps_apart)
{
    uint32_t period = BANK_ROW_BYTES / MIN(step_bytes & -step_bytes, BANK_ROW_BYTES);

    return steps_apart % period == 0 ? g_strdup_printf("the banks repeat after %u", period)
                                     : g_strdup_printf("the banks almost repeat after %u", steps_apart);
}

static bool
cause_row_pitch(Diagnosis *diagnosis)
{
    const Region *region = region_at(diagnosis->regions, diagnosis->first_byte);
    unsigned axis;
    uint32_t distance;

    if (region == NULL || region->array->mapping != NULL ||
        !find_colliding_axis(diagnosis, region, &axis, &distance))
        return false;

    const Array *array = region->array;
    bool is_row = axis + 2 == array->rank;
    uint32_t pitch_bytes = array->element_bytes;

    for (unsigned i = axis + 1; i < array->rank; i++)
        pitch_bytes *= array->shape[i];
    if (pitch_bytes % BANK_ROW_BYTES == 0)
        return say(diagnosis, "%s of %s are %u B apart, so %s.", is_row ? "Rows" : "Planes", array->name,
                   pitch_bytes, diagnosis->outcome);

    g_autofree char *repeat = describe_repeat(pitch_bytes, distance);

    return say(diagnosis, "%s of %s are %u B apart, so %s %s%s, and %s.", is_row ? "Rows" : "Planes",
               array->name, pitch_bytes, repeat, is_row ? "row" : "plane", distance == 1 ? "" : "s",
               diagnosis->outcome);
}

static bool
holds_address(const uint32_t *addresses, unsigned n, uint32_t address)
{
    return bsearch(&address, addresses, n, sizeof *addresses, compare_addresses) != NULL;
}

/* A column is a run of addresses that are one step apart. Returns 0 unless one such run leads from the first
 * colliding word to the second. */
static unsigned
count_columns(const Diagnosis *diagnosis, const uint32_t *addresses, unsigned n, uint32_t step_bytes)
{
    uint32_t reached = diagnosis->first_byte;
    unsigned n_columns = 0;

    while (reached < diagnosis->second_byte && holds_address(addresses, n, reached + step_bytes))
        reached += step_bytes;
    for (unsigned i = 0; i < n; i++)
        n_columns += addresses[i] < step_bytes || !holds_address(addresses, n, addresses[i] - step_bytes);
    return reached == diagnosis->second_byte ? n_columns : 0;
}

/* Finds the step that puts the phase's addresses into the fewest columns. A warp of a block that is less than
 * 32 threads wide covers several. */
static bool
find_stride(const Diagnosis *diagnosis, uint32_t *step_bytes, unsigned *n_columns)
{
    const Region *region = region_at(diagnosis->regions, diagnosis->first_byte);
    uint32_t addresses[WARP_LANES];
    unsigned n = sorted_addresses(diagnosis->lanes, diagnosis->phase_lanes, addresses);

    *n_columns = n;
    for (unsigned i = 0; i < n && addresses[i] <= diagnosis->second_byte; i++) {
        uint32_t step = addresses[i] - diagnosis->first_byte;
        unsigned found =
            addresses[i] > diagnosis->first_byte ? count_columns(diagnosis, addresses, n, step) : 0;

        if (found > 0 && found < *n_columns) {
            *n_columns = found;
            *step_bytes = step;
        }
    }
    /* In a swizzled array, such columns are not the array's own. */
    if (*n_columns > 1 && region != NULL && region->array->mapping != NULL)
        return false;
    return n >= 3 && 2 * *n_columns <= n;
}

static bool
cause_stride(Diagnosis *diagnosis)
{
    uint32_t step_bytes = 0;
    unsigned n_columns;

    if (!find_stride(diagnosis, &step_bytes, &n_columns) || step_bytes == 0)
        return false;
    if (n_columns == 1)
        say(diagnosis, "The lanes' addresses are %u B apart,", step_bytes);
    else
        say(diagnosis, "The lanes cover %u columns, and in each their addresses are %u B apart,", n_columns,
            step_bytes);
    if (step_bytes % BANK_ROW_BYTES == 0)
        return say(diagnosis, "so %s.", diagnosis->outcome);

    g_autofree char *repeat =
        describe_repeat(step_bytes, (diagnosis->second_byte - diagnosis->first_byte) / step_bytes);

    return say(diagnosis, "so %s of them, and %s.", repeat, diagnosis->outcome);
}

static bool
cause_distance(Diagnosis *diagnosis)
{
    const Region *region = region_at(diagnosis->regions, diagnosis->first_byte);
    g_autofree char *first = element_name(diagnosis->regions, diagnosis->first_byte);
    g_autofree char *second = element_name(diagnosis->regions, diagnosis->second_byte);
    uint32_t distance_bytes =
        (diagnosis->second_byte / BANK_BYTES - diagnosis->first_byte / BANK_BYTES) * BANK_BYTES;

    return say(diagnosis, "%s %s and %s are %u B apart, a whole number of turns round the banks, so %s.",
               region != NULL && region->array->mapping != NULL ? "In this layout the words of"
                                                                : "The words of",
               first, second, distance_bytes, diagnosis->outcome);
}

static char *
describe_outcome(const Diagnosis *diagnosis)
{
    g_autofree char *banks = banks_in_words(&diagnosis->worst);
    g_autofree char *who = lanes_in_words(diagnosis->worst.lanes);
    int n_lanes = __builtin_popcount(diagnosis->worst.lanes);

    if (diagnosis->worst.depth < (unsigned) n_lanes)
        return g_strdup_printf("%s need %u different words of %s", who, diagnosis->worst.depth, banks);
    if (diagnosis->worst.lanes != diagnosis->phase_lanes || n_lanes == 2)
        return g_strdup_printf("%s %s use %s", who, n_lanes == 2 ? "both" : "all", banks);
    return g_strdup_printf("all %d lanes%s use %s", n_lanes,
                           diagnosis->service.n_phases > 1 ? " of a phase" : "", banks);
}

static void
explain_collisions(Diagnosis *diagnosis)
{
    const Op *op = diagnosis->op;
    const Service *service = &diagnosis->service;
    g_autoptr(GArray) collisions = collisions_find(op, diagnosis->lanes, service);
    uint32_t addresses[WARP_LANES];

    if (collisions->len == 0)
        return;
    for (unsigned i = 0; i < collisions->len; i++) {
        if (g_array_index(collisions, Collision, i).depth > diagnosis->worst.depth)
            diagnosis->worst = g_array_index(collisions, Collision, i);
    }

    unsigned n = sorted_addresses(diagnosis->lanes, diagnosis->worst.lanes, addresses);

    diagnosis->first_byte = addresses[0];
    for (unsigned i = n; i-- > 0 && addresses[i] / BANK_BYTES != addresses[0] / BANK_BYTES;)
        diagnosis->second_byte = addresses[i];
    diagnosis->phase_lanes = phase_lanes(op, diagnosis->lanes, service, diagnosis->worst.phase);
    diagnosis->outcome = describe_outcome(diagnosis);
    if (diagnosis->second_byte != 0 || !op_is_copy(op))
        (void) (cause_shared_atomic(diagnosis) || cause_chance(diagnosis) || cause_row_pitch(diagnosis) ||
                cause_stride(diagnosis) || cause_distance(diagnosis));
    g_free(diagnosis->outcome);
}

/* `cost` is that of the lanes that read global memory. */
static void
explain_lines(Diagnosis *diagnosis, Cost cost)
{
    unsigned n_lines = count_global_lines(diagnosis->lanes);

    if (cost.conflicts == 0) {
        say(diagnosis, "%s global line goes whole to one 128 B row of shared memory.",
            diagnosis->service.cost.conflicts == 0 && !diagnosis->site->has_gap ? "No conflict: each"
                                                                                : "Each");
        return;
    }
    say(diagnosis,
        "A wavefront of cp.async.cg takes one 128 B global line to one 128 B row of shared memory.");
    if (n_lines > cost.wavefronts - cost.conflicts)
        say(diagnosis, "These %u B come from %u lines.", cost.bytes_used, n_lines);
    if (cost.wavefronts > n_lines)
        say(diagnosis, "This layout splits lines across rows or sectors, so %s take%s %u wavefronts.",
            counted(n_lines, "line").text, n_lines == 1 ? "s" : "", cost.wavefronts);
    say(diagnosis, "The extra ones load the caches, and take no cycle of the shared-memory pipe.");
}

static void
explain_bypassing_copy(Diagnosis *diagnosis)
{
    uint32_t zeros = lanes_without_source(diagnosis->lanes);
    Op whole = *diagnosis->op;
    Op cached = copy_as_cached(diagnosis->op);
    Lanes reading = *diagnosis->lanes;

    whole.has_size = false;
    reading.active &= ~zeros;
    if (reading.active != 0)
        explain_lines(diagnosis, cost_of(diagnosis->arch, &whole, &reading));
    if (!counts_zero_filling(diagnosis->op, diagnosis->lanes))
        return;

    Cost added = cost_of(diagnosis->arch, &cached, diagnosis->lanes);
    g_autofree char *who = lanes_in_words(zeros);

    say(diagnosis,
        "This copy may fill in zeros, so the profilers add what it would cost as cp.async.ca: %s and %s.",
        counted(added.wavefronts, "wavefront").text, counted(added.conflicts, "conflict").text);
    if (zeros != 0)
        say(diagnosis, "The zeros of %s take the pipe as long as a store would.", who);
}

/* A plain store to the same addresses shows the destination's share of the cost. The rest is the source's. */
static void
explain_cached_copy(Diagnosis *diagnosis)
{
    const Cost *cost = &diagnosis->service.cost;
    Op store = copy_as_store(diagnosis->op);
    unsigned as_store = cost_of(diagnosis->arch, &store, diagnosis->lanes).wavefronts;

    explain_collisions(diagnosis);
    if (cost->wavefronts > as_store)
        say(diagnosis,
            "A store to these addresses would take %s, but cp.async.ca takes %u: it never serves two lanes "
            "on one bank together, and the global addresses have banks too.",
            counted(as_store, "wavefront").text, cost->wavefronts);
    else if (cost->conflicts > 0 && diagnosis->text->len == 0)
        say(diagnosis, "The active lanes are spread over more phases than their %u B need.",
            cost->bytes_used);
}

static void
explain_no_conflict(Diagnosis *diagnosis)
{
    const Cost *cost = &diagnosis->service.cost;
    uint32_t used = op_used_lanes(diagnosis->op, diagnosis->lanes->active);
    bool has_broadcast = cost->bytes_used < (unsigned) __builtin_popcount(used) * diagnosis->op->width_bytes;

    say(diagnosis, "%s: %s bank is asked for two different words%s.",
        diagnosis->site->has_gap ? "Some requests are not known. In the others" : "No conflict",
        diagnosis->service.n_phases > 1 ? "within a phase, no" : "no",
        has_broadcast ? ", and lanes on one word are served together" : "");
}

static void
explain_pairing(Diagnosis *diagnosis)
{
    const Service *service = &diagnosis->service;
    uint32_t by_one = unpaired_lanes(diagnosis->lanes, 1);
    uint32_t by_two = unpaired_lanes(diagnosis->lanes, 2);
    uint32_t broken = __builtin_popcount(by_one) <= __builtin_popcount(by_two) ? by_one : by_two;
    int n_broken = __builtin_popcount(broken);
    int n_active = __builtin_popcount(diagnosis->lanes->active);
    g_autofree char *who = lanes_in_words(broken);
    unsigned n = service->n_phases;

    if (service->paired)
        say(diagnosis, "The lanes load in pairs, so this takes %s, not %u.", counted(n, "phase").text, 2 * n);
    else if (diagnosis->op->kind == OP_GENERIC_LOAD && n > 1 && broken == 0)
        say(diagnosis,
            "The lanes load in pairs, but a generic load never pairs, so this takes %u phases, not %u.", n,
            n / 2);
    else if (!service->could_pair)
        return;
    else if (n_broken == 2 && n_active > 2)
        say(diagnosis, "One lane breaks the pairing, so this takes %u phases, not %u: %s differ.", n, n / 2,
            who);
    else if (4 * n_broken <= n_active)
        say(diagnosis,
            "%d lanes break the pairing, so this takes %u phases, not %u: %s differ from their partners.",
            n_broken / 2, n, n / 2, who);
    else if (2 * service->cost.bytes_used <= (unsigned) n_active * diagnosis->op->width_bytes)
        say(diagnosis,
            "Lanes share addresses, but not all with lane^1 or all with lane^2, so the load does not pair "
            "and takes %u phases, not %u.",
            n, n / 2);
}

/* NULL for a request whose lanes can be examined. */
static const char *
describe_without_lanes(const Op *op, const Lanes *lanes)
{
    if (op->kind == OP_SHUFFLE)
        return "A shuffle takes a cycle of the shared-memory pipe, and uses no bank.";
    if (op->kind == OP_MBARRIER)
        return "An mbarrier instruction takes no wavefront. A unit of its own serves one barrier at a time.";
    if (!op_has_wavefronts(op))
        return "This access goes through the cluster's network, and Nsight Compute counts no wavefront for "
               "it. Its cycles grow with the 32 B sectors that it touches, so it is quickest when its lanes "
               "are side by side.";
    return lanes->active == 0 ? "No request of this site is known." : NULL;
}

static char *
diagnose_lanes(const Arch *arch, const GPtrArray *regions, const SiteProfile *site, const Lanes *lanes)
{
    Diagnosis diagnosis = { arch, regions, site, &site->site->op, lanes, .text = g_string_new(NULL) };
    const Cost *cost = &diagnosis.service.cost;

    service_of(arch, diagnosis.op, lanes, &diagnosis.service);
    if (diagnosis.op->kind == OP_COPY_BYPASS)
        explain_bypassing_copy(&diagnosis);
    else if (diagnosis.op->kind == OP_COPY_CACHED)
        explain_cached_copy(&diagnosis);
    else
        explain_collisions(&diagnosis);
    if (diagnosis.op->spins && diagnosis.text->len == 0)
        say(&diagnosis,
            "No conflict is counted: in a retry loop, a lane that would wait fails and tries again.");
    if (diagnosis.text->len == 0)
        explain_no_conflict(&diagnosis);
    explain_pairing(&diagnosis);
    if (diagnosis.op->kind == OP_ATOMIC_CAS)
        say(&diagnosis, "Every wavefront of a compare-and-swap counts twice.");
    if (cost->cycles > cost->wavefronts && diagnosis.op->generic && !op_only_reads(diagnosis.op))
        say(&diagnosis, "A generic access takes a cycle for each register that it sends, so this takes %u.",
            cost->cycles);
    else if (cost->cycles > cost->wavefronts && !op_is_copy(diagnosis.op))
        say(&diagnosis, "A phase with no active lane still takes a cycle.");
    return g_string_free(diagnosis.text, FALSE);
}

char *
diagnose(const Arch *arch, const GPtrArray *regions, const SiteProfile *site, const Lanes *lanes)
{
    const char *description = describe_without_lanes(&site->site->op, lanes);

    if (op_is_tile(&site->site->op))
        return diagnose_tile_operation(arch, site);
    return description != NULL ? g_strdup(description) : diagnose_lanes(arch, regions, site, lanes);
}
