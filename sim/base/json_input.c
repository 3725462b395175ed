#include "base/json_input.h"

#include "base/error.h"

#include <stdbool.h>
#include <string.h>

#define JSON_SPACE " \t\n"

enum {
    MAX_NESTING = 64,
};

static unsigned
line_of(const char *text, const char *place)
{
    unsigned line = 1;

    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

/* JSON-GLib recurses without a limit and keeps the last of several documents. It also takes comments and
 * single quotes, which could hide brackets from this count. */
static gboolean
check_outline(const char *text, GError **error)
{
    const char *c = text + strspn(text, JSON_SPACE);
    unsigned depth = 1;
    bool in_string = false;

    if (*c != '{')
        return fail_input(error, "it is not a JSON object");
    for (c++; *c != '\0' && depth > 0; c++) {
        if (in_string && c[0] == '\\' && c[1] != '\0')
            c++;
        else if (*c == '"')
            in_string = !in_string;
        else if (in_string)
            continue;
        else if (strchr("'/#", *c) != NULL)
            return fail_input(error, "line %u: JSON has no comments or single quotes", line_of(text, c));
        else if (*c == ']' || *c == '}')
            depth--;
        else if ((*c == '[' || *c == '{') && ++depth > MAX_NESTING)
            return fail_input(error, "it nests more than %d deep", MAX_NESTING);
    }
    if (depth > 0)
        return fail_input(error, "it is cut short");
    c += strspn(c, JSON_SPACE);
    return *c == '\0' || fail_input(error, "line %u: more text follows the first document", line_of(text, c));
}

JsonNode *
json_parse_object(const char *text, GError **error)
{
    g_autoptr(JsonParser) parser = json_parser_new();

    return check_outline(text, error) && json_parser_load_from_data(parser, text, -1, error)
               ? json_node_ref(json_parser_get_root(parser))
               : NULL;
}

JsonNode *
json_find_member(JsonNode *node, const char *key, GType type)
{
    JsonNode *member =
        JSON_NODE_HOLDS_OBJECT(node) ? json_object_get_member(json_node_get_object(node), key) : NULL;

    return member != NULL && json_node_get_value_type(member) == type ? member : NULL;
}

JsonNode *
json_need_member(JsonNode *node, const char *key, GType type, GError **error)
{
    JsonNode *member = json_find_member(node, key, type);

    if (member == NULL)
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "\"%s\" is missing or of the wrong type", key);
    return member;
}

gboolean
json_read_count(JsonNode *node, const char *key, uint64_t *count, GError **error)
{
    JsonNode *member = json_need_member(node, key, G_TYPE_INT64, error);

    if (member == NULL)
        return FALSE;
    if (json_node_get_int(member) < 0)
        return fail_input(error, "\"%s\" is negative", key);
    *count = (uint64_t) json_node_get_int(member);
    return TRUE;
}
