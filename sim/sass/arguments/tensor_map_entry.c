/* A tensor map as --args spells it: "tensormap(type=f16 size=2048x2048 box=64x128 swizzle=128B)". */
#include "base/error.h"
#include "model/tensor_map.h"
#include "sass/arguments/entry.h"

#include <string.h>

#define PREFIX "tensormap("

typedef enum {
    KEY_TYPE,
    KEY_SIZE,
    KEY_BOX,
    KEY_SWIZZLE,
    KEY_STRIDES,
    KEY_STEPS,
    KEY_INTERLEAVE,
    KEY_L2,
    KEY_FILL,
    KEY_DATA,
    N_KEYS,
} Key;

static const char *const key_names[N_KEYS + 1] = {
    "type", "size", "box", "swizzle", "strides", "steps", "interleave", "l2", "fill", "data",
};

bool
entry_is_tensor_map(const char *text)
{
    return g_ascii_strncasecmp(text, PREFIX, strlen(PREFIX)) == 0;
}

/* The position of the word among the choices, or -1 with an error. No word at all means the first. */
static int
choose(const char *what, const char *word, const char *const *choices, GError **error)
{
    for (int i = 0; choices[i]; i++)
        if (!word || g_ascii_strcasecmp(word, choices[i]) == 0)
            return i;

    g_autofree char *list = g_strjoinv(", ", (char **) choices);

    g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "unknown %s '%s'; choose from %s", what, word, list);
    return -1;
}

static gboolean
split_keys(char **words, const char *values[N_KEYS], GError **error)
{
    for (; *words; words++) {
        char *equals = strchr(*words, '=');

        if (**words == '\0')
            continue;
        if (!equals)
            return fail_input(error, "expected KEY=VALUE, as in box=64x128, and found '%s'", *words);
        *equals = '\0';

        int key = choose("key", *words, key_names, error);

        if (key < 0)
            return FALSE;
        if (values[key])
            return fail_input(error, "%s= is given twice", key_names[key]);
        values[key] = equals + 1;
    }
    if (!values[KEY_TYPE] || !values[KEY_SIZE] || !values[KEY_BOX])
        return fail_input(error, "it needs a type, a size and a box, as in " PREFIX
                                 "type=f16 size=2048x2048 box=64x128 swizzle=128B)");
    return TRUE;
}

/* Reads "AxBxC", if it is given. It must have `n` numbers. */
static gboolean
read_list(const char *const values[N_KEYS], Key key, unsigned n, uint64_t *numbers, GError **error)
{
    g_auto(GStrv) parts = values[key] ? g_strsplit_set(values[key], "xX", -1) : NULL;

    if (parts && g_strv_length(parts) != n)
        return fail_input(error, "%s=%s needs %u number%s, joined by x", key_names[key], values[key], n,
                          n == 1 ? "" : "s");
    for (unsigned i = 0; parts && i < n; i++)
        if (!g_ascii_string_to_unsigned(parts[i], 10, 0, UINT64_MAX, &numbers[i], NULL))
            return fail_input(error, "%s=%s: '%s' is not a whole number", key_names[key], values[key],
                              parts[i]);
    return TRUE;
}

static gboolean
read_shape(const char *const values[N_KEYS], TensorMap *map, GError **error)
{
    uint64_t box[MAX_TENSOR_RANK] = { 0 }, steps[MAX_TENSOR_RANK] = { 1, 1, 1, 1, 1 };

    map->rank = 1;
    for (const char *at = values[KEY_SIZE]; *at; at++)
        map->rank += g_ascii_tolower(*at) == 'x';
    if (map->rank > MAX_TENSOR_RANK)
        return fail_input(error, "a tensor has at most %d dimensions", MAX_TENSOR_RANK);
    if (!read_list(values, KEY_SIZE, map->rank, map->size, error) ||
        !read_list(values, KEY_BOX, map->rank, box, error) ||
        !read_list(values, KEY_STEPS, map->rank, steps, error))
        return FALSE;
    for (unsigned i = 0; i < map->rank; i++) {
        map->box[i] = MIN(box[i], UINT32_MAX);
        map->steps[i] = MIN(steps[i], UINT32_MAX);
        if (i + 1 < map->rank)
            map->stride_bytes[i] = (i == 0 ? map->type->bytes : map->stride_bytes[i - 1]) * map->size[i];
    }
    return read_list(values, KEY_STRIDES, map->rank - 1, map->stride_bytes, error);
}

static gboolean
read_modes(const char *const values[N_KEYS], TensorMap *map, GError **error)
{
    static const char *const interleaves[] = { "none", "16B", "32B", NULL };
    static const char *const promotions[] = { "none", "64B", "128B", "256B", NULL };
    static const char *const fills[] = { "zero", "nan", NULL };
    g_autoptr(GPtrArray) types = g_ptr_array_new();
    int type, interleave, promotion, fill;

    for (const TensorType *row = tensor_types; row->name; row++)
        g_ptr_array_add(types, (char *) row->name);
    g_ptr_array_add(types, NULL);
    if ((type = choose("type", values[KEY_TYPE], (const char *const *) types->pdata, error)) < 0 ||
        (interleave = choose("interleave", values[KEY_INTERLEAVE], interleaves, error)) < 0 ||
        (promotion = choose("l2", values[KEY_L2], promotions, error)) < 0 ||
        (fill = choose("fill", values[KEY_FILL], fills, error)) < 0)
        return FALSE;
    *map = (TensorMap){
        .type = &tensor_types[type],
        .swizzle = SWIZZLE_NONE,
        .interleave = interleave,
        .l2_promotion = promotion,
        .fills_nan = fill,
    };
    return !values[KEY_SWIZZLE] || swizzle_parse(values[KEY_SWIZZLE], &map->swizzle, error);
}

static gboolean
add_tensor(const Target *target, const char *data, TensorMap *map, GError **error)
{
    GBytes *contents = NULL;

    if (data && data[0] != '@')
        return fail_input(error, "data= takes @FILE");
    if (data && !(contents = entry_read_file(target->options, data + 1, error)))
        return FALSE;
    map->address =
        setup_add_buffer(target->setup, g_strconcat("the tensor of ", target->label, NULL), contents);
    return TRUE;
}

GBytes *
entry_tensor_map_bytes(const Target *target, const char *text, GError **error)
{
    if (!g_str_has_suffix(text, ")")) {
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "it must end with ')'");
        return NULL;
    }

    g_autofree char *inside = g_strndup(text + strlen(PREFIX), strlen(text) - strlen(PREFIX ")"));
    g_auto(GStrv) words = g_strsplit_set(inside, ", \t\r\n", -1);
    const char *values[N_KEYS] = { NULL };
    uint32_t encoded[TENSOR_MAP_WORDS];
    TensorMap map;

    if (!split_keys(words, values, error) || !read_modes(values, &map, error) ||
        !read_shape(values, &map, error) || !add_tensor(target, values[KEY_DATA], &map, error) ||
        !tensor_map_encode(&map, encoded, error))
        return NULL;
    return g_bytes_new(encoded, sizeof encoded);
}
