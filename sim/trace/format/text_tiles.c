#include "trace/format/text_tiles.h"

#include "base/error.h"
#include "model/opcode.h"

#include <string.h>

/* Any field of an operand says that it is in shared memory. */
static gboolean
read_operand_field(const Field *field, const char *name, TileOperand *operand, GError **error)
{
    const struct {
        const char *name;
        uint32_t *size;
    } sizes[] = {
        { "bytes", &operand->bytes },         { "row", &operand->row_bytes },
        { "pitch", &operand->pitch_bytes },   { "leading", &operand->leading_bytes },
        { "stride", &operand->stride_bytes },
    };
    uint64_t base_offset = 0;
    gboolean valid;
    size_t i = 0;

    while (i < G_N_ELEMENTS(sizes) && !g_str_equal(name, sizes[i].name))
        i++;
    if (i < G_N_ELEMENTS(sizes)) {
        valid = field_count32(field, sizes[i].size, error);
    } else if (g_str_equal(name, "address")) {
        operand->has_address = !g_str_equal(field->value, "-");
        valid = !operand->has_address || field_count32(field, &operand->address, error);
    } else if (g_str_equal(name, "swizzle")) {
        valid = swizzle_parse(field->value, &operand->swizzle, error);
    } else if (g_str_equal(name, "transposed")) {
        valid = field_flag(field, &operand->transposed, error);
    } else if (g_str_equal(name, "base_offset")) {
        valid = field_count(field, 7, &base_offset, error);
        operand->base_offset = base_offset;
    } else {
        /* A misspelt field of A would silently put it in registers. */
        return name == field->key ||
               fail_input(
                   error,
                   "a tile has no '%.40s'; it has address, bytes, row, pitch, swizzle, leading, stride, "
                   "base_offset and transposed",
                   name);
    }
    operand->present = true;
    return valid;
}

static gboolean
read_unprefixed_field(const Field *field, const char *mnemonic, TileOperand *operand, GError **error)
{
    OpcodeAction action = opcode_find(mnemonic)->action;
    TileOperand unused = { .present = false };

    if (action != ACTION_WGMMA && action != ACTION_TCGEN05_MMA)
        return read_operand_field(field, field->key, operand, error);
    return read_operand_field(field, field->key, &unused, error) &&
           (!unused.present ||
            fail_input(error, "%s has two operands: write a.%s or b.%s", mnemonic, field->key, field->key));
}

gboolean
field_tile_operands(const Field *field, const char *mnemonic, TileOperands *operands, GError **error)
{
    uint64_t descriptor;

    if (field_is(field, "multicast"))
        return field_count32(field, &operands->multicast_blocks, error);
    if (g_str_has_prefix(field->key, "a.") || g_str_has_prefix(field->key, "b."))
        return read_operand_field(field, field->key + 2, field->key[0] == 'a' ? &operands->a : &operands->b,
                                  error);
    if (!field_is(field, "idesc"))
        return read_unprefixed_field(field, mnemonic, &operands->a, error);
    if (!field_count(field, UINT32_MAX, &descriptor, error))
        return FALSE;
    operands->instruction_descriptor = descriptor;
    return TRUE;
}

static void
append_size(GString *text, const char *prefix, const char *name, uint32_t size)
{
    if (size != 0)
        g_string_append_printf(text, " %s%s=%u", prefix, name, size);
}

static void
append_operand(GString *text, const Op *op, const char *prefix, const TileOperand *operand)
{
    if (!operand->present)
        return;
    if (operand->has_address)
        g_string_append_printf(text, " %saddress=%u", prefix, operand->address);
    else
        g_string_append_printf(text, " %saddress=-", prefix);
    if (operand->swizzle != SWIZZLE_UNKNOWN)
        g_string_append_printf(text, " %sswizzle=%s", prefix, swizzle_name(operand->swizzle));
    if (op_is_bulk(op)) {
        append_size(text, prefix, "bytes", operand->bytes);
        append_size(text, prefix, "pitch", operand->pitch_bytes);
        append_size(text, prefix, "row", operand->row_bytes != operand->pitch_bytes ? operand->row_bytes : 0);
    } else {
        append_size(text, prefix, "leading", operand->leading_bytes);
        append_size(text, prefix, "stride", operand->stride_bytes);
        append_size(text, prefix, "base_offset", operand->base_offset);
        append_size(text, prefix, "transposed", operand->transposed);
    }
}

void
append_tile_operands(GString *text, const Op *op, const TileOperands *operands)
{
    if (operands->instruction_descriptor != 0)
        g_string_append_printf(text, " idesc=0x%08x", operands->instruction_descriptor);
    append_operand(text, op, op_is_mma(op) ? "a." : "", &operands->a);
    append_operand(text, op, "b.", &operands->b);
    append_size(text, "", "multicast", operands->multicast_blocks);
}
