/* The instructions of one function and of all that it calls, as nvdisasm prints them. */
#pragma once

#include "model/opcode.h"
#include "sass/binary/cubin.h"

enum {
    INSTRUCTION_BYTES = 16,
    OLDEST_INTERPRETED_SM = 70, /* the first whose instructions have that size */
    MAX_OPERANDS = 12,
    /* The registers that read as zero, and the predicates that read as true. */
    RZ = 255,
    URZ = 255,
    PT = 7,
};

typedef enum {
    OPERAND_OTHER,             /* only its text is known: SB0, PR, gsb0, ... */
    OPERAND_REGISTER,          /* R4 */
    OPERAND_UNIFORM,           /* UR4 */
    OPERAND_PREDICATE,         /* P0 */
    OPERAND_UNIFORM_PREDICATE, /* UP0 */
    OPERAND_BARRIER,           /* B0, a convergence barrier */
    OPERAND_SPECIAL,           /* SR_TID.X */
    OPERAND_INTEGER,           /* 0x1f */
    OPERAND_REAL,              /* 1.5, 2, +INF: `value` is the instruction's 32-bit immediate field */
    OPERAND_CONSTANT,          /* c[0x0][R2+0x210] */
    OPERAND_ADDRESS,           /* [R2.X4+UR4+0x10], desc[UR4][R2.64] */
    OPERAND_DESCRIPTOR,        /* gdesc[UR4].tnspB, idesc[UR5]: `index` is the uniform register */
    OPERAND_TARGET,            /* `(.L_x_3): `value` is the pc, or -1 for a function outside the cubin */
} OperandKind;

typedef struct {
    const char *text;
    const char *suffix; /* of a register, without ".reuse": "H0_H0", "B1"; else "" */
    const char *symbol; /* that an integer, an offset or a target refers to; else NULL */
    OperandKind kind;
    bool negated;    /* -R4 */
    bool inverted;   /* ~R4, !P0 */
    bool absolute;   /* |R4| */
    bool high_half;  /* 32@hi(symbol) */
    bool wide;       /* the register of an address is a 64-bit pair */
    bool narrow;     /* it is marked .U32, beside a 64-bit uniform base */
    uint8_t index;   /* of a register or predicate; in brackets, the register or RZ */
    uint8_t uniform; /* in brackets, the uniform register or URZ */
    uint8_t scale;   /* of the register in brackets: 1, 4, 8 or 16 */
    uint8_t bank;
    int64_t value; /* an integer, an offset in brackets, or a pc */
    double real;
} Operand;

typedef struct {
    uint64_t pc;
    const char *text;     /* "@!P0 LDS.128 R4, [R2+0x10]" */
    const char *mnemonic; /* "LDS.128" */
    const Opcode *opcode;
    Operand guard; /* PT when there is none */
    unsigned n_operands;
    const Operand *operands;
    unsigned n_table_targets; /* of a branch through a jump table */
    const uint64_t *table_targets;
    const char *at; /* "file:line" of the innermost frame outside library headers; NULL without line info */
    const char *frames; /* as in Site; NULL when nothing was inlined */
    const Function *function;
    const uint8_t *encoding; /* its INSTRUCTION_BYTES; NULL if the cubin lacks them */
    uint16_t spill_id; /* of a spill or a reload: the register id of its first word on the stack; else 0 */
} Instruction;

/* The function comes first, at pc 0. Callees with their own sections follow it, so that an instruction's pc
 * is always its index times INSTRUCTION_BYTES. */
typedef struct {
    const Cubin *cubin;
    const Function *function;
    size_t n_instructions;
    const Instruction *instructions;
} Listing;

/* Runs nvdisasm on the functions needed, or reads its cached output. The cubin must outlive the listing. */
Listing *listing_read(const Cubin *cubin, const char *symbol, GError **error);
/* One Listing for each of the NULL-ended `symbols`, from a single run of nvdisasm, which is slow to start. */
GPtrArray *listing_read_many(const Cubin *cubin, const char *const *symbols, GError **error);
void listing_free(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)

/* NULL when no instruction starts there. */
const Instruction *listing_at(const Listing *listing, uint64_t pc);
/* The pc at which a function starts in this listing, or NO_PC. */
uint64_t listing_start_of(const Listing *listing, const char *symbol);

static inline bool
instruction_does(const Instruction *instruction, OpcodeAction action)
{
    return instruction->opcode->action == action;
}

/* Whether its guard is PT. */
static inline bool
instruction_always_runs(const Instruction *instruction)
{
    return instruction->guard.index == PT && !instruction->guard.inverted;
}

/* Whether its guard is !PT. */
static inline bool
instruction_never_runs(const Instruction *instruction)
{
    return instruction->guard.index == PT && instruction->guard.inverted;
}

bool instruction_has_modifier(const Instruction *instruction, const char *modifier);
/* The pc that a direct branch, call or BSSY names, or NO_PC. */
uint64_t instruction_target(const Instruction *instruction);

/* Registers of all four files, and the words that they are spilled to, numbered in one range. */
enum {
    FIRST_REGISTER = 0,
    FIRST_SPILL = 256,
    FIRST_UNIFORM = 512,
    FIRST_PREDICATE = 768,
    FIRST_UNIFORM_PREDICATE = 776,
    N_REGISTER_IDS = 784,
};

typedef struct {
    unsigned n;
    uint16_t ids[288];
} RegisterList;

/* What an instruction reads, its guard included, and what it writes. Pairs and vectors are spelled out; RZ
 * and PT are left out. */
void instruction_registers(const Instruction *instruction, RegisterList *read, RegisterList *written);
