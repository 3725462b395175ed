/* Loads a cubin's variables and constant banks, as the driver does. */
#include "base/error.h"
#include "sass/binary/names.h"
#include "sass/run/setup_parts.h"

enum {
    RELOCATION_32 = 1,
    RELOCATION_64 = 2,
    RELOCATION_GENERIC_64 = 4,
    RELOCATION_FUNCTION_64 = 35,
};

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

bool
setup_symbol_address(const LaunchSetup *setup, const char *symbol, uint64_t *address)
{
    gsize place = GPOINTER_TO_SIZE(g_hash_table_lookup(setup->variables, symbol));

    return place != 0 && symbol_address(setup, place - 1, address);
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

void
load_variables(LaunchSetup *setup)
{
    declare_variables(setup);
    find_reserved_shared(setup);
    for (size_t i = 0; i < cubin_image(setup->listing->cubin)->n_sections; i++)
        load_section(setup, i);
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
