/* One run of a block stands for a set of blocks. A trend says how a value differs among them, and the set
 * shrinks whenever some of them could behave differently. */
#pragma once

#include "sass/run/block_list.h"

/* Bits 0 to 2 say that a value depends on blockIdx.x, .y or .z in a way that is not followed. */
typedef uint8_t Taint;

enum {
    TAINT_BLOCK = (1 << N_BLOCK_AXES) - 1,
    TAINT_ORDER = 1 << N_BLOCK_AXES, /* it is one of the results that an atomic or a race could have given */
};

/* Unless it is tainted, a value grows by `slope` for each step along an axis of a box. In a list it differs
 * from the first block's by slope[0] times a table. */
typedef struct {
    int32_t slope[N_BLOCK_AXES];
    Taint taint;
    Taint table_axes; /* those that the table may depend on */
    uint16_t table;
} Trend;

/* The first block of the set is the one that runs. */
typedef struct {
    IndexRange ranges[N_BLOCK_AXES]; /* a box; with a list, only its first block */
    BlockList *list;
    /* A box that would have to be cut into many is better run as a list. If that is allowed, the box stays as
     * it is and the run stops. */
    bool may_become_list, wants_list;
    bool ignores_pins; /* while a value is read that decides nothing */
} BlockSet;

/* Everything that the trend depends on, slopes included. */
static inline Taint
trend_taint(Trend trend)
{
    if (trend.table)
        return trend.taint | trend.table_axes;
    return trend.taint | (trend.slope[0] != 0) | (trend.slope[1] != 0) << 1 | (trend.slope[2] != 0) << 2;
}

static inline TableTerm
trend_term(Trend trend)
{
    return (TableTerm){ trend.table, trend.slope[0] };
}

static inline Trend
trend_of_term(TableTerm term, Taint axes)
{
    return term.table && term.factor ? (Trend){ { term.factor }, .table_axes = axes, .table = term.table }
                                     : (Trend){ .taint = 0 };
}

uint64_t set_volume(const BlockSet *set);

/* Of `factor` times the index along an axis. */
Trend trend_of_index(const BlockSet *set, unsigned axis, int32_t factor);
/* Leaves out what no longer differs among the blocks. */
Trend trend_within(const BlockSet *set, Trend trend);
/* sum + term * scale. */
Trend trend_add(const BlockSet *set, Trend sum, Trend term, uint32_t scale);

/* Fills in how many of the blocks see a value with this trend moved by each multiple of `unit`, modulo
 * `n_shifts` of those. Both are powers of two, and each slope is a multiple of the unit. */
void set_count_shifts(const BlockSet *set, Trend trend, unsigned unit, unsigned n_shifts, uint64_t *blocks);

/* Keeps the blocks that share the first one's index along the axes of the taint. */
void box_pin(BlockSet *set, Taint taint);
/* Keeps blocks in which a value with this trend is the first one's plus a multiple of `unit`, which is a
 * power of two, or 0 if the value must be the same. */
void box_pin_trend(BlockSet *set, Trend trend, uint32_t unit);
/* Shrinks a box until a number with this slope falls by at most `room_below` and rises by at most
 * `room_above`. */
void box_limit(BlockSet *set, const int64_t slope[N_BLOCK_AXES], uint64_t room_below, uint64_t room_above);
/* The same where the limit recurs, as when a product wraps in a division by a constant. */
void box_limit_to_period(BlockSet *set, const int64_t slope[N_BLOCK_AXES], uint64_t room_below,
                         uint64_t room_above);
