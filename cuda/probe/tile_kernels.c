#include "tile_kernels.h"

#include <string.h>

#define COMPLETES ".mbarrier::complete_tx::bytes"

static bool
has_modifier(const Op *op, const char *modifier)
{
    g_auto(GStrv) words = g_strsplit(op->mnemonic, ".", 0);

    return g_strv_contains((const char *const *) words, modifier);
}

bool
copy_writes_shared(const Op *op)
{
    return op->kind == OP_BULK_LOAD || strstr(op->mnemonic, ".S.S") != NULL;
}

unsigned
copy_rank(const Op *op)
{
    for (char modifier[] = "1D"; modifier[0] <= '5'; modifier[0]++)
        if (has_modifier(op, modifier))
            return g_ascii_digit_value(modifier[0]);
    return 0;
}

bool
copy_is_im2col(const Op *op)
{
    return has_modifier(op, "IM2COL");
}

unsigned
tile_cluster_blocks(const Op *op, const TileOperands *operands)
{
    return op->kind == OP_BULK_STORE && copy_writes_shared(op) ? 2 : MAX(operands->multicast_blocks, 1);
}

static GString *
begin_kernel(const char *target, unsigned n_blocks)
{
    GString *ptx = g_string_new(NULL);

    g_string_append_printf(
        ptx,
        ".version 8.4\n.target %s\n" REPLAY_ENTRY ".maxntid %d, 1, 1 .reqnctapercluster %u, 1, 1\n"
        "{\n"
        ".reg .pred test, issues, receives;\n"
        ".reg .b16 mask, none;\n"
        ".reg .b32 a, b, x, sum, d<128>, block, left, nought, base, bytes, barrier, phase, start, end;\n"
        ".reg .b64 X, A, B, g, map;\n"
        "ld.param.u32 left, [rounds]; ld.param.u32 nought, [zero]; ld.param.u64 g, [global];\n"
        "mov.u32 block, %%clusterid.x; ld.param.u64 X, [requests]; mad.wide.u32 X, block, %zu, X;\n"
        "ld.global.v2.u64 {A, B}, [X]; ld.global.u32 bytes, [X + %zu]; add.u64 map, X, %zu;\n"
        "mov.u32 base, tile; mov.u32 sum, 0;\n",
        target, WGMMA_TIMING_THREADS, n_blocks, sizeof(DeviceRequest), offsetof(DeviceRequest, tile.bytes),
        offsetof(DeviceRequest, tile.tensor_map));
    return ptx;
}

static void
append_round(GString *ptx, const char *before, const char *operation, const char *after)
{
    g_string_append_printf(ptx, "round: .pragma \"nounroll\";\n%s\n", before);
    for (unsigned i = 0; i < ACCESSES_PER_ROUND; i++)
        g_string_append_printf(ptx, "%s\n", operation);
    g_string_append_printf(
        ptx, "%s\nsub.u32 left, left, 1; setp.ne.u32 test, left, 0; @test bra.uni round;\n", after);
}

/* Appends the types of the sums, of A and of B, such as ".f32.bf16.bf16". SASS leaves out the usual ones. */
static bool
append_wgmma_types(GString *ptx, const Op *op)
{
    static const char *const inputs[] = { "BF16", "TF32", "E4M3", "E5M2", "S8", "U8", NULL };
    g_auto(GStrv) words = g_strsplit(op->mnemonic, ".", 0);
    const char *a = NULL, *b = NULL;

    for (char **word = words; *word != NULL; word++) {
        if (g_strv_contains(inputs, *word)) {
            b = *word;
            a = a != NULL ? a : b;
        }
    }
    if (op->shape.element_bits == 1) {
        g_string_append(ptx, ".s32.b1.b1.and.popc");
        return true;
    }
    if (a == NULL && op->shape.element_bits != 16)
        return false;

    g_autofree char *types = g_strdup_printf(".%s.%s.%s",
                                             op->mnemonic[0] == 'I'    ? "s32"
                                             : has_modifier(op, "F16") ? "f16"
                                                                       : "f32",
                                             a != NULL ? a : "f16", b != NULL ? b : "f16");
    g_autofree char *lower = g_ascii_strdown(types, -1);

    g_string_append_printf(ptx, "%s%s", lower, has_modifier(op, "SAT") ? ".satfinite" : "");
    return true;
}

static char *
wgmma_ptx(const Op *op, const TileOperands *operands)
{
    const MmaShape *shape = &op->shape;
    bool is_integer = op->mnemonic[0] == 'I' || op->mnemonic[0] == 'B';
    unsigned n_sums = shape->n / (has_modifier(op, "F16") ? 4 : 2);
    g_autoptr(GString) wgmma = g_string_new(NULL);

    g_string_printf(wgmma, "wgmma.mma_async%s.sync.aligned.m64n%uk%u", shape->sparse ? ".sp" : "", shape->n,
                    shape->k);
    if (!append_wgmma_types(wgmma, op))
        return NULL;
    for (unsigned i = 0; i < n_sums; i++)
        g_string_append_printf(wgmma, "%sd%u", i == 0 ? " {" : ", ", i);
    g_string_append_printf(wgmma, "}, %s, B%s, 1%s", operands->a.present ? "A" : "{a, b, base, bytes}",
                           shape->sparse ? ", phase, 0" : "", is_integer ? "" : ", 1, 1");
    if (shape->element_bits == 16 && operands->a.present)
        g_string_append_printf(wgmma, ", %d", operands->a.transposed);
    if (shape->element_bits == 16)
        g_string_append_printf(wgmma, ", %d", operands->b.transposed);
    g_string_append_c(wgmma, ';');

    GString *ptx = begin_kernel("sm_90a", 1);

    /* The descriptors count from the kernel's own array. `phase` holds a valid pattern of sparsity. */
    g_string_append(ptx, "shr.u32 x, base, 4; cvt.u64.u32 X, x; add.u64 A, A, X; add.u64 B, B, X;\n"
                         "mov.b64 {a, b}, A; add.u32 phase, nought, 0x44444444;\n");
    for (unsigned i = 0; i < n_sums; i++)
        g_string_append_printf(ptx, "mov.b32 d%u, 0; ", i);
    g_string_append(ptx, "\nbar.sync 0; mov.u32 start, %clock;\n");
    append_round(ptx, "wgmma.fence.sync.aligned;", wgmma->str,
                 "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
    for (unsigned i = 0; i < n_sums; i++)
        g_string_append_printf(ptx, "xor.b32 sum, sum, d%u; ", i);
    g_string_append(ptx, "\n" REPLAY_EPILOGUE "}\n");
    return g_string_free(ptx, FALSE);
}

static char *
list_of(const char *item, unsigned n)
{
    GString *list = g_string_new(NULL);

    for (unsigned i = 0; i < n; i++)
        g_string_append_printf(list, "%s%s", i == 0 ? "" : ", ", item);
    return g_string_free(list, FALSE);
}

/* Every reduction is replayed as an addition of 32-bit integers. */
static char *
copy_instruction(const Op *op)
{
    unsigned rank = copy_rank(op);
    bool reduces = strstr(op->mnemonic, "RED") != NULL, multicasts = has_modifier(op, "MULTICAST");
    const char *name = reduces ? "cp.reduce.async.bulk" : "cp.async.bulk";
    const char *multicast = multicasts ? ".multicast::cluster" : "", *mask = multicasts ? ", mask" : "";
    g_autofree char *corner = list_of("nought", rank), *offsets = list_of("none", MAX(rank, 2) - 2);

    if (has_modifier(op, "2CTA") || has_modifier(op, "GATHER4") || has_modifier(op, "SCATTER4") ||
        (rank == 0) == g_str_has_prefix(op->mnemonic, "UTMA") ||
        (copy_is_im2col(op) && (rank < 3 || op->kind != OP_BULK_LOAD)))
        return NULL;
    if (copy_is_im2col(op))
        return g_strdup_printf("%s.tensor.%ud.shared::cluster.global.im2col" COMPLETES
                               "%s [a], [map, {%s}], [barrier], {%s}%s;",
                               name, rank, multicast, corner, offsets, mask);
    if (op->kind == OP_BULK_LOAD && rank > 0)
        return g_strdup_printf("%s.tensor.%ud.shared::cluster.global" COMPLETES
                               "%s [a], [map, {%s}], [barrier]%s;",
                               name, rank, multicast, corner, mask);
    if (op->kind == OP_BULK_LOAD)
        return g_strdup_printf("%s.shared::cluster.global" COMPLETES "%s [a], [g], bytes, [barrier]%s;", name,
                               multicast, mask);
    if (rank > 0)
        return g_strdup_printf("%s.tensor.%ud.global.shared::cta%s.bulk_group [map, {%s}], [a];", name, rank,
                               reduces ? ".add" : "", corner);
    if (copy_writes_shared(op))
        return g_strdup_printf("%s.shared::cluster.shared::cta" COMPLETES "%s [b], [a], bytes, [end];", name,
                               reduces ? ".add.u32" : "");
    return g_strdup_printf("%s.global.shared::cta.bulk_group%s [g], [a], bytes;", name,
                           reduces ? ".add.u32" : "");
}

/* One thread of each block takes part. They meet after each round, so that no barrier is sent more bytes than
 * it can count. A copy between blocks goes to the last one, whose barrier is at `end`. */
static char *
copy_ptx(const Op *op, const TileOperands *operands)
{
    g_autofree char *instruction = copy_instruction(op);
    unsigned n_blocks = tile_cluster_blocks(op, operands);

    if (instruction == NULL)
        return NULL;

    GString *ptx = begin_kernel("sm_90", n_blocks);
    unsigned first_receiver = op->kind == OP_BULK_LOAD ? 0 : 1;

    g_string_append_printf(
        ptx,
        "mov.u32 x, %%tid.x; setp.ne.u32 test, x, 0; @test exit;\n"
        "mov.u32 x, %%cluster_ctarank; setp.eq.u32 issues, x, 0; setp.ge.u32 receives, x, %u;\n%s"
        "cvt.u32.u64 a, A; add.u32 a, a, base; cvt.u32.u64 b, B; add.u32 b, b, base;\n"
        "mapa.shared::cluster.u32 b, b, %u; mapa.shared::cluster.u32 end, barrier, %u;\n"
        "mov.b16 mask, %u; mov.b16 none, 0; mov.u32 phase, 0; mul.lo.u32 sum, bytes, %d;\n"
        "mbarrier.init.shared.b64 [barrier], 1; fence.proxy.async;\n"
        "fence.proxy.tensormap::generic.acquire.gpu [map], 128;\n" MEET_CLUSTER,
        first_receiver, PLACE_BARRIER, n_blocks - 1, n_blocks - 1, (1U << n_blocks) - 1, ACCESSES_PER_ROUND);
    append_round(ptx,
                 "@receives mbarrier.arrive.expect_tx.shared.b64 _, [barrier], sum; @!issues bra issued;",
                 instruction,
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;\n"
                 "issued: @!receives bra received;\n"
                 "wait: mbarrier.try_wait.parity.shared.b64 test, [barrier], phase; @!test bra wait;\n"
                 "received: xor.b32 phase, phase, 1; " MEET_CLUSTER);
    g_string_append(ptx, "}\n");
    return g_string_free(ptx, FALSE);
}

char *
tile_kernel_ptx(const Op *op, const TileOperands *operands)
{
    if (op->kind == OP_WARPGROUP_MMA)
        return wgmma_ptx(op, operands);
    return op_is_tma(op) ? copy_ptx(op, operands) : NULL;
}
