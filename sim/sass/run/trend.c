#include "sass/run/trend.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A grid too large for one list stays in boxes if they hold more blocks than this. */
    FEW_BLOCKS = 64,
    MAX_SHIFTS = 32,
};

uint64_t
set_volume(const BlockSet *set)
{
    if (set->list)
        return block_list_blocks(set->list)->len;
    return (uint64_t) set->ranges[0].count * set->ranges[1].count * set->ranges[2].count;
}

static Taint
moving_axes(const BlockSet *set)
{
    if (set->list)
        return block_list_moving_axes(set->list);
    return (set->ranges[0].count > 1) | (set->ranges[1].count > 1) << 1 | (set->ranges[2].count > 1) << 2;
}

Trend
trend_of_index(const BlockSet *set, unsigned axis, int32_t factor)
{
    Trend trend = { .taint = 0 };
    TableTerm term;

    if (!(moving_axes(set) >> axis & 1))
        return trend;
    if (!set->list) {
        trend.slope[axis] = factor;
        return trend;
    }
    if (!block_list_axis_term(set->list, axis, &term))
        return (Trend){ .taint = 1 << axis };
    term.factor = (int32_t) ((uint32_t) term.factor * factor);
    return trend_of_term(term, 1 << axis);
}

Trend
trend_within(const BlockSet *set, Trend trend)
{
    Taint moving = moving_axes(set);
    int32_t least, greatest;

    trend.taint &= moving | ~TAINT_BLOCK;
    if (!trend.table) {
        for (unsigned axis = 0; axis < N_BLOCK_AXES; axis++)
            trend.slope[axis] = moving >> axis & 1 ? trend.slope[axis] : 0;
        return trend;
    }
    table_range(set->list, trend.table, &least, &greatest);
    trend.table_axes &= moving;
    return least != greatest ? trend : (Trend){ .taint = trend.taint };
}

Trend
trend_add(const BlockSet *set, Trend sum, Trend term, uint32_t scale)
{
    Taint axes = sum.table_axes | term.table_axes;
    TableTerm total;

    for (unsigned axis = 0; axis < N_BLOCK_AXES; axis++)
        term.slope[axis] = (int32_t) ((uint32_t) term.slope[axis] * scale);
    if (sum.table && term.table && sum.table != term.table) {
        Taint taint = sum.taint | term.taint;

        if (!block_list_add_terms(set->list, (TableTerm[N_BLOCK_AXES]){ trend_term(sum), trend_term(term) },
                                  &total))
            return (Trend){ .taint = taint | axes };
        sum = trend_of_term(total, axes);
        sum.taint = taint;
        return sum;
    }
    for (unsigned axis = 0; axis < N_BLOCK_AXES; axis++)
        sum.slope[axis] = (int32_t) ((uint32_t) sum.slope[axis] + (uint32_t) term.slope[axis]);
    sum.taint |= term.taint;
    sum.table_axes = axes;
    sum.table |= term.table;
    return sum;
}

void
set_count_shifts(const BlockSet *set, Trend trend, unsigned unit, unsigned n_shifts, uint64_t *blocks)
{
    memset(blocks, 0, n_shifts * sizeof *blocks);
    if (set->list) {
        const OffsetGroups *groups = table_groups(set->list, trend.table);

        for (uint32_t i = 0; i < groups->n; i++)
            blocks[groups->offsets[i] * (uint32_t) trend.slope[0] / unit % n_shifts] += groups->sizes[i];
        return;
    }
    blocks[0] = 1;
    for (unsigned axis = 0; axis < N_BLOCK_AXES; axis++) {
        uint64_t before[MAX_SHIFTS];

        memcpy(before, blocks, n_shifts * sizeof *blocks);
        memset(blocks, 0, n_shifts * sizeof *blocks);
        for (unsigned step = 0; step < n_shifts && step < set->ranges[axis].count; step++)
            for (unsigned shift = 0; shift < n_shifts; shift++)
                blocks[(shift + step * trend.slope[axis] / unit) % n_shifts] +=
                    before[shift] * ((set->ranges[axis].count - step + n_shifts - 1) / n_shifts);
    }
}

/* For a cut that is likely to be made again and again in the rest of the box. */
static void
shrink_or_list(BlockSet *set, const BlockSet *smaller)
{
    if (set->may_become_list && 2 * set_volume(smaller) <= set_volume(set) &&
        (set_volume(set) <= MAX_LISTED_BLOCKS || set_volume(smaller) <= FEW_BLOCKS))
        set->wants_list = true;
    else
        *set = *smaller;
}

void
box_pin(BlockSet *set, Taint taint)
{
    Taint axes = taint & moving_axes(set);
    BlockSet pinned;

    if (!axes || set->ignores_pins)
        return;
    pinned = *set;
    for (unsigned axis = 0; axis < N_BLOCK_AXES; axis++) {
        if (axes >> axis & 1 && set->list)
            block_list_split_along(set->list, axis);
        if (axes >> axis & 1)
            pinned.ranges[axis].count = 1;
    }
    shrink_or_list(set, &pinned);
}

void
box_pin_trend(BlockSet *set, Trend trend, uint32_t unit)
{
    Taint taint = trend.taint;

    if (trend.table && !set->ignores_pins && (uint32_t) trend.slope[0] & (unit - 1))
        block_list_split_by(set->list, trend_term(trend), unit - 1);
    for (unsigned axis = 0; axis < N_BLOCK_AXES && !trend.table; axis++)
        taint |= ((uint32_t) trend.slope[axis] & (unit - 1)) != 0 ? 1 << axis : 0;
    if (taint)
        box_pin(set, taint);
}

void
box_limit(BlockSet *set, const int64_t slope[N_BLOCK_AXES], uint64_t room_below, uint64_t room_above)
{
    for (unsigned axis = 0; axis < N_BLOCK_AXES; axis++) {
        if (slope[axis] == 0)
            continue;

        uint64_t *room = slope[axis] < 0 ? &room_below : &room_above;
        uint64_t stride = llabs(slope[axis]);
        uint64_t steps = MIN(set->ranges[axis].count - 1, *room / stride);

        set->ranges[axis].count = steps + 1;
        *room -= steps * stride;
    }
}

void
box_limit_to_period(BlockSet *set, const int64_t slope[N_BLOCK_AXES], uint64_t room_below,
                    uint64_t room_above)
{
    BlockSet period = *set;

    box_limit(&period, slope, room_below, room_above);
    if (memcmp(period.ranges, set->ranges, sizeof period.ranges) != 0)
        shrink_or_list(set, &period);
}
