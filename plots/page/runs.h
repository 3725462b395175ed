/* Lists of integers as short text. Addresses, banks and indices mostly advance in equal steps, so a list is
 * kept as its differences, in base 36, with repeats counted: 8, 12, 16, 20, 0 is "8 4*3 -k". */
#pragma once

#include <json-glib/json-glib.h>
#include <stdint.h>

JsonNode *runs_node(const int64_t *values, size_t n_values);
