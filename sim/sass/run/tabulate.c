/* Follows tables through arithmetic. Where the instruction is linear in them, the rules of follow.c apply,
 * with each table in the place of an axis. Any other instruction is computed for every block. */
#include "sass/run/definition.h"

#include <fenv.h>

/* The inputs of a computation in the blocks that may differ in them: all blocks of the list, or one for each
 * offset if only one table is involved. */
typedef struct {
    uint32_t n;
    const uint32_t *case_of; /* by block; NULL if each is a case */
    uint16_t moving;         /* a bit for each InputName */
    const int32_t *offsets[N_INPUTS];
    uint32_t *changes[N_OUTPUTS]; /* by case: from the first block's result; NULL if it is not wanted */
    uint32_t *patterns; /* by case: 0 if all lanes change alike, or else a hash of how they differ */
} Cases;

static Cases
find_cases(const Computation *computation)
{
    BlockList *list = computation->box->list;
    Cases cases = { .n = block_list_blocks(list)->len };
    uint32_t table = 0;
    bool has_several = false;

    for (InputName name = IN_A; name < N_INPUTS; name++) {
        if (!computation->trends[name].table)
            continue;
        has_several |= table && table != computation->trends[name].table;
        table = computation->trends[name].table;
        cases.moving |= 1 << name;
        cases.offsets[name] = table_offsets(list, table);
    }
    if (has_several)
        return cases;

    const OffsetGroups *groups = table_groups(list, table);

    cases.n = groups->n;
    cases.case_of = groups->group_of;
    FOR_EACH_LANE (name, cases.moving)
        cases.offsets[name] = groups->offsets;
    return cases;
}

/* Where all lanes have the same operands, each lane can compute another case. */
static void
compute_cases_across_lanes(const Computation *computation, Compute *compute, Mode mode, Cases *cases)
{
    unsigned first = first_lane(computation->lanes);
    Value rooms[N_INPUTS];
    const Value *in[N_INPUTS];
    WarpOut out;

    for (InputName name = IN_A; name < N_INPUTS; name++) {
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            rooms[name].lanes[lane] = computation->in[name]->lanes[first];
        in[name] = &rooms[name];
    }
    for (uint32_t start = 0; start < cases->n; start += WARP_LANES) {
        unsigned n = MIN(cases->n - start, WARP_LANES);

        FOR_EACH_LANE (name, cases->moving) {
            uint32_t number = computation->in[name]->lanes[first],
                     factor = computation->trends[name].slope[0];

            for (unsigned i = 0; i < n; i++)
                rooms[name].lanes[i] = number + factor * cases->offsets[name][start + i];
        }
        compute(in, &out, mode);
        for (OutputName name = OUT_LOW; name < N_OUTPUTS; name++)
            for (unsigned i = 0; cases->changes[name] && i < n; i++)
                cases->changes[name][start + i] = out.words[name][i] - computation->out.words[name][first];
    }
}

VECTORISED static uint32_t
compare_lanes(const Computation *computation, const WarpOut *out, Cases *cases, uint32_t index)
{
    unsigned first = first_lane(computation->lanes);
    uint32_t differs = 0, hash = 0;

    for (OutputName name = OUT_LOW; name < N_OUTPUTS; name++) {
        if (!cases->changes[name])
            continue;

        const uint32_t *now = out->words[name], *before = computation->out.words[name];
        uint32_t change = cases->changes[name][index] = now[first] - before[first];

        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            uint32_t extra = (now[lane] - before[lane] - change) & lane_filter(computation->lanes, lane);

            differs |= extra;
            hash += extra * (2 * lane * lane + 2 * name + 1) * 0x9e3779b1U;
        }
    }
    return differs ? MAX(hash, 1) : 0;
}

static void
compute_cases_in_turn(const Computation *computation, Compute *compute, Mode mode, Cases *cases)
{
    Value rooms[N_INPUTS];
    const Value *in[N_INPUTS];
    WarpOut out;

    memcpy(in, computation->in, sizeof in);
    for (uint32_t i = 0; i < cases->n; i++) {
        FOR_EACH_LANE (name, cases->moving) {
            uint32_t offset = (uint32_t) computation->trends[name].slope[0] * cases->offsets[name][i];

            for (unsigned lane = 0; lane < WARP_LANES; lane++)
                rooms[name].lanes[lane] = computation->in[name]->lanes[lane] + offset;
            in[name] = &rooms[name];
        }
        compute(in, &out, mode);
        cases->patterns[i] = compare_lanes(computation, &out, cases, i);
    }
}

static bool
all_zero(const uint32_t *numbers, uint32_t n)
{
    uint32_t any = 0;

    for (uint32_t i = 0; i < n; i++)
        any |= numbers[i];
    return any == 0;
}

/* `room` is used if several blocks share a case. */
static const uint32_t *
by_block(const Cases *cases, const uint32_t *by_case, uint32_t n_blocks, uint32_t *room)
{
    for (uint32_t i = 0; cases->case_of && i < n_blocks; i++)
        room[i] = by_case[cases->case_of[i]];
    return cases->case_of ? room : by_case;
}

void
tabulate(const Computation *computation, Compute *compute, Mode mode, unsigned outputs,
         Trend trends[N_OUTPUTS])
{
    BlockList *list = computation->box->list;
    Cases cases = find_cases(computation);
    uint32_t n_blocks = block_list_blocks(list)->len;
    g_autofree uint32_t *room = g_new(uint32_t, n_blocks + (N_OUTPUTS + 1) * cases.n);
    bool is_uniform = true;
    Taint axes = 0;

    cases.patterns = room + n_blocks;
    FOR_EACH_LANE (name, outputs)
        cases.changes[name] = cases.patterns + (1 + name) * cases.n;
    for (InputName name = IN_A; name < N_INPUTS; name++) {
        is_uniform = is_uniform && value_is_uniform(computation->in[name], computation->lanes);
        axes |= computation->trends[name].table_axes;
    }
    if (mode.rounding != FE_TONEAREST)
        fesetround(mode.rounding);
    (is_uniform ? compute_cases_across_lanes : compute_cases_in_turn)(computation, compute, mode, &cases);
    if (mode.rounding != FE_TONEAREST)
        fesetround(FE_TONEAREST);
    block_list_add_work(list, (uint64_t) cases.n * (is_uniform ? 1 : WARP_LANES));

    /* A table has one offset for all lanes, so blocks that would need more go their own way. */
    if (!is_uniform && !all_zero(cases.patterns, cases.n)) {
        block_list_split(list, by_block(&cases, cases.patterns, n_blocks, room));
        tabulate(computation, compute, mode, outputs, trends);
        return;
    }
    FOR_EACH_LANE (name, outputs) {
        TableTerm term = { 0 };

        if (all_zero(cases.changes[name], cases.n) ||
            block_list_make_term(list, by_block(&cases, cases.changes[name], n_blocks, room), &term))
            trends[name] = trend_of_term(term, axes);
        else
            trends[name] = (Trend){ .taint = axes };
    }
}

bool
take_tables_as_axes(Trend trends[N_INPUTS], TableAxes *axes, Taint *block_axes)
{
    for (Trend *trend = trends; trend < trends + N_INPUTS; trend++) {
        TableTerm term = trend_term(*trend);
        unsigned axis = 0;

        if (!term.table)
            continue;
        while (axis < N_BLOCK_AXES && axes->tables[axis] && axes->tables[axis] != term.table)
            axis++;
        if (axis == N_BLOCK_AXES)
            return false;
        axes->tables[axis] = term.table;
        *block_axes |= trend->table_axes;
        *trend = (Trend){ .taint = 0 };
        trend->slope[axis] = term.factor;
    }
    return true;
}

static bool
follow_linearly(Computation *computation, Trend *trend)
{
    TableAxes axes = { .has_room = true };
    Trend saved[N_INPUTS], along = { .taint = 0 };
    TableTerm terms[N_BLOCK_AXES] = { { 0 } };
    unsigned n_terms = 0;
    Taint block_axes = 0;

    memcpy(saved, computation->trends, sizeof saved);
    computation->table_axes = &axes;

    bool is_linear = take_tables_as_axes(computation->trends, &axes, &block_axes) &&
                     computation->step->arithmetic.definition->follow(computation, &along) && axes.has_room;

    memcpy(computation->trends, saved, sizeof saved);
    for (unsigned axis = 0; axis < N_BLOCK_AXES; axis++)
        if (along.slope[axis] != 0)
            terms[n_terms++] = (TableTerm){ axes.tables[axis], along.slope[axis] };

    TableTerm sum = terms[0];

    if (!is_linear || (n_terms > 1 && !block_list_add_terms(computation->box->list, terms, &sum)))
        return false;
    *trend = trend_of_term(sum, block_axes);
    return true;
}

void
follow_tables(Computation *computation, Trend trends[N_OUTPUTS])
{
    const Step *step = computation->step;
    unsigned outputs = 0;

    if (step->arithmetic.definition->follow && follow_linearly(computation, &trends[OUT_LOW]))
        return;
    for (OutputName name = OUT_LOW; name < N_OUTPUTS; name++)
        outputs |= (step->out[name] >= 0) << name;
    tabulate(computation, step->arithmetic.definition->compute, step->arithmetic.mode, outputs, trends);
}
