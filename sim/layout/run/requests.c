/* Turns the pointers of a warp into checked requests. */
#include "layout/run/machine.h"
#include "layout/run/relevance.h"

#include <string.h>

enum {
    WORK_PER_REQUEST = 8,
};

/* One instruction of an access. */
typedef struct {
    const Node *node;
    LayoutSite *site;
    const WarpValue *address;
    unsigned width_bytes;
    uint64_t skipped_bytes; /* of a struct that takes several instructions */
    unsigned copy;          /* of an array that is kept in several */
    unsigned n_copies;      /* found on the way */
} Piece;

/* A struct is moved in pieces as wide as its alignment allows. */
static unsigned
piece_bytes(const Type *type)
{
    uint64_t sizes = type->alignment_bytes | type->size_bytes | WIDEST_ACCESS_BYTES;

    return sizes & -sizes;
}

static const char *
mnemonic_of(Unit *unit, const Node *node, bool stores)
{
    static const char *const widths[WIDEST_ACCESS_BYTES + 1] = {
        [1] = ".U8", [2] = ".U16", [4] = "", [8] = ".64", [16] = ".128"
    };
    static const char *const shuffles[] = { "SHFL", "SHFL.IDX", "SHFL.UP", "SHFL.DOWN", "SHFL.BFLY" };
    const char *name = stores ? "STS" : "LDS";

    if (node->kind == NODE_SHUFFLE)
        return shuffles[node->shuffle];
    if (node->kind == NODE_ACCESS && node->access.kind == ACCESS_FRAGMENT)
        return node->access.mnemonic;
    if (node->kind == NODE_ACCESS)
        name = node->access.mnemonic;
    return strlen(name) > strlen("LDS") ? name
                                        : unit_printf(unit, "%s%s", name, widths[piece_bytes(node->type)]);
}

LayoutSite *
site_named(Machine *m, const Node *node, unsigned index, const char *mnemonic)
{
    LayoutSite **site = &m->states[node->id].sites[index];

    if (*site == NULL)
        *site = recorder_add_site(m->recorder, mnemonic, node->token, m->calls);
    if (*site != NULL)
        (*site)->retries = node->kind == NODE_ACCESS && node->access.retries;
    return *site;
}

static LayoutSite *
site_of(Machine *m, const Node *node, bool stores)
{
    LayoutSite *site = m->states[node->id].sites[stores];

    return site != NULL ? site : site_named(m, node, stores, mnemonic_of(m->unit, node, stores));
}

uint32_t
unused_lanes(Machine *m, const Node *node)
{
    const LayoutSite *site =
        (node->children[0]->origins & ORIGIN_SHARED) != 0 ? site_of(m, node, false) : NULL;

    return site != NULL ? ~op_used_lanes(&site->op, UINT32_MAX) : 0;
}

static unsigned
folded_loops(const Machine *m)
{
    return m->domain.n_axes - N_BLOCK_AXES;
}

static void
finish_request(Machine *m, LayoutSite *site)
{
    site->is_random |= m->in_random_branch || m->after_random_jump;
    m->work += WORK_PER_REQUEST;
    if (recorder_is_full(m->recorder)) {
        domain_pin(&m->domain, UINT_MAX);
        recorder_spill(m->recorder, folded_loops(m), m->block_weight);
    }
}

static void
record(Machine *m, LayoutSite *site, const Lanes *lanes)
{
    recorder_add(m->recorder, folded_loops(m), site, lanes);
    finish_request(m, site);
}

void
request_tile(Machine *m, LayoutSite *site, const TileOperands *operands)
{
    recorder_add_tile(m->recorder, folded_loops(m), site, operands);
    finish_request(m, site);
}

bool
check_known(Machine *m, const Node *node, const char *what, uint32_t unknown, const Node *cause)
{
    if (unknown == 0)
        return true;
    cause = data_origin(cause != NULL ? cause : node);
    const char *why = describe_data(m->unit, cause);

    m->unit->error_blames_header =
        cause->kind == NODE_DATA &&
        (cause->type->kind == TYPE_UNKNOWN ||
         (cause->type->kind == TYPE_POINTER && strstr(m->unit->text, "#include \"") != NULL));
    if (cause->token->line != node->token->line)
        why = unit_printf(m->unit, "line %u, and there on %s", cause->token->line, why);
    machine_fail(m, cause->token->line == node->token->line ? cause : node, unknown, "%s depends on %s", what,
                 why);
    return false;
}

bool
check_certain(Machine *m, const Node *node, uint32_t lanes)
{
    return check_known(m, node, "whether this access happens", lanes & maybe_active_lanes(m),
                       m->unknown_condition);
}

void
request_shuffle(Machine *m, const Node *node)
{
    LayoutSite *site = m->active != 0 ? site_of(m, node, false) : NULL;
    Lanes lanes = { .active = m->active };

    if (site == NULL || !check_certain(m, node, m->active))
        return;
    for (uint64_t moved = 0; moved < MAX(node->type->size_bytes, 1) && machine_goes_on(m);
         moved += BANK_BYTES)
        record(m, site, &lanes);
}

static const Variable *
array_at(const Machine *m, int64_t address_bytes)
{
    const GPtrArray *arrays = m->program->arrays;
    unsigned low = 0, high = arrays->len;

    while (high - low > 1) {
        unsigned middle = (low + high) / 2;

        if (((const Variable *) arrays->pdata[middle])->shared->record.base_bytes <= address_bytes)
            low = middle;
        else
            high = middle;
    }
    return arrays->pdata[low];
}

const Variable *
shared_array_of(const Machine *m, int64_t pointer)
{
    unsigned region = pointer_region(pointer);
    const Variable *variable =
        region == REGION_SHARED ? array_at(m, pointer_offset(pointer)) : region_variable(m, region);

    return variable != NULL && variable->shared != NULL ? variable : NULL;
}

static bool
apply_mapping(Machine *m, Piece *piece, const Variable *variable, unsigned lane, int64_t *offset_bytes)
{
    const Mapping *mapping = variable->shared->mapping;
    OpKind kind = piece->site->op.kind;

    if (!mapping_keeps_together(mapping, *offset_bytes, piece->width_bytes))
        machine_fail(m, piece->node, 1U << lane,
                     "the layout of '%s' splits this access of %u B at byte %" G_GINT64_FORMAT,
                     variable->name->text, piece->width_bytes, *offset_bytes);
    else if (mapping_copies(mapping) > 1 && kind >= OP_ATOMIC && kind <= OP_ATOMIC_CAS)
        machine_fail(m, piece->node, 1U << lane, "'%s' is kept in copies, so it cannot take an atomic",
                     variable->name->text);
    piece->n_copies = MAX(piece->n_copies, mapping_copies(mapping));
    *offset_bytes = mapping_place(mapping, *offset_bytes, lane + piece->copy);
    return m->active != 0;
}

/* Gives one lane its address, if it points into shared memory. Returns false after an error. */
static bool
place_lane(Machine *m, Piece *piece, unsigned lane, Lanes *lanes)
{
    int64_t pointer = value_at(piece->address, lane);
    const Variable *variable = shared_array_of(m, pointer);

    if (variable == NULL) {
        bool is_elsewhere =
            pointer_region(pointer) == REGION_GLOBAL || region_variable(m, pointer_region(pointer)) != NULL;

        if (!is_elsewhere || (piece->node->kind == NODE_ACCESS && piece->node->access.needs_shared))
            machine_fail(m, piece->node, 1U << lane,
                         "this pointer is null or does not point into shared memory");
        return m->active != 0;
    }
    const SharedArray *array = variable->shared;
    int64_t offset_bytes =
        pointer_offset(pointer) - array->record.base_bytes + (int64_t) piece->skipped_bytes;

    if (offset_bytes < 0 || offset_bytes + piece->width_bytes > array->logical_bytes) {
        machine_fail(
            m, piece->node, 1U << lane,
            "an access of %u B at byte %" G_GINT64_FORMAT " is out of bounds for '%s', which has %s%u B",
            piece->width_bytes, offset_bytes, variable->name->text,
            array->is_unsized && m->program->dynamic_bytes == 0 ? "room for " : "", array->logical_bytes);
        return false;
    }
    if (array->is_unsized)
        m->unsized_bytes = MAX(m->unsized_bytes, offset_bytes + piece->width_bytes);
    if (array->mapping != NULL && !apply_mapping(m, piece, variable, lane, &offset_bytes))
        return false;
    if ((offset_bytes & (piece->width_bytes - 1)) != 0) {
        machine_fail(m, piece->node, 1U << lane,
                     "misaligned access: byte %" G_GINT64_FORMAT " of '%s' is not aligned to its %u B",
                     offset_bytes, variable->name->text, piece->width_bytes);
        return false;
    }
    lanes->active |= 1U << lane;
    lanes->shared[lane] = array->record.base_bytes + offset_bytes;
    return true;
}

/* The common case: every lane is aligned and inside one plain array of known size. */
static bool
place_all_lanes(const Machine *m, const Piece *piece, uint32_t used, Lanes *lanes)
{
    int64_t first = value_at(piece->address, first_lane(used));
    const Variable *variable = shared_array_of(m, first);

    if (variable == NULL || variable->shared->mapping != NULL || variable->shared->is_unsized ||
        variable->shared->logical_bytes < piece->width_bytes || m->unit->options->no_shortcuts)
        return false;
    uint32_t base_bytes = variable->shared->record.base_bytes;
    uint64_t start = make_pointer(pointer_region(first), base_bytes) - piece->skipped_bytes;
    uint64_t last = variable->shared->logical_bytes - piece->width_bytes, bits = 0, highest = 0;

    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        uint64_t kept = -(uint64_t) lane_is_in(used, lane),
                 offset_bytes = (piece->address->lane[lane] - start) & kept;

        bits |= offset_bytes;
        highest = MAX(highest, offset_bytes);
        lanes->shared[lane] = (base_bytes + offset_bytes) & kept;
    }
    lanes->active = used;
    return highest <= last && (bits & (piece->width_bytes - 1)) == 0;
}

static bool
place_lanes(Machine *m, Piece *piece, uint32_t used, Lanes *lanes)
{
    if (place_all_lanes(m, piece, used, lanes))
        return true;
    memset(lanes, 0, offsetof(Lanes, global));
    m->work += WORK_PER_REQUEST;
    for (; used != 0; used &= used - 1)
        if (!place_lane(m, piece, first_lane(used), lanes))
            return false;
    return lanes->active != 0;
}

/* Global addresses that differ by a multiple of GLOBAL_BASE_ALIGNMENT_BYTES make the same request. */
static bool
place_global(Machine *m, const Piece *piece, CopySource *source, Lanes *lanes)
{
    WarpValue *global = &source->address;
    uint32_t reading = m->active & ~value_lanes_equal(&source->is_read, 0);
    bool is_pointer = piece->node->children[1]->type->kind == TYPE_POINTER;
    uint64_t lowest = UINT64_MAX;

    if (!check_known(m, piece->node, "the source size", source->is_read.unknown & m->active,
                     source->is_read.cause) ||
        !check_known(m, piece->node, "the global address", global->unknown & reading, global->cause))
        return false;
    if (!is_pointer)
        value_keep_within(m, global, 0, INT64_MAX);
    motion_refresh(&m->domain, &global->motion);
    domain_pin(&m->domain, motion_align(&m->domain, &global->motion, GLOBAL_BASE_ALIGNMENT_BYTES, true));
    for (uint32_t rest = reading; rest != 0; rest &= rest - 1) {
        unsigned lane = first_lane(rest);
        int64_t byte = value_at(global, lane);

        if (byte < 0 || byte % piece->width_bytes != 0) {
            machine_fail(m, piece->node, rest,
                         "the global address %" G_GINT64_FORMAT " is %s; it counts bytes",
                         is_pointer ? (int32_t) byte : byte, byte < 0 ? "negative" : "misaligned");
            return false;
        }
        lanes->global[lane] = byte;
        lowest = MIN(lowest, (uint64_t) byte);
    }
    for (uint32_t rest = m->active; rest != 0; rest &= rest - 1) {
        uint64_t *byte = &lanes->global[first_lane(rest)];

        *byte = lane_is_in(reading, first_lane(rest))
                    ? *byte - (lowest - lowest % GLOBAL_BASE_ALIGNMENT_BYTES)
                    : NO_SOURCE;
    }
    piece->site->is_random |= global->is_random || source->is_read.is_random;
    return true;
}

/* An atomic on an element of 1 or 2 B. */
static void
widen_to_words(Lanes *lanes)
{
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        lanes->shared[lane] -= lanes->shared[lane] % BANK_BYTES;
}

void
request_shared(Machine *m, const Node *node, bool stores, WarpValue *address, CopySource *source)
{
    LayoutSite *site = m->active != 0 ? site_of(m, node, stores) : NULL;
    uint32_t used = site != NULL ? op_used_lanes(&site->op, m->active) : 0;
    Piece piece = { .node = node, .site = site, .address = address, .width_bytes = piece_bytes(node->type) };
    Lanes lanes;

    if (used == 0 || !check_certain(m, node, used) ||
        !check_known(m, node, "this address", address->unknown & used, address->cause))
        return;
    memset(&lanes, 0, source != NULL ? sizeof lanes : offsetof(Lanes, global));
    if (source != NULL && !place_global(m, &piece, source, &lanes))
        return;
    value_pin(m, address);
    value_spread(address);
    site->is_random |= address->is_random;
    for (; piece.skipped_bytes < node->type->size_bytes && machine_goes_on(m);
         piece.skipped_bytes += piece.width_bytes) {
        piece.n_copies = 1;
        for (piece.copy = 0; piece.copy < (op_only_reads(&site->op) ? 1 : piece.n_copies); piece.copy++) {
            if (!place_lanes(m, &piece, used, &lanes))
                return;
            if (piece.width_bytes < site->op.width_bytes)
                widen_to_words(&lanes);
            record(m, site, &lanes);
        }
    }
}
