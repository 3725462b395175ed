#include "sass/compute/warp_room.h"

#include <sys/mman.h>

enum {
    /* Without its unknown bits, a partly known value counts as unknown. */
    VALUE_BYTES = offsetof(Value, partly_known),
    REST_BYTES = sizeof(Warp) - offsetof(Warp, reduction), /* all that follows the registers */
};

typedef struct {
    Cluster *cluster;
    Warp *own_warps;
    uint8_t *saved;
} Guest;

struct WarpRoom {
    GHashTable *guests; /* Cluster -> Guest */
    Warp *warps;        /* those of the first */
    Guest *inside;
};

WarpRoom *
warp_room_new(void)
{
    WarpRoom *room = g_new0(WarpRoom, 1);

    room->guests = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return room;
}

static size_t
saved_warp_bytes(const Cluster *cluster)
{
    return REST_BYTES + (size_t) cluster->program->used_ids->len * VALUE_BYTES;
}

static void
save(Guest *guest)
{
    const Cluster *cluster = guest->cluster;
    const GArray *ids = cluster->program->used_ids;

    if (!guest->saved)
        guest->saved = g_malloc_n(cluster->n_warps, saved_warp_bytes(cluster));

    uint8_t *to = guest->saved;

    for (const Warp *warp = cluster->warps; warp < cluster->warps + cluster->n_warps; warp++) {
        to = mempcpy(to, (const uint8_t *) warp + sizeof *warp - REST_BYTES, REST_BYTES);
        for (guint i = 0; i < ids->len; i++)
            to = mempcpy(to, &warp->registers[g_array_index(ids, uint16_t, i)], VALUE_BYTES);
    }
}

static void
restore(const Guest *guest, Warp *warps, bool with_registers)
{
    Cluster *cluster = guest->cluster;
    const GArray *ids = cluster->program->used_ids;

    cluster->warps = warps;
    for (unsigned rank = 0; rank < cluster->n_blocks; rank++)
        cluster->blocks[rank].warps = warps + (size_t) rank * cluster->blocks[rank].n_warps;
    for (unsigned number = 0; number < cluster->n_warps; number++) {
        const uint8_t *from = guest->saved + number * saved_warp_bytes(cluster);

        memcpy((uint8_t *) &warps[number] + sizeof *warps - REST_BYTES, from, REST_BYTES);
        for (guint i = 0; with_registers && i < ids->len; i++) {
            Value *value = &warps[number].registers[g_array_index(ids, uint16_t, i)];

            memcpy(value, from + REST_BYTES + (size_t) i * VALUE_BYTES, VALUE_BYTES);
            value->partly_known = 0;
        }
    }
}

static Guest *
add_guest(WarpRoom *room, Cluster *cluster)
{
    Guest *guest = g_new(Guest, 1);

    *guest = (Guest){ cluster, cluster->warps };
    g_hash_table_insert(room->guests, cluster, guest);
    if (!room->inside) {
        room->warps = cluster->warps;
        room->inside = guest;
        return guest;
    }
    save(guest);
    madvise(guest->own_warps, cluster->n_warps * sizeof(Warp), MADV_DONTNEED);
    return guest;
}

void
warp_room_enter(WarpRoom *room, Cluster *cluster)
{
    if (room->inside && room->inside->cluster == cluster)
        return;

    Guest *guest = g_hash_table_lookup(room->guests, cluster);

    guest = guest ? guest : add_guest(room, cluster);
    if (guest == room->inside)
        return;
    if (room->inside)
        save(room->inside);
    restore(guest, room->warps, true);
    room->inside = guest;
}

void
warp_room_free(WarpRoom *room)
{
    GHashTableIter guests;
    Guest *guest;

    if (room->inside && room->inside->saved)
        save(room->inside);
    g_hash_table_iter_init(&guests, room->guests);
    while (g_hash_table_iter_next(&guests, NULL, (void **) &guest)) {
        if (guest->saved)
            restore(guest, guest->own_warps, false);
        g_free(guest->saved);
    }
    g_hash_table_unref(room->guests);
    g_free(room);
}
