/* What lies behind the schedulers: the pipe of L1 and shared memory, the tensor cores, TMA and the barriers.
 * Each serves in order, so the cycle in which a result will come is known when its instruction issues. */
#include "timing/sm_state.h"

#include "model/latency.h"

#include <math.h>

#define MOST_MMA_SHARE 0.999 /* so that what is left can be divided by */

static PipeCost
cost_in_pipe(SmState *sm, const SmWarp *warp, const SampledRequest *request)
{
    PipeCost cost = has_part(sm->setup, PART_CONFLICTS) ? request->as_is : request->without_conflicts;

    if (request->is_guessed && has_part(sm->setup, PART_CONFLICTS)) {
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

static IssueOutcome
issue_memory_request(SmState *sm, SmWarp *warp, const SampledRequest *request, Cycle now)
{
    SmPartition *partition = warp->partition;
    PipeCost cost = cost_in_pipe(sm, warp, request);
    bool is_global = request->traffic != TRAFFIC_NONE && has_part(sm->setup, PART_GLOBAL_MEMORY);
    bool is_only_global = request->traffic != TRAFFIC_NONE && !warp->instruction->is_asynchronous;
    Cycle start = MAX(now, partition->request_free);

    if (is_only_global && !is_global)
        return (IssueOutcome){ now, now, WARP_ISSUING };
    partition->request_free = start + MEMORY_REQUEST_INTERVAL_CYCLES;
    if (is_global)
        start = (Cycle) global_memory_accepts(sm->memory, (double) start);
    start = pass_through_pipe(sm, request->path, cost, start);
    start = MAX(start, warp->pipe_done);
    partition->queue[partition->n_requests++ % MEMORY_QUEUE_REQUESTS] = start;
    *(is_only_global ? &sm->result.l1_cycles : &sm->result.shared_cycles) +=
        MAX(cost.bank_cycles, cost.path_cycles);
    warp->pipe_done = start + (Cycle) WARP_CYCLES_PER_WAVEFRONT * cost.bank_cycles;

    IssueOutcome outcome = { start + OPERAND_READ_CYCLES, start + cost.latency_cycles, WARP_WAITS_SHARED };
    Cycle back = is_global ? (Cycle) access_global_memory(sm, warp, request, cost, start) : 0;

    if (back > outcome.result_at && request->traffic != TRAFFIC_STORE)
        outcome = (IssueOutcome){ outcome.read_at, back, WARP_WAITS_GLOBAL };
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
static IssueOutcome
issue_mma(SmState *sm, SmWarp *warp, const SampledRequest *request, Cycle now)
{
    SmPartition *partition = sm->setup->arch->sm == 90 ? warp->partition : sm->partitions;
    Cycle start = MAX(partition->mma_free, now),
          tensor_cycles = has_part(sm->setup, PART_ARITHMETIC) ? request->tensor_cycles : 0;

    partition->mma_cycles = MAX(tensor_cycles, request->as_is.bank_cycles);
    partition->mma_free = start + partition->mma_cycles;
    partition->unit_cycles[UNIT_TENSOR] += tensor_cycles;
    if (partition == sm->partitions)
        give_banks_to_mma(sm, start, partition->mma_free, request->as_is.bank_cycles);

    Cycle done = partition->mma_free + WGMMA_LATENCY_CYCLES;

    if (sm->setup->arch->sm != 90)
        warp->copies_done = MAX(warp->copies_done, done);
    return (IssueOutcome){ now, done, WARP_WAITS_TENSOR };
}

static IssueOutcome
issue_bulk_copy(SmState *sm, SmWarp *warp, const SampledRequest *request, Cycle now)
{
    Cycle done = now + TMA_LATENCY_CYCLES;

    if (request->traffic != TRAFFIC_NONE && has_part(sm->setup, PART_GLOBAL_MEMORY))
        done = (Cycle) access_global_memory(sm, warp, request, request->as_is, done);
    if (request->traffic != TRAFFIC_LOAD)
        warp->copies_done = MAX(warp->copies_done, done);
    return (IssueOutcome){ now + OPERAND_READ_CYCLES, done, WARP_WAITS_GLOBAL };
}

IssueOutcome
issue_to_queues(SmState *sm, SmWarp *warp, const SampledRequest *request, IssueOutcome plain, Cycle now)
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
        return (IssueOutcome){ done, done, WARP_WAITS_GLOBAL };
    case ROLE_BARRIER:
        sm->barrier_free = MAX(sm->barrier_free, now) + BARRIER_ARRIVAL_CYCLES;
        done = MAX(sm->barrier_free, warp->pipe_done) + instruction->timing.latency_cycles;
        return (IssueOutcome){ done, done, WARP_WAITS_BARRIER };
    case ROLE_FENCE:
        done = MAX(now, warp->pipe_done) + instruction->timing.latency_cycles;
        warp->stalled_until = MAX(warp->stalled_until, done);
        return (IssueOutcome){ done, done, WARP_WAITS_SHARED };
    default:
        return plain;
    }
}
