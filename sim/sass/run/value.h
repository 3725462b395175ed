/* What the interpreter computes with. Beside its 32 lanes a value says which of them are unknown and why, and
 * how they would differ in the other blocks that the running block stands for. */
#pragma once

#include "base/vectorised.h"
#include "model/divergence.h"
#include "sass/run/trend.h"

#include <string.h>

#define ALL_BITS UINT32_MAX
#define SIGN_BIT 0x80000000U

typedef enum {
    CAUSE_UNSET,        /* a register that was never written */
    CAUSE_UNWRITTEN,    /* a load of shared or local memory that was never written */
    CAUSE_ARGUMENT,     /* `detail` is the parameter */
    CAUSE_BUFFER,       /* a load; `detail` is the buffer */
    CAUSE_STRAY,        /* a load outside every buffer */
    CAUSE_UNDEFINED,    /* an instruction with no definition */
    CAUSE_DRIVER,       /* a constant that the driver sets; `detail` is its offset */
    CAUSE_ORDER,        /* the order in which threads or blocks get somewhere */
    CAUSE_ASYNCHRONOUS, /* memory that a copy wrote with unknown data */
    CAUSE_NOT_COPIED,   /* a tile whose data is given, and was left out to save time */
    CAUSE_NO_MBARRIER,  /* shared memory, once an mbarrier was used that is not known */
    CAUSE_ABSENT_LANE,  /* a shuffle from a lane that takes no part */
    CAUSE_APPROXIMATE,  /* a load of what an earlier launch has worked out with special functions */
} CauseKind;

typedef struct {
    uint32_t instruction; /* its index in the listing */
    uint16_t detail;
    uint8_t kind;
} Cause;

typedef struct {
    _Alignas(32) uint32_t lanes[WARP_LANES]; /* so that no vector load straddles cache lines */
    uint32_t unknown;                        /* a mask of lanes, like the next three */
    uint32_t truth;                          /* of a predicate, whose lanes are 0 or 1 */
    uint32_t sloped;                         /* follow trend.slope */
    uint32_t tainted;                        /* carry trend.taint */
    Cause cause;
    Trend trend;
    /* Of the unknown lanes, those in which only `unknown_bits` are unknown. They may be tainted, and are
     * never sloped. */
    uint32_t partly_known;
    _Alignas(32) uint32_t unknown_bits[WARP_LANES];
} Value;

/* How an operand's sign, bars or suffix change its bits, in the order of the fields. */
typedef struct {
    uint8_t shift;
    bool spread; /* the low half fills both */
    bool swaps;  /* with a shift of 16, the halves change places */
    uint32_t keep, flip, add;
} Transform;

/* What RZ reads as. */
extern const Value zero_value;

static inline bool
value_varies(const Value *value, uint32_t lanes)
{
    return ((value->sloped | value->tainted) & lanes) != 0;
}

/* The lowest one and all bits above it, which a carry from there can reach. */
static inline uint32_t
bits_from_lowest(uint32_t bits)
{
    return bits | -bits;
}

static inline uint32_t
lanes_other_than(const uint32_t numbers[WARP_LANES], uint32_t number)
{
    uint32_t lanes = 0;

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        lanes |= (uint32_t) (numbers[lane] != number) << lane;
    return lanes;
}

static inline uint32_t
value_unknown_bits(const Value *value, unsigned lane)
{
    return lane_filter(value->unknown, lane) &
           (value->unknown_bits[lane] | ~lane_filter(value->partly_known, lane));
}

static inline void
value_clear_marks(Value *value, uint32_t lanes)
{
    value->unknown &= ~lanes;
    value->sloped &= ~lanes;
    value->tainted &= ~lanes;
}

/* memcpy() would move half as much at a time, and then the next wide load has to wait. */
typedef uint32_t EightLanes __attribute__((vector_size(32), aligned(4), may_alias));

/* Sets some lanes, and leaves the others. */
static inline void
value_write(Value *restrict value, uint32_t lanes, const uint32_t *restrict numbers)
{
    if (lanes == ALL_LANES)
        for (unsigned lane = 0; lane < WARP_LANES; lane += 8)
            *(EightLanes *) &value->lanes[lane] = *(const EightLanes *) &numbers[lane];
    else
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            value->lanes[lane] ^= (value->lanes[lane] ^ numbers[lane]) & lane_filter(lanes, lane);
    value_clear_marks(value, lanes);
}

/* Sets every lane to a known number. */
static inline void
value_fill(Value *value, uint32_t number)
{
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        value->lanes[lane] = number;
    value->truth = number ? ALL_LANES : 0;
    value_clear_marks(value, ALL_LANES);
}

/* Brings `truth` up to date with the lanes. */
static inline void
value_refresh_truth(Value *value)
{
    uint32_t truth = 0;

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        truth |= (value->lanes[lane] & 1) << lane;
    value->truth = truth;
}

/* Zeroed memory for something that holds Values; free() releases it. */
void *values_allocate(size_t size_bytes);

/* The trend that the known ones among these lanes share. What no longer differs among the blocks is left out.
 */
Trend value_trend(const Value *value, uint32_t lanes, const BlockSet *box);
Taint value_taint(const Value *value, uint32_t lanes, const BlockSet *box);
/* Likewise, with what the known bits of the unknown lanes depend on. */
Taint value_taint_of_bits(const Value *value, uint32_t lanes, const BlockSet *box);
/* Whether the lanes all hold the same number. */
bool value_is_uniform(const Value *value, uint32_t lanes);

/* Each sets some lanes and leaves the others. */
void value_set_trend(Value *value, uint32_t lanes, Trend trend);
void value_forget(Value *value, uint32_t lanes, Cause cause);
/* Makes only these bits of each lane unknown. The others depend on `taint`. */
void value_forget_bits(Value *value, uint32_t lanes, const uint32_t unknown_bits[WARP_LANES], Cause cause,
                       Taint taint);

/* Returns `room`, with the changed value in it. */
const Value *transform_value(const Value *value, const Transform *transform, Value *room);
