#include "sass/arguments/entry.h"

#include "base/error.h"
#include "sass/isa/roles.h"

#include <errno.h>

enum {
    POINTER_BYTES = 8,
};

static const char RANDOM[] = "random(";

/* A file's name may hold a bracket of any kind, so only an entry that starts like a group can be one. */
static const char *
entry_end(const char *entry)
{
    const char *at = entry + strspn(entry, " \t\r\n");
    int depth = 0;

    if (*at == '.' && strchr(at, '='))
        at += strspn(at, ".[]_= " G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS);
    else
        at += strspn(at, G_CSET_a_2_z);
    for (bool is_group = *at == '{' || *at == '('; *at && (*at != ',' || depth > 0); at++)
        depth += is_group ? (*at == '{' || *at == '(') - (*at == '}' || *at == ')') : 0;
    return at;
}

char **
entries_split(const char *text)
{
    GPtrArray *entries = g_ptr_array_new();

    for (bool goes_on = text[strspn(text, " \t\r\n")] != '\0'; goes_on;) {
        const char *end = entry_end(text);

        g_ptr_array_add(entries, g_strstrip(g_strndup(text, end - text)));
        goes_on = *end == ',';
        text = end + goes_on;
    }
    g_ptr_array_add(entries, NULL);
    return (char **) g_ptr_array_free(entries, FALSE);
}

void
target_add_note(const Target *target, NoteKind kind, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    Note note = { .kind = kind, .text = g_strdup_vprintf(format, values) };
    va_end(values);
    g_array_append_val(target->notes, note);
}

static gboolean
set_bytes(const Target *target, const void *bytes)
{
    setup_set_parameter_bytes(target->setup, target->offset_bytes, bytes, target->size_bytes);
    return TRUE;
}

GBytes *
entry_read_file(const ArgumentOptions *options, const char *path, GError **error)
{
    GBytes *buffer = options->buffers ? g_hash_table_lookup(options->buffers, path) : NULL;
    char *contents;
    gsize size;

    if (buffer)
        return g_bytes_ref(buffer);
    if (*path == '\0') {
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "a file name must follow");
        return NULL;
    }
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) && g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "%s is not a regular file", path);
        return NULL;
    }
    return g_file_get_contents(path, &contents, &size, error) ? g_bytes_new_take(contents, size) : NULL;
}

static bool
is_real_type(const char *type)
{
    return type && word_is_among(type, "float double");
}

static bool
is_integer_type(const char *type)
{
    const char *space = type ? strrchr(type, ' ') : NULL;

    return type && word_is_among(space ? space + 1 : type, "bool char short int long");
}

bool
entry_is_buffer(const char *entry)
{
    return g_str_equal(entry, "_") || entry[0] == '@' || g_str_has_prefix(entry, RANDOM);
}

static gboolean
set_buffer(const Target *target, const char *entry, GError **error)
{
    GBytes *contents = NULL;

    if (target->size_bytes != POINTER_BYTES || is_real_type(target->type))
        return fail_input(
            error, "it is not a pointer; give a number, ? for an unknown value, or {...} for a struct");
    if (entry[0] == '@') {
        contents = entry_read_file(target->options, entry + 1, error);
    } else if (entry[0] != '_') {
        g_autofree char *inside = g_strdup(entry + strlen(RANDOM));

        if (!g_str_has_suffix(inside, ")"))
            return fail_input(error, "it must end with ')'");
        inside[strlen(inside) - 1] = '\0';
        contents = entry_random_bytes(target, inside, error);
    }
    if (entry[0] != '_' && !contents)
        return FALSE;

    uint64_t address = setup_add_buffer(target->setup, g_strdup(target->label), contents);

    return set_bytes(target, &address);
}

bool
entry_is_raw(const char *entry)
{
    return entry[0] == '=' || entry_is_tensor_map(entry);
}

GBytes *
entry_raw_bytes(const Target *target, const char *entry, GError **error)
{
    return entry_is_tensor_map(entry) ? entry_tensor_map_bytes(target, entry, error)
                                      : entry_read_file(target->options, entry + 1, error);
}

/* A pointer gets a buffer that holds the map. A larger parameter, such as CuTe's TMA atom, starts with it. */
static gboolean
set_tensor_map(const Target *target, const char *entry, GError **error)
{
    g_autoptr(GBytes) map = entry_tensor_map_bytes(target, entry, error);

    if (!map)
        return FALSE;
    if (target->size_bytes == POINTER_BYTES)
        return set_bytes(target, &(uint64_t){ setup_add_buffer(target->setup, g_strdup(target->label),
                                                               g_steal_pointer(&map)) });
    if (target->size_bytes < g_bytes_get_size(map))
        return fail_input(error, "it has %u bytes, so it is neither a tensor map nor a pointer to one",
                          target->size_bytes);
    setup_set_parameter_bytes(target->setup, target->offset_bytes, g_bytes_get_data(map, NULL),
                              g_bytes_get_size(map));
    return TRUE;
}

static gboolean
set_raw(const Target *target, const char *entry, GError **error)
{
    g_autoptr(GBytes) bytes = entry_raw_bytes(target, entry, error);

    if (!bytes)
        return FALSE;
    if (g_bytes_get_size(bytes) != target->size_bytes)
        return fail_input(error, "it has %zu bytes, and the parameter %u", g_bytes_get_size(bytes),
                          target->size_bytes);
    return set_bytes(target, g_bytes_get_data(bytes, NULL));
}

static gboolean
set_real(const Target *target, const char *text, GError **error)
{
    char *end;
    double number = g_ascii_strtod(text, &end);
    float narrow = (float) number;

    if (end == text || (*end != '\0' && g_ascii_strcasecmp(end, "f") != 0))
        return fail_input(error, "expected a number, _, ?, @FILE, random(...), {...} or =FILE");
    if (target->type && !is_real_type(target->type))
        return fail_input(error, "it takes a whole number%s",
                          is_integer_type(target->type) ? "" : " (its bits), {...}, ? or =FILE");
    if (target->size_bytes != sizeof narrow && target->size_bytes != sizeof number)
        return fail_input(error, "it has %u bytes, so it is neither a float nor a double",
                          target->size_bytes);
    return set_bytes(target, target->size_bytes == sizeof narrow ? (const void *) &narrow : &number);
}

static gboolean
set_number(const Target *target, const char *text, GError **error)
{
    bool negative = text[0] == '-';
    const char *digits = text + (negative || text[0] == '+');
    unsigned n_bits = 8 * target->size_bytes;
    char *end;

    errno = 0;

    uint64_t size = g_ascii_strtoull(digits, &end, g_ascii_strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);

    if (n_bits == 0 || n_bits > 64)
        return fail_input(error,
                          "it has %u bytes; give its fields as {...}, its bytes as =FILE, a tensormap(...), "
                          "or ? if they do not matter",
                          target->size_bytes);
    if (is_real_type(target->type) || !g_ascii_isdigit(*digits) || end[strspn(end, "uUlL")] != '\0')
        return set_real(target, text, error);
    if (errno == ERANGE || size > (negative ? UINT64_C(1) << (n_bits - 1) : UINT64_MAX >> (64 - n_bits)))
        return fail_input(error, "the number does not fit in %u bits", n_bits);

    uint64_t bits = negative ? -size : size;

    return set_bytes(target, &bits);
}

gboolean
entry_apply(const Target *target, const char *entry, GError **error)
{
    if (g_str_equal(entry, "?"))
        return TRUE;
    if (entry_is_buffer(entry))
        return set_buffer(target, entry, error);
    if (entry_is_tensor_map(entry))
        return set_tensor_map(target, entry, error);
    if (entry_is_raw(entry))
        return set_raw(target, entry, error);
    if (entry[0] == '{')
        return entry_apply_struct(target, entry, error);
    if (g_ascii_strcasecmp(entry, "true") == 0)
        return set_number(target, "1", error);
    return set_number(target, word_is_among(entry, "false FALSE False nullptr NULL") ? "0" : entry, error);
}
