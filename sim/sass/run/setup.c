#include "sass/run/setup_parts.h"

/* --args does not say how large a buffer is. */
#define DEVICE_BUFFER_BYTES (UINT64_C(1) << 34)

static Cell *
bank_cell(LaunchSetup *setup, unsigned bank, uint32_t address)
{
    if (!setup->banks[bank])
        setup->banks[bank] = g_array_new(FALSE, FALSE, sizeof(Cell));
    while (setup->banks[bank]->len <= address / 4) {
        Cell cell = unknown_cell((Cause){ .detail = setup->banks[bank]->len * 4, .kind = CAUSE_DRIVER });

        g_array_append_val(setup->banks[bank], cell);
    }
    return &g_array_index(setup->banks[bank], Cell, address / 4);
}

void
set_bank_bytes(LaunchSetup *setup, unsigned bank, uint64_t start, const void *bytes, uint64_t size,
               Cause cause)
{
    for (uint64_t i = 0; i < size && start + i < BANK_LIMIT_BYTES; i++) {
        Cell *cell = bank_cell(setup, bank, start + i);
        unsigned byte = (start + i) % 4;

        if (bytes) {
            memcpy((uint8_t *) &cell->number + byte, (const uint8_t *) bytes + i, 1);
            cell->unknown_bits &= ~(0xffU << 8 * byte);
        } else {
            cell->unknown_bits |= 0xffU << 8 * byte;
            cell->cause = cause;
        }
    }
}

static void
buffer_clear(void *data)
{
    Buffer *buffer = data;

    g_free(buffer->name);
    g_clear_pointer(&buffer->contents, g_bytes_unref);
}

LaunchSetup *
setup_new(const Listing *listing, Dim3 grid, Dim3 block, uint32_t dynamic_shared_bytes)
{
    const ElfImage *image = cubin_image(listing->cubin);
    LaunchSetup *setup = g_new0(LaunchSetup, 1);

    *setup = (LaunchSetup){
        .listing = listing,
        .grid = grid,
        .block = block,
        .dynamic_shared_bytes = dynamic_shared_bytes,
        .buffers = g_array_new(FALSE, FALSE, sizeof(Buffer)),
        .variables = g_hash_table_new(g_str_hash, g_str_equal),
        .symbol_buffers = g_new0(uint32_t, image->n_symbols),
    };
    g_array_set_clear_func(setup->buffers, buffer_clear);
    fill_driver_bank(setup);
    setup_set_cluster(setup, listing->function->cluster);
    load_variables(setup);
    return setup;
}

void
setup_free(LaunchSetup *setup)
{
    if (!setup)
        return;
    for (unsigned bank = 0; bank < N_CONSTANT_BANKS; bank++)
        g_clear_pointer(&setup->banks[bank], g_array_unref);
    g_array_unref(setup->buffers);
    g_hash_table_unref(setup->variables);
    g_free(setup->symbol_buffers);
    g_strfreev(setup->parameter_labels);
    g_free(setup);
}

void
setup_set_parameter_bytes(LaunchSetup *setup, uint32_t offset_bytes, const void *bytes, size_t size)
{
    set_bank_bytes(setup, 0, setup->listing->function->first_parameter + offset_bytes, bytes, size,
                   (Cause){ 0 });
}

/* 0 when the device has no room. */
static uint64_t
add_to_device(DeviceMemory *device, GBytes *contents)
{
    size_t size = 0;
    const void *bytes = contents ? g_bytes_get_data(contents, &size) : NULL;
    const Allocation *allocation = device_allocate(device, MAX(size, DEVICE_BUFFER_BYTES), 0, false);

    if (allocation && size > 0) {
        memcpy(device_bytes(device, allocation->address), bytes, size);
        device_mark(device, allocation->address, size, true);
    }
    return allocation ? allocation->address : 0;
}

uint64_t
setup_add_buffer(LaunchSetup *setup, char *name, GBytes *contents)
{
    Buffer buffer = { .name = name, .contents = contents };

    g_array_append_val(setup->buffers, buffer);
    return setup->device ? add_to_device(setup->device, contents) : buffer_address(setup->buffers->len - 1);
}

bool
setup_has_global_contents(const LaunchSetup *setup)
{
    for (guint i = 0; i < setup->buffers->len; i++)
        if (g_array_index(setup->buffers, Buffer, i).contents)
            return true;
    return setup->device != NULL;
}

Cell
setup_constant(const LaunchSetup *setup, unsigned bank, uint32_t address, uint32_t load)
{
    const GArray *cells = bank < N_CONSTANT_BANKS ? setup->banks[bank] : NULL;

    if (!cells || address / 4 >= cells->len)
        return unknown_cell((Cause){ load, address, bank == 0 ? CAUSE_DRIVER : CAUSE_STRAY });

    Cell cell = g_array_index(cells, Cell, address / 4);

    cell.cause.instruction = load;
    return cell;
}

/* The nearest buffer, so that a load just before one is still blamed on it. */
static uint64_t
buffer_index(uint64_t address)
{
    return (address - FIRST_BUFFER_ADDRESS + (UINT64_C(1) << (BUFFER_SPACING_BITS - 1))) >>
           BUFFER_SPACING_BITS;
}

bool
setup_global_is_given(const LaunchSetup *setup, uint64_t address)
{
    uint64_t index = buffer_index(address);

    if (setup->device && device_spans(setup->device, address))
        return true;
    return index < setup->buffers->len && g_array_index(setup->buffers, Buffer, index).contents;
}

static Cell
device_cell(DeviceMemory *device, uint64_t address, uint32_t load)
{
    const Allocation *allocation = device_find(device, address, 1);
    Cell cell = unknown_cell((Cause){ load, 0, CAUSE_STRAY });

    g_atomic_int_set(&device->was_read, TRUE);
    if (!allocation)
        return cell;
    if (allocation->host_has_access)
        g_atomic_int_set(&device->host_memory_was_read, TRUE);
    if (allocation->is_approximate)
        return unknown_cell((Cause){ load, 0, CAUSE_APPROXIMATE });
    memcpy(&cell.number, device_bytes(device, address), sizeof cell.number);
    for (unsigned byte = 0; byte < sizeof cell.number; byte++)
        if (*device_known_bytes(device, address) >> byte & 1)
            cell.unknown_bits &= ~(0xffU << 8 * byte);
    if (cell.unknown_bits && allocation->holds_late_copy && device->trusts_late_copies) {
        g_atomic_int_set(&device->late_copy_was_read, TRUE);
        cell.unknown_bits = 0;
    }
    return cell;
}

Cell
setup_global(const LaunchSetup *setup, uint64_t address, uint32_t load)
{
    uint64_t index = buffer_index(address);

    if (setup->device && device_spans(setup->device, address))
        return device_cell(setup->device, address & ~UINT64_C(3), load);
    if (index >= setup->buffers->len)
        return unknown_cell((Cause){ load, 0, CAUSE_STRAY });

    GBytes *contents = g_array_index(setup->buffers, Buffer, index).contents;
    uint64_t offset = (address & ~UINT64_C(3)) - buffer_address(index) -
                      g_array_index(setup->buffers, Buffer, index).shift_bytes;
    Cell cell = unknown_cell((Cause){ load, index, CAUSE_BUFFER });
    size_t size = 0;
    const uint8_t *bytes = contents ? g_bytes_get_data(contents, &size) : NULL;

    if (offset < size && size - offset >= sizeof cell.number) {
        memcpy(&cell.number, bytes + offset, sizeof cell.number);
        cell.unknown_bits = 0;
        return cell;
    }
    for (unsigned byte = 0; offset < size && byte < size - offset; byte++) {
        cell.number |= (uint32_t) bytes[offset + byte] << 8 * byte;
        cell.unknown_bits <<= 8;
    }
    return cell;
}

/* The index of the buffer whose address stands at this word of bank 0 and the next, or MAX_BUFFERS. */
static unsigned
buffer_passed_at(const LaunchSetup *setup, uint64_t word)
{
    const Cell *cells = (const Cell *) setup->banks[0]->data;

    if (word + 1 >= setup->banks[0]->len || cells[word].unknown_bits || cells[word + 1].unknown_bits)
        return MAX_BUFFERS;

    uint64_t address = (uint64_t) cells[word + 1].number << 32 | cells[word].number,
             index = buffer_index(address);

    return index < setup->buffers->len && address == buffer_address(index) ? index : MAX_BUFFERS;
}

bool
setup_parameter_is_buffer(const LaunchSetup *setup, uint64_t offset_bytes)
{
    return buffer_passed_at(setup, offset_bytes / 8 * 2) != MAX_BUFFERS;
}

/* The moved buffers are new ones after the old, so that variables stay where they are. */
MovedSetup *
setup_move_buffers(const LaunchSetup *setup, unsigned placement)
{
    const uint64_t shift_bits = (UINT64_C(1) << (BUFFER_SPACING_BITS - 2)) - BUFFER_ALIGNMENT_BYTES;
    MovedSetup *moved = g_memdup2(setup, sizeof *setup);
    g_autoptr(GRand) random = g_rand_new_with_seed(placement);
    unsigned n = setup->buffers->len;

    moved->banks[0] = g_array_copy(setup->banks[0]);
    moved->buffers = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(Buffer)), setup->buffers->data, n);
    for (unsigned i = 0; i < n; i++) {
        Buffer buffer = g_array_index(setup->buffers, Buffer, placement == 0 ? n - 1 - i : i);

        buffer.shift_bytes =
            (placement == 0 ? UINT64_MAX : (uint64_t) g_rand_int(random) * BUFFER_ALIGNMENT_BYTES) &
            shift_bits;
        g_array_append_val(moved->buffers, buffer);
    }
    for (guint word = 0; word < setup->banks[0]->len; word += 2) {
        unsigned index = buffer_passed_at(setup, word);

        if (index == MAX_BUFFERS)
            continue;
        index = placement == 0 ? 2 * n - 1 - index : n + index;

        uint64_t address = buffer_address(index) + g_array_index(moved->buffers, Buffer, index).shift_bytes;

        set_bank_bytes(moved, 0, sizeof(uint32_t) * word, &address, sizeof address, (Cause){ 0 });
    }
    return moved;
}

void
moved_setup_free(MovedSetup *moved)
{
    g_array_unref(moved->banks[0]);
    g_array_unref(moved->buffers);
    g_free(moved);
}
