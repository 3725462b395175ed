/* What the compilers made of a source, kept in memory from one call of the library to the next. Any number of
 * threads may use one cache. */
#pragma once

#include "base/scratch.h"
#include "sass/compiled.h"

/* Returns the paths of the cubins that it made in `scratch`. */
typedef GPtrArray *(*CubinBuilder)(const CompiledOptions *options, const Scratch *scratch, GError **error);

BuildCache *build_cache_new(void);
void build_cache_free(BuildCache *cache);
/* Makes every source compile again. The cache cannot see by itself that a header has changed. Takes NULL. */
void build_cache_forget(BuildCache *cache);

/* Calls `build`, unless the options' cache has its cubins; those are then written to `scratch`. `variant`
 * tells apart the builds of one file with the same options. */
GPtrArray *build_cached(CubinBuilder build, const char *variant, const CompiledOptions *options,
                        const Scratch *scratch, GError **error);
