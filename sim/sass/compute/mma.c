/* The data of mma.sync, wgmma and movmatrix, for a launch that computes. This file moves the matrices between
 * the lanes' registers and plain rows; model/mma_arithmetic.c multiplies them. Documented: the PTX manual's
 * figures of matrix fragments. Measured: H100, tests/host/h100-tensor-cores.txt. */
#include "sass/compute/private.h"
#include "sass/isa/roles.h"
#include "sass/run/control.h"
#include "sass/run/tensor_cores.h"

enum {
    ROW_LANES = 4, /* that hold one row between them */
    FRAGMENT_ROWS = WARP_LANES / ROW_LANES,
    WGMMA_ROW_BYTES = 32,
};

static const uint32_t *
register_lanes(const Issue *issue, const Operand *operand, unsigned word)
{
    return issue_register(issue, operand->index == RZ ? -1 : operand->index, word)->lanes;
}

/* A matrix needs all lanes, and every bit of its `n_bytes`. Otherwise the result becomes unknown. */
static bool
check_matrix(const Issue *issue, const Operand *operand, unsigned n_bytes)
{
    Cause cause = issue_cause(issue, CAUSE_ABSENT_LANE);
    bool known = issue->lanes == ALL_LANES;

    for (unsigned word = 0; known && operand->index != RZ && word < n_bytes / sizeof(uint32_t) / WARP_LANES;
         word++) {
        known = issue->warp->registers[operand->index + word].unknown == 0;
        cause = issue->warp->registers[operand->index + word].cause;
    }
    if (!known)
        issue_forget(issue, issue->lanes, cause);
    return known;
}

/* Each register holds a word of eight rows, a double taking two registers. Successive ones go down the
 * matrix's `n_rows` first, and then along K. */
static bool
read_fragment(const Issue *issue, const Operand *operand, unsigned n_rows, unsigned row_bytes, MmaRow *rows)
{
    const MmaForm *form = &issue->step->mma.form;
    unsigned unit_words = form->a == MMA_F64 ? 2 : 1, n_down = n_rows / FRAGMENT_ROWS;

    if (!check_matrix(issue, operand, n_rows * row_bytes))
        return false;
    for (unsigned word = 0; word < n_rows * row_bytes / sizeof(uint32_t) / WARP_LANES; word++) {
        const uint32_t *lanes = register_lanes(issue, operand, word);
        unsigned unit = word / unit_words;

        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            unsigned place = (unit / n_down * ROW_LANES + lane % ROW_LANES) * unit_words + word % unit_words;

            memcpy(rows[unit % n_down * FRAGMENT_ROWS + lane / ROW_LANES].bytes + place * sizeof *lanes,
                   &lanes[lane], sizeof *lanes);
        }
    }
    return true;
}

/* A lane holds two neighbours in a row, then the two that lie eight rows down, and so on for every eight
 * columns. */
static uint64_t *
sum_of_lane(const MmaForm *form, MmaSums sums, unsigned lane, unsigned index)
{
    unsigned n_down = form->m / FRAGMENT_ROWS, pair = index / 2;

    return &sums[pair % n_down * FRAGMENT_ROWS + lane / ROW_LANES]
                [pair / n_down * MMA_COLUMN_STEP + lane % ROW_LANES * 2 + index % 2];
}

static bool
read_sums(const Issue *issue, const Operand *operand, MmaSums sums)
{
    const MmaForm *form = &issue->step->mma.form;
    unsigned bits = mma_type_bits(form->sums);
    uint64_t sign = operand->negated ? UINT64_C(1) << (bits - 1) : 0;

    if (!check_matrix(issue, operand, form->m * form->n * bits / 8))
        return false;
    for (unsigned i = 0; i < form->m * form->n / WARP_LANES; i++) {
        const uint32_t *low = register_lanes(issue, operand, i * bits / 32);
        const uint32_t *high = register_lanes(issue, operand, ((i + 1) * bits - 1) / 32);

        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            uint64_t pair = (uint64_t) high[lane] << 32 | low[lane];

            *sum_of_lane(form, sums, lane, i) = (pair >> i * bits % 32 & UINT64_MAX >> (64 - bits)) ^ sign;
        }
    }
    return true;
}

static void
write_sums(const Issue *issue, MmaSums sums)
{
    const MmaForm *form = &issue->step->mma.form;
    unsigned bits = mma_type_bits(form->sums);

    for (unsigned word = 0; word < form->m * form->n * bits / 32 / WARP_LANES; word++) {
        uint32_t lanes[WARP_LANES];

        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            const uint64_t *sum = sum_of_lane(form, sums, lane, word * 32 / bits);

            lanes[lane] = bits == 16 ? sum[1] << 16 | sum[0] : sum[0] >> word * 32 % bits;
        }
        warp_write(issue->warp, issue->step->instruction->operands[0].index + word, ALL_LANES, lanes);
    }
}

/* The metadata of a sparse A follows the sums. Some of the four lanes of a row hold it, and the next operand
 * says which. For 16-bit elements a word has 16 bits of the row and 16 of the one eight rows down; for 8-bit
 * ones those rows take turns by whole words. */
static bool
read_picks(const Issue *issue, MmaRow *rows)
{
    const MmaForm *form = &issue->step->mma.form;

    if (!form->is_sparse)
        return true;

    const Operand *metadata = &issue->step->instruction->operands[issue->step->mma.metadata];
    const uint32_t *lanes = register_lanes(issue, metadata, 0);
    bool has_bytes = mma_type_bits(form->a) == 8;
    unsigned n_lanes = form->row_bytes / (has_bytes ? 8 : 16),
             first = issue->step->mma.selector * n_lanes % ROW_LANES;

    for (unsigned row = 0; row < form->m; row++) {
        const uint32_t *words = &lanes[row % FRAGMENT_ROWS * ROW_LANES + first];
        unsigned down = row / FRAGMENT_ROWS;

        rows[row].picks = 0;
        for (unsigned i = 0; i < form->row_bytes / 16U; i++)
            rows[row].picks |= has_bytes ? (uint64_t) words[2 * i + down] << 32 * i
                                         : (words[i] >> 16 * down & UINT16_MAX) << 16 * i;
    }
    return check_matrix(issue, metadata, WARP_LANES * sizeof *lanes);
}

/* HMMA D, A, B, C[, metadata, selector] */
static void
run_warp_mma(const Issue *issue)
{
    const Operand *operands = issue->step->instruction->operands;
    const MmaForm *form = &issue->step->mma.form;
    MmaRow a[MMA_MAX_ROWS], b[MMA_COLUMN_STEP];
    MmaSums sums;

    if (!read_fragment(issue, &operands[1], form->m, form->row_bytes, a) ||
        !read_fragment(issue, &operands[2], form->n, form->row_bytes << form->is_sparse, b) ||
        !read_sums(issue, &operands[3], sums) || !read_picks(issue, a))
        return;
    mma_multiply(form, a, b, sums);
    write_sums(issue, sums);
}

/* Copies `n_rows` of an operand, from `first_row` on. The rows of a transposed one run across its chunks. */
static void
read_tile(const Issue *issue, const TileOperand *tile, unsigned first_row, unsigned n_rows,
          unsigned row_bytes, MmaRow *rows)
{
    unsigned element_bytes = tile->transposed ? sizeof(uint16_t) : CHUNK_BYTES;
    unsigned per_chunk = CHUNK_BYTES / element_bytes;

    for (unsigned row = 0; row < n_rows; row += per_chunk) {
        for (unsigned k = 0; k < row_bytes / element_bytes; k++) {
            unsigned chunk = tile->transposed
                                 ? (k * tile->row_bytes + (first_row + row) * element_bytes) / CHUNK_BYTES
                                 : (first_row + row) * (row_bytes / CHUNK_BYTES) + k;
            const uint8_t *from =
                issue->block->memory.bytes + tile_chunk_address(tile, chunk) % SHARED_LIMIT_BYTES;

            for (unsigned i = 0; i < per_chunk; i++)
                memcpy(rows[row + i].bytes + k * element_bytes, from + i * element_bytes, element_bytes);
        }
    }
}

static bool
is_located(const TileOperand *tile)
{
    return !tile->present || (tile->has_address && tile->swizzle != SWIZZLE_UNKNOWN);
}

/* HGMMA D, [A,] descriptors, C[, whether to add C]. Each warp multiplies its own 16 rows when it issues. */
static void
run_wgmma(const Issue *issue)
{
    const Step *step = issue->step;
    const Operand *operands = step->instruction->operands;
    const MmaForm *form = &step->mma.form;
    TileOperands tiles = mma_read_descriptors(issue);
    MmaRow a[MMA_MAX_ROWS], b[MMA_MAX_COLUMNS];
    MmaSums sums;
    Value room;
    const Value *adds = issue_input(issue, &step->in[IN_Q], &room);
    const Operand *old_sums = adds->lanes[0] ? &operands[tiles.a.present ? 2 : 3] : &(Operand){ .index = RZ };

    if (step->n_written == 0 || issue->lanes == 0)
        return;
    if (adds->unknown || !is_located(&tiles.a) || !is_located(&tiles.b) ||
        !tile_operands_complete(&step->access->op, &tiles, NULL)) {
        issue_forget(issue, issue->lanes, adds->unknown ? adds->cause : issue_cause(issue, CAUSE_UNDEFINED));
        return;
    }
    if ((!tiles.a.present && !read_fragment(issue, &operands[1], form->m, form->row_bytes, a)) ||
        !read_sums(issue, old_sums, sums) || !read_picks(issue, a))
        return;
    if (tiles.a.present)
        read_tile(issue, &tiles.a, issue->warp->number % WARPGROUP_WARPS * form->m, form->m, form->row_bytes,
                  a);
    read_tile(issue, &tiles.b, 0, form->n, form->row_bytes << form->is_sparse, b);
    mma_multiply(form, a, b, sums);
    write_sums(issue, sums);
}

/* The hardware reads B once for all four warps. So when one of them has its results it may overwrite the
 * tiles, and kernels do. Here none passes the last wgmma of a group before the others have read them too. */
static void
run_last_wgmma(const Issue *issue)
{
    run_wgmma(issue);
    if (issue->undecided)
        stop_computing(issue, issue->cause);
    wait_for_warpgroup(issue);
}

/* MOVM.16.MT88 transposes 8 x 8 halves. */
static void
run_transpose(const Issue *issue)
{
    const Operand *operands = issue->step->instruction->operands;
    const uint32_t *from = register_lanes(issue, &operands[1], 0);
    uint32_t lanes[WARP_LANES] = { 0 };

    if (!check_matrix(issue, &operands[1], sizeof lanes))
        return;
    for (unsigned i = 0; i < 2 * WARP_LANES; i++) {
        unsigned source = i % FRAGMENT_ROWS * FRAGMENT_ROWS + i / FRAGMENT_ROWS;

        lanes[i / 2] |= (from[source / 2] >> source % 2 * 16 & UINT16_MAX) << i % 2 * 16;
    }
    warp_write(issue->warp, operands[0].index, ALL_LANES, lanes);
}

/* After the shape, a real mma names the type of its sums, and then any mma those of A and B unless they are
 * the usual ones. False for a modifier that has no definition. */
static bool
decode_types(const Instruction *instruction, MmaForm *form)
{
    g_auto(GStrv) words = g_strsplit(instruction->mnemonic, ".", 0);
    const Opcode *opcode = instruction->opcode;
    unsigned n_inputs = 0;

    form->sums = opcode->element_bits == 64 ? MMA_F64 : opcode->sums_halves ? MMA_F16 : MMA_S32;
    form->a = form->b = opcode->element_bits == 64 ? MMA_F64 : opcode->element_bits == 1 ? MMA_B1 : MMA_F16;
    form->is_sparse = instruction_has_modifier(instruction, "SP");
    for (guint i = 2 + form->is_sparse; i < g_strv_length(words); i++) {
        MmaType type = mma_type_named(words[i]);

        if (type == MMA_F16 || type == MMA_F32)
            form->sums = type;
        else if (type != N_MMA_TYPES)
            form->b = n_inputs++ == 0 ? (form->a = type) : type;
        else if (!word_is_among(words[i], "SAT AND POPC"))
            return false;
    }
    form->saturates = instruction_has_modifier(instruction, "SAT");
    return mma_type_bits(form->a) == mma_type_bits(form->b) &&
           (form->a == MMA_TF32 || (mma_type_bits(form->a) == 4 && !form->is_sparse) ||
            mma_type_bits(form->a) == opcode->element_bits);
}

static bool
decode_metadata(Step *step, unsigned index)
{
    const Instruction *instruction = step->instruction;
    const Operand *operands = instruction->operands;

    if (!step->mma.form.is_sparse)
        return true;
    step->mma.metadata = index;
    if (index + 1 < instruction->n_operands && operands[index + 1].kind == OPERAND_INTEGER)
        step->mma.selector = operands[index + 1].value;
    return index < instruction->n_operands && operands[index].kind == OPERAND_REGISTER &&
           step->mma.form.m == MMA_MAX_ROWS && step->mma.form.row_bytes % 16 == 0 &&
           mma_type_bits(step->mma.form.a) >= 8 && step->mma.form.a != MMA_F64;
}

static bool
decode_warp_mma(Step *step)
{
    const Instruction *instruction = step->instruction;
    const Operand *operands = instruction->operands;
    MmaForm *form = &step->mma.form;

    if (instruction->n_operands != (instruction_has_modifier(instruction, "SP") ? 6 : 4) ||
        !operands_are(instruction, "RRRR") || operands[0].index == RZ || operands[1].absolute ||
        operands[2].absolute || operands[3].absolute || !decode_types(instruction, form) ||
        (mma_type_bits(form->a) == 8 && form->sums != MMA_S32))
        return false;
    /* The registers of B and of the sums tell the shape. */
    form->n = MMA_COLUMN_STEP;
    form->m = operand_width(instruction, 0) * WARP_LANES * 32 / mma_type_bits(form->sums) / form->n;
    form->row_bytes = operand_width(instruction, 2) * ROW_LANES * sizeof(uint32_t) >> form->is_sparse;
    form->negates = operands[1].negated != operands[2].negated;
    step->run = run_warp_mma;
    return (form->m == FRAGMENT_ROWS || form->m == MMA_MAX_ROWS) &&
           form->row_bytes <= (form->a == MMA_F64 ? MMA_MAX_ROW_BYTES : WGMMA_ROW_BYTES) &&
           decode_metadata(step, 4);
}

static bool
decode_wgmma(Program *program, Step *step)
{
    const Instruction *instruction = step->instruction;
    MmaForm *form = &step->mma.form;

    if (!tensor_core_decode(program, step) || !decode_types(instruction, form))
        return false;

    unsigned descriptors = step->mma.a.is_read ? 1 : 2, adds = descriptors + 2;
    const char *suffix = instruction->operands[descriptors].suffix;

    form->m = MMA_MAX_ROWS;
    form->n = step->access->op.shape.n;
    form->row_bytes = WGMMA_ROW_BYTES;
    form->negates = (instruction->operands[1].negated || strstr(suffix, "negA") != NULL) !=
                    (strstr(suffix, "negB") != NULL);
    step->is_control = g_str_has_prefix(instruction->operands[instruction->n_operands - 1].text, "gsb");
    step->run = step->is_control ? run_last_wgmma : run_wgmma;
    step->in[IN_Q] = constant_input(program, 1);

    bool has_predicate = adds < instruction->n_operands && operand_is_predicate(&instruction->operands[adds]);

    return descriptors + 1 < instruction->n_operands && decode_metadata(step, adds + has_predicate) &&
           (!has_predicate || decode_input(program, step, adds, TYPE_INTEGER, &step->in[IN_Q], NULL));
}

bool
mma_compute_decode(Program *program, Step *step)
{
    const Instruction *instruction = step->instruction;

    if (instruction_does(instruction, ACTION_TRANSPOSE_MATRIX)) {
        step->run = run_transpose;
        return g_str_has_suffix(instruction->mnemonic, ".16.MT88") && operands_are(instruction, "RR") &&
               instruction->operands[0].index != RZ;
    }
    if (instruction_does(instruction, ACTION_WGMMA))
        return decode_wgmma(program, step);
    return instruction->opcode->widths == WIDTHS_MMA && decode_warp_mma(step);
}
