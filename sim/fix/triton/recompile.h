/* Has the user's Triton compile a cache entry again, from edited TTGIR. None of the user's Python runs. */
#pragma once

#include "source/source.h"

/* `texts` are the TTGIR of each variant. Returns a Profile of the source's launch for each, or NULL for one
 * that Triton rejects. It fails if the first is rejected, or if python3 lacks the Triton that made the entry.
 */
GPtrArray *triton_recompile(const Source *source, const GPtrArray *texts, GError **error);
