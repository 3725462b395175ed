/* Runs the definitions of definition.h. */
#include "sass/roles.h"
#include "sass/run/block.h"
#include "sass/run/definition.h"

#include <fenv.h>

static const Value zero;

uint32_t
decided_by_selector(const Computation *computation)
{
    const Value *const *in = computation->in;
    uint32_t first_known = ~(in[IN_A]->unknown | in[IN_A_HIGH]->unknown);
    uint32_t second_known = ~(in[IN_B]->unknown | in[IN_B_HIGH]->unknown);

    return ~in[IN_P]->unknown & ((in[IN_P]->truth & first_known) | (~in[IN_P]->truth & second_known));
}

/* Anything AND false is false, and anything OR true is true. */
uint32_t
decided_by_combined_predicate(const Computation *computation)
{
    const Value *with = computation->in[IN_P];
    Mode mode = computation->step->mode;
    uint32_t if_false = compared(0, 0, mode).p == compared(1, 0, mode).p ? ~with->truth : 0;
    uint32_t if_true = compared(0, 1, mode).p == compared(1, 1, mode).p ? with->truth : 0;

    return ~with->unknown & (if_false | if_true);
}

/* Tries both values of each unknown predicate. */
uint32_t
decided_by_truth_table(const Computation *computation)
{
    const Value *const *in = computation->in;
    uint32_t decided = ALL_LANES;

    for (unsigned result = 0; result < 2; result++) {
        uint32_t always = ALL_LANES, ever = 0;

        for (unsigned guess = 0; guess < 8 && computation->step->out[OUT_P + result] >= 0; guess++) {
            uint32_t truths[3];

            for (unsigned i = 0; i < 3; i++)
                truths[i] = in[IN_P + i]->truth ^ (guess >> i & 1 ? in[IN_P + i]->unknown : 0);

            uint32_t truth = truth_table(truths[0], truths[1], truths[2], in[IN_A + result]->lanes[0]);

            always &= truth;
            ever |= truth;
        }
        decided &= always | ~ever;
    }
    return decided;
}

/* Works out how the results change from block to block. `trends` gets the low word's, then that of the
 * others. */
static void
find_trends(Computation *computation, bool all_known, Trend trends[2])
{
    const Definition *definition = computation->step->definition;
    Taint opaque = 0, any = 0;

    for (unsigned i = 0; i < N_INPUTS; i++) {
        computation->trends[i] = value_trend(computation->in[i], computation->lanes, computation->box);
        opaque |= computation->trends[i].taint;
        any |= trend_taint(computation->trends[i]);
    }
    if (any && (opaque || !all_known || !definition->follow || !definition->follow(computation, &trends[0])))
        trends[0] = trends[1] = (Trend){ .taint = any };
}

static void
compute(Computation *computation)
{
    Mode mode = computation->step->mode;

    if (mode.rounding != FE_TONEAREST)
        fesetround(mode.rounding);
    computation->step->definition->compute(computation->in, &computation->out, mode);
    if (mode.rounding != FE_TONEAREST)
        fesetround(FE_TONEAREST);
}

static uint32_t
undefined_lanes(const WarpOut *out)
{
    uint32_t any = 0, lanes = 0;

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        any |= out->undefined[lane];
    for (unsigned lane = 0; any && lane < WARP_LANES; lane++)
        lanes |= out->undefined[lane] ? lane_bit(lane) : 0;
    return lanes;
}

/* Unknown lanes have no trend, so what varies from block to block cannot be partly known. */
static uint32_t
find_known_bits(const Computation *computation, uint32_t varying)
{
    const Step *step = computation->step;
    uint32_t known[3];

    if (!step->definition->known_bits || (varying & computation->lanes) || step->n_written != 1 ||
        step->out[OUT_LOW] < 0 || step->out[OUT_LOW] >= FIRST_UNIFORM)
        return 0;
    for (InputName name = IN_A; name <= IN_C; name++)
        known[name] = computation->in[name]->unknown & computation->lanes ? computation->in[name]->known_bits
                                                                          : UINT32_MAX;

    return step->definition->known_bits(computation, known);
}

static void
run_arithmetic(const Issue *issue)
{
    const Step *step = issue->step;
    Computation computation;
    Value rooms[N_INPUTS];
    uint32_t doubtful = 0, varying = 0;
    Cause cause = { 0 };
    Trend trends[2] = { { .taint = 0 }, { .taint = 0 } };

    computation.step = step;
    computation.box = &issue->block->box;
    for (unsigned i = 0; i < N_INPUTS; i++)
        computation.in[i] = &zero;
    FOR_EACH_LANE (i, step->inputs_used) {
        const Value *value = computation.in[i] = issue_input(issue, &step->in[i], &rooms[i]);

        if (value->unknown & issue->lanes && (!doubtful || cause.kind == CAUSE_UNSET))
            cause = value->cause;
        doubtful |= value->unknown & issue->lanes;
        varying |= value->sloped | value->tainted;
    }

    if (cause.kind == CAUSE_UNSET && cause.instruction == 0)
        cause.instruction = step->index;
    computation.lanes = issue->lanes;

    uint32_t known_bits = doubtful ? find_known_bits(&computation, varying) : 0;
    uint32_t unknown = known_bits == UINT32_MAX ? 0 : doubtful;

    if (unknown && step->definition->decided)
        unknown &= ~step->definition->decided(&computation);
    if (unknown == issue->lanes && !known_bits) {
        issue_forget(issue, unknown, cause);
        return;
    }
    compute(&computation);
    computation.lanes &= ~unknown;
    if (varying & computation.lanes)
        find_trends(&computation, doubtful == unknown, trends);
    for (unsigned i = 0; i < N_OUTPUTS; i++)
        if (step->out[i] >= 0)
            issue_write(issue, step->out[i], computation.out.words[i], unknown, cause, trends[i != OUT_LOW]);

    if (unknown && known_bits && issue->warp->registers[step->out[OUT_LOW]].unknown == unknown)
        issue->warp->registers[step->out[OUT_LOW]].known_bits = known_bits;

    uint32_t undefined = step->mode.is_partial ? undefined_lanes(&computation.out) & computation.lanes : 0;

    if (undefined) {
        box_pin(computation.box, trend_taint(trends[0]));
        issue_forget(issue, undefined, issue_cause(issue, CAUSE_UNDEFINED));
    }
}

static void
run_constant(const Issue *issue)
{
    for (OutputName name = OUT_LOW; name < N_OUTPUTS; name++)
        if (issue->step->out[name] >= 0)
            issue_write(issue, issue->step->out[name], issue->step->in[name].constant->lanes, 0, (Cause){ 0 },
                        (Trend){ 0 });
}

/* An instruction whose operands are all known now is computed once. Its results take the place of its
 * operands. */
static void
fold_constants(Program *program, Step *step)
{
    Computation computation = { .step = step };

    for (unsigned i = 0; i < N_INPUTS; i++) {
        computation.in[i] = step->inputs_used >> i & 1 ? step->in[i].constant : &zero;
        if (!computation.in[i] || computation.in[i]->unknown || step->mode.is_partial)
            return;
    }
    compute(&computation);
    for (OutputName name = OUT_LOW; name < N_OUTPUTS; name++)
        step->in[name] = constant_input(program, computation.out.words[name][0]);
    step->run = run_constant;
}

static void
read_modifier(const char *modifier, Mode *mode)
{
    enum {
        LT = RELATION_LESS,
        EQ = RELATION_EQUAL,
        GT = RELATION_GREATER,
        UN = RELATION_UNORDERED
    };
    static const struct {
        const char *names;
        Mode mode;
    } meanings[] = {
        { "U32", { FLAG_U32 } },
        { "S32", { FLAG_S32 } },
        { "U64", { FLAG_U64 } },
        { "S64", { FLAG_S64 } },
        { "U16", { FLAG_U16 } },
        { "S16", { FLAG_S16 } },
        { "U8", { FLAG_U8 } },
        { "S8", { FLAG_S8 } },
        { "F16", { FLAG_F16 } },
        { "F64", { FLAG_F64 } },
        { "HI", { FLAG_HI } },
        { "W", { FLAG_W } },
        { "SH", { FLAG_SH } },
        { "SX32", { FLAG_SX32 } },
        { "RELU", { FLAG_RELU } },
        { "FTZ", { FLAG_FTZ } },
        { "SAT", { FLAG_SAT } },
        { "BF", { FLAG_BF } },
        { "LT", { .relation = LT } },
        { "LTU", { .relation = LT | UN } },
        { "EQ", { .relation = EQ } },
        { "EQU", { .relation = EQ | UN } },
        { "LE", { .relation = LT | EQ } },
        { "LEU", { .relation = LT | EQ | UN } },
        { "GT", { .relation = GT } },
        { "GTU", { .relation = GT | UN } },
        { "NE", { .relation = LT | GT } },
        { "NEU", { .relation = LT | GT | UN } },
        { "GE", { .relation = GT | EQ } },
        { "GEU", { .relation = GT | EQ | UN } },
        { "NUM", { .relation = LT | EQ | GT } },
        { "NAN", { .relation = UN } },
        { "AND", { .logic = 4 } },
        { "OR", { .logic = 6 } },
        { "XOR", { .logic = 2 } },
        { "RZ TRUNC", { .rounding = FE_TOWARDZERO } },
        { "RM FLOOR", { .rounding = FE_DOWNWARD } },
        { "RP CEIL", { .rounding = FE_UPWARD } },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(meanings); i++) {
        if (word_is_among(modifier, meanings[i].names)) {
            mode->flags |= meanings[i].mode.flags;
            mode->relation |= meanings[i].mode.relation;
            mode->logic |= meanings[i].mode.logic;
            mode->rounding |= meanings[i].mode.rounding;
        }
    }
}

G_STATIC_ASSERT(FE_TONEAREST == 0);

static bool
row_matches(const Definition *row, const char *opcode, const Instruction *instruction)
{
    size_t length = strcspn(row->mnemonic, ".");

    if (strncmp(row->mnemonic, opcode, length) != 0 || opcode[length] != '\0')
        return false;

    g_auto(GStrv) needed = g_strsplit(row->mnemonic, ".", -1);
    g_autofree char *allowed = g_strdelimit(g_strconcat(row->mnemonic, " ", row->modifiers, NULL), ".", ' ');

    for (unsigned i = 1; needed[i]; i++)
        if (!instruction_has_modifier(instruction, needed[i]))
            return false;
    return modifiers_are_among(instruction, allowed);
}

static const Definition *
find_definition(const char *opcode, const Instruction *instruction)
{
    const Definition *tables[] = { integer_definitions, real_definitions };

    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const Definition *row = tables[i]; row->mnemonic; row++)
            if (row_matches(row, opcode, instruction))
                return row;
    return opcode[0] == 'U' && opcode == instruction->opcode ? find_definition(opcode + 1, instruction)
                                                             : NULL;
}

bool
arithmetic_decode(Program *program, Step *step)
{
    const Definition *definition = find_definition(step->instruction->opcode, step->instruction);
    g_auto(GStrv) parts = g_strsplit(step->instruction->mnemonic, ".", -1);

    if (!definition || !decode_operands(program, step, definition->type))
        return false;
    for (unsigned i = 1; parts[i]; i++)
        read_modifier(parts[i], &step->mode);
    step->definition = definition;
    step->run = run_arithmetic;
    if ((definition->prepare && !definition->prepare(program, step)) ||
        step->mode.n_values != definition->n_values)
        return false;
    fold_constants(program, step);
    return true;
}
