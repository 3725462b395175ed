#include "validate/suite_tiles.h"

#include <string.h>

enum {
    MAX_OFFSET_CHUNKS = 128, /* of a descriptor's two offsets, so that 256 rows stay within 80 KiB */
    MAX_COPY_BYTES = 16384,
};

static unsigned
below(GRand *random, unsigned limit)
{
    return g_rand_int_range(random, 0, (int) limit);
}

static Swizzle
draw_swizzle(GRand *random)
{
    return SWIZZLE_NONE + below(random, 4);
}

/* Where the form lacks the N that was drawn, it takes the next. */
static void
draw_wgmma_form(GRand *random, const char *mnemonic, Op *op, TileOperands *operands)
{
    g_auto(GStrv) around = g_strsplit(mnemonic, "xNx", 2);

    for (unsigned n = 8 * (1 + below(random, g_rand_boolean(random) ? 8 : 32)); n <= MAX_MMA_N; n += 8) {
        g_autofree char *spelling = g_strdup_printf("%sx%ux%s", around[0], n, around[1]);

        if (op_parse(spelling, op, NULL))
            break;
    }
    *operands = (TileOperands){ .a.present = below(random, 3) > 0, .b.present = true };
    operands->a.transposed = op->shape.element_bits == 16 && g_rand_boolean(random);
    operands->b.transposed = op->shape.element_bits == 16 && g_rand_boolean(random);
}

/* A quarter are as libraries make them. The rest have any start and offsets, so that rows may even overlap.
 */
static void
draw_descriptor(GRand *random, TileOperand *operand)
{
    bool is_usual = below(random, 4) == 0;

    operand->has_address = true;
    operand->swizzle = draw_swizzle(random);

    unsigned group_bytes = 8 * swizzle_span_bytes(operand->swizzle);

    operand->address = is_usual ? 1024 * below(random, 16) : CHUNK_BYTES * below(random, 1024);
    operand->leading_bytes = is_usual ? 2 * group_bytes : CHUNK_BYTES * below(random, MAX_OFFSET_CHUNKS);
    operand->stride_bytes = is_usual ? group_bytes : CHUNK_BYTES * below(random, MAX_OFFSET_CHUNKS);
    operand->base_offset = is_usual ? 0 : below(random, 8);
}

/* A swizzled row may be shorter than the swizzle's span, which is its pitch all the same. */
static void
draw_box(GRand *random, const Op *op, TileOperand *box)
{
    box->swizzle = draw_swizzle(random);

    unsigned span = box->swizzle != SWIZZLE_NONE ? swizzle_span_bytes(box->swizzle) : 256;

    box->row_bytes = g_rand_boolean(random) ? span : CHUNK_BYTES * (1 + below(random, span / CHUNK_BYTES));
    box->pitch_bytes = box->swizzle != SWIZZLE_NONE ? span : box->row_bytes;
    box->bytes = box->row_bytes *
                 (strstr(op->mnemonic, ".1D") != NULL ? 1 : 1 + below(random, MAX_COPY_BYTES / span / 2));
    box->address = 1024 * below(random, 16);
}

static void
draw_copy(GRand *random, const Op *op, uint32_t shared_bytes, TileOperands *operands)
{
    unsigned n_starts = (shared_bytes - 2 * MAX_COPY_BYTES) / CHUNK_BYTES;

    operands->a = operands->b = (TileOperand){ .has_address = true };
    if (g_str_has_prefix(op->mnemonic, "UTMA")) {
        draw_box(random, op, &operands->a);
        return;
    }
    operands->a.bytes =
        CHUNK_BYTES * (1 + below(random, g_rand_boolean(random) ? 16 : MAX_COPY_BYTES / CHUNK_BYTES));
    operands->a.address = CHUNK_BYTES * below(random, n_starts);
    operands->b.address = CHUNK_BYTES * below(random, n_starts);
    operands->b.present = strstr(op->mnemonic, ".S.S") != NULL;
}

void
suite_draw_tile(GRand *random, const char *mnemonic, uint32_t shared_bytes, bool new_form, Op *op,
                TileOperands *operands)
{
    if (op->kind == OP_WARPGROUP_MMA) {
        if (new_form)
            draw_wgmma_form(random, mnemonic, op, operands);
        draw_descriptor(random, &operands->a);
        draw_descriptor(random, &operands->b);
    } else {
        if (new_form)
            operands->multicast_blocks = strstr(mnemonic, ".MULTICAST") != NULL ? 2 + below(random, 7) : 0;
        draw_copy(random, op, shared_bytes, operands);
    }
    tile_operands_complete(op, operands, NULL);
}
