/* Each partition of the SM issues one instruction a cycle from a warp that is ready. Every queue behind the
 * schedulers serves in order, so the cycle in which a result will come is known when its instruction issues.
 */
#include "timing/sm_simulation.h"

#include "base/cancel.h"
#include "model/latency.h"
#include "model/scheduling.h"

#include <math.h>

enum {
    MAX_PARTITIONS = 4,
    MAX_SM_WARPS = 64,
    N_REMEMBERED = 8, /* of a counter's latest operations; DEPBAR allows no more in practice */
    NOT_WAITING = -1,
    CANCEL_CHECK_MASK = (1 << 16) - 1,
};

typedef int64_t Cycle;

#define NEVER (INT64_MAX / 2)
#define MOST_MMA_SHARE 0.999

/* A scoreboard. Its operations complete in order. */
typedef struct {
    Cycle done[N_REMEMBERED];
    unsigned n;
    WarpState waits_for;
} Counter;

typedef struct {
    uint32_t signals_left;
    Cycle done;
} Phase;

typedef struct ResidentBlock ResidentBlock;
typedef struct Partition Partition;

typedef struct {
    const WarpEvent *event, *last_event;
    uint32_t next; /* instruction, within the event */
    const TimedInstruction *instruction;
    Cycle *ready; /* when it can issue that, as far as the warp itself goes */
    ResidentBlock *block;
    Partition *partition;
    unsigned slot;
    int awaited_phase;

    Cycle issued_at, stalled_until;
    WarpState state;                  /* since then */
    Cycle result_at;                  /* of its latest instruction */
    Cycle pipe_done, copies_done;     /* of all its requests to shared memory, and of its asynchronous work */
    Counter counters[N_COUNTERS + 1]; /* the last stands for none */
} SmWarp;

struct ResidentBlock {
    SmWarp *warps;
    unsigned number, n_running;
    Phase *phases;
    Cycle last_exit;
};

struct Partition {
    Cycle next_issue; /* no warp can issue before it */
    Cycle ready[MAX_SM_WARPS];
    SmWarp *warps[MAX_SM_WARPS]; /* the oldest first */
    unsigned n_warps;
    SmWarp *latest; /* to issue */
    Cycle issued_at;
    Cycle unit_free[N_UNITS], bank_free[N_REGISTER_BANKS];
    Cycle queue[MEMORY_QUEUE_REQUESTS]; /* when each of its latest requests left for the pipe */
    unsigned n_requests;
    Cycle request_free;
    Cycle mma_free, mma_cycles; /* the second of its latest wgmma */
    uint64_t n_issued, unit_cycles[N_UNITS];
};

typedef struct {
    Cycle at;
    uint64_t n_issued;
} BlockStart;

typedef struct {
    const SmSetup *setup;
    const LaunchSample *sample;
    const Arch *arch;
    GlobalMemory *memory;
    unsigned n_partitions, n_slots;
    Partition partitions[MAX_PARTITIONS];
    SmWarp warps[MAX_SM_WARPS];
    ResidentBlock blocks[MAX_SM_WARPS];
    Cycle banks_free, path_free[N_STAGES], barrier_free, last_exit;
    Cycle mma_reads_until;
    double mma_share; /* of the banks, until then */
    double next_block_at, conflict_debt;
    unsigned n_started;
    BlockStart *starts;
    SmResult result;
} SmState;

static bool
has_part(const SmState *sm, ModelPart part)
{
    return !(sm->setup->left_out >> part & 1);
}

static void
add_span(const SmState *sm, const SmWarp *warp, Cycle start, Cycle end, WarpState state)
{
    Timeline *timeline = sm->setup->timeline;

    end = MIN(end, timeline->n_cycles);
    if (start < end)
        g_array_append_val(timeline->spans, ((WarpSpan){ start, end, warp->slot, state }));
}

static void
set_ready(SmWarp *warp, Cycle cycle)
{
    *warp->ready = cycle;
    warp->partition->next_issue =
        MIN(warp->partition->next_issue, MAX(cycle, warp->partition->issued_at + 1));
}

static inline void
wait_for_counter(SmWarp *warp, const Counter *counter, unsigned n_allowed, Cycle *ready)
{
    Cycle done = counter->done[(counter->n - 1 - n_allowed) % N_REMEMBERED];

    if (done > *ready && n_allowed < N_REMEMBERED) {
        *ready = done;
        warp->state = counter->waits_for;
    }
}

static inline void
raise_counter(Counter *counter, Cycle done, WarpState waits_for)
{
    Cycle before = counter->done[(counter->n - 1) % N_REMEMBERED];

    counter->waits_for = done >= before ? waits_for : counter->waits_for;
    counter->done[counter->n++ % N_REMEMBERED] = MAX(done, before);
}

static inline void
fetch(const SmState *sm, SmWarp *warp)
{
    const TimedInstruction *instruction = warp->instruction = &sm->setup->code[warp->next];
    Cycle ready = warp->stalled_until;

    for (unsigned awaited = instruction->control.awaited; awaited != 0; awaited &= awaited - 1)
        wait_for_counter(warp, &warp->counters[__builtin_ctz(awaited)], 0, &ready);
    if (instruction->role == ROLE_AWAIT)
        wait_for_counter(warp, &warp->counters[instruction->counter], instruction->n_allowed, &ready);
    set_ready(warp, ready);
}

static void start_events(SmState *sm, SmWarp *warp);

static void
end_wait(SmWarp *warp, const Phase *phase)
{
    if (phase->done > warp->stalled_until) {
        warp->stalled_until = phase->done;
        warp->state = WARP_WAITS_BARRIER;
    }
    warp->awaited_phase = NOT_WAITING;
}

static void
signal_phase(SmState *sm, const SmWarp *from, uint32_t index)
{
    Phase *phase = &from->block->phases[index];

    phase->done = MAX(phase->done, from->result_at);
    if (--phase->signals_left > 0)
        return;
    for (SmWarp *warp = from->block->warps; warp < from->block->warps + sm->sample->warps_per_block; warp++) {
        if (warp->awaited_phase == (int) index) {
            end_wait(warp, phase);
            warp->event++;
            start_events(sm, warp);
        }
    }
}

static void
join_partition(SmWarp *warp, Partition *partition)
{
    warp->partition = partition;
    warp->ready = &partition->ready[partition->n_warps];
    *warp->ready = NEVER;
    partition->warps[partition->n_warps++] = warp;
}

static void
leave_partition(SmWarp *warp)
{
    Partition *partition = warp->partition;

    partition->n_warps--;
    for (unsigned i = warp->ready - partition->ready; i < partition->n_warps; i++) {
        partition->ready[i] = partition->ready[i + 1];
        partition->warps[i] = partition->warps[i + 1];
        partition->warps[i]->ready = &partition->ready[i];
    }
    if (partition->latest == warp)
        partition->latest = NULL;
}

static uint64_t
count_issued(const SmState *sm)
{
    uint64_t n = 0;

    for (unsigned i = 0; i < sm->n_partitions; i++)
        n += sm->partitions[i].n_issued;
    return n;
}

static void
start_block(SmState *sm, ResidentBlock *block, Cycle earliest)
{
    const SampledBlock *sampled = &g_array_index(sm->sample->blocks, SampledBlock, sm->n_started);
    unsigned n_warps = sm->sample->warps_per_block, first_slot = (block - sm->blocks) * n_warps;
    Cycle start = MAX(earliest, (Cycle) sm->next_block_at);

    if (has_part(sm, PART_LAUNCH))
        sm->next_block_at = (double) start + block_interval_cycles(sm->sample->n_sms);
    block->number = sm->n_started;
    sm->starts[sm->n_started++] = (BlockStart){ start, count_issued(sm) };
    block->warps = &sm->warps[first_slot];
    block->n_running = n_warps + 1;
    block->phases = g_renew(Phase, block->phases, sampled->phase_signals->len);
    for (guint i = 0; i < sampled->phase_signals->len; i++)
        block->phases[i] = (Phase){ g_array_index(sampled->phase_signals, uint32_t, i) };
    for (unsigned i = 0; i < n_warps; i++) {
        const GArray *events = sampled->warps->pdata[i];
        Cycle launched = start + (has_part(sm, PART_LAUNCH) ? WARP_LAUNCH_CYCLES * i : 0);

        block->warps[i] = (SmWarp){
            .event = (const WarpEvent *) events->data,
            .last_event = (const WarpEvent *) events->data + events->len,
            .block = block,
            .slot = first_slot + i,
            .awaited_phase = NOT_WAITING,
            .issued_at = launched,
            .stalled_until = launched,
        };
        join_partition(&block->warps[i], &sm->partitions[(first_slot + i) % sm->n_partitions]);
    }
    for (unsigned i = 0; i < n_warps; i++)
        start_events(sm, &block->warps[i]);
    block->n_running--;
}

/* The block's place is free once its warps' requests have passed the pipe. */
static void
exit_warp(SmState *sm, SmWarp *warp)
{
    ResidentBlock *block = warp->block;

    leave_partition(warp);
    block->last_exit = MAX(block->last_exit, MAX(warp->stalled_until, warp->pipe_done));
    sm->last_exit = MAX(sm->last_exit, block->last_exit);
    if (block->number == sm->sample->longest_block)
        sm->result.longest_block_cycles = (double) (block->last_exit - sm->starts[block->number].at);
    if (--block->n_running == 0 && sm->n_started < sm->sample->blocks->len)
        start_block(sm, block, block->last_exit + (has_part(sm, PART_LAUNCH) ? BLOCK_TURNAROUND_CYCLES : 0));
}

/* Returns false if the warp has to wait. */
static bool
finish_event(SmState *sm, SmWarp *warp)
{
    const WarpEvent *event = warp->event;

    if (event->kind == EVENT_SIGNAL)
        signal_phase(sm, warp, event->index);
    if (event->kind == EVENT_WAIT && has_part(sm, PART_BARRIERS)) {
        warp->awaited_phase = (int) event->index;
        if (warp->block->phases[event->index].signals_left > 0)
            return false;
        end_wait(warp, &warp->block->phases[event->index]);
    }
    warp->event++;
    return true;
}

/* Goes on to the next event that has instructions. */
static void
start_events(SmState *sm, SmWarp *warp)
{
    *warp->ready = NEVER;
    while (warp->event < warp->last_event && warp->event->first == warp->event->end)
        if (!finish_event(sm, warp))
            return;
    if (warp->event == warp->last_event) {
        exit_warp(sm, warp);
        return;
    }
    if (warp->event->first != warp->next && has_part(sm, PART_DEPENDENCIES))
        warp->stalled_until = MAX(warp->stalled_until, warp->issued_at + TAKEN_BRANCH_CYCLES);
    warp->next = warp->event->first;
    fetch(sm, warp);
}

static PipeCost
cost_in_pipe(SmState *sm, const SmWarp *warp, const SampledRequest *request)
{
    PipeCost cost = has_part(sm, PART_CONFLICTS) ? request->as_is : request->without_conflicts;

    if (request->is_guessed && has_part(sm, PART_CONFLICTS)) {
        sm->conflict_debt += sm->setup->guessed_conflicts[warp->next];

        unsigned conflicts = (unsigned) sm->conflict_debt;

        sm->conflict_debt -= conflicts;
        cost.bank_cycles += conflicts;
        cost.latency_cycles += CONFLICT_LATENCY_CYCLES * conflicts;
    }
    return cost;
}

/* Returns when the request begins, which is when both the banks and its path to the registers let it end
 * without a pause. */
static Cycle
pass_through_pipe(SmState *sm, Stage path, PipeCost cost, Cycle now)
{
    Cycle at_banks = MAX(now, sm->banks_free), on_path = MAX(now, sm->path_free[path]);
    double shared_span = (double) MAX(sm->mma_reads_until - at_banks, 0);

    sm->banks_free = at_banks + cost.bank_cycles;
    if (shared_span > 0)
        sm->banks_free += lround(sm->mma_share * MIN(shared_span, cost.bank_cycles / (1 - sm->mma_share)));
    sm->path_free[path] = on_path + cost.path_cycles;
    return MAX(at_banks, on_path);
}

static double
access_global_memory(SmState *sm, const SmWarp *warp, const SampledRequest *request, PipeCost cost, Cycle now)
{
    /* Each resident block has local memory of its own. */
    uint64_t local_lines = request->is_local ? (uint64_t) (warp->block - sm->blocks) << 32 : 0;
    MemoryRequest access = { request, warp->next, warp->event->base_line + local_lines, cost.extra_sectors,
                             warp->instruction->bypasses_l1 };

    return global_memory_access(sm->memory, &access, (double) now);
}

/* What an instruction leaves for later. */
typedef struct {
    Cycle read_at, result_at;
    WarpState waits_for;
} Outcome;

static Outcome
issue_memory_request(SmState *sm, SmWarp *warp, const SampledRequest *request, Cycle now)
{
    Partition *partition = warp->partition;
    PipeCost cost = cost_in_pipe(sm, warp, request);
    bool is_global = request->traffic != TRAFFIC_NONE && has_part(sm, PART_GLOBAL_MEMORY);
    bool is_only_global = request->traffic != TRAFFIC_NONE && !warp->instruction->is_asynchronous;
    Cycle start = MAX(now, partition->request_free);

    if (is_only_global && !is_global)
        return (Outcome){ now, now, WARP_ISSUING };
    partition->request_free = start + MEMORY_REQUEST_INTERVAL_CYCLES;
    if (is_global)
        start = (Cycle) global_memory_accepts(sm->memory, (double) start);
    start = pass_through_pipe(sm, request->path, cost, start);
    start = MAX(start, warp->pipe_done);
    partition->queue[partition->n_requests++ % MEMORY_QUEUE_REQUESTS] = start;
    *(is_only_global ? &sm->result.l1_cycles : &sm->result.shared_cycles) +=
        MAX(cost.bank_cycles, cost.path_cycles);
    warp->pipe_done = start + (Cycle) WARP_CYCLES_PER_WAVEFRONT * cost.bank_cycles;

    Outcome outcome = { start + OPERAND_READ_CYCLES, start + cost.latency_cycles, WARP_WAITS_SHARED };
    Cycle back = is_global ? (Cycle) access_global_memory(sm, warp, request, cost, start) : 0;

    if (back > outcome.result_at && request->traffic != TRAFFIC_STORE)
        outcome = (Outcome){ outcome.read_at, back, WARP_WAITS_GLOBAL };
    if (warp->instruction->is_asynchronous)
        warp->copies_done = MAX(warp->copies_done, outcome.result_at);
    return outcome;
}

/* The tensor cores go first at the banks, and the other requests get what is left. */
static void
give_banks_to_mma(SmState *sm, Cycle start, Cycle end, unsigned bank_cycles)
{
    double share = MIN((double) bank_cycles / (double) MAX(end - start, 1), MOST_MMA_SHARE);

    if (sm->banks_free > start)
        sm->banks_free += (Cycle) MIN(bank_cycles, (double) (sm->banks_free - start) * share / (1 - share));
    sm->mma_reads_until = end;
    sm->mma_share = share;
    sm->result.shared_cycles += bank_cycles;
}

/* A wgmma takes each partition's tensor core as its warps come to it; the first stands for all at the banks.
 * tcgen05 takes them all at once. */
static Outcome
issue_mma(SmState *sm, SmWarp *warp, const SampledRequest *request, Cycle now)
{
    Partition *partition = sm->arch->sm == 90 ? warp->partition : sm->partitions;
    Cycle start = MAX(partition->mma_free, now),
          tensor_cycles = has_part(sm, PART_ARITHMETIC) ? request->tensor_cycles : 0;

    partition->mma_cycles = MAX(tensor_cycles, request->as_is.bank_cycles);
    partition->mma_free = start + partition->mma_cycles;
    partition->unit_cycles[UNIT_TENSOR] += tensor_cycles;
    if (partition == sm->partitions)
        give_banks_to_mma(sm, start, partition->mma_free, request->as_is.bank_cycles);

    Cycle done = partition->mma_free + WGMMA_LATENCY_CYCLES;

    if (sm->arch->sm != 90)
        warp->copies_done = MAX(warp->copies_done, done);
    return (Outcome){ now, done, WARP_WAITS_TENSOR };
}

static Outcome
issue_bulk_copy(SmState *sm, SmWarp *warp, const SampledRequest *request, Cycle now)
{
    Cycle done = now + TMA_LATENCY_CYCLES;

    if (request->traffic != TRAFFIC_NONE && has_part(sm, PART_GLOBAL_MEMORY))
        done = (Cycle) access_global_memory(sm, warp, request, request->as_is, done);
    if (request->traffic != TRAFFIC_LOAD)
        warp->copies_done = MAX(warp->copies_done, done);
    return (Outcome){ now + OPERAND_READ_CYCLES, done, WARP_WAITS_GLOBAL };
}

static Outcome
issue_special(SmState *sm, SmWarp *warp, const SampledRequest *request, Outcome plain, Cycle now)
{
    /* An instruction in which no lane takes part still passes through the pipe. So does a spill, for which
     * the interpreter gives no request. */
    static const SampledRequest least = { .as_is = { 1, 0, SHARED_LOAD_CYCLES },
                                          .without_conflicts = { 1, 0, SHARED_LOAD_CYCLES } };
    const TimedInstruction *instruction = warp->instruction;
    Cycle done;

    switch (instruction->role) {
    case ROLE_MEMORY:
        return issue_memory_request(sm, warp, request ? request : &least, now);
    case ROLE_MMA:
        return request ? issue_mma(sm, warp, request, now) : plain;
    case ROLE_BULK_COPY:
        return request ? issue_bulk_copy(sm, warp, request, now) : plain;
    case ROLE_COMMIT:
        done = MAX(warp->copies_done, plain.read_at);
        return (Outcome){ done, done, WARP_WAITS_GLOBAL };
    case ROLE_BARRIER:
        sm->barrier_free = MAX(sm->barrier_free, now) + BARRIER_ARRIVAL_CYCLES;
        done = MAX(sm->barrier_free, warp->pipe_done) + instruction->timing.latency_cycles;
        return (Outcome){ done, done, WARP_WAITS_BARRIER };
    case ROLE_FENCE:
        done = MAX(now, warp->pipe_done) + instruction->timing.latency_cycles;
        warp->stalled_until = MAX(warp->stalled_until, done);
        return (Outcome){ done, done, WARP_WAITS_SHARED };
    default:
        return plain;
    }
}

/* The first cycle in which the units that the warp's instruction needs can take it. */
static inline Cycle
units_free_at(const Partition *partition, const SmWarp *warp)
{
    const TimedInstruction *instruction = warp->instruction;
    const uint8_t *reads = instruction->bank_reads[warp == partition->latest];
    Cycle free_at = partition->unit_free[instruction->timing.unit];

    if (instruction->role == ROLE_MEMORY)
        free_at = partition->queue[partition->n_requests % MEMORY_QUEUE_REQUESTS];
    if (instruction->role == ROLE_MMA)
        return partition->mma_free - WGMMA_QUEUE_LENGTH * partition->mma_cycles;
    if (instruction->timing.unit >= FIRST_QUEUED_UNIT)
        return free_at - UNIT_QUEUE_CYCLES;
    for (unsigned bank = 0; bank < N_REGISTER_BANKS; bank++)
        if (reads[bank] > 0)
            free_at = MAX(free_at, partition->bank_free[bank] - REGISTER_BACKLOG_CYCLES);
    return free_at;
}

/* Returns when its unit starts on it. */
static inline Cycle
occupy_units(Partition *partition, const SmWarp *warp, unsigned repeats, Cycle now)
{
    const TimedInstruction *instruction = warp->instruction;
    const uint8_t *reads = instruction->bank_reads[warp == partition->latest];
    ExecutionUnit unit = instruction->timing.unit;
    unsigned cycles = instruction->timing.busy_cycles * repeats;

    for (unsigned bank = 0; bank < N_REGISTER_BANKS; bank++)
        partition->bank_free[bank] = MAX(partition->bank_free[bank], now) + reads[bank];
    partition->unit_free[unit] = MAX(partition->unit_free[unit], now) + cycles;
    partition->unit_cycles[unit] += cycles;
    return partition->unit_free[unit] - instruction->timing.busy_cycles;
}

static void
note_wait(const SmState *sm, const SmWarp *warp, Cycle now)
{
    bool waited_for_queue =
        warp->instruction->role == ROLE_MEMORY && units_free_at(warp->partition, warp) > *warp->ready;
    Cycle busy_until = warp->state == WARP_ISSUING ? *warp->ready : warp->issued_at + 1;

    add_span(sm, warp, warp->issued_at, busy_until, WARP_ISSUING);
    add_span(sm, warp, busy_until, *warp->ready, warp->state);
    add_span(sm, warp, MAX(busy_until, *warp->ready), now,
             waited_for_queue ? WARP_WAITS_SHARED : WARP_ISSUING);
}

static inline void
issue(SmState *sm, Partition *partition, SmWarp *warp, Cycle now)
{
    const TimedInstruction *instruction = warp->instruction;
    bool ends_event = warp->next + 1 == warp->event->end;
    const SampledRequest *request =
        ends_event && warp->event->kind == EVENT_REQUEST
            ? &g_array_index(sm->sample->requests, SampledRequest, warp->event->index)
            : NULL;

    if (sm->setup->timeline && warp->issued_at < sm->setup->timeline->n_cycles)
        note_wait(sm, warp, now);

    Cycle start =
        occupy_units(partition, warp, request && instruction->role == ROLE_PLAIN ? request->repeats : 1, now);
    Outcome outcome = { start + OPERAND_READ_CYCLES, start + instruction->timing.latency_cycles,
                        WARP_ISSUING };

    partition->latest = instruction->control.yields ? NULL : warp;
    partition->n_issued++;
    partition->issued_at = warp->issued_at = now;
    warp->stalled_until = now + instruction->control.stall_cycles;
    warp->state = WARP_ISSUING;
    if (instruction->role != ROLE_PLAIN)
        outcome = issue_special(sm, warp, request, outcome, now);
    if (instruction->control.write_scoreboard != NO_SCOREBOARD)
        raise_counter(&warp->counters[instruction->control.write_scoreboard], outcome.result_at,
                      outcome.waits_for);
    if (instruction->control.read_scoreboard != NO_SCOREBOARD)
        raise_counter(&warp->counters[instruction->control.read_scoreboard], outcome.read_at,
                      instruction->role == ROLE_MEMORY ? WARP_WAITS_SHARED : outcome.waits_for);
    warp->result_at = outcome.result_at;
    warp->next++;
    if (!ends_event) {
        fetch(sm, warp);
        return;
    }
    *warp->ready = NEVER;
    if (finish_event(sm, warp))
        start_events(sm, warp);
}

/* The scheduler stays with one warp for as long as it can, and then takes the youngest that is ready.
 * Published: Huerta et al., "Analyzing Modern NVIDIA GPU cores", 2025. */
static inline void
schedule(SmState *sm, Partition *partition)
{
    Cycle now = partition->next_issue, soonest = NEVER;
    SmWarp *chosen = partition->latest;

    if (chosen && (*chosen->ready > now || units_free_at(partition, chosen) > now))
        chosen = NULL;
    for (unsigned i = partition->n_warps; i-- > 0 && !chosen;) {
        Cycle ready = partition->ready[i];

        if (ready <= now)
            ready = units_free_at(partition, partition->warps[i]);
        if (ready <= now)
            chosen = partition->warps[i];
        soonest = MIN(soonest, ready);
    }
    partition->next_issue = chosen ? now + 1 : soonest;
    if (chosen)
        issue(sm, partition, chosen, now);
}

static void
run(SmState *sm)
{
    const Cancel *cancel = cancel_current();

    for (uint64_t n_rounds = 1; n_rounds & CANCEL_CHECK_MASK || !is_cancelled(cancel); n_rounds++) {
        Cycle now = NEVER;

        for (unsigned i = 0; i < sm->n_partitions; i++)
            now = MIN(now, sm->partitions[i].next_issue);
        if (now == NEVER)
            return;
        for (unsigned i = 0; i < sm->n_partitions; i++)
            if (sm->partitions[i].next_issue == now)
                schedule(sm, &sm->partitions[i]);
    }
}

/* Taken over whole waves that end with the last block's start. The first waves are left out where there are
 * enough, since their blocks all start together. */
static double
find_steady_cycles(const SmState *sm)
{
    unsigned last = sm->n_started - 1, n_waves = last / sm->n_slots;
    uint64_t n_instructions = 0;

    if (n_waves == 0)
        return 0;
    for (guint i = 0; i < sm->sample->blocks->len; i++)
        n_instructions += g_array_index(sm->sample->blocks, SampledBlock, i).n_instructions;

    const BlockStart *from = &sm->starts[last - (n_waves - (n_waves + 1) / 3) * sm->n_slots],
                     *to = &sm->starts[last];

    return (double) (to->at - from->at) / (double) MAX(to->n_issued - from->n_issued, 1) *
           (double) count_issued(sm) / (double) MAX(n_instructions, 1);
}

static void
sum_up(SmState *sm)
{
    SmResult *result = &sm->result;

    result->cycles = MAX((double) sm->last_exit, global_memory_idle_at(sm->memory));
    result->steady_cycles = find_steady_cycles(sm);
    result->memory = *global_memory_use(sm->memory);
    for (const Partition *partition = sm->partitions; partition < sm->partitions + sm->n_partitions;
         partition++) {
        result->issue_cycles = MAX(result->issue_cycles, (double) partition->n_issued);
        for (ExecutionUnit unit = 0; unit < N_UNITS; unit++) {
            double *busiest = unit == UNIT_TENSOR ? &result->tensor_cycles : &result->arithmetic_cycles;

            *busiest = MAX(*busiest, (double) partition->unit_cycles[unit]);
        }
    }
}

SmResult
simulate_sm(const SmSetup *setup)
{
    g_autofree SmState *sm = g_new0(SmState, 1);
    g_autofree BlockStart *starts = g_new0(BlockStart, setup->sample->blocks->len);

    sm->setup = setup;
    sm->sample = setup->sample;
    sm->arch = arch_find(setup->gpu->arch_name, NULL);
    sm->memory = global_memory_new(setup->sample, setup->gpu, setup->clock_fraction, setup->left_out);
    sm->n_partitions = sm_of(sm->arch)->partitions;
    sm->n_slots = MIN(sm->sample->blocks_per_sm, sm->sample->blocks->len);
    sm->starts = starts;
    for (unsigned i = 0; i < sm->n_partitions; i++)
        sm->partitions[i] = (Partition){ .next_issue = NEVER, .issued_at = -1 };
    for (unsigned i = 0; i < sm->n_slots; i++)
        start_block(sm, &sm->blocks[i], 0);
    run(sm);
    sum_up(sm);
    for (unsigned i = 0; i < sm->n_slots; i++)
        g_free(sm->blocks[i].phases);
    global_memory_free(sm->memory);
    return sm->result;
}
