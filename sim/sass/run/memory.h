/* The memory that one block writes: shared, local, and its own view of the given global buffers. */
#pragma once

#include "sass/run/flow.h"
#include "sass/run/world.h"

/* Words that can all be made unknown at once: a cell counts only while it has the store's epoch. */
typedef struct {
    Cell *cells;
    size_t n_cells;
    uint16_t epoch;
    Cause cause; /* of the cells that do not count */
} Store;

typedef struct {
    const World *world;
    Store shared;
    Store local[MAX_BLOCK_THREADS /
                WARP_LANES]; /* by warp; word w from the top of lane t's stack is cell 32 w + t */
    GHashTable *global_pages;
    bool global_forgotten;
    Cause global_cause;
} Memory;

/* One lane's access. */
typedef struct {
    Space space; /* a single one */
    unsigned bank;
    uint64_t address;
    unsigned warp, lane;
    uint32_t instruction;
    bool read_only; /* nothing writes it while the kernel runs */
} Place;

void memory_init(Memory *memory, const World *world);
void memory_clear(Memory *memory);
/* As a new block finds it. */
void memory_reset(Memory *memory);
/* After a store to who knows where. Of local memory, it concerns one warp's. */
void memory_forget(Memory *memory, unsigned spaces, unsigned warp, Cause cause);

/* Each moves 1, 2 or 4 bytes, in the low end of the cell. */
Cell memory_read(const Memory *memory, const Place *place, unsigned size_bytes);
void memory_write(Memory *memory, const Place *place, unsigned size_bytes, Cell cell);
