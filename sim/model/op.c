#include "model/op.h"

#include "base/error.h"
#include "model/opcode.h"
#include "model/tile.h"

#include <string.h>

typedef struct {
    OpKind kind;
    unsigned first_sm;
    const char *modifiers; /* those it takes, each between spaces; NULL when it takes any */
} Family;

#define ACCESS_WIDTHS " U8 S8 U16 S16 32 64 128 "
#define ORDERING " E WEAK STRONG CONSTANT MMIO PRIVATE CTA SM GPU VC SYS EF EL LU EU NA EN "
#define CACHING " CA CG CS CI CV WB WT LTC64B LTC128B LTC256B "
#define ATOMIC_FORMS " ADD MIN MAX INC DEC AND OR XOR EXCH CAS CAST SPIN ARRIVE 32 U32 S32 64 U64 S64 128 "

/* By what the opcode does. */
static const Family families[N_ACTIONS] = {
    [ACTION_LOAD] = { .kind = OP_LOAD, .modifiers = ACCESS_WIDTHS "U " },
    [ACTION_STORE] = { .kind = OP_STORE, .modifiers = ACCESS_WIDTHS },
    [ACTION_LOAD_MATRIX] = { .kind = OP_LOAD_MATRIX,
                             .first_sm = 75,
                             .modifiers = " 16 M88 MT88 8 U4x16P64TO8 U6x16P32TO8 M816 MT1616 1 2 4 " },
    [ACTION_STORE_MATRIX] = { .kind = OP_STORE_MATRIX,
                              .first_sm = 90,
                              .modifiers = " 16 M88 MT88 8 MT168 1 2 4 " },
    [ACTION_ATOMIC] = { .kind = OP_ATOMIC, .modifiers = ATOMIC_FORMS "POPC " },
    [ACTION_COPY] = { .kind = OP_COPY_CACHED,
                      .first_sm = 80,
                      .modifiers = " 32 64 128 BYPASS ZFILL " ORDERING CACHING },
    [ACTION_SHUFFLE] = { .kind = OP_SHUFFLE, .modifiers = " IDX UP DOWN BFLY " },
    [ACTION_MBARRIER] = { .kind = OP_MBARRIER, .first_sm = 90 },
    [ACTION_COPIES_ARRIVE] = { .kind = OP_MBARRIER, .first_sm = 80 },
    [ACTION_ASYNC_STORE] = { .kind = OP_ASYNC_STORE, .first_sm = 90, .modifiers = ATOMIC_FORMS },
    [ACTION_WGMMA] = { .kind = OP_WARPGROUP_MMA, .first_sm = 90 },
    [ACTION_TCGEN05_MMA] = { .kind = OP_TCGEN05_MMA, .first_sm = 100 },
    [ACTION_TCGEN05_COPY] = { .kind = OP_TCGEN05_COPY, .first_sm = 100 },
    [ACTION_TENSOR_LOAD] = { .kind = OP_BULK_LOAD, .first_sm = 90 },
    [ACTION_TENSOR_STORE] = { .kind = OP_BULK_STORE, .first_sm = 90 },
    [ACTION_BULK_COPY] = { .kind = OP_BULK_STORE, .first_sm = 90 },
    [ACTION_BULK_FILL] = { .kind = OP_BULK_FILL, .first_sm = 100 },
};

static const Family generic_families[] = {
    [ACTION_LOAD] = { .kind = OP_GENERIC_LOAD, .modifiers = ACCESS_WIDTHS ORDERING CACHING "U REMOTE " },
    [ACTION_STORE] = { .kind = OP_GENERIC_STORE, .modifiers = ACCESS_WIDTHS ORDERING CACHING "REMOTE " },
    [ACTION_ATOMIC] = { .kind = OP_ATOMIC, .modifiers = ATOMIC_FORMS ORDERING "REMOTE " },
};

static const struct {
    const char *name;
    unsigned width_bytes;
} widths[] = {
    { "U8", 1 },  { "S8", 1 }, { "U16", 2 }, { "S16", 2 }, { "32", 4 },   { "U32", 4 },
    { "S32", 4 }, { "64", 8 }, { "U64", 8 }, { "S64", 8 }, { "128", 16 },
};

static const Family *
family_of(const Opcode *opcode)
{
    if (!opcode->has_op && !opcode_is_asynchronous(opcode))
        return NULL;
    return opcode_is_generic(opcode) ? &generic_families[opcode->action] : &families[opcode->action];
}

static gboolean
read_modifiers(const Family *family, char **modifiers, Op *op, GError **error)
{
    for (char **modifier = modifiers; *modifier != NULL; modifier++) {
        g_autofree char *spaced = g_strconcat(" ", *modifier, " ", NULL);

        if (**modifier == '\0' || (*modifier)[strspn(*modifier, G_CSET_A_2_Z G_CSET_DIGITS "_x")] != '\0' ||
            (family->modifiers != NULL && strstr(family->modifiers, spaced) == NULL))
            return fail_input(error, "unknown instruction '%s': %s has no modifier '.%s'", op->mnemonic,
                              opcode_find(op->mnemonic)->name, *modifier);
        for (size_t i = 0; family->modifiers != NULL && i < G_N_ELEMENTS(widths); i++) {
            if (!g_str_equal(*modifier, widths[i].name))
                continue;
            if (op->width_bytes != 0)
                return fail_input(error, "instruction '%s' has two widths", op->mnemonic);
            op->width_bytes = widths[i].width_bytes;
        }
    }
    if (op->width_bytes == 0)
        op->width_bytes = BANK_BYTES;
    return TRUE;
}

/* Blackwell's matrices of 8-bit elements also have a row of 16 B for each lane. A 16 x 16 one has 16 rows.
 * Documented: the layouts in CUTLASS's cute/atom/copy_traits_sm100.hpp.
 * Assumed:    that they too are served eight rows at a time. */
static gboolean
refine_matrix(const char *const *modifiers, Op *op, GError **error)
{
    unsigned n_rows = g_strv_contains(modifiers, "MT1616") ? 2 * MATRIX_ROWS : MATRIX_ROWS;

    op->width_bytes = 16;
    op->n_lanes = n_rows;
    op->transposed = strstr(op->mnemonic, ".MT") != NULL;
    op->unmeasured = strstr(op->mnemonic, ".M816") != NULL || strstr(op->mnemonic, ".MT16") != NULL;
    if (op->unmeasured) {
        op->first_sm = 100;
        op->shape.element_bits = 8;
    } else if (g_strv_contains(modifiers, "8") || strstr(op->mnemonic, "TO8") != NULL) {
        return fail_input(error, "'%s' needs the shape of its 8-bit matrices, such as .%s", op->mnemonic,
                          op->kind == OP_LOAD_MATRIX ? "MT1616" : "MT168");
    }
    for (; *modifiers != NULL; modifiers++) {
        if (strlen(*modifiers) != 1 || **modifiers == '8')
            continue;
        if (modifiers[1] != NULL)
            return fail_input(error, "in '%s' the number of matrices must come last", op->mnemonic);
        op->n_lanes = n_rows * g_ascii_digit_value(**modifiers);
    }
    return op->n_lanes <= WARP_LANES ||
           fail_input(error, "'%s' has more rows than a warp has lanes", op->mnemonic);
}

static gboolean
refine_atomic(const char *const *modifiers, Op *op, GError **error)
{
    if (g_strv_contains(modifiers, "POPC")) {
        if (op->width_bytes != BANK_BYTES || !g_strv_contains(modifiers, "INC"))
            return fail_input(error, "unknown instruction '%s'; did you mean ATOMS.POPC.INC.32?",
                              op->mnemonic);
        op->kind = OP_ATOMIC_INCREMENT;
        op->first_sm = 80;
    } else if (g_strv_contains(modifiers, "CAS") || g_strv_contains(modifiers, "CAST")) {
        op->kind = OP_ATOMIC_CAS;
        op->spins = g_strv_contains(modifiers, "SPIN");
        op->unmeasured = g_strv_contains(modifiers, "CAST") != op->spins || (op->spins && op->generic);
    }
    if (op->width_bytes == 16)
        op->first_sm = 90;
    /* Before sm_90, an mbarrier's arrival is an atomic. */
    op->unmeasured |= g_strv_contains(modifiers, "ARRIVE");
    /* ptxas emits no wide generic atomic on its own, so none could be replayed. */
    op->unmeasured |= op->generic && op->width_bytes > BANK_BYTES;
    return TRUE;
}

static gboolean
refine_copy(const char *const *modifiers, Op *op, GError **error)
{
    op->has_size = g_strv_contains(modifiers, "ZFILL");
    if (!g_strv_contains(modifiers, "BYPASS"))
        return TRUE;
    op->kind = OP_COPY_BYPASS;
    return op->width_bytes == 16 ||
           fail_input(error, "'%s' must be .128: cp.async.cg copies 16 B", op->mnemonic);
}

/* HGMMA.64x128x16.F32.BF16, or HGMMA.SP.64x128x32.F32 when A is sparse. */
static gboolean
refine_wgmma(const char *const *modifiers, Op *op, GError **error)
{
    MmaShape *shape = &op->shape;
    /* Documented: PTX ISA, wgmma's matrix shapes. */
    bool has_integer_sums = op->mnemonic[0] == 'I' || op->mnemonic[0] == 'B';

    shape->sparse = g_strv_contains(modifiers, "SP");
    shape->element_bits = g_strv_contains(modifiers, "TF32") ? 32 : shape->element_bits;
    shape->m = 64;
    shape->k = 8 * MMA_K_BYTES / shape->element_bits * (shape->sparse ? 2 : 1);
    for (shape->n = 8; shape->n <= MAX_MMA_N; shape->n += has_integer_sums && shape->n >= 32 ? 16 : 8) {
        char spelling[24];

        g_snprintf(spelling, sizeof spelling, "64x%ux%u", shape->n, shape->k);
        if (g_strv_contains(modifiers, spelling))
            return TRUE;
    }
    return fail_input(error, "'%s' needs a shape 64xNx%u, where N is a multiple of 8 up to 256%s",
                      op->mnemonic, shape->k, has_integer_sums ? ", and of 16 from 32 on" : "");
}

/* SASS calls a row a data path. A copy that feeds several warps reads each row once. */
static void
refine_tcgen05_copy(Op *op)
{
    static const struct {
        const char *modifier;
        unsigned rows, row_bytes;
    } shapes[] = {
        { ".128DP128BIT", 128, 16 },
        { ".2x64DP128BIT", 64, 16 },
        { ".4x32DP128BIT", 32, 16 },
        { ".4DP256BIT", 4, 32 },
        { "", 128, 32 },
    };
    size_t i = 0;

    while (strstr(op->mnemonic, shapes[i].modifier) == NULL)
        i++;
    op->shape = (MmaShape){ .m = shapes[i].rows, .k = shapes[i].row_bytes, .element_bits = 8 };
}

bool
op_spell(const char *mnemonic, char spelling[MNEMONIC_BYTES])
{
    size_t i = 0;

    for (; mnemonic[i] != '\0' && i + 1 < MNEMONIC_BYTES; i++) {
        spelling[i] = mnemonic[i] >= 'a' && mnemonic[i] <= 'z' ? mnemonic[i] - 'a' + 'A' : mnemonic[i];
        if (spelling[i] == 'X' && i > 0 && g_ascii_isdigit(mnemonic[i - 1]) &&
            g_ascii_isdigit(mnemonic[i + 1]))
            spelling[i] = 'x';
    }
    spelling[i] = '\0';
    return mnemonic[i] == '\0';
}

bool
mnemonic_is_tile(const char *spelling)
{
    const Family *family = family_of(opcode_find(spelling));

    return family != NULL && family->kind >= OP_WARPGROUP_MMA;
}

gboolean
op_make_remote(const Op *op, Op *remote, GError **error)
{
    g_autofree char *mnemonic = g_strconcat(op->mnemonic, op->remote ? "" : ".REMOTE", NULL);

    return op_parse(mnemonic, remote, error);
}

gboolean
op_parse(const char *mnemonic, Op *op, GError **error)
{
    *op = (Op){ .n_lanes = WARP_LANES };
    if (*mnemonic == '\0' || !op_spell(mnemonic, op->mnemonic))
        return fail_input(error, "unknown instruction '%.60s'", mnemonic);

    g_auto(GStrv) parts = g_strsplit(op->mnemonic, ".", -1);
    const char *const *modifiers = (const char *const *) parts + 1;
    const Opcode *opcode = opcode_find(op->mnemonic);
    const Family *family = family_of(opcode);

    if (family == NULL)
        return fail_input(error,
                          "unknown instruction '%s'; the shared-memory ones include LDS, STS, LD, ST, LDSM, "
                          "STSM, ATOMS, LDGSTS, HGMMA and UTMALDG",
                          mnemonic);
    op->kind = family->kind;
    if (!read_modifiers(family, parts + 1, op, error))
        return FALSE;
    op->generic = opcode_is_generic(opcode);
    op->remote = op->generic && g_strv_contains(modifiers, "REMOTE");
    op->first_sm = op->remote ? 90 : family->first_sm;
    op->block_pair = g_strv_contains(modifiers, "2CTA");
    op->shape.element_bits = opcode->element_bits;
    switch (family->kind) {
    case OP_LOAD_MATRIX:
    case OP_STORE_MATRIX:
        return refine_matrix(modifiers, op, error);
    case OP_ATOMIC:
        return refine_atomic(modifiers, op, error);
    case OP_COPY_CACHED:
        return refine_copy(modifiers, op, error);
    case OP_MBARRIER:
        op->width_bytes = 8;
        op->only_address = opcode->action == ACTION_COPIES_ARRIVE || g_strv_contains(modifiers, "A1T0") ||
                           g_strv_contains(modifiers, "A0T1") || g_strv_contains(modifiers, "CCTL");
        return TRUE;
    case OP_WARPGROUP_MMA:
        return refine_wgmma(modifiers, op, error);
    case OP_TCGEN05_COPY:
        refine_tcgen05_copy(op);
        return TRUE;
    case OP_BULK_STORE:
        /* The destination comes first, and then the source. */
        op->kind = g_str_has_prefix(op->mnemonic, "UBLKCP.S.G") ? OP_BULK_LOAD : OP_BULK_STORE;
        return TRUE;
    default:
        return TRUE;
    }
}

static gboolean
check_lane(const Op *op, const Lanes *lanes, unsigned lane, GError **error)
{
    uint32_t address = lanes->shared[lane];

    if (address >= SHARED_LIMIT_BYTES)
        return fail_input(error, "lane %u: address %u is outside shared memory, which ends below %u", lane,
                          address, SHARED_LIMIT_BYTES);
    if (address % op->width_bytes != 0)
        return fail_input(error, "lane %u: address %u is misaligned: %s needs a multiple of %u", lane,
                          address, op->mnemonic, op->width_bytes);
    if (op_is_copy(op) && lanes->global[lane] != NO_SOURCE && lanes->global[lane] % op->width_bytes != 0)
        return fail_input(
            error, "lane %u: global address %" G_GUINT64_FORMAT " is misaligned: %s needs a multiple of %u",
            lane, lanes->global[lane], op->mnemonic, op->width_bytes);
    return TRUE;
}

gboolean
op_check_lanes(const Op *op, const Lanes *lanes, GError **error)
{
    uint32_t used = op_used_lanes(op, lanes->active), all_bits = union_of_addresses(lanes->shared, used);

    if (op_is_tile(op))
        return fail_input(error, "%s takes tiles, not an address from each lane", op->mnemonic);
    if (op->kind == OP_SHUFFLE ||
        (!op_is_copy(op) && all_bits < SHARED_LIMIT_BYTES && (all_bits & (op->width_bytes - 1)) == 0))
        return TRUE;
    for (; used != 0; used &= used - 1) {
        if (!check_lane(op, lanes, __builtin_ctz(used), error))
            return FALSE;
    }
    return TRUE;
}
