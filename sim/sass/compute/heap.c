/* A kernel's malloc and free. Blocks come in powers of two, and those that are freed are kept in a list for
 * each size. All of that lies in the heap itself, so a launch that changes the lists is seen to change
 * memory. */
#include "sass/compute/private.h"

enum {
    ARGUMENT_REGISTER = FIRST_REGISTER + 4, /* and the result's */
    HEADER_BYTES = 16,                      /* what malloc aligns to */
    N_SIZES = 30,
    STATE_BYTES = 256,
};

/* Offsets in the heap, of which 0 is none. */
typedef struct {
    uint32_t used_bytes;
    uint32_t first_free[N_SIZES];
} HeapState;

typedef struct {
    uint32_t size_log;
    uint32_t next_free;
    uint32_t is_in_use;
} Header;

G_STATIC_ASSERT(sizeof(HeapState) <= STATE_BYTES && sizeof(Header) <= HEADER_BYTES);

bool
may_use_heap(const Listing *listing)
{
    const ElfImage *image = cubin_image(listing->cubin);

    for (size_t i = 0; i < image->n_symbols; i++)
        if (strcmp(image->symbols[i].name, "malloc") == 0 || strcmp(image->symbols[i].name, "free") == 0)
            return true;
    return false;
}

/* NULL once the launch has stopped. */
static void *
heap_bytes(const Issue *issue, unsigned lane, uint32_t offset, size_t size_bytes)
{
    uint8_t *bytes = find_device_bytes(issue, lane, issue->cluster->resident->options->heap + offset,
                                       size_bytes, USE_READ | USE_WRITE);

    if (bytes)
        mark_written(issue, bytes, size_bytes);
    return bytes;
}

static uint64_t
allocate(const Issue *issue, unsigned lane, HeapState *state, uint64_t size_bytes)
{
    unsigned size_log = g_bit_storage(MIN(size_bytes, HEAP_BYTES) + HEADER_BYTES - 1);
    uint32_t offset = state->first_free[size_log];
    bool is_new = offset == 0;

    if (is_new && (uint64_t) STATE_BYTES + state->used_bytes + (1U << size_log) > HEAP_BYTES)
        return 0;
    offset = is_new ? STATE_BYTES + (state->used_bytes & -HEADER_BYTES) : offset;

    Header *header = heap_bytes(issue, lane, offset, HEADER_BYTES);

    if (!header)
        return 0;
    state->used_bytes += is_new ? 1U << size_log : 0;
    state->first_free[size_log] = is_new ? 0 : header->next_free & -HEADER_BYTES;
    *header = (Header){ .size_log = size_log, .is_in_use = true };
    return issue->cluster->resident->options->heap + offset + HEADER_BYTES;
}

static void
release(const Issue *issue, unsigned lane, HeapState *state, uint64_t address)
{
    uint64_t offset = address - HEADER_BYTES - issue->cluster->resident->options->heap;
    bool is_within = offset >= STATE_BYTES && offset < HEAP_BYTES && offset % HEADER_BYTES == 0;
    Header *header = is_within ? heap_bytes(issue, lane, offset, HEADER_BYTES) : NULL;

    if (!header || header->is_in_use != true || header->size_log >= N_SIZES) {
        issue_fail(issue, "free() is given memory that malloc() did not return, or that is free already");
        return;
    }
    header->is_in_use = false;
    header->next_free = state->first_free[header->size_log];
    state->first_free[header->size_log] = offset;
}

bool
call_heap(const Issue *issue, bool allocates)
{
    GMutex *lock = issue->cluster->resident->memory_lock;
    const Value *argument = &issue->warp->registers[ARGUMENT_REGISTER];
    uint32_t results[2][WARP_LANES] = { { 0 } };

    if (!issue->cluster->resident->options->heap || !check_registers(issue, ARGUMENT_REGISTER, 2))
        return false;
    g_mutex_lock(lock);

    HeapState *state = heap_bytes(issue, first_lane(issue->lanes), 0, STATE_BYTES);

    FOR_EACH_LANE (lane, state ? issue->lanes : 0) {
        uint64_t number = (uint64_t) argument[1].lanes[lane] << 32 | argument[0].lanes[lane];
        uint64_t address = allocates ? allocate(issue, lane, state, number) : 0;

        if (!allocates && number != 0)
            release(issue, lane, state, number);
        results[0][lane] = address;
        results[1][lane] = address >> 32;
    }
    g_mutex_unlock(lock);
    for (unsigned word = 0; word < 2; word++)
        warp_write(issue->warp, ARGUMENT_REGISTER + word, issue->lanes, results[word]);
    return true;
}
