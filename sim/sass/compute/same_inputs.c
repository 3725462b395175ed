/* Puts two versions of a kernel on one device. */
#include "sass/compute/compare.h"
#include "sass/compute/random_inputs.h"

enum {
    LARGEST_COUNTER_BYTES = 8,
};

#define DEVICE_BASE (UINT64_C(1) << 44)

static const char *
variable_name(const LaunchSetup *setup, size_t symbol)
{
    uint32_t place = setup->symbol_buffers[symbol];

    return place != 0 ? g_array_index(setup->buffers, Buffer, place - 1).name : NULL;
}

/* The symbols of static variables hold a hash of the source, so this goes by their plain names. Namesakes
 * pair up in order. */
static uint64_t *
find_variables(const LaunchSetup *setup, const LaunchSetup *other)
{
    const ElfImage *image = cubin_image(setup->listing->cubin), *its = cubin_image(other->listing->cubin);
    g_autofree uint64_t *left = g_memdup2(other->device_addresses, its->n_symbols * sizeof *left);
    uint64_t *addresses = g_new0(uint64_t, image->n_symbols);

    for (size_t i = 0; i < image->n_symbols; i++) {
        for (size_t j = 0; variable_name(setup, i) && addresses[i] == 0 && j < its->n_symbols; j++) {
            if (its->symbols[j].size_bytes == image->symbols[i].size_bytes &&
                g_strcmp0(variable_name(other, j), variable_name(setup, i)) == 0) {
                addresses[i] = left[j];
                left[j] = 0;
            }
        }
    }
    return addresses;
}

uint64_t *
setup_share_inputs(LaunchSetup *setup, const LaunchSetup *other)
{
    const Function *kernel = other->listing->function;
    uint64_t *addresses = find_variables(setup, other);

    setup_use_device(setup, other->device, addresses);
    for (guint i = 0; i < kernel->parameters->len; i++) {
        Parameter parameter = g_array_index(kernel->parameters, Parameter, i);

        for (uint32_t at = parameter.offset_bytes; at < parameter.offset_bytes + parameter.size_bytes; at++) {
            Cell cell = setup_constant(other, 0, kernel->first_parameter + at, 0);

            if ((uint8_t) (cell.unknown_bits >> at % 4 * 8) == 0)
                setup_set_parameter_bytes(setup, at, &(uint8_t){ cell.number >> at % 4 * 8 }, 1);
        }
    }
    return addresses;
}

/* What is not known of a __constant__ is drawn now, since a launch copies those when it starts. A small
 * __device__ variable is taken for a counter, which starts at zero. */
static void
copy_variable(const LaunchSetup *setup, size_t index, uint64_t address, uint64_t seed)
{
    const ElfImage *image = cubin_image(setup->listing->cubin);
    const ElfSymbol *symbol = &image->symbols[index];
    GBytes *contents = g_array_index(setup->buffers, Buffer, setup->symbol_buffers[index] - 1).contents;
    uint8_t *bytes = device_bytes(setup->device, address);
    bool is_constant = !g_str_has_prefix(image->sections[symbol->section].name, ".nv.global");
    size_t n_known = contents ? g_bytes_get_size(contents) : 0;

    for (size_t i = 0; is_constant && i < symbol->size_bytes; i++) {
        Cell cell = setup_constant(setup, USER_CONSTANT_BANK, symbol->value + i, 0);
        unsigned shift = (symbol->value + i) % 4 * 8;

        bytes[i] = (uint8_t) (cell.unknown_bits >> shift) == 0
                       ? cell.number >> shift
                       : random_input(INPUT_ANY, false, seed, address + i / 8) >> i % 8 * 8;
    }
    if (n_known > 0)
        memcpy(bytes, g_bytes_get_data(contents, NULL), n_known);
    device_mark(setup->device, address,
                is_constant || symbol->size_bytes <= LARGEST_COUNTER_BYTES ? symbol->size_bytes : n_known,
                true);
}

static uint64_t *
place_variables(LaunchSetup *setup, uint64_t seed)
{
    const ElfImage *image = cubin_image(setup->listing->cubin);
    uint64_t *addresses = g_new0(uint64_t, image->n_symbols);

    for (size_t i = 0; i < image->n_symbols; i++) {
        const Allocation *allocation =
            setup->symbol_buffers[i] && variable_needs_place(image, &image->symbols[i])
                ? device_allocate(setup->device, image->symbols[i].size_bytes, 0, false)
                : NULL;

        addresses[i] = allocation ? allocation->address : 0;
        if (allocation)
            copy_variable(setup, i, addresses[i], seed);
    }
    setup_use_device(setup, setup->device, addresses);
    return addresses;
}

static gboolean
compare_on_device(DeviceMemory *device, CompiledKernel *kernels[2], CompareOptions options,
                  Comparison *comparison, GError **error)
{
    device->base = DEVICE_BASE;

    g_autoptr(LaunchSetup) original = compiled_kernel_new_setup(kernels[0], device, error);
    g_autoptr(LaunchSetup) edited = original ? compiled_kernel_new_setup(kernels[1], NULL, error) : NULL;

    if (!edited)
        return FALSE;

    G_GNUC_UNUSED g_autofree uint64_t *original_addresses = place_variables(original, options.seed);
    G_GNUC_UNUSED g_autofree uint64_t *edited_addresses = setup_share_inputs(edited, original);

    compare_launches(original, edited, options, comparison);
    return TRUE;
}

void
compare_compiled_kernels(CompiledKernel *original, CompiledKernel *edited, CompareOptions options,
                         Comparison *comparison)
{
    g_autoptr(GError) error = NULL;
    DeviceMemory *device = device_memory_new(&error);

    if (!device ||
        !compare_on_device(device, (CompiledKernel *[]){ original, edited }, options, comparison, &error))
        g_strlcpy(comparison->why, error->message, sizeof comparison->why);
    g_clear_pointer(&device, device_memory_free);
}
