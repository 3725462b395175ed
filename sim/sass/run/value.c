#include "sass/run/value.h"

#include <stdlib.h>

const Value zero_value;

void *
values_allocate(size_t size_bytes)
{
    void *memory = aligned_alloc(_Alignof(Value), size_bytes);

    if (!memory)
        g_error("failed to allocate %zu bytes", size_bytes);
    return memset(memory, 0, size_bytes);
}

Trend
value_trend(const Value *value, uint32_t lanes, const BlockSet *box)
{
    Trend trend = { .taint = 0 };

    lanes &= ~value->unknown;
    if (!value_varies(value, lanes))
        return trend;
    if (value->sloped & lanes)
        trend = value->trend;
    trend.taint = value->tainted & lanes ? value->trend.taint : 0;
    trend = trend_within(box, trend);
    return (value->sloped & lanes) == lanes ? trend : (Trend){ .taint = trend_taint(trend) };
}

Taint
value_taint(const Value *value, uint32_t lanes, const BlockSet *box)
{
    return value_varies(value, lanes) ? trend_taint(value_trend(value, lanes, box)) : 0;
}

Taint
value_taint_of_bits(const Value *value, uint32_t lanes, const BlockSet *box)
{
    Taint of_unknown = value->unknown & value->tainted & lanes ? value->trend.taint : 0;

    return value_taint(value, lanes, box) | of_unknown;
}

VECTORISED bool
value_is_uniform(const Value *value, uint32_t lanes)
{
    return lanes == 0 || (lanes & lanes_other_than(value->lanes, value->lanes[first_lane(lanes)])) == 0;
}

static void
add_taint(Value *value, uint32_t lanes, Taint taint)
{
    value->trend.taint = (value->tainted ? value->trend.taint : 0) | taint;
    value->tainted |= lanes;
}

void
value_set_trend(Value *value, uint32_t lanes, Trend trend)
{
    value->sloped &= ~lanes;
    value->tainted &= ~lanes;
    if (lanes == 0 || trend_taint(trend) == 0)
        return;
    if (trend.taint) {
        add_taint(value, lanes, trend_taint(trend));
        return;
    }

    /* A value has room for one slope, so lanes with another become tainted. */
    Trend old = value->trend;

    old.taint = 0;
    if (value->sloped &&
        (old.table != trend.table || memcmp(old.slope, trend.slope, sizeof trend.slope) != 0)) {
        add_taint(value, value->sloped, trend_taint(old));
        value->sloped = 0;
    }
    trend.taint = value->trend.taint;
    value->trend = trend;
    value->sloped |= lanes;
}

void
value_forget(Value *value, uint32_t lanes, Cause cause)
{
    if (lanes == 0)
        return;
    value_clear_marks(value, lanes);
    value->unknown |= lanes;
    value->partly_known &= ~lanes;
    value->cause = cause;
}

VECTORISED void
value_forget_bits(Value *value, uint32_t lanes, const uint32_t unknown_bits[WARP_LANES], Cause cause,
                  Taint taint)
{
    uint32_t unknown = lanes & lanes_other_than(unknown_bits, 0),
             partly = unknown & lanes_other_than(unknown_bits, ALL_BITS);

    value_forget(value, unknown, cause);
    if (partly == 0)
        return;
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        value->unknown_bits[lane] ^=
            (value->unknown_bits[lane] ^ unknown_bits[lane]) & lane_filter(partly, lane);
    value->partly_known |= partly;
    if (taint)
        add_taint(value, partly, taint);
}

static inline uint32_t
moved_bits(uint32_t bits, Transform change)
{
    if (change.swaps)
        return bits >> 16 | bits << 16;
    return change.spread ? (bits >> change.shift & 0xffff) * 0x10001 : bits >> change.shift;
}

/* The half that the operand leaves out may have been all that was unknown. */
static void
transform_unknown_bits(const Value *value, Transform change, Value *room)
{
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        uint32_t bits = moved_bits(value_unknown_bits(value, lane), change) & change.keep;

        room->unknown_bits[lane] = change.add ? bits_from_lowest(bits) : bits;
    }
    room->unknown &= lanes_other_than(room->unknown_bits, 0);
}

VECTORISED const Value *
transform_value(const Value *value, const Transform *transform, Value *room)
{
    Transform change = *transform;

    memcpy(room, value, offsetof(Value, unknown_bits));
    if (value->unknown & value->partly_known)
        transform_unknown_bits(value, change, room);
    if (change.shift || change.spread)
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            room->lanes[lane] = moved_bits(room->lanes[lane], change);
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        room->lanes[lane] = ((room->lanes[lane] & change.keep) ^ change.flip) + change.add;
    room->truth = ~room->truth; /* all that can be done to a predicate */
    if (room->sloped) {
        /* Inverting a number or a predicate turns its trend round. */
        bool negates = (change.flip == UINT32_MAX || change.flip == 1) && !change.shift && !change.spread;
        Trend trend = value->trend;

        trend.taint = 0;
        trend.taint = negates ? 0 : trend_taint(trend);
        for (unsigned axis = 0; axis < N_BLOCK_AXES; axis++)
            trend.slope[axis] = (int32_t) - (uint32_t) trend.slope[axis];
        value_set_trend(room, room->sloped, trend);
    }
    return room;
}
