#include "timing/global_memory.h"

#include "model/memory_system.h"

#include <math.h>

enum {
    N_WAYS = 8,
    ALL_SECTORS = 0xf,
    SECTORS_PER_LINE = LINE_BYTES / SECTOR_BYTES,
    LOAD_WINDOW_CYCLES = 2048, /* over which DRAM's load is averaged */
};

typedef struct {
    uint64_t line;
    float filled_at;
    uint8_t sectors, written_sectors;
} CachedLine;

/* Each set is kept with its latest line first. */
typedef struct {
    CachedLine *lines;
    unsigned n_sets;
} Cache;

typedef struct {
    uint64_t line;
    unsigned sector_mask;
} StoredLine;

struct GlobalMemory {
    const SmSetup *setup;
    const LaunchSample *sample;
    MemoryRates rates;
    double miss_share; /* of the data that no block of the same wave has touched */
    Cache l1, l2;
    StoredLine last_stored[STORE_MERGING_LINES];
    unsigned n_lines_stored;
    double to_l2_free, from_l2_free, atomics_free, dram_free;
    double dram_load, dram_write_load, load_measured_at;
    GRand *random;
    MemoryUse use;
};

static Cache
cache_new(double size_bytes)
{
    unsigned n_sets = MAX((unsigned) (size_bytes / LINE_BYTES / N_WAYS), 1);

    return (Cache){ g_new0(CachedLine, (size_t) n_sets * N_WAYS), n_sets };
}

/* A line that the cache lacks takes the place of the oldest in its set, and has no sectors. */
static CachedLine *
cache_line(const Cache *cache, uint64_t line)
{
    CachedLine *set = &cache->lines[((uint64_t) line_hash(line) * cache->n_sets >> 32) * N_WAYS];
    unsigned way = 0;

    while (way + 1 < N_WAYS && set[way].line != line)
        way++;

    CachedLine found = set[way].line == line ? set[way] : (CachedLine){ .line = line };

    for (; way > 0; way--)
        set[way] = set[way - 1];
    set[0] = found;
    return set;
}

GlobalMemory *
global_memory_new(const SmSetup *setup)
{
    const LaunchSample *sample = setup->sample;
    const Gpu *gpu = setup->gpu;
    GlobalMemory *memory = g_new0(GlobalMemory, 1);
    unsigned n_resident = MIN(sample->blocks_per_sm, blocks_on_busiest_sm(sample));

    memory->setup = setup;
    memory->sample = sample;
    memory->rates = memory_rates(gpu, setup->clock_fraction, sample->n_sms, sample->write_share);
    memory->miss_share = l2_miss_share(gpu, sample->footprint_bytes, sample->reused_bytes);
    memory->l1 = cache_new(l1_bytes(setup->arch, n_resident, sample->shared_bytes));
    memory->l2 = cache_new(l2_bytes_per_sm(gpu, sample->n_sms));
    memory->random = g_rand_new_with_seed(0);
    return memory;
}

void
global_memory_free(GlobalMemory *memory)
{
    g_free(memory->l1.lines);
    g_free(memory->l2.lines);
    g_rand_free(memory->random);
    g_free(memory);
}

/* Takes the next turn at a unit, and returns when that begins. */
static double
take_turn(double *free_at, double *busy_cycles, double now, double cycles)
{
    double start = MAX(*free_at, now);

    *free_at = start + cycles;
    *busy_cycles += cycles;
    return start;
}

/* Of the sectors that this SM has not touched lately, the fraction that DRAM moves for it. */
static double
dram_share(const GlobalMemory *memory, const MemoryRequest *access)
{
    if (access->request->is_local || !has_part(memory->setup, PART_L2_HITS))
        return 1;
    return memory->miss_share * memory->sample->traffic[access->instruction].dram_share;
}

/* Returns when DRAM gets to them. */
static double
move_through_dram(GlobalMemory *memory, double now, double n_sectors, bool writes)
{
    double cycles = n_sectors * (writes ? memory->rates.dram_write_cycles : memory->rates.dram_read_cycles);
    double start = take_turn(&memory->dram_free, &memory->use.dram_cycles, now, cycles);
    double kept = exp((memory->load_measured_at - memory->dram_free) / LOAD_WINDOW_CYCLES);
    double added = -expm1(-cycles / LOAD_WINDOW_CYCLES);

    memory->use.dram_bytes += n_sectors * SECTOR_BYTES;
    memory->dram_load = memory->dram_load * kept + added;
    memory->dram_write_load = memory->dram_write_load * kept + (writes ? added : 0);
    memory->load_measured_at = memory->dram_free;
    return start;
}

/* What a request asks of L2. */
typedef struct {
    unsigned packets, sectors;
    unsigned new_sectors; /* that this SM's share of L2 lacks */
    unsigned n_lines;
} L2Work;

/* Returns when the last sector is back. The wait at DRAM is drawn, since a block waits for its slowest load.
 */
static double
read_from_l2(GlobalMemory *memory, const MemoryRequest *access, L2Work work, double now)
{
    MemoryUse *use = &memory->use;
    const MemoryRates *rates = &memory->rates;
    double sent =
        take_turn(&memory->to_l2_free, &use->to_l2_cycles, now, work.packets * memory->rates.packet_cycles);
    double share = work.new_sectors ? dram_share(memory, access) : 0;

    double sector_cycles = MAX(rates->sector_cycles * memory->sample->traffic[access->instruction].unshared,
                               rates->least_sector_cycles);

    take_turn(&memory->from_l2_free, &use->from_l2_cycles, sent, work.sectors * sector_cycles);
    use->l2_bytes += work.sectors * SECTOR_BYTES;

    double back = MAX(memory->to_l2_free, memory->from_l2_free);

    if (share > 0) {
        move_through_dram(memory, sent, work.new_sectors * share, false);
        back = MAX(back, memory->dram_free);
    }
    if (share > 0 && g_rand_double(memory->random) < share) {
        double wait =
            dram_wait_cycles(memory->dram_load, memory->dram_write_load, g_rand_double(memory->random));

        back = MAX(back, MAX(memory->dram_free, sent + wait) + rates->dram_latency);
    }
    return back + rates->l2_latency;
}

static double
write_to_l2(GlobalMemory *memory, const MemoryRequest *access, L2Work work, double now)
{
    double sent = take_turn(&memory->to_l2_free, &memory->use.to_l2_cycles, now,
                            work.packets * memory->rates.packet_cycles);
    double share = work.new_sectors ? dram_share(memory, access) : 0;

    memory->use.l2_bytes += work.sectors * SECTOR_BYTES;
    if (share > 0)
        move_through_dram(memory, sent, work.new_sectors * share, true);
    return memory->to_l2_free;
}

static unsigned
count_new_sectors(GlobalMemory *memory, const SampledRequest *request, uint64_t line, unsigned sectors)
{
    bool writes = request->traffic != TRAFFIC_LOAD;

    if (!has_part(memory->setup, PART_L2_HITS))
        return __builtin_popcount(sectors);
    if (memory->miss_share == 0 && !request->is_local)
        return 0;

    CachedLine *cached = cache_line(&memory->l2, line);
    unsigned lacking = sectors & ~(writes ? cached->written_sectors : cached->sectors);

    cached->sectors |= sectors;
    cached->written_sectors |= writes ? sectors : 0;
    return __builtin_popcount(lacking);
}

static const RequestLine *
lines_of(const GlobalMemory *memory, const MemoryRequest *access)
{
    return &g_array_index(memory->sample->lines, RequestLine, access->request->first_line);
}

/* A load that finds a sector on its way waits for it. */
static double
load(GlobalMemory *memory, const MemoryRequest *access, double now)
{
    const RequestLine *lines = lines_of(memory, access);
    bool uses_l1 = !access->bypasses_l1 && has_part(memory->setup, PART_L1_HITS);
    uint64_t missed[WARP_LANES];
    L2Work work = { 0 };
    double done = now;

    for (unsigned i = 0; i < access->request->n_lines; i++) {
        uint64_t line = access->base_line + lines[i].offset;
        unsigned lacking = lines[i].sector_mask;

        if (uses_l1) {
            CachedLine *cached = cache_line(&memory->l1, line);

            done = lacking & cached->sectors ? MAX(done, cached->filled_at) : done;
            lacking &= ~cached->sectors;
            cached->sectors |= lacking;
        }
        if (lacking == 0)
            continue;
        missed[work.n_lines++] = line;
        work.sectors += __builtin_popcount(lacking);
        work.new_sectors += count_new_sectors(memory, access->request, line, lacking);
    }
    if (work.n_lines == 0)
        return done;
    work.sectors += access->extra_sectors;
    work.packets = work.n_lines;

    double back = read_from_l2(memory, access, work, now);

    for (unsigned i = 0; i < work.n_lines && uses_l1; i++)
        cache_line(&memory->l1, missed[i])->filled_at = (float) back;
    return MAX(done, back);
}

/* Notes the store, and says whether a recent one wrote to all its sectors. */
static bool
follows_store_to_same_sectors(GlobalMemory *memory, StoredLine stored)
{
    bool follows = false;

    for (const StoredLine *last = memory->last_stored; last < memory->last_stored + STORE_MERGING_LINES;
         last++)
        follows |= last->line == stored.line && (stored.sector_mask & ~last->sector_mask) == 0;
    memory->last_stored[memory->n_lines_stored++ % STORE_MERGING_LINES] = stored;
    return follows;
}

/* Stores go through to L2, and stay in L1 too. */
static double
store(GlobalMemory *memory, const MemoryRequest *access, double now)
{
    const SampledRequest *request = access->request;
    const RequestLine *lines = lines_of(memory, access);
    bool is_atomic = request->traffic == TRAFFIC_ATOMIC;
    L2Work work = { 0 };

    for (unsigned i = 0; i < request->n_lines; i++) {
        uint64_t line = access->base_line + lines[i].offset;
        unsigned n_sectors = __builtin_popcount(lines[i].sector_mask);

        if (!is_atomic && !access->bypasses_l1)
            cache_line(&memory->l1, line)->sectors |= lines[i].sector_mask;
        if (!is_atomic && follows_store_to_same_sectors(memory, (StoredLine){ line, lines[i].sector_mask }) &&
            !request->fills_sectors)
            continue;
        work.sectors += n_sectors;
        work.packets +=
            n_sectors + (is_atomic || !request->fills_sectors || lines[i].sector_mask != ALL_SECTORS);
        work.new_sectors += count_new_sectors(memory, request, line, lines[i].sector_mask);
        if (is_atomic)
            take_turn(&memory->atomics_free, &memory->use.atomic_cycles, now,
                      (i == 0 ? request->repeats : 1) *
                          atomic_cycles(memory->sample->n_sms,
                                        memory->sample->traffic[access->instruction].span_bytes, n_sectors));
    }

    double sent = write_to_l2(memory, access, work, now);

    return is_atomic ? MAX(sent, memory->atomics_free) + memory->rates.l2_latency : sent;
}

double
global_memory_access(GlobalMemory *memory, const MemoryRequest *access, double now)
{
    const SampledRequest *request = access->request;
    unsigned sectors = (request->bulk_bytes + SECTOR_BYTES - 1) / SECTOR_BYTES;
    unsigned n_lines = (sectors + SECTORS_PER_LINE - 1) / SECTORS_PER_LINE;

    if (sectors == 0)
        return request->traffic == TRAFFIC_LOAD ? load(memory, access, now) : store(memory, access, now);
    if (request->traffic == TRAFFIC_LOAD)
        return read_from_l2(memory, access, (L2Work){ n_lines, sectors, sectors }, now);
    return write_to_l2(memory, access, (L2Work){ sectors, sectors, sectors }, now);
}

double
global_memory_accepts(const GlobalMemory *memory, double now)
{
    double l2_free = MAX(memory->to_l2_free, memory->atomics_free - DRAM_BACKLOG_CYCLES);

    return MAX(now, MAX(l2_free - L2_BACKLOG_CYCLES, memory->dram_free - DRAM_BACKLOG_CYCLES));
}

double
global_memory_idle_at(const GlobalMemory *memory)
{
    return MAX(MAX(memory->to_l2_free, memory->atomics_free), memory->dram_free);
}

const MemoryUse *
global_memory_use(const GlobalMemory *memory)
{
    return &memory->use;
}
