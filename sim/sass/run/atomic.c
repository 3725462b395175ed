#include "sass/run/atomic.h"

#include "sass/isa/roles.h"
#include "sass/run/real.h"

/* False unless the modifier names a type. */
static bool
read_type(const char *modifier, Atomic *atomic)
{
    static const struct {
        const char *names;
        AtomicType type;
        uint8_t n_elements;
    } types[] = {
        { "32 U32", ATOMIC_U32, 1 },
        { "S32", ATOMIC_S32, 1 },
        { "64 U64", ATOMIC_U64, 1 },
        { "S64", ATOMIC_S64, 1 },
        { "F32", ATOMIC_F32, 1 },
        { "F32x2", ATOMIC_F32, 2 },
        { "F32x4", ATOMIC_F32, 4 },
        { "F64", ATOMIC_F64, 1 },
        { "F16 F16x2", ATOMIC_F16_PAIR, 1 },
        { "F16x4", ATOMIC_F16_PAIR, 2 },
        { "F16x8", ATOMIC_F16_PAIR, 4 },
        { "BF16 BF16x2", ATOMIC_BF16_PAIR, 1 },
        { "BF16x4", ATOMIC_BF16_PAIR, 2 },
        { "BF16x8", ATOMIC_BF16_PAIR, 4 },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (word_is_among(modifier, types[i].names)) {
            atomic->type = types[i].type;
            atomic->n_elements = types[i].n_elements;
            return true;
        }
    }
    return false;
}

/* POPC.INC counts, so the first that is named holds. */
static bool
read_operation(const char *modifier, Atomic *atomic)
{
    static const char *const names[] = {
        [ATOMIC_COUNT] = "POPC",    [ATOMIC_ADD] = "ADD",       [ATOMIC_MIN] = "MIN",
        [ATOMIC_MAX] = "MAX",       [ATOMIC_AND] = "AND",       [ATOMIC_OR] = "OR",
        [ATOMIC_XOR] = "XOR",       [ATOMIC_INCREMENT] = "INC", [ATOMIC_DECREMENT] = "DEC",
        [ATOMIC_EXCHANGE] = "EXCH", [ATOMIC_SWAP] = "CAS",      [ATOMIC_TRY_SWAP] = "CAST",
    };

    for (AtomicOperation operation = ATOMIC_COUNT; operation < G_N_ELEMENTS(names); operation++) {
        if (strcmp(modifier, names[operation]) == 0) {
            atomic->operation = atomic->operation ? atomic->operation : operation;
            return true;
        }
    }
    return false;
}

Atomic
atomic_decode(const Instruction *instruction)
{
    g_auto(GStrv) parts = g_strsplit(instruction->mnemonic, ".", -1);
    Atomic atomic = { .flushes = instruction_has_modifier(instruction, "FTZ"), .n_elements = 1 };

    for (unsigned i = 1; parts[i]; i++)
        if (!read_type(parts[i], &atomic) && !read_operation(parts[i], &atomic) &&
            !word_is_among(parts[i], "E STRONG CTA SM GPU SYS EF EL EN FTZ RN SPIN G S 1D 2D 3D 4D 5D"))
            return (Atomic){ ATOMIC_UNDEFINED };
    return atomic;
}

unsigned
atomic_bytes(Atomic atomic)
{
    return atomic.type == ATOMIC_U64 || atomic.type == ATOMIC_S64 || atomic.type == ATOMIC_F64 ? 8 : 4;
}

static double
combine_reals(Atomic atomic, double old, double operand)
{
    return atomic.operation == ATOMIC_MIN   ? fmin(old, operand)
           : atomic.operation == ATOMIC_MAX ? fmax(old, operand)
                                            : old + operand;
}

static uint32_t
apply_to_half(Atomic atomic, uint32_t old, uint32_t operand)
{
    NarrowFormat format = atomic.type == ATOMIC_F16_PAIR ? REAL_HALF : REAL_BFLOAT;

    return narrow_from_double(
        format, combine_reals(atomic, narrow_to_double(format, old), narrow_to_double(format, operand)));
}

static uint64_t
apply_to_reals(Atomic atomic, uint64_t old, uint64_t operand)
{
    Mode mode = { .flags = atomic.flushes ? FLAG_FTZ : 0 };

    if (atomic.type == ATOMIC_F64)
        return (DoubleBits){ .real = combine_reals(atomic, (DoubleBits){ old }.real,
                                                   (DoubleBits){ operand }.real) }
            .bits;
    return float_result((float) combine_reals(atomic, as_float(old, mode), as_float(operand, mode)), mode)
        .low;
}

uint64_t
atomic_apply(Atomic atomic, uint64_t old, uint64_t operand, uint64_t replacement)
{
    /* This orders signed numbers as unsigned ones. */
    uint64_t bias = atomic.type == ATOMIC_S32   ? UINT64_C(1) << 31
                    : atomic.type == ATOMIC_S64 ? UINT64_C(1) << 63
                                                : 0;

    if (atomic.type >= ATOMIC_F16_PAIR)
        return apply_to_half(atomic, old >> 16, operand >> 16) << 16 | apply_to_half(atomic, old, operand);
    if (atomic.type >= ATOMIC_F32)
        return apply_to_reals(atomic, old, operand);
    switch (atomic.operation) {
    case ATOMIC_COUNT:
        return old + 1;
    case ATOMIC_ADD:
        return old + operand;
    case ATOMIC_MIN:
        return MIN(old ^ bias, operand ^ bias) ^ bias;
    case ATOMIC_MAX:
        return MAX(old ^ bias, operand ^ bias) ^ bias;
    case ATOMIC_AND:
        return old & operand;
    case ATOMIC_OR:
        return old | operand;
    case ATOMIC_XOR:
        return old ^ operand;
    case ATOMIC_INCREMENT:
        return old >= operand ? 0 : old + 1;
    case ATOMIC_DECREMENT:
        return old == 0 || old > operand ? operand : old - 1;
    case ATOMIC_EXCHANGE:
        return operand;
    default:
        return old == operand ? replacement : old;
    }
}
