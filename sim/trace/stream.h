/* The stream joins one source to one sink. A source calls stream_*(); the stream checks each record, puts it
 * in a normal form and hands it to the sink. Records belong to the latest launch, and the requests of a
 * launch are an unordered multiset. */
#pragma once

#include "trace/records.h"

enum {
    MAX_SITES = 1 << 18,  /* per launch, and per report */
    MAX_ARRAYS = 1 << 12, /* per launch */
};

typedef struct Batch Batch;
typedef struct Stream Stream;
typedef struct Sink Sink;

/* Put a Sink first in a struct of your own. Any callback may be NULL. A launch, its sites and its arrays stay
 * valid until end_launch returns; a request or a note only during its call. In the requests that a sink gets,
 * some lane is active, and inactive and unused lanes are clear and zero. Tile operands are complete. */
struct Sink {
    gboolean (*begin_launch)(Sink *sink, const Launch *launch, GError **error);
    gboolean (*site)(Sink *sink, const Site *site, GError **error);
    gboolean (*array)(Sink *sink, const Array *array, GError **error);
    gboolean (*request)(Sink *sink, const Site *site, const Request *request, GError **error);
    gboolean (*note)(Sink *sink, const Note *note, GError **error);
    gboolean (*end_launch)(Sink *sink, const Launch *launch, GError **error);
    gboolean (*tile)(Sink *sink, const Site *site, const TileRequest *request, GError **error);
    /* The fast alternative to `request`. Several threads may be in it at once, but never beside another
     * callback. */
    gboolean (*batch)(Sink *sink, const Batch *batch, GError **error);
    /* Counting global sectors takes time, so a source does it only for a sink that has this. */
    gboolean (*global)(Sink *sink, const GlobalAccess *access, GError **error);
    gboolean (*code)(Sink *sink, const LaunchCode *code, GError **error);
};

/* `fraction` runs from 0 to 1, or is negative when the end is not known. */
typedef void (*ProgressFunc)(double fraction, void *data);

typedef bool (*LaunchFilter)(const Launch *launch, void *data);

/* A `forced_arch` overrides the source's own; it may be NULL. */
Stream *stream_new(Sink *sink, const Arch *forced_arch);
void stream_free(Stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_free)

void stream_set_progress(Stream *stream, ProgressFunc report, void *data);

/* Adds the array to every launch, in place of the source's arrays that it overlaps. */
void stream_declare_array(Stream *stream, const Array *array);

/* Passes over the other launches. */
void stream_keep_only(Stream *stream, LaunchFilter keeps, void *data);
/* Ends the last launch. Whoever made the stream calls it, after the source has returned. */
gboolean stream_finish(Stream *stream, GError **error);

/* For sources. None of these is safe across threads. Their errors give the cause; the source adds the place.
 */

/* The source's own architecture, for the launches that follow. */
void stream_set_arch(Stream *stream, const Arch *arch);
/* The forced architecture, else the source's own, else the default. */
const Arch *stream_arch(const Stream *stream);
bool stream_arch_is_forced(const Stream *stream);

/* Ends the previous launch. Without a call, the first record begins a launch named "kernel". */
gboolean stream_begin_launch(Stream *stream, const Launch *launch, GError **error);
/* Returns the stream's copy, valid until the launch ends. */
const Site *stream_add_site(Stream *stream, const Site *site, GError **error);
gboolean stream_add_array(Stream *stream, const Array *array, GError **error);
gboolean stream_add_request(Stream *stream, const Site *site, const Request *request, GError **error);
gboolean stream_add_tile(Stream *stream, const Site *site, const TileRequest *request, GError **error);
gboolean stream_add_note(Stream *stream, const Note *note, GError **error);
/* Where blocks differ: call it for all blocks, in order. Equal neighbours are joined. */
gboolean stream_add_blocks(Stream *stream, BlockRun run, GError **error);
gboolean stream_add_instructions(Stream *stream, const char *mnemonic, uint64_t count, GError **error);
bool stream_takes_global(const Stream *stream);
/* A NULL `access` ends the launch's list, which may be empty. Without it, the sectors are not known. */
gboolean stream_add_global(Stream *stream, const GlobalAccess *access, GError **error);
gboolean stream_add_code(Stream *stream, const LaunchCode *code, GError **error);
void stream_report_progress(Stream *stream, double fraction);

/* For readers of the binary format. */

/* The sites of the current launch, by id. */
const GPtrArray *stream_sites(const Stream *stream);
/* The batch must have passed batch_check(). */
gboolean stream_add_batch(Stream *stream, const Batch *batch, GError **error);
/* Whether several threads may be in stream_add_batch() at once. */
bool stream_takes_batches_in_parallel(const Stream *stream);
