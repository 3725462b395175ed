#include "sass/triton/metadata.h"

#include "base/error.h"
#include "base/json_input.h"

enum {
    LAST_WHOLE_BYTE_TYPE = 12, /* in the order of tensor_types */
};

void
triton_metadata_free(TritonMetadata *metadata)
{
    g_free(metadata->version);
    g_array_unref(metadata->maps);
    g_free(metadata);
}

static gboolean
read_within(JsonNode *node, const char *key, uint32_t least, uint32_t most, uint32_t *number, GError **error)
{
    uint64_t count;

    if (!json_read_count(node, key, &count, error))
        return FALSE;
    *number = count;
    return (count >= least && count <= most) ||
           fail_input(error, "\"%s\" must be from %u to %u", key, least, most);
}

/* Reads a list of 1 to `most_sizes` numbers, each from 1 to `largest`. */
static gboolean
read_sizes(JsonNode *node, const char *key, unsigned most_sizes, uint32_t largest, uint32_t *sizes,
           unsigned *n_sizes, GError **error)
{
    JsonNode *list = json_need_member(node, key, JSON_TYPE_ARRAY, error);

    if (list == NULL)
        return FALSE;
    *n_sizes = json_array_get_length(json_node_get_array(list));
    if (*n_sizes == 0 || *n_sizes > most_sizes)
        return fail_input(error, "\"%s\" must have 1 to %u numbers", key, most_sizes);
    for (unsigned i = 0; i < *n_sizes; i++) {
        JsonNode *size = json_array_get_element(json_node_get_array(list), i);

        if (json_node_get_value_type(size) != G_TYPE_INT64 || json_node_get_int(size) < 1 ||
            json_node_get_int(size) > largest)
            return fail_input(error, "\"%s\" must hold numbers from 1 to %u", key, largest);
        sizes[i] = json_node_get_int(size);
    }
    return TRUE;
}

/* Triton 3.6 and later lay a cluster along x. Earlier ones give its shape. */
static gboolean
read_cluster(JsonNode *root, Dim3 *cluster, GError **error)
{
    uint32_t sizes[3] = { 1, 1, 1 };
    unsigned n_sizes;

    if (!read_within(root, "num_ctas", 1, MAX_CLUSTER_BLOCKS, &sizes[0], error))
        return FALSE;
    if (sizes[0] > 1 && json_find_member(root, "cluster_dims", JSON_TYPE_ARRAY) != NULL &&
        !read_sizes(root, "cluster_dims", G_N_ELEMENTS(sizes), MAX_CLUSTER_BLOCKS, sizes, &n_sizes, error))
        return FALSE;
    *cluster = (Dim3){ sizes[0], sizes[1], sizes[2] };
    return TRUE;
}

static gboolean
read_scratch(JsonNode *root, TritonMetadata *metadata, GError **error)
{
    static const char *const keys[MAX_SCRATCH_POINTERS] = { "global_scratch_size", "profile_scratch_size" };

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (json_object_has_member(json_node_get_object(root), keys[i]) &&
            !json_read_count(root, keys[i], &metadata->scratch_bytes[metadata->n_scratch_pointers++], error))
            return FALSE;
    }
    return TRUE;
}

static bool
is_true(JsonNode *node, const char *key)
{
    JsonNode *flag = json_find_member(node, key, G_TYPE_BOOLEAN);

    return flag != NULL && json_node_get_boolean(flag);
}

/* The swizzle is numbered as the driver does, and the type as the map itself does. */
static gboolean
read_map(JsonNode *node, TensorMap *map, GError **error)
{
    uint32_t block[MAX_TENSOR_RANK], swizzle, type;

    if (!read_within(node, "swizzle", 0, UINT8_MAX, &swizzle, error) ||
        !read_within(node, "elem_type", 0, UINT8_MAX, &type, error) ||
        !read_sizes(node, "block_size", MAX_TENSOR_RANK, INT32_MAX, block, &map->rank, error))
        return FALSE;
    for (unsigned i = 0; i < map->rank; i++)
        map->box[i] = block[map->rank - 1 - i];
    if (type <= LAST_WHOLE_BYTE_TYPE && swizzle <= SWIZZLE_128B - SWIZZLE_NONE &&
        !is_true(node, "fp4_padded") && !is_true(node, "is_im2col")) {
        map->type = &tensor_types[type];
        map->swizzle = SWIZZLE_NONE + swizzle;
    }
    return TRUE;
}

static gboolean
read_maps(JsonNode *root, GArray *maps, GError **error)
{
    JsonNode *list = json_find_member(root, "tensordesc_meta", JSON_TYPE_ARRAY);

    g_array_set_size(maps, list != NULL ? json_array_get_length(json_node_get_array(list)) : 0);
    for (unsigned i = 0; i < maps->len; i++) {
        if (!read_map(json_array_get_element(json_node_get_array(list), i),
                      &g_array_index(maps, TensorMap, i), error)) {
            g_prefix_error(error, "tensordesc_meta[%u]: ", i);
            return FALSE;
        }
    }
    return TRUE;
}

TritonMetadata *
triton_metadata_read(Input *input, GError **error)
{
    g_autofree char *text = input_read_text(input, error);
    g_autoptr(JsonNode) root = text != NULL ? json_parse_object(text, error) : NULL;
    JsonNode *version = root != NULL ? json_find_member(root, "triton_version", G_TYPE_STRING) : NULL;
    g_autoptr(TritonMetadata) metadata = g_new0(TritonMetadata, 1);

    metadata->version = g_strdup(version != NULL ? json_node_get_string(version) : "");
    metadata->maps = g_array_new(FALSE, TRUE, sizeof(TensorMap));
    if (root != NULL && read_within(root, "shared", 0, INT32_MAX, &metadata->shared_bytes, error) &&
        read_cluster(root, &metadata->cluster, error) && read_scratch(root, metadata, error) &&
        read_maps(root, metadata->maps, error))
        return g_steal_pointer(&metadata);
    if (text != NULL)
        g_prefix_error(error, "%s is not the metadata that Triton 3.6 to 3.9 write: ", input_name(input));
    return NULL;
}
