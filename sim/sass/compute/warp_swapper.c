#include "sass/compute/warp_swapper.h"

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
} Member;

struct WarpSwapper {
    GHashTable *members; /* Cluster -> Member */
    Warp *warps;         /* those of the first */
    Member *running;
};

WarpSwapper *
warp_swapper_new(void)
{
    WarpSwapper *swapper = g_new0(WarpSwapper, 1);

    swapper->members = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return swapper;
}

static size_t
saved_warp_bytes(const Cluster *cluster)
{
    return REST_BYTES + (size_t) cluster->program->used_ids->len * VALUE_BYTES;
}

static void
save(Member *member)
{
    const Cluster *cluster = member->cluster;
    const GArray *ids = cluster->program->used_ids;

    if (!member->saved)
        member->saved = g_malloc_n(cluster->n_warps, saved_warp_bytes(cluster));

    uint8_t *to = member->saved;

    for (const Warp *warp = cluster->warps; warp < cluster->warps + cluster->n_warps; warp++) {
        to = mempcpy(to, (const uint8_t *) warp + sizeof *warp - REST_BYTES, REST_BYTES);
        for (guint i = 0; i < ids->len; i++)
            to = mempcpy(to, &warp->registers[g_array_index(ids, uint16_t, i)], VALUE_BYTES);
    }
}

static void
restore(const Member *member, Warp *warps, bool with_registers)
{
    Cluster *cluster = member->cluster;
    const GArray *ids = cluster->program->used_ids;

    cluster->warps = warps;
    for (unsigned rank = 0; rank < cluster->n_blocks; rank++)
        cluster->blocks[rank].warps = warps + (size_t) rank * cluster->blocks[rank].n_warps;
    for (unsigned number = 0; number < cluster->n_warps; number++) {
        const uint8_t *from = member->saved + number * saved_warp_bytes(cluster);

        memcpy((uint8_t *) &warps[number] + sizeof *warps - REST_BYTES, from, REST_BYTES);
        for (guint i = 0; with_registers && i < ids->len; i++) {
            Value *value = &warps[number].registers[g_array_index(ids, uint16_t, i)];

            memcpy(value, from + REST_BYTES + (size_t) i * VALUE_BYTES, VALUE_BYTES);
            value->partly_known = 0;
        }
    }
}

static Member *
add_member(WarpSwapper *swapper, Cluster *cluster)
{
    Member *member = g_new(Member, 1);

    *member = (Member){ cluster, cluster->warps };
    g_hash_table_insert(swapper->members, cluster, member);
    if (!swapper->running) {
        swapper->warps = cluster->warps;
        swapper->running = member;
        return member;
    }
    save(member);
    madvise(member->own_warps, cluster->n_warps * sizeof(Warp), MADV_DONTNEED);
    return member;
}

void
swap_warps_in(WarpSwapper *swapper, Cluster *cluster)
{
    if (swapper->running && swapper->running->cluster == cluster)
        return;

    Member *member = g_hash_table_lookup(swapper->members, cluster);

    member = member ? member : add_member(swapper, cluster);
    if (member == swapper->running)
        return;
    if (swapper->running)
        save(swapper->running);
    restore(member, swapper->warps, true);
    swapper->running = member;
}

void
warp_swapper_free(WarpSwapper *swapper)
{
    GHashTableIter members;
    Member *member;

    if (swapper->running && swapper->running->saved)
        save(swapper->running);
    g_hash_table_iter_init(&members, swapper->members);
    while (g_hash_table_iter_next(&members, NULL, (void **) &member)) {
        if (member->saved)
            restore(member, member->own_warps, false);
        g_free(member->saved);
    }
    g_hash_table_unref(swapper->members);
    g_free(swapper);
}
