/* The layout of a .bst file, which docs/reference/formats.md specifies: a header, then chunks, the last of
 * them an end mark. */
#pragma once

#include "trace/batch.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

/* As in PNG, the first byte is not text, and the last four show a transfer that changed line endings. */
#define BINARY_MAGIC "\211BST\r\n\032\n"

enum {
    BINARY_VERSION = 2, /* version 1 is the same without `global`, `cubin` and `code` lines */
    MAX_CHUNK_BYTES = 4 << 20,
    COLUMN_ALIGNMENT_BYTES = 8,
};

typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t reserved;
} FileHeader;

typedef enum {
    CHUNK_LINES = 1, /* lines of a text trace */
    CHUNK_BATCH = 2, /* a BatchHeader and its columns */
    CHUNK_END = 3,
} ChunkKind;

typedef struct {
    uint32_t kind;
    uint32_t index;        /* counts from 0, so that a lost chunk shows */
    uint32_t stored_bytes; /* fewer than plain_bytes when it is one zstd frame */
    uint32_t plain_bytes;
    uint64_t checksum;
} ChunkHeader;

typedef struct {
    uint32_t n_requests;
    uint32_t first_site; /* counts the launch's site lines from 0 */
    uint32_t columns;    /* bit c is set when Column c follows */
    uint32_t reserved;
} BatchHeader;

static inline size_t
padded_column_bytes(Column column, uint32_t n_requests)
{
    return (batch_column_bytes(column, n_requests) + COLUMN_ALIGNMENT_BYTES - 1) / COLUMN_ALIGNMENT_BYTES *
           COLUMN_ALIGNMENT_BYTES;
}

/* Of the header's other fields and the stored bytes. */
uint64_t chunk_checksum(const ChunkHeader *header, const void *stored);
