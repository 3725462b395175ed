/* Reading JSON that may be malformed or hostile. */
#pragma once

#include <json-glib/json-glib.h>
#include <stdint.h>

/* The text must be one object, nested at most 64 deep. */
JsonNode *json_parse_object(const char *text, GError **error);

/* NULL unless `node` is an object with such a member, of that type. */
JsonNode *json_find_member(JsonNode *node, const char *key, GType type);
JsonNode *json_need_member(JsonNode *node, const char *key, GType type, GError **error);
gboolean json_read_count(JsonNode *node, const char *key, uint64_t *count, GError **error);
