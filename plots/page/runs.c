#include "plots/page/runs.h"

static void
append_base_36(GString *text, int64_t value)
{
    uint64_t magnitude = value < 0 ? -(uint64_t) value : (uint64_t) value;
    char digits[16];
    char *first = digits + sizeof digits;

    do {
        *--first = "0123456789abcdefghijklmnopqrstuvwxyz"[magnitude % 36];
        magnitude /= 36;
    } while (magnitude > 0);
    if (value < 0)
        *--first = '-';
    g_string_append_len(text, first, digits + sizeof digits - first);
}

JsonNode *
runs_node(const int64_t *values, size_t n_values)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0, end; i < n_values; i = end) {
        int64_t step = values[i] - (i > 0 ? values[i - 1] : 0);

        for (end = i + 1; end < n_values && values[end] - values[end - 1] == step;)
            end++;
        if (i > 0)
            g_string_append_c(text, ' ');
        append_base_36(text, step);
        if (end - i > 1) {
            g_string_append_c(text, '*');
            append_base_36(text, (int64_t) (end - i));
        }
    }
    return json_node_init_string(json_node_alloc(), text->str);
}
