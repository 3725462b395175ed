/* Turns a kernel's addresses into this machine's, and checks every one. */
#include "sass/compute/private.h"

#include <inttypes.h>

enum {
    FIRST_STACK_BYTES = 64,
    MAX_ANNOUNCED_BYTES = 4096, /* to `before_use`, for the lanes of one access together */
};

static DeviceMemory *
device_of(const Issue *issue)
{
    return issue->cluster->program->setup->device;
}

static void
fail_access(const Issue *issue, unsigned lane, uint64_t size_bytes, const char *where)
{
    const Warp *warp = issue->warp;

    issue_fail(issue,
               "thread (%u,%u,%u) accesses %" PRIu64 " B %s (%s). --compute none prices it all the same",
               warp->thread_index[0][lane], warp->thread_index[1][lane], warp->thread_index[2][lane],
               size_bytes, where, issue->step->instruction->mnemonic);
}

static void
fail_in_device(const Issue *issue, unsigned lane, uint64_t address, uint64_t size_bytes)
{
    const DeviceMemory *device = device_of(issue);
    const Allocation *nearest = NULL;
    uint64_t least = UINT64_MAX;

    for (guint i = 0; i < device->allocations->len && device_spans(device, address); i++) {
        const Allocation *other = &g_array_index(device->allocations, Allocation, i);
        uint64_t end = other->address + other->size_bytes;
        uint64_t distance = address < other->address ? other->address - address : address - MIN(address, end);

        nearest = distance < least ? other : nearest;
        least = MIN(least, distance);
    }

    g_autofree char *where =
        nearest ? g_strdup_printf("out of range, at offset %" PRId64 " of an allocation of %" PRIu64 " B",
                                  (int64_t) (address - nearest->address), nearest->size_bytes)
                : g_strdup_printf("at 0x%" PRIx64 ", which is not in the GPU's memory", address);

    fail_access(issue, lane, size_bytes, where);
}

bool
check_shared_range(const Issue *issue, unsigned lane, uint32_t address, uint32_t size_bytes)
{
    uint32_t end = issue->cluster->resident->shared_end_bytes;

    if (address <= end && size_bytes <= end - address)
        return true;

    g_autofree char *where = g_strdup_printf(
        "out of range, at shared address %u; the block's shared memory ends at %u", address, end);

    fail_access(issue, lane, size_bytes, where);
    return false;
}

static void
use_allocation(const Issue *issue, Allocation *allocation, uint64_t address, uint64_t size_bytes,
               unsigned uses)
{
    const ComputeOptions *options = issue->cluster->resident->options;

    if (options->before_use)
        options->before_use(allocation, address, size_bytes, uses & USE_WRITE, options->data);
    if (uses & ~__atomic_load_n(&allocation->uses, __ATOMIC_RELAXED))
        __atomic_fetch_or(&allocation->uses, uses, __ATOMIC_RELAXED);
}

uint8_t *
find_device_bytes(const Issue *issue, unsigned lane, uint64_t address, uint64_t size_bytes, unsigned uses)
{
    DeviceMemory *device = device_of(issue);
    Allocation *allocation = device_find(device, address, size_bytes);

    if (!allocation) {
        fail_in_device(issue, lane, address, size_bytes);
        return NULL;
    }
    if (uses & USE_READ && allocation->lacks_results && !device_is_known(device, address, size_bytes)) {
        stop_computing(issue, issue_cause(issue, CAUSE_STRAY));
        return NULL;
    }
    use_allocation(issue, allocation, address, size_bytes, uses);
    return device_bytes(device, address);
}

uint8_t *
find_device_span(const Issue *issue, uint64_t address, uint64_t size_bytes, unsigned uses)
{
    Allocation *allocation = device_find(device_of(issue), address, size_bytes);

    if (!allocation || (uses & USE_READ && allocation->lacks_results) ||
        (size_bytes > MAX_ANNOUNCED_BYTES && issue->cluster->resident->options->before_use))
        return NULL;
    use_allocation(issue, allocation, address, size_bytes, uses);
    return device_bytes(device_of(issue), address);
}

/* The bytes are whole words, or lie in one. Other threads may be marking the rest of that word. */
void
mark_written(const Issue *issue, const uint8_t *bytes, size_t size_bytes)
{
    const DeviceMemory *device = device_of(issue);
    size_t offset = bytes - device->bytes;
    uint8_t *known = device->known + offset / 4;
    uint8_t wanted = size_bytes < 4 ? ((1U << size_bytes) - 1) << offset % 4 : WHOLE_WORD_KNOWN;

    for (size_t i = 0; i < (size_bytes + 3) / 4; i++) {
        if ((__atomic_load_n(&known[i], __ATOMIC_RELAXED) & wanted) == wanted)
            continue;
        if (size_bytes < 4)
            __atomic_fetch_or(&known[i], wanted, __ATOMIC_RELAXED);
        else
            __atomic_store_n(&known[i], wanted, __ATOMIC_RELAXED);
    }
}

/* Stacks grow downwards, so each moves to the top of its new room. */
static void
grow_stacks(const Issue *issue, uint32_t depth_bytes)
{
    Resident *resident = issue->cluster->resident;
    size_t n_threads = (size_t) issue->cluster->n_warps * WARP_LANES, old = resident->stack_bytes;
    size_t size = MAX((size_t) 1 << g_bit_storage(depth_bytes - 1), FIRST_STACK_BYTES);

    if (depth_bytes <= old || depth_bytes > STACK_TOP_BYTES)
        return;

    uint8_t *stacks = g_malloc0(n_threads * size);

    for (size_t thread = 1; old > 0 && thread <= n_threads; thread++)
        memcpy(stacks + thread * size - old, resident->stacks + thread * old - old, old);
    g_free(resident->stacks);
    resident->stacks = stacks;
    resident->stack_bytes = size;
}

static uint32_t
stack_depth(uint32_t address)
{
    return STACK_TOP_BYTES - (address & OFFSET_BITS);
}

static uint8_t *
find_local_bytes(const Issue *issue, unsigned lane, uint32_t address, unsigned size_bytes)
{
    const Resident *resident = issue->cluster->resident;
    size_t thread = (size_t) (issue->warp - issue->cluster->warps) * WARP_LANES + lane;

    if (stack_depth(address) >= size_bytes && stack_depth(address) <= resident->stack_bytes)
        return resident->stacks + (thread + 1) * resident->stack_bytes - stack_depth(address);
    fail_access(issue, lane, size_bytes, "out of range, beyond its local memory");
    return NULL;
}

/* Constants, and the variables whose initial values hold addresses. */
static bool
is_kept_as_cells(const Issue *issue, uint64_t address)
{
    return window_space(address >> 32) == SPACE_CONSTANT ||
           (!device_spans(device_of(issue), address) &&
            setup_global_is_given(issue->cluster->program->setup, address));
}

static uint8_t *
copy_cells(const Issue *issue, uint64_t address, unsigned size_bytes, unsigned uses, uint8_t *copy)
{
    for (unsigned done = 0; done < size_bytes; done += 4) {
        Cell cell =
            generic_read(&issue->block->memory, address + done, MIN(size_bytes, 4), issue->step->index);

        if (cell.unknown_bits || uses & USE_WRITE) {
            stop_computing(issue, cell.unknown_bits ? cell.cause : issue_cause(issue, CAUSE_UNDEFINED));
            return NULL;
        }
        memcpy(copy + done, &cell.number, sizeof cell.number);
    }
    return copy;
}

static uint8_t *
find_lane_bytes(const Issue *issue, Space space, uint64_t address, unsigned lane, unsigned size_bytes,
                unsigned uses, LanePointers *pointers)
{
    uint32_t low = address;
    Block *block = issue->block;

    if (address % size_bytes != 0) {
        fail_access(issue, lane, size_bytes, "at an address that is not aligned");
        return NULL;
    }
    if (space == SPACE_GENERIC && window_space(address >> 32) == SPACE_SHARED)
        block = issue_block_at(issue, low >> RANK_SHIFT);
    space = space == SPACE_GENERIC ? window_space(address >> 32) : space;
    if (space == SPACE_SHARED)
        return check_shared_range(issue, lane, low & OFFSET_BITS, size_bytes)
                   ? block->memory.bytes + (low & OFFSET_BITS)
                   : NULL;
    if (space == SPACE_LOCAL)
        return find_local_bytes(issue, lane, low, size_bytes);
    if (is_kept_as_cells(issue, address))
        return copy_cells(issue, address, size_bytes, uses, pointers->copies[lane]);
    pointers->in_device |= lane_bit(lane);
    return find_device_bytes(issue, lane, address, size_bytes, uses);
}

static bool
find_each_pointer(const Issue *issue, Space space, const Addresses *at, uint32_t lanes, unsigned size_bytes,
                  unsigned uses, LanePointers *pointers)
{
    bool is_wide = space & SPACE_GLOBAL;

    FOR_EACH_LANE (lane, space & SPACE_LOCAL ? lanes : 0)
        if (!is_wide || at->high[lane] == WINDOW_LOCAL)
            grow_stacks(issue, stack_depth(at->low[lane]));
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        uint64_t address = is_wide ? wide_address(at, lane) : at->low[lane];

        pointers->bytes[lane] = lane_is_in(lanes, lane)
                                    ? find_lane_bytes(issue, space, address, lane, size_bytes, uses, pointers)
                                    : pointers->spare;
        if (!pointers->bytes[lane])
            return false;
    }
    return true;
}

/* The quick way, for lanes that all lie well within the block's shared memory or one allocation. */
VECTORISED static bool
find_pointers_together(const Issue *issue, Space space, const Addresses *at, uint32_t lanes,
                       unsigned size_bytes, unsigned uses, LanePointers *restrict pointers)
{
    uint32_t bits = space == SPACE_SHARED ? OFFSET_BITS : UINT32_MAX, least = UINT32_MAX, greatest = 0,
             any = 0;
    uintptr_t base = (uintptr_t) issue->block->memory.bytes;

    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        uint32_t low = at->low[lane] & bits & lane_filter(lanes, lane);

        least = MIN(least, low | ~lane_filter(lanes, lane));
        greatest = MAX(greatest, low);
        any |= low;
    }
    if (any & (size_bytes - 1))
        return false;
    if (space != SPACE_SHARED) {
        uint64_t start = (uint64_t) at->high[first_lane(lanes)] << 32 | least;
        const uint8_t *span =
            lanes & lanes_other_than(at->high, start >> 32)
                ? NULL
                : find_device_span(issue, start, (uint64_t) greatest - least + size_bytes, uses);

        if (!span)
            return false;
        base = (uintptr_t) span - least;
        pointers->in_device = lanes;
    } else if (greatest + size_bytes > issue->cluster->resident->shared_end_bytes) {
        return false;
    }
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        pointers->bytes[lane] =
            (uint8_t *) (base + (at->low[lane] & bits)); /* NOLINT(performance-no-int-to-ptr) */
    FOR_EACH_LANE (lane, ~lanes)
        pointers->bytes[lane] = pointers->spare;
    return true;
}

bool
find_pointers(const Issue *issue, Space space, const Addresses *at, uint32_t lanes, unsigned size_bytes,
              unsigned uses, LanePointers *restrict pointers)
{
    if (issue->undecided || at->unknown & lanes) {
        stop_computing(issue, issue->undecided ? issue->cause : at->cause);
        return false;
    }
    pointers->in_device = 0;
    memset(pointers->spare, 0, sizeof pointers->spare);
    return (lanes && space != SPACE_LOCAL &&
            find_pointers_together(issue, space, at, lanes, size_bytes, uses, pointers)) ||
           find_each_pointer(issue, space, at, lanes, size_bytes, uses, pointers);
}

bool
find_access_pointers(const Issue *issue, unsigned uses, Addresses *at, LanePointers *pointers)
{
    const Access *access = issue->step->access;

    find_addresses(issue, &access->address, at);
    return find_pointers(issue, access->space, at, issue->lanes, access->size_bytes, uses, pointers);
}

bool
read_generic(const Issue *issue, unsigned lane, uint64_t address, void *to, size_t size_bytes)
{
    LanePointers pointers;

    pointers.in_device = 0;
    if (address >> 32 == WINDOW_LOCAL)
        grow_stacks(issue, stack_depth(address));
    for (size_t i = 0; i < size_bytes; i++) {
        const uint8_t *byte =
            find_lane_bytes(issue, SPACE_GENERIC, address + i, lane, 1, USE_READ, &pointers);

        if (!byte)
            return false;
        ((uint8_t *) to)[i] = *byte;
    }
    return true;
}

bool
check_registers(const Issue *issue, int first_id, unsigned n_words)
{
    unsigned size_bytes = issue->step->access ? issue->step->access->size_bytes : 4;
    uint32_t used_bits = size_bytes == 1 ? 0xff : size_bytes == 2 ? 0xffff : ALL_BITS;

    for (unsigned i = 0; first_id >= 0 && i < n_words; i++) {
        const Value *value = &issue->warp->registers[first_id + i];

        FOR_EACH_LANE (lane, value->unknown & issue->lanes) {
            if (value_unknown_bits(value, lane) & used_bits) {
                stop_computing(issue, value->cause);
                return false;
            }
        }
    }
    return true;
}

void
note_poll(const Issue *issue, const LanePointers *pointers, unsigned size_bytes)
{
    Cluster *cluster = issue->cluster;
    uint64_t *polled =
        &cluster->resident->polled[(size_t) (issue->warp - cluster->warps) * cluster->program->n_accesses +
                                   issue->step->access->number];
    uint64_t hash = 0;

    FOR_EACH_LANE (lane, pointers->in_device) {
        uint64_t data = 0;

        memcpy(&data, pointers->bytes[lane], MIN(size_bytes, sizeof data));
        hash = (hash + (uintptr_t) pointers->bytes[lane]) * UINT64_C(0x9e3779b97f4a7c15) + data;
    }
    if (pointers->in_device && hash == *polled) {
        cluster->resident->is_polling = true;
        cluster->turn_end = 0;
    }
    *polled = hash;
}
