#include "fix/fix.h"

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
    g_free(fix->as_part);
    g_free(fix->code.title);
    g_free(fix->code.c);
    g_free(fix->code.cute);
    g_free(fix->code.tma);
    g_free(fix->code.wgmma);
    g_free(fix->code.triton);
    g_free(fix);
}

const char *
change_kind_name(ChangeKind kind)
{
    static const char *const names[] = {
        [CHANGE_WIDEN] = "widen",
        [CHANGE_NARROW] = "narrow",
        [CHANGE_REDUCTION] = "reduction",
        [CHANGE_THREAD_ORDER] = "thread_order",
    };

    return names[kind];
}

void
access_change_free(AccessChange *change)
{
    g_clear_pointer(&change->fix, fix_free);
    g_free(change->text);
    g_free(change);
}

void
totals_add_cost(Totals *totals, Cost cost, uint64_t count)
{
    totals->requests += count;
    totals->wavefronts += cost.wavefronts * count;
    totals->conflicts += cost.conflicts * count;
    totals->cycles += cost.cycles * count;
    totals->bytes_used += cost.bytes_used * count;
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

bool
move_lanes(Move move, const Op *op, const Lanes *lanes, uint32_t inside, uint32_t base_bytes, unsigned pass,
           Lanes *moved)
{
    unsigned last = op->width_bytes - 1;

    for (; inside != 0; inside &= inside - 1) {
        unsigned lane = __builtin_ctz(inside);
        uint32_t offset = fix_place(move.fix, move.region, lanes->shared[lane], lane + pass);

        moved->shared[lane] = base_bytes + offset;
        if (offset == NOWHERE || (moved->shared[lane] & last) != 0 ||
            fix_place(move.fix, move.region, lanes->shared[lane] + last, lane + pass) != offset + last)
            return false;
    }
    return true;
}

char *
shortening_condition(Move move)
{
    const Array *before = move.region->array;
    uint32_t columns = before->shape[before->rank - 1], kept = move.fix->array->shape[before->rank - 1];

    if (kept >= columns)
        return NULL;
    return g_strdup_printf(
        "This is safe only if the column index of %s stays below %u in every launch. It takes the rest of "
        "the %u columns for padding, because this run never touches them.",
        before->name, kept, columns);
}

static int
compare_moves(const void *a, const void *b)
{
    return (int) ((const Move *) a)->region->array->base_bytes -
           (int) ((const Move *) b)->region->array->base_bytes;
}

GArray *
best_moves(const KernelFixes *kernel)
{
    GArray *moves = g_array_new(FALSE, FALSE, sizeof(Move));

    for (unsigned i = 0; i < kernel->fixed->len; i++) {
        const RegionFixes *fixes = kernel->fixed->pdata[i];
        Move move = { fixes->region, best_fix_of(fixes), &fixes->hardware };

        if (move.fix != NULL)
            g_array_append_val(moves, move);
    }
    g_array_sort(moves, compare_moves);
    return moves;
}
