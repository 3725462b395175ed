#include "trace/format/text_code.h"

#include "base/error.h"
#include "trace/format/text_words.h"

enum {
    PIECE_BYTES = 48 << 10, /* of a cubin, on one line */
    /* Of a whole trace. A reader holds them all, and a small .bst can unpack to very many. */
    MAX_CUBINS = 1 << 14,
    MAX_TOTAL_BYTES = 128 << 20,
};

struct CodeReader {
    GPtrArray *cubins;  /* GBytes */
    GByteArray *pieces; /* of the next one */
    size_t total_bytes; /* of both */
};

static void
append_base64(GString *text, const guchar *bytes, size_t size)
{
    g_autofree char *encoded = g_base64_encode(bytes, size);

    g_string_append(text, encoded);
}

static bool
has_room(const GPtrArray *written, size_t size)
{
    for (guint i = 0; i < written->len; i++)
        size += g_bytes_get_size(written->pdata[i]);
    return written->len < MAX_CUBINS && size <= MAX_TOTAL_BYTES;
}

void
append_code_lines(GString *text, const LaunchCode *code, GPtrArray *written)
{
    size_t size;
    const guchar *bytes = g_bytes_get_data(code->cubin, &size);
    guint number;

    if (!g_ptr_array_find(written, code->cubin, &number)) {
        if (!has_room(written, size))
            return;
        number = written->len;
        g_ptr_array_add(written, g_bytes_ref(code->cubin));
        for (size_t start = 0; start < size; start += PIECE_BYTES) {
            g_string_append(text, "cubin ");
            append_base64(text, bytes + start, MIN(size - start, PIECE_BYTES));
            g_string_append_c(text, '\n');
        }
    }
    g_string_append(text, "code ");
    append_escaped(text, code->symbol);
    g_string_append_printf(text, " cubin=%u smem=%u", number, code->dynamic_shared_bytes);
    if (code->cluster.x != 0)
        g_string_append_printf(text, " cluster=%u,%u,%u", code->cluster.x, code->cluster.y, code->cluster.z);
    bytes = g_bytes_get_data(code->parameters, &size);
    if (size > 0) {
        g_string_append(text, " parameters=");
        append_base64(text, bytes, size);
    }
    g_string_append_c(text, '\n');
}

CodeReader *
code_reader_new(void)
{
    CodeReader *reader = g_new(CodeReader, 1);

    *reader =
        (CodeReader){ g_ptr_array_new_with_free_func((GDestroyNotify) g_bytes_unref), g_byte_array_new() };
    return reader;
}

void
code_reader_free(CodeReader *reader)
{
    g_ptr_array_unref(reader->cubins);
    g_byte_array_unref(reader->pieces);
    g_free(reader);
}

/* cubin BASE64 */
gboolean
read_cubin_line(CodeReader *reader, char *rest, GError **error)
{
    const char *word = next_word(&rest);
    size_t size = 0;
    g_autofree guchar *bytes = word != NULL ? g_base64_decode(word, &size) : NULL;

    if (size == 0)
        return fail_input(error, "expected bytes in base64 after cubin");
    if (reader->pieces->len + size > MAX_KEPT_CUBIN_BYTES)
        return fail_input(error, "a cubin is larger than the limit of %d MiB", MAX_KEPT_CUBIN_BYTES >> 20);
    reader->total_bytes += size;
    if (reader->cubins->len == MAX_CUBINS || reader->total_bytes > MAX_TOTAL_BYTES)
        return fail_input(error, "more than the limit of %d cubins, or of %d MiB of them", MAX_CUBINS,
                          MAX_TOTAL_BYTES >> 20);
    g_byte_array_append(reader->pieces, bytes, size);
    return TRUE;
}

static gboolean
read_code_field(const Field *field, LaunchCode *code, uint32_t *number, GError **error)
{
    size_t size;

    if (field_is(field, "cubin"))
        return field_count32(field, number, error);
    if (field_is(field, "smem"))
        return field_count32(field, &code->dynamic_shared_bytes, error);
    if (field_is(field, "cluster"))
        return dim3_parse(field->value, &code->cluster, error);
    if (field_is(field, "parameters")) {
        guchar *bytes = g_base64_decode(field->value, &size);

        g_bytes_unref(code->parameters);
        code->parameters = g_bytes_new_take(bytes, size);
    }
    return TRUE;
}

/* code SYMBOL key=value... */
gboolean
read_code_line(CodeReader *reader, char *rest, LaunchCode *code, GError **error)
{
    char *word = next_word(&rest);
    uint32_t number = 0;
    Field field;

    if (word == NULL)
        return fail_input(error, "expected the kernel's symbol after code");
    *code =
        (LaunchCode){ .symbol = g_utf8_make_valid(unescape(word), -1), .parameters = g_bytes_new(NULL, 0) };
    if (reader->pieces->len > 0) {
        g_ptr_array_add(reader->cubins, g_byte_array_free_to_bytes(reader->pieces));
        reader->pieces = g_byte_array_new();
    }
    while ((word = next_word(&rest)) != NULL && *word != '#')
        if (!field_split(word, &field, error) || !read_code_field(&field, code, &number, error))
            return FALSE;
    if (number >= reader->cubins->len)
        return fail_input(error, "no cubin %u comes before this line", number);
    code->cubin = g_bytes_ref(reader->cubins->pdata[number]);
    return TRUE;
}
