#include "analysis/fix/fix.h"

const char *
fix_kind_name(FixKind kind)
{
    static const char *const names[N_FIX_KINDS] = {
        [FIX_PLAIN] = "plain",     [FIX_PADDING] = "padding", [FIX_SKEW] = "skew",
        [FIX_SWIZZLE] = "swizzle", [FIX_XOR] = "xor",         [FIX_INTERLEAVE] = "interleave",
        [FIX_COPIES] = "copies",
    };

    return names[kind];
}

void
fix_free(Fix *fix)
{
    array_free(fix->array);
    mapping_free(fix->mapping);
    g_free(fix->as_part);
    g_free(fix->code.title);
    g_free(fix->code.c);
    g_free(fix->code.cute);
    g_free(fix->code.tma);
    g_free(fix->code.triton);
    g_free(fix);
}

uint32_t
fix_place(const Fix *fix, const Region *region, uint32_t address_bytes, unsigned copy)
{
    const Array *array = region->array;
    uint32_t old_row_bytes = array->shape[array->rank - 1] * array->element_bytes;
    uint32_t new_row_bytes = fix->array->shape[array->rank - 1] * array->element_bytes;
    uint32_t logical_bytes;

    if (!mapping_locate(region->mapping, address_bytes - array->base_bytes, &logical_bytes))
        return NOWHERE;
    if (new_row_bytes != old_row_bytes) {
        if (logical_bytes % old_row_bytes >= new_row_bytes)
            return NOWHERE;
        logical_bytes = logical_bytes / old_row_bytes * new_row_bytes + logical_bytes % old_row_bytes;
    }
    return mapping_place(fix->mapping, logical_bytes, copy);
}
