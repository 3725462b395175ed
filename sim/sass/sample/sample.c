/* Chooses the blocks that are run, within a fixed amount of work. */
#include "sass/sample/private.h"

#include "model/memory_system.h"
#include "model/occupancy.h"

/* Work is counted in warp instructions and in lines of global memory. */
enum {
    SM_WORK = 1500000,
    SHARING_WORK = 1000000,
    LEAST_SHARING_WORK = 6000, /* of one block, enough to get past its prologue */
    MOST_WAVES = 8,
    N_PROBES = 3,
};

typedef struct {
    LaunchSample *sample;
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

/* The first, the middle and the last block show where the launch reaches, and which of its ends has the
 * longer blocks. Returns the longest. */
static uint64_t
probe_grid(Sampler *sampler, uint64_t *most_work)
{
    uint64_t longest = 0, work;

    *most_work = 1;
    for (uint64_t i = 0; i < MIN(N_PROBES, sampler->n_clusters); i++) {
        uint64_t cluster = (sampler->n_clusters * i - (i > 1)) / (N_PROBES - 1);
        SampledBlock block = run_block(sampler, cluster, &work);

        if (work > *most_work) {
            *most_work = work;
            longest = cluster;
        }
        sampled_block_clear(&block);
    }
    return longest;
}

/* Whole waves are left out, so that the last one is as full as it is in the launch. */
static uint64_t
count_blocks_to_run(const LaunchSample *sample, uint64_t block_work)
{
    uint64_t n = blocks_on_busiest_sm(sample), resident = sample->blocks_per_sm;
    uint64_t last_wave = (n - 1) % resident + 1, affordable = MAX(SM_WORK / block_work, last_wave);

    return MIN(n, last_wave + CLAMP((affordable - last_wave) / resident, 1, MOST_WAVES) * resident);
}

/* The GPU deals blocks to its SMs in turn. The SM that is simulated is one that gets the longest. */
static void
run_blocks_of_one_sm(Sampler *sampler)
{
    LaunchSample *sample = sampler->sample;
    uint64_t n = blocks_on_busiest_sm(sample), resident = sample->blocks_per_sm, work;

    sampler->block_work = SM_WORK / MAX(MIN(n, resident + (n - 1) % resident + 1), N_PROBES);

    uint64_t first = probe_grid(sampler, &work) % sampler->concurrent_clusters;
    uint64_t n_run = count_blocks_to_run(sample, work);

    for (uint64_t i = 0; i < n_run && !sample->why_unknown; i++) {
        uint64_t turn = n_run > 1 ? (long double) i * (n - 1) / (n_run - 1) : 0;
        SampledBlock block = run_block(
            sampler, MIN(first + turn * sampler->concurrent_clusters, sampler->n_clusters - 1), &work);

        g_array_append_val(sample->blocks, block);
    }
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
        .recorder = recorder,
        .sharing = sharing,
        .n_clusters = dim3_volume(setup->clusters),
        .concurrent_clusters = sample->n_sms / sample->cluster_blocks,
    };

    run_blocks_of_one_sm(&sampler);

    double scale =
        sample->mean_instructions * (double) sample->n_blocks / (double) MAX(sampler.n_instructions_run, 1);

    compare_blocks(&sampler, 0, 2);
    sharing_note_neighbours(sharing, sample);
    sharing_finish(sharing, scale, sample);
    if (l2_miss_share(gpu, sample->footprint_bytes, sample->footprint_bytes) > 0) {
        compare_blocks(&sampler, 2, UINT64_MAX);
        sharing_finish(sharing, scale, sample);
    }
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
        .n_sms = MIN(dim3_volume(setup->grid), MAX(gpu->n_sms / cluster_blocks, 1) * cluster_blocks),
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
