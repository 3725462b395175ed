/* The addresses of a memory instruction, and the request that it makes. */
#pragma once

#include "sass/run/issue.h"

typedef struct {
    uint32_t low[WARP_LANES], high[WARP_LANES]; /* the second only of wide addresses */
    uint32_t unknown;
    Cause cause;
    Trend trend; /* of the lower word */
    Taint high_taint;
} Addresses;

static inline uint64_t
wide_address(const Addresses *at, unsigned lane)
{
    return (uint64_t) at->high[lane] << 32 | at->low[lane];
}

static inline Taint
address_taint(const Addresses *at)
{
    return trend_taint(at->trend) | at->high_taint;
}

static inline Space
window_space(uint32_t high)
{
    switch (high) {
    case WINDOW_SHARED:
        return SPACE_SHARED;
    case WINDOW_LOCAL:
        return SPACE_LOCAL;
    case WINDOW_CONSTANT:
    case WINDOW_PARAMETERS:
        return SPACE_CONSTANT;
    default:
        return SPACE_GLOBAL;
    }
}

/* For ldmatrix and stmatrix, where half of a lane's register lies: in the row whose address some lane gives.
 */
typedef struct {
    unsigned lane, offset_bytes;
} Element;

/* Lane t holds elements 2 (t % 4) and the next of row t / 4; transposed, of column t / 4. */
static inline Element
matrix_element(const Issue *issue, unsigned matrix, unsigned lane, unsigned half)
{
    unsigned across = 2 * (lane % 4) + half, down = lane / 4;
    bool transposed = issue->step->access->op.transposed;

    return (Element){ MATRIX_ROWS * matrix + (transposed ? across : down), 2 * (transposed ? down : across) };
}

void find_addresses(const Issue *issue, const Address *address, Addresses *restrict at);

/* Counts a request of the issue's instruction. */
void issue_request(const Issue *issue, RequestKey *key);
/* Likewise for a tile operation, whose operands it completes. False if they are wrong. One without a size is
 * not counted: the caller notes GAP_UNKNOWN_SIZE. */
bool issue_tile(const Issue *issue, TileOperands *tiles);
/* Each counts the instruction's request if it makes one. If its data matters, it finds the addresses and is
 * true. */
bool begin_access(const Issue *issue, Addresses *at);
bool begin_copy(const Issue *issue, Addresses *to, Addresses *from, uint32_t *reading);
/* Keeps the request that the issue would make if its undecided lanes took part, provided that all its
 * addresses are known. Other instructions than plain shared accesses and cp.async are passed over. */
void add_example(const Issue *issue);
