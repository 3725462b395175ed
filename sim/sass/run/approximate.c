/* MUFU only approximates, and its last bits are not reproduced. For pricing it is defined where that cannot
 * matter: the result is exact, or the compiler's code goes on to correct it. A launch that computes gets the
 * true value, rounded. */
#include "sass/run/approximate.h"

#include "model/narrow_reals.h"
#include "sass/isa/roles.h"
#include "sass/run/real.h"

enum {
    CORRECTION_REACH = 1024, /* instructions searched; each branch or copy quarters what is left */
    ONE_HALF_BITS = 0x3f000000,
};

static inline Out
approximation(double exact, Mode mode)
{
    uint64_t fraction = (DoubleBits){ .real = exact }.bits << 12;
    Out out = float_result((float) exact, (Mode){ .flags = FLAG_FTZ });

    /* A power of two is exact, and so are 0, infinity and NaN. */
    out.undefined = (uint32_t) mode.is_partial & (out.low != CANONICAL_NAN) &
                    (((uint32_t) fraction | (uint32_t) (fraction >> 32)) != 0);
    return out;
}

LANEWISE(reciprocal)
{
    return approximation(1.0 / as_float(in.a, (Mode){ .flags = FLAG_FTZ }), mode);
}

LANEWISE(reciprocal_root)
{
    return approximation(1.0 / sqrt((double) as_float(in.a, (Mode){ .flags = FLAG_FTZ })), mode);
}

/* The upper word of a double, which only ever seeds a division or a square root. */
LANEWISE(reciprocal_seed)
{
    return (Out){ .low = double_result(1 / as_double(in.a & 0x7ff00000 ? in.a : in.a & 0x80000000, 0)).high };
}

LANEWISE(reciprocal_root_seed)
{
    return (Out){
        .low = double_result(1 / sqrt(as_double(in.a & 0x7ff00000 ? in.a : in.a & 0x80000000, 0))).high
    };
}

/* The compiler divides an angle by a whole turn first. */
static double
sine_of_turns(double turns)
{
    return sin(2 * G_PI * fmod(turns, 1));
}

static double
cosine_of_turns(double turns)
{
    return cos(2 * G_PI * fmod(turns, 1));
}

static const struct {
    const char *modifier;
    double (*function)(double x);
} functions[] = {
    { "EX2", exp2 },  { "LG2", log2 },  { "SIN", sine_of_turns }, { "COS", cosine_of_turns },
    { "TANH", tanh }, { "SQRT", sqrt },
};

/* The variant picks the function. */
LANEWISE(special_function)
{
    double (*function)(double x) = functions[mode.variant].function;
    NarrowFormat format = mode.flags & FLAG_BF16 ? REAL_BFLOAT : REAL_HALF;

    if (mode.flags & (FLAG_F16 | FLAG_BF16))
        return (Out){ .low = narrow_from_double(format, function(narrow_to_double(format, in.a))) };
    if (function == tanh) /* the only one that keeps subnormal numbers */
        return float_result((float) tanh(as_float(in.a, (Mode){ 0 })), (Mode){ 0 });
    return approximation(function(as_float(in.a, (Mode){ .flags = FLAG_FTZ })), mode);
}

static unsigned
count_reads(const Instruction *instruction, int id)
{
    unsigned n_reads = 0;

    for (unsigned i = 1; i < instruction->n_operands; i++)
        n_reads += operand_register_id(&instruction->operands[i]) == id;
    return n_reads;
}

/* Integer division nudges the reciprocal's bits, real division takes the Newton step r + r e, and a square
 * root halves its seed for one. */
static bool
corrects(const Instruction *user, int id, bool of_root)
{
    bool has_integer = false, has_one_half = false;

    for (unsigned i = 1; i < user->n_operands; i++) {
        has_integer |= user->operands[i].kind == OPERAND_INTEGER;
        has_one_half |= user->operands[i].kind == OPERAND_REAL && user->operands[i].value == ONE_HALF_BITS;
    }
    if (of_root)
        return count_reads(user, id) && has_one_half && strcmp(user->mnemonic, "FMUL.FTZ") == 0;
    if (instruction_does(user, ACTION_MULTIPLY_ADD_FLOATS))
        return count_reads(user, id) == 2 && operand_register_id(&user->operands[user->n_operands - 1]) == id;
    return count_reads(user, id) && has_integer && instruction_does(user, ACTION_ADD_INTEGERS);
}

/* Whether some path from the instruction corrects register `id`, or a copy or multiple of it, before
 * overwriting it. */
static bool
is_corrected_after(const Flow *flow, uint32_t index, int id, bool of_root, int reach)
{
    for (uint32_t edge = flow->first_successor[index]; edge < flow->first_successor[index + 1]; edge++) {
        uint32_t successor = flow->successors[edge];

        if (successor == flow->n || reach <= 0)
            continue;

        const Instruction *next = &flow->listing->instructions[successor];
        int result = instruction_n_results(next) > 0 ? operand_register_id(&next->operands[0]) : -1;
        bool reads = count_reads(next, id), copies = reads && instruction_does(next, ACTION_MOVE);
        bool scales = reads && instruction_does(next, ACTION_MULTIPLY_FLOATS);
        bool passes_on = result != id && (copies || (scales && !of_root));
        bool keeps = result != id || next->guard.index != PT || copies || scales;
        bool forks = passes_on || flow->first_successor[index + 1] - flow->first_successor[index] > 1;
        int left = forks ? reach / 4 : reach - 1;

        if (corrects(next, id, of_root) ||
            (passes_on && is_corrected_after(flow, successor, result, of_root, left)) ||
            (keeps && is_corrected_after(flow, successor, id, of_root, left)))
            return true;
    }
    return false;
}

bool
step_approximates(const Program *program, const Step *step)
{
    const Instruction *instruction = step->instruction;
    /* A debug build keeps the square root in a function of its own, and its constants in registers. */
    const char *function = instruction->function->symbol;

    if (!instruction_does(instruction, ACTION_APPROXIMATE) ||
        instruction_has_any_modifier(instruction, "RCP64H RSQ64H"))
        return false;
    return !instruction_has_any_modifier(instruction, "RCP RSQ") ||
           !(strcmp(function, "sqrtf") == 0 || g_str_has_prefix(function, "__cuda_sm20_sqrt_rn") ||
             is_corrected_after(program->flow, step->index, step->out[OUT_LOW],
                                instruction_has_modifier(instruction, "RSQ"), CORRECTION_REACH));
}

static bool
prepare_approximation(Program *program, Step *step)
{
    step->arithmetic.mode.is_partial = !program->computes && step_approximates(program, step);
    return true;
}

static bool
prepare_special_function(Program *program, Step *step)
{
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (instruction_has_modifier(step->instruction, functions[i].modifier))
            step->arithmetic.mode.variant = i;
    return program->computes;
}

const Definition approximate_definitions[] = {
    { "MUFU.RCP", "", 1, reciprocal, .type = TYPE_REAL, .prepare = prepare_approximation },
    { "MUFU.RSQ", "", 1, reciprocal_root, .type = TYPE_REAL, .prepare = prepare_approximation },
    { "MUFU.RCP64H", "", 1, reciprocal_seed, .type = TYPE_REAL },
    { "MUFU.RSQ64H", "", 1, reciprocal_root_seed, .type = TYPE_REAL },
    { "MUFU", "EX2 LG2 SIN COS TANH SQRT", 1, special_function, .type = TYPE_REAL,
      .prepare = prepare_special_function },
    { "MUFU", "EX2 TANH F16 BF16", 1, special_function, .type = TYPE_HALVES,
      .prepare = prepare_special_function },
    { NULL },
};
