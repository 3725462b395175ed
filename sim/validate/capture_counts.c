#include "validate/capture_counts.h"

#include "analysis/profile.h"
#include "base/error.h"

typedef struct {
    Sink sink;
    KernelCounts *kernel;
    const Arch *arch;
} Pricer;

uint64_t
counts_sum(const uint64_t counts[N_COUNTED])
{
    return counts[COUNTED_LOADS] + counts[COUNTED_STORES] + counts[COUNTED_ATOMICS] + counts[COUNTED_WGMMA];
}

static CounterKind
counted_as(const Op *op)
{
    if (op_only_reads(op))
        return COUNTED_LOADS;
    if (op->kind == OP_STORE || op->kind == OP_GENERIC_STORE || op->kind == OP_STORE_MATRIX)
        return COUNTED_STORES;
    return COUNTED_ATOMICS;
}

static gboolean
price_request(Sink *sink, const Site *site, const Request *request, G_GNUC_UNUSED GError **error)
{
    Pricer *pricer = (Pricer *) sink;
    KernelCounts *kernel = pricer->kernel;
    Cost cost = cost_of(pricer->arch, &site->op, &request->lanes);

    if (op_is_copy(&site->op)) {
        kernel->copy_wavefronts += cost.wavefronts * request->count;
    } else if (op_has_wavefronts(&site->op)) {
        kernel->predicted.wavefronts[counted_as(&site->op)] += cost.wavefronts * request->count;
        kernel->predicted.conflicts[counted_as(&site->op)] += cost.conflicts * request->count;
        kernel->basis = MAX(kernel->basis, cost.basis);
    }
    return TRUE;
}

static gboolean
price_tile(Sink *sink, const Site *site, const TileRequest *request, G_GNUC_UNUSED GError **error)
{
    Pricer *pricer = (Pricer *) sink;
    KernelCounts *kernel = pricer->kernel;
    Cost cost = tile_cost_of(pricer->arch, &site->op, &request->operands).cost;

    if (site->op.kind == OP_WARPGROUP_MMA) {
        kernel->predicted.wavefronts[COUNTED_WGMMA] += cost.wavefronts * request->count;
        kernel->predicted.conflicts[COUNTED_WGMMA] += cost.conflicts * request->count;
        kernel->basis = MAX(kernel->basis, cost.basis);
    }
    return TRUE;
}

static gboolean
take_note(Sink *sink, const Note *note, G_GNUC_UNUSED GError **error)
{
    KernelCounts *kernel = ((Pricer *) sink)->kernel;

    if (note_depends_on_data(note->kind))
        kernel->basis = BASIS_DATA_DEPENDENT;
    if (note_leaves_gap(note->kind))
        kernel->complete = false;
    return TRUE;
}

static gboolean
add_launch(Capture *capture, const CapturedLaunch *launch, const Arch *arch, KernelCounts *kernel,
           GError **error)
{
    Pricer pricer = { { .request = price_request, .tile = price_tile, .note = take_note },
                      kernel,
                      arch != NULL ? arch : launch->launch.arch };
    g_autoptr(Stream) stream = stream_new(&pricer.sink, arch);

    if (launch->launch.sampled)
        kernel->basis = MAX(kernel->basis, BASIS_ESTIMATE);
    for (unsigned i = 0; i < N_COUNTED; i++) {
        kernel->counted.wavefronts[i] += launch->counts.wavefronts[i];
        kernel->counted.conflicts[i] += launch->counts.conflicts[i];
    }
    return capture_read_launch(capture, launch, stream, error) && stream_finish(stream, error);
}

static bool
runs_wgmma(const KernelCounts *kernel)
{
    return kernel->predicted.wavefronts[COUNTED_WGMMA] > 0;
}

/* When the L1 serves something else, a shared wavefront is replayed and counted as one more wavefront and one
 * more conflict. So the counters are never low, and their excess is the same in both.
 * A generic atomic that lands in global memory is counted as a shared wavefront too, but as no conflict.
 * So is the repeat of a load or store in a kernel that runs wgmma, which shares the pipe and goes first.
 * Measured: H100, the counters in traces/captures/. */
static bool
is_other_traffic(const KernelCounts *kernel)
{
    for (unsigned i = 0; i < N_COUNTED; i++) {
        int64_t more_wavefronts = kernel->counted.wavefronts[i] - kernel->predicted.wavefronts[i];
        int64_t more_conflicts = kernel->counted.conflicts[i] - kernel->predicted.conflicts[i];
        bool may_be_more = (i == COUNTED_ATOMICS && kernel->has_generic_atomics) ||
                           (i != COUNTED_WGMMA && runs_wgmma(kernel));

        if (more_conflicts < 0 || more_wavefronts < more_conflicts ||
            (more_wavefronts > more_conflicts && !may_be_more))
            return false;
    }
    return true;
}

static CountsVerdict
judge(const KernelCounts *kernel)
{
    if (kernel->n_counted == 0)
        return COUNTS_NOT_MEASURED;
    if (memcmp(&kernel->predicted, &kernel->counted, sizeof kernel->counted) == 0)
        return COUNTS_EQUAL;
    /* True conflicts that an estimate missed would look just like other traffic. */
    if (kernel->basis >= BASIS_ESTIMATE)
        return COUNTS_ESTIMATE_OFF;
    if (is_other_traffic(kernel))
        return COUNTS_OTHER_TRAFFIC;
    return kernel->complete ? COUNTS_MISMATCH : COUNTS_ESTIMATE_OFF;
}

static void
judge_all(GArray *kernels)
{
    for (guint i = 0; i < kernels->len; i++) {
        KernelCounts *kernel = &g_array_index(kernels, KernelCounts, i);

        kernel->verdict = judge(kernel);
    }
}

static KernelCounts *
find_kernel(GArray *kernels, GHashTable *indices, const CapturedLaunch *launch)
{
    void *index;

    if (!g_hash_table_lookup_extended(indices, &launch->launch, NULL, &index)) {
        KernelCounts fresh = { .launch = &launch->launch,
                               .complete = true,
                               .has_generic_atomics = captured_has_generic_atomics(launch) };

        index = GUINT_TO_POINTER(kernels->len);
        g_hash_table_insert(indices, (Launch *) &launch->launch, index);
        g_array_append_val(kernels, fresh);
    }
    return &g_array_index(kernels, KernelCounts, GPOINTER_TO_UINT(index));
}

static GArray *
compare_counts(Capture *capture, const Arch *arch, GError **error)
{
    g_autoptr(GArray) kernels = g_array_new(FALSE, FALSE, sizeof(KernelCounts));
    g_autoptr(GHashTable) indices = g_hash_table_new(launch_hash, launch_equal);

    for (guint i = 0; i < capture->launches->len; i++) {
        const CapturedLaunch *launch = capture->launches->pdata[i];

        if (launch->uses_shared_pipe) {
            KernelCounts *kernel = find_kernel(kernels, indices, launch);

            kernel->n_launches++;
            kernel->n_counted += launch->is_counted;
        }
    }
    for (guint i = 0; i < capture->launches->len; i++) {
        const CapturedLaunch *launch = capture->launches->pdata[i];

        if (!launch->uses_shared_pipe)
            continue;

        KernelCounts *kernel = find_kernel(kernels, indices, launch);
        if ((launch->is_counted || kernel->n_counted == 0) &&
            !add_launch(capture, launch, arch, kernel, error))
            return NULL;
    }
    judge_all(kernels);
    return g_steal_pointer(&kernels);
}

GArray *
capture_measure_counts(Capture *capture, const Arch *arch, GError **error)
{
    if (capture->exit_status != 0) {
        (void) fail_input(error, "the program ended with status %d, so it is not measured",
                          capture->exit_status);
        return NULL;
    }
    if (capture->launches->len > 0 && !capture_measure(capture, MEASURE_COUNTERS, error))
        return NULL;
    return compare_counts(capture, arch, error);
}

uint64_t
counts_with_verdict(const GArray *kernels, CountsVerdict verdict)
{
    uint64_t n = 0;

    for (guint i = 0; i < kernels->len; i++)
        n += g_array_index(kernels, KernelCounts, i).verdict == verdict;
    return n;
}

uint64_t
counts_other_traffic(const KernelCounts *kernel)
{
    return counts_sum(kernel->counted.conflicts) - counts_sum(kernel->predicted.conflicts);
}

static uint64_t
excess_without_conflicts(const KernelCounts *kernel)
{
    return counts_sum(kernel->counted.wavefronts) - counts_sum(kernel->predicted.wavefronts) -
           counts_other_traffic(kernel);
}

uint64_t
counts_global_atomics(const KernelCounts *kernel)
{
    return runs_wgmma(kernel) ? 0 : excess_without_conflicts(kernel);
}

uint64_t
counts_repeats_beside_wgmma(const KernelCounts *kernel)
{
    return runs_wgmma(kernel) ? excess_without_conflicts(kernel) : 0;
}

const char *
counts_verdict_name(CountsVerdict verdict)
{
    static const char *const names[] = {
        [COUNTS_EQUAL] = "equal",
        [COUNTS_OTHER_TRAFFIC] = "other traffic",
        [COUNTS_ESTIMATE_OFF] = "estimate off",
        [COUNTS_MISMATCH] = "mismatch",
        [COUNTS_NOT_MEASURED] = "not measured",
    };

    return names[verdict];
}

const char *
counted_name(CounterKind kind)
{
    static const char *const names[] = {
        [COUNTED_LOADS] = "loads",
        [COUNTED_STORES] = "stores",
        [COUNTED_ATOMICS] = "atomics",
        [COUNTED_WGMMA] = "wgmma",
    };

    return names[kind];
}
