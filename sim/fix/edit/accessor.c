#include "fix/edit/accessor.h"

#include "base/integers.h"
#include "fix/candidate.h"

static bool
rescale(uint32_t *count, uint32_t from_bytes, uint32_t to_bytes)
{
    uint64_t bytes = (uint64_t) *count * from_bytes;

    *count = bytes / to_bytes;
    return bytes % to_bytes == 0;
}

static uint32_t
source_bits(XorTerm term)
{
    return term.shift >= 0 ? term.mask << term.shift : term.mask >> -term.shift;
}

bool
change_map_units(IndexMap *map, uint32_t from_bytes, uint32_t to_bytes)
{
    bool fits = map->kind != INDEX_MAP_XOR || from_bytes == to_bytes ||
                (is_power_of_two(from_bytes) && is_power_of_two(to_bytes));

    for (unsigned i = 0; i < map->n_terms; i++) {
        uint32_t source = map->kind == INDEX_MAP_XOR ? source_bits(map->xor_terms[i]) : 0;

        if (map->kind == INDEX_MAP_XOR)
            fits &= rescale(&map->xor_terms[i].mask, from_bytes, to_bytes) &&
                    rescale(&source, from_bytes, to_bytes);
        else
            fits &= rescale(&map->skew[i].every, from_bytes, to_bytes) &&
                    rescale(&map->skew[i].by, from_bytes, to_bytes);
    }
    return fits && rescale(&map->table, from_bytes, to_bytes) && rescale(&map->run, from_bytes, to_bytes);
}

uint32_t
xor_block(const IndexMap *map, bool sources)
{
    uint32_t bits = 0;

    for (unsigned i = 0; i < map->n_terms; i++)
        bits |= map->xor_terms[i].mask | (sources ? source_bits(map->xor_terms[i]) : 0);
    return 1U << g_bit_storage(bits);
}

bool
accessor_visit_uses(Accessor *accessor, bool (*visit)(Accessor *, const ArrayUse *, bool *goes_on))
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_copy(accessor->rewrite->uses->roots, NULL, NULL);
    g_autoptr(GHashTable) met = g_hash_table_new(NULL, NULL);

    for (unsigned i = 0; i < waiting->len; i++) {
        const ArrayUse *use = waiting->pdata[i];
        bool goes_on = false;

        if (use->width_bytes == 0 || !g_hash_table_add(met, (ArrayUse *) use))
            continue;
        if (!visit(accessor, use, &goes_on))
            return false;
        if (goes_on)
            g_ptr_array_extend(waiting, use->next, NULL, NULL);
    }
    return true;
}

bool
accessor_check_width(Accessor *accessor, const ArrayUse *use)
{
    accessor->narrowest_bytes = MIN(accessor->narrowest_bytes, use->width_bytes);
    return (!use->may_straddle && accessor->run_bytes % use->width_bytes == 0) ||
           rewrite_refuse_use(accessor->rewrite, &(ArrayUse){ USE_ACCESS, .token = use->token });
}

bool
accessor_add_function(const Accessor *accessor, const char *text)
{
    const Rewrite *rewrite = accessor->rewrite;
    g_autofree char *commented = g_strdup_printf(
        "// Lays out %s so that its accesses fall in different banks.\n%s", rewrite->name, text);

    return add_function(rewrite->syntax, rewrite->edits, accessor->sites, commented, rewrite->error);
}

bool
require_whole_blocks(Rewrite *rewrite, unsigned n_subscripts, uint32_t block_bytes)
{
    const Array *array = rewrite->change->fix->array;
    uint32_t size_bytes = rewrite->element_bytes;

    for (unsigned axis = n_subscripts; axis < array->rank; axis++)
        size_bytes *= array->shape[axis];
    if (rewrite->is_dynamic && n_subscripts == 0) {
        rewrite->size.multiple_bytes = block_bytes;
        return true;
    }
    if (size_bytes % block_bytes != 0)
        return refuse_at(rewrite->error, rewrite->declaration->token,
                         "the swizzle needs the size of %s to be a multiple of %u B", rewrite->name,
                         block_bytes);
    assert_size(rewrite, n_subscripts, "%", block_bytes);
    return true;
}
