/* The values that an index can take, as far as its source tells. */
#pragma once

#include "fix/edit/syntax.h"

#define UNBOUNDED (INT64_C(1) << 31)

/* Both ends are included. */
typedef struct {
    int64_t low, high;
    bool needs_block_shape; /* it holds only for blocks up to the size that was run */
} Interval;

typedef struct {
    Dim3 block;
    GHashTable *known; /* Interval by node */
    unsigned depth;
} Intervals;

Intervals *intervals_new(Dim3 block);
void intervals_free(Intervals *intervals);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Intervals, intervals_free)

Interval interval_of(Intervals *intervals, const SyntaxNode *node);
Interval interval_sum(Interval a, Interval b);
Interval interval_union(Interval a, Interval b);
Interval interval_scaled(Interval interval, int64_t factor);

static const Interval any_value = { -UNBOUNDED, UNBOUNDED };
