/* The index arithmetic that a layout can ask for: one-to-one maps of a flat index, and their spellings. */
#pragma once

#include "array/cute.h"
#include "base/integers.h"

enum {
    MAX_INDEX_BITS = 18,
    MAX_SKEW_TERMS = 4,
    MAX_XOR_TERMS = 2 * MAX_INDEX_BITS - 1,
};

typedef enum {
    INDEX_MAP_PLAIN,
    INDEX_MAP_SKEW,       /* skew(EVERY, BY, ...) */
    INDEX_MAP_XOR,        /* xor(2^=5, 3^=6^8, ...) and Sw<B,M,S> */
    INDEX_MAP_INTERLEAVE, /* interleave(TABLE, RUN) */
    INDEX_MAP_COPIES,     /* copies(N, RUN) */
} IndexMapKind;

/* Adds i / every * by. */
typedef struct {
    uint32_t every, by;
} SkewTerm;

/* XORs in (i >> shift) & mask. A negative shift goes left. */
typedef struct {
    int shift;
    uint32_t mask;
} XorTerm;

typedef struct {
    IndexMapKind kind;
    unsigned n_terms;
    SkewTerm skew[MAX_SKEW_TERMS];
    XorTerm xor_terms[MAX_XOR_TERMS];
    uint32_t table; /* interleaving: the length of each table */
    uint32_t ways;  /* how many tables, or copies, lie side by side */
    uint32_t run;   /* how many neighbours stay together in one of them */
} IndexMap;

/* The row of indices that a map acts on. */
typedef struct {
    uint32_t count;
    uint32_t unit_bytes;
} IndexSpace;

IndexMap index_map_swizzle(CuteSwizzle swizzle);
/* Bit b of the result is the parity of `index & rows[b]`. */
IndexMap index_map_from_rows(const uint32_t rows[MAX_INDEX_BITS]);
IndexMap index_map_interleave(IndexSpace space, uint32_t table, uint32_t run);

/* Whether the map is one CuTe swizzle, and which. */
bool index_map_as_swizzle(const IndexMap *map, CuteSwizzle *swizzle);

/* The room that the first `count` indices take. A skew keeps its last gap, as a padded row does. */
uint64_t index_map_extent(const IndexMap *map, uint32_t count);

/* A power of two: aligned runs of this many indices move as one, and stay aligned. */
uint32_t index_map_run(const IndexMap *map);

/* Whether the text starts with one of the spellings above. */
bool index_map_recognise(const char *text);
/* Reads one spelling and moves `text` past it. */
gboolean index_map_parse(const char **text, IndexSpace space, IndexMap *map, GError **error);
/* "" for the plain map. */
char *index_map_spelling(const IndexMap *map);

/* If the text starts with the word, in any case, moves past it and the blanks around it. */
bool spelling_take(const char **text, const char *word);
/* Reads "(A, B, ...)". `usage` shows what is expected, for the message. */
gboolean spelling_take_numbers(const char **text, const char *usage, unsigned least, unsigned most,
                               uint32_t *numbers, unsigned *n_numbers, GError **error);

/* The fix search divides for every lane of every layout that it tries, and mostly by a power of two. */
static inline uint32_t
divide_index(uint32_t number, uint32_t divisor)
{
    return (divisor & (divisor - 1)) == 0 ? number >> __builtin_ctz(divisor) : number / divisor;
}

static inline uint32_t
index_map_apply(const IndexMap *map, uint32_t index, unsigned copy)
{
    uint32_t placed = index;

    switch (map->kind) {
    case INDEX_MAP_PLAIN:
        break;
    case INDEX_MAP_SKEW:
        for (unsigned i = 0; i < map->n_terms; i++)
            placed += divide_index(index, map->skew[i].every) * map->skew[i].by;
        break;
    case INDEX_MAP_XOR:
        for (const XorTerm *term = map->xor_terms; term < map->xor_terms + map->n_terms; term++)
            placed ^= (term->shift >= 0 ? index >> term->shift : index << -term->shift) & term->mask;
        break;
    case INDEX_MAP_INTERLEAVE:
        return (index % map->table / map->run * map->ways + index / map->table) * map->run + index % map->run;
    case INDEX_MAP_COPIES:
        return (index / map->run * map->ways + copy % map->ways) * map->run + index % map->run;
    }
    return placed;
}
