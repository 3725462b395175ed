/* Follows blockIdx through integer arithmetic as a slope, so that one block can stand for a whole box of them
 * even in a kernel that checks its bounds. Where a carry or a comparison would come out differently somewhere
 * in the box, the box shrinks until it does not. No operand is tainted or unknown here. */
#include "sass/run/definition.h"

enum {
    MAX_CARRIED_BITS = 8, /* of a shift whose upper word is kept constant; addresses scale by less */
    LOOP_AXIS = N_BLOCK_AXES,
    N_AXES,
};

typedef struct {
    int64_t along[N_AXES];
} Slope;

static Slope
slope_of(const Computation *computation, InputName name)
{
    const int32_t *slope = computation->trends[name].slope;

    return (
        Slope){ { slope[0], slope[1], slope[2], computation->loop ? computation->loop->strides[name] : 0 } };
}

/* It wraps, as the words that it describes do; fits() tells when that matters. */
static Slope
plus_times(Slope sum, Slope term, int64_t factor)
{
    for (unsigned axis = 0; axis < N_AXES; axis++)
        sum.along[axis] =
            (int64_t) ((uint64_t) sum.along[axis] + (uint64_t) term.along[axis] * (uint64_t) factor);
    return sum;
}

static Slope
times(Slope slope, int64_t factor)
{
    return plus_times((Slope){ { 0 } }, slope, factor);
}

static bool
fits(Slope slope)
{
    for (unsigned axis = 0; axis < N_AXES; axis++)
        if (slope.along[axis] != (int32_t) slope.along[axis])
            return false;
    return true;
}

static bool
result(const Computation *computation, Slope slope, Trend *trend)
{
    if (computation->loop)
        computation->loop->result_stride = (int32_t) slope.along[LOOP_AXIS];
    for (unsigned axis = 0; axis < N_BLOCK_AXES; axis++)
        trend->slope[axis] = (int32_t) slope.along[axis];
    return true;
}

static bool
moves(const Computation *computation, InputName name)
{
    return trend_taint(computation->trends[name]) != 0 ||
           (computation->loop && computation->loop->strides[name] != 0);
}

/* Whether all operands outside the set, a mask of InputName bits, are the same in every block. */
static bool
only_these_move(const Computation *computation, unsigned names)
{
    for (unsigned name = 0; name < N_INPUTS; name++)
        if (!(names >> name & 1) && moves(computation, name))
            return false;
    return true;
}

static bool
same_in_all_lanes(const Computation *computation, InputName name, uint32_t *number)
{
    *number = computation->in[name]->lanes[first_lane(computation->lanes)];
    return !moves(computation, name) && value_is_uniform(computation->in[name], computation->lanes);
}

/* For blocks that must all stay in the set. The periods of a loop get the room that they leave. */
static void
check_room(const Computation *computation, Slope slope, uint64_t room_below, uint64_t room_above)
{
    const BlockSet *set = computation->box;
    __extension__ __int128 below = room_below, above = room_above, stride = slope.along[LOOP_AXIS];

    for (unsigned axis = 0; axis < N_BLOCK_AXES; axis++) {
        __extension__ __int128 factor = slope.along[axis];
        int32_t least = 0, greatest = (int32_t) set->ranges[axis].count - 1;

        if (factor != 0 && set->list)
            table_range(set->list, computation->table_axes->tables[axis], &least, &greatest);
        below += factor * (factor > 0 ? least : greatest);
        above -= factor * (factor > 0 ? greatest : least);
    }
    computation->table_axes->has_room &= below >= 0 && above >= 0;
    if (stride != 0 && computation->table_axes->has_room)
        computation->loop->n_periods =
            MIN(computation->loop->n_periods, 1 + (stride > 0 ? above / stride : below / -stride));
}

static void
limit(const Computation *computation, Slope slope, uint64_t room_below, uint64_t room_above, bool recurs)
{
    if (computation->box->list || computation->loop)
        check_room(computation, slope, room_below, room_above);
    else if (recurs)
        box_limit_to_period(computation->box, slope.along, room_below, room_above);
    else
        box_limit(computation->box, slope.along, room_below, room_above);
}

/* Keeps the bits of each lane's number above the lowest `n_bits` as they are; with 32, it does not wrap. The
 * bias moves the place of wrapping to that of a signed number. */
VECTORISED static void
keep_upper_bits(const Computation *computation, const uint32_t *numbers, Slope slope, unsigned n_bits,
                uint32_t bias)
{
    uint32_t mask = (UINT64_C(1) << n_bits) - 1, least = mask, greatest = 0;

    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        uint32_t bits = (numbers[lane] ^ bias) & mask, filter = lane_filter(computation->lanes, lane);

        least = MIN(least, bits | ~filter);
        greatest = MAX(greatest, bits & filter);
    }
    limit(computation, slope, least, mask - greatest, true);
}

static void
keep_from_wrapping(const Computation *computation, InputName name, uint32_t bias)
{
    if (moves(computation, name))
        keep_upper_bits(computation, computation->in[name]->lanes, slope_of(computation, name), 32, bias);
}

static bool
has_carry(const Computation *computation)
{
    const int16_t *out = computation->step->out;

    return out[OUT_HIGH] >= 0 || out[OUT_P] >= 0 || out[OUT_Q] >= 0;
}

/* If neither the terms nor their sum wrap, the carry stays what it is. */
static bool
keep_carry(const Computation *computation, Slope sum)
{
    keep_upper_bits(computation, computation->out.words[OUT_LOW], sum, 32, 0);
    return fits(sum);
}

/* A negated term counts from 1 to 2^32, so it must not reach 0 from above either. */
static void
keep_term(const Computation *computation, const uint32_t *numbers, Slope slope, InputName name)
{
    uint32_t terms[WARP_LANES];
    bool negated =
        (computation->step->arithmetic.mode.negated >> name & 1) && computation->step->out[OUT_HIGH] < 0;

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        terms[lane] = numbers[lane] - negated;
    keep_upper_bits(computation, terms, slope, 32, 0);
}

bool
follow_sum(const Computation *computation, Trend *trend)
{
    Slope sum = plus_times(plus_times(slope_of(computation, IN_A), slope_of(computation, IN_B), 1),
                           slope_of(computation, IN_C), 1);

    if (!only_these_move(computation, 1 << IN_A | 1 << IN_B | 1 << IN_C))
        return false;
    for (InputName name = IN_A; name <= IN_C && has_carry(computation); name++)
        if (moves(computation, name))
            keep_term(computation, computation->in[name]->lanes, slope_of(computation, name), name);
    return (!has_carry(computation) || keep_carry(computation, sum)) && result(computation, sum, trend);
}

/* Of a * b + c, where at most one factor moves. */
static bool
product_slope(const Computation *computation, Slope *sum)
{
    InputName moving = moves(computation, IN_A) ? IN_A : IN_B;
    uint32_t factor = 0, bias = sign_bias(computation->step->arithmetic.mode);

    if (!only_these_move(computation, 1 << moving | 1 << IN_C) ||
        (moves(computation, moving) && !same_in_all_lanes(computation, IN_A + IN_B - moving, &factor)))
        return false;
    *sum = plus_times(slope_of(computation, IN_C), slope_of(computation, moving),
                      (int64_t) (factor ^ bias) - bias);
    return true;
}

bool
follow_product(const Computation *computation, Trend *trend)
{
    Slope sum;

    return product_slope(computation, &sum) && result(computation, sum, trend);
}

bool
follow_wide_product(const Computation *computation, Trend *trend)
{
    Slope sum;

    if (!product_slope(computation, &sum) || !fits(sum) || computation->step->out[OUT_P] >= 0)
        return false;
    keep_from_wrapping(computation, IN_A, sign_bias(computation->step->arithmetic.mode));
    keep_from_wrapping(computation, IN_B, sign_bias(computation->step->arithmetic.mode));
    keep_from_wrapping(computation, IN_C, 0);
    return keep_carry(computation, sum) && result(computation, sum, trend);
}

bool
follow_scaled_sum(const Computation *computation, Trend *trend)
{
    unsigned count = computation->step->arithmetic.mode.variant;
    Slope scaled = times(slope_of(computation, IN_A), INT64_C(1) << count);
    Slope sum = plus_times(scaled, slope_of(computation, IN_B), 1);
    uint32_t shifted[WARP_LANES];

    if (!only_these_move(computation, 1 << IN_A | 1 << IN_B))
        return false;
    if (!has_carry(computation))
        return result(computation, sum, trend);
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        shifted[lane] = computation->in[IN_A]->lanes[lane] << count;
    keep_term(computation, shifted, scaled, IN_A);
    keep_term(computation, computation->in[IN_B]->lanes, slope_of(computation, IN_B), IN_B);
    return keep_carry(computation, sum) && result(computation, sum, trend);
}

static unsigned
steady_low_bits(Slope slope)
{
    return __builtin_ctzll(slope.along[0] | slope.along[1] | slope.along[2] | slope.along[LOOP_AXIS] |
                           INT64_C(1) << 32);
}

/* A right shift is linear if the bits that drop out do not move, and the operand does not wrap. */
static bool
shifted_slope(const Computation *computation, InputName name, unsigned count, uint32_t bias, Slope *slope)
{
    *slope = slope_of(computation, name);
    if (count > steady_low_bits(*slope))
        return false;
    keep_from_wrapping(computation, name, bias);
    for (unsigned axis = 0; axis < N_AXES; axis++)
        slope->along[axis] >>= count;
    return true;
}

/* Keeps the bits that a shift of a carries into the upper word as they are. */
static bool
keep_carried_bits(const Computation *computation, unsigned count)
{
    if (moves(computation, IN_A) && count > MAX_CARRIED_BITS)
        return false;
    if (moves(computation, IN_A))
        keep_upper_bits(computation, computation->in[IN_A]->lanes, slope_of(computation, IN_A),
                        32 - MAX(count, 1), 0);
    return true;
}

/* With a large count, LEA.HI is a right shift of a. */
bool
follow_scaled_sum_high(const Computation *computation, Trend *trend)
{
    Mode mode = computation->step->arithmetic.mode;
    Slope shifted = { { 0 } };

    return only_these_move(computation, 1 << IN_A | 1 << IN_B) && !has_carry(computation) &&
           (keep_carried_bits(computation, mode.variant) ||
            shifted_slope(computation, IN_A, 32 - mode.variant, mode.flags & FLAG_SX32 ? SIGN_BIT : 0,
                          &shifted)) &&
           result(computation, plus_times(slope_of(computation, IN_B), shifted, 1), trend);
}

bool
follow_shift_left(const Computation *computation, Trend *trend)
{
    uint32_t count;

    if (!same_in_all_lanes(computation, IN_B, &count) || count >= 32 || moves(computation, IN_C))
        return false;
    if (computation->step->arithmetic.mode.flags & FLAG_HI)
        return keep_carried_bits(computation, count);
    return result(computation, times(slope_of(computation, IN_A), INT64_C(1) << count), trend);
}

/* The upper word is c >> count, of which c >> 31 is just the sign. The lower word is a >> count, below some
 * bits of c. */
bool
follow_shift_right(const Computation *computation, Trend *trend)
{
    bool is_high = computation->step->arithmetic.mode.flags & FLAG_HI;
    Slope slope;
    uint32_t count;

    if (!same_in_all_lanes(computation, IN_B, &count) || count >= 32 ||
        (!is_high && moves(computation, IN_C)))
        return false;
    if (is_high && count == 31) {
        keep_upper_bits(computation, computation->in[IN_C]->lanes, slope_of(computation, IN_C), 31, 0);
        return true;
    }
    return shifted_slope(computation, is_high ? IN_C : IN_A, count,
                         is_high ? sign_bias(computation->step->arithmetic.mode) : 0, &slope) &&
           result(computation, slope, trend);
}

/* Only the bits from the slope's lowest one up move. The result is linear if it copies them all or none. */
bool
follow_logic(const Computation *computation, Trend *trend)
{
    InputName moving = moves(computation, IN_A) ? IN_A : moves(computation, IN_B) ? IN_B : IN_C;
    Slope slope = slope_of(computation, moving);
    uint32_t moving_bits = UINT64_MAX << steady_low_bits(slope), copied = UINT32_MAX, affected = 0;

    if (!only_these_move(computation, 1 << moving))
        return false;
    FOR_EACH_LANE (lane, computation->lanes) {
        uint32_t in[3], with[2];

        for (unsigned bit = 0; bit < 2; bit++) {
            for (InputName name = IN_A; name <= IN_C; name++)
                in[name] = name == moving ? -bit : computation->in[name]->lanes[lane];
            with[bit] = truth_table(in[0], in[1], in[2], computation->step->arithmetic.mode.variant);
        }
        copied &= with[1] & ~with[0];
        affected |= with[1] ^ with[0];
    }
    if ((affected & moving_bits) == 0)
        return true;
    return (copied & moving_bits) == moving_bits && !has_carry(computation) &&
           result(computation, slope, trend);
}

/* Keeps a - b, in every lane, among the neighbouring relations that give the same answer. */
static void
keep_relation(const Computation *computation, unsigned relations, uint32_t bias)
{
    Slope gap = plus_times(slope_of(computation, IN_A), slope_of(computation, IN_B), -1);
    bool equal_is_like_less = (relations & RELATION_LESS) << 1 == (relations & RELATION_EQUAL);
    bool equal_is_like_greater = (relations & RELATION_GREATER) >> 1 == (relations & RELATION_EQUAL);
    uint64_t room_below = UINT64_MAX, room_above = UINT64_MAX;

    keep_from_wrapping(computation, IN_A, bias);
    keep_from_wrapping(computation, IN_B, bias);
    FOR_EACH_LANE (lane, computation->lanes) {
        int64_t difference = (int64_t) (computation->in[IN_A]->lanes[lane] ^ bias) -
                             (computation->in[IN_B]->lanes[lane] ^ bias);

        if (difference < 0 || (difference == 0 && !equal_is_like_greater))
            room_above = MIN(room_above, (uint64_t) (-difference - (difference < 0 && !equal_is_like_less)));
        if (difference > 0 || (difference == 0 && !equal_is_like_less))
            room_below =
                MIN(room_below, (uint64_t) (difference - (difference > 0 && !equal_is_like_greater)));
    }
    limit(computation, gap, room_below, room_above, false);
}

bool
follow_comparison(const Computation *computation, G_GNUC_UNUSED Trend *trend)
{
    const Step *step = computation->step;
    bool wide = step->inputs_used & 1 << IN_A_HIGH, extended = step->inputs_used & 1 << IN_Q;

    if (!only_these_move(computation, 1 << IN_A | 1 << IN_B))
        return false;
    keep_relation(computation, extended ? RELATION_EQUAL : step->arithmetic.mode.relation,
                  wide ? 0 : sign_bias(computation->step->arithmetic.mode));
    return true;
}

/* The slope of a or of b, if all lanes that take one of them agree. */
static bool
chosen_slope(const Computation *computation, uint32_t lanes_taking_a, Trend *trend)
{
    Slope a = slope_of(computation, IN_A), b = slope_of(computation, IN_B);

    lanes_taking_a &= computation->lanes;
    if (lanes_taking_a != 0 && lanes_taking_a != computation->lanes && memcmp(&a, &b, sizeof a) != 0)
        return false;
    return result(computation, lanes_taking_a ? a : b, trend);
}

bool
follow_selection(const Computation *computation, Trend *trend)
{
    return only_these_move(computation, 1 << IN_A | 1 << IN_B) &&
           chosen_slope(computation, computation->in[IN_P]->truth, trend);
}

bool
follow_extreme(const Computation *computation, Trend *trend)
{
    uint32_t bias = sign_bias(computation->step->arithmetic.mode), less = 0;

    if (!only_these_move(computation, 1 << IN_A | 1 << IN_B))
        return false;
    FOR_EACH_LANE (lane, computation->lanes)
        if ((computation->in[IN_A]->lanes[lane] ^ bias) < (computation->in[IN_B]->lanes[lane] ^ bias))
            less |= lane_bit(lane);
    if (!chosen_slope(computation, ~(less ^ computation->in[IN_P]->truth), trend))
        return false;
    keep_relation(computation, RELATION_LESS, bias);
    return true;
}
