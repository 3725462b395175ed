#include "sass/run/memory.h"

enum {
    PAGE_BYTES = 256,
    PAGE_CELLS = PAGE_BYTES / 4,
};

typedef struct {
    uint64_t number;        /* first, as the table's key */
    Cell cells[PAGE_CELLS]; /* with epoch 1 once written */
} Page;

static void
store_forget(Store *store, Cause cause)
{
    store->cause = cause;
    if (++store->epoch != 0)
        return;
    for (size_t i = 0; i < store->n_cells; i++)
        store->cells[i].epoch = 0;
    store->epoch = 1;
}

static Cell
store_read(const Store *store, size_t index, uint32_t load)
{
    if (index < store->n_cells && store->cells[index].epoch == store->epoch)
        return store->cells[index];

    Cell cell = unknown_cell(store->cause);

    if (cell.cause.kind == CAUSE_UNWRITTEN)
        cell.cause.instruction = load;
    return cell;
}

static void
store_write(Store *store, size_t index, Cell cell)
{
    if (index >= store->n_cells) {
        size_t n_cells = MAX(2 * store->n_cells, index + 1);

        store->cells = g_renew(Cell, store->cells, n_cells);
        memset(store->cells + store->n_cells, 0, (n_cells - store->n_cells) * sizeof(Cell));
        store->n_cells = n_cells;
    }
    cell.epoch = store->epoch;
    store->cells[index] = cell;
}

void
memory_init(Memory *memory, const World *world)
{
    *memory = (Memory){
        .world = world,
        .global_pages = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
    };
}

void
memory_clear(Memory *memory)
{
    g_free(memory->shared.cells);
    for (size_t i = 0; i < G_N_ELEMENTS(memory->local); i++)
        g_free(memory->local[i].cells);
    g_hash_table_unref(memory->global_pages);
}

void
memory_reset(Memory *memory)
{
    Cause unwritten = { .kind = CAUSE_UNWRITTEN };

    store_forget(&memory->shared, unwritten);
    for (size_t i = 0; i < G_N_ELEMENTS(memory->local); i++)
        store_forget(&memory->local[i], unwritten);
    g_hash_table_remove_all(memory->global_pages);
    memory->global_forgotten = false;
}

void
memory_forget(Memory *memory, unsigned spaces, unsigned warp, Cause cause)
{
    if (spaces & SPACE_SHARED)
        store_forget(&memory->shared, cause);
    if (spaces & SPACE_LOCAL)
        store_forget(&memory->local[warp], cause);
    if (spaces & SPACE_GLOBAL) {
        g_hash_table_remove_all(memory->global_pages);
        memory->global_forgotten = true;
        memory->global_cause = cause;
    }
}

static size_t
local_index(const Place *place)
{
    return (STACK_TOP_BYTES - 1 - place->address) / 4 * WARP_LANES + place->lane;
}

static Page *
find_page(const Memory *memory, uint64_t address)
{
    uint64_t number = address / PAGE_BYTES;

    return g_hash_table_size(memory->global_pages) ? g_hash_table_lookup(memory->global_pages, &number)
                                                   : NULL;
}

static Cell
read_global(const Memory *memory, const Place *place)
{
    const Page *page = find_page(memory, place->address);

    if (page && page->cells[place->address / 4 % PAGE_CELLS].epoch)
        return page->cells[place->address / 4 % PAGE_CELLS];

    Cell cell = world_global(memory->world, place->address, place->instruction);

    if (memory->global_forgotten && !place->read_only && cell.unknown_bytes != WHOLE_WORD)
        return unknown_cell(memory->global_cause);
    return cell;
}

static void
write_global(Memory *memory, uint64_t address, Cell cell)
{
    Page *page = find_page(memory, address);

    if (!page) {
        page = g_new0(Page, 1);
        page->number = address / PAGE_BYTES;
        g_hash_table_add(memory->global_pages, page);
    }
    cell.epoch = 1;
    page->cells[address / 4 % PAGE_CELLS] = cell;
}

static Cell
read_word(const Memory *memory, const Place *place)
{
    switch (place->space) {
    case SPACE_SHARED:
        return store_read(&memory->shared, place->address / 4, place->instruction);
    case SPACE_LOCAL:
        return store_read(&memory->local[place->warp],
                          place->address < STACK_TOP_BYTES ? local_index(place) : SIZE_MAX,
                          place->instruction);
    case SPACE_CONSTANT:
        return world_constant(memory->world, place->bank, place->address, place->instruction);
    default:
        return read_global(memory, place);
    }
}

Cell
memory_read(const Memory *memory, const Place *place, unsigned size_bytes)
{
    Cell cell = read_word(memory, place);
    unsigned first_byte = place->address % 4;

    if (size_bytes < 4) {
        cell.number = cell.number >> 8 * first_byte & ((1U << 8 * size_bytes) - 1);
        cell.unknown_bytes = cell.unknown_bytes >> first_byte & ((1U << size_bytes) - 1);
    }
    return cell;
}

static Cell
merge(Cell word, Cell part, unsigned first_byte, unsigned size_bytes)
{
    uint32_t bits = ((1U << 8 * size_bytes) - 1) << 8 * first_byte;
    unsigned bytes = ((1U << size_bytes) - 1) << first_byte;

    word.number = (word.number & ~bits) | (part.number << 8 * first_byte & bits);
    word.unknown_bytes =
        ((word.unknown_bytes & ~bytes) | (part.unknown_bytes << first_byte & bytes)) & WHOLE_WORD;
    word.taint |= part.taint;
    if (part.unknown_bytes)
        word.cause = part.cause;
    return word;
}

void
memory_write(Memory *memory, const Place *place, unsigned size_bytes, Cell cell)
{
    if (size_bytes < 4)
        cell = merge(read_word(memory, place), cell, place->address % 4, size_bytes);
    if (place->space == SPACE_SHARED && place->address < SHARED_LIMIT_BYTES)
        store_write(&memory->shared, place->address / 4, cell);
    else if (place->space == SPACE_LOCAL && place->address < STACK_TOP_BYTES)
        store_write(&memory->local[place->warp], local_index(place), cell);
    else if (place->space == SPACE_GLOBAL && world_global_is_given(memory->world, place->address))
        write_global(memory, place->address, cell);
}
