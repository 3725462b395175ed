/* Runs the definitions of definition.h. */
#include "sass/isa/roles.h"
#include "sass/run/definition.h"
#include "sass/run/issue.h"

#include <fenv.h>

/* Works out how each result changes from block to block. */
static void
find_trends(Computation *computation, Trend trends[N_OUTPUTS])
{
    const Definition *definition = computation->step->arithmetic.definition;
    Taint opaque = 0, any = 0;

    memset(computation->trends, 0, sizeof computation->trends);
    FOR_EACH_LANE (i, computation->step->arithmetic.inputs_to_read) {
        if (!value_varies(computation->in[i], computation->lanes))
            continue;
        computation->trends[i] = value_trend(computation->in[i], computation->lanes, computation->box);
        opaque |= computation->trends[i].taint;
        any |= trend_taint(computation->trends[i]);
    }
    if (!any)
        return;
    if (!opaque && computation->box->list && !computation->step->arithmetic.mode.is_partial)
        follow_tables(computation, trends);
    else if (opaque || !definition->follow || !definition->follow(computation, &trends[OUT_LOW]))
        for (unsigned i = 0; i < N_OUTPUTS; i++)
            trends[i] = (Trend){ .taint = any };
}

static void
compute(Computation *computation)
{
    Mode mode = computation->step->arithmetic.mode;

    if (mode.rounding != FE_TONEAREST)
        fesetround(mode.rounding);
    computation->step->arithmetic.definition->compute(computation->in, &computation->out, mode);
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

/* For an instruction with unknown operands in the `doubtful` lanes. Returns the lanes in which some bit of a
 * result is known all the same. */
VECTORISED static uint32_t
find_unknown_bits(Computation *computation, uint32_t doubtful, WarpOut *restrict bits)
{
    const Step *step = computation->step;
    Value masks[N_INPUTS];
    uint32_t partly_known = 0;

    for (InputName name = IN_A; name < N_INPUTS; name++) {
        const Value *value = computation->in[name];

        computation->unknown[name] = value->unknown & doubtful ? &masks[name] : &zero_value;
        for (unsigned lane = 0; value->unknown & doubtful && lane < WARP_LANES; lane++)
            masks[name].lanes[lane] = value_unknown_bits(value, lane) & (name >= IN_P ? 1 : ALL_BITS);
    }
    step->arithmetic.definition->unknown_bits(computation, bits);
    for (OutputName name = OUT_LOW; name < N_OUTPUTS; name++) {
        if (step->out[name] < 0)
            continue;
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            bits->words[name][lane] &= lane_filter(doubtful, lane);
        partly_known |= lanes_other_than(bits->words[name], name >= OUT_P ? 1 : ALL_BITS);
    }
    return partly_known & doubtful;
}

/* Writes results of which some bits are known though the operands' are not. No trend is followed through
 * that. */
static void
write_partly_known(const Issue *issue, const Computation *computation, const WarpOut *unknown_bits,
                   Cause cause)
{
    Taint taint = 0;

    FOR_EACH_LANE (i, issue->step->arithmetic.inputs_to_read)
        taint |= value_taint_of_bits(computation->in[i], issue->lanes, computation->box);
    for (OutputName name = OUT_LOW; name < N_OUTPUTS; name++) {
        int id = issue->step->out[name];

        issue_write(issue, id, computation->out.words[name], 0, cause, (Trend){ .taint = taint });
        issue_forget_bits(issue, id, unknown_bits->words[name], cause, taint);
    }
}

static void
run_arithmetic(const Issue *issue)
{
    const Step *step = issue->step;
    Computation computation;
    Value rooms[N_INPUTS];
    WarpOut unknown_bits;
    uint32_t unknown = 0, varying = 0;
    Cause cause = { 0 };
    Trend trends[N_OUTPUTS] = { { .taint = 0 } };

    computation.step = step;
    computation.loop = NULL;
    computation.box = &issue->cluster->box;
    memcpy(computation.in, step->arithmetic.fixed, sizeof computation.in);
    FOR_EACH_LANE (i, step->arithmetic.inputs_to_read) {
        const Value *value = computation.in[i] = issue_input(issue, &step->in[i], &rooms[i]);

        if (value->unknown & issue->lanes && (!unknown || cause.kind == CAUSE_UNSET))
            cause = value->cause;
        unknown |= value->unknown & issue->lanes;
        varying |= value->sloped | value->tainted;
    }
    if (cause.kind == CAUSE_UNSET && cause.instruction == 0)
        cause.instruction = step->index;
    if (unknown && step->arithmetic.definition->unknown_bits &&
        find_unknown_bits(&computation, unknown, &unknown_bits)) {
        compute(&computation);
        write_partly_known(issue, &computation, &unknown_bits, cause);
        return;
    }
    if (unknown == issue->lanes) {
        issue_forget(issue, unknown, cause);
        return;
    }
    compute(&computation);
    computation.lanes = issue->lanes & ~unknown;
    if (varying & computation.lanes)
        find_trends(&computation, trends);
    for (unsigned i = 0; i < N_OUTPUTS; i++)
        if (step->out[i] >= 0)
            issue_write(issue, step->out[i], computation.out.words[i], unknown, cause, trends[i]);

    uint32_t undefined =
        step->arithmetic.mode.is_partial ? undefined_lanes(&computation.out) & computation.lanes : 0;

    if (undefined) {
        box_pin(computation.box, trend_taint(trends[OUT_LOW]));
        issue_forget(issue, undefined, issue_cause(issue, CAUSE_UNDEFINED));
    }
}

/* False, with nothing done, unless the operands are known and the same in every block. */
VECTORISED static bool
compute_quickly(const Issue *issue)
{
    const Step *step = issue->step;
    const Value *in[N_INPUTS];
    Value rooms[N_INPUTS];
    WarpOut out;
    uint32_t marked = 0;

    memcpy(in, step->arithmetic.fixed, sizeof in);
    FOR_EACH_LANE (i, step->arithmetic.plain_inputs) {
        in[i] = &issue->warp->registers[step->in[i].id];
        marked |= in[i]->unknown | in[i]->sloped | in[i]->tainted;
    }
    FOR_EACH_LANE (i, step->arithmetic.inputs_to_read & ~step->arithmetic.plain_inputs) {
        in[i] = issue_input(issue, &step->in[i], &rooms[i]);
        marked |= in[i]->unknown | in[i]->sloped | in[i]->tainted;
    }
    if (marked & issue->lanes || issue->lanes == 0)
        return false;
    step->arithmetic.definition->compute(in, &out, step->arithmetic.mode);
    for (unsigned i = 0; i < N_OUTPUTS; i++)
        if (step->out[i] >= 0)
            warp_write(issue->warp, step->out[i], issue->lanes, out.words[i]);
    return true;
}

static void
run_quickly(const Issue *issue)
{
    if (!compute_quickly(issue))
        run_arithmetic(issue);
}

VECTORISED static void
write_constants(const Issue *issue)
{
    for (OutputName name = OUT_LOW; name < N_OUTPUTS && issue->lanes; name++)
        if (issue->step->out[name] >= 0)
            warp_write(issue->warp, issue->step->out[name], issue->lanes,
                       issue->step->in[name].constant->lanes);
}

/* GCC 12 mistakes the address of a function with clones for that of a local variable, and warns. */
static void
run_constant(const Issue *issue)
{
    write_constants(issue);
}

static void
find_fixed_inputs(Step *step)
{
    for (unsigned i = 0; i < N_INPUTS; i++) {
        step->arithmetic.fixed[i] = step->inputs_used >> i & 1 ? step->in[i].constant : &zero_value;
        if (!step->arithmetic.fixed[i] || step->arithmetic.fixed[i]->unknown)
            step->arithmetic.inputs_to_read |= 1 << i;
        if (!step->arithmetic.fixed[i] && !step->in[i].transformed)
            step->arithmetic.plain_inputs |= 1 << i;
    }
}

/* An instruction whose operands are all known now is computed once. Its results take the place of its
 * operands. */
static void
fold_constants(Program *program, Step *step)
{
    Computation computation = { .step = step };

    memcpy(computation.in, step->arithmetic.fixed, sizeof computation.in);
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
        { "U16 U16x2", { FLAG_U16 } },
        { "S16", { FLAG_S16 } },
        { "U8 U8x4", { FLAG_U8 } },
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
        { "BF16 BF16_V2", { FLAG_BF16 } },
        { "E4M3", { FLAG_E4M3 } },
        { "SATFINITE", { FLAG_SATFINITE } },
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
        { "AND", { .logic = LOGIC_AND } },
        { "OR", { .logic = LOGIC_OR } },
        { "XOR", { .logic = LOGIC_XOR } },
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
row_matches(const Definition *row, const Instruction *instruction)
{
    const char *opcode = instruction->opcode->name;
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
find_definition(const Instruction *instruction)
{
    const Definition *tables[] = { integer_definitions, real_definitions, narrow_definitions,
                                   approximate_definitions };

    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const Definition *row = tables[i]; row->mnemonic; row++)
            if (row_matches(row, instruction))
                return row;
    return NULL;
}

bool
arithmetic_decode(Program *program, Step *step)
{
    const Definition *definition = find_definition(step->instruction);
    g_auto(GStrv) parts = g_strsplit(step->instruction->mnemonic, ".", -1);

    if (!definition || !decode_operands(program, step, definition->type, &step->arithmetic.mode))
        return false;
    for (unsigned i = 1; parts[i]; i++)
        read_modifier(parts[i], &step->arithmetic.mode);
    step->arithmetic.definition = definition;
    step->is_arithmetic = true;
    step->run = run_arithmetic;
    if ((definition->prepare && !definition->prepare(program, step)) ||
        step->arithmetic.mode.n_values != definition->n_values)
        return false;
    find_fixed_inputs(step);
    if (!program->is_plain && !step->arithmetic.mode.is_partial) {
        if (!step->arithmetic.inputs_to_read)
            fold_constants(program, step);
        else if (step->arithmetic.mode.rounding == FE_TONEAREST)
            step->run = run_quickly;
    }
    take_over_guard(step);
    return true;
}
