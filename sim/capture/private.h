/* What the parts of capture/capture.h share. */
#pragma once

#include "base/scratch.h"
#include "capture/capture.h"
#include "capture/chunks.h"
#include "sass/isa/listing.h"

/* A cubin that the program launched kernels of. */
typedef struct {
    Cubin *cubin;
    GHashTable *listings; /* by symbol */
    GBytes *kept;         /* for traces; made when first needed, and empty if it is too large */
} LoggedCubin;

/* Where the driver put a function. */
typedef struct {
    uint64_t pc, size_bytes;
    const Function *function;
} CodeRange;

/* A kernel as one context had it loaded. */
typedef struct {
    LoggedCubin *cubin;
    const Function *function;
    unsigned optional_patches;
    GArray *code;      /* CodeRange */
    GPtrArray *unseen; /* Instruction: those that may have traffic without records; made when first needed */
} LoggedKernel;

typedef struct {
    uint64_t pc;
    TileRequest request;
} TensorCopy;

/* What the interpreter finds for a launch. */
typedef struct {
    GArray *copies; /* TensorCopy */
    bool is_exact;
    uint64_t n_wgmmas; /* which must agree with the records */
} TensorCopies;

typedef struct {
    CapturedLaunch public;
    LoggedKernel *kernel;
    uint64_t started_ns;
    uint64_t ordinal;
    uint64_t n_blocks_seen, n_blocks_skipped;
    GArray *records;                   /* LogChunk: spans of a log that hold only this launch's records */
    const TensorCopies *tensor_copies; /* NULL if they were not sought */
} LoggedLaunch;

typedef struct Disassembler Disassembler;

typedef struct {
    Capture public;
    CaptureOptions options;
    Scratch *folder;
    GPtrArray *logs;             /* GBytes */
    Disassembler *disassembler;  /* owns the cubins */
    GPtrArray *kernels;          /* LoggedKernel */
    GHashTable *tensor_copies;   /* TensorCopies, by the first launch with those inputs */
    GHashTable *global_accesses; /* likewise, a GArray of GlobalAccess; or NULL where the run failed */
    uint64_t global_work;        /* that the interpreter has done for those */
} CaptureState;

/* program.c: runs the program with one of our libraries injected, which writes to `folder`. It takes over
 * `environment`. */
gboolean program_run(CaptureState *state, const char *library, const char *folder, char **environment,
                     bool is_rerun, int *exit_status, GError **error);
char **environment_with_number(char **environment, const char *name, uint64_t number);

/* index.c: fills in the launches and gaps from the state's folder. */
gboolean capture_index(CaptureState *state, GError **error);
void capture_index_clear(CaptureState *state);

/* disassembly.c: for one thread at a time. */

Disassembler *disassembler_new(void);
void disassembler_free(Disassembler *disassembler);
LoggedCubin *logged_cubin_open(CaptureState *state, uint64_t id, GError **error);
/* Requests gather until disassembler_start(), which works on them in the background. */
void disassembler_request(Disassembler *disassembler, LoggedCubin *cubin, const Function *function);
void disassembler_start(Disassembler *disassembler);
bool disassembler_is_idle(Disassembler *disassembler);
/* Reads the listing of each kernel whose launches will be read. No request may follow. */
gboolean disassemble_launched(CaptureState *state, GError **error);
const Listing *logged_listing(LoggedCubin *cubin, const Function *function, GError **error);

/* prefetch.c: its thread has the disassembler to itself until it is stopped. */

typedef struct Prefetcher Prefetcher;

Prefetcher *prefetcher_start(CaptureState *state);
void prefetcher_stop(Prefetcher *prefetcher);

/* derived.c: after disassemble_launched(). */

void derive_tensor_copies(CaptureState *state);
/* Gives the stream the launch's global sectors, if it takes them and they can be worked out. */
gboolean derive_global_sectors(CaptureState *state, const LoggedLaunch *launch, Stream *stream,
                               GError **error);

/* sites.c */

/* What is known of the records of one kind from one pc on the GPU. */
typedef struct {
    uint64_t key;
    const Instruction *instruction; /* NULL for code that we were not shown */
    const Site *site;               /* NULL when it is not modelled, or ignored */
    bool is_ignored;                /* it is no request, or one that another record has too */
    uint64_t remainder;             /* left over from scaling its counts */
} PatchedPc;

/* The sites of one launch, which are added to the stream as they are met. */
typedef struct SiteTable SiteTable;

SiteTable *site_table_new(const LoggedKernel *kernel, const Listing *listing, Stream *stream);
void site_table_free(SiteTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SiteTable, site_table_free)
PatchedPc *site_table_find(SiteTable *table, uint64_t gpu_pc, RecordKind kind, GError **error);
/* For an instruction of the kernel's own listing that has no records. */
const Site *add_site_of(const Instruction *instruction, Stream *stream, GError **error);

/* gaps.c: notes the traffic that a launch's requests leave out. `unmodelled` maps an Instruction, or NULL for
 * unknown code, to how often it was seen and not priced. `has_tensor_copies` says that the stream has them
 * all. */
gboolean add_gap_notes(const LoggedLaunch *launch, const Listing *listing, GHashTable *unmodelled,
                       bool has_tensor_copies, Stream *stream, GError **error);
