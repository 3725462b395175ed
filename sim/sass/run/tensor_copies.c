/* TMA's copies of the box that a tensor map describes. */
#include "sass/run/transfer.h"

/* Reads some of the map's words. A map that the block has built itself is the same wherever each block put
 * it. The caller pins the box by `*taint` if it matters. */
static bool
read_tensor_map(const Issue *issue, uint32_t wanted, TensorMap *map, Cause *cause, Taint *taint)
{
    uint32_t words[TENSOR_MAP_WORDS] = { 0 };
    uint64_t address;

    if (!peek_pointer(issue, operand_of(issue, 1), &address, cause))
        return false;
    if (!memory_has_written_global(&issue->block->memory, address))
        read_pointer(issue, operand_of(issue, 1), &address, cause);
    FOR_EACH_LANE (word, wanted) {
        Cell cell = read_global(issue, address + 4 * word, 4);

        *cause = cell.unknown_bits ? cell.cause : SOME_ORDER;
        if (cell.unknown_bits || cell.taint & TAINT_ORDER)
            return false;
        *taint |= cell.taint;
        words[word] = cell.number;
    }
    *map = tensor_map_decode(words);
    return true;
}

bool
read_box(const Issue *issue, TileOperand *tile)
{
    TensorMap map;
    Cause cause;
    Taint taint = 0;

    if (read_tensor_map(issue, TENSOR_MAP_BOX_WORDS, &map, &cause, &taint)) {
        box_pin(&issue->cluster->box, taint);
        *tile = tensor_map_box(&map, issue->step->copy.gathers);
        cause = issue_cause(issue, CAUSE_UNDEFINED);
    }
    if (tile->bytes == 0)
        note_unknown_size(issue, cause);
    return tile->bytes != 0;
}

static Cell
read_tensor(const Issue *issue, const Transfer *transfer, uint32_t offset_bytes, unsigned size_bytes)
{
    const TensorMap *map = &transfer->map;
    unsigned row = offset_bytes / transfer->tile.row_bytes, byte = offset_bytes % transfer->tile.row_bytes;
    uint64_t address;

    if (tensor_map_element(map, transfer->coordinates, row, byte / map->type->bytes, &address))
        return read_global(issue, address + byte % map->type->bytes, size_bytes);
    return map->fills_nan ? unknown_cell(issue_cause(issue, CAUSE_ASYNCHRONOUS)) : (Cell){ 0 };
}

static bool
read_coordinates(const Issue *issue, unsigned first_word, Transfer *transfer)
{
    for (unsigned i = 0; i < transfer->map.rank; i++) {
        Cell coordinate = issue_bracket(issue, operand_of(issue, 0), first_word + i);

        if (coordinate.unknown_bits)
            return false;
        transfer->coordinates[i] = (int32_t) coordinate.number;
    }
    return true;
}

static bool
is_plain_box(const Issue *issue, const Transfer *transfer)
{
    return transfer->has_size && !issue->step->copy.gathers && !transfer->map.im2col_pixels;
}

bool
find_box_in_tensor(const Issue *issue, unsigned first_word, Transfer *transfer)
{
    return read_tensor_map(issue, TENSOR_MAP_BOX_WORDS | TENSOR_MAP_TENSOR_WORDS, &transfer->map,
                           &transfer->cause, &(Taint){ 0 }) &&
           is_plain_box(issue, transfer) && read_coordinates(issue, first_word, transfer);
}

/* Whether the tensor's contents are given, and the box can be found in it. */
static bool
can_read_tensor(const Issue *issue, Transfer *transfer)
{
    Taint taint = 0;

    if (!issue->step->access->moves ||
        !read_tensor_map(issue, TENSOR_MAP_BOX_WORDS | TENSOR_MAP_TENSOR_WORDS, &transfer->map,
                         &transfer->cause, &taint) ||
        !wants_data(issue, transfer, transfer->map.address) || !is_plain_box(issue, transfer) ||
        transfer->map.type->rounds_to_tf32)
        return false;
    box_pin(&issue->cluster->box, taint);
    return read_coordinates(issue, 2, transfer);
}

/* UTMALDG [destination, mbarrier, coordinates], [map][, mask] */
void
run_tensor_load(const Issue *issue)
{
    Transfer transfer = { .read = NULL };

    transfer.has_size = read_box(issue, &transfer.tile);
    start_transfer(issue, &transfer);
    if (can_read_tensor(issue, &transfer))
        transfer.read = read_tensor;
    count_and_complete(issue, &transfer);
}

/* UTMASTG [source, coordinates], [map] */
void
run_tensor_store(const Issue *issue)
{
    TileOperands tiles = { .a.present = true };
    TensorMap map = { 0 };
    Cause cause;

    read_box(issue, &tiles.a);
    place_tile(&tiles.a, issue_bracket(issue, operand_of(issue, 0), 0));
    issue_tile(issue, &tiles);
    if (keeps_global(issue)) {
        bool is_known = read_tensor_map(issue, TENSOR_MAP_ADDRESS_WORDS, &map, &cause, &(Taint){ 0 });

        overwrite_global(issue, is_known, map.address);
    }
}
