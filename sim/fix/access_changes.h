/* What a change to the accesses themselves would gain: wider or narrower ones, or a reduction in sequence. */
#pragma once

#include "fix/workload.h"

/* The AccessChanges that cost fewer cycles than `best`, which may be NULL, cheapest first. There are none
 * unless the workload's samples are all of the region's requests, so each figure is exact. */
GPtrArray *find_access_changes(const Workload *workload, const Fix *best, GHashTable *mappings);
