/* Chunks are claimed in order, under a lock. Over a run of large batches several threads do so at once, and
 * each loads, checks and delivers what it claimed. */
#include "base/cancel.h"
#include "base/error.h"
#include "trace/format/binary_format.h"
#include "trace/format/formats.h"
#include "trace/format/text_reader.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

enum {
    MAX_WORKERS = 8,
    WORTH_THREADS_BYTES = BATCH_GROUPS * sizeof(GroupWords),
    BUFFER_ALIGNMENT_BYTES = 64,
};

typedef struct {
    ChunkHeader header;
    uint64_t offset; /* of the header */
} Chunk;

typedef struct Reader Reader;

typedef struct {
    Reader *reader;
    char *stored, *plain; /* see new_buffer() */
    ZSTD_DCtx *zstd;
} Worker;

struct Reader {
    Input *input;
    int fd; /* -1 for a pipe */
    Stream *stream;
    TextReader *lines;
    Worker workers[MAX_WORKERS];

    GMutex lock; /* guards the rest */
    Chunk next;
    GError *error;
};

/* Room for any chunk, placed so that the words after a BatchHeader do not straddle cache lines. */
static char *
new_buffer(void)
{
    return g_malloc(MAX_CHUNK_BYTES + 2 * BUFFER_ALIGNMENT_BYTES);
}

static char *
start_of(char *buffer)
{
    return buffer + (-((uintptr_t) buffer + sizeof(BatchHeader)) & (BUFFER_ALIGNMENT_BYTES - 1));
}

/* A pipe must be read in order. */
static gssize
read_some(const Reader *reader, void *buffer, size_t size, uint64_t offset, GError **error)
{
    size_t done = 0;

    if (reader->fd < 0)
        return input_read(reader->input, buffer, size, error);
    for (gssize got = 1; done < size && got > 0; done += got) {
        got = TEMP_FAILURE_RETRY(pread(reader->fd, (char *) buffer + done, size - done, offset + done));
        if (got < 0) {
            g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "cannot read: %s", g_strerror(errno));
            return -1;
        }
    }
    return done;
}

static gboolean
read_exactly(const Reader *reader, void *buffer, size_t size, uint64_t offset, GError **error)
{
    gssize got = read_some(reader, buffer, size, offset, error);

    if (got >= 0 && (size_t) got < size)
        return fail_input(
            error, "the trace is cut short: it ends at byte %" G_GUINT64_FORMAT ", before its end mark",
            offset + got);
    return got >= 0;
}

static gboolean
blame(const Reader *reader, uint32_t index, uint64_t offset, GError **error)
{
    g_prefix_error(error, "%s: chunk %u at byte %" G_GUINT64_FORMAT ": ", input_name(reader->input), index,
                   offset);
    return FALSE;
}

static gboolean
read_next_header(Reader *reader, uint32_t index, uint64_t offset, GError **error)
{
    const ChunkHeader *header = &reader->next.header;

    reader->next.offset = offset;
    if (!read_exactly(reader, &reader->next.header, sizeof *header, offset, error))
        return blame(reader, index, offset, error);
    if (header->index != index || header->kind < CHUNK_LINES || header->kind > CHUNK_END ||
        header->plain_bytes > MAX_CHUNK_BYTES || header->stored_bytes > header->plain_bytes)
        return fail_input(error, "the trace is damaged: this is not that chunk's header") ||
               blame(reader, index, offset, error);
    return TRUE;
}

static gboolean
read_stored(Worker *worker, const Chunk *chunk, GError **error)
{
    if (worker->stored == NULL)
        worker->stored = new_buffer();
    return read_exactly(worker->reader, start_of(worker->stored), chunk->header.stored_bytes,
                        chunk->offset + sizeof chunk->header, error) ||
           blame(worker->reader, chunk->header.index, chunk->offset, error);
}

static gboolean
claim(Worker *worker, Chunk *chunk, GError **error)
{
    Reader *reader = worker->reader;

    *chunk = reader->next;
    if (reader->fd < 0 && !read_stored(worker, chunk, error))
        return FALSE;

    uint64_t end = chunk->offset + sizeof chunk->header + chunk->header.stored_bytes;

    if (reader->fd >= 0 && end > input_size(reader->input) && !read_stored(worker, chunk, error))
        return FALSE;
    return chunk->header.kind == CHUNK_END || read_next_header(reader, chunk->header.index + 1, end, error);
}

static const char *
unpack(Worker *worker, const ChunkHeader *header, GError **error)
{
    const char *stored = start_of(worker->stored);

    if (chunk_checksum(header, stored) != header->checksum) {
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "the trace is damaged: the checksum does not match");
        return NULL;
    }
    if (header->stored_bytes == header->plain_bytes)
        return stored;
    if (worker->plain == NULL) {
        worker->plain = new_buffer();
        worker->zstd = ZSTD_createDCtx();
    }
    if (ZSTD_decompressDCtx(worker->zstd, start_of(worker->plain), header->plain_bytes, stored,
                            header->stored_bytes) != header->plain_bytes) {
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "the trace is damaged: it does not decompress");
        return NULL;
    }
    return start_of(worker->plain);
}

static gboolean
deliver_batch(const Reader *reader, const char *plain, size_t size, GError **error)
{
    const GPtrArray *sites = stream_sites(reader->stream);
    BatchHeader header = { 0 };
    size_t used = sizeof header;

    memcpy(&header, plain, MIN(size, sizeof header));
    if (header.n_requests == 0 || header.n_requests > BATCH_REQUESTS || header.first_site >= sites->len ||
        header.columns >> N_COLUMNS != 0)
        return fail_input(error, "the trace is damaged: the batch's header is impossible");

    Batch batch = { .n_requests = header.n_requests,
                    .first_site = sites->pdata[header.first_site],
                    .sites = sites };

    for (Column column = 0; column < N_COLUMNS && used <= size; column++) {
        if ((header.columns >> column & 1) == 0)
            continue;
        batch.columns[column] = plain + used;
        used += padded_column_bytes(column, header.n_requests);
    }
    if (used != size)
        return fail_input(error, "the trace is damaged: the batch's columns do not fill it");
    return batch_check(&batch, error) && stream_add_batch(reader->stream, &batch, error);
}

static gboolean
deliver_lines(const Reader *reader, const char *plain, size_t size, GError **error)
{
    g_autoptr(Input) input = input_new_for_bytes("line", plain, size);

    return text_reader_read(reader->lines, input, error);
}

static gboolean
deliver(Worker *worker, const Chunk *chunk, GError **error)
{
    const Reader *reader = worker->reader;
    const ChunkHeader *header = &chunk->header;

    if (reader->fd >= 0 && !read_stored(worker, chunk, error))
        return FALSE;
    const char *plain = unpack(worker, header, error);

    if (plain == NULL ||
        (header->kind == CHUNK_BATCH && !deliver_batch(reader, plain, header->plain_bytes, error)) ||
        (header->kind == CHUNK_LINES && !deliver_lines(reader, plain, header->plain_bytes, error)))
        return blame(reader, header->index, chunk->offset, error);
    return TRUE;
}

static void
report_progress(const Reader *reader, const Chunk *chunk)
{
    uint64_t size = input_size(reader->input);

    stream_report_progress(reader->stream, size > 0 ? (double) chunk->offset / size : -1);
}

static void *
deliver_run_of_batches(void *data)
{
    Worker *worker = data;
    Reader *reader = worker->reader;
    g_autoptr(GError) error = NULL;
    Chunk chunk;

    g_mutex_lock(&reader->lock);
    while (reader->error == NULL && reader->next.header.kind == CHUNK_BATCH &&
           cancel_check(cancel_current(), &reader->error) && claim(worker, &chunk, &reader->error)) {
        g_mutex_unlock(&reader->lock);
        deliver(worker, &chunk, &error);
        if (worker == reader->workers)
            report_progress(reader, &chunk);
        g_mutex_lock(&reader->lock);
        if (reader->error == NULL)
            reader->error = g_steal_pointer(&error);
    }
    g_mutex_unlock(&reader->lock);
    return NULL;
}

static gboolean
deliver_batches(Reader *reader, GError **error)
{
    bool in_parallel = stream_takes_batches_in_parallel(reader->stream) &&
                       reader->next.header.plain_bytes >= WORTH_THREADS_BYTES;
    unsigned n_workers = in_parallel ? MIN(g_get_num_processors(), MAX_WORKERS) : 1;
    GThread *threads[MAX_WORKERS] = { NULL };

    for (unsigned i = 1; i < n_workers; i++)
        threads[i] = g_thread_try_new("bst", deliver_run_of_batches, &reader->workers[i], NULL);
    deliver_run_of_batches(reader->workers);
    for (unsigned i = 1; i < n_workers; i++)
        g_clear_pointer(&threads[i], g_thread_join);
    if (reader->error == NULL)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&reader->error));
    return FALSE;
}

static gboolean
read_file_header(Reader *reader, GError **error)
{
    FileHeader header = { 0 };
    gssize got = read_some(reader, &header, sizeof header, 0, error);

    if (got < 0)
        return FALSE;
    if (memcmp(header.magic, BINARY_MAGIC, MIN((size_t) got, sizeof header.magic)) != 0)
        return fail_input(error, "this is not a .bst trace, or it was copied as text");
    if ((size_t) got < sizeof header)
        return fail_input(error, "the trace is cut short: it ends at byte %zd, within its header", got);
    if (header.version == 0 || header.version > BINARY_VERSION || header.reserved != 0)
        return fail_input(
            error, "the trace is damaged or needs a newer banksim: its format is version %u, not 1 to %d",
            header.version, BINARY_VERSION);
    return TRUE;
}

static gboolean
read_chunks(Reader *reader, GError **error)
{
    Chunk chunk = { 0 };
    char extra;

    if (!read_file_header(reader, error)) {
        g_prefix_error(error, "%s: ", input_name(reader->input));
        return FALSE;
    }
    if (!read_next_header(reader, 0, sizeof(FileHeader), error))
        return FALSE;
    while (chunk.header.kind != CHUNK_END) {
        if (!deliver_batches(reader, error) || !claim(reader->workers, &chunk, error) ||
            !deliver(reader->workers, &chunk, error))
            return FALSE;
    }
    gssize got =
        read_some(reader, &extra, 1, chunk.offset + sizeof chunk.header + chunk.header.stored_bytes, error);

    if (got > 0)
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "more bytes follow the end mark");
    return got == 0 || blame(reader, chunk.header.index, chunk.offset, error);
}

gboolean
binary_trace_read(Input *input, Stream *stream, GError **error)
{
    g_autoptr(TextReader) lines = text_reader_new(stream);
    Reader reader = { .input = input, .fd = input_seekable_fd(input), .stream = stream, .lines = lines };

    g_mutex_init(&reader.lock);
    for (unsigned i = 0; i < MAX_WORKERS; i++)
        reader.workers[i].reader = &reader;

    gboolean done = read_chunks(&reader, error);

    for (unsigned i = 0; i < MAX_WORKERS; i++) {
        g_free(reader.workers[i].stored);
        g_free(reader.workers[i].plain);
        ZSTD_freeDCtx(reader.workers[i].zstd);
    }
    g_mutex_clear(&reader.lock);
    return done;
}
