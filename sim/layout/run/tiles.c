/* The accesses that name a whole tile: a wmma fragment, the operands of a wgmma, or what TMA or memcpy_async
 * copies. */
#include "array/descriptor_fit.h"
#include "base/integers.h"
#include "layout/run/machine.h"

enum {
    BYTES_PER_WORK = 8, /* of a tile whose elements are all looked at */
    MARKED_BYTES_PER_WORK = 1024,
};

/* An operand that has been fitted, since loops name the same few again and again. */
typedef struct {
    const Node *node;
    int64_t pointer, detail; /* the index of a wgmma's operand, or the size of a copy */
} FitKey;

typedef struct {
    FitKey key;
    TileOperand operand;
    bool is_bulk;
} Fit;

static guint
hash_fit(gconstpointer data)
{
    const FitKey *key = data;

    return mix_bits(mix_bits(key->node->id, key->pointer), key->detail);
}

static gboolean
fits_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(FitKey)) == 0;
}

static Fit *
find_fit(Machine *m, FitKey key)
{
    if (m->fits == NULL)
        m->fits = g_hash_table_new_full(hash_fit, fits_equal, g_free, NULL);
    Fit *fit = g_hash_table_lookup(m->fits, &key);

    if (fit == NULL) {
        fit = g_new0(Fit, 1);
        fit->key = key;
        g_hash_table_add(m->fits, fit);
    }
    return fit;
}

/* Refuses data, and makes the value the same for all the blocks and steps that this run stands for. */
static bool
evaluate_known(Machine *m, const Node *node, unsigned child, WarpValue *value)
{
    evaluate(m, node->children[child], value);
    value_pin(m, value);
    return m->active != 0 && check_certain(m, node, m->active) &&
           check_known(m, node, child == 0 ? "this address" : "this access", value->unknown & m->active,
                       value->cause);
}

/* For an instruction that the whole warp runs as one. */
static bool
evaluate_uniform(Machine *m, const Node *node, unsigned child, WarpValue *value)
{
    if (!evaluate_known(m, node, child, value))
        return false;
    uint32_t others = ~(m->active & value_lanes_equal(value, value_at(value, 0)));

    if (others != 0)
        machine_fail(m, node, others, "all %d lanes of a warp must call %s, with the same arguments",
                     WARP_LANES, node->token->text);
    return others == 0;
}

static const Variable *
find_array(Machine *m, const Node *node, int64_t pointer)
{
    const Variable *variable = shared_array_of(m, pointer);

    if (variable == NULL)
        machine_fail(m, node, m->active, "this pointer is null or does not point into shared memory");
    return variable;
}

/* The array that holds all of `n_bytes` from the pointer on, or NULL after an error. */
static const Variable *
find_tile(Machine *m, const Node *node, int64_t pointer, int64_t n_bytes, TileStart *start)
{
    const Variable *variable = find_array(m, node, pointer);

    if (variable == NULL)
        return NULL;
    const SharedArray *array = variable->shared;
    int64_t offset_bytes = pointer_offset(pointer) - array->record.base_bytes;

    *start = (TileStart){ &array->record, array->mapping, offset_bytes };
    if (offset_bytes < 0 || n_bytes <= 0 || n_bytes > array->logical_bytes - offset_bytes)
        machine_fail(m, node, m->active,
                     "a tile of %" G_GINT64_FORMAT " B at byte %" G_GINT64_FORMAT
                     " is out of bounds for '%s', which has %u B",
                     n_bytes, offset_bytes, variable->name->text, array->logical_bytes);
    else if (array->mapping != NULL && mapping_copies(array->mapping) > 1)
        machine_fail(m, node, m->active, "'%s' is kept in copies, which %s cannot use", variable->name->text,
                     node->token->text);
    else if (array->is_unsized)
        m->unsized_bytes = MAX(m->unsized_bytes, offset_bytes + n_bytes);
    m->work += m->active != 0 && array->mapping != NULL && node->access.kind != ACCESS_FRAGMENT
                   ? n_bytes / BYTES_PER_WORK
                   : 0;
    return m->active != 0 ? variable : NULL;
}

/* wmma takes a pointer and a pitch, so of all layouts it can follow only padding between its rows. */
static bool
has_even_rows(TileStart start, const WmmaAccess *access, uint32_t pitch_bytes)
{
    uint32_t first = mapping_place(start.mapping, start.logical_bytes, 0);
    uint32_t placed_pitch = mapping_place(start.mapping, start.logical_bytes + pitch_bytes, 0) - first;

    for (unsigned row = 0; row < access->rows; row++)
        for (unsigned byte = 0; byte < access->row_bytes; byte += access->width_bytes)
            if (mapping_place(start.mapping, start.logical_bytes + row * pitch_bytes + byte, 0) !=
                first + row * placed_pitch + byte)
                return false;
    return true;
}

static void
mark_wmma_operand(Array *array, unsigned element_bytes, uint32_t pitch_bytes)
{
    array->wmma_element_sizes |= element_bytes;
    array->wmma_pitch_bytes = greatest_common_divisor(array->wmma_pitch_bytes, pitch_bytes);
}

static void
evaluate_fragment(Machine *m, const Node *node)
{
    const WmmaAccess *access = node->access.fragment;
    WarpValue base, pitch;
    TileStart start;

    if (!evaluate_uniform(m, node, 0, &base) || !evaluate_uniform(m, node, 1, &pitch) ||
        pointer_region(base.lane[0]) == REGION_GLOBAL)
        return;
    int64_t pointer = base.lane[0], pitch_bytes = pitch.lane[0] * access->element_bytes;
    const Variable *variable =
        find_tile(m, node, pointer, (access->rows - 1) * pitch_bytes + access->row_bytes, &start);

    if (variable == NULL)
        return;
    if (start.mapping != NULL && !has_even_rows(start, access, pitch_bytes))
        machine_fail(m, node, m->active,
                     "wmma takes only a pointer and a pitch, so it cannot follow the layout of '%s'; pad its "
                     "rows instead",
                     variable->name->text);
    if (!m->is_forecast)
        mark_wmma_operand(&variable->shared->record, access->element_bytes, pitch_bytes);
    base.is_uniform = false;
    base.is_random |= pitch.is_random;
    for (const WmmaOffset *part = access->instructions; part < access->instructions + access->n_instructions;
         part++) {
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            base.lane[lane] = pointer + (part->row + access->lanes[lane].row) * pitch_bytes + part->byte +
                              access->lanes[lane].byte;
        request_shared(m, node, false, &base, NULL);
    }
}

static void
refuse_layout(Machine *m, const Node *node, const Variable *variable, const char *rule)
{
    const Array *array = &variable->shared->record;
    uint32_t row_bytes = array->shape[array->rank - 1] * array->element_bytes,
             span_bytes = MIN(row_bytes & -row_bytes, BANK_ROW_BYTES);

    machine_fail(
        m, node, m->active, "%s cannot describe this tile of '%s': %s%s",
        node->access.kind == ACCESS_WGMMA ? "wgmma's descriptors" : "TMA", variable->name->text, rule,
        array->rank < 2 ? ""
        : span_bytes < CHUNK_BYTES
            ? unit_printf(m->unit, "; its rows of %u B are no multiple of %d B", row_bytes, CHUNK_BYTES)
            : unit_printf(m->unit, "; layout(\"boxes(%u)\") suits its rows of %u B", span_bytes, row_bytes));
}

static void
fit_wgmma_operand(Machine *m, const Op *op, Fit *fit)
{
    const Node *node = fit->key.node;
    const Variable *variable = find_array(m, node, fit->key.pointer);

    if (variable == NULL)
        return;
    unsigned m_or_n = fit->key.detail == 0 ? op->shape.n : op->shape.m;
    bool rows_are_k = node->access.rows_are_k[fit->key.detail];
    OperandShape shape = { .rows = rows_are_k ? op->shape.k : m_or_n,
                           .columns = rows_are_k ? m_or_n : op->shape.k,
                           .element_bytes = MMA_K_BYTES / op->shape.k,
                           .rows_are_k = rows_are_k };
    const Array *array = &variable->shared->record;
    uint32_t row_bytes = array->shape[array->rank - 1] * array->element_bytes,
             width_bytes = shape.columns * shape.element_bytes;
    TileStart start;

    if (array->rank < 2 || row_bytes == 0)
        machine_fail(
            m, node, m->active,
            "wgmma needs the rows of '%s'; declare it with two dimensions or more, and their extents",
            variable->name->text);
    else if ((pointer_offset(fit->key.pointer) - array->base_bytes) % row_bytes + width_bytes > row_bytes)
        machine_fail(m, node, m->active,
                     "this operand of %u rows by %u columns runs past the end of the rows of '%s'",
                     shape.rows, shape.columns, variable->name->text);
    else if (find_tile(m, node, fit->key.pointer, (int64_t) (shape.rows - 1) * row_bytes + width_bytes,
                       &start) != NULL &&
             !fit_matrix_descriptor(start, shape, &fit->operand))
        refuse_layout(m, node, variable,
                      rows_are_k && shape.element_bytes != TRANSPOSABLE_BYTES
                          ? "only 16-bit operands may have M or N contiguous"
                          : "it must start at a multiple of 16 B, and eight rows in a row must lie 16 B "
                            "apart, or 32, 64 or 128 B apart in the swizzle of that width");
}

/* The warps of a warpgroup run one after another, so each is compared with those before it. */
static void
join_warpgroup(Machine *m, const Node *node, uint64_t operands_hash)
{
    NodeState *state = &m->states[node->id];

    if (lane_is_in(state->warps, m->warp))
        return;
    if (state->warps == 0)
        m->wgmma_nodes = g_slist_prepend(m->wgmma_nodes, (Node *) node);
    if (m->warp % WARPGROUP_WARPS != 0 && lane_is_in(state->warps, m->warp - 1) &&
        operands_hash != state->first_operands)
        machine_fail(m, node, m->active,
                     "the %d warps of a warpgroup must give wgmma the same tiles, of 64 rows for A",
                     WARPGROUP_WARPS);
    state->warps |= 1U << m->warp;
    state->first_operands = operands_hash;
}

void
check_warpgroups(Machine *m)
{
    for (const GSList *item = m->wgmma_nodes; item != NULL; item = item->next) {
        const Node *node = item->data;
        uint32_t warps = m->states[node->id].warps, first_warps = warps & 0x11111111;

        if (warps != first_warps * ((1U << WARPGROUP_WARPS) - 1))
            unit_fail(m->unit, node->token, "all %d threads of a warpgroup must run this wgmma%s",
                      WARPGROUP_WARPS * WARP_LANES,
                      dim3_volume(m->program->block) < (uint64_t) WARPGROUP_WARPS * WARP_LANES
                          ? "; write block(128);"
                          : "");
        m->states[node->id].warps = 0;
    }
    g_slist_free(g_steal_pointer(&m->wgmma_nodes));
}

static void
evaluate_wgmma(Machine *m, const Node *node)
{
    LayoutSite *site = site_named(m, node, 0, node->access.mnemonic);
    TileOperands operands = { 0 };
    uint64_t hash = 0;

    for (unsigned i = 0; i < node->n_children; i++) {
        WarpValue address;

        if (site == NULL || !evaluate_uniform(m, node, i, &address))
            return;
        Fit *fit = find_fit(m, (FitKey){ node, address.lane[0], i });

        if (!fit->operand.present)
            fit_wgmma_operand(m, &site->op, fit);
        *(i == 0 ? &operands.b : &operands.a) = fit->operand;
        site->is_random |= address.is_random;
        hash = mix_bits(hash, address.lane[0]);
    }
    join_warpgroup(m, node, hash);
    if (m->active != 0 && m->warp % WARPGROUP_WARPS == 0)
        request_tile(m, site, &operands);
}

static void
fit_copy(Machine *m, Fit *fit)
{
    const Node *node = fit->key.node;
    TileStart start;
    const Variable *variable = find_tile(m, node, fit->key.pointer, fit->key.detail, &start);

    if (variable == NULL)
        return;
    fit->is_bulk = node->access.bulk_mnemonic != NULL && fit_bulk_copy(start, fit->key.detail, &fit->operand);
    m->work += fit->is_bulk ? 0 : fit->key.detail / BYTES_PER_WORK;
    if (!fit->is_bulk && !fit_tma_box(start, fit->key.detail, &fit->operand))
        refuse_layout(m, node, variable,
                      "it must start at a multiple of 128 B (16 B for one unswizzled row) and have no gaps, "
                      "and its rows must be a multiple of 16 B, or of the width of its swizzle");
}

static void
evaluate_tma(Machine *m, const Node *node)
{
    WarpValue address, size;

    if (!evaluate_known(m, node, 0, &address) || !evaluate_known(m, node, 1, &size))
        return;
    for (uint32_t rest = m->active; (rest &= m->active) != 0; rest &= rest - 1) {
        int64_t pointer = value_at(&address, first_lane(rest));
        Fit *fit = find_fit(m, (FitKey){ node, pointer, value_at(&size, first_lane(rest)) });

        if ((value_lanes_equal(&address, pointer) & rest & (rest - 1)) != 0)
            machine_fail(m, node, rest & (rest - 1),
                         "each thread that runs %s starts a copy of its own; put it under if (tid == 0)",
                         node->token->text);
        else if (!fit->operand.present)
            fit_copy(m, fit);
        LayoutSite *site = m->active != 0
                               ? site_named(m, node, fit->is_bulk,
                                            fit->is_bulk ? node->access.bulk_mnemonic : node->access.mnemonic)
                               : NULL;

        if (site == NULL)
            return;
        site->is_random |= address.is_random || size.is_random;
        request_tile(m, site, &(TileOperands){ .a = fit->operand });
    }
}

static void
mark_copied_range(Machine *m, int64_t pointer, int64_t n_bytes)
{
    const Variable *variable = shared_array_of(m, pointer);

    if (variable == NULL)
        return;
    Array *array = &variable->shared->record;
    int64_t first_byte = pointer_offset(pointer) - array->base_bytes;
    int64_t end_byte = MIN(first_byte + n_bytes, variable->shared->logical_bytes);

    if (first_byte < 0 || end_byte <= first_byte)
        return;
    if (array->continues_copy == NULL) {
        array->n_copy_flags = variable->shared->logical_bytes;
        array->continues_copy = unit_allocate(m->unit, array->n_copy_flags * sizeof(bool));
    }
    memset(array->continues_copy + first_byte + 1, true, end_byte - first_byte - 1);
    m->work += (end_byte - first_byte) / MARKED_BYTES_PER_WORK;
}

/* The copy's own accesses follow, and refuse what is unknown or out of bounds. */
static void
evaluate_range(Machine *m, const Node *node)
{
    WarpValue address, size;

    evaluate(m, node->children[0], &address);
    evaluate(m, node->children[1], &size);
    value_pin(m, &address);
    value_pin(m, &size);
    for (uint32_t rest = m->is_forecast ? 0 : m->active & ~address.unknown & ~size.unknown; rest != 0;) {
        int64_t pointer = value_at(&address, first_lane(rest)), n_bytes = value_at(&size, first_lane(rest));

        mark_copied_range(m, pointer, n_bytes);
        rest &= (rest - 1) & ~(value_lanes_equal(&address, pointer) & value_lanes_equal(&size, n_bytes));
    }
}

void
evaluate_tile_access(Machine *m, const Node *node)
{
    WarpValue scratch;

    if ((node->children[0]->origins & ORIGIN_SHARED) == 0) {
        for (unsigned i = 0; i < node->n_children; i++)
            evaluate(m, node->children[i], &scratch);
    } else if (node->access.kind == ACCESS_FRAGMENT) {
        evaluate_fragment(m, node);
    } else if (node->access.kind == ACCESS_RANGE) {
        evaluate_range(m, node);
    } else {
        (node->access.kind == ACCESS_WGMMA ? evaluate_wgmma : evaluate_tma)(m, node);
    }
}
