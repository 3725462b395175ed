/* Chooses the blocks that are run, within a fixed amount of work. */
#include "sass/sample/private.h"

#include "model/memory_system.h"
#include "model/occupancy.h"
#include "sass/run/cluster.h"

#include <math.h>

/* Work is counted in warp instructions and in lines of global memory. */
enum {
    SM_WORK = 1500000,
    SHARING_WORK = 1000000,
    LEAST_SHARING_WORK = 6000,    /* of one block, enough to get past its prologue */
    COUNT_STEPS = 1 << 21,        /* for the length of a block that was cut */
    NEEDED_COUNT_STEPS = 1 << 23, /* where the source has not counted the launch either */
    MOST_WAVES = 8,
    N_PROBES = 3,
};

typedef struct {
    LaunchSample *sample;
    const LaunchSetup *setup;
    const Arch *arch;
    Program *program; /* for counting; made when first needed */
    BlockRecorder *recorder;
    Sharing *sharing;
    uint64_t n_clusters,
        concurrent_clusters; /* the second counts those that the GPU runs with one on each SM */
    uint64_t block_work;     /* the most that one block may take */
    uint64_t n_instructions_run;
} Sampler;

static SampledBlock
run_block(Sampler *sampler, uint64_t cluster, uint64_t *work)
{
    sharing_start_block(sampler->sharing, false);
    *work = sampler->block_work;

    SampledBlock block = record_block(sampler->recorder, cluster, sampler->sharing, work);

    sampler->n_instructions_run += block.n_instructions;
    return block;
}

/* Runs a block to its end, with its loops folded. Zero if even that takes too long. */
static uint64_t
count_instructions(Sampler *sampler, uint64_t number)
{
    bool needs_count = sampler->sample->mean_instructions == 0;
    BlockSet box = box_of_cluster(sampler->setup, number);

    if (!sampler->program)
        sampler->program = program_decode(sampler->setup);

    Cluster *cluster =
        cluster_new(sampler->program, sampler->arch,
                    (needs_count ? NEEDED_COUNT_STEPS : COUNT_STEPS) / sampler->sample->cluster_blocks);
    g_autoptr(RunCounts) counts = counts_new(sampler->program->flow->n);

    cluster->counts = counts;
    cluster->ignores_requests = true;

    uint64_t n = cluster_run(cluster, &box, NULL)
                     ? counts_commit(counts, &box, 0).instructions / cluster->n_blocks
                     : 0;

    cluster_free(cluster);
    return n;
}

typedef struct {
    uint64_t most_work;
    uint64_t longest;        /* a cluster */
    uint64_t n_instructions; /* of all that were probed; 0 if one could not be counted */
} Probes;

/* The first, the middle and the last block show where the launch reaches, and where its long blocks are. */
static Probes
probe_grid(Sampler *sampler)
{
    LaunchSample *sample = sampler->sample;
    unsigned n_probes = MIN(N_PROBES, sampler->n_clusters);
    Probes probes = { .most_work = 1 };
    bool can_count = true;

    for (uint64_t i = 0; i < n_probes && !sample->why_unknown; i++) {
        uint64_t cluster = (sampler->n_clusters * i - (i > 1)) / (N_PROBES - 1), work;
        SampledBlock block = run_block(sampler, cluster, &work);
        uint64_t n = !block.is_cut ? block.n_instructions
                     : can_count   ? count_instructions(sampler, cluster)
                                   : 0;

        can_count &= n > 0;
        probes.most_work = MAX(probes.most_work, work);
        probes.n_instructions = can_count ? probes.n_instructions + n : 0;
        if (n > sample->longest_instructions) {
            sample->longest_instructions = n;
            probes.longest = cluster;
        }
        sampled_block_clear(&block);
    }
    return probes;
}

/* The other blocks of a cluster have to be run too. */
static uint64_t
sm_work(const LaunchSample *sample)
{
    return SM_WORK / MAX(sample->cluster_blocks / 2, 1);
}

/* Whole waves are left out, so that the last one is as full as it is in the launch. */
static uint64_t
count_blocks_to_run(const LaunchSample *sample, uint64_t block_work)
{
    uint64_t n = blocks_on_busiest_sm(sample), resident = sample->blocks_per_sm;
    uint64_t last_wave = (n - 1) % resident + 1, affordable = MAX(sm_work(sample) / block_work, last_wave);

    return MIN(n, last_wave + CLAMP((affordable - last_wave) / resident, 1, MOST_WAVES) * resident);
}

/* The GPU deals blocks to its SMs in turn. The SM that is simulated is one that gets the longest. */
static void
run_blocks_of_one_sm(Sampler *sampler)
{
    LaunchSample *sample = sampler->sample;
    uint64_t n = blocks_on_busiest_sm(sample), resident = sample->blocks_per_sm, work;

    sampler->block_work = sm_work(sample) / MAX(MIN(n, resident + (n - 1) % resident + 1), N_PROBES);

    Probes probes = probe_grid(sampler);
    uint64_t step = sampler->concurrent_clusters, n_run = count_blocks_to_run(sample, probes.most_work),
             n_instructions = 0;
    long double turns_apart = n_run > 1 ? (long double) (n - 1) / (n_run - 1) : 1;
    uint64_t longest_turn = probes.longest / step;
    bool is_cut = false;

    sample->longest_block = llroundl(longest_turn / turns_apart);
    for (uint64_t i = 0; i < n_run && !sample->why_unknown; i++) {
        uint64_t turn = i == sample->longest_block ? longest_turn : (uint64_t) llroundl(i * turns_apart);
        SampledBlock block =
            run_block(sampler, MIN(probes.longest % step + turn * step, sampler->n_clusters - 1), &work);

        for (guint warp = 0; warp < block.warps->len; warp++)
            sample->n_events += ((const GArray *) block.warps->pdata[warp])->len;
        n_instructions += block.n_instructions;
        is_cut |= block.is_cut;
        g_array_append_val(sample->blocks, block);
    }
    if (sample->mean_instructions == 0)
        sample->mean_instructions =
            is_cut ? (double) probes.n_instructions / (double) MIN(N_PROBES, sampler->n_clusters)
                   : (double) n_instructions / (double) n_run;
    if (sample->mean_instructions == 0 && !sample->why_unknown)
        sample->why_unknown = g_strdup("its blocks run for too long to count their instructions");
}

/* Runs the start of some blocks of one wave, from the middle of the grid. */
static void
compare_blocks(Sampler *sampler, uint64_t from, uint64_t end)
{
    LaunchSample *sample = sampler->sample;
    uint64_t n = MIN(sampler->n_clusters, sampler->concurrent_clusters * sample->blocks_per_sm);
    uint64_t first = (sampler->n_clusters - n) / 2 / n * n, spent = 0;

    for (uint64_t i = from; i < MIN(n, end) && spent < SHARING_WORK && !sample->why_unknown; i++) {
        uint64_t work = MAX(SHARING_WORK / n, LEAST_SHARING_WORK);

        sharing_start_block(sampler->sharing, true);

        SampledBlock block = record_block(sampler->recorder, first + i, sampler->sharing, &work);

        sampled_block_clear(&block);
        spent += work * sample->cluster_blocks;
    }
}

static void
take_sample(LaunchSample *sample, const LaunchSetup *setup, const Gpu *gpu, const Arch *arch)
{
    g_autoptr(BlockRecorder) recorder = block_recorder_new(setup, arch, sample);
    g_autoptr(Sharing) sharing = sharing_new(setup->listing->n_instructions);
    Sampler sampler = {
        .sample = sample,
        .setup = setup,
        .arch = arch,
        .recorder = recorder,
        .sharing = sharing,
        .n_clusters = dim3_volume(setup->clusters),
        .concurrent_clusters = sample->n_sms / sample->cluster_blocks,
    };

    run_blocks_of_one_sm(&sampler);
    g_clear_pointer(&sampler.program, program_release);
    if (sample->why_unknown)
        return;

    double scale =
        sample->mean_instructions * (double) sample->n_blocks / (double) MAX(sampler.n_instructions_run, 1);

    unsigned n_neighbours = blocks_answered_together(blocks_on_busiest_sm(sample), sample->blocks_per_sm);

    compare_blocks(&sampler, 0, n_neighbours);
    sharing_note_neighbours(sharing, sample);
    sharing_finish(sharing, scale, sample);
    if (l2_miss_share(gpu, sample->footprint_bytes, sample->footprint_bytes) > 0) {
        compare_blocks(&sampler, n_neighbours, UINT64_MAX);
        sharing_finish(sharing, scale, sample);
    }
}

/* A cluster lies within one group of SMs, so large ones leave some unused. */
static unsigned
count_usable_sms(const Gpu *gpu, const LaunchSample *sample)
{
    unsigned size = sample->cluster_blocks, resident = MAX(sample->blocks_per_sm, 1);
    uint32_t n_clusters;

    if (size <= 2 || !gpu_count_clusters(gpu, resident, size, &n_clusters))
        n_clusters = gpu->n_sms * resident / size;
    return MAX(n_clusters / resident, 1) * size;
}

LaunchSample *
launch_sample_new(const LaunchSetup *setup, const Gpu *gpu, uint64_t n_instructions)
{
    const Function *function = setup->listing->function;
    const Arch *arch = arch_find(gpu->arch_name, NULL);
    unsigned n_threads = dim3_volume(setup->block), cluster_blocks = setup_cluster_blocks(setup);
    LaunchSample *sample = g_new(LaunchSample, 1);

    *sample = (LaunchSample){
        .listing = setup->listing,
        .n_blocks = dim3_volume(setup->grid),
        .warps_per_block = (n_threads + WARP_LANES - 1) / WARP_LANES,
        .cluster_blocks = cluster_blocks,
        .shared_bytes = function->shared_bytes + setup->dynamic_shared_bytes,
        .mean_instructions = (double) n_instructions / (double) dim3_volume(setup->grid),
        .blocks = g_array_new(FALSE, FALSE, sizeof(SampledBlock)),
        .requests = g_array_new(FALSE, FALSE, sizeof(SampledRequest)),
        .lines = g_array_new(FALSE, FALSE, sizeof(RequestLine)),
        .traffic = g_new0(InstructionTraffic, setup->listing->n_instructions),
    };
    g_array_set_clear_func(sample->blocks, (GDestroyNotify) sampled_block_clear);
    sample->blocks_per_sm =
        occupancy_of(arch, n_threads, function->registers, sample->shared_bytes).blocks_per_sm;
    sample->n_sms = MIN(sample->n_blocks, count_usable_sms(gpu, sample));
    if (sample->blocks_per_sm == 0)
        sample->why_unknown = g_strdup("a block does not fit on an SM");
    else if (setup->listing->instructions[0].encoding == NULL)
        sample->why_unknown = g_strdup("the file lacks the bytes of its instructions");
    else
        take_sample(sample, setup, gpu, arch);
    return sample;
}

void
launch_sample_free(LaunchSample *sample)
{
    g_free(sample->why_unknown);
    g_array_unref(sample->blocks);
    g_array_unref(sample->requests);
    g_array_unref(sample->lines);
    g_free(sample->traffic);
    g_free(sample);
}
