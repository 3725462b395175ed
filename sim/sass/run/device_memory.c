#include "sass/run/device_memory.h"

#include "base/error.h"
#include "base/integers.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Only the pages that are touched take memory. */
#define SPAN_BYTES (UINT64_C(1) << 41)

enum {
    ALIGNMENT_BYTES = 1024,
    GAP_BYTES = 4096, /* after each allocation, so that an access just past it hits no other */
    PAGE_BYTES = 4096,
};

DeviceMemory *
device_memory_new(GError **error)
{
    const int access = PROT_READ | PROT_WRITE;
    DeviceMemory *memory = g_new0(DeviceMemory, 1);

    memory->allocations = g_array_new(FALSE, FALSE, sizeof(Allocation));
    memory->known = mmap(NULL, SPAN_BYTES / 4, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    memory->file = memfd_create("banksim-device", MFD_CLOEXEC);
    memory->bytes = memory->file >= 0 && ftruncate(memory->file, SPAN_BYTES) == 0
                        ? mmap(NULL, SPAN_BYTES, access, MAP_SHARED | MAP_NORESERVE, memory->file, 0)
                        : MAP_FAILED;
    if (memory->bytes != MAP_FAILED && memory->known != MAP_FAILED)
        return memory;
    (void) fail_input(error, "cannot reserve addresses for the GPU's memory (see ulimit -v and -f): %s",
                      g_strerror(errno));
    device_memory_free(memory);
    return NULL;
}

void
device_memory_free(DeviceMemory *memory)
{
    if (memory->bytes != MAP_FAILED)
        munmap(memory->bytes, SPAN_BYTES);
    if (memory->known != MAP_FAILED)
        munmap(memory->known, SPAN_BYTES / 4);
    if (memory->file >= 0)
        close(memory->file);
    g_array_unref(memory->allocations);
    g_free(memory);
}

Allocation *
device_allocate(DeviceMemory *memory, uint64_t size_bytes, unsigned kind, bool host_has_access)
{
    GArray *all = memory->allocations;
    const Allocation *last = all->len > 0 ? &g_array_index(all, Allocation, all->len - 1) : NULL;
    uint64_t offset =
        round_up(GAP_BYTES + (last ? last->address + last->size_bytes - memory->base : 0), ALIGNMENT_BYTES);
    Allocation allocation = { memory->base + offset, size_bytes, kind, host_has_access, CONTENTS_UNKNOWN };

    if (size_bytes > SPAN_BYTES || offset + size_bytes + GAP_BYTES > SPAN_BYTES)
        return NULL;
    g_array_append_val(all, allocation);
    memory->allocated_bytes += size_bytes;
    if (host_has_access)
        device_mark(memory, allocation.address, size_bytes, true);
    return &g_array_index(all, Allocation, all->len - 1);
}

/* Zeroes the bytes, and gives their whole pages back to the system. */
static void
clear_pages(uint8_t *bytes, uint64_t size, int advice)
{
    uint64_t head = MIN(size, -(uintptr_t) bytes % PAGE_BYTES),
             middle = (size - head) / PAGE_BYTES * PAGE_BYTES;

    if (middle == 0 || madvise(bytes + head, middle, advice) != 0)
        middle = 0;
    memset(bytes, 0, head);
    memset(bytes + head + middle, 0, size - head - middle);
}

void
device_release(DeviceMemory *memory, Allocation *allocation)
{
    device_mark(memory, allocation->address, allocation->size_bytes, false);
    clear_pages(device_bytes(memory, allocation->address), allocation->size_bytes, MADV_REMOVE);
    memory->allocated_bytes -= allocation->size_bytes;
    g_array_remove_index(memory->allocations, allocation - (Allocation *) memory->allocations->data);
}

bool
device_spans(const DeviceMemory *memory, uint64_t address)
{
    return address - memory->base < SPAN_BYTES;
}

Allocation *
device_find(const DeviceMemory *memory, uint64_t address, uint64_t size_bytes)
{
    Allocation *all = (Allocation *) memory->allocations->data;
    guint low = 0, high = memory->allocations->len;

    while (low < high) {
        guint middle = low + (high - low) / 2;

        if (all[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return NULL;

    Allocation *found = &all[low - 1];

    return size_bytes <= found->size_bytes && address - found->address <= found->size_bytes - size_bytes
               ? found
               : NULL;
}

static void
mark_byte(DeviceMemory *memory, uint64_t address, bool is_known)
{
    uint8_t *known = device_known_bytes(memory, address), bit = 1 << address % 4;

    *known = is_known ? *known | bit : *known & ~bit;
}

void
device_mark(DeviceMemory *memory, uint64_t address, uint64_t size_bytes, bool is_known)
{
    Allocation *allocation = device_find(memory, address, size_bytes);
    uint64_t end = address + size_bytes;

    device_note_write(allocation);
    if (!is_known || size_bytes == allocation->size_bytes)
        allocation->lacks_results = !is_known;
    allocation->holds_late_copy &= is_known && size_bytes < allocation->size_bytes;
    allocation->is_approximate &= size_bytes < allocation->size_bytes;
    while (address < end && address % 4 != 0)
        mark_byte(memory, address++, is_known);
    while (address < end && end % 4 != 0)
        mark_byte(memory, --end, is_known);
    if (is_known)
        memset(device_known_bytes(memory, address), WHOLE_WORD_KNOWN, (end - address) / 4);
    else
        clear_pages(device_known_bytes(memory, address), (end - address) / 4, MADV_DONTNEED);
}

void
device_copy_marks(DeviceMemory *memory, uint64_t to, uint64_t from, uint64_t size_bytes)
{
    Allocation *target = device_find(memory, to, size_bytes);
    const Allocation *source = device_find(memory, from, size_bytes);
    bool keeps_some = size_bytes < target->size_bytes;
    bool lacks_results = source->lacks_results || (target->lacks_results && keeps_some);
    bool is_approximate = source->is_approximate || (target->is_approximate && keeps_some);

    if ((to | from | size_bytes) % 4 != 0)
        device_mark(memory, to, size_bytes, device_is_known(memory, from, size_bytes));
    else
        memmove(device_known_bytes(memory, to), device_known_bytes(memory, from), size_bytes / 4);
    device_note_write(target);
    target->lacks_results = lacks_results;
    target->is_approximate = is_approximate;
    target->holds_late_copy &= keeps_some && !source->lacks_results;
}

bool
device_is_known(const DeviceMemory *memory, uint64_t address, uint64_t size_bytes)
{
    for (uint64_t end = address + size_bytes; address < end;) {
        bool is_whole = address % 4 == 0 && end - address >= 4;
        uint8_t wanted = is_whole ? WHOLE_WORD_KNOWN : 1 << address % 4;

        if ((*device_known_bytes(memory, address) & wanted) != wanted)
            return false;
        address += is_whole ? 4 : 1;
    }
    return true;
}

/* Reading a page that was never written would make the system allocate it. */
uint64_t
device_hash(const DeviceMemory *memory, const Allocation *allocation)
{
    static const uint8_t none_known[PAGE_BYTES / 4];
    uint64_t hash = 0, end = allocation->address + allocation->size_bytes;

    for (uint64_t page = allocation->address; page < end; page += PAGE_BYTES) {
        size_t size_bytes = MIN(PAGE_BYTES, end - page), n_words = (size_bytes + 3) / 4;
        const uint8_t *known = device_known_bytes(memory, page);

        if (allocation->holds_late_copy || memcmp(known, none_known, n_words) != 0)
            hash = XXH3_64bits_withSeed(device_bytes(memory, page), size_bytes,
                                        XXH3_64bits_withSeed(known, n_words, hash + page));
    }
    return hash;
}
