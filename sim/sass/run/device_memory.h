/* The global memory of a whole program, which outlives its launches. The bytes lie in a file that the program
 * maps too, so the addresses are the program's own. Beside each byte is whether its value is known. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    WHOLE_WORD_KNOWN = 0xf, /* in DeviceMemory.known */
};

/* What was last learnt of a whole allocation. Any write sets it back to the first. */
typedef enum {
    CONTENTS_ANYTHING,
    CONTENTS_WITHOUT_POINTERS,
    CONTENTS_UNKNOWN,
} Contents;

typedef enum {
    USE_READ = 1,
    USE_WRITE = 2,
} Use;

typedef struct {
    uint64_t address, size_bytes;
    unsigned kind;        /* the caller's */
    bool host_has_access; /* pinned or managed: the program writes it without telling us */
    Contents contents;
    bool lacks_results;  /* its unknown bytes may be results that were not computed, and not just unwritten */
    bool is_approximate; /* it may hold results of special functions, whose last bits differ on a GPU */
    bool holds_late_copy; /* its unknown bytes came from a program that had read such results */
    unsigned uses;        /* a mask of Use, which a launch that computes adds to */
    uint64_t digest;      /* stands for its contents; any write sets it back to 0 */
} Allocation;

typedef struct {
    int file;
    uint64_t base; /* the address of the file's first byte */
    uint8_t *bytes;
    uint8_t *known;      /* for each word, a bit for each of its known bytes */
    GArray *allocations; /* Allocation, by address */
    uint64_t allocated_bytes;
    /* The interpreter sets these two, so that the caller can tell whether a launch's price may be used again.
     */
    gboolean was_read, host_memory_was_read;
    bool trusts_late_copies; /* their bytes then count as known */
    gboolean late_copy_was_read;
} DeviceMemory;

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is the name of a variable to declare */
#define FOR_EACH_ALLOCATION(allocation, memory)                                                              \
    for (Allocation *allocation = (Allocation *) (memory)->allocations->data;                                \
         allocation != NULL &&                                                                               \
         allocation < (Allocation *) (memory)->allocations->data + (memory)->allocations->len;               \
         allocation++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Set `base` before the first allocation. */
DeviceMemory *device_memory_new(GError **error);
void device_memory_free(DeviceMemory *memory);

/* New memory is unknown, unless the host has access. NULL when the addresses run out. An Allocation moves
 * when another is made or released. */
Allocation *device_allocate(DeviceMemory *memory, uint64_t size_bytes, unsigned kind, bool host_has_access);
void device_release(DeviceMemory *memory, Allocation *allocation);

/* Whether the address lies in the file, allocated or not. */
bool device_spans(const DeviceMemory *memory, uint64_t address);
/* The allocation that holds all these bytes, or NULL. With no bytes, the address may be its end. */
Allocation *device_find(const DeviceMemory *memory, uint64_t address, uint64_t size_bytes);

/* The rest take bytes of one allocation. */

static inline uint8_t *
device_bytes(const DeviceMemory *memory, uint64_t address)
{
    return memory->bytes + (address - memory->base);
}

/* A bit for each known byte of the word that holds the address. */
static inline uint8_t *
device_known_bytes(const DeviceMemory *memory, uint64_t address)
{
    return memory->known + (address - memory->base) / 4;
}

/* Call it after any write that the next two do not announce. */
static inline void
device_note_write(Allocation *allocation)
{
    allocation->contents = CONTENTS_ANYTHING;
    allocation->digest = 0;
}

void device_mark(DeviceMemory *memory, uint64_t address, uint64_t size_bytes, bool is_known);
/* Makes the bytes at `to` as known as those at `from`. */
void device_copy_marks(DeviceMemory *memory, uint64_t to, uint64_t from, uint64_t size_bytes);
bool device_is_known(const DeviceMemory *memory, uint64_t address, uint64_t size_bytes);
/* A hash of the bytes, and of which are known. */
uint64_t device_hash(const DeviceMemory *memory, const Allocation *allocation);
