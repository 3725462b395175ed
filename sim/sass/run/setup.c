#include "sass/run/setup.h"

#include "base/error.h"
#include "sass/binary/names.h"

#include <math.h>
#include <stdlib.h>

enum {
    BUFFER_SPACING_BITS = 38,
    MAX_BUFFERS = UINT16_MAX,
    RELOCATION_32 = 1,
    RELOCATION_64 = 2,
    RELOCATION_GENERIC_64 = 4,
    RELOCATION_FUNCTION_64 = 35,
    FIRST_SM_WITH_CLUSTERS = 90,
    FIRST_SM_WITH_NEW_BANK = 100,
};

#define FIRST_BUFFER_ADDRESS (UINT64_C(1) << 56)
/* --args does not say how large a buffer is. */
#define DEVICE_BUFFER_BYTES (UINT64_C(1) << 34)

/* Where the driver puts things in constant bank 0, as seen in what nvcc emits to read them. 0 is "not known".
 */
typedef struct {
    uint32_t block, grid, stack_top, dynamic_shared, shared_window, local_window, constant_window;
    uint32_t first_parameter; /* its generic address */
    uint32_t has_clusters, cluster, cluster_inverse, clusters, cluster_blocks;
} DriverBank;

#define FIRST_WORDS                                                                                          \
    .block = 0, .grid = 0xc, .shared_window = 0x18, .local_window = 0x20, .stack_top = 0x28,                 \
    .dynamic_shared = 0x2c

static DriverBank
driver_bank(unsigned sm)
{
    if (sm >= FIRST_SM_WITH_NEW_BANK)
        return (DriverBank){
            .block = 0x360,
            .grid = 0x370,
            .stack_top = 0x37c,
            .local_window = 0x2f8,
            .constant_window = 0x120,
            .dynamic_shared = 0x2ac,
            .first_parameter = 0x348,
            .has_clusters = 0x36c,
            .cluster = 0x2a0,
            .cluster_inverse = 0x2b0,
            .clusters = 0x2c0,
            .cluster_blocks = 0x2cc,
        };
    if (sm >= FIRST_SM_WITH_CLUSTERS)
        return (DriverBank){
            FIRST_WORDS,      .constant_window = 0xd0,  .first_parameter = 0x198, .has_clusters = 0x140,
            .cluster = 0x144, .cluster_inverse = 0x150, .clusters = 0x15c,        .cluster_blocks = 0x188,
        };
    return (DriverBank){ FIRST_WORDS, .constant_window = sm >= 80 ? 0x50 : 0x40 };
}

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

/* NULL `bytes` makes them unknown, for the given cause. */
static void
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
set_driver_words(LaunchSetup *setup, uint32_t address, const uint32_t *words, unsigned n_words)
{
    set_bank_bytes(setup, 0, address, words, n_words * sizeof *words, (Cause){ 0 });
}

void
setup_set_cluster(LaunchSetup *setup, Dim3 size)
{
    DriverBank at = driver_bank(cubin_sm(setup->listing->cubin));
    uint32_t *cluster = setup->cluster;

    setup->has_clusters = size.x != 0;
    memcpy(cluster, (uint32_t[]){ MAX(size.x, 1), MAX(size.y, 1), MAX(size.z, 1) }, sizeof setup->cluster);
    setup->clusters =
        (Dim3){ setup->grid.x / cluster[0], setup->grid.y / cluster[1], setup->grid.z / cluster[2] };
    if (!at.cluster)
        return;
    set_driver_words(setup, at.has_clusters, (uint32_t[]){ setup->has_clusters }, 1);
    set_driver_words(setup, at.cluster, cluster, N_BLOCK_AXES);
    set_driver_words(setup, at.clusters,
                     (uint32_t[]){ setup->clusters.x, setup->clusters.y, setup->clusters.z }, N_BLOCK_AXES);
    set_driver_words(setup, at.cluster_blocks, (uint32_t[]){ setup_cluster_blocks(setup) }, 1);
    /* Code finds %clusterid by truncating blockIdx times this float, so it must not fall short of the
     * inverse. */
    for (unsigned axis = 0; axis < N_BLOCK_AXES; axis++) {
        float inverse = 1.0F / (float) cluster[axis];

        if ((double) inverse * cluster[axis] < 1)
            inverse = nextafterf(inverse, 1);
        set_bank_bytes(setup, 0, at.cluster_inverse + axis * sizeof inverse, &inverse, sizeof inverse,
                       (Cause){ 0 });
    }
}

/* Code reads it as %envreg1 and %envreg2, the upper word first. */
void
setup_set_grid_workspace(LaunchSetup *setup, uint64_t address)
{
    unsigned sm = cubin_sm(setup->listing->cubin);

    set_driver_words(setup,
                     sm >= FIRST_SM_WITH_NEW_BANK   ? 0x254
                     : sm >= FIRST_SM_WITH_CLUSTERS ? 0x44
                                                    : 0x8c,
                     (uint32_t[]){ address >> 32, address }, 2);
}

static void
fill_driver_bank(LaunchSetup *setup)
{
    const Function *kernel = setup->listing->function;
    DriverBank at = driver_bank(cubin_sm(setup->listing->cubin));

    set_driver_words(setup, at.block, (uint32_t[]){ setup->block.x, setup->block.y, setup->block.z },
                     N_BLOCK_AXES);
    set_driver_words(setup, at.grid, (uint32_t[]){ setup->grid.x, setup->grid.y, setup->grid.z },
                     N_BLOCK_AXES);
    set_driver_words(setup, at.stack_top, (uint32_t[]){ STACK_TOP_BYTES }, 1);
    set_driver_words(setup, at.local_window, (uint32_t[]){ 0, WINDOW_LOCAL }, 2);
    set_driver_words(setup, at.constant_window, (uint32_t[]){ 0, WINDOW_CONSTANT }, 2);
    set_driver_words(setup, at.shared_window, (uint32_t[]){ 0, WINDOW_SHARED }, at.shared_window ? 2 : 0);
    set_driver_words(setup, at.dynamic_shared, &setup->dynamic_shared_bytes, 1);
    set_driver_words(setup, at.first_parameter, (uint32_t[]){ kernel->first_parameter, WINDOW_PARAMETERS },
                     at.first_parameter ? 2 : 0);
    for (guint i = 0; i < kernel->parameters->len; i++) {
        Parameter parameter = g_array_index(kernel->parameters, Parameter, i);
        uint32_t start = kernel->first_parameter + parameter.offset_bytes;

        /* Code loads a narrow parameter together with the padding after it. */
        set_bank_bytes(setup, 0, start + parameter.size_bytes, &(uint64_t){ 0 },
                       -(start + parameter.size_bytes) % 8, (Cause){ 0 });
        set_bank_bytes(setup, 0, start, NULL, parameter.size_bytes,
                       (Cause){ .kind = CAUSE_ARGUMENT, .detail = i });
    }
}

/* The bank that a section such as ".nv.constant3" or ".nv.constant2.KERNEL" fills for this kernel, or 0. */
static unsigned
bank_of_section(const LaunchSetup *setup, const ElfSection *section)
{
    char *end;

    if (!g_str_has_prefix(section->name, ".nv.constant"))
        return 0;

    guint64 bank = g_ascii_strtoull(section->name + strlen(".nv.constant"), &end, 10);
    bool ours = *end == '\0' || (*end == '.' && strcmp(end + 1, setup->listing->function->symbol) == 0);

    return ours && bank < N_CONSTANT_BANKS ? bank : 0;
}

static uint64_t
buffer_address(unsigned index)
{
    return FIRST_BUFFER_ADDRESS + ((uint64_t) index << BUFFER_SPACING_BITS);
}

static bool
symbol_address(const LaunchSetup *setup, uint32_t index, uint64_t *address)
{
    const ElfImage *image = cubin_image(setup->listing->cubin);
    const ElfSymbol *symbol = &image->symbols[index];
    const ElfSection *section = &image->sections[symbol->section];

    if (symbol->type == STT_FUNC) {
        *address = listing_start_of(setup->listing, symbol->name);
        if (*address == NO_PC)
            *address = (uint64_t) WINDOW_OUTSIDE_CODE << 32 | index;
        return true;
    }
    if (setup->symbol_buffers[index] && !bank_of_section(setup, section)) {
        *address = setup->device && setup->device_addresses[index]
                       ? setup->device_addresses[index]
                       : buffer_address(setup->symbol_buffers[index] - 1);
        return true;
    }
    *address = symbol->value;
    return bank_of_section(setup, section) || strstr(section->name, ".shared");
}

/* The section's bytes as the loader leaves them; NULL if they hold an address that cannot be worked out. */
static GBytes *
relocated_section(const LaunchSetup *setup, uint32_t index)
{
    const ElfImage *image = cubin_image(setup->listing->cubin);
    const ElfSection *section = &image->sections[index];
    g_autofree uint8_t *bytes = g_memdup2(section->bytes, section->size_bytes);

    for (size_t i = 0; i < image->n_relocations; i++) {
        const ElfRelocation *entry = &image->relocations[i];
        size_t size = entry->type == RELOCATION_32 ? 4 : 8;
        uint64_t address, addend = 0;

        if (entry->section != index)
            continue;
        if ((entry->type != RELOCATION_32 && entry->type != RELOCATION_64 &&
             entry->type != RELOCATION_GENERIC_64 && entry->type != RELOCATION_FUNCTION_64) ||
            entry->offset_bytes > section->size_bytes || size > section->size_bytes - entry->offset_bytes ||
            !symbol_address(setup, entry->symbol, &address))
            return NULL;
        if (entry->type == RELOCATION_GENERIC_64 &&
            bank_of_section(setup, &image->sections[image->symbols[entry->symbol].section]))
            address |= (uint64_t) WINDOW_CONSTANT << 32;
        memcpy(&addend, bytes + entry->offset_bytes, size);
        address += entry->has_addend ? (uint64_t) entry->addend : addend;
        memcpy(bytes + entry->offset_bytes, &address, size);
    }
    return g_bytes_new_take(g_steal_pointer(&bytes), section->size_bytes);
}

static bool
holds_variables(const LaunchSetup *setup, const ElfSection *section)
{
    return g_str_has_prefix(section->name, ".nv.global") ||
           bank_of_section(setup, section) == USER_CONSTANT_BANK;
}

static void
declare_variables(LaunchSetup *setup)
{
    const ElfImage *image = cubin_image(setup->listing->cubin);

    for (size_t i = 0; i < image->n_symbols; i++) {
        const ElfSymbol *symbol = &image->symbols[i];

        g_hash_table_insert(setup->variables, (char *) symbol->name, GSIZE_TO_POINTER(i + 1));
        if (symbol->type == STT_SECTION || symbol->size_bytes == 0 ||
            setup->buffers->len >= MAX_BUFFERS / 2 ||
            !holds_variables(setup, &image->sections[symbol->section]))
            continue;

        g_autofree char *qualified = name_demangle(symbol->name);
        Buffer buffer = { .name = name_plain(qualified), .is_variable = true };

        g_array_append_val(setup->buffers, buffer);
        setup->symbol_buffers[i] = setup->buffers->len;
    }
}

/* NULL `contents` makes the variable unknown. */
static void
fill_variable(LaunchSetup *setup, uint32_t index, GBytes *contents)
{
    const ElfImage *image = cubin_image(setup->listing->cubin);
    const ElfSymbol *symbol = &image->symbols[index];
    unsigned bank = bank_of_section(setup, &image->sections[symbol->section]);
    Cause cause = { .kind = CAUSE_BUFFER, .detail = setup->symbol_buffers[index] - 1 };
    Buffer *buffer = &g_array_index(setup->buffers, Buffer, cause.detail);

    if (bank) {
        set_bank_bytes(setup, bank, symbol->value, NULL, symbol->size_bytes, cause);
        if (contents)
            set_bank_bytes(setup, bank, symbol->value, g_bytes_get_data(contents, NULL),
                           g_bytes_get_size(contents), cause);
    } else {
        g_clear_pointer(&buffer->contents, g_bytes_unref);
        buffer->contents = contents ? g_bytes_ref(contents) : NULL;
    }
}

/* A variable that starts as all zeros is nearly always filled in by the host, so it counts as unknown. */
static GBytes *
initial_contents(GBytes *section, const ElfSymbol *symbol)
{
    size_t size = 0;
    const uint8_t *bytes = section ? g_bytes_get_data(section, &size) : NULL;

    if (symbol->value > size || symbol->size_bytes > size - symbol->value)
        return NULL;
    for (uint64_t i = 0; bytes && i < symbol->size_bytes; i++)
        if (bytes[symbol->value + i] != 0)
            return g_bytes_new_from_bytes(section, symbol->value, symbol->size_bytes);
    return NULL;
}

static void
load_section(LaunchSetup *setup, uint32_t index)
{
    const ElfImage *image = cubin_image(setup->listing->cubin);
    const ElfSection *section = &image->sections[index];
    unsigned bank = bank_of_section(setup, section);

    if (!bank && !holds_variables(setup, section))
        return;

    g_autoptr(GBytes) bytes = section->bytes ? relocated_section(setup, index) : NULL;

    if (bank && bytes)
        set_bank_bytes(setup, bank, 0, g_bytes_get_data(bytes, NULL), section->size_bytes, (Cause){ 0 });
    for (size_t i = 0; i < image->n_symbols; i++) {
        if (image->symbols[i].section == index && setup->symbol_buffers[i]) {
            g_autoptr(GBytes) contents = initial_contents(bytes, &image->symbols[i]);

            fill_variable(setup, i, contents);
        }
    }
}

/* Up to CUDA 13.0 each variable has a symbol. Later they are fields of one. */
static void
find_reserved_shared(LaunchSetup *setup)
{
    const ElfImage *image = cubin_image(setup->listing->cubin);
    ReservedShared *reserved = &setup->reserved;

    for (const ElfSymbol *symbol = image->symbols; symbol < image->symbols + image->n_symbols; symbol++) {
        if (!g_str_has_prefix(symbol->name, "__nv_reservedSMEM_") || symbol->size_bytes == 0 ||
            symbol->value >= cubin_shared_start(setup->listing->cubin) ||
            symbol->size_bytes > cubin_shared_start(setup->listing->cubin))
            continue;
        reserved->start = MIN(reserved->end ? reserved->start : UINT32_MAX, symbol->value / 4 * 4);
        reserved->end = MAX(reserved->end, symbol->value + symbol->size_bytes);
        if (g_str_has_suffix(symbol->name, "_tcgen05_partition")) {
            reserved->pair_mbarrier = symbol->value + 8;
            reserved->pair_parity = symbol->value + 16;
        } else if (g_str_has_suffix(symbol->name, "_pipeline_mbarrier")) {
            reserved->pair_mbarrier = symbol->value;
        } else if (g_str_has_suffix(symbol->name, "_pipeline_mbarrier_parity")) {
            reserved->pair_parity = symbol->value;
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
    declare_variables(setup);
    find_reserved_shared(setup);
    for (size_t i = 0; i < image->n_sections; i++)
        load_section(setup, i);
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

bool
variable_needs_place(const ElfImage *image, const ElfSymbol *symbol)
{
    const ElfSection *section = &image->sections[symbol->section];

    if (symbol->type == STT_SECTION || symbol->size_bytes == 0 || symbol->value > section->size_bytes ||
        symbol->size_bytes > section->size_bytes - symbol->value ||
        (!g_str_equal(section->name, ".nv.constant3") && !g_str_has_prefix(section->name, ".nv.global")))
        return false;
    for (size_t i = 0; i < image->n_relocations; i++) {
        if (image->relocations[i].section == symbol->section &&
            image->relocations[i].offset_bytes - symbol->value < symbol->size_bytes)
            return false;
    }
    return true;
}

/* The sections are loaded again, since they hold the variables' addresses. */
void
setup_use_device(LaunchSetup *setup, DeviceMemory *device, const uint64_t *addresses)
{
    const ElfImage *image = cubin_image(setup->listing->cubin);

    setup->device = device;
    setup->device_addresses = addresses;
    for (size_t i = 0; i < image->n_sections; i++)
        load_section(setup, i);
    for (size_t i = 0; i < image->n_symbols; i++) {
        const ElfSymbol *symbol = &image->symbols[i];

        if (!addresses[i] || !setup->symbol_buffers[i] ||
            !bank_of_section(setup, &image->sections[symbol->section]))
            continue;

        g_autoptr(GBytes) contents =
            g_bytes_new_static(device_bytes(device, addresses[i]), symbol->size_bytes);

        fill_variable(setup, i, device_is_known(device, addresses[i], symbol->size_bytes) ? contents : NULL);
    }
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

gboolean
setup_set_variable(LaunchSetup *setup, const char *name, GBytes *contents, GError **error)
{
    const ElfImage *image = cubin_image(setup->listing->cubin);

    for (size_t i = 0; i < image->n_symbols; i++) {
        const ElfSymbol *symbol = &image->symbols[i];

        if (!setup->symbol_buffers[i] ||
            (strcmp(name, symbol->name) != 0 &&
             strcmp(name, g_array_index(setup->buffers, Buffer, setup->symbol_buffers[i] - 1).name) != 0))
            continue;
        if (g_bytes_get_size(contents) > symbol->size_bytes)
            return fail_input(error, "the file has %zu bytes, and %s only %" G_GUINT64_FORMAT,
                              g_bytes_get_size(contents), name, symbol->size_bytes);
        fill_variable(setup, i, contents);
        return TRUE;
    }
    return fail_input(error, "there is no __device__ or __constant__ variable '%s'", name);
}

bool
setup_is_shared_window(const LaunchSetup *setup, const Operand *operand)
{
    uint32_t at = driver_bank(cubin_sm(setup->listing->cubin)).shared_window;

    if (operand->kind == OPERAND_CONSTANT)
        return at && operand->bank == 0 && operand->value >= at && operand->value < at + 8;
    return g_str_has_prefix(operand->text, "SR_SWIN");
}

bool
setup_is_cluster_constant(const LaunchSetup *setup, const Operand *operand)
{
    DriverBank at = driver_bank(cubin_sm(setup->listing->cubin));

    if (operand->kind != OPERAND_CONSTANT || operand->bank != 0 || !at.cluster)
        return false;
    return operand->value == at.has_clusters || operand->value == at.cluster_blocks ||
           (operand->value >= at.cluster && operand->value < at.clusters + 4 * N_BLOCK_AXES &&
            operand->value != at.dynamic_shared);
}

bool
setup_has_global_contents(const LaunchSetup *setup)
{
    for (guint i = 0; i < setup->buffers->len; i++)
        if (g_array_index(setup->buffers, Buffer, i).contents)
            return true;
    return setup->device != NULL;
}

bool
setup_symbol_address(const LaunchSetup *setup, const char *symbol, uint64_t *address)
{
    gsize place = GPOINTER_TO_SIZE(g_hash_table_lookup(setup->variables, symbol));

    return place != 0 && symbol_address(setup, place - 1, address);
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

        set_driver_words(moved, 4 * word, (uint32_t[]){ address, address >> 32 }, 2);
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
