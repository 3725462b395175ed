/* TMA's plain bulk copies, st.bulk, and the other instructions that write a block's shared memory and then
 * tell an mbarrier. */
#include "sass/isa/roles.h"
#include "sass/run/access.h"
#include "sass/run/transfer.h"

enum {
    SIZE_BITS = 0xffff, /* of a bulk copy's last operand, in chunks */
    FILL_UNIT_BYTES = 8,
    WORK_ANSWER_BYTES = 16,
};

/* Returns whether it is known. */
static bool
read_size(const Issue *issue, uint32_t size_bits, unsigned unit_bytes, TileOperand *tile)
{
    Cell size = issue_uniform(issue, operand_of(issue, 2)->index, 0);

    if (size.unknown_bits & size_bits) {
        note_unknown_size(issue, size.cause);
        return false;
    }
    tile->swizzle = SWIZZLE_NONE;
    tile->bytes = MIN(size.number & size_bits, SHARED_LIMIT_BYTES) * unit_bytes;
    return true;
}

bool
read_bulk_size(const Issue *issue, TileOperand *tile)
{
    return read_size(issue, SIZE_BITS, CHUNK_BYTES, tile);
}

static Cell
read_global_bytes(const Issue *issue, const Transfer *transfer, uint32_t offset_bytes, unsigned size_bytes)
{
    return read_global(issue, transfer->source + offset_bytes, size_bytes);
}

/* UBLKCP.S.G [destination, mbarrier], [source], size */
static void
run_bulk_load(const Issue *issue)
{
    Transfer transfer = { .read = NULL };
    Cause cause;

    transfer.has_size = read_bulk_size(issue, &transfer.tile);
    start_transfer(issue, &transfer);
    if (issue->step->access->moves && peek_pointer(issue, operand_of(issue, 1), &transfer.source, &cause) &&
        wants_data(issue, &transfer, transfer.source) &&
        read_pointer(issue, operand_of(issue, 1), &transfer.source, &cause))
        transfer.read = read_global_bytes;
    count_and_complete(issue, &transfer);
}

/* UBLKCP.G.S [destination], [source], size */
static void
run_bulk_store(const Issue *issue)
{
    TileOperands tiles = { .a.present = true };
    uint64_t address;
    Cause cause;

    read_bulk_size(issue, &tiles.a);
    place_tile(&tiles.a, issue_bracket(issue, operand_of(issue, 1), 0));
    issue_tile(issue, &tiles);
    if (keeps_global(issue)) {
        bool is_known = peek_pointer(issue, operand_of(issue, 0), &address, &cause);

        overwrite_global(issue, is_known, address);
    }
}

static Cell
read_shared_bytes(const Issue *issue, const Transfer *transfer, uint32_t offset_bytes,
                  G_GNUC_UNUSED unsigned size_bytes)
{
    return shared_read(&issue->block->memory, transfer->source + offset_bytes, issue->step->index);
}

/* UBLKCP.S.S [destination, mbarrier], [source], size */
static void
run_block_copy(const Issue *issue)
{
    Transfer transfer = { .read = NULL };

    transfer.has_size = read_bulk_size(issue, &transfer.tile);
    start_transfer(issue, &transfer);

    TileOperands tiles = { .a = transfer.tile, .b = transfer.tile };

    place_tile(&tiles.a, issue_bracket(issue, operand_of(issue, 1), 0));
    transfer.source = tiles.a.address;
    if (tiles.a.has_address && !issue->step->instruction->opcode->reduces)
        transfer.read = read_shared_bytes;
    if (issue_tile(issue, &tiles))
        complete_transfer(issue, &transfer);
}

static Cell
read_zeros(G_GNUC_UNUSED const Issue *issue, G_GNUC_UNUSED const Transfer *transfer,
           G_GNUC_UNUSED uint32_t offset_bytes, G_GNUC_UNUSED unsigned size_bytes)
{
    return (Cell){ 0 };
}

/* st.bulk is UMEMSETS.64 [destination], URZ, size */
static void
run_fill(const Issue *issue)
{
    Transfer transfer = { .address = issue_bracket(issue, operand_of(issue, 0), 0), .read = read_zeros };

    transfer.has_size = read_size(issue, UINT32_MAX, FILL_UNIT_BYTES, &transfer.tile);
    place_tile(&transfer.tile, transfer.address);
    if (issue_tile(issue, &(TileOperands){ .a = transfer.tile }) && issue->step->access->moves)
        write_tile(issue, &transfer, issue->block);
}

/* clusterlaunchcontrol.try_cancel is UGETNEXTWORKID [answer], [mbarrier]. Zeros say that no cluster was left
 * to take over, so every cluster of the grid is launched and does its own work. */
static void
run_next_work(const Issue *issue)
{
    Transfer transfer = {
        .address = issue_bracket(issue, operand_of(issue, 0), 0),
        .mbarrier = issue_bracket(issue, operand_of(issue, 1), 0),
        .ranks.number = issue->step->copy.is_multicast ? (1U << issue->cluster->n_blocks) - 1 : 0,
        .tile = { .bytes = WORK_ANSWER_BYTES, .swizzle = SWIZZLE_NONE },
        .has_size = true,
        .read = read_zeros,
    };

    place_tile(&transfer.tile, transfer.address);
    complete_transfer(issue, &transfer);
}

/* st.async and red.async are STAS [address, mbarrier], data. */
static void
run_async_store(const Issue *issue)
{
    const Access *access = issue->step->access;
    const Value *mbarriers = issue_input(issue, &issue->step->in[IN_A], NULL);
    Addresses at;
    Cause cause = issue->cause;

    begin_access(issue, &at);
    if (issue->undecided || issue_depend_on(issue, mbarriers, issue->lanes, &cause) || at.unknown ||
        address_taint(&at) & TAINT_ORDER) {
        lose_mbarriers(issue->cluster, at.unknown                         ? at.cause
                                       : address_taint(&at) & TAINT_ORDER ? SOME_ORDER
                                                                          : cause);
        return;
    }
    FOR_EACH_LANE (lane, issue->lanes) {
        Block *block = issue_block_at(issue, at.low[lane] >> RANK_SHIFT);

        for (unsigned word = 0;
             issue->cluster->program->slice.spaces_kept & SPACE_SHARED && word < access->size_bytes / 4U;
             word++) {
            Words data;

            read_register(issue, access->data[0], word, &data);
            shared_write(&block->memory, at.low[lane] + 4 * word, 4,
                         issue->step->instruction->opcode->reduces
                             ? unknown_cell(issue_cause(issue, CAUSE_ASYNCHRONOUS))
                             : words_get(&data, lane));
        }
        signal_mbarrier(issue, issue_block_at(issue, mbarriers->lanes[lane] >> RANK_SHIFT),
                        mbarriers->lanes[lane], (MbarrierSignal){ .bytes = -access->size_bytes });
    }
}

static bool
decode_async_store(Program *program, Step *step)
{
    const Operand *operands = step->instruction->operands;
    Access *access = step->access;

    step->run = run_async_store;
    if (!operands_are(step->instruction, "AR") || operands[0].index == RZ ||
        !decode_address(program, step, 0, &access->address))
        return false;
    /* The pair of registers is not one wide address. */
    step->in[IN_A] = access->address.base[1];
    access->address.wide = false;
    access->space = SPACE_SHARED;
    access->moves = true;
    access->size_bytes = access->op.width_bytes;
    access->data[0] = operand_register_id(&operands[1]);
    return true;
}

bool
bulk_copy_decode(Program *program, Step *step)
{
    const Instruction *instruction = step->instruction;
    OpcodeAction action = instruction->opcode->action;

    step->copy.is_multicast = instruction_has_any_modifier(instruction, "MULTICAST BROADCAST");
    step->copy.gathers = instruction_has_any_modifier(instruction, "GATHER4 SCATTER4");
    if (action == ACTION_NEXT_WORK) {
        step->run = run_next_work;
        return operands_are(instruction, "AA");
    }
    if (!opcode_is_bulk(instruction->opcode) && action != ACTION_ASYNC_STORE)
        return false;
    if (!access_new(step)->priced)
        return false;
    step->access->moves = program->slice.needs[step->index] == NEED_ALL;
    switch (action) {
    case ACTION_TENSOR_LOAD:
        step->run = run_tensor_load;
        return operands_are(instruction, step->copy.is_multicast ? "AAU" : "AA");
    case ACTION_TENSOR_STORE:
        step->run = run_tensor_store;
        return operands_are(instruction, "AA");
    case ACTION_BULK_COPY:
        step->run = !bulk_operand_is_shared(instruction, 0)  ? run_bulk_store
                    : bulk_operand_is_shared(instruction, 1) ? run_block_copy
                                                             : run_bulk_load;
        return operands_are(instruction, "AAU");
    case ACTION_BULK_FILL:
        step->run = run_fill;
        return operands_are(instruction, "AUU");
    default:
        return decode_async_store(program, step);
    }
}
