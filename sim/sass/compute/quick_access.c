/* Quick ways for the common loads and stores of whole words. Each is false, with nothing done, if anything is
 * amiss, and then loads.c goes lane by lane. */
#include "sass/compute/private.h"

enum {
    GROUP_LANES = sizeof(EightLanes) / sizeof(uint32_t),
    N_GROUPS = WARP_LANES / GROUP_LANES,
};

static inline uint32_t
word_at(const uint8_t *bytes)
{
    uint32_t word;

    memcpy(&word, bytes, sizeof word);
    return word;
}

#define GATHER(bytes, at)                                                                                    \
    (EightLanes)                                                                                             \
    {                                                                                                        \
        word_at((bytes) + (at)[0]), word_at((bytes) + (at)[1]), word_at((bytes) + (at)[2]),                  \
            word_at((bytes) + (at)[3]), word_at((bytes) + (at)[4]), word_at((bytes) + (at)[5]),              \
            word_at((bytes) + (at)[6]), word_at((bytes) + (at)[7])                                           \
    }

static inline __attribute__((always_inline)) void
learn_pattern(SharedPattern *restrict pattern, const uint32_t *restrict lanes)
{
    uint32_t least = UINT32_MAX, greatest = 0, low_bits = 0, unlike_first = 0, unlike_lower_half = 0,
             out_of_order = 0;

    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        pattern->lanes[lane] = lanes[lane];
        least = MIN(least, lanes[lane]);
        greatest = MAX(greatest, lanes[lane]);
        low_bits |= lanes[lane] ^ lanes[0];
        out_of_order |= (lanes[lane] - 4 * lane) ^ lanes[0];
    }
    for (unsigned lane = 0; lane < WARP_LANES / 2; lane++) {
        unlike_first |= (lanes[lane] ^ lanes[0]) | (lanes[WARP_LANES / 2 + lane] ^ lanes[WARP_LANES / 2]);
        unlike_lower_half |= lanes[lane] ^ lanes[WARP_LANES / 2 + lane];
    }
    pattern->least = least;
    pattern->span = greatest - least;
    pattern->low_bits = low_bits;
    pattern->shape = !unlike_first        ? SHAPE_ONE_WORD_A_HALF
                     : !unlike_lower_half ? SHAPE_EQUAL_HALVES
                     : !out_of_order      ? SHAPE_ROW
                                          : SHAPE_ANY;
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        pattern->offsets[lane] = lanes[lane] - least;
}

/* The pattern of the access's base register, and where its least address lies. NULL if it must go lane by
 * lane. A kernel uses one base for many accesses, so the pattern is mostly known already. */
static inline __attribute__((always_inline)) const SharedPattern *
find_shared_pattern(const Issue *issue, uint8_t **bytes)
{
    const Access *access = issue->step->access;
    Resident *resident = issue->cluster->resident;
    const Value *base = issue_input(issue, &access->address.base[0], NULL);
    const Value *uniform = issue_input(issue, &access->address.uniform[0], NULL);
    SharedPattern *pattern =
        &resident->patterns[access->address.base[0].id % G_N_ELEMENTS(resident->patterns)];
    uint32_t lanes[WARP_LANES], differs = 0, shift = __builtin_ctz(access->address.scale);

    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        lanes[lane] = base->lanes[lane] << shift;
        differs |= lanes[lane] ^ pattern->lanes[lane];
    }
    if (differs)
        learn_pattern(pattern, lanes);

    uint32_t start = (pattern->least + (uint32_t) access->address.offset + uniform->lanes[0]) & OFFSET_BITS;

    *bytes = issue->block->memory.bytes + start;
    return ~issue->lanes | base->unknown | uniform->unknown |
                       ((start | pattern->low_bits) & (access->size_bytes - 1)) ||
                   (uint64_t) start + pattern->span + access->size_bytes > resident->shared_end_bytes
               ? NULL
               : pattern;
}

VECTORISED bool
load_shared_quickly(const Issue *issue)
{
    const Access *access = issue->step->access;
    uint8_t *bytes;
    const SharedPattern *pattern = find_shared_pattern(issue, &bytes);
    Value *value = &issue->warp->registers[access->data[0]];

    if (!pattern)
        return false;
    for (const uint8_t *end = bytes + access->size_bytes; bytes < end; bytes += 4, value++) {
        EightLanes *groups = (EightLanes *) value->lanes;

        if (pattern->shape == SHAPE_ONE_WORD_A_HALF) {
            groups[0] = groups[1] = (EightLanes){ 0 } + word_at(bytes + pattern->offsets[0]);
            groups[2] = groups[3] = (EightLanes){ 0 } + word_at(bytes + pattern->offsets[WARP_LANES / 2]);
        } else if (pattern->shape == SHAPE_ROW) {
            for (unsigned i = 0; i < N_GROUPS; i++)
                groups[i] = ((const EightLanes *) bytes)[i];
        } else if (pattern->shape == SHAPE_EQUAL_HALVES) {
            for (size_t i = 0; i < N_GROUPS / 2; i++)
                groups[i] = groups[i + N_GROUPS / 2] = GATHER(bytes, &pattern->offsets[GROUP_LANES * i]);
        } else {
            for (size_t i = 0; i < N_GROUPS; i++)
                groups[i] = GATHER(bytes, &pattern->offsets[GROUP_LANES * i]);
        }
        value->unknown = 0;
    }
    return true;
}

static inline bool
data_is_known(const Issue *issue)
{
    const Access *access = issue->step->access;
    uint32_t unknown = 0;

    for (unsigned word = 0; word < access->size_bytes / 4U; word++)
        unknown |= issue->warp->registers[access->data[0] + word].unknown;
    return !(unknown & issue->lanes);
}

VECTORISED bool
store_shared_quickly(const Issue *issue)
{
    const Access *access = issue->step->access;
    uint8_t *bytes;
    const SharedPattern *pattern = find_shared_pattern(issue, &bytes);
    const Value *value = &issue->warp->registers[access->data[0]];

    if (!pattern || !data_is_known(issue))
        return false;
    for (const uint8_t *end = bytes + access->size_bytes; bytes < end; bytes += 4, value++) {
        if (pattern->shape == SHAPE_ROW)
            memcpy(bytes, value->lanes, sizeof value->lanes);
        else
            for (unsigned lane = 0; lane < WARP_LANES; lane++)
                memcpy(bytes + pattern->offsets[lane], &value->lanes[lane], 4);
    }
    return true;
}

/* The bytes of a whole warp whose lanes follow one another in one allocation; else NULL. */
static inline __attribute__((always_inline)) uint8_t *
find_global_row(const Issue *issue, unsigned uses)
{
    const Access *access = issue->step->access;
    const Address *address = &access->address;
    const Value *low = issue_input(issue, &address->base[0], NULL),
                *high = issue_input(issue, &address->base[1], NULL);
    const Value *uniform = issue_input(issue, &address->uniform[0], NULL),
                *uniform_high = issue_input(issue, &address->uniform[1], NULL);
    uint32_t size_bytes = access->size_bytes;
    uint32_t amiss = ~issue->lanes | low->unknown | high->unknown | uniform->unknown | uniform_high->unknown |
                     (low->lanes[WARP_LANES - 1] < low->lanes[0]);
    uint64_t start = ((uint64_t) high->lanes[0] << 32 | low->lanes[0]) + address->offset +
                     ((uint64_t) uniform_high->lanes[0] << 32 | uniform->lanes[0]);

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        amiss |=
            ((low->lanes[lane] - size_bytes * lane) ^ low->lanes[0]) | (high->lanes[lane] ^ high->lanes[0]);
    return amiss || start & (size_bytes - 1) ? NULL
                                             : find_device_span(issue, start, WARP_LANES * size_bytes, uses);
}

static inline __attribute__((always_inline)) void
load_row(unsigned n_words, Value *restrict values, const uint8_t *restrict bytes)
{
    for (size_t lane = 0; lane < WARP_LANES; lane++)
        for (size_t word = 0; word < n_words; word++)
            values[word].lanes[lane] = word_at(bytes + 4 * (lane * n_words + word));
    for (unsigned word = 0; word < n_words; word++)
        values[word].unknown = 0;
}

VECTORISED bool
load_global_quickly(const Issue *issue)
{
    const Access *access = issue->step->access;
    const uint8_t *bytes = find_global_row(issue, USE_READ);
    Value *values = &issue->warp->registers[access->data[0]];

    if (!bytes)
        return false;
    if (access->size_bytes == 4)
        load_row(1, values, bytes);
    else if (access->size_bytes == 16)
        load_row(4, values, bytes);
    else
        load_row(access->size_bytes / 4, values, bytes);
    return true;
}

static inline __attribute__((always_inline)) void
store_row(unsigned n_words, const Value *restrict values, uint8_t *restrict bytes, uint8_t *restrict known)
{
    for (size_t lane = 0; lane < WARP_LANES; lane++)
        for (size_t word = 0; word < n_words; word++)
            memcpy(bytes + 4 * (lane * n_words + word), &values[word].lanes[lane], 4);
    memset(known, WHOLE_WORD_KNOWN, (size_t) WARP_LANES * n_words);
}

VECTORISED bool
store_global_quickly(const Issue *issue)
{
    const Access *access = issue->step->access;
    const DeviceMemory *device = issue->cluster->program->setup->device;
    uint8_t *bytes = data_is_known(issue) ? find_global_row(issue, USE_WRITE) : NULL;
    const Value *values = &issue->warp->registers[access->data[0]];

    if (!bytes)
        return false;

    uint8_t *known = device->known + (bytes - device->bytes) / 4;

    if (access->size_bytes == 4)
        store_row(1, values, bytes, known);
    else if (access->size_bytes == 16)
        store_row(4, values, bytes, known);
    else
        store_row(access->size_bytes / 4, values, bytes, known);
    return true;
}
