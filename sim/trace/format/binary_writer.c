#include "base/error.h"
#include "base/pool.h"
#include "trace/format/binary_format.h"
#include "trace/format/text_lines.h"
#include "trace/format/writer.h"

#include <string.h>
#include <zstd.h>

enum {
    PENDING_BYTES = 1 << 18,
    COMPRESSION_LEVEL = 3,
    /* Decoding is several times slower than pricing, so a batch is compressed only for a real gain. */
    WORTHWHILE_RATIO = 2,
    MAX_COMPRESSING_THREADS = 12,
    MAX_UNWRITTEN_CHUNKS = 2 * MAX_COMPRESSING_THREADS,
};

typedef struct {
    LineWriter common;
    GMutex lock; /* batches may come from several threads */
    uint32_t n_chunks;
    /* Compressing takes longer than most sources do, so a pool does it, and writes the chunks in order. */
    Pool *pool;
    GMutex file_lock;
    GCond has_written;
    uint32_t n_written;
    GError *failure; /* the first; nothing is written after it */
} BinaryWriter;

typedef struct {
    ChunkHeader header;
    void *plain;
} QueuedChunk;

static gboolean
write_stored(FILE *file, const ChunkHeader *header, const void *stored, GError **error)
{
    FileHeader file_header = { .version = BINARY_VERSION };

    memcpy(file_header.magic, BINARY_MAGIC, sizeof file_header.magic);
    return (header->index > 0 || write_bytes(file, &file_header, sizeof file_header, error)) &&
           write_bytes(file, header, sizeof *header, error) &&
           write_bytes(file, stored, header->stored_bytes, error);
}

/* The pool starts chunks in order, so the one that all others wait for is always under way. */
static void
compress_and_write(void *data, void *user_data)
{
    g_autofree QueuedChunk *chunk = data;
    g_autofree void *plain = chunk->plain;
    BinaryWriter *writer = user_data;
    ChunkHeader *header = &chunk->header;
    size_t room = ZSTD_compressBound(header->plain_bytes);
    g_autofree void *packed = g_malloc(room);
    size_t packed_size = ZSTD_compress(packed, room, plain, header->plain_bytes, COMPRESSION_LEVEL);
    bool is_packed = !ZSTD_isError(packed_size) && packed_size * WORTHWHILE_RATIO <= header->plain_bytes;
    const void *stored = is_packed ? packed : plain;
    GError *failure = NULL;

    header->stored_bytes = is_packed ? packed_size : header->plain_bytes;
    header->checksum = chunk_checksum(header, stored);

    g_mutex_lock(&writer->file_lock);
    while (writer->n_written != header->index)
        g_cond_wait(&writer->has_written, &writer->file_lock);
    g_mutex_unlock(&writer->file_lock);

    bool has_failed = writer->failure == NULL && !write_stored(writer->common.file, header, stored, &failure);

    g_mutex_lock(&writer->file_lock);
    if (has_failed)
        writer->failure = failure;
    writer->n_written++;
    g_cond_broadcast(&writer->has_written);
    g_mutex_unlock(&writer->file_lock);
}

static gboolean
await_writes(BinaryWriter *writer, uint32_t max_unwritten, GError **error)
{
    g_mutex_lock(&writer->file_lock);
    while (writer->n_chunks - writer->n_written > max_unwritten)
        g_cond_wait(&writer->has_written, &writer->file_lock);

    const GError *failure = writer->failure;

    g_mutex_unlock(&writer->file_lock);
    if (failure != NULL)
        g_propagate_error(error, g_error_copy(failure));
    return failure == NULL;
}

/* Takes over `plain`. An error may be that of an earlier chunk. */
static gboolean
queue_chunk(BinaryWriter *writer, ChunkKind kind, void *plain, size_t size, GError **error)
{
    QueuedChunk chunk = { { .kind = kind, .index = writer->n_chunks++, .plain_bytes = size }, plain };

    pool_push(writer->pool, g_memdup2(&chunk, sizeof chunk));
    return await_writes(writer, MAX_UNWRITTEN_CHUNKS, error);
}

static gboolean
write_lines(LineWriter *common, size_t threshold_bytes, GError **error)
{
    BinaryWriter *writer = (BinaryWriter *) common;
    GString *lines = common->lines;

    if (lines->len == 0 || lines->len < threshold_bytes)
        return TRUE;
    for (size_t start = 0, size; start < lines->len; start += size) {
        const char *text = lines->str + start;
        const char *last_end = memrchr(text, '\n', MIN(lines->len - start, MAX_LINE_BYTES));

        if (last_end == NULL)
            return fail_input(error, "a record is longer than the limit of %d bytes", MAX_LINE_BYTES);
        size = last_end + 1 - text;
        if (!queue_chunk(writer, CHUNK_LINES, g_memdup2(text, size), size, error))
            return FALSE;
    }
    g_string_truncate(lines, 0);
    return TRUE;
}

static gboolean
write_site(Sink *sink, const Site *site, GError **error)
{
    LineWriter *writer = (LineWriter *) sink;

    g_string_append(writer->lines, "site ");
    append_site(writer->lines, site, true);
    g_string_append_c(writer->lines, '\n');
    return write_lines(writer, PENDING_BYTES, error);
}

static gboolean
write_tile(Sink *sink, const Site *site, const TileRequest *request, GError **error)
{
    LineWriter *writer = (LineWriter *) sink;

    append_tile_line(writer->lines, site, false, request);
    return write_lines(writer, PENDING_BYTES, error);
}

static gboolean
write_batch(Sink *sink, const Batch *batch, GError **error)
{
    BinaryWriter *writer = (BinaryWriter *) sink;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writer->lock);
    BatchHeader header = { .n_requests = batch->n_requests, .first_site = batch->first_site->id };

    size_t size = sizeof header;

    (void) locker;
    if (!write_lines(&writer->common, 0, error))
        return FALSE;
    for (Column column = 0; column < N_COLUMNS; column++) {
        if (batch->columns[column] != NULL) {
            header.columns |= 1U << column;
            size += padded_column_bytes(column, batch->n_requests);
        }
    }

    char *plain = g_malloc(size), *end = mempcpy(plain, &header, sizeof header);

    for (Column column = 0; column < N_COLUMNS; column++) {
        size_t used = batch_column_bytes(column, batch->n_requests);
        size_t padded = padded_column_bytes(column, batch->n_requests);

        if (batch->columns[column] != NULL) {
            memset(mempcpy(end, batch->columns[column], used), 0, padded - used);
            end += padded;
        }
    }
    return queue_chunk(writer, CHUNK_BATCH, plain, size, error);
}

static gboolean
finish(TraceWriter *base, GError **error)
{
    BinaryWriter *writer = (BinaryWriter *) base;

    return write_lines(&writer->common, 0, error) && queue_chunk(writer, CHUNK_END, g_strdup(""), 0, error) &&
           await_writes(writer, 0, error) && flush_file(writer->common.file, error);
}

static void
free_writer(TraceWriter *base)
{
    BinaryWriter *writer = (BinaryWriter *) base;

    pool_free(writer->pool);
    g_mutex_clear(&writer->lock);
    g_mutex_clear(&writer->file_lock);
    g_cond_clear(&writer->has_written);
    g_clear_error(&writer->failure);
    line_writer_clear(&writer->common);
    g_free(writer);
}

TraceWriter *
binary_writer_new(FILE *file)
{
    BinaryWriter *writer = g_new0(BinaryWriter, 1);

    writer->common = (LineWriter){
        .base.sink = { .begin_launch = line_writer_begin_launch,
                       .site = write_site,
                       .batch = write_batch,
                       .tile = write_tile },
        .base.finish = finish,
        .base.free = free_writer,
        .write_lines = write_lines,
        .pending_bytes = PENDING_BYTES,
    };
    line_writer_init(&writer->common, file);
    g_mutex_init(&writer->lock);
    g_mutex_init(&writer->file_lock);
    g_cond_init(&writer->has_written);
    writer->pool = pool_new(compress_and_write, writer, MIN(g_get_num_processors(), MAX_COMPRESSING_THREADS));
    return &writer->common.base;
}
