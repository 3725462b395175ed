/* The source lines that a page shows around its sites. */
#pragma once

#include "plots/survey.h"

#include <json-glib/json-glib.h>

/* Adds "files" to the open object: each with its name and lines, and each line with the numbers of its sites
 * among the survey's first `n_sites`. A file that cannot be read keeps those lines, without their text. */
void page_put_sources(JsonBuilder *json, const Survey *survey, unsigned n_sites, const char *layout_text);
