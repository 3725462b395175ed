/* Instructions that look across lanes, such as shuffles and votes, and those that pack predicates. */
#include "sass/isa/roles.h"
#include "sass/run/access.h"
#include "sass/run/request.h"

enum {
    SHUFFLE_INDEX,
    SHUFFLE_UP,
    SHUFFLE_DOWN,
    SHUFFLE_BUTTERFLY,
};

enum {
    VOTE_ALL,
    VOTE_ANY,
    VOTE_EQUAL,
};

enum {
    MAKE_UNIFORM_PLAIN,
    MAKE_UNIFORM_OR,
};

enum {
    REDUCE_AND,
    REDUCE_OR,
    REDUCE_XOR,
    REDUCE_SUM,
    REDUCE_MIN,
    REDUCE_MAX,
};

/* What the inputs of a result that mixes all lanes pass on to it. */
typedef struct {
    uint32_t unknown;
    Cause cause;
    Trend trend;
} Provenance;

static const Value *
read_all_lanes(const Issue *issue, InputName name, Value *room, Provenance *provenance)
{
    const Value *value = issue_input(issue, &issue->step->in[name], room);

    if (issue->undecided || (value->unknown & issue->lanes)) {
        provenance->unknown = ALL_LANES;
        provenance->cause = issue->undecided ? issue->cause : value->cause;
    }
    /* A predicate has two values, so it splits a list in two at most. */
    if (name == IN_P && value->sloped & issue->lanes)
        box_pin_trend(&issue->cluster->box, value_trend(value, issue->lanes, &issue->cluster->box), 0);
    provenance->trend.taint |= value_taint(value, issue->lanes, &issue->cluster->box);
    return value;
}

static void
give(const Issue *issue, OutputName name, const uint32_t *numbers, const Provenance *provenance)
{
    issue_write(issue, issue->step->out[name], numbers, provenance->unknown, provenance->cause,
                provenance->trend);
}

static void
give_all(const Issue *issue, OutputName name, uint32_t number, const Provenance *provenance)
{
    Value value;

    value_fill(&value, number);
    give(issue, name, value.lanes, provenance);
}

/* The lane to read, and whether it is in range, as the PTX ISA defines shfl.sync. */
static inline bool
shuffle_source(unsigned variant, unsigned lane, uint32_t b, uint32_t c, unsigned *source)
{
    int segment = c >> 8 & 31, first = lane & segment, bound = first | (c & 31 & ~segment);
    int wanted = variant == SHUFFLE_INDEX  ? first | (int) (b & 31 & ~segment)
                 : variant == SHUFFLE_UP   ? (int) lane - (int) (b & 31)
                 : variant == SHUFFLE_DOWN ? (int) (lane + (b & 31))
                                           : (int) (lane ^ (b & 31));
    bool in_range = variant == SHUFFLE_UP ? wanted >= bound : wanted <= bound;

    *source = in_range ? (unsigned) wanted : lane;
    return in_range;
}

/* False, with nothing done, unless the whole warp shuffles numbers that are known, and the same in every
 * block. */
VECTORISED static bool
shuffle_quickly(const Issue *issue)
{
    const Step *step = issue->step;
    Value rooms[3];
    const Value *in[3];
    uint32_t marked = ~issue->lanes, numbers[WARP_LANES], in_range[WARP_LANES];
    unsigned sources[WARP_LANES], variant = step->collective.variant;

    for (InputName name = IN_A; name <= IN_C; name++) {
        in[name] = issue_input(issue, &step->in[name], &rooms[name]);
        marked |= in[name]->unknown | in[name]->sloped | in[name]->tainted;
    }
    if (marked || issue->cluster->program->is_plain)
        return false;
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        in_range[lane] =
            shuffle_source(variant, lane, in[IN_B]->lanes[lane], in[IN_C]->lanes[lane], &sources[lane]);
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        numbers[lane] = in[IN_A]->lanes[sources[lane]];
    if (step->out[OUT_LOW] >= 0)
        warp_write(issue->warp, step->out[OUT_LOW], ALL_LANES, numbers);
    if (step->out[OUT_P] >= 0)
        warp_write(issue->warp, step->out[OUT_P], ALL_LANES, in_range);
    return true;
}

static void
move_shuffled(const Issue *issue)
{
    const BlockSet *box = &issue->cluster->box;
    Value rooms[3];
    Provenance choice = { 0 };
    const Value *data = issue_input(issue, &issue->step->in[IN_A], &rooms[0]);
    const Value *b = read_all_lanes(issue, IN_B, &rooms[1], &choice),
                *c = read_all_lanes(issue, IN_C, &rooms[2], &choice);
    uint32_t numbers[WARP_LANES], in_range[WARP_LANES];
    uint32_t unknown_bits[WARP_LANES];
    Provenance moved = choice;

    moved.trend = value_trend(data, issue->lanes, box);
    moved.trend.taint |= choice.trend.taint;
    if (!choice.unknown)
        moved.cause = data->cause;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        unsigned source;

        in_range[lane] =
            shuffle_source(issue->step->collective.variant, lane, b->lanes[lane], c->lanes[lane], &source);
        numbers[lane] = data->lanes[source];
        unknown_bits[lane] = lane_is_in(issue->lanes, source) || issue->cluster->program->computes
                                 ? value_unknown_bits(data, source)
                                 : ALL_BITS;
        if (lane_is_in(issue->lanes & ~choice.unknown, lane) && !lane_is_in(issue->lanes, source))
            moved.cause = issue_cause(issue, CAUSE_ABSENT_LANE);
    }

    Taint taint = value_taint_of_bits(data, issue->lanes, box) | choice.trend.taint;

    give(issue, OUT_LOW, numbers, &moved);
    if (!choice.unknown)
        issue_forget_bits(issue, issue->step->out[OUT_LOW], unknown_bits, moved.cause, taint);
    give(issue, OUT_P, in_range, &choice);
}

static void
run_shuffle(const Issue *issue)
{
    RequestKey key;

    key.active = issue->lanes;
    memset(key.shared, 0, sizeof key.shared);
    if (issue->undecided)
        counts_add_gap(issue->cluster->counts, GAP_UNKNOWN, issue->step->index, issue->cause);
    issue_request(issue, &key);
    if (issue->step->access->moves && !shuffle_quickly(issue))
        move_shuffled(issue);
}

static void
run_vote(const Issue *issue)
{
    Value room;
    Provenance provenance = { 0 };
    uint32_t ballot = read_all_lanes(issue, IN_P, &room, &provenance)->truth & issue->lanes;
    bool results[] = { [VOTE_ALL] = ballot == issue->lanes,
                       [VOTE_ANY] = ballot != 0,
                       [VOTE_EQUAL] = ballot == 0 || ballot == issue->lanes };

    give_all(issue, OUT_LOW, ballot, &provenance);
    give_all(issue, OUT_P, results[issue->step->collective.variant], &provenance);
}

static void
run_match(const Issue *issue)
{
    Value rooms[2];
    Provenance provenance = { 0 };
    bool wide = issue->step->inputs_used & 1 << IN_A_HIGH, all = true;
    const Value *low = read_all_lanes(issue, IN_A, &rooms[0], &provenance);
    const Value *high = wide ? read_all_lanes(issue, IN_A_HIGH, &rooms[1], &provenance) : low;
    uint32_t alike[WARP_LANES] = { 0 };

    FOR_EACH_LANE (lane, issue->lanes) {
        FOR_EACH_LANE (other, issue->lanes)
            if (low->lanes[lane] == low->lanes[other] && high->lanes[lane] == high->lanes[other])
                alike[lane] |= lane_bit(other);
        all &= alike[lane] == issue->lanes;
    }
    if (issue->step->collective.variant == VOTE_ANY)
        give(issue, OUT_LOW, alike, &provenance);
    else
        give_all(issue, OUT_LOW, all ? issue->lanes : 0, &provenance);
    give_all(issue, OUT_P, all, &provenance);
}

static void
run_reduce(const Issue *issue)
{
    Value room;
    Provenance provenance = { 0 };
    const Value *value = read_all_lanes(issue, IN_A, &room, &provenance);
    uint32_t bias = issue->step->collective.is_signed ? SIGN_BIT : 0; /* orders them as unsigned numbers */
    uint32_t total = 0;

    FOR_EACH_LANE (lane, issue->lanes) {
        uint32_t x = value->lanes[lane];
        bool less = (x ^ bias) < (total ^ bias);
        uint32_t results[] = {
            total & x, total | x, total ^ x, total + x, less ? x : total, less ? total : x
        };

        total = lane == first_lane(issue->lanes) ? x : results[issue->step->collective.variant];
    }
    give_all(issue, OUT_LOW, total, &provenance);
}

/* The PTX ISA promises only that the choice is always the same; an H100 elects the lowest lane. */
static void
run_elect(const Issue *issue)
{
    Value room;
    Provenance provenance = { 0 };
    uint32_t candidates = read_all_lanes(issue, IN_P, &room, &provenance)->truth & issue->lanes;
    uint32_t elected[WARP_LANES] = { 0 };

    if (candidates)
        elected[first_lane(candidates)] = 1;
    give(issue, OUT_P, elected, &provenance);
    give_all(issue, OUT_LOW, candidates ? first_lane(candidates) : 0, &provenance);
}

/* R2UR with a predicate, which marks the lanes that hold something other than what is taken. With .OR it
 * keeps those that were marked already. */
static void
run_make_uniform(const Issue *issue)
{
    const Step *step = issue->step;
    Value room;
    Provenance taken = { 0 }, marked = { 0 };
    const Value *value = read_all_lanes(issue, IN_A, &room, &taken);
    uint32_t differs[WARP_LANES] = { 0 };

    /* A lone lane equals itself, and a trend moves all lanes alike. */
    taken.trend = value_trend(value, issue->lanes, &issue->cluster->box);
    if (__builtin_popcount(issue->lanes | issue->undecided) > 1)
        marked = (Provenance){ taken.unknown, taken.cause, { .taint = taken.trend.taint } };
    FOR_EACH_LANE (lane, issue->lanes)
        differs[lane] = value->lanes[lane] != value->lanes[first_lane(issue->lanes)];
    if (step->collective.variant == MAKE_UNIFORM_OR) {
        const Value *before = &issue->warp->registers[step->out[OUT_P]];

        marked.unknown |= issue_depend_on(issue, before, issue->lanes, &marked.cause);
        FOR_EACH_LANE (lane, before->truth)
            differs[lane] = 1;
    }
    give(issue, OUT_LOW, value->lanes, &taken);
    give(issue, OUT_P, differs, &marked);
}

static void
run_barrier_result(const Issue *issue)
{
    const Value *reduction = &issue->warp->reduction;
    Provenance provenance = { reduction->unknown, reduction->cause };

    give(issue, OUT_LOW, reduction->lanes, &provenance);
    give_all(issue, OUT_P, reduction->lanes[0] != 0, &provenance);
}

/* R2P: bit i of the byte, where the mask picks it, goes to predicate i. */
static void
run_unpack_predicates(const Issue *issue)
{
    Value room;
    const Value *byte = issue_input(issue, &issue->step->in[IN_A], &room);
    Trend trend = { .taint = value_taint_of_bits(byte, issue->lanes, &issue->cluster->box) };

    for (unsigned i = 0; i < issue->step->n_written; i++) {
        unsigned bit = (issue->step->written[i] - FIRST_PREDICATE) % 8;
        uint32_t truths[WARP_LANES], unknown = 0;

        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            truths[lane] = byte->lanes[lane] >> bit & 1;
            unknown |= (value_unknown_bits(byte, lane) >> bit & 1) << lane;
        }
        issue_write(issue, issue->step->written[i], truths, unknown, byte->cause, trend);
    }
}

/* P2R: the other way, into one byte of a register. */
static void
run_pack_predicates(const Issue *issue)
{
    const Step *step = issue->step;
    Value room;
    const Value *rest = issue_input(issue, &step->in[IN_A], &room);
    Trend trend = { .taint = value_taint_of_bits(rest, issue->lanes, &issue->cluster->box) };
    unsigned first_id =
        step->instruction->operands[0].kind == OPERAND_UNIFORM ? FIRST_UNIFORM_PREDICATE : FIRST_PREDICATE;
    uint32_t packed[WARP_LANES], unknown_bits[WARP_LANES];
    Cause cause = rest->cause;

    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        packed[lane] = rest->lanes[lane];
        unknown_bits[lane] = value_unknown_bits(rest, lane);
    }
    FOR_EACH_LANE (i, step->collective.predicates & 0x7f) {
        const Value *predicate = &issue->warp->registers[first_id + i];
        uint32_t bit = 1U << (8 * step->collective.variant + i);

        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            packed[lane] = (packed[lane] & ~bit) | (lane_filter(predicate->truth, lane) & bit);
            unknown_bits[lane] = (unknown_bits[lane] & ~bit) | (lane_filter(predicate->unknown, lane) & bit);
        }
        if (predicate->unknown & issue->lanes)
            cause = predicate->cause;
        trend.taint |= value_taint(predicate, issue->lanes, &issue->cluster->box);
    }
    issue_write(issue, step->out[OUT_LOW], packed, 0, cause, trend);
    issue_forget_bits(issue, step->out[OUT_LOW], unknown_bits, cause, trend.taint);
}

static bool
decode_plain(Program *program, Step *step)
{
    step->collective.is_signed = instruction_has_modifier(step->instruction, "S32");
    return decode_operands(program, step, TYPE_INTEGER, &(Mode){ 0 });
}

static bool
decode_make_uniform(Program *program, Step *step)
{
    return decode_operands(program, step, TYPE_INTEGER, &(Mode){ 0 }) && step->out[OUT_P] >= 0;
}

/* Up to CUDA 12.4 the candidates are not a predicate but a mask, which is always ~URZ. */
static bool
decode_elect(Program *program, Step *step)
{
    const StepInput *mask = &step->in[IN_A];

    if (!decode_plain(program, step))
        return false;
    if (step->inputs_used == 1 << IN_A && mask->constant && !mask->constant->unknown &&
        mask->constant->lanes[0] == ALL_LANES) {
        step->in[IN_P] = constant_input(program, 1);
        step->inputs_used = 1 << IN_P;
    }
    return true;
}

static bool
decode_shuffle(Program *program, Step *step)
{
    access_new(step)->moves = program->slice.needs[step->index] == NEED_ALL;
    return decode_operands(program, step, TYPE_INTEGER, &(Mode){ 0 });
}

/* R2P PR, byte, mask and P2R result, PR, rest, mask. R2P without a mask writes every predicate. */
static bool
decode_packing(Program *program, Step *step)
{
    const Instruction *instruction = step->instruction;
    bool packs = step->run == run_pack_predicates;
    unsigned source = packs ? 2 : 1;

    if (instruction->n_operands != source + 2)
        return !packs && instruction->n_operands == 2 &&
               decode_input(program, step, source, TYPE_INTEGER, &step->in[IN_A], NULL);
    step->collective.predicates = instruction->operands[source + 1].value;
    step->out[OUT_LOW] = operand_register_id(&instruction->operands[0]);
    return instruction->operands[source + 1].kind == OPERAND_INTEGER &&
           decode_input(program, step, source, TYPE_INTEGER, &step->in[IN_A], NULL);
}

/* The position among `choices` of the instruction's modifier; 0 if it has none of them. */
static unsigned
find_variant(const Instruction *instruction, const char *choices)
{
    g_auto(GStrv) names = g_strsplit(choices, " ", -1);

    for (unsigned i = 0; names[i]; i++)
        if (instruction_has_modifier(instruction, names[i]))
            return i;
    return 0;
}

bool
collective_decode(Program *program, Step *step)
{
    static const struct {
        const char *modifiers; /* its variants first, in the order of their enum */
        unsigned n_variants;
        uint16_t inputs;
        void (*run)(const Issue *issue);
        bool (*decode)(Program *program, Step *step);
    } kinds[N_ACTIONS] = {
        [ACTION_SHUFFLE] = { "IDX UP DOWN BFLY", 4, 1 << IN_A | 1 << IN_B | 1 << IN_C, run_shuffle,
                             decode_shuffle },
        [ACTION_VOTE] = { "ALL ANY EQ", 3, 1 << IN_P, run_vote, decode_plain },
        [ACTION_MATCH] = { "ALL ANY U64", 2, 1 << IN_A, run_match, decode_plain },
        [ACTION_REDUCE] = { "AND OR XOR SUM MIN MAX S32 U32", 6, 1 << IN_A, run_reduce, decode_plain },
        [ACTION_MAKE_UNIFORM] = { "BROADCAST OR", 2, 1 << IN_A, run_make_uniform, decode_make_uniform },
        [ACTION_ELECT] = { "", 1, 1 << IN_P, run_elect, decode_elect },
        [ACTION_READ_BARRIER_RESULT] = { "RESULT", 1, 0, run_barrier_result, decode_plain },
        [ACTION_UNPACK_PREDICATES] = { "", 1, 0, run_unpack_predicates, decode_packing },
        [ACTION_PACK_PREDICATES] = { "B0 B1 B2 B3", 4, 0, run_pack_predicates, decode_packing },
    };

    OpcodeAction action = step->instruction->opcode->action;

    if (!kinds[action].run || !modifiers_are_among(step->instruction, kinds[action].modifiers))
        return false;

    unsigned variant = find_variant(step->instruction, kinds[action].modifiers);

    step->run = kinds[action].run;
    step->collective.variant = variant < kinds[action].n_variants ? variant : 0;
    return kinds[action].decode(program, step) &&
           (step->inputs_used & ~(1 << IN_A_HIGH)) == kinds[action].inputs;
}
