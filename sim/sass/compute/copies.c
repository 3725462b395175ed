/* The data of TMA's copies and reductions between global and shared memory. */
#include "model/narrow_reals.h"
#include "sass/compute/private.h"
#include "sass/isa/roles.h"
#include "sass/run/transfer.h"

/* Consecutive bytes of a tile, before its swizzle, and where they lie in global memory. */
typedef struct {
    uint32_t offset_bytes, size_bytes;
    uint64_t address;
} Run;

/* The part of a row of the box that lies within the tensor. */
static Run
find_row(const Transfer *transfer, unsigned row)
{
    const TensorMap *map = &transfer->map;
    int64_t start = transfer->coordinates[0], n_columns = transfer->tile.row_bytes / map->type->bytes;
    int64_t first = CLAMP(-start, 0, n_columns),
            end = CLAMP((int64_t) map->size[0] - start, first, n_columns);
    Run run = { .offset_bytes = row * transfer->tile.row_bytes + first * map->type->bytes };

    if (first < end && tensor_map_element(map, transfer->coordinates, row, first, &run.address))
        run.size_bytes = (end - first) * map->type->bytes;
    return run;
}

/* A plain bulk copy is one run. */
static unsigned
count_runs(const Transfer *transfer)
{
    return transfer->map.type ? transfer->tile.bytes / transfer->tile.row_bytes : 1;
}

static Run
find_run(const Transfer *transfer, unsigned index)
{
    return transfer->map.type ? find_row(transfer, index)
                              : (Run){ 0, transfer->tile.bytes, transfer->source };
}

/* Finds the global side and the size. A load has its mbarrier before its coordinates. */
static bool
find_global_side(const Issue *issue, bool loads, Transfer *transfer)
{
    bool is_tensor = !instruction_does(issue->step->instruction, ACTION_BULK_COPY);

    transfer->has_size =
        is_tensor ? read_box(issue, &transfer->tile) : read_bulk_size(issue, &transfer->tile);
    if (!issue->undecided && transfer->has_size &&
        (is_tensor ? find_box_in_tensor(issue, 1 + loads, transfer)
                   : read_pointer(issue, operand_of(issue, loads), &transfer->source, &transfer->cause)))
        return true;
    stop_computing(issue, issue->undecided ? issue->cause : issue_cause(issue, CAUSE_UNDEFINED));
    return false;
}

static bool
check_tile(const Issue *issue, Transfer *transfer)
{
    TileOperands tiles = { .a = transfer->tile };

    if (transfer->address.unknown_bits) {
        stop_computing(issue, transfer->address.cause);
        return false;
    }
    if (!issue_tile(issue, &tiles))
        return false;
    transfer->tile = tiles.a;
    return check_shared_range(issue, first_lane(issue->lanes), tiles.a.address,
                              tile_end_address(&tiles.a) - tiles.a.address);
}

/* A load rounds to the nearest, and keeps subnormal numbers whatever the type says. A store changes nothing.
 * Measured: H100. */
static void
round_to_tf32(uint8_t *bytes, uint32_t size_bytes)
{
    for (uint32_t i = 0; i < size_bytes; i += sizeof(float)) {
        float x;

        memcpy(&x, bytes + i, sizeof x);
        memcpy(bytes + i, &(uint32_t){ narrow_from_double(REAL_TF32, x) << TF32_UNUSED_BITS }, sizeof x);
    }
}

static void
run_load(const Issue *issue)
{
    Transfer transfer = { .read = NULL };

    if (!find_global_side(issue, true, &transfer))
        return;
    start_transfer(issue, &transfer);
    if (!check_tile(issue, &transfer))
        return;

    g_autofree uint8_t *tile = g_malloc0(transfer.tile.bytes + CHUNK_BYTES);

    for (uint32_t i = 0; transfer.map.fills_nan && i < transfer.tile.bytes; i += sizeof(uint16_t))
        memcpy(tile + i, &(uint16_t){ TENSOR_FILL_NAN }, sizeof(uint16_t));
    for (unsigned i = 0; i < count_runs(&transfer); i++) {
        Run run = find_run(&transfer, i);
        const uint8_t *source = run.size_bytes ? find_device_bytes(issue, first_lane(issue->lanes),
                                                                   run.address, run.size_bytes, USE_READ)
                                               : tile;

        if (!source)
            return;
        memmove(tile + run.offset_bytes, source, run.size_bytes);
        if (transfer.map.type && transfer.map.type->rounds_to_tf32)
            round_to_tf32(tile + run.offset_bytes, run.size_bytes);
    }
    transfer.bytes = tile;
    complete_transfer(issue, &transfer);
}

/* A tensor's reduction takes its type from the map. */
static Atomic
find_reduction(const Issue *issue, const TensorMap *map)
{
    static const char *const names[] = {
        [ATOMIC_U32] = "u32",      [ATOMIC_S32] = "s32",         [ATOMIC_U64] = "u64",
        [ATOMIC_S64] = "s64",      [ATOMIC_F32] = "f32 f32_ftz", [ATOMIC_F64] = "f64",
        [ATOMIC_F16_PAIR] = "f16", [ATOMIC_BF16_PAIR] = "bf16"
    };
    Atomic atomic = issue->step->access->atomic;

    if (!map->type)
        return atomic;
    atomic.flushes = strcmp(map->type->name, "f32_ftz") == 0;
    for (atomic.type = ATOMIC_U32; atomic.type < G_N_ELEMENTS(names); atomic.type++)
        if (word_is_among(map->type->name, names[atomic.type]))
            return atomic;
    return (Atomic){ ATOMIC_UNDEFINED };
}

static void
reduce_run(const Issue *issue, Atomic atomic, uint8_t *target, const uint8_t *source, uint32_t size_bytes)
{
    if (atomic.operation == ATOMIC_UNDEFINED ||
        ((uintptr_t) target | size_bytes) % atomic_bytes(atomic) != 0) {
        stop_computing(issue, issue_cause(issue, CAUSE_UNDEFINED));
        return;
    }
    for (uint32_t done = 0; done < size_bytes; done += atomic_bytes(atomic)) {
        uint64_t operand = 0;

        memcpy(&operand, source + done, atomic_bytes(atomic));
        apply_atomically(atomic, target + done, operand, 0);
    }
}

static void
store_run(const Issue *issue, const Transfer *transfer, Run run, const uint8_t *tile)
{
    bool reduces = issue->step->instruction->opcode->reduces;
    uint8_t *target = find_device_bytes(issue, first_lane(issue->lanes), run.address, run.size_bytes,
                                        reduces ? USE_READ | USE_WRITE : USE_WRITE);

    if (!target)
        return;

    uint32_t unit = (run.address | run.size_bytes) % 4 == 0 ? run.size_bytes : 1;

    for (uint32_t done = 0; done < run.size_bytes; done += unit)
        mark_written(issue, target + done, unit);
    if (reduces)
        reduce_run(issue, find_reduction(issue, &transfer->map), target, tile + run.offset_bytes,
                   run.size_bytes);
    else
        memcpy(target, tile + run.offset_bytes, run.size_bytes);
}

static void
run_store(const Issue *issue)
{
    Transfer transfer = { .read = NULL };

    if (!find_global_side(issue, false, &transfer))
        return;
    transfer.address = issue_bracket(issue, operand_of(issue, transfer.map.type ? 0 : 1), 0);
    place_tile(&transfer.tile, transfer.address);
    if (!check_tile(issue, &transfer))
        return;

    g_autofree uint8_t *tile = g_malloc(transfer.tile.bytes + CHUNK_BYTES);

    for (uint32_t offset = 0; offset < transfer.tile.bytes; offset += CHUNK_BYTES)
        memcpy(tile + offset,
               issue->block->memory.bytes + tile_chunk_address(&transfer.tile, offset / CHUNK_BYTES),
               CHUNK_BYTES);
    for (unsigned i = 0; i < count_runs(&transfer); i++) {
        Run run = find_run(&transfer, i);

        if (run.size_bytes)
            store_run(issue, &transfer, run, tile);
    }
}

bool
copy_compute_decode(Program *program, Step *step)
{
    const Instruction *instruction = step->instruction;
    bool is_bulk = instruction_does(instruction, ACTION_BULK_COPY);
    bool loads =
        is_bulk ? !bulk_operand_is_shared(instruction, 1) : instruction_does(instruction, ACTION_TENSOR_LOAD);
    bool stores = is_bulk ? !bulk_operand_is_shared(instruction, 0)
                          : instruction_does(instruction, ACTION_TENSOR_STORE);

    if ((!loads && !stores) || !bulk_copy_decode(program, step))
        return false;
    step->access->atomic = atomic_decode(instruction);
    step->run = loads ? run_load : run_store;
    return true;
}
