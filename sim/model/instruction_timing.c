/* Measured: H100, cuda/timing/pipes.cu, in traces/timing/h100-pipes.txt. The rules name its rows.
 * Assumed:  that other GPUs have the same latencies. Their rates are those of sm.c. */
#include "model/instruction_timing.h"

#include "model/latency.h"
#include "model/pipes.h"

#include <string.h>

enum {
    SPECIAL_LATENCY = 17,         /* MUFU, F2I, POPC */
    CONSTANT_LATENCY = 30,        /* LDC, less the address arithmetic of its chain */
    REDUCE_LATENCY = 40,          /* REDUX, likewise */
    OTHER_LATENCY = 24,           /* SHFL; assumed for the rest */
    SLOW_UNIT_CYCLES = 8,         /* LDC, REDUX, MATCH */
    BARRIER_LATENCY = 12,         /* BAR, less its arrival */
    CLUSTER_BARRIER_LATENCY = 50, /* cluster_barrier, likewise */
    FENCE_LATENCY = 8,            /* MEMBAR_CTA */
    DEVICE_FENCE_LATENCY = 670,
    /* Hopper runs mma.sync below the rate of wgmma: each takes this many cycles more. HMMA and IMMA. */
    HOPPER_MMA_EXTRA_CYCLES = 2,
    UNRATED_MMA_CYCLES = 16, /* DMMA_884 */
};

static unsigned
cycles_at_rate(const Sm *sm, Pipe pipe, unsigned otherwise)
{
    return sm->rate[pipe] ? MAX(WARP_LANES * sm->partitions / sm->rate[pipe], 1) : otherwise;
}

static unsigned
mma_cycles(const Arch *arch, const char *mnemonic)
{
    Pipe pipe;
    unsigned cycles = (unsigned) (pipe_cycles(arch, mnemonic, &pipe) * sm_of(arch)->partitions);

    return cycles ? cycles + (arch->sm == 90 ? HOPPER_MMA_EXTRA_CYCLES : 0) : UNRATED_MMA_CYCLES;
}

static ExecutionUnit
unit_of(const Opcode *opcode, const char *mnemonic)
{
    static const ExecutionUnit unit_of_pipe[N_PIPES] = {
        [PIPE_FP32] = UNIT_FP32,       [PIPE_INTEGER] = UNIT_INTEGER, [PIPE_FP64] = UNIT_FP64,
        [PIPE_SPECIAL] = UNIT_SPECIAL, [PIPE_TENSOR] = UNIT_TENSOR,
    };

    if (!g_str_has_prefix(mnemonic, opcode->name))
        return UNIT_NONE; /* a uniform twin */
    if (opcode->action == ACTION_READ_SPECIAL && opcode->widths != WIDTHS_PAIRS_UNLESS_32)
        return UNIT_ACROSS_LANES;
    if (opcode->unit != UNIT_NONE || opcode->has_pipe)
        return opcode->has_pipe ? unit_of_pipe[opcode->pipe] : opcode->unit;
    if (opcode->widths == WIDTHS_MMA)
        return UNIT_TENSOR;
    return opcode->action == ACTION_COMPUTE || opcode->action == ACTION_MOVE ? UNIT_INTEGER : UNIT_NONE;
}

InstructionTiming
instruction_timing(const Arch *arch, const char *mnemonic)
{
    const Opcode *opcode = opcode_find(mnemonic);
    const Sm *sm = sm_of(arch);
    InstructionTiming timing = { unit_of(opcode, mnemonic), .latency_cycles = OTHER_LATENCY };

    switch (timing.unit) {
    case UNIT_FP32:
        timing.busy_cycles = cycles_at_rate(sm, PIPE_FP32, 1);
        break;
    case UNIT_INTEGER:
        timing.busy_cycles = cycles_at_rate(sm, PIPE_INTEGER, 2);
        break;
    case UNIT_MULTIPLIER:
        timing.busy_cycles = strstr(mnemonic, ".WIDE") || strstr(mnemonic, ".HI") ? 4 : 2;
        break;
    case UNIT_FP64:
        timing.busy_cycles = cycles_at_rate(sm, PIPE_FP64, 2);
        timing.latency_cycles += timing.busy_cycles;
        break;
    case UNIT_SPECIAL:
        timing.busy_cycles = cycles_at_rate(sm, PIPE_SPECIAL, SLOW_UNIT_CYCLES);
        timing.latency_cycles = SPECIAL_LATENCY;
        break;
    case UNIT_TENSOR:
        timing.busy_cycles = mma_cycles(arch, mnemonic);
        break;
    case UNIT_CONSTANT:
    case UNIT_ACROSS_LANES:
        timing.busy_cycles = SLOW_UNIT_CYCLES;
        timing.latency_cycles = timing.unit == UNIT_CONSTANT      ? CONSTANT_LATENCY
                                : opcode->action == ACTION_REDUCE ? REDUCE_LATENCY
                                                                  : OTHER_LATENCY;
        break;
    default:
        if (opcode->action == ACTION_BARRIER || opcode->action == ACTION_CLUSTER_ARRIVE)
            timing.latency_cycles =
                opcode->action == ACTION_BARRIER ? BARRIER_LATENCY : CLUSTER_BARRIER_LATENCY;
        if (opcode->is_fence)
            timing.latency_cycles =
                strstr(mnemonic, ".GPU") || strstr(mnemonic, ".SYS") ? DEVICE_FENCE_LATENCY : FENCE_LATENCY;
    }
    return timing;
}
