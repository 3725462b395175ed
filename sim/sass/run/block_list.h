/* A list of blocks that one run stands for, where a box will not do: the blocks that behave alike are
 * scattered, or a value does not grow evenly from block to block, as after `blockIdx.x / 3`.
 *
 * Such a value is the first block's plus a factor times a table, which has an offset for each block. The
 * offset is the same in all lanes. Blocks that would behave differently are split off into lists of their
 * own. */
#pragma once

#include "trace/blocks.h"

enum {
    MAX_LISTED_BLOCKS = 1 << 16,
};

/* A multiple of a table. Table 0 is all zeros. */
typedef struct {
    uint32_t table;
    int32_t factor;
} TableTerm;

/* The blocks of a list, grouped by their offset in one table. */
typedef struct {
    uint32_t n;
    int32_t *offsets; /* by group; the first block is in group 0 */
    uint32_t *sizes;
    uint32_t *group_of; /* by block */
} OffsetGroups;

typedef struct BlockList BlockList;

/* `blocks` holds BlockIndex, and shrinks with the list. The lists that are split off, of the same kind, are
 * added to `split_off`. */
BlockList *block_list_new(GArray *blocks, GPtrArray *split_off);
void block_list_free(BlockList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BlockList, block_list_free)

/* Those that are left. The first always stays. */
const GArray *block_list_blocks(const BlockList *list);
/* A bit for each axis along which they differ. */
unsigned block_list_moving_axes(const BlockList *list);
/* How many offsets have been worked out, as a measure of time. */
uint64_t block_list_work(const BlockList *list);
void block_list_add_work(BlockList *list, uint64_t n_offsets);

/* Keeps the blocks whose key equals the first's. The others make one list for each key. */
void block_list_split(BlockList *list, const uint32_t *keys);
/* The same, where the key is the masked value of the term. */
void block_list_split_by(BlockList *list, TableTerm term, uint32_t mask);
/* The same, where the key is the index along an axis. */
void block_list_split_along(BlockList *list, unsigned axis);

/* Each of these three is false if the tables have taken all the memory that they may. */
bool block_list_axis_term(BlockList *list, unsigned axis, TableTerm *term);
/* `offsets` has one for each block, and starts with 0. */
bool block_list_make_term(BlockList *list, const uint32_t *offsets, TableTerm *term);
bool block_list_add_terms(BlockList *list, const TableTerm terms[N_BLOCK_AXES], TableTerm *sum);

const int32_t *table_offsets(BlockList *list, uint32_t table);
void table_range(BlockList *list, uint32_t table, int32_t *least, int32_t *greatest);
const OffsetGroups *table_groups(BlockList *list, uint32_t table);
