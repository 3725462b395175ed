/* Lists of integers as short text. Addresses, banks and indices mostly advance in equal steps, so a list is
 * kept as its differences, in base 36, with repeats counted: 8, 12, 16, 20, 0 is "8 4*3 -k". */
#pragma once

#include <json-glib/json-glib.h>
#include <stdint.h>

/* As the next element of the open array. */
void json_add_runs(JsonBuilder *json, const int64_t *values, size_t n_values);
void json_put_runs(JsonBuilder *json, const char *key, const int64_t *values, size_t n_values);
