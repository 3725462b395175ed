/* What the instructions of a computing launch share. */
#pragma once

#include "sass/compute/compute.h"
#include "sass/run/request.h"

enum {
    MAX_LANE_BYTES = 32,
};

typedef enum {
    SHAPE_ONE_WORD_A_HALF, /* of the warp */
    SHAPE_EQUAL_HALVES,
    SHAPE_ROW, /* of consecutive words */
    SHAPE_ANY,
} PatternShape;

/* How the lanes of a register lie in shared memory. All zeros is true of a register of zeros. */
typedef struct {
    uint32_t lanes[WARP_LANES];
    uint32_t offsets[WARP_LANES]; /* from the least */
    uint32_t least, span;
    uint32_t low_bits; /* set where any two lanes differ */
    PatternShape shape;
} SharedPattern;

/* A cluster that has been started. */
struct Resident {
    Cluster *cluster;
    uint64_t index; /* in the grid */
    const ComputeOptions *options;
    GMutex *memory_lock; /* of the launch, for changes that the CPU cannot make atomically */
    uint32_t shared_end_bytes;
    uint8_t *stacks; /* `stack_bytes` for each thread */
    uint32_t stack_bytes;
    uint64_t *polled; /* by warp and access: a hash of the address and the data that it last read */
    bool is_polling;  /* in this round, some warp has read the same again */
    GString *printed;
    uint64_t cycles; /* of the shared-memory pipe, so far */
    bool is_stopped;
    Cause cause;                /* of that */
    SharedPattern patterns[16]; /* the latest, by register */
};

/* Where on this machine the lanes of an access read or write. Lanes that take no part get `spare`. */
typedef struct {
    uint8_t *bytes[WARP_LANES];
    uint32_t in_device; /* a mask of lanes */
    _Alignas(MAX_LANE_BYTES) uint8_t spare[MAX_LANE_BYTES];
    /* Of what is kept as Cells, which can only be read. */
    _Alignas(MAX_LANE_BYTES) uint8_t copies[WARP_LANES][MAX_LANE_BYTES];
} LanePointers;

/* Gives up the launch, since a value that matters is not known. */
static inline void
stop_computing(const Issue *issue, Cause cause)
{
    Resident *resident = issue->cluster->resident;

    resident->cause = resident->is_stopped || issue->cluster->error ? resident->cause : cause;
    resident->is_stopped |= !issue->cluster->error;
    issue->cluster->turn_end = 0;
}

/* pointers.c. Each is false or NULL once it has stopped the launch, or failed for an access out of range.
 * `uses` is a mask of Use. */

bool find_pointers(const Issue *issue, Space space, const Addresses *at, uint32_t lanes, unsigned size_bytes,
                   unsigned uses, LanePointers *restrict pointers);
/* Of the step's own address, space and size. */
bool find_access_pointers(const Issue *issue, unsigned uses, Addresses *at, LanePointers *pointers);
/* For a copy of any size. */
uint8_t *find_device_bytes(const Issue *issue, unsigned lane, uint64_t address, uint64_t size_bytes,
                           unsigned uses);
/* The same, but NULL without an error, and where some of the bytes may be unknown. */
uint8_t *find_device_span(const Issue *issue, uint64_t address, uint64_t size_bytes, unsigned uses);
bool check_shared_range(const Issue *issue, unsigned lane, uint32_t address, uint32_t size_bytes);
/* Of a generic address, which need not be aligned. */
bool read_generic(const Issue *issue, unsigned lane, uint64_t address, void *to, size_t size_bytes);
/* Notes that these bytes of device memory have been written. */
void mark_written(const Issue *issue, const uint8_t *bytes, size_t size_bytes);
/* Whether the issue's lanes of these registers are known. An id of -1 is RZ. */
bool check_registers(const Issue *issue, int first_id, unsigned n_words);
/* Ends the warp's turn if the access has read the same as last time, since it may wait for another block. */
void note_poll(const Issue *issue, const LanePointers *pointers, unsigned size_bytes);

/* atomics.c */

/* Changes one element as other threads may do too, and returns its old value. */
uint64_t apply_atomically(Atomic atomic, uint8_t *bytes, uint64_t operand, uint64_t replacement);
uint32_t declined_lanes(const Issue *issue);

/* floats.c */

/* Makes one step of each stretch of FFMAs. The result must outlive the program's runs. */
PlainFfma *join_ffmas(Program *program);

/* uncertain_sites.c */

gboolean mark_uncertain_sites(const Program *program, const RunCounts *tried, Stream *stream, GError **error);

/* quick_access.c */

bool load_shared_quickly(const Issue *issue);
bool store_shared_quickly(const Issue *issue);
bool load_global_quickly(const Issue *issue);
bool store_global_quickly(const Issue *issue);

/* print.c */

bool call_print(const Issue *issue);

/* heap.c */

bool call_heap(const Issue *issue, bool allocates);

/* decode.c */

/* A Cluster's `call_outside`. */
bool compute_call(const Issue *issue, uint32_t lanes, const char *name);

/* Each is a Family. The first asks the second, and that asks the others. */
bool counting_compute_decode(Program *program, Step *step);
bool compute_decode(Program *program, Step *step);
bool atomic_compute_decode(Program *program, Step *step);
bool load_compute_decode(Program *program, Step *step);
bool mma_compute_decode(Program *program, Step *step);
bool copy_compute_decode(Program *program, Step *step);
bool arithmetic_compute_decode(Program *program, Step *step);
