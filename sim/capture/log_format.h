/* What the capture library leaves in its folder for banksim to read: the cubins that were launched, and a log
 * for each CUDA context. A log is a row of chunks, written without buffering, so that a crash leaves the
 * earlier ones whole. The format is private to one version of banksim. GPU code includes this file too. */
#pragma once

#include <stdint.h>

/* Settings reach the library, and the program's children, through the environment. */
#define CAPTURE_ENV_FOLDER "BANKSIM_CAPTURE_FOLDER"
#define CAPTURE_ENV_SANITIZER "BANKSIM_CAPTURE_SANITIZER"
#define CAPTURE_ENV_PATCHES "BANKSIM_CAPTURE_PATCHES"
#define CAPTURE_ENV_KERNEL "BANKSIM_CAPTURE_KERNEL"
#define CAPTURE_ENV_FIRST_LAUNCH "BANKSIM_CAPTURE_FIRST_LAUNCH"
#define CAPTURE_ENV_LAST_LAUNCH "BANKSIM_CAPTURE_LAST_LAUNCH"
#define CAPTURE_ENV_SAMPLE_BLOCKS "BANKSIM_CAPTURE_SAMPLE_BLOCKS"
#define CAPTURE_ENV_COUNTERS "BANKSIM_CAPTURE_COUNTERS" /* a measuring run reads counters, not durations */

#define CAPTURE_LOG_SUFFIX ".chunks"
#define CAPTURE_CUBIN_FORMAT "%s/%016" PRIx64 ".cubin"

/* A measuring run finds the keys of the launches to measure in this file, one a line. A key is the same in
 * every run of a program: whether the launch is in a graph, its ordinal and its kernel's mangled name. */
#define CAPTURE_WANTED_FILE "wanted"
#define LAUNCH_KEY_FORMAT "%d %" PRIu64 " %s"

enum {
    CAPTURE_LANES = 32,
};

/* Launches that run together form a launch group: a single one, or the kernel nodes of a graph. Their chunks
 * come in the order LAUNCH..., RECORDS..., FINISHED. */
typedef enum {
    CHUNK_KERNEL = 1, /* KernelChunk and a mangled name; kernels are numbered from 0 within a log */
    CHUNK_FUNCTION,   /* FunctionChunk and a mangled name: code that the latest kernel can reach */
    CHUNK_LAUNCH,     /* LaunchChunk and the parameter bytes, if they are known */
    CHUNK_RECORDS,    /* Records, each cut to record_size() */
    CHUNK_FINISHED,   /* empty */
    CHUNK_ABORTED,    /* empty, in place of FINISHED: a kernel failed, or its records were lost */
    CHUNK_GAP,        /* text: something ran and was not captured */
    CHUNK_FAILURE,    /* text: why the library cannot work here */
    CHUNK_DEVICE,     /* DeviceChunk and a name */
    CHUNK_MEASURED,   /* MeasuredChunk and a launch's key */
    CHUNK_PACKED,     /* PackedAccesses, of a launch outside a graph */
} LogChunkKind;

typedef struct {
    uint32_t kind;
    uint32_t size_bytes; /* of what follows */
} LogChunkHeader;

/* Instructions that cannot be patched in every module, or by every version of Compute Sanitizer. */
typedef enum {
    SEES_SHUFFLES = 1 << 0,
    SEES_BULK_COPIES = 1 << 1,
    SEES_BULK_FILLS = 1 << 2,
    SEES_ASYNC_STORES = 1 << 3,
    SEES_MBARRIERS = 1 << 4,
    SEES_OTHER_BLOCKS = 1 << 5,
    SEES_EXITS = 1 << 6,
} OptionalPatch;

typedef struct {
    uint64_t cubin_id;
    uint64_t optional_patches;
} KernelChunk;

typedef struct {
    uint64_t pc;
    uint64_t size_bytes;
} FunctionChunk;

typedef struct {
    uint64_t started_ns; /* orders the launches of all processes */
    uint64_t ordinal;    /* from 1, among the process's launches of this name in graphs, or outside them */
    uint32_t kernel;
    uint32_t grid_id; /* tells the launches of a graph apart */
    uint32_t grid[3], block[3];
    uint8_t cluster[3]; /* 0 stands for 1 */
    uint8_t unused;
    uint16_t has_parameters;
    uint16_t in_graph;
} LaunchChunk;

typedef struct {
    uint32_t n_sms;
    uint32_t clock_khz;
} DeviceChunk;

/* The hardware counts wavefronts and conflicts apart for these. */
typedef enum {
    COUNTED_LOADS,
    COUNTED_STORES,
    COUNTED_ATOMICS,
    COUNTED_WGMMA,
    N_COUNTED,
} CounterKind;

typedef struct {
    uint64_t wavefronts[N_COUNTED];
    uint64_t conflicts[N_COUNTED];
} HardwareCounts;

typedef struct {
    uint32_t grid[3], block[3];
    uint64_t duration_ns; /* one or the other */
    HardwareCounts counts;
} MeasuredChunk;

typedef enum {
    RECORD_BLOCK,     /* a block began; shared[0] holds its dynamic shared bytes */
    RECORD_SKIPPED,   /* likewise, for a block outside the sample */
    RECORD_ACCESS,    /* a load, store or atomic, of a matrix or not, or st.async */
    RECORD_COPY,      /* cp.async; the details are its sources, from an aligned base near the first */
    RECORD_SHUFFLE,   /* no addresses */
    RECORD_WARPGROUP, /* wgmma, once for the warpgroup; the address is B's, and the detail is A's, if it has
                         one */
    RECORD_BULK,      /* a bulk copy without a tensor map; see bulk_detail() */
    RECORD_BARRIER,   /* an mbarrier operation; a wait only when it succeeds */
    RECORD_REMOTE,    /* the lanes of an access that land in another block of the cluster */
    N_RECORD_KINDS,
} RecordKind;

/* The detail of a cp.async lane that only fills in zeros, and of a wgmma whose A is in registers. */
#define RECORD_NO_SOURCE INT64_MIN

/* The target of a copy to shared memory is its multicast mask if it comes from global memory, and else its
 * destination. */
#define bulk_detail(n_bytes, target) ((int64_t) (target) << 32 | (n_bytes))

/* One request and how often it was made. Only the entries of active lanes mean anything. */
typedef struct {
    uint64_t count;
    uint64_t pc;
    uint32_t active;
    uint32_t kind;
    uint32_t grid_id;
    uint32_t unused;
    uint32_t shared[CAPTURE_LANES];
    int64_t details[CAPTURE_LANES]; /* left off unless the kind has them */
} Record;

/* Such a request is the same in all lanes, and only the first active lane's entries are written. */
#define record_is_uniform(kind)                                                                              \
    ((kind) == RECORD_BLOCK || (kind) == RECORD_SKIPPED || (kind) == RECORD_SHUFFLE ||                       \
     (kind) == RECORD_WARPGROUP || (kind) == RECORD_BULK)
#define record_has_details(kind)                                                                             \
    ((kind) == RECORD_COPY || (kind) == RECORD_WARPGROUP || (kind) == RECORD_BULK)
#define record_size(kind) (sizeof(Record) - (record_has_details(kind) ? 0 : CAPTURE_LANES * sizeof(int64_t)))

/* A RECORD_ACCESS that was made once, in half the room. Data-dependent kernels make millions of them. */
typedef struct {
    uint64_t pc;
    uint32_t active;
    uint32_t unit_shift; /* each address is stored shifted right by this much */
    uint16_t shared[CAPTURE_LANES];
} PackedAccess;
