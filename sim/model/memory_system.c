#include "model/memory_system.h"

#include "model/latency.h"
#include "model/sm.h"

#include <math.h>

enum {
    TAGS_PER_CYCLE = 4,
    /* Documented: NVIDIA's tuning guides give L1 and shared memory together 28 KiB more than the most shared
     * memory from sm_80 on, and 32 KiB more on sm_70 and sm_75. */
    LEAST_L1_KIB = 28,
    L2_SLICE_RUN_BYTES = 512,
    MOST_ATOMICS_AT_ONCE = 160, /* rows l2_add, 128 bytes between lanes */
};

/* L1 has the banks of shared memory, and serves 128 B of the lanes' data at a time. Different lines in one
 * bank conflict as rows do. Rows l1_load; for stores, store_beside_shared. */
unsigned
l1_cycles(const uint64_t addresses[WARP_LANES], uint32_t active, unsigned width_bytes, unsigned n_lines,
          bool writes)
{
    unsigned unit_bytes = MAX(width_bytes, BANK_BYTES), lanes_per_phase = BANK_ROW_BYTES / unit_bytes;
    unsigned wavefronts = 0, tag_cycles = (n_lines + TAGS_PER_CYCLE - 1) / TAGS_PER_CYCLE;

    for (unsigned first = 0; first < WARP_LANES; first += lanes_per_phase) {
        uint32_t in_bank[N_BANKS] = { 0 };
        unsigned deepest = 1;

        for (unsigned lane = first; lane < first + lanes_per_phase; lane++) {
            uint32_t *rivals = &in_bank[addresses[lane] % BANK_ROW_BYTES / unit_bytes];
            bool is_new = lane_is_in(active, lane);

            for (uint32_t rest = *rivals; rest != 0 && is_new; rest &= rest - 1)
                is_new = addresses[first_lane(rest)] / LINE_BYTES != addresses[lane] / LINE_BYTES;
            *rivals |= (uint32_t) is_new << lane;
            deepest = MAX(deepest, (unsigned) __builtin_popcount(*rivals));
        }
        wavefronts += deepest;
    }
    return writes ? wavefronts + n_lines / TAGS_PER_CYCLE : MAX(wavefronts, tag_cycles);
}

/* Documented: the sizes that shared memory can be given, in the CUDA Programming Guide. */
unsigned
l1_bytes(const Arch *arch, unsigned blocks, unsigned shared_bytes_each)
{
    static const unsigned sizes_kib[] = { 8, 16, 32, 64, 100, 132, 164, 196, 228 };
    const Sm *sm = sm_of(arch);
    unsigned needed = blocks * (shared_bytes_each + reserved_shared_bytes(sm)), i = 0;

    while (i + 1 < G_N_ELEMENTS(sizes_kib) && sizes_kib[i] * 1024 < needed)
        i++;
    return (sm->shared_kib - MIN(sizes_kib[i], sm->shared_kib) + LEAST_L1_KIB) * 1024;
}

/* Latencies: the mean SM is 17 cycles further from L2 than that of latency.h (rows l2_load with one access in
 * flight), and DRAM adds at least 330 (rows slowest_dram against slowest_l2).
 * L2: rows l2_load, l2_store and l2_copy, from 1 block to one on each SM.
 * DRAM: rows pass_load, pass_store and pass_copy at 512 MiB, which reach 95%, 98% and 88% of 3,360 GB/s. */
MemoryRates
memory_rates(const Gpu *gpu, double clock_fraction, unsigned n_sms, double write_share)
{
    double load = (double) n_sms / gpu->n_sms, mixing = 1 - 0.088 * 4 * write_share * (1 - write_share);
    double peak_cycles =
        SECTOR_BYTES * n_sms * (gpu->boost_clock_mhz * clock_fraction / 1e3) / gpu->memory_gb_per_s;

    return (MemoryRates){
        .packet_cycles = (1 + 1.03 * load) * clock_fraction,
        .sector_cycles = (0.5 + 0.55 * load) * clock_fraction,
        .least_sector_cycles = 0.5,
        .l2_latency = (L2_HIT_CYCLES + 17) * clock_fraction,
        .dram_latency = 330 * clock_fraction,
        .dram_read_cycles = peak_cycles / (0.95 * mixing),
        .dram_write_cycles = peak_cycles / (0.98 * mixing),
    };
}

/* Each slice of L2 does one line at a time. Rows l2_add with buffers of 1 and 16 KiB, and of one word. */
double
atomic_cycles(unsigned n_sms, uint64_t span_bytes, unsigned n_sectors)
{
    uint64_t n_slices = CLAMP(span_bytes / L2_SLICE_RUN_BYTES, 1, MOST_ATOMICS_AT_ONCE);

    return (3.1 + 0.38 * n_sectors) * n_sms / (double) n_slices;
}

/* An idle DRAM's waits are exponential: rows slowest_dram. Load adds to them: rows dram_load and dram_copy
 * with one access in flight. What writing adds varies from read to read: rows slowest_copy. */
double
dram_wait_cycles(double busy, double busy_writing, double draw)
{
    return -92 * log1p(-draw) + 330 * busy * busy + 770 * busy_writing * 2 * draw;
}

/* Rows dram_load: 64 B out of every 128 take 1.1 times as long, and out of every 256, 1.48 times. */
double
dram_waste(double density)
{
    return density >= 0.5 ? 1 + 0.2 * (1 - MIN(density, 1)) : 1.1 + 0.38 * MIN((0.5 - density) / 0.25, 1);
}

/* The L2 of a large GPU has two halves, and each keeps its own copy of what its SMs read from the other.
 * Documented: NVIDIA A100 Tensor Core GPU Architecture, "A100 L2 Cache". */
static bool
has_two_halves(const Gpu *gpu)
{
    unsigned sm = arch_find(gpu->arch_name, NULL)->sm;

    return sm == 80 || sm == 90 || sm == 100;
}

/* Rows pass_load and pass_copy: of the H100's 50 MiB, a launch that touches 30 loses nothing, one that
 * touches 36 loses over half, and one that touches 48 loses all. */
double
l2_miss_share(const Gpu *gpu, double footprint_bytes, double reused_bytes)
{
    double held_bytes = has_two_halves(gpu) ? 1.5 * footprint_bytes + 0.5 * reused_bytes : footprint_bytes;
    double fill = held_bytes / (gpu->l2_kib * 1024.0);

    return sqrt(CLAMP((fill - 0.93) / 0.45, 0, 1));
}

double
l2_bytes_per_sm(const Gpu *gpu, unsigned n_sms)
{
    return gpu->l2_kib * 1024.0 / (has_two_halves(gpu) ? 1.5 : 1) / n_sms;
}
