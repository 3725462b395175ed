/* The blocks and loop steps that one run stands for.
 *
 * The interpreter runs the first point of a box of block indices and loop steps. With each value it carries
 * how the value moves along each axis of the box. Wherever the other points might behave differently, at an
 * address, a branch or an operator that is not linear, it shrinks the box until they cannot, and puts the
 * rest aside for later runs. What a run records then counts once for every point left in the box. Shrinking
 * is always safe, so the shortcut is exact: at worst every point gets a run of its own. */
#pragma once

#include "trace/tally.h"

enum {
    N_LOOP_AXES = MAX_FOLDED_LOOPS, /* loops nested deeper run step by step */
    N_AXES = N_BLOCK_AXES + N_LOOP_AXES,
};

typedef struct {
    IndexRange ranges[N_AXES];
    unsigned n_axes;
    GArray *other_blocks;             /* BlockBox: what has been put aside */
    GArray *other_steps[N_LOOP_AXES]; /* IndexRange */
    unsigned probed; /* a bit for a loop axis that must stay one run of steps, and whose rest is dropped */
} Domain;

/* How much a value grows from one point to the next along each axis. */
typedef struct {
    unsigned axes;           /* a bit for each along which it moves; the other entries mean nothing */
    uint32_t stride[N_AXES]; /* of the axis when the slope was taken */
    int64_t slope[N_AXES];
} Motion;

void domain_init(Domain *domain);
void domain_clear(Domain *domain);

/* Keeps only the first point along these axes. */
void domain_pin(Domain *domain, unsigned axes);

/* Brings a motion up to date with the box. The functions below need that, and keep it so. */
void motion_refresh(Domain *domain, Motion *motion);
void motion_set(const Domain *domain, Motion *motion, unsigned axis, int64_t slope);
void motion_add(Domain *domain, Motion *sum, const Motion *term, int64_t factor);
void motion_scale(Domain *domain, Motion *motion, int64_t factor);
/* Pins the axes along which the two differ. */
void motion_unify(Domain *domain, Motion *motion, const Motion *other);

/* Shrinks the box until the value falls by `fall` and rises by `rise` at most. */
void motion_bound(Domain *domain, Motion *motion, uint64_t fall, uint64_t rise);
/* Thins axes out until the value moves by multiples of `modulus`, where that makes fewer boxes than cutting
 * them. Returns the axes along which it still moves by less. */
unsigned motion_align(Domain *domain, Motion *motion, uint64_t modulus, bool keeps_remainder);

static inline bool
moves_along(const Motion *motion, unsigned axis)
{
    return (motion->axes >> axis & 1) != 0;
}
