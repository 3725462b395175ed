/* The blocks of the SM and its warp schedulers. Each partition issues one instruction a cycle from a warp
 * that is ready. */
#include "timing/sm_state.h"

#include "base/cancel.h"
#include "model/latency.h"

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
wait_for_counter(SmWarp *warp, const Scoreboard *counter, unsigned n_allowed, Cycle *ready)
{
    Cycle done = counter->done[(counter->n - 1 - n_allowed) % N_REMEMBERED];

    if (done > *ready && n_allowed < N_REMEMBERED) {
        *ready = done;
        warp->state = counter->waits_for;
    }
}

static inline void
raise_counter(Scoreboard *counter, Cycle done, WarpState waits_for)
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
end_wait(SmWarp *warp, const BarrierPhase *phase)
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
    BarrierPhase *phase = &from->block->phases[index];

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
join_partition(SmWarp *warp, SmPartition *partition)
{
    warp->partition = partition;
    warp->ready = &partition->ready[partition->n_warps];
    *warp->ready = NEVER;
    partition->warps[partition->n_warps++] = warp;
}

static void
leave_partition(SmWarp *warp)
{
    SmPartition *partition = warp->partition;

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

    if (has_part(sm->setup, PART_LAUNCH))
        sm->next_block_at = (double) start + block_interval_cycles(sm->sample->n_sms);
    block->number = sm->n_started;
    sm->starts[sm->n_started++] = (BlockStart){ start, count_issued(sm) };
    block->warps = &sm->warps[first_slot];
    block->n_running = n_warps + 1;
    g_free(block->phases);
    block->phases = g_new0(BarrierPhase, sampled->phase_signals->len + 1);
    for (guint i = 0; i < sampled->phase_signals->len; i++)
        block->phases[i].signals_left = g_array_index(sampled->phase_signals, uint32_t, i);
    for (unsigned i = 0; i < n_warps; i++) {
        const GArray *events = sampled->warps->pdata[i];
        Cycle launched = start + (has_part(sm->setup, PART_LAUNCH) ? WARP_LAUNCH_CYCLES * i : 0);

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
        start_block(sm, block,
                    block->last_exit + (has_part(sm->setup, PART_LAUNCH) ? BLOCK_TURNAROUND_CYCLES : 0));
}

/* Returns false if the warp has to wait. */
static bool
finish_event(SmState *sm, SmWarp *warp)
{
    const WarpEvent *event = warp->event;

    if (event->kind == EVENT_SIGNAL)
        signal_phase(sm, warp, event->index);
    if (event->kind == EVENT_WAIT && has_part(sm->setup, PART_BARRIERS)) {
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
    if (warp->event->first != warp->next && has_part(sm->setup, PART_DEPENDENCIES))
        warp->stalled_until = MAX(warp->stalled_until, warp->issued_at + TAKEN_BRANCH_CYCLES);
    warp->next = warp->event->first;
    fetch(sm, warp);
}

/* The first cycle in which the units that the warp's instruction needs can take it. */
static inline Cycle
units_free_at(const SmPartition *partition, const SmWarp *warp)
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
occupy_units(SmPartition *partition, const SmWarp *warp, unsigned repeats, Cycle now)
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
issue(SmState *sm, SmPartition *partition, SmWarp *warp, Cycle now)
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
    IssueOutcome outcome = { start + OPERAND_READ_CYCLES, start + instruction->timing.latency_cycles,
                             WARP_ISSUING };

    partition->latest = instruction->control.yields ? NULL : warp;
    partition->n_issued++;
    partition->issued_at = warp->issued_at = now;
    warp->stalled_until = now + instruction->control.stall_cycles;
    warp->state = WARP_ISSUING;
    if (instruction->role != ROLE_PLAIN)
        outcome = issue_to_queues(sm, warp, request, outcome, now);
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
schedule(SmState *sm, SmPartition *partition)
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
    for (const SmPartition *partition = sm->partitions; partition < sm->partitions + sm->n_partitions;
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
    sm->memory = global_memory_new(setup);
    sm->n_partitions = sm_of(setup->arch)->partitions;
    sm->n_slots = MIN(sm->sample->blocks_per_sm, sm->sample->blocks->len);
    sm->starts = starts;
    g_assert(sm->n_partitions > 0 && sm->n_slots > 0);
    for (unsigned i = 0; i < sm->n_partitions; i++)
        sm->partitions[i] = (SmPartition){ .next_issue = NEVER, .issued_at = -1 };
    for (unsigned i = 0; i < sm->n_slots; i++)
        start_block(sm, &sm->blocks[i], 0);
    run(sm);
    sum_up(sm);
    for (unsigned i = 0; i < sm->n_slots; i++)
        g_free(sm->blocks[i].phases);
    global_memory_free(sm->memory);
    return sm->result;
}
