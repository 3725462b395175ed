#include "trace/import/accelsim_kernel.h"

#include "base/error.h"
#include "model/cost.h"
#include "model/opcode.h"

#include <string.h>

enum {
    BLOCK_WINDOW_BITS = 24, /* above these, a shared address holds the block's rank in its cluster */
    FIRST_CLUSTER_SM = 90,
};

typedef enum {
    ROLE_OTHER_PIPE,
    ROLE_SHARED,
    ROLE_GENERIC, /* in shared memory or not, as its address says */
    ROLE_SHUFFLE,
    ROLE_COPY,
    ROLE_SIGNAL, /* an mbarrier instruction or st.async */
    ROLE_TILE,
} Role;

/* Why an execution was not priced. */
typedef enum {
    GAP_NO_ADDRESSES,
    GAP_NO_WINDOW,
    GAP_COPY,
    GAP_SIGNAL,
    GAP_PART_OF_WARPGROUP,
    GAP_UNMODELLED,
    N_GAPS,
} Gap;

static const struct {
    NoteKind kind;
    const char *text;
} gap_notes[N_GAPS] = {
    [GAP_NO_ADDRESSES] = { .kind = NOTE_UNKNOWN, .text = "the trace has no addresses for it" },
    [GAP_NO_WINDOW] = { .kind = NOTE_UNKNOWN,
                        .text = "the trace has no shmem base_addr to tell shared addresses from global" },
    [GAP_COPY] = { .kind = NOTE_UNKNOWN,
                   .text = "Accel-Sim keeps its global address and drops the shared one" },
    [GAP_SIGNAL] = { .kind = NOTE_REMARK, .text = "the trace has no addresses for it; it has no wavefronts" },
    [GAP_PART_OF_WARPGROUP] = { .kind = NOTE_UNKNOWN,
                                .text = "the trace lacks some of its warpgroup's warps" },
    [GAP_UNMODELLED] = { .kind = NOTE_UNMODELLED, .text = "this form of the instruction is not modelled" },
};

/* Functions that are not inlined each count their pcs from 0, so a pc alone names no instruction. */
typedef struct {
    uint64_t pc, source_line;
    char *mnemonic;
    Role role;
    const Site *site, *remote_site; /* each made when first needed */
    uint64_t n_executed;
    uint64_t n_skipped[N_GAPS];
} Instruction;

struct AccelsimKernel {
    Stream *stream;
    const AddressWindows *windows;
    GPtrArray *instructions; /* in the order first seen */
    GHashTable *seen;
    uint64_t n_blocks, block_cycles;
};

static void
assign_role(Instruction *instruction)
{
    g_autofree char *mnemonic = g_ascii_strup(instruction->mnemonic, -1);
    const Opcode *opcode = opcode_find(mnemonic);

    if (mnemonic_is_tile(mnemonic))
        instruction->role = ROLE_TILE;
    else if (!opcode->has_op)
        instruction->role = opcode_is_asynchronous(opcode) ? ROLE_SIGNAL : ROLE_OTHER_PIPE;
    else if (opcode->action == ACTION_SHUFFLE)
        instruction->role = ROLE_SHUFFLE;
    else if (opcode->action == ACTION_COPY)
        instruction->role = ROLE_COPY;
    else
        instruction->role = opcode_is_generic(opcode) ? ROLE_GENERIC : ROLE_SHARED;
}

static guint
instruction_hash(const void *key)
{
    const Instruction *instruction = key;

    return g_str_hash(instruction->mnemonic) + 31 * g_int64_hash(&instruction->pc) +
           65599 * g_int64_hash(&instruction->source_line);
}

static gboolean
instruction_equal(const void *left, const void *right)
{
    const Instruction *a = left, *b = right;

    return a->pc == b->pc && a->source_line == b->source_line && strcmp(a->mnemonic, b->mnemonic) == 0;
}

static void
instruction_free(void *data)
{
    Instruction *instruction = data;

    g_free(instruction->mnemonic);
    g_free(instruction);
}

AccelsimKernel *
accelsim_kernel_new(Stream *stream, const AddressWindows *windows)
{
    AccelsimKernel *kernel = g_new0(AccelsimKernel, 1);

    kernel->stream = stream;
    kernel->windows = windows;
    kernel->instructions = g_ptr_array_new_with_free_func(instruction_free);
    kernel->seen = g_hash_table_new(instruction_hash, instruction_equal);
    return kernel;
}

void
accelsim_kernel_free(AccelsimKernel *kernel)
{
    g_hash_table_unref(kernel->seen);
    g_ptr_array_unref(kernel->instructions);
    g_free(kernel);
}

static Instruction *
find_instruction(AccelsimKernel *kernel, const AccelsimLine *line, GError **error)
{
    Instruction key = { .pc = line->pc,
                        .source_line = line->source_line,
                        .mnemonic = (char *) line->mnemonic };
    Instruction *instruction = g_hash_table_lookup(kernel->seen, &key);

    if (instruction != NULL)
        return instruction;
    if (kernel->instructions->len == MAX_ACCELSIM_INSTRUCTIONS) {
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "a kernel may have %d distinct instructions at most",
                    MAX_ACCELSIM_INSTRUCTIONS);
        return NULL;
    }
    instruction = g_memdup2(&key, sizeof key);
    instruction->mnemonic = g_strdup(line->mnemonic);
    assign_role(instruction);
    g_ptr_array_add(kernel->instructions, instruction);
    g_hash_table_add(kernel->seen, instruction);
    return instruction;
}

/* Leaves the instruction without a site when its spelling is one that the model does not know. */
static gboolean
make_site(AccelsimKernel *kernel, Instruction *instruction, GError **error)
{
    Site site = { .pc = instruction->pc };
    g_autofree char *at = NULL;

    if (instruction->site != NULL || !op_parse(instruction->mnemonic, &site.op, NULL))
        return TRUE;
    if (instruction->source_line != 0)
        site.at = at = g_strdup_printf("line:%" G_GUINT64_FORMAT, instruction->source_line);
    instruction->site = stream_add_site(kernel->stream, &site, error);
    return instruction->site != NULL;
}

static gboolean
skip(Instruction *instruction, Gap gap)
{
    instruction->n_skipped[gap]++;
    return TRUE;
}

static gboolean
send_request(AccelsimKernel *kernel, const Site *site, const Lanes *lanes, GError **error)
{
    if (!stream_add_request(kernel->stream, site, &(Request){ .lanes = *lanes, .count = 1 }, error))
        return FALSE;
    kernel->block_cycles += cost_of(stream_arch(kernel->stream), &site->op, lanes).cycles;
    return TRUE;
}

static gboolean
add_request(AccelsimKernel *kernel, Instruction *instruction, const Lanes *lanes, bool is_remote,
            GError **error)
{
    if (!make_site(kernel, instruction, error))
        return FALSE;
    if (instruction->site == NULL)
        return skip(instruction, GAP_UNMODELLED);
    if (is_remote && instruction->remote_site == NULL) {
        Site remote = *instruction->site;

        if (!op_make_remote(&instruction->site->op, &remote.op, error) ||
            (instruction->remote_site = stream_add_site(kernel->stream, &remote, error)) == NULL)
            return FALSE;
    }
    return send_request(kernel, is_remote ? instruction->remote_site : instruction->site, lanes, error);
}

/* Each of a warpgroup's four warps has a line for its one wgmma. */
static gboolean
add_tile(AccelsimKernel *kernel, Instruction *instruction, const AccelsimLine *line, GError **error)
{
    TileRequest request = { .count = 1 };

    /* ptxas commits an empty group with a wgmma into RZ, which reads nothing. */
    if (line->discards_result)
        return TRUE;
    if (!make_site(kernel, instruction, error))
        return FALSE;
    if (instruction->site == NULL)
        return skip(instruction, GAP_UNMODELLED);

    const Op *op = &instruction->site->op;
    uint64_t *n_warps = &instruction->n_skipped[GAP_PART_OF_WARPGROUP];

    if (op->kind == OP_WARPGROUP_MMA && (*n_warps = (*n_warps + 1) % WARPGROUP_WARPS) != 0)
        return TRUE;
    if (!accelsim_line_tiles(line, op, &request.operands, error) ||
        !tile_operands_complete(op, &request.operands, error))
        return FALSE;
    kernel->block_cycles += tile_cost_of(stream_arch(kernel->stream), op, &request.operands).cost.cycles;
    return stream_add_tile(kernel->stream, instruction->site, &request, error);
}

/* The local window lies above the shared one on some drivers and below it on others. A window that has room
 * for a cluster is aligned to its size. */
static bool
in_shared_window(const AccelsimKernel *kernel, uint64_t address)
{
    const AddressWindows *windows = kernel->windows;
    uint64_t size = MAX_CLUSTER_BLOCKS << BLOCK_WINDOW_BITS;

    if (stream_arch(kernel->stream)->sm < FIRST_CLUSTER_SM || windows->shared_base % size != 0)
        size = 1 << BLOCK_WINDOW_BITS;
    if (windows->local_base > windows->shared_base)
        size = MIN(size, windows->local_base - windows->shared_base);
    return address >= windows->shared_base && address - windows->shared_base < size;
}

static gboolean
add_access(AccelsimKernel *kernel, Instruction *instruction, const AccelsimLine *line, GError **error)
{
    const AddressWindows *windows = kernel->windows;
    bool generic = instruction->role == ROLE_GENERIC, recorded;
    uint64_t addresses[WARP_LANES];
    Lanes own = { 0 }, remote = { 0 };

    if (!accelsim_line_addresses(line, addresses, &recorded, error))
        return FALSE;
    if (!recorded)
        return skip(instruction, instruction->role == ROLE_SIGNAL ? GAP_SIGNAL : GAP_NO_ADDRESSES);
    if (generic && windows->shared_base == 0)
        return skip(instruction, GAP_NO_WINDOW);

    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        if (!lane_is_in(line->active, lane) || (generic && !in_shared_window(kernel, addresses[lane])))
            continue;
        /* Some versions of NVBit give LDS and its kin a generic address, others an offset. */
        uint64_t offset =
            addresses[lane] - (addresses[lane] >= windows->shared_base ? windows->shared_base : 0);
        uint64_t rank = offset >> BLOCK_WINDOW_BITS;
        Lanes *lanes = generic && rank != windows->cluster_rank ? &remote : &own;

        /* The upper half of st.async's address is that of its mbarrier. */
        if (rank < MAX_CLUSTER_BLOCKS || instruction->role == ROLE_SIGNAL)
            offset %= 1 << BLOCK_WINDOW_BITS;
        lanes->active |= 1U << lane;
        lanes->shared[lane] = (uint32_t) MIN(offset, UINT32_MAX);
    }
    return (own.active == 0 || add_request(kernel, instruction, &own, false, error)) &&
           (remote.active == 0 || add_request(kernel, instruction, &remote, true, error));
}

gboolean
accelsim_kernel_execute(AccelsimKernel *kernel, const AccelsimLine *line, GError **error)
{
    Instruction *instruction = find_instruction(kernel, line, error);

    if (instruction == NULL)
        return FALSE;
    instruction->n_executed++;
    if (line->active == 0)
        return TRUE;
    switch (instruction->role) {
    case ROLE_SHARED:
    case ROLE_GENERIC:
    case ROLE_SIGNAL:
        return add_access(kernel, instruction, line, error);
    case ROLE_SHUFFLE:
        return add_request(kernel, instruction, &(Lanes){ .active = line->active }, false, error);
    case ROLE_COPY:
        return make_site(kernel, instruction, error) && skip(instruction, GAP_COPY);
    case ROLE_TILE:
        return add_tile(kernel, instruction, line, error);
    case ROLE_OTHER_PIPE:
        break;
    }
    return TRUE;
}

gboolean
accelsim_kernel_end_block(AccelsimKernel *kernel, GError **error)
{
    BlockRun run = { .n_blocks = 1, .cycles_each = kernel->block_cycles };

    kernel->n_blocks++;
    kernel->block_cycles = 0;
    return stream_add_blocks(kernel->stream, run, error);
}

static gboolean
note_gaps(AccelsimKernel *kernel, const Instruction *instruction, GError **error)
{
    for (Gap gap = 0; gap < N_GAPS; gap++) {
        if (instruction->n_skipped[gap] == 0)
            continue;
        g_autofree char *text = g_strdup_printf("%s: %s", instruction->mnemonic, gap_notes[gap].text);
        Note note = { .kind = gap_notes[gap].kind,
                      .site = instruction->site,
                      .text = text,
                      .count = instruction->n_skipped[gap] };

        if (!stream_add_note(kernel->stream, &note, error))
            return FALSE;
    }
    return TRUE;
}

gboolean
accelsim_kernel_finish(AccelsimKernel *kernel, uint64_t n_blocks_in_grid, GError **error)
{
    for (unsigned i = 0; i < kernel->instructions->len; i++) {
        const Instruction *instruction = kernel->instructions->pdata[i];

        if (!note_gaps(kernel, instruction, error) ||
            !stream_add_instructions(kernel->stream, instruction->mnemonic, instruction->n_executed, error))
            return FALSE;
    }
    if (kernel->n_blocks >= n_blocks_in_grid)
        return TRUE;

    g_autofree char *text =
        g_strdup_printf("the trace holds %" G_GUINT64_FORMAT " of the grid's %" G_GUINT64_FORMAT " blocks",
                        kernel->n_blocks, n_blocks_in_grid);
    return stream_add_note(kernel->stream, &(Note){ .kind = NOTE_UNKNOWN, .text = text }, error);
}
