#include "layout/run/domain.h"

#include "base/integers.h"

#include <string.h>

#define STEEPEST_SLOPE (INT64_C(1) << 44)

enum {
    LONGEST_PERIOD = 1 << 16,
};

void
domain_init(Domain *domain)
{
    *domain = (Domain){ .n_axes = N_BLOCK_AXES, .other_blocks = g_array_new(FALSE, FALSE, sizeof(BlockBox)) };
    for (unsigned axis = 0; axis < N_AXES; axis++)
        domain->ranges[axis] = (IndexRange){ .stride = 1, .count = 1 };
    for (unsigned i = 0; i < N_LOOP_AXES; i++)
        domain->other_steps[i] = g_array_new(FALSE, FALSE, sizeof(IndexRange));
}

void
domain_clear(Domain *domain)
{
    g_array_unref(domain->other_blocks);
    for (unsigned i = 0; i < N_LOOP_AXES; i++)
        g_array_unref(domain->other_steps[i]);
}

static void
put_aside(Domain *domain, unsigned axis, IndexRange range)
{
    BlockBox box;

    if (axis < N_BLOCK_AXES) {
        memcpy(box.ranges, domain->ranges, sizeof box.ranges);
        box.ranges[axis] = range;
        g_array_append_val(domain->other_blocks, box);
    } else if ((domain->probed >> axis & 1) == 0) {
        g_array_append_val(domain->other_steps[axis - N_BLOCK_AXES], range);
    }
}

static void
cut(Domain *domain, unsigned axis, uint64_t count)
{
    IndexRange *range = &domain->ranges[axis];

    if (count >= range->count)
        return;
    put_aside(domain, axis,
              (IndexRange){ range->first + count * range->stride, range->stride, range->count - count });
    range->count = count;
}

/* Keeps every `period`-th point. */
static void
thin(Domain *domain, unsigned axis, uint32_t period)
{
    IndexRange whole = domain->ranges[axis];

    for (uint32_t i = period; i-- > 0;) {
        IndexRange part = { whole.first + i * whole.stride, whole.stride * period,
                            (whole.count - i - 1) / period + 1 };

        if (i > 0)
            put_aside(domain, axis, part);
        else
            domain->ranges[axis] = part;
    }
}

void
domain_pin(Domain *domain, unsigned axes)
{
    for (unsigned axis = 0; axes != 0 && axis < domain->n_axes; axis++, axes >>= 1)
        if ((axes & 1) != 0)
            cut(domain, axis, 1);
}

void
motion_set(const Domain *domain, Motion *motion, unsigned axis, int64_t slope)
{
    motion->axes &= ~(1U << axis);
    motion->axes |= (unsigned) (slope != 0 && domain->ranges[axis].count > 1) << axis;
    motion->slope[axis] = slope;
    motion->stride[axis] = domain->ranges[axis].stride;
}

/* Sets a slope of base + slope * factor, or pins the axis if that is too steep to compute with. */
static void
set_product(Domain *domain, Motion *motion, unsigned axis, int64_t base, int64_t slope, int64_t factor)
{
    __extension__ __int128 result = base + (__int128) slope * factor;

    if (result > STEEPEST_SLOPE || result < -STEEPEST_SLOPE) {
        cut(domain, axis, 1);
        result = 0;
    }
    motion_set(domain, motion, axis, (int64_t) result);
}

#define FOR_EACH_AXIS(axis, axes)                                                                            \
    for (unsigned rest_ = (axes), axis; rest_ != 0 && ((axis) = __builtin_ctz(rest_), true);                 \
         rest_ &= rest_ - 1)

void
motion_refresh(Domain *domain, Motion *motion)
{
    FOR_EACH_AXIS(axis, motion->axes)
    {
        const IndexRange *range = &domain->ranges[axis];

        if (range->count == 1)
            motion->axes &= ~(1U << axis);
        else if (range->stride != motion->stride[axis])
            set_product(domain, motion, axis, 0, motion->slope[axis], range->stride / motion->stride[axis]);
    }
}

static int64_t
slope_along(const Motion *motion, unsigned axis)
{
    return moves_along(motion, axis) ? motion->slope[axis] : 0;
}

void
motion_add(Domain *domain, Motion *sum, const Motion *term, int64_t factor)
{
    FOR_EACH_AXIS(axis, term->axes)
    set_product(domain, sum, axis, slope_along(sum, axis), term->slope[axis], factor);
}

void
motion_scale(Domain *domain, Motion *motion, int64_t factor)
{
    FOR_EACH_AXIS(axis, motion->axes)
    set_product(domain, motion, axis, 0, motion->slope[axis], factor);
}

void
motion_unify(Domain *domain, Motion *motion, const Motion *other)
{
    FOR_EACH_AXIS(axis, motion->axes | other->axes)
    if (slope_along(motion, axis) != slope_along(other, axis))
        cut(domain, axis, 1);
    motion_refresh(domain, motion);
}

/* Blocks come before loops, since cutting them costs more; among them the gentlest slope comes first. */
static unsigned
next_to_bound(const Motion *motion, unsigned axes)
{
    unsigned chosen = __builtin_ctz(axes);

    FOR_EACH_AXIS(axis, axes)
    if (axis < N_BLOCK_AXES && ABS(motion->slope[axis]) < ABS(motion->slope[chosen]))
        chosen = axis;
    return chosen;
}

void
motion_bound(Domain *domain, Motion *motion, uint64_t fall, uint64_t rise)
{
    for (unsigned axes = motion->axes; axes != 0;) {
        unsigned axis = next_to_bound(motion, axes);
        uint64_t slope = ABS(motion->slope[axis]), reach = 0;
        uint64_t *room = motion->slope[axis] > 0 ? &rise : &fall;

        if (__builtin_mul_overflow(slope, domain->ranges[axis].count - 1, &reach) || reach > *room) {
            cut(domain, axis, *room / slope + 1);
            reach = *room / slope * slope;
        }
        *room -= reach;
        axes &= ~(1U << axis);
    }
    motion_refresh(domain, motion);
}

unsigned
motion_align(Domain *domain, Motion *motion, uint64_t modulus, bool keeps_remainder)
{
    unsigned creeping = 0;

    FOR_EACH_AXIS(axis, motion->axes)
    {
        uint64_t slope = ABS(motion->slope[axis]), count = domain->ranges[axis].count;
        uint64_t period = modulus / greatest_common_divisor(modulus, slope % modulus);
        /* Cutting makes a box for each quotient, and a remainder that is used may still differ at every
         * point. */
        double n_cuts =
            keeps_remainder ? (double) count : MIN((double) count, (double) count * slope / modulus + 1);

        if (period == 1)
            continue;
        if (period <= LONGEST_PERIOD && (double) period < n_cuts && (domain->probed >> axis & 1) == 0)
            thin(domain, axis, period);
        else
            creeping |= 1U << axis;
    }
    motion_refresh(domain, motion);
    return creeping & motion->axes;
}
