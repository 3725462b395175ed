/* Each swizzle mode is tried in turn. The offsets are read from where the layout puts a few elements, and
 * then every element is compared with where the hardware would look for it. */
#include "array/descriptor_fit.h"

static const Swizzle modes[] = { SWIZZLE_NONE, SWIZZLE_128B, SWIZZLE_64B, SWIZZLE_32B };

static uint32_t
address_of(TileStart start, uint32_t offset_bytes)
{
    uint32_t logical_bytes = start.logical_bytes + offset_bytes;

    return start.array->base_bytes +
           (start.mapping != NULL ? mapping_place(start.mapping, logical_bytes, 0) : logical_bytes);
}

static uint32_t
row_bytes_of(const Array *array)
{
    return array->shape[array->rank - 1] * array->element_bytes;
}

/* An operand as the hardware reads it: rows of consecutive elements. The steps are in the plain array. */
typedef struct {
    unsigned rows, row_step_bytes;
    unsigned columns, column_step_bytes;
    unsigned element_bytes;
} Walk;

static bool
fits_mode(TileStart start, Walk walk, TileOperand *operand)
{
    Swizzle mode = operand->swizzle;
    unsigned span_columns = swizzle_span_bytes(mode) / walk.element_bytes;
    uint32_t first = swizzle_address(mode, address_of(start, 0));
    uint32_t next_rows = walk.rows > MATRIX_ROWS
                             ? swizzle_address(mode, address_of(start, MATRIX_ROWS * walk.row_step_bytes))
                             : first;
    uint32_t next_columns =
        walk.columns > span_columns
            ? swizzle_address(mode, address_of(start, span_columns * walk.column_step_bytes))
            : first;
    bool is_swapped = operand->transposed && mode == SWIZZLE_NONE;

    if (next_rows < first || next_columns < first || (first | next_rows | next_columns) % CHUNK_BYTES != 0)
        return false;
    operand->address = first;
    operand->stride_bytes = (is_swapped ? next_columns : next_rows) - first;
    operand->leading_bytes = (is_swapped ? next_rows : next_columns) - first;
    operand->pitch_bytes = swizzle_span_bytes(mode);
    operand->row_bytes = walk.columns * walk.element_bytes;
    operand->bytes = walk.rows * operand->row_bytes;
    for (unsigned i = 0; i < walk.rows * walk.columns; i++) {
        unsigned byte = i * walk.element_bytes;

        if (address_of(start,
                       i / walk.columns * walk.row_step_bytes + i % walk.columns * walk.column_step_bytes) !=
            tile_chunk_address(operand, byte / CHUNK_BYTES) + byte % CHUNK_BYTES)
            return false;
    }
    return true;
}

bool
fit_matrix_descriptor(TileStart start, OperandShape shape, TileOperand *operand)
{
    unsigned row_bytes = row_bytes_of(start.array), element_bytes = shape.element_bytes;
    /* A CuTe layout may make either dimension the contiguous one. */
    const Walk walks[] = { { shape.rows, row_bytes, shape.columns, element_bytes, element_bytes },
                           { shape.columns, element_bytes, shape.rows, row_bytes, element_bytes } };

    for (size_t i = 0; i < G_N_ELEMENTS(walks) * G_N_ELEMENTS(modes); i++) {
        size_t walk = i / G_N_ELEMENTS(modes);

        *operand = (TileOperand){ .present = true,
                                  .has_address = true,
                                  .transposed = shape.rows_are_k == (walk == 0),
                                  .swizzle = modes[i % G_N_ELEMENTS(modes)] };
        if ((!operand->transposed || element_bytes == TRANSPOSABLE_BYTES) &&
            fits_mode(start, walks[walk], operand))
            return true;
    }
    return false;
}

/* Lists the offsets in the tile of the elements in the order in which TMA would write them. False if it would
 * also write bytes that are not the tile's. */
static bool
list_in_box_order(TileStart start, const TileOperand *box, uint32_t *offsets)
{
    uint32_t element_bytes = start.array->element_bytes;

    for (uint32_t i = 0; i < box->bytes / element_bytes; i++) {
        uint32_t placed_bytes =
            swizzle_address(box->swizzle, box->address + i * element_bytes) - start.array->base_bytes;
        uint32_t logical_bytes = placed_bytes;

        if (start.mapping != NULL && !mapping_locate(start.mapping, placed_bytes, &logical_bytes))
            return false;
        offsets[i] = logical_bytes - start.logical_bytes;
        if (offsets[i] >= box->bytes)
            return false;
    }
    return true;
}

/* A box is nested loops, each with one positive stride. Returns the length of the innermost, or 0 if the
 * offsets are no such loops. */
static uint32_t
innermost_extent(const uint32_t *offsets, uint32_t n)
{
    uint32_t innermost = n;

    for (uint32_t step = 1, end = 1; step < n; step = end) {
        while (end < n && offsets[end] > offsets[end - step] &&
               offsets[end] - offsets[end - step] == offsets[step] - offsets[0])
            end++;
        end -= end % step;
        if (end == step || n % end != 0)
            return 0;
        innermost = MIN(innermost, end);
    }
    return innermost;
}

bool
fit_tma_box(TileStart start, uint32_t n_bytes, TileOperand *operand)
{
    uint32_t element_bytes = start.array->element_bytes, n_elements = n_bytes / element_bytes;
    g_autofree uint32_t *offsets = g_new0(uint32_t, n_elements + 2);

    for (size_t i = 0; i < G_N_ELEMENTS(modes) && n_bytes % element_bytes == 0; i++) {
        *operand = (TileOperand){ .present = true,
                                  .has_address = true,
                                  .swizzle = modes[i],
                                  .address = swizzle_address(modes[i], address_of(start, 0)),
                                  .bytes = n_bytes };
        if (operand->address % BOX_ALIGNMENT_BYTES != 0 || !list_in_box_order(start, operand, offsets))
            continue;
        uint32_t inner_bytes = innermost_extent(offsets, n_elements) * element_bytes,
                 span_bytes = swizzle_span_bytes(modes[i]);

        /* Rows follow each other in the tile, but not in global memory. */
        if (start.array->rank > 1 && offsets[1] == element_bytes)
            inner_bytes = MIN(inner_bytes, row_bytes_of(start.array));
        operand->row_bytes = operand->pitch_bytes = modes[i] == SWIZZLE_NONE ? inner_bytes : span_bytes;
        if (inner_bytes != 0 && inner_bytes % span_bytes == 0)
            return true;
    }
    return false;
}

bool
fit_bulk_copy(TileStart start, uint32_t n_bytes, TileOperand *operand)
{
    *operand = (TileOperand){ .present = true,
                              .has_address = true,
                              .swizzle = SWIZZLE_NONE,
                              .address = address_of(start, 0),
                              .bytes = n_bytes };
    for (uint32_t byte = 0; start.mapping != NULL && byte < n_bytes; byte++) {
        if (address_of(start, byte) != operand->address + byte)
            return false;
    }
    return (operand->address | n_bytes) % CHUNK_BYTES == 0;
}
