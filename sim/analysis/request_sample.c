#include "analysis/request_sample.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct {
    Request request;
    uint64_t hash;
} Entry;

struct RequestSample {
    uint64_t seed;
    uint64_t highest_hash;
    GPtrArray *entries;
    GHashTable *index;
};

static guint
entry_hash(gconstpointer entry)
{
    return ((const Entry *) entry)->hash;
}

static gboolean
entry_equal(gconstpointer a, gconstpointer b)
{
    const Lanes *left = &((const Entry *) a)->request.lanes, *right = &((const Entry *) b)->request.lanes;

    return left->active == right->active && memcmp(left->shared, right->shared, sizeof left->shared) == 0 &&
           memcmp(left->global, right->global, sizeof left->global) == 0;
}

RequestSample *
request_sample_new(uint64_t seed)
{
    RequestSample *sample = g_new(RequestSample, 1);

    *sample = (RequestSample){
        .seed = seed,
        .highest_hash = UINT64_MAX,
        .entries = g_ptr_array_new_with_free_func(g_free),
        .index = g_hash_table_new(entry_hash, entry_equal),
    };
    return sample;
}

void
request_sample_free(RequestSample *sample)
{
    g_ptr_array_unref(sample->entries);
    g_hash_table_unref(sample->index);
    g_free(sample);
}

bool
request_sample_add(RequestSample *sample, const Request *request)
{
    const Lanes *lanes = &request->lanes;
    uint64_t hash =
        XXH3_64bits_withSeed(lanes->shared, sizeof lanes->shared,
                             XXH3_64bits(lanes->global, sizeof lanes->global) + lanes->active + sample->seed);

    if (hash > sample->highest_hash)
        return false;
    Entry wanted = { .request = *request, .hash = hash };
    Entry *entry = g_hash_table_lookup(sample->index, &wanted);

    if (entry != NULL) {
        entry->request.count += request->count;
        return false;
    }
    entry = g_memdup2(&wanted, sizeof wanted);
    g_ptr_array_add(sample->entries, entry);
    g_hash_table_add(sample->index, entry);
    return true;
}

size_t
request_sample_size(const RequestSample *sample)
{
    return sample->entries->len;
}

static int
compare_hashes(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *) a, right = *(const uint64_t *) b;

    return (left > right) - (left < right);
}

void
request_sample_shrink(RequestSample *sample, size_t size)
{
    GPtrArray *entries = sample->entries;
    guint n_kept = 0;

    if (entries->len <= size)
        return;
    g_autofree uint64_t *hashes = g_new(uint64_t, entries->len);

    for (guint i = 0; i < entries->len; i++)
        hashes[i] = ((const Entry *) entries->pdata[i])->hash;
    qsort(hashes, entries->len, sizeof *hashes, compare_hashes);
    sample->highest_hash = hashes[size - 1];
    for (guint i = 0; i < entries->len; i++) {
        Entry *entry = g_steal_pointer(&entries->pdata[i]);

        if (entry->hash <= sample->highest_hash) {
            entries->pdata[n_kept++] = entry;
        } else {
            g_hash_table_remove(sample->index, entry);
            g_free(entry);
        }
    }
    g_ptr_array_set_size(entries, n_kept);
}

bool
request_sample_is_whole(const RequestSample *sample)
{
    return sample->highest_hash == UINT64_MAX;
}

GPtrArray *
request_sample_requests(RequestSample *sample)
{
    return sample->entries;
}
