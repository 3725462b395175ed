#include "model/opcode.h"

#include <string.h>

#define IN_LANES(what) .action = (what), .has_uniform_twin = true
#define COMPUTES IN_LANES(ACTION_COMPUTE)
#define COMPARES COMPUTES, .results = RESULTS_TWO
#define ON(unit) .has_pipe = true, .pipe = (unit)
#define CONTROLS(what) .action = (what), .results = RESULTS_NONE
#define MULTIPLIES(bits) .action = ACTION_COMPUTE, .widths = WIDTHS_MMA, .element_bits = (bits)
#define WGMMA(bits) .action = ACTION_WGMMA, .widths = WIDTHS_WGMMA, .element_bits = (bits)
#define LANDS .writes = SPACE_SHARED, .signals = true
#define BULK_COPY                                                                                            \
    .action = ACTION_BULK_COPY, .widths = WIDTHS_SINGLE, .reads = SPACE_SHARED | SPACE_GLOBAL,               \
    .writes = SPACE_SHARED | SPACE_GLOBAL, .signals = true

static const Opcode opcodes[] = {
    /* Shared and generic memory. */
    { "LDS", ACTION_LOAD, .reads = SPACE_SHARED, .has_op = true },
    { "STS", ACTION_STORE, .writes = SPACE_SHARED, .has_op = true },
    { "LD", ACTION_LOAD, .reads = SPACE_GENERIC, .has_op = true },
    { "ST", ACTION_STORE, .writes = SPACE_GENERIC, .has_op = true },
    { "LDSM", ACTION_LOAD_MATRIX, .widths = WIDTHS_MATRICES, .reads = SPACE_SHARED, .has_op = true },
    { "STSM", ACTION_STORE_MATRIX, .widths = WIDTHS_MATRICES, .writes = SPACE_SHARED, .has_op = true },
    { "ATOMS", ACTION_ATOMIC, .reads = SPACE_SHARED, .writes = SPACE_SHARED, .has_op = true },
    { "ATOM", ACTION_ATOMIC, .reads = SPACE_GENERIC, .writes = SPACE_GENERIC, .has_op = true },
    /* Its address is generic, but ptxas emits it only for global memory. */
    { "RED", ACTION_ATOMIC, .writes = SPACE_GLOBAL, .has_op = true },
    { "LDGSTS", ACTION_COPY, .reads = SPACE_GLOBAL, .writes = SPACE_SHARED, .has_op = true },
    { "LDGDEPBAR", ACTION_COMMIT_COPIES },
    { "DEPBAR", ACTION_AWAIT_COPIES },
    { "QSPC", ACTION_QUERY_SPACE },

    /* Other memory. */
    { "LDG", ACTION_LOAD, .reads = SPACE_GLOBAL },
    { "STG", ACTION_STORE, .writes = SPACE_GLOBAL },
    { "ATOMG", ACTION_ATOMIC, .writes = SPACE_GLOBAL },
    { "REDG", ACTION_ATOMIC, .writes = SPACE_GLOBAL },
    { "LDL", ACTION_LOAD, .reads = SPACE_LOCAL },
    { "STL", ACTION_STORE, .writes = SPACE_LOCAL },
    { "LDC", ACTION_LOAD, .reads = SPACE_CONSTANT, .has_uniform_twin = true, .unit = UNIT_CONSTANT },
    { "LDCU", ACTION_LOAD, .reads = SPACE_CONSTANT },
    { "LDGMC", ACTION_OTHER },
    { "SULD", ACTION_OTHER },
    { "SUST", ACTION_OTHER },
    { "SUATOM", ACTION_OTHER },
    { "SURED", ACTION_OTHER },
    { "TEX", .widths = WIDTHS_TEXTURE },
    { "TLD", .widths = WIDTHS_TEXTURE },
    { "TLD4", .widths = WIDTHS_TEXTURE },
    { "TXD", .widths = WIDTHS_TEXTURE },
    { "TMML", .widths = WIDTHS_TEXTURE },

    /* Moves and integers. */
    { "MOV", IN_LANES(ACTION_MOVE) },
    { "IADD3", IN_LANES(ACTION_ADD_INTEGERS), ON(PIPE_INTEGER) },
    { "IADD", IN_LANES(ACTION_ADD_INTEGERS) },
    { "VIADD", IN_LANES(ACTION_ADD_INTEGERS) },
    { "IMAD", IN_LANES(ACTION_SCALE_AND_ADD), .widths = WIDTHS_PRODUCT, .unit = UNIT_MULTIPLIER },
    { "IMUL", COMPUTES, .unit = UNIT_MULTIPLIER },
    { "LEA", IN_LANES(ACTION_SCALE_AND_ADD), ON(PIPE_INTEGER) },
    { "LOP3", IN_LANES(ACTION_COMBINE_BITS), ON(PIPE_INTEGER) },
    { "SHF", COMPUTES, .widths = WIDTHS_SINGLE, ON(PIPE_INTEGER) },
    { "SEL", COMPUTES, ON(PIPE_INTEGER) },
    { "PRMT", COMPUTES, ON(PIPE_INTEGER) },
    { "IMNMX", COMPUTES, ON(PIPE_INTEGER) },
    { "VIMNMX", COMPUTES },
    { "VIMNMX3", COMPUTES },
    { "VIADDMNMX", COMPUTES },
    { "IABS", COMPUTES },
    { "VABSDIFF", COMPUTES },
    { "VABSDIFF4", COMPUTES },
    { "I2I", COMPUTES, .widths = WIDTHS_SINGLE },
    { "I2IP", COMPUTES, .widths = WIDTHS_SINGLE },
    { "SGXT", COMPUTES },
    { "BMSK", COMPUTES },
    { "BREV", COMPUTES, .unit = UNIT_SPECIAL },
    { "POPC", COMPUTES, .unit = UNIT_SPECIAL },
    { "FLO", COMPUTES, .unit = UNIT_SPECIAL },
    { "IDP", COMPUTES, .unit = UNIT_MULTIPLIER },
    { "ISETP", IN_LANES(ACTION_COMPARE_INTEGERS), .results = RESULTS_TWO, ON(PIPE_INTEGER) },
    { "VSETP", COMPARES },
    { "PSETP", COMPARES },
    { "PLOP3", COMPARES },

    /* Reals. */
    { "FADD", IN_LANES(ACTION_ADD_FLOATS), ON(PIPE_FP32) },
    { "FMUL", IN_LANES(ACTION_MULTIPLY_FLOATS), ON(PIPE_FP32) },
    { "FFMA", IN_LANES(ACTION_MULTIPLY_ADD_FLOATS), ON(PIPE_FP32) },
    { "FADD2", COMPUTES, .widths = WIDTHS_PAIRS, .unit = UNIT_FP32 },
    { "FMUL2", COMPUTES, .widths = WIDTHS_PAIRS, .unit = UNIT_FP32 },
    { "FFMA2", COMPUTES, .widths = WIDTHS_PAIRS, .unit = UNIT_FP32 },
    { "FSEL", COMPUTES },
    { "FMNMX", COMPUTES },
    { "FMNMX3", COMPUTES },
    { "FSET", COMPUTES },
    { "FSETP", IN_LANES(ACTION_TEST_REALS), .results = RESULTS_TWO, .unit = UNIT_INTEGER },
    { "FCHK", IN_LANES(ACTION_TEST_REALS), .results = RESULTS_ONE, .unit = UNIT_SPECIAL },
    { "MUFU", IN_LANES(ACTION_APPROXIMATE), .widths = WIDTHS_SINGLE, ON(PIPE_SPECIAL) },
    { "DADD", COMPUTES, .widths = WIDTHS_PAIRS, ON(PIPE_FP64) },
    { "DMUL", COMPUTES, .widths = WIDTHS_PAIRS, ON(PIPE_FP64) },
    { "DFMA", COMPUTES, .widths = WIDTHS_PAIRS, ON(PIPE_FP64) },
    { "DMNMX", COMPUTES, .widths = WIDTHS_PAIRS, .unit = UNIT_FP64 },
    { "DSETP", IN_LANES(ACTION_TEST_REALS), .results = RESULTS_TWO, .widths = WIDTHS_PAIRS,
      .unit = UNIT_FP64 },
    { "HADD2", COMPUTES, .unit = UNIT_FP32 },
    { "HMUL2", COMPUTES, .unit = UNIT_FP32 },
    { "HFMA2", COMPUTES, .unit = UNIT_FP32 },
    { "HMNMX2", COMPUTES },
    { "HSET2", COMPUTES },
    { "HSETP2", COMPARES },
    { "I2F", COMPUTES, .widths = WIDTHS_FROM_INTEGER, .unit = UNIT_SPECIAL },
    { "I2FP", COMPUTES },
    { "F2I", COMPUTES, .widths = WIDTHS_TO_INTEGER, .unit = UNIT_SPECIAL },
    { "F2IP", COMPUTES },
    { "F2F", COMPUTES, .widths = WIDTHS_BETWEEN_REALS, .unit = UNIT_SPECIAL },
    { "F2FP", COMPUTES },
    { "FRND", COMPUTES, .unit = UNIT_SPECIAL },

    /* Control. */
    { "BRA", CONTROLS(ACTION_BRANCH) },
    { "JMP", CONTROLS(ACTION_BRANCH) },
    { "BRX", CONTROLS(ACTION_JUMP), .widths = WIDTHS_PAIRS, .is_relative = true },
    { "BRXU", CONTROLS(ACTION_JUMP), .widths = WIDTHS_PAIRS, .is_relative = true },
    { "JMX", CONTROLS(ACTION_JUMP), .widths = WIDTHS_PAIRS },
    { "JMXU", CONTROLS(ACTION_JUMP), .widths = WIDTHS_PAIRS },
    { "CALL", CONTROLS(ACTION_CALL), .widths = WIDTHS_PAIRS },
    { "RET", CONTROLS(ACTION_RETURN), .widths = WIDTHS_PAIRS },
    { "EXIT", CONTROLS(ACTION_EXIT) },
    { "KILL", CONTROLS(ACTION_KILL) },
    { "BPT", CONTROLS(ACTION_TRAP) },
    { "BSSY", CONTROLS(ACTION_SET_CONVERGENCE) },
    { "BSYNC", CONTROLS(ACTION_CONVERGE) },
    { "BREAK", CONTROLS(ACTION_LEAVE_CONVERGENCE) },
    { "BMOV", ACTION_MOVE_CONVERGENCE, RESULTS_ONE },
    { "WARPSYNC", CONTROLS(ACTION_WARP_SYNC) },
    { "YIELD", CONTROLS(ACTION_YIELD) },
    { "BAR", CONTROLS(ACTION_BARRIER) },
    { "UCGABAR_ARV", CONTROLS(ACTION_CLUSTER_ARRIVE) },
    { "UCGABAR_WAIT", CONTROLS(ACTION_CLUSTER_WAIT) },

    /* Across lanes, and special registers. */
    { "SHFL", ACTION_SHUFFLE, .has_op = true },
    { "VOTE", ACTION_VOTE, RESULTS_ALL_BUT_LAST },
    { "VOTEU", ACTION_VOTE, RESULTS_ALL_BUT_LAST },
    { "MATCH", ACTION_MATCH, .widths = WIDTHS_MATCH, .unit = UNIT_ACROSS_LANES },
    { "REDUX", ACTION_REDUCE, .unit = UNIT_ACROSS_LANES },
    { "CREDUX", ACTION_REDUCE },
    { "R2UR", ACTION_MAKE_UNIFORM },
    { "ELECT", ACTION_ELECT, RESULTS_ALL_BUT_LAST },
    { "S2R", ACTION_READ_SPECIAL },
    { "S2UR", ACTION_READ_SPECIAL },
    { "CS2R", ACTION_READ_SPECIAL, .widths = WIDTHS_PAIRS_UNLESS_32 },
    { "CS2UR", ACTION_READ_SPECIAL, .widths = WIDTHS_PAIRS_UNLESS_32 },
    { "LEPC", ACTION_READ_PC, .widths = WIDTHS_PAIRS, .has_uniform_twin = true },
    { "B2R", ACTION_READ_BARRIER_RESULT },
    { "R2P", ACTION_UNPACK_PREDICATES },
    { "UR2UP", ACTION_UNPACK_PREDICATES },
    { "P2R", ACTION_PACK_PREDICATES },
    { "UP2UR", ACTION_PACK_PREDICATES },

    /* Tensor cores. */
    { "HMMA", MULTIPLIES(16), .sums_halves = true, ON(PIPE_TENSOR) },
    { "QMMA", MULTIPLIES(8), .sums_halves = true },
    { "OMMA", MULTIPLIES(4) },
    { "IMMA", MULTIPLIES(8), ON(PIPE_TENSOR) },
    { "BMMA", MULTIPLIES(1) },
    { "DMMA", MULTIPLIES(64) },
    { "MOVM", ACTION_TRANSPOSE_MATRIX },
    { "HGMMA", WGMMA(16), .sums_halves = true },
    { "QGMMA", WGMMA(8), .sums_halves = true },
    { "IGMMA", WGMMA(8) },
    { "BGMMA", WGMMA(1) },
    { "UTCHMMA", ACTION_TCGEN05_MMA, .element_bits = 16 },
    { "UTCQMMA", ACTION_TCGEN05_MMA, .element_bits = 8 },
    { "UTCOMMA", ACTION_TCGEN05_MMA, .element_bits = 4 },
    { "UTCIMMA", ACTION_TCGEN05_MMA, .element_bits = 8 },
    { "UTCCP", ACTION_TCGEN05_COPY },
    { "UTCBAR", ACTION_TCGEN05_COMMIT, .signals = true },
    { "UTCATOMSWS", ACTION_TCGEN05_ALLOCATE },
    { "UTCSHIFT", ACTION_OTHER },
    { "LDTM", .widths = WIDTHS_TENSOR_MEMORY },
    { "STTM", ACTION_OTHER, .widths = WIDTHS_TENSOR_MEMORY },

    /* TMA and mbarriers. */
    { "UTMALDG", ACTION_TENSOR_LOAD, .reads = SPACE_GLOBAL, LANDS },
    { "UTMASTG", ACTION_TENSOR_STORE, .writes = SPACE_GLOBAL },
    { "UTMAREDG", ACTION_TENSOR_STORE, .writes = SPACE_GLOBAL, .reduces = true },
    { "UBLKCP", BULK_COPY },
    { "UBLKRED", BULK_COPY, .reduces = true },
    { "UMEMSETS", ACTION_BULK_FILL, RESULTS_NONE, WIDTHS_SINGLE, .writes = SPACE_SHARED },
    { "STAS", ACTION_ASYNC_STORE, LANDS },
    { "REDAS", ACTION_ASYNC_STORE, LANDS, .reduces = true },
    { "SYNCS", ACTION_MBARRIER, .widths = WIDTHS_MBARRIER, .signals = true },
    { "ARRIVES", ACTION_COPIES_ARRIVE, .signals = true },
    { "UGETNEXTWORKID", ACTION_NEXT_WORK, LANDS },

    /* Fences, hints and settings. */
    { "NOP", ACTION_NOTHING },
    { "MEMBAR", ACTION_OTHER, .is_fence = true },
    { "FENCE", ACTION_OTHER },
    { "ERRBAR", ACTION_OTHER },
    { "CGAERRBAR", ACTION_OTHER },
    { "CCTL", ACTION_OTHER },
    { "CCTLL", ACTION_OTHER },
    { "CCTLT", ACTION_OTHER },
    { "UCCTL", ACTION_OTHER },
    { "NANOSLEEP", ACTION_OTHER, RESULTS_NONE },
    { "PMTRIG", ACTION_OTHER },
    { "ENDCOLLECTIVE", ACTION_OTHER },
    { "WARPGROUP", ACTION_OTHER },
    { "WARPGROUPSET", ACTION_OTHER },
    { "USETMAXREG", ACTION_SET_REGISTERS },
    { "USETSHMSZ", ACTION_OTHER },
    { "ACQBULK", ACTION_OTHER },
    { "ACQSHMINIT", ACTION_OTHER },
    { "PREEXIT", ACTION_OTHER },
    { "UTMAPF", ACTION_OTHER },
    { "UBLKPF", ACTION_OTHER },
    { "UTMACCTL", ACTION_ACQUIRE_TENSOR_MAP },
    { "UTMACMDFLUSH", ACTION_OTHER, .commits_bulk_copies = true },
    { "UVIRTCOUNT", ACTION_OTHER },

    /* Only their operands are known. */
    { "NANOTRAP", .results = RESULTS_NONE },
    { "R2B", .results = RESULTS_NONE },
    { "SETCTAID", .results = RESULTS_NONE },
    { "SETLMEMBASE", .results = RESULTS_NONE },
};

static const Opcode *
find_row(const char *name, size_t length)
{
    for (const Opcode *row = opcodes; row < opcodes + G_N_ELEMENTS(opcodes); row++)
        if (row->name[0] == name[0] && strncmp(row->name, name, length) == 0 && row->name[length] == '\0')
            return row;
    return NULL;
}

const Opcode *
opcode_find(const char *mnemonic)
{
    static const Opcode unknown = { .name = "" };
    size_t length = strcspn(mnemonic, ".");
    const Opcode *row = find_row(mnemonic, length);

    if (row != NULL)
        return row;
    row = mnemonic[0] == 'U' ? find_row(mnemonic + 1, length - 1) : NULL;
    return row != NULL && row->has_uniform_twin ? row : &unknown;
}
