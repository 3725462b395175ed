/* Documented: Triton 3.6, lib/Dialect/TritonGPU/IR/LinearLayoutConversions.cpp. */
#include "array/boxes.h"

#include "base/error.h"
#include "base/integers.h"
#include "base/text.h"
#include "model/tile.h"

#include <string.h>

gboolean
boxes_layout(const Array *array, unsigned span_bytes, bool transposed, CuteLayout *layout, GError **error)
{
    if (!is_swizzle_span(span_bytes))
        return fail_input(error, "a box is 32, 64 or 128 B wide, or 16 B without a swizzle");
    if (array->rank < 2 || 16 % array->element_bytes != 0)
        return fail_input(error, "boxes need rows and columns, of elements of 1, 2, 4, 8 or 16 B");
    CuteTiling tiling = { .rank = array->rank, .first_mode = array->rank - 2 };
    unsigned contiguous = array->rank - 1 - transposed, strided = array->rank - 2 + transposed;

    if (array->shape[contiguous] * array->element_bytes % span_bytes != 0 ||
        array->shape[strided] % MATRIX_ROWS != 0)
        return fail_input(error,
                          "boxes of %u B need a multiple of %d rows that are a multiple of that wide, and it "
                          "has %u of %u B",
                          span_bytes, MATRIX_ROWS, array->shape[strided],
                          array->shape[contiguous] * array->element_bytes);
    for (unsigned mode = 0; mode < array->rank; mode++) {
        tiling.shape[mode] = array->shape[mode];
        tiling.order[mode] = mode == 0 ? strided : mode == 1 ? contiguous : array->rank - 1 - mode;
    }
    *layout = cute_core_matrix(span_bytes, 8 * array->element_bytes, !transposed);
    return cute_tile_to_shape(layout, &tiling, error);
}

/* In lower case, without blanks or underscores, so that Gluon's `per_phase=1` reads like `perPhase = 1`. */
static char *
normalise(const char *text)
{
    GString *plain = g_string_new(NULL);

    for (; *text != '\0'; text++) {
        if (!g_ascii_isspace(*text) && *text != '_')
            g_string_append_c(plain, g_ascii_tolower(*text));
    }
    return g_string_free(plain, FALSE);
}

/* What follows `key`, which ends in "="; or "". */
static const char *
find_value(const char *parameters, const char *key)
{
    const char *found = strstr(parameters, key);

    return found != NULL ? found + strlen(key) : "";
}

static bool
is_true(const char *parameters, const char *key)
{
    return g_str_has_prefix(find_value(parameters, key), "true");
}

/* G_MAXUINT32 when there is none. */
static uint32_t
find_number(const char *parameters, const char *key)
{
    const char *digits = find_value(parameters, key);
    uint64_t number = 0;

    return parse_number(digits, digits + strspn(digits, G_CSET_DIGITS), &number) ? MIN(number, G_MAXUINT32)
                                                                                 : G_MAXUINT32;
}

bool
triton_recognise(const char *text)
{
    g_autofree char *parameters = normalise(text);

    return strstr(parameters, "phase=") != NULL || strstr(parameters, "bytewidth=") != NULL ||
           strstr(parameters, "sharedlayout") != NULL || *parameters == '#';
}

/* Lists the dimensions, fastest first. An order with too few is for the last ones, as in a pipeline's stages.
 */
static gboolean
read_order(const char *parameters, unsigned rank, unsigned *order, GError **error)
{
    const char *list = find_value(parameters, ",order=[");
    unsigned n_listed = (strcspn(list, "]") + 1) / 2, seen = 0;

    for (unsigned i = 0; i < rank && n_listed <= rank; i++) {
        order[i] = i < n_listed ? rank - n_listed + g_ascii_digit_value(list[2 * i]) : rank - 1 - i;
        seen |= order[i] < rank ? 1U << order[i] : 0;
    }
    return seen + 1 == 1U << rank ||
           fail_input(error, "its order must name each of the array's %u dimensions once", rank);
}

/* The column, in units of `vec`, is XORed with row / perPhase % maxPhase, as far as the row is long. */
static gboolean
parse_swizzled(const char *parameters, const Array *array, CuteLayout *layout, GError **error)
{
    uint32_t vec = find_number(parameters, "vec="), per_phase = find_number(parameters, "perphase="),
             max_phase = find_number(parameters, "maxphase=");
    unsigned order[MAX_ARRAY_RANK] = { 0 };
    int64_t size = 1;

    if (!is_power_of_two(vec) || !is_power_of_two(per_phase) || !is_power_of_two(max_phase))
        return fail_input(
            error, "write Triton's swizzle as vec = 8, perPhase = 1, maxPhase = 8, each a power of two; "
                   "of its other encodings, only nvmma_shared is read");
    if (array->rank < 2)
        return fail_input(error, "Triton's swizzles need an array with rows and columns");
    if (!read_order(parameters, array->rank, order, error))
        return FALSE;
    uint32_t columns = array->shape[order[0]], rows = array->shape[order[1]];

    if (is_true(parameters, "hasleadingoffset="))
        return boxes_layout(array, BANK_ROW_BYTES / per_phase, order[0] < order[1], layout, error);
    if (!is_power_of_two(columns) || (array->rank > 2 && !is_power_of_two(rows)))
        return fail_input(error, "the extents of a Triton tile are powers of two");
    *layout = (CuteLayout){ .rank = array->rank };
    for (unsigned i = 0; i < array->rank; i++) {
        layout->mode_end[i] = i + 1;
        layout->extent[order[i]] = array->shape[order[i]];
        layout->stride[order[i]] = size;
        size *= array->shape[order[i]];
    }
    uint32_t n_phases = MIN(MIN(max_phase, columns / vec), (rows - 1) / per_phase + 1);

    if (n_phases > 1)
        layout->swizzle = (CuteSwizzle){ .bits = (int) g_bit_storage(n_phases - 1),
                                         .base = __builtin_ctz(vec),
                                         .shift = __builtin_ctz(columns / vec * per_phase) };
    return TRUE;
}

static gboolean
parse_nvmma(const char *parameters, const Array *array, CuteLayout *layout, GError **error)
{
    uint32_t span_bytes = find_number(parameters, "bytewidth="),
             element_bits = find_number(parameters, "bitwidth=");
    bool transposed = is_true(parameters, "transposed=");

    if (element_bits != G_MAXUINT32 && element_bits != 8 * array->element_bytes)
        return fail_input(error, "it is for %u-bit elements, and those of the array have %u bits",
                          element_bits, 8 * array->element_bytes);
    if (is_true(parameters, "fp4padded="))
        return fail_input(error, "fp4Padded is not read; declare the padded bytes as the array");
    if (array->rank > 0 && (span_bytes == 0 || transposed) && array->shape[array->rank - 1] > MAX_BOX_SIDE)
        return fail_input(error, "Triton cuts this tile every %d columns; declare each part as a stage",
                          MAX_BOX_SIDE);
    *layout = (CuteLayout){ 0 };
    return span_bytes == 0 || boxes_layout(array, span_bytes, transposed, layout, error);
}

gboolean
triton_parse(const char *text, const Array *array, CuteLayout *layout, GError **error)
{
    g_autofree char *parameters = normalise(text);

    if (strstr(parameters, "amd") != NULL)
        return fail_input(error, "this encoding is for AMD's GPUs");
    return (strstr(parameters, "bytewidth=") != NULL ? parse_nvmma : parse_swizzled)(parameters, array,
                                                                                     layout, error);
}
