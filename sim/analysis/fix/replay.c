#include "analysis/fix/replay.h"

#include "analysis/fix/workload.h"
#include "model/error.h"

struct Replayer {
    Sink sink;
    Stream *out;
    GHashTable *moves_by_launch; /* a GArray of Move each */
    const GArray *moves;         /* of the launch under way; may be NULL */
    GPtrArray *sites;            /* those of `out`, by id */
};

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

static unsigned
count_moves(const Replayer *replayer)
{
    return replayer->moves != NULL ? replayer->moves->len : 0;
}

/* Where an address goes that makes way for the regions below it. */
static uint32_t
shifted(const Replayer *replayer, uint32_t address_bytes)
{
    uint32_t shift_bytes = 0;

    for (unsigned i = 0; i < count_moves(replayer); i++) {
        Move move = g_array_index(replayer->moves, Move, i);

        if (address_bytes >= move.region->array->base_bytes + move.region->array->size_bytes)
            shift_bytes += room_taken_bytes(move.fix->bytes_added);
    }
    return address_bytes + shift_bytes;
}

static gboolean
begin_launch(Sink *sink, const Launch *launch, GError **error)
{
    Replayer *replayer = (Replayer *) sink;
    Launch grown = *launch;
    int64_t shared_bytes = launch->shared_bytes;

    replayer->moves = g_hash_table_lookup(replayer->moves_by_launch, launch);
    for (unsigned i = 0; launch->shared_bytes != 0 && i < count_moves(replayer); i++)
        shared_bytes += g_array_index(replayer->moves, Move, i).fix->bytes_added;
    grown.shared_bytes = MAX(shared_bytes, 0);
    grown.measured = (Measurement){ 0 };
    g_ptr_array_set_size(replayer->sites, 0);
    stream_set_arch(replayer->out, launch->arch);
    return stream_begin_launch(replayer->out, &grown, error);
}

static gboolean
pass_site(Sink *sink, const Site *site, GError **error)
{
    Replayer *replayer = (Replayer *) sink;
    const Site *passed = stream_add_site(replayer->out, site, error);

    g_ptr_array_add(replayer->sites, (void *) passed);
    return passed != NULL;
}

/* A buffer whose tiles have moved has no shape any more. */
static gboolean
pass_array(Sink *sink, const Array *array, GError **error)
{
    Replayer *replayer = (Replayer *) sink;
    Array moved = *array;
    uint32_t end_byte = array->base_bytes + array->size_bytes;

    for (unsigned i = 0; i < count_moves(replayer); i++) {
        Move move = g_array_index(replayer->moves, Move, i);
        const Array *region = move.region->array;

        if (move.region->named && region->base_bytes == array->base_bytes &&
            region->size_bytes == array->size_bytes)
            moved = *move.fix->array;
        else if (region->base_bytes >= array->base_bytes && region->base_bytes < end_byte)
            moved = (Array){ array->name, .size_bytes = shifted(replayer, end_byte) -
                                                        shifted(replayer, array->base_bytes) };
    }
    moved.base_bytes = shifted(replayer, array->base_bytes);
    return stream_add_array(replayer->out, &moved, error);
}

static gboolean
pass_request(Sink *sink, const Site *site, const Request *request, GError **error)
{
    Replayer *replayer = (Replayer *) sink;
    Request moved = { request->lanes, request->count };
    unsigned n_moves = site->op.kind == OP_SHUFFLE ? 0 : count_moves(replayer);
    unsigned n_passes = 1;

    for (unsigned lane = 0; n_moves > 0 && lane < WARP_LANES; lane++)
        moved.lanes.shared[lane] = shifted(replayer, request->lanes.shared[lane]);
    for (unsigned pass = 0; pass < n_passes; pass++) {
        for (unsigned i = 0; i < n_moves; i++) {
            Move move = g_array_index(replayer->moves, Move, i);
            uint32_t inside = lanes_inside(move.region, &request->lanes);

            if (inside == 0)
                continue;
            n_passes = MAX(n_passes, move_passes(move, &site->op));
            if (!move_lanes(move, &site->op, &request->lanes, inside,
                            shifted(replayer, move.region->array->base_bytes), pass, &moved.lanes))
                return fail_input(error, "the fix of %s would split an access", move.region->array->name);
        }
        if (!stream_add_request(replayer->out, replayer->sites->pdata[site->id], &moved, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean
pass_note(Sink *sink, const Note *note, GError **error)
{
    Replayer *replayer = (Replayer *) sink;
    Note passed = *note;

    passed.site = note->site != NULL ? replayer->sites->pdata[note->site->id] : NULL;
    return stream_add_note(replayer->out, &passed, error);
}

/* The cycles of each block were counted in the old layout, so they pass only where nothing moved. */
static gboolean
end_launch(Sink *sink, const Launch *launch, GError **error)
{
    Replayer *replayer = (Replayer *) sink;

    for (unsigned i = 0; replayer->moves == NULL && i < launch->block_runs->len; i++) {
        if (!stream_add_blocks(replayer->out, g_array_index(launch->block_runs, BlockRun, i), error))
            return FALSE;
    }
    for (unsigned i = 0; i < launch->instructions->len; i++) {
        const InstructionCount *count = &g_array_index(launch->instructions, InstructionCount, i);

        if (!stream_add_instructions(replayer->out, count->mnemonic, count->count, error))
            return FALSE;
    }
    return stream_finish(replayer->out, error);
}

Replayer *
replayer_new(Sink *sink)
{
    Replayer *replayer = g_new0(Replayer, 1);

    replayer->sink = (Sink){ begin_launch, pass_site, pass_array, pass_request, pass_note, end_launch };
    replayer->out = stream_new(sink, NULL);
    replayer->moves_by_launch =
        g_hash_table_new_full(launch_hash, launch_equal, NULL, (GDestroyNotify) g_array_unref);
    replayer->sites = g_ptr_array_new();
    return replayer;
}

void
replayer_free(Replayer *replayer)
{
    stream_free(replayer->out);
    g_hash_table_unref(replayer->moves_by_launch);
    g_ptr_array_unref(replayer->sites);
    g_free(replayer);
}

void
replayer_add(Replayer *replayer, const Launch *launch, Move move)
{
    GArray *moves = g_hash_table_lookup(replayer->moves_by_launch, launch);

    if (moves == NULL) {
        moves = g_array_new(FALSE, FALSE, sizeof(Move));
        g_hash_table_insert(replayer->moves_by_launch, (void *) launch, moves);
    }
    g_array_append_val(moves, move);
}

Sink *
replayer_sink(Replayer *replayer)
{
    return &replayer->sink;
}
