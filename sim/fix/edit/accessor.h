/* A layout that needs arithmetic gets one small function in the source, of subscripts or of addresses. */
#pragma once

#include "fix/edit/rewrite.h"

typedef struct {
    Rewrite *rewrite;
    IndexMap map;       /* on elements, or for addresses on bytes */
    uint32_t run_bytes; /* aligned pieces of this size stay whole */
    const char *name;   /* of the function */
    GPtrArray *sites;   /* the tokens that call it */
    uint32_t narrowest_bytes;
    bool takes_pointers, takes_integers;
} Accessor;

/* The same map on units of another size. False if it would split them. */
bool change_map_units(IndexMap *map, uint32_t from_bytes, uint32_t to_bytes);
/* An XOR map stays within aligned blocks of this many units. With `sources`, it repeats after that many. */
uint32_t xor_block(const IndexMap *map, bool sources);

/* Visits each use that leads to an access once, as far as `visit` goes on. */
bool accessor_visit_uses(Accessor *accessor, bool (*visit)(Accessor *, const ArrayUse *, bool *goes_on));
bool accessor_check_width(Accessor *accessor, const ArrayUse *use);
bool accessor_add_function(const Accessor *accessor, const char *text);

/* An XOR map needs whole blocks in the part of the array that it acts on: all of it, a plane or a row. */
bool require_whole_blocks(Rewrite *rewrite, unsigned n_subscripts, uint32_t block_bytes);
