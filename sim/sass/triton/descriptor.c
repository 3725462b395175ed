/* A tensor descriptor as --args spells it, in the order and the units of Triton's TensorDescriptor:
 * "descriptor(2048x1024 strides=1024x1 padding=nan data=@FILE)". */
#include "base/error.h"
#include "sass/triton/arguments.h"

#include <string.h>

#define PREFIX "descriptor("

enum {
    L2_PROMOTION_128B = 2, /* what Triton asks the driver for */
    TF32_TYPE = 11,        /* in tensor_types */
};

typedef struct {
    bool has_shape;
    uint64_t shape[MAX_TENSOR_RANK], strides[MAX_TENSOR_RANK]; /* outermost first, in elements */
    bool pads_with_nan, rounds_to_tf32;
    const char *data; /* an entry for a buffer */
} HostDescriptor;

bool
entry_is_descriptor(const char *entry)
{
    return g_ascii_strncasecmp(entry, PREFIX, strlen(PREFIX)) == 0;
}

static gboolean
read_sizes(const char *text, unsigned rank, uint64_t most, uint64_t *sizes, GError **error)
{
    g_auto(GStrv) parts = g_strsplit_set(text, "xX", -1);
    bool fits = g_strv_length(parts) == rank;

    for (unsigned i = 0; fits && i < rank; i++)
        fits = g_ascii_string_to_unsigned(parts[i], 10, 0, most, &sizes[i], NULL);
    return fits ||
           fail_input(error, "its tensor has %u dimension%s, so '%.40s' must be as many sizes, joined by x",
                      rank, rank == 1 ? "" : "s", text);
}

static gboolean
read_word(const char *word, unsigned rank, HostDescriptor *descriptor, GError **error)
{
    const char *value = strchr(word, '=') != NULL ? strchr(word, '=') + 1 : word;

    if (value == word || g_str_has_prefix(word, "shape="))
        return descriptor->has_shape = read_sizes(value, rank, INT32_MAX, descriptor->shape, error);
    if (g_str_has_prefix(word, "strides="))
        return read_sizes(value, rank, INT64_MAX / sizeof(double), descriptor->strides, error) &&
               (descriptor->strides[rank - 1] == 1 || fail_input(error, "the last stride must be 1"));
    if (g_str_has_prefix(word, "data="))
        descriptor->data = value;
    else if (g_str_equal(word, "padding=nan") || g_str_equal(word, "padding=zero"))
        descriptor->pads_with_nan = g_str_equal(value, "nan");
    else if (g_str_equal(word, "round=tf32"))
        descriptor->rounds_to_tf32 = true;
    else
        return fail_input(error, "'%.40s' is none of strides=, padding=nan, round=tf32 and data=", word);
    return TRUE;
}

static gboolean
read_words(char **words, unsigned rank, HostDescriptor *descriptor, GError **error)
{
    for (; *words != NULL; words++) {
        if (**words != '\0' && !read_word(*words, rank, descriptor, error))
            return FALSE;
    }
    if (!descriptor->has_shape)
        return fail_input(error, "it needs its tensor's shape, as in " PREFIX "2048x1024)");
    if (descriptor->strides[rank - 1] == 0) {
        descriptor->strides[rank - 1] = 1;
        for (unsigned i = rank - 1; i > 0; i--)
            descriptor->strides[i - 1] = descriptor->strides[i] * descriptor->shape[i];
    }
    return TRUE;
}

static void
set_numbers(const Target *target, unsigned first_parameter, const uint64_t *numbers, unsigned n)
{
    for (unsigned i = 0; i < n; i++) {
        Target number = target_for_parameter(target, first_parameter + i);

        setup_set_parameter_bytes(target->setup, number.offset_bytes, &numbers[i],
                                  MIN(number.size_bytes, sizeof numbers[i]));
    }
}

static void
set_shape(const Target *target, unsigned first_parameter, unsigned rank, const HostDescriptor *descriptor)
{
    set_numbers(target, first_parameter, descriptor->shape, descriptor->has_shape ? rank : 0);
    set_numbers(target, first_parameter + rank, descriptor->strides, descriptor->has_shape ? rank : 0);
}

static gboolean
set_pointer(const Target *target, const TritonArgument *argument, const HostDescriptor *descriptor,
            GError **error)
{
    set_shape(target, target->parameter + 1, argument->rank, descriptor);
    set_numbers(target, target->parameter + 1 + 2 * argument->rank,
                (uint64_t[]){ descriptor->pads_with_nan, descriptor->rounds_to_tf32 }, argument->n_flags);
    return triton_apply_entry(target, descriptor->data, error);
}

/* Without a shape, only the words that describe the box are known. */
static gboolean
set_map(const Target *target, TensorMap map, const HostDescriptor *descriptor, GError **error)
{
    uint32_t words[TENSOR_MAP_WORDS];

    map.type = descriptor->rounds_to_tf32 ? &tensor_types[TF32_TYPE] : map.type;
    map.fills_nan = descriptor->pads_with_nan;
    map.l2_promotion = L2_PROMOTION_128B;
    for (unsigned i = 0; i < map.rank; i++) {
        map.steps[i] = 1;
        map.size[i] = descriptor->has_shape ? descriptor->shape[map.rank - 1 - i] : map.box[i];
        if (i > 0)
            map.stride_bytes[i - 1] = descriptor->has_shape
                                          ? descriptor->strides[map.rank - 1 - i] * map.type->bytes
                                          : BUFFER_ALIGNMENT_BYTES;
    }
    if (descriptor->has_shape) {
        /* A map starts with its tensor's address, so the buffer is applied there. */
        Target address = *target;

        address.size_bytes = sizeof map.address;
        if (!triton_apply_entry(&address, descriptor->data, error))
            return FALSE;
        map.address = target_address(&address);
    }
    if (!tensor_map_encode(&map, words, error))
        return FALSE;
    for (unsigned i = 0; i < TENSOR_MAP_WORDS; i++) {
        if (descriptor->has_shape || (TENSOR_MAP_BOX_WORDS >> i & 1) != 0)
            setup_set_parameter_bytes(target->setup, target->offset_bytes + 4 * i, &words[i], 4);
    }
    return TRUE;
}

/* Takes the shape and the strides from a whole map: tensormap(...) or =FILE. */
static gboolean
copy_map(const Target *target, const char *entry, unsigned rank, HostDescriptor *descriptor, GError **error)
{
    g_autoptr(GBytes) bytes = entry_raw_bytes(target, entry, error);
    uint32_t words[TENSOR_MAP_WORDS];

    if (bytes == NULL)
        return FALSE;
    if (g_bytes_get_size(bytes) != sizeof words)
        return fail_input(error, "it has %zu bytes, and a tensor map %zu", g_bytes_get_size(bytes),
                          sizeof words);
    memcpy(words, g_bytes_get_data(bytes, NULL), sizeof words);
    setup_set_parameter_bytes(target->setup, target->offset_bytes, words, sizeof words);

    TensorMap map = tensor_map_decode(words);

    if (map.rank != rank)
        return fail_input(error, "it has %u dimensions, and the descriptor %u", map.rank, rank);
    descriptor->has_shape = map.type != NULL;
    for (unsigned i = 0; i < rank && map.type != NULL; i++) {
        descriptor->shape[rank - 1 - i] = map.size[i];
        descriptor->strides[rank - 1 - i] = i == 0 ? 1 : map.stride_bytes[i - 1] / map.type->bytes;
    }
    return TRUE;
}

static gboolean
set_first_parameters(const Target *target, const TritonArgument *argument, const TensorMap *map,
                     const char *entry, HostDescriptor *descriptor, GError **error)
{
    if (argument->has_map && target->size_bytes != TENSOR_MAP_BYTES)
        return fail_input(error, "the machine code has no tensor map in its place");
    if (argument->has_map && entry_is_raw(entry))
        return copy_map(target, entry, argument->rank, descriptor, error);
    if (!descriptor->has_shape && !g_str_equal(entry, "_"))
        return fail_input(error, "it is a tensor descriptor; write _, or its tensor's shape as in " PREFIX
                                 "2048x1024)");
    if (!argument->has_map)
        return set_pointer(target, argument, descriptor, error);
    if (map != NULL && map->type != NULL && map->rank == argument->rank)
        return set_map(target, *map, descriptor, error);
    target_add_note(target, NOTE_REMARK,
                    "the tensor map of %s is left unknown, as banksim builds only tiled ones of whole bytes",
                    target->label);
    return TRUE;
}

gboolean
descriptor_apply(const Target *target, const TritonArgument *argument, const TensorMap *map,
                 const char *entry, GError **error)
{
    HostDescriptor descriptor = { .data = "_" };
    g_auto(GStrv) words = NULL;

    if (g_str_equal(entry, "?"))
        return TRUE;
    if (entry_is_descriptor(entry)) {
        if (!g_str_has_suffix(entry, ")"))
            return fail_input(error, "it must end with ')'");

        g_autofree char *inside = g_strndup(entry + strlen(PREFIX), strlen(entry) - strlen(PREFIX ")"));

        words = g_strsplit_set(inside, " \t\r\n", -1);
        if (!read_words(words, argument->rank, &descriptor, error))
            return FALSE;
    }
    if (!set_first_parameters(target, argument, map, entry, &descriptor, error))
        return FALSE;
    set_shape(target, target->parameter + argument->n_parameters - 2 * argument->rank, argument->rank,
              &descriptor);
    return TRUE;
}
