#include "model/pipes.h"

#include "model/opcode.h"

#include <string.h>

/* A tensor instruction has m x n x k multiply-adds. They count as FP16 ones at the documented ratio of rates:
 * TF32 twice, INT8 half. Other forms count as none. */
static unsigned
multiply_adds(const char *mnemonic)
{
    static const struct {
        const char *form;
        unsigned count;
    } forms[] = {
        { "HMMA.1688.F32.TF32", 2 * 16 * 8 * 8 },
        { "HMMA.1684.F32.TF32", 2 * 16 * 8 * 4 },
        { "HMMA.16816", 16 * 8 * 16 },
        { "HMMA.1688", 16 * 8 * 8 },
        { "IMMA.16832.S8", 16 * 8 * 32 / 2 },
        { "IMMA.16832.U8", 16 * 8 * 32 / 2 },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        size_t length = strlen(forms[i].form);

        if (strncmp(mnemonic, forms[i].form, length) == 0 &&
            (mnemonic[length] == '\0' || mnemonic[length] == '.'))
            return forms[i].count;
    }
    return 0;
}

double
pipe_cycles(const Arch *arch, const char *mnemonic, Pipe *pipe)
{
    const Opcode *opcode = opcode_find(mnemonic);
    bool is_uniform_twin = !g_str_has_prefix(mnemonic, opcode->name); /* which has a pipe of its own */
    unsigned rate = sm_of(arch)->rate[opcode->pipe];

    *pipe = opcode->pipe;
    if (!opcode->has_pipe || is_uniform_twin || rate == 0)
        return 0;
    return (double) (opcode->pipe == PIPE_TENSOR ? multiply_adds(mnemonic) : WARP_LANES) / rate;
}

bool
is_unrated_mma(const Arch *arch, const char *mnemonic)
{
    Pipe pipe;

    return opcode_find(mnemonic)->widths == WIDTHS_MMA && pipe_cycles(arch, mnemonic, &pipe) == 0;
}

const char *
pipe_name(Pipe pipe)
{
    static const char *const names[N_PIPES] = {
        [PIPE_FP32] = "FP32",     [PIPE_INTEGER] = "integer",
        [PIPE_FP64] = "FP64",     [PIPE_SPECIAL] = "special-function",
        [PIPE_TENSOR] = "tensor",
    };

    return names[pipe];
}

/* A request's cycles beyond its wavefronts, those of empty phases and of operands, are spent on its path.
 * There they add to those of its own kind, and hide behind the wavefronts of any other request.
 * Measured: H100, traces/timing/h100-mixes.txt. */
Stage
path_of(const Op *op)
{
    if (op_is_tile(op))
        return STAGE_TILES;
    if (op_crosses_cluster(op))
        return STAGE_CLUSTER;
    if (op->kind == OP_MBARRIER)
        return STAGE_MBARRIERS;
    if (op_only_reads(op) || op->kind == OP_SHUFFLE)
        return STAGE_LOADS;
    if (op->kind == OP_STORE || op->kind == OP_GENERIC_STORE || op->kind == OP_STORE_MATRIX)
        return STAGE_STORES;
    return op_is_copy(op) ? STAGE_COPIES : STAGE_ATOMICS;
}

/* A shuffle passes through the banks' crossbar. A .ca copy can have fewer cycles than the profiler's
 * wavefronts. */
uint64_t
bank_cycles(const Op *op, uint64_t wavefronts, uint64_t cycles)
{
    if (op->kind == OP_COPY_BYPASS)
        return 0;
    return op->kind == OP_SHUFFLE ? cycles : MIN(wavefronts, cycles);
}

/* The conflicts of cp.async.cg load the caches, and never enter the pipe. */
bool
conflicts_take_cycles(const Op *op)
{
    return op->kind != OP_COPY_BYPASS;
}

/* A phase takes a cycle even when it has no active lane. */
unsigned
least_request_cycles(const Op *op, const Plan *plan)
{
    unsigned phases = op_is_copy(op) ? 1 : op->n_lanes / plan->lanes_per_phase / (plan->may_pair ? 2 : 1);

    return MAX(phases * plan->passes, plan->least_cycles);
}
