/* Most of a kernel's time goes to FFMA, FADD and FMUL, so their plain forms have a quick way here. The
 * definitions in run/real.c give the same results. */
#include "sass/compute/private.h"
#include "sass/isa/roles.h"
#include "sass/run/real.h"

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define FUSING __attribute__((target_clones("fma", "default")))
#define INDEPENDENT_LANES _Pragma("GCC ivdep") /* a result may be an operand, but only lane by lane */
#else
#define FUSING
#define INDEPENDENT_LANES
#endif

enum {
    LEAST_NORMAL_BITS = 0x00800000,
};

/* An FFMA of three registers, as they are. */
struct PlainFfma {
    const Step *step;
    uint16_t a, b, c, result;
};

typedef union {
    uint32_t bits;
    float real;
} Float;

static inline const Value *
untransformed(const Issue *issue, InputName name)
{
    const StepInput *input = &issue->step->in[name];

    return input->constant ? input->constant : &issue->warp->registers[input->id];
}

/* All that a float's operand can have is a sign and bars. */
static inline float
operand(const Value *value, unsigned lane, Transform change)
{
    return (Float){ (value->lanes[lane] & change.keep) ^ change.flip }.real;
}

static inline Transform
sign_of(const Step *step, InputName name)
{
    return step->in[name].transformed ? step->in[name].transform : (Transform){ .keep = ALL_BITS };
}

/* With .FTZ, only the sign of a subnormal number is kept. */
static inline float
flushed(float x, bool flushes)
{
    uint32_t bits = (Float){ .real = x }.bits;

    return (Float){ flushes && (bits & ~SIGN_BIT) < LEAST_NORMAL_BITS ? bits & SIGN_BIT : bits }.real;
}

static inline __attribute__((always_inline)) void
multiply_add_lanes(const Step *step, const Value *a, const Value *b, const Value *c, bool flushes,
                   uint32_t *restrict results)
{
    Transform of_a = sign_of(step, IN_A), of_b = sign_of(step, IN_B), of_c = sign_of(step, IN_C);
    const float not_a_number = (Float){ CANONICAL_NAN }.real;

    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        float sum = fmaf(flushed(operand(a, lane, of_a), flushes), flushed(operand(b, lane, of_b), flushes),
                         flushed(operand(c, lane, of_c), flushes));

        results[lane] = (Float){ .real = flushed(isnan(sum) ? not_a_number : sum, flushes) }.bits;
    }
}

/* An addition is a * 1 + c, and a multiplication a * b - 0. */
FUSING static void
multiply_add(const Issue *issue)
{
    const Step *step = issue->step;
    const Value *a = untransformed(issue, IN_A), *b = untransformed(issue, IN_B),
                *c = untransformed(issue, IN_C);
    uint32_t results[WARP_LANES];

    if (step->arithmetic.mode.flags & FLAG_FTZ)
        multiply_add_lanes(step, a, b, c, true, results);
    else
        multiply_add_lanes(step, a, b, c, false, results);

    uint32_t unknown = (a->unknown | b->unknown | c->unknown) & issue->lanes;
    Cause cause = !unknown               ? issue->cause
                  : a->unknown & unknown ? a->cause
                  : b->unknown & unknown ? b->cause
                                         : c->cause;

    value_write(&issue->warp->registers[step->out[OUT_LOW]], issue->lanes, results);
    if (unknown)
        issue_forget(issue, unknown, cause);
}

/* A function with clones has no one address, so steps that are told apart by `run` call it through this. */
static void
run_multiply_add(const Issue *issue)
{
    multiply_add(issue);
}

/* Runs the plain FFMAs of a stretch without coming back to the loop over steps. */
FUSING static void
multiply_add_all(const Issue *issue)
{
    const float not_a_number = (Float){ CANONICAL_NAN }.real;
    Value *registers = issue->warp->registers;
    const PlainFfma *ffma = issue->step->arithmetic.first_ffma, *end = issue->step->arithmetic.end_of_ffmas;

    issue->cluster->n_steps += end - ffma - 1;
    for (; ffma < end; ffma++) {
        const Value *a = &registers[ffma->a], *b = &registers[ffma->b], *c = &registers[ffma->c];
        Value *result = &registers[ffma->result];

        if (issue->lanes != ALL_LANES || a->unknown | b->unknown | c->unknown | result->unknown) {
            Issue one = *issue;

            one.step = ffma->step;
            run_multiply_add(&one);
            continue;
        }
        INDEPENDENT_LANES

        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            float x = fmaf((Float){ a->lanes[lane] }.real, (Float){ b->lanes[lane] }.real,
                           (Float){ c->lanes[lane] }.real);

            result->lanes[lane] = (Float){ .real = isnan(x) ? not_a_number : x }.bits;
        }
    }
}

static void
run_multiply_add_all(const Issue *issue)
{
    multiply_add_all(issue);
}

static bool
is_plain_ffma(const Step *step)
{
    for (InputName name = IN_A; step && name <= IN_C; name++)
        if (step->in[name].constant || step->in[name].transformed)
            return false;
    return step && step->run == run_multiply_add && step->guard < 0 &&
           !(step->arithmetic.mode.flags & FLAG_FTZ);
}

PlainFfma *
join_ffmas(Program *program)
{
    PlainFfma *ffmas = g_new(PlainFfma, program->flow->n);

    for (uint32_t i = program->flow->n; i-- > 0;) {
        Step *step = program->steps[i];

        if (!is_plain_ffma(step))
            continue;

        const Step *next = step->next;
        bool joins = next && next->index == i + 1 && next->run == run_multiply_add_all;

        ffmas[i] =
            (PlainFfma){ step, step->in[IN_A].id, step->in[IN_B].id, step->in[IN_C].id, step->out[OUT_LOW] };
        step->arithmetic.first_ffma = &ffmas[i];
        step->arithmetic.end_of_ffmas = joins ? next->arithmetic.end_of_ffmas : &ffmas[i + 1];
        step->next = joins ? next->next : next;
        step->run = run_multiply_add_all;
    }
    return ffmas;
}

static void
choose_quick_way(Program *program, Step *step)
{
    OpcodeAction action = step->instruction->opcode->action;

    if ((action != ACTION_ADD_FLOATS && action != ACTION_MULTIPLY_FLOATS &&
         action != ACTION_MULTIPLY_ADD_FLOATS) ||
        is_uniform_id(step->out[OUT_LOW]) || !modifiers_are_among(step->instruction, "FTZ") ||
        step->out[OUT_LOW] < 0 || !step->arithmetic.inputs_to_read)
        return;
    if (action == ACTION_ADD_FLOATS) {
        step->in[IN_C] = step->in[IN_B];
        step->in[IN_B] = constant_input(program, (Float){ .real = 1 }.bits);
    } else if (action == ACTION_MULTIPLY_FLOATS) {
        step->in[IN_C] = constant_input(program, SIGN_BIT);
    }
    step->run = run_multiply_add;
}

bool
arithmetic_compute_decode(Program *program, Step *step)
{
    int16_t guard = step->guard;

    if (!arithmetic_decode(program, step))
        return false;
    /* Guards are known, so the step need not apply its own. */
    if (guard >= 0) {
        step->guard = guard;
        step->run = step->arithmetic.run;
    }
    choose_quick_way(program, step);
    return true;
}
