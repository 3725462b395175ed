/* The records that every source becomes: launch, site, array, request, tile request, note and
 * global access. */
#pragma once

#include "array/array.h"
#include "model/sm.h"
#include "model/tile.h"

enum {
    MAX_KEPT_CUBIN_BYTES = 16 << 20,
    MAX_TIMED_VARIANTS = 3,             /* of the arguments of one kernel and shape */
    GLOBAL_BASE_ALIGNMENT_BYTES = 1024, /* cp.async's global addresses are kept relative to such a base */
};

#define NO_PC UINT64_MAX

/* All zero when unknown. */
typedef struct {
    uint32_t x, y, z;
} Dim3;

/* What a GPU counted. Only validation reads it, never a prediction. */
typedef struct {
    bool has_wavefronts, has_conflicts, has_cycles, has_bulk_bytes;
    double wavefronts, conflicts, cycles, bulk_bytes;
} Measurement;

/* Consecutive blocks, in the order x, y, z, that each keep the shared-memory pipe busy this long. */
typedef struct {
    uint64_t n_blocks;
    uint64_t cycles_each;
} BlockRun;

/* Warp instructions of one mnemonic that a launch executes, of any pipe. */
typedef struct {
    char mnemonic[56];
    uint64_t count;
} InstructionCount;

typedef struct {
    const char *name;
    const Arch *arch; /* set by the stream */
    Dim3 grid, block;
    uint32_t registers;    /* per thread; 0 when unknown */
    uint32_t shared_bytes; /* per block, static and dynamic, without the driver's reserved bytes */
    bool sampled;          /* only some blocks were seen, and the repeat counts are scaled up to all */
    Measurement measured;  /* totals for the launch */
    /* The stream fills these two in by the end of the launch; each is empty when the source cannot tell. */
    GArray *block_runs;   /* BlockRun */
    GArray *instructions; /* InstructionCount */
} Launch;

typedef struct {
    uint32_t id; /* set by the stream: 0, 1, ... within the launch */
    Op op;
    uint64_t pc;        /* from the start of the kernel, or NO_PC */
    const char *at;     /* "file:line", "file:line:column" or any label; NULL or "" for none */
    const char *frames; /* the inline chain, innermost first, one "file:line" a line; NULL for none */
} Site;

typedef struct {
    Lanes lanes;
    uint64_t count;       /* how often it repeats */
    Measurement measured; /* of one repeat */
    uint64_t line;        /* in a text file; else 0 */
} Request;

/* What a request is to an instruction with lanes, this is to a tile operation. One wgmma is that of a whole
 * warpgroup, and one copy that of the thread that issues it. */
typedef struct {
    TileOperands operands;
    uint64_t count;
    Measurement measured;
    uint64_t line;
} TileRequest;

/* What the interpreter needs to run a captured launch again, for its time. */
typedef struct {
    GBytes *cubin; /* see kept_cubin.h */
    char *symbol;
    GBytes *parameters; /* as the kernel sees them */
    uint32_t dynamic_shared_bytes;
    Dim3 cluster;
} LaunchCode;

typedef enum {
    NOTE_UNMODELLED, /* traffic that was seen and not priced; makes a report incomplete */
    NOTE_DESCRIPTOR, /* likewise, by wgmma or TMA, where the source cannot give a tile request */
    NOTE_UNKNOWN, /* addresses or branches that are not known; incomplete, and the site is data-dependent */
    NOTE_RANDOM,  /* the site's addresses are seeded random draws; complete, but data-dependent */
    NOTE_REMARK,  /* worth telling the user, such as a debug build; changes no figure */
    NOTE_TIMING,  /* how often the site runs depends on timing; complete, but data-dependent */
    NOTE_EXAMPLE, /* a request that the site makes if it runs, which is not known; it is in no total */
    N_NOTE_KINDS,
} NoteKind;

typedef struct {
    NoteKind kind;
    const Site *site; /* NULL when it concerns the whole launch */
    const char *text;
    uint64_t count;     /* warp instructions concerned; 0 when unknown */
    const Lanes *lanes; /* of an example, which also has a site */
} Note;

/* Of requests to global memory; see model/sectors.h. */
typedef struct {
    uint64_t requests, sectors, ideal_sectors;
} SectorTotals;

/* What one load, store or cp.async asks of global memory in a whole launch. */
typedef struct {
    const char *mnemonic, *at;
    SectorTotals total;
    bool is_estimate; /* it is scaled up from a sample of the blocks, or depends on the scheduler */
    bool has_gap;     /* some of its requests are not known, and are left out */
} GlobalAccess;

static inline void
sector_totals_add(SectorTotals *sum, const SectorTotals *more, uint64_t times)
{
    sum->requests += more->requests * times;
    sum->sectors += more->sectors * times;
    sum->ideal_sectors += more->ideal_sectors * times;
}

static inline uint64_t
dim3_volume(Dim3 size)
{
    return (uint64_t) size.x * size.y * size.z;
}

/* Reads "X", "X,Y" or "X,Y,Z", each at least 1. */
gboolean dim3_parse(const char *text, Dim3 *size, GError **error);

/* Refuses a block that no GPU can launch. */
gboolean block_check(Dim3 block, GError **error);

const char *note_kind_name(NoteKind kind);
/* Whether a note of this kind makes its site's basis data-dependent. */
bool note_depends_on_data(NoteKind kind);

/* Launches are equal, and reports merge them, when their name, grid and block are. */
guint launch_hash(gconstpointer key);
gboolean launch_equal(gconstpointer a, gconstpointer b);

/* Sites are equal when their `at`, mnemonic and pc are. `at` must not be NULL. */
guint site_hash(gconstpointer key);
gboolean site_equal(gconstpointer a, gconstpointer b);

/* Deep copies, for sinks that keep a record beyond its launch. Their text is valid UTF-8, and their `name` or
 * `at` is never NULL. */
Launch *launch_copy(const Launch *launch);
void launch_free(Launch *launch);
Site *site_copy(const Site *site);
void site_free(Site *site);

/* Gives a copy the block runs and instructions that were known only when the launch ended. */
void launch_append_totals(Launch *launch, const Launch *ended);

LaunchCode launch_code_copy(const LaunchCode *code);
bool launch_code_equal(const LaunchCode *a, const LaunchCode *b);
void launch_code_clear(LaunchCode *code);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LaunchCode, launch_code_clear)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Launch, launch_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Site, site_free)
