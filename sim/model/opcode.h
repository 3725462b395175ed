/* What is known of each SASS opcode, whatever its modifiers. NVIDIA lists the opcodes in the CUDA Binary
 * Utilities manual and publishes no semantics, so the rest is read from what nvcc emits for PTX. */
#pragma once

#include "model/sm.h"

typedef enum {
    SPACE_SHARED = 1 << 0,
    SPACE_LOCAL = 1 << 1,
    SPACE_GLOBAL = 1 << 2,
    SPACE_GENERIC = SPACE_SHARED | SPACE_LOCAL | SPACE_GLOBAL,
    SPACE_CONSTANT = 1 << 3,
} Space;

/* What an instruction does. Opcodes that differ only in the other columns of the table share one. */
typedef enum {
    ACTION_UNKNOWN, /* at most its operands are known */
    ACTION_OTHER,   /* it has no effect on shared memory or on where lanes go, beyond its results */
    ACTION_NOTHING,
    ACTION_COMMIT_COPIES,
    ACTION_AWAIT_COPIES,

    /* Each lane computes its results from its operands. */
    ACTION_COMPUTE,
    ACTION_MOVE,
    ACTION_ADD_INTEGERS,
    ACTION_SCALE_AND_ADD, /* integers, by a factor or by a shift */
    ACTION_COMBINE_BITS,  /* by a truth table */
    ACTION_COMPARE_INTEGERS,
    ACTION_ADD_FLOATS,
    ACTION_MULTIPLY_FLOATS,
    ACTION_MULTIPLY_ADD_FLOATS,
    ACTION_TEST_REALS,  /* floats or doubles, for a predicate */
    ACTION_APPROXIMATE, /* a reciprocal, a root, a sine and the like */

    /* Control, from ACTION_BRANCH to ACTION_CLUSTER_WAIT. */
    ACTION_BRANCH,
    ACTION_JUMP, /* to an address in a register */
    ACTION_CALL,
    ACTION_RETURN,
    ACTION_EXIT,
    ACTION_KILL,
    ACTION_TRAP,
    ACTION_SET_CONVERGENCE,
    ACTION_CONVERGE,
    ACTION_LEAVE_CONVERGENCE,
    ACTION_MOVE_CONVERGENCE,
    ACTION_WARP_SYNC,
    ACTION_YIELD,
    ACTION_BARRIER,
    ACTION_CLUSTER_ARRIVE,
    ACTION_CLUSTER_WAIT,

    /* Each lane gives an address. */
    ACTION_LOAD,
    ACTION_STORE,
    ACTION_LOAD_MATRIX,
    ACTION_STORE_MATRIX,
    ACTION_ATOMIC,
    ACTION_COPY,
    ACTION_QUERY_SPACE,

    /* It looks across lanes, or at the thread's place. */
    ACTION_SHUFFLE,
    ACTION_VOTE,
    ACTION_MATCH,
    ACTION_REDUCE,
    ACTION_MAKE_UNIFORM,
    ACTION_ELECT,
    ACTION_READ_SPECIAL,
    ACTION_READ_PC,
    ACTION_READ_BARRIER_RESULT,
    ACTION_UNPACK_PREDICATES,
    ACTION_PACK_PREDICATES,
    ACTION_TRANSPOSE_MATRIX,

    /* It steers asynchronous work, and makes no request. */
    ACTION_SET_REGISTERS,
    ACTION_ACQUIRE_TENSOR_MAP, /* or, with .PF, only prefetch it */

    ACTION_TCGEN05_ALLOCATE,
    ACTION_TCGEN05_COMMIT,
    ACTION_NEXT_WORK,

    /* Asynchronous work on shared memory. op_parse() reads all of these. */
    ACTION_WGMMA,
    ACTION_TCGEN05_MMA,
    ACTION_TCGEN05_COPY,
    ACTION_TENSOR_LOAD,
    ACTION_TENSOR_STORE,
    ACTION_BULK_COPY,
    ACTION_BULK_FILL,
    ACTION_ASYNC_STORE,
    ACTION_MBARRIER,
    ACTION_COPIES_ARRIVE,
    N_ACTIONS,
} OpcodeAction;

/* Which of the leading operands it writes. */
typedef enum {
    RESULTS_USUAL, /* predicates, then a register, then more predicates, such as carries */
    RESULTS_NONE,
    RESULTS_ONE,
    RESULTS_TWO,
    RESULTS_ALL_BUT_LAST,
} OpcodeResults;

/* How many registers each operand stands for. */
typedef enum {
    WIDTHS_BY_SIZE, /* as a modifier such as .64 says */
    WIDTHS_SINGLE,
    WIDTHS_PAIRS,
    WIDTHS_PAIRS_UNLESS_32,
    WIDTHS_PRODUCT,
    WIDTHS_MATCH,
    WIDTHS_FROM_INTEGER,
    WIDTHS_TO_INTEGER,
    WIDTHS_BETWEEN_REALS,
    WIDTHS_MATRICES,
    WIDTHS_TENSOR_MEMORY,
    WIDTHS_MMA,
    WIDTHS_WGMMA,
    WIDTHS_TEXTURE,
    WIDTHS_MBARRIER,
} OpcodeWidths;

/* What it keeps busy in one partition of an SM. */
typedef enum {
    UNIT_NONE,
    UNIT_FP32,
    UNIT_INTEGER,
    UNIT_MULTIPLIER, /* of integers */
    UNIT_FP64,
    UNIT_TENSOR,
    /* Instructions wait for the rest in a queue, and scoreboards wait for their results. */
    UNIT_SPECIAL,
    UNIT_CONSTANT,
    UNIT_ACROSS_LANES,
    N_UNITS,
    FIRST_QUEUED_UNIT = UNIT_SPECIAL,
} ExecutionUnit;

typedef struct {
    const char *name;
    OpcodeAction action;
    OpcodeResults results;
    OpcodeWidths widths;
    Pipe pipe;
    ExecutionUnit unit; /* where it has no pipe, and is not plain arithmetic of the integer unit */

    unsigned reads, writes; /* the Spaces whose contents it may take or change */
    bool has_op;            /* a load, store, atomic, cp.async or shuffle that op_parse() reads */
    bool signals;           /* it may change an mbarrier */
    bool has_uniform_twin;  /* the row serves the same name after a U: IADD3's serves UIADD3 */
    bool is_relative;       /* a jump's operand counts from the next instruction */
    bool has_pipe;          /* it runs only on `pipe` */
    bool is_fence;          /* the warp waits at it for its earlier accesses */
    bool commits_bulk_copies;
    bool reduces; /* an asynchronous write combines its data with what is there */

    uint8_t element_bits; /* of a matrix multiplication's inputs, unless a modifier says otherwise */
    bool sums_halves;     /* such a multiplication adds in 16 bits, unless it has .F32 */
} Opcode;

/* Takes a mnemonic in upper case, with or without its modifiers. Never NULL: see ACTION_UNKNOWN. */
const Opcode *opcode_find(const char *mnemonic);

static inline bool
opcode_is_arithmetic(const Opcode *opcode)
{
    return opcode->action >= ACTION_COMPUTE && opcode->action <= ACTION_APPROXIMATE;
}

/* Whether it looks across lanes, or at the thread's place. */
static inline bool
opcode_is_collective(const Opcode *opcode)
{
    return opcode->action >= ACTION_SHUFFLE && opcode->action <= ACTION_TRANSPOSE_MATRIX;
}

/* Whether it is a load, a store, an atomic or a cp.async. */
static inline bool
opcode_has_lane_addresses(const Opcode *opcode)
{
    return opcode->action >= ACTION_LOAD && opcode->action <= ACTION_COPY;
}

/* Whether it branches, waits or sets up a wait. */
static inline bool
opcode_is_control(const Opcode *opcode)
{
    return opcode->action >= ACTION_BRANCH && opcode->action <= ACTION_CLUSTER_WAIT;
}

static inline bool
opcode_is_asynchronous(const Opcode *opcode)
{
    return opcode->action >= ACTION_WGMMA;
}

static inline bool
opcode_takes_tensor_map(const Opcode *opcode)
{
    return opcode->action == ACTION_TENSOR_LOAD || opcode->action == ACTION_TENSOR_STORE;
}

/* Whether TMA runs it. */
static inline bool
opcode_is_bulk(const Opcode *opcode)
{
    return opcode_takes_tensor_map(opcode) || opcode->action == ACTION_BULK_COPY ||
           opcode->action == ACTION_BULK_FILL;
}

/* The spaces that its address may lie in. */
static inline unsigned
opcode_spaces(const Opcode *opcode)
{
    return opcode->reads | opcode->writes;
}

/* Whether it takes a generic address, and costs shared-memory requests where that lands in shared memory. */
static inline bool
opcode_is_generic(const Opcode *opcode)
{
    return opcode->has_op && opcode->action != ACTION_COPY && (opcode_spaces(opcode) & SPACE_GLOBAL);
}
