#include "timing/sample_time.h"

#include "model/scheduling.h"
#include "timing/floors.h"
#include "timing/sm_simulation.h"

/* A unit that is busy for less of the time than this does not bind the kernel. */
#define BINDING_SHARE 0.6

const char *
bound_name(Bottleneck bound)
{
    static const char *const names[N_BOUNDS] = {
        [BOUND_SHARED] = "shared memory",
        [BOUND_L1] = "L1",
        [BOUND_ISSUE] = "issue",
        [BOUND_ARITHMETIC] = "arithmetic",
        [BOUND_TENSOR] = "tensor cores",
        [BOUND_L2] = "L2",
        [BOUND_DRAM] = "DRAM",
        [BOUND_LATENCY] = "latency",
        [BOUND_LAUNCH] = "launch",
    };

    return names[bound];
}

const char *
model_part_name(ModelPart part)
{
    static const char *const names[N_MODEL_PARTS] = {
        [PART_DEPENDENCIES] = "dependencies",
        [PART_ARITHMETIC] = "arithmetic",
        [PART_BARRIERS] = "barriers",
        [PART_CONFLICTS] = "conflicts",
        [PART_GLOBAL_MEMORY] = "global memory",
        [PART_L1_HITS] = "L1 hits",
        [PART_L2_HITS] = "L2 hits",
        [PART_LAUNCH] = "launch",
        [PART_WAVES] = "waves",
    };

    return names[part];
}

static void
find_bottleneck(TimeEstimate *estimate)
{
    double *busy = estimate->busy, pipe = busy[BOUND_SHARED] + busy[BOUND_L1],
           most = MAX(pipe, BINDING_SHARE);

    estimate->bound = pipe < BINDING_SHARE                  ? BOUND_LATENCY
                      : busy[BOUND_L1] > busy[BOUND_SHARED] ? BOUND_L1
                                                            : BOUND_SHARED;
    for (Bottleneck bound = 0; bound < N_BOUNDS; bound++) {
        busy[bound] = MIN(busy[bound], 1);
        if (busy[bound] > most) {
            most = busy[bound];
            estimate->bound = bound;
        }
    }
}

/* The blocks that were not simulated take as long as the steady ones, by their instructions. A block that was
 * cut goes on as it began. */
static TimeEstimate
estimate_time(const SmSetup *setup, TimePrediction *prediction)
{
    const LaunchSample *sample = setup->sample;
    SmResult result = simulate_sm(setup);
    double n_blocks = (double) blocks_on_busiest_sm(sample), n_run = sample->blocks->len, simulated = 0;
    bool is_cut = false;

    for (guint i = 0; i < sample->blocks->len; i++) {
        simulated += (double) g_array_index(sample->blocks, SampledBlock, i).n_instructions;
        is_cut |= g_array_index(sample->blocks, SampledBlock, i).is_cut;
    }

    double stretch = is_cut ? MAX(sample->mean_instructions * n_run / simulated, 1) : 1;
    double missing =
        n_blocks > n_run ? MAX(n_blocks * sample->mean_instructions / stretch - simulated, 0) : 0;
    double longest_stretch =
        (double) sample->longest_instructions /
        (double) g_array_index(sample->blocks, SampledBlock, sample->longest_block).n_instructions;
    double cycles = MAX((result.cycles + missing * result.steady_cycles) * stretch,
                        result.longest_block_cycles * longest_stretch);
    double scale = (simulated + missing) / simulated * stretch;
    double mhz = setup->gpu->boost_clock_mhz * clock_fraction(setup->arch, setup->clock_fraction < 1,
                                                              result.tensor_cycles * scale / cycles);
    double launch_cycles = has_part(setup, PART_LAUNCH) ? LAUNCH_MICROSECONDS * mhz : 0;
    double mean_blocks = (double) sample->n_blocks / setup->gpu->n_sms;

    if (!has_part(setup, PART_WAVES))
        cycles *= mean_blocks / n_blocks;
    cycles += launch_cycles;

    const MemoryUse *use = &result.memory;
    double share = scale / cycles, launch_scale = scale * (double) sample->n_blocks / n_blocks;
    TimeEstimate estimate = {
        .us = cycles / mhz,
        .busy = {
            [BOUND_SHARED] = result.shared_cycles * share,
            [BOUND_L1] = result.l1_cycles * share,
            [BOUND_ISSUE] = result.issue_cycles * share,
            [BOUND_ARITHMETIC] = result.arithmetic_cycles * share,
            [BOUND_TENSOR] = result.tensor_cycles * share,
            [BOUND_L2] = MAX(MAX(use->to_l2_cycles, use->from_l2_cycles), use->atomic_cycles) * share,
            [BOUND_DRAM] = use->dram_cycles * share,
            [BOUND_LAUNCH] = (launch_cycles + (n_blocks - 1) * block_interval_cycles(sample->n_sms)) / cycles,
        },
    };

    find_bottleneck(&estimate);
    prediction->l2_bytes = use->l2_bytes * launch_scale;
    prediction->dram_bytes = use->dram_bytes * launch_scale;
    return estimate;
}

static bool
is_site_of(const SiteProfile *site, const Instruction *instruction)
{
    return site->site->pc == instruction->pc ||
           (instruction->at && g_str_equal(site->site->at, instruction->at) &&
            g_ascii_strcasecmp(site->site->op.mnemonic, instruction->mnemonic) == 0);
}

/* A capture has seen the requests that the interpreter cannot work out. */
static float *
guess_conflicts(const LaunchSample *sample, const KernelProfile *profile)
{
    float *conflicts = g_new0(float, sample->listing->n_instructions);

    for (size_t i = 0; i < sample->listing->n_instructions && sample->has_unknown_shared; i++) {
        const Instruction *instruction = &sample->listing->instructions[i];

        for (guint j = 0; j < profile->sites->len && instruction->opcode->has_op; j++) {
            const SiteProfile *site = profile->sites->pdata[j];
            const Totals *seen = site_has_only_examples(site) ? &site->examples : &site->total;

            if (seen->requests > 0 && conflicts_take_cycles(&site->site->op) && is_site_of(site, instruction))
                conflicts[i] = (float) seen->conflicts / (float) seen->requests;
        }
    }
    return conflicts;
}

static TimedInstruction *
code_without_parts(const SmSetup *setup)
{
    const Listing *listing = setup->sample->listing;
    TimedInstruction *code = time_instructions(listing, setup->arch);

    for (TimedInstruction *instruction = code; instruction < code + listing->n_instructions; instruction++) {
        if (!has_part(setup, PART_DEPENDENCIES)) {
            instruction->control.stall_cycles = 1;
            instruction->control.awaited = 0;
            instruction->n_allowed = UINT8_MAX;
        }
        if (!has_part(setup, PART_ARITHMETIC)) {
            instruction->timing.busy_cycles = 0;
            memset(instruction->bank_reads, 0, sizeof instruction->bank_reads);
        }
    }
    return code;
}

static Timeline *
start_timeline(Timeline *timeline, const LaunchSample *sample, const TimeOptions *options)
{
    if (options->timeline_cycles == 0 || timeline->spans != NULL)
        return NULL;
    *timeline = (Timeline){
        .spans = g_array_new(FALSE, FALSE, sizeof(WarpSpan)),
        .n_warps = MIN(sample->blocks_per_sm, sample->blocks->len) * sample->warps_per_block,
        .warps_per_block = sample->warps_per_block,
        .n_cycles = options->timeline_cycles,
    };
    return timeline;
}

static int
compare_spans(const void *a, const void *b)
{
    const WarpSpan *left = a, *right = b;

    return left->warp != right->warp ? left->warp - right->warp
                                     : (left->start > right->start) - (left->start < right->start);
}

/* Joins the spans of one state that follow each other. */
static void
finish_timeline(Timeline *timeline)
{
    guint n = 0;

    if (timeline == NULL)
        return;
    g_array_sort(timeline->spans, compare_spans);
    timeline->n_cycles = 0;
    for (guint i = 0; i < timeline->spans->len; i++) {
        WarpSpan *spans = (WarpSpan *) timeline->spans->data, span = spans[i];

        if (n > 0 && spans[n - 1].warp == span.warp && spans[n - 1].state == span.state &&
            spans[n - 1].end == span.start)
            spans[n - 1].end = span.end;
        else
            spans[n++] = span;
        timeline->n_cycles = MAX(timeline->n_cycles, span.end);
    }
    g_array_set_size(timeline->spans, n);
}

static bool
has_conflicts(const LaunchSample *sample)
{
    for (guint i = 0; i < sample->requests->len; i++) {
        const SampledRequest *request = &g_array_index(sample->requests, SampledRequest, i);

        if (request->is_guessed || request->as_is.bank_cycles != request->without_conflicts.bank_cycles ||
            request->as_is.extra_sectors > 0)
            return true;
    }
    return false;
}

static bool
uses_tensor_cores(const LaunchSample *sample, const TimedInstruction *code)
{
    for (size_t i = 0; i < sample->listing->n_instructions; i++)
        if (code[i].role == ROLE_MMA || code[i].timing.unit == UNIT_TENSOR)
            return true;
    return false;
}

/* The floors have seen every block, and the sample may have missed a long one. */
static void
keep_above_floors(TimePrediction *prediction, const KernelProfile *profile, const Gpu *gpu)
{
    Floors floors;

    if (profile->n_launches > 1 || profile->launch->sampled || !kernel_floors(profile, gpu, &floors) ||
        kernel_basis(profile) == BASIS_DATA_DEPENDENT)
        return;
    prediction->as_is.us =
        MAX(prediction->as_is.us, cycles_to_microseconds(gpu, floors.cycles[floors.largest]));
    prediction->without_conflicts.us =
        MAX(prediction->without_conflicts.us, cycles_to_microseconds(gpu, floors.largest_without_conflicts));
}

static char *
describe_assumptions(const LaunchSample *sample, const Arch *arch)
{
    const char *assumptions[5] = { NULL };
    unsigned n = 0;

    for (size_t i = 0; i < sample->listing->n_instructions && n == 0; i++)
        if (is_unrated_mma(arch, sample->listing->instructions[i].mnemonic))
            assumptions[n++] = "an mma of unknown rate takes 16 cycles";
    if (sample->has_unknown_branches)
        assumptions[n++] = "a branch on data goes both ways, but for slow paths";
    if (sample->has_unknown_shared)
        assumptions[n++] = "shared addresses that rest on data conflict as much as the report shows";
    if (sample->has_unknown_global)
        assumptions[n++] = "global addresses that rest on data are coalesced";
    return n > 0 ? g_strjoinv("; ", (char **) assumptions) : NULL;
}

TimePrediction *
unknown_time(const char *why)
{
    return g_memdup2(&(TimePrediction){ .why_unknown = g_strdup(why) }, sizeof(TimePrediction));
}

TimePrediction *
time_sample(const LaunchSample *sample, const KernelProfile *profile, const Gpu *gpu,
            const TimeOptions *options)
{
    if (sample->why_unknown)
        return unknown_time(sample->why_unknown);

    static const TimeOptions defaults;

    options = options ?: &defaults;

    TimePrediction *prediction = g_new0(TimePrediction, 1);
    SmSetup setup = { sample, gpu, arch_find(gpu->arch_name, NULL), .left_out = options->left_out };
    g_autofree TimedInstruction *code = code_without_parts(&setup);
    g_autofree float *guessed_conflicts = guess_conflicts(sample, profile);
    /* A sample takes both ways of a branch on data, and may meet conflicts that the launch never had. */
    bool is_conflict_free = profile->total.conflicts == 0 && kernel_is_complete(profile);
    bool runs_twice = (has_conflicts(sample) && !is_conflict_free) || options->timeline_cycles > 0;

    setup.code = code;
    setup.clock_fraction = clock_fraction(setup.arch, uses_tensor_cores(sample, code), 0);
    setup.guessed_conflicts = guessed_conflicts;
    prediction->conflicts = profile->total.conflicts;
    prediction->assumption = describe_assumptions(sample, setup.arch);
    if (runs_twice) {
        setup.left_out |= 1 << PART_CONFLICTS;
        setup.timeline = start_timeline(&prediction->timeline_without_conflicts, sample, options);
        prediction->without_conflicts = estimate_time(&setup, prediction);
        finish_timeline(setup.timeline);
    }
    setup.left_out = options->left_out;
    setup.timeline = start_timeline(&prediction->timeline, sample, options);
    prediction->as_is = estimate_time(&setup, prediction);
    finish_timeline(setup.timeline);
    if (options->left_out == 0)
        keep_above_floors(prediction, profile, gpu);
    /* A change in the order of warps can by chance outweigh a few conflicts. */
    if (!runs_twice || prediction->without_conflicts.us > prediction->as_is.us)
        prediction->without_conflicts = prediction->as_is;
    return prediction;
}

static void
merge_estimates(TimeEstimate *mean, const TimeEstimate *added, double weight)
{
    double us = mean->us + weight * (added->us - mean->us);

    for (Bottleneck bound = 0; bound < N_BOUNDS; bound++)
        mean->busy[bound] += weight * added->us / us * (added->busy[bound] - mean->busy[bound]);
    mean->us = us;
    find_bottleneck(mean);
}

TimePrediction *
time_prediction_merge(TimePrediction *mean, uint64_t n_before, TimePrediction *added, uint64_t n_added)
{
    double weight = (double) n_added / (double) MAX(n_before + n_added, 1);

    if (mean == NULL || added->why_unknown != NULL) {
        time_prediction_free(mean);
        return added;
    }
    if (mean->why_unknown == NULL) {
        merge_estimates(&mean->as_is, &added->as_is, weight);
        merge_estimates(&mean->without_conflicts, &added->without_conflicts, weight);
        mean->l2_bytes += weight * (added->l2_bytes - mean->l2_bytes);
        mean->dram_bytes += weight * (added->dram_bytes - mean->dram_bytes);
        mean->assumption = mean->assumption ?: g_steal_pointer(&added->assumption);
    }
    time_prediction_free(added);
    return mean;
}

void
time_prediction_free(TimePrediction *prediction)
{
    if (prediction == NULL)
        return;
    g_free(prediction->why_unknown);
    g_free(prediction->assumption);
    g_clear_pointer(&prediction->timeline.spans, g_array_unref);
    g_clear_pointer(&prediction->timeline_without_conflicts.spans, g_array_unref);
    g_free(prediction);
}

double
site_time_lost_us(const TimePrediction *prediction, const SiteProfile *site)
{
    return prediction->conflicts == 0 ? 0
                                      : (prediction->as_is.us - prediction->without_conflicts.us) *
                                            (double) site->total.conflicts / (double) prediction->conflicts;
}
