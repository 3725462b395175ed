/* The targets for machine code. They are linked with --wrap=disassembly_text, so nvdisasm never runs. */
#include "targets.h"

#include "model/tensor_map.h"
#include "sass/arguments/arguments.h"
#include "sass/binary/fields.h"
#include "sass/binary/shared_arrays.h"
#include "sass/compiled.h"

#define INPUTS "tests/fuzz/inputs/"

enum {
    MAX_STEPS = 5000,
};

static const char *disassembly;

char *__wrap_disassembly_text(const Cubin *cubin, const GPtrArray *functions, GError **error);

char *
__wrap_disassembly_text(G_GNUC_UNUSED const Cubin *cubin, G_GNUC_UNUSED const GPtrArray *functions,
                        G_GNUC_UNUSED GError **error)
{
    return g_strdup(disassembly);
}

/* The input's text stands for what nvdisasm printed. */
static gboolean
run_listing(Input *input, Stream *stream, GError **error)
{
    const CompiledOptions options = { .path = INPUTS "cubin/kernel",
                                      .from = COMPILED_FROM_BINARY,
                                      .grid = { 3, 1, 1 },
                                      .block = { 40, 1, 1 },
                                      .arguments = "_,5",
                                      .max_steps = MAX_STEPS };
    g_autofree char *text = input_read_text(input, error);

    disassembly = text;
    g_autoptr(CompiledKernel) kernel = text != NULL ? compiled_kernel_open(&options, error) : NULL;
    disassembly = NULL;
    return kernel != NULL && compiled_kernel_read(kernel, stream, error);
}

bool
fuzz_sass(const char *bytes, size_t size)
{
    g_autoptr(Profile) profile = fuzz_profile(run_listing, bytes, size, false);

    return profile != NULL;
}

bool
fuzz_cubin(const char *bytes, size_t size)
{
    g_auto(FuzzFile) file = fuzz_file_new(bytes, size);
    g_autoptr(Cubin) cubin = cubin_open(file.path, NULL);

    return cubin != NULL;
}

static bool
read_any_parameter(G_GNUC_UNUSED void *data, G_GNUC_UNUSED unsigned index, int64_t *number)
{
    *number = 16;
    return true;
}

/* The DWARF and the PTX text that a cubin keeps. */
bool
fuzz_debug(const char *bytes, size_t size)
{
    g_auto(FuzzFile) file = fuzz_file_new(bytes, size);
    g_autoptr(Cubin) cubin = cubin_open(file.path, NULL);
    const Function *kernel = cubin ? cubin_function(cubin, "kernel") : NULL;
    PtxLaunch launch = { { 32, 1, 1 }, .read_parameter = read_any_parameter };

    if (!kernel)
        return false;

    g_autoptr(GPtrArray) named = shared_arrays_named(cubin, kernel, 256);
    g_autoptr(GPtrArray) typed =
        shared_arrays_typed(cubin, kernel, 256, (DebugBuild){ cubin, kernel }, launch);

    for (guint i = 0; i < kernel->parameters->len; i++) {
        G_GNUC_UNUSED g_autoptr(GArray) fields = fields_from_debug_info(cubin, kernel, i, NULL);
    }
    return named->len > 0 || (typed && typed->len > 0);
}

static const Function *
find_own_build(void *data, const Cubin **cubin)
{
    *cubin = data;
    return cubin_function(data, "kernel");
}

/* The text of --args. Entries that read files, or that draw large buffers, are left out. */
bool
fuzz_arguments(const char *bytes, size_t size)
{
    g_autofree char *text = g_strndup(size > 0 ? bytes : "", size);

    if (g_regex_match_simple("/|random.*[[:xdigit:]]{6}", text,
                             G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_CASELESS, 0))
        return false;

    g_autoptr(Cubin) cubin = cubin_open(INPUTS "debug/dwarf", NULL);
    Listing listing = { .cubin = cubin, .function = cubin_function(cubin, "kernel") };
    g_autoptr(LaunchSetup) setup = setup_new(&listing, (Dim3){ 1, 1, 1 }, (Dim3){ 32, 1, 1 }, 0);
    g_autoptr(GArray) notes = argument_notes_new();
    g_autoptr(GError) error = NULL;
    bool is_accepted =
        arguments_apply(&(ArgumentOptions){ .text = text, .find_debug_build = find_own_build, .data = cubin },
                        setup, notes, &error);

    g_assert_true(is_accepted == (error == NULL));
    return is_accepted;
}

/* A map's bytes, which a kernel may have written, and then a box's coordinates. A map that the driver would
 * accept must give the same box once it is encoded again. */
bool
fuzz_tensor_map(const char *bytes, size_t size)
{
    struct {
        uint32_t words[TENSOR_MAP_WORDS];
        int32_t coordinates[MAX_TENSOR_RANK];
    } input;
    uint64_t address;

    if (size < sizeof input)
        return false;
    memcpy(&input, bytes, sizeof input);

    TensorMap map = tensor_map_decode(input.words);
    TileOperand box = tensor_map_box(&map, false);

    if (box.bytes == 0 || map.im2col_pixels || map.swizzle == SWIZZLE_UNKNOWN)
        return false;
    tensor_map_element(&map, input.coordinates, box.bytes / box.row_bytes - 1, map.box[0] - 1, &address);
    if (!tensor_map_encode(&map, input.words, NULL))
        return false;
    map = tensor_map_decode(input.words);

    TileOperand again = tensor_map_box(&map, false);

    g_assert_true(again.bytes == box.bytes && again.pitch_bytes == box.pitch_bytes &&
                  again.swizzle == box.swizzle);
    return true;
}
