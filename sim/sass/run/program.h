/* A listing decoded for one launch: a Step for each instruction that has to run. */
#pragma once

#include "model/mbarrier.h"
#include "model/mma_arithmetic.h"
#include "sass/run/atomic.h"
#include "sass/run/setup.h"
#include "sass/run/slice.h"

typedef struct {
    const Value *constant; /* NULL for a register */
    uint16_t id;
    bool transformed;
    Transform transform;
} StepInput;

typedef enum {
    IN_A,
    IN_B,
    IN_C,
    IN_D,
    IN_A_HIGH, /* the upper words of pairs */
    IN_B_HIGH,
    IN_C_HIGH,
    IN_P, /* predicates */
    IN_Q,
    IN_R,
    N_INPUTS,
} InputName;

typedef enum {
    OUT_LOW,
    OUT_HIGH,
    OUT_P,
    OUT_Q,
    N_OUTPUTS,
} OutputName;

typedef enum {
    TYPE_INTEGER,
    TYPE_REAL,   /* a float, or a double where the operand is a pair */
    TYPE_HALVES, /* two 16-bit reals */
    TYPE_FLOAT_PAIR,
} OperandType;

/* register * scale + uniform + offset, in one word or two. */
typedef struct {
    StepInput base[2], uniform[2];
    uint64_t offset;
    uint8_t scale;
    bool wide;
} Address;

typedef struct {
    Space space;
    Address address, source; /* the second is cp.async's global one */
    Op op, remote_op;        /* the second where a generic address lies in another block */
    uint32_t number;         /* among the accesses of the program */
    bool priced;             /* `op` is valid */
    bool moves;              /* the data matters */
    bool is_signed;          /* of 1 or 2 bytes */
    bool read_only, sees_other_blocks;
    bool polls;       /* a load that may be waiting for an mbarrier of plain words */
    bool may_publish; /* see may_publish_tensor_map() */
    uint8_t bank, size_bytes;
    int16_t data[2]; /* the first register of each data operand, or -1 for RZ */
    Atomic atomic;
} Access;

/* What the modifiers of an arithmetic instruction say. */
typedef struct {
    uint32_t flags;   /* Flag */
    uint8_t relation; /* a bit for each of less, equal, greater and unordered that compares as true */
    uint8_t logic;    /* a truth table for a comparison and the predicate that it is combined with */
    uint8_t negated;  /* a bit for each of a, b and c */
    uint8_t variant;  /* the definition's own */
    uint8_t n_values;
    bool is_partial; /* the definition covers only some operands */
    int rounding;    /* as fesetround() takes it */
} Mode;

typedef struct Issue Issue;
typedef struct Step Step;
typedef struct Definition Definition;
typedef struct PlainFfma PlainFfma;

typedef struct {
    bool is_read; /* from shared memory */
    bool transposed;
    uint8_t descriptor; /* its first uniform register */
} MmaInput;

/* How BAR.RED combines its predicates. */
typedef enum {
    BARRIER_COUNTS,
    BARRIER_ANDS,
    BARRIER_ORS,
} BarrierReduction;

struct Step {
    void (*run)(const Issue *issue);
    const Step *next;
    const Instruction *instruction;
    uint32_t index;
    bool is_control; /* `run` sends the lanes on */
    bool is_arithmetic;
    int16_t guard; /* a register id, or -1 */
    bool guard_inverted;
    uint16_t n_written;
    uint16_t *written;

    uint16_t inputs_used; /* a bit for each InputName */
    StepInput in[N_INPUTS];
    int16_t out[N_OUTPUTS]; /* register ids, or -1 */
    Access *access;         /* NULL unless it uses memory or the shared-memory pipe */

    /* What only its own family reads. */
    union {
        struct {
            const Definition *definition;
            Mode mode;
            const Value *fixed[N_INPUTS]; /* the inputs that are always the same known number */
            uint16_t inputs_to_read;      /* a bit for each of the others */
            uint16_t plain_inputs;        /* those of them that are registers, as they are */
            /* In place of the step's own, where it has a guard. */
            void (*run)(const Issue *issue);
            int16_t guard;
            const PlainFfma *first_ffma, *end_of_ffmas; /* see join_ffmas() */
        } arithmetic;
        struct {
            uint64_t target;        /* a pc, or what a register is added to */
            bool taken_if_diverged; /* BRA.DIV, as against BRA.CONV */
        } branch;
        struct {
            uint8_t barrier;
            bool clears;       /* BMOV.CLEAR */
            bool is_exclusive; /* a WARPSYNC at which lanes with different masks stay apart */
        } convergence;
        struct {
            BarrierReduction reduction;
            bool shares_register; /* the thread count sits above the barrier's number */
        } barrier;
        struct {
            uint8_t variant;    /* which of its modifiers it has */
            bool is_signed;     /* of REDUX */
            uint8_t predicates; /* the mask of P2R */
        } collective;
        struct {
            uint8_t kind;
            uint32_t detail;
        } special;
        struct {
            MbarrierSignal fixed, per_unit; /* the second is multiplied by its operand */
            bool may_be_remote, returns_count;
        } mbarrier;
        struct {
            MmaInput a, b;
            uint8_t instruction_descriptor; /* a uniform register */
            MmaForm form;                   /* only where the program computes */
            uint8_t metadata, selector;     /* likewise, of a sparse A; the first is an operand's index */
        } mma;
        struct {
            bool is_multicast, gathers;
        } copy;
        struct {
            int16_t source; /* the first register id, or -1 for RZ */
        } spill;
        struct {
            bool is_reported, signals;
        } undefined;
    };
};

typedef struct Program Program;

/* Sets `run` and is true, if it defines the step's instruction. */
typedef bool Family(Program *program, Step *step);

struct Program {
    const LaunchSetup *setup;
    bool is_plain;          /* every instruction runs, and none in a quick way */
    bool computes;          /* every instruction runs, for its result, and nothing is counted */
    unsigned wanted_spaces; /* whose addresses are worked out */
    bool folds_loops;
    Family *first_family;
    Flow *flow;
    Slice slice;
    Step **steps;            /* NULL for those that never run */
    const Step **first_step; /* by index: the first from there on, or NULL */
    uint32_t n_accesses;
    bool has_plain_mbarriers; /* it is older than sm_90, and uses mbarriers */
    unsigned pointer_spaces;  /* that a generic address can lie in */
    GArray *used_ids;         /* uint16_t: the registers that steps touch */
    GHashTable *constants;    /* number -> Value */
    GPtrArray *unknown_constants;
};

/* The setup must outlive it. */
Program *program_decode(const LaunchSetup *setup);
/* The same for the addresses in these spaces, and not only in shared memory. */
Program *program_decode_for(const LaunchSetup *setup, unsigned wanted_spaces);
/* The slow twin that tests compare it with. */
Program *program_decode_plainly(const LaunchSetup *setup);
/* `family` is asked before the others. */
Program *program_decode_to_compute(const LaunchSetup *setup, Family *family);
void program_release(Program *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Program, program_release)

/* For the decoders. Each is false for an operand that it has no definition for. */

StepInput constant_input(Program *program, uint32_t number);
/* Sets `input`, and for a pair `high`, from one of the step's operands. */
bool decode_input(Program *program, const Step *step, unsigned operand, OperandType type, StepInput *input,
                  StepInput *high);
/* Fills in[] and out[] from the operands in their order: values from IN_A, predicates from IN_P. `mode` gets
 * their number and signs. */
bool decode_operands(Program *program, Step *step, OperandType type, Mode *mode);
bool decode_address(Program *program, const Step *step, unsigned operand, Address *address);

/* Each is a Family. */
bool spill_decode(Program *program, Step *step);
bool control_decode(Program *program, Step *step);
bool mbarrier_decode_step(Program *program, Step *step);
bool bulk_copy_decode(Program *program, Step *step);
bool tensor_core_decode(Program *program, Step *step);
bool access_decode(Program *program, Step *step);
bool collective_decode(Program *program, Step *step);
bool special_register_decode(Program *program, Step *step);
bool arithmetic_decode(Program *program, Step *step);
/* Asks them in turn, and leaves the step as it was if none defines it. */
bool decode_with(Family *const *families, size_t n_families, Program *program, Step *step);
/* For an instruction that none of them defines. */
void undefined_decode(Step *step);
