/* The parts of a kernel's shared memory: its arrays, and an unnamed region wherever sites outside any array
 * have overlapping address ranges. */
#pragma once

#include "analysis/profile.h"
#include "array/mapping.h"

enum {
    MAX_TILES = 16, /* a buffer in more pieces than this is taken as one */
};

typedef struct {
    /* Always has an element size and a rank of at least 1: what has no known shape is a row of bytes, with
     * a NULL element type. An unnamed region is called after its addresses, "shared[0x400..0x1400)". */
    Array *array;
    bool named;
    Mapping *mapping;
    GPtrArray *sites; /* the SiteProfiles that may touch it, ranked; borrowed from the kernel */
} Region;

/* Regions, in address order, that do not overlap. The profile needs ProfileOptions.max_distinct, and tells
 * unnamed regions apart best when it is by pc. */
GPtrArray *regions_find(const KernelProfile *kernel);
/* The same, but no tensor map or matrix descriptor gives a region its shape and layout. */
GPtrArray *regions_find_without_tiles(const KernelProfile *kernel);
void region_free(Region *region);

/* How many of the regions, which are in address order, end at or below the address. */
unsigned regions_below(const GPtrArray *regions, uint32_t address_bytes);
/* NULL when the address is in none. */
const Region *region_at(const GPtrArray *regions, uint32_t address_bytes);

/* The active lanes whose address is in the region. */
uint32_t lanes_inside(const Region *region, const Lanes *lanes);
/* Walks the regions that a request touches. Returns the index of the next, or `regions->len` at the end, and
 * moves its lanes from `rest` to `inside`. */
unsigned regions_take_lanes(const GPtrArray *regions, const Lanes *lanes, uint32_t *rest, uint32_t *inside);

/* "float tile[32][32]", or just the name of a region that is no typed array. */
char *region_declaration(const Region *region);

/* Where the profile kept only some of a site's requests, each stands for this many times its count. */
double site_sample_scale(const SiteProfile *site);

/* Sets one index per dimension. False in a gap of the region's mapping, or outside the region. */
bool region_element_at(const Region *region, uint32_t address_bytes, uint32_t index[MAX_ARRAY_RANK]);

/* The tiles of a flat buffer, as Regions that cover it: parts that no request reaches across. Empty
 * unless there are several. */
GPtrArray *region_split(const Region *buffer);

/* A flat region as rows of region_row_bytes(); NULL if it has none, or if they would pass `limit_byte`. */
Region *region_in_rows(const Region *flat, uint32_t limit_byte);

unsigned region_widest_access_bytes(const Region *region);

/* The declared size of an element, or a guess from the narrowest access. */
unsigned region_element_bytes(const Region *region);

/* The length of a row: the declared one, or for a flat region the commonest step between the rows that its
 * requests touch. 0 when there is none. */
uint32_t region_row_bytes(const Region *region);

static inline bool
region_holds(const Region *region, uint32_t address_bytes)
{
    return address_bytes - region->array->base_bytes < region->array->size_bytes;
}

static inline uint32_t
region_end_byte(const Region *region)
{
    return region->array->base_bytes + region->array->size_bytes;
}
